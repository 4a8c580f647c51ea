"""Costs that are rectangular, learned, or given with each call or row; and weights."""

import copy
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import parametrize

from softdhn import InputError, SinkhornLoss, ordinal_cost, uniform_cost
from softdhn.nn.losses.kl import KLLoss
from softdhn.nn.transport import hardware
from tests.manual import examples
from tests.nn.devices import every_device
from tests.nn.losses.reference import converged_pot, histograms, value_and_gradient

ROWS = 3


def random_cost(*shape, seed=0):
    return 4 * torch.from_numpy(np.random.RandomState(seed).rand(*shape))


def distances(*shape):
    points = random_cost(*shape, 2)
    return torch.cdist(points, points)


COSTS = {
    "uniform": uniform_cost(5, 3),
    "ordinal": ordinal_cost([0, 0.5, 2, 2.7, 5]),
    "squared": ordinal_cost(range(5)) ** 2,
    "wide": random_cost(4, 7),
    "tall": random_cost(7, 3),
    "convex and wide": ordinal_cost(range(6))[:4] ** 2,
    "convex and tall": ordinal_cost(range(6))[:, :4] ** 2,
    "to one bin": random_cost(4, 1),
    "from one bin": random_cost(1, 4),
    "per row": random_cost(ROWS, 5, 5),
    "per row, wide": random_cost(ROWS, 3, 6) * torch.tensor([0.1, 1, 3])[:, None, None] + 2,
    "per row, large": random_cost(ROWS, 25, 18) / 4,
    "per row, of each form": torch.stack(
        [uniform_cost(5, 3), ordinal_cost(range(5)), torch.zeros(5, 5)]
    ),
}
every_cost = pytest.mark.parametrize("cost", COSTS.values(), ids=COSTS)


def pair(cost, rows=ROWS):
    return histograms(rows, bins=cost.shape[-2]), histograms(rows, seed=1, bins=cost.shape[-1])


def leaves(*tensors, dtype=torch.float64, device="cpu"):
    return [each.to(device, dtype, copy=True).requires_grad_() for each in tensors]


def from_pot(z, y, cost, epsilon, weight=None):
    """The rows' losses, and the three gradients of their weighted sum."""
    weight = torch.ones(len(z)) if weight is None else weight
    rows = map(partial(converged_pot, epsilon=epsilon), z, y, cost.expand(len(z), -1, -1))
    values, to_logits, to_target, plans = map(torch.tensor, map(np.array, zip(*rows, strict=True)))
    to_cost = (weight[:, None, None] * plans).sum_to_size(cost.shape)
    return values, weight[:, None] * to_logits, weight[:, None] * to_target, to_cost


def assert_close(got, expected, tolerance=1e-6):
    torch.testing.assert_close(
        got, expected, atol=tolerance, rtol=0, check_dtype=False, check_device=False
    )


@every_cost
@pytest.mark.parametrize("epsilon", [0.004, 0.1, 2])
@every_device
def test_the_value_and_three_gradients_match_converged_pot(cost, epsilon, device):
    z, y = pair(cost)
    weight = torch.tensor([0.5, 2, 1])
    values, *gradients = from_pot(z, y, cost, epsilon, weight)
    loss = SinkhornLoss(epsilon=epsilon, reduction="none")
    for dtype, tolerance in {torch.float64: 1e-6, torch.float32: 5e-5}.items():
        inputs = leaves(z.log(), y, cost, dtype=dtype, device=device)
        losses = loss(*inputs, weight=weight)
        assert losses.dtype == dtype
        assert_close(losses, weight * values, tolerance)
        assert_close(torch.autograd.grad(losses.sum(), inputs), gradients, tolerance)
        # With a gradient to the logits alone, there is a quicker way.
        losses = loss(inputs[0], inputs[1].detach(), inputs[2].detach(), weight)
        assert_close(losses, weight * values, tolerance)
        assert_close(torch.autograd.grad(losses.sum(), inputs[0])[0], gradients[0], tolerance)


