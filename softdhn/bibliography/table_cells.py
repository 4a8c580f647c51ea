"""Taking out of an imported table what a spreadsheet, a chat, R or pandas put into it."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from softdhn.bibliography.formats.dialects import PLAIN, SCOPUS, TABLES, WEB_OF_SCIENCE, dialect_of
from softdhn.bibliography.formats.exports import Export
from softdhn.bibliography.formats.recognition import database_of
from softdhn.bibliography.formats.tables import find_sheet, is_workbook
from softdhn.bibliography.identifiers import DOI
from softdhn.bibliography.paper_finder import split_references
from softdhn.bibliography.records import Damage, Row
from softdhn.data.accidents import Accidents
from softdhn.data.tables.cells import (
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
from softdhn.utils.errors import InputError, note_count
from softdhn.utils.files import open_text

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
    dialect = dialect_of(table.frame.columns) or PLAIN
    if database := database or (dialect.name if dialect != PLAIN else None):
        accidents.notes.append(_hint(path, database))
    table = _with_r_blanks(table, path, encoding, accidents) if is_text else table
    return _without_stray_rows(table, named, accidents)


def _hint(path: Path, database: str) -> str:
    return (
        f"{path.name} looks like an export of {database}, which `softdhn data import "
        "bibliography` reads better, with no column named"
    )


def _irregular_export(path: Path, encoding: str, decimal: Decimal | None) -> Table | None:
    """Web of Science does not quote, and Scopus writes rows that are wider than their header."""
    export = Export(str(path), path, encoding)
    sheet = None if is_workbook(export) else find_sheet(export, None)
    rows = list(sheet.rows()) if sheet and sheet.dialect in (WEB_OF_SCIENCE, SCOPUS) else []
    if not sheet or not rows or any(isinstance(row, Damage) for row in rows):
        return None
    cells = {int(row.where.split()[-1]): row.cells for row in rows if isinstance(row, Row)}
    names = {column_key(name): name for name in sheet.header if name.strip()}
    frame = pd.DataFrame(list(cells.values()), list(cells), list(names), dtype=str)
    frame = frame.apply(lambda column: column.str.strip()).replace("", None)
    return Table(str(path), frame.rename(columns=names), decimal, sheet.separator)


def _without_stray_rows(table: Table, named: Sequence[str], accidents: Accidents) -> Table:
    """Without Markdown's fences, and a row of totals at the end."""
    text = [
        name for name in table.frame if table.has_one(name) and not holds_lists(table.cells(name))
    ]
    last = table.only(table.frame.index.isin(table.frame.index[-3:]))
    stray = []
    for row in last.frame.index:
        cells = pd.Series([last.text(name)[row] for name in text], text, dtype=str).dropna()
        # A member may be called Total, but then the row says more of its group.
        words = cells[[not is_number(cell) for cell in cells]]
        is_stray = len(words) and is_not_data(words).all() and not accidents.is_meant(words.iloc[0])
        if is_stray and not _is_like_the_others(table, named, words):
            stray.append(row)
    if stray:
        rows = ", ".join(map(str, stray))
        accidents.notes.append(
            f"a row of totals or a Markdown fence, dropped: {table.origin}, row {rows}"
        )
    return table.only(~table.frame.index.isin(stray))


def _is_like_the_others(table: Table, named: Sequence[str], words: pd.Series) -> bool:
    """Whether the word stands in a named column of other rows too."""
    cells = [table.text(name) for name in named if not holds_lists(table.cells(name))]
    return any((column.iloc[:-3] == words.iloc[0]).any() for column in cells)


def _with_r_blanks(table: Table, path: Path, encoding: str, accidents: Accidents) -> Table:
    """R quotes all text, and writes a blank as a bare NA. In any other file, NA is text."""
    text_cells = table.frame.select_dtypes("str")
    if not (text_cells == "NA").any(axis=None):
        return table
    with open_text(path, encoding) as file:
        text = file.read()
    bare = re.sub(rf"{_QUOTED}|\b(?:NA|NaN|TRUE|FALSE|Inf)\b|\de", "", text)
    if not (header := re.match(rf"{_QUOTED}([,;\t])", text)) or re.search(r"[^\W\d]", bare):
        return table
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    names, *rows = csv.reader(io.StringIO(_BARE_NA.sub(r"\1", text)), delimiter=header[1])
    blank = pd.DataFrame(rows, index=range(2, len(rows) + 2)).eq("")
    blank = blank.rename(columns=dict(enumerate(map(str.strip, names))))
    blank = blank.loc[:, ~blank.columns.duplicated()]
    blank = blank.reindex(table.frame.index, columns=table.frame.columns, fill_value=False)
    count = (blank & table.frame.notna()).sum(axis=None)
    note_count(
        accidents.notes, count, f"cells that R wrote as NA, read as blank, in {table.origin}"
    )
    table.frame = table.frame.mask(blank)
    if (table.frame.select_dtypes("str") == "NA").any(axis=None):  # it was quoted
        accidents.take_as_meant(["NA"])
    return table.only(table.frame.notna().any(axis=1))


