"""The user's word on who is the same person: finding whom a row means, and applying it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary, proxy

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.index import PeopleIndex
from softdhn.bibliography.authors.persons import joined_vertices_table, namesake_id
from softdhn.bibliography.names import parse_author
from softdhn.bibliography.paper_finder import PaperFinder, citable_hyperedges
from softdhn.bibliography.thesaurus import _ANSWERS, PeopleRow
from softdhn.data.assembly import dataset_to_frames
from softdhn.data.attributes import join_cells, split_cells
from softdhn.data.card import with_listed
from softdhn.data.dataset import Dataset
from softdhn.utils.errors import InputError, some_names, warn


class Correction(NamedTuple):
    """A join or a parting of two sets of mentions, given as rows of `Dataset.memberships`.

    If they are the same, whoever holds any of those rows is one person. If not, `others` leave
    the person who holds `ones`, and stay together. A row in neither list goes with the side that
    has its spelling or more of its co-authors.
    """

    is_same: bool
    ones: Sequence[int]
    others: Sequence[int]


class MentionOwners:
    """The person who holds each row of a dataset's memberships, as corrections change it.

    Attributes:
        numbers: Each row's person, as an index in `ids`.
        ids: The dataset's vertices, and then the people whom partings have made.
        former: By person, the ids that joins took away.
    """

    def __init__(self, dataset: Dataset, corrections: Iterable[Correction] = ()) -> None:
        members = dataset.memberships
        self._dataset = dataset
        self._papers = members["hyperedge"].to_numpy()
        self.numbers = members["vertex"].to_numpy().copy()
        self.ids: list[str] = dataset.vertices.tolist()
        self.former: dict[int, list[str]] = defaultdict(list)
        for correction in corrections:
            self.apply(correction)

    def apply(self, correction: Correction) -> None:
        ones = np.array(correction.ones, int)
        others = np.array(correction.others, int)
        if correction.is_same:
            self._join(np.append(ones, others))
        else:
            self._part(ones, others)

    def rows_of(self, people: Iterable[int]) -> np.ndarray:
        """The rows that any of those people hold."""
        return np.flatnonzero(np.isin(self.numbers, list(people)))

    def _join(self, rows: np.ndarray) -> None:
        """Gives all to the most active of their people. Two authors of one paper stay two."""
        held = [np.flatnonzero(self.numbers == person) for person in np.unique(self.numbers[rows])]
        held.sort(key=len, reverse=True)
        for moved in held[1:]:
            kept = self.numbers[held[0][0]]
            gone = self.numbers[moved[0]]
            is_free = ~np.isin(self._papers[moved], self._papers[self.numbers == kept])
            self.numbers[moved[is_free]] = kept
            if is_free.all():
                self.former[kept] += [self.ids[gone], *self.former.pop(gone, [])]

    def _part(self, ones: np.ndarray, others: np.ndarray) -> None:
        """Gives `others` to a new person, wherever one person holds rows of both."""
        ones = np.setdiff1d(ones, others)
        for person in np.intersect1d(self.numbers[ones], self.numbers[others]):
            staying = ones[self.numbers[ones] == person]
            leaving = others[self.numbers[others] == person]
            rest = np.setdiff1d(np.flatnonzero(self.numbers == person), np.append(ones, others))
            follows = [
                self._affinity(row, leaving) > self._affinity(row, staying) for row in rest.tolist()
            ]
            self.numbers[np.append(leaving, rest[np.array(follows, bool)])] = len(self.ids)
            paper = self._dataset.hyperedges[self._papers[leaving].min()]
            id = namesake_id(self.ids[person], paper)
            while id in self.ids:
                id = namesake_id(id, id)
            self.ids.append(id)

    def _affinity(self, row: int, side: np.ndarray) -> tuple[bool, int]:
        """Whether a side has the row's spelling, and how many of its co-authors."""
        spellings = self._dataset.member_details.get("spelling")
        is_spelled_so = spellings is not None and spellings.iloc[side].eq(spellings[row]).any()
        coauthors = self.numbers[self._papers == self._papers[row]]
        of_side = self.numbers[np.isin(self._papers, self._papers[side])]
        return bool(is_spelled_so), len(np.intersect1d(coauthors, of_side))


