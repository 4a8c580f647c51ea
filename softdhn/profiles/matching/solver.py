"""The assignment of reviewers with the highest total affinity, or why there is none.

It is a transport problem with each pair capped at 1, so its linear program has whole solutions.
That is solved by column generation: on a few pairs, then with those that the duals say would gain.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import linprog
from scipy.sparse import block_array, csr_array, eye_array
from scipy.sparse.csgraph import maximum_flow

from softdhn.utils.errors import InputError, some_names

# These three set the speed only, and were chosen on the generated case of benchmarks/matching.py.
SPARE_PAIRS = 6  # the most that a paper gains in a round
PRICE_ROUNDS = 10  # of guessing the first prices
SHORTLIST = 50  # the spare pairs that those look at
TOLERANCE = 1e-7  # HiGHS's own, on reduced costs
PAIRS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Demand:
    """All that bounds an assignment, but for the load that is common to the reviewers.

    Attributes:
        allowed: Papers × reviewers; false for a conflict, and for the pairs that are `fixed`.
        fixed: Rows of a paper and a reviewer: those that the user gave, and those that stand.
        wanted: The number of reviewers of each paper.
        own_limits: Each reviewer's most papers; NaN for one who goes by the common load.
        papers: Their ids, for messages.
        reviewers: Their names, for messages.
        min_load: The fewest papers for a reviewer whose own limit is not lower.
    """

    allowed: np.ndarray
    fixed: np.ndarray
    wanted: np.ndarray
    own_limits: np.ndarray
    papers: pd.Index
    reviewers: pd.Index
    min_load: int = 0

    def choose_load(self, load: int | None) -> int:
        """Checks that a load can be met. With none, it takes the usual one or the least above."""
        wanted = load or self._usual_load()
        if wanted < self.min_load:
            raise InputError(
                f"--min-load {self.min_load} is above the load, {wanted}; raise --load"
            )
        self._require_no_plain_fault(wanted)
        least = self._least_load(wanted)
        if least is None or (load and least > load):
            raise self._why_impossible(wanted, least)
        return least

    def assign(self, scores: np.ndarray, load: int) -> np.ndarray:
        """The best pairs, with the fixed ones."""
        return np.concatenate([self.fixed, best_assignment(scores, self.constraints(load))])

    def minimums(self, load: int) -> np.ndarray:
        """Each reviewer's fewest papers."""
        return self.limits(load).clip(max=self.min_load)

    def limits(self, load: int) -> np.ndarray:
        """Each reviewer's most papers."""
        count = len(self.papers)
        return np.nan_to_num(self.own_limits, nan=min(load, count)).clip(max=count).astype(int)

    def constraints(self, load: int) -> "Constraints":
        """On what is left to assign beside the fixed pairs."""
        wanted = self.wanted - np.bincount(self.fixed[:, 0], minlength=len(self.papers))
        taken = self._fixed_loads()
        minimums = (self.minimums(load) - taken).clip(min=0)
        return Constraints(self.allowed, wanted, self.limits(load) - taken, minimums)

    def _fixed_loads(self) -> np.ndarray:
        return np.bincount(self.fixed[:, 1], minlength=len(self.reviewers))

    def _usual_load(self) -> int:
        """One more than an even share, which leaves the assignment some choice."""
        has_no_limit = np.isnan(self.own_limits)
        reviews_left = self.wanted.sum() - self.own_limits[~has_no_limit].sum()
        even_share = math.ceil(max(reviews_left, 0) / max(has_no_limit.sum(), 1))
        return max(
            even_share + 1, self.min_load, int(self._fixed_loads()[has_no_limit].max(initial=0))
        )

    def _least_load(self, start: int) -> int | None:
        """The lowest from `start` up that can be met, if any can. It is seldom far above."""
        low = high = start
        while not self._can_meet(high):
            if high >= len(self.papers):
                return None
            low = high + 1
            high = 2 * high - start + 1
        return low + bisect_left(range(low, high), True, key=self._can_meet)

    def _can_meet(self, load: int) -> bool:
        return self.constraints(load).can_be_met()

    def _require_no_plain_fault(self, load: int) -> None:
        """Refuses what needs no solver to find."""
        constraints = self.constraints(load)
        if (constraints.wanted < 0).any():
            is_over = constraints.wanted < 0
            raise InputError(
                f"more than {self.wanted[is_over].min()} reviewers are fixed for "
                f"{self._some_papers(is_over)}; "
                "fix fewer, or raise --per-paper"
            )
        if (constraints.limits < 0).any():
            names = some_names(self.reviewers[constraints.limits < 0].tolist())
            raise InputError(
                f"more papers are fixed or kept for {names} than their load allows; fix fewer, or "
                "raise --load or their own limit in the roster"
            )
        available = (self.allowed & (self.limits(load) > 0)).sum(1)
        is_short = available < constraints.wanted
        if is_short.any():
            possible = int((available + self.wanted - constraints.wanted)[is_short].min())
            fewer = f"set --per-paper {possible}, " if possible > 0 else ""
            raise InputError(
                f"fewer than {self.wanted[is_short].max()} of the {len(self.reviewers):,} "
                f"reviewers are free of conflict with {self._some_papers(is_short)}. "
                f"Add reviewers to the roster, {fewer}or shorten --coauthor-years"
            )

    def _why_impossible(self, load: int, enough: int | None) -> InputError:
        """`enough` is a load that would do, if there is one."""
        needed = int(self.wanted.sum())
        offered = int(self.limits(load).sum())
        lacking = self.constraints(load).shortfall()
        why = f"conflicts leave too few reviewers with room for {self._some_papers(lacking > 0)}"
        if offered < needed:
            why = (
                f"{len(self.papers):,} papers need {needed:,} reviews, and the "
                f"{len(self.reviewers):,} reviewers may take {offered:,}"
            )
        remedies = [f"Set --load {enough}" if enough else "Raise the limits in the roster"]
        if self.wanted.max() > 1:
            remedies.append("lower --per-paper")
        more_reviewers = max(math.ceil(lacking.sum() / load), lacking.max())
        remedies.append(f"or add at least {more_reviewers:,} to the roster")
        return InputError(f"no assignment is possible: {why}. {', '.join(remedies)}")

    def _some_papers(self, is_chosen: np.ndarray) -> str:
        return some_names(self.papers[is_chosen].tolist())


