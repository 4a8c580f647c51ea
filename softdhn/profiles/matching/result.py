"""What `softdhn.match` returns, the files that it writes, and what it says of them."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from softdhn.data.tables.writing import write_csv
from softdhn.profiles.matching.assignment import Assignment
from softdhn.profiles.matching.conflicts import Conflicts
from softdhn.profiles.matching.page import match_contents
from softdhn.profiles.pages.render import MATCH_PAGE
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.reports.roster import Roster
from softdhn.profiles.reports.tables import write_workbook
from softdhn.profiles.wording import Noun
from softdhn.utils.errors import some_names
from softdhn.utils.outputs import Outputs

# Each is an attribute of `Matching`, a CSV file and a sheet.
_TABLES = ("assignments", "runners_up", "conflicts", "reviewers", "weak", "topics")
MATCH_FILES = ("affinity.csv", *(f"{name}.csv" for name in _TABLES), "match.xlsx", "match.html")

_PAPER, _REVIEWER, _PAIR, _YEAR = map(Noun.from_singular, ("paper", "reviewer", "pair", "year"))


class Matching:
    """Reviewers for new papers. Each table is that of the CSV file of its name.

    Attributes:
        summary: What was done, in plain words.
        notes: What was read.
        topics: Each paper's topics. None if the project has no topics.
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
        self, assignment: Assignment, topics: pd.DataFrame | None, summary: str, cautions: list[str]
    ) -> None:
        self.summary = summary
        self.notes: list[str] = assignment.matcher.new.papers.attrs["notes"]
        self.topics = topics
        self.files: dict[str, Path] = {}
        self._assignment = assignment
        self._cautions = cautions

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
        sheets = {"Summary": pd.DataFrame({"Summary": self.summary.splitlines() + self._cautions})}
        sheets |= {name.capitalize().replace("_", "-"): table for name, table in tables.items()}
        contents = match_contents(self._assignment, self.topics, self.summary, self._cautions)
        with outputs.stage() as folder:
            write_csv(self._assignment.affinity_blocks(), folder / "affinity.csv")
            for name, table in tables.items():
                write_csv(table, folder / f"{name}.csv")
            write_workbook(folder / "match.xlsx", sheets)
            MATCH_PAGE.write(folder / "match.html", "Reviewers", contents)
            written = [path.name for path in folder.iterdir()]
        self.files = {name: outputs.folder / name for name in MATCH_FILES if name in written}


def match_summary(assignment: Assignment, coauthor_years: int, is_projects_roster: bool) -> str:
    """A few lines on what was done."""
    matcher = assignment.matcher
    new = matcher.new
    count = len(matcher.reviewers)
    pool = f"all {count:,} people in the project"
    if assignment.has_roster:
        pool = f"the {count:,} on {'the project’s' if is_projects_roster else 'the'} roster"
    per_paper = _REVIEWER.counted(assignment.demand.per_paper)
    lines = [
        f"{_PAPER.counted(len(new))}, with {per_paper} each, from {pool}.",
        _on_loads(assignment),
        f"Affinity is by {matcher.expertise.basis}. It averages "
        f"{matcher.scores[*assignment.pairs.T].mean():.2f}, "
        f"against {matcher.scores.mean():.2f} for a random choice.",
        _on_conflicts(assignment, coauthor_years),
    ]
    if withdrawn := list(new.withdrawn):
        lines.append(
            f"Left out as deleted, withdrawn or desk-rejected: {_PAPER.counted(len(withdrawn))} "
            f"({some_names(withdrawn)})."
        )
    if weak := new.ids[assignment.weak].tolist():
        lines.append(f"No reviewer is close to {_PAPER.counted(len(weak))}: {some_names(weak)}.")
    return "\n".join(lines)


def _on_loads(assignment: Assignment) -> str:
    loads = assignment.loads[assignment.loads > 0]
    span = _PAPER.counted(loads.max())
    if loads.min() < loads.max():
        span = f"{loads.min():,} to {span}"
    own = "" if np.isnan(assignment.demand.own_limits).all() else ", or their own"
    return f"{_REVIEWER.counted(len(loads))} got {span}; the limit is {assignment.load:,}{own}."


def _on_conflicts(assignment: Assignment, coauthor_years: int) -> str:
    counts = assignment.conflicts["cause"].value_counts(sort=False)
    pairs = _PAIR.counted(counts.sum())
    if by_cause := [f"{cause} {count:,}" for cause, count in counts.items() if count]:
        pairs += f" ({', '.join(by_cause)})"
    years = _YEAR.counted(coauthor_years)
    return f"Conflicts rule out {pairs}. Co-authors and institutions count for {years}."


def match_cautions(
    new: Submissions,
    conflicts: Conflicts,
    roster: Roster | None,
    reviewers: np.ndarray,
    strangers: list[str],
) -> list[str]:
    """What was left out, or could not be checked.

    Args:
        strangers: The names on the user's list of conflicts that are like no reviewer's.
    """
    dataset = new.dataset
    texts = dataset.hyperedge_attributes.text
    unchecked = new.ids[conflicts.unchecked].tolist()
    cautions = []
    if roster and roster.notes:
        cautions.append(" ".join([*roster.notes, *_advice_on_left_out(roster)]))
    if roster and texts is not None:
        with_text = dataset.hypergraph.incidence[reviewers] @ texts.notna().to_numpy(np.float32)
        if names := dataset.vertex_names[reviewers[with_text == 0]].tolist():
            cautions.append(
                f"No paper of theirs has text, so their affinity is a guess: {some_names(names)}."
            )
    if unchecked:
        which = "" if len(unchecked) == len(new) else f" ({some_names(unchecked)})"
        cautions.append(
            f"Authors are missing for {_PAPER.counted(len(unchecked))}{which}, so any conflict "
            "with them is known only from --conflicts."
        )
    if strangers:
        cautions.append(
            f"On your list of conflicts, and like no reviewer: {some_names(strangers)}."
        )
    if len(unchecked) < len(new) and not conflicts.has_institutions:
        cautions.append(
            "Shared institutions were not checked, as no reviewer's affiliation is known."
        )
    return cautions


def _advice_on_left_out(roster: Roster) -> Iterator[str]:
    has_candidates = roster.problems["candidates"].notna()
    if not has_candidates.all():
        yield "A reviewer needs papers in the project."
    if has_candidates.any():
        entry, _, people = roster.problems[has_candidates].iloc[0]
        yield f"The project's explorer.html shows each one's papers. For {entry!r}: {people}."
