"""Who must not review a new paper, and why.

Each kind of conflict is one function below, marked `@conflict`. To add a kind, add a function. They
stand in order of gravity, and a pair with several causes is listed under its first.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.bylines import read_byline
from softdhn.bibliography.authors.search import NameSearch
from softdhn.bibliography.institutions.domains import own_domain
from softdhn.bibliography.institutions.index import InstitutionIndex
from softdhn.bibliography.names import Author, parse_author
from softdhn.bibliography.submission_tables import ColumnKind, SubmissionCell
from softdhn.data.attributes import split_cells
from softdhn.data.dataset import Dataset
from softdhn.profiles.matching.authors import (
    DOMAIN,
    SubmissionAuthor,
    authors_addresses,
    declared_domains,
    recognise_authors,
)
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.reports.roster import Roster

COAUTHOR_YEARS = 4  # as the US National Science Foundation's 48 months
# A "name" on more submissions than both of these is a role, such as "PhD student", and does not
# make their authors co-authors. Someone whom the project knows still does.
FEWEST_OF_A_ROLE = 10
SHARE_OF_A_ROLE = 0.2

LISTED = "your list"
DECLINED = "declined"
LISTED_EARLIER = "listed earlier"
# The last cause is no rule's: a reviewer whose name was in doubt has each candidate's conflicts.
NAMESAKE = "namesake"
_NAMESAKE_REASON = "Their name also fits someone who has a conflict with it"

Vertices = Sequence[int] | np.ndarray
Barred = Iterator[tuple[Vertices, str]]  # groups of people, each with the reason that is shown
ConflictRule = Callable[["ConflictFacts", int], Barred]


class ConflictKind(NamedTuple):
    """A cause of conflicts.

    Attributes:
        find: Gives those whom it bars from one new paper, which is given by number.
        is_certain: It is beyond doubt, so `--fix` cannot overrule it.
        is_broad: It may bar very many. With no roster, only those who would fit well are listed.
    """

    find: ConflictRule
    is_certain: bool
    is_broad: bool


CONFLICT_KINDS: dict[str, ConflictKind] = {}  # by the `cause` that conflicts.csv shows


def conflict(
    cause: str, is_certain: bool = False, is_broad: bool = False
) -> Callable[[ConflictRule], ConflictRule]:
    """Makes a function a kind of conflict."""

    def register(find: ConflictRule) -> ConflictRule:
        CONFLICT_KINDS[cause] = ConflictKind(find, is_certain, is_broad)
        return find

    return register


@conflict("author", is_certain=True)
def _authors(facts: "ConflictFacts", paper: int) -> Barred:
    for author in facts.authors[paper]:
        if author.sure is not None:
            yield [author.sure], f"An author, as {author.name}"


@conflict(LISTED, is_certain=True)
def _listed(facts: "ConflictFacts", paper: int) -> Barred:
    yield facts.listed[LISTED, paper], "On your list"


@conflict(DECLINED)
def _declined(facts: "ConflictFacts", paper: int) -> Barred:
    yield facts.listed[DECLINED, paper], "Declined it"


@conflict(LISTED_EARLIER)
def _listed_earlier(facts: "ConflictFacts", paper: int) -> Barred:
    yield facts.listed[LISTED_EARLIER, paper], "On your list in an earlier round"


@conflict("perhaps an author")
def _possible_authors(facts: "ConflictFacts", paper: int) -> Barred:
    for author in facts.authors[paper]:
        reason = f"May be the author {author.name}; the names cannot be told apart"
        yield author.possible, reason
        if author.sure is not None:
            yield facts.new.people.namesakes(author.sure), reason


@conflict("named")
def _named_in_the_row(facts: "ConflictFacts", paper: int) -> Barred:
    for cell, sighting, _ in facts.named[paper]:
        yield sighting.people, f"May be “{sighting.written}”, in the column “{cell.column}”"


@conflict("co-author")
def _coauthors(facts: "ConflictFacts", paper: int) -> Barred:
    for work in facts.joint_works(paper):
        if work.is_sure:
            yield work.writers, f"Wrote {work.title} with {work.author}"


@conflict("perhaps a co-author", is_broad=True)
def _possible_coauthors(facts: "ConflictFacts", paper: int) -> Barred:
    def reason(work: JointWork) -> str:
        return f"May have written {work.title} with {work.author}; the names cannot be told apart"

    works = facts.joint_works(paper)
    for work in works:
        if not work.is_sure:
            yield work.writers, reason(work)
    # The project may hold one person as two, of whom only one is known to have a conflict.
    seen = set()
    for work in works:
        for namesakes in facts.new.people.namesake_groups(work.writers):
            if id(namesakes) not in seen:
                seen.add(id(namesakes))
                yield namesakes, reason(work)


@conflict("institution", is_broad=True)
def _colleagues(facts: "ConflictFacts", paper: int) -> Barred:
    affiliations = facts.affiliations
    since = facts.since[paper]
    for name in affiliations.of_paper(facts.authors[paper], facts.cells[paper], since):
        yield affiliations.people_at(name, since), f"At {name}, as one of the authors is"


@conflict("e-mail domain")
def _same_domain(facts: "ConflictFacts", paper: int) -> Barred:
    domains = facts.domains
    for domain in domains.of_paper(facts.authors[paper], facts.cells[paper]):
        yield domains.people_at[domain], f"Has the domain {domain}, as the paper does"


@conflict("collaborator")
def _collaborators(facts: "ConflictFacts", paper: int) -> Barred:
    if facts.collaborators:
        for _, found in facts.collaborators.in_cells([each.name for each in facts.authors[paper]]):
            yield found.people, f"Lists “{found.written}” as a collaborator"


@dataclass(frozen=True)
class Conflicts:
    """The pairs of a new paper and a person of the project that are ruled out.

    Attributes:
        rows: `paper`, `vertex`, `cause` and `reason`.
        authors: Each paper's, as they were recognised.
        unchecked: The papers that name no author, or not all of them.
        has_institutions: Whether anyone's institution is known.
    """

    rows: pd.DataFrame
    authors: list[list[SubmissionAuthor]]
    unchecked: np.ndarray
    has_institutions: bool

    def allowed(self, paper_count: int, people: np.ndarray) -> np.ndarray:
        """Papers × `people`: true where there is no conflict."""
        columns = pd.Index(people).get_indexer(self.rows["vertex"])
        is_among = columns >= 0
        allowed = np.ones((paper_count, len(people)), bool)
        allowed[self.rows["paper"].to_numpy()[is_among], columns[is_among]] = False
        return allowed

    def of_papers(self, papers: np.ndarray) -> "Conflicts":
        """The rows of some papers, which are numbered anew from 0."""
        rows = self.rows[self.rows["paper"].isin(papers)]
        return replace(self, rows=rows.assign(paper=pd.Index(papers).get_indexer(rows["paper"])))


def find_conflicts(
    new: Submissions,
    roster: Roster | None = None,
    years: int = COAUTHOR_YEARS,
    forbidden: Iterable[tuple[int, int, str]] = (),
) -> Conflicts:
    """Finds them with everyone in the project. A doubt about who is who counts as a conflict.

    Args:
        years: How long a joint paper or a shared institution counts.
        forbidden: The user's own rows of a paper, a vertex, and a cause such as `LISTED`.
    """
    facts = ConflictFacts(new, roster, years, forbidden)
    # Each pair keeps only the number of its first reason, so that memory follows the pairs.
    reasons: dict[tuple[str, str], int] = {}
    vertices = []
    numbers = []
    doubtful, candidates = (roster.aliases if roster else np.zeros((0, 2), int)).T
    as_namesake = reasons.setdefault((NAMESAKE, _NAMESAKE_REASON), 0)
    for paper in range(len(new)):
        reason_of = np.full(len(new.dataset.vertices), -1, np.int32)
        for cause, kind in CONFLICT_KINDS.items():
            for people, reason in kind.find(facts, paper):
                if not len(people):
                    continue
                barred = np.asarray(people, int)
                barred = barred[reason_of[barred] < 0]
                if len(barred):
                    reason_of[barred] = reasons.setdefault((cause, reason), len(reasons))
        is_barred = (reason_of[candidates] >= 0) & (reason_of[doubtful] < 0)
        reason_of[doubtful[is_barred]] = as_namesake
        vertices.append(np.flatnonzero(reason_of >= 0).astype(np.int32))
        numbers.append(reason_of[vertices[-1]])
    of_pairs = np.concatenate(numbers)
    causes = [*CONFLICT_KINDS, NAMESAKE]
    rows = {
        "paper": np.arange(len(new), dtype=np.int32).repeat(list(map(len, vertices))),
        "vertex": np.concatenate(vertices),
        "cause": pd.Categorical([cause for cause, _ in reasons], causes)[of_pairs],
        "reason": pd.Categorical([reason for _, reason in reasons])[of_pairs],
    }
    has_institutions = facts.affiliations.are_known
    return Conflicts(pd.DataFrame(rows), facts.authors, facts.unchecked, has_institutions)


class ConflictFacts:
    """The facts that the rules of conflict look at. A new paper is known by its number.

    Attributes:
        authors: Each paper's `SubmissionAuthor`s.
        cells: The cells of each paper's row.
        named: Those who are named in each paper's row.
        listed: By cause and paper, the people whom the user has forbidden.
        collaborators: Finds reviewers by the names of those whom they list, if any does.
        since: For each paper, the first year that counts as recent. Work with no year is recent.
        joint_works: Gives a paper's authors' recent `JointWork`s.
    """

    def __init__(
        self,
        new: Submissions,
        roster: Roster | None,
        years: int,
        forbidden: Iterable[tuple[int, int, str]],
    ) -> None:
        self.new = new
        self.authors, self.named, self.unchecked = recognise_authors(new, roster)
        self.cells = new.papers["cells"].tolist()
        self.listed: dict[tuple[str, int], list[int]] = defaultdict(list)
        for paper, vertex, cause in forbidden:
            self.listed[cause, paper].append(vertex)
        self.domains = _Domains(roster)
        names, places = _collaborators_of(roster)
        self.collaborators = NameSearch(names) if names else None
        work_years = _years(new.dataset.hyperedge_details, len(new.dataset.hyperedges))
        last_year = pd.Series(work_years).max()  # it stands in for a new paper with no year
        self.since = np.nan_to_num(_years(new.papers, len(new)), nan=last_year) - years
        self.affiliations = _Affiliations(new.dataset, roster, places, work_years)
        coauthorship = _Coauthorship(new, self.authors, work_years, self.since)
        self.joint_works = lru_cache(maxsize=1)(coauthorship.joint_works)  # two rules ask in turn


def _years(details: pd.DataFrame, count: int) -> np.ndarray:
    """NaN for a paper with none."""
    years = details["year"] if "year" in details else pd.Series(np.nan, range(count))
    return pd.to_numeric(years, errors="coerce").to_numpy(float, na_value=np.nan)


def _collaborators_of(
    roster: Roster | None,
) -> tuple[list[tuple[int, Author]], list[tuple[int, str]]]:
    """The people and the institutions that reviewers list, each after the reviewer's vertex.

    HotCRP has a line for each: "Ada Ash (Tarn University)", or "All (Tarn University)".
    """
    names = []
    places = []
    for vertex, text in roster.listed("collaborators") if roster else ():
        for line in re.split(r"[\n;](?![^(\n]*\))", text):
            written, _, place = map(str.strip, line.partition("("))
            if written.lower() == "all":
                places.append((vertex, place.rpartition(")")[0] or place))
                continue
            if not place and written.lower() != "none":  # it may be either
                places.append((vertex, written))
            people = filter(None, map(parse_author, read_byline(written).names))
            names += [(vertex, name) for name in people if name.parts[1]]
    return names, places


class _Domains:
    """The reviewers' e-mail domains, and those that they declare. A public provider's is none."""

    def __init__(self, roster: Roster | None) -> None:
        self._of_person: dict[int | None, set[str]] = defaultdict(set)
        self.people_at: dict[str, list[int]] = defaultdict(list)
        for vertex, address in roster.emails if roster else ():
            self._of_person[vertex].add(own_domain(address))
            self.people_at[own_domain(address)].append(vertex)
        for vertex, text in roster.listed("domains") if roster else ():
            for domain in DOMAIN.findall(text.lower()):
                self.people_at[own_domain(domain)].append(vertex)
        self.people_at.pop("", None)

    def of_paper(self, authors: list[SubmissionAuthor], cells: list[SubmissionCell]) -> list[str]:
        """The reviewers' domains that its authors have, or that it declares."""
        if not self.people_at:
            return []
        written = authors_addresses(cells) + [each for c in cells for each in declared_domains(c)]
        domains = set(map(own_domain, written))
        domains.update(*(self._of_person.get(author.sure, ()) for author in authors))
        return sorted(domains & self.people_at.keys())


