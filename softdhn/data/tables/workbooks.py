"""Reading the sheets of an .xlsx workbook, in memory that follows its filled cells."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import xlrd

from softdhn.utils.errors import InputError, warn
from softdhn.utils.files import require_modest_zip

LAST_ROW = 2**20  # as in Excel
# A sheet may have this many cells, blank ones included, and this many characters.
ALLOWANCE, PER_BYTE = 20_000_000, 200


class Worksheet(NamedTuple):
    """Text cells by row number, with "" for a blank. Blank rows and columns are left out.

    Attributes:
        uncalculated: The cells, such as "C4", whose formula was saved with no value.
    """

    name: str
    cells: pd.DataFrame
    uncalculated: list[str]

    def require_values(self, path: Path) -> None:
        if self.uncalculated:
            raise InputError(
                f"{path}, sheet {self.name!r}: the formula in {self.uncalculated[0]} was never "
                "calculated. Open the workbook in a spreadsheet, and save it"
            )


def read_worksheets(path: Path) -> Iterator[Worksheet]:
    """Those that hold anything."""
    from openpyxl import load_workbook  # slow to import

    def opened(data_only: bool) -> closing[Any]:
        return closing(load_workbook(path, read_only=True, data_only=data_only, keep_links=False))

    def formulas(sheet_name: str) -> Iterator[str]:
        with opened(data_only=False) as book:
            book[sheet_name].reset_dimensions()
            for row in book[sheet_name].rows:
                yield from (cell.coordinate for cell in row if cell.data_type == "f")

    try:
        require_modest_zip(path)
        with opened(data_only=True) as book:
            for sheet in book.worksheets:
                worksheet = _worksheet(path, sheet, formulas)
                if len(worksheet.cells):
                    yield worksheet
    except (InputError, MemoryError, PermissionError):  # it may be open in Excel
        raise
    except Exception as error:  # a damaged workbook fails in many ways
        raise InputError(f"cannot read {path} as a workbook: {error}") from error


def warn_of_unread_sheets(origin: object, names: list[str]) -> None:
    if names:
        listed = ", ".join(map(repr, names))
        warn(f"{origin}: these sheets hold no table of this kind, and were not read: {listed}")


def _worksheet(path: Path, sheet: Any, formulas: Callable[[str], Iterator[str]]) -> Worksheet:
    from openpyxl.cell.read_only import EMPTY_CELL

    limit = ALLOWANCE + PER_BYTE * path.stat().st_size
    rows: dict[int, dict[int, str]] = {}
    columns: set[int] = set()
    valueless: set[str] = set()  # a formula with no value, or a blank cell with a style
    passed = characters = 0
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    for number, row in enumerate(sheet.rows, 1):
        texts = {place: _text(cell) for place, cell in enumerate(row) if cell.value is not None}
        if texts := {place: text for place, text in texts.items() if text.strip()}:
            rows[number] = texts
            columns.update(texts)
            characters += sum(map(len, texts.values()))
        stored = (cell for cell in row if cell is not EMPTY_CELL)
        valueless.update(c.coordinate for c in stored if c.value is None and c.data_type == "n")
        passed += len(row)
        if number > LAST_ROW or max(passed, characters, len(rows) * len(columns)) > limit:
            raise InputError(
                f"{path}: by row {number:,}, the sheet {sheet.title!r} is larger than a file of "
                f"this size may be ({limit:,} cells or characters). Save the table alone as .csv"
            )
    order = sorted(columns)
    table = [[texts.get(place, "") for place in order] for texts in rows.values()]
    uncalculated = (
        [cell for cell in formulas(sheet.title) if cell in valueless] if valueless else []
    )
    return Worksheet(sheet.title, pd.DataFrame(table, index=list(rows), dtype=str), uncalculated)


def _text(cell: Any) -> str:
    if cell.data_type == "e":
        return "#ERROR"
    is_whole = isinstance(cell.value, float) and cell.value.is_integer()
    return str(int(cell.value) if is_whole else cell.value)


def _xls_text(cell: xlrd.sheet.Cell) -> str:
    return f"{cell.value:.15g}" if isinstance(cell.value, float) else str(cell.value)
