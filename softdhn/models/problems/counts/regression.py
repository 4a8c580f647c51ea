"""Predicting each observation from a summary of its vertex's others."""

from typing import NamedTuple

import numpy as np
import scipy
import torch
from torch import Tensor

from softdhn.models.problems.counts.observations import Observations

STRENGTHS = (0.02, 1e4)  # the range that is searched
# A weak log-normal prior on any Dirichlet strength, about 7, for data that cannot decide it.
LOG_STRENGTH_MEAN = 2
LOG_STRENGTH_VARIANCE = 4
PENALTIES = (3000.0, 300.0, 30.0, 3.0)  # ridge weights, tried in turn
MARGIN = 3  # of log-likelihood, by which a lighter penalty must win, as it may by chance
STEPS = 25  # of L-BFGS
SHIFT_VARIANCE = 10  # tuned: of the weights that shift the whole scale, against one bin's
# Preconditioning, which changes how fast L-BFGS converges and not where to.
STRENGTH_STEP = 10
LEAST_VARIANCE = 0.02
PSEUDO_CASES = 30


class Baseline(NamedTuple):
    """The fair baseline: a vertex's own counts, smoothed toward the shares of all observations.

    `strength` is the number of observations that the `prior` counts for.
    """

    prior: np.ndarray
    strength: float

    @classmethod
    def fit(cls, observed: Observations) -> "Baseline":
        cells = observed.table.tocoo()
        bin_count = observed.shape[1]
        totals = np.bincount(cells.col, cells.data, bin_count) + 0.5  # so that no bin is ruled out
        prior = totals / totals.sum()
        others = observed.per_vertex[cells.row] - 1
        return cls(prior, best_strength(prior[cells.col], cells.data - 1, others, cells.data))

    def predict(self, counts: np.ndarray) -> np.ndarray:
        totals = counts.sum(1, keepdims=True)
        return (counts + self.strength * self.prior) / (totals + self.strength)


def best_strength(
    shares: np.ndarray, alike: np.ndarray, others: np.ndarray, weights: np.ndarray
) -> float:
    """The strength at which smoothed counts predict left-out observations best, by log loss."""

    def loss(log_strength: float) -> float:
        strength = np.exp(log_strength)
        fit = weights @ np.log((alike + strength * shares) / (others + strength))
        return strength_penalty(log_strength)[0] - fit

    return float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=np.log(STRENGTHS)).x))


def strength_penalty(log_strength: float) -> tuple[float, float]:
    """The negative log prior, and its slope."""
    slope = (log_strength - LOG_STRENGTH_MEAN) / LOG_STRENGTH_VARIANCE
    return slope * (log_strength - LOG_STRENGTH_MEAN) / 2, slope


class Cases(NamedTuple):
    """Observations to predict, each with what is known of its vertex without it."""

    inputs: np.ndarray
    bins: np.ndarray
    alike: np.ndarray  # how many of the others fell in the same bin
    others: np.ndarray

    def at(self, rows: np.ndarray) -> "Cases":
        return Cases(*(column[rows] for column in self))


class Regression(NamedTuple):
    """z = (counts + strength × q) / (n + strength), where q = softmax(log prior + inputs W + b).

    With W and b at zero, that is the baseline. However q errs, z nears the vertex's own shares as
    its observations grow.
    """

    prior: Tensor
    weights: Tensor
    bias: Tensor
    bounds: Tensor  # of the inputs that it was fitted on; it does not extrapolate
    strength: float

    @classmethod
    def fit(
        cls, cases: Cases, held: np.ndarray, prior: np.ndarray, scores: np.ndarray
    ) -> "Regression":
        """The penalty is chosen on the `held` cases, and then all of them are fitted."""
        fitter = _Fitter(cases, prior, scores)
        best = np.inf
        penalty = PENALTIES[0]
        start = fitter.start
        if held.any() and not held.all():
            trying = fitter.prepared(cases.at(~held))
            judging = fitter.prepared(cases.at(held))
            for each in PENALTIES:
                found = fitter.solved(trying, each, start)
                loss, _ = fitter.loss(found, judging, 0)
                if loss > best - MARGIN / held.sum():
                    break
                best = loss
                penalty = each
                start = found
        return fitter.regression(fitter.solved(fitter.prepared(cases), penalty, start))

    def logits(self, inputs: np.ndarray) -> Tensor:
        """log q."""
        bounded = torch.from_numpy(inputs).clamp(*self.bounds)
        return (self.prior.log() + self.bias + bounded @ self.weights).log_softmax(1)


