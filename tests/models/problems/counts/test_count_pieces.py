import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_hypergeom

from softdhn.models.problems.counts.fitted_regression import left_out, subsampled
from softdhn.models.problems.counts.observations import Observations, sampled
from softdhn.models.problems.counts.regression import Baseline, _Fitter
from softdhn.models.problems.counts.summaries import Summaries
from tests.models.problems.counts.samples import STARS, generated_ratings, rated


def summaries_of(members):
    observed = Observations.from_dataset(rated(members))
    return Summaries(observed, np.zeros((observed.shape[0], 0)), np.full(5, 0.2), STARS.tolist())


def test_a_draw_is_hypergeometric():
    counts, random = np.array([5, 0, 1, 12, 3]), np.random.RandomState(0)
    draws = np.array([sampled(counts, 8, random) for _ in range(2000)])
    assert (draws.sum(1) == 8).all()
    assert (draws <= counts).all()
    np.testing.assert_allclose(draws.mean(0), multivariate_hypergeom.mean(counts, 8), atol=0.08)
    np.testing.assert_allclose(np.cov(draws.T), multivariate_hypergeom.cov(counts, 8), atol=0.1)


def test_a_rating_does_not_help_to_predict_itself():
    members = generated_ratings()[0]
    members = members.assign(hyperedge=members["hyperedge"].astype(str))
    members = members.sort_values(["vertex", "hyperedge"], ignore_index=True)
    rows = np.arange(len(members))
    before = left_out(summaries_of(members), rows).inputs
    changed = members.copy()
    changed.loc[row := members["rating"].argmax(), "rating"] = 1
    moved = np.abs(left_out(summaries_of(changed), rows).inputs - before)[:, 0]
    fellows = (members["vertex"] == members["vertex"][row]) & (rows != row)
    assert moved[row] < 0.02 * moved[fellows].min()


def test_subsampled_cases_see_the_observations_just_before_them():
    summaries = summaries_of(generated_ratings(most=50)[0])
    sample = summaries.sample(10_000, random := np.random.RandomState(0))
    cases, vertices = subsampled(summaries, sample, random), summaries.observed.vertices[sample]
    assert 0.1 < np.mean(cases.others < summaries.observed.per_vertex[vertices] - 1) < 0.7
    for place in range(0, len(sample), 7):
        own = np.flatnonzero(vertices == vertices[place])
        seen = sample[np.roll(own, own[0] - place)[::-1][: int(cases.others[place])]]
        summary = summaries.from_sums(
            summaries.terms(seen).sum(0, keepdims=True), vertices[[place]]
        )
        np.testing.assert_allclose(cases.inputs[place], summary[0], atol=1e-5)
        assert cases.alike[place] == (summaries.observed.bins[seen] == cases.bins[place]).sum()


def test_the_regressions_gradient():
    summaries = summaries_of(generated_ratings(items=30)[0])
    cases = left_out(summaries, np.arange(len(summaries.observed.bins)))
    fitter = _Fitter(cases, summaries.prior, summaries.scores)
    point = fitter.start + np.random.RandomState(0).randn(len(fitter.start)) / 30
    given = fitter.prepared(cases), 10.0
    numeric = approx_fprime(point, lambda at: fitter.loss(at, *given)[0], 1e-4)
    np.testing.assert_allclose(fitter.loss(point, *given)[1], numeric, atol=5e-3)


@pytest.mark.parametrize("strength", [0.5, 8])
def test_the_baseline_finds_the_strength_of_a_dirichlet(strength):
    random = np.random.RandomState(0)
    truths = random.dirichlet(strength * np.array([0.5, 0.3, 0.2]), 3000)
    counts = np.array([random.multinomial(6, truth) for truth in truths])
    observed = Observations(counts.shape, *counts.nonzero(), counts[counts > 0])
    assert Baseline.fit(observed).strength == pytest.approx(strength, rel=0.15)
