"""How many of the unlabelled papers get the right topic, and whether more labels still help.

A guess is right with the probability σ(a + b logit(its confidence)). The labels, each guessed
without its own topic, give a posterior for a and b: Cox's (1958) test of calibration, done by
Bayes. Unlike the share of right guesses, that holds when the hardest papers were labelled.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, logit, ndtri, softmax

from softdhn.models.problems.hyperedges.split import FEWEST_TOPICS

# The priors' standard deviations. docs/results.md checks the ranges that they give.
OFFSET_SPREAD = 1.0
SLOPE_SPREAD = 0.3
ROUGH_LABELS = 3  # the offset's is doubled at this many, as they also set the confidence itself
# Each label also trains the guesses at the others, so their errors go together and tell less than
# independent ones would (Bates, Hastie and Tibshirani 2021).
LABEL_WEIGHT = 0.55
FEW_LABELS = 12  # that matters most with few labels, whose weight is halved at this many
TAIL = 0.025  # on each side of the range
GROUPS = 100  # of papers of like confidence

# The grid of the posterior, and evenly likely values of the papers' own luck. All are in standard
# deviations.
_GRID = np.meshgrid(np.linspace(-3, 3, 241), np.linspace(-3, 3, 25))
_OFFSETS, _SLOPES = (axis.reshape(-1, 1) for axis in _GRID)
_NOISE = ndtri((np.arange(9) + 0.5) / 9)

MOST_POINTS = 7  # of the learning curve
# Labels have stopped helping when doubling them changes few guesses (Bloodgood and Vijay-Shanker
# 2009), or gains little. Both are conventions, and not fitted.
FEW_CHANGED = 0.05
LITTLE_GAIN = 0.02
FEWEST_TO_STOP = 80  # labels; with fewer, the estimated gain is mostly noise


class Accuracy(NamedTuple):
    """The share of the unlabelled papers that get the right topic, or one of their several.

    Attributes:
        precision: For each topic; NaN if no paper is given it.
    """

    mean: float
    low: float
    high: float
    precision: np.ndarray
    recall: np.ndarray


def estimate_accuracy(unlabelled: np.ndarray, held_out: np.ndarray, topics: np.ndarray) -> Accuracy:
    """Each argument is papers × bins.

    Args:
        unlabelled: The probabilities of the papers whose accuracy is wanted.
        held_out: Those of the labelled papers, each from a model that did not see its label.
        topics: The labels.
    """
    count = len(topics)
    tested = _group_by_confidence(held_out)
    centre = np.average(tested.logits, weights=tested.sizes)
    offsets = OFFSET_SPREAD * (1 + ROUGH_LABELS / count) * _OFFSETS

    def log_odds_of_right(logits: np.ndarray) -> np.ndarray:
        """Points of the grid × groups."""
        return logits + offsets + SLOPE_SPREAD * _SLOPES * (logits - centre)

    is_right = topics[np.arange(count), held_out.argmax(1)] > 0
    hits = np.bincount(tested.of_papers, is_right)
    log_odds = log_odds_of_right(tested.logits)
    log_likelihood = log_expit(log_odds) @ hits + log_expit(-log_odds) @ (tested.sizes - hits)
    weight = LABEL_WEIGHT * count / (count + FEW_LABELS)
    posterior = softmax(weight * log_likelihood - (_OFFSETS**2 + _SLOPES**2)[:, 0] / 2)

    wanted = _group_by_confidence(unlabelled)
    right = expit(log_odds_of_right(wanted.logits))
    means = right @ wanted.sizes
    deviations = np.sqrt((right * (1 - right)) @ wanted.sizes)
    outcomes = (means[:, None] + deviations[:, None] * _NOISE) / len(unlabelled)
    weights = posterior.repeat(len(_NOISE))
    ends = np.quantile(outcomes.ravel(), [TAIL, 1 - TAIL], weights=weights, method="inverted_cdf")
    low, high = ends.clip(0, 1).tolist()
    precision, recall = _precision_and_recall(unlabelled, (posterior @ right)[wanted.of_papers])
    return Accuracy(float(posterior @ means) / len(unlabelled), low, high, precision, recall)


class _ConfidenceGroups(NamedTuple):
    logits: np.ndarray  # of each group's confidence
    sizes: np.ndarray
    of_papers: np.ndarray


def _group_by_confidence(probabilities: np.ndarray) -> _ConfidenceGroups:
    logits = logit(probabilities.max(1).astype(float).clip(1e-3, 1 - 1e-3))
    ranks = np.empty(len(logits), int)
    ranks[logits.argsort(kind="stable")] = np.arange(len(logits))
    groups = ranks * min(GROUPS, len(ranks)) // len(ranks)
    sizes = np.bincount(groups)
    return _ConfidenceGroups(np.bincount(groups, logits) / sizes, sizes, groups)


def _precision_and_recall(
    probabilities: np.ndarray, right: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each topic, if each paper's guess is `right` with that probability."""
    bins = probabilities.shape[1]
    guesses = probabilities.argmax(1)
    others = probabilities * (guesses[:, None] != np.arange(bins))
    missed = ((1 - right) / others.sum(1).clip(min=1e-12)) @ others
    found = np.bincount(guesses, right, bins)
    with np.errstate(invalid="ignore"):
        return found / np.bincount(guesses, minlength=bins), found / (found + missed)


class CurvePoint(NamedTuple):
    """The estimated accuracy, and its range, with the first so many labels."""

    labels: int
    accuracy: float
    low: float
    high: float


class CurveStage(NamedTuple):
    """A point of the learning curve, and the topic that each paper was given then."""

    point: CurvePoint
    guesses: np.ndarray


class LearningCurve(NamedTuple):
    """The accuracy as the labels came, and a sentence on whether to go on."""

    points: list[CurvePoint]
    verdict: str

    @classmethod
    def from_stages(
        cls, stages: Sequence[CurveStage], is_unlabelled: np.ndarray
    ) -> "LearningCurve":
        """The last stage is the present. It is compared with one that had half its labels."""
        points = [stage.point for stage in stages]
        earlier = [stage for stage in stages if 2 * stage.point.labels <= points[-1].labels]
        if not earlier:
            return cls(points, "It is too early to tell how much more labels help.")
        then, old_guesses = earlier[-1]
        now, new_guesses = stages[-1]
        changed = np.mean((old_guesses != new_guesses)[is_unlabelled])
        if changed >= FEW_CHANGED and now.accuracy - then.accuracy >= LITTLE_GAIN:
            verdict = "More labels still help"
        elif now.labels >= FEWEST_TO_STOP:
            verdict = "More labels now help little"
        else:
            verdict = "It is too early to stop"
        return cls(
            points,
            f"{verdict}: since there were {then.labels:,}, the estimate went from "
            f"{then.accuracy:.0%} to {now.accuracy:.0%}, and {changed:.0%} of the guesses changed.",
        )


def milestones(labels: int) -> list[int]:
    """5, 10, 20 and so on, below `labels`. They stay as labels come, so each is fitted once."""
    doubled = (FEWEST_TOPICS * 2**step for step in range(labels.bit_length()))
    return [count for count in doubled if count < labels][1 - MOST_POINTS :]
