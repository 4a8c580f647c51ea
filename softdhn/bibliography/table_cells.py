"""The cells of a table whose columns the user names.

What a spreadsheet, a chat, R or pandas put into them is taken out, and their lists are split.
Members, topics and links each have a separator of their own.
"""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from softdhn.bibliography.formats.dialects import PLAIN, SCOPUS, TABLES, WEB_OF_SCIENCE, dialect_of
from softdhn.bibliography.formats.exports import Export
from softdhn.bibliography.formats.recognition import database_of
from softdhn.bibliography.formats.tables import find_text_table
from softdhn.bibliography.identifiers import DOI
from softdhn.bibliography.paper_finder import split_references
from softdhn.bibliography.records import Damage, Row
from softdhn.data.accidents import Accidents
from softdhn.data.tables.cells import (
    NOT_AVAILABLE,
    Decimal,
    column_key,
    commonest_first,
    holds_lists,
    is_not_data,
    is_number,
    spelling_key,
)
from softdhn.data.tables.reading import read_table
from softdhn.data.tables.table import Table
from softdhn.data.tables.workbooks import is_workbook
from softdhn.utils.errors import InputError, note_count
from softdhn.utils.files import open_text

PLACEHOLDER = rf"{NOT_AVAILABLE}|(?i:\[anonymous\])"

_USUAL_MARKS = (";", "|", "\n")  # separators that a name seldom holds
_OTHER_MARKS = r"([,|/&\t，；、]| and )"
_VENUES = {"conference", "booktitle"}.union(
    column_key(name) for dialect in TABLES.values() for name in dialect.venue
)
_LAST_ROWS = 3  # among which totals and a fence may stand
_QUOTED = r'"(?:[^"]|"")*+"'
_BARE_NA = re.compile(rf"({_QUOTED})|(?<![^,;\t\n])NA(?![^,;\t\n])")
_WHOLE_CELL_DOI = rf"(?i)^(?:https?://(?:dx\.)?doi\.org/|doi:? ?)?({DOI.pattern})$"
_FRACTION = r"-?\d+\.(?:[1-9]|\d\d+)"
_WHOLE_NUMBER = r"^(-?\d+)\.0$"


def read_clean_table(
    path: Path, named: Sequence[str], encoding: str, decimal: Decimal | None, accidents: Accidents
) -> Table:
    """The table that has the `named` columns. A known export is pointed out, also in an error."""
    is_text = path.is_file() and path.suffix.lower() not in (".xlsx", ".parquet")
    database = database_of(path, encoding) if is_text else None
    try:
        table = _irregular_export(path, encoding, decimal) if database else None
        if table is None or not all(name in table for name in named):
            table = read_table(path, named, encoding, decimal)
    except InputError as error:
        raise InputError(f"{error}. {_hint(path, database)}" if database else str(error)) from error
    dialect = dialect_of(table.frame.columns)
    if not database and dialect and dialect != PLAIN:
        database = dialect.name
    if database:
        accidents.notes.append(_hint(path, database))
    if is_text:
        table = _read_r_blanks(table, path, encoding, accidents)
    return _without_stray_rows(table, named, accidents)


def _hint(path: Path, database: str) -> str:
    return (
        f"{path.name} looks like an export of {database}, which `softdhn data import "
        "bibliography` reads better, with no column named"
    )


def _irregular_export(path: Path, encoding: str, decimal: Decimal | None) -> Table | None:
    """An export of Web of Science, which does not quote, or of Scopus, whose rows may be wide."""
    found = None if is_workbook(path) else find_text_table(Export(str(path), path, encoding), None)
    if found is None or found.dialect not in (WEB_OF_SCIENCE, SCOPUS):
        return None
    rows = list(found.rows())
    if not rows or any(isinstance(row, Damage) for row in rows):
        return None
    cells = {int(row.where.split()[-1]): row.cells for row in rows if isinstance(row, Row)}
    names = {column_key(name): name for name in found.header if name.strip()}
    frame = pd.DataFrame(list(cells.values()), list(cells), list(names), dtype=str)
    frame = frame.apply(lambda column: column.str.strip()).replace("", None)
    return Table(str(path), frame.rename(columns=names), decimal, found.separator)


