"""Reading the sheets of an Excel workbook as text, in memory that follows its filled cells."""

import io
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from softdhn.utils.errors import InputError, warn
from softdhn.utils.files import check_zip_size

LAST_ROW = 2**20  # as in Excel
# A sheet may have this many cells or characters, and this many more for each byte of its file.
ALLOWANCE = 20_000_000
PER_BYTE = 200

_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"


class Worksheet(NamedTuple):
    """One sheet of a workbook.

    Attributes:
        cells: Text by row number, with "" for a blank. Blank rows and columns are left out.
        uncalculated: The cells, such as "C4", whose formula was saved with no value.
    """

    name: str
    cells: pd.DataFrame
    uncalculated: list[str]

    def require_values(self, path: Path) -> None:
        """Stops at a formula that has no value, which would pass for a blank."""
        if self.uncalculated:
            raise InputError(
                f"{path}, sheet {self.name!r}: the formula in {self.uncalculated[0]} was never "
                "calculated. Open the workbook in a spreadsheet, and save it"
            )


def is_workbook(path: Path) -> bool:
    """Whether it is an .xlsx or a real .xls file. Some programs call tab-separated text .xls."""
    if path.suffix.lower() == ".xls":
        with path.open("rb") as file:
            return file.read(len(_XLS_SIGNATURE)) == _XLS_SIGNATURE
    return path.suffix.lower() == ".xlsx"


def read_worksheets(path: Path) -> list[Worksheet]:
    """The sheets of a workbook that hold anything."""
    read = _read_xls if path.suffix.lower() == ".xls" else _read_xlsx
    try:
        return [sheet for sheet in read(path) if len(sheet.cells)]
    except (InputError, MemoryError, PermissionError):  # it may be open in Excel
        raise
    except Exception as error:  # a damaged workbook fails in many ways
        raise InputError(f"cannot read {path} as a workbook: {error}") from error


def warn_of_unread_sheets(origin: object, names: list[str]) -> None:
    if names:
        listed = ", ".join(map(repr, names))
        warn(f"{origin}: these sheets hold no table of this kind, and were not read: {listed}")


def _read_xlsx(path: Path) -> Iterator[Worksheet]:
    check_zip_size(path)
    with _open_xlsx(path, data_only=True) as book:
        for sheet in book.worksheets:
            yield _read_xlsx_sheet(path, sheet)


def _open_xlsx(path: Path, data_only: bool) -> closing[Any]:
    from openpyxl import load_workbook  # slow to import

    return closing(load_workbook(path, read_only=True, data_only=data_only, keep_links=False))


def _read_xlsx_sheet(path: Path, sheet: Any) -> Worksheet:
    from openpyxl.cell.read_only import EMPTY_CELL

    limit = ALLOWANCE + PER_BYTE * path.stat().st_size
    rows: dict[int, dict[int, str]] = {}
    columns: set[int] = set()
    valueless: set[str] = set()  # a formula with no value, or a blank cell with a style
    cell_count = 0
    characters = 0
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    for number, row in enumerate(sheet.rows, 1):
        texts = {at: _xlsx_text(cell) for at, cell in enumerate(row) if cell.value is not None}
        texts = {at: text for at, text in texts.items() if text.strip()}
        if texts:
            rows[number] = texts
            columns.update(texts)
            characters += sum(map(len, texts.values()))
        valueless.update(
            cell.coordinate
            for cell in row
            if cell is not EMPTY_CELL and cell.value is None and cell.data_type == "n"
        )
        cell_count += len(row)
        if number > LAST_ROW or max(cell_count, characters, len(rows) * len(columns)) > limit:
            raise InputError(
                f"{path}: by row {number:,}, the sheet {sheet.title!r} is larger than a file of "
                f"this size may be ({limit:,} cells or characters). Save the table alone as .csv"
            )
    order = sorted(columns)
    table = [[texts.get(column, "") for column in order] for texts in rows.values()]
    formulas = _formula_cells(path, sheet.title) if valueless else []
    uncalculated = [cell for cell in formulas if cell in valueless]
    return Worksheet(sheet.title, pd.DataFrame(table, index=list(rows), dtype=str), uncalculated)


def _formula_cells(path: Path, sheet_name: str) -> list[str]:
    """The cells that hold a formula. openpyxl reads either formulas or values, and never both."""
    with _open_xlsx(path, data_only=False) as book:
        sheet = book[sheet_name]
        sheet.reset_dimensions()
        return [cell.coordinate for row in sheet.rows for cell in row if cell.data_type == "f"]


def _xlsx_text(cell: Any) -> str:
    if cell.data_type == "e":
        return "#ERROR"
    is_whole = isinstance(cell.value, float) and cell.value.is_integer()
    return str(int(cell.value) if is_whole else cell.value)


def _read_xls(path: Path) -> Iterator[Worksheet]:
    """Reads the older format, which the "Excel" button of Web of Science gives."""
    import xlrd

    book = xlrd.open_workbook(path, logfile=io.StringIO(), ragged_rows=True)
    for sheet in book.sheets():
        rows = [list(map(_xls_text, row)) for row in sheet.get_rows()]
        rows = [row + [""] * (sheet.ncols - len(row)) for row in rows]
        cells = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=str)
        yield Worksheet(sheet.name, cells, [])


def _xls_text(cell: Any) -> str:
    return f"{cell.value:.15g}" if isinstance(cell.value, float) else str(cell.value)
