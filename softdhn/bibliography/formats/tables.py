"""The rows of an export that is a table, with the faults that real exports have."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import pandas as pd
import xlrd

from softdhn.bibliography.formats.dialects import Dialect, dialect_of
from softdhn.bibliography.formats.exports import Export
from softdhn.bibliography.identifiers import database_ids_in, dois_in
from softdhn.bibliography.records import Damage, Row
from softdhn.data.tables.cells import column_key, is_not_data
from softdhn.data.tables.reading import SEPARATORS, START_WITHIN
from softdhn.data.tables.workbooks import Worksheet, _xls_text, warn_of_unread_sheets
from softdhn.data.tables.workbooks import read_worksheets as xlsx_sheets
from softdhn.utils.errors import InputError
from softdhn.utils.files import LONGEST_LINE

MOST_LINES = 100  # of one row
MOST_SURPLUS = 50  # cells, in a row that is wider than the header

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')

Cells = Iterator[tuple[int, list[str] | None]]  # by row number; None if they cannot be told apart


class Sheet(NamedTuple):
    """A table whose header is of a known dialect."""

    dialect: Dialect
    separator: str  # "" in a workbook
    header: list[str]
    cells: Cells
    name: str = ""  # where a workbook has several sheets

    @property
    def form(self) -> str:
        return {"": "workbook", "\t": "tab-separated text"}.get(self.separator, "CSV")

    def rows(self) -> Iterator[Row | Damage]:
        header = _without_blank_end(list(map(column_key, self.header)))
        follows_damage = False  # a line break within a cell leaves the row's rest on its own
        for number, cells in self.cells:
            if cells is not None and (not any(map(str.strip, cells)) or _is_again(header, cells)):
                continue
            where = f"sheet {self.name!r}, row {number}" if self.name else f"row {number}"
            fitted = cells and self._fitted(header, cells, follows_damage)
            follows_damage = not fitted
            if fitted:
                yield Row(where, fitted)
            elif cells is None:
                yield Damage(where, "a quotation mark is out of place")
            elif not is_not_data(pd.Series(cells[:1], dtype=str)).all():  # such as a total
                yield Damage(where, f"its {len(cells)} cells do not fit the header's {len(header)}")

    def _fitted(
        self, header: list[str], cells: list[str], is_suspect: bool
    ) -> dict[str, str] | None:
        filled = _without_blank_end(cells)
        surplus, is_whole = len(filled) - len(header), len(filled) <= len(header) <= len(cells)
        if surplus > 0:
            # Scopus writes a cell for each paragraph on funding, but names too few of them.
            spot = self.dialect.overflow
            ends = [k + 1 for k, name in enumerate(header) if spot and name.startswith(spot)]
            if not ends or surplus > MOST_SURPLUS:
                return None
            cells = filled[: ends[-1]] + filled[ends[-1] + surplus :]
        row = dict(reversed(list(zip(header, cells, strict=False))))
        if is_whole and not is_suspect:
            return row
        year = row.get(column_key(self.dialect.year[0]), "").strip()
        doi = row.get(column_key(self.dialect.doi[0]), "").strip()
        if not (year in ("", "NA") or year[:4].isdigit()) or not (
            doi in ("", "NA") or dois_in(doi)
        ):
            return None  # the cells have shifted
        # Some programs leave out a row's last empty cells. An id in its place shows that it is so.
        ids = [name for name in map(column_key, self.dialect.ids[:1]) if name in header]
        if ids and not self.dialect.key:
            return row if database_ids_in(row.get(ids[0], "")) else None
        return row if not row.keys().isdisjoint(map(column_key, self.dialect.authors)) else None


class Workbook(NamedTuple):
    """The sheets whose header is of a known dialect, and the names of the others."""

    origin: str
    sheets: list[Sheet]
    unread: list[str]

    @property
    def dialect(self) -> Dialect:
        return self.sheets[0].dialect

    @property
    def form(self) -> str:
        names = ", ".join(repr(sheet.name) for sheet in self.sheets)
        return f"workbook, sheets {names}" if len(self.sheets) > 1 else "workbook"

    def rows(self) -> Iterator[Row | Damage]:
        if any(sheet.dialect != self.dialect for sheet in self.sheets):
            kinds = ", ".join(f"{sheet.name!r} ({sheet.dialect.name})" for sheet in self.sheets)
            raise InputError(
                f"{self.origin} has sheets of several kinds: {kinds}. Save each that counts as a "
                "file of its own"
            )
        warn_of_unread_sheets(self.origin, self.unread)
        for sheet in self.sheets:
            yield from sheet.rows()


def find_sheets(export: Export, format: str | None) -> Workbook | None:
    """Each sheet of a workbook, from its first row that is the header of a dialect."""
    found, unread = [], []
    worksheets = list(_worksheets(export))
    for worksheet in worksheets:
        cells = worksheet.cells
        rows: Cells = zip(cells.index, cells.to_numpy().tolist(), strict=True)
        for _, row in islice(rows, START_WITHIN):
            if row and (dialect := dialect_of(row, format)):
                worksheet.require_values(export.path)
                name = worksheet.name if len(worksheets) > 1 else ""
                found.append(Sheet(dialect, "", row, rows, name))
                break
        else:
            unread.append(worksheet.name)
    return Workbook(export.name, found, unread) if found else None


def find_sheet(export: Export, format: str | None) -> Sheet | None:
    """A text file, from its first row that is the header of a dialect."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))  # a list of 3,000 authors
    lines = export.lines()
    for number, line in islice(lines, START_WITHIN):
        mark, row = _widest_split(line)
        if dialect := dialect_of(row, format):
            rest = (line for _, line in lines)
            if mark == "\t" and not dialect.quoted and '"' not in line:
                cells: Iterator[list[str] | None] = map(_unquoted, _whole_rows(rest, len(row)))
            else:
                cells = _quoted(rest, mark)
            return Sheet(dialect, mark, row, enumerate(cells, number + 1))
    return None