@dataclass(frozen=True)
class Constraints:
    """Who may review what, and how much.

    Attributes:
        allowed: Papers × reviewers.
        wanted: The number of reviewers that each paper must get.
        limits: The most papers that each reviewer may get.
        minimums: The fewest. They are met as far as any assignment can meet them.
    """

    allowed: np.ndarray
    wanted: np.ndarray
    limits: np.ndarray
    minimums: np.ndarray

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
        """How many reviewers each paper lacks in a maximum flow."""
        wanted = csr_array(self.wanted[None]).astype(np.int32)
        allowed = csr_array(self.allowed).astype(np.int32)
        limits = csr_array(self.limits[:, None]).astype(np.int32)
        empty = csr_array((1, 1), dtype=np.int32)
        capacities = block_array(
            [
                [empty, wanted, None, None],  # from the source to the papers
                [None, None, allowed, None],  # to the reviewers
                [None, None, None, limits],  # to the sink
                [empty, None, None, None],
            ],
            format="csr",
        )
        flow = maximum_flow(capacities, 0, capacities.shape[0] - 1).flow
        return self.wanted - flow[[0], 1 : 1 + len(self.wanted)].toarray()[0]


def best_assignment(scores: np.ndarray, constraints: Constraints) -> np.ndarray:
    """Rows of a paper and a reviewer. It must be possible to meet the constraints."""
    if not constraints.wanted.any():
        return np.zeros((0, 2), int)
    # Leaving a place empty costs more than any chain of exchanges can gain.
    penalty = (min(scores.shape) + 1) * (float(np.ptp(scores)) + 1) + float(np.abs(scores).max())
    is_untried = constraints.allowed & (constraints.limits > 0) & (constraints.wanted > 0)[:, None]
    count = int(constraints.wanted.max()) + SPARE_PAIRS
    prices = _guess_prices(scores, constraints)
    pairs = _gaining_pairs(scores, is_untried, np.full(len(scores), -np.inf), prices, count)
    if most := int(constraints.minimums.max()):  # some may be among no paper's best
        no_duals = np.where(constraints.minimums > 0, -np.inf, np.inf)
        no_prices = np.zeros(len(scores), np.float32)
        theirs = _gaining_pairs(scores.T, is_untried.T, no_duals, no_prices, most + SPARE_PAIRS)
        pairs = np.unique(np.concatenate([pairs, theirs[:, ::-1]]), axis=0)
    while True:
        is_untried[*pairs.T] = False
        is_chosen, paper_duals, prices = _solve_on_pairs(scores, constraints, pairs, penalty)
        more = _gaining_pairs(scores, is_untried, paper_duals, prices, SPARE_PAIRS)
        if not len(more):
            return np.unique(pairs[is_chosen], axis=0)
        pairs = np.concatenate([pairs, more])


