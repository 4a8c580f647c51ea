"""Reading a table from CSV, TSV, xlsx or Parquet.

A table need not start on its file's first row, and its separator is not given. So a reader says
what its header looks like, and the first rows are tried against that, with each separator.
`read_table` asks for columns by name, `find_table` takes any test of a header, and `read_grid`
serves files that may have no header.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow.parquet

from softdhn.data.tables.cells import Decimal, column_key, is_number
from softdhn.data.tables.table import Table
from softdhn.data.tables.workbooks import Worksheet, read_worksheets, warn_of_unread_sheets
from softdhn.utils.errors import InputError
from softdhn.utils.files import numbered_lines, open_text, unpacked_size

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
SEPARATORS = (",", ";", "\t", "|")
START_WITHIN = 50  # rows, among which a table must start
LONGEST_CELL = 1_000_000  # characters
SPARE_COLUMNS = 4  # some programs end each row, but not the header, with separators

# A small file can stand for a huge table: Parquet compresses, and short rows of text are filled
# out. A file may give this many cells, values or rows, and so many more for each of its bytes.
ALLOWANCE = 10_000_000
TEXT_CELLS_PER_BYTE = 3
PARQUET_VALUES_PER_BYTE = 1000
PARQUET_ROWS_PER_BYTE = 10

RowTest = Callable[[list[str]], bool]


class Grid(NamedTuple):
    """Trimmed text cells from a table's first row on, indexed by row number."""

    cells: pd.DataFrame
    separator: str
    sheet: str = ""  # named only where the workbook has several

    def with_header(self, origin: str, decimal: Decimal | None) -> Table:
        """The table whose header is the first row."""
        header = self.cells.iloc[0].fillna("")
        body = self.cells[(self.cells.fillna("") != header).any(axis=1)]  # joined files repeat it
        if self.sheet:
            origin += f", sheet {self.sheet!r}"
        return Table(origin, body.set_axis(header.tolist(), axis=1), decimal, self.separator)


def read_table(
    path: Path, required: Sequence[str], encoding: str = "utf-8", decimal: Decimal | None = None
) -> Table:
    """The table whose header is the first row that names every `required` column."""
    wanted = set(map(column_key, required))
    table = find_table(path, lambda row: wanted <= set(map(column_key, row)), encoding, decimal)
    if table is None:
        raise missing_header_error(path, required, encoding)
    return table


def find_table(
    path: Path,
    is_header: RowTest,
    encoding: str = "utf-8",
    decimal: Decimal | None = None,
    separators: Sequence[str] = SEPARATORS,
) -> Table | None:
    """The table whose header is the first row that passes `is_header`, if any row does.

    A Parquet file says what its header is, and so is returned untested.
    """
    if is_parquet(path):
        return Table.from_frame(str(path), _read_parquet(path), decimal)
    grid = read_grid(path, is_header, encoding, separators)
    return grid.with_header(str(path), decimal) if grid else None


def read_grid(
    path: Path, is_first: RowTest, encoding: str, separators: Sequence[str] = SEPARATORS
) -> Grid | None:
    """The cells from the first row that passes `is_first`. Only one sheet may have such a row."""
    grids = read_grids(path, is_first, encoding, separators)
    if len(grids) > 1:  # another may be the rest of the table, or an older copy of it
        names = ", ".join(repr(grid.sheet) for grid in grids)
        raise InputError(
            f"{path}: each of the sheets {names} may hold the table. Put the rows that count on "
            "one sheet, and save it without the others"
        )
    return grids[0] if grids else None