def _without_stray_rows(table: Table, named: Sequence[str], accidents: Accidents) -> Table:
    """The table without a row of totals or a Markdown fence at its end."""
    columns = list(filter(table.has_text, table.frame))
    last = table.only(table.frame.index.isin(table.frame.index[-_LAST_ROWS:]))
    stray = []
    for row in last.frame.index:
        cells = pd.Series([last.text(name)[row] for name in columns], columns, dtype=str).dropna()
        # A member may be called Total, but then the row says more of its group.
        words = cells[[not is_number(cell) for cell in cells]]
        is_stray = len(words) and is_not_data(words).all() and not accidents.is_meant(words.iloc[0])
        if is_stray and not _stands_above(table, named, words.iloc[0]):
            stray.append(row)
    if stray:
        rows = ", ".join(map(str, stray))
        accidents.notes.append(
            f"a row of totals or a Markdown fence, dropped: {table.origin}, row {rows}"
        )
    return table.only(~table.frame.index.isin(stray))


def _stands_above(table: Table, named: Sequence[str], word: str) -> bool:
    """Whether the word stands in a named column of the earlier rows too."""
    columns = [table.text(name) for name in named if not holds_lists(table.cells(name))]
    return any((column.iloc[:-_LAST_ROWS] == word).any() for column in columns)


def _read_r_blanks(table: Table, path: Path, encoding: str, accidents: Accidents) -> Table:
    """Blanks the cells that R wrote as a bare NA. In any other file, NA is text."""
    if not _has_na(table):
        return table
    with open_text(path, encoding) as file:
        text = file.read()
    # R quotes all text, and so leaves no other word outside quotation marks.
    header = re.match(rf"{_QUOTED}([,;\t])", text)
    unquoted = re.sub(rf"{_QUOTED}|\b(?:NA|NaN|TRUE|FALSE|Inf)\b|\de", "", text)
    if not header or re.search(r"[^\W\d]", unquoted):
        return table
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    names, *rows = csv.reader(io.StringIO(_BARE_NA.sub(r"\1", text)), delimiter=header[1])
    is_blank = pd.DataFrame(rows, index=range(2, len(rows) + 2)).eq("")
    is_blank = is_blank.rename(columns=dict(enumerate(map(str.strip, names))))
    is_blank = is_blank.loc[:, ~is_blank.columns.duplicated()]
    is_blank = is_blank.reindex(table.frame.index, columns=table.frame.columns, fill_value=False)
    count = (is_blank & table.frame.notna()).sum(axis=None)
    what = f"cells that R wrote as NA, read as blank, in {table.origin}"
    note_count(accidents.notes, count, what)
    table.frame = table.frame.mask(is_blank)
    if _has_na(table):  # it was quoted
        accidents.take_as_meant(["NA"])
    return table.only(table.frame.notna().any(axis=1))


def _has_na(table: Table) -> bool:
    return bool((table.frame.select_dtypes("str") == "NA").any(axis=None))


def unify_ids(ids: pd.Series, what: str, notes: list[str]) -> pd.Series:
    """Gives one spelling to the forms of a DOI, to `1.0` and `1`, and to ids that look the same."""
    spellings = commonest_first(ids).to_series()
    dois = spellings.str.extract(_WHOLE_CELL_DOI, expand=False).str.lower()
    keys = dois.fillna(spellings.str.replace(_WHOLE_NUMBER, r"\1", regex=True))
    # Beside 1.1 and 1.2, 1.0 is a number of its own.
    is_renamed = dois.isna() & (keys != spellings) & (not spellings.str.fullmatch(_FRACTION).any())
    keys = keys.str.normalize("NFC").str.replace("\xa0", " ")
    is_changed = keys.duplicated(keep=False) | is_renamed
    if not is_changed.any():
        return ids
    chosen = spellings.groupby(keys).transform("first").where(dois.notna(), keys)
    chosen = chosen.where(is_changed, spellings)
    note_count(notes, (chosen != spellings).sum(), f"{what} respelled, such as 1 for 1.0")
    return ids.map(chosen).astype(str)


