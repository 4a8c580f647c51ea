"""Any network, combined with each vertex's own training observations."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from softdhn.hypergraph.batch import Batch
from softdhn.learning.counts.estimate import FittedRegression, set_aside
from softdhn.learning.counts.observations import Observations
from softdhn.learning.counts.summaries import openness
from softdhn.learning.predictor import Predictor
from softdhn.networks.base import Network
from softdhn.networks.baselines.prior import Prior

TRUST = "trust_in_counts"  # the parameter that a network gains


def add_trust(network: Network) -> None:
    """A network with no weights is a baseline, and stays one."""
    if next(network.parameters(), None) is not None:
        network.register_parameter(TRUST, nn.Parameter(torch.zeros(())))


class SmoothingPredictor(Predictor):
    """z = (counts + strength × q) / (n + strength). For a baseline, q comes from its shares."""

    def __init__(
        self,
        network: Network,
        inputs: Batch,
        observed: Observations,
        prior: np.ndarray,
        strength: float,
    ) -> None:
        super().__init__(network, inputs)
        self.observed, self.prior, self.strength = observed, torch.from_numpy(prior), strength

    def shares_from(self, logits: Tensor, rows: np.ndarray) -> Tensor:
        counts = torch.from_numpy(self.observed.table[rows].toarray()).to(logits.device)
        total = counts.sum(1, keepdim=True) + self.strength
        return counts.add_(self.centres(logits, rows), alpha=self.strength).div_(total)

    def centres(self, logits: Tensor, rows: np.ndarray) -> Tensor:
        prior = self.prior.to(logits.device)
        if type(self.network) is Prior:
            return prior.expand_as(logits)
        return (logits.softmax(1) + prior) / 2  # so that no bin is ruled out


class CountPredictor(SmoothingPredictor):
    """q = softmax(the regression's logits + trust × openness × the network's logits).

    The network learns from three quarters of the vertices, and `trust` from the others. So a
    network that only memorises is given no say, even with no validation data.
    """

    def __init__(self, network: Network, inputs: Batch, estimate: FittedRegression) -> None:
        summaries, strength = estimate.summaries, estimate.regression.strength
        super().__init__(network, inputs, summaries.observed, summaries.prior, strength)
        self.estimate, self.judges = estimate, set_aside(summaries.observed.shape[0])

    @property
    def trust(self) -> Tensor:
        """From 0 to 1. It starts near 0, and moves within the epochs of any preset."""
        return (10 * self.network.get_parameter(TRUST) - 3).sigmoid()

    def training_logits(self, logits: Tensor, rows: np.ndarray) -> Tensor:
        own = self.lift(logits, self.observed.per_vertex[rows] - 1)
        judges = torch.from_numpy(self.judges[rows, None]).to(own.device)
        known = torch.from_numpy(self.estimate.residuals.logits[rows]).to(own.device)
        return known + torch.where(judges, self.trust * own.detach(), own)

    def centres(self, logits: Tensor, rows: np.ndarray) -> Tensor:
        own = self.trust * self.lift(logits, self.observed.per_vertex[rows])
        return (self._estimated[rows].to(own.device) + own).softmax(1, dtype=torch.float64)

    def lift(self, logits: Tensor, counts: np.ndarray) -> Tensor:
        """What the network would add for vertices with so many observations."""
        if self.network.reads_labels:  # it starts from the prior, which the regression has already
            logits = logits - self.prior.log().to(logits)
        return logits * torch.from_numpy(openness(counts)[:, None]).to(logits)

    @cached_property
    def _estimated(self) -> Tensor:
        pieces = self.estimate.summaries.pieces(self.observed.shape[0])
        return torch.cat([self.estimate.logits(vertices) for vertices in pieces])
