"""The cells of a text table, once its separator and its first row are known."""

import io
import re
from pathlib import Path
from typing import TextIO

import pandas as pd

from softdhn.utils.errors import InputError
from softdhn.utils.files import unpacked_size

LONGEST_CELL = 1_000_000  # characters
SPARE_COLUMNS = 4  # some programs end each row, but not the header, with separators
# Short rows are filled out, so a small file could become a huge table.
ALLOWANCE, CELLS_PER_BYTE = 10_000_000, 3


def read_delimited(
    path: Path, text: TextIO, separator: str, above: int, width: int
) -> pd.DataFrame:
    for _ in range(above):
        text.readline()
    delimiter = separator if len(separator) == 1 else "\x1f"  # pandas' fast parser takes only one
    source = (
        text if delimiter == separator else io.StringIO(text.read().replace(separator, delimiter))
    )

    def too_wide(row: int) -> InputError:
        return InputError(
            f"{path}, row {row}: more cells than the {width} of the first row. "
            f"Put quotation marks around a cell that holds {separator!r}"
        )

    most_rows = (ALLOWANCE + CELLS_PER_BYTE * unpacked_size(path)) // (width + SPARE_COLUMNS)
    try:
        cells = pd.read_csv(
            source,
            sep=r"\s+" if delimiter == " " else delimiter,
            names=range(width + SPARE_COLUMNS),
            nrows=most_rows + 1,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise too_wide(int(found[1]) + above) from error
        if found := re.search(r"EOF inside string starting at row (\d+)", str(error)):
            row = int(found[1]) + above + 1
            raise InputError(f"{path}, row {row}: a quotation mark is never closed") from error
        raise InputError(f"cannot read {path}: {error}") from error
    if len(cells) > most_rows:
        raise InputError(
            f"{path} has over {most_rows:,} rows, most of them empty or far shorter than the first"
        )
    if not isinstance(cells.index, pd.RangeIndex):  # pandas took a long first row's start as one
        raise too_wide(above + 1)
    cells = trimmed(path, cells.set_axis(cells.index + above + 1))
    if (beyond := cells.iloc[:, width:].notna().any(axis=1)).any():
        raise too_wide(beyond.idxmax())
    # Tab-separated exports do not quote, so one quotation mark can swallow the rows below it.
    for column in cells if separator == "\t" else ():
        if (swallowing := cells[column].str.contains(r"\n.*\t")).any():
            raise InputError(
                f"{path}, row {swallowing.idxmax()}: a stray quotation mark joins rows"
            )
    return cells.iloc[:, :width]


def trimmed(path: Path, cells: pd.DataFrame) -> pd.DataFrame:
    """Blank cells become missing."""

    def trim(column: pd.Series) -> pd.Series:
        if (lengths := column.str.len()).max() > LONGEST_CELL:
            raise InputError(
                f"{path}, row {lengths.idxmax()}: a cell is over {LONGEST_CELL:,} characters long"
            )
        return column.str.strip().replace("", None)

    return cells.apply(trim)
