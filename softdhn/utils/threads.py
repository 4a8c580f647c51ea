"""How many threads PyTorch uses."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

SMALL_DATASET = 10_000  # vertices and hyperedges


@contextmanager
def threads_for(vertices: int, hyperedges: int) -> Iterator[None]:
    """On small data more threads gain nothing, and on a busy machine they wait for each other."""
    threads = torch.get_num_threads()
    if vertices + hyperedges < SMALL_DATASET:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
