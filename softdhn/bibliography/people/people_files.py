"""The file of `--people`, in which a user says who is the same person and who is not."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary, proxy

import numpy as np

from softdhn.bibliography.names import author
from softdhn.bibliography.people.corrections import Correction, Holders
from softdhn.bibliography.people.index import PeopleIndex
from softdhn.data.dataset import Dataset
from softdhn.data.importers.paper_finder import Finder, unguarded
from softdhn.data.importers.topic_files import citable_hyperedges
from softdhn.data.notes import some_names
from softdhn.data.tables.table import Table, column_key
from softdhn.data.tables.table_files import is_parquet, read_grid, read_table
from softdhn.utils.errors import InputError, warn

# Other columns that may name the two. The last are those of VOSviewer's thesaurus files.
_PAIRS = (("name", "same as"), ("label", "replace by"))
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "1.0", "x", "same"), True)
_ANSWERS |= dict.fromkeys(("no", "n", "false", "0", "0.0", "different"), False)


class PeopleRow(NamedTuple):
    """With `papers`, it is about `person` on those alone; with no `other`, about their rest."""

    is_same: bool
    person: str
    other: str = ""
    papers: str = ""
    where: str = ""  # "people.csv, row 3"


def read_people(path: Path, encoding: str = "utf-8", first: str = "person") -> list[PeopleRow]:
    """A row whose `same` is blank is not yet decided. With no such column, each row is a join."""
    pairs = [(first, "other"), *_PAIRS]
    table = _table(path, encoding, pairs)
    person, other = next((pair for pair in pairs if all(c in table for c in pair)), pairs[0])
    papers = "papers" if "papers" in table else "paper"
    columns = [
        table.text(name).fillna("").map(unguarded) if name in table else [absent] * len(table)
        for name, absent in (("same", "yes"), (person, ""), (other, ""), (papers, ""))
    ]
    rows = []
    for number, answer, one, second, listed in zip(table.frame.index, *columns, strict=True):
        if not answer:
            continue
        if (is_same := _ANSWERS.get(answer.casefold().rstrip("."))) is None:
            raise table.error(number, f"`same` is yes, no or blank; got {answer[:80]!r}")
        if not (one and (second or listed)):
            raise table.error(number, f"give `{person}`, and `{other}` or `papers`")
        rows.append(PeopleRow(is_same, one, second, listed, f"{path}, row {number}"))
    return rows


def _table(path: Path, encoding: str, pairs: list[tuple[str, str]]) -> Table:
    def is_header(row: list[str]) -> bool:
        names = set(map(column_key, row))
        return any(map(names.issuperset, (*pairs, (pairs[0][0], "same"))))

    grid = None if is_parquet(path) else read_grid(path, is_header, encoding)
    return grid.with_header(str(path), None) if grid else read_table(path, pairs[0], encoding)


def correction_of(row: PeopleRow, dataset: Dataset) -> Correction:
    """An `InputError` says which cell fits nobody, or several people."""
    return _located(row, dataset, Holders(dataset))


def corrections_of(rows: Iterable[PeopleRow], dataset: Dataset) -> list[Correction]:
    """Each row sees what those before it did. A file may serve several exports, so a row about
    a person or paper that this one lacks changes nothing, and gets only a warning."""
    holders, corrections, absent = Holders(dataset), [], []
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


_INDICES: WeakKeyDictionary[Dataset, tuple[PeopleIndex, Finder]] = WeakKeyDictionary()


def _located(row: PeopleRow, dataset: Dataset, holders: Holders) -> Correction:
    if dataset not in _INDICES:
        _INDICES[dataset] = PeopleIndex(proxy(dataset)), Finder(citable_hyperedges(dataset))
    try:
        return _correction(row, dataset, holders)
    except InputError as error:
        raise type(error)(f"{row.where}: {error}" if row.where else str(error)) from error


def _correction(row: PeopleRow, dataset: Dataset, holders: Holders) -> Correction:
    vertices, papers = holders.numbers, dataset.memberships["hyperedge"].to_numpy()
    _require_no_typo(row, dataset)
    named = _rows(row.person, dataset, holders)
    if row.papers:
        meant = _papers(row.papers, dataset)
        if missing := set(meant) - set(papers[named]):
            title = dataset.hyperedge_names[min(missing)]
            raise InputError(f"{row.person!r} is no author of {title[:80]!r}")
        named = named[np.isin(papers[named], meant)]
    others = _rows(row.other, dataset, holders) if row.other else holders.rows_of(vertices[named])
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


def _rows(text: str, dataset: Dataset, holders: Holders) -> np.ndarray:
    """An id means all of a person's papers, and a name those on which it is spelled so."""
    if text in holders.ids and len(rows := holders.rows_of([holders.ids.index(text)])):
        return rows
    members, match = dataset.memberships, _INDICES[dataset][0].find(text)
    rows = np.flatnonzero(members["vertex"].isin(match.possible))
    if text not in dataset.vertices and "spelling" in members and (named := author(text)):
        spellings = members["spelling"].iloc[rows].fillna("").map(author)
        is_spelled = [each is not None and each.key == named.key for each in spellings]
        if any(is_spelled):
            return rows[is_spelled]
    if match.sure is not None:
        return np.flatnonzero(members["vertex"] == match.sure)
    if not match.possible:
        raise AbsentError(f"nobody has the id or name {text[:80]!r}")
    ids = some_names(list(map(repr, dataset.vertices[match.possible])))
    raise InputError(f"{text[:80]!r} fits several people; give one of their ids: {ids}")


def _papers(cell: str, dataset: Dataset) -> list[int]:
    """A title or a DOI may hold a semicolon, so it is only a second choice of separator."""
    found, finder = list[int](), _INDICES[dataset][1]
    for entry in filter(None, map(str.strip, cell.split("|"))):
        pieces = [finder.find(piece.strip()) for piece in entry.split(";") if piece.strip()]
        if not (ids := list(chain(*pieces)) if all(pieces) else finder.find(entry)):
            raise AbsentError(f"no paper has the id, DOI or title {entry[:80]!r}")
        found += map(dataset.hyperedges.get_loc, ids)
    return found
