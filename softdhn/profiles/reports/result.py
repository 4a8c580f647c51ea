"""What `softdhn.profile` returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from softdhn.profiles.decisions.state import State
from softdhn.profiles.decisions.who_is_who import People
from softdhn.profiles.reports import Landscape
from softdhn.profiles.reports import rankings as lookup
from softdhn.profiles.reports.roster import Roster
from softdhn.profiles.reports.scope import Scope, Span
from softdhn.profiles.reports.tables import hyperedge_table, topic_table, vertex_table
from softdhn.profiles.summary import summary
from softdhn.profiles.topics.estimate import Estimate
from softdhn.profiles.topics.questions import Questions
from softdhn.utils.errors import InputError, unknown_name


@dataclass(frozen=True, eq=False)
class Fitted:
    """An estimate, the decisions that it follows from, and how many questions to ask next."""

    estimate: Estimate
    state: State
    suggest: int
    roster: Roster | None = None
    people: People | None = None

    @property
    def people_to_check(self) -> pd.DataFrame:
        return self.people.doubts.cases if self.people else pd.DataFrame()

    def doubtful_pairs(self) -> np.ndarray:
        """Rows of the numbers of two vertices who may be one person."""
        if not self.people:
            return np.empty((0, 2), int)
        vertices, pairs = self.estimate.dataset.vertices, self.people.doubts.pairs
        return np.column_stack([vertices.get_indexer(pairs[side]) for side in pairs])

    @property
    def revision(self) -> int:
        return self.state.revision

    @cached_property
    def questions(self) -> Questions:
        """Found only when needed, as that may take longer than the refit."""
        return Questions.of(self.estimate, self.suggest, self.state.skipped)

    @cached_property
    def landscape(self) -> Landscape:
        return Landscape(self.estimate, self.roster)

    @cached_property
    def form(self) -> pd.DataFrame:
        return self.questions.to_label(self.estimate)

    @property
    def is_listed(self) -> bool:
        """Whether anyone has seen the suggestions as a table."""
        return "form" in vars(self)

    @property
    def asked(self) -> pd.Index:
        """The suggested hyperedges, if anyone has looked at them."""
        suggested = self.questions.suggested if "questions" in vars(self) else np.empty(0, int)
        return self.estimate.dataset.hyperedges[suggested]


class Profiles:
    """A histogram for every vertex, how far to trust it, and what to label next.

    Attributes:
        metrics: The figures of metrics.json.
        notes: What was read, merged and dropped on import.
        proposed_topics: The table of proposed_topics.csv, if this run discovered some.
        files: What was written, by its usual name: "to_label.csv" may lead to to_label-2.csv.
    """

    def __init__(self, fitted: Fitted, remarks: Sequence[str] = (), command: str = "") -> None:
        self._fitted, self._estimate = fitted, (estimate := fitted.estimate)
        self._remarks, self._command = remarks, command
        self.metrics = {key: float(value) for key, value in estimate.metrics.items()}
        self.notes = list(estimate.dataset.notes)
        self.proposed_topics: pd.DataFrame | None = None
        self.files: dict[str, Path] = {}

    def __repr__(self) -> str:
        return self.summary

    @cached_property
    def summary(self) -> str:
        """What was known, what was done and how good the result is, in plain words."""
        opening = summary(self._estimate, self._fitted.state, self._remarks)
        return "\n".join([opening, *self._fitted.landscape.summary()])

    @cached_property
    def vertices(self) -> pd.DataFrame:
        """The table of profiles.csv."""
        return vertex_table(self._estimate)

    @cached_property
    def hyperedges(self) -> pd.DataFrame | None:
        """The table of hyperedge_topics.csv, if the hyperedges have topics."""
        return hyperedge_table(self._estimate)

    @cached_property
    def topics(self) -> pd.DataFrame | None:
        """Each topic's size, how well it is recognised, and the words that it is taken to mean."""
        return topic_table(self._estimate, self._fitted.state.names)

    @cached_property
    def to_label(self) -> pd.DataFrame:
        """The table of to_label.csv. With its `topic` filled in, it can be given as `topics`."""
        return self._fitted.form.copy()

    @cached_property
    def to_check(self) -> pd.DataFrame:
        """The table of to_check.csv: the known topics that the model most doubts."""
        return self._fitted.questions.to_check(self._estimate)

    @property
    def people_to_check(self) -> pd.DataFrame:
        """The table of people_to_check.csv: the doubtful cases of who is who."""
        return self._fitted.people_to_check

    @property
    def institutions(self) -> pd.DataFrame:
        """The table of institutions.csv. Like those below, it is empty if the data lack it."""
        return self._fitted.landscape.institutions

    @property
    def countries(self) -> pd.DataFrame:
        return self._fitted.landscape.countries

    @property
    def years(self) -> pd.DataFrame:
        return self._fitted.landscape.years

    @property
    def trends(self) -> pd.DataFrame:
        """Each topic's papers and share in each year, with their bands and the topic's verdict."""
        return self._fitted.landscape.trends

    @property
    def roster_profile(self) -> pd.DataFrame:
        return self._fitted.landscape.roster_profile

    @property
    def roster_gaps(self) -> pd.DataFrame:
        return self._fitted.landscape.roster_gaps

    @property
    def roster_names(self) -> pd.DataFrame:
        return self._fitted.landscape.roster_names

    def rank(
        self,
        topics: str | Iterable[str] = (),
        *,
        without: str | Iterable[str] = (),
        of: Literal["people", "institutions", "countries"] = "people",
        years: Span | None = None,
        country: str | None = None,
        institution: str | None = None,
    ) -> pd.DataFrame:
        """Who has the most work in a topic or a mix of topics, by expected number of hyperedges.

        Rated items go by their share of those ratings, or with none named by their mean rating,
        and those with fewer than three ratings come last.

        Args:
            without: Ids or names. They are left out, with all who share a hyperedge with them.
                Two people who may be one count as one.
            years: Only the papers of one year count, or of (first, last); an end may be None.
            country: A name or a code. Only the papers that a person wrote from there count.
            institution: Likewise.
        """
        if of not in (kinds := ("people", "institutions", "countries")):
            raise unknown_name("ranking", str(of), kinds)
        scope = Scope.of(landscape := self._fitted.landscape, years, country, institution)
        if of == "people":
            estimate, left_out = self._with_bins(), []
            if circle := _listed(without):
                left_out = lookup.with_colleagues(estimate, circle, self._fitted.doubtful_pairs())
            return lookup.ranking(estimate, _listed(topics), left_out, scope)
        if _listed(without):
            raise InputError(f"`without` leaves out people, and this ranks {of}")
        return lookup.ranking_of_places(landscape, of, _listed(topics), scope)

    def similar(self, vertex: str, count: int = 10) -> pd.DataFrame:
        """The vertices whose histograms are closest to that of `vertex`, an id or a name."""
        return lookup.similar(self._with_bins(), str(vertex)).head(count)

    def _with_bins(self) -> Estimate:
        if not self._estimate.bin_names:
            raise InputError(
                "there are no profiles yet; give `names`, or a filled-in `to_label` as `topics`"
            )
        return self._estimate


def _listed(values: str | Iterable[str]) -> list[str]:
    is_one = isinstance(values, str) or not isinstance(values, Iterable)
    return [str(values)] if is_one else [str(value) for value in values]
