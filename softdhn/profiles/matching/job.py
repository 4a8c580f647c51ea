"""`softdhn.match`."""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from softdhn.bibliography.importer import PathLike, paths_of
from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.profiles.matching.affinity import embed_submissions
from softdhn.profiles.matching.assignment import Assignment, Matcher
from softdhn.profiles.matching.authors import RowSearch
from softdhn.profiles.matching.committee import seat_everyone
from softdhn.profiles.matching.conflicts import (
    COAUTHOR_YEARS,
    CONFLICT_KINDS,
    DECLINED,
    LISTED,
    LISTED_EARLIER,
    Conflicts,
    find_conflicts,
)
from softdhn.profiles.matching.decisions import declined_pairs, make_swaps, read_decisions
from softdhn.profiles.matching.fairness import fair_assignment
from softdhn.profiles.matching.pairs import (
    PairSource,
    find_waiting_pairs,
    read_bids,
    read_fixed_pairs,
    read_forbidden_pairs,
    reviewer_pool,
    says_none,
)
from softdhn.profiles.matching.papers import MatchedPapers, read_submissions
from softdhn.profiles.matching.result import MATCH_FILES, FinishedRound, Matching
from softdhn.profiles.matching.rounds import (
    ROUNDS_FILE,
    Continuation,
    MatchRecord,
    Pair,
    StandingPairs,
    next_record,
)
from softdhn.profiles.matching.solver import Demand
from softdhn.profiles.matching.summary import (
    fairness_line,
    match_cautions,
    match_summary,
    roster_cautions,
    round_line,
)
from softdhn.profiles.matching.uploads import Uploads
from softdhn.profiles.project.project import Project
from softdhn.profiles.project.submissions import PaperSource, Submissions
from softdhn.profiles.reports.roster import Roster
from softdhn.utils.errors import InputError, counted, some_names, warn
from softdhn.utils.files import text_encoding
from softdhn.utils.outputs import Outputs
from softdhn.utils.progress import working
from softdhn.utils.text import letters

# The options that a folder remembers, but for `load`, whose default depends on the papers.
_DEFAULTS = {"per_paper": 3, "min_load": 0, "coauthor_years": COAUTHOR_YEARS}
_LEAST = {"per_paper": 1, "load": 1, "min_load": 0, "coauthor_years": 0}

# Headers of a roster that would change who may review what.
_OF_CONFLICTS = re.compile(r"(?i)conflict|collaborator|\bcoi\b")
_OF_LIMITS = re.compile(r"(?i)limit|quota|capacity|(?:\b|_)(?:max|load)")


