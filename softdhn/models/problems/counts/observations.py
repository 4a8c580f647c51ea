"""A dataset's labels as single observations, and their split."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from softdhn.data.card import Card
from softdhn.data.dataset import Dataset
from softdhn.data.named.catalogue import is_named
from softdhn.data.splits import part_size, part_sizes
from softdhn.models.settings import DataSettings
from softdhn.utils.errors import InputError, warn

MOST_OBSERVATIONS = 10**15  # whole numbers are exact in float64 up to here
Parts = dict[str, np.ndarray]  # how many observations of each row are in each part


@dataclass(frozen=True, eq=False)
class Observations:
    """Rows in the order of their vertices: so many observations of this vertex fell in this bin.

    Attributes:
        shape: The numbers of vertices and of bins.
        raters: The hyperedge that gave each, if hyperedges give them. A row then counts once.
        is_guessed: Whether only each vertex's set of raters is known, and not who gave which.
    """

    shape: tuple[int, int]
    vertices: np.ndarray
    bins: np.ndarray
    counts: np.ndarray
    raters: np.ndarray | None = None
    is_guessed: bool = False

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> "Observations":
        counts = _whole_counts(dataset)
        ratings = dataset.ratings
        shape = counts.shape[0], counts.shape[1]
        members, raters = dataset.hypergraph.incidence.tocoo().coords
        if ratings is not None:
            known = ratings >= 0
            once = np.ones(known.sum(), np.int64)
            rated = cls(shape, members[known], ratings[known], once, raters[known])
            if np.array_equal(rated.table.toarray(), counts):
                return rated
            warn(
                f"the members' ratings in {dataset.name} do not add up to its labels, so only the "
                "labels are used"
            )
        vertices, bins = counts.nonzero()
        tallies = counts[vertices, bins].astype(np.int64)
        totals = counts.sum(1)
        if (totals != dataset.hypergraph.vertex_degrees)[totals > 0].any():
            return cls(shape, vertices, bins, tallies)
        # Each hyperedge gave one observation. Even paired at random, its other ones tell of it.
        vertices = vertices.repeat(tallies)
        bins = bins.repeat(tallies)
        bins = bins[np.lexsort((np.random.RandomState(0).rand(len(bins)), vertices))]
        once = np.ones(len(bins), np.int64)
        return cls(shape, vertices, bins, once, raters[totals[members] > 0], is_guessed=True)

    @cached_property
    def table(self) -> csr_array:
        """Vertices × bins."""
        return csr_array((self.counts.astype(float), (self.vertices, self.bins)), self.shape)

    @cached_property
    def per_vertex(self) -> np.ndarray:
        return np.bincount(self.vertices, self.counts, self.shape[0])

    def only(self, counts: np.ndarray) -> "Observations":
        """These observations, with `counts` of each row."""
        kept = counts > 0
        raters = None if self.raters is None else self.raters[kept]
        vertices = self.vertices[kept]
        bins = self.bins[kept]
        return replace(self, vertices=vertices, bins=bins, counts=counts[kept], raters=raters)


def are_percentages(dataset: Dataset) -> bool:
    """Whether every label sums to 100, give or take rounding, with no ratings behind it."""
    if dataset.counts is None or dataset.ratings is not None:
        return False
    return np.allclose(dataset.counts[dataset.labelled].sum(1), 100, atol=1)


def require_no_percentages(dataset: Dataset) -> None:
    if are_percentages(dataset):
        raise InputError(
            f"every label of {dataset.name} sums to 100, so they are percentages, or whole "
            "histograms of as many observations each. Use --data.learn_from vertices"
        )


def _whole_counts(dataset: Dataset) -> np.ndarray:
    counts = dataset.counts
    if counts is None:
        if dataset.topic_shares is None and not dataset.labels.any():
            return np.zeros(dataset.labels.shape)
        advice = (
            "; for its topics, use --data.learn_from hyperedges" if dataset.topic_shares else ""
        )
        raise InputError(
            "learn_from counts needs a labels table of counts or a rating column in members, "
            f"and {dataset.name} has neither{advice}"
        )
    broken = (counts % 1 != 0).any(1)
    if broken.any():
        row = counts[broken.argmax()]
        raise InputError(
            f"learn_from counts needs whole counts, but the label of "
            f"{dataset.vertices[broken.argmax()]!r} holds {row[row % 1 != 0][0]:g}. "
            "For shares, use --data.learn_from vertices"
        )
    if counts.max(initial=0) > MOST_OBSERVATIONS or counts.sum() > MOST_OBSERVATIONS:
        raise InputError(f"learn_from counts takes at most {MOST_OBSERVATIONS:.0e} observations")
    return counts


def split_observations(observed: Observations, dataset: Dataset, data: DataSettings) -> Parts:
    """Splits them. Where it is known who gave which rating, no rating's value bears on that."""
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
    total = int(parts["train"].sum())
    if not total:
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
        left = np.zeros_like(taken)
        some = taken > 0
        left[some] = random.hypergeometric(level[::2][some], level[1::2][some], taken[some])
        taken = np.column_stack([left, taken - left]).ravel()
    return taken[: len(counts)]
