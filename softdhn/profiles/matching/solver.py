"""The assignment of reviewers with the highest total affinity.

It is a transport problem with each pair capped at 1, so its linear program has whole solutions.
That is solved by column generation: on a few pairs, then with those that the duals say would gain.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import block_array, csr_array, eye_array
from scipy.sparse.csgraph import maximum_flow

# These three set the speed only, and were chosen on the generated case of benchmarks/matching.py.
SPARE_PAIRS = 6  # the most that a paper gains in a round
GUESSES, SHORTLIST = 10, 50  # of the first prices: rounds, and the spare pairs that they look at
TOLERANCE = 1e-7  # HiGHS's own, on reduced costs
PAIRS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Constraints:
    """Who may review what, and how much.

    Attributes:
        allowed: Papers × reviewers.
        wanted: The number of reviewers that each paper must get.
        limits: The most papers that each reviewer may get.
    """

    allowed: np.ndarray
    wanted: np.ndarray
    limits: np.ndarray

    def can_be_met(self) -> bool:
        if self.wanted.sum() > self.limits.sum():
            return False
        # A few pairs at random nearly always do, and the flow through all of them is costly.
        share = SHORTLIST * self.wanted.max() / self.allowed.shape[1]
        if share < 1:
            draws = np.random.default_rng(0).integers(0, 2**16, self.allowed.shape, np.uint16)
            few = replace(self, allowed=self.allowed & (draws < share * 2**16))
            if not few.shortfall().any():
                return True
        return not self.shortfall().any()

    def shortfall(self) -> np.ndarray:
        """The reviewers that each paper lacks, when as few are lacking as can be."""
        rows = self.wanted[None], self.allowed, self.limits[:, None]
        wanted, allowed, limits = (csr_array(each).astype(np.int32) for each in rows)
        source, sink = csr_array((1, 1), dtype=np.int32), csr_array((1, 1), dtype=np.int32)
        network = block_array(
            [
                [source, wanted, None, None],
                [None, None, allowed, None],
                [None, None, None, limits],
                [sink, None, None, None],
            ],
            format="csr",
        )
        flow = maximum_flow(network, 0, network.shape[0] - 1).flow
        return self.wanted - flow[[0], 1 : 1 + len(self.wanted)].toarray()[0]


def best_assignment(scores: np.ndarray, constraints: Constraints) -> np.ndarray:
    """Rows of a paper and a reviewer. The constraints must be such as can be met."""
    if not constraints.wanted.any():
        return np.zeros((0, 2), int)
    # Leaving a place empty costs more than any chain of exchanges can gain.
    penalty = (min(scores.shape) + 1) * (float(np.ptp(scores)) + 1) + float(np.abs(scores).max())
    unused = constraints.allowed & (constraints.limits > 0)
    count = int(constraints.wanted.max()) + SPARE_PAIRS
    prices = _guessed_prices(scores, constraints)
    pairs = _best_pairs(scores, unused, np.full(len(scores), -np.inf), prices, count)
    while True:
        unused[*pairs.T] = False
        chosen, paper_duals, prices = _solved(scores, constraints, pairs, penalty)
        more = _best_pairs(scores, unused, paper_duals, prices, SPARE_PAIRS)
        if not len(more):
            return np.unique(pairs[chosen], axis=0)
        pairs = np.concatenate([pairs, more])


def _guessed_prices(scores: np.ndarray, constraints: Constraints) -> np.ndarray:
    """A reviewer whom too many papers want gets dearer. A good guess saves HiGHS a few rounds."""
    count, prices = int(constraints.wanted.max()), np.zeros(scores.shape[1], np.float32)
    for steps in np.geomspace(1 / 4, 1 / 200, GUESSES**2).reshape(GUESSES, -1) * scores.std():
        shortlist = highest(scores, count + SHORTLIST, constraints.allowed, prices)
        values = np.take_along_axis(scores, shortlist, 1)
        values[~np.take_along_axis(constraints.allowed, shortlist, 1)] = -np.inf
        for step in steps:
            picks = np.take_along_axis(shortlist, highest(values - prices[shortlist], count), 1)
            loads = np.bincount(picks.ravel(), minlength=len(prices))
            prices += step * np.log((loads + 1) / (constraints.limits + 1))
            prices.clip(min=0, out=prices)
    return prices


def _best_pairs(
    scores: np.ndarray, unused: np.ndarray, paper_duals: np.ndarray, prices: np.ndarray, count: int
) -> np.ndarray:
    """For each paper, the `count` pairs of most gain, as far as they gain anything."""
    best = highest(scores, count, unused, prices)
    gains = np.take_along_axis(scores, best, 1) - prices[best] - paper_duals[:, None]
    is_new = (gains > TOLERANCE) & np.take_along_axis(unused, best, 1)
    return np.column_stack([is_new.nonzero()[0], best[is_new]])


def highest(
    scores: np.ndarray, count: int, among: np.ndarray | None = None, less: np.ndarray | int = 0
) -> np.ndarray:
    """The columns of each row's `count` highest scores, in order. Those not `among` come last."""
    count, step = min(count, scores.shape[1]), max(1, PAIRS_AT_ONCE // scores.shape[1])
    found = np.empty((len(scores), count), int)
    for start in range(0, len(scores), step):
        rows = slice(start, start + step)
        costs = np.where(True if among is None else among[rows], less - scores[rows], np.inf)
        best = np.sort(np.argpartition(costs, count - 1)[:, :count])
        order = np.argsort(np.take_along_axis(costs, best, 1), kind="stable")
        found[rows] = np.take_along_axis(best, order, 1)
    return found


def _solved(
    scores: np.ndarray, constraints: Constraints, pairs: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which pairs are chosen, and the duals of both sides. A place may stay empty, at a price."""
    (papers, reviewers), count = scores.shape, len(pairs)
    ones, columns = np.ones(count), np.arange(count)
    of_papers = csr_array((ones, (pairs[:, 0], columns)), (papers, count))
    result = linprog(
        np.append(-scores[*pairs.T].astype(float), np.full(papers, penalty)),
        A_ub=csr_array((ones, (pairs[:, 1], columns)), (reviewers, count + papers)),
        b_ub=constraints.limits,
        A_eq=block_array([[of_papers, eye_array(papers)]]),
        b_eq=constraints.wanted,
        bounds=np.column_stack([np.zeros(count + papers), np.append(ones, [np.inf] * papers)]),
        method="highs-ipm",  # twice as fast as the simplex here, and it too ends on a vertex
        options={"presolve": False},
    )
    if not result.success:
        raise RuntimeError(f"HiGHS did not solve the assignment: {result.message}")
    return result.x[:count] > 0.5, -result.eqlin.marginals, -result.ineqlin.marginals
