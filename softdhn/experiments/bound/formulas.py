"""The bounds. The paper's grows exponentially with the steps, so it is computed in logs."""

import math
from typing import NamedTuple

import numpy as np

SOFTMAX_LIPSCHITZ = 0.5  # L_σ, in the 1-norm


class Stability(NamedTuple):
    """What the paper's bound depends on, besides the number of labels m."""

    lr: float  # η
    steps: int  # T
    bins: int  # F
    diameter: float  # D, which is also B, the range of the loss
    largest_row: float  # g_λ

    def log_beta(self, labels: int) -> float:
        """Equation 24: β_m = η F L_σ g_λ² D² / 2m · Σₜ (1 + 3/2 η D L_σ g_λ²)ᵗ⁻¹."""
        growth = 1.5 * self.lr * self.diameter * SOFTMAX_LIPSCHITZ * self.largest_row**2
        if not growth:
            return -math.inf
        # The sum is ((1 + growth)ᵀ − 1) / growth, and most of the factor before it cancels.
        exponent = self.steps * math.log1p(growth)
        log_rise = exponent + math.log(-math.expm1(-exponent))
        return math.log(self.bins * self.diameter / (3 * labels)) + log_rise

    def log_bound(self, labels: int, delta: float) -> float:
        """Equation 26: 2 β_m + (4 m β_m + B) √(log(1/δ) / 2m)."""
        deviation = hoeffding(labels, delta)
        of_beta = self.log_beta(labels) + math.log(2 + 4 * labels * deviation)
        return float(np.logaddexp(of_beta, math.log(self.diameter * deviation)))


def hoeffding(samples: int, delta: float) -> float:
    """With probability 1 − δ, a mean of values in [0, 1] is at most this below its expectation."""
    return math.sqrt(math.log(1 / delta) / (2 * samples))
