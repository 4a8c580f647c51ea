"""Entropic transport between bins on a line, where one flow per gap is unknown.

Sinkhorn's iteration crawls here once ε is small against the gaps, and that is when this one is
quickest. Across a gap, the flows R (rightwards) and L (leftwards) differ by cumsum(z − y). The
kernel exp(−|bᵢ − bⱼ| / ε) factorises, so each bin pools what arrives and deals it out in
proportion. Let Q be the mass that the pool on one side of a gap would deal from that side back to
that side, Q' the same for the other, and ρ = exp(−gap / ε). Then R L = ρ² Q Q'. Each pool also
holds a virtual U-turn of ρ² times its neighbour's Q, which makes its dealing exactly rank one.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from softdhn.nn.losses.potentials import SHARPEST, Potentials, may_look_at

BLUNTEST = 2.0  # the smallest gap / ε served
# A sweep at least halves the error, once it has crossed any run of empty bins.
MOST_SWEEPS = 40
TOLERANCE = 1e-7  # on the relative change of R L in one sweep


def solve_ordinal(z: Tensor, y: Tensor, gaps: list[float], epsilon: float) -> Potentials:
    widths = z.new_tensor(gaps)[:, None]
    sharpness = (widths / epsilon).clamp(max=SHARPEST)
    damping = (-2 * sharpness).exp()
    net = (z - y).cumsum(0)[:-1]
    distance, net_right, net_left = net.abs(), net.relu(), (-net).relu()

    # What reaches each bin from its left and right, and what leaves it that way.
    def traffic(backflow: Tensor, turn_left: Tensor, turn_right: Tensor) -> tuple[Tensor, ...]:
        rightward, leftward = net_right + backflow, net_left + backflow
        return (
            pad(rightward + turn_left, (0, 0, 1, 0)),
            pad(leftward + turn_right, (0, 0, 0, 1)),
            pad(leftward + turn_left, (0, 0, 1, 0)),
            pad(rightward + turn_right, (0, 0, 0, 1)),
        )

    from_left, from_right, to_left, to_right = traffic(*[torch.zeros_like(net)] * 3)
    previous = None
    for _ in range(MOST_SWEEPS):
        pool = from_left + z + from_right
        left_side = ((from_left + z) * (to_left + y) / pool)[:-1]
        right_side = ((from_right + z) * (to_right + y) / pool)[1:]
        product = damping * left_side * right_side
        backflow = 2 * product / (distance + (distance.square() + 4 * product).sqrt())
        from_left, from_right, to_left, to_right = traffic(
            backflow, damping * left_side, damping * right_side
        )
        if may_look_at(z) and previous is not None and _settled(product, previous):
            break
        previous = product

    # log(K c) rises across a gap by the ratio of the two pools' views of the bins to its right.
    pool = from_left + z + from_right
    rise = ((to_right / pool)[:-1] * (pool / (to_right + y))[1:]).log() + sharpness
    steps = epsilon * rise + net.sign() * (widths - epsilon * sharpness)
    reach = pad(steps.cumsum(0), (0, 0, 1, 0))
    return Potentials(epsilon * z.log() - reach, epsilon * (y / pool).log() + reach)


def _settled(product: Tensor, previous: Tensor) -> bool:
    return not (previous / product).sub_(1).abs_().gt(TOLERANCE).any()