@every_cost
def test_a_plan_has_the_marginals_at_a_tiny_epsilon_and_with_empty_bins(cost):
    z = histograms(ROWS, bins=cost.shape[-2], empty=0.3)
    y = histograms(ROWS, seed=1, bins=cost.shape[-1], empty=0.5)
    (cost,) = leaves(cost)
    SinkhornLoss(epsilon=1e-4, reduction="sum")(z.log(), y, cost).backward()
    plans = cost.grad
    assert_close(plans.sum(-1), z if cost.ndim == 3 else z.sum(0))
    assert_close(plans.sum(-2), y if cost.ndim == 3 else y.sum(0))


@pytest.mark.parametrize("name", ["uniform", "ordinal", "tall", "per row"])
@pytest.mark.parametrize("options", [{}, {"power": 2}], ids=["plain", "power"])
def test_both_modes_of_autograd_match_finite_differences(name, options):
    z, y = pair(COSTS[name])
    inputs = leaves(z.log(), 3 * y, COSTS[name], torch.tensor([0.5, 2, 1]))
    loss = SinkhornLoss(epsilon=0.25, **options)
    assert torch.autograd.gradcheck(loss, inputs, atol=1e-5, check_forward_ad=True, fast_mode=True)


@pytest.mark.parametrize(
    "cost",
    [COSTS["uniform"], COSTS["ordinal"], distances(5), distances(ROWS, 5), random_cost(5, 5)],
    ids=["uniform", "ordinal", "distances", "per row", "asymmetric"],
)
@pytest.mark.parametrize("is_equal", [False, True])
def test_the_debiased_loss_and_its_gradients_match_converged_pot(cost, is_equal):
    z, y = pair(cost)
    z = y if is_equal else z
    between, of_z, of_y = (from_pot(*each, cost, 0.5) for each in [(z, y), (z, z), (y, y)])

    def to_histogram(reference, x):
        return reference[1] / x + reference[2]

    inputs = leaves(z.log(), y, cost)
    losses = SinkhornLoss(epsilon=0.5, reduction="none", debiased=True)(*inputs)
    expected = [
        between[1] - z * to_histogram(of_z, z) / 2,
        between[2] - to_histogram(of_y, y) / 2,
        between[3] - (of_z[3] + of_y[3]) / 2,
    ]
    assert_close(losses, between[0] - (of_z[0] + of_y[0]) / 2)
    assert_close(torch.autograd.grad(losses.sum(), inputs), expected)


def test_the_debiased_gradient_at_an_empty_bin_is_the_limit_from_above():
    z, y = pair(COSTS["uniform"])
    loss = SinkhornLoss(COSTS["uniform"], 1, debiased=True)
    gradients = []
    for mass in (0, 1e-18):
        (target,) = leaves(y.index_fill(1, torch.tensor(2), mass))
        gradients.append(torch.autograd.grad(loss(z.log(), target), target))
    assert_close(*gradients)


@pytest.mark.parametrize(
    "start",
    [COSTS["uniform"], COSTS["ordinal"], torch.zeros(5, 5).double()],
    ids=["uniform", "ordinal", "zeros"],
)
def test_a_learned_cost_leaves_its_first_form_while_epsilon_is_annealed(start):
    z, y = pair(start)
    loss = SinkhornLoss(nn.Parameter(start.clone()), reduction="sum")
    optimizer = torch.optim.SGD(loss.parameters(), lr=0.3)
    for epsilon in (0.2, 0.2, torch.tensor(0.125), np.float32(0.0625)):
        loss.epsilon = epsilon
        values, *_, to_cost = from_pot(z, y, loss.cost, float(epsilon))
        value = loss(z.log(), y)
        loss.epsilon = 9  # too late for this step
        optimizer.zero_grad()
        value.backward()
        assert_close((value, loss.cost.grad), (values.sum(), to_cost))
        optimizer.step()
    assert not torch.allclose(loss.cost, start, atol=0.1)


