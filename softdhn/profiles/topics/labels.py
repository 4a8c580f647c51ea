"""Which of the labels may test the model.

Labels that the user chose may be unlike the other papers, and then a random sample is asked for.
docs/methods.md gives the rule, and docs/results.md how often the stated accuracy then holds.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.models.problems.selection_bias import TOLERATED_SHARE, SelectionTest

SAMPLE_SIZE = 30  # answers, which tell the accuracy to within about 20 points
FREE_SKIPS = 2  # so that one hard paper among the first few withholds nothing


def no_papers() -> np.ndarray:
    return np.empty(0, int)


class Asked(NamedTuple):
    """What the user was asked.

    Attributes:
        suggested: The ids of the papers that were suggested to them.
        skipped: The ids of those that got no answer.
        seed: Seeds the random sample.
    """

    suggested: Collection[str] = ()
    skipped: Collection[str] = ()
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Audit:
    """The labels that can measure the accuracy, or else what is needed. Papers are by number.

    Attributes:
        rows: The labelled papers whose errors stand for those of the unlabelled ones.
        difference: What tells the user's own choice of papers from the rest, if anything does.
        skipped_share: The share of the papers meant for `rows` that were skipped.
        to_ask: The papers of the random sample that have no answer yet, while it is needed.
        unanswered: Those of the sample that were skipped, if they are too many.
    """

    rows: np.ndarray = field(default_factory=no_papers)
    difference: str | None = None
    skipped_share: float = 0
    to_ask: np.ndarray = field(default_factory=no_papers)
    unanswered: np.ndarray = field(default_factory=no_papers)

    @property
    def needs_sample(self) -> bool:
        return bool(len(self.to_ask) or len(self.unanswered))


def audit_labels(ids: pd.Index, known: np.ndarray, asked: Asked, test: SelectionTest) -> Audit:
    """Chooses every label if they are like the other papers, and otherwise a random sample.

    Args:
        ids: Of all the papers.
        known: The numbers of the labelled ones.
    """
    is_known = np.bincount(known, minlength=len(ids)) > 0
    is_skipped = ids.isin(asked.skipped) & ~is_known
    is_own_choice = is_known & ~ids.isin(asked.suggested)
    difference = None
    if is_own_choice.sum() > TOLERATED_SHARE * len(known):
        difference = test.difference(np.flatnonzero(is_own_choice))
    if not difference and _are_few(is_skipped.sum(), len(known)):
        return Audit(known, skipped_share=_skipped_share(is_skipped.sum(), len(known)))

    sample = _random_sample(ids, is_own_choice, asked.seed)
    answered = sample[is_known[sample]]
    skipped = sample[is_skipped[sample]]
    to_ask = sample[~is_known[sample] & ~is_skipped[sample]]
    if not _are_few(len(skipped), SAMPLE_SIZE):
        return Audit(difference=difference, to_ask=to_ask, unanswered=skipped)
    if len(to_ask):
        return Audit(difference=difference, to_ask=to_ask)

    # The sample vouches for the model's confidence. Further suggestions then narrow the range.
    suggested = np.flatnonzero(is_known & ~is_own_choice)
    if _are_few(is_skipped.sum(), len(suggested)):
        answered = np.union1d(answered, suggested)
        skipped = np.flatnonzero(is_skipped)
    return Audit(np.sort(answered), difference, _skipped_share(len(skipped), len(answered)))


def _random_sample(ids: pd.Index, is_own_choice: np.ndarray, seed: int) -> np.ndarray:
    """The papers whose ids have the lowest hashes, so that it is the same in every export."""
    hashes = pd.util.hash_array(ids.to_numpy(object), hash_key=f"{seed:016d}")
    order = np.argsort(hashes, kind="stable")
    # A few of the user's own choice do a sample no harm. Letting them stay means that it is
    # recognised with no record of what was asked, as when there is no project folder.
    if is_own_choice.mean() > TOLERATED_SHARE:
        order = order[~is_own_choice[order]]
    return order[:SAMPLE_SIZE]


def answered_in_order(suggestions: Sequence[str], answered: Collection[str]) -> Sequence[str]:
    """The start of a list of suggestions, up to where the user began to pick and choose."""
    passed_over = 0
    for position, paper in enumerate(suggestions):
        passed_over += paper not in answered
        if not _are_few(passed_over, position):
            return suggestions[:position]
    return suggestions


def _are_few(skipped: int, answered: int) -> bool:
    return skipped <= max(FREE_SKIPS, TOLERATED_SHARE * answered)


def _skipped_share(skipped: int, answered: int) -> float:
    return float(skipped / max(skipped + answered, 1))
