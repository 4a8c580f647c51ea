"""Numbers and verdicts in the forms that contents.d.ts gives them."""

from itertools import pairwise
from typing import Any

import numpy as np

from softdhn.profiles.topics.estimate import Estimate

WHOLE = 10_000


def whole_numbers(shares: np.ndarray) -> np.ndarray:
    return np.rint(shares * WHOLE).astype(np.int32)


def nullable(values: np.ndarray) -> list[float | None]:
    """JSON has no NaN."""
    rounded = values.astype(float).round(4)
    return np.where(np.isnan(rounded), np.array(None), rounded).tolist()


def largest_shares(shares: np.ndarray, most: int) -> list[list[list[int]]]:
    """For each row, the place and size of its `most` largest shares, largest first."""
    places = np.argsort(-shares, axis=1, kind="stable")[:, :most]
    sizes = whole_numbers(np.take_along_axis(shares, places, 1))
    pairs = np.stack([places, sizes], 2)[sizes > 0].tolist()
    ends = np.cumsum((sizes > 0).sum(1)).tolist()
    return [pairs[start:end] for start, end in pairwise([0, *ends])]


def trust_of(estimate: Estimate) -> dict[str, Any]:
    trust = estimate.trust
    has_guesses = estimate.known == "topics" and not estimate.is_known.all()
    return {
        "headline": trust.headline,
        "details": [*trust.details, trust.basis],
        "needsCaution": bool(trust.is_poor or (has_guesses and trust.accuracies is None)),
        "accuracies": trust.accuracies and nullable(np.array(trust.accuracies)),
        "accuracyRange": trust.accuracy_range and nullable(np.array(trust.accuracy_range)),
    }