def match(
    project: Project | PathLike,
    papers: PaperSource,
    *,
    out: PathLike | None = None,
    roster: PathLike | None = None,
    per_paper: int | None = None,
    load: int | None = None,
    min_load: int | None = None,
    coauthor_years: int | None = None,
    conflicts: PairSource | Sequence[PairSource] | None = None,
    bids: PairSource | None = None,
    fix: PairSource | None = None,
    decisions: PathLike | None = None,
    fair: bool = False,
    anew: bool = False,
    encoder: PathLike | None = None,
    encoding: str | None = None,
) -> Matching:
    """Finds topics and reviewers for new papers, as `softdhn match` does.

    Nothing of the papers is stored anywhere but in `out`. If that holds a match already, this is
    its next round: every pair that can stand is kept, and so are the four numbers below.

    Args:
        project: The folder that `softdhn.profile` wrote, with the reviewers' own papers.
        papers: Exports, or a table with `id`, `title`, `abstract` and perhaps `authors`.
        out: A folder for the results, outside the project. With none, no file is written.
        roster: A file of the reviewers. Default: the project's roster, or else everyone in it.
        per_paper: How many reviewers each paper gets, unless its `reviewers` says. Default: 3.
        load: The most papers for one reviewer. Default: one more than an even share.
        min_load: The fewest papers for one reviewer. Default: 0.
        coauthor_years: How long a joint paper or a shared institution is a conflict. Default: 4.
        conflicts: A table of `paper` and `reviewer`, or a list of such: pairs to forbid. "none"
            says that there are none. Papers that do not name all their authors need one of these.
        bids: A table of `paper`, `reviewer` and `bid`, or a conference system's file.
        fix: Pairs to assign, in the form of `conflicts`.
        decisions: The file of swaps and declines that match.html saved.
        fair: Whether to raise the worst-served papers, at some cost to the others.
        anew: Whether to start over, and not keep the pairs in `out`.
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
    numbers = {
        "per_paper": per_paper,
        "load": load,
        "min_load": min_load,
        "coauthor_years": coauthor_years,
    }
    settings = {name: number for name, number in numbers.items() if number is not None}
    for name, number in settings.items():
        _require_whole_number(f"--{name.replace('_', '-')}", number, _LEAST[name])
    if anew and decisions is not None:
        raise InputError("--anew would forget the pairs that --decisions is about; give only one")
    if not isinstance(project, Project):
        project = Project.open(project)
    lists = _as_list(conflicts)
    inputs = _input_files(papers, roster, *lists, bids, fix, decisions)
    outputs = None if out is None else _outputs(Path(out).expanduser(), project, inputs)
    request = _Request(papers, roster, lists, bids, fix, decisions, settings, fair, anew, encoding)

    with outputs.lock() if outputs else nullcontext():
        # All the user's files are read and checked before the long wait for the encoder.
        this_round = _Round(project, request, outputs.folder if outputs else None)
        result = this_round.solve(encoder)
        if outputs:
            with working("Writing"):
                result.write(outputs)
    return result


@dataclass(frozen=True)
class _Request:
    """The arguments of `match`. `settings` has those of its four numbers that were given."""

    papers: PaperSource
    roster: PathLike | None
    conflicts: list[PairSource]
    bids: PairSource | None
    fix: PairSource | None
    decisions: PathLike | None
    settings: dict[str, int]
    fair: bool
    anew: bool
    encoding: str | None


class _Round:
    """One run of a match. Making it reads and checks the user's files, and finds what stands."""

    def __init__(self, project: Project, request: _Request, folder: Path | None) -> None:
        self._project = project
        self._request = request
        self._cautions: list[str] = []
        self._encoding = text_encoding(request.encoding or "utf-8")
        self._read_papers_and_people(folder)
        self._read_pairs()
        self._find_conflicts()
        self._demand = self._what_is_left()
        self._load = self._demand.choose_load(self._settings.get("load"))

    def solve(self, encoder: PathLike | None) -> Matching:
        demand = self._demand
        project = self._project
        model = _encoder(encoder, project, self._new)
        expertise, vectors, topics = embed_submissions(project, self._as_read, model)
        if self._new.dataset is not self._as_read.dataset:
            expertise = expertise.among(self._new.dataset)
        matcher = Matcher(self._new, expertise, vectors, self._reviewers, self._found, self._bids)
        fixed = matcher.as_pairs(np.array(list(self._fixed), int).reshape(-1, 2))
        with working("Assigning"):
            pairs = demand.assign(matcher.merits, self._load)
            best = Assignment(
                matcher, demand, self._load, matcher.in_order(pairs), self._roster, fixed
            )
            assignment = best
            if self._request.fair:
                pairs = fair_assignment(matcher.merits, demand, self._load, pairs)
                assignment = replace(best, pairs=matcher.in_order(pairs))
        self._check_minimums(assignment)

        changes, record = self._record(assignment)
        uploads = Uploads(assignment, record)
        self._caution(*uploads.cautions)
        is_projects_roster = self._request.roster is None
        lines = match_summary(assignment, self._settings["coauthor_years"], is_projects_roster)
        if self._request.fair:
            lines.append(fairness_line(best, assignment))
        if self._past.earlier.round:
            lines.append(round_line(record, changes))
        outcome = FinishedRound(assignment, record, changes, uploads, lines, self._cautions)
        return Matching(outcome, topics, keeps_earlier=self._request.anew)

    def _caution(self, *cautions: str) -> None:
        self._cautions += cautions
        for caution in cautions:
            warn(caution)

    def _read_papers_and_people(self, folder: Path | None) -> None:
        request = self._request
        dataset = self._project.dataset
        self._as_read = read_submissions(request.papers, dataset, request.encoding)
        roster = self._project.roster
        if request.roster is not None:
            roster = Roster.from_file(Path(request.roster).expanduser(), dataset, self._encoding)
        own_limits = set()
        if roster:
            _require_read_columns(roster, has_conflicts=bool(request.conflicts))
            roster, dataset = seat_everyone(roster, dataset, folder)
            own_limits = set(dataset.vertices[roster.vertices[~np.isnan(roster.loads)]])
        self._roster = roster
        self._reviewers = reviewer_pool(roster, dataset)
        if request.bids is None and not dataset.hypergraph.vertex_degrees[self._reviewers].any():
            raise InputError(
                "nobody on the roster has a paper in the project, and there are no --bids"
            )

        earlier = MatchRecord.from_folder(folder, own_limits)
        found = earlier.find_papers(self._as_read)
        given = set(self._as_read.ids)
        gone = {id: earlier.papers[id] for id in earlier.papers.keys() - found.keys() - given}
        self._new = MatchedPapers(self._as_read, dataset, dict(sorted(gone.items())))
        self._past = Continuation(earlier, found, self._new, roster)
        remembered = {} if request.anew else earlier.settings
        self._settings = _DEFAULTS | remembered | {k: int(n) for k, n in request.settings.items()}
        if not request.anew:
            self._check_continuation(folder)

    def _check_continuation(self, folder: Path | None) -> None:
        """Stops where going on would move invitations because of a slip."""
        past = self._past
        earlier = past.earlier
        titles = self._new.titles
        if folder and not earlier.round and (folder / "match.html").exists():
            raise InputError(
                f"{folder} holds a match, but neither its {ROUNDS_FILE} nor its assignments.csv. "
                "Put one back to keep its pairs, or give --anew"
            )
        if earlier.pairs and not any(
            letters(earlier.papers[id]) == letters(titles[k]) for id, k in past.papers.items()
        ):
            raise InputError(
                f"{folder} holds a match of other papers. Give those too, to add to it; or give "
                "--anew, or another --out"
            )
        if "roster" in earlier.given and self._request.roster is None:
            raise InputError(f"the match in {folder} had a --roster. Give it again, or give --anew")
        if "bids" in earlier.given and self._request.bids is None:
            self._caution(
                "The last round had --bids. Without them, new pairs go by affinity alone."
            )
        late = self._new.ids.delete(list(past.papers.values())).tolist()
        if late and "conflicts" in earlier.given and not self._request.conflicts:
            self._caution(
                "An earlier round had --conflicts, and this one has none for its new papers: "
                f"{some_names(late)}."
            )
        if folder and earlier.round and not (folder / ROUNDS_FILE).exists():
            self._caution(
                f"{folder} has no {ROUNDS_FILE}, so this round goes on from assignments.csv. An "
                "earlier --min-load or --coauthor-years counts only if you give it again."
            )
        self._caution(*past.cautions)

    def _read_pairs(self) -> None:
        request = self._request
        context = self._new, self._roster, self._encoding
        listed = read_forbidden_pairs(request.conflicts, *context)
        self._strangers = listed.strangers
        self._waiting = listed.waiting
        self._barred = [(paper, vertex, LISTED) for paper, vertex in listed.pairs.tolist()]
        self._bids = None
        if request.bids is not None:
            self._bids, listed = read_bids(request.bids, *context)
            self._barred += [(paper, vertex, LISTED) for paper, vertex in listed.pairs.tolist()]
            self._waiting += listed.waiting
            names = some_names(listed.strangers)
            if names and self._bids.empty:
                raise InputError(f"no bid is by a reviewer. They are by: {names}")
            if names:
                self._caution(
                    f"These bidders are no reviewers, so their bids are left out: {names}."
                )
        self._fixed: list[Pair] = list(map(tuple, read_fixed_pairs(request.fix, *context).tolist()))
        path = None if request.decisions is None else Path(request.decisions).expanduser()
        self._decisions = read_decisions(path, self._past.earlier)
        self._declined, cautions = declined_pairs(self._decisions, self._past)
        self._caution(*cautions)
        self._barred += [(*pair, DECLINED) for pair in self._declined]
        for each in self._decisions:
            if self._past.pair(each.paper, each.vertex) in self._fixed:
                raise InputError(
                    f"{each.vertex} is fixed for {each.paper}, but the page took them off it. "
                    "Remove that pair from --fix"
                )

    def _find_conflicts(self) -> None:
        new = self._new
        joined = find_waiting_pairs(self._past.waiting, new, self._roster)
        earlier = self._past.barred + [(*pair, LISTED_EARLIER) for pair in joined]
        barred = self._barred + ([] if self._request.anew else earlier)
        self._found = find_conflicts(new, self._roster, self._settings["coauthor_years"], barred)
        if not self._request.conflicts:
            _require_authors(new, self._found)
            _require_clear_conflicts(new, self._roster)
        if self._roster:
            self._caution(*roster_cautions(self._roster, new, self._bids))
        self._caution(*match_cautions(new, self._found, self._roster, self._strangers))
        if forgotten := {row[:2] for row in earlier} - {row[:2] for row in barred}:
            self._caution(
                f"--anew forgets {counted(len(forgotten), 'pair')} that earlier rounds listed or "
                "declined. Give --conflicts for any that still hold."
            )
        _check_fixed_pairs(new, self._fixed, self._found)

    def _what_is_left(self) -> Demand:
        """Settles which pairs stand, and gives the demand with those as fixed."""
        new = self._new
        reviewers = self._reviewers
        columns = {vertex: column for column, vertex in enumerate(reviewers.tolist())}
        allowed = self._found.allowed(len(new), reviewers)
        demand = Demand(
            allowed,
            np.zeros((0, 2), int),
            new.reviewer_counts(self._settings["per_paper"]),
            self._roster.loads if self._roster else np.full(len(reviewers), np.nan),
            new.ids,
            new.dataset.vertex_names[reviewers],
            self._settings["min_load"],
        )

        def is_allowed(pair: Pair) -> bool:
            return pair[1] in columns and allowed[pair[0], columns[pair[1]]]

        standing = self._standing = StandingPairs(self._past, reviewers)
        for pair in list(standing.kept) if self._request.anew else ():
            standing.drop(pair, "started anew")
        vertices = new.dataset.vertices
        swapped, cautions = make_swaps(self._decisions, self._past, standing, is_allowed, vertices)
        self._caution(*cautions)
        for pair in self._declined:  # also one that was forced after an earlier decline
            standing.drop(pair, DECLINED)
        fixed = set(self._fixed)
        standing.drop_conflicts(self._found.rows, fixed)
        for pair in self._fixed:
            standing.add(pair, "fixed")
        limits = demand.limits(self._settings.get("load", len(new)))
        standing.trim(demand.wanted, dict(zip(columns, limits.tolist(), strict=True)), fixed)

        rows = [(paper, columns[vertex]) for paper, vertex in [*standing.pairs.tolist(), *swapped]]
        closed = np.array(rows, int).reshape(-1, 2)
        allowed[*closed.T] = False
        return replace(demand, fixed=closed[: len(closed) - len(swapped)])

    def _check_minimums(self, assignment: Assignment) -> None:
        """Pairs that stand are not moved to fill a reviewer up, so then it is only a caution."""
        is_short = assignment.loads < self._demand.minimums(self._load)
        if not is_short.any():
            return
        names = some_names(self._demand.reviewers[is_short].tolist())
        problem = f"fewer than --min-load {self._demand.min_load} papers are left for {names}"
        if not self._standing.kept:
            raise InputError(f"{problem}. Lower it, raise --per-paper, or shorten the roster")
        self._caution(f"As the earlier pairs stand, {problem}.")

    def _record(self, assignment: Assignment) -> tuple[pd.DataFrame, MatchRecord]:
        """This round's changes, and what the next one needs."""
        request = self._request
        pairs = assignment.assigned.assign(score=assignment.matcher.merits[*assignment.pairs.T])
        causes = pairs.merge(assignment.overruled, how="left")["cause"]
        pairs["overruled"] = causes.astype(str).fillna("").array
        final = list(zip(pairs["paper"].tolist(), pairs["vertex"].tolist(), strict=True))
        changes = self._standing.changes(final, self._new, request.anew)
        record = next_record(
            self._past, self._new, pairs, self._barred, self._waiting, changes, request.anew
        )
        record.settings = self._settings | {"load": int(self._load)}
        files = {"roster": request.roster, "bids": request.bids}
        record.given = [name for name, given in files.items() if given is not None]
        had_conflicts = "conflicts" in self._past.earlier.given and not request.anew
        if had_conflicts or not all(map(says_none, request.conflicts)):
            record.given.append("conflicts")
        record.decisions += [each.key for each in self._decisions]
        return changes, record


