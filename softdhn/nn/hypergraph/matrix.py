"""Constant matrices that multiply learned tensors: operators, features and their products."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import torch
from scipy.sparse import block_diag, csr_array, eye_array, hstack, issparse, vstack
from torch import Tensor
from torch.nn.functional import embedding_bag

from softdhn.utils.cache import DiskCache

Array: TypeAlias = np.ndarray | csr_array

DENSE_ABOVE = 0.15  # the share of non-zeros past which a dense product is the faster one
# A product of sparse factors is multiplied out if it has at most this many entries, or this many
# per entry of the factors. Otherwise it stays factored, which keeps memory linear.
SMALL_PRODUCT = 2**25
PRODUCT_GROWTH = 4


class Matrix:
    """A constant matrix, held as a product of factors of which only the last may be dense.

    `matrix @ tensor` is differentiable and runs on the device of the tensor.
    """

    def __init__(self, *factors: Array) -> None:
        *leading, last = (factor.astype(np.float32, copy=False) for factor in factors)
        if not isinstance(last, np.ndarray) and last.nnz > DENSE_ABOVE * np.prod(last.shape):
            last = last.toarray()
        self._factors: list[Any] = [*leading, last]
        self.cache = DiskCache()  # where products with it are kept
        self._tensors: dict[tuple[int, bool, torch.device, torch.dtype], Tensor] = {}

    @property
    def shape(self) -> tuple[int, int]:
        return self._factors[0].shape[0], self._factors[-1].shape[1]

    @property
    def is_sparse(self) -> bool:
        return issparse(self._factors[-1])

    def __matmul__(self, right: Tensor) -> Tensor:
        for index in reversed(range(len(self._factors))):
            if right.requires_grad and torch.is_grad_enabled():
                right = _ConstantProduct.apply(right, self, index)
            else:
                right = self._tensor(index, False, right.device, right.dtype) @ right
        return right

    def rows_times(self, rows: slice, right: Tensor) -> Tensor:
        """`(self @ right)[rows]` for a matrix of one factor, on the CPU and with no gradient."""
        return rows_times(self._tensor(0, False, right.device, right.dtype), rows, right)

    def times_into(self, right: Tensor, out: Tensor) -> Tensor:
        """`self @ right` likewise, for any shape of row, with no array of that size but `out`."""
        right, flat = right.flatten(1), out.flatten(1)
        for rows in row_blocks(*flat.shape):
            flat[rows] = self.rows_times(rows, right)
        return out

    def thinned_times(self, right: Tensor, dropout: Callable[[Tensor], Tensor]) -> Tensor:
        """`self @ right`, with `dropout` on the stored entries of the last factor."""
        *leading, index = range(len(self._factors))
        last = self._tensor(index, False, right.device, right.dtype)
        if last.is_sparse_csr:
            rows = last.col_indices(), right, last.crow_indices()[:-1]
            right = embedding_bag(*rows, mode="sum", per_sample_weights=dropout(last.values()))
        else:
            right = dropout(last) @ right
        for index in reversed(leading):
            right = _ConstantProduct.apply(right, self, index)
        return right

    def transposed_times(self, right: Tensor) -> Tensor:
        for index in range(len(self._factors)):
            right = self._tensor(index, True, right.device, right.dtype) @ right
        return right

    def premultiplied(self, *operators: csr_array) -> "Matrix":
        """operators[0] · operators[1] ⋯ self."""
        arrays = (array for each in operators for array in (each.indptr, each.indices, each.data))
        cache = self.cache.under(*arrays) if operators else DiskCache()
        product = cache.get(lambda: self._premultiplied(operators))
        product.cache = cache
        return product

    def _premultiplied(self, operators: Sequence[csr_array]) -> "Matrix":
        factors = self._factors
        for operator in reversed(operators):
            if len(factors) == 1 and _affordable(operator, factors[0]):
                factors = Matrix(operator @ factors[0])._factors
            else:
                factors = [operator, *factors]
        return Matrix(*factors)

    def after(self, operator: csr_array) -> "Matrix":
        """operator · self, left as factors, which costs nothing until it is used."""
        return Matrix(operator, *self._factors)

    def above(self, rows: csr_array) -> "Matrix":
        """This matrix, with those rows under it."""
        *leading, last = self._factors
        through = eye_array(rows.shape[0], dtype=np.float32)
        last = vstack([last, rows], "csr") if issparse(last) else np.vstack([last, rows.toarray()])
        return Matrix(*(block_diag([factor, through], "csr") for factor in leading), last)

    def dampened(self) -> "Matrix":
        """The signed roots of the last factor's entries, in rows of length 1.

        A word that a text repeats then no longer drowns its other words.
        """
        *leading, last = self._factors
        last = csr_array(last)
        lengths = np.sqrt(abs(last).sum(1)).clip(min=1e-12).repeat(np.diff(last.indptr))
        roots = np.copysign(np.sqrt(abs(last.data)), last.data) / lengths
        result = Matrix(*leading, csr_array((roots, last.indices, last.indptr), last.shape))
        result.cache = self.cache.under("dampened")
        return result

    def rows(self, index: np.ndarray) -> "Matrix":
        """Those rows, holding only what they need of each factor."""
        factors = []
        for factor in self._factors[:-1]:
            kept = factor[index]
            index = np.unique(kept.indices)
            factors.append(kept[:, index])
        return Matrix(*factors, self._factors[-1][index])

    def dense(self, device: torch.device | str = "cpu") -> Tensor:
        """Every entry, as a tensor. Only for matrices of few columns."""
        if len(self._factors) == 1 and not issparse(self._factors[0]):
            return self._tensor(0, False, torch.device(device), torch.float32)
        return self @ torch.eye(self.shape[1], device=device)

    def blocks(self, rows: int, device: torch.device | str = "cpu") -> Iterator[Tensor]:
        """`dense(device)`, that many rows at a time."""
        return iter(self.dense(device).split(rows))

    def _tensor(
        self, index: int, transposed: bool, device: torch.device, dtype: torch.dtype
    ) -> Tensor:
        key = (index, transposed, device, dtype)
        if key not in self._tensors:
            factor = self._factors[index]
            # The cache outlives any inference mode that the first caller is in.
            with torch.inference_mode(False):
                self._tensors[key] = as_tensor(factor.T if transposed else factor).to(device, dtype)
        return self._tensors[key]


def side_by_side(blocks: Sequence[Array]) -> Array:
    if len(blocks) == 1:
        return blocks[0]
    if any(issparse(block) for block in blocks):
        return hstack([csr_array(block) for block in blocks], format="csr")
    return np.hstack(blocks)


class _ConstantProduct(torch.autograd.Function):
    """Its backward pass uses a stored CSR transpose, where PyTorch would build one at each step."""

    @staticmethod
    def forward(ctx: Any, right: Tensor, matrix: Matrix, index: int) -> Tensor:
        ctx.matrix, ctx.index = matrix, index
        return matrix._tensor(index, False, right.device, right.dtype) @ right

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        transpose = ctx.matrix._tensor(ctx.index, True, gradient.device, gradient.dtype)
        return transpose @ gradient.contiguous(), None, None


def _affordable(operator: csr_array, factor: Array) -> bool:
    if isinstance(factor, np.ndarray):
        entries, stored = operator.shape[0] * factor.shape[1], factor.size
    else:
        per_row = (operator != 0) @ np.diff(factor.indptr).astype(np.int64)
        entries, stored = np.minimum(per_row, factor.shape[1]).sum(), factor.nnz
    return entries <= max(SMALL_PRODUCT, PRODUCT_GROWTH * (operator.nnz + stored))


def as_tensor(array: Array) -> Tensor:
    if isinstance(array, np.ndarray):
        return torch.from_numpy(array)
    array = csr_array(array)
    array = array if array.has_sorted_indices else array.sorted_indices()
    starts, columns, values = map(torch.from_numpy, (array.indptr, array.indices, array.data))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        return torch.sparse_csr_tensor(starts, columns, values, array.shape, check_invariants=False)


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


ENTRIES_AT_ONCE = 2**17  # a block of this many stays in the processor's cache
_CACHE_LINE = 64  # bytes


def blank(*shape: int) -> Tensor:
    """Uninitialised float32. NumPy asks for huge pages, which are far quicker to touch."""
    size = 4 * math.prod(shape)
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return torch.from_numpy(memory[start : start + size].view(np.float32).reshape(shape))


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    size = max(1, ENTRIES_AT_ONCE // max(1, width))
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


def rows_times(left: Tensor, rows: slice, right: Tensor) -> Tensor:
    """left[rows] @ right. `embedding_bag` prefetches, and `torch.mm` does not."""
    if not left.is_sparse_csr:
        return left[rows] @ right
    starts = left.crow_indices()[rows.start : rows.stop + 1]
    entries = slice(int(starts[0]), int(starts[-1]))
    return embedding_bag(
        left.col_indices()[entries],
        right,
        starts - entries.start,
        mode="sum",
        per_sample_weights=left.values()[entries],
        include_last_offset=True,
    )
