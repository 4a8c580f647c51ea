"""Entropic transport under any cost: Sinkhorn's iteration, finished by Newton's method.

All histograms share one kernel, so a Sinkhorn iteration is two small matrix products. It stalls
when ε is small against the cost, so the histograms that it leaves go on to damped Newton steps in
the log domain, with ε lowered in stages.

On the CPU, a histogram drops out when it has converged. Elsewhere, looking at the errors would
stall the device, so every histogram takes every iteration, and the result is not checked.
"""

import torch
from torch import Tensor

from softdhn.losses.potentials import Potentials, may_look_at

TOLERANCE = 1e-8  # on the 1-norm of a marginal's error
SHARED_KERNEL_RANGE = 40.0  # the largest cost range / ε given to the shared kernel
STAGE_RATIO = 4.0
CHECK_EVERY = 10
NEWTON_ENTRIES = 2**22  # plan entries held at once


def solve_general(
    z: Tensor, y: Tensor, cost: Tensor, epsilon: float, max_iterations: int
) -> Potentials:
    stages = [max(epsilon, (cost.max() - cost.min()).item() / SHARED_KERNEL_RANGE)]
    while stages[-1] > epsilon:
        stages.append(max(epsilon, stages[-1] / STAGE_RATIO))

    cost = cost.to(z.device, non_blocking=True)
    source, target, error = _sinkhorn(z, y, cost, stages[0], max_iterations)
    unfinished = torch.arange(len(error), device=z.device)
    if may_look_at(z) and len(stages) == 1:
        unfinished = unfinished[error > TOLERANCE]
    for columns in unfinished.split(max(1, NEWTON_ENTRIES // cost.numel())):
        f, z_rows, y_rows = (values[:, columns].T.contiguous() for values in (source, z, y))
        for stage in stages:
            f, error[columns] = _newton(f / stage, z_rows, y_rows, -cost / stage, max_iterations)
            f = f * stage
        source[:, columns] = f.T
        target[:, columns] = epsilon * _matching_target(f / epsilon, y_rows, -cost / epsilon).T
    return Potentials(source, target, converged=not may_look_at(z) or _within(error))


def _within(errors: Tensor) -> bool:
    return not (errors > TOLERANCE).any()


def _sinkhorn(
    z: Tensor, y: Tensor, cost: Tensor, epsilon: float, max_iterations: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Both potentials, and each histogram's marginal error."""
    kernel = ((cost.min() - cost) / epsilon).exp()
    reach = kernel @ y
    for iteration in range(1, max_iterations + 1):
        r = z / reach
        c = y / (kernel.T @ r)
        reach = kernel @ c
        if (
            iteration % CHECK_EVERY == 0
            and may_look_at(z)
            and _within((r * reach - z).abs().sum(0))
        ):
            break
    return epsilon * r.log(), epsilon * c.log() + cost.min(), (r * reach - z).abs().sum(0)


# From here on histograms are rows, as the batched linear solver wants, and ε is divided out.


def _matching_target(f: Tensor, y: Tensor, log_kernel: Tensor) -> Tensor:
    return y.log() - (f[:, :, None] + log_kernel).logsumexp(1)


def _newton(
    f: Tensor, z: Tensor, y: Tensor, log_kernel: Tensor, max_iterations: int
) -> tuple[Tensor, Tensor]:
    """Maximise the semi-dual over f, dropping each histogram as it converges."""
    solution, errors = f.clone(), f.new_zeros(len(f))
    rows = torch.arange(len(f), device=f.device)
    damping = torch.full_like(errors, 1e-2)[:, None]
    g = _matching_target(f, y, log_kernel)
    for _ in range(max_iterations):
        # A Sinkhorn step first: it places the nearly empty bins, which the objective barely feels.
        f = z.log() - (g[:, None, :] + log_kernel).logsumexp(2)
        g = _matching_target(f, y, log_kernel)
        plan = (f[:, :, None] + g[:, None, :] + log_kernel).exp()
        marginal = plan.sum(2)
        error = (marginal - z).abs().sum(1)
        solution[rows], errors[rows] = f, error
        if may_look_at(z):
            if _within(error):
                break
            unfinished = error > TOLERANCE
            rows, f, g, z, y, plan, marginal, damping, error = (
                values[unfinished] for values in (rows, f, g, z, y, plan, marginal, damping, error)
            )

        scale = z + marginal
        hessian = (marginal + damping * scale).diag_embed() - (plan / y[:, None, :]) @ plan.mT
        step = torch.linalg.solve_ex(hessian / scale[:, :, None], (z - marginal) / scale).result
        stepped_g = _matching_target(f + step, y, log_kernel)
        gain = (step * z + (stepped_g - g) * y).sum(1, keepdim=True)
        better = gain > -1e-15 * g.abs().amax(1, keepdim=True)
        better &= error[:, None] > TOLERANCE
        g = torch.where(better, stepped_g, g)
        damping = torch.where(better, damping / 5, damping * 10).clamp(1e-13, 1e3)
    return solution, errors
