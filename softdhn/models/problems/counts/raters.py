"""What each rater's other ratings say about them.

Every figure leaves out the vertex that it is for, so no rating helps to predict itself.
Leniency and quality are the user and item biases of Koren (KDD 2008).
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

ROUNDS = 4  # of estimating the raters' leniency and the vertices' quality from each other
# Tuned pseudo-counts: so many ratings move each estimate halfway from the average.
QUALITY, LENIENCY, NOISE, SLOPE, HABITS = 4, 3, 10, 4, 5


class RaterModel(NamedTuple):
    """How to take each rating: score ≈ leniency + slope × quality, give or take √noise."""

    leniency: np.ndarray
    slope: np.ndarray
    noise: np.ndarray  # relative to the average rater's
    taste: np.ndarray  # the quality of the rater's other vertices


class Raters:
    """One row per rating.

    Args:
        surplus: For a rating in each bin, its shares of the commonest bins less the usual ones.
    """

    def __init__(
        self, vertices: np.ndarray, raters: np.ndarray, bins: np.ndarray, surplus: np.ndarray
    ) -> None:
        self._vertices, self._raters, self._bins, self._surplus = vertices, raters, bins, surplus
        self._others = (np.bincount(raters)[raters] - 1).astype(np.float32)

    def model(self, scores: np.ndarray) -> RaterModel:
        vertices, quality = self._vertices, np.zeros_like(scores)
        for _ in range(ROUNDS):
            leniency = self._mean(scores - quality, LENIENCY)
            quality = _others(vertices, scores - leniency) / (self._fellows + QUALITY)
        errors, taste = scores - leniency - quality, self._mean(quality, LENIENCY)
        noise = 1 + self._mean(errors**2 / (np.mean(errors**2) + 1e-6) - 1, NOISE)
        lead = quality - taste
        spread = _others(self._raters, lead**2) + SLOPE * noise
        slope = 1 + _others(self._raters, lead * errors) / spread
        return RaterModel(leniency, slope, noise, _centred(taste))

    @cached_property
    def activity(self) -> np.ndarray:
        return _centred(np.log1p(self._others))

    @cached_property
    def popularity(self) -> np.ndarray:
        """How widely rated the rater's other vertices are."""
        return self._mean(_centred(np.log1p(self._fellows)), LENIENCY)

    def habits(self, rows: np.ndarray) -> np.ndarray:
        """How much more than others the rater uses each bin, as with whole stars only."""
        totals = self._habit_totals[self._raters[rows]] - self._surplus[self._bins[rows]]
        return totals / (self._others[rows, None] + HABITS)

    @cached_property
    def _habit_totals(self) -> np.ndarray:
        totals = [np.bincount(self._raters, column[self._bins]) for column in self._surplus.T]
        return np.stack(totals, 1, dtype=np.float32)

    @cached_property
    def _fellows(self) -> np.ndarray:
        return (np.bincount(self._vertices)[self._vertices] - 1).astype(np.float32)

    def _mean(self, values: np.ndarray, shrinkage: float) -> np.ndarray:
        return _others(self._raters, values) / (self._others + shrinkage)


def _others(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, the sum over the other rows of its group."""
    return (np.bincount(groups, values)[groups] - values).astype(np.float32)


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.mean()
