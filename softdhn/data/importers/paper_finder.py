"""The paper that a user means by an id, a DOI or a title."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from softdhn.data.importers.identifiers import DOI, database_ids_in, dois_in, letters
from softdhn.data.importers.references import DISTINCT_TITLE, Citable, main_title

# The ids that the importers make up for a paper that has none.
_MADE_UP = {"row": re.compile(r"row \d+\.\d+"), "digest": re.compile(r"paper-[0-9a-f]{12}")}


class Finder:
    """The hyperedges that a cell names."""

    def __init__(self, papers: Iterable[Citable]) -> None:
        self._papers = {paper.hyperedge: paper._replace(ids=list(paper.ids)) for paper in papers}
        self._by_id: dict[str, set[str]] = defaultdict(set)
        self._by_title: dict[bytes, set[str]] = defaultdict(set)
        for paper in self._papers.values():
            for name in (paper.hyperedge, *paper.ids, *dois_in(paper.hyperedge)):
                self._by_id[name.casefold()].add(paper.hyperedge)
            for title in filter(None, {letters(paper.title), letters(main_title(paper.title))}):
                self._by_title[title].add(paper.hyperedge)

    def find(self, cell: str) -> list[str]:
        if exact := [name for name in (cell, unguarded(cell)) if name in self._papers]:
            return exact[:1]
        cell = unguarded(cell)
        number = cell.removesuffix(".0")  # as pandas writes a whole number
        for name in (*_ids_in(cell), number, f"PMID:{number}"):
            if len(found := self._by_id.get(name.casefold(), set())) == 1:
                return list(found)
        # Two versions of a paper have one topic, but two editorials need not.
        found = self._by_title.get(title := letters(cell), set())
        return sorted(found) if len(found) == 1 or len(title) >= DISTINCT_TITLE else []

    def find_titled(self, names: Sequence[str], title: str) -> list[str]:
        """By the first of `names` that fits, or else the title. All may be an older export's."""
        found = next(filter(None, map(self.find, names)), [])
        if not title or (found and found[0] in self._by_title.get(letters(title), ())):
            return found
        titled = self.find(title)
        if found:
            # Rows are numbered anew in each export, and other ids than a database's may be.
            kind, is_anothers = id_kind(names[0]), titled or letters(title) in self._by_title
            is_renumbered = kind == "row" or (kind == "own" and is_anothers and found == names[:1])
            return titled if is_renumbered and self._papers[found[0]].title else found
        ids = [each for name in names for each in _ids_in(name) if is_lasting(each)]
        if ids and len(letters(title)) < DISTINCT_TITLE:
            titled = [each for each in titled if not _kinds(ids) & _kinds(self._ids(each))]
        return [each for each in titled if not ids_differ(ids, self._ids(each))]

    def _ids(self, hyperedge: str) -> list[str]:
        return [hyperedge, *self._papers[hyperedge].ids]


@lru_cache(maxsize=2**16)
def id_kind(name: str) -> str:
    """It is "doi", a database, "digest", "row", or "own" for any other."""
    if DOI.fullmatch(name):
        return "doi"
    made_up = (kind for kind, pattern in _MADE_UP.items() if pattern.fullmatch(name))
    databases = (kind for kind, found in database_ids_in(name).items() if found == name)
    return next(made_up, None) or next(databases, "own")


def is_lasting(name: str) -> bool:
    """Whether an id means the same paper in every export."""
    return id_kind(name) not in ("own", "row")


def ids_differ(ones: Iterable[str], others: Iterable[str]) -> bool:
    """Whether both have a DOI, or an id of the same database, and not the same one."""
    ones, others = ({name.casefold(): id_kind(name) for name in each} for each in (ones, others))
    agreed = {ones[name] for name in ones.keys() & others.keys()}
    return bool(set(ones.values()) & set(others.values()) - agreed - {"own", "row", "digest"})


def unguarded(cell: str) -> str:
    """Our CSV files put an apostrophe before text that a spreadsheet would run."""
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell


def _ids_in(cell: str) -> list[str]:
    return [cell, *dois_in(cell), *database_ids_in(cell).values()]


def _kinds(names: Iterable[str]) -> set[str]:
    return set(map(id_kind, names))
