"""An export with the user's word on its people and institutions applied."""

from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from softdhn.bibliography.authors.corrections import (
    AbsentError,
    Correction,
    MentionOwners,
    correct_people,
    resolve_row,
)
from softdhn.bibliography.authors.doubts import Doubts, find_doubts
from softdhn.bibliography.institutions.corrections import correct_institutions, unknown_institutions
from softdhn.bibliography.thesaurus import PeopleRow
from softdhn.data.dataset import Dataset
from softdhn.profiles.decisions.following import PaperIndex
from softdhn.profiles.decisions.log import Decision, Draft
from softdhn.profiles.decisions.mentions import Mention, Mentions
from softdhn.utils.errors import InputError, some_names


class People:
    """The log holds a join or a parting as authors of papers, since ids change between exports."""

    def __init__(self, index: PaperIndex, decisions: Sequence[Decision]) -> None:
        self.index, self.decisions = index, decisions

    @cached_property
    def dataset(self) -> Dataset:
        if not self.corrections:
            return self.index.dataset
        return correct_people(self.index.dataset, self.corrections)

    @cached_property
    def corrections(self) -> list[Correction]:
        return [
            Correction(details["is_same"], *map(self._mentions.rows, details["sides"]))
            for details in (each.details for each in self.decisions)
        ]

    @cached_property
    def doubts(self) -> Doubts:
        """Those that the corrections leave open."""
        return find_doubts(self.index.dataset, self.corrections)

    def draft(self, row: PeopleRow) -> Draft:
        """The row names people as they are now."""
        is_same, *sides = resolve_row(row, self.dataset)
        members = self.dataset.memberships
        names = [
            self.dataset.vertex_names[members["vertex"].iloc[side]].unique().tolist()
            for side in sides
        ]
        if is_same:
            sentence = f"joined {' and '.join([*names[1], *names[0]])}"
        elif row.papers:
            count = len(sides[1])
            sentence = f"parted {count:,} paper{'s' * (count != 1)} from {some_names(names[1])}"
        else:
            sentence = f"kept {row.person} apart from {row.other}"
        mentions = [self._mentions_of(members.iloc[side], is_same) for side in sides]
        return Draft("people", {"is_same": is_same, "sides": mentions, "sentence": sentence})

    def _mentions_of(self, members: pd.DataFrame, is_same: bool) -> list[Mention]:
        """A join marks those that a person has through an earlier join, which may be undone."""
        mentions = self._mentions.of(self._imported_rows(members))
        holders = self.dataset.vertices[members["vertex"]].tolist()
        pairs = list(zip(mentions, holders, strict=True))
        with_their_own = {holder for mention, holder in pairs if mention["vertex"] == holder}
        for mention, holder in pairs:
            if is_same and holder in with_their_own and mention["vertex"] != holder:
                mention["is_joined"] = True
        return mentions

    def _imported_rows(self, members: pd.DataFrame) -> list[int]:
        pairs = [members["hyperedge"], self.dataset.vertices[members["vertex"]]]
        return self._by_paper_and_person.get_indexer(pd.MultiIndex.from_arrays(pairs)).tolist()

    @cached_property
    def _by_paper_and_person(self) -> pd.MultiIndex:
        holders = MentionOwners(imported := self.index.dataset, self.corrections)
        people = pd.Index(holders.ids, dtype=str)[holders.numbers]
        return pd.MultiIndex.from_arrays([imported.memberships["hyperedge"], people])

    @cached_property
    def _mentions(self) -> Mentions:
        return Mentions(self.index)


class Institutions:
    """On top of the corrected `people`. The log holds names, which wait if an export lacks them."""

    def __init__(self, people: People, decisions: Sequence[Decision]) -> None:
        self.people, self.decisions = people, decisions
        self._said = [(each.details["is_same"], each.details["names"]) for each in decisions]

    @cached_property
    def dataset(self) -> Dataset:
        return correct_institutions(self.people.dataset, self._said)

    def draft(self, is_same: bool, names: Sequence[str]) -> Draft:
        names = [str(name).strip() for name in names]
        if len(names) <= is_same or not all(names):
            raise InputError(f"give {'two names' if is_same else 'a name'} of an institution")
        lacking = unknown_institutions(self.people.dataset, [*self._said, (is_same, names)])
        if unknown := [name for name in names[: len(names) - is_same] if name in lacking]:
            raise AbsentError(f"no institution has the name or spelling {unknown[0][:200]!r}")
        counted = f"counted {some_names(names[:-1])} as {names[-1]}"
        sentence = counted if is_same else f"parted {' from '.join(names)}"
        return Draft("institutions", {"is_same": is_same, "names": names, "sentence": sentence})
