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
    """Numbers of vertices. `possible` holds `sure` too, and has the most active first."""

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
        """`ids` are the person's ORCID or database ids, which count for more than a name."""
        text, vertices = text.strip(), self._dataset.vertices
        if text in vertices:
            return self._only([vertices.get_loc(text)])
        ids = [_as_id(each) for each in ids if each.strip()]
        for id in (*ids, _as_id(text)):
            if found := self._holders(id) or self._holders(f"scopus:{id}"):
                return self._only(found)
        if found := self._former.get(text, []):
            return self._only(found)
        named = parse_author(text)
        if named and named.id:  # DBLP's number
            if found := self._holders(named.id):
                return self._only(found)
            ids.append(named.id)
        return self._by_name(named, ids) if named and not orcid_in(text) else PersonMatch(None, [])

    def mistyped(self, text: str) -> list[int]:
        """Those whose whole name is one letter off this one."""
        named = parse_author(text)
        if not named or not (name := split_name(named.parts)).is_spelled:
            return []
        people = {vertex for _, found in self.search.in_cells([text]) for vertex in found.people}
        return [
            vertex
            for vertex in sorted(people)
            if agreement_but_for_a_typo(name, split_name(self._shown[vertex].parts))
        ]

    def namesakes(self, vertex: int) -> np.ndarray:
        """Those whom neither name nor id tells apart from this one, who may be among them."""
        if vertex not in self._namesakes:
            shown, ids = self._shown[vertex], self._ids.get(vertex, [])
            key = (shown.name, *sorted(ids))
            if key not in self._groups:
                self._groups[key] = np.array(self._by_name(shown, ids).possible, int)
            self._namesakes[vertex] = self._groups[key]
        return self._namesakes[vertex]

    def namesake_groups(self, vertices: Iterable[int]) -> Iterator[np.ndarray]:
        """People of one spelling share one array, so that a caller can skip what it has seen."""
        for vertex in vertices:
            group = self.namesakes(vertex)
            if len(group) > 1 or vertex not in group:
                yield group

    @cached_property
    def search(self) -> NameSearch:
        return NameSearch(self._spellings())

    def _holders(self, id: str) -> list[int]:
        vertices = self._dataset.vertices
        return [vertices.get_loc(id)] if id in vertices else self._by_id.get(id, [])

    def _only(self, found: list[int]) -> PersonMatch:
        return PersonMatch(found[0] if len(found) == 1 else None, self._by_activity(found))

    def _by_activity(self, found: Iterable[int]) -> list[int]:
        return sorted(set(found), key=lambda vertex: (-self._activity[vertex], vertex))

    def _by_name(self, named: Author, ids: list[str]) -> PersonMatch:
        name = split_name(named.parts)
        exact, close, possible = set(), set(), set()
        for key in name_keys(name):
            for other, vertex in self._by_key.get(key, []):
                if named.id and other.id and named.id != other.id:
                    continue
                if other.key == named.key:
                    exact.add(vertex)
                elif found := agreement(name, split_name(other.parts)):
                    # "Orlo, Tom" fits "Orlo, T.", but not the person who is also "Orlo, Tamsin".
                    if not agreement(name, split_name(self._shown[vertex].parts)):
                        continue
                    possible.add(vertex)
                    if SLIGHT.issuperset(found.differences):
                        close.add(vertex)
        if not (exact or possible) and "," not in named.name and (turned := reversed_name(named)):
            return self._by_name(turned, ids)
        possible = {v for v in possible | exact if not are_two_people(ids, self._ids.get(v, ()))}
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
    def _former(self) -> dict[str, list[int]]:
        return _inverted(split_cells(self._dataset.vertex_details.get("former_ids")).items())

    @cached_property
    def _shown(self) -> list[Author]:
        return [parse_author(name) or Author(name, name) for name in self._dataset.vertex_names]

    @cached_property
    def _by_key(self) -> dict[str, list[tuple[Author, int]]]:
        found = defaultdict(list)
        for vertex, named in self._spellings():
            for key in name_keys(split_name(named.parts)):
                found[key].append((named, vertex))
        return dict(found)

    def _spellings(self) -> list[tuple[int, Author]]:
        others: pd.Series = split_cells(self._dataset.vertex_details.get("spellings"))
        spellings = (*enumerate(self._shown), *others.map(parse_author).items())
        return [(vertex, named) for vertex, named in spellings if named]


def _as_id(text: str) -> str:
    link = _OPENALEX_LINK.search(text)
    return orcid_in(text) or (link[1].upper() if link else text.strip())


def _inverted(pairs: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for vertex, entry in sorted(set(pairs)):
        found[entry].append(vertex)
    return dict(found)
