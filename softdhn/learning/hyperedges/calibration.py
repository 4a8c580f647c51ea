"""Making inferred shares mean what they say, with topics that the network inferred blind."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array
from torch import Tensor

from softdhn.conformal import PERCENT

# With few hyperedges to go by, each estimate leans to its usual value, as if this many more agreed.
PRIOR_HYPEREDGES = 10
USUAL_LOYALTY = 0.6
MOST_SHARES = 2**20  # that are used; more would add only time


@dataclass(frozen=True)
class Calibration:
    """What `count` hyperedges showed. The defaults change nothing.

    Attributes:
        power: Shares are raised to it, and scaled to sum to 1.
        doubt: Then this much of them is given to the prior.
        error_scale: The squared error found, against the one that the shares themselves imply.
        level: The chance, by the shares, that a radius must hold to be right 90% of the time.
        loyalty: How far above chance two hyperedges of one vertex agree in topic: Cohen's κ.
    """

    count: int = 0
    power: float = 1
    doubt: float = 0
    error_scale: float = 1
    level: float = 1
    loyalty: float = USUAL_LOYALTY

    @classmethod
    def fitted(cls, shares: Tensor, topics: Tensor, prior: Tensor) -> "Calibration":
        """The power and the doubt with the lowest log loss."""
        logs = (shares + 1e-30).log()

        def loss(log_power: float, doubt: float) -> float:
            calibrated = (math.exp(log_power) * logs).softmax(1).lerp(prior, doubt)
            surprise = -float(topics.xlogy(calibrated + 1e-30).sum())
            return surprise + log_power**2 + PRIOR_HYPEREDGES * doubt

        doubt = 0.01
        for _ in range(2):
            log_power = _lowest(partial(loss, doubt=doubt), -4, 3)
            doubt = _lowest(partial(loss, log_power), 0, 1)
        return cls(power=math.exp(log_power), doubt=doubt)

    def checked(self, shares: Tensor, topics: Tensor, loyalty: float) -> "Calibration":
        """With what the errors of these calibrated shares say."""
        count = len(topics)
        implied = float((1 - shares.square().sum(1)).mean()) + 1e-9
        found = float((shares - topics).square().sum(1).mean())
        scale = (count * found / implied + PRIOR_HYPEREDGES) / (count + PRIOR_HYPEREDGES)
        # Split conformal prediction: the chance of the topics that would have been nearer.
        nearer = shares > shares.minimum(topics).sum(1, keepdim=True) + 1e-9
        needed = torch.cat([(shares * nearer).sum(1).sort().values, shares.new_ones(1)])
        level = max(PERCENT / 100, float(needed[math.ceil((count + 1) * PERCENT / 100) - 1]))
        return replace(self, count=count, error_scale=scale, level=level, loyalty=loyalty)

    def applied(self, shares: Tensor, prior: Tensor) -> Tensor:
        sharpened = (shares + 1e-30).log_().mul_(self.power).softmax(1)
        return sharpened.lerp_(prior.to(shares), self.doubt)


def loyalty(incidence: csr_array, topics: csr_array) -> float:
    """From some hyperedges' members and topics. A vertex with two or more of them counts once."""
    incidence = incidence[(counts := np.diff(incidence.indptr)) > 1]
    counts, own = counts[counts > 1].astype(float), topics.power(2).sum(1)
    agreeing = ((incidence @ topics).power(2).sum(1) - incidence @ own) / (counts * (counts - 1))
    chance = np.square(topics.mean(0)).sum()
    above = (agreeing - chance).sum() / max(1 - chance, 1e-6)
    mean = (above + PRIOR_HYPEREDGES * USUAL_LOYALTY) / (len(counts) + PRIOR_HYPEREDGES)
    return float(np.clip(mean, 0, 1))


def _lowest(function: Callable[[float], float], low: float, high: float) -> float:
    return float(minimize_scalar(function, bounds=(low, high), options={"xatol": 1e-3}).x)
