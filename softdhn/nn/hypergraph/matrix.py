"""Constant matrices that multiply learned tensors: operators, features and their products."""

import copy
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, TypeAlias

import numpy as np
import torch
from scipy.sparse import block_diag, csr_array, eye_array, hstack, issparse, vstack
from torch import Tensor
from torch.nn.functional import embedding_bag

from softdhn.nn.precision import at_least_float32, without_autocast
from softdhn.utils.cache import DiskCache, is_mapped, release

Array: TypeAlias = np.ndarray | csr_array

DENSE_ABOVE = 0.15  # the share of non-zeros past which a dense product is the faster one
# A product of sparse factors is multiplied out if it has at most this many entries, or this many
# per entry of the factors. Otherwise it stays factored, which keeps memory linear.
SMALL_PRODUCT = 2**25
PRODUCT_GROWTH = 4
KEPT_ENTRIES = 2**25  # up to this size, a lazy matrix keeps its rows for the next epoch
ENTRIES_AT_ONCE = 2**17  # a block of this many stays in the processor's cache
STREAMED_ENTRIES = 2**23  # of a matrix on disk, that are in memory at a time
CACHE_LINE = 64  # bytes


class Matrix:
    """A constant matrix, held as a product of factors of which only the last may be dense.

    `matrix @ tensor` is differentiable and runs on the device of the tensor. Like the sums that
    autocast leaves alone, it is computed in float32 at least: the CPU has no sparse product in
    half precision.

    Attributes:
        factors: NumPy and SciPy arrays, in float32.
        dtype: That of the tensors that `dense` and `blocks` return.
        cache: Where products with this matrix are kept on disk.
    """

    dtype = torch.float32

    def __init__(self, *factors: Array) -> None:
        *leading, last = (factor.astype(np.float32, copy=False) for factor in factors)
        if not isinstance(last, np.ndarray) and last.nnz > DENSE_ABOVE * np.prod(last.shape):
            last = last.toarray()
        self.factors: list[Any] = [*leading, last]
        self.cache = DiskCache()
        self._tensors: dict[tuple[int, bool, torch.device, torch.dtype], Tensor] = {}

    @property
    def shape(self) -> tuple[int, int]:
        return self.factors[0].shape[0], self.factors[-1].shape[1]

    @property
    def is_sparse(self) -> bool:
        return issparse(self.factors[-1])

    def to(self, dtype: torch.dtype) -> Self:
        """The same matrix with another `dtype`. The two share their memory."""
        if dtype == self.dtype:
            return self
        converted = copy.copy(self)
        converted.dtype = dtype
        return converted

    # Products

    def __matmul__(self, right: Tensor) -> Tensor:
        product = self._times_first(len(self.factors), at_least_float32(right))
        return _in_callers_precision(product, right)

    def times_with_dropout(self, right: Tensor, dropout: Callable[[Tensor], Tensor]) -> Tensor:
        """`self @ right`, with `dropout` on the stored entries of the last factor."""
        index = len(self.factors) - 1
        product = at_least_float32(right)
        last = self._tensor(index, product.device, product.dtype)
        if last.is_sparse_csr:
            values = dropout(last.values())
            product = _sparse_times(last.crow_indices(), last.col_indices(), values, product)
        else:
            product = _times(dropout(last), product)
        return _in_callers_precision(self._times_first(index, product), right)

    def transposed_times(self, right: Tensor) -> Tensor:
        """`self.T @ right`."""
        for index in range(len(self.factors)):
            right = self._times_factor(index, right, transposed=True)
        return right

    def rows_times(self, rows: slice, right: Tensor) -> Tensor:
        """`(self @ right)[rows]` for a matrix of one factor, on the CPU and with no gradient."""
        left = self._tensor(0, right.device, right.dtype)
        if not left.is_sparse_csr:
            return left[rows] @ right
        starts = left.crow_indices()[rows.start : rows.stop + 1]
        entries = slice(int(starts[0]), int(starts[-1]))
        columns = left.col_indices()[entries]
        return _sparse_times(starts - entries.start, columns, left.values()[entries], right)

    def times_into(self, right: Tensor, out: Tensor) -> Tensor:
        """Writes `self @ right` into `out` through `rows_times`. A row may have any shape."""
        flat_right = right.flatten(1)
        flat_out = out.flatten(1)
        for rows in row_blocks(*flat_out.shape):
            flat_out[rows] = self.rows_times(rows, flat_right)
        return out

    # Other matrices

    def premultiplied(self, *operators: csr_array) -> "Matrix":
        """operators[0] · operators[1] ⋯ self, multiplied out as far as memory stays linear."""
        arrays = (array for each in operators for array in (each.indptr, each.indices, each.data))
        cache = self.cache.under(*arrays) if operators else DiskCache()
        product = cache.get(lambda: self._premultiplied(operators))
        product.cache = cache
        release(self.factors[-1])
        return product

    def after(self, operator: csr_array) -> "Matrix":
        """operator · self, left as factors, which costs nothing until it is used."""
        return Matrix(operator, *self.factors)

    def above(self, rows: csr_array) -> "Matrix":
        """This matrix, with those rows under it."""
        *leading, last = self.factors
        identity = eye_array(rows.shape[0], dtype=np.float32)
        leading = [block_diag([factor, identity], "csr") for factor in leading]
        last = vstack([last, rows], "csr") if issparse(last) else np.vstack([last, rows.toarray()])
        return Matrix(*leading, last)

    def dampened(self) -> "Matrix":
        """The signed roots of the last factor's entries, in rows of length 1.

        A word that a text repeats then no longer drowns its other words.
        """
        *leading, last = self.factors
        last = csr_array(last)
        lengths = np.sqrt(abs(last).sum(1)).clip(min=1e-12)
        roots = np.copysign(np.sqrt(abs(last.data)), last.data)
        values = roots / lengths.repeat(np.diff(last.indptr))
        result = Matrix(*leading, csr_array((values, last.indices, last.indptr), last.shape))
        result.cache = self.cache.under("dampened")
        return result

    def rows(self, index: np.ndarray) -> "Matrix":
        """Those rows, holding only what they need of each factor."""
        factors = []
        for factor in self.factors[:-1]:
            kept = factor[index]
            index = np.unique(kept.indices)
            factors.append(kept[:, index])
        return Matrix(*factors, _rows(self.factors[-1], index)).to(self.dtype)

    # Tensors

    def dense(self, device: torch.device | str = "cpu") -> Tensor:
        """Every entry, as a tensor. Only for matrices of few columns."""
        if len(self.factors) == 1 and not self.is_sparse:
            return self._tensor(0, torch.device(device), self.dtype)
        return self @ torch.eye(self.shape[1], device=device, dtype=self.dtype)

    def take(self, index: Tensor | slice) -> Tensor:
        """A copy of those rows of a dense matrix, on the CPU."""
        (factor,) = self.factors
        numbers = (
            np.arange(*index.indices(len(factor))) if isinstance(index, slice) else index.numpy()
        )
        return torch.from_numpy(_rows(factor, numbers))

    def blocks(self, rows: int, device: torch.device | str = "cpu") -> Iterator[Tensor]:
        """`dense(device)`, that many rows at a time."""
        return iter(self.dense(device).split(rows))

    def _premultiplied(self, operators: Sequence[csr_array]) -> "Matrix":
        factors = self.factors
        for operator in reversed(operators):
            if len(factors) == 1 and _affordable(operator, factors[0]):
                factors = Matrix(operator @ factors[0]).factors
            else:
                factors = [operator, *factors]
        return Matrix(*factors)

    def _times_first(self, count: int, right: Tensor) -> Tensor:
        """The product of the first `count` factors and `right`."""
        for index in reversed(range(count)):
            if right.requires_grad and torch.is_grad_enabled():
                right = _ConstantProduct.apply(right, self._times_factor, index)
            elif is_mapped(self.factors[index]) and right.is_cpu:
                right = self._streamed_times(index, right)
            else:
                right = self._times_factor(index, right)
        return right

    def _streamed_times(self, index: int, right: Tensor) -> Tensor:
        """A factor on disk times `right`, with only a block of it in memory at a time."""
        factor = self.factors[index]
        product = right.new_empty(len(factor), *right.shape[1:])
        for rows in row_blocks(len(factor), factor.shape[1], STREAMED_ENTRIES):
            product[rows] = _times(torch.from_numpy(factor[rows]).to(right.dtype), right)
            release(factor)
        return product

    def _times_factor(self, index: int, right: Tensor, transposed: bool = False) -> Tensor:
        return _times(self._tensor(index, right.device, right.dtype, transposed), right)

    def _tensor(
        self, index: int, device: torch.device, dtype: torch.dtype, transposed: bool = False
    ) -> Tensor:
        key = (index, transposed, device, dtype)
        if key not in self._tensors:
            factor = self.factors[index].T if transposed else self.factors[index]
            # The tensor outlives any inference mode that the first caller is in.
            with torch.inference_mode(False):
                self._tensors[key] = _as_tensor(factor).to(device, dtype)
        return self._tensors[key]


