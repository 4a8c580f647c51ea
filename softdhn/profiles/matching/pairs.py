"""The user's tables of pairs of a new paper and a reviewer, to forbid or to fix."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from softdhn.data.notes import some_names
from softdhn.data.tables.table import Table, column_key, likeness
from softdhn.data.tables.table_files import is_parquet, read_grid, read_table
from softdhn.errors import InputError, warn
from softdhn.importers.bibliography.people import Match
from softdhn.importers.paper_finder import unguarded
from softdhn.profiles.submissions import Submissions

Pairs: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_PAPER = ("hyperedge", "paper", "submission", "id", "title")
_PERSON = ("vertex", "reviewer", "orcid", "name")


def forbidden_pairs(given: Pairs, new: Submissions, encoding: str) -> np.ndarray:
    """A name that fits several people forbids them all."""
    rows = list(_rows(given, new, encoding))
    if nobody := list(dict.fromkeys(name for _, _, name, found in rows if not found.possible)):
        warn(f"your list of conflicts names people whom the project lacks: {some_names(nobody)}")
    return _array([(paper, vertex) for _, paper, _, found in rows for vertex in found.possible])


def fixed_pairs(given: Pairs, new: Submissions, reviewers: np.ndarray, encoding: str) -> np.ndarray:
    pairs, known = [], set(reviewers.tolist())
    for where, paper, name, found in _rows(given, new, encoding):
        fitting = known.intersection(found.possible if found.sure is None else [found.sure])
        if not fitting:
            raise InputError(f"{where}: {name!r} is none of the reviewers")
        if found.sure is None:
            ids = some_names(new.dataset.vertices[sorted(fitting)].tolist())
            raise InputError(f"{where}: it is unclear who {name!r} is; give an id: {ids}")
        pairs.append((paper, found.sure))
    return _array(pairs)


def _array(pairs: list[tuple[int, int]]) -> np.ndarray:
    return np.unique(np.array(pairs, int).reshape(-1, 2), axis=0)


def _rows(given: Pairs, new: Submissions, encoding: str) -> Iterator[tuple[str, int, str, Match]]:
    table = _table(given, encoding)
    columns = [next(filter(table.__contains__, names), names[0]) for names in (_PAPER, _PERSON)]
    papers, people = (table.ids(name).map(unguarded) for name in columns)
    places: dict[str, list[int]] = {}
    for names in (new.titles, new.ids):
        places |= pd.Series(range(len(new))).groupby(likeness(names)).agg(list).to_dict()
    for row, paper, cell in zip(table.frame.index, papers, people, strict=True):
        found = places.get(likeness(pd.Index([paper]))[0], [])
        found = [new.ids.get_loc(paper)] if paper in new.ids else found
        if len(found) != 1:
            count = "several" if found else "none"
            raise table.error(row, f"{paper!r} is the id or title of {count} of the new papers")
        for name in [cell] if cell in new.dataset.vertices else filter(str.strip, cell.split(";")):
            yield f"{table.origin}, row {row}", found[0], name.strip(), new.people.find(name)


def _table(given: Pairs, encoding: str) -> Table:
    if isinstance(given, pd.DataFrame):
        return Table.from_frame("the table of pairs", given)

    def is_header(row: list[str]) -> bool:
        return all(set(map(column_key, row)).intersection(each) for each in (_PAPER, _PERSON))

    if is_parquet(path := Path(given).expanduser()):
        return read_table(path, [])
    grid = read_grid(path, is_header, encoding)
    return (
        grid.with_header(str(path), None)
        if grid
        else read_table(path, ["paper", "reviewer"], encoding)
    )
