"""The quicker ways that float32 logits take, against the precise ones and against POT."""

import numpy as np
import pytest
import torch

from softdhn import SinkhornLoss, ordinal_cost, uniform_cost
from softdhn.nn.precision import has_exact_float32
from softdhn.nn.transport.general import GeneralSolver
from softdhn.nn.transport.kernel import Kernel
from softdhn.nn.transport.schedule import _rate
from tests.nn.devices import every_device
from tests.nn.losses.reference import converged_pot, histograms, value_and_gradient


def random_cost(*shape):
    return torch.from_numpy(np.random.RandomState(0).rand(*shape))


def distances(bins, dimensions=2):
    points = random_cost(bins, dimensions)
    return (points[:, None] - points).norm(dim=2)


def tree(bins):
    leaves = torch.arange(bins)
    return sum((leaves[:, None] // size != leaves // size).double() for size in (1, 3, 9))


def logits_and_targets(kind, rows, cost):
    generator = torch.Generator().manual_seed(0)
    logits, target = (torch.randn(rows, bins, generator=generator) for bins in cost.shape)
    target = (2 * target).softmax(1)
    if kind == "peaked":
        return 10 * logits, target * (target >= target.topk(2).values[:, 1:])
    if kind == "near" and logits.shape == target.shape:
        return target.log() + logits * torch.logspace(-2, -0.5, rows)[:, None], target
    return logits, target


@pytest.mark.parametrize(
    ("cost", "epsilon"),
    [
        (uniform_cost(7, 19), 1),
        (uniform_cost(7, 2), 10),
        (ordinal_cost(range(7)), 1),
        (ordinal_cost(range(7)), 0.49),
        (ordinal_cost(range(7)), 0.26),
        (10 * ordinal_cost(range(5)), 2),
        (2.5 * ordinal_cost(range(5)), 1),
        (ordinal_cost(range(7)), 0.1),
        (ordinal_cost(range(7)) ** 2, 1),
        (4 * random_cost(25, 25), 1),
        (4 * random_cost(12, 12), 0.1),
        (4 * random_cost(20, 6), 0.2),
        (4 * random_cost(8, 8), 0.02),
        (distances(20), 0.1),
        (tree(12), 0.4),
        (tree(12), 0.15),
    ],
)
@pytest.mark.parametrize("kind", ["random", "peaked", "near"])
@every_device
def test_every_row_is_close_to_the_precise_answer(cost, epsilon, kind, device):
    logits, target = logits_and_targets(kind, 400, cost)
    loss = SinkhornLoss(cost, epsilon, "none")
    rough = value_and_gradient(loss, logits, target, device)
    precise = value_and_gradient(loss, logits.double(), target.double())
    torch.testing.assert_close(rough, precise, atol=4e-5, rtol=0, check_dtype=False)


@pytest.mark.parametrize(
    ("cost", "epsilon"),
    [(distances(160, 8), 0.2), (distances(160, 8), 0.03), (random_cost(200, 120), 0.011)],
)
@pytest.mark.parametrize("kind", ["random", "peaked"])
def test_many_bins_match_converged_pot(cost, epsilon, kind):
    logits, target = logits_and_targets(kind, 6, cost)
    y = target[0].double() / target[0].double().sum()
    value, gradient, *_ = converged_pot(logits[0].double().softmax(0), y, cost, epsilon)
    loss = SinkhornLoss(cost, epsilon, "none")
    for dtype, tolerance in {torch.float32: 3e-5, torch.float64: 1e-7}.items():
        values, gradients = value_and_gradient(loss, logits.to(dtype), target.to(dtype))
        assert values[0].item() == pytest.approx(value, abs=tolerance)
        assert gradients[0].numpy() == pytest.approx(gradient, abs=tolerance)


def test_a_sketch_keeps_the_digits_of_float32_over_the_whole_range():
    log = -108 * random_cost(100, 100).pow(0.1)
    kernel = Kernel(log, sharpness=108)
    vectors = (400 * random_cost(100, 8) - 100).exp()
    for sums in ("row_sums", "column_sums"):
        got, expected = (getattr(each, sums)(vectors) for each in (kernel.sketch, kernel))
        torch.testing.assert_close(got, expected, rtol=1e-6, atol=0)


@pytest.mark.parametrize("cost", [tree(30) / 0.4, tree(30) / 0.3, distances(40) / 0.1])
def test_the_rate_is_the_spectral_gap_of_the_flat_plan(cost):
    flat = torch.full((len(cost),), 1 / len(cost)).double()
    plan = converged_pot(flat, flat, cost, 1).to_cost * len(cost)
    gap = 1 - np.linalg.svd(plan, compute_uv=False)[1] ** 2
    assert _rate(Kernel(-cost, cost.max())) == pytest.approx(gap, rel=0.2)


def test_float32_is_not_used_where_its_products_are_cut_short(monkeypatch):
    dtypes = []
    solve = GeneralSolver.__call__
    monkeypatch.setattr(
        GeneralSolver, "__call__", lambda *given: dtypes.append(given[1].dtype) or solve(*given)
    )
    loss = SinkhornLoss(random_cost(5, 5), 0.5)
    try:
        for precision in ("highest", "medium"):
            torch.set_float32_matmul_precision(precision)
            loss(histograms(3).float(), histograms(3, seed=1).float())
            assert has_exact_float32(torch.device("cuda")) == (precision == "highest")
    finally:
        torch.set_float32_matmul_precision("highest")
    assert dtypes == [torch.float32, torch.float64]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("epsilon", [1e-3, 1e-4])
def test_predictions_that_nearly_tie_converge_at_a_tiny_epsilon(epsilon):
    cost = distances(6).requires_grad_()
    _, target = logits_and_targets("random", 20, cost)
    SinkhornLoss(epsilon=epsilon)(target.log(), target, cost).backward()
    torch.testing.assert_close(cost.grad, target.mean(0).diag().double(), atol=1e-6, rtol=0)
