import pickle
import warnings
from functools import partial

import numpy as np
import ot
import pytest
import torch

from softdhn import InputError, SinkhornLoss, ordinal_cost, uniform_cost
from softdhn.nn.losses.costs import ordinal_gaps
from softdhn.nn.transport import general, hardware, ordinal
from softdhn.nn.transport.general import GeneralSolver
from softdhn.nn.transport.ordinal import OrdinalSolver
from softdhn.nn.transport.uniform import UniformSolver
from softdhn.utils.errors import SoftdhnWarning
from tests.nn.devices import deterministic, every_device, needs_gpu
from tests.nn.losses.reference import converged_pot, histograms, value_and_gradient

EPSILONS = [1e-4, 1e-3, 1e-2, 0.1, 1, 10]  # the paper's Table 6
COSTS = {
    "uniform": uniform_cost(5, 19),
    "ordinal": ordinal_cost([1, 2, 3, 4, 5]),
    "uneven": ordinal_cost([0, 0.5, 2, 2.7, 5]),
    "squared": ordinal_cost(range(5)) ** 2,
    "asymmetric": torch.from_numpy(np.random.RandomState(0).rand(5, 5) * 4),
}
every_cost = pytest.mark.parametrize("cost", COSTS.values(), ids=COSTS)
every_epsilon = pytest.mark.parametrize("epsilon", EPSILONS)


@pytest.mark.parametrize(
    ("target", "epsilon", "value", "gradient"),
    [
        ((0.6, 0.3, 0.1), 0.1, 7.956944, (-2.875332, 1.219648, 1.655685)),
        ((0.6, 0.3, 0.1), 10, -17.603092, (-2.964407, -0.239379, 3.203786)),
        ((0.7, 0.3, 0.0), 0.1, 9.780780, (-2.877594, 1.215690, 1.661905)),
        ((0.7, 0.3, 0.0), 10, -13.552620, (-3.248851, -0.406016, 3.654867)),
    ],
)
def test_reference_values(target, epsilon, value, gradient):
    logits = torch.tensor([[0.2, 0.35, 0.45]]).log()
    loss = SinkhornLoss(uniform_cost(3, 19), epsilon)
    got_value, got_gradient = value_and_gradient(loss, logits, torch.tensor([target]))
    assert got_value.item() == pytest.approx(value, abs=1e-5)
    assert got_gradient[0].tolist() == pytest.approx(gradient, abs=1e-5)


@every_cost
@every_epsilon
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_matches_converged_pot(cost, epsilon, dtype):
    z = histograms(3)
    y = torch.cat([histograms(1, seed=1), histograms(1, seed=2, empty=0.4), torch.eye(5)[[3]]])
    loss = SinkhornLoss(cost, epsilon, "none")
    values, gradients = value_and_gradient(loss, z.log().to(dtype), y.to(dtype))
    assert values.dtype == gradients.dtype == dtype
    for row in range(3):
        value, gradient, *_ = converged_pot(z[row], y[row], cost, epsilon)
        assert values[row].item() == pytest.approx(value, abs=1e-5)
        assert gradients[row].numpy() == pytest.approx(gradient, abs=1e-5)


@every_cost
@every_epsilon
def test_lies_within_the_entropy_bound_of_exact_transport(cost, epsilon):
    z, y = histograms(30), histograms(30, seed=1, empty=0.4)
    exact = torch.tensor([ot.emd2(a, b, cost).item() for a, b in zip(z, y, strict=True)])
    gap = exact - SinkhornLoss(cost, epsilon, "none")(z.log(), y)
    assert (gap > epsilon - 1e-5).all()
    assert (gap < epsilon * (1 + 2 * np.log(5)) + 1e-5).all()


@every_cost
@pytest.mark.parametrize("debiased", [False, True])
def test_gradients_to_both_arguments_match_finite_differences(cost, debiased):
    loss = SinkhornLoss((cost + cost.T).fill_diagonal_(0) / 2, 0.2, debiased=debiased)
    inputs = histograms(2).log().requires_grad_(), histograms(2, seed=1).requires_grad_()
    assert torch.autograd.gradcheck(loss, inputs, atol=1e-4)


