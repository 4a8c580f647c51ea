"""What every transport solver takes and returns.

Solvers take histograms as columns (bins × batch), in float64, with no mass below `SMALLEST_MASS`.
Sums over a few bins are several times faster that way round.
"""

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


def may_look_at(values: Tensor) -> bool:
    """Whether to branch on them. On a GPU, that would make the host wait for the device."""
    return values.is_cpu
