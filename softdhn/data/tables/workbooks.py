"""Reading the sheets of an .xlsx workbook, in memory that follows its filled cells."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from softdhn.errors import InputError
from softdhn.files import require_modest_zip

LAST_ROW = 2**20  # as in Excel
# A sheet may have this many cells, blank ones included, and this many characters.
ALLOWANCE, PER_BYTE = 20_000_000, 200


def sheets(path: Path) -> Iterator[pd.DataFrame]:
    """Text cells by row number, with "" for a blank. Blank rows and columns are left out."""
    from openpyxl import load_workbook  # slow to import

    try:
        require_modest_zip(path)
        with closing(load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book:
            for sheet in book.worksheets:
                yield _cells(path, sheet)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged workbook fails in many ways
        raise InputError(f"cannot read {path} as a workbook: {error}") from error


def _cells(path: Path, sheet: Any) -> pd.DataFrame:
    limit = ALLOWANCE + PER_BYTE * path.stat().st_size
    rows: dict[int, dict[int, str]] = {}
    columns: set[int] = set()
    passed = characters = 0
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    for number, row in enumerate(sheet.rows, 1):
        texts = {place: _text(cell) for place, cell in enumerate(row) if cell.value is not None}
        if texts := {place: text for place, text in texts.items() if text.strip()}:
            rows[number] = texts
            columns.update(texts)
            characters += sum(map(len, texts.values()))
        passed += len(row)
        if number > LAST_ROW or max(passed, characters, len(rows) * len(columns)) > limit:
            raise InputError(
                f"{path}: by row {number:,}, the sheet {sheet.title!r} is larger than a file of "
                f"this size may be ({limit:,} cells or characters). Save the table alone as .csv"
            )
    order = sorted(columns)
    table = [[texts.get(place, "") for place in order] for texts in rows.values()]
    return pd.DataFrame(table, index=list(rows), dtype=str)


def _text(cell: Any) -> str:
    if cell.data_type == "e":
        return "#ERROR"
    is_whole = isinstance(cell.value, float) and cell.value.is_integer()
    return str(int(cell.value) if is_whole else cell.value)
