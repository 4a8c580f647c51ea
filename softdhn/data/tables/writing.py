"""Writing CSV that is safe to open in a spreadsheet.

The lines are made with Arrow's string functions. pandas formats each number in Python, which can
take longer than the fit, and Arrow's own writer quotes every piece of text.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute

from softdhn.utils.files import atomic_write

DIGITS = 7  # significant ones, as float32 has
CELLS_AT_ONCE = 2**20

_FORMULA = r"[=+\-@\t\r]"
_PLAIN_NUMBER = r"[+-]\d+(?:\.\d+)?"


def write_csv(
    pieces: pd.DataFrame | Iterable[pd.DataFrame], path: Path, encoding: str = "utf-8"
) -> None:
    """Writes a table, which may come in pieces, atomically.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    frames = [pieces] if isinstance(pieces, pd.DataFrame) else pieces
    with atomic_write(path) as scratch, scratch.open("w", encoding=encoding, newline="") as text:
        for number, frame in enumerate(frames):
            if number == 0:
                header = _escape_formulas(pd.Series(frame.columns, dtype=str))
                text.writelines(_csv_lines(header.to_frame().T))
            safe = frame.set_axis(range(frame.shape[1]), axis=1)
            for column in safe.select_dtypes("str"):
                safe[column] = _escape_formulas(safe[column])
            text.writelines(_csv_lines(safe))


def unescape_formula(cell: str) -> str:
    """The cell without the apostrophe that `write_csv` puts before a formula."""
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell


def _escape_formulas(text: pd.Series) -> pd.Series:
    starts_like_one = text.str.match(_FORMULA)
    if not starts_like_one.any():
        return text
    is_formula = starts_like_one & ~text.str.fullmatch(_PLAIN_NUMBER)
    return text.mask(is_formula, "'" + text)


def _csv_lines(frame: pd.DataFrame) -> Iterator[str]:
    """The lines of many rows at a time, with no header."""
    size = max(1, CELLS_AT_ONCE // frame.shape[1])
    for start in range(0, len(frame), size):
        columns = [column for _, column in frame.iloc[start : start + size].items()]
        with ThreadPoolExecutor(pyarrow.cpu_count()) as threads:  # Arrow releases the GIL
            cells = list(threads.map(_format_column, columns))
        lines = compute.binary_join_element_wise(*cells, ",", null_handling="replace")
        # A lone empty cell is quoted, or its row would be skipped as a blank line.
        lines = compute.if_else(compute.equal(lines, ""), '""', lines)
        yield "\n".join(lines.to_pylist()) + "\n"


def _format_column(column: pd.Series) -> pyarrow.Array:
    if column.dtype.kind == "f":
        numbers = _round(column.to_numpy(np.float64, na_value=np.nan))
        return pyarrow.array(numbers, from_pandas=True).cast(pyarrow.string())
    text = pyarrow.array(column.astype(str)).cast(pyarrow.string())
    doubled = compute.replace_substring(text, '"', '""')
    quoted = compute.binary_join_element_wise('"', doubled, '"', "")
    return compute.if_else(compute.match_substring_regex(text, '[,"\r\n]'), quoted, text)


@np.errstate(all="ignore")
def _round(numbers: np.ndarray) -> np.ndarray:
    """Rounds to `DIGITS` significant digits, but never before the decimal point."""
    decimals = np.nan_to_num(DIGITS - 1 - np.floor(np.log10(np.abs(numbers)))).clip(0, 308)
    scale = 10.0**decimals
    return np.rint(numbers * scale) / scale
