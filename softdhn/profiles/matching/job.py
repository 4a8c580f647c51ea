"""`softdhn.match`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from softdhn.bibliography.importer import PathLike, paths_of
from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.profiles.matching.assignment import Assignment
from softdhn.profiles.matching.conflicts import COAUTHOR_YEARS, Conflicts, find_conflicts
from softdhn.profiles.matching.expertise import expertise_of
from softdhn.profiles.matching.limits import Demand
from softdhn.profiles.matching.matcher import Matcher
from softdhn.profiles.matching.pairs import Pairs, fixed_pairs, forbidden_pairs, is_none
from softdhn.profiles.matching.result import FILES, Matching
from softdhn.profiles.matching.rows import RowSearch
from softdhn.profiles.matching.summary import cautions, summary
from softdhn.profiles.project.project import Project
from softdhn.profiles.project.submissions import Papers, Submissions
from softdhn.profiles.reports.roster import Roster, read_roster
from softdhn.utils.errors import InputError, some_names, warn
from softdhn.utils.files import text_encoding
from softdhn.utils.outputs import Outputs
from softdhn.utils.progress import working

# Columns of a roster that would change who may review what.
_OF_CONFLICTS = re.compile(r"(?i)conflict|collaborator|\bcoi\b")
_OF_LIMITS = re.compile(r"(?i)limit|quota|capacity|(?:\b|_)(?:max|load)")


def match(
    project: Project | PathLike,
    papers: Papers,
    *,
    out: PathLike | None = None,
    roster: PathLike | None = None,
    per_paper: int = 3,
    load: int | None = None,
    coauthor_years: int = COAUTHOR_YEARS,
    conflicts: Pairs | None = None,
    fix: Pairs | None = None,
    encoder: PathLike | None = None,
    encoding: str | None = None,
) -> Matching:
    """Topics and reviewers for new papers, as `softdhn match` gives them.

    Nothing of the papers is stored anywhere but in `out`.

    Args:
        project: The folder that `softdhn.profile` wrote, with the reviewers' own papers.
        papers: Exports, or a table with `id`, `title`, `abstract` and perhaps `authors`.
        roster: The reviewers. Default: the project's roster, or else everyone in it.
        load: The most papers for one reviewer. Default: one more than an even share.
        conflicts: A table of `paper` and `reviewer`: pairs to forbid. "none" says that there are
            none to list. Papers that do not name all their authors need one or the other.
        fix: Pairs to assign, in the same form.
        encoder: A sentence-transformers model, or "none". Default: the project's, or else ours.
    """
    least = {"per_paper": (per_paper, 1), "load": (load, 1), "coauthor_years": (coauthor_years, 0)}
    for name, (count, low) in least.items():
        is_whole = isinstance(count, int | np.integer) and not isinstance(count, bool)
        if not ((is_whole and (count or 0) >= low) or (name == "load" and count is None)):
            option = f"--{name.replace('_', '-')}"
            raise InputError(f"{option} must be a whole number, {low} or more; got {count!r}")
    project = project if isinstance(project, Project) else Project.open(project)
    given = [each for each in (papers, roster, conflicts, fix) if each is not None]
    given = [each for each in given if not is_none(each)]
    inputs = [
        path for each in given if not isinstance(each, pd.DataFrame) for path in paths_of(each)
    ]
    outputs = None if out is None else _outputs(Path(out).expanduser(), project, inputs)

    # All the user's files are read before the long wait for the encoder.
    new, of_tables = (
        Submissions(papers, project.dataset, encoding),
        text_encoding(encoding or "utf-8"),
    )
    committee = (
        project.roster
        if roster is None
        else read_roster(Path(roster).expanduser(), new.dataset, of_tables)
    )
    reviewers, own_limits = _reviewers(committee, new)
    if committee:
        _require_read(committee.unread_columns, has_conflicts=conflicts is not None)
    listed = forbidden_pairs(conflicts, new, committee, of_tables)
    fixed = np.zeros((0, 2), int) if fix is None else fixed_pairs(fix, new, reviewers, of_tables)
    found = find_conflicts(new, committee, coauthor_years, listed.pairs)
    if conflicts is None:
        _require_authors(new, found)
        _require_placed(new, RowSearch(new.people, committee))
    for caution in (doubts := cautions(new, found, committee, reviewers, listed.strangers)):
        warn(caution)
    demand = Demand.of(new, reviewers, found, per_paper, own_limits, fixed)
    load = demand.settled(load)

    chosen = project.state().options.get("encoder") if encoder is None else encoder
    chosen = chosen or project.default_encoder(new.papers["text"].tolist())
    expertise, vectors, topics = expertise_of(project, new, SentenceEncoder.named(chosen))
    matcher = Matcher(new, expertise, vectors, reviewers, found)
    with working("Assigning"):
        pairs = matcher.in_order(demand.best(matcher.scores, load))
    assignment = Assignment(matcher, demand, load, pairs, committee is not None)
    is_remembered = roster is None and committee is not None
    result = Matching(
        assignment, topics, summary(assignment, coauthor_years, is_remembered), doubts
    )
    if outputs:
        with working("Writing"):
            result._write(outputs)
    return result


def _require_authors(new: Submissions, conflicts: Conflicts) -> None:
    if len(conflicts.unchecked):
        ids = some_names(new.ids[conflicts.unchecked].tolist())
        raise InputError(
            f"these papers name no authors, or their list seems cut short, so an author could be "
            f"asked to review them: {ids}. Give every name as plain text in a column headed "
            "`authors`, or list the conflicts with --conflicts FILE. `--conflicts none` says that "
            "there are none"
        )


def _require_placed(new: Submissions, search: RowSearch) -> None:
    for id, cells in zip(new.ids, new.papers["cells"], strict=True):
        for column, written in search.unclear_conflicts(cells):
            raise InputError(
                f"the paper {id!r} has {written!r} in its column {column!r}, which may mean any "
                "reviewer. Give each an `email` in the roster, or list those conflicts by name "
                "with --conflicts FILE. `--conflicts none` says that there are none"
            )


def _require_read(unread_columns: list[str], has_conflicts: bool) -> None:
    for name in unread_columns:
        if _OF_LIMITS.search(name):
            raise InputError(
                f"the roster's column {name!r} is not read. If it is the most papers for each "
                "reviewer, name it `load`; otherwise remove it"
            )
        if _OF_CONFLICTS.search(name) and not has_conflicts:
            raise InputError(
                f"the roster's column {name!r} is not read. List those conflicts with --conflicts "
                "FILE, by paper and reviewer. `--conflicts none` says that there are none"
            )


def _outputs(folder: Path, project: Project, inputs: list[Path]) -> Outputs:
    if folder.resolve().is_relative_to(project.path.resolve()):
        raise InputError(
            "new papers are confidential, and a project is often shared: choose an --out outside "
            f"{project.path}"
        )
    return Outputs(folder, FILES, inputs)


def _reviewers(roster: Roster | None, new: Submissions) -> tuple[np.ndarray, np.ndarray]:
    """Their vertices, and their own limits."""
    if roster is None:
        everyone = np.flatnonzero(new.dataset.hypergraph.vertex_degrees)
        return everyone, np.full(len(everyone), np.nan)
    if not len(roster.vertices):
        raise InputError(
            f"nobody on the roster has a paper in the project. {' '.join(roster.notes)}"
        )
    return roster.vertices, roster.loads