@pytest.mark.parametrize("bins", [2, 3, 7, 25, 120])
@pytest.mark.parametrize("epsilon", [1e-4, 0.01, 0.1, 0.5])
def test_potentials_give_a_plan_with_the_right_marginals(bins, epsilon):
    z, y = histograms(60, bins=bins, empty=0.3), histograms(60, seed=1, bins=bins, empty=0.7)
    z[:10] = y[:10]
    z[10:20] = y[10:20] * (1 + torch.logspace(-12, -2, 10)[:, None] * z[10:20])
    z, y = ((mass / mass.sum(1, keepdim=True)).T.clamp(min=1e-30) for mass in (z, y))
    line = ordinal_cost(range(bins))
    solved = [
        (uniform_cost(bins, 19), UniformSolver(1, 19, epsilon)(z, y)),
        (uniform_cost(bins, 1.01), UniformSolver(1, 1.01, epsilon)(z, y)),
        (line, OrdinalSolver(line.diagonal(1), epsilon)(z, y)),
    ]
    if bins <= 7:
        solved.append((line, GeneralSolver(line, epsilon, 100)(z, y)))
    if bins <= 7 or (bins == 25 and epsilon > 0.01):
        arbitrary = torch.from_numpy(np.random.RandomState(bins).rand(bins, bins) * 20)
        solved += [(c, GeneralSolver(c, epsilon, 100)(z, y)) for c in (line**2, arbitrary)]
    for cost, (f, g, _) in solved:
        plan = ((f[:, None] + g - cost[:, :, None]) / epsilon).exp()
        assert (plan.sum(1) - z).abs().max() < 1e-6
        assert (plan.sum(0) - y).abs().max() < 1e-6


@every_cost
@every_epsilon
def test_saturated_logits_on_the_wrong_bin(cost, epsilon):
    logits = torch.tensor([[200.0, -200, -200, -200, -200]])
    value, gradient = value_and_gradient(SinkhornLoss(cost, epsilon), logits, torch.eye(5)[[4]])
    assert value.item() == pytest.approx(cost[0, 4].item() - epsilon, abs=1e-5)
    assert gradient.isfinite().all()


@pytest.mark.parametrize("name", ["uniform", "ordinal", "squared"])
@every_epsilon
@every_device
def test_debiased_is_zero_and_flat_at_equality_and_never_negative(name, epsilon, device):
    loss = SinkhornLoss(COSTS[name], epsilon, "none", debiased=True)
    y = histograms(12, empty=0.3)
    values, gradients = value_and_gradient(loss, y.log().clamp(min=-200), y, device)
    assert values.abs().max() < 1e-6
    assert not gradients.any()
    assert not value_and_gradient(loss, y.float().log() + 20, y.float(), device)[1].any()
    # A real difference, however small, is still pulled back.
    nudged = histograms(12).log() + 1e-3 * torch.eye(5)[0]
    assert (value_and_gradient(loss, nudged, histograms(12), device)[1][:, 0] > 0).all()
    tied = y[:, [0, 2, 1, 4, 3]]
    for z in (tied, histograms(12, seed=1), y + 1e-4):
        values, gradients = value_and_gradient(loss, z.log().clamp(min=-200), y)
        assert values.min() > -1e-6
        assert gradients.isfinite().all()


@every_cost
def test_rows_do_not_affect_each_other(cost):
    logits, y = histograms(140).log(), histograms(140, seed=1, empty=0.4)
    logits[0], logits[1], logits[2, 0] = 200 * logits[0], y[1].log(), np.nan
    loss = SinkhornLoss(cost, 0.1, "none")
    one_by_one = torch.stack([loss(a, b) for a, b in zip(logits, y, strict=True)])
    torch.testing.assert_close(loss(logits, y), one_by_one, atol=1e-7, rtol=0, equal_nan=True)
    assert one_by_one.isnan().nonzero().tolist() == [[2]]


@every_cost
def test_a_second_derivative_raises_however_it_is_asked_for(cost):
    logits, y = histograms(2).log().requires_grad_(), histograms(2, seed=1)

    def loss(logits):
        return SinkhornLoss(cost)(logits, y)

    (gradient,) = torch.autograd.grad(loss(logits), logits, create_graph=True)
    for first in (torch.func.grad, torch.func.jacrev, torch.func.jacfwd):
        torch.testing.assert_close(first(loss)(logits), gradient)
    for second in (
        lambda: gradient.square().sum().backward(),
        lambda: torch.autograd.functional.hessian(loss, logits),
        lambda: torch.func.hessian(loss)(logits),
    ):
        with pytest.raises(NotImplementedError, match="no second derivative"):
            second()


@pytest.mark.parametrize("large", [1e4, 1e8, 1e11])
def test_a_large_cost_forbids_a_move(large):
    (z,), (y,), cost = histograms(1), histograms(1, seed=1), COSTS["asymmetric"].clone()
    assert z[0] + y[4] < 1  # so a plan can do without the move
    cost[0, 4] = 100
    expected = converged_pot(z, y, cost, 0.1)[:2]
    cost[0, 4] = large
    for got, right in zip(
        value_and_gradient(SinkhornLoss(cost), z.log(), y), expected, strict=True
    ):
        assert got.numpy() == pytest.approx(right, abs=1e-6)


def test_one_far_bin_does_not_make_the_others_pass_for_a_line():
    cost = ordinal_cost([0, 1, 2, 3, 1e8])
    assert ordinal_gaps(cost) is not None
    cost[1, 3] = 7
    assert ordinal_gaps(cost) is None