class JointWork(NamedTuple):
    """A paper that an `author` of a new paper wrote with others.

    Attributes:
        is_sure: Whether there is no doubt that it is that author's, and its writers'.
    """

    title: str
    author: str
    writers: Sequence[int]
    is_sure: bool


class _Coauthorship:
    """Who wrote with whom: in the project, and among the new papers."""

    def __init__(
        self,
        new: Submissions,
        authors: list[list[SubmissionAuthor]],
        work_years: np.ndarray,
        since: np.ndarray,
    ) -> None:
        self._authors = authors
        self._since = since
        # These are lists, as NumPy is slow at a few numbers at a time.
        incidence = new.dataset.hypergraph.incidence
        self._works_of = incidence.tolil().rows
        self._writers_of = incidence.T.tolil().rows
        self._years = work_years.tolist()
        self._newest_first = (-np.nan_to_num(work_years)).tolist()
        self._titles = new.dataset.hyperedge_names.tolist()

        self._sure = [[a.sure for a in byline if a.sure is not None] for byline in authors]
        self._possible = [[vertex for a in byline for vertex in a.possible] for byline in authors]
        self._new_papers_of: dict[int | str, list[int]] = defaultdict(list)
        for paper, byline in enumerate(authors):
            for key in {key for author in byline for key in _author_keys(author)}:
                self._new_papers_of[key].append(paper)
        most = max(FEWEST_OF_A_ROLE, SHARE_OF_A_ROLE * len(authors))
        for key, papers in self._new_papers_of.items():
            if isinstance(key, str) and len(papers) > most:
                papers.clear()

    def joint_works(self, paper: int) -> list[JointWork]:
        return [*self._in_project(paper), *self._among_new_papers(paper)]

    def _in_project(self, paper: int) -> Iterator[JointWork]:
        """The newest first. Each work counts once, however many of the authors wrote it."""
        works: dict[int, tuple[str, bool]] = {}
        for name, sure, possible in self._authors[paper]:
            for vertex in possible:
                for work in self._works_of[vertex]:
                    if vertex == sure or work not in works:
                        works[work] = name, vertex == sure
        since = self._since[paper]
        for work in sorted(works, key=self._newest_first.__getitem__):
            year = self._years[work]
            if year < since:
                continue
            title = f"“{self._titles[work]}”" + ("" if math.isnan(year) else f" ({year:.0f})")
            name, is_sure = works[work]
            yield JointWork(title, name, self._writers_of[work], is_sure)

    def _among_new_papers(self, paper: int) -> Iterator[JointWork]:
        shared_author: dict[int, str] = {}
        for author in self._authors[paper]:
            for key in _author_keys(author):
                shared_author = dict.fromkeys(self._new_papers_of[key], author.name) | shared_author
        shared_author.pop(paper, None)
        for other, name in shared_author.items():
            yield JointWork("another of the new papers", name, self._sure[other], True)
            yield JointWork("another of the new papers", name, self._possible[other], False)


