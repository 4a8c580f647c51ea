"""Dividing the labelled vertices, or the links, into parts, the same way for every method.

Stored results rest on these splits, so a seed must give the same one in every release.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import triu

from softdhn.data.dataset import Dataset
from softdhn.data.tables.table import Table
from softdhn.utils.errors import InputError, warn

# The shares of the links that train and validate, as in Kipf and Welling 2016.
LINK_TRAIN_SIZE = 0.85
LINK_VAL_SIZE = 0.05
DENSEST = 0.25  # the share of all pairs that may be linked, so that absent pairs are easy to draw


class Split(NamedTuple):
    """The sorted vertex numbers of each part."""

    train: np.ndarray
    val: np.ndarray
    calibration: np.ndarray
    test: np.ndarray

    def sizes(self) -> dict[str, int]:
        """The number of vertices in each part."""
        return {part: len(vertices) for part, vertices in self._asdict().items()}

    def part_names(self, dataset: Dataset) -> np.ndarray:
        """For each vertex, the name of its part."""
        names = np.full(len(dataset.vertices), "unlabelled", dtype=object)
        names[dataset.labelled] = "unused"
        for name, vertices in self._asdict().items():
            names[vertices] = name
        return names

    def redrawn(self, redraw: int) -> "Split":
        """The split with its training and validation vertices dealt anew. 0 changes nothing."""
        if not redraw:
            return self
        pool = _shuffled(np.union1d(self.train, self.val), [redraw, 1])
        train, val = map(np.sort, np.split(pool, [len(self.train)]))
        return self._replace(train=train, val=val)


PARTS = Split._fields
_SPELLINGS = {"training": "train", "validation": "val", "valid": "val", "testing": "test"}


def read_parts(table: Table) -> pd.Series | None:
    """The part that each row's `split` names, if any does."""
    if "split" not in table or table.text("split").isna().all():
        return None
    parts = table.text("split").str.lower().replace(_SPELLINGS)
    is_wrong = parts.notna() & ~parts.isin(PARTS)
    if is_wrong.any():
        row = is_wrong.idxmax()
        raise table.error(row, f"the split {parts[row]!r} is not one of {', '.join(PARTS)}")
    return parts


def draw_split(
    dataset: Dataset,
    seed: int,
    train_size: float | None = None,
    val_size: float | None = None,
    calibration_size: float = 0,
) -> Split:
    """A seeded split of the labelled vertices.

    A size is a count or a fraction, and None takes the dataset's own. Without a `train_size`, the
    dataset's split column or folds are followed, if it has any.
    """
    labelled = require_labels(dataset)
    is_marked = dataset.given_split is not None
    if val_size is None:
        val_size = dataset.card.val_size
    if train_size is None and (is_marked or dataset.card.folds):
        split = _marked_split(dataset) if is_marked else _fold(dataset, seed)
        split = _fill_part(split, "val", val_size, [seed])
        return _fill_part(split, "calibration", calibration_size, [seed, 2])
    if is_marked:
        warn(f"train_size is set, so the split column of {dataset.name} is not used")
    if train_size is None:
        train_size = dataset.card.train_size
    return draw_among(labelled, seed, train_size, val_size, calibration_size, dataset.name)


def marked_sizes(dataset: Dataset, train_size: float | None, all_labels: bool) -> dict[str, str]:
    """The size settings whose part the split column fixes, each with that as the reason."""
    if dataset.given_split is None or (train_size is not None and not all_labels):
        return {}
    marks = set(dataset.given_split.to_numpy(object)[dataset.labelled])
    return {
        f"data.{part}_size": f"the split column of {dataset.name} marks the {part} vertices"
        for part in marks & {"val", "calibration"}
    }


def draw_among(
    labelled: np.ndarray,
    seed: int,
    train_size: float,
    val_size: float,
    calibration_size: float,
    origin: str,
    unit: str = "vertices",
) -> Split:
    """A seeded split of any numbers. `origin` and `unit` say in errors whose and what they are."""
    train, val, calibration = part_sizes(
        len(labelled), origin, unit, train_size, val_size, calibration_size
    )
    # In this order, a part stays the same when only the size of a later one changes.
    parts = np.split(_shuffled(labelled, [seed]), np.cumsum([val, train, calibration]))
    val_part, train_part, *others = map(np.sort, parts)
    return Split(train_part, val_part, *others)


def all_labels_split(dataset: Dataset, seed: int, calibration_size: float) -> Split:
    """The split in which every labelled vertex trains, except those that calibrate."""
    labelled = require_labels(dataset)
    none = labelled[:0]
    calibration = none if dataset.given_split is None else _marked_split(dataset).calibration
    split = Split(np.setdiff1d(labelled, calibration), none, calibration, none)
    return _fill_part(split, "calibration", calibration_size, [seed, 2])


def require_labels(dataset: Dataset) -> np.ndarray:
    """The labelled vertices. There must be some, and at least two bins."""
    if not len(dataset.labelled):
        raise InputError(
            f"{dataset.name} has no labelled vertex: it needs rows in labels.csv, "
            "or without that file a topic column in hyperedges.csv"
        )
    if dataset.bins and len(dataset.bins.names) < 2:
        names = dataset.bins.names
        raise InputError(f"a histogram needs two or more bins; {dataset.name} has only {names}")
    return dataset.labelled


def _marked_split(dataset: Dataset) -> Split:
    assert dataset.given_split is not None
    names = dataset.given_split.to_numpy(object)[dataset.labelled]
    split = Split(*(dataset.labelled[names == part] for part in PARTS))
    if not len(split.train):
        raise InputError(f"the split column of {dataset.name} marks no labelled vertex as train")
    return split


