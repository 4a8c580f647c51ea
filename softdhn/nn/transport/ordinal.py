"""Entropic transport between bins on a line, where one flow per gap is unknown.

Sinkhorn's iteration crawls here once ε is small against the gaps, and that is when this one is
quickest. Across a gap, the flows R (rightwards) and L (leftwards) differ by cumsum(z − y). The
kernel exp(−|bᵢ − bⱼ| / ε) factorises, so each bin pools what arrives and deals it out in
proportion. Let Q be the mass that the pool on one side of a gap would deal from that side back to
that side, Q' the same for the other, and ρ = exp(−gap / ε). Then R L = ρ² Q Q'. Each pool also
holds a virtual U-turn of ρ² times its neighbour's Q, which makes its dealing exactly rank one.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

from softdhn.nn.transport.base import LARGEST_FLOAT32_EPSILON, SHARPEST, Potentials

BLUNTEST = 2.0  # the smallest gap / ε served
# A sweep at least halves the error, once it has crossed any run of empty bins.
MOST_SWEEPS = 40
SWEEPS_PER_LOOK = 5  # on a GPU, where a look at the error makes the host wait; often enough
TOLERANCE = 1e-7  # on the relative change of R L in one sweep
ROUGH_TOLERANCE = 1e-4
# Near a tie, the gradient magnifies rounding by about ε exp(length / 2ε). float32 bears this much.
MOST_MAGNIFIED = 250.0


class OrdinalSolver:
    """For bins on a line, with `gaps` between neighbours."""

    def __init__(self, gaps: Tensor, epsilon: float) -> None:
        self.gaps = gaps
        self.epsilon = epsilon
        is_short = gaps.sum().item() <= 2 * epsilon * math.log(MOST_MAGNIFIED / epsilon)
        self.takes_float32 = is_short and epsilon <= LARGEST_FLOAT32_EPSILON

    def __call__(self, z: Tensor, y: Tensor, is_precise: bool = True) -> Potentials:
        sweeps = MOST_SWEEPS if z.is_cpu else SWEEPS_PER_LOOK
        tolerance = TOLERANCE if is_precise else ROUGH_TOLERANCE
        circulating = z.new_zeros(2, *z.shape)
        for _ in range(MOST_SWEEPS // sweeps):
            source, target, circulating, is_changing = _sweep(
                z, y, circulating, self.gaps.to(z), self.epsilon, sweeps, tolerance
            )
            if not is_changing.any():
                break
        return Potentials(source, target)


def _sweep(
    z: Tensor,
    y: Tensor,
    circulating: Tensor,
    gaps: Tensor,
    epsilon: float,
    sweeps: int,
    tolerance: float,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Returns the two potentials, the new `circulating`, and which columns are still changing.

    Args:
        circulating: 2 × bins × batch: the mass that both leaves each bin and comes back, on its
            left and on its right. It is min(R, L) across that gap, plus the U-turn.
    """
    widths = gaps[:, None]
    sharpness = (widths / epsilon).clamp(max=SHARPEST)
    damping = (-2 * sharpness).exp()
    net = (z - y).cumsum(0)[:-1]
    half_net = net.abs().div_(2)

    # With nothing circulating: what each bin takes in and gives out, by its left and right side.
    rightward = pad(net.relu(), (0, 0, 1, 1))
    leftward = pad(net.neg().relu_(), (0, 0, 1, 1))
    inflow = torch.stack([rightward[:-1], leftward[1:]]).add_(z)
    outflow = torch.stack([leftward[:-1], rightward[1:]]).add_(y)
    all_inflow = inflow[0] + leftward[1:]

    circulating = circulating.clone()
    on_left, on_right = circulating
    previous = None
    for sweep in range(1, sweeps + 1):
        pool = (all_inflow + on_left).add_(on_right)
        dealt_back = (inflow + circulating).mul_(outflow + circulating).div_(pool)
        left_side = dealt_back[0, :-1]  # Q and Q' of each gap
        right_side = dealt_back[1, 1:]
        product = (damping * left_side).mul_(right_side)  # R L
        backflow = product / product.addcmul(half_net, half_net).sqrt_().add_(half_net)  # min(R, L)
        torch.addcmul(backflow, damping, left_side, out=on_left[1:])
        torch.addcmul(backflow, damping, right_side, out=on_right[:-1])
        if previous is not None and (z.is_cpu or sweep == sweeps):
            is_changing = previous.div_(product).sub_(1).abs_().amax(0) > tolerance
            if z.is_cpu and not is_changing.any():
                break
        previous = product

    # log(K c) rises across a gap by the ratio of the two pools' views of the bins to its right.
    pool = (all_inflow + on_left).add_(on_right)
    sent_right = (rightward[1:-1] + on_right[:-1]).div_(pool[:-1])
    kept_right = (outflow[1, 1:] + on_right[1:]).div_(pool[1:])
    rise = sent_right.div_(kept_right).log_().add_(sharpness)
    steps = rise.mul_(epsilon).addcmul_(net.sign(), widths - epsilon * sharpness)
    reach = pad(steps.cumsum(0), (0, 0, 1, 0))
    source = z.log().mul_(epsilon).sub_(reach)
    target = reach.add((y / pool).log_(), alpha=epsilon)
    return source, target, circulating, is_changing