def read_grids(
    path: Path,
    is_first: RowTest,
    encoding: str,
    separators: Sequence[str] = SEPARATORS,
    worksheets: Sequence[Worksheet] = (),
) -> list[Grid]:
    """A grid for each sheet with a row that passes `is_first`. A warning names the other sheets.

    Args:
        worksheets: Those of the file, if the caller has read them already.
    """
    if _is_xlsx(path):
        return _workbook_grids(path, worksheets or read_worksheets(path), is_first)
    for rows_above, splits in enumerate(_leading_splits(path, encoding, separators)):
        fitting = [separator for separator, row in splits.items() if is_first(row)]
        if fitting:
            separator = max(fitting, key=lambda each: (each != " ", len(splits[each])))
            cells = _read_delimited(path, encoding, separator, rows_above, len(splits[separator]))
            return [Grid(cells, separator)]
    return []


def leading_rows(
    path: Path, encoding: str, separators: Sequence[str] = SEPARATORS
) -> list[list[str]]:
    """The rows that a table could start at, each split by the separator that gives most cells."""
    if _is_xlsx(path):
        return [row for sheet in read_worksheets(path) for row in leading_sheet_rows(sheet)]
    return [max(splits.values(), key=len) for splits in _leading_splits(path, encoding, separators)]


def leading_sheet_rows(sheet: Worksheet) -> list[list[str]]:
    """The rows of a sheet that a table could start at."""
    return sheet.cells.head(START_WITHIN).to_numpy().tolist()


def split_line(line: str, separators: Sequence[str] = SEPARATORS) -> dict[str, list[str]]:
    """The cells of one line, by each separator."""
    line = line[: csv.field_size_limit()]
    return {separator: _split_by(line, separator) for separator in separators}


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def missing_header_error(path: Path, required: Sequence[str], encoding: str) -> InputError:
    """The error for a file with no row that names the columns. It shows the likeliest header."""
    if _is_xlsx(path):
        rows = [("", row) for row in leading_rows(path, encoding)]
    else:
        rows = [row for line in _leading_splits(path, encoding, SEPARATORS) for row in line.items()]
    closest = _likeliest_header(rows, required)
    missing = [name for name in required if column_key(name) not in map(column_key, closest)]
    seen = f"the likeliest header is: {', '.join(closest)[:600]}" if closest else "it is empty"
    return InputError(f"{path} has no header row that names {', '.join(missing)}; {seen}")


def _likeliest_header(rows: list[tuple[str, list[str]]], required: Sequence[str]) -> list[str]:
    """The best of `rows`, which are pairs of a separator and cells. Of equals, the first wins."""
    rows = [(separator, row) for separator, row in rows if any(row)]
    shapes = Counter((separator, len(row)) for separator, row in rows if len(row) > 1)
    wanted = set(map(column_key, required))

    def merit(split: tuple[str, list[str]]) -> tuple[int, int, bool, int]:
        separator, row = split
        filled = [cell for cell in row if cell]
        is_all_words = len(filled) > 1 and not any(map(is_number, filled))
        named = len(wanted & set(map(column_key, filled)))
        return named, shapes[separator, len(row)], is_all_words, len(filled)

    _, best = max(rows, key=merit, default=("", []))
    return [cell for cell in best if cell]


def _is_xlsx(path: Path) -> bool:
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"cannot read {path}; save it as .xlsx or .csv")
    return path.suffix.lower() == ".xlsx"


def _workbook_grids(path: Path, worksheets: Sequence[Worksheet], is_first: RowTest) -> list[Grid]:
    grids = []
    unread = []
    for sheet in worksheets:
        starts = (index for index, row in enumerate(leading_sheet_rows(sheet)) if is_first(row))
        start = next(starts, None)
        if start is None:
            unread.append(sheet.name)
            continue
        sheet.require_values(path)
        name = sheet.name if len(worksheets) > 1 else ""
        grids.append(Grid(_trim_cells(path, sheet.cells.iloc[start:]), "", name))
    if grids:
        warn_of_unread_sheets(path, unread)
    return grids


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        _check_parquet_size(path)
        return pd.read_parquet(path)
    except MemoryError:
        raise
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(f"cannot read {path} as Parquet: {error}") from error


