"""Damped Newton steps on the dual of entropic transport, for any cost.

Here histograms are rows, as the batched linear solver wants, and potentials are divided by ε.
"""

import torch
from torch import Tensor

from softdhn.nn.losses.potentials import may_look_at

TOLERANCE = 1e-8  # on the 1-norm of a marginal's error
FIRST_DAMPING = 1e-4
SHARED_RANGE = 300.0  # the largest cost / ε at which float64 holds the kernel and its scalings
SMALLEST_LOG = -350.0  # exp of less would underflow once squared, and underflow is slow


class Kernel:
    """K = exp(−cost / ε), for a cost whose least entry is 0.

    Where float64 can hold K, all rows share it, and a sum over it is one matrix product.
    """

    def __init__(self, cost: Tensor, epsilon: float, device: torch.device) -> None:
        self.epsilon = epsilon
        self._log = (-cost / epsilon).to(device, non_blocking=True)
        self.shared = self._log.exp() if cost.max() <= 1.001 * SHARED_RANGE * epsilon else None

    def source_for(self, g: Tensor, log_z: Tensor) -> Tensor:
        """The f that gives the plan the marginal z."""
        return log_z - self._log_sums(g, transposed=True)

    def target_for(self, f: Tensor, log_y: Tensor) -> Tensor:
        return log_y - self._log_sums(f, transposed=False)

    def plan(self, f: Tensor, g: Tensor) -> Tensor:
        """exp(fᵢ + gⱼ) Kᵢⱼ."""
        return (f[:, :, None] + self._log).add_(g[:, None]).clamp_(min=SMALLEST_LOG).exp_()

    def _log_sums(self, f: Tensor, transposed: bool) -> Tensor:
        if self.shared is not None:
            top = f.amax(1, keepdim=True)
            return ((f - top).exp_() @ (self.shared.T if transposed else self.shared)).log_() + top
        terms = f[:, :, None] + (self._log.T.contiguous() if transposed else self._log)
        top = terms.amax(1, keepdim=True)
        return terms.sub_(top).clamp_(min=SMALLEST_LOG).exp_().sum(1).log_() + top[:, 0]


def newton(
    f: Tensor, z: Tensor, y: Tensor, kernel: Kernel, max_iterations: int
) -> tuple[Tensor, Tensor]:
    """Maximises the semi-dual from f. Returns the new f, and each histogram's marginal error."""
    solution, errors = f.clone(), f.new_zeros(len(f))
    rows, dampings = torch.arange(len(f), device=f.device), torch.full_like(f[:, :1], FIRST_DAMPING)
    log_z, log_y = z.log(), y.log()
    # A shift of all f changes nothing, but one left over from a larger ε would cost precision.
    g = kernel.target_for(f - (f * z).sum(1, keepdim=True), log_y)
    f = kernel.source_for(g, log_z)
    for _ in range(max_iterations):
        g = kernel.target_for(f, log_y)
        balanced = kernel.source_for(g, log_z)
        marginal = (f - balanced).exp_().mul_(z)
        error = (marginal - z).abs_().sum(1)
        solution[rows], errors[rows] = f, error
        unfinished = error > TOLERANCE
        if may_look_at(z) and not unfinished.all():
            if not len(left := unfinished.nonzero()[:, 0]):
                break
            each = rows, f, g, z, y, log_z, log_y, marginal, dampings, unfinished
            rows, f, g, z, y, log_z, log_y, marginal, dampings, unfinished = (
                values.index_select(0, left) for values in each
            )

        # The Hessian is diag(marginal) − π diag(1/y) πᵀ, here with rows and columns scaled.
        scale = (z + marginal).rsqrt_()
        root = kernel.plan(f + scale.log(), g - log_y / 2)
        hessian = (root @ root.mT).neg_()
        hessian.diagonal(dim1=1, dim2=2).add_(marginal * scale.square() + dampings)
        step = scale * torch.linalg.solve_ex(hessian.mT, (z - marginal) * scale).result
        stepped_g = kernel.target_for(f + step, log_y)
        gain = (step * z + (stepped_g - g) * y).sum(1, keepdim=True)
        better = (gain > -1e-15 * g.abs().amax(1, keepdim=True)) & unfinished[:, None]
        dampings = torch.where(better, dampings / 5, dampings * 10).clamp_(1e-13, 1e3)
        # A Sinkhorn step places the nearly empty bins, which the objective barely feels.
        f = kernel.source_for(torch.where(better, stepped_g, g), log_z)
    return solution, errors
