"""Neighbour sampling: following only some of the ties of a vertex or a hyperedge."""

from typing import NamedTuple

import numpy as np
from pandas.util import hash_array


class Sampling(NamedTuple):
    """Each tie is followed by chance, about `neighbours` from each place.

    A tie that is kept weighs 1 / its chance, so that sums over ties are right on average.
    """

    neighbours: int
    seed: int

    def chances(self, degrees: np.ndarray) -> np.ndarray:
        return (self.neighbours / np.maximum(degrees, self.neighbours)).astype(np.float32)

    def draws(self, ends: np.ndarray, other_ends: np.ndarray) -> np.ndarray:
        """A number in [0, 1) for each tie, the same from whichever end and however often asked."""
        low, high = np.sort(np.stack([ends, other_ends]).astype(np.uint64), axis=0)
        salt = hash_array(np.array([self.seed], dtype=np.uint64))
        return (hash_array((low << 32 | high) ^ salt) >> 11) / 2**53
