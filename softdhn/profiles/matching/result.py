"""What `softdhn.match` returns, and the files that it writes."""

import shutil
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from softdhn.data.tables.writing import write_csv
from softdhn.profiles.matching.assignment import Assignment
from softdhn.profiles.matching.page import match_contents
from softdhn.profiles.matching.rounds import ROUNDS_FILE, MatchRecord
from softdhn.profiles.matching.uploads import UPLOAD_FILES, Uploads
from softdhn.profiles.pages.render import MATCH_PAGE
from softdhn.profiles.reports.tables import write_workbook
from softdhn.utils.files import free_path
from softdhn.utils.outputs import Outputs

# Each is an attribute of `Matching`, a CSV file and a sheet.
_TABLES = ("assignments", "changes", "runners_up", "conflicts", "reviewers", "weak", "topics")
MATCH_FILES = (
    *(f"{name}.csv" for name in ("affinity", *_TABLES)),
    *("match.xlsx", "match.html", ROUNDS_FILE, *UPLOAD_FILES),
)


class FinishedRound(NamedTuple):
    """All that a round made. `summary` and `cautions` have a sentence or two in each entry."""

    assignment: Assignment
    record: MatchRecord
    changes: pd.DataFrame
    uploads: Uploads
    summary: list[str]
    cautions: list[str]


class Matching:
    """Reviewers for new papers. Each table is that of the CSV file of its name.

    Attributes:
        summary: What was done, in plain words.
        notes: What was read.
        topics: Each paper's topics. None if the project has no topics.
        changes: The pairs that differ from the last round's, each with its `cause`.
        files: What was written, by name.

    Example:
        >>> import pandas as pd
        >>> import softdhn
        >>> from softdhn.profiles.example.project import example_project
        >>> new = pd.DataFrame({"id": [1], "title": ["Melt ponds"], "authors": ["A. Dray"]})
        >>> result = softdhn.match(example_project(), new, encoder="none")
        >>> print(result.summary)
        1 paper, with 3 reviewers each, from all 24 people in the project.
        ...
        >>> list(result.assignments)
        ['hyperedge', 'vertex', 'score', 'name', 'title', 'nearest_paper']
        >>> result.reviewers["load"].tolist()
        [1, 1, 1]
    """

    def __init__(
        self, outcome: FinishedRound, topics: pd.DataFrame | None, keeps_earlier: bool
    ) -> None:
        self.summary = "\n".join(outcome.summary)
        self.notes: list[str] = outcome.assignment.matcher.new.papers.attrs["notes"]
        self.topics = topics
        self.changes = outcome.changes
        self.files: dict[str, Path] = {}
        self._outcome = outcome
        self._assignment = outcome.assignment
        self._keeps_earlier = keeps_earlier

    def __repr__(self) -> str:
        return self.summary

    @cached_property
    def affinity(self) -> pd.DataFrame:
        """The score of every paper with every member of the roster, or with no roster the best."""
        return pd.concat(self._assignment.affinity_blocks(), ignore_index=True)

    @cached_property
    def assignments(self) -> pd.DataFrame:
        """Each paper's reviewers, with their own nearest paper as the reason."""
        return self._assignment.candidate_table(self._assignment.assigned)

    @cached_property
    def runners_up(self) -> pd.DataFrame:
        """For each paper, the best who are free of conflict and were not assigned."""
        return self._assignment.candidate_table(self._assignment.runners_up)

    @cached_property
    def conflicts(self) -> pd.DataFrame:
        """The pairs that are ruled out, each with its `cause` and `reason`."""
        return self._assignment.conflict_table()

    @cached_property
    def reviewers(self) -> pd.DataFrame:
        """Each reviewer's load and limit."""
        return self._assignment.reviewer_table()

    @cached_property
    def weak(self) -> pd.DataFrame:
        """The papers with no reviewer in their field, and outsiders who would fit."""
        return self._assignment.weak_table()

    def write(self, outputs: Outputs) -> None:
        """Writes the files, as `softdhn.match` does if it is given `out`."""
        tables = {name: getattr(self, name) for name in _TABLES}
        tables = {name: table for name, table in tables.items() if table is not None}
        assignment, record, _, uploads, summary, cautions = self._outcome
        sheets = {"Summary": pd.DataFrame({"Summary": summary + cautions})}
        sheets |= {name.capitalize().replace("_", "-"): table for name, table in tables.items()}
        contents = match_contents(assignment, record, self.topics, summary, cautions)
        earlier = outputs.folder / "assignments.csv"
        with outputs.stage() as folder:
            write_csv(assignment.affinity_blocks(), folder / "affinity.csv")
            for name, table in tables.items():
                write_csv(table, folder / f"{name}.csv")
            for name, write in uploads.writers.items():
                write(folder / name)
            if self._keeps_earlier and earlier.exists():
                kept = free_path(outputs.folder, "earlier-assignments-", ".csv")
                shutil.copyfile(earlier, folder / kept.name)
            record.write(folder / ROUNDS_FILE)
            write_workbook(folder / "match.xlsx", sheets)
            MATCH_PAGE.write(folder / "match.html", "Reviewers", contents)
            written = sorted(path.name for path in folder.iterdir())
        self.files = {name: outputs.folder / name for name in written}
