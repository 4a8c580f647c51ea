"""Reading a table from CSV, TSV, xlsx or Parquet, and writing CSV that is safe in a spreadsheet."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow.parquet

from softdhn.data.tables.csv_lines import csv_lines
from softdhn.data.tables.delimited import read_delimited, trimmed
from softdhn.data.tables.headers import likeliest_header
from softdhn.data.tables.number_text import Decimal
from softdhn.data.tables.table import Table, column_key
from softdhn.data.tables.workbooks import name_unread_sheets, sheets
from softdhn.utils.errors import InputError
from softdhn.utils.files import numbered_lines, open_text, replacing

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
SEPARATORS = (",", ";", "\t", "|")
START_WITHIN = 50  # rows
# A Parquet file may hold this many values, or rows, and this many more for each of its bytes.
ALLOWANCE, VALUES_PER_BYTE, ROWS_PER_BYTE = 10_000_000, 1000, 10

_FORMULA = r"[=+\-@\t\r]"
_PLAIN_NUMBER = r"[+-]\d+(?:\.\d+)?"

RowTest = Callable[[list[str]], bool]


class Grid(NamedTuple):
    """Trimmed text cells from a table's first row on, indexed by row number."""

    cells: pd.DataFrame
    separator: str
    sheet: str = ""  # named only where the workbook has several

    def with_header(self, origin: str, decimal: Decimal | None) -> Table:
        header = self.cells.iloc[0].fillna("")
        body = self.cells[(self.cells.fillna("") != header).any(axis=1)]  # joined files repeat it
        origin += f", sheet {self.sheet!r}" if self.sheet else ""
        return Table(origin, body.set_axis(header.tolist(), axis=1), decimal, self.separator)


def read_table(
    path: Path, required: Sequence[str], encoding: str = "utf-8", decimal: Decimal | None = None
) -> Table:
    """The table whose header is the first row that names every `required` column."""
    if is_parquet(path):
        return Table.from_frame(str(path), _read_parquet(path), decimal)
    wanted = set(map(column_key, required))
    grid = read_grid(path, lambda row: wanted <= set(map(column_key, row)), encoding)
    if grid is None:
        if _is_workbook(path):
            rows = [("", row) for row in leading_rows(path, encoding)]
        else:
            rows = [
                row for line in _leading_splits(path, encoding, SEPARATORS) for row in line.items()
            ]
        closest = likeliest_header(rows, required)
        missing = [name for name in required if column_key(name) not in map(column_key, closest)]
        seen = f"the likeliest header is: {', '.join(closest)[:600]}" if closest else "it is empty"
        raise InputError(f"{path} has no header row that names {', '.join(missing)}; {seen}")
    return grid.with_header(str(path), decimal)


def read_grid(
    path: Path, is_first: RowTest, encoding: str, separators: Sequence[str] = SEPARATORS
) -> Grid | None:
    """From the first row that passes `is_first`. Only one sheet of a workbook may have one."""
    grids = read_grids(path, is_first, encoding, separators)
    if len(grids) > 1:  # it may be the rest of the table, or an older copy of it
        names = ", ".join(repr(grid.sheet) for grid in grids)
        raise InputError(
            f"{path}: each of the sheets {names} may hold the table. Put the rows that count on "
            "one sheet, and save it without the others"
        )
    return grids[0] if grids else None


def read_grids(
    path: Path, is_first: RowTest, encoding: str, separators: Sequence[str] = SEPARATORS
) -> list[Grid]:
    """One for each sheet with a row that passes `is_first`. A warning names the other sheets."""
    if _is_workbook(path):
        return _grids_of_workbook(path, is_first)
    for above, splits in enumerate(_leading_splits(path, encoding, separators)):
        if fitting := [separator for separator, row in splits.items() if is_first(row)]:
            separator = max(fitting, key=lambda each: (each != " ", len(splits[each])))
            with open_text(path, encoding) as text:
                cells = read_delimited(path, text, separator, above, len(splits[separator]))
            return [Grid(cells, separator)]
    return []


def _grids_of_workbook(path: Path, is_first: RowTest) -> list[Grid]:
    grids, unread = [], []
    worksheets = list(sheets(path))
    for sheet in worksheets:
        starts = (above for above, row in enumerate(_leading(sheet.cells)) if is_first(row))
        above = next(starts, None)
        if above is None:
            unread.append(sheet.name)
            continue
        sheet.require_values(path)
        name = sheet.name if len(worksheets) > 1 else ""
        grids.append(Grid(trimmed(path, sheet.cells.iloc[above:]), "", name))
    if grids:
        name_unread_sheets(path, unread)
    return grids


def leading_rows(
    path: Path, encoding: str, separators: Sequence[str] = SEPARATORS
) -> list[list[str]]:
    """The rows that a table could start at, for an error message."""
    if _is_workbook(path):
        return [row for sheet in sheets(path) for row in _leading(sheet.cells)]
    return [max(row.values(), key=len) for row in _leading_splits(path, encoding, separators)]


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def write_csv(
    pieces: pd.DataFrame | Iterable[pd.DataFrame], path: Path, encoding: str = "utf-8"
) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with replacing(path) as scratch, scratch.open("w", encoding=encoding, newline="") as text:
        for number, frame in enumerate([pieces] if isinstance(pieces, pd.DataFrame) else pieces):
            if not number:
                header = _guarded(pd.Series(frame.columns, dtype=str))
                text.writelines(csv_lines(header.to_frame().T))
            safe = frame.set_axis(range(frame.shape[1]), axis=1)
            for column in safe.select_dtypes("str"):
                safe[column] = _guarded(safe[column])
            text.writelines(csv_lines(safe))


def _guarded(text: pd.Series) -> pd.Series:
    return text.mask(text.str.match(_FORMULA) & ~text.str.fullmatch(_PLAIN_NUMBER), "'" + text)


def _is_workbook(path: Path) -> bool:
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"cannot read {path}; save it as .xlsx or .csv")
    return path.suffix.lower() == ".xlsx"


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        stored = pyarrow.parquet.read_metadata(path)
        groups = map(stored.row_group, range(stored.num_row_groups))
        values = sum(each.column(k).num_values for each in groups for k in range(each.num_columns))
        size = path.stat().st_size
        if (
            values > ALLOWANCE + VALUES_PER_BYTE * size
            or stored.num_rows > ALLOWANCE + ROWS_PER_BYTE * size
        ):
            raise InputError(f"it unpacks to {values:,} values, too many for a file of its size")
        return pd.read_parquet(path)
    except MemoryError:
        raise
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(f"cannot read {path} as Parquet: {error}") from error


def _leading(cells: pd.DataFrame) -> list[list[str]]:
    return cells.head(START_WITHIN).to_numpy().tolist()


def _leading_splits(
    path: Path, encoding: str, separators: Sequence[str]
) -> Iterator[dict[str, list[str]]]:
    """Each of the first lines, split by each separator."""
    for _, text in islice(numbered_lines(path, encoding, strip=False), START_WITHIN):
        whole = text[: csv.field_size_limit()]
        yield {
            separator: next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if len(separator) == 1
            else line.split(separator)
            for separator in separators
            for line in [whole.replace("\t", " ") if separator == " " else whole]
        }
