"""What `softdhn.profile` and `Project.refit` return."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from softdhn.profiles.decisions.corrections import CorrectedPeople
from softdhn.profiles.decisions.intake import BLANK_ADVICE, are_many_blank
from softdhn.profiles.decisions.state import State
from softdhn.profiles.reports.rankings import (
    YearSpan,
    find_scope,
    rank_people,
    rank_places,
    similar_people,
    with_colleagues,
)
from softdhn.profiles.reports.report import FieldReport
from softdhn.profiles.reports.roster import Roster
from softdhn.profiles.reports.tables import hyperedge_topic_table, topic_table, vertex_table
from softdhn.profiles.topics.estimate import Estimate
from softdhn.profiles.topics.questions import Questions
from softdhn.profiles.wording import as_strings, dataset_title
from softdhn.utils.errors import InputError, unknown_name

RANKINGS = ("people", "institutions", "countries")


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A project at one revision: its estimate, and the decisions that it follows from.

    Attributes:
        suggest: How many papers to suggest for labelling.
    """

    estimate: Estimate
    state: State
    suggest: int
    roster: Roster | None = None
    people: CorrectedPeople | None = None

    @property
    def revision(self) -> int:
        return self.state.revision

    @cached_property
    def report(self) -> FieldReport:
        return FieldReport(self.estimate, self.roster)

    @cached_property
    def questions(self) -> Questions:
        """They are found only when needed, as that may take longer than the refit."""
        return Questions.from_estimate(self.estimate, self.suggest, self.state.skipped)

    @cached_property
    def form(self) -> pd.DataFrame:
        """The suggestions as a table."""
        return self.questions.to_label(self.estimate)

    @property
    def was_form_shown(self) -> bool:
        return "form" in vars(self)

    @property
    def shown_suggestions(self) -> list[str]:
        """The ids of the suggested papers, or none if nobody has asked for them."""
        if "questions" not in vars(self):
            return []
        return self.estimate.dataset.hyperedges[self.questions.suggested].tolist()

    @property
    def people_to_check(self) -> pd.DataFrame:
        return self.people.doubts.cases if self.people else pd.DataFrame()

    def doubtful_pairs(self) -> np.ndarray:
        """Rows of the numbers of two vertices who may be one person."""
        if not self.people:
            return np.empty((0, 2), int)
        vertices = self.estimate.dataset.vertices
        pairs = self.people.doubts.pairs
        return np.column_stack([vertices.get_indexer(pairs[side]) for side in pairs])


