"""Who must not review a new paper, and why."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.bylines import emails_in
from softdhn.bibliography.institutions.index import InstitutionIndex
from softdhn.bibliography.names import parse_author
from softdhn.bibliography.submission_tables import ColumnKind, SubmissionCell
from softdhn.data.attributes import split_cells
from softdhn.data.tables.cells import spelling_key
from softdhn.profiles.matching.rows import Named, RowSearch, may_list_authors
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.reports.roster import Roster

COAUTHOR_YEARS = 4  # as the US National Science Foundation's 48 months
TELLING_TITLE = 4  # words; shorter titles, such as "Editorial", recur by chance
# A "name" on more submissions than both of these is a role, such as "PhD student", and does not
# make their authors co-authors. Someone whom the project knows still does.
FEWEST_OF_A_ROLE, SHARE_OF_A_ROLE = 10, 0.2

LISTED, AUTHOR, PERHAPS_AUTHOR, NAMED = "your list", "author", "perhaps an author", "named"
COAUTHOR, PERHAPS_COAUTHOR, INSTITUTION = "co-author", "perhaps a co-author", "institution"
# The gravest first. A pair with several causes is listed under its first.
CAUSES = [AUTHOR, LISTED, PERHAPS_AUTHOR, NAMED, COAUTHOR, PERHAPS_COAUTHOR, INSTITUTION]
_REASONS = {
    LISTED: "On your list",
    AUTHOR: "An author, as {name}",
    PERHAPS_AUTHOR: "May be the author {name}; the names cannot be told apart",
    NAMED: "May be “{name}”, in the column “{evidence}”",
    COAUTHOR: "Wrote {evidence} with {name}",
    PERHAPS_COAUTHOR: "May have written {evidence} with {name}; the names cannot be told apart",
    INSTITUTION: "At {name}, as one of the authors is",
}
_OF_AUTHORS = (ColumnKind.AUTHORS, ColumnKind.GIVEN_NAMES, ColumnKind.SURNAMES, ColumnKind.CONTACTS)


class Signer(NamedTuple):
    """An author of a new paper, and everyone in the project who may be that author."""

    name: str
    sure: int | None
    possible: Sequence[int]


class _Bar(NamedTuple):
    """People who must not review one paper, for one reason."""

    people: Sequence[int] | np.ndarray
    cause: str
    name: str = ""
    evidence: str = ""


@dataclass(frozen=True)
class Conflicts:
    """Rows of `paper`, `vertex`, `cause` and `reason`.

    Attributes:
        signers: Each paper's authors, as they were recognised.
        unchecked: The papers that name no author, or not all of them.
    """

    rows: pd.DataFrame
    signers: list[list[Signer]]
    unchecked: np.ndarray
    has_institutions: bool

    def allowed(self, papers: int, people: np.ndarray) -> np.ndarray:
        """Papers × `people`."""
        places = pd.Index(people).get_indexer(self.rows["vertex"])
        result = np.ones((papers, len(people)), bool)
        result[self.rows["paper"].to_numpy()[places >= 0], places[places >= 0]] = False
        return result

    def of(self, papers: np.ndarray) -> "Conflicts":
        """With those papers numbered from 0."""
        rows = self.rows[self.rows["paper"].isin(papers)]
        return replace(self, rows=rows.assign(paper=pd.Index(papers).get_indexer(rows["paper"])))


def find_conflicts(
    new: Submissions,
    roster: Roster | None = None,
    years: int = COAUTHOR_YEARS,
    forbidden: np.ndarray | None = None,
) -> Conflicts:
    """With everyone in the project. A doubt about who is who counts as a conflict.

    Work is recent if it has no year, or is at most `years` older than the new paper. If that
    has no year, the project's last stands in.
    """
    search = RowSearch(new.people, roster)
    work_years = _years(new.dataset.hyperedge_details, len(new.dataset.hyperedges))
    since = np.nan_to_num(_years(new.papers, len(new)), nan=pd.Series(work_years).max()) - years
    cells_by_paper = new.papers["cells"].tolist()
    named = [list(dict.fromkeys(search.named_in(cells))) for cells in cells_by_paper]
    signers = list(map(_signers, new.authors, named, _preprints(new)))
    signers = _with_those_of_copies(signers, new.papers["text"])
    unchecked = [
        paper
        for paper, row in enumerate(new.papers.itertuples())
        if row.is_cut or not _has_authors(signers[paper], row.cells, search)
    ]
    for own, authors, cells in zip(named, new.authors, cells_by_paper, strict=True):
        own += [each for each in search.half_named(authors, cells) if each.sighting.people]
    signers = list(map(_with_likely_signers, signers, named))
    partners = _Partners(new, signers, work_years)
    colleagues = _Colleagues(new, roster, work_years)
    on_list = defaultdict(list)
    for paper, vertex in () if forbidden is None else forbidden:
        on_list[paper].append(vertex)

    def bars(paper: int) -> Iterator[_Bar]:
        cells = cells_by_paper[paper]
        yield from _authors(new, signers[paper])
        yield _Bar(on_list[paper], LISTED)
        for cell, sighting, _ in named[paper]:
            yield _Bar(sighting.people, NAMED, sighting.written, cell.column)
        yield from partners.of(paper, since[paper])
        yield from colleagues.of(signers[paper], cells, since[paper])

    rows = _rows(map(bars, range(len(new))), len(new.dataset.vertices))
    return Conflicts(rows, signers, np.array(unchecked, int), colleagues.are_known)


def _rows(bars_by_paper: Iterable[Iterable[_Bar]], people: int) -> pd.DataFrame:
    """A row for each pair, however many reasons it has, so that memory follows the pairs."""
    reasons: dict[tuple[str, str, str], int] = {}
    vertices, codes = [], []
    for bars in bars_by_paper:
        reason_of = np.full(people, -1, np.int32)
        of_anyone = (bar for bar in bars if len(bar.people))
        for bar in sorted(of_anyone, key=lambda bar: CAUSES.index(bar.cause)):
            barred = np.asarray(bar.people, int)
            barred = barred[reason_of[barred] < 0]
            if len(barred):
                reason_of[barred] = reasons.setdefault(bar[1:], len(reasons))
        vertices.append(np.flatnonzero(reason_of >= 0).astype(np.int32))
        codes.append(reason_of[vertices[-1]])
    texts = [_REASONS[cause].format(name=name, evidence=work) for cause, name, work in reasons]
    causes = pd.Categorical([cause for cause, _, _ in reasons], CAUSES)
    code = np.concatenate(codes)
    return pd.DataFrame(
        {
            "paper": np.arange(len(vertices), dtype=np.int32).repeat(list(map(len, vertices))),
            "vertex": np.concatenate(vertices),
            "cause": causes[code],
            "reason": pd.Categorical(texts)[code],
        }
    )


def _years(details: pd.DataFrame, count: int) -> np.ndarray:
    years = details["year"] if "year" in details else pd.Series(np.nan, range(count))
    return pd.to_numeric(years, errors="coerce").to_numpy(float, na_value=np.nan)


def _has_authors(signers: list[Signer], cells: list[SubmissionCell], search: RowSearch) -> bool:
    """An id or an address that nobody is known to have does not say who wrote it."""
    if any(signer.possible or not re.search(r"\d", signer.name) for signer in signers):
        return True
    has_addresses = any(emails_in(cell.text) for cell in cells if cell.kind in _OF_AUTHORS)
    return has_addresses and search.knows_every_address


def _with_those_of_copies(signers: list[list[Signer]], texts: pd.Series) -> list[list[Signer]]:
    """One paper may be listed under two ids, each with some of its authors."""
    together: dict[str, list[Signer]] = defaultdict(list)
    for own, text in zip(signers, texts, strict=True):
        together[text] += own
    return [
        together[text] if text.count(" ") >= TELLING_TITLE - 1 else own
        for own, text in zip(signers, texts, strict=True)
    ]


def _preprints(new: Submissions) -> list[list[Signer]]:
    """A preprint in the project gives away the authors of an anonymous submission."""
    dataset = new.dataset
    titles = pd.DataFrame({"title": spelling_key(new.titles), "paper": range(len(new))})
    titles = titles[titles["title"].str.count(" ") >= TELLING_TITLE - 1]
    kept = pd.DataFrame({"title": spelling_key(dataset.hyperedge_names)}).reset_index(
        names="hyperedge"
    )
    twins = titles.merge(kept).merge(dataset.memberships[["hyperedge", "vertex"]])
    found: list[list[Signer]] = [[] for _ in range(len(new))]
    for paper, vertex in zip(twins["paper"], twins["vertex"], strict=True):
        found[paper].append(Signer(dataset.vertex_names[vertex], vertex, [vertex]))
    return found


def _signers(authors: list, named: list[Named], of_preprints: list[Signer]) -> list[Signer]:
    """Those of the byline as it was read, and those whom that reading missed."""
    signers = [Signer(name, *found) for name, found in authors] + of_preprints
    sure = {signer.sure for signer in signers}
    possible = {vertex for signer in signers for vertex in signer.possible}
    for cell, (written, people, is_clear), is_sure in named:
        if cell.kind not in _OF_AUTHORS:
            continue
        if is_sure and people[0] not in sure:
            signers.append(Signer(written, people[0], people))
            sure.add(people[0])
            possible.update(people)
        elif is_clear and possible.isdisjoint(people):
            signers.append(Signer(written, None, people))
            possible.update(people)
    return signers


def _with_likely_signers(signers: list[Signer], named: list[Named]) -> list[Signer]:
    """Their co-authors are in conflict too, though they do not show that a byline is there."""
    signers = list(signers)
    possible = {vertex for signer in signers for vertex in signer.possible}
    for cell, (written, people, is_clear), _ in named:
        if is_clear and may_list_authors(cell) and possible.isdisjoint(people):
            signers.append(Signer(written, None, people))
            possible.update(people)
    return signers


def _authors(new: Submissions, signers: list[Signer]) -> Iterator[_Bar]:
    for name, sure, possible in signers:
        yield _Bar(possible, PERHAPS_AUTHOR, name)
        if sure is not None:
            yield _Bar([sure], AUTHOR, name)
            yield _Bar(new.people.namesakes(sure), PERHAPS_AUTHOR, name)


class _Partners:
    """Those who wrote with an author: in the project, or among the new papers."""

    def __init__(self, new: Submissions, signers: list[list[Signer]], years: np.ndarray) -> None:
        self._people, self._signers = new.people, signers
        self._years = years.tolist()
        self._newest_first = (-np.nan_to_num(years)).tolist()
        self._titles = new.dataset.hyperedge_names.tolist()
        incidence = new.dataset.hypergraph.incidence
        # Lists, as NumPy is slow at a few numbers at a time.
        self._works = incidence.tolil().rows
        self._writers = incidence.T.tolil().rows
        self._signed = defaultdict(list)
        for paper, own in enumerate(signers):
            for key in {key for signer in own for key in _keys(signer)}:
                self._signed[key].append(paper)
        most = max(FEWEST_OF_A_ROLE, SHARE_OF_A_ROLE * len(signers))
        for key, papers in self._signed.items():
            if isinstance(key, str) and len(papers) > most:
                papers.clear()
        self._sure = [[s.sure for s in own if s.sure is not None] for own in signers]
        self._possible = [[vertex for s in own for vertex in s.possible] for own in signers]

    def of(self, paper: int, since: float) -> Iterator[_Bar]:
        bars = [*self._in_project(paper, since), *self._among_new_papers(paper)]
        yield from bars
        # The project may hold one person as two, of whom only one is known to have a conflict.
        done = set()
        for bar in bars:
            for group in self._people.namesake_groups(bar.people):
                if id(group) not in done:
                    done.add(id(group))
                    yield bar._replace(people=group, cause=PERHAPS_COAUTHOR)

    def _in_project(self, paper: int, since: float) -> Iterator[_Bar]:
        """Each work counts once, however many of the authors wrote it."""
        works: dict[int, tuple[str, str]] = {}
        for name, sure, possible in self._signers[paper]:
            for vertex in possible:
                for work in self._works[vertex]:
                    if vertex == sure or work not in works:
                        works[work] = (COAUTHOR if vertex == sure else PERHAPS_COAUTHOR), name
        for work in sorted(works, key=self._newest_first.__getitem__):
            year = self._years[work]
            if not year < since:
                date = "" if math.isnan(year) else f" ({year:.0f})"
                yield _Bar(self._writers[work], *works[work], f"“{self._titles[work]}”{date}")

    def _among_new_papers(self, paper: int) -> Iterator[_Bar]:
        others: dict[int, str] = {}
        for signer in self._signers[paper]:
            for key in _keys(signer):
                others = dict.fromkeys(self._signed[key], signer.name) | others
        others.pop(paper, None)
        for other, name in others.items():
            yield _Bar(self._sure[other], COAUTHOR, name, "another of the new papers")
            yield _Bar(self._possible[other], PERHAPS_COAUTHOR, name, "another of the new papers")


def _keys(signer: Signer) -> list[int | str]:
    """An author of two new papers has one of these in both."""
    named = parse_author(signer.name)
    keys = [signer.sure, named.key if named else None]
    return [key for key in keys if key is not None]


class _Colleagues:
    """Those at an institution that the new paper names, or that an author recently wrote from."""

    def __init__(self, new: Submissions, roster: Roster | None, years: np.ndarray) -> None:
        stated = roster.affiliations if roster else []
        index = InstitutionIndex(new.dataset)
        index.add(address for _, address in stated)
        self._index = index

        work = new.dataset.memberships
        places = split_cells(work.get("institutions"))
        homes = work.loc[places.index, ["vertex"]].assign(name=places.array)
        homes["year"] = years[work.loc[places.index, "hyperedge"]]
        # People are still at the last place that they wrote from, and at the roster's.
        is_last = homes["year"] == homes.groupby("vertex")["year"].transform("max")
        homes["year"] = homes["year"].mask(is_last).fillna(np.inf)
        last_years = homes.groupby(["vertex", "name"])["year"].max().to_dict()
        for vertex, address in stated:
            last_years |= {(vertex, name): np.inf for name in index.named_in(address)}

        self.are_known = bool(last_years)
        self._homes, members = defaultdict(list), defaultdict(list)
        for (vertex, name), year in last_years.items():
            self._homes[vertex].append((name, year))
            members[name].append((vertex, year))
        self._members = {name: np.array(rows) for name, rows in members.items()}

    def of(
        self, signers: list[Signer], cells: list[SubmissionCell], since: float
    ) -> Iterator[_Bar]:
        if not self.are_known:
            return
        names = {
            name
            for signer in signers
            for name, year in self._homes.get(signer.sure, ())
            if not year < since
        }
        for cell in cells:
            if cell.kind != ColumnKind.KEYWORDS:
                names |= self._index.named_in(cell.text, cell.kind == ColumnKind.AFFILIATIONS)
            if cell.kind == ColumnKind.AUTHORS:
                names |= self._index.beside_names(cell.text)
        for name in sorted(names & self._members.keys()):
            vertices, years = self._members[name].T
            yield _Bar(vertices[~(years < since)], INSTITUTION, name)
