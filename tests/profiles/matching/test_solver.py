import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from softdhn import InputError
from softdhn.profiles.matching import solver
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
        b_eq=np.full(papers, per_paper),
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
    return scores, Demand(allowed, fixed, int(per_paper), own, *names), int(load)


def test_the_total_is_that_of_the_full_linear_program(monkeypatch):
    monkeypatch.setattr(solver, "PRICE_ROUNDS", 2)
    monkeypatch.setattr(solver, "SPARE_PAIRS", 1)  # so that small cases take several rounds
    monkeypatch.setattr(solver, "SHORTLIST", 2)
    solved = 0
    for scores, demand, load in map(random_case, range(80)):
        limits = np.nan_to_num(demand.own_limits, nan=load)
        expected = full_program(scores, demand.allowed, demand.fixed, demand.per_paper, limits)
        if expected is None:
            with pytest.raises(InputError):
                demand.choose_load(load)
            continue
        chosen = np.zeros(scores.shape, int)
        np.add.at(chosen, tuple(demand.assign(scores, demand.choose_load(load)).T), 1)
        assert (chosen * scores).sum() == pytest.approx(expected, abs=1e-4)
        assert (chosen.sum(1) == demand.per_paper).all()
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
                total = full_program(scores, demand.allowed, demand.fixed, demand.per_paper, limits)
                assert (total is not None) == can_be_met
            assert demand.choose_load(None) >= load
            proposed += 1
    assert proposed > 10
