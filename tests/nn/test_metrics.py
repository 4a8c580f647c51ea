import numpy as np
import ot
import pytest
import torch
import torchmetrics
from scipy.spatial import distance
from scipy.stats import entropy

import softdhn
from softdhn import ordinal_cost, uniform_cost
from softdhn.nn import metrics as classes
from softdhn.nn.measures import measures, top_bin_accuracy, wasserstein
from softdhn.nn.networks.prior import class_prior
from softdhn.training.fit import Fit
from tests.nn.devices import deterministic, every_device

RANDOM = np.random.RandomState(0)
PREDICTED = RANDOM.dirichlet([1] * 4, 20)
TRUE = RANDOM.multinomial(3, [0.25] * 4, 20) / 3
ORACLES = {
    "mse_x100": lambda z, y: 100 * distance.sqeuclidean(z, y) / 4,
    "w1": lambda z, y: ot.emd2(z, y, 1 - np.eye(4)),
    "total_variation": lambda z, y: distance.cityblock(z, y) / 2,
    "kl": lambda z, y: entropy(y, z),
    "chebyshev": distance.chebyshev,
    "clark": lambda z, y: np.sqrt((((z - y) / (z + y)) ** 2).sum()),
    "canberra": distance.canberra,
    "cosine": lambda z, y: 1 - distance.cosine(z, y),
    "intersection": lambda z, y: 1 - distance.braycurtis(z, y),
    "top_bin_accuracy": lambda z, y: y[z.argmax()] == y.max(),
}
ORACLES["accuracy"] = ORACLES["top_bin_accuracy"]


@pytest.mark.parametrize(("name", "measure"), measures(uniform_cost(4, 2) - 1).items())
def test_each_measure_matches_an_oracle(name, measure):
    expected = np.fromiter(map(ORACLES[name], PREDICTED, TRUE), float)
    assert measure(torch.tensor(PREDICTED), torch.tensor(TRUE)).tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    "cost", [uniform_cost(4, 19), ordinal_cost([0, 1, 1.5, 4]), torch.tensor(RANDOM.rand(4, 4))]
)
def test_w1_is_exact_transport(cost):
    expected = [ot.emd2(z, y, cost.numpy()) for z, y in zip(PREDICTED, TRUE, strict=True)]
    got = wasserstein(cost)(torch.tensor(PREDICTED), torch.tensor(TRUE))
    assert got.tolist() == pytest.approx(expected)


@every_device
def test_a_collection_gives_the_weighted_mean_however_the_rows_are_batched(device):
    metrics = softdhn.histogram_metrics(1 - torch.eye(4, device=device), "val/").to(device)
    weights = RANDOM.rand(20)
    for rows in np.array_split(np.arange(20), [1, 1, 13]):
        metrics.update(
            *(torch.tensor(each[rows], device=device) for each in (PREDICTED, TRUE, weights))
        )
    expected = {
        f"val/{name}": np.average(list(map(oracle, PREDICTED, TRUE)), weights=weights)
        for name, oracle in ORACLES.items()
    }
    assert {name: float(y) for name, y in metrics.compute().items()} == pytest.approx(expected)


@every_device
def test_the_metrics_of_counts_are_means_over_single_observations(device):
    positions = np.array([0, 1, 1.5, 4])
    cost = ordinal_cost(positions)
    names = ["rps", "accuracy", "log_loss"]
    metrics = classes.metric_collection(names, cost, of_counts=True).to(device)
    with deterministic():
        scores = metrics(torch.tensor(PREDICTED, device=device), torch.tensor(TRUE, device=device))
    assert list(scores) == names

    rows, bins = np.divmod(np.arange(80).repeat((3 * TRUE).round().astype(int).ravel()), 4)
    errors = (PREDICTED[rows] - np.eye(4)[bins]).cumsum(1)[:, :-1]
    assert float(scores["rps"]) == pytest.approx(np.mean(errors**2 @ np.diff(positions) / 4))
    assert float(scores["accuracy"]) == pytest.approx(np.mean(PREDICTED[rows].argmax(1) == bins))
    assert float(scores["log_loss"]) == pytest.approx(-np.log(PREDICTED[rows, bins]).mean())


def test_a_metric_class_needs_no_formula_to_be_handed_to_it():
    predicted, true = torch.tensor([[0.75, 0.25]]), torch.tensor([[1.0, 0]])
    assert classes.MeanSquaredError()(predicted, true) == 6.25
    assert classes.Wasserstein(ordinal_cost([0, 2]))(predicted, true) == 0.5


def test_a_metric_stays_on_the_cpu_when_its_model_moves_to_a_device_without_float64(monkeypatch):
    """The meta device stands in for a Mac's GPU."""
    assert torch.nn.Sequential(classes.Cosine()).to("meta")[0].sums.is_meta
    monkeypatch.setattr(classes, "float64_device", lambda _: torch.device("cpu"))
    assert torch.nn.Sequential(classes.Cosine()).to("meta")[0].sums.is_cpu


def test_each_metric_knows_its_label_and_which_way_is_better():
    perfect, guessed = (softdhn.histogram_metrics(1 - torch.eye(4)) for _ in range(2))
    best, worse = perfect(*[torch.tensor(TRUE)] * 2), guessed(*map(torch.tensor, (PREDICTED, TRUE)))
    for name, metric in perfect.items():
        assert isinstance(metric, torchmetrics.Metric)
        assert metric.higher_is_better == (best[name] > worse[name])
    assert perfect["w1"].label == "W₁"
    with pytest.raises(ValueError, match=r"got \(4,\) and \(4,\)"):
        perfect.update(torch.ones(4), torch.ones(4))


@pytest.mark.parametrize(("method", "main"), [("kl-dhn", "mse_x100"), ("gae", "auc")])
def test_the_modules_score_through_torchmetrics(folder, monkeypatch, method, main):
    options = {"method": method, "data.dataset": str(folder)}
    fit = Fit.from_options(options)
    assert isinstance(fit.module.metrics, torchmetrics.MetricCollection)
    monkeypatch.setattr(type(fit.module.metrics[main]), "compute", lambda _: torch.tensor(0.125))
    fit = Fit.from_options(options)  # a metric binds its `compute` when it is made
    assert fit.evaluate("test")[f"test/{main}"] == 0.125


def test_bins_empty_on_either_side_are_finite():
    predicted, true = torch.tensor([[1.0, 0, 0, 0]]), torch.tensor([[0.0, 1, 0, 0]])
    assert all(m(predicted, true).isfinite() for m in measures(ordinal_cost(range(4))).values())


def test_either_of_two_tied_top_bins_is_right():
    assert top_bin_accuracy(torch.eye(3), torch.tensor([[0.5, 0.5, 0]] * 3)).tolist() == [1, 1, 0]


def test_no_constant_beats_the_ordered_prior_in_w1():
    def mean_w1(guess):
        guesses = torch.tensor(guess).expand(20, 4)
        return wasserstein(ordinal_cost(range(4)))(guesses, torch.tensor(TRUE)).mean()

    best = mean_w1(class_prior(TRUE, ordered=True))
    assert all(best <= mean_w1(other) + 1e-12 for other in [TRUE.mean(0), *TRUE, *PREDICTED])
