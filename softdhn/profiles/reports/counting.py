"""How many papers of each topic a set of papers has, where most topics are only inferred.

A set's count is the sum of its papers' probabilities. The bands add up its three errors:

- Each paper may have another topic than expected.
- The few labels may make a topic seem commoner or rarer everywhere.
- The model does not know the sets, so it pulls each towards the whole: it gives some probability to
  a topic in a year that had none. That is a shift of the prior in log odds (Saerens et al. 2002).
  Each set's shift is taken as a random effect, whose posterior is worked out on a grid.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit, logit, softmax
from scipy.stats import t as student_t

from softdhn.profiles.topics.estimate import Estimate

Z_90 = 1.645  # standard deviations on either side of a 90% band
LARGEST_BIAS = 1.5  # in log odds; the deviation of a topic's bias with no labels at all
PRIOR_PAPERS = 10  # with few held-out papers, the probabilities are mostly taken at their word
LARGEST_DISPERSION = 4
# A set's shift is worked out from the same probabilities that it corrects. So it is off by this
# share of itself, and by at least so much in log odds. Set on other draws of benchmarks/trends.py.
SHIFT_ERROR = 0.6
LEAST_SHIFT_ERROR = 0.15

SHIFTS = 0.25 * np.sinh(np.linspace(-4, 4, 41))  # the grid, in log odds; closest together near 0
PRIOR_SCALES = np.array([0.3, 0.6, 1.2, 2.4])  # of a shift; the sets together choose among them
PRIOR_DEGREES_OF_FREEDOM = 4
# Probabilities are rounded to these, so that a set is a short row of counts.
LEVELS = np.concatenate([[0], expit(np.linspace(-9, 9, 61)), [1]])

_STEPS = np.gradient(SHIFTS)
_LOG_DENSITIES = student_t.logpdf(SHIFTS / PRIOR_SCALES[:, None], PRIOR_DEGREES_OF_FREEDOM)
_PRIORS = softmax(_LOG_DENSITIES + np.log(_STEPS), axis=1)
_NO_SHIFT = len(SHIFTS) // 2


class TopicCounts(NamedTuple):
    """Numbers of papers, as sets × topics.

    Attributes:
        sizes: Of each set.
        known: The papers whose topic is known.
        low: Nine times in ten, the true count is from this to `high`. Both are NaN where some of a
            set's topics are inferred, and it is not known how well.
    """

    sizes: np.ndarray
    known: np.ndarray
    expected: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def band(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.expected, self.low, self.high

    @property
    def has_bands(self) -> bool:
        return not np.isnan(self.low).any()

    @property
    def margins(self) -> np.ndarray:
        """For each set, the farthest that a topic's band reaches from its share."""
        reach = np.maximum(self.high - self.expected, self.expected - self.low)
        return self.shares(reach).max(1, initial=0)

    def shares(self, papers: np.ndarray) -> np.ndarray:
        """Numbers of papers, such as `expected`, as shares of their sets."""
        return papers / self.sizes.clip(min=1)[:, None]

    def of_sets(self, sets: slice) -> "TopicCounts":
        return TopicCounts(*(values[sets] for values in self))


