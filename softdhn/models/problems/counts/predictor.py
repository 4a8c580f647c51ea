"""Any network, combined with each vertex's own training observations."""

import math
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from softdhn.models.predictor import Predictor
from softdhn.models.problems.counts.fitted_regression import FittedRegression, held_out_vertices
from softdhn.models.problems.counts.observations import Observations
from softdhn.models.problems.counts.summaries import shrinkage
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.networks.base import Network
from softdhn.nn.networks.prior import Prior
from softdhn.nn.precision import in_float32

GATE = "trust_in_counts"  # the parameter that a network gains, by its name in checkpoints
# The gate starts near 0, and Adam can open it within the epochs of any preset.
GATE_SCALE = 10
GATE_OFFSET = -3
HALFWAY = 70  # tuned, on films that keep most ratings: so many move a mean halfway to their own
OUTLIERS = 0.01  # the share of vertices that the model is expected to be wholly wrong about
NEWTON_STEPS = 4
LONGEST_STEP = 2


def add_gate(network: Network) -> None:
    """Adds the weight that says how far to trust the network. A baseline, with none, stays so."""
    if next(network.parameters(), None) is not None:
        network.register_parameter(GATE, nn.Parameter(torch.zeros(())))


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
        self.observed = observed
        self.prior = torch.from_numpy(prior)
        self.strength = strength

    def histograms(self, logits: Tensor, rows: np.ndarray) -> Tensor:
        counts = torch.from_numpy(self.observed.table[rows].toarray()).to(logits.device)
        return self.posterior(counts, self.centres(logits, rows))

    def posterior(self, counts: Tensor, centres: Tensor) -> Tensor:
        return (counts + self.strength * centres) / (counts.sum(1, keepdim=True) + self.strength)

    def centres(self, logits: Tensor, rows: np.ndarray) -> Tensor:
        prior = self.prior.to(logits.device)
        if type(self.network) is Prior:
            return prior.expand_as(logits)
        return (logits.softmax(1) + prior) / 2  # so that no bin is ruled out


class CountPredictor(SmoothingPredictor):
    """q = softmax(the regression's logits + gate × shrinkage × the network's logits).

    The network learns from three quarters of the vertices, and its gate from the others. So a
    network that only memorises is given no say, even with no validation data.

    Args:
        is_familiar: For each vertex, whether the network has learned from others like it. It has
            no say on the rest.
    """

    def __init__(
        self, network: Network, inputs: Batch, fitted: FittedRegression, is_familiar: np.ndarray
    ) -> None:
        summaries = fitted.summaries
        strength = fitted.regression.strength
        super().__init__(network, inputs, summaries.observed, summaries.prior, strength)
        self.fitted = fitted
        self.held_out = held_out_vertices(summaries.observed.shape[0])
        self._is_familiar = is_familiar

    @property
    def gate(self) -> Tensor:
        return (GATE_SCALE * self.network.get_parameter(GATE) + GATE_OFFSET).sigmoid()

    def posterior(self, counts: Tensor, centres: Tensor) -> Tensor:
        if not self.fitted.gives_way:
            return super().posterior(counts, centres)
        scores = torch.from_numpy(self.fitted.summaries.scores).to(counts)
        return robustly_smoothed(counts, centres.to(counts), self.strength, scores)

    def training_logits(self, logits: Tensor, rows: np.ndarray) -> Tensor:
        own = self.correction(logits, rows, self.observed.per_vertex[rows] - 1)
        held_out = torch.from_numpy(self.held_out[rows, None]).to(own.device)
        known = torch.from_numpy(self.fitted.residuals.logits[rows]).to(own.device)
        return known + torch.where(held_out, self.gate * own.detach(), own)

    def centres(self, logits: Tensor, rows: np.ndarray) -> Tensor:
        own = self.gate * self.correction(logits, rows, self.observed.per_vertex[rows])
        return (self._estimated[rows].to(own.device) + own).softmax(1, dtype=torch.float64)

    def correction(self, logits: Tensor, rows: np.ndarray, counts: np.ndarray) -> Tensor:
        """What the network would add for those vertices, with so many observations."""
        if self.network.reads_labels:  # it starts from the prior, which the regression has already
            logits = logits - self.prior.log().to(logits)
        weights = shrinkage(counts) * self._is_familiar[rows]
        return logits * torch.from_numpy(weights[:, None]).to(logits)

    @cached_property
    def _estimated(self) -> Tensor:
        """The regression's logits for every vertex."""
        pieces = self.fitted.summaries.pieces(self.observed.shape[0])
        with in_float32():  # it is first asked for in a step, which may have another precision
            return torch.cat([self.fitted.logits(vertices) for vertices in pieces])


def robustly_smoothed(counts: Tensor, centres: Tensor, strength: float, scores: Tensor) -> Tensor:
    """Rows of counts, smoothed toward `centres` only as far as they bear those out."""
    return _nearer_own_mean(_robust_posterior(counts, strength * centres), counts, scores)


def _robust_posterior(counts: Tensor, concentrations: Tensor) -> Tensor:
    """The mean under a robust mixture prior (Schmidli et al., 2014), whose other part is flat."""
    trusting = counts + concentrations
    flat = counts + 1
    evidence = _log_beta(flat) + math.lgamma(counts.shape[1])
    evidence -= _log_beta(trusting) - _log_beta(concentrations)
    is_outlier = (evidence + math.log(OUTLIERS / (1 - OUTLIERS))).sigmoid()
    is_outlier *= counts.any(1, keepdim=True)
    return _shares(trusting).lerp(_shares(flat), is_outlier)


def _nearer_own_mean(shares: Tensor, counts: Tensor, scores: Tensor) -> Tensor:
    """By exponential tilting, which moves the mean and keeps the shape.

    The model's own error does not fall with n, while what it gains over the plain mean falls as
    1 / n². Hence the weight.
    """
    totals = counts.sum(1)
    mean = shares @ scores
    target = mean + (counts @ scores - totals * mean) * totals / (totals**2 + HALFWAY**2)
    for _ in range(NEWTON_STEPS if scores.any() else 0):
        mean = shares @ scores
        step = (target - mean) / (shares @ scores**2 - mean**2).clamp(min=1e-9)
        shares = _shares(shares * (step.clamp(-LONGEST_STEP, LONGEST_STEP)[:, None] * scores).exp())
    return shares


def _log_beta(concentrations: Tensor) -> Tensor:
    concentrations = concentrations.clamp(min=torch.finfo(concentrations.dtype).tiny)
    return concentrations.lgamma().sum(1, True) - concentrations.sum(1, True).lgamma()


def _shares(rows: Tensor) -> Tensor:
    return rows / rows.sum(1, keepdim=True)