def correct_people(dataset: Dataset, corrections: Iterable[Correction]) -> Dataset:
    """The dataset with each correction applied, in order, so that a later one counts for more."""
    owners = MentionOwners(dataset, corrections)
    if (owners.numbers == dataset.memberships["vertex"].to_numpy()).all():
        return dataset
    tables = dataset_to_frames(dataset)
    frames = tables.frames
    members = frames["members"]
    members["vertex"] = pd.Index(owners.ids, dtype=str)[owners.numbers[members.index]]
    frames["vertices"] = _corrected_vertices(dataset, owners, frames["vertices"], members)
    if "labels" in frames:
        frames["labels"] = frames["labels"][frames["labels"]["vertex"].isin(members["vertex"])]
    tables = tables._replace(card=with_listed(tables.card, "not_features", ["former_ids"]))
    return replace(tables.assemble(dataset.name, dataset.source), notes=dataset.notes)


def _corrected_vertices(
    dataset: Dataset, owners: MentionOwners, vertices: pd.DataFrame, members: pd.DataFrame
) -> pd.DataFrame:
    """The vertices table, with a new row for each person who gained or lost a mention."""
    before = dataset.memberships["vertex"].to_numpy()
    is_moved = owners.numbers != before
    everyone, first_rows = np.unique(owners.numbers, return_index=True)
    is_changed = np.isin(everyone, np.append(owners.numbers[is_moved], before[is_moved]))
    changed = everyone[is_changed]
    ids = pd.Index(owners.ids, dtype=str)[changed]

    # A new person starts as a copy of the one whom they left.
    origins = np.where(changed < len(dataset.vertices), changed, before[first_rows[is_changed]])
    people = vertices.iloc[origins].assign(vertex=ids).reset_index(drop=True)
    if "name" not in people:
        people["name"] = dataset.vertices[origins]
    if "spelling" in members:
        mentions = members[members["vertex"].isin(people["vertex"])]
        gathered = joined_vertices_table(mentions, before[mentions.index])
        people = people.assign(**gathered.set_index("vertex").loc[ids].reset_index())
    joined_ids = pd.Series([owners.former.get(person, []) for person in changed.tolist()])
    former = pd.concat([split_cells(people.get("former_ids")), joined_ids.explode().astype(str)])
    people["former_ids"] = join_cells(former, len(people))

    unchanged = vertices.drop(np.union1d(before[is_moved], changed), errors="ignore")
    return pd.concat([unchanged, people], ignore_index=True)


class AbsentError(InputError):
    """The export lacks the person or the paper that a row names."""


def resolve_row(row: PeopleRow, dataset: Dataset) -> Correction:
    """The correction that a row means. An `InputError` says which cell fits nobody, or several."""
    return _RowResolver(dataset).resolve(row)


def resolve_rows(rows: Iterable[PeopleRow], dataset: Dataset) -> list[Correction]:
    """The corrections of a file. Each row sees what those before it did.

    A file may serve several exports, so a row about a person or paper that this one lacks changes
    nothing, and gets only a warning.
    """
    resolver = _RowResolver(dataset)
    corrections = []
    absent = []
    for row in rows:
        try:
            corrections.append(resolver.resolve(row))
        except AbsentError as error:
            absent.append(error)
        else:
            resolver.owners.apply(corrections[-1])
    if absent and not corrections:
        raise InputError(f"no row of --people can be used: {absent[0]}")
    if absent:
        warn(f"rows of --people about other exports are ignored: {len(absent):,}, as {absent[0]}")
    return corrections


# They are slow to build, so each is kept as long as its dataset.
_INDICES: WeakKeyDictionary[Dataset, tuple[PeopleIndex, PaperFinder]] = WeakKeyDictionary()


