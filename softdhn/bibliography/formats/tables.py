"""The rows of an export that is a table, with the faults that real exports have.

`softdhn.data.tables` reads a whole table or refuses it. An export is read a row at a time, as it
may be huge, and a damaged row costs only itself.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import pandas as pd

from softdhn.bibliography.formats.dialects import Dialect, dialect_of
from softdhn.bibliography.formats.exports import Export
from softdhn.bibliography.identifiers import database_ids_in, dois_in
from softdhn.bibliography.records import Damage, Row
from softdhn.data.tables.cells import column_key, is_not_data
from softdhn.data.tables.reading import START_WITHIN, leading_sheet_rows, split_line
from softdhn.data.tables.workbooks import is_workbook, warn_of_unread_sheets
from softdhn.utils.errors import InputError
from softdhn.utils.files import LONGEST_LINE

MOST_LINES = 100  # of one row
MOST_SURPLUS = 50  # cells, in a row that is wider than the header

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


class ExportTable(NamedTuple):
    """A text table or a sheet, whose header is of a known dialect.

    Attributes:
        cells: Each row's number and cells, which are None if they cannot be told apart.
    """

    dialect: Dialect
    separator: str  # "" in a workbook
    header: list[str]
    cells: Iterator[tuple[int, list[str] | None]]
    name: str = ""  # where a workbook has several sheets

    @property
    def form(self) -> str:
        return {"": "workbook", "\t": "tab-separated text"}.get(self.separator, "CSV")

    def rows(self) -> Iterator[Row | Damage]:
        header = _without_blank_end(list(map(column_key, self.header)))
        follows_damage = False  # a line break within a cell leaves the row's rest on its own
        for number, cells in self.cells:
            if cells is not None and (not any(map(str.strip, cells)) or _is_header(header, cells)):
                continue
            where = f"sheet {self.name!r}, row {number}" if self.name else f"row {number}"
            named = cells and self._name_cells(header, cells, follows_damage)
            follows_damage = not named
            if named:
                yield Row(where, named)
            elif cells is None:
                yield Damage(where, "a quotation mark is out of place")
            elif not is_not_data(pd.Series(cells[:1], dtype=str)).all():  # such as a total
                yield Damage(where, f"its {len(cells)} cells do not fit the header's {len(header)}")

    def _name_cells(
        self, header: list[str], cells: list[str], is_suspect: bool
    ) -> dict[str, str] | None:
        """The cells by column, or None if they do not fit the header."""
        filled = _without_blank_end(cells)
        is_regular = len(filled) <= len(header) <= len(cells)
        surplus = len(filled) - len(header)
        if surplus > 0:
            # Scopus writes a cell for each paragraph on funding, but names too few of them.
            prefix = self.dialect.overflow
            ends = [k + 1 for k, name in enumerate(header) if prefix and name.startswith(prefix)]
            if not ends or surplus > MOST_SURPLUS:
                return None
            cells = filled[: ends[-1]] + filled[ends[-1] + surplus :]
        # Of two columns with one name, the first counts.
        row = dict(reversed(list(zip(header, cells, strict=False))))
        return row if (is_regular and not is_suspect) or self._is_in_place(header, row) else None

    def _is_in_place(self, header: list[str], row: dict[str, str]) -> bool:
        """Whether the year, the DOI and an id show that the cells of an odd row did not shift."""
        year = row.get(column_key(self.dialect.year[0]), "").strip()
        doi = row.get(column_key(self.dialect.doi[0]), "").strip()
        if year not in ("", "NA") and not year[:4].isdigit():
            return False
        if doi not in ("", "NA") and not dois_in(doi):
            return False
        # Some programs leave out a row's last empty cells. An id in its place shows that it is so.
        ids = [name for name in map(column_key, self.dialect.ids[:1]) if name in header]
        if ids and not self.dialect.key:
            return bool(database_ids_in(row.get(ids[0], "")))
        return not row.keys().isdisjoint(map(column_key, self.dialect.authors))


class ExportWorkbook(NamedTuple):
    """The sheets whose header is of a known dialect, and the names of the others."""

    origin: str
    sheets: list[ExportTable]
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


def find_workbook(export: Export, format: str | None) -> ExportWorkbook | None:
    """Each sheet of a workbook, from its first row that is the header of a dialect."""
    found = []
    unread = []
    for worksheet in export.worksheets:
        rows = zip(worksheet.cells.index, worksheet.cells.to_numpy().tolist(), strict=True)
        for _, row in islice(rows, START_WITHIN):
            if dialect := dialect_of(row, format):
                worksheet.require_values(export.path)
                name = worksheet.name if len(export.worksheets) > 1 else ""
                found.append(ExportTable(dialect, "", row, rows, name))
                break
        else:
            unread.append(worksheet.name)
    return ExportWorkbook(export.name, found, unread) if found else None


def find_text_table(export: Export, format: str | None) -> ExportTable | None:
    """A text file, from its first row that is the header of a dialect."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))  # a list of 3,000 authors
    for number, line in export.first_lines(START_WITHIN):
        separator, header = _widest_split(line)
        dialect = dialect_of(header, format)
        if not dialect:
            continue
        body = (text for _, text in islice(export.lines(), number, None))
        cells: Iterator[list[str] | None]
        if separator == "\t" and not dialect.quoted and '"' not in line:
            cells = map(_split_unquoted, _join_broken_rows(body, len(header)))
        else:
            cells = _split_quoted(body, separator)
        return ExportTable(dialect, separator, header, enumerate(cells, number + 1))
    return None


