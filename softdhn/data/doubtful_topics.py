"""Cells of a `topic` column that are not one topic each: blanks, lists and second spellings."""

import re
from collections import Counter
from itertools import chain

import pandas as pd

from softdhn.data.accidents import Accidents
from softdhn.data.bins import MOST_BINS
from softdhn.data.clean_up import loose_key
from softdhn.data.labels import commonest_first
from softdhn.data.tables.number_text import MARKER
from softdhn.data.tables.table import Table, holds_lists, likeness

# R and Python write these for a blank, but a class may be called so too.
_PERHAPS_BLANK = re.compile(r"(?i)na|none")
_QUOTED = r"'([^']*)'|\"([^\"]*)\""
_PYTHON_LIST = re.compile(rf"\[(?:(?:{_QUOTED}),?\s*)*\]")


def with_plain_topics(table: Table, accidents: Accidents) -> Table:
    """The hyperedges, with a row for each topic if any cell was mended."""
    if not table.has_one("topic"):
        return table
    rows = table.with_row_for_each("topic") if holds_lists(table.cells("topic")) else table
    if holds_lists(rows.cells("topic")):
        return table
    cells = rows.text("topic")
    names = commonest_first(cells).tolist()
    if len(names) > 10 * MOST_BINS:  # no mend would make these few enough to be bins
        return table

    meanings = _meanings(names, table.origin, accidents)
    spellings = _spellings([each for name in names for each in meanings[name]], table, accidents)
    meanings = {name: [spellings[each] for each in meanings[name]] for name in names}
    if all(meanings[name] == [name] for name in names):
        return table
    return rows.with_columns({"topic": cells.map(meanings)}).with_row_for_each("topic")


def _meanings(names: list[str], origin: str, accidents: Accidents) -> dict[str, list[str]]:
    """The topics that each cell stands for."""
    meanings = {name: [name] for name in names}
    pieces = {name: _pieces(name) for name in names}
    each = pd.Index([*names, *chain.from_iterable(pieces.values())], dtype=str)
    keys = dict(zip(each, loose_key(each), strict=True))
    cells_with = Counter(key for name in names for key in {keys[piece] for piece in pieces[name]})
    whole = {keys[name] for name in names}
    for name in names:
        blank = f"{origin}: the topic {name!r} looks like a blank"
        several = f"{origin}: the topic {name!r} looks like a list of topics"
        recurring = [cells_with[keys[piece]] > 1 for piece in pieces[name]]
        is_list = None  # or whether that is certain
        if _PERHAPS_BLANK.fullmatch(name):
            accidents.stop(name, blank, "Leave the cell empty where the topic is unknown")
        elif re.fullmatch(MARKER, name):
            if accidents.may_mend(name, blank, "it is unknown"):
                meanings[name] = []
        elif _PYTHON_LIST.fullmatch(name):
            is_list = True
        elif re.search("[;|]", name) and any(recurring):
            is_list = all(recurring)
        elif "," in name and all(keys[piece] in whole for piece in pieces[name]):
            is_list = False  # a name often holds a comma
        if is_list is False:
            accidents.stop(name, several, "Give a row to each, or import with --topic-separator")
        elif is_list and accidents.may_mend(name, several, "they share the hyperedge"):
            meanings[name] = pieces[name]
    return meanings


def _pieces(name: str) -> list[str]:
    if _PYTHON_LIST.fullmatch(name):
        pieces = [single or double for single, double in re.findall(_QUOTED, name)]
    else:
        pieces = re.split("[;|]" if re.search("[;|]", name) else ",", name)
    return [piece.strip() for piece in pieces if piece.strip()]


def _spellings(names: list[str], table: Table, accidents: Accidents) -> dict[str, str]:
    """The first of those that differ only in a final stop, or as 1 and 1.0 do."""
    topics = pd.Index(names, dtype=str).drop_duplicates()
    spellings, firsts = {}, dict[str, tuple[str, str]]()
    for name, key, like in zip(topics, loose_key(topics), likeness(topics), strict=True):
        first, first_like = firsts.setdefault(key or name, (name, like))
        finding = f"{table.origin}: the topic {name!r} is another spelling of {first!r}"
        # Reading merges those that differ only in letter case or spacing.
        is_merged = like != first_like and accidents.may_mend(name, finding, "they are one")
        spellings[name] = first if is_merged else name
    return spellings
