"""How a decision finds its paper again in a later export.

docs/reference.md gives the rules.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any, NamedTuple

from softdhn.bibliography.paper_finder import Citable, PaperFinder, id_kind, ids_differ, is_lasting
from softdhn.bibliography.records import TITLE_START
from softdhn.data.dataset import Dataset
from softdhn.profiles.wording import titles
from softdhn.utils.text import letters, to_ascii

MOST_AUTHORS = 30  # of a paper, that the log keeps
CORRECTED_TITLE = 0.9  # difflib's ratio: about one wrong letter in ten
MOST_CANDIDATES = 200  # papers of one title that are compared; among more, only an id decides
OVERLAP_SAMPLE = 200  # papers, enough to see that two exports overlap


class LoggedPaper(NamedTuple):
    """A paper as the log keeps it: all that identified it in one export.

    Attributes:
        id: Its hyperedge in that export. The other fields may be blank.
        has_twin: Another paper in the export had its title, its year and one of its authors.
        export: The version of that export.
    """

    id: str
    title: str = ""
    ids: tuple[str, ...] = ()
    year: str = ""
    authors: tuple[str, ...] = ()
    has_twin: bool = False
    export: str = ""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "LoggedPaper":
        return cls(**fields)._replace(ids=tuple(fields["ids"]), authors=tuple(fields["authors"]))

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"authors": self.authors[:MOST_AUTHORS]}

    @property
    def lasting_ids(self) -> set[str]:
        """The ids that mean the same in every export. A row number does not."""
        return {id for id in (self.id, *self.ids) if is_lasting(id)}

    def updated_by(self, later: "LoggedPaper") -> "LoggedPaper":
        """The paper as a later export has it, with what only this one knew."""
        return later._replace(
            title=later.title or self.title,
            ids=tuple(sorted((self.lasting_ids | set(later.ids)) - {later.id})),
            year=later.year or self.year,
            has_twin=self.has_twin or later.has_twin,
        )

    def matches_by_id(self, other: "LoggedPaper") -> bool:
        """Whether two papers that share an id are one.

        The title or the authors must agree too: chapters share a DOI, and tables their numbering.
        """
        shared_kinds = set(map(id_kind, self.lasting_ids & other.lasting_ids))
        if shared_kinds - {"doi"}:
            return self._has_title_of(other) or self._shares_an_author(other)
        if shared_kinds:
            is_contradicted = ids_differ(self.lasting_ids, other.lasting_ids)
            has_authors = self._has_authors_of(other) and not is_contradicted
            return has_authors or self._has_title_of(other)
        if self.id != other.id or id_kind(self.id) == "row":
            return False
        if not self.title:
            return self.may_share_an_author(other)
        if letters(self.title) == letters(other.title):
            return self.is_twin_of(other)
        return self._has_title_of(other) and self._shares_an_author(other)

    def matches_by_title(self, other: "LoggedPaper") -> bool:
        """Whether two papers with the same title are one.

        For a title as short as "Editorial", everything else must agree.
        """
        if self.has_twin or ids_differ(self.lasting_ids, other.lasting_ids):
            return False
        if len(letters(self.title)) >= TITLE_START:
            return self.is_twin_of(other)
        if not self.authors:
            return self.id == other.id
        is_renumbered = id_kind(self.id) == "row" or id_kind(self.id) != id_kind(other.id)
        return is_renumbered and self._has_year_of(other) and self._has_authors_of(other)

    def is_twin_of(self, other: "LoggedPaper") -> bool:
        """Whether neither year nor authors tell two papers with the same title apart."""
        return self._has_year_of(other) and self.may_share_an_author(other)

    def may_share_an_author(self, other: "LoggedPaper") -> bool:
        return not (self.authors and other.authors) or self._shares_an_author(other)

    def _shares_an_author(self, other: "LoggedPaper") -> bool:
        return not name_words(*self.authors).isdisjoint(name_words(*other.authors))

    def _has_authors_of(self, other: "LoggedPaper") -> bool:
        count = min(len(self.authors), MOST_AUTHORS)
        if not count or count != min(len(other.authors), MOST_AUTHORS):
            return False
        their_words = name_words(*other.authors)
        return all(name_words(name) & their_words for name in self.authors)

    def _has_year_of(self, other: "LoggedPaper") -> bool:
        return self.year == other.year or not (self.year and other.year)

    def _has_title_of(self, other: "LoggedPaper") -> bool:
        """Also true if a title was corrected, lost its subtitle, or is missing."""
        short, long = sorted((letters(self.title), letters(other.title)), key=len)
        if not short or short == long:
            return True
        is_cut = len(short) >= TITLE_START and long.startswith(short)
        is_close = is_cut or SequenceMatcher(None, short, long).ratio() >= CORRECTED_TITLE
        return is_close and _numerals(self.title) == _numerals(other.title)


def name_words(*names: str) -> set[bytes]:
    """The words of names without their initials, so "Marsh, Cy" and "C. Marsh" share one."""
    words = re.findall(rb"[a-z]{2,}|\w*\d\w*", to_ascii(" ".join(names)).lower())
    return set(words) or {name.encode() for name in names}


def _numerals(title: str) -> list[str]:
    """The numbers in a title, which are all that tells "Part I" from "Part II"."""
    return re.findall(r"\d+|\b[ivx]+\b", title.lower())


class PaperMatch(NamedTuple):
    """Where a logged paper is in an export.

    Attributes:
        hyperedge: None if the paper is absent, or not clearly there.
        is_unclear: Some papers of the export may be it, and none surely is.
    """

    hyperedge: str | None
    is_unclear: bool = False


class PaperIndex:
    """The papers of one export. `export` is its version."""

    def __init__(self, dataset: Dataset, export: str) -> None:
        self.dataset = dataset
        self.export = export
        self._matches: dict[LoggedPaper, PaperMatch] = {}

    @cached_property
    def finder(self) -> PaperFinder:
        """Looks up the ids, DOIs and titles that users type."""
        return PaperFinder(
            Citable(paper.id, paper.ids, paper.title) for paper in self._papers.values()
        )

    def paper(self, hyperedge: str) -> LoggedPaper:
        """A hyperedge as the log would keep it."""
        paper = self._with_authors(hyperedge)
        others = [each for each in self._with_title_of(paper) if each != hyperedge]
        has_twin = len(others) >= MOST_CANDIDATES or any(
            paper.is_twin_of(self._with_authors(each)) for each in others
        )
        return paper._replace(has_twin=has_twin)

    def find(self, paper: LoggedPaper) -> PaperMatch:
        """Looks for a paper that was logged in this export or another."""
        if paper.export == self.export:
            return PaperMatch(paper.id)
        if paper not in self._matches:
            self._matches[paper] = self._search(paper)
        return self._matches[paper]

    def overlaps(self, other: "PaperIndex") -> bool:
        """Whether two exports have a paper in common, as far as a sample of each shows."""
        for source, target in ((self, other), (other, self)):
            hyperedges = source.dataset.hyperedges
            sample = hyperedges[:: max(len(hyperedges) // OVERLAP_SAMPLE, 1)]
            if any(target.find(source.paper(each)).hyperedge for each in sample):
                return True
        return False

    def _search(self, paper: LoggedPaper) -> PaperMatch:
        ids = {paper.id, *paper.lasting_ids}
        same_id = self._candidates({each for id in ids for each in self.finder.with_id(id)})
        same_title = self._candidates(self._with_title_of(paper))

        matches = list(filter(paper.matches_by_id, same_id))
        if len(matches) > 1:  # they share a DOI
            matches = [each for each in matches if each.id in ids]
        matches = matches or list(filter(paper.matches_by_title, same_title))
        if len(matches) == 1:
            return PaperMatch(matches[0].id)

        alike = [each for each in same_id if each.lasting_ids & paper.lasting_ids]
        alike += filter(paper.may_share_an_author, same_title)
        are_others = all(ids_differ(paper.lasting_ids, each.lasting_ids) for each in alike)
        return PaperMatch(None, is_unclear=not are_others)

    def _candidates(self, hyperedges: Iterable[str]) -> list[LoggedPaper]:
        listed = list(hyperedges)
        return [] if len(listed) > MOST_CANDIDATES else list(map(self._with_authors, listed))

    def _with_authors(self, hyperedge: str) -> LoggedPaper:
        members = self.dataset.hypergraph.members
        row = self.dataset.hyperedges.get_loc(hyperedge)
        vertices = members.indices[members.indptr[row] : members.indptr[row + 1]]
        authors = tuple(self._vertex_names[vertex] for vertex in vertices)
        return self._papers[hyperedge]._replace(authors=authors)

    @cached_property
    def _vertex_names(self) -> list[str]:
        return self.dataset.vertex_names.tolist()

    @cached_property
    def _papers(self) -> dict[str, LoggedPaper]:
        """Every paper without its authors, which are looked up only when they are needed."""
        details = self.dataset.hyperedge_details.reindex(columns=["ids", "year"])
        details = details.astype(str).fillna("")
        columns = self.dataset.hyperedges, titles(self.dataset), details["ids"], details["year"]
        papers = {}
        for id, title, ids, year in zip(*(each.tolist() for each in columns), strict=True):
            title = "" if title == id else title
            papers[id] = LoggedPaper(id, title, tuple(ids.split()), year, export=self.export)
        return papers

    def _with_title_of(self, paper: LoggedPaper) -> list[str]:
        """The hyperedges with a paper's title. One that has none goes by its authors."""
        if letters(paper.title):
            return self.finder.with_title(paper.title)
        return self._untitled.get(_authors_key(paper), [])

    @cached_property
    def _untitled(self) -> dict[bytes, list[str]]:
        hyperedges = defaultdict(list)
        for id, paper in self._papers.items():
            if not letters(paper.title):
                hyperedges[_authors_key(self._with_authors(id))].append(id)
        return hyperedges


def _authors_key(paper: LoggedPaper) -> bytes:
    return b" ".join(sorted(map(letters, paper.authors)))
