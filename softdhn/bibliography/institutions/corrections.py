"""The user's word on which institutions are one, and which are not."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from softdhn.bibliography.institutions.locating import (
    SPELLINGS,
    STANDS_FOR,
    fit_for_a_cell,
    spelling_pairs,
)
from softdhn.bibliography.thesaurus import read_people
from softdhn.data.attributes import join_cells
from softdhn.data.dataset import Dataset
from softdhn.data.tables.cells import normalise_spelling, spelling_key

Decision = tuple[bool, Sequence[str]]  # whether they are the same, and names or spellings


def read_institutions(file: Path, encoding: str = "utf-8") -> list[Decision]:
    """The decisions in a table like that of `--people`. The first name counts as the second."""
    rows = read_people(file, encoding, first="institution")
    return [(row.is_same, list(filter(None, (row.person, row.other)))) for row in rows]


def correct_institutions(dataset: Dataset, decisions: Iterable[Decision]) -> Dataset:
    """The dataset with the decisions applied in order. One about unknown names does nothing.

    Names that are the same become the last of them, which may be a new one. Otherwise each spelling
    leaves the institution that is named with it or, if it stands alone, any.
    """
    decisions = list(decisions)
    if not decisions:
        return dataset
    decided = _Renaming(dataset, decisions).table()
    return replace(
        dataset,
        hyperedge_details=_renamed(dataset.hyperedge_details, decided),
        member_details=_renamed(dataset.member_details, decided),
    )


def unknown_institutions(dataset: Dataset, decisions: Iterable[Decision]) -> list[str]:
    """The names in the decisions that are neither an institution's nor a spelling of one."""
    return list(dict.fromkeys(_Renaming(dataset, decisions).unknown))


class _Renaming:
    """The institution of each imported pair of spelling and institution, as decisions change it."""

    def __init__(self, dataset: Dataset, decisions: Iterable[Decision]) -> None:
        sides = (dataset.hyperedge_details, dataset.member_details)
        self._pairs = pd.concat(map(_pairs, sides)).drop_duplicates(ignore_index=True)
        self._names = self._pairs["institution"].to_numpy(object, copy=True)
        # Names are compared by their `spelling_key`.
        self._spellings = spelling_key(self._pairs["spelling"]).to_numpy()
        self._imported = spelling_key(self._pairs["institution"]).to_numpy()
        self._current = self._imported.copy()
        self.unknown: list[str] = []
        for is_same, given in decisions:
            self._apply(is_same, [fit_for_a_cell(name) for name in given])

    def table(self) -> pd.DataFrame:
        """Each `spelling` and `institution`, with what it is `now`."""
        return self._pairs.assign(now=pd.array(self._names, dtype=str))

    def _apply(self, is_same: bool, names: list[str]) -> None:
        keys = list(map(normalise_spelling, names))
        meant = list(map(self._rows_named, keys))
        unknown = [name for name, rows in zip(names, meant, strict=True) if not rows.any()]
        if is_same:
            self._join(meant, names[-1])
            self.unknown += [name for name in unknown if name != names[-1]]  # that one may be new
        else:
            self._part(keys)
            self.unknown += unknown

    def _rows_named(self, key: str) -> np.ndarray:
        """The rows of the institution with that name, or else of that spelling."""
        # A name that an earlier decision replaced still means its institution.
        named = self._current == key if key in self._current else self._imported == key
        rows = np.isin(self._current, self._current[named])
        return rows if rows.any() else self._spellings == key

    def _join(self, meant: list[np.ndarray], last_name: str) -> None:
        name = self._names[meant[-1]][0] if meant[-1].any() else last_name
        rows = np.any(meant, axis=0)
        self._names[rows] = name
        self._current[rows] = normalise_spelling(name)

    def _part(self, keys: list[str]) -> None:
        """Gives each named institution or spelling its own name back."""
        is_in_named = np.isin(self._current, keys)
        may_leave = is_in_named if is_in_named.any() and len(keys) > 1 else True
        for column, own in (("institution", self._imported), ("spelling", self._spellings)):
            rows = np.isin(own, keys) & (own != self._current) & may_leave
            self._names[rows] = self._pairs[column][rows]
            self._current[rows] = own[rows]
            may_leave = may_leave & ~rows


def _pairs(details: pd.DataFrame) -> pd.DataFrame:
    """A table's spellings and institutions. One that the user made may have only institutions."""
    return spelling_pairs(details.get(SPELLINGS, details.get("institutions")))


def _renamed(details: pd.DataFrame, decided: pd.DataFrame) -> pd.DataFrame:
    if "institutions" not in details:
        return details
    pairs = _pairs(details.reset_index(drop=True))
    pairs = pairs.reset_index(names="row").merge(decided, how="left").set_index("row")
    entries = {
        "institutions": pairs["now"],
        SPELLINGS: pairs["spelling"] + STANDS_FOR + pairs["now"],
    }
    return details.assign(
        **{name: join_cells(own, len(details)).array for name, own in entries.items()}
    )
