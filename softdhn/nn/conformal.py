"""Error radii by split conformal prediction, within groups of similar degree."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

COVERAGE_PERCENT = 90
MIN_ERRORS = 9  # with fewer, no finite radius has that guarantee
GROUP_SIZE = 50


@dataclass(frozen=True)
class Radii:
    """A vertex belongs to the last group whose lowest degree it reaches."""

    lowest_degrees: list[int]
    radii: list[float]
    counts: list[int]  # of calibration vertices

    @classmethod
    def from_errors(cls, errors: np.ndarray, degrees: np.ndarray) -> "Radii":
        """Groups start at powers of two, and are merged until each has `GROUP_SIZE` vertices."""
        lowest = [0]
        for degree in (2**power for power in range(int(degrees.max()).bit_length())):
            below = ((lowest[-1] <= degrees) & (degrees < degree)).sum()
            if min(below, (degrees >= degree).sum()) >= GROUP_SIZE:
                lowest.append(degree)
        bounds = pairwise([*lowest, math.inf])
        groups = [np.sort(errors[(low <= degrees) & (degrees < high)]) for low, high in bounds]
        radii = [
            float(group[math.ceil((len(group) + 1) * COVERAGE_PERCENT / 100) - 1])
            for group in groups
        ]
        return cls(lowest, radii, [len(group) for group in groups])

    def group_of(self, degrees: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.lowest_degrees, degrees, side="right") - 1

    def for_degrees(self, degrees: np.ndarray) -> np.ndarray:
        return np.array(self.radii)[self.group_of(degrees)]

    def group_names(self) -> list[str]:
        lows = self.lowest_degrees
        bounded = (f"{a}–{b - 1}" if b > a + 1 else str(a) for a, b in pairwise(lows))
        return [*bounded, f"{lows[-1]} or more"]
