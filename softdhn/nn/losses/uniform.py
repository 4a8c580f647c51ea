"""Entropic transport under the uniform cost, where one scalar per histogram is unknown.

The kernel is a constant plus a multiple of the identity, so the plan is
diag(d) + (z − d)(y − d)ᵀ / s with s = 1 − Σ d. With κ = 1 / (exp((move − stay) / ε) − 1),
each bin obeys (z − d)(y − d) = κ s d.
"""

import math

from torch import Tensor

from softdhn.nn.losses.potentials import SHARPEST, Potentials

# The residual's slope in log s lies in [-1, -1/2], so these reach rounding error from any start.
NEWTON_STEPS = 4


def solve_uniform(z: Tensor, y: Tensor, stay: float, move: float, epsilon: float) -> Potentials:
    sharpness = min((move - stay) / epsilon, SHARPEST)
    kappa = 1 / math.expm1(sharpness)
    surplus = z - y
    imbalance, overlap = surplus.abs(), z.minimum(y)
    variation = imbalance.sum(0) / 2

    def exchanged(moved: Tensor) -> tuple[Tensor, Tensor]:
        """min(z, y) − d as the stable root of its quadratic, and that root's discriminant."""
        linear, constant = imbalance + kappa * moved, overlap * (2 * kappa * moved)
        root = linear.square().add_(constant, alpha=2).sqrt_()
        return constant.div_(linear.add_(root)), root

    moved = (variation + kappa * overlap.sqrt().sum(0).square()).clamp(max=1)
    for _ in range(NEWTON_STEPS):
        exchange, root = exchanged(moved)
        implied = variation + exchange.sum(0)
        slope = (exchange + imbalance).mul_(exchange).div_(root).sum(0) / implied
        moved = moved * ((implied / moved).log() / (1 - slope)).exp()

    exchange, _ = exchanged(moved)
    sent, received = exchange + surplus.relu(), exchange + (-surplus).relu()
    exact_part = surplus.sign() * ((move - stay - sharpness * epsilon) / 2)
    source = epsilon * sent.log() + exact_part
    target = epsilon * (received / moved).log() - exact_part + (stay + sharpness * epsilon)
    return Potentials(source, target)