def test_power_raises_the_cost():
    logits, y = histograms(4).log(), histograms(4, seed=1)
    squared = SinkhornLoss(COSTS["ordinal"], 0.5, power=2)(logits, y)
    assert squared == SinkhornLoss(COSTS["squared"], 0.5)(logits, y)


def test_reductions_shapes_and_counts():
    logits, y = histograms(6).log().view(2, 3, 5), histograms(6, seed=1).view(2, 3, 5)
    each = SinkhornLoss(COSTS["uniform"], 1, "none")(logits, y)
    assert each.shape == (2, 3)
    assert SinkhornLoss(COSTS["uniform"], 1, "sum")(logits, 7 * y) == pytest.approx(each.sum())
    assert SinkhornLoss(COSTS["uniform"], 1)(logits, y) == pytest.approx(each.mean())


@every_device
def test_warns_once_when_the_solver_stops_early(device):
    loss = SinkhornLoss(COSTS["asymmetric"], 1e-3, max_iterations=1)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(3):
            loss(histograms(4).log().to(device), histograms(4, seed=1).to(device))
    assert [warning.category for warning in caught] == [SoftdhnWarning]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: SinkhornLoss(torch.ones(2, 3, 3)), r"\(2, 3, 3\)"),
        (lambda: SinkhornLoss(torch.tensor([[0, np.nan], [1, 0]])), "nan at"),
        (lambda: SinkhornLoss(torch.tensor([[0, -2.0], [1, 0]])), "-2 at"),
        (lambda: SinkhornLoss([[0, 1, 1e32], [2, 0, 1], [1, 1, 0]]), r"1e\+32 at \[0, 2\]"),
        (lambda: SinkhornLoss(COSTS["uniform"], 0), "epsilon.*got 0"),
        (lambda: SinkhornLoss(COSTS["uniform"], -0.5), "got -0.5"),
        (lambda: SinkhornLoss(COSTS["uniform"], np.nan), "got nan"),
        (lambda: SinkhornLoss(COSTS["uniform"], 1, "average"), "average"),
        (lambda: uniform_cost(3, 1), "eta.*got 1"),
        (lambda: SinkhornLoss(torch.full((3, 3), 0.5).fill_diagonal_(1)), "eta = 0.5"),
        (lambda: SinkhornLoss(COSTS["asymmetric"], debiased=True), "symmetric"),
        (lambda: SinkhornLoss(COSTS["ordinal"], 50, power=4, debiased=True), "semidefinite"),
        (lambda: SinkhornLoss(COSTS["uniform"])(torch.ones(2, 3), torch.ones(2, 3)), "3 bins"),
        (lambda: SinkhornLoss(COSTS["uniform"])(torch.ones(2, 5), torch.ones(2)), r"\(2,\)"),
    ],
)
def test_bad_arguments_are_named(build, message):
    with pytest.raises(InputError, match=message):
        build()


@every_cost
@every_device
@pytest.mark.parametrize("row", [[0, 0, 0, 0, 0], [2, -1, 0, 0, 0]])
def test_a_target_that_is_no_histogram_is_named(cost, row, device):
    target = torch.ones(3, 5, device=device)
    target[1] = torch.tensor(row)
    with pytest.raises(InputError, match="row 1 is not a histogram"):
        SinkhornLoss(cost)(torch.ones_like(target), target)


@every_cost
@every_device
def test_autocast_changes_nothing(cost, device):
    arguments = SinkhornLoss(cost), histograms(9).log().bfloat16(), histograms(9, seed=1).float()
    with torch.autocast(device, torch.bfloat16):
        value, gradient = value_and_gradient(*arguments, device)
    assert (value.dtype, gradient.dtype) == (torch.float32, torch.bfloat16)
    torch.testing.assert_close((value, gradient), value_and_gradient(*arguments))


@needs_gpu
@every_cost
@every_epsilon
def test_a_gpu_gives_what_the_cpu_does_and_repeats_it_exactly(cost, epsilon):
    loss = SinkhornLoss(cost, epsilon, "none")
    batches = [(histograms(n, n).log(), histograms(n, n + 1, empty=0.3)) for n in (140, 9, 700)]
    with torch.inference_mode():
        loss(*(rows.cuda() for rows in batches[0]))
    first = [value_and_gradient(loss, *batch, "cuda") for batch in batches]
    expected = [value_and_gradient(loss, *batch) for batch in batches]
    torch.testing.assert_close(first, expected, atol=1e-5, rtol=0)
    again = [value_and_gradient(loss, *batch, "cuda") for batch in batches]
    torch.testing.assert_close(again, first, atol=0, rtol=0)
    with deterministic():
        for _ in range(2):
            result = value_and_gradient(loss, *batches[0], "cuda")
            torch.testing.assert_close(result, expected[0], atol=1e-5, rtol=0)


