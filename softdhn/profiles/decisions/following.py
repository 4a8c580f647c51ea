"""Finding, among a dataset's hyperedges, the paper that a decision was about."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from softdhn.bibliography.paper_finder import Citable, PaperFinder, ids_differ
from softdhn.data.dataset import Dataset
from softdhn.profiles.decisions.papers import Paper
from softdhn.profiles.reports.tables import titles
from softdhn.utils.text import letters

MOST_NAMESAKES = 200  # papers of one title that are compared; with more, only an id tells


class Match(NamedTuple):
    """No `hyperedge` if the paper is absent, or if it `is_unclear` whether or which one is it."""

    hyperedge: str | None
    is_unclear: bool = False


class PaperIndex:
    """The papers of one export, whose version is `export`."""

    def __init__(self, dataset: Dataset, export: str) -> None:
        self.dataset, self.export = dataset, export
        self._matches: dict[Paper, Match] = {}

    @cached_property
    def finder(self) -> PaperFinder:
        """For what users write to name a paper."""
        return PaperFinder(
            Citable(paper.id, paper.ids, paper.title) for paper in self._bare.values()
        )

    def paper(self, hyperedge: str) -> Paper:
        own = self._with_authors(hyperedge)
        others = [each for each in self._by_title[_title_key(own)] if each != hyperedge]
        has_twin = len(others) >= MOST_NAMESAKES or any(
            own.is_twin_of(self._with_authors(each)) for each in others
        )
        return own._replace(has_twin=has_twin)

    def find(self, paper: Paper) -> Match:
        if paper.export == self.export:
            return Match(paper.id)
        if paper not in self._matches:
            self._matches[paper] = self._match(paper)
        return self._matches[paper]

    def _match(self, paper: Paper) -> Match:
        names = {paper.id, *paper.lasting_ids}
        by_id = self._some({each for name in names for each in self._by_id.get(name, [])})
        fitting = [each for each in by_id if paper.is_by_id(each)]
        if len(fitting) > 1:  # they share a DOI
            fitting = [each for each in fitting if each.id in names]
        by_title = self._some(self._by_title.get(_title_key(paper), []))
        fitting = fitting or [each for each in by_title if paper.is_by_title(each)]
        if len(fitting) == 1:
            return Match(fitting[0].id)
        alike = [each for each in by_id if each.lasting_ids & paper.lasting_ids]
        alike += [each for each in by_title if paper.shares_an_author(each, if_unknown=True)]
        return Match(None, not all(ids_differ(paper.lasting_ids, e.lasting_ids) for e in alike))

    def _some(self, hyperedges: Iterable[str]) -> list[Paper]:
        listed = list(hyperedges)
        return [] if len(listed) > MOST_NAMESAKES else list(map(self._with_authors, listed))

    def _with_authors(self, hyperedge: str) -> Paper:
        members, row = self.dataset.hypergraph.members, self.dataset.hyperedges.get_loc(hyperedge)
        own = members.indices[members.indptr[row] : members.indptr[row + 1]]
        return self._bare[hyperedge]._replace(authors=tuple(self._names[each] for each in own))

    @cached_property
    def _names(self) -> list[str]:
        return self.dataset.vertex_names.tolist()

    @cached_property
    def _bare(self) -> dict[str, Paper]:
        details = self.dataset.hyperedge_details.reindex(columns=["ids", "year"])
        columns = (
            self.dataset.hyperedges,
            titles(self.dataset),
            *details.astype(str).fillna("").T.values,
        )
        return {
            own: Paper(own, title * (title != own), tuple(ids.split()), year, export=self.export)
            for own, title, ids, year in zip(*(each.tolist() for each in columns), strict=True)
        }

    @cached_property
    def _by_id(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for paper in self._bare.values():
            for name in {paper.id, *paper.ids}:
                found[name].append(paper.id)
        return found

    @cached_property
    def _by_title(self) -> dict[bytes, list[str]]:
        found = defaultdict(list)
        for paper in self._bare.values():
            found[_title_key(paper if paper.title else self._with_authors(paper.id))].append(
                paper.id
            )
        return found


def _title_key(paper: Paper) -> bytes:
    """One with no title goes by its authors."""
    return letters(paper.title) or b" ".join(sorted(map(letters, paper.authors)))
