"""The scores of new papers against reviewers, and an assignment with all that explains it.

A pair is a row of two numbers: a new paper's, and a position among the reviewers. Candidates are a
table of `paper`, `vertex` and `score`. A score is an affinity, and a merit is that with any bid.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from softdhn.profiles.matching.affinity import Expertise, Vectors
from softdhn.profiles.matching.bids import with_bids
from softdhn.profiles.matching.committee import first_of_each
from softdhn.profiles.matching.conflicts import CONFLICT_KINDS, Conflicts
from softdhn.profiles.matching.fairness import services
from softdhn.profiles.matching.solver import PAIRS_AT_ONCE, Demand, top_columns
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.reports.roster import Roster
from softdhn.profiles.wording import titles

DECIMALS = 5  # of a score, so that the assignment is the best for the scores as they are written
BEST_FEW = 20  # people for each paper in affinity.csv, with no roster
RUNNERS_UP = 5
RUNNERS_UP_WITH_ROOM = 2
PAPERLESS_RANK = 3  # a bidder with no paper counts as the last of the usual three reviewers
OUTSIDERS_PER_PAPER = 3  # for a paper with no reviewer in its field
# A paper has none if its best score is low for the people of the project, or is below this. Both
# are conventions, which docs/results.md checks.
WEAK_SHARE = 0.75  # of the usual paper's best score


@dataclass(frozen=True, eq=False)
class Matcher:
    """New papers beside the people who might review them.

    Attributes:
        vectors: The new papers'.
        reviewers: Their vertices.
        bids: The `bid_table`, if any were given.
    """

    new: Submissions
    expertise: Expertise
    vectors: Vectors
    reviewers: np.ndarray
    conflicts: Conflicts
    bids: pd.DataFrame | None = None

    @cached_property
    def scores(self) -> np.ndarray:
        """Papers × reviewers."""
        scores = self.expertise.affinity(self.vectors, self.reviewers)
        return scores.round(DECIMALS, out=scores)

    @cached_property
    def merits(self) -> np.ndarray:
        """Papers × reviewers: what the assignment makes the most of."""
        if self.bids is None:
            return self.scores
        pairs = self.as_pairs(self.bids[["paper", "vertex"]].to_numpy())
        worths = self.bids["worth"].to_numpy(np.float32)
        return with_bids(self.scores, pairs, worths, self.is_paperless, PAPERLESS_RANK)

    @cached_property
    def is_paperless(self) -> np.ndarray:
        """For each reviewer, whether the project has no paper of theirs."""
        return self.new.dataset.hypergraph.vertex_degrees[self.reviewers] == 0

    @cached_property
    def allowed(self) -> np.ndarray:
        """Papers × reviewers: true where there is no conflict."""
        return self.conflicts.allowed(len(self.vectors), self.reviewers)

    def as_pairs(self, rows: np.ndarray) -> np.ndarray:
        """From rows of a paper and a reviewer's vertex."""
        return np.column_stack([rows[:, 0], pd.Index(self.reviewers).get_indexer(rows[:, 1])])

    def bids_of(self, candidates: pd.DataFrame) -> pd.DataFrame:
        """Each candidate's `bid` and its `worth`. They are blank and 0 for one who made none."""
        pairs = candidates[["paper", "vertex"]]
        if self.bids is None:
            return pairs.assign(bid="", worth=0.0)
        return pairs.merge(self.bids, how="left").fillna({"bid": "", "worth": 0})

    def best(self, count: int, among: np.ndarray | None = None) -> np.ndarray:
        """Each paper's best pairs, in order. By default, among those that are allowed."""
        among = self.allowed if among is None else among
        columns = top_columns(self.merits, count, among)
        is_kept = np.take_along_axis(among, columns, 1)
        return np.column_stack([is_kept.nonzero()[0], columns[is_kept]])

    def in_order(self, pairs: np.ndarray) -> np.ndarray:
        """Each pair once, by paper and with the best first."""
        pairs = np.unique(pairs, axis=0)
        return pairs[np.lexsort([-self.merits[*pairs.T], pairs[:, 0]])]

    def candidates(self, pairs: np.ndarray) -> pd.DataFrame:
        vertices = self.reviewers[pairs[:, 1]]
        scores = self.scores[*pairs.T]
        return pd.DataFrame({"paper": pairs[:, 0], "vertex": vertices, "score": scores})

    def scored_conflicts(self) -> pd.DataFrame:
        """The conflicts of the reviewers, with their `score`."""
        rows = self.conflicts.rows
        columns = pd.Index(self.reviewers).get_indexer(rows["vertex"])
        return rows.assign(score=self.scores[rows["paper"], columns])[columns >= 0]

    def nearest_papers(self, candidates: pd.DataFrame, count: int) -> list[np.ndarray]:
        """For each candidate, their own papers that are closest to the new one."""
        pairs = candidates[["paper", "vertex"]].to_numpy()
        return self.expertise.nearest_papers(self.vectors, pairs, count)

    def outsiders(
        self, papers: np.ndarray, to_beat: np.ndarray, inside: np.ndarray
    ) -> pd.DataFrame:
        """The candidates for some papers who are not `inside`, and score above `to_beat`."""
        others = np.setdiff1d(np.arange(len(self.new.dataset.vertices)), inside)
        if not (len(papers) and len(others)):
            return pd.DataFrame({"paper": [], "vertex": [], "score": []}, dtype=int)
        outside = replace(
            self,
            vectors=self.vectors[papers],
            reviewers=others,
            conflicts=self.conflicts.of_papers(papers),
            bids=None,
        )
        is_better = outside.allowed & (outside.scores > to_beat[:, None])
        candidates = outside.candidates(outside.best(OUTSIDERS_PER_PAPER, is_better))
        return candidates.assign(paper=papers[candidates["paper"]])