class LazyMatrix(Matrix):
    """A matrix that may be too large to hold, although any of its rows is quick to compute.

    `rows` and `blocks` compute only what is asked for. Anything else computes and keeps it all.

    Args:
        compute: Gives the rows that a tensor of row numbers names.
        numbers: The row number of each row.
    """

    def __init__(self, compute: Callable[[Tensor], Tensor], numbers: Tensor, width: int) -> None:
        self._compute = compute
        self._numbers = numbers
        self._width = width
        self.cache = DiskCache()
        self._tensors = {}

    @cached_property
    def factors(self) -> list[Array]:  # type: ignore[override]
        values = blank(*self.shape)
        for rows in row_blocks(*self.shape):
            values[rows] = self._compute(self._numbers[rows])
        return [values.numpy()]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._numbers), self._width

    def rows(self, index: np.ndarray) -> "LazyMatrix":
        return LazyMatrix(self._compute, self._numbers[index], self._width).to(self.dtype)

    def blocks(self, rows: int, device: torch.device | str = "cpu") -> Iterator[Tensor]:
        # The backward pass would hold on to every block anyway.
        if torch.is_grad_enabled() or math.prod(self.shape) <= KEPT_ENTRIES:
            return super().blocks(rows, device)
        return (self._compute(some).to(device, self.dtype) for some in self._numbers.split(rows))


