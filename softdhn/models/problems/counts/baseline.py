"""The fair baseline: a vertex's own counts, smoothed toward the shares of all observations."""

from typing import NamedTuple

import numpy as np
import scipy

from softdhn.models.problems.counts.observations import Observations

STRENGTHS = (0.02, 1e4)  # the range that is searched
# A weak log-normal prior on any Dirichlet strength, about 7, for data that cannot decide it.
LOG_STRENGTH_MEAN, LOG_STRENGTH_VARIANCE = 2, 4


class Baseline(NamedTuple):
    """`strength` is the number of observations that the `prior` counts for."""

    prior: np.ndarray
    strength: float

    @classmethod
    def fit(cls, observed: Observations) -> "Baseline":
        cells, bin_count = observed.table.tocoo(), observed.shape[1]
        totals = np.bincount(cells.col, cells.data, bin_count) + 0.5  # so that no bin is ruled out
        prior, others = totals / totals.sum(), observed.per_vertex[cells.row] - 1
        return cls(prior, best_strength(prior[cells.col], cells.data - 1, others, cells.data))

    def predict(self, counts: np.ndarray) -> np.ndarray:
        totals = counts.sum(1, keepdims=True)
        return (counts + self.strength * self.prior) / (totals + self.strength)


def best_strength(
    shares: np.ndarray, alike: np.ndarray, others: np.ndarray, weights: np.ndarray
) -> float:
    """The one at which smoothed counts predict left-out observations best, by log loss."""

    def loss(log_strength: float) -> float:
        strength = np.exp(log_strength)
        fit = weights @ np.log((alike + strength * shares) / (others + strength))
        return strength_penalty(log_strength)[0] - fit

    return float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=np.log(STRENGTHS)).x))


def strength_penalty(log_strength: float) -> tuple[float, float]:
    """The negative log prior, and its slope."""
    slope = (log_strength - LOG_STRENGTH_MEAN) / LOG_STRENGTH_VARIANCE
    return slope * (log_strength - LOG_STRENGTH_MEAN) / 2, slope
