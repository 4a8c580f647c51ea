"""What every transport solver takes and returns.

A solver takes histograms z and y as columns (bins × batch), with no mass below the
`smallest_mass` of their dtype. Sums over a few bins are several times faster that way round. With
many bins, they are transposed views of rows, which spares a copy.
"""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor

# Stands in for an empty bin, whose potential is -∞.
SMALLEST_MASS = 1e-30
SMALLEST_FLOAT32_MASS = 1e-12  # which leaves room for the kernel in that dtype's range

# Past this cost / ε, the plan no longer changes in float64. The rest of the cost is paid as in
# exact transport, so the closed forms never meet an underflowed kernel.
SHARPEST = 150.0
# The potentials grow with ε, and so does their rounding. Up to here it is under 1e-5 in float32.
LARGEST_FLOAT32_EPSILON = 1.0


class Potentials(NamedTuple):
    """f and g of the optimal plan π = exp((fᵢ + gⱼ − Cᵢⱼ) / ε), each bins × batch."""

    source: Tensor
    target: Tensor
    converged: bool = True


class Solver(Protocol):
    """Entropic transport under one cost and one ε."""

    @property
    def takes_float32(self) -> bool:
        """Whether z and y may be in float32 when no precise answer is needed, and not float64."""

    def __call__(self, z: Tensor, y: Tensor, is_precise: bool = True) -> Potentials:
        """Unless `is_precise`, it is enough that z · f is right to about 1e-5."""


def smallest_mass(dtype: torch.dtype) -> float:
    return SMALLEST_MASS if dtype == torch.float64 else SMALLEST_FLOAT32_MASS


def columns(index: Tensor, *batches: Tensor) -> list[Tensor]:
    """Those histograms of each batch, whose last dimension runs over the histograms."""
    return [_columns(index, batch) for batch in batches]


def _columns(index: Tensor, batch: Tensor) -> Tensor:
    if not batch.is_contiguous():  # each histogram's values lie together, and stay so
        return batch.movedim(-1, 0).index_select(0, index).movedim(0, -1)
    return batch.gather(-1, index.expand(*batch.shape[:-1], -1))