def side_by_side(blocks: Sequence[Array]) -> Array:
    """The blocks' columns in one array, which is sparse if any of them is."""
    if len(blocks) == 1:
        return blocks[0]
    if any(issparse(block) for block in blocks):
        return hstack([csr_array(block) for block in blocks], format="csr")
    return np.hstack(blocks)


def csr_from_tensor(matrix: Tensor) -> csr_array:
    """A matrix of any layout and device, in float64. Entries at one place add up."""
    entries = matrix.detach().cpu().to_sparse_coo().coalesce()
    return csr_array((entries.values().double().numpy(), entries.indices().numpy()), matrix.shape)


def blank(*shape: int) -> Tensor:
    """Like `torch.empty` in float32, but on NumPy's huge pages, which are far quicker to touch."""
    size = 4 * math.prod(shape)
    memory = np.empty(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return torch.from_numpy(memory[start : start + size].view(np.float32).reshape(shape))


def row_blocks(rows: int, width: int, entries: int | None = None) -> Iterator[slice]:
    """Cuts the rows of a matrix into blocks of `entries`, or that fit in the processor's cache."""
    size = max(1, (entries or ENTRIES_AT_ONCE) // max(1, width))
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


class _ConstantProduct(torch.autograd.Function):
    """A factor times a tensor. The backward pass uses a stored CSR transpose of the factor.

    PyTorch's own product would build the transpose at each step.
    """

    @staticmethod
    def forward(ctx: Any, right: Tensor, times_factor: Callable[..., Tensor], index: int) -> Tensor:
        ctx.times_factor = times_factor
        ctx.index = index
        return times_factor(index, right)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.times_factor(ctx.index, gradient.contiguous(), transposed=True), None, None


def _times(left: Tensor, right: Tensor) -> Tensor:
    if left.is_sparse_csr and right.numel() and _prefers_bags(right):
        columns = right.reshape(len(right), -1).contiguous()
        product = _sparse_times(left.crow_indices(), left.col_indices(), left.values(), columns)
        # Autograd would forbid changing a view of it in place.
        return product if right.ndim == 2 else product.view(len(left), *right.shape[1:]).clone()
    with without_autocast(right.device):
        return left @ right


def _prefers_bags(right: Tensor) -> bool:
    """Whether a sparse product with it should be `_sparse_times`, and not PyTorch's own."""
    if right.is_cuda:  # cuSPARSE adds in an order that varies, whatever PyTorch is told
        return torch.are_deterministic_algorithms_enabled()
    return right.is_cpu and right.dtype == torch.float32  # up to four times as fast there


def _sparse_times(starts: Tensor, columns: Tensor, values: Tensor, right: Tensor) -> Tensor:
    """The three arrays of a CSR matrix, times `right`.

    Unlike `torch.mm`, `embedding_bag` prefetches on a CPU, and adds in a fixed order on a GPU.
    """
    return embedding_bag(
        columns, right, starts, mode="sum", per_sample_weights=values, include_last_offset=True
    )


def _rows(factor: Any, index: np.ndarray) -> Any:
    """`factor[index]`. Of a factor on disk, rising rows bring only a block at a time to memory."""
    if not is_mapped(factor):
        return factor[index]
    taken = np.empty((len(index), factor.shape[1]), factor.dtype)
    blocks = index // max(1, STREAMED_ENTRIES // factor.shape[1])
    # Rows that do not rise stay with those before them.
    starts = np.flatnonzero(np.diff(np.maximum.accumulate(blocks), prepend=-1))
    for start, end in pairwise([*starts, len(index)]):
        taken[start:end] = factor[index[start:end]]
        release(factor)
    return taken


def _in_callers_precision(product: Tensor, right: Tensor) -> Tensor:
    """Under autocast a product stays in float32. Otherwise it takes the dtype of `right`."""
    return product if torch.is_autocast_enabled(right.device.type) else product.to(right.dtype)


def _affordable(operator: csr_array, factor: Array) -> bool:
    """Whether their product is small enough to be multiplied out."""
    if isinstance(factor, np.ndarray):
        stored = factor.size
        entries = operator.shape[0] * factor.shape[1]
    else:
        stored = factor.nnz
        per_row = (operator != 0) @ np.diff(factor.indptr).astype(np.int64)
        entries = np.minimum(per_row, factor.shape[1]).sum()
    return entries <= max(SMALL_PRODUCT, PRODUCT_GROWTH * (operator.nnz + stored))


def _as_tensor(array: Array) -> Tensor:
    if isinstance(array, np.ndarray):
        return torch.from_numpy(array)
    array = csr_array(array)
    if not array.has_sorted_indices:
        array = array.sorted_indices()
    starts, columns, values = map(torch.from_numpy, (array.indptr, array.indices, array.data))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        return torch.sparse_csr_tensor(starts, columns, values, array.shape, check_invariants=False)