def _author_keys(author: SubmissionAuthor) -> list[int | str]:
    """An author of two new papers has one of these in both."""
    parsed = parse_author(author.name)
    keys = [author.sure, parsed.key if parsed else None]
    return [key for key in keys if key is not None]


class _Affiliations:
    """Who was at which institution, and until which year.

    People are still at the last place that they wrote from, and at the one on the roster.

    Args:
        declared: Pairs of a reviewer and a place that they have a conflict with, but are not at.
    """

    def __init__(
        self,
        dataset: Dataset,
        roster: Roster | None,
        declared: list[tuple[int, str]],
        work_years: np.ndarray,
    ) -> None:
        on_roster = roster.affiliations if roster else []
        self._index = InstitutionIndex(dataset)
        self._index.add(address for _, address in on_roster + declared)
        self._has_papers = dataset.hypergraph.vertex_degrees > 0

        memberships = dataset.memberships
        institutions = split_cells(memberships.get("institutions"))
        stays = memberships.loc[institutions.index, ["vertex"]].assign(name=institutions.array)
        stays["year"] = work_years[memberships.loc[institutions.index, "hyperedge"]]
        is_last = stays["year"] == stays.groupby("vertex")["year"].transform("max")
        stays["year"] = stays["year"].mask(is_last).fillna(np.inf)
        last_years = stays.groupby(["vertex", "name"])["year"].max().to_dict()
        for vertex, address in on_roster:
            last_years |= {(vertex, name): np.inf for name in self._index.named_in(address)}

        self._of_person = defaultdict(list)
        at_institution = defaultdict(list)
        for (vertex, name), year in last_years.items():
            self._of_person[vertex].append((name, year))
            at_institution[name].append((vertex, year))
        for vertex, address in declared:
            for name in self._index.named_in(address):
                at_institution[name].append((vertex, np.inf))
        self.are_known = bool(at_institution)
        self._at_institution = {name: np.array(rows) for name, rows in at_institution.items()}

    def of_paper(
        self, authors: list[SubmissionAuthor], cells: list[SubmissionCell], since: float
    ) -> list[str]:
        """The institutions that a paper's row names, or that an author recently wrote from."""
        if not self.are_known:
            return []
        people = (vertex for author in authors for vertex in self._taken_for(author))
        stays = (stay for vertex in people for stay in self._of_person.get(vertex, ()))
        names = {name for name, year in stays if not year < since}
        for cell in cells:
            if cell.kind != ColumnKind.KEYWORDS:
                names |= self._index.named_in(cell.text, cell.kind == ColumnKind.AFFILIATIONS)
            if cell.kind == ColumnKind.AUTHORS:
                names |= self._index.beside_names(cell.text)
        return sorted(names & self._at_institution.keys())

    def _taken_for(self, author: SubmissionAuthor) -> Sequence[int]:
        """A reviewer with no paper must not hide the one writer whom an author's name fits."""
        writers = [vertex for vertex in author.possible if self._has_papers[vertex]]
        if len(writers) <= 1 and len(writers) < len(author.possible):
            return author.possible
        return [] if author.sure is None else [author.sure]

    def people_at(self, name: str, since: float) -> np.ndarray:
        vertices, years = self._at_institution[name].T
        return vertices[~(years < since)]
