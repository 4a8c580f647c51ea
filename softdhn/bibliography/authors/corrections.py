"""The user's word on who is the same person, applied to a dataset."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary, proxy

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.index import PeopleIndex
from softdhn.bibliography.authors.persons import namesake_id, vertices_table
from softdhn.bibliography.names import parse_author
from softdhn.bibliography.paper_finder import PaperFinder
from softdhn.bibliography.thesaurus import _ANSWERS, PeopleRow
from softdhn.bibliography.topics import citable_hyperedges
from softdhn.data.assembly import dataset_to_frames
from softdhn.data.attributes import join_cells, split_cells
from softdhn.data.dataset import Dataset
from softdhn.utils.errors import InputError, some_names, warn


class Correction(NamedTuple):
    """Both lists hold rows of `Dataset.memberships`.

    If they are the same, whoever holds any of those rows is one person. If not, `others` leave
    the person who holds `ones`, and stay together. A row in neither list goes with the side that
    has its spelling or more of its co-authors.
    """

    is_same: bool
    ones: Sequence[int]
    others: Sequence[int]


class MentionOwners:
    """The person who holds each row of a dataset's memberships, as corrections change it."""

    def __init__(self, dataset: Dataset, corrections: Iterable[Correction] = ()) -> None:
        members = dataset.memberships
        self._dataset = dataset
        self._papers = members["hyperedge"].to_numpy()
        self.numbers = members["vertex"].to_numpy().copy()
        self.ids: list[str] = dataset.vertices.tolist()
        self.former: dict[int, list[str]] = defaultdict(list)  # the ids that a join took away
        for correction in corrections:
            self.apply(correction)

    def apply(self, correction: Correction) -> None:
        ones, others = (np.array(rows, int) for rows in correction[1:])
        if correction.is_same:
            self._join(np.append(ones, others))
        else:
            self._part(ones, others)

    def rows_of(self, people: Iterable[int]) -> np.ndarray:
        return np.flatnonzero(np.isin(self.numbers, list(people)))

    def _join(self, rows: np.ndarray) -> None:
        """The most active keeps their id. Two authors of one paper stay two people."""
        held = [np.flatnonzero(self.numbers == each) for each in np.unique(self.numbers[rows])]
        held.sort(key=len, reverse=True)
        for moved in held[1:]:
            kept, gone = self.numbers[held[0][0]], self.numbers[moved[0]]
            is_free = ~np.isin(self._papers[moved], self._papers[self.numbers == kept])
            self.numbers[moved[is_free]] = kept
            if is_free.all():
                self.former[kept] += [self.ids[gone], *self.former.pop(gone, [])]

    def _part(self, ones: np.ndarray, others: np.ndarray) -> None:
        ones = np.setdiff1d(ones, others)
        for person in np.intersect1d(self.numbers[ones], self.numbers[others]):
            staying, leaving = (rows[self.numbers[rows] == person] for rows in (ones, others))
            rest = np.setdiff1d(np.flatnonzero(self.numbers == person), np.append(ones, others))
            follows = [
                self._likeness(row, leaving) > self._likeness(row, staying) for row in rest.tolist()
            ]
            self.numbers[np.append(leaving, rest[np.array(follows, bool)])] = len(self.ids)
            id = namesake_id(
                self.ids[person], self._dataset.hyperedges[self._papers[leaving].min()]
            )
            while id in self.ids:
                id = namesake_id(id, id)
            self.ids.append(id)

    def _likeness(self, row: int, side: np.ndarray) -> tuple[bool, int]:
        spellings = self._dataset.member_details.get("spelling")
        is_spelled_so = spellings is not None and spellings.iloc[side].eq(spellings[row]).any()
        own = self.numbers[self._papers == self._papers[row]]
        theirs = self.numbers[np.isin(self._papers, self._papers[side])]
        return bool(is_spelled_so), len(np.intersect1d(own, theirs))


def correct_people(dataset: Dataset, corrections: Iterable[Correction]) -> Dataset:
    """The dataset with each correction applied, in order, so that a later one counts for more."""
    holders = MentionOwners(dataset, corrections)
    before = dataset.memberships["vertex"].to_numpy()
    if not (moved := holders.numbers != before).any():
        return dataset
    source, ids = dataset_to_frames(dataset), pd.Index(holders.ids, dtype=str)
    frames = source.frames
    members = frames["members"]
    members["vertex"] = ids[holders.numbers[members.index]]

    # A new person starts as a copy of the one whom they left.
    changed, rows = np.unique(holders.numbers, return_index=True)
    is_touched = np.isin(changed, np.append(holders.numbers[moved], before[moved]))
    changed, rows = changed[is_touched], rows[is_touched]
    origins = np.where(changed < len(dataset.vertices), changed, before[rows])
    people = frames["vertices"].iloc[origins].assign(vertex=ids[changed])
    people = people.reset_index(drop=True)
    if "name" not in people:
        people["name"] = dataset.vertices[origins]
    if "spelling" in members:
        gathered = vertices_table(members[members["vertex"].isin(people["vertex"])])
        people = people.assign(**gathered.set_index("vertex").loc[ids[changed]].reset_index())
    taken = [holders.former.get(person, []) for person in changed.tolist()]
    former = pd.concat(
        [split_cells(people.get("former_ids")), pd.Series(taken).explode().astype(str)]
    )
    people["former_ids"] = join_cells(former, len(people))

    untouched = frames["vertices"].drop(np.union1d(before[moved], changed), errors="ignore")
    frames["vertices"] = pd.concat([untouched, people], ignore_index=True)
    if "labels" in frames:
        frames["labels"] = frames["labels"][frames["labels"]["vertex"].isin(members["vertex"])]
    not_features = list(dict.fromkeys([*source.card.not_features, "former_ids"]))
    source = source._replace(card=source.card.model_copy(update={"not_features": not_features}))
    return replace(source.assemble(dataset.name, dataset.source), notes=dataset.notes)


