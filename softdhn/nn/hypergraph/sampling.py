"""Neighbour sampling: following only some connections, which are memberships and links."""

from typing import NamedTuple

import numpy as np
from pandas.util import hash_array


class Sampling(NamedTuple):
    """Each connection is followed by chance, about `neighbours` from each place.

    One that is kept weighs 1 / its chance, so that sums over connections are right on average.
    """

    neighbours: int
    seed: int

    def chances(self, degrees: np.ndarray) -> np.ndarray:
        return (self.neighbours / np.maximum(degrees, self.neighbours)).astype(np.float32)

    def draws(self, ends: np.ndarray, other_ends: np.ndarray) -> np.ndarray:
        """A number in [0, 1) for each connection, the same from either end and at every call."""
        low, high = np.sort(np.stack([ends, other_ends]).astype(np.uint64), axis=0)
        salt = hash_array(np.array([self.seed], dtype=np.uint64))
        return (hash_array((low << 32 | high) ^ salt) >> 11) / 2**53
