"""Accidents in the columns of the vertices and the hyperedges tables.

A feature may be an id, a mix of units or a copy of the label. A cell of `topic` may be
a blank, a list or a second spelling.
"""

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
from softdhn.data.tables.cells import (
    MISSING_NUMBER,
    commonest_first,
    holds_lists,
    loose_key,
    normalise_spelling,
)
from softdhn.data.tables.table import Table
from softdhn.utils.errors import InputError

# These are by convention, and not fitted.
MIN_ROWS = 20  # that a judgement rests on
MAX_ROWS = 5000  # that are sampled for one
LEAK_THRESHOLD = 0.98  # a correlation with the label, or the share of labels that a column tells
LARGEST_NUMBER = 1e30  # the squares of larger numbers may overflow
ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|pmid|isbn|orcid)|index|level_0|row|(user|item|movie|paper|author)id)"
)


# R and Python write these for a blank, but a class may be called so too.
_PERHAPS_BLANK = re.compile(r"(?i)na|none")
_QUOTED = r"'([^']*)'|\"([^\"]*)\""
_PYTHON_LIST = re.compile(rf"\[(?:(?:{_QUOTED}),?\s*)*\]")


def drop_non_features(table: Table, key: str, accidents: Accidents, has_weights: bool) -> Table:
    """The vertices or the hyperedges, without the numeric columns that describe nothing."""
    is_repeat = table.ids(key).duplicated()
    distinct = table.only(~is_repeat) if is_repeat.any() else table
    left_out = []
    weight = ["weight"] if has_weights else []
    for name in table.columns_besides(key, *NEVER_FEATURES, *weight, *accidents.card.not_features):
        column = f"{table.origin}: the column {name!r}"
        values = _suspect_numbers(distinct, name)
        if values is None:
            continue
        require_one_unit(distinct, name, values, accidents)
        is_id = is_an_id(name, values)
        if is_id and accidents.may_mend(name, f"{column} holds ids", "it is no feature"):
            left_out.append(name)
    return table.without(left_out) if left_out else table


def _suspect_numbers(table: Table, name: str) -> np.ndarray | None:
    """A column's numbers, if they may be ids or percents. Parsing all columns would be slow."""
    with suppress(InputError):  # reading has its own error, or takes it for no feature
        first = table.head(MIN_ROWS).text(name).dropna()
        may_number_rows = first.is_unique and first.str.fullmatch(r"-?\d+([.,]0+)?").all()
        is_suspect = may_number_rows or ID_NAME.fullmatch(name) or table.percents(name).any()
        if is_suspect and table.is_numeric(name):
            return table.numbers([name], markers_are_blank=True)[:, 0]
    return None


def require_one_unit(table: Table, name: str, values: np.ndarray, accidents: Accidents) -> None:
    """Stops at a large bare number among percents. Beside 12%, a plain 15 is hardly 1,500%."""
    is_percent = table.percents(name).to_numpy()
    is_large = ~is_percent & (np.abs(values) > 1)
    if is_percent.any() and is_large.any():
        finding = (
            f"{table.origin}, row {table.frame.index[is_large.argmax()]}: "
            f"{values[is_large][0]:g} has no percent sign, and other cells of {name!r} have one"
        )
        accidents.stop(name, finding, "Give the sign to all of them, or to none")


def require_no_leak(dataset: Dataset, kind: str, origin: str, accidents: Accidents) -> None:
    """Stops at a feature that gives the label away. `kind` is "vertices" or "hyperedges"."""
    if kind == "vertices":
        numbers = dataset.vertex_attributes.numbers
        rows = _sample(dataset.labelled)
        labels = dataset.labels[rows]
    else:
        numbers = dataset.hyperedge_attributes.numbers
        topics = dataset.hyperedge_topics
        rows = _sample(np.flatnonzero(np.diff(topics.indptr)))
        labels = topics[rows].toarray()
    for name in _leaking_columns(numbers.iloc[rows], labels):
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
    """Whether a column holds whole numbers that are named as an id, or that number the rows."""
    values = values[~np.isnan(values)]
    is_named = bool(len(values) and ID_NAME.fullmatch(name) and (values % 1 == 0).all())
    return is_named or numbers_the_rows(values)


def _sample(rows: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).choice(rows, min(len(rows), MAX_ROWS), replace=False)


def _leaking_columns(numbers: pd.DataFrame, labels: np.ndarray) -> list[str]:
    """The columns that follow one bin's share or the mean bin, or are codes for the top bin."""
    if len(labels) < MIN_ROWS:
        return []
    # A bin that only a few rows have could match a column by chance.
    common = labels[:, (labels > 0).sum(0) >= MIN_ROWS / 4]
    mean_bins = labels @ np.arange(labels.shape[1])
    targets = np.column_stack([common, mean_bins]).astype(float)
    top_bins = labels.argmax(1)
    found = []
    for name, cells in numbers.items():
        is_filled = cells.notna().to_numpy()
        values = cells.to_numpy()[is_filled].clip(-LARGEST_NUMBER, LARGEST_NUMBER)
        if len(values) < MIN_ROWS:
            continue
        if _is_a_code(values, top_bins[is_filled]) or _correlates(values, targets[is_filled]):
            found.append(str(name))
    return found


