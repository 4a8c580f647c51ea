"""How many papers each reviewer may get, and why an assignment cannot be made."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import pandas as pd

from softdhn.profiles.matching.conflicts import AUTHOR, LISTED, Conflicts
from softdhn.profiles.matching.solver import Constraints, best_assignment
from softdhn.profiles.project.submissions import Submissions
from softdhn.utils.errors import InputError, some_names, warn


@dataclass(frozen=True)
class Demand:
    """All that bounds an assignment, but for the common load.

    Attributes:
        allowed: Papers × reviewers; false for the pairs that are `fixed`.
        own_limits: NaN for a reviewer who has none.
        papers: Their ids, and `reviewers` their names, for messages.
    """

    allowed: np.ndarray
    fixed: np.ndarray
    per_paper: int
    own_limits: np.ndarray
    papers: pd.Index
    reviewers: pd.Index

    @classmethod
    def of(
        cls,
        new: Submissions,
        reviewers: np.ndarray,
        conflicts: Conflicts,
        per_paper: int,
        own_limits: np.ndarray,
        fixed: np.ndarray,
    ) -> "Demand":
        """`fixed` holds vertices. It overrules a conflict, unless that is beyond doubt."""
        names = new.dataset.vertex_names
        overruled = pd.DataFrame(fixed, columns=["paper", "vertex"]).merge(conflicts.rows)
        for row in overruled.itertuples():
            pair = f"{names[row.vertex]} is fixed for {new.ids[row.paper]}"
            if row.cause in (AUTHOR, LISTED):
                raise InputError(f"{pair}, but has a conflict. {row.reason}")
            warn(f"{pair} in spite of a conflict. {row.reason}")
        pairs = np.column_stack([fixed[:, 0], pd.Index(reviewers).get_indexer(fixed[:, 1])])
        allowed = conflicts.allowed(len(new), reviewers)
        allowed[*pairs.T] = False
        return cls(allowed, pairs, per_paper, own_limits, new.ids, names[reviewers])

    def settled(self, load: int | None) -> int:
        """The load, once it is sure that it can be met. The default grows until it can."""
        self._require_sound(wanted := load or self._usual_load())
        if (least := self._least_load(wanted)) is None or (load and least > load):
            raise self._impossible(wanted, least)
        return least

    def best(self, scores: np.ndarray, load: int) -> np.ndarray:
        """With the fixed pairs."""
        return np.concatenate([self.fixed, best_assignment(scores, self._constraints(load))])

    def limits(self, load: int) -> np.ndarray:
        return (
            np.nan_to_num(self.own_limits, nan=min(load, len(self.papers)))
            .clip(max=len(self.papers))
            .astype(int)
        )

    def _constraints(self, load: int) -> Constraints:
        """For what is left to assign beside the fixed pairs."""
        of_papers, of_reviewers = self._fixed_counts()
        return Constraints(
            self.allowed, self.per_paper - of_papers, self.limits(load) - of_reviewers
        )

    def _usual_load(self) -> int:
        """One more than an even share, which leaves the assignment some choice."""
        is_open = np.isnan(self.own_limits)
        left = self.per_paper * len(self.papers) - self.own_limits[~is_open].sum()
        even = int(np.ceil(max(left, 0) / max(is_open.sum(), 1)))
        return max(even + 1, int(self._fixed_counts()[1][is_open].max(initial=0)))

    def _least_load(self, start: int) -> int | None:
        """The lowest from `start` up that can be met, if any can. It is seldom far above."""
        low = high = start
        while not self._can_meet(high):
            if high >= len(self.papers):
                return None
            low, high = high + 1, 2 * high - start + 1
        return low + bisect_left(range(low, high), True, key=self._can_meet)

    def _require_sound(self, load: int) -> None:
        """The faults that need no solver to find."""
        constraints = self._constraints(load)
        if (over := constraints.wanted < 0).any():
            raise InputError(
                f"more than {self.per_paper} reviewers are fixed for {self._papers(over)}; "
                "fix fewer, or raise --per-paper"
            )
        if (over := constraints.limits < 0).any():
            names = some_names(self.reviewers[over].tolist())
            raise InputError(
                f"more papers are fixed for {names} than their load allows; fix fewer, or raise "
                "--load or their own limit in the roster"
            )
        willing = (self.allowed & (self.limits(load) > 0)).sum(1)
        if (short := willing < constraints.wanted).any():
            least = int((willing + self.per_paper - constraints.wanted).min())
            raise InputError(
                f"fewer than {self.per_paper} of the {len(self.reviewers):,} reviewers are free of "
                f"conflict with {self._papers(short)}. Add reviewers to the roster, "
                + f"set --per-paper {least}, " * (least > 0)
                + "or shorten --coauthor-years"
            )

    def _impossible(self, load: int, enough: int | None) -> InputError:
        """Why the limits cannot be met, and what would do."""
        needed, offered = self.per_paper * len(self.papers), int(self.limits(load).sum())
        lacking = self._constraints(load).shortfall()
        why = (
            f"{len(self.papers):,} papers need {needed:,} reviews, and the "
            f"{len(self.reviewers):,} reviewers may take {offered:,}"
            if offered < needed
            else f"conflicts leave too few reviewers with room for {self._papers(lacking > 0)}"
        )
        more = int(np.ceil(lacking.sum() / load))
        first = f"Set --load {enough}" if enough else "Raise the limits in the roster"
        return InputError(
            f"no assignment is possible: {why}. {first}, "
            + "lower --per-paper, " * (self.per_paper > 1)
            + f"or add at least {max(more, lacking.max()):,} to the roster"
        )

    def _can_meet(self, load: int) -> bool:
        return self._constraints(load).can_be_met()

    def _fixed_counts(self) -> list[np.ndarray]:
        sides = zip(self.fixed.T, self.allowed.shape, strict=True)
        return [np.bincount(side, minlength=count) for side, count in sides]

    def _papers(self, chosen: np.ndarray) -> str:
        return some_names(self.papers[chosen].tolist())