def list_entries(table: Table, ids: pd.Series, column: str, separator: str) -> pd.DataFrame:
    """A row for each entry of each cell's list, beside its id. With "", a cell is one entry."""
    cells = table.cells(column)
    if not holds_lists(cells):  # Parquet has real lists
        cells = table.text(column)
        cells = cells.str.split(separator, regex=False) if separator else cells
    entries = _entries(cells)
    spans_lines = entries.str.contains("\n", regex=False)
    if spans_lines.any():
        entry = entries[spans_lines].iloc[0]
        problem = f"{entry[:80]!r} spans lines; for a list, pass --separator '\\n'"
        raise table.error(spans_lines.idxmax(), problem)
    return _with_ids(ids, entries)


def require_no_lists(members: pd.Series, column: str) -> None:
    """Stops if members hold another separator, in a table where no group has two."""
    marks = members.str.extract(_OTHER_MARKS, expand=False).dropna()
    if len(marks):
        raise InputError(
            f"no cell of {column!r} lists two members by ';', but some hold {marks.iloc[0]!r}, as "
            f"{members[marks.index[0]][:80]!r} does. Pass --separator with the mark between "
            "members, or --separator ';' if each group has one"
        )


def link_entries(table: Table, ids: pd.Series, column: str, separator: str) -> pd.DataFrame:
    """`list_entries` for links: ids separated as the members are, or written references."""
    if holds_lists(table.cells(column)):
        return list_entries(table, ids, column, separator)
    known = set(ids)

    def split(cell: str) -> list[str]:
        pieces = [piece.strip() for piece in cell.split(separator)]
        if all(piece in known or not re.search(r"[\s;|<]", piece) for piece in pieces):
            return pieces
        if separator.strip() in (";", ",", "") and not (known & set(pieces) and separator == ";"):
            pieces = [cell]
        return [
            each
            for piece in pieces
            for each in ([piece] if piece in known else split_references(piece))
        ]

    cells = table.text(column).dropna()
    return _with_ids(ids, _entries(pd.Series(list(map(split, cells)), cells.index, dtype=object)))


def topic_separator(tables: Sequence[Table], column: str, separator: str, notes: list[str]) -> str:
    """What separates several topics in a cell, or "" if a cell is one topic.

    A comma, or a semicolon in a venue, is often a part of the name. Then a column holds lists only
    if two thirds of the pieces also stand in other cells.
    """
    if any(holds_lists(table.cells(column)) for table in tables):
        return separator
    cells = pd.concat([table.text(column) for table in tables]).dropna()
    cells = cells.drop_duplicates(ignore_index=True)
    for mark in dict.fromkeys([separator, *_USUAL_MARKS]):
        has_mark = cells.str.contains(mark, regex=False)
        if not has_mark.any():
            continue
        if mark == separator and mark in _USUAL_MARKS and column_key(column) not in _VENUES:
            return mark
        pieces = _entries(cells.str.split(mark, regex=False))
        recurs = spelling_key(pd.Index(pieces)).duplicated(keep=False)
        is_cut = has_mark[pieces.index]
        if 3 * recurs[is_cut].sum() >= 2 * is_cut.sum():
            return mark
        if mark in _USUAL_MARKS and column_key(column) not in _VENUES:
            raise InputError(
                f"topics such as {cells[has_mark].iloc[0][:80]!r} may be lists. Pass "
                f"--topic-separator {mark!r} if they are, and --topic-separator '' if not"
            )
        notes.append(
            f"{has_mark.sum():,} topics hold {mark!r} and are kept whole, such as "
            f"{cells[has_mark].iloc[0][:80]!r}; if they are lists, pass --topic-separator"
        )
    return ""


def _entries(lists: pd.Series) -> pd.Series:
    entries = lists.explode().dropna().astype(str).str.strip()
    return entries[(entries != "") & ~entries.str.fullmatch(PLACEHOLDER)]


def _with_ids(ids: pd.Series, entries: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"id": ids.loc[entries.index].array, "entry": entries.array})
