"""A matrix that would be too large to hold, although any of its rows is quick to compute."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from softdhn.nn.hypergraph.matrix import Array, Matrix
from softdhn.nn.hypergraph.products import blank, row_blocks
from softdhn.utils.cache import DiskCache

KEPT_ENTRIES = 2**25  # up to this size, rows are kept for the next epoch


class LazyMatrix(Matrix):
    """`rows` and `blocks` compute only what is asked for. Anything else computes and keeps all.

    Args:
        compute: Gives the rows that a tensor of row numbers names.
        numbers: The row number of each row.
    """

    def __init__(self, compute: Callable[[Tensor], Tensor], numbers: Tensor, width: int) -> None:
        self._compute, self._numbers, self._width = compute, numbers, width
        self.cache, self._tensors = DiskCache(), {}

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._numbers), self._width

    def rows(self, index: np.ndarray) -> "LazyMatrix":
        return LazyMatrix(self._compute, self._numbers[index], self._width)

    def blocks(self, rows: int, device: torch.device | str = "cpu") -> Iterator[Tensor]:
        # The backward pass would hold on to every block anyway.
        if torch.is_grad_enabled() or len(self._numbers) * self._width <= KEPT_ENTRIES:
            return super().blocks(rows, device)
        return (self._compute(numbers).to(device) for numbers in self._numbers.split(rows))

    @cached_property
    def _factors(self) -> list[Array]:  # type: ignore[override]
        values = blank(*self.shape)
        for rows in row_blocks(*self.shape):
            values[rows] = self._compute(self._numbers[rows])
        return [values.numpy()]
