"""Entropic transport under the uniform cost, where one scalar per histogram is unknown.

The kernel is a constant plus a multiple of the identity, so the plan is
diag(d) + (z − d)(y − d)ᵀ / s with s = 1 − Σ d. With κ = 1 / (exp((move − stay) / ε) − 1),
each bin obeys (z − d)(y − d) = κ s d.
"""

import math
from dataclasses import dataclass

from torch import Tensor

from softdhn.nn.transport.base import SHARPEST, Potentials

# The residual's slope in log s lies in [-1, -1/2], so these reach rounding error from any start.
NEWTON_STEPS = 4
ROUGH_NEWTON_STEPS = 3  # and these that of float32


@dataclass(frozen=True)
class UniformSolver:
    """For the cost that is `stay` on the diagonal and `move` elsewhere."""

    stay: float
    move: float
    epsilon: float
    takes_float32 = False

    def __call__(self, z: Tensor, y: Tensor, is_precise: bool = True) -> Potentials:
        steps = NEWTON_STEPS if is_precise else ROUGH_NEWTON_STEPS
        return _potentials(z, y, self.stay, self.move, self.epsilon, steps)


def _potentials(
    z: Tensor, y: Tensor, stay: float, move: float, epsilon: float, steps: int
) -> Potentials:
    sharpness = min((move - stay) / epsilon, SHARPEST)
    kappa = 1 / math.expm1(sharpness)
    surplus = z - y
    imbalance = surplus.abs()
    overlap = z.minimum(y)
    variation = imbalance.sum(0) / 2

    def exchanged(moved: Tensor) -> tuple[Tensor, Tensor]:
        """min(z, y) − d as the stable root of its quadratic, and that root's discriminant."""
        linear = imbalance.add(moved, alpha=kappa)
        constant = overlap * (2 * kappa * moved)
        root = linear.square().add_(constant, alpha=2).sqrt_()
        return constant.div_(linear.add_(root)), root

    # `moved` is s, the mass that the rank-one part carries.
    moved = variation.add(overlap.sqrt().sum(0).square(), alpha=kappa).clamp_(max=1)
    for _ in range(steps):
        exchange, root = exchanged(moved)
        implied = variation + exchange.sum(0)
        slope = (exchange + imbalance).mul_(exchange).div_(root).sum(0) / implied
        moved = moved * ((implied / moved).log() / (1 - slope)).exp()

    exchange, _ = exchanged(moved)
    sent = exchange + surplus.relu()
    received = exchange - surplus.clamp(max=0)
    exact_part = surplus.sign() * ((move - stay - sharpness * epsilon) / 2)
    source = epsilon * sent.log() + exact_part
    target = epsilon * (received / moved).log() - exact_part + (stay + sharpness * epsilon)
    return Potentials(source, target)
