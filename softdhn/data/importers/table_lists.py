"""The lists in a table's cells. Members, topics and links each have a separator of their own."""

import re
from collections.abc import Sequence

import pandas as pd

from softdhn.bibliography.dialects import TABLES
from softdhn.data.importers.references import split_references
from softdhn.data.tables.table import Table, column_key, holds_lists, likeness
from softdhn.utils.errors import InputError

# What Scopus and Web of Science write where they have nothing.
PLACEHOLDER = r"(?i)\[(?:no .{1,30} (?:available|found)|anonymous)\]"

_USUAL = (";", "|", "\n")  # separators that a name seldom holds
_OTHER_MARKS = r"([,|/&\t，；、]| and )"
_VENUES = {column_key(name) for dialect in TABLES.values() for name in dialect.venue}
_VENUES |= {"conference", "booktitle"}


def listed(table: Table, ids: pd.Series, column: str, separator: str) -> pd.DataFrame:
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


def listed_links(table: Table, ids: pd.Series, column: str, separator: str) -> pd.DataFrame:
    """A list of ids may be separated as the members are. Written references have their own ways."""
    if holds_lists(table.cells(column)):
        return listed(table, ids, column, separator)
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
        recurring = likeness(pd.Index(pieces)).duplicated(keep=False)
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
