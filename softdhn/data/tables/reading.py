"""Reading a table from CSV, TSV, xlsx or Parquet, and writing CSV that is safe in a spreadsheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import pandas as pd
import pyarrow.parquet

from softdhn.data.tables.cells import Decimal, column_key, is_number
from softdhn.data.tables.table import Table
from softdhn.data.tables.workbooks import read_worksheets, warn_of_unread_sheets
from softdhn.utils.errors import InputError
from softdhn.utils.files import numbered_lines, open_text, unpacked_size

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
SEPARATORS = (",", ";", "\t", "|")
START_WITHIN = 50  # rows
# A Parquet file may hold this many values, or rows, and this many more for each of its bytes.
ALLOWANCE, VALUES_PER_BYTE, ROWS_PER_BYTE = 10_000_000, 1000, 10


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
    worksheets = list(read_worksheets(path))
    for sheet in worksheets:
        starts = (above for above, row in enumerate(_leading(sheet.cells)) if is_first(row))
        above = next(starts, None)
        if above is None:
            unread.append(sheet.name)
            continue
        sheet.require_values(path)
        name = sheet.name if len(worksheets) > 1 else ""
        grids.append(Grid(_trim_cells(path, sheet.cells.iloc[above:]), "", name))
    if grids:
        warn_of_unread_sheets(path, unread)
    return grids


def leading_rows(
    path: Path, encoding: str, separators: Sequence[str] = SEPARATORS
) -> list[list[str]]:
    """The rows that a table could start at, for an error message."""
    if _is_workbook(path):
        return [row for sheet in read_worksheets(path) for row in _leading(sheet.cells)]
    return [max(row.values(), key=len) for row in _leading_splits(path, encoding, separators)]


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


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


LONGEST_CELL = 1_000_000  # characters
SPARE_COLUMNS = 4  # some programs end each row, but not the header, with separators
# Short rows are filled out, so a small file could become a huge table.
CELL_ALLOWANCE, CELLS_PER_BYTE = 10_000_000, 3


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

    most_rows = (CELL_ALLOWANCE + CELLS_PER_BYTE * unpacked_size(path)) // (width + SPARE_COLUMNS)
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
    cells = _trim_cells(path, cells.set_axis(cells.index + above + 1))
    if (beyond := cells.iloc[:, width:].notna().any(axis=1)).any():
        raise too_wide(beyond.idxmax())
    # Tab-separated exports do not quote, so one quotation mark can swallow the rows below it.
    for column in cells if separator == "\t" else ():
        if (swallowing := cells[column].str.contains(r"\n.*\t")).any():
            raise InputError(
                f"{path}, row {swallowing.idxmax()}: a stray quotation mark joins rows"
            )
    return cells.iloc[:, :width]


def _trim_cells(path: Path, cells: pd.DataFrame) -> pd.DataFrame:
    """Blank cells become missing."""

    def trim(column: pd.Series) -> pd.Series:
        if (lengths := column.str.len()).max() > LONGEST_CELL:
            raise InputError(
                f"{path}, row {lengths.idxmax()}: a cell is over {LONGEST_CELL:,} characters long"
            )
        return column.str.strip().replace("", None)

    return cells.apply(trim)


def likeliest_header(rows: Iterable[tuple[str, list[str]]], required: Sequence[str]) -> list[str]:
    """`rows` has each leading line as each separator splits it. Of equals, the first wins."""
    rows = [(separator, row) for separator, row in rows if any(row)]
    shapes = Counter((separator, len(row)) for separator, row in rows if len(row) > 1)
    wanted = set(map(column_key, required))

    def merit(split: tuple[str, list[str]]) -> tuple[int, int, bool, int]:
        separator, row = split
        filled = [cell for cell in row if cell]
        only_words = len(filled) > 1 and not any(map(is_number, filled))
        named = len(wanted & set(map(column_key, filled)))
        return named, shapes[separator, len(row)], only_words, len(filled)

    return [cell for cell in max(rows, key=merit, default=("", []))[1] if cell]
