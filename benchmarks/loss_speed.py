"""The loss, forward and backward, beside POT's and GeomLoss's batch solvers at 100 iterations.

Errors are against POT's stabilised solver, run to convergence in float64 on the first rows.
"""

import warnings
from collections.abc import Callable
from functools import partial

import geomloss.ot
import numpy as np
import ot
import torch
from timing import median_seconds
from torch import Tensor

from softdhn import SinkhornLoss, ordinal_cost, uniform_cost

EPSILON, ITERATIONS, CHECKED_ROWS = 0.1, 100, 40
RANDOM = torch.from_numpy(np.random.RandomState(0).rand(25, 25))
CASES = [
    ("uniform", uniform_cost(7, 19), 140),
    ("uniform", uniform_cost(7, 19), 5000),
    ("ordinal", ordinal_cost(range(7)), 140),
    ("ordinal", ordinal_cost(range(7)), 5000),
    ("squared ordinal", ordinal_cost(range(7)) ** 2, 140),
    ("squared ordinal", ordinal_cost(range(7)) ** 2, 5000),
    ("random, 0 to 4", 4 * RANDOM, 2000),
    ("random, 0 to 20", 20 * RANDOM, 2000),
]


def pot_loss(cost: Tensor, logits: Tensor, y: Tensor) -> Tensor:
    """POT's cheap mode passes no gradient to z, so it is taken from POT's own potential."""
    z = logits.softmax(1)
    result = ot.solve_batch(cost.expand(len(y), -1, -1), EPSILON, z.detach(), y, ITERATIONS)
    return result.value + EPSILON * (result.potentials[0] * (z - z.detach())).sum(1)


def geomloss_loss(cost: Tensor, logits: Tensor, y: Tensor) -> Tensor:
    """GeomLoss measures the plan's entropy against z ⊗ y; the last term undoes that."""
    z, costs = logits.softmax(1), cost.expand(len(y), -1, -1)
    result = geomloss.ot.solve_batch(costs, reg=EPSILON, a=z, b=y, max_iter=ITERATIONS)
    return result.value + EPSILON * ((z.xlogy(z) + y.xlogy(y)).sum(1) - 1)


def converged(cost: np.ndarray, z: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    potentials = np.zeros(len(z)), np.zeros(len(y))
    for epsilon in EPSILON * 2.0 ** np.arange(7, -1, -1):
        plan, log = ot.bregman.sinkhorn_stabilized(
            z, y, cost, epsilon, 200_000, stopThr=1e-11, warmstart=potentials, log=True
        )
        potentials = log["warmstart"]
    value = (plan * (cost + EPSILON * (np.log(plan + 1e-300) - 1))).sum()
    return value, z * (potentials[0] - z @ potentials[0])


def step(loss: Callable[..., Tensor], logits: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    logits = logits.clone().requires_grad_()
    values = loss(logits, y)
    values.sum().backward()
    return values.detach(), logits.grad


def compare(name: str, cost: Tensor, rows: int) -> None:
    torch.manual_seed(0)
    logits, y = torch.randn(rows, len(cost)), (2 * torch.randn(rows, len(cost))).softmax(1)
    losses = {
        "softdhn": SinkhornLoss(cost, EPSILON, "none"),
        "POT": partial(pot_loss, cost.float()),
        "GeomLoss": partial(geomloss_loss, cost.float()),
    }
    steps = {solver: partial(step, loss, logits, y) for solver, loss in losses.items()}
    times = median_seconds(steps, rounds=9)

    z, y = logits.double().softmax(1), y.double() / y.double().sum(1, keepdim=True)
    exact = [converged(cost.numpy(), z[k].numpy(), y[k].numpy()) for k in range(CHECKED_ROWS)]
    for solver, run in steps.items():
        value_error, gradient_error = (
            np.abs(got[:CHECKED_ROWS].numpy() - np.array(right)).max()
            for got, right in zip(run(), zip(*exact, strict=True), strict=True)
        )
        print(
            f"| {name} | {rows} × {len(cost)} | {solver} | {1000 * times[solver]:.1f} "
            f"| {times[solver] / times['softdhn']:.1f} | {value_error:.0e} | {gradient_error:.0e} |"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Cost | Size | Solver | ms | × softdhn | Value error | Gradient error |")
    print("|---|---|---|--:|--:|--:|--:|")
    for case in CASES:
        compare(*case)
