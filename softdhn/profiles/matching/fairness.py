"""Raising the worst-served papers, which is the aim of FairFlow (Kobren et al. 2019).

A paper's service is the mean score of its reviewers. The highest minimum is hard to find, so only a
small case gets an integer program. Then, in a case of any size, the worst-served papers take better
reviewers from papers that stay better off than they were.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array, hstack

from softdhn.profiles.matching.solver import Demand

WORST_SHARE = 0.1  # of the papers are raised; to even out the rest would cost more than it gains
LEAST_GAIN = 1e-4  # smaller steps are not worth an exchange, and would be very many
# These bound the time. They are counts, so that the result does not depend on the machine.
MOST_EXACT_PAIRS = 600
MILP_OPTIONS = {"node_limit": 500, "mip_rel_gap": 0.005}
WISHES = 30  # the better reviewers that a paper asks for


def services(scores: np.ndarray, pairs: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each paper, the sum of its pairs' scores over the number of reviewers that it wants."""
    return np.bincount(pairs[:, 0], scores[*pairs.T], len(wanted)) / wanted


def fair_assignment(scores: np.ndarray, demand: Demand, load: int, pairs: np.ndarray) -> np.ndarray:
    """Improves on `pairs`, which `demand.assign` gave. The fixed ones stay."""
    exchanges = _Exchanges(scores, demand, load, pairs[len(demand.fixed) :])
    if len(exchanges.pairs) and exchanges.allowed.sum() <= MOST_EXACT_PAIRS:
        exchanges = _Exchanges(scores, demand, load, exchanges.by_integer_program())
    while exchanges.raise_the_worst():
        pass
    return np.concatenate([demand.fixed, exchanges.pairs])


class _Exchange(NamedTuple):
    """New reviewers for one or two rows of the pairs, and what the total gains by that."""

    gain: float
    reviewers: dict[int, int]


class _Exchanges:
    """The pairs that may move, with the services and the loads that follow from them."""

    def __init__(self, scores: np.ndarray, demand: Demand, load: int, pairs: np.ndarray) -> None:
        constraints = demand.constraints(load)
        self.pairs = pairs.copy()
        self.allowed = demand.allowed & (constraints.limits > 0) & (constraints.wanted > 0)[:, None]
        self._scores = scores
        self._counts = demand.wanted
        self._open_places = constraints.wanted
        self._limits = constraints.limits
        self._loads = np.bincount(pairs[:, 1], minlength=len(self._limits))
        self._minimums = np.minimum(constraints.minimums, self._loads)
        self._fixed_services = services(scores, demand.fixed, demand.wanted)
        self._services = self._fixed_services + services(scores, pairs, demand.wanted)
        self._is_free = self.allowed.copy()
        self._is_free[*pairs.T] = False

    def by_integer_program(self) -> np.ndarray:
        """The pairs with the highest minimum, and of those with the highest total."""
        papers, reviewers = self.allowed.nonzero()
        count = len(papers)
        values = self._scores[papers, reviewers].astype(float)
        open_papers = np.flatnonzero(self._open_places)

        def sums(owners: np.ndarray, size: int, weights: np.ndarray) -> csr_array:
            return csr_array((weights, (owners, np.arange(count))), (size, count + 1))

        # The last variable is the minimum.
        above = sums(papers, len(self._counts), values / self._counts[papers])[open_papers]
        above = hstack([above[:, :count], -np.ones((len(open_papers), 1))])
        places = self._open_places
        rows = [
            LinearConstraint(sums(papers, len(places), np.ones(count)), places, places),
            LinearConstraint(
                sums(reviewers, len(self._limits), np.ones(count)), self._minimums, self._limits
            ),
            LinearConstraint(above, -self._fixed_services[open_papers], np.inf),
        ]
        best = self.pairs
        floor = self._services[open_papers].min()
        for gains in (np.append(np.zeros(count), 1), np.append(values, 0)):
            result = milp(
                -gains,
                constraints=rows,
                integrality=np.append(np.ones(count), 0),
                bounds=Bounds(np.append(np.zeros(count), floor - 1e-6), [*[1] * count, np.inf]),
                options=dict(MILP_OPTIONS),
            )
            if result.x is not None:
                best = np.column_stack([papers, reviewers])[result.x[:count] > 0.5]
                floor = result.x[count]
        return best

    def raise_the_worst(self) -> bool:
        """Makes an exchange for each of the worst-served papers that has one. Says if any had."""
        papers = np.flatnonzero(self._open_places)
        if not len(papers):
            return False
        level = np.quantile(self._services[papers], WORST_SHARE)
        has_changed = False
        for paper in papers[np.argsort(self._services[papers], kind="stable")]:
            if self._services[paper] > level:
                break
            rows = np.flatnonzero(self.pairs[:, 0] == paper).tolist()
            if exchanges := [each for row in rows for each in self._exchanges_for(row)]:
                for row, reviewer in max(exchanges, key=lambda each: each.gain).reviewers.items():
                    self._move(row, reviewer)
                has_changed = True
        return has_changed

    def _exchanges_for(self, row: int) -> list[_Exchange]:
        """The cheapest ways to give a row a better reviewer: one with room, or another paper's."""
        paper, own = self.pairs[row]
        gains = np.where(self._is_free[paper], self._scores[paper] - self._scores[paper, own], 0)
        wishes = np.argsort(-gains, kind="stable")[:WISHES]
        wishes = wishes[gains[wishes] > LEAST_GAIN * self._counts[paper]]
        has_room = (self._loads < self._limits) & (self._loads[own] > self._minimums[own])
        found = [_Exchange(gains[each], {row: each}) for each in wishes[has_room[wishes]][:1]]

        rows = np.flatnonzero(np.isin(self.pairs[:, 1], wishes))
        givers, given = self.pairs[rows].T
        has_room[own] = True
        spare = np.flatnonzero(has_room)
        block = np.ix_(givers, spare)
        offers = np.where(self._is_free[block], self._scores[block], -np.inf)
        losses = self._scores[givers, given] - offers.max(1)
        left = self._services[givers] - losses / self._counts[givers]
        totals = np.where(left > self._services[paper] + LEAST_GAIN, gains[given] - losses, -np.inf)
        if np.isfinite(totals).any():
            best = totals.argmax()
            moves = {row: given[best], rows[best]: spare[offers[best].argmax()]}
            found.append(_Exchange(totals[best], moves))
        return found

    def _move(self, row: int, reviewer: int) -> None:
        paper, before = self.pairs[row]
        gain = float(self._scores[paper, reviewer]) - float(self._scores[paper, before])
        self._services[paper] += gain / self._counts[paper]
        self._loads[[before, reviewer]] += -1, 1
        self._is_free[paper, [before, reviewer]] = True, False
        self.pairs[row, 1] = reviewer