class _RowResolver:
    """Finds the mentions that the names and papers in a user's row mean."""

    def __init__(self, dataset: Dataset) -> None:
        if dataset not in _INDICES:
            finder = PaperFinder(citable_hyperedges(dataset))
            _INDICES[dataset] = (PeopleIndex(proxy(dataset)), finder)
        self._people, self._finder = _INDICES[dataset]
        self._dataset = dataset
        self._papers = dataset.memberships["hyperedge"].to_numpy()
        self.owners = MentionOwners(dataset)

    def resolve(self, row: PeopleRow) -> Correction:
        try:
            return self._correction(row)
        except InputError as error:
            raise type(error)(f"{row.where}: {error}" if row.where else str(error)) from error

    def _correction(self, row: PeopleRow) -> Correction:
        self._require_no_typo(row)
        named = self._mentions(row.person)
        if row.papers:
            meant = self._papers_in(row.papers)
            if missing := set(meant) - set(self._papers[named]):
                title = self._dataset.hyperedge_names[min(missing)]
                raise InputError(f"{row.person!r} is no author of {title[:80]!r}")
            named = named[np.isin(self._papers[named], meant)]
        others = self._mentions(row.other) if row.other else self._with_same_owner(named)
        if row.is_same:
            self._require_no_shared_paper(self._with_same_owner(np.append(named, others)))
        elif not row.papers and np.isin(others, named).all():
            named, others = others, named  # a person, and one of their spellings
        others = np.setdiff1d(others, named)
        if not row.is_same and not len(others) and row.other and not row.papers:
            raise InputError(
                f"both names mean the same papers; list those to part from {row.person!r}"
            )
        return Correction(row.is_same, others.tolist(), named.tolist())

    def _with_same_owner(self, rows: np.ndarray) -> np.ndarray:
        return self.owners.rows_of(self.owners.numbers[rows])

    def _require_no_shared_paper(self, rows: np.ndarray) -> None:
        papers, counts = np.unique(self._papers[rows], return_counts=True)
        if counts.max() > 1:
            title = self._dataset.hyperedge_names[papers[counts.argmax()]]
            raise InputError(f"two authors of {title[:80]!r} cannot be one person")

    def _require_no_typo(self, row: PeopleRow) -> None:
        """Stops at a name that nobody has, but that is a letter off someone's."""
        found = {text: self._people.find(text).possible for text in (row.person, row.other) if text}
        in_row = set(chain(*found.values()))
        if row.other and not in_row:  # the row is about another export
            return
        for text in (text for text, people in found.items() if not people):
            # A thesaurus may list a typo that this export lacks, beside the right name.
            if meant := set(self._people.mistyped(text)) - in_row:
                name = self._dataset.vertex_names[min(meant)]
                raise InputError(f"nobody has the name {text[:80]!r}. Did you mean {name!r}?")

    def _mentions(self, text: str) -> np.ndarray:
        """An id means all of a person's papers, and a name those on which it is spelled so."""
        if text in self.owners.ids:
            rows = self.owners.rows_of([self.owners.ids.index(text)])
            if len(rows):
                return rows
        members = self._dataset.memberships
        match = self._people.find(text)
        is_a_name = text not in self._dataset.vertices and "spelling" in members
        author = parse_author(text) if is_a_name else None
        if author:
            rows = np.flatnonzero(members["vertex"].isin(match.possible))
            spellings = members["spelling"].iloc[rows].fillna("").map(parse_author)
            is_spelled_so = [each is not None and each.key == author.key for each in spellings]
            if any(is_spelled_so):
                return rows[is_spelled_so]
        if match.sure is not None:
            return np.flatnonzero(members["vertex"] == match.sure)
        if not match.possible:
            raise AbsentError(f"nobody has the id or name {text[:80]!r}")
        ids = some_names(list(map(repr, self._dataset.vertices[match.possible])))
        raise InputError(f"{text[:80]!r} fits several people; give one of their ids: {ids}")

    def _papers_in(self, cell: str) -> list[int]:
        """The papers in a cell. Bars part them, or else semicolons, which a title may hold."""
        found: list[int] = []
        for entry in filter(None, map(str.strip, cell.split("|"))):
            pieces = filter(None, map(str.strip, entry.split(";")))
            matches = list(map(self._finder.find, pieces))
            ids = list(chain(*matches)) if all(matches) else self._finder.find(entry)
            if not ids:
                raise AbsentError(f"no paper has the id, DOI or title {entry[:80]!r}")
            found += map(self._dataset.hyperedges.get_loc, ids)
        return found


_ANSWERS |= dict.fromkeys(("no", "n", "false", "0", "0.0", "different"), False)
