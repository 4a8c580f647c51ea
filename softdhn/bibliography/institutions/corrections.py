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
from softdhn.data.tables.cells import spelling_key

Decision = tuple[bool, Sequence[str]]  # whether they are the same, and names or spellings


def read_institutions(file: Path, encoding: str = "utf-8") -> list[Decision]:
    """A table like that of `--people`. The first of two names is counted as the second."""
    rows = read_people(file, encoding, first="institution")
    return [(row.is_same, list(filter(None, (row.person, row.other)))) for row in rows]


def correct_institutions(dataset: Dataset, decisions: Iterable[Decision]) -> Dataset:
    """Decisions count in their order, and wait if the dataset lacks their names.

    Names that are the same become the last of them, which may be a new one. Otherwise each spelling
    leaves the institution that is named with it or, if it stands alone, any.
    """
    if not (decisions := list(decisions)):
        return dataset
    pairs, _ = _decided(dataset, decisions)
    details = {
        side: _renamed(getattr(dataset, side), pairs)
        for side in ("hyperedge_details", "member_details")
    }
    return replace(dataset, **details)


def unknown_institutions(dataset: Dataset, decisions: Iterable[Decision]) -> list[str]:
    """The names in the decisions that are neither an institution's nor a spelling of one."""
    return _decided(dataset, decisions)[1]


def _decided(dataset: Dataset, decisions: Iterable[Decision]) -> tuple[pd.DataFrame, list[str]]:
    """Each `spelling` and `institution` with what it is `now`, and the unknown names."""
    sides = (dataset.hyperedge_details, dataset.member_details)
    pairs = pd.concat(map(_pairs, sides)).drop_duplicates(ignore_index=True)
    now = pairs["institution"].to_numpy(object, copy=True)
    spellings, imported = (
        spelling_key(pairs[side]).to_numpy() for side in ("spelling", "institution")
    )
    current, unknown = imported.copy(), []
    for is_same, given in decisions:
        names = [fit_for_a_cell(name) for name in given]
        keys = spelling_key(pd.Index(names)).tolist()
        # A name that an earlier decision replaced still means its institution.
        meant = [
            np.isin(current, current[current == key if key in current else imported == key])
            for key in keys
        ]
        lacking = [
            name
            for name, key, rows in zip(names, keys, meant, strict=True)
            if not rows.any() and key not in spellings
        ]
        if is_same:
            meant = [r if r.any() else spellings == k for r, k in zip(meant, keys, strict=True)]
            name = now[meant[-1]][0] if meant[-1].any() else names[-1]
            rows = np.any(meant, axis=0)
            now[rows], current[rows] = name, spelling_key(pd.Index([name]))[0]
            unknown += [each for each in lacking if each != names[-1]]
            continue
        homes = np.isin(current, keys) if np.isin(current, keys).any() and len(keys) > 1 else True
        for column, own in (("institution", imported), ("spelling", spellings)):
            rows = np.isin(own, keys) & (own != current) & homes
            now[rows], current[rows] = pairs[column][rows], own[rows]
            homes = homes & ~rows
        unknown += lacking
    return pairs.assign(now=pd.array(now, dtype=str)), list(dict.fromkeys(unknown))


def _pairs(details: pd.DataFrame) -> pd.DataFrame:
    """A folder that the user made may have institutions and no spellings."""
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