def _guess_prices(scores: np.ndarray, constraints: Constraints) -> np.ndarray:
    """A reviewer whom too many papers want gets dearer. A good guess saves HiGHS a few rounds."""
    count = int(constraints.wanted.max())
    is_wanted = np.arange(count) < constraints.wanted[:, None]
    prices = np.zeros(scores.shape[1], np.float32)
    step_sizes = np.geomspace(1 / 4, 1 / 200, PRICE_ROUNDS**2) * scores.std()
    for steps in step_sizes.reshape(PRICE_ROUNDS, -1):
        shortlist = top_columns(scores, count + SHORTLIST, constraints.allowed, prices)
        values = np.take_along_axis(scores, shortlist, 1)
        values[~np.take_along_axis(constraints.allowed, shortlist, 1)] = -np.inf
        for step in steps:
            picks = np.take_along_axis(shortlist, top_columns(values - prices[shortlist], count), 1)
            loads = np.bincount(picks[is_wanted[:, : picks.shape[1]]], minlength=len(prices))
            prices += step * np.log((loads + 1) / (constraints.limits + 1))
            prices.clip(min=0, out=prices)
    return prices


def _gaining_pairs(
    scores: np.ndarray, among: np.ndarray, paper_duals: np.ndarray, prices: np.ndarray, count: int
) -> np.ndarray:
    """For each paper, the `count` pairs of most gain, as far as they gain anything."""
    best = top_columns(scores, count, among, prices)
    gains = np.take_along_axis(scores, best, 1) - prices[best] - paper_duals[:, None]
    is_gaining = (gains > TOLERANCE) & np.take_along_axis(among, best, 1)
    return np.column_stack([is_gaining.nonzero()[0], best[is_gaining]])


def top_columns(
    scores: np.ndarray, count: int, among: np.ndarray | None = None, prices: np.ndarray | int = 0
) -> np.ndarray:
    """The columns of each row's highest scores less prices, in order. Any not `among` are last."""
    count = min(count, scores.shape[1])
    step = max(1, PAIRS_AT_ONCE // scores.shape[1])
    columns = np.empty((len(scores), count), int)
    for start in range(0, len(scores), step):
        rows = slice(start, start + step)
        costs = np.where(True if among is None else among[rows], prices - scores[rows], np.inf)
        best = np.sort(np.argpartition(costs, count - 1)[:, :count])
        order = np.argsort(np.take_along_axis(costs, best, 1), kind="stable")
        columns[rows] = np.take_along_axis(best, order, 1)
    return columns


def _solve_on_pairs(
    scores: np.ndarray, constraints: Constraints, pairs: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which pairs are chosen, the papers' duals and the reviewers'.

    The variables are the pairs, each paper's empty places and what each reviewer lacks of
    their minimum. Those cost the `penalty`.
    """
    papers, reviewers = scores.shape
    count = len(pairs)
    ones = np.ones(count)
    of_papers = csr_array((ones, (pairs[:, 0], np.arange(count))), (papers, count))
    of_reviewers = csr_array((ones, (pairs[:, 1], np.arange(count))), (reviewers, count))
    bound = np.flatnonzero(constraints.minimums)
    slacks = papers + len(bound)
    rows = block_array(
        [
            [of_papers, eye_array(papers), None],
            [of_reviewers, None, None],
            [-of_reviewers[bound], None, -eye_array(len(bound))],
        ],
        format="csr",
    )
    result = linprog(
        np.append(-scores[*pairs.T].astype(float), np.full(slacks, penalty)),
        A_ub=rows[papers:],
        b_ub=np.append(constraints.limits, -constraints.minimums[bound]),
        A_eq=rows[:papers],
        b_eq=constraints.wanted,
        bounds=np.column_stack([np.zeros(count + slacks), np.append(ones, [np.inf] * slacks)]),
        method="highs-ipm",  # twice as fast as the simplex here, and it too ends on a vertex
        options={"presolve": False},
    )
    if not result.success:
        raise RuntimeError(f"HiGHS did not solve the assignment: {result.message}")
    prices = -result.ineqlin.marginals[:reviewers]
    prices[bound] += result.ineqlin.marginals[reviewers:]
    return result.x[:count] > 0.5, -result.eqlin.marginals, prices
