"""The tables that a report is written from."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from softdhn.profiles.reports.changes import Changes, changes
from softdhn.profiles.reports.comparison import Comparison
from softdhn.profiles.reports.counting import Counts, TopicCounter
from softdhn.profiles.reports.places import Places, about_countries, about_institutions
from softdhn.profiles.reports.roster import Roster
from softdhn.profiles.reports.summary import summary
from softdhn.profiles.reports.tables import beside_shares, likeliest
from softdhn.profiles.reports.trends import Trends
from softdhn.profiles.reports.years import Years
from softdhn.profiles.topics.estimate import Estimate

TABLES = (
    *("institutions", "countries", "years", "trends"),
    *("roster_profile", "roster_gaps", "roster_names"),
)
FIGURES = ("topics", "trends", "institutions", "countries", "leading_institutions", "roster")
FILES = (
    *(f"{name}.csv" for name in TABLES),
    *(f"figures/{name}.{suffix}" for name in FIGURES for suffix in ("svg", "csv")),
)


class Landscape:
    """Each part is worked out when it is first asked for. A table is empty if the data lack it."""

    def __init__(self, estimate: Estimate, roster: Roster | None = None) -> None:
        self.estimate, self.roster = estimate, roster
        self.counter = TopicCounter(estimate)

    def tables(self) -> dict[str, pd.DataFrame]:
        """By the name of their file."""
        return {f"{name}.csv": table for name in TABLES if len(table := getattr(self, name))}

    def sheets(self) -> dict[str, pd.DataFrame]:
        tables = self.tables().items()
        return {Path(name).stem.replace("_", " ").capitalize(): table for name, table in tables}

    def summary(self) -> list[str]:
        return summary(self)

    def figures(self) -> dict[str, Callable[[Path], object]]:
        """By the name of their file, a function that writes it to the path that it is given."""
        from softdhn.profiles.reports.figures import writers  # Matplotlib is slow to import

        return writers(self)

    @cached_property
    def places(self) -> dict[str, Places]:
        return {kind: Places.of(self.estimate.dataset, kind) for kind in TABLES[:2]}

    @cached_property
    def place_counts(self) -> dict[str, Counts]:
        return {kind: self.counter.count(places.papers) for kind, places in self.places.items()}

    @cached_property
    def place_changes(self) -> dict[str, Changes]:
        years = self.trend.years.of_papers
        return {kind: changes(self.counter, own.papers, years) for kind, own in self.places.items()}

    @cached_property
    def trend(self) -> Trends:
        return Trends.of(self.counter, Years.of(self.estimate.dataset))

    @cached_property
    def comparison(self) -> Comparison | None:
        if self.roster is None:
            return None
        return Comparison.of(self.estimate, self.counter, self.roster.vertices)

    @cached_property
    def institutions(self) -> pd.DataFrame:
        return self._place_table("institutions", about_institutions(self.places["institutions"]))

    @cached_property
    def countries(self) -> pd.DataFrame:
        return self._place_table("countries", about_countries(self.places["countries"]))

    @cached_property
    def years(self) -> pd.DataFrame:
        years, counts = self.trend.years, self.trend.counts
        about = {
            "year": years.steps,
            "papers": counts.sizes,
            "people": np.diff((years.papers @ self.estimate.dataset.hypergraph.members).indptr),
            "unfinished": years.marks,
        }
        return self._with_shares(about, counts)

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
        found, dataset = self.comparison.outsiders, self.estimate.dataset
        vertices = found["vertex"].to_numpy()
        columns = {
            "topic": pd.array(self.estimate.bin_names, dtype=str)[found["topic"].to_numpy()],
            "vertex": dataset.vertices[vertices],
            "name": dataset.vertex_names[vertices],
            "institution": self.places["institutions"].homes.array[vertices],
            "expected": found["expected"],
            "with_roster": found["joint"],
        }
        return pd.DataFrame(columns)

    @cached_property
    def roster_names(self) -> pd.DataFrame:
        return pd.DataFrame() if self.roster is None else self.roster.table

    def _place_table(self, kind: str, names: pd.DataFrame) -> pd.DataFrame:
        places, counts = self.places[kind], self.place_counts[kind]
        about: dict[str, Any] = {
            names.columns[0]: names.iloc[:, 0],
            "papers": counts.sizes,
            "country": names["country"],
            "fractional": places.fractional.round(3),
            "people": np.diff(places.people.indptr),
            **names.iloc[:, 2:],
        }
        if self.counter.topics and (moved := self.place_changes[kind]).splits.any():
            names_of_topics = np.array(self.counter.topics, object)
            for column, sign in (("growing", 1), ("shrinking", -1)):
                cells = ["; ".join(names_of_topics[row]) or None for row in moved.signs == sign]
                about[column] = pd.array(cells, dtype=str)
        return self._with_shares(about, counts)

    def _with_shares(self, about: dict[str, Any], counts: Counts) -> pd.DataFrame:
        topics, shares = self.counter.topics, counts.shares(counts.expected)
        if topics:
            about["known"] = counts.known.sum(1).round().astype(int)
            about["margin"] = counts.margins
            is_own = np.arange(len(topics)) != self.estimate.other
            about["main_topic"] = likeliest(shares * is_own, topics)
        return beside_shares(about, shares, topics)
