"""What every transport solver takes and returns.

A solver takes histograms z and y as columns (bins × batch), in float64, with no mass below
`SMALLEST_MASS`. Sums over a few bins are several times faster that way round.
"""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

# Stands in for an empty bin, whose potential is -∞.
SMALLEST_MASS = 1e-30

# Past this cost / ε, the plan no longer changes in float64. The rest of the cost is paid as in
# exact transport, so the closed forms never meet an underflowed kernel.
SHARPEST = 150.0


class Potentials(NamedTuple):
    """f and g of the optimal plan π = exp((fᵢ + gⱼ − Cᵢⱼ) / ε), each bins × batch."""

    source: Tensor
    target: Tensor
    converged: bool = True


Solver = Callable[[Tensor, Tensor], Potentials]
