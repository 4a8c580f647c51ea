"""Dividing the labelled vertices into parts, the same way for every method."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import triu

from softdhn.data.dataset import Dataset
from softdhn.utils.errors import InputError, warn


class Split(NamedTuple):
    """The sorted vertex numbers of each part."""

    train: np.ndarray
    val: np.ndarray
    calibration: np.ndarray
    test: np.ndarray

    def sizes(self) -> dict[str, int]:
        return {part: len(vertices) for part, vertices in self._asdict().items()}

    def part_names(self, dataset: Dataset) -> np.ndarray:
        """For each vertex, the name of its part."""
        names = np.full(len(dataset.vertices), "unlabelled", dtype=object)
        names[dataset.labelled] = "unused"
        for name, vertices in self._asdict().items():
            names[vertices] = name
        return names

    def redrawn(self, redraw: int) -> "Split":
        """Training and validation vertices dealt anew between the two; 0 changes nothing."""
        if not redraw:
            return self
        pool = _shuffled(np.union1d(self.train, self.val), [redraw, 1])
        train, val = map(np.sort, np.split(pool, [len(self.train)]))
        return self._replace(train=train, val=val)


PARTS = Split._fields


def draw_split(
    dataset: Dataset,
    seed: int,
    train_size: float | None = None,
    val_size: float | None = None,
    calibration_size: float = 0,
) -> Split:
    """A size is a count, or a fraction of the labelled vertices. None takes the dataset's own."""
    labelled = require_labels(dataset)
    val_size = dataset.card.val_size if val_size is None else val_size
    if train_size is None and (dataset.given_split is not None or dataset.card.folds):
        split = _marked(dataset) if dataset.given_split is not None else _fold(dataset, seed)
        split = _carved(split, "val", val_size, [seed])
        return _carved(split, "calibration", calibration_size, [seed, 2])
    if dataset.given_split is not None:
        warn(f"train_size is set, so the split column of {dataset.name} is not used")
    train_size = dataset.card.train_size if train_size is None else train_size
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
    sizes = train_size, val_size, calibration_size
    train, val, calibration = part_sizes(len(labelled), origin, unit, *sizes)
    # In this order, a part stays the same when only the size of a later one changes.
    parts = np.split(_shuffled(labelled, [seed]), np.cumsum([val, train, calibration]))
    val_part, train_part, *others = map(np.sort, parts)
    return Split(train_part, val_part, *others)


def all_labels_split(dataset: Dataset, seed: int, calibration_size: float) -> Split:
    """Every labelled vertex trains, except those that calibrate."""
    labelled = require_labels(dataset)
    marked = _marked(dataset).calibration if dataset.given_split is not None else labelled[:0]
    split = Split(np.setdiff1d(labelled, marked), labelled[:0], marked, labelled[:0])
    return _carved(split, "calibration", calibration_size, [seed, 2])


def require_labels(dataset: Dataset) -> np.ndarray:
    if not len(dataset.labelled):
        raise InputError(
            f"{dataset.name} has no labelled vertex: it needs rows in labels.csv, "
            "or without that file a topic column in hyperedges.csv"
        )
    if dataset.bins and len(names := dataset.bins.names) < 2:
        raise InputError(f"a histogram needs two or more bins; {dataset.name} has only {names}")
    return dataset.labelled


def _marked(dataset: Dataset) -> Split:
    assert dataset.given_split is not None
    names = dataset.given_split.to_numpy(object)[dataset.labelled]
    split = Split(*(dataset.labelled[names == part] for part in PARTS))
    if not len(split.train):
        raise InputError(f"the split column of {dataset.name} marks no labelled vertex as train")
    return split


def _fold(dataset: Dataset, number: int) -> Split:
    """Cross-validation, in folds that are alike in the labels' largest bins."""
    folds, labelled = dataset.card.folds, dataset.labelled
    assert folds is not None
    if folds > len(labelled):
        raise InputError(f"{dataset.name} has {folds} folds and {len(labelled)} labelled vertices")
    order = _shuffled(labelled, [number // folds, 3])
    order = order[dataset.labels[order].argmax(1).argsort(kind="stable")]
    test = np.sort(order[number % folds :: folds])
    return Split(np.setdiff1d(labelled, test), labelled[:0], labelled[:0], test)


def _carved(split: Split, part: str, size: float, seed: list[int]) -> Split:
    """If `part` is empty, it is taken from the training vertices."""
    if len(getattr(split, part)):
        return split
    count, available = part_size(f"{part}_size", size, len(split.train)), len(split.train)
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
    train, val = part_size("train_size", train, available), part_size("val_size", val, available)
    calibration = part_size("calibration_size", calibration, available)
    if may_shrink:  # all may have been rounded up
        val = max(0, min(val, available - train - calibration))
    if not train:
        raise InputError("train_size must be above 0")
    if train + val + calibration > available:
        asked = f"{train} training{f', {calibration} calibration' * bool(calibration)} and {val}"
        have = f"{origin} has {available} to split"
        raise InputError(f"{asked} validation {unit} were asked for, but {have}")
    return train, val, calibration


def part_size(option: str, size: float, available: int) -> int:
    if isinstance(size, float) and 0 < size <= 1:
        return max(1, round(size * available))
    if not (size >= 0 and float(size).is_integer()):
        raise InputError(f"{option} must be a whole count, or a fraction up to 1; got {size}")
    return int(size)


def _shuffled(vertices: np.ndarray, seed: list[int]) -> np.ndarray:
    # NumPy promises never to change RandomState's stream, unlike Generator's.
    return np.random.RandomState(seed).permutation(vertices)


TRAIN_SIZE, VAL_SIZE = 0.85, 0.05
DENSEST = 0.25  # the share of all pairs that may be linked


class HeldOutLinks(NamedTuple):
    """Each is 2 × pairs of hyperedges, the lower number first."""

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
    """`redraw` deals the training and validation links anew between the two."""
    count, upper = len(dataset.hyperedges), triu(dataset.hypergraph.undirected_links, format="coo")
    linked = np.sort(upper.row.astype(np.int64) * count + upper.col)
    if not 0 < len(linked) <= DENSEST * count * (count - 1) / 2:
        raise InputError(
            f"{dataset.name} has {len(linked):,} linked pairs among {count:,} hyperedges. "
            f"Predicting links needs some, and at most {DENSEST:.0%} of all pairs"
        )
    train_size = TRAIN_SIZE if train_size is None else train_size
    val_size = VAL_SIZE if val_size is None else val_size
    train, val, _ = part_sizes(len(linked), dataset.name, "links", train_size, val_size)
    random = np.random.RandomState([seed])
    present = random.permutation(linked)
    if redraw:
        np.random.RandomState([redraw, 1]).shuffle(present[: train + val])
    absent = _unlinked(random, linked, count, len(linked) - train)
    val_links, train_links, test_links = np.split(present, [val, val + train])

    def pairs(keys: np.ndarray) -> np.ndarray:
        return np.stack(np.divmod(keys, count))

    val_part = HeldOutLinks(pairs(val_links), pairs(absent[:val]))
    return LinkSplit(
        pairs(train_links), val_part, HeldOutLinks(pairs(test_links), pairs(absent[val:]))
    )


def _unlinked(
    random: np.random.RandomState, linked: np.ndarray, count: int, wanted: int
) -> np.ndarray:
    found = linked[:0]
    while len(found) < wanted:
        low, high = np.sort(random.randint(count, size=(2, 2 * wanted), dtype=np.int64), axis=0)
        found = np.union1d(found, np.setdiff1d((low * count + high)[low != high], linked))
    return random.permutation(found)[:wanted]
