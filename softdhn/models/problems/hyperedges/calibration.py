"""Making inferred shares mean what they say, with topics that were held out from the network."""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array
from torch import Tensor

from softdhn.nn.conformal import COVERAGE_PERCENT

# With few hyperedges to go by, each estimate leans to its usual value, as if this many more agreed.
# Both were set by hand, on Cora, vispubdata and dblp-52k.
PRIOR_HYPEREDGES = 10
USUAL_HOMOPHILY = 0.6
MOST_SHARES = 2**20  # that are used; more would add only time
# The fields' keys in checkpoints. The older ones lack the last.
STORED_AS = "count", "power", "doubt", "error_scale", "level", "loyalty", "novelty"


@dataclass(frozen=True)
class Calibration:
    """What `count` hyperedges showed. The defaults change nothing.

    Attributes:
        inverse_temperature: Multiplies the log shares: temperature scaling (Guo et al. 2017).
        smoothing: Then this much of them is given to the prior (Jelinek and Mercer 1980).
        error_scale: The squared error found, against the one that the shares themselves imply.
        level: The probability, by the shares, that a radius must hold to be right 90% of the time.
        homophily: How far above chance two hyperedges of one vertex agree in topic: Cohen's κ.
        novelty: The probability that an unknown hyperedge's topic is none of those met so far.
    """

    count: int = 0
    inverse_temperature: float = 1
    smoothing: float = 0
    error_scale: float = 1
    level: float = 1
    homophily: float = USUAL_HOMOPHILY
    novelty: float = 0

    def state(self) -> dict[str, Any]:
        return dict(zip(STORED_AS, astuple(self), strict=True))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Calibration":
        return cls(*(state[key] for key in STORED_AS if key in state))

    @classmethod
    def fitted(cls, shares: Tensor, topics: Tensor, prior: Tensor) -> "Calibration":
        """The temperature and the smoothing with the lowest log loss."""
        logs = (shares + 1e-30).log()

        def loss(log_scale: float, smoothing: float) -> float:
            calibrated = (math.exp(log_scale) * logs).softmax(1).lerp(prior, smoothing)
            log_loss = -float(topics.xlogy(calibrated + 1e-30).sum())
            return log_loss + log_scale**2 + PRIOR_HYPEREDGES * smoothing

        smoothing = 0.01
        for _ in range(2):
            log_scale = _lowest(partial(loss, smoothing=smoothing), -4, 3)
            smoothing = _lowest(partial(loss, log_scale), 0, 1)
        return cls(inverse_temperature=math.exp(log_scale), smoothing=smoothing)

    def checked(
        self, shares: Tensor, topics: Tensor, homophily: float, novelty: float = 0
    ) -> "Calibration":
        """This calibration, with what the errors of some calibrated shares say."""
        count = len(topics)
        implied = float((1 - shares.square().sum(1)).mean()) + 1e-9
        found = float((shares - topics).square().sum(1).mean())
        scale = (count * found / implied + PRIOR_HYPEREDGES) / (count + PRIOR_HYPEREDGES)
        # Split conformal prediction: the probability of the topics that would have been nearer.
        nearer = shares > shares.minimum(topics).sum(1, keepdim=True) + 1e-9
        needed = torch.cat([(shares * nearer).sum(1).sort().values, shares.new_ones(1)])
        level = max(
            COVERAGE_PERCENT / 100,
            float(needed[math.ceil((count + 1) * COVERAGE_PERCENT / 100) - 1]),
        )
        return replace(
            self, count=count, error_scale=scale, level=level, homophily=homophily, novelty=novelty
        )

    def applied(self, shares: Tensor, prior: Tensor) -> Tensor:
        sharpened = (shares + 1e-30).log_().mul_(self.inverse_temperature).softmax(1)
        return sharpened.lerp_(prior.to(shares), self.smoothing)


def homophily(incidence: csr_array, topics: csr_array) -> float:
    """Cohen's κ between the topics of two hyperedges of one vertex. Each vertex counts once."""
    counts = np.diff(incidence.indptr)
    incidence = incidence[counts > 1]
    counts = counts[counts > 1].astype(float)
    own = topics.power(2).sum(1)
    agreeing = ((incidence @ topics).power(2).sum(1) - incidence @ own) / (counts * (counts - 1))
    chance = np.square(topics.mean(0)).sum()
    above = (agreeing - chance).sum() / max(1 - chance, 1e-6)
    mean = (above + PRIOR_HYPEREDGES * USUAL_HOMOPHILY) / (len(counts) + PRIOR_HYPEREDGES)
    return float(np.clip(mean, 0, 1))


def novelty(topics: csr_array, is_foreseen: np.ndarray | bool = False) -> float:
    """Good and Turing's estimate: the share of the topics that were met once, and half a one more.

    A topic that `is_foreseen` had a bin before it was met, so it was no surprise.
    """
    is_new = ((topics > 0).sum(0) == 1) & ~np.asarray(is_foreseen)
    return float(topics.sum(0) @ is_new + 0.5) / (topics.shape[0] + 1)


def _lowest(function: Callable[[float], float], low: float, high: float) -> float:
    return float(minimize_scalar(function, bounds=(low, high), options={"xatol": 1e-3}).x)
