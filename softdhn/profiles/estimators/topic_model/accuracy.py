"""How many of the unlabelled papers get the right topic, and how well the labels can tell.

A guess is right with the chance σ(a + b logit(its confidence)). The labels, each guessed without
its own topic, give a posterior for a and b: Cox's (1958) test of calibration, done by Bayes. Unlike
the share of those guesses that were right, it holds when the hardest papers were the ones labelled.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, logit, ndtri, softmax

# The priors' standard deviations. The ranges that they give are checked in
# docs/topics-by-name.md.
OFFSET_SPREAD, SLOPE_SPREAD = 1.0, 0.3
ROUGH_LABELS = 3  # the offset's is doubled at this many, as they also set the confidence itself
# Each label also trains the guesses at the others, so their errors go together and tell less than
# independent ones would (Bates, Hastie and Tibshirani 2021).
# That matters most with few labels, whose weight is halved at this many.
LABEL_WEIGHT, FEW_LABELS = 0.55, 12
TAIL = 0.025  # on each side
GROUPS = 100  # of papers of like confidence

_STEPS = np.linspace(-3, 3, 241), np.linspace(-3, 3, 25)
_OFFSETS, _SLOPES = (each.reshape(-1, 1) for each in np.meshgrid(*_STEPS))
_NOISE = ndtri((np.arange(9) + 0.5) / 9)


class Accuracy(NamedTuple):
    """Among the unlabelled papers. A paper with several topics is right with any of them.

    Attributes:
        precision: For each topic; NaN if no paper is given it.
    """

    mean: float
    low: float
    high: float
    precision: np.ndarray
    recall: np.ndarray

    @classmethod
    def of(cls, chances: np.ndarray, held_out: np.ndarray, topics: np.ndarray) -> "Accuracy":
        """`chances` are the unlabelled papers', and `held_out` those of the papers of `topics`."""
        hits = topics[np.arange(len(topics)), held_out.argmax(1)] > 0
        tested, sizes, groups = _grouped(held_out)
        rights, centre = np.bincount(groups, hits), np.average(tested, weights=sizes)

        def odds(confidences: np.ndarray) -> np.ndarray:
            tilts = SLOPE_SPREAD * _SLOPES * (confidences - centre)
            return confidences + OFFSET_SPREAD * (1 + ROUGH_LABELS / len(topics)) * _OFFSETS + tilts

        fit = log_expit(odds(tested)) @ rights + log_expit(-odds(tested)) @ (sizes - rights)
        weight = LABEL_WEIGHT * len(topics) / (len(topics) + FEW_LABELS)
        posterior = softmax(weight * fit - (_OFFSETS**2 + _SLOPES**2)[:, 0] / 2)

        asked, sizes, groups = _grouped(chances)
        right = expit(odds(asked))
        means, variances = right @ sizes, (right * (1 - right)) @ sizes
        outcomes = (means[:, None] + np.sqrt(variances)[:, None] * _NOISE) / len(chances)
        weights = posterior.repeat(len(_NOISE))
        ends = np.quantile(
            outcomes.ravel(), [TAIL, 1 - TAIL], weights=weights, method="inverted_cdf"
        )
        low, high = ends.clip(0, 1).tolist()
        by_topic = _by_topic(chances, (posterior @ right)[groups])
        return cls(float(posterior @ means) / len(chances), low, high, *by_topic)


def _grouped(chances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each group's logit of confidence, its size, and each paper's group."""
    confidences = logit(chances.max(1).astype(float).clip(1e-3, 1 - 1e-3))
    ranks = confidences.argsort(kind="stable").argsort()
    groups = ranks * min(GROUPS, len(ranks)) // len(ranks)
    sizes = np.bincount(groups)
    return np.bincount(groups, confidences) / sizes, sizes, groups


def _by_topic(chances: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Precision and recall, if each paper's guess is `right` with that chance."""
    guesses, bins = chances.argmax(1), chances.shape[1]
    others = chances * (guesses[:, None] != np.arange(bins))
    missed = ((1 - right) / others.sum(1).clip(min=1e-12)) @ others
    found = np.bincount(guesses, right, bins)
    with np.errstate(invalid="ignore"):
        return found / np.bincount(guesses, minlength=bins), found / (found + missed)