def test_a_cost_that_is_changed_in_place_is_noticed():
    z, y = pair(COSTS["uniform"])
    cost = COSTS["uniform"].clone()
    own, given = SinkhornLoss(cost), partial(SinkhornLoss(), cost=cost)
    assert own(z.log(), y) == given(z.log(), y)
    cost.data[0] += 1
    own.cost.data[0] += 1
    for loss in (own, given):
        assert_close(loss(z.log(), y), from_pot(z, y, cost, 0.1)[0].mean())


def test_the_gradient_reaches_the_module_that_makes_the_cost():
    z, y = pair(COSTS["wide"])
    raw = COSTS["wide"] - 2
    to_cost = from_pot(z, y, raw.exp(), 0.1)[3]

    class Exponential(nn.Module):
        forward = staticmethod(torch.exp)

    parametrized = SinkhornLoss(nn.Parameter(raw.clone()), reduction="sum")
    parametrize.register_parametrization(parametrized, "cost", Exponential())
    (weights,) = parametrized.parameters()
    for value in (
        parametrized(z.log(), y),
        SinkhornLoss(weights.exp(), reduction="sum")(z.log(), y),
        SinkhornLoss(COSTS["uniform"], reduction="sum")(z.log(), y, cost=weights.exp()),
    ):
        assert_close(torch.autograd.grad(value, weights)[0], to_cost * raw.exp())


def test_only_a_learned_cost_is_saved_and_converted():
    z, y = pair(COSTS["wide"])
    fixed = SinkhornLoss(COSTS["wide"])
    expected = fixed(z.log(), y)
    assert not fixed.state_dict()
    assert fixed.half()(z.log(), y) == expected

    learned = SinkhornLoss(nn.Parameter(torch.ones(4, 7).double()))
    assert learned(z.log(), y) != expected
    learned.load_state_dict({"cost": COSTS["wide"]})
    assert copy.deepcopy(learned)(z.log(), y) == learned(z.log(), y) == expected
    learned.to(torch.float32)(z.log(), y).backward()
    assert learned.cost.dtype == learned.cost.grad.dtype == torch.float32
    assert_close(learned.cost.grad.sum(1), z.mean(0))


@pytest.mark.parametrize("name", ["wide", "per row"])
@every_device
def test_under_autocast_a_cost_is_solved_as_it_is_given(name, device):
    z, y = pair(COSTS[name])
    inputs = leaves(z.log(), COSTS[name], dtype=torch.bfloat16, device=device)
    with torch.autocast(device, torch.bfloat16):
        value = SinkhornLoss(reduction="sum")(inputs[0], y.float().to(device), inputs[1])
        gradients = torch.autograd.grad(value, inputs)
    values, *expected = from_pot(inputs[0].cpu().double().softmax(1), y, inputs[1].cpu(), 0.1)
    assert value.dtype == torch.float32
    assert_close(value, values.sum(), 1e-5)
    assert_close(gradients, expected[::2], 4e-3)


@pytest.mark.parametrize("make", [partial(SinkhornLoss, COSTS["ordinal"], 0.1), KLLoss])
def test_weights_under_each_reduction(make):
    z, y = (each.view(2, 3, 5) for each in pair(COSTS["ordinal"], 6))
    each = make("none")(z.log(), y)
    weight = torch.tensor([[1, 0, 2], [3, 1, 1]])
    y[0, 1] = 0  # its weight is 0
    assert_close(make("none")(z.log(), y, weight=weight), weight * each)
    assert_close(make("sum")(z.log(), y, weight=weight.tolist()), (weight * each).sum())
    assert_close(make("mean")(z.log(), y, weight=weight), (weight * each).sum() / 8)
    assert_close(make("mean")(z.log(), y, weight=weight > 0), each[weight > 0].mean())
    value, gradient = value_and_gradient(partial(make("mean"), weight=0 * weight), z.log(), y)
    assert value == 0
    assert not gradient.any()