def _check_parquet_size(path: Path) -> None:
    metadata = pyarrow.parquet.read_metadata(path)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    values = sum(group.column(k).num_values for group in groups for k in range(group.num_columns))
    size = path.stat().st_size
    most_values = ALLOWANCE + PARQUET_VALUES_PER_BYTE * size
    most_rows = ALLOWANCE + PARQUET_ROWS_PER_BYTE * size
    if values > most_values or metadata.num_rows > most_rows:
        raise InputError(f"it unpacks to {values:,} values, too many for a file of its size")


def _leading_splits(
    path: Path, encoding: str, separators: Sequence[str]
) -> Iterator[dict[str, list[str]]]:
    for _, line in islice(numbered_lines(path, encoding, strip=False), START_WITHIN):
        yield split_line(line, separators)


def _split_by(line: str, separator: str) -> list[str]:
    if len(separator) > 1:
        return line.split(separator)
    if separator == " ":
        line = line.replace("\t", " ")
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _read_delimited(
    path: Path, encoding: str, separator: str, rows_above: int, width: int
) -> pd.DataFrame:
    """The cells of a text table, once its separator, first row and width are known."""

    def too_wide(row: int) -> InputError:
        return InputError(
            f"{path}, row {row}: more cells than the {width} of the first row. "
            f"Put quotation marks around a cell that holds {separator!r}"
        )

    columns = width + SPARE_COLUMNS
    most_rows = (ALLOWANCE + TEXT_CELLS_PER_BYTE * unpacked_size(path)) // columns
    try:
        cells = _parse_text(path, encoding, separator, rows_above, columns, most_rows + 1)
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise too_wide(int(found[1]) + rows_above) from error
        if found := re.search(r"EOF inside string starting at row (\d+)", str(error)):
            row = int(found[1]) + rows_above + 1
            raise InputError(f"{path}, row {row}: a quotation mark is never closed") from error
        raise InputError(f"cannot read {path}: {error}") from error
    if len(cells) > most_rows:
        raise InputError(
            f"{path} has over {most_rows:,} rows, most of them empty or far shorter than the first"
        )
    if not isinstance(cells.index, pd.RangeIndex):  # pandas took a long first row's start as one
        raise too_wide(rows_above + 1)
    cells = _trim_cells(path, cells.set_axis(cells.index + rows_above + 1))
    is_too_wide = cells.iloc[:, width:].notna().any(axis=1)
    if is_too_wide.any():
        raise too_wide(is_too_wide.idxmax())
    if separator == "\t":
        _refuse_swallowed_rows(path, cells)
    return cells.iloc[:, :width]


def _parse_text(
    path: Path, encoding: str, separator: str, rows_above: int, columns: int, rows: int
) -> pd.DataFrame:
    with open_text(path, encoding) as text:
        for _ in range(rows_above):
            text.readline()
        source = text
        if len(separator) > 1:  # the fast parser of pandas takes only one character
            source = io.StringIO(text.read().replace(separator, "\x1f"))
            separator = "\x1f"
        return pd.read_csv(
            source,
            sep=r"\s+" if separator == " " else separator,
            names=range(columns),
            nrows=rows,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )


def _refuse_swallowed_rows(path: Path, cells: pd.DataFrame) -> None:
    """Tab-separated exports do not quote, so one quotation mark can swallow the rows below it."""
    for column in cells:
        has_rows = cells[column].str.contains(r"\n.*\t")
        if has_rows.any():
            raise InputError(f"{path}, row {has_rows.idxmax()}: a stray quotation mark joins rows")


def _trim_cells(path: Path, cells: pd.DataFrame) -> pd.DataFrame:
    """Strips the cells, and makes the blank ones missing."""

    def trim(column: pd.Series) -> pd.Series:
        lengths = column.str.len()
        if lengths.max() > LONGEST_CELL:
            raise InputError(
                f"{path}, row {lengths.idxmax()}: a cell is over {LONGEST_CELL:,} characters long"
            )
        return column.str.strip().replace("", None)

    return cells.apply(trim)
