"""The field by institution, country and year, and a roster beside it."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.data.dataset import hyperedge_years
from softdhn.profiles.reports.counting import TopicCounter, TopicCounts, indicators
from softdhn.profiles.reports.places import PLACE_KINDS, Places
from softdhn.profiles.reports.roster import Roster
from softdhn.profiles.reports.tables import beside_shares
from softdhn.profiles.reports.trends import GROWING, SHRINKING, Changes, Trends, Years, find_changes
from softdhn.profiles.topics.estimate import Estimate
from softdhn.profiles.wording import Noun, likeliest, percent

# Each is an attribute of `FieldReport`, and a CSV file.
REPORT_TABLES = (
    "institutions",
    "institution_years",
    "countries",
    "years",
    "trends",
    "roster_profile",
    "roster_gaps",
    "roster_names",
)
TOPICS_NAMED = 3  # in a line of the summary

LACKING = "lacking"
STRONG = "strong"
ODDS_RATIO = 2  # between the roster's share and the field's, from which it is remarked on
OUTSIDERS = 10  # for each topic that the roster lacks
LEAST_WORK = 0.5  # expected papers in the topic, for an outsider to be named


class FieldReport:
    """The tables that a report is written from.

    Each is worked out when it is first asked for, and is empty if the data lack what it needs.
    """

    def __init__(self, estimate: Estimate, roster: Roster | None = None) -> None:
        self.estimate = estimate
        self.roster = roster
        self.counter = TopicCounter(estimate)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that have rows, by name."""
        tables = {name: getattr(self, name) for name in REPORT_TABLES}
        return {name: table for name, table in tables.items() if len(table)}

    def summary(self) -> list[str]:
        """What it shows and what it leaves out, in a few plain lines."""
        lines = [self._on_places(), self._on_years(), self._on_trends(), *self._on_roster()]
        return list(filter(None, lines))

    @cached_property
    def places(self) -> dict[str, Places]:
        """The places of each kind: "institutions" and "countries"."""
        return {kind: Places.from_dataset(self.estimate.dataset, kind) for kind in PLACE_KINDS}

    @cached_property
    def place_counts(self) -> dict[str, TopicCounts]:
        return {kind: self.counter.count(places.papers) for kind, places in self.places.items()}

    @cached_property
    def place_changes(self) -> dict[str, Changes]:
        return {kind: self.changes(places.papers) for kind, places in self.places.items()}

    @cached_property
    def trend(self) -> Trends:
        return Trends(self.counter, Years(hyperedge_years(self.estimate.dataset)))

    def changes(self, sets: csr_array) -> Changes:
        """How the topics of some sets of papers changed over the years."""
        return find_changes(self.counter, sets, self.trend.years.of_papers)

    @cached_property
    def comparison(self) -> "RosterComparison | None":
        if self.roster is None:
            return None
        return RosterComparison(self.estimate, self.counter, self.roster.vertices)

    @cached_property
    def institutions(self) -> pd.DataFrame:
        return self._place_table("institutions")

    @cached_property
    def institution_years(self) -> pd.DataFrame:
        """A topic's column has papers and not shares, so that a span of years is a sum of rows."""
        places = self.places["institutions"]
        years = self.trend.years.of_papers
        institutions, papers = places.papers.multiply(years > 0).nonzero()
        if not len(papers):
            return pd.DataFrame()
        rows, pairs = pd.MultiIndex.from_arrays([institutions, years[papers]]).factorize(sort=True)
        sets = indicators(rows, papers, len(pairs), len(years))
        names = places.names.iloc[pairs.get_level_values(0)]
        columns = {
            "institution": names["institution"].array,
            "country": names["country"].array,
            "year": pairs.get_level_values(1),
            "papers": np.diff(sets.indptr),
        }
        expected = (sets @ self.counter.probabilities).astype(float).round(3)
        return beside_shares(columns, expected, self.counter.topics)

    @cached_property
    def countries(self) -> pd.DataFrame:
        return self._place_table("countries")

    @cached_property
    def years(self) -> pd.DataFrame:
        years = self.trend.years
        people = years.papers @ self.estimate.dataset.hypergraph.members
        columns = {
            "year": years.distinct,
            "papers": self.trend.counts.sizes,
            "people": np.diff(people.indptr),
            "unfinished": years.unfinished_column,
        }
        return self._with_topics(columns, self.trend.counts)

    @cached_property
    def trends(self) -> pd.DataFrame:
        return self.trend.table()

    @cached_property
    def roster_profile(self) -> pd.DataFrame:
        comparison = self.comparison
        return comparison.table() if comparison and len(comparison.vertices) else pd.DataFrame()

    @cached_property
    def roster_gaps(self) -> pd.DataFrame:
        if self.comparison is None:
            return pd.DataFrame()
        outsiders = self.comparison.outsiders
        dataset = self.estimate.dataset
        vertices = outsiders["vertex"].to_numpy()
        columns = {
            "topic": pd.array(self.estimate.bin_names, dtype=str)[outsiders["topic"].to_numpy()],
            "vertex": dataset.vertices[vertices],
            "name": dataset.vertex_names[vertices],
            "institution": self.places["institutions"].homes.array[vertices],
            "expected": outsiders["expected"],
            "with_roster": outsiders["joint"],
        }
        return pd.DataFrame(columns)

    @cached_property
    def roster_names(self) -> pd.DataFrame:
        return pd.DataFrame() if self.roster is None else self.roster.table

    def _place_table(self, kind: str) -> pd.DataFrame:
        places = self.places[kind]
        counts = self.place_counts[kind]
        names = places.names
        columns: dict[str, Any] = {
            names.columns[0]: names.iloc[:, 0],
            "papers": counts.sizes,
            "country": names["country"],
            "fractional": (places.papers @ places.paper_fractions).round(3),
            "people": np.diff(places.people.indptr),
            **names.iloc[:, 2:],
        }
        if self.counter.topics and self.place_changes[kind].splits.any():
            signs = self.place_changes[kind].signs
            topics = np.array(self.counter.topics, object)
            for column, sign in ((GROWING, 1), (SHRINKING, -1)):
                cells = ["; ".join(topics[row]) or None for row in signs == sign]
                columns[column] = pd.array(cells, dtype=str)
        return self._with_topics(columns, counts)

    def _with_topics(self, columns: dict[str, Any], counts: TopicCounts) -> pd.DataFrame:
        topics = self.counter.topics
        shares = counts.shares(counts.expected)
        if topics:
            columns["known"] = counts.known.sum(1).round().astype(int)
            columns["margin"] = counts.margins
            is_not_other = np.arange(len(topics)) != self.estimate.other
            columns["main_topic"] = likeliest(shares * is_not_other, topics)
        return beside_shares(columns, shares, topics)

    def _on_places(self) -> str:
        paper = self.estimate.nouns.hyperedge
        counts = []
        lacking = []
        for kind, word in zip(PLACE_KINDS, ("institution", "country"), strict=True):
            places = self.places[kind]
            if len(places):
                counts.append(Noun.from_singular(word).counted(len(places)))
            if len(places) and places.unplaced:
                lacking.append(f"no {word} for {paper.counted(places.unplaced)}")
        if not counts:
            return ""
        line = f"The addresses name {' and '.join(counts)}."
        return f"{line} There is {', and '.join(lacking)}." if lacking else line

    def _on_years(self) -> str:
        paper = self.estimate.nouns.hyperedge
        years = self.trend.years
        distinct = years.distinct
        if not len(distinct):
            return ""
        span = f"{distinct[0]} to {distinct[-1]}" if len(distinct) > 1 else distinct[0]
        line = f"The {paper.many} are from {span}."
        if unfinished := [str(year) for year in distinct[years.are_unfinished]]:
            verb = "looks" if len(unfinished) == 1 else "look"
            line += f" {' and '.join(unfinished)} {verb} unfinished."
        if years.undated:
            line += f" There is no year for {paper.counted(years.undated)}."
        return line

    def _on_trends(self) -> str:
        trend = self.trend
        split, before, after, signs = (values[0] for values in trend.change)
        if not (trend.topics and split):
            return ""
        if not trend.counts.has_bands:
            return "No trend can be told until the accuracy is known."
        order = [
            topic for topic in (-abs(after - before)).argsort() if topic != self.estimate.other
        ]
        sentences = []
        for opening, sign in (("Growing", 1), ("Shrinking", -1)):
            moved = [
                f"{trend.topics[topic]} ({percent(before[topic])} to {percent(after[topic])})"
                for topic in order
                if signs[topic] == sign
            ]
            if moved:
                sentences.append(f"{opening} since {split}: {_first_few(moved)}.")
        return " ".join(sentences) or "No topic's share is clearly growing or shrinking."

    def _on_roster(self) -> list[str]:
        comparison = self.comparison
        if not (self.roster and comparison):
            return []
        nouns = self.estimate.nouns
        line = (
            f"The roster has {nouns.vertex.counted(len(comparison.vertices))}, "
            f"with {nouns.hyperedge.counted(len(comparison.papers))}."
        )
        openings = {STRONG: "It is strong in", LACKING: "Beside the field, it lacks"}
        for verdict, opening in openings.items():
            topics = [self.estimate.bin_names[each] for each in comparison.topics_that_are(verdict)]
            if topics:
                line += f" {opening} {_first_few(topics)}."
        return [line, *self.roster.notes]