@dataclass(frozen=True, eq=False)
class Assignment:
    """The chosen pairs, and the tables that show them.

    Attributes:
        load: The most papers for a reviewer with no limit of their own.
        pairs: By paper, with the best first. They hold the fixed ones.
        fixed: The pairs that `--fix` gave.
    """

    matcher: Matcher
    demand: Demand
    load: int
    pairs: np.ndarray
    roster: Roster | None
    fixed: np.ndarray

    @property
    def has_roster(self) -> bool:
        return self.roster is not None

    @cached_property
    def emails(self) -> dict[int, str]:
        """By vertex, each reviewer's address on the roster."""
        return first_of_each(self.roster.emails) if self.roster else {}

    @cached_property
    def services(self) -> np.ndarray:
        """The mean merit of each paper's reviewers."""
        return services(self.matcher.merits, self.pairs, self.demand.wanted)

    @cached_property
    def overruled(self) -> pd.DataFrame:
        """The conflicts of the pairs that were forced in spite of one."""
        return self.assigned[["paper", "vertex"]].merge(self.matcher.conflicts.rows)

    @cached_property
    def loads(self) -> np.ndarray:
        """How many papers each reviewer got."""
        return np.bincount(self.pairs[:, 1], minlength=len(self.matcher.reviewers))

    @cached_property
    def assigned(self) -> pd.DataFrame:
        """The chosen candidates."""
        return self.matcher.candidates(self.pairs)

    @cached_property
    def runners_up(self) -> pd.DataFrame:
        """Each paper's best candidates who are free of conflict and were not chosen."""
        is_left = self._is_available()
        is_left[*self.pairs.T] = False
        best = self.matcher.best(RUNNERS_UP, is_left)
        # The best are often full, and a swap needs someone with room.
        is_left &= self.loads < self.demand.limits(self.load)
        with_room = self.matcher.best(RUNNERS_UP_WITH_ROOM, is_left)
        return self.matcher.candidates(self.matcher.in_order(np.concatenate([best, with_room])))

    @cached_property
    def best_scores(self) -> np.ndarray:
        """The score of each paper's best reviewer."""
        best = np.full(len(self.demand.wanted), -np.inf, np.float32)
        np.maximum.at(best, self.pairs[:, 0], self.matcher.scores[*self.pairs.T])
        return best

    @cached_property
    def weak_below(self) -> float:
        """The score that is low for the people of the project, or for the papers of this match."""
        for_the_people = self.matcher.expertise.low_affinity()
        return max(for_the_people, WEAK_SHARE * float(np.median(self.best_scores)))

    @cached_property
    def weak(self) -> np.ndarray:
        """The papers with no reviewer in their field, the weakest first."""
        papers, is_close = self._poorly_served
        return papers[~is_close.any(1)]

    @cached_property
    def crowded(self) -> np.ndarray:
        """The papers that got nobody close to them, because all who are close are full."""
        papers, is_close = self._poorly_served
        has_room = self.loads < self.demand.limits(self.load)
        return papers[is_close.any(1) & ~(is_close & has_room).any(1)]

    @cached_property
    def outsiders(self) -> pd.DataFrame:
        """Better candidates for the weak papers, from outside the roster."""
        inside = self.matcher.reviewers
        if self.roster:
            inside = np.append(inside, self.roster.aliases[:, 1])
        return self.matcher.outsiders(self.weak, self.best_scores[self.weak], inside)

    @cached_property
    def conflicts(self) -> pd.DataFrame:
        """The conflicts of the reviewers, with their `score`.

        With no roster, a large institution or a common name would fill the table. So its people are
        listed only where they would have been among the best.
        """
        rows = self.matcher.scored_conflicts()
        if not self.has_roster:
            least = self.matcher.candidates(self._best_few).groupby("paper")["score"].min()
            broad = [cause for cause, kind in CONFLICT_KINDS.items() if kind.is_broad]
            is_remote = rows["cause"].isin(broad) & (rows["score"] < rows["paper"].map(least))
            rows = rows[~is_remote]
        return rows.sort_values(["paper", "cause"], kind="stable")

    def affinity_blocks(self) -> Iterator[pd.DataFrame]:
        """The table of affinity.csv, in blocks of rows, as it may be long."""
        matcher = self.matcher
        if not self.has_roster:
            pairs = matcher.in_order(np.concatenate([self._best_few, self.pairs]))
            yield self._with_ids(matcher.candidates(pairs))
            return
        papers, people = matcher.scores.shape
        for rows in np.array_split(np.arange(papers), math.ceil(papers * people / PAIRS_AT_ONCE)):
            pairs = np.column_stack([rows.repeat(people), np.tile(np.arange(people), len(rows))])
            yield self._with_ids(matcher.candidates(pairs))

    def candidate_table(self, candidates: pd.DataFrame) -> pd.DataFrame:
        """With names, and each person's nearest paper as the reason."""
        nearest = [own[0] if len(own) else -1 for own in self.matcher.nearest_papers(candidates, 1)]
        all_titles = titles(self.matcher.new.dataset).array
        reasons = all_titles.take(np.array(nearest, int), allow_fill=True)
        table = self._with_ids(candidates).assign(**self._names(candidates), nearest_paper=reasons)
        if self.emails:
            table["email"] = candidates["vertex"].map(self.emails).astype(str).array
        if self.matcher.bids is not None:
            table["bid"] = self.matcher.bids_of(candidates)["bid"].array
        return table

    def conflict_table(self) -> pd.DataFrame:
        rows = self.conflicts
        table = self._with_ids(rows).drop(columns="score")
        table["cause"] = rows["cause"].astype(str).array
        table["reason"] = rows["reason"].astype(str).array
        return table.assign(**self._names(rows))

    def reviewer_table(self) -> pd.DataFrame:
        """With no roster, it has only those who got a paper."""
        dataset = self.matcher.new.dataset
        vertices = self.matcher.reviewers
        columns = {
            "vertex": dataset.vertices[vertices],
            "name": dataset.vertex_names[vertices],
            "load": self.loads,
            "limit": self.demand.limits(self.load),
            "own_papers": dataset.hypergraph.vertex_degrees[vertices].astype(int),
        }
        if self.emails:
            columns["email"] = pd.Series(vertices).map(self.emails).astype(str).array
        table = pd.DataFrame(columns)[self.has_roster | (self.loads > 0)]
        return table.sort_values("load", ascending=False, kind="stable", ignore_index=True)

    def weak_table(self) -> pd.DataFrame:
        new = self.matcher.new
        names = pd.Series(new.dataset.vertex_names[self.outsiders["vertex"]])
        names_by_paper = names.groupby(self.outsiders["paper"].to_numpy()).agg("; ".join)
        columns = {
            "hyperedge": new.ids[self.weak],
            "title": new.titles[self.weak],
            "best_score": self.best_scores[self.weak].astype(float).round(DECIMALS),
            "outsiders": names_by_paper.reindex(self.weak).astype(str).array,
        }
        return pd.DataFrame(columns)

    def _is_available(self) -> np.ndarray:
        return self.matcher.allowed & (self.demand.limits(self.load) > 0)

    @cached_property
    def _poorly_served(self) -> tuple[np.ndarray, np.ndarray]:
        """The papers that got nobody close, the weakest first, and for each who else is close."""
        order = np.argsort(self.best_scores, kind="stable")
        papers = order[self.best_scores[order] <= self.weak_below]
        is_close = self.matcher.scores[papers] > self.weak_below
        return papers, is_close & self._is_available()[papers]

    @cached_property
    def _best_few(self) -> np.ndarray:
        return self.matcher.best(BEST_FEW)

    def _with_ids(self, candidates: pd.DataFrame) -> pd.DataFrame:
        new = self.matcher.new
        columns = {
            "hyperedge": new.ids[candidates["paper"]],
            "vertex": new.dataset.vertices[candidates["vertex"]],
            "score": candidates["score"].to_numpy(float).round(DECIMALS),
        }
        return pd.DataFrame(columns)

    def _names(self, candidates: pd.DataFrame) -> dict[str, pd.Index]:
        new = self.matcher.new
        return {
            "name": new.dataset.vertex_names[candidates["vertex"]],
            "title": new.titles[candidates["paper"]],
        }
