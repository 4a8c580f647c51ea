"""Sparse times dense on the CPU, where the time goes to waiting for memory."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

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