def first_rows(export: Export) -> Iterator[list[str]]:
    """Those among which a header is looked for."""
    if is_workbook(export):
        for worksheet in _worksheets(export):
            yield from worksheet.cells[:START_WITHIN].to_numpy().tolist()
    else:
        yield from (_widest_split(line)[1] for _, line in islice(export.lines(), START_WITHIN))


def _widest_split(line: str) -> tuple[str, list[str]]:
    splits = {
        mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])
        for mark in SEPARATORS
    }
    return max(splits.items(), key=lambda split: len(split[1]))


def is_workbook(export: Export) -> bool:
    return export.path.suffix.lower() == ".xlsx" or _is_old_workbook(export)


def _is_old_workbook(export: Export) -> bool:
    """Other programs give the name .xls to tab-separated text."""
    if export.path.suffix.lower() != ".xls":
        return False
    with export.path.open("rb") as file:
        return file.read(4) == b"\xd0\xcf\x11\xe0"


def _worksheets(export: Export) -> Iterator[Worksheet]:
    if not _is_old_workbook(export):
        yield from xlsx_sheets(export.path)
        return
    try:  # what Web of Science's "Excel" button gives
        book = xlrd.open_workbook(export.path, logfile=io.StringIO(), ragged_rows=True)
    except Exception as error:  # a damaged workbook fails in many ways
        raise InputError(f"cannot read {export.name} as a workbook: {error}") from error
    for sheet in book.sheets():
        rows = [
            [*map(_xls_text, row), *[""] * (sheet.ncols - len(row))] for row in sheet.get_rows()
        ]
        if rows:
            cells = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=str)
            yield Worksheet(sheet.name, cells, [])


def _whole_rows(lines: Iterator[str], width: int) -> Iterator[str]:
    """A spreadsheet that saved the file may have left line breaks within a quoted cell."""
    row: list[str] = []
    for line in lines:
        whole = "\n".join([*row, line])
        if row and (whole.count("\t") > width or len(row) == MOST_LINES):
            yield from row  # the quotation mark was text after all
            row, whole = [], line
        last_cell = whole.rpartition("\t")[2]
        if last_cell.startswith('"') and last_cell.count('"') % 2 and whole.count("\t") < width:
            row.append(line)
        else:
            yield whole
            row = []
    yield from row


def _unquoted(line: str) -> list[str]:
    """A lone quotation mark is text. A spreadsheet that saved the file quoted whole cells."""
    return [
        whole[1].replace('""', '"') if (whole := _QUOTED.fullmatch(cell)) else cell
        for cell in line.split("\t")
    ]


def _quoted(lines: Iterator[str], mark: str) -> Iterator[list[str] | None]:
    """A fault in the quoting costs its own line, and not those that it would swallow."""
    again: deque[str] = deque()
    taken: list[str] = []
    # Older Scopus files do not double a quotation mark within a cell.
    inner_quote = re.compile('(?<=[^{0}])"(?=[^{0}])'.format(re.escape(mark)))

    def feed() -> Iterator[str]:
        while (line := again.popleft() if again else next(lines, None)) is not None:
            taken.append(line)
            yield line + "\n"

    def parse(text: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(text, delimiter=mark, skipinitialspace=True, strict=True)

    while True:
        try:
            for cells in parse(feed()):
                taken.clear()
                yield cells
            return
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            try:
                yield next(parse([inner_quote.sub('""', taken[0].strip())]))
            except csv.Error:
                yield None
            taken.clear()


def _without_blank_end(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _is_again(header: list[str], cells: list[str]) -> bool:
    """Files that were joined repeat their header."""
    return header[:4] == list(map(column_key, cells[:4]))
