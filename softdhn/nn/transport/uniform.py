"""Entropic transport under the uniform cost, where one scalar per histogram is unknown.

The kernel is a constant plus a multiple of the identity, so the plan is
diag(d) + (z − d)(y − d)ᵀ / s with s = 1 − Σ d. With κ = 1 / (exp((move − stay) / ε) − 1),
each bin obeys (z − d)(y − d) = κ s d.
"""

import math

from torch import Tensor

from softdhn.nn.transport.base import SHARPEST, Potentials

# The residual's slope in log s lies in [-1, -1/2], so these reach rounding error from any start.
NEWTON_STEPS = 4


def solve_uniform(z: Tensor, y: Tensor, stay: float, move: float, epsilon: float) -> Potentials:
    """For the cost that is `stay` on the diagonal and `move` elsewhere."""
    source, target = _potentials(z, y, stay=stay, move=move, epsilon=epsilon)
    return Potentials(source, target)


def _potentials(
    z: Tensor, y: Tensor, *, stay: float, move: float, epsilon: float
) -> tuple[Tensor, Tensor]:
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
    for _ in range(NEWTON_STEPS):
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
    return source, target
