"""Sinkhorn's iteration, in which each update goes past its optimum.

This is successive over-relaxation, which needs about the square root of the plain number of
iterations.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from softdhn.nn.transport.kernel import Kernel


class Iterating(NamedTuple):
    """Where each histogram stands. Its plan is diag(best_r) K diag(c), whose marginal is z."""

    best_r: Tensor
    c: Tensor
    error: Tensor  # the most by which the last iteration found a bin's marginal to be off
    r: Tensor  # past `best_r`
    z: Tensor
    y: Tensor


def first_iteration(r: Tensor, z: Tensor, y: Tensor, kernel: Kernel) -> Iterating:
    """A plain iteration from r, which does not measure the error."""
    c = _over(y, kernel.column_sums(r))
    r = _over(z, kernel.row_sums(c))
    return Iterating(r, c, z.new_full(z.shape[1:], torch.inf), r, z, y)


def iterate(state: Iterating, kernel: Kernel, relaxations: list[float]) -> Iterating:
    """An iteration for each relaxation, of which 1 is plain. It overwrites the state's r and c."""
    _, c, _, r, z, y = state
    *earlier, last = relaxations
    for relaxation in earlier:
        _relax(c, _over(y, kernel.column_sums(r)), relaxation)
        _relax(r, _over(z, kernel.row_sums(c)), relaxation)

    # The errors of the two sides swing in turn, so either alone can pass through 0.
    sums = kernel.column_sums(r)
    column_error = _error(c, sums, y)
    _relax(c, _over(y, sums), last)
    sums = kernel.row_sums(c)
    row_error = _error(r, sums, z)
    best_r = _over(z, sums)
    _relax(r, best_r, last)
    return Iterating(best_r, c, row_error.maximum(column_error), r, z, y)


def _over(masses: Tensor, sums: Tensor) -> Tensor:
    return torch.div(masses, sums, out=sums)


def _relax(scaling: Tensor, best: Tensor, relaxation: float) -> None:
    """Moves `scaling` to `best` and past it. What would fall below 0 is reflected."""
    scaling.lerp_(best, relaxation).abs_()


def _error(scaling: Tensor, sums: Tensor, masses: Tensor) -> Tensor:
    return masses.addcmul(scaling, sums, value=-1).abs_().amax(0)
