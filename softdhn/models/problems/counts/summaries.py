"""A few numbers that sum up a vertex's observations, or any subset of them.

Each observation has a row of terms, and a summary is a function of the terms' sums. So leaving
one observation out is a subtraction.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from softdhn.models.problems.counts.observations import Observations

ROUNDS = 4  # of estimating the raters' leniency and the vertices' quality from each other
COMMONEST_BINS = 12  # only so many have columns of their own
CELLS_AT_ONCE = 2**20
SAMPLED_PER_VERTEX = 100  # observations

# Tuned pseudo-counts: so many observations move each estimate halfway from the average.
QUALITY_PRIOR = 4
LENIENCY_PRIOR = 3
NOISE_PRIOR = 10
SLOPE_PRIOR = 4
HABITS_PRIOR = 5
SCORE_PRIOR = 4
SPREAD_PRIOR = 20
SHARES_PRIOR = 40
TRAITS_PRIOR = 2


class RaterModel(NamedTuple):
    """How to take each rating: score ≈ leniency + slope × quality, give or take √noise."""

    leniency: np.ndarray
    slope: np.ndarray
    noise: np.ndarray  # relative to the average rater's
    taste: np.ndarray  # the quality of the rater's other vertices


class Raters:
    """What each rater's other ratings say about them, as one row for each rating.

    Every figure leaves out the vertex that it is for, so no rating helps to predict itself.
    Leniency and quality are the user and item biases of Koren (KDD 2008).

    Args:
        surplus: For a rating in each bin, its shares of the commonest bins less the usual ones.
    """

    def __init__(
        self, vertices: np.ndarray, raters: np.ndarray, bins: np.ndarray, surplus: np.ndarray
    ) -> None:
        self._vertices = vertices
        self._raters = raters
        self._bins = bins
        self._surplus = surplus
        self._other_ratings = (np.bincount(raters)[raters] - 1).astype(np.float32)

    def model(self, scores: np.ndarray) -> RaterModel:
        vertices = self._vertices
        quality = np.zeros_like(scores)
        for _ in range(ROUNDS):
            leniency = self._mean(scores - quality, LENIENCY_PRIOR)
            quality = _sum_of_others(vertices, scores - leniency) / (
                self._other_raters + QUALITY_PRIOR
            )
        errors = scores - leniency - quality
        taste = self._mean(quality, LENIENCY_PRIOR)
        noise = 1 + self._mean(errors**2 / (np.mean(errors**2) + 1e-6) - 1, NOISE_PRIOR)
        lead = quality - taste
        spread = _sum_of_others(self._raters, lead**2) + SLOPE_PRIOR * noise
        slope = 1 + _sum_of_others(self._raters, lead * errors) / spread
        return RaterModel(leniency, slope, noise, _centred(taste))

    @cached_property
    def activity(self) -> np.ndarray:
        return _centred(np.log1p(self._other_ratings))

    @cached_property
    def popularity(self) -> np.ndarray:
        """How widely rated the rater's other vertices are."""
        return self._mean(_centred(np.log1p(self._other_raters)), LENIENCY_PRIOR)

    def habits(self, rows: np.ndarray) -> np.ndarray:
        """How much more than others the rater uses each bin, as with whole stars only."""
        totals = self._habit_totals[self._raters[rows]] - self._surplus[self._bins[rows]]
        return totals / (self._other_ratings[rows, None] + HABITS_PRIOR)

    @cached_property
    def _habit_totals(self) -> np.ndarray:
        totals = [np.bincount(self._raters, column[self._bins]) for column in self._surplus.T]
        return np.stack(totals, 1, dtype=np.float32)

    @cached_property
    def _other_raters(self) -> np.ndarray:
        return (np.bincount(self._vertices)[self._vertices] - 1).astype(np.float32)

    def _mean(self, values: np.ndarray, shrinkage: float) -> np.ndarray:
        return _sum_of_others(self._raters, values) / (self._other_ratings + shrinkage)


