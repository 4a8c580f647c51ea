"""Dividing the observations into parts, the same way for every method."""

import numpy as np

from softdhn.data.card import Card
from softdhn.data.dataset import Dataset
from softdhn.data.named.catalogue import is_named
from softdhn.data.splits import part_size, part_sizes
from softdhn.models.config.settings import DataSettings
from softdhn.models.problems.counts.observations import Observations
from softdhn.utils.errors import InputError, warn

Parts = dict[str, np.ndarray]  # how many observations of each row are in each part


def split_observations(observed: Observations, dataset: Dataset, data: DataSettings) -> Parts:
    """Where it is known who gave which rating, no rating's value bears on the split."""
    counts = observed.counts
    if data.all_labels:
        return {"train": counts, "val": 0 * counts, "test": 0 * counts}
    # The sizes of a named dataset are the paper's, and count vertices.
    card = Card() if dataset.source and is_named(dataset.source) else dataset.card
    val_size = card.val_size if data.val_size is None else data.val_size
    if dataset.given_split is not None:
        if data.train_size is None:
            return _marked(observed, dataset, data, val_size)
        warn(f"train_size is set, so the split column of {dataset.name} is not used")
    train_size = card.train_size if data.train_size is None else data.train_size
    total = int(counts.sum())
    train, val, _ = part_sizes(total, dataset.name, "observations", train_size, val_size)
    used = sampled(counts, train + val, np.random.RandomState([data.split, 4]))
    validating = sampled(used, val, np.random.RandomState([data.split, 5, data.redraw]))
    return {"train": used - validating, "val": validating, "test": counts - used}


def _marked(observed: Observations, dataset: Dataset, data: DataSettings, val_size: float) -> Parts:
    """All of a marked vertex's observations go to its part."""
    assert dataset.given_split is not None
    parts = {
        part: observed.counts * (dataset.given_split == part).to_numpy(bool)[observed.vertices]
        for part in ("train", "val", "test")
    }
    if not (total := int(parts["train"].sum())):
        raise InputError(f"the split column of {dataset.name} marks no labelled vertex as train")
    if not parts["val"].any():
        size = min(part_size("val_size", val_size, total), total - 1)
        random = np.random.RandomState([data.split, 5, data.redraw])
        parts["val"] = sampled(parts["train"], size, random)
        parts["train"] = parts["train"] - parts["val"]
    return parts


def sampled(counts: np.ndarray, size: int, random: np.random.RandomState) -> np.ndarray:
    """How many of each row are among `size` drawn without replacement.

    The rows are halved again and again, so the work does not grow with the counts.
    """
    levels = [counts]
    while len(levels[-1]) > 1:
        levels[-1] = np.append(levels[-1], np.zeros(len(levels[-1]) % 2, np.int64))
        levels.append(levels[-1][::2] + levels[-1][1::2])
    taken = np.array([size])
    for level in reversed(levels[:-1]):
        taken = taken[: len(level) // 2]
        left, some = np.zeros_like(taken), taken > 0
        left[some] = random.hypergeometric(level[::2][some], level[1::2][some], taken[some])
        taken = np.column_stack([left, taken - left]).ravel()
    return taken[: len(counts)]
