"""Damped Newton steps on the dual of entropic transport, for any cost.

Here the potentials f and g are divided by ε.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from softdhn.nn.transport.kernel import SMALLEST_LOG, Kernel

FIRST_DAMPING = 1e-4  # it falls after a step that gains, and rises after one that does not


class NewtonState(NamedTuple):
    """Where each histogram stands. The plan of f and g has the marginal y, and nearly z."""

    f: Tensor
    error: Tensor  # the 1-norm of marginal − z
    z: Tensor
    y: Tensor
    g: Tensor
    marginal: Tensor
    damping: Tensor


def newton_start(f: Tensor, z: Tensor, y: Tensor, kernel: Kernel) -> NewtonState:
    f, error, g, marginal, damping = _start(f, z, y, kernel)
    return NewtonState(f, error, z, y, g, marginal, damping)


def newton_step(state: NewtonState, kernel: Kernel, plans_at_once: int) -> NewtonState:
    """One step up the semi-dual, where it gains, and then one Sinkhorn iteration."""
    f, _, z, y, g, marginal, damping = state
    scale, *system = _scaled_system(f, g, z, y, marginal, damping)
    log_kernels = kernel.log if kernel.is_shared else kernel.log.permute(2, 0, 1).contiguous()
    pieces = [terms.T.split(plans_at_once) for terms in system]
    pieces.append(log_kernels.expand(f.shape[1], -1, -1).split(plans_at_once))
    step = scale * torch.cat([*map(_solve_system, *pieces)]).T
    f, error, g, marginal, damping = _try_step(step, f, g, z, y, damping, kernel)
    return NewtonState(f, error, z, y, g, marginal, damping)


def _start(f: Tensor, z: Tensor, y: Tensor, kernel: Kernel) -> tuple[Tensor, ...]:
    log_y = y.log()
    # A shift of all f changes nothing, but one left over from a larger ε would cost precision.
    g = log_y - kernel.log_column_sums(f - (f * z).sum(0))
    return *_iterate(g, z, log_y, kernel), torch.full_like(f[0], FIRST_DAMPING)


def _scaled_system(
    f: Tensor, g: Tensor, z: Tensor, y: Tensor, marginal: Tensor, damping: Tensor
) -> tuple[Tensor, ...]:
    """The scale, then the first arguments of `_solve_system`.

    The Hessian is π diag(1/y) πᵀ − diag(marginal). Its rows and columns are multiplied by `scale`,
    so that light bins weigh as much as heavy ones.
    """
    scale = (z + marginal).rsqrt_()
    diagonal = damping.addcmul(marginal, scale.square())
    return scale, scale.log().add_(f), g.sub(y.log(), alpha=0.5), diagonal, (marginal - z) * scale


def _solve_system(
    row_logs: Tensor,
    column_logs: Tensor,
    diagonal: Tensor,
    right: Tensor,
    log_kernel: Tensor,
) -> Tensor:
    """Solves (A Aᵀ − diag(diagonal)) x = right, with Aᵢⱼ = exp(row_logsᵢ + column_logsⱼ) Kᵢⱼ.

    Here each histogram is a row, as the batched routines want.
    """
    logs = (row_logs.contiguous()[:, :, None] + log_kernel).add_(column_logs.contiguous()[:, None])
    root = logs.clamp_(min=SMALLEST_LOG).exp_()
    hessian = root @ root.mT
    hessian.diagonal(dim1=1, dim2=2).sub_(diagonal)
    return torch.linalg.solve_ex(hessian.mT, right).result


def _try_step(
    step: Tensor,
    f: Tensor,
    g: Tensor,
    z: Tensor,
    y: Tensor,
    damping: Tensor,
    kernel: Kernel,
) -> tuple[Tensor, ...]:
    log_y = y.log()
    stepped_g = log_y - kernel.log_column_sums(f + step)
    gain = (stepped_g - g).mul_(y).sum(0) + (step * z).sum(0)
    is_better = gain > -1e-15 * g.abs().amax(0)
    damping = torch.where(is_better, damping / 5, damping * 10).clamp_(1e-13, 1e3)
    # A Sinkhorn iteration places the nearly empty bins, which the objective barely feels.
    return *_iterate(torch.where(is_better, stepped_g, g), z, log_y, kernel), damping


def _iterate(g: Tensor, z: Tensor, log_y: Tensor, kernel: Kernel) -> tuple[Tensor, ...]:
    """A Sinkhorn iteration from g. Returns f, the error, g and the marginal."""
    log_sums = kernel.log_row_sums(g)
    f = z.log().sub_(log_sums)
    g = log_y - kernel.log_column_sums(f)
    marginal = kernel.log_row_sums(g).sub_(log_sums).exp_().mul_(z)
    return f, (marginal - z).abs_().sum(0), g, marginal
