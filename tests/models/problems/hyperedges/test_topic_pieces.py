import itertools

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_array, random_array
from scipy.stats import wasserstein_distance
from sklearn.linear_model import Ridge

from softdhn.data.bins import Bins
from softdhn.models.problems.hyperedges.calibration import Calibration, homophily
from softdhn.models.problems.hyperedges.mixing import Mixing
from softdhn.models.problems.hyperedges.uncertainty import radii, squared_errors
from softdhn.models.problems.selection_bias import are_clustered
from softdhn.nn.hypergraph.additions import with_stand_ins, without_stand_ins
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.nn.networks.mix_dhn.features import FeatureBlock, ridge_predictions
from tests.samples import random_batch


def draws_from(shares, random):
    chosen = (random.rand(len(shares), 1) > shares.cumsum(1)[:, :-1]).sum(1)
    return np.eye(shares.shape[1])[chosen]


def all_unknown(degrees):
    """Each vertex has that many hyperedges of its own."""
    owners = np.arange(len(degrees)).repeat(degrees)
    cells = 1 / np.repeat(degrees, degrees), (owners, np.arange(len(owners)))
    unknown = csr_array(cells, (len(degrees), len(owners) + 1), dtype=np.float32)
    return Mixing(csr_array((len(degrees), 1)), unknown, np.zeros(len(degrees)))


@pytest.mark.parametrize("known", [0, 4, 200])
def test_the_regression_is_scikit_learns(known):
    random = np.random.RandomState(known)
    words, numbers = random_array((300, 5), density=0.1, rng=1).tocsr(), random.randn(300, 2)
    mean, scales = random.rand(5), random.rand(300, 1)
    targets, weights = random.randn(known, 3), random.rand(known, 3).round(1)
    mean_, scales_, *given = (torch.tensor(x).float() for x in (mean, scales, targets, weights))
    blocks = (
        (1, FeatureBlock(Matrix(words), mean_, scales_)),
        (0.04, FeatureBlock.from_matrix(Matrix(numbers))),
    )
    predicted = ridge_predictions(blocks, np.arange(known), *given, penalty=1.5)
    x = np.hstack([(words - mean) * scales, 0.2 * numbers])
    for column, own in enumerate(predicted.T):
        ridge = Ridge(1.5, fit_intercept=False)
        rows = x[:known], targets[:, column], weights[:, column]
        np.testing.assert_allclose(own, ridge.fit(*rows).predict(x) if known else 0, atol=2e-3)


def test_dampened_rows_are_signed_roots_of_length_one():
    dampened = Matrix(csr_array(np.array([[9.0, 0, -16], [0, 0, 0]]))).dampened()
    np.testing.assert_allclose(dampened.dense(), [[0.6, 0, -0.8], [0, 0, 0]], atol=1e-6)


def test_stand_ins_are_ordinary_vertices_and_come_off_again():
    def content(graph):
        return graph.incidence.toarray(), graph.vertex_degrees, *graph.hyperedge_degrees

    plain = random_batch().hypergraph
    dense = np.vstack([np.eye(plain.hyperedge_count), plain.incidence.toarray()])
    built = Hypergraph.from_pairs(*dense.shape, dense.nonzero(), plain.links.nonzero())
    np.testing.assert_equal(content(with_stand_ins(plain)), content(built))
    np.testing.assert_equal(content(without_stand_ins(built)), content(plain))


@pytest.mark.parametrize("distortion", [0.5, 1, 4])
def test_calibration_undoes_a_temperature(distortion):
    random = np.random.RandomState(0)
    right = random.dirichlet([0.5] * 4, 4000)
    topics, prior = torch.tensor(draws_from(right, random)), torch.full((4,), 0.25).double()
    distorted = torch.tensor(distortion * np.log(right)).softmax(1)
    calibration = Calibration.fitted(distorted, topics, prior)
    assert calibration.inverse_temperature == pytest.approx(1 / distortion, rel=0.08)
    checked = calibration.checked(calibration.applied(distorted, prior), topics, 0)
    assert (checked.error_scale, checked.level) == pytest.approx((1, 0.9), abs=0.04)


def test_a_calibration_is_stored_under_the_keys_of_the_releases():
    state = {"count": 9, "power": 2, "doubt": 0.1, "error_scale": 3, "level": 0.95, "loyalty": 0.4}
    restored = Calibration.from_state(state)
    assert (restored.inverse_temperature, restored.smoothing, restored.homophily) == (2, 0.1, 0.4)
    assert restored.state() == state | {"novelty": 0}
    assert Calibration.from_state({}) == Calibration()