def _first_few(names: list[str]) -> str:
    """Joined by semicolons, as topics' names often hold commas."""
    rest = len(names) - TOPICS_NAMED
    return "; ".join(names[:TOPICS_NAMED]) + (f"; and {rest} more" if rest > 0 else "")


class RosterComparison:
    """A roster as one profile beside the whole field: what it lacks, and who would fill that.

    Attributes:
        papers: The roster's, each once however many of its people wrote it.
        shares: The roster's share of each topic. `field` has the whole field's.
        low: With `high`, the 90% band. It is NaN if the errors are not known, and then there is no
            verdict.
    """

    def __init__(self, estimate: Estimate, counter: TopicCounter, vertices: np.ndarray) -> None:
        self.estimate = estimate
        self.vertices = vertices
        is_own = estimate.dataset.hypergraph.incidence[vertices].sum(0) > 0
        self.papers = np.flatnonzero(is_own)
        if counter.topics:
            counts = counter.count_together(is_own)
            self.shares, self.low, self.high = (counts.shares(each)[0] for each in counts.band)
            self.field = counter.probabilities.mean(0, dtype=float)
        else:  # only the people have histograms, so each counts by their activity
            activity = estimate.activity.clip(min=1)
            weights = activity[vertices] / max(activity[vertices].sum(), 1)
            reach = np.linalg.norm(weights * estimate.radii[vertices].clip(max=1))
            self.shares = weights @ estimate.shares[vertices]
            self.low = (self.shares - reach).clip(0)
            self.high = (self.shares + reach).clip(max=1)
            self.field = activity @ estimate.shares / activity.sum()

    @cached_property
    def verdicts(self) -> np.ndarray:
        """Each topic's verdict: "lacking", "strong" or blank."""
        if not len(self.vertices) or self.estimate.positions is not None:
            return np.full(len(self.shares), "")
        # The two odds, each times both denominators.
        roster_odds = self.shares * (1 - self.field)
        field_odds = self.field * (1 - self.shares)
        lacks = (ODDS_RATIO * roster_odds <= field_odds) & (self.high < self.field)
        is_strong = (roster_odds >= ODDS_RATIO * field_odds) & (self.low > self.field)
        verdicts = np.select([lacks, is_strong], [LACKING, STRONG], "")
        if self.estimate.other is not None:
            verdicts[self.estimate.other] = ""
        return verdicts

    def topics_that_are(self, verdict: str) -> list[int]:
        """The one that is farthest from the field's share is first."""
        order = np.argsort(-np.abs(self.shares - self.field), kind="stable")
        return order[self.verdicts[order] == verdict].tolist()

    @cached_property
    def outsiders(self) -> pd.DataFrame:
        """The people off the roster with the most work in each topic that it lacks.

        Each row has the numbers of a `topic` and a `vertex`, the person's `expected` papers in the
        topic, and all their `joint` papers with the roster.
        """
        estimate = self.estimate
        joint = estimate.dataset.hypergraph.incidence[:, self.papers].sum(1)
        others = estimate.most_active_first[~np.isin(estimate.most_active_first, self.vertices)]
        rows = []
        for topic in self.topics_that_are(LACKING):
            work = estimate.shares[:, topic].astype(float) * estimate.activity
            best = others[np.argsort(-work[others].round(5), kind="stable")[:OUTSIDERS]]
            best = best[work[best] >= LEAST_WORK]
            rows += [(topic, vertex, round(work[vertex], 2), joint[vertex]) for vertex in best]
        types = {"topic": int, "vertex": int, "expected": float, "joint": int}
        return pd.DataFrame(rows, columns=list(types)).astype(types)

    def table(self) -> pd.DataFrame:
        columns = {
            "topic": pd.array(self.estimate.bin_names, dtype=str),
            "papers": (self.shares * len(self.papers)).round(2),
            "share": self.shares,
            "low": self.low,
            "high": self.high,
            "field": self.field,
            "verdict": pd.array(self.verdicts, dtype=str),
        }
        table = pd.DataFrame(columns)
        if self.estimate.positions is None:
            table = table.sort_values("field", ascending=False, kind="stable", ignore_index=True)
        return table.drop(columns="papers") if self.estimate.hyperedge_shares is None else table