@needs_gpu
@pytest.mark.parametrize("name", ["uniform", "ordinal", "squared"])
def test_a_large_batch_on_a_gpu_gives_what_the_cpu_does(name):
    arguments = histograms(60_000).log(), histograms(60_000, seed=1, empty=0.3)
    loss = SinkhornLoss(COSTS[name], 0.3, "none")
    on_gpu = value_and_gradient(loss, *arguments, "cuda")
    torch.testing.assert_close(on_gpu, value_and_gradient(loss, *arguments), atol=1e-5, rtol=0)


@every_cost
def test_no_tensor_is_made_on_the_default_device(cost):
    """With the meta device as the default, one that was would not mix with the histograms."""
    arguments = SinkhornLoss(cost, 0.01), histograms(6).log(), histograms(6, seed=1)
    expected = value_and_gradient(*arguments)
    with torch.device("meta"):
        torch.testing.assert_close(value_and_gradient(*arguments), expected)


@every_cost
@pytest.mark.parametrize("epsilon", [1e-3, 0.1, 1])
def test_the_schedule_of_a_gpu_and_small_blocks_give_the_same(cost, epsilon, monkeypatch):
    arguments = histograms(20).log(), histograms(20, 1, empty=0.3)
    expected = value_and_gradient(SinkhornLoss(cost, epsilon, "none"), *arguments)
    small = hardware.GPU._replace(direct_entries=45, iterated_entries=45, plan_entries=100)
    monkeypatch.setattr(hardware, "CPU", small)
    monkeypatch.setattr("softdhn.nn.losses.objective.FEWEST_ROWS", 1)
    loss = SinkhornLoss(cost, epsilon, "none")
    torch.testing.assert_close(value_and_gradient(loss, *arguments), expected, atol=1e-5, rtol=0)
    arguments[1][13] = 0
    with pytest.raises(InputError, match="row 13"):
        loss(*arguments)


def test_sweeps_that_pause_as_on_a_gpu_go_on_where_they_stopped():
    z, y = histograms(20).T, histograms(20, seed=1).T
    sweep = partial(ordinal._sweep, z, y, gaps=torch.ones(4).double(), epsilon=0.5, tolerance=1e-7)
    *_, paused, is_changing = sweep(z.new_zeros(2, 5, 20), sweeps=2)
    assert is_changing.all()
    torch.testing.assert_close(sweep(paused, sweeps=3), sweep(0 * paused, sweeps=5))


@pytest.mark.parametrize(("bins", "epsilon"), [(300, 0.1), (300, 0.02), (40, 0.1)])
def test_many_bins_converge_with_no_newton_step(bins, epsilon, monkeypatch):
    """One such step costs as much as hundreds of iterations."""
    monkeypatch.setattr(general, "newton_step", None)
    cost = torch.from_numpy(np.random.RandomState(0).rand(bins, bins))
    z, y = histograms(4, bins=bins), histograms(4, seed=1, bins=bins)
    values, gradients = value_and_gradient(SinkhornLoss(cost, epsilon, "none"), z.log(), y)
    value, gradient, *_ = converged_pot(z[0], y[0], cost, epsilon)
    assert values[0].item() == pytest.approx(value, abs=1e-7)
    assert gradients[0].numpy() == pytest.approx(gradient, abs=1e-7)


@every_cost
def test_it_can_be_mapped_copied_and_given_no_rows(cost):
    loss = SinkhornLoss(cost, 0.1, "none")
    logits, y = histograms(6).log(), histograms(6, seed=1)
    values, gradients = value_and_gradient(loss, logits, y)
    each = torch.func.vmap(torch.func.grad_and_value(loss))(logits, y)
    torch.testing.assert_close(each, (gradients, values))
    torch.testing.assert_close(pickle.loads(pickle.dumps(loss))(logits, y), values)
    assert value_and_gradient(loss, logits[:0], y[:0])[1].shape == (0, 5)


@pytest.mark.parametrize(
    "change",
    [{"epsilon": 7.0}, {"power": 2}, {"debiased": True}, {"cost": uniform_cost(5, 3)}],
    ids=lambda change: next(iter(change)),
)
def test_a_setting_that_is_set_later_takes_effect(change):
    torch.manual_seed(0)
    logits, target = torch.randn(6, 5), torch.rand(6, 5)
    settings = {"cost": ordinal_cost(range(5)), "epsilon": 0.1}
    loss = SinkhornLoss(**settings)
    before = loss(logits, target)
    for name, value in change.items():
        setattr(loss, name, value)
    with pytest.raises(InputError, match="epsilon"):
        loss.epsilon = 0
    assert loss(logits, target) == SinkhornLoss(**settings | change)(logits, target) != before