def _is_a_code(values: np.ndarray, top_bins: np.ndarray) -> bool:
    """Whether each value nearly always comes with one top bin."""
    codes, distinct = pd.factorize(values)
    # Mostly distinct values would pass by chance, as would any where one bin leads most rows.
    if len(distinct) > len(values) / 4 or np.bincount(top_bins).max() > 0.8 * len(top_bins):
        return False
    counts = np.zeros((len(distinct), top_bins.max() + 1))
    np.add.at(counts, (codes, top_bins), 1)
    return counts.max(1).sum() >= LEAK_THRESHOLD * len(values)


def _correlates(values: np.ndarray, targets: np.ndarray) -> bool:
    values = values - values.mean()
    targets = targets - targets.mean(0)
    lengths = np.linalg.norm(values) * np.linalg.norm(targets, axis=0)
    return bool((np.abs(values @ targets) > LEAK_THRESHOLD * lengths + 1e-9).any())


def mend_topics(table: Table, accidents: Accidents, column: str = "topic") -> Table:
    """The table with one plain topic in each cell of that column, and so a row for each topic."""
    if not table.has_one(column):
        return table
    rows = table.with_row_for_each(column) if holds_lists(table.cells(column)) else table
    if holds_lists(rows.cells(column)):
        return table
    cells = rows.text(column)
    names = commonest_first(cells).tolist()
    if len(names) > 10 * MOST_BINS:  # no mend would make these few enough to be bins
        return table

    meanings = _meanings(names, table.origin, accidents)
    topics = [topic for name in names for topic in meanings[name]]
    spellings = _spellings(topics, table.origin, accidents)
    meanings = {name: [spellings[each] for each in meanings[name]] for name in names}
    if all(meanings[name] == [name] for name in names):
        return table
    return rows.with_columns({column: cells.map(meanings)}).with_row_for_each(column)


def is_unknown_topic(name: str, origin: str, accidents: Accidents) -> bool:
    """Whether the name stands for a blank, as `?` does. It stops where that is in doubt."""
    blank = f"{origin}: the topic {name!r} looks like a blank"
    if _PERHAPS_BLANK.fullmatch(name):
        accidents.stop(name, blank, "Leave the cell empty where the topic is unknown")
        return False
    is_blank = bool(re.fullmatch(MISSING_NUMBER, name))
    return is_blank and accidents.may_mend(name, blank, "it is unknown")


def _meanings(names: list[str], origin: str, accidents: Accidents) -> dict[str, list[str]]:
    """The topics that each cell stands for."""
    meanings = {name: [name] for name in names}
    pieces = {name: _pieces(name) for name in names}
    texts = pd.Index([*names, *chain.from_iterable(pieces.values())], dtype=str)
    keys = dict(zip(texts, loose_key(texts), strict=True))
    cells_with = Counter(key for name in names for key in {keys[piece] for piece in pieces[name]})
    whole_cells = {keys[name] for name in names}
    for name in names:
        if re.fullmatch(MISSING_NUMBER, name):
            if is_unknown_topic(name, origin, accidents):
                meanings[name] = []
            continue

        several = f"{origin}: the topic {name!r} looks like a list of topics"
        recurs = [cells_with[keys[piece]] > 1 for piece in pieces[name]]
        has_marks = bool(re.search("[;|]", name)) and any(recurs)
        # A name often holds a comma, so commas alone never make it certain.
        has_commas = "," in name and all(keys[piece] in whole_cells for piece in pieces[name])
        if _PYTHON_LIST.fullmatch(name) or (has_marks and all(recurs)):
            if accidents.may_mend(name, several, "each has an equal share"):
                meanings[name] = pieces[name]
        elif has_marks or has_commas:
            accidents.stop(name, several, "Give a row to each, or import with --topic-separator")
    return meanings


def _spellings(names: list[str], origin: str, accidents: Accidents) -> dict[str, str]:
    """Maps each topic to the first that differs from it only in a final stop, or as 1.0 from 1."""
    topics = pd.Index(names, dtype=str).drop_duplicates()
    spellings = {}
    firsts: dict[str, str] = {}
    for name, key in zip(topics, loose_key(topics), strict=True):
        first = firsts.setdefault(key or name, name)
        finding = f"{origin}: the topic {name!r} is another spelling of {first!r}"
        # Reading merges those that differ only in letter case or spacing.
        differs = normalise_spelling(name) != normalise_spelling(first)
        is_merged = differs and accidents.may_mend(name, finding, "they are one")
        spellings[name] = first if is_merged else name
    return spellings


def _pieces(name: str) -> list[str]:
    """The topics in a cell, if it is a list."""
    if _PYTHON_LIST.fullmatch(name):
        pieces = [single or double for single, double in re.findall(_QUOTED, name)]
    else:
        pieces = re.split("[;|]" if re.search("[;|]", name) else ",", name)
    return [piece.strip() for piece in pieces if piece.strip()]
