"""Error radii by split conformal prediction, within groups of similar degree."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

COVERAGE_PERCENT = 90  # of the vertices have an error within their radius
MIN_ERRORS = 9  # with fewer, no finite radius has that guarantee
GROUP_SIZE = 50  # the fewest calibration vertices that get a radius of their own


@dataclass(frozen=True)
class Radii:
    """An error radius for each group of degrees.

    A vertex belongs to the last group whose lowest degree it reaches.
    """

    lowest_degrees: list[int]
    radii: list[float]
    counts: list[int]  # of calibration vertices

    @classmethod
    def from_errors(cls, errors: np.ndarray, degrees: np.ndarray) -> "Radii":
        """Groups start at powers of two, and are merged until each has `GROUP_SIZE` vertices."""
        lowest = [0]
        for power in range(int(degrees.max()).bit_length()):
            below = ((lowest[-1] <= degrees) & (degrees < 2**power)).sum()
            above = (degrees >= 2**power).sum()
            if min(below, above) >= GROUP_SIZE:
                lowest.append(2**power)
        bounds = pairwise([*lowest, math.inf])
        groups = [errors[(low <= degrees) & (degrees < high)] for low, high in bounds]
        return cls(lowest, [_radius(group) for group in groups], [len(group) for group in groups])

    def group_of(self, degrees: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.lowest_degrees, degrees, side="right") - 1

    def for_degrees(self, degrees: np.ndarray) -> np.ndarray:
        """The radius of a vertex of each of those degrees."""
        return np.array(self.radii)[self.group_of(degrees)]

    def group_names(self) -> list[str]:
        names = [
            f"{low}–{next_low - 1}" if next_low > low + 1 else str(low)
            for low, next_low in pairwise(self.lowest_degrees)
        ]
        return [*names, f"{self.lowest_degrees[-1]} or more"]


def _radius(errors: np.ndarray) -> float:
    """The conformal quantile: a new error counts as one more among these."""
    rank = math.ceil((len(errors) + 1) * COVERAGE_PERCENT / 100)
    return float(np.sort(errors)[rank - 1])
