"""How many papers of each topic a set of papers has, where most topics are only inferred.

A set's count is the sum of its papers' chances. It errs in three ways, which the bands add up:
each paper may have another topic than expected; the few labels may make a topic seem commoner or
rarer everywhere; and the model pulls every set towards the whole, as it does not know the sets.
The last is a shift of the prior in log odds (Saerens et al. 2002), taken as a random effect.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from softdhn.profiles.reports.shifts import shifted
from softdhn.profiles.topics.estimate import Estimate

Z = 1.645  # standard deviations on either side of a 90% band
LARGEST_BIAS = 1.5  # in log odds; the deviation of a topic's bias with no labels at all
# A set's shift is worked out from the same chances that it corrects, so it is off by this share of
# itself, and by at least so much in log odds. Set on other draws of benchmarks/trends.py.
SHIFT_ERROR, LEAST_SHIFT = 0.6, 0.15
PRIOR_PAPERS = 10  # with few held-out papers, the chances are mostly taken at their word


class Counts(NamedTuple):
    """Sets × topics, in papers. Nine times in ten, the true count is from `low` to `high`.

    Those are NaN where some of a set's topics are inferred, and it is not known how well.
    """

    sizes: np.ndarray
    known: np.ndarray  # of each topic
    expected: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def band(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.expected, self.low, self.high

    @property
    def has_bands(self) -> bool:
        return not np.isnan(self.low).any()

    def shares(self, papers: np.ndarray) -> np.ndarray:
        return papers / self.sizes.clip(min=1)[:, None]

    @property
    def margins(self) -> np.ndarray:
        """For each set, the farthest that a topic's band reaches from its share."""
        reach = np.maximum(self.high - self.expected, self.expected - self.low)
        return self.shares(reach).max(1, initial=0)


class TopicCounter:
    """Counts by an estimate's chances. With none, there are no topics to count.

    Args:
        mix: Numbers of topics that are counted together, as the only one.
    """

    def __init__(self, estimate: Estimate, mix: Sequence[int] = ()) -> None:
        self.is_known = estimate.is_known
        self.is_audited = estimate.trust.accuracies is not None or self.is_known.all()
        chances = estimate.hyperedge_shares
        self.topics = [] if chances is None else estimate.bin_names
        self.chances = np.zeros((len(self.is_known), 0)) if chances is None else chances
        self._tests = estimate.audit.rows
        self._held_out = self.chances[:0]
        if estimate.held_out is not None:
            self._held_out = estimate.held_out[np.isin(np.flatnonzero(self.is_known), self._tests)]
        if mix:
            self.topics = ["; ".join(self.topics[topic] for topic in mix)]
            self.chances = self.chances[:, mix].sum(1, keepdims=True)
            self._held_out = self._held_out[:, mix].sum(1, keepdims=True)

    def count(self, sets: csr_array) -> Counts:
        """`sets` is sets × papers, of ones. Those of one call should be of one kind."""
        sizes, unknown = np.diff(sets.indptr), sets @ (~self.is_known).astype(float)
        expected = (sets @ self.chances).astype(float)
        known = (sets[:, self.is_known] @ self.chances[self.is_known]).astype(float)
        if not (unknown.any() and self.topics):
            return Counts(sizes, known, expected, expected, expected)
        if not self.is_audited:
            exact = np.where(unknown[:, None] > 0, np.nan, expected)
            return Counts(sizes, known, expected, exact, exact)

        by_topic = [shifted(sets, column, self.is_known) for column in self.chances.T]
        gain, variance, doubt = np.transpose(by_topic, (1, 2, 0))
        variance += (SHIFT_ERROR * gain) ** 2 + (LEAST_SHIFT * doubt) ** 2
        centre, variance = expected + gain, variance + self._dispersion * doubt
        reach = Z * np.sqrt(variance + doubt**2 * self._bias_variance)
        low, high = centre - reach, centre + reach
        if np.isin(self.chances[self.is_known], (0, 1)).all():  # then true counts are whole
            low, high = low.round(), high.round()
        low = np.minimum(np.maximum(low, known), expected)
        high = np.maximum(np.minimum(high, known + unknown[:, None]), expected)
        return Counts(sizes, known, expected, low, high)

    @cached_property
    def _dispersion(self) -> float:
        """The squared error on held-out papers, against what their chances imply."""
        held_out = self._held_out
        found = np.square(self.chances[self._tests] - held_out).sum()
        ratio = found / ((held_out * (1 - held_out)).sum() + 1e-9)
        return float(np.average([min(ratio, 4), 1], weights=[len(held_out), PRIOR_PAPERS]))

    @cached_property
    def _bias_variance(self) -> np.ndarray:
        """Of each topic's log odds: that of an intercept fitted to the labels that test it.

        Other labels, such as the newest papers', may pull that intercept away from 0.
        """
        inferred = self.chances[~self.is_known]
        information = (inferred * (1 - inferred)).mean(0) * len(self._tests)
        variance = 1 / (information / self._dispersion + LARGEST_BIAS**-2)
        if len(self._tests) == self.is_known.sum():
            return variance
        surplus = (self.chances[self._tests] - self._held_out).sum(0)
        return variance + (variance * surplus / self._dispersion) ** 2