_ANSWERS |= dict.fromkeys(("no", "n", "false", "0", "0.0", "different"), False)


def resolve_row(row: PeopleRow, dataset: Dataset) -> Correction:
    """An `InputError` says which cell fits nobody, or several people."""
    return _located(row, dataset, MentionOwners(dataset))


def resolve_rows(rows: Iterable[PeopleRow], dataset: Dataset) -> list[Correction]:
    """Each row sees what those before it did. A file may serve several exports, so a row about
    a person or paper that this one lacks changes nothing, and gets only a warning."""
    holders, corrections, absent = MentionOwners(dataset), [], []
    for row in rows:
        try:
            corrections.append(_located(row, dataset, holders))
        except AbsentError as error:
            absent.append(error)
        else:
            holders.apply(corrections[-1])
    if absent and not corrections:
        raise InputError(f"no row of --people can be used: {absent[0]}")
    if absent:
        warn(f"rows of --people about other exports are ignored: {len(absent):,}, as {absent[0]}")
    return corrections


class AbsentError(InputError):
    """The export lacks what a row names."""


_INDICES: WeakKeyDictionary[Dataset, tuple[PeopleIndex, PaperFinder]] = WeakKeyDictionary()


def _located(row: PeopleRow, dataset: Dataset, holders: MentionOwners) -> Correction:
    if dataset not in _INDICES:
        _INDICES[dataset] = PeopleIndex(proxy(dataset)), PaperFinder(citable_hyperedges(dataset))
    try:
        return _correction(row, dataset, holders)
    except InputError as error:
        raise type(error)(f"{row.where}: {error}" if row.where else str(error)) from error


def _correction(row: PeopleRow, dataset: Dataset, holders: MentionOwners) -> Correction:
    vertices, papers = holders.numbers, dataset.memberships["hyperedge"].to_numpy()
    _require_no_typo(row, dataset)
    named = _mentions_named(row.person, dataset, holders)
    if row.papers:
        meant = _papers_named(row.papers, dataset)
        if missing := set(meant) - set(papers[named]):
            title = dataset.hyperedge_names[min(missing)]
            raise InputError(f"{row.person!r} is no author of {title[:80]!r}")
        named = named[np.isin(papers[named], meant)]
    others = (
        _mentions_named(row.other, dataset, holders)
        if row.other
        else holders.rows_of(vertices[named])
    )
    if row.is_same:
        rows = holders.rows_of(vertices[np.append(named, others)])
        shared, counts = np.unique(papers[rows], return_counts=True)
        if counts.max() > 1:
            title = dataset.hyperedge_names[shared[counts.argmax()]]
            raise InputError(f"two authors of {title[:80]!r} cannot be one person")
    elif not row.papers and np.isin(others, named).all():
        named, others = others, named  # a person, and one of their spellings
    others = np.setdiff1d(others, named)
    if not row.is_same and not len(others) and row.other and not row.papers:
        raise InputError(f"both names mean the same papers; list those to part from {row.person!r}")
    return Correction(row.is_same, others.tolist(), named.tolist())


def _require_no_typo(row: PeopleRow, dataset: Dataset) -> None:
    """A name that nobody has, and that is a letter off someone's, is not about another export."""
    index = _INDICES[dataset][0]
    found = {text: index.find(text).possible for text in (row.person, row.other) if text}
    in_row = set(chain(*found.values()))
    for text in (text for text, people in found.items() if not people):
        # A thesaurus may list a typo that this export lacks, beside the right name.
        if (in_row or not row.other) and (meant := set(index.mistyped(text)) - in_row):
            name = dataset.vertex_names[min(meant)]
            raise InputError(f"nobody has the name {text[:80]!r}. Did you mean {name!r}?")


def _mentions_named(text: str, dataset: Dataset, holders: MentionOwners) -> np.ndarray:
    """An id means all of a person's papers, and a name those on which it is spelled so."""
    if text in holders.ids and len(rows := holders.rows_of([holders.ids.index(text)])):
        return rows
    members, match = dataset.memberships, _INDICES[dataset][0].find(text)
    rows = np.flatnonzero(members["vertex"].isin(match.possible))
    if text not in dataset.vertices and "spelling" in members and (named := parse_author(text)):
        spellings = members["spelling"].iloc[rows].fillna("").map(parse_author)
        is_spelled = [each is not None and each.key == named.key for each in spellings]
        if any(is_spelled):
            return rows[is_spelled]
    if match.sure is not None:
        return np.flatnonzero(members["vertex"] == match.sure)
    if not match.possible:
        raise AbsentError(f"nobody has the id or name {text[:80]!r}")
    ids = some_names(list(map(repr, dataset.vertices[match.possible])))
    raise InputError(f"{text[:80]!r} fits several people; give one of their ids: {ids}")


def _papers_named(cell: str, dataset: Dataset) -> list[int]:
    """A title or a DOI may hold a semicolon, so it is only a second choice of separator."""
    found, finder = list[int](), _INDICES[dataset][1]
    for entry in filter(None, map(str.strip, cell.split("|"))):
        pieces = [finder.find(piece.strip()) for piece in entry.split(";") if piece.strip()]
        if not (ids := list(chain(*pieces)) if all(pieces) else finder.find(entry)):
            raise AbsentError(f"no paper has the id, DOI or title {entry[:80]!r}")
        found += map(dataset.hyperedges.get_loc, ids)
    return found