class Profiles:
    """A histogram for every vertex, how far to trust it, and what to label next.

    Each table is that of the file that `softdhn profile` writes. Those of places, years and the
    roster are empty if the data lack them.

    Attributes:
        metrics: The figures of metrics.json.
        notes: What was read, merged and dropped on import.
        proposed_topics: The table of proposed_topics.csv, if this run discovered some.
        files: What was written, by its usual name: "to_label.csv" may lead to to_label-2.csv.
        command: The command line that repeats the run, if there is one.

    Example:
        >>> from softdhn.profiles.example.project import example_project
        >>> profiles = example_project().refit()
        >>> print(profiles.summary)
        example has 24 authors and 40 papers.
        20 papers are labelled, with ...
        >>> list(profiles.vertices)[:6]
        ['vertex', 'name', 'hyperedges', 'known', 'radius', 'main_topic']
        >>> profiles.hyperedges["basis"].value_counts().to_dict()
        {'known': 20, 'inferred': 20}
        >>> sorted(profiles.countries["code"])
        ['NO', 'PT']
    """

    def __init__(self, snapshot: Snapshot, remarks: Sequence[str] = (), command: str = "") -> None:
        estimate = snapshot.estimate
        self.snapshot = snapshot
        self.command = command
        self.metrics = {key: float(value) for key, value in estimate.metrics.items()}
        self.notes = list(estimate.dataset.notes)
        self.proposed_topics: pd.DataFrame | None = None
        self.files: dict[str, Path] = {}
        self._remarks = remarks

    def __repr__(self) -> str:
        return self.summary

    @cached_property
    def summary(self) -> str:
        """What was known, what was done and how good the result is, in plain words."""
        return "\n".join(_summary_lines(self.snapshot, self._remarks))

    @cached_property
    def vertices(self) -> pd.DataFrame:
        """profiles.csv: each vertex's histogram, the most active first."""
        return vertex_table(self.snapshot.estimate)

    @cached_property
    def hyperedges(self) -> pd.DataFrame | None:
        """hyperedge_topics.csv: each hyperedge's main topic. None if they have no topics."""
        return hyperedge_topic_table(self.snapshot.estimate)

    @cached_property
    def topics(self) -> pd.DataFrame | None:
        """Each topic's size, how well it is recognised, and the words that it is taken to mean."""
        return topic_table(self.snapshot.estimate, self.snapshot.state.names)

    @cached_property
    def to_label(self) -> pd.DataFrame:
        """to_label.csv: the suggestions. With its `topic` filled in, give it as `topics`."""
        return self.snapshot.form.copy()

    @cached_property
    def to_check(self) -> pd.DataFrame:
        """to_check.csv: the known topics that the model most doubts."""
        return self.snapshot.questions.to_check(self.snapshot.estimate)

    @property
    def people_to_check(self) -> pd.DataFrame:
        """people_to_check.csv: the doubtful cases of who is who."""
        return self.snapshot.people_to_check

    @property
    def institutions(self) -> pd.DataFrame:
        """institutions.csv: each institution's papers, people and share of each topic."""
        return self.snapshot.report.institutions

    @property
    def institution_years(self) -> pd.DataFrame:
        """institution_years.csv: each institution's expected papers by year and topic."""
        return self.snapshot.report.institution_years

    @property
    def countries(self) -> pd.DataFrame:
        """countries.csv: each country's papers, people and share of each topic."""
        return self.snapshot.report.countries

    @property
    def years(self) -> pd.DataFrame:
        """years.csv: each year's papers, people and share of each topic."""
        return self.snapshot.report.years

    @property
    def trends(self) -> pd.DataFrame:
        """trends.csv: each topic's papers and share in each year, with bands and a verdict."""
        return self.snapshot.report.trends

    @property
    def roster_profile(self) -> pd.DataFrame:
        """roster_profile.csv: the roster's share of each topic, beside the whole field's."""
        return self.snapshot.report.roster_profile

    @property
    def roster_gaps(self) -> pd.DataFrame:
        """roster_gaps.csv: the outsiders with the most work in each topic that the roster lacks."""
        return self.snapshot.report.roster_gaps

    @property
    def roster_names(self) -> pd.DataFrame:
        """roster_names.csv: whom each entry of the roster was taken for, or why nobody."""
        return self.snapshot.report.roster_names

    def rank(
        self,
        topics: str | Iterable[str] = (),
        *,
        without: str | Iterable[str] = (),
        of: Literal["people", "institutions", "countries"] = "people",
        years: YearSpan | None = None,
        country: str | None = None,
        institution: str | None = None,
    ) -> pd.DataFrame:
        """Ranks who has the most work in some topics, by expected number of hyperedges.

        Rated items go by their share of the given ratings, or with none by their mean rating.
        Those with fewer than three ratings come last.

        Args:
            topics: One topic, or several that count together. Default: all but `Other`.
            without: Ids or names. They are left out, with all who share a hyperedge with them.
                Two people who may be one count as one.
            of: What to rank.
            years: Only the papers of one year count, or of (first, last). An end may be None.
            country: A name or a code. Only the papers that a person wrote from there count.
            institution: A name. Likewise.

        Returns:
            A table with the best first. `expected` has the papers in the topics, and `share` their
            share of all the person's or place's papers.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> profiles = example_project().refit()
            >>> list(profiles.rank("Sea ice", years=(2015, None)))
            ['rank', 'vertex', 'name', 'hyperedges', 'expected', 'share']
            >>> profiles.rank(of="countries")["country"].tolist()
            ['Norway', 'Portugal']
        """
        if of not in RANKINGS:
            raise unknown_name("ranking", str(of), RANKINGS)
        report = self.snapshot.report
        scope = find_scope(report, years, country, institution)
        people = as_strings(without)
        if of != "people":
            if people:
                raise InputError(f"`without` leaves out people, and this ranks {of}")
            return rank_places(report, of, as_strings(topics), scope)
        estimate = self._estimate_with_bins()
        left_out = []
        if people:
            left_out = with_colleagues(estimate, people, self.snapshot.doubtful_pairs())
        return rank_people(estimate, as_strings(topics), left_out, scope)

    def similar(self, vertex: str, count: int = 10) -> pd.DataFrame:
        """Finds the vertices whose histograms are closest to one vertex's.

        Args:
            vertex: An id or a name.
            count: The most to return.

        Returns:
            A table with the closest first. `likeness` is 1 for the same histogram.

        Example:
            >>> from softdhn.profiles.example.project import example_project
            >>> closest = example_project().refit().similar("1", count=3)
            >>> list(closest), len(closest)
            (['vertex', 'name', 'hyperedges', 'likeness'], 3)
        """
        return similar_people(self._estimate_with_bins(), str(vertex)).head(count)

    def _estimate_with_bins(self) -> Estimate:
        if not self.snapshot.estimate.bin_names:
            raise InputError(
                "there are no profiles yet; give `names`, or a filled-in `to_label` as `topics`"
            )
        return self.snapshot.estimate


def _summary_lines(snapshot: Snapshot, remarks: Sequence[str]) -> Iterator[str]:
    estimate = snapshot.estimate
    state = snapshot.state
    dataset = estimate.dataset
    paper = estimate.nouns.hyperedge
    people = estimate.nouns.vertex.counted(len(dataset.vertices))
    yield f"{dataset_title(dataset)} has {people} and {paper.counted(len(dataset.hyperedges))}."
    yield from remarks
    if absent := [label for label in state.waiting if not label.is_unclear]:
        yield f"Labels that wait for their {paper.one} to return to the export: {len(absent):,}."
    if unclear := [label.paper for label in state.waiting if label.is_unclear]:
        yield (
            f"Labels that wait because it is unclear which {paper.one} is theirs: "
            f"{len(unclear):,}, such as that of {(unclear[0].title or unclear[0].id)[:80]!r}. "
            "Label those again."
        )
    yield from (estimate.trust.basis, estimate.trust.headline, *estimate.trust.details)
    skipped = len(state.skipped)
    is_advised = any(BLANK_ADVICE in remark for remark in remarks)
    if are_many_blank(skipped, skipped + len(state.labels)) and not is_advised:
        yield f"You left {paper.counted(skipped)} blank. {BLANK_ADVICE}"
    yield from snapshot.report.summary()
