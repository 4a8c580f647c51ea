from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from softdhn import InputError
from softdhn.profiles.matching import fairness, solver
from softdhn.profiles.matching.solver import Demand


def full_program(scores, allowed, fixed, per_paper, limits):
    """Over every pair, by the simplex method. None if it cannot be met."""
    papers, reviewers = scores.shape
    low = np.zeros(scores.shape)
    low[*fixed.T] = 1
    result = linprog(
        -scores.ravel(),
        A_ub=np.tile(np.eye(reviewers), papers),
        b_ub=limits,
        A_eq=np.eye(papers).repeat(reviewers, 1),
        b_eq=per_paper,
        bounds=np.column_stack([low.ravel(), np.maximum(low, allowed).ravel()]),
        method="highs-ds",
    )
    return -result.fun if result.success else None


def random_case(seed):
    draws = np.random.default_rng(seed)
    papers, reviewers, per_paper = (
        draws.integers(1, 20),
        draws.integers(2, 25),
        draws.integers(1, 4),
    )
    # Some reviewers are liked by all, and coarse scores give many ties.
    scores = draws.normal(size=(papers, reviewers)) + 2 * draws.normal(size=reviewers)
    scores = scores.round(draws.choice([0, 5])).astype(np.float32)
    allowed = draws.random(scores.shape) > draws.choice([0, 0.2, 0.5])
    fixed = np.argwhere(draws.random(scores.shape) < draws.choice([0, 0.02]))
    allowed[*fixed.T] = False
    own = np.where(draws.random(reviewers) < 0.3, draws.integers(0, 5, reviewers), np.nan)
    names = [pd.Index(map(str, range(count))) for count in scores.shape]
    load = max(1, -(-papers * per_paper // reviewers) + draws.integers(-1, 2))
    return scores, Demand(allowed, fixed, np.full(papers, per_paper), own, *names), int(load)


def test_the_total_is_that_of_the_full_linear_program(monkeypatch):
    monkeypatch.setattr(solver, "PRICE_ROUNDS", 2)
    monkeypatch.setattr(solver, "SPARE_PAIRS", 1)  # so that small cases take several rounds
    monkeypatch.setattr(solver, "SHORTLIST", 2)
    solved = 0
    for scores, demand, load in map(random_case, range(80)):
        limits = np.nan_to_num(demand.own_limits, nan=load)
        expected = full_program(scores, demand.allowed, demand.fixed, demand.wanted, limits)
        if expected is None:
            with pytest.raises(InputError):
                demand.choose_load(load)
            continue
        chosen = np.zeros(scores.shape, int)
        np.add.at(chosen, tuple(demand.assign(scores, demand.choose_load(load)).T), 1)
        assert (chosen * scores).sum() == pytest.approx(expected, abs=1e-4)
        assert (chosen.sum(1) == demand.wanted).all()
        assert (chosen.sum(0) <= limits).all()
        assert (chosen[*demand.fixed.T] == 1).all()
        chosen[*demand.fixed.T] = 0
        assert (chosen <= demand.allowed).all()
        solved += 1
    assert 30 < solved < 70


def test_the_load_that_an_error_proposes_is_the_least_that_will_do():
    proposed = 0
    for scores, demand, _ in map(random_case, range(40)):
        try:
            demand.choose_load(1)
        except InputError as error:
            if "Set --load" not in str(error):
                continue
            load = int(str(error).split("Set --load ")[1].split(",")[0])
            for each, can_be_met in ((load - 1, False), (load, True)):
                limits = np.nan_to_num(demand.own_limits, nan=each)
                total = full_program(scores, demand.allowed, demand.fixed, demand.wanted, limits)
                assert (total is not None) == can_be_met
            assert demand.choose_load(None) >= load
            proposed += 1
    assert proposed > 10


def small_case(seed):
    """Its scores, its demand, and by brute force every assignment that meets that at load 3."""
    draws = np.random.default_rng(seed)
    scores = (draws.random((5, 4)) ** 2 * draws.uniform(0.3, 1, 4)).astype(np.float32)
    allowed = draws.random(scores.shape) > 0.1
    wanted = draws.integers(1, 3, 5)
    fixed = np.argwhere(allowed)[: seed % 2]
    names = [pd.Index(map(str, range(count))) for count in scores.shape]
    choices = (combinations(np.flatnonzero(row), n) for row, n in zip(allowed, wanted, strict=True))
    every = []
    for choice in product(*choices):
        chosen = np.array([np.bincount(own, minlength=4) for own in choice])
        loads = chosen.sum(0)
        if loads.max() <= 3 and loads.min() >= seed % 3 and chosen[*fixed.T].all():
            every.append(chosen)
    allowed[*fixed.T] = False
    return (
        scores,
        Demand(allowed, fixed, wanted, np.full(4, np.nan), *names, seed % 3),
        np.array(every),
    )


def as_matrix(pairs, every):
    chosen = np.zeros(every.shape[1:], int)
    np.add.at(chosen, tuple(pairs.T), 1)
    assert (every == chosen).all((1, 2)).any()
    return chosen


@pytest.mark.parametrize("seed", range(18))
def test_the_best_total_and_the_best_minimum_are_those_of_brute_force(seed, monkeypatch):
    monkeypatch.setattr(solver, "SPARE_PAIRS", 1)
    scores, demand, every = small_case(seed)
    pairs = demand.assign(scores, 3)
    if not len(every):
        assert np.bincount(pairs[:, 1], minlength=4).min() < demand.min_load
        return
    assert (as_matrix(pairs, every) * scores).sum() == pytest.approx(
        (every * scores).sum((1, 2)).max()
    )

    def worst(chosen):
        return ((chosen * scores).sum(-1) / demand.wanted).min(-1)

    fair = as_matrix(fairness.fair_assignment(scores, demand, 3, pairs), every)
    assert worst(fair) >= 0.99 * worst(every).max()
    monkeypatch.setattr(fairness, "MOST_EXACT_PAIRS", 0)
    by_exchanges = as_matrix(fairness.fair_assignment(scores, demand, 3, pairs), every)
    assert worst(by_exchanges) >= worst(as_matrix(pairs, every))


def test_exchanges_raise_the_worst_of_a_large_case_within_its_bounds():
    draws = np.random.default_rng(0)
    scores = (draws.random((120, 40)) * draws.random(40) ** 2).astype(np.float32)
    allowed = draws.random(scores.shape) > 0.1
    names = [pd.Index(map(str, range(count))) for count in scores.shape]
    demand = Demand(allowed, np.zeros((0, 2), int), np.full(120, 3), np.full(40, np.nan), *names, 5)
    best = demand.assign(scores, 10)
    fair = fairness.fair_assignment(scores, demand, 10, best)
    before, after = (np.bincount(pairs[:, 0], scores[*pairs.T]) for pairs in (best, fair))
    assert after.min() > 2 * before.min()
    assert after.sum() > 0.9 * before.sum()
    assert allowed[*fair.T].all()
    assert len(np.unique(fair, axis=0)) == 360
    assert set(np.bincount(fair[:, 1])) <= set(range(5, 11))
