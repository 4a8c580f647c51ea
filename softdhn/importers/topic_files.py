"""Users' own topics, from tables that name each paper by its id, DOI or title."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from softdhn.data.dataset import Dataset
from softdhn.data.tables.table import Table, column_key
from softdhn.data.tables.table_files import read_grid, read_table
from softdhn.errors import warn
from softdhn.importers.identifiers import database_ids_in, dois_in, letters
from softdhn.importers.references import DISTINCT_TITLE, Citable, main_title

# In the order in which they are tried. Each may hold an id, a DOI or a title.
NAMING_COLUMNS = ("hyperedge", "eid", "ut", "pmid", "doi", "id", "title", "name")

_Given = tuple[str, str, str, int]


class GivenTopics(NamedTuple):
    """Both have the columns `hyperedge`, `topic`, `file` and `row`, and a row for each topic.

    Where files disagree on a hyperedge, the last counts. In `unmatched`, it is as written.
    """

    matched: pd.DataFrame
    unmatched: pd.DataFrame

    def tell(self, notes: list[str]) -> None:
        count = self.matched["hyperedge"].nunique()
        notes.append(f"hyperedges with a topic from --topics: {count:,}")
        for file, rows in self.unmatched.drop_duplicates(["file", "row"]).groupby("file"):
            first = rows.iloc[0]
            warn(
                f"{file}: rows that fit no one hyperedge by id, DOI or title are ignored: "
                f"{len(rows):,}, such as row {first['row']}, {first['hyperedge'][:80]!r}"
            )


def citable_hyperedges(dataset: Dataset) -> list[Citable]:
    """For `read_topics`: by id, by name, and by the other ids that an import kept."""
    details = dataset.hyperedge_details.reindex(columns=["name", "ids"]).astype(str).fillna("")
    return [
        Citable(hyperedge, ids.split(), name)
        for hyperedge, name, ids in zip(
            dataset.hyperedges, details["name"], details["ids"], strict=True
        )
    ]


def read_topics(
    files: Sequence[Path], papers: Iterable[Citable], encoding: str = "utf-8"
) -> GivenTopics:
    """Rows with a blank topic are skipped. A cell may list several topics, by semicolons."""
    finder = _Finder(papers)
    matched: dict[str, list[_Given]] = {}
    unmatched = []
    for path in files:
        table = _read(path, encoding)
        columns = _naming_columns(table, finder)
        found: dict[str, list[_Given]] = defaultdict(list)
        for row, cell, *names in zip(
            table.frame.index, table.text("topic").fillna(""), *columns, strict=True
        ):
            topics = filter(None, map(str.strip, _unguarded(cell).split(";")))
            if listed := [(topic, str(path), row) for topic in topics]:
                hyperedges = next(filter(None, map(finder.find, filter(None, names))), [])
                for hyperedge in hyperedges:
                    found[hyperedge] += [(hyperedge, *each) for each in listed]
                if not hyperedges:
                    unmatched += [(next(filter(None, names), ""), *each) for each in listed]
        matched |= found
    return GivenTopics(
        _frame([row for rows in matched.values() for row in rows]), _frame(unmatched)
    )


class _Finder:
    """The hyperedges that a cell names."""

    def __init__(self, papers: Iterable[Citable]) -> None:
        self._exact: set[str] = set()
        self._by_id: dict[str, set[str]] = defaultdict(set)
        self._by_title: dict[bytes, set[str]] = defaultdict(set)
        for paper in papers:
            self._exact.add(paper.hyperedge)
            for name in (paper.hyperedge, *paper.ids, *dois_in(paper.hyperedge)):
                self._by_id[name.casefold()].add(paper.hyperedge)
            for title in filter(None, {letters(paper.title), letters(main_title(paper.title))}):
                self._by_title[title].add(paper.hyperedge)

    def find(self, cell: str) -> list[str]:
        if exact := [name for name in (cell, _unguarded(cell)) if name in self._exact]:
            return exact[:1]
        cell = _unguarded(cell)
        number = cell.removesuffix(".0")  # as pandas writes a whole number
        for name in (
            cell,
            *dois_in(cell),
            *database_ids_in(cell).values(),
            number,
            f"PMID:{number}",
        ):
            if len(found := self._by_id.get(name.casefold(), set())) == 1:
                return list(found)
        # Two versions of a paper have one topic, but two editorials need not.
        found = self._by_title.get(title := letters(cell), set())
        return sorted(found) if len(found) == 1 or len(title) >= DISTINCT_TITLE else []


def _naming_columns(table: Table, finder: _Finder) -> list[pd.Series]:
    """An `id` that another column contradicts is the user's own numbering, and names nothing."""
    columns = {name: table.text(name).fillna("") for name in NAMING_COLUMNS if name in table}
    others = [column for name, column in columns.items() if name != "id"]
    if "id" in columns and others:
        for own, *cells in zip(columns["id"], *others, strict=True):
            meant = (finder.find(cell) for cell in cells if cell)
            if (found := finder.find(own)) and any(each and found[0] not in each for each in meant):
                return others
    return list(columns.values())


def _read(path: Path, encoding: str) -> Table:
    def is_header(row: list[str]) -> bool:
        names = set(map(column_key, row))
        return "topic" in names and not names.isdisjoint(NAMING_COLUMNS)

    if path.suffix.lower() == ".parquet":
        return read_table(path, ["hyperedge", "topic"], encoding)
    if grid := read_grid(path, is_header, encoding):
        return grid.with_header(str(path), None)
    return read_table(path, ["hyperedge", "topic"], encoding)  # says what is missing


def _unguarded(cell: str) -> str:
    """Our CSV files put an apostrophe before text that a spreadsheet would run."""
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell


def _frame(rows: list[_Given]) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=["hyperedge", "topic", "file", "row"])
    return frame.astype({"hyperedge": str, "topic": str, "file": str, "row": int})
