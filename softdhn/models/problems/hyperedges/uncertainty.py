"""How wrong each vertex's histogram is likely to be, given calibrated shares of its hyperedges.

The errors of one vertex's hyperedges go together: what misleads about one paper misleads about
the author's next. They do so less, the more hyperedges the vertex has, and the more are known.
"""

from collections.abc import Callable

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from softdhn.data.bins import Bins
from softdhn.models.problems.hyperedges.calibration import Calibration
from softdhn.models.problems.hyperedges.mixing import Mixing
from softdhn.nn.measures import Measure, total_variation, wasserstein

# Set by hand to match the true errors on Cora, vispubdata and dblp-52k.
CORRELATION_PER_HOMOPHILY = 0.85
DEGREE_EXPONENT = 0.4
MISSED_HOMOPHILY = 0.5  # likewise, and on IJCAI, for three methods
SHARED_TOPICS = 5
# Some authors keep to one topic, and a radius must hold for them too, so it assumes more than the
# mean correlation. Set on the corpora of benchmarks/topic_corpora.py, for authors of five papers.
RADIUS_DEGREE_EXPONENT = 0.15
RADIUS_RELIEF_PER_KNOWN = 0.2
DOUBTED_TOPICS = 2  # of those that calibrate: how far the whole model may be wrong
DRAWS = 100
MOST_DRAWN = 16  # hyperedges of a vertex; past that, it is the correlation that counts
ENTRIES_AT_ONCE = 2**19
FEW_BINS = 16  # up to here, comparing is the faster way to draw


def correlations(mixing: Mixing, shares: np.ndarray, calibration: Calibration) -> np.ndarray:
    """For each vertex, the correlation between the errors of its unknown hyperedges.

    The prior is the last row of `shares`.
    """
    unknown = np.diff(mixing.unknown.indptr).clip(min=2)
    of_a_pair = CORRELATION_PER_HOMOPHILY * calibration.homophily
    usual = of_a_pair / (unknown / 2) ** DEGREE_EXPONENT / (1 + mixing.known_counts)
    # A weak model, or one from few topics, misses the same thing in all of an author's papers.
    errors = 1 - np.square(shares).sum(1)
    weakness = min(1, calibration.error_scale * errors[:-1].mean() / max(errors[-1], 1e-9))
    missed = MISSED_HOMOPHILY * calibration.homophily * weakness**2
    doubt = SHARED_TOPICS / (SHARED_TOPICS + calibration.count)
    return 1 - (1 - usual) * (1 - missed) * (1 - doubt)


def _cautious_correlations(mixing: Mixing, homophily: float, doubt: float) -> np.ndarray:
    pairs = np.diff(mixing.unknown.indptr).clip(min=2) / 2
    relief = pairs**RADIUS_DEGREE_EXPONENT * (1 + RADIUS_RELIEF_PER_KNOWN * mixing.known_counts)
    return doubt + (1 - doubt) * homophily / relief


def squared_errors(mixing: Mixing, shares: np.ndarray, calibration: Calibration) -> np.ndarray:
    """Each vertex's expected squared error, summed over the bins."""
    variances = (shares * (1 - shares)).clip(0)
    apart = mixing.unknown.power(2) @ variances.sum(1)
    together = np.square(mixing.unknown @ np.sqrt(variances)).sum(1)
    correlation = correlations(mixing, shares, calibration)
    return calibration.error_scale * ((1 - correlation) * apart + correlation * together)


