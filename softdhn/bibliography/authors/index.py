"""Finding the person whom a user means by an id, an ORCID or a name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.search import NameSearch
from softdhn.bibliography.authors.spellings import (
    SLIGHT,
    agreement,
    agreement_but_for_a_typo,
    name_keys,
    reversed_name,
    split_name,
)
from softdhn.bibliography.identifiers import are_two_people, orcid_in
from softdhn.bibliography.names import Author, parse_author
from softdhn.data.attributes import split_cells
from softdhn.data.dataset import Dataset

_OPENALEX_LINK = re.compile(r"openalex\.org/(?:authors/)?(A\d+)", re.IGNORECASE)


class PersonMatch(NamedTuple):
    """Who may be meant, as numbers of vertices.

    Attributes:
        sure: The one who is meant, if that is clear.
        possible: All who may be, the most active first. It holds `sure` too.
    """

    sure: int | None
    possible: list[int]


class PeopleIndex:
    """The vertices of a dataset by their ids, former ids, authors' ids and spellings."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._activity = np.diff(dataset.hypergraph.incidence.indptr)
        self._namesakes: dict[int, np.ndarray] = {}
        self._groups: dict[tuple[str, ...], np.ndarray] = {}

    def find(self, text: str, ids: Iterable[str] = ()) -> PersonMatch:
        """Who is meant by an id or a name.

        Args:
            ids: The person's ORCID or database ids, which count for more than a name.
        """
        text = text.strip()
        if text in self._dataset.vertices:
            return self._match([self._dataset.vertices.get_loc(text)])
        ids = [_as_id(id) for id in ids if id.strip()]
        for id in (*ids, _as_id(text)):
            if found := self._holders(id) or self._holders(f"scopus:{id}"):
                return self._match(found)
        if found := self._by_former_id.get(text, []):
            return self._match(found)
        author = parse_author(text)
        if author and author.id:  # DBLP's number
            if found := self._holders(author.id):
                return self._match(found)
            ids.append(author.id)
        if not author or orcid_in(text):
            return PersonMatch(None, [])
        return self._by_name(author, ids)

    def mistyped(self, text: str) -> list[int]:
        """The people whose whole name is one letter off this one."""
        author = parse_author(text)
        name = split_name(author.parts) if author else None
        if not name or not name.is_spelled:
            return []
        people = {vertex for _, found in self.search.in_cells([text]) for vertex in found.people}
        return [
            vertex
            for vertex in sorted(people)
            if agreement_but_for_a_typo(name, split_name(self._main_spellings[vertex].parts))
        ]

    def namesakes(self, vertex: int) -> np.ndarray:
        """The people whom neither name nor id tells apart from this one, who may be among them."""
        if vertex not in self._namesakes:
            author = self._main_spellings[vertex]
            ids = self._ids.get(vertex, [])
            key = (author.name, *sorted(ids))
            if key not in self._groups:
                self._groups[key] = np.array(self._by_name(author, ids).possible, int)
            self._namesakes[vertex] = self._groups[key]
        return self._namesakes[vertex]

    def namesake_groups(self, vertices: Iterable[int]) -> Iterator[np.ndarray]:
        """The `namesakes` of each vertex that has any.

        People of one spelling share one array, so that a caller can skip what it has seen.
        """
        for vertex in vertices:
            group = self.namesakes(vertex)
            if len(group) > 1 or vertex not in group:
                yield group

    @cached_property
    def search(self) -> NameSearch:
        """Finds these people's names in any text."""
        return NameSearch(self._spellings())

    def _holders(self, id: str) -> list[int]:
        vertices = self._dataset.vertices
        return [vertices.get_loc(id)] if id in vertices else self._by_id.get(id, [])

    def _match(self, found: list[int]) -> PersonMatch:
        return PersonMatch(found[0] if len(found) == 1 else None, self._by_activity(found))

    def _by_activity(self, found: Iterable[int]) -> list[int]:
        return sorted(set(found), key=lambda vertex: (-self._activity[vertex], vertex))

    def _by_name(self, author: Author, ids: list[str]) -> PersonMatch:
        name = split_name(author.parts)
        exact = set()
        close = set()  # they differ only slightly
        possible = set()
        for key in name_keys(name):
            for other, vertex in self._by_key.get(key, []):
                if author.id and other.id and author.id != other.id:
                    continue
                if other.key == author.key:
                    exact.add(vertex)
                    continue
                found = agreement(name, split_name(other.parts))
                # "Orlo, Tom" fits "Orlo, T.", but not the person who is also "Orlo, Tamsin".
                if found and agreement(name, split_name(self._main_spellings[vertex].parts)):
                    possible.add(vertex)
                    if SLIGHT.issuperset(found.differences):
                        close.add(vertex)
        if not (exact or possible) and "," not in author.name:
            surname_first = reversed_name(author)
            if surname_first:
                return self._by_name(surname_first, ids)
        possible = {
            vertex
            for vertex in possible | exact
            if not are_two_people(ids, self._ids.get(vertex, ()))
        }
        # Initials fit the person with a full name as well as the one with initials alone.
        best = possible & (exact if exact and name.is_spelled else exact | close)
        return PersonMatch(min(best) if len(best) == 1 else None, self._by_activity(possible))

    @cached_property
    def _ids(self) -> dict[int, list[str]]:
        members = self._dataset.memberships.set_index("vertex")
        orcids = split_cells(self._dataset.vertex_details.get("orcid")).map(orcid_in).astype(str)
        found = defaultdict(list)
        for entries in (split_cells(members.get("author_ids")), orcids):
            for vertex, id in set(entries.items()):
                found[vertex].append(id)
        return dict(found)

    @cached_property
    def _by_id(self) -> dict[str, list[int]]:
        return _inverted((vertex, id) for vertex, ids in self._ids.items() for id in ids if id)

    @cached_property
    def _by_former_id(self) -> dict[str, list[int]]:
        return _inverted(split_cells(self._dataset.vertex_details.get("former_ids")).items())

    @cached_property
    def _main_spellings(self) -> list[Author]:
        return [parse_author(name) or Author(name, name) for name in self._dataset.vertex_names]

    @cached_property
    def _by_key(self) -> dict[str, list[tuple[Author, int]]]:
        found = defaultdict(list)
        for vertex, author in self._spellings():
            for key in name_keys(split_name(author.parts)):
                found[key].append((author, vertex))
        return dict(found)

    def _spellings(self) -> list[tuple[int, Author]]:
        others: pd.Series = split_cells(self._dataset.vertex_details.get("spellings"))
        spellings = (*enumerate(self._main_spellings), *others.map(parse_author).items())
        return [(vertex, author) for vertex, author in spellings if author]


def _as_id(text: str) -> str:
    """An id as we write it, if the text is an ORCID or a link to OpenAlex."""
    link = _OPENALEX_LINK.search(text)
    return orcid_in(text) or (link[1].upper() if link else text.strip())


def _inverted(pairs: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for vertex, entry in sorted(set(pairs)):
        found[entry].append(vertex)
    return dict(found)
