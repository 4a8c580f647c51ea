"""A dataset's labels as single observations."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from softdhn.data.dataset import Dataset
from softdhn.utils.errors import InputError, warn

MOST = 10**15  # whole numbers are exact in float64 up to here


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
    def of(cls, dataset: Dataset) -> "Observations":
        counts, ratings = _whole_counts(dataset), dataset.ratings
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
        tallies, totals = counts[vertices, bins].astype(np.int64), counts.sum(1)
        if (totals != dataset.hypergraph.vertex_degrees)[totals > 0].any():
            return cls(shape, vertices, bins, tallies)
        # Each hyperedge gave one observation. Even paired at random, its other ones tell of it.
        vertices, bins = vertices.repeat(tallies), bins.repeat(tallies)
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
        """With so many of each row."""
        kept = counts > 0
        raters = None if self.raters is None else self.raters[kept]
        vertices, bins = self.vertices[kept], self.bins[kept]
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
        advice = "; for its topics, use --data.learn_from hyperedges" * bool(dataset.topic_shares)
        raise InputError(
            "learn_from counts needs a labels table of counts or a rating column in members, "
            f"and {dataset.name} has neither{advice}"
        )
    if (broken := (counts % 1 != 0).any(1)).any():
        row = counts[broken.argmax()]
        raise InputError(
            f"learn_from counts needs whole counts, but the label of "
            f"{dataset.vertices[broken.argmax()]!r} holds {row[row % 1 != 0][0]:g}. "
            "For shares, use --data.learn_from vertices"
        )
    if counts.max(initial=0) > MOST or counts.sum() > MOST:
        raise InputError(f"learn_from counts takes at most {MOST:.0e} observations")
    return counts
