"""Ridge regression on several kinds of features at once, in time linear in their entries."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.products import blank

ITERATIONS = 10
MOST_IN_KERNEL = 2000  # known rows for which it may pay to write the kernel out


class Block(NamedTuple):
    """Features, less their mean, with each row scaled. Neither step fills in a sparse matrix."""

    matrix: Matrix
    mean: Tensor
    scales: Tensor  # rows × 1

    @classmethod
    def of(cls, matrix: Matrix) -> "Block":
        return cls(matrix, torch.zeros(matrix.shape[1]), torch.ones(matrix.shape[0], 1))

    def times(self, right: Tensor) -> Tensor:
        return (self.matrix @ right).sub_(self.mean @ right).mul_(self.scales)

    def transposed_times(self, right: Tensor) -> Tensor:
        right = right * self.scales
        return self.matrix.transposed_times(right).addr_(self.mean, right.sum(0), alpha=-1)

    def rows(self, index: np.ndarray) -> "Block":
        return Block(self.matrix.rows(index), self.mean, self.scales[index])


def regressed(
    blocks: Sequence[tuple[float, Block]],
    rows: np.ndarray,
    targets: Tensor,
    weights: Tensor,
    penalty: float,
) -> Tensor:
    """Fits `targets` at `rows`, and predicts for every row.

    Each column of `targets` is a regression of its own, with its own column of `weights`. The
    kernel is the weighted sum of the blocks' inner products. This is conjugate gradients on the
    features' weights, written with one coefficient per known row so that no step holds those.
    """
    known, roots = [(share, block.rows(rows)) for share, block in blocks], weights.sqrt()

    def from_known(to: Sequence[tuple[float, Block]], coefficients: Tensor) -> Tensor:
        total = blank(len(to[0][1].scales), coefficients.shape[1]).zero_()
        for (share, own), (_, block) in zip(known, to, strict=True):
            total += block.times(share * own.transposed_times(coefficients))
        return total

    kernel, columns = None, targets.shape[1]
    if 0 < len(rows) <= min(MOST_IN_KERNEL, ITERATIONS * columns):  # as with many bins
        units = torch.eye(len(rows)).split(columns, 1)
        kernel = torch.cat([from_known(known, some.contiguous()) for some in units], 1)
    times_kernel = partial(from_known, known) if kernel is None else kernel.mm

    residual = roots * targets
    solution, direction, moved = (torch.zeros_like(residual) for _ in range(3))
    size = torch.ones(columns)
    for _ in range(ITERATIONS):
        gradient = roots * times_kernel(roots * residual)
        last_size, size = size, (residual * gradient).sum(0).clamp(min=0)
        turn = size / (last_size + 1e-12)
        direction, moved = residual + turn * direction, gradient + turn * moved
        change = moved + penalty * direction
        step = size / ((moved * change).sum(0).clamp(min=0) + 1e-12)
        solution += step * direction
        residual = residual - step * change
    return from_known(blocks, roots * solution)