def _fold(dataset: Dataset, number: int) -> Split:
    """One fold of a cross-validation, stratified by the labels' largest bins."""
    folds = dataset.card.folds
    labelled = dataset.labelled
    assert folds is not None
    if folds > len(labelled):
        raise InputError(f"{dataset.name} has {folds} folds and {len(labelled)} labelled vertices")
    order = _shuffled(labelled, [number // folds, 3])
    order = order[dataset.labels[order].argmax(1).argsort(kind="stable")]
    test = np.sort(order[number % folds :: folds])
    return Split(np.setdiff1d(labelled, test), labelled[:0], labelled[:0], test)


def _fill_part(split: Split, part: str, size: float, seed: list[int]) -> Split:
    """Takes `part` from the training vertices, if it is empty."""
    if len(getattr(split, part)):
        return split
    available = len(split.train)
    count = part_size(f"{part}_size", size, available)
    if part == "calibration" and count >= available:
        raise InputError(
            f"{count} calibration vertices were asked for, and here they come out of the "
            f"{available} training vertices"
        )
    count = min(count, available - 1)
    taken, train = map(np.sort, np.split(_shuffled(split.train, seed), [count]))
    return split._replace(train=train, **{part: taken})


def part_sizes(
    available: int, origin: str, unit: str, train: float, val: float, calibration: float = 0
) -> tuple[int, int, int]:
    """Counts, from counts or fractions of the `available` things that `origin` has."""
    may_shrink = train + val + calibration <= 1 and not isinstance(val, int)
    train = part_size("train_size", train, available)
    val = part_size("val_size", val, available)
    calibration = part_size("calibration_size", calibration, available)
    if may_shrink:  # all may have been rounded up
        val = max(0, min(val, available - train - calibration))
    if not train:
        raise InputError("train_size must be above 0")
    if train + val + calibration > available:
        also = f", {calibration} calibration" if calibration else ""
        raise InputError(
            f"{train} training{also} and {val} validation {unit} were asked for, but {origin} "
            f"has {available} to split"
        )
    return train, val, calibration


def part_size(option: str, size: float, available: int) -> int:
    """The count that a size option stands for. A float up to 1 is a fraction of `available`."""
    if isinstance(size, float) and 0 < size <= 1:
        return max(1, round(size * available))
    if not (size >= 0 and float(size).is_integer()):
        raise InputError(f"{option} must be a whole count, or a fraction up to 1; got {size}")
    return int(size)


def _shuffled(vertices: np.ndarray, seed: list[int]) -> np.ndarray:
    # NumPy promises never to change RandomState's stream, unlike Generator's.
    return np.random.RandomState(seed).permutation(vertices)


class HeldOutLinks(NamedTuple):
    """Links that a model must predict. Each array is 2 × pairs of hyperedges, the lower first."""

    present: np.ndarray
    absent: np.ndarray  # as many, of the pairs that have no link in the whole dataset


class LinkSplit(NamedTuple):
    """The links to train on, and held-out links with as many absent ones."""

    train: np.ndarray
    val: HeldOutLinks
    test: HeldOutLinks

    def sizes(self) -> dict[str, int]:
        links = {"train": self.train, "val": self.val.present, "test": self.test.present}
        return {part: pairs.shape[1] for part, pairs in links.items()}


def draw_link_split(
    dataset: Dataset, seed: int, redraw: int, train_size: float | None, val_size: float | None
) -> LinkSplit:
    """A seeded split of the links. A link and its reverse are one pair.

    Args:
        redraw: Deals the training and validation links anew between the two, unless it is 0.
    """
    count = len(dataset.hyperedges)
    upper = triu(dataset.hypergraph.undirected_links, format="coo")
    linked = np.sort(upper.row.astype(np.int64) * count + upper.col)  # a pair as one number
    if not 0 < len(linked) <= DENSEST * count * (count - 1) / 2:
        raise InputError(
            f"{dataset.name} has {len(linked):,} linked pairs among {count:,} hyperedges. "
            f"Predicting links needs some, and at most {DENSEST:.0%} of all pairs"
        )
    train_size = LINK_TRAIN_SIZE if train_size is None else train_size
    val_size = LINK_VAL_SIZE if val_size is None else val_size
    train, val, _ = part_sizes(len(linked), dataset.name, "links", train_size, val_size)
    random = np.random.RandomState([seed])
    present = random.permutation(linked)
    if redraw:
        np.random.RandomState([redraw, 1]).shuffle(present[: train + val])
    absent = _draw_unlinked(random, linked, count, len(linked) - train)
    val_links, train_links, test_links = np.split(present, [val, val + train])

    def pairs(keys: np.ndarray) -> np.ndarray:
        return np.stack(np.divmod(keys, count))

    return LinkSplit(
        train=pairs(train_links),
        val=HeldOutLinks(pairs(val_links), pairs(absent[:val])),
        test=HeldOutLinks(pairs(test_links), pairs(absent[val:])),
    )


def _draw_unlinked(
    random: np.random.RandomState, linked: np.ndarray, count: int, wanted: int
) -> np.ndarray:
    found = linked[:0]
    while len(found) < wanted:
        low, high = np.sort(random.randint(count, size=(2, 2 * wanted), dtype=np.int64), axis=0)
        drawn = (low * count + high)[low != high]
        found = np.union1d(found, np.setdiff1d(drawn, linked))
    return random.permutation(found)[:wanted]
