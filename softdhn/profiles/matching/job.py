"""`softdhn.match`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from softdhn.bibliography.importer import PathLike, paths_of
from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.profiles.matching.affinity import embed_submissions
from softdhn.profiles.matching.assignment import Assignment, Matcher, reviewer_pool
from softdhn.profiles.matching.authors import RowSearch
from softdhn.profiles.matching.conflicts import (
    COAUTHOR_YEARS,
    CONFLICT_KINDS,
    Conflicts,
    find_conflicts,
)
from softdhn.profiles.matching.pairs import (
    PairSource,
    read_fixed_pairs,
    read_forbidden_pairs,
    says_none,
)
from softdhn.profiles.matching.result import MATCH_FILES, Matching, match_cautions, match_summary
from softdhn.profiles.matching.solver import Demand
from softdhn.profiles.project.project import Project
from softdhn.profiles.project.submissions import PaperSource, Submissions
from softdhn.profiles.reports.roster import Roster
from softdhn.utils.errors import InputError, some_names, warn
from softdhn.utils.files import text_encoding
from softdhn.utils.outputs import Outputs
from softdhn.utils.progress import working

# Headers of a roster that would change who may review what.
_OF_CONFLICTS = re.compile(r"(?i)conflict|collaborator|\bcoi\b")
_OF_LIMITS = re.compile(r"(?i)limit|quota|capacity|(?:\b|_)(?:max|load)")


def match(
    project: Project | PathLike,
    papers: PaperSource,
    *,
    out: PathLike | None = None,
    roster: PathLike | None = None,
    per_paper: int = 3,
    load: int | None = None,
    coauthor_years: int = COAUTHOR_YEARS,
    conflicts: PairSource | None = None,
    fix: PairSource | None = None,
    encoder: PathLike | None = None,
    encoding: str | None = None,
) -> Matching:
    """Finds topics and reviewers for new papers, as `softdhn match` does.

    Nothing of the papers is stored anywhere but in `out`.

    Args:
        project: The folder that `softdhn.profile` wrote, with the reviewers' own papers.
        papers: Exports, or a table with `id`, `title`, `abstract` and perhaps `authors`.
        out: A folder for the results, outside the project. With none, no file is written.
        roster: A file of the reviewers. Default: the project's roster, or else everyone in it.
        per_paper: How many reviewers each paper gets.
        load: The most papers for one reviewer. Default: one more than an even share.
        coauthor_years: How long a joint paper or a shared institution is a conflict.
        conflicts: A table of `paper` and `reviewer`: pairs to forbid. "none" says that there are
            none to list. Papers that do not name all their authors need one or the other.
        fix: Pairs to assign, in the same form.
        encoder: A sentence-transformers model, or "none" for words alone. Default: the project's,
            or else a small one that is downloaded once.
        encoding: Of the files. Default: UTF-8.

    Returns:
        The `Matching`: a `summary`, the `assignments` and the other tables.

    Example:
        >>> import pandas as pd
        >>> import softdhn
        >>> from softdhn.profiles.example.project import example_project
        >>> new = pd.DataFrame({"id": ["S1"], "title": ["Melt ponds on thin sea ice"]})
        >>> barred = pd.DataFrame({"paper": ["S1"], "reviewer": ["1"]})
        >>> new["authors"] = ["Ines Dray"]
        >>> result = softdhn.match(example_project(), new, conflicts=barred, encoder="none")
        >>> len(result.assignments)
        3
        >>> result.conflicts[["hyperedge", "vertex", "cause"]].values.tolist()
        [['S1', 'scopus:1', 'your list']]
    """
    _require_whole_number("--per-paper", per_paper, least=1)
    if load is not None:
        _require_whole_number("--load", load, least=1)
    _require_whole_number("--coauthor-years", coauthor_years, least=0)
    if not isinstance(project, Project):
        project = Project.open(project)
    inputs = _input_files(papers, roster, conflicts, fix)
    outputs = None if out is None else _outputs(Path(out).expanduser(), project, inputs)

    # All the user's files are read and checked before the long wait for the encoder.
    new = Submissions(papers, project.dataset, encoding)
    encoding = text_encoding(encoding or "utf-8")
    if roster is None:
        committee = project.roster
    else:
        committee = Roster.from_file(Path(roster).expanduser(), new.dataset, encoding)
    if committee:
        _require_usable_roster(committee, has_conflicts=conflicts is not None)
    reviewers = reviewer_pool(committee, new.dataset)
    forbidden = read_forbidden_pairs(conflicts, new, committee, encoding)
    fixed = read_fixed_pairs(fix, new, reviewers, encoding)
    found = find_conflicts(new, committee, coauthor_years, forbidden.pairs)
    if conflicts is None:
        _require_authors(new, found)
        _require_clear_conflicts(new, committee)
    cautions = match_cautions(new, found, committee, reviewers, forbidden.strangers)
    for caution in cautions:
        warn(caution)
    _check_fixed_pairs(new, fixed, found)
    demand = _demand(new, committee, found, per_paper, fixed)
    load = demand.choose_load(load)

    expertise, vectors, topics = embed_submissions(project, new, _encoder(encoder, project, new))
    matcher = Matcher(new, expertise, vectors, reviewers, found)
    with working("Assigning"):
        pairs = matcher.in_order(demand.assign(matcher.scores, load))
    assignment = Assignment(matcher, demand, load, pairs, has_roster=committee is not None)
    summary = match_summary(assignment, coauthor_years, is_projects_roster=roster is None)
    result = Matching(assignment, topics, summary, cautions)
    if outputs:
        with working("Writing"):
            result.write(outputs)
    return result


def _require_whole_number(option: str, count: object, least: int) -> None:
    if not isinstance(count, int | np.integer) or isinstance(count, bool) or count < least:
        raise InputError(f"{option} must be a whole number, {least} or more; got {count!r}")


def _input_files(*arguments: PaperSource | None) -> list[Path]:
    files = []
    for given in arguments:
        if not (given is None or isinstance(given, pd.DataFrame) or says_none(given)):
            files += paths_of(given)
    return files


def _outputs(folder: Path, project: Project, inputs: list[Path]) -> Outputs:
    if project.folder and folder.resolve().is_relative_to(project.path.resolve()):
        raise InputError(
            "new papers are confidential, and a project is often shared: choose an --out outside "
            f"{project.path}"
        )
    return Outputs(folder, MATCH_FILES, inputs)


def _require_usable_roster(roster: Roster, has_conflicts: bool) -> None:
    if not len(roster.vertices):
        raise InputError(
            f"nobody on the roster has a paper in the project. {' '.join(roster.notes)}"
        )
    for name in roster.unread_columns:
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


def _require_authors(new: Submissions, conflicts: Conflicts) -> None:
    if len(conflicts.unchecked):
        ids = some_names(new.ids[conflicts.unchecked].tolist())
        raise InputError(
            f"these papers name no authors, or their list seems cut short, so an author could be "
            f"asked to review them: {ids}. Give every name as plain text in a column headed "
            "`authors`, or list the conflicts with --conflicts FILE. `--conflicts none` says that "
            "there are none"
        )


def _require_clear_conflicts(new: Submissions, roster: Roster | None) -> None:
    """Refuses a paper that declares a conflict which cannot be placed."""
    search = RowSearch(new.people, roster)
    for id, cells in zip(new.ids, new.papers["cells"], strict=True):
        for column, written in search.unclear_conflicts(cells):
            raise InputError(
                f"the paper {id!r} has {written!r} in its column {column!r}, which may mean any "
                "reviewer. Give each an `email` in the roster, or list those conflicts by name "
                "with --conflicts FILE. `--conflicts none` says that there are none"
            )


def _check_fixed_pairs(new: Submissions, fixed: np.ndarray, conflicts: Conflicts) -> None:
    """A fixed pair overrules a conflict with a warning, unless that is beyond doubt."""
    overruled = pd.DataFrame(fixed, columns=["paper", "vertex"]).merge(conflicts.rows)
    for row in overruled.itertuples():
        pair = f"{new.dataset.vertex_names[row.vertex]} is fixed for {new.ids[row.paper]}"
        if CONFLICT_KINDS[row.cause].is_certain:
            raise InputError(f"{pair}, but has a conflict. {row.reason}")
        warn(f"{pair} in spite of a conflict. {row.reason}")


def _demand(
    new: Submissions, roster: Roster | None, conflicts: Conflicts, per_paper: int, fixed: np.ndarray
) -> Demand:
    """`fixed` has rows of a paper and a vertex."""
    reviewers = reviewer_pool(roster, new.dataset)
    own_limits = roster.loads if roster else np.full(len(reviewers), np.nan)
    pairs = np.column_stack([fixed[:, 0], pd.Index(reviewers).get_indexer(fixed[:, 1])])
    allowed = conflicts.allowed(len(new), reviewers)
    allowed[*pairs.T] = False
    names = new.dataset.vertex_names[reviewers]
    return Demand(allowed, pairs, per_paper, own_limits, new.ids, names)


def _encoder(given: PathLike | None, project: Project, new: Submissions) -> SentenceEncoder | None:
    name = project.state().options.get("encoder") if given is None else given
    return SentenceEncoder.named(name or project.model.default_encoder(new.texts))
