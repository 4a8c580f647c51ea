"""The user's word on who is the same person, applied to a dataset."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.bibliography.people.persons import marked, vertices_table
from softdhn.data.dataset import Dataset
from softdhn.data.details import as_cells, listed
from softdhn.data.frames import as_source


class Correction(NamedTuple):
    """Both lists hold rows of `Dataset.memberships`.

    If they are the same, whoever holds any of those rows is one person. If not, `others` leave
    the person who holds `ones`, and stay together. A row in neither list goes with the side that
    has its spelling or more of its co-authors.
    """

    is_same: bool
    ones: Sequence[int]
    others: Sequence[int]


class Holders:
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
            id = marked(self.ids[person], self._dataset.hyperedges[self._papers[leaving].min()])
            while id in self.ids:
                id = marked(id, id)
            self.ids.append(id)

    def _likeness(self, row: int, side: np.ndarray) -> tuple[bool, int]:
        spellings = self._dataset.member_details.get("spelling")
        is_spelled_so = spellings is not None and spellings.iloc[side].eq(spellings[row]).any()
        own = self.numbers[self._papers == self._papers[row]]
        theirs = self.numbers[np.isin(self._papers, self._papers[side])]
        return bool(is_spelled_so), len(np.intersect1d(own, theirs))


def corrected(dataset: Dataset, corrections: Iterable[Correction]) -> Dataset:
    """The dataset with each correction applied, in order, so that a later one counts for more."""
    holders = Holders(dataset, corrections)
    before = dataset.memberships["vertex"].to_numpy()
    if not (moved := holders.numbers != before).any():
        return dataset
    source, ids = as_source(dataset), pd.Index(holders.ids, dtype=str)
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
    former = pd.concat([listed(people.get("former_ids")), pd.Series(taken).explode().astype(str)])
    people["former_ids"] = as_cells(former, len(people))

    untouched = frames["vertices"].drop(np.union1d(before[moved], changed), errors="ignore")
    frames["vertices"] = pd.concat([untouched, people], ignore_index=True)
    if "labels" in frames:
        frames["labels"] = frames["labels"][frames["labels"]["vertex"].isin(members["vertex"])]
    not_features = list(dict.fromkeys([*source.card.not_features, "former_ids"]))
    source = source._replace(card=source.card.model_copy(update={"not_features": not_features}))
    return replace(source.assembled(dataset.name, dataset.source), notes=dataset.notes)