def one_id_each(ids: pd.Series, what: str, notes: list[str]) -> pd.Series:
    """A DOI in any case or form is one id, and so are pandas' `1.0` and `1`, and ids that look the
    same on a screen. Others stay apart."""
    spellings = commonest_first(ids).to_series()
    dois = spellings.str.extract(_WHOLE_CELL_DOI, expand=False).str.lower()
    keys = dois.fillna(spellings.str.replace(_WHOLE_NUMBER, r"\1", regex=True))
    # Beside 1.1 and 1.2, 1.0 is a number of its own.
    is_renamed = dois.isna() & (keys != spellings) & (not spellings.str.fullmatch(_FRACTION).any())
    keys = keys.str.normalize("NFC").str.replace("\xa0", " ")
    changed = keys.duplicated(keep=False) | is_renamed
    if not changed.any():
        return ids
    chosen = spellings.groupby(keys).transform("first").where(dois.notna(), keys)
    chosen = chosen.where(changed, spellings)
    note_count(
        notes,
        (chosen != spellings).sum(),
        f"{what} respelled, such as 1 for 1.0",
    )
    return ids.map(chosen).astype(str)


# What Scopus and Web of Science write where they have nothing.
PLACEHOLDER = r"(?i)\[(?:no .{1,30} (?:available|found)|anonymous)\]"

_USUAL = (";", "|", "\n")  # separators that a name seldom holds
_OTHER_MARKS = r"([,|/&\t，；、]| and )"
_VENUES = {column_key(name) for dialect in TABLES.values() for name in dialect.venue}
_VENUES |= {"conference", "booktitle"}


def list_entries(table: Table, ids: pd.Series, column: str, separator: str) -> pd.DataFrame:
    """A row per entry of each cell's list, beside its hyperedge's id. With "", a cell is whole."""
    cells = table.cells(column)
    if not holds_lists(cells):  # Parquet has real lists
        cells = table.text(column)
        cells = cells.str.split(separator, regex=False) if separator else cells
    entries = _entries(cells)
    if (broken := entries.str.contains("\n", regex=False)).any():
        raise table.error(
            broken.idxmax(),
            f"{entries[broken].iloc[0][:80]!r} spans lines; for a list, pass --separator '\\n'",
        )
    return _beside(ids, entries)


def require_no_lists(members: pd.Series, column: str) -> None:
    """Of a table in which no group has two members, so that another separator is likely."""
    marks = members.str.extract(_OTHER_MARKS, expand=False).dropna()
    if len(marks):
        raise InputError(
            f"no cell of {column!r} lists two members by ';', but some hold {marks.iloc[0]!r}, as "
            f"{members[marks.index[0]][:80]!r} does. Pass --separator with the mark between "
            "members, or --separator ';' if each group has one"
        )


def link_entries(table: Table, ids: pd.Series, column: str, separator: str) -> pd.DataFrame:
    """A list of ids may be separated as the members are. Written references have their own ways."""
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
    return _beside(ids, _entries(pd.Series(list(map(split, cells)), cells.index, dtype=object)))


def topic_separator(tables: Sequence[Table], column: str, separator: str, notes: list[str]) -> str:
    """What separates several topics in a cell, or "" if a cell is one topic.

    A comma, or a semicolon in a venue, is often a part of the name. Then a column holds lists only
    if most of the pieces also stand in other cells.
    """
    if any(holds_lists(table.cells(column)) for table in tables):
        return separator
    cells = pd.concat([table.text(column) for table in tables]).dropna()
    cells = cells.drop_duplicates(ignore_index=True)
    for mark in dict.fromkeys([separator, *_USUAL]):
        if not (holding := cells.str.contains(mark, regex=False)).any():
            continue
        if mark == separator and mark in _USUAL and column_key(column) not in _VENUES:
            return mark
        pieces = _entries(cells.str.split(mark, regex=False))
        recurring = spelling_key(pd.Index(pieces)).duplicated(keep=False)
        if recurring[holding[pieces.index]].sum() * 3 >= holding[pieces.index].sum() * 2:
            return mark
        if mark in _USUAL and column_key(column) not in _VENUES:
            raise InputError(
                f"topics such as {cells[holding].iloc[0][:80]!r} may be lists. Pass "
                f"--topic-separator {mark!r} if they are, and --topic-separator '' if not"
            )
        notes.append(
            f"{holding.sum():,} topics hold {mark!r} and are kept whole, such as "
            f"{cells[holding].iloc[0][:80]!r}; if they are lists, pass --topic-separator"
        )
    return ""


def _entries(lists: pd.Series) -> pd.Series:
    entries = lists.explode().dropna().astype(str).str.strip()
    return entries[(entries != "") & ~entries.str.fullmatch(PLACEHOLDER)]


def _beside(ids: pd.Series, entries: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"id": ids.loc[entries.index].array, "entry": entries.array})