def _require_whole_number(option: str, count: object, least: int) -> None:
    if not isinstance(count, int | np.integer) or isinstance(count, bool) or count < least:
        raise InputError(f"{option} must be a whole number, {least} or more; got {count!r}")


def _as_list(given: PairSource | Sequence[PairSource] | None) -> list[PairSource]:
    if isinstance(given, Sequence) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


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


def _require_read_columns(roster: Roster, has_conflicts: bool) -> None:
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


def _check_fixed_pairs(new: Submissions, fixed: list[Pair], conflicts: Conflicts) -> None:
    """A fixed pair overrules a conflict with a warning, unless that is beyond doubt."""
    overruled = pd.DataFrame(fixed, columns=["paper", "vertex"], dtype=int).merge(conflicts.rows)
    for row in overruled.itertuples():
        pair = f"{new.dataset.vertex_names[row.vertex]} is fixed for {new.ids[row.paper]}"
        if row.cause in CONFLICT_KINDS and CONFLICT_KINDS[row.cause].is_certain:
            raise InputError(f"{pair}, but has a conflict. {row.reason}")
        warn(f"{pair} in spite of a conflict. {row.reason}")


def _encoder(given: PathLike | None, project: Project, new: Submissions) -> SentenceEncoder | None:
    name = project.state().options.get("encoder") if given is None else given
    return SentenceEncoder.named(name or project.model.default_encoder(new.texts))
