"""A start for costs that are strictly convex in the distance along a line, such as its square.

Exact transport then matches the two histograms in order. Its plan is a staircase, and with ε small
against the cost's curvature the entropic plan is all but the same. Along the staircase,
fᵢ + gⱼ = Cᵢⱼ + ε log πᵢⱼ then gives the potentials.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from softdhn.nn.losses.potentials import SMALLEST_MASS

TIE = 1e-6  # of the mass on the lighter side of a cut


def curvature(cost: Tensor) -> float:
    """The least that it costs for two neighbouring moves to cross. Positive if they never do."""
    return -cost.diff(dim=0).diff(dim=1).max().item()


def staircase(z: Tensor, y: Tensor, cost: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    """f / ε for histograms in rows, and whether each one's staircase is unbroken.

    It breaks where z and y have the same mass on one side of a cut, which leaves f open there.
    """
    z_ends, y_ends = z.cumsum(1), y.cumsum(1)
    cuts = z_ends[:, :-1].contiguous()
    # The bins on either side of each cut both send mass to this one.
    shared = torch.searchsorted(y_ends, cuts.minimum(y_ends[:, -1:] * (1 - 1e-15)), right=True)
    shared.clamp_(max=len(cost) - 1)  # for a row of NaN
    below, above = cuts - (y_ends - y).gather(1, shared), y_ends.gather(1, shared) - cuts
    from_lower = below.minimum(z[:, :-1]).clamp_(min=SMALLEST_MASS)
    from_upper = above.minimum(z[:, 1:]).clamp_(min=SMALLEST_MASS)
    rises = cost.diff(dim=0).T.gather(0, shared) / epsilon + (from_upper / from_lower).log_()
    is_tied = below.minimum(above) < TIE * (cuts.minimum(1 - cuts) - 1e-9)
    return pad(rises.cumsum(1), (1, 0)), ~is_tied.any(1)
