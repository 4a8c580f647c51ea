"""Columns that would spoil a model: ids, weights, mixed units and copies of the label."""

import re
from collections import Counter
from contextlib import suppress
from itertools import chain

import numpy as np
import pandas as pd

from softdhn.data.accidents import Accidents
from softdhn.data.attributes import NEVER_FEATURES
from softdhn.data.bins import MOST_BINS
from softdhn.data.dataset import Dataset
from softdhn.data.tables.cells import MARKER, commonest_first, holds_lists, loose_key, spelling_key
from softdhn.data.tables.table import Table
from softdhn.utils.errors import InputError

MIN_ROWS, MAX_ROWS = 20, 5000  # that a judgement rests on
ABSURD = 1e30  # the squares of larger numbers may overflow
GIVES_AWAY = 0.98  # a correlation, or the share of labels that a column tells
ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|pmid|isbn|orcid)|index|level_0|row|(user|item|movie|paper|author)id)"
)


def drop_non_features(table: Table, key: str, accidents: Accidents) -> Table:
    """The vertices or the hyperedges, without the numeric columns that describe nothing."""
    is_repeat = table.ids(key).duplicated()
    once_each = table.only(~is_repeat) if is_repeat.any() else table
    names = table.columns_besides(key, *NEVER_FEATURES, *accidents.card.not_features)
    left_out = []
    for name in names:
        column = f"{table.origin}: the column {name!r}"
        if key == "hyperedge" and name.casefold() == "weight":
            mend = "it is ignored, and every hyperedge counts the same"
            if accidents.may_mend(name, f"{column} is no feature", mend, is_loss=True):
                left_out.append(name)
        elif (values := _numbers_worth_a_look(once_each, name)) is not None:
            require_one_unit(once_each, name, values, accidents)
            is_id = is_an_id(name, values)
            if is_id and accidents.may_mend(name, f"{column} holds ids", "it is no feature"):
                left_out.append(name)
    return table.without(left_out) if left_out else table


def _numbers_worth_a_look(table: Table, name: str) -> np.ndarray | None:
    """Parsing is slow, and the first cells show that most columns hold no ids and no percents."""
    with suppress(InputError):  # reading has its own error, or takes it for no feature
        first = table.head(MIN_ROWS).text(name).dropna()
        may_number_rows = first.is_unique and first.str.fullmatch(r"-?\d+([.,]0+)?").all()
        is_worth_it = may_number_rows or ID_NAME.fullmatch(name) or table.percents(name).any()
        if is_worth_it and table.is_numeric(name):
            return table.numbers([name], markers_are_blank=True)[:, 0]
    return None


def require_one_unit(table: Table, name: str, values: np.ndarray, accidents: Accidents) -> None:
    """Beside 12%, which is 0.12, a plain 15 is hardly 1,500%."""
    is_percent = table.percents(name).to_numpy()
    if is_percent.any() and (is_large := ~is_percent & (np.abs(values) > 1)).any():
        finding = (
            f"{table.origin}, row {table.frame.index[is_large.argmax()]}: "
            f"{values[is_large][0]:g} has no percent sign, and other cells of {name!r} have one"
        )
        accidents.stop(name, finding, "Give the sign to all of them, or to none")


def require_no_leak(dataset: Dataset, kind: str, origin: str, accidents: Accidents) -> None:
    """Of the table `kind`, which is vertices or hyperedges."""
    if kind == "vertices":
        numbers, known = dataset.vertex_attributes.numbers, _spread(dataset.labelled)
        labels = dataset.labels[known]
    else:
        numbers, topics = dataset.hyperedge_attributes.numbers, dataset.hyperedge_topics
        known = _spread(np.flatnonzero(np.diff(topics.indptr)))
        labels = topics[known].toarray()
    for name in _giving_away(numbers.iloc[known], labels):
        accidents.stop(
            name,
            f"{origin}: the column {name!r} gives the label away, so any score would flatter",
            "Remove it, or list it under not_features (--not-features)",
        )


def numbers_the_rows(values: np.ndarray, is_named: bool = False) -> bool:
    """Whether they are consecutive whole numbers. Unless the name says so, a few may be chance."""
    values = np.sort(values[~np.isnan(values)])
    if len(values) < (2 if is_named else MIN_ROWS):
        return False
    return bool(values[0] % 1 == 0 and (values[1:] == values[:-1] + 1).all())


def is_an_id(name: str, values: np.ndarray) -> bool:
    """Whole numbers that are named as an id, or that number the rows."""
    values = values[~np.isnan(values)]
    is_named = bool(len(values) and ID_NAME.fullmatch(name) and (values % 1 == 0).all())
    return is_named or numbers_the_rows(values)


def _spread(rows: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).choice(rows, min(len(rows), MAX_ROWS), replace=False)


def _giving_away(numbers: pd.DataFrame, labels: np.ndarray) -> list[str]:
    """The columns that follow one bin's share or the mean bin, or are codes for the top bin."""
    if len(labels) < MIN_ROWS:
        return []
    # A bin that only a few rows have could match a column by chance.
    common = labels[:, (labels > 0).sum(0) >= MIN_ROWS / 4]
    targets = np.column_stack([common, labels @ np.arange(labels.shape[1])]).astype(float)
    tops, found = labels.argmax(1), []
    for name, cells in numbers.items():
        filled = cells.notna().to_numpy()
        values = cells.to_numpy()[filled].clip(-ABSURD, ABSURD)
        if len(values) >= MIN_ROWS and (
            _is_a_code(values, tops[filled]) or _correlates(values, targets[filled])
        ):
            found.append(str(name))
    return found


def _is_a_code(values: np.ndarray, tops: np.ndarray) -> bool:
    codes, distinct = pd.factorize(values)
    if len(distinct) > len(values) / 4 or np.bincount(tops).max() > 0.8 * len(tops):
        return False
    table = np.zeros((len(distinct), tops.max() + 1))
    np.add.at(table, (codes, tops), 1)
    return table.max(1).sum() >= GIVES_AWAY * len(values)


def _correlates(values: np.ndarray, targets: np.ndarray) -> bool:
    values, targets = values - values.mean(), targets - targets.mean(0)
    lengths = np.linalg.norm(values) * np.linalg.norm(targets, axis=0)
    return bool((np.abs(values @ targets) > GIVES_AWAY * lengths + 1e-9).any())


# R and Python write these for a blank, but a class may be called so too.
_PERHAPS_BLANK = re.compile(r"(?i)na|none")
_QUOTED = r"'([^']*)'|\"([^\"]*)\""
_PYTHON_LIST = re.compile(rf"\[(?:(?:{_QUOTED}),?\s*)*\]")


def mend_topics(table: Table, accidents: Accidents) -> Table:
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
    for name, key, like in zip(topics, loose_key(topics), spelling_key(topics), strict=True):
        first, first_like = firsts.setdefault(key or name, (name, like))
        finding = f"{table.origin}: the topic {name!r} is another spelling of {first!r}"
        # Reading merges those that differ only in letter case or spacing.
        is_merged = like != first_like and accidents.may_mend(name, finding, "they are one")
        spellings[name] = first if is_merged else name
    return spellings
