"""From a project and new papers to scores, conflicts and an assignment."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from softdhn.profiles.matching.affinity import Expertise, Vectors
from softdhn.profiles.matching.conflicts import Conflicts
from softdhn.profiles.matching.solver import highest
from softdhn.profiles.project.submissions import Submissions

DECIMALS = 5  # of a score, so that the assignment is the best for the scores as they are written
OUTSIDERS = 3  # for each weak paper
WEAK_QUANTILE = 0.25  # of people's affinity to their own papers


@dataclass(frozen=True, eq=False)
class Matcher:
    """Pairs are rows of a paper's number and a place among `reviewers`, which are vertices."""

    new: Submissions
    expertise: Expertise
    vectors: Vectors
    reviewers: np.ndarray
    conflicts: Conflicts

    @cached_property
    def scores(self) -> np.ndarray:
        scores = self.expertise.affinity(self.vectors, self.reviewers)
        return scores.round(DECIMALS, out=scores)

    @cached_property
    def allowed(self) -> np.ndarray:
        return self.conflicts.allowed(len(self.new), self.reviewers)

    def scored_conflicts(self) -> pd.DataFrame:
        """Those of the reviewers, with their `score`."""
        rows = self.conflicts.rows
        places = pd.Index(self.reviewers).get_indexer(rows["vertex"])
        return rows.assign(score=self.scores[rows["paper"], places])[places >= 0]

    def best(self, count: int, among: np.ndarray | None = None) -> np.ndarray:
        """Each paper's best pairs, in order. By default, of those with no conflict."""
        among = self.allowed if among is None else among
        columns = highest(self.scores, count, among)
        is_kept = np.take_along_axis(among, columns, 1)
        return np.column_stack([is_kept.nonzero()[0], columns[is_kept]])

    def in_order(self, pairs: np.ndarray) -> np.ndarray:
        """By paper, and the best first."""
        pairs = np.unique(pairs, axis=0)
        return pairs[np.lexsort([-self.scores[*pairs.T], pairs[:, 0]])]

    @cached_property
    def weak_below(self) -> float:
        """The affinity under which a paper has no reviewer in its field."""
        own = self.expertise.own_affinities()
        return float(np.quantile(own, WEAK_QUANTILE)) if len(own) else 0.0

    def outsiders(self, papers: np.ndarray, to_beat: np.ndarray) -> pd.DataFrame:
        """The `paper`, `vertex` and `score` of those who are no reviewers and would fit better."""
        others = np.setdiff1d(np.arange(len(self.new.dataset.vertices)), self.reviewers)
        if not (len(papers) and len(others)):
            return pd.DataFrame({"paper": [], "vertex": [], "score": []}, dtype=int)
        outside = replace(
            self,
            vectors=self.vectors[papers],
            reviewers=others,
            conflicts=self.conflicts.of(papers),
        )
        is_free = outside.conflicts.allowed(len(papers), others)
        pairs = outside.best(OUTSIDERS, is_free & (outside.scores > to_beat[:, None]))
        found = {"paper": papers[pairs[:, 0]], "vertex": others[pairs[:, 1]]}
        return pd.DataFrame({**found, "score": outside.scores[*pairs.T]})
