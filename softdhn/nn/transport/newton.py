"""Damped Newton steps on the dual of entropic transport, for any cost.

Here the potentials f and g are divided by ε.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from softdhn.nn.transport.hardware import Hardware
from softdhn.nn.transport.kernel import Kernel, exp_

# These were tuned on random, cosine, planar and tree costs, at a cost / ε of 700 to 3,000.
FIRST_DAMPING = 1e-4
DAMPING_FALL = 4  # after a step that gains
DAMPING_RISE = 10  # after one that does not
LINEAR_WITHIN = 2.0  # a step's spread, past which the plan's exponentials outgrow their model
TRUSTED_DAMPING = 1e-6  # under it, longer steps are trusted
LARGEST_LU = 12  # bins; with more, Cholesky's factors are the quicker


class Stepping(NamedTuple):
    """Where each histogram stands. The plan of f and g has the marginal y, and nearly z."""

    f: Tensor
    g: Tensor
    error: Tensor  # the 1-norm of marginal − z
    marginal: Tensor
    damping: Tensor
    z: Tensor
    y: Tensor
    log_z: Tensor
    log_y: Tensor


def newton_start(f: Tensor, z: Tensor, y: Tensor, kernel: Kernel) -> Stepping:
    log_z = z.log()
    log_y = y.log()
    # A shift of all f changes nothing, but one left over from a larger ε would cost precision.
    g = log_y - kernel.log_column_sums(f - (f * z).sum(0))
    damping = torch.full_like(f[0], FIRST_DAMPING)
    return Stepping(*_iterate(g, z, log_z, log_y, kernel), damping, z, y, log_z, log_y)


def newton_step(state: Stepping, kernel: Kernel) -> Stepping:
    """One step up the semi-dual, where it gains, and then one Sinkhorn iteration."""
    f, g, _, _, damping, z, y, log_z, log_y = state
    step = _shortened(_direction(state, kernel), damping)
    stepped_g = log_y - kernel.log_column_sums(f + step)
    gain = (stepped_g - g).mul_(y).sum(0) + step.mul_(z).sum(0)
    is_better = gain > -1e-15 * g.abs().amax(0)
    damping = torch.where(is_better, damping / DAMPING_FALL, damping * DAMPING_RISE)
    damping.clamp_(1e-13, 1e3)
    # A Sinkhorn iteration places the nearly empty bins, which the objective barely feels.
    iterated = _iterate(torch.where(is_better, stepped_g, g), z, log_z, log_y, kernel)
    return Stepping(*iterated, damping, z, y, log_z, log_y)


def _direction(state: Stepping, kernel: Kernel) -> Tensor:
    """The change of f that the damped Hessian, π diag(1/y) πᵀ − diag(marginal), asks for."""
    # Its rows and columns are multiplied by this, so that light bins weigh as much as heavy ones.
    scale = (state.z + state.marginal).rsqrt_()
    row_logs = scale.log().add_(state.f)
    column_logs = state.g.sub(state.log_y, alpha=0.5)
    diagonal = state.damping.addcmul(state.marginal, scale.square())
    right = (state.z - state.marginal).mul_(scale)

    system = [terms.T.contiguous() for terms in (row_logs, column_logs, diagonal, right)]
    log_kernels = kernel.log if kernel.is_shared else kernel.log.permute(2, 0, 1)
    log_kernels = log_kernels.contiguous()
    size = Hardware.holding(scale).plans_at_once(kernel.log)
    system.append(log_kernels.expand(len(system[0]), -1, -1))
    if len(system[0]) <= size:
        return scale.mul_(_solve_system(*system).T)
    pieces = [terms.split(size) for terms in system]
    return scale.mul_(torch.cat([*map(_solve_system, *pieces)]).T)


def _shortened(step: Tensor, damping: Tensor) -> Tensor:
    """A long step shrinks to its logarithm, which is exact for a single exponential.

    A run of gains, which lowers the damping, means a flat stretch that long steps must cross.
    """
    reach = (TRUSTED_DAMPING / damping).clamp_(min=1).sqrt_().mul_(LINEAR_WITHIN)
    spread = (step.amax(0) - step.amin(0)).div_(reach).clamp_(min=1e-9)
    return step.mul_(spread.log1p().div_(spread))


def _solve_system(
    row_logs: Tensor, column_logs: Tensor, diagonal: Tensor, right: Tensor, log_kernel: Tensor
) -> Tensor:
    """Solves (diag(diagonal) − A Aᵀ) x = right, with Aᵢⱼ = exp(row_logsᵢ + column_logsⱼ) Kᵢⱼ.

    Here each histogram is a row, as the batched routines want.
    """
    root = exp_((row_logs[:, :, None] + log_kernel).add_(column_logs[:, None]))
    hessian = root.bmm(root.mT)
    hessian.diagonal(dim1=1, dim2=2).sub_(diagonal)
    if root.shape[1] <= LARGEST_LU:
        return torch.linalg.solve_ex(hessian.mT, right).result.neg_()
    factor, _ = torch.linalg.cholesky_ex(hessian.neg_().mT)
    return right[:, :, None].cholesky_solve(factor)[:, :, 0]


def _iterate(
    g: Tensor, z: Tensor, log_z: Tensor, log_y: Tensor, kernel: Kernel
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """A Sinkhorn iteration from g. Returns f, g, the error and the marginal."""
    f = log_z - kernel.log_row_sums(g)
    g = log_y - kernel.log_column_sums(f)
    marginal = kernel.log_row_sums(g).add_(f).exp_()
    return f, g, (marginal - z).abs_().sum(0), marginal