class TopicCounter:
    """Counts the topics of sets of papers by an estimate's probabilities.

    Args:
        mix: Numbers of topics to count together, as the only one.

    Attributes:
        topics: Their names. There are none if the papers have no topics.
        probabilities: Papers × topics.
        is_audited: Whether the errors are known, so that counts have bands.
    """

    def __init__(self, estimate: Estimate, mix: Sequence[int] = ()) -> None:
        self.is_known = estimate.is_known
        self.is_audited = estimate.trust.accuracies is not None or self.is_known.all()
        self.topics: list[str] = []
        self.probabilities = np.zeros((len(self.is_known), 0))
        if estimate.hyperedge_shares is not None:
            self.topics = estimate.bin_names
            self.probabilities = estimate.hyperedge_shares
        self._tests = estimate.audit.rows
        self._held_out = self.probabilities[:0]
        if estimate.held_out is not None:
            self._held_out = estimate.held_out[np.isin(np.flatnonzero(self.is_known), self._tests)]
        if mix:
            self.topics = ["; ".join(self.topics[topic] for topic in mix)]
            self.probabilities = self.probabilities[:, mix].sum(1, keepdims=True)
            self._held_out = self._held_out[:, mix].sum(1, keepdims=True)

    def count(self, sets: csr_array) -> TopicCounts:
        """`sets` is sets × papers, of ones. They share a prior, so they should be of one kind."""
        sizes = np.diff(sets.indptr)
        unknown = (sets @ (~self.is_known).astype(float))[:, None]
        expected = (sets @ self.probabilities).astype(float)
        known = (sets[:, self.is_known] @ self.probabilities[self.is_known]).astype(float)
        if not (unknown.any() and self.topics):
            return TopicCounts(sizes, known, expected, expected, expected)
        if not self.is_audited:
            exact = np.where(unknown > 0, np.nan, expected)
            return TopicCounts(sizes, known, expected, exact, exact)

        shifts = [_estimate_shift(sets, column, self.is_known) for column in self.probabilities.T]
        gain, variance, sampling_variance = np.transpose(shifts, (1, 2, 0))
        variance += (SHIFT_ERROR * gain) ** 2 + (LEAST_SHIFT_ERROR * sampling_variance) ** 2
        variance += self._dispersion * sampling_variance
        variance += sampling_variance**2 * self._bias_variance
        reach = Z_90 * np.sqrt(variance)
        low = expected + gain - reach
        high = expected + gain + reach
        if np.isin(self.probabilities[self.is_known], (0, 1)).all():  # then true counts are whole
            low = low.round()
            high = high.round()
        low = np.minimum(np.maximum(low, known), expected)
        high = np.maximum(np.minimum(high, known + unknown), expected)
        return TopicCounts(sizes, known, expected, low, high)

    def count_together(self, is_in_set: np.ndarray | None = None) -> TopicCounts:
        """The counts of one set, which by default has all the papers."""
        is_in_set = np.ones(len(self.is_known)) if is_in_set is None else is_in_set
        return self.count(csr_array(is_in_set[None].astype(np.float32)))

    @cached_property
    def _dispersion(self) -> float:
        """The squared error on held-out papers, over the one that their probabilities imply."""
        held_out = self._held_out
        found = np.square(self.probabilities[self._tests] - held_out).sum()
        implied = (held_out * (1 - held_out)).sum() + 1e-9
        ratio = min(found / implied, LARGEST_DISPERSION)
        return float(np.average([ratio, 1], weights=[len(held_out), PRIOR_PAPERS]))

    @cached_property
    def _bias_variance(self) -> np.ndarray:
        """Of each topic's log odds: that of an intercept fitted to the labels that test it."""
        inferred = self.probabilities[~self.is_known]
        information = (inferred * (1 - inferred)).mean(0) * len(self._tests)
        variance = 1 / (information / self._dispersion + LARGEST_BIAS**-2)
        if len(self._tests) == self.is_known.sum():
            return variance
        # Other labels, such as the newest papers', may pull that intercept away from 0.
        surplus = (self.probabilities[self._tests] - self._held_out).sum(0)
        return variance + (variance * surplus / self._dispersion) ** 2


class _Shift(NamedTuple):
    """What each set's shift does to its count of one topic.

    Attributes:
        gain: What to add to the count.
        variance: Of that gain.
        sampling_variance: Of the papers' own draws. It is also the count's slope in the log odds.
    """

    gain: np.ndarray
    variance: np.ndarray
    sampling_variance: np.ndarray


def _estimate_shift(sets: csr_array, probabilities: np.ndarray, is_known: np.ndarray) -> _Shift:
    """`probabilities` has each paper's probability, or known share, of one topic."""
    inferred = np.flatnonzero(~is_known)
    levels = np.searchsorted((LEVELS[1:] + LEVELS[:-1]) / 2, probabilities)[inferred]
    one_hot = csr_array((np.ones(len(levels)), (inferred, levels)), (len(is_known), len(LEVELS)))
    counts = sets @ one_hot  # sets × levels
    known = sets @ (probabilities * is_known)

    # Sets × shifts. The likelihood comes from the inferred papers and from the known ones.
    base_rate = np.clip(probabilities.mean(), 1e-6, 1 - 1e-6)
    log_likelihood = counts @ np.log1p(LEVELS[:, None] * np.expm1(SHIFTS)) + known[:, None] * SHIFTS
    log_likelihood -= np.diff(sets.indptr)[:, None] * np.log1p(base_rate * np.expm1(SHIFTS))
    likelihood = softmax(log_likelihood, axis=1)
    scale_weights = softmax(np.log(likelihood @ _PRIORS.T).sum(0))
    posterior = likelihood * (scale_weights @ _PRIORS)
    posterior /= posterior.sum(1, keepdims=True)

    shifted = expit(logit(LEVELS)[:, None] + SHIFTS)  # levels × shifts
    gains = counts @ (shifted - shifted[:, [_NO_SHIFT]])
    slopes = counts @ (shifted * (1 - shifted))
    gain = (posterior * gains).sum(1)
    within_a_step = (slopes * _STEPS) ** 2 / 12
    variance = (posterior * ((gains - gain[:, None]) ** 2 + within_a_step)).sum(1)
    return _Shift(gain, variance, (posterior * slopes).sum(1))


def indicators(rows: np.ndarray, columns: np.ndarray | pd.Index, *shape: int) -> csr_array:
    """A matrix with ones at these positions, however often each is given."""
    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape).astype(np.float32)