def first_rows(export: Export) -> list[list[str]]:
    """The rows among which a header is looked for."""
    if is_workbook(export.path):
        return [row for sheet in export.worksheets for row in leading_sheet_rows(sheet)]
    return [_widest_split(line)[1] for _, line in export.first_lines(START_WITHIN)]


def _widest_split(line: str) -> tuple[str, list[str]]:
    """The separator that gives the most cells, and those cells."""
    return max(split_line(line).items(), key=lambda split: len(split[1]))


def _join_broken_rows(lines: Iterator[str], width: int) -> Iterator[str]:
    """Joins the lines of a row in which a spreadsheet has left a line break within quotes."""
    pending: list[str] = []
    for line in lines:
        row = "\n".join([*pending, line])
        if pending and (row.count("\t") > width or len(pending) == MOST_LINES):
            yield from pending  # the quotation mark was text after all
            pending = []
            row = line
        last_cell = row.rpartition("\t")[2]
        is_open = last_cell.startswith('"') and last_cell.count('"') % 2
        if is_open and row.count("\t") < width:
            pending.append(line)
        else:
            yield row
            pending = []
    yield from pending


def _split_unquoted(line: str) -> list[str]:
    """Splits at tabs. A lone quotation mark is text, but a spreadsheet quotes whole cells."""
    cells = line.split("\t")
    for index, cell in enumerate(cells):
        if quoted := _QUOTED.fullmatch(cell):
            cells[index] = quoted[1].replace('""', '"')
    return cells


def _split_quoted(lines: Iterator[str], separator: str) -> Iterator[list[str] | None]:
    """Parses CSV. A fault in the quoting costs its own line, and not those it would swallow."""
    put_back: deque[str] = deque()
    row_lines: list[str] = []
    # Older Scopus files do not double a quotation mark within a cell.
    inner_quote = re.compile('(?<=[^{0}])"(?=[^{0}])'.format(re.escape(separator)))

    def feed() -> Iterator[str]:
        while True:
            line = put_back.popleft() if put_back else next(lines, None)
            if line is None:
                return
            row_lines.append(line)
            yield line + "\n"

    def parse(text: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)

    while True:
        try:
            for cells in parse(feed()):
                row_lines.clear()
                yield cells
            return
        except csv.Error:
            put_back.extendleft(reversed(row_lines[1:]))
            try:
                yield next(parse([inner_quote.sub('""', row_lines[0].strip())]))
            except csv.Error:
                yield None
            row_lines.clear()


def _without_blank_end(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _is_header(header: list[str], cells: list[str]) -> bool:
    """Whether a row repeats the header, as in files that were joined."""
    return header[:4] == list(map(column_key, cells[:4]))
