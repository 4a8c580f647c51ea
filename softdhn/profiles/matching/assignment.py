"""An assignment with all that explains it, as tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from softdhn.profiles.matching.conflicts import INSTITUTION, PERHAPS_COAUTHOR
from softdhn.profiles.matching.limits import Demand
from softdhn.profiles.matching.matcher import DECIMALS, Matcher
from softdhn.profiles.matching.solver import PAIRS_AT_ONCE
from softdhn.profiles.reports.tables import titles

BEST_FEW = 20  # people for each paper in affinity.csv, with no roster
RUNNERS_UP = 5
WEAK_SHARE = 0.75  # of the usual paper's best score; a convention, which docs/matching.md checks


@dataclass(frozen=True, eq=False)
class Assignment:
    """`pairs` are as the matcher's, and hold the fixed ones."""

    matcher: Matcher
    demand: Demand
    load: int
    pairs: np.ndarray
    has_roster: bool

    @cached_property
    def loads(self) -> np.ndarray:
        return np.bincount(self.pairs[:, 1], minlength=len(self.matcher.reviewers))

    @cached_property
    def runners_up(self) -> np.ndarray:
        left = self.matcher.allowed & (self.demand.limits(self.load) > 0)
        left[*self.pairs.T] = False
        return self.matcher.best(RUNNERS_UP, left)

    @cached_property
    def best_scores(self) -> np.ndarray:
        """Of each paper's reviewers."""
        return self.matcher.scores[*self.pairs[:: self.demand.per_paper].T]

    @cached_property
    def weak_below(self) -> float:
        """Low for the people of the project, or for the papers of this match."""
        return max(self.matcher.weak_below, WEAK_SHARE * float(np.median(self.best_scores)))

    @cached_property
    def weak(self) -> np.ndarray:
        """The papers with no reviewer in their field, the weakest first."""
        order = np.argsort(self.best_scores, kind="stable")
        return order[self.best_scores[order] <= self.weak_below]

    @cached_property
    def outsiders(self) -> pd.DataFrame:
        return self.matcher.outsiders(self.weak, self.best_scores[self.weak])

    @cached_property
    def conflicts(self) -> pd.DataFrame:
        """Those of the reviewers, with their `score`.

        With no roster, a large institution or a common name would fill the table, so its people
        are listed only where they would have been among the best.
        """
        rows, scores = self.matcher.scored_conflicts(), self.matcher.scores
        if not self.has_roster:
            few = self._best_few
            least = pd.Series(scores[*few.T]).groupby(few[:, 0]).min()
            is_remote = rows["cause"].isin([INSTITUTION, PERHAPS_COAUTHOR])
            rows = rows[~(is_remote & (rows["score"] < rows["paper"].map(least)))]
        return rows.sort_values(["paper", "cause"], kind="stable")

    def candidates(self, pairs: np.ndarray) -> pd.DataFrame:
        """As `outsiders` are."""
        vertices, scores = self.matcher.reviewers[pairs[:, 1]], self.matcher.scores[*pairs.T]
        return pd.DataFrame({"paper": pairs[:, 0], "vertex": vertices, "score": scores})

    def affinity_pieces(self) -> Iterator[pd.DataFrame]:
        papers, people = self.matcher.scores.shape
        if not self.has_roster:
            few = np.concatenate([self._best_few, self.pairs])
            yield self._scored(self.candidates(self.matcher.in_order(few)))
            return
        for rows in np.array_split(np.arange(papers), -(-papers * people // PAIRS_AT_ONCE)):
            pairs = np.column_stack([rows.repeat(people), np.tile(np.arange(people), len(rows))])
            yield self._scored(self.candidates(pairs))

    def table(self, candidates: pd.DataFrame) -> pd.DataFrame:
        """With names, and each person's nearest paper as the reason."""
        matcher, pairs = self.matcher, candidates[["paper", "vertex"]].to_numpy()
        nearest = [
            own[0] if len(own) else -1
            for own in matcher.expertise.nearest_papers(matcher.vectors, pairs, 1)
        ]
        works = titles(matcher.new.dataset).array.take(nearest, allow_fill=True)
        return self._scored(candidates).assign(**self._named(candidates), nearest_paper=works)

    def conflict_table(self) -> pd.DataFrame:
        rows = self.conflicts
        causes, why = rows["cause"].astype(str).array, rows["reason"].astype(str).array
        table = self._scored(rows).drop(columns="score")
        return table.assign(cause=causes, reason=why, **self._named(rows))

    def reviewer_table(self) -> pd.DataFrame:
        """With no roster, only those who got a paper."""
        dataset, vertices = self.matcher.new.dataset, self.matcher.reviewers
        table = pd.DataFrame(
            {
                "vertex": dataset.vertices[vertices],
                "name": dataset.vertex_names[vertices],
                "load": self.loads,
                "limit": self.demand.limits(self.load),
                "own_papers": dataset.hypergraph.vertex_degrees[vertices].astype(int),
            }
        )
        table = table if self.has_roster else table[self.loads > 0]
        return table.sort_values("load", ascending=False, kind="stable", ignore_index=True)

    def weak_table(self) -> pd.DataFrame:
        new, found = self.matcher.new, self.outsiders
        names = pd.Series(new.dataset.vertex_names[found["vertex"]]).groupby(
            found["paper"].to_numpy()
        )
        return pd.DataFrame(
            {
                "hyperedge": new.ids[self.weak],
                "title": new.titles[self.weak],
                "best_score": self.best_scores[self.weak].astype(float).round(DECIMALS),
                "outsiders": names.agg("; ".join).reindex(self.weak).astype(str).array,
            }
        )

    @cached_property
    def _best_few(self) -> np.ndarray:
        return self.matcher.best(BEST_FEW)

    def _scored(self, rows: pd.DataFrame) -> pd.DataFrame:
        new = self.matcher.new
        return pd.DataFrame(
            {
                "hyperedge": new.ids[rows["paper"]],
                "vertex": new.dataset.vertices[rows["vertex"]],
                "score": rows["score"].to_numpy(float).round(DECIMALS),
            }
        )

    def _named(self, rows: pd.DataFrame) -> dict[str, pd.Index]:
        new = self.matcher.new
        return {
            "name": new.dataset.vertex_names[rows["vertex"]],
            "title": new.titles[rows["paper"]],
        }
