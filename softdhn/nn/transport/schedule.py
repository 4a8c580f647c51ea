"""How far Sinkhorn's iteration overshoots, and when it stops.

The best overshoot is larger for a slower histogram. Those that are left after many iterations are
the slow ones, so it rises with the count.

The gradient is off by about ε times a marginal's error, over the rate at which the iteration
converges. So the tolerance is tighter for a slow kernel, and for a histogram that has turned out to
be slow. The numbers were tuned against precise gradients, on random, cosine, planar and tree costs,
with predictions that are random, peaked or close to their targets.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from softdhn.nn.transport.kernel import Kernel

HALF_OVERSHOOT_AT = 14.0  # iterations; from 0 the overshoot rises towards 1

GRADIENT_ERROR = 1e-5  # what a rough answer aims at
LOOSEST = 3e-4  # so that a small cost with a small ε keeps its digits too
FLOAT32_RESOLUTION = 5e-8  # a histogram in that dtype says no more
SLOWEST_IN_FLOAT32 = 0.01  # under this rate, the rounding of z alone would show in the gradient

# The tolerance needs no correction for these.
USUAL_RATE = 0.15
USUAL_BINS = 25  # with fewer, single histograms stray further from the kernel's rate
USUAL_SHARPNESS = 15.0  # and so they do with a larger cost / ε
USUAL_ITERATIONS = 8

SHARPEST_RATED = 200.0  # past it the tolerance is the last one, whatever the rate
BALANCING_ITERATIONS = 4
KRYLOV_STEPS = 10


class Schedule(NamedTuple):
    """The overshoot and the tolerance, as the iterations go on.

    Attributes:
        first_tolerance: On any bin's marginal. It falls to `last_tolerance`.
        suits_float32: Whether the kernel is quick enough for the iteration to run in that dtype.
    """

    first_tolerance: float
    last_tolerance: float
    suits_float32: bool = False

    @classmethod
    def rough(cls, kernel: Kernel, epsilon: float) -> "Schedule":
        """For gradients to logits in float32."""
        rate = _rate(kernel) if kernel.is_shared and kernel.sharpness <= SHARPEST_RATED else 0
        if rate < SLOWEST_IN_FLOAT32:
            return cls(FLOAT32_RESOLUTION, FLOAT32_RESOLUTION)
        bins = len(kernel.log)
        tolerance = min(LOOSEST, GRADIENT_ERROR / epsilon * math.sqrt(bins / USUAL_BINS))
        tolerance *= (USUAL_SHARPNESS / max(USUAL_SHARPNESS, kernel.sharpness)) ** 2
        tolerance *= min(1, rate / USUAL_RATE)
        return cls(tolerance, FLOAT32_RESOLUTION, suits_float32=True)

    def relaxations(self, done: int, count: int) -> list[float]:
        """1 + the overshoot, for each of `count` iterations after `done` of them."""
        return [1 + n / (n + HALF_OVERSHOOT_AT) for n in range(done, done + count)]

    def tolerance(self, done: int) -> float:
        return max(self.last_tolerance, self.first_tolerance * min(1, USUAL_ITERATIONS / done))


PRECISE = Schedule(2e-9, 2e-9)
SKETCHY = Schedule(2e-6, 2e-6)  # what products in float32 can reach


def _rate(kernel: Kernel) -> float:
    """The share of the slowest error that an iteration removes, between two flat histograms.

    It is near 0 if some bins are cut off from the rest. The eigenvalue is found in a Krylov space,
    as all of them would take F³ work.
    """
    ones = torch.ones_like(kernel.log[:, :1])
    if len(ones) == 1:
        return 1
    r = ones
    for _ in range(BALANCING_ITERATIONS):
        c = kernel.column_sums(r).reciprocal_()
        r = kernel.row_sums(c).reciprocal_()
    between = c / kernel.column_sums(r)

    def iterated(errors: Tensor) -> Tensor:
        """Times π diag(1 / π's column sums) πᵀ. Its first eigenvector, all ones, is no error."""
        return r * kernel.row_sums(between * kernel.column_sums(r * errors))

    errors = [ones.cumsum(0).square_().sin_()]  # as good as random, and needs no seed
    for _ in range(min(KRYLOV_STEPS, len(ones) - 2)):
        errors.append(iterated(errors[-1]))
    basis, _ = torch.linalg.qr(torch.cat([ones, *errors], 1))
    return 1 - torch.linalg.eigvalsh(basis.T @ iterated(basis))[-2].item()
