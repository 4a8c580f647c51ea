"""What `softdhn.match` returns, and the files that it writes."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from softdhn.data.tables.writing import write_csv
from softdhn.profiles.matching.assignment import Assignment
from softdhn.profiles.matching.page import page_contents
from softdhn.profiles.pages.render import write_page
from softdhn.profiles.workbook import write_workbook
from softdhn.utils.outputs import Outputs

_TABLES = ("assignments", "runners_up", "conflicts", "reviewers", "weak", "topics")
FILES = ("affinity.csv", *(f"{name}.csv" for name in _TABLES), "match.xlsx", "match.html")


class Matching:
    """Reviewers for new papers. Each table is that of the CSV file of its name.

    Attributes:
        summary: What was done, in plain words.
        notes: What was read.
        topics: None if the project has no topics.
        files: What was written, by name.
    """

    def __init__(
        self, assignment: Assignment, topics: pd.DataFrame | None, summary: str, cautions: list[str]
    ) -> None:
        self._assignment, self._cautions = assignment, cautions
        self.topics, self.summary = topics, summary
        self.notes: list[str] = assignment.matcher.new.papers.attrs["notes"]
        self.files: dict[str, Path] = {}

    def __repr__(self) -> str:
        return self.summary

    @cached_property
    def affinity(self) -> pd.DataFrame:
        """Every pair of a paper and a member of the roster; with no roster, the best few."""
        return pd.concat(self._assignment.affinity_pieces(), ignore_index=True)

    @cached_property
    def assignments(self) -> pd.DataFrame:
        return self._assignment.table(self._assignment.candidates(self._assignment.pairs))

    @cached_property
    def runners_up(self) -> pd.DataFrame:
        """For each paper, the best who are free of conflict and were not assigned."""
        return self._assignment.table(self._assignment.candidates(self._assignment.runners_up))

    @cached_property
    def conflicts(self) -> pd.DataFrame:
        return self._assignment.conflict_table()

    @cached_property
    def reviewers(self) -> pd.DataFrame:
        """Each one's load."""
        return self._assignment.reviewer_table()

    @cached_property
    def weak(self) -> pd.DataFrame:
        """The papers with no reviewer in their field, and outsiders who would fit."""
        return self._assignment.weak_table()

    def _write(self, outputs: Outputs) -> None:
        tables = {name: table for name in _TABLES if (table := getattr(self, name)) is not None}
        about = pd.DataFrame({"Summary": [*self.summary.splitlines(), *self._cautions]})
        sheets = {name.capitalize().replace("_", "-"): table for name, table in tables.items()}
        contents = page_contents(self._assignment, self.topics, self.summary, self._cautions)
        with outputs.stage() as folder:
            write_csv(self._assignment.affinity_pieces(), folder / "affinity.csv")
            for name, table in tables.items():
                write_csv(table, folder / f"{name}.csv")
            write_workbook(folder / "match.xlsx", {"Summary": about, **sheets})
            styles = ["shared/page", "match/views"]
            write_page(folder / "match.html", "Reviewers", contents, ["match/main"], styles)
            written = [path.name for path in folder.iterdir()]
        self.files = {name: outputs.folder / name for name in FILES if name in written}
