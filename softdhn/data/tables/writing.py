"""Rows as lines of CSV.

pandas formats each number in Python, which can take longer than the fit, and Arrow's own writer
quotes every piece of text.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
from pyarrow import compute

from softdhn.utils.files import atomic_write

DIGITS = 7
CELLS_AT_ONCE = 2**20


def csv_lines(frame: pd.DataFrame) -> Iterator[str]:
    """The lines of many rows at a time, with no header."""
    size = max(1, CELLS_AT_ONCE // frame.shape[1])
    for start in range(0, len(frame), size):
        some = [column for _, column in frame.iloc[start : start + size].items()]
        with ThreadPoolExecutor(pyarrow.cpu_count()) as threads:  # Arrow releases the GIL
            columns = [*threads.map(_cells, some)]
        lines = compute.binary_join_element_wise(*columns, ",", null_handling="replace")
        # A lone empty cell is quoted, or its row would be skipped as a blank line.
        yield "".join((line or '""') + "\n" for line in lines.to_pylist())


def _cells(column: pd.Series) -> pyarrow.Array:
    if column.dtype.kind == "f":
        numbers = _rounded(column.to_numpy(np.float64, na_value=np.nan))
        return pyarrow.array(numbers, from_pandas=True).cast(pyarrow.string())
    text = column.astype(str)
    text = text.mask(text.str.contains('[,"\r\n]'), '"' + text.str.replace('"', '""') + '"')
    return pyarrow.array(text).cast(pyarrow.string())


@np.errstate(all="ignore")
def _rounded(numbers: np.ndarray) -> np.ndarray:
    """To `DIGITS` significant digits, but never before the decimal point."""
    decimals = np.nan_to_num(DIGITS - 1 - np.floor(np.log10(np.abs(numbers)))).clip(0, 308)
    scale = 10.0**decimals
    return np.rint(numbers * scale) / scale


def unescape_formula(cell: str) -> str:
    """Our CSV files put an apostrophe before text that a spreadsheet would run."""
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell


_FORMULA = r"[=+\-@\t\r]"

_PLAIN_NUMBER = r"[+-]\d+(?:\.\d+)?"


def write_csv(
    pieces: pd.DataFrame | Iterable[pd.DataFrame], path: Path, encoding: str = "utf-8"
) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with atomic_write(path) as scratch, scratch.open("w", encoding=encoding, newline="") as text:
        for number, frame in enumerate([pieces] if isinstance(pieces, pd.DataFrame) else pieces):
            if not number:
                header = _escape_formulas(pd.Series(frame.columns, dtype=str))
                text.writelines(csv_lines(header.to_frame().T))
            safe = frame.set_axis(range(frame.shape[1]), axis=1)
            for column in safe.select_dtypes("str"):
                safe[column] = _escape_formulas(safe[column])
            text.writelines(csv_lines(safe))


def _escape_formulas(text: pd.Series) -> pd.Series:
    return text.mask(text.str.match(_FORMULA) & ~text.str.fullmatch(_PLAIN_NUMBER), "'" + text)