class _Fitter:
    """Penalised maximum likelihood, by L-BFGS on whitened inputs."""

    def __init__(self, cases: Cases, prior: np.ndarray, scores: np.ndarray) -> None:
        inputs = cases.inputs.astype(float)
        self._bounds = np.stack([inputs.min(0), inputs.max(0)])
        self._mean = inputs.mean(0)
        self._scale = inputs.std(0) + 1e-3
        self._prior = prior
        standard = self._standard(cases.inputs)
        values, vectors = np.linalg.eigh(standard.T @ standard / len(standard))
        self._whitening = vectors / np.sqrt(values + LEAST_VARIANCE + PSEUDO_CASES / len(standard))
        # Shifting or widening the whole scale is penalised less than moving a single bin.
        shift = np.outer(scores, scores)
        width = np.outer(scores**2, scores**2)
        self._precision = np.linalg.inv(np.eye(len(prior)) + SHIFT_VARIANCE * shift + width)
        self._per_bin = (prior + PSEUDO_CASES / len(standard)) ** -0.5
        strength = best_strength(prior[cases.bins], cases.alike, cases.others, np.ones(len(inputs)))
        self.start = np.append(np.zeros(len(values) * len(prior)), np.log(strength) / STRENGTH_STEP)

    def prepared(self, cases: Cases) -> Cases:
        whitened = self._standard(cases.inputs) @ self._whitening
        return cases._replace(inputs=np.ascontiguousarray(whitened.T, np.float32))

    def solved(self, cases: Cases, penalty: float, start: np.ndarray) -> np.ndarray:
        how = {"method": "L-BFGS-B", "jac": True, "options": {"maxiter": STEPS, "ftol": 1e-6}}
        return scipy.optimize.minimize(self.loss, start, (cases, penalty), **how).x

    def loss(self, point: np.ndarray, cases: Cases, penalty: float) -> tuple[float, np.ndarray]:
        """The mean log loss with its penalty, and their gradient."""
        whitened, log_strength = self._unpacked(point)
        strength = np.exp(log_strength)
        places = (cases.bins, np.arange(len(cases.bins)))
        logits = whitened.T.astype(np.float32) @ cases.inputs
        logits += np.log(self._prior, dtype=np.float32)[:, None]
        shares = torch.from_numpy(logits).softmax(0).numpy()
        borrowed = strength * shares[places].astype(float) + 1e-30
        loss = np.log((cases.others + strength) / (cases.alike + borrowed)).sum()
        part = borrowed / (cases.alike + borrowed)
        shares[places] -= 1
        shares *= part.astype(np.float32)
        weights = self._whitening @ whitened
        pull = penalty * weights @ self._precision
        slopes = (cases.inputs @ shares.T + self._whitening.T @ pull) * self._per_bin
        prior_loss, slope = strength_penalty(log_strength)
        slope += np.sum(strength / (cases.others + strength) - part)
        loss += np.sum(pull * weights) / 2 + prior_loss
        return loss / len(part), np.append(slopes, STRENGTH_STEP * slope) / len(part)

    def regression(self, point: np.ndarray) -> Regression:
        whitened, log_strength = self._unpacked(point)
        standard = self._whitening @ whitened
        weights = standard[:-1] / self._scale[:, None]
        arrays = self._prior, weights, standard[-1] - self._mean @ weights, self._bounds
        prior, slopes, bias, bounds = (torch.tensor(each, dtype=torch.float32) for each in arrays)
        return Regression(prior, slopes, bias, bounds, float(np.exp(log_strength)))

    def _unpacked(self, point: np.ndarray) -> tuple[np.ndarray, float]:
        log_strength = float(np.clip(STRENGTH_STEP * point[-1], -30, 30))
        return point[:-1].reshape(-1, len(self._prior)) * self._per_bin, log_strength

    def _standard(self, inputs: np.ndarray) -> np.ndarray:
        return np.column_stack([(inputs - self._mean) / self._scale, np.ones(len(inputs))])
