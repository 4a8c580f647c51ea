import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from softdhn import dataset_from_frames
from softdhn.data.encoders.features import learn_features
from softdhn.experiments.bound import BoundSettings, Filter, Samples, Stability, study_bound
from tests.samples import root_normalised, row_normalised, small_frames

DATASET = dataset_from_frames(**small_frames())


def test_a_case_worked_out_by_hand():
    stability = Stability(lr=0.1, steps=3, bins=3, diameter=2, largest_row=2)
    # Each step multiplies by 1 + 3/2 · 0.1 · 2 · 1/2 · 4 = 1.6.
    beta = 0.1 * 3 * 0.5 * 4 * 4 / (2 * 50) * (1 + 1.6 + 2.56)
    assert math.exp(stability.log_beta(50)) == pytest.approx(beta) == pytest.approx(0.12384)
    # With δ = 1/e, the root is √(1 / 100).
    bound = 2 * 0.12384 + (200 * 0.12384 + 2) * 0.1
    assert math.exp(stability.log_bound(50, 1 / math.e)) == pytest.approx(bound)


@pytest.mark.parametrize(("lr", "steps"), [(1e-15, 1), (0.1, 3), (1, 10**6)])
def test_beta_falls_as_one_over_m_and_never_overflows(lr, steps):
    stability = Stability(lr, steps, bins=7, diameter=6, largest_row=3)
    assert stability.log_beta(10) - stability.log_beta(1000) == pytest.approx(math.log(100))
    assert stability.log_beta(10) < stability.log_bound(10, 0.05) < math.inf


@pytest.mark.parametrize("name", ["gcn", "hgnn", "dhn"])
def test_the_norm_and_the_rows_are_those_of_the_dense_filter(name):
    structure, features = DATASET.hypergraph, learn_features(DATASET, "shares")[1]
    incidence, links = (
        torch.from_numpy(m.toarray()) for m in (structure.incidence, structure.links)
    )
    linked = root_normalised((links + links.T).clamp(max=1) + torch.eye(150))
    half = incidence / incidence.sum(1, keepdim=True).sqrt()
    dense, x = {
        "gcn": (row_normalised(incidence) @ linked, features.hyperedges),
        "hgnn": (half / incidence.sum(0).clamp(min=1) @ half.T, features.vertices),
        "dhn": (incidence @ linked @ linked, features.hyperedges),
    }[name]
    chosen, filtered = Filter.from_dataset(name, DATASET), dense @ x.dense()
    rows, largest = chosen.rows(np.array([5, 2]))
    assert chosen.norm() == pytest.approx(np.linalg.norm(dense, 2), rel=1e-4)
    assert largest == pytest.approx(filtered.norm(dim=1).max().item(), rel=1e-4)
    np.testing.assert_allclose(rows, filtered[[5, 2]], atol=1e-5)


@pytest.mark.parametrize("update", ["gradient", "modified"])
def test_training_is_sgd_on_w1_or_on_equation_13(update):
    random, draws = np.random.RandomState(0), np.array([[0, 2, 2, 1, 0]])
    samples = Samples(random.randn(3, 2), random.dirichlet([1] * 4, 3), np.array([1, 0.5, 2]))
    theta = torch.tensor(samples.start(), dtype=torch.float64, requires_grad=True)
    for x, y in zip(*(torch.tensor(each[draws[0]]) for each in samples[:2]), strict=True):
        z = (x @ theta).softmax(0)
        w1 = (z - y).cumsum(0)[:-1].abs() @ torch.tensor(samples.gaps)
        step = torch.autograd.grad(w1, theta)[0] if update == "gradient" else -x.outer(z) * w1
        theta.data -= 0.3 * step.detach()
    np.testing.assert_allclose(samples.trained(draws, 0.3, update)[0], theta.data, atol=1e-5)


def test_where_the_bound_says_something_the_measurements_obey_it():
    settings = BoundSettings(filter="hgnn", update="modified", lr=0.002, steps=200, labels=[10, 50])
    table = study_bound(DATASET, settings).table
    assert not table["vacuous"].any()
    assert (table["measured_beta"] > 0).all()
    assert (table["measured_beta"] < 10 ** table["log10_beta"]).all()
    assert (table["gap"] < 10 ** table["log10_bound"]).all()
    margin = 2 * math.sqrt(math.log(20) / (2 * 30))
    assert (table["holdout_bound"] - table["test_w1"]).tolist() == pytest.approx([margin] * 2)


@pytest.mark.draws
def test_the_command_says_that_it_is_vacuous_and_the_gap_falls(softdhn_cli, refused, folder, store):
    command = ["bound", "--data.dataset", folder, "--steps", 300, "--out", "out"]
    assert "vacuous at 3, 50 labels" in softdhn_cli(*command, "--labels", 50, 3)
    few, many = pd.read_csv("out/bound.csv")["gap"]
    assert few > 2 * many
    assert Path("out/bound.png").read_bytes().startswith(b"\x89PNG")
    assert [run.info.status for run in store.search_runs(["1"])] == ["FINISHED"]
    assert "up to 59" in refused(*command, "--labels", 60)
    assert "delta" in refused(*command, "--delta", 1)
