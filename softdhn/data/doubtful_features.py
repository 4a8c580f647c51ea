"""Numeric columns that would spoil a model: ids, absurd values, and copies of the label."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from softdhn.data.dataset import Dataset
from softdhn.data.notes import some_names

FEWEST_ROWS, MOST_ROWS = 20, 5000  # that a judgement rests on
ABSURD = 1e30  # programs write such numbers for "missing"
GIVES_AWAY = 0.98  # a correlation, or the share of labels that a column tells
_ID_NAME = re.compile(r"(.*[ _.-])?(id|pmid|isbn|orcid)|index|row|(user|item|movie|paper|author)id")


def doubtful_features(dataset: Dataset, kind: str, origin: str) -> Iterator[str]:
    """About the table `kind`, which is vertices or hyperedges."""
    if kind == "vertices":
        numbers, known = dataset.vertex_attributes.numbers, _spread(dataset.labelled)
        labels = dataset.labels[known]
    else:
        numbers, topics = dataset.hyperedge_attributes.numbers, dataset.hyperedge_topics
        known = _spread(np.flatnonzero(np.diff(topics.indptr)))
        labels = topics[known].toarray()
    ids = [name for name, cells in numbers.items() if _is_an_id(str(name), cells.to_numpy())]
    leaks = _giving_away(numbers.iloc[known].drop(columns=ids), labels)
    for names, what in ((ids, "look like ids"), (leaks, "give the label away")):
        if names:
            yield (
                f"{origin}: columns that {what} are features: {some_names(names)}. "
                "Remove them, or list them under not_features in dataset.yaml"
            )
    for name, cells in numbers.items():
        if (largest := cells.abs().max()) >= ABSURD:
            yield (
                f"{origin}: the column {name!r} holds {largest:g}. Leave the cell blank if its "
                "value is unknown"
            )


def _spread(rows: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).choice(rows, min(len(rows), MOST_ROWS), replace=False)


def _is_an_id(name: str, values: np.ndarray) -> bool:
    """Whole numbers that are named as an id, or that number the rows."""
    values = values[~np.isnan(values)]
    if not len(values):
        return False
    is_run = len(values) >= FEWEST_ROWS and values.min() == values.max() - len(values) + 1
    if not (_ID_NAME.fullmatch(name) or (is_run and len(np.unique(values)) == len(values))):
        return False
    return bool((values % 1 == 0).all())


def _giving_away(numbers: pd.DataFrame, labels: np.ndarray) -> list[str]:
    """The columns that follow one bin's share or the mean bin, or are codes for the top bin."""
    if len(labels) < FEWEST_ROWS:
        return []
    # A bin that only a few rows have could match a column by chance.
    common = labels[:, (labels > 0).sum(0) >= FEWEST_ROWS / 4]
    targets = np.column_stack([common, labels @ np.arange(labels.shape[1])]).astype(float)
    tops, found = labels.argmax(1), []
    for name, cells in numbers.items():
        filled = cells.notna().to_numpy()
        values = cells.to_numpy()[filled].clip(-ABSURD, ABSURD)
        if len(values) >= FEWEST_ROWS and (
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
