"""Letting the labels weigh the names, and correct them.

    logits = Σ weight × piece + an intercept for each topic + the paper's features × W

This is a multinomial regression with a Gaussian prior on all three. With no label it gives the
pieces their prior weights. It is fitted once with every label, and once without each fold.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from softdhn.profiles.estimators.topic_model.labels import Labels

# The priors' standard deviations, set as in names.py. A topic with no name may be `Other`, which
# may hold nearly every paper.
INTERCEPT_SPREAD, UNNAMED_SPREAD = 1.1, 2.0
MOST_LABELS, MOST_SHARES = 4000, 2**18  # that it learns from; by then mix-dhn has the say
_SOLVER = {"maxiter": 40, "ftol": 1e-5, "maxcor": 5}


class Piece(NamedTuple):
    """Scores, papers × bins, and the prior mean and standard deviation of their weight."""

    scores: Tensor
    weight: float
    spread: float


def corrected(pieces: Sequence[Piece], features: Tensor, labels: Labels, folds: Tensor) -> Tensor:
    """Every paper's logits; a known one's are from the fit without its fold.

    Args:
        features: Papers × any; their scale is that of the prior on W.
        folds: Known papers × folds, with a 1 in each row.
    """
    usual = torch.stack([piece.weight * piece.scores for piece in pieces]).sum(0)
    if not len(labels.rows):
        return usual
    step = -(-len(labels.rows) // min(MOST_LABELS, MOST_SHARES // labels.bins))
    rows, topics, folds = labels.rows[::step], labels.topics[::step], folds[::step]
    if len(rows) < features.shape[1]:  # W lies in the span of the known papers
        features = features @ torch.linalg.qr(features[rows].T).Q
    scores = torch.stack([piece.spread * piece.scores for piece in pieces], 2)
    spreads = torch.where(torch.from_numpy(labels.is_named), INTERCEPT_SPREAD, UNNAMED_SPREAD)
    everywhere = _Inputs(usual, scores, features, spreads)
    known = _Inputs(usual[rows], scores[rows], features[rows], spreads)

    fits = _fitted(known, topics, torch.cat([1 - folds.T, torch.ones(1, len(rows))]))
    logits = everywhere.logits(fits[-1:])[0]
    logits[rows] = (known.logits(fits[:-1]) * folds.T[:, :, None]).sum(0)
    return logits


class _Inputs(NamedTuple):
    """Scaled so that the prior of every parameter is the standard normal."""

    usual: Tensor  # papers × bins
    scores: Tensor  # papers × bins × pieces
    features: Tensor
    intercepts: Tensor  # bins

    @property
    def widths(self) -> list[int]:
        _, bins, pieces = self.scores.shape
        return [pieces, bins, self.features.shape[1] * bins]

    def logits(self, fits: Tensor) -> Tensor:
        """From fits × parameters to fits × papers × bins."""
        weights, intercepts, slopes = fits.split(self.widths, 1)
        logits = self.features @ slopes.unflatten(1, (-1, len(self.intercepts)))
        logits += (self.scores @ weights.T).permute(2, 0, 1)
        return logits + self.usual + (self.intercepts * intercepts)[:, None]


def _fitted(known: _Inputs, topics: Tensor, seen: Tensor) -> Tensor:
    """The mode of the posterior for each row of `seen`, which marks the papers that it may see."""
    targets = seen[:, :, None] * topics

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        with torch.inference_mode(False), torch.enable_grad():
            fits = torch.tensor(parameters, dtype=torch.float32, requires_grad=True)
            logs = known.logits(fits.view(len(seen), -1)).log_softmax(2)
            total = fits.square().sum() / 2 - (targets * logs).sum()
            return total.item(), torch.autograd.grad(total, fits)[0].double().numpy()

    start = np.zeros(len(seen) * sum(known.widths))
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options=_SOLVER).x
    return torch.from_numpy(found).float().view(len(seen), -1)
