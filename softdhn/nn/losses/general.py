"""Entropic transport under any cost: Sinkhorn's iteration, finished by Newton's method.

All histograms share one kernel, so a Sinkhorn iteration is two small matrix products. It stalls
when ε is small against the cost, so ε is lowered in stages, and the histograms that it leaves go on
to Newton steps. Where the kernel would underflow, those take over the stages too.

On the CPU, a histogram drops out when it has converged. Elsewhere, looking at the errors would
stall the device, so every histogram takes every iteration, and the result is not checked.
"""

import torch
from torch import Tensor

from softdhn.nn.losses.convex import curvature, staircase
from softdhn.nn.losses.newton import SHARED_RANGE, TOLERANCE, Kernel, newton
from softdhn.nn.losses.potentials import Potentials, may_look_at

FIRST_RANGE = 40.0  # cost range / ε in the first stage
SINKHORN_RATIO, NEWTON_RATIO = 2.0, 4.0  # between one stage's ε and the next
CHECK_EVERY = 10
NEWTON_ENTRIES = 2**20  # plan entries held at once
SHARP = 2.0  # curvature / ε, from which the staircase is the better start
STEPS_FROM_STAIRCASE = 20


def solve_general(
    z: Tensor, y: Tensor, cost: Tensor, epsilon: float, max_iterations: int
) -> Potentials:
    least = cost.min().item()
    cost, z, y = cost - least, z.T.contiguous(), y.T.contiguous()
    kernel = Kernel(cost, epsilon, z.device)
    source, target, errors = torch.empty_like(z), torch.empty_like(y), z.new_ones(len(z))
    rows = torch.arange(len(z), device=z.device)
    size = max(1, NEWTON_ENTRIES // cost.numel())

    left = rows
    if may_look_at(z) and curvature(cost) >= SHARP * epsilon:
        start, unbroken = staircase(z, y, cost, epsilon)
        steps = min(max_iterations, STEPS_FROM_STAIRCASE)
        for some in _groups(rows[unbroken], size):
            source[some], errors[some] = newton(start[some], z[some], y[some], kernel, steps)
        left = rows[errors > TOLERANCE]
    for some in _groups(left, size):
        source[some], errors[some] = _in_stages(z[some], y[some], cost, epsilon, max_iterations)
    for some in _groups(rows, size):
        target[some] = kernel.target_for(source[some], y[some].log())
    converged = not (may_look_at(z) and (errors > TOLERANCE).any())
    return Potentials(epsilon * source.T, epsilon * target.T + least, converged)


def _in_stages(
    z: Tensor, y: Tensor, cost: Tensor, epsilon: float, max_iterations: int
) -> tuple[Tensor, Tensor]:
    """f / ε for histograms in rows, and each one's marginal error."""
    first, last_shared = (max(epsilon, cost.max().item() / n) for n in (FIRST_RANGE, SHARED_RANGE))
    # This is f / ε where z = y and no mass moves, whatever ε is. Only the rest grows as ε falls.
    at_rest = z.log() / 2
    excess = torch.zeros_like(z)
    for stage in _stages(first, last_shared, SINKHORN_RATIO):
        f = _sinkhorn(at_rest + excess / stage, z, y, Kernel(cost, stage, z.device), max_iterations)
        excess = stage * (f - at_rest)
    for stage in _stages(last_shared, epsilon, NEWTON_RATIO):
        kernel = Kernel(cost, stage, z.device)
        f, errors = newton(at_rest + excess / stage, z, y, kernel, max_iterations)
        excess = stage * (f - at_rest)
    return f, errors


def _groups(rows: Tensor, size: int) -> list[Tensor]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _stages(first: float, last: float, ratio: float) -> list[float]:
    stages = [first]
    while stages[-1] > last:
        stages.append(max(last, stages[-1] / ratio))
    return stages


def _sinkhorn(f: Tensor, z: Tensor, y: Tensor, kernel: Kernel, max_iterations: int) -> Tensor:
    shared = kernel.shared
    assert shared is not None
    r = (f - f.amax(1, keepdim=True)).exp_()
    for iteration in range(1, max_iterations + 1):
        reach = (y / (r @ shared)) @ shared.T
        is_checked = iteration % CHECK_EVERY == 0 and may_look_at(z)
        if is_checked and not ((r * reach - z).abs_().sum(1) > TOLERANCE).any():
            break
        r = z / reach
    return r.log()