def radii(mixing: Mixing, shares: np.ndarray, calibration: Calibration, bins: Bins) -> np.ndarray:
    """Each vertex's radius in W₁: a quantile of the error over draws of its unknown topics.

    Where the calibration vouches for no quantile, it is the largest error that they could cause.
    """
    unknown = mixing.unknown
    farthest = float(bins.cost().max())
    found = np.full(unknown.shape[0], farthest)
    rank = round(calibration.level * DRAWS) + 1
    if rank <= DRAWS:
        # Under a cost matrix, each exact W₁ is a linear program, so a bound stands in.
        measure = wasserstein(bins.cost()) if bins.are_ordered else total_variation
        doubt = DOUBTED_TOPICS / (DOUBTED_TOPICS + calibration.count)
        novelty = calibration.novelty if bins.are_topics else 0
        draws = _Draws(measure, rank, torch.from_numpy(shares[-1]), doubt, novelty)
        counts = np.diff(unknown.indptr)
        drawn_hyperedges = _heaviest(unknown) if mixing.is_weighted else _evenly_spaced(unknown)
        correlation = _cautious_correlations(mixing, calibration.homophily, doubt)
        for count in range(1, MOST_DRAWN + 1):
            alike = np.flatnonzero(counts.clip(max=MOST_DRAWN) == count)
            size = max(1, ENTRIES_AT_ONCE // (DRAWS * max(count, shares.shape[1])))
            for vertices in np.split(alike, range(size, len(alike), size)):
                hyperedges, fractions = drawn_hyperedges(vertices, count)
                own = torch.from_numpy(shares[hyperedges])
                found[vertices] = draws.radii(
                    own, torch.from_numpy(correlation[vertices]), fractions
                )
        found = (found * (1 if bins.are_ordered else farthest) + 1e-5).clip(max=farthest)
    return found * unknown.sum(1, dtype=float).clip(max=1)


# For some vertices and a count: that many of each one's hyperedges, and their weights if unequal.
_Choice = Callable[[np.ndarray, int], tuple[np.ndarray, Tensor | None]]


def _evenly_spaced(unknown: csr_array) -> _Choice:
    counts = np.diff(unknown.indptr)

    def choose(vertices: np.ndarray, count: int) -> tuple[np.ndarray, None]:
        spaced = np.arange(count) * counts[vertices, None] // count
        return unknown.indices[unknown.indptr[vertices, None] + spaced], None

    return choose


def _heaviest(unknown: csr_array) -> _Choice:
    by_weight = np.lexsort([-unknown.data, unknown.tocoo().row])

    def choose(vertices: np.ndarray, count: int) -> tuple[np.ndarray, Tensor]:
        entries = by_weight[unknown.indptr[vertices, None] + np.arange(count)]
        weights = torch.from_numpy(unknown.data[entries]).float()
        return unknown.indices[entries], weights / weights.sum(1, keepdim=True)

    return choose


class _Draws:
    """The same evenly spread random numbers for every vertex, so that like cases get like radii.

    A topic is none of the bins with probability `novelty`, and follows the prior with `doubt`.
    """

    def __init__(
        self, measure: Measure, rank: int, prior: Tensor, doubt: float, novelty: float
    ) -> None:
        self.measure = measure
        self.rank = rank
        self.prior = prior
        self.doubt = doubt
        self.novelty = novelty
        random = np.random.RandomState(0)
        # The numbers are the midpoints of `DRAWS` equal steps, and are kept as their ranks.
        ranks = np.array([random.permutation(DRAWS) for _ in range(2 * MOST_DRAWN)], np.uint8)
        self.grid = ((np.arange(DRAWS) + 0.5) / DRAWS).astype(np.float32)
        self.own = ranks[:MOST_DRAWN, :, None]
        self.shared = self.own[-1, ::-1]
        self.coupling = self.grid[ranks[MOST_DRAWN:, :, None]]

    def radii(
        self, shares: Tensor, correlation: Tensor, weights: Tensor | None = None
    ) -> np.ndarray:
        """`shares` is vertices × hyperedges × bins. A vertex's `weights` add up to 1."""
        vertices, count, bins = shares.shape
        # A mixture of the comonotone and the independence copula: each hyperedge follows either the
        # vertex's number or its own.
        follows = self.coupling[:count] < (correlation.sqrt() * (count > 1)).numpy()
        ranks = follows * self.shared + ~follows * self.own[:count]  # hyperedges × draws × vertices
        bounds = shares.lerp(self.prior, self.doubt).cumsum(2).mul_(1 - self.novelty)
        if weights is None and bins <= FEW_BINS:
            drawn = self._draw_by_comparing(ranks, bounds)
        else:
            drawn = self._draw_by_searching(ranks, bounds, weights)
        means = shares.mean(1) if weights is None else (weights[:, :, None] * shares).sum(1)
        errors = self.measure(means.repeat(DRAWS, 1), drawn[:, :bins]) + drawn[:, bins] / 2
        return np.sort(errors.view(DRAWS, vertices).numpy(), axis=0)[self.rank - 1]

    def _draw_by_searching(
        self, ranks: np.ndarray, bounds: Tensor, weights: Tensor | None = None
    ) -> Tensor:
        """A histogram for each draw of each vertex, with one more bin for none of the topics."""
        vertices, count, bins = bounds.shape
        numbers = torch.from_numpy(self.grid.take(ranks.transpose(2, 0, 1)))
        topics = torch.searchsorted(bounds, numbers).permute(2, 0, 1)
        drawn = bounds.new_zeros(DRAWS, vertices, bins + 1)
        added = bounds.new_tensor(1 / count) if weights is None else weights.to(bounds.dtype)
        return drawn.scatter_add_(2, topics, added.expand_as(topics)).flatten(0, 1)

    def _draw_by_comparing(self, ranks: np.ndarray, bounds: Tensor) -> Tensor:
        """The same, by comparing each draw with every bound, as bytes."""
        vertices, count, bins = bounds.shape
        steps = self.grid.searchsorted(bounds.permute(1, 2, 0).numpy(), "right").astype(np.uint8)
        cumulative = np.zeros((bins + 2, DRAWS, vertices), np.uint8)
        cumulative[-1] = count
        for hyperedge in range(count):
            cumulative[1:-1] += (ranks[hyperedge] < steps[hyperedge, :, None]).view(np.uint8)
        counts = np.diff(cumulative, axis=0).reshape(bins + 1, -1)
        # Summed one by one, as above, so that both ways give the same bits.
        fractions = np.cumsum([0, *[1 / count] * count], dtype=np.float32)
        return torch.from_numpy(fractions.take(counts.T))
