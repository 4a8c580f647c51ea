"""A start for costs that are strictly convex in the distance along a line, such as its square.

Exact transport then matches the two histograms in order. Its plan is a staircase, and with ε small
against the cost's curvature the entropic plan is all but the same. Along the staircase,
fᵢ + gⱼ = Cᵢⱼ / ε + log πᵢⱼ gives f. It breaks where z and y have the same mass on one side of a cut
between bins, which leaves f open there.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from softdhn.nn.transport.base import SMALLEST_MASS

SHARP = 2.0  # curvature / ε, from which the staircase is the better start
TIE = 1e-6  # of the mass on the lighter side of a cut


def is_convex(cost: Tensor, epsilon: float) -> bool:
    """Whether it costs enough for any two neighbouring moves to cross."""
    if cost.ndim != 2 or min(cost.shape) < 2:
        return False
    # The first rows rule out most costs.
    return all(each.diff(dim=0).diff(dim=1).max() <= -SHARP * epsilon for each in (cost[:2], cost))


def staircase(z: Tensor, y: Tensor, log_kernel: Tensor) -> tuple[Tensor, Tensor]:
    """f / ε, and whether each histogram has a tie."""
    cuts = z.cumsum(0)[:-1]
    y_ends = y.cumsum(0)
    # The bins on either side of each cut both send mass to this one.
    inner_cuts = cuts.minimum(y_ends[-1] * (1 - 1e-15))
    shared = torch.searchsorted(y_ends.T.contiguous(), inner_cuts.T.contiguous(), right=True).T
    shared = shared.clamp(max=len(y) - 1)  # for a column of NaN
    below = cuts - (y_ends - y).gather(0, shared)
    above = y_ends.gather(0, shared) - cuts
    from_lower = below.minimum(z[:-1]).clamp_(min=SMALLEST_MASS)
    from_upper = above.minimum(z[1:]).clamp_(min=SMALLEST_MASS)
    steps = (from_upper / from_lower).log_().sub_(log_kernel.diff(dim=0).gather(1, shared))
    is_tied = below.minimum(above) < TIE * (cuts.minimum(1 - cuts) - 1e-9)
    return pad(steps.cumsum(0), (0, 0, 1, 0)), is_tied.any(0)