def _sum_of_others(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, the sum over the other rows of its group."""
    return (np.bincount(groups, values)[groups] - values).astype(np.float32)


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.mean()


class Terms(NamedTuple):
    """The columns of an observation's terms. A score is its bin's standardised position."""

    observations: np.ndarray
    precision: np.ndarray  # how much its rater's word weighs
    fair_score: np.ndarray  # the score less the rater's leniency, times that weight
    score: np.ndarray
    spread: np.ndarray  # how much further from the mean it is than usual
    traits: np.ndarray  # the rater's taste, popularity and activity
    habits: np.ndarray  # a column for each common bin
    shares: np.ndarray  # likewise

    @classmethod
    def from_columns(cls, columns: np.ndarray, common_bins: int) -> "Terms":
        widths = [1, 1, 1, 1, 1, 3, common_bins]
        return cls(*np.split(columns, np.cumsum(widths), axis=1))


class Summaries:
    """Sums up the training observations of each vertex.

    Args:
        features: A few numbers about each vertex, such as its genres.
        prior: The share of each bin among all observations that the model was fitted on.
        positions: Of the bins, if they lie on a line.
    """

    def __init__(
        self,
        observed: Observations,
        features: np.ndarray,
        prior: np.ndarray,
        positions: list[float] | None,
    ) -> None:
        self.observed = observed
        self.prior = prior
        self._features = features
        self.scores = standard_scores(positions, prior) if positions else np.zeros(len(prior))
        common = np.sort(np.argsort(-prior, kind="stable")[:COMMONEST_BINS])
        self._surplus = (np.eye(len(prior))[:, common] - prior[common]).astype(np.float32)

    @cached_property
    def totals(self) -> np.ndarray:
        """For each vertex, the sums of its observations' terms."""
        observed = self.observed
        totals = np.zeros((observed.shape[0], self.terms(np.arange(0)).shape[1]))
        for rows in self.pieces(len(observed.counts)):
            add_by(totals, observed.vertices[rows], self.terms(rows) * observed.counts[rows, None])
        return totals

    def terms(self, rows: np.ndarray) -> np.ndarray:
        """A row for each of those observations. Its columns are the `Terms`."""
        bins = self.observed.bins[rows]
        scores = self.scores[bins]
        shares = self._surplus[bins]
        ones = np.ones(len(rows))
        if self._raters is None:
            terms = Terms(
                observations=ones,
                precision=ones,
                fair_score=scores,
                score=scores,
                spread=scores**2 - 1,
                traits=np.zeros((len(rows), 3)),
                habits=np.zeros_like(shares),
                shares=shares,
            )
            return np.column_stack(terms)
        leniency, slope, noise, taste = (each[rows] for each in self._rater_model)
        fair = scores - leniency
        traits = taste, self._raters.popularity[rows], self._raters.activity[rows]
        terms = Terms(
            observations=ones,
            precision=slope**2 / noise,
            fair_score=fair * slope / noise,
            score=scores,
            spread=fair**2 / noise - self._spread,
            traits=np.column_stack(traits),
            habits=self._raters.habits(rows),
            shares=shares,
        )
        return np.column_stack(terms)

    def from_sums(self, sums: np.ndarray, vertices: np.ndarray) -> np.ndarray:
        """The summary of each row of `sums`, which belongs to that vertex."""
        total = Terms.from_columns(sums, self._surplus.shape[1])
        count = total.observations
        level = total.fair_score / (total.precision + SCORE_PRIOR)
        columns = [
            level,
            level**2,
            level**3,
            total.score / (count + SCORE_PRIOR),
            total.spread / (count + SPREAD_PRIOR),
            total.shares / (count + SHARES_PRIOR),
            total.traits / (count + TRAITS_PRIOR),
            total.habits / (count + HABITS_PRIOR),
            self._features[vertices] * np.sqrt(shrinkage(count)),
        ]
        return np.hstack(columns, dtype=np.float32)

    def rater_of(self, rows: np.ndarray) -> np.ndarray:
        """What is known of who gave each observation."""
        assert self._raters is not None
        return np.column_stack([self._rater_model.leniency[rows], self._raters.habits(rows)])

    def sample(
        self, size: int, random: np.random.RandomState, among: np.ndarray | bool = True
    ) -> np.ndarray:
        """About `size` rows, one per observation, by vertex and shuffled within each."""
        observed = self.observed
        kept = np.minimum(observed.per_vertex, SAMPLED_PER_VERTEX) * among
        order = random.permutation(len(kept))
        kept[order[np.cumsum(kept[order]) > size]] = 0
        share = kept[observed.vertices] / observed.per_vertex[observed.vertices]
        copies = (observed.counts * share + random.rand(len(share))).astype(int)
        rows = random.permutation(np.arange(len(copies)).repeat(copies))
        return rows[np.argsort(observed.vertices[rows], kind="stable")]

    def pieces(self, count: int) -> Iterator[np.ndarray]:
        """The numbers below `count`, in pieces whose terms fit in memory."""
        size = CELLS_AT_ONCE // (len(self.prior) + 3 * COMMONEST_BINS)
        return (np.arange(start, min(start + size, count)) for start in range(0, count, size))

    @cached_property
    def _raters(self) -> Raters | None:
        observed = self.observed
        if observed.raters is None or not len(observed.raters):
            return None
        return Raters(observed.vertices, observed.raters, observed.bins, self._surplus)

    @cached_property
    def _rater_model(self) -> RaterModel:
        assert self._raters is not None
        return self._raters.model(self.scores.astype(np.float32)[self.observed.bins])

    @cached_property
    def _spread(self) -> float:
        fair = self.scores[self.observed.bins] - self._rater_model.leniency
        return float(np.mean(fair**2 / self._rater_model.noise))


def shrinkage(counts: np.ndarray) -> np.ndarray:
    """The weight that so many observations leave to other evidence, from 1 down to 0."""
    return SCORE_PRIOR / (counts + SCORE_PRIOR)


def standard_scores(positions: list[float], prior: np.ndarray) -> np.ndarray:
    """The bins' positions, with mean 0 and variance 1 under the prior."""
    centred = np.array(positions) - prior @ positions
    return centred / np.sqrt(prior @ centred**2)


def add_by(totals: np.ndarray, groups: np.ndarray, values: np.ndarray) -> None:
    """Adds each row of `values` to its group's row of `totals`. The groups are sorted."""
    present, starts = np.unique(groups, return_index=True)
    totals[present] += np.add.reduceat(values, starts)
