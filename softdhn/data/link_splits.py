"""Holding links out, to predict them. A link and its reverse are one pair."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import triu

from softdhn.data.dataset import Dataset
from softdhn.data.splits import part_sizes
from softdhn.utils.errors import InputError

TRAIN_SIZE, VAL_SIZE = 0.85, 0.05
DENSEST = 0.25  # the share of all pairs that may be linked


class Pairs(NamedTuple):
    """Each is 2 × pairs of hyperedges, the lower number first."""

    present: np.ndarray
    absent: np.ndarray  # as many, of the pairs that have no link in the whole dataset


class LinkSplit(NamedTuple):
    """The links to train on, and held-out links with as many absent ones."""

    train: np.ndarray
    val: Pairs
    test: Pairs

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

    val_part = Pairs(pairs(val_links), pairs(absent[:val]))
    return LinkSplit(pairs(train_links), val_part, Pairs(pairs(test_links), pairs(absent[val:])))


def _unlinked(
    random: np.random.RandomState, linked: np.ndarray, count: int, wanted: int
) -> np.ndarray:
    found = linked[:0]
    while len(found) < wanted:
        low, high = np.sort(random.randint(count, size=(2, 2 * wanted), dtype=np.int64), axis=0)
        found = np.union1d(found, np.setdiff1d((low * count + high)[low != high], linked))
    return random.permutation(found)[:wanted]