def test_overconfident_shares_get_a_larger_error_and_wider_radii():
    shares = torch.tensor([[0.95, 0.05]]).double().expand(1000, 2)
    topics = torch.eye(2).double()[(torch.arange(1000) < 200).long()]
    checked = Calibration().checked(shares, topics, 0)
    assert checked.error_scale == pytest.approx((0.8 * 0.005 + 0.2 * 1.805) / 0.095, rel=0.02)
    found = radii(all_unknown([1]), shares[:2].float().numpy(), checked, Bins(["a", "b"]))
    assert found == pytest.approx([0.95], abs=1e-4)


@pytest.mark.parametrize("kappa", [0, 0.5, 1])
def test_homophily_is_the_agreement_above_chance(kappa):
    random = np.random.RandomState(0)
    usual = random.randint(3, size=2000).repeat(3)
    topics = np.where(random.rand(6000) < kappa**0.5, usual, random.randint(3, size=6000))
    incidence = (all_unknown([3] * 2000).unknown[:, :-1] > 0).astype(float)
    assert homophily(incidence, csr_array(np.eye(3)[topics])) == pytest.approx(kappa, abs=0.04)


@pytest.mark.parametrize("positions", [None, [0, 1, 4]])
def test_errors_and_radii_of_independent_topics_against_every_outcome(positions):
    degrees = [1, 2, 3, 4] * 8
    shares = np.random.RandomState(0).dirichlet([1] * 3, sum(degrees) + 1).astype(np.float32)
    mixing, calibration = all_unknown(degrees), Calibration(count=99, level=0.9, homophily=0)
    found = radii(mixing, shares, calibration, Bins(list("abc"), positions))
    outcomes = []
    for vertex, own in enumerate(np.split(shares, np.cumsum(degrees))[:-1]):
        for topics in itertools.product(range(3), repeat=len(own)):
            predicted, true = own.mean(0), np.eye(3)[list(topics)].mean(0)
            w1 = np.abs(predicted - true).sum() / 2
            w1 = wasserstein_distance(positions, positions, predicted, true) if positions else w1
            values = (
                np.square(predicted - true).sum(),
                w1 <= found[vertex],
                w1 < found[vertex] - 0.01,
            )
            outcomes.append((vertex, *(own[range(len(own)), topics].prod() * np.array(values))))
    squared, within, well_within = pd.DataFrame(outcomes).groupby(0).sum().to_numpy().T
    well_known = Calibration(count=10**9, homophily=0)
    np.testing.assert_allclose(squared_errors(mixing, shares, well_known), squared, rtol=1e-4)
    assert within.min() > 0.8 and well_within.mean() < 0.9 < within.mean()


def test_an_uncalibrated_radius_is_the_worst_case():
    bins, shares = Bins(["a", "b"], [1, 5]), np.full((3, 2), 0.5, np.float32)
    assert radii(all_unknown([2]), shares, Calibration(), bins) == pytest.approx([4])


@pytest.mark.parametrize("count", [1, 60, 300, 590])
def test_only_known_hyperedges_that_keep_together_are_clustered(count):
    """Neighbours in number share members, as papers of the same years do."""
    random = np.random.default_rng(count)
    papers = np.arange(600).repeat(3)
    people = papers // 2 + random.integers(8, size=len(papers))
    hypergraph = Hypergraph.from_pairs(310, 600, (people, papers), (papers[:0], papers[:0]))
    assert not any(are_clustered(hypergraph, random.permutation(600)[:count]) for _ in range(50))
    assert are_clustered(hypergraph, np.arange(count)) == (count > 1)


def test_both_ways_of_drawing_give_the_same_radii(monkeypatch):
    degrees = [1, 2, 3, 7, 20] * 8
    shares = np.random.RandomState(0).dirichlet([0.5] * 4, sum(degrees) + 1).astype(np.float32)
    calibration = Calibration(count=50, level=0.9, novelty=0.05)
    arguments = all_unknown(degrees), shares, calibration, Bins(list("abcd"))
    by_comparing = radii(*arguments)
    monkeypatch.setattr("softdhn.models.problems.hyperedges.uncertainty.FEW_BINS", 0)
    assert radii(*arguments).tolist() == by_comparing.tolist()