def test_costs_broadcast_over_the_rows_and_are_solved_in_blocks(monkeypatch):
    z, y = (each.view(2, ROWS, -1) for each in pair(COSTS["per row, wide"], 2 * ROWS))
    loss = SinkhornLoss(reduction="none")
    inputs = leaves(z.log(), y, COSTS["per row, wide"])
    expected = torch.stack([loss(*rows, inputs[2]) for rows in zip(*inputs[:2], strict=True)])
    monkeypatch.setattr(hardware, "CPU", hardware.CPU._replace(iterated_entries=20))
    losses = loss(*inputs)
    assert_close(losses, expected)
    assert_close(*(torch.autograd.grad(each.sum(), inputs) for each in (losses, expected)))
    assert loss(z[0, :0], y[0, :0], inputs[2][:0]).shape == (0,)


@pytest.mark.parametrize("debiased", [False, True])
def test_function_transforms_reach_the_cost(debiased):
    costs = distances(ROWS, 5)
    z, y = pair(costs)
    loss = SinkhornLoss(epsilon=0.3, reduction="sum", debiased=debiased)
    to_cost = torch.func.grad(loss, argnums=2)
    for cost, dim in [(costs, 0), (costs[0], None)]:
        (each,) = leaves(cost.expand(ROWS, -1, -1))
        loss(z.log(), y, each).backward()
        assert_close(torch.func.vmap(to_cost, (0, 0, dim))(z.log(), y, cost), each.grad)
    with pytest.raises(NotImplementedError, match="no second derivative"):
        torch.func.hessian(loss, argnums=2)(z.log(), y, costs[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "no cost"),
        ({"cost": torch.ones(4, 3)}, "4 × 3, but the logits have 3 bins and the target has 4"),
        ({"cost": torch.ones(5, 3, 4)}, r"\(2,\) rows; got shape \(5, 3, 4\)"),
        ({"cost": torch.ones(4)}, r"shape \(4,\)"),
        ({"cost": "far"}, "matrix of numbers"),
        ({"cost": -torch.ones(2, 3, 4)}, r"-1 at \[0, 0, 0\]"),
        ({"cost": torch.full((3, 4), np.nan, requires_grad=True)}, r"finite; got nan at \[0, 0\]"),
        ({"cost": torch.full((3, 4), np.inf)}, "inf at"),
        ({"cost": torch.ones(3, 4), "weight": [1, -2]}, "-2 in row 1"),
        ({"cost": torch.ones(3, 4), "weight": [np.nan, 1]}, "nan in row 0"),
        ({"cost": torch.ones(3, 4), "weight": torch.ones(2, 1)}, r"\(2,\); got \(2, 1\)"),
        ({"cost": torch.ones(3, 4), "weight": ["a", "b"]}, "a number for each row"),
    ],
)
def test_a_bad_call_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        SinkhornLoss()(torch.ones(2, 3), torch.ones(2, 4), **arguments)


def test_what_cannot_be_obeyed_is_refused():
    with pytest.raises(InputError, match="epsilon gets no gradient"):
        SinkhornLoss(epsilon=nn.Parameter(torch.ones(())))
    with pytest.raises(InputError, match="square cost; got 4 × 7"):
        SinkhornLoss(nn.Parameter(COSTS["wide"]), debiased=True)(*pair(COSTS["wide"]))
    with pytest.raises(InputError, match="symmetric"):
        SinkhornLoss(debiased=True)(*pair(COSTS["per row"]), COSTS["per row"])


def test_the_manuals_example_gives_each_row_its_weighted_plan():
    names = {}
    exec(*examples("methods.md", "The Sinkhorn loss"), names)
    assert_close(names["cost"].grad.sum((1, 2)), torch.arange(8) / 28, 1e-5)


def test_a_compiled_model_leaves_the_solvers_untraced():
    z, y = pair(COSTS["wide"])
    loss = SinkhornLoss(nn.Parameter(COSTS["wide"].clone()), reduction="sum")
    graphs = []
    compiled = torch.compile(loss, backend=lambda graph, _: graphs.append(graph) or graph.forward)
    compiled(z.log(), y).backward()
    assert_close(loss.cost.grad, from_pot(z, y, COSTS["wide"], 0.1)[3])
    assert not any("exp" in graph.code for graph in graphs)
