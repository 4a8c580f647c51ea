"""Letting a vertex's own observations overrule the model, as they grow in number."""

import math

import torch
from torch import Tensor

HALFWAY = 70  # tuned, on films that keep most ratings: so many move a mean halfway to their own
OUTLIERS = 0.01  # the share of vertices that the model is expected to be wholly wrong about
NEWTON_STEPS, LONGEST_STEP = 4, 2


def given_way(counts: Tensor, centres: Tensor, strength: float, scores: Tensor) -> Tensor:
    """Rows of counts, smoothed toward `centres` only as far as they bear those out."""
    return _nearer_own_mean(_robust_posterior(counts, strength * centres), counts, scores)


def _robust_posterior(counts: Tensor, concentrations: Tensor) -> Tensor:
    """The mean under a robust mixture prior (Schmidli et al., 2014), whose other part is flat."""
    trusting, flat = counts + concentrations, counts + 1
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
    totals, mean = counts.sum(1), shares @ scores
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
