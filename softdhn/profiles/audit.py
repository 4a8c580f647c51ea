"""Which labels may test the model, and the random sample to ask for when none may.

docs/topics-by-name.md gives the rule, and how often what is then stated holds.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.models.problems.selection_bias import TOLERATED_SHARE, SelectionTest

SAMPLE_SIZE = 30  # answers, which tell the accuracy to within about 20 points
FREE_SKIPS = 2  # so that one hard paper among the first few withholds nothing


def _none() -> np.ndarray:
    return np.empty(0, int)


class Asked(NamedTuple):
    """The ids of the papers that the product asked about, and of those that got no answer.

    Attributes:
        seed: Of the random sample.
    """

    suggested: Collection[str] = ()
    skipped: Collection[str] = ()
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Audit:
    """All the arrays are of hyperedges' numbers.

    Attributes:
        rows: The labelled papers whose errors stand for those of the unlabelled ones.
        difference: What tells the user's own choice of papers from the rest, if anything does.
        skipped_share: Of the papers that would have been among `rows`.
        to_ask: The papers of the random sample that have no answer yet, while it is needed.
        unanswered: Those of it that were skipped, if they are too many.
    """

    rows: np.ndarray = field(default_factory=_none)
    difference: str | None = None
    skipped_share: float = 0
    to_ask: np.ndarray = field(default_factory=_none)
    unanswered: np.ndarray = field(default_factory=_none)

    @property
    def needs_sample(self) -> bool:
        return bool(len(self.to_ask) or len(self.unanswered))


def audit_of(ids: pd.Index, known: np.ndarray, asked: Asked, test: SelectionTest) -> Audit:
    """Every label if they are like the rest; else the product's own choice, if it is answered."""
    is_known = np.bincount(known, minlength=len(ids)) > 0
    is_skipped = ids.isin(asked.skipped) & ~is_known
    is_own_choice = is_known & ~ids.isin(asked.suggested)
    difference = None
    if is_own_choice.sum() > TOLERATED_SHARE * len(known):
        difference = test.difference(np.flatnonzero(is_own_choice))
    if not difference and _are_few(is_skipped.sum(), len(known)):
        return Audit(known, skipped_share=_share(is_skipped.sum(), len(known)))

    # A paper keeps its place in this order, so the sample is the same in every run and export.
    lots = pd.util.hash_array(ids.to_numpy(object), hash_key=f"{asked.seed:016d}")
    order = np.argsort(lots, kind="stable")
    # A few of the user's own choice do a sample no harm. Letting them stay means that it is
    # recognised with no record of what was asked, as when there is no project folder.
    if is_own_choice.mean() > TOLERATED_SHARE:
        order = order[~is_own_choice[order]]
    sample = order[:SAMPLE_SIZE]
    answered, skipped = sample[is_known[sample]], sample[is_skipped[sample]]
    to_ask = sample[~is_known[sample] & ~is_skipped[sample]]
    if not _are_few(len(skipped), SAMPLE_SIZE):
        return Audit(difference=difference, to_ask=to_ask, unanswered=skipped)
    if len(to_ask):
        return Audit(difference=difference, to_ask=to_ask)

    # The sample vouches for the model's confidence. Further suggestions then narrow the range.
    suggested = np.flatnonzero(is_known & ~is_own_choice)
    if _are_few(is_skipped.sum(), len(suggested)):
        answered, skipped = np.union1d(answered, suggested), np.flatnonzero(is_skipped)
    return Audit(np.sort(answered), difference, _share(len(skipped), len(answered)))


def worked_through(form: Sequence[str], answered: Collection[str]) -> Sequence[str]:
    """The start of a list of suggestions, up to where the user began to pick and choose."""
    passed_over = 0
    for place, paper in enumerate(form):
        passed_over += paper not in answered
        if not _are_few(passed_over, place):
            return form[:place]
    return form


def _are_few(skipped: int, answered: int) -> bool:
    return skipped <= max(FREE_SKIPS, TOLERATED_SHARE * answered)


def _share(skipped: int, answered: int) -> float:
    return float(skipped / max(skipped + answered, 1))
