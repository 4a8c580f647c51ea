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
from softdhn.importers.paper_finder import Finder, unguarded
from softdhn.importers.references import Citable

# In the order in which they are tried. Each may hold an id, a DOI or a title.
NAMING_COLUMNS = ("hyperedge", "eid", "ut", "pmid", "doi", "id", "name", "title")

_Given = tuple[str, str, str, int]


class TopicRow(NamedTuple):
    """`name` is the first cell that names its paper, and `hyperedges` are those that it fits."""

    number: int
    name: str
    title: str
    topics: tuple[str, ...]
    hyperedges: list[str]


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
    """Rows with a blank topic are skipped."""
    finder = Finder(papers)
    matched: dict[str, list[_Given]] = {}
    unmatched = []
    for path in files:
        found: dict[str, list[_Given]] = defaultdict(list)
        for row in topic_rows(read_topic_table(path, encoding), finder):
            listed = [(topic, str(path), row.number) for topic in row.topics]
            for hyperedge in row.hyperedges if listed else []:
                found[hyperedge] += [(hyperedge, *each) for each in listed]
            if not row.hyperedges:
                unmatched += [(row.name, *each) for each in listed]
        matched |= found
    return GivenTopics(
        _frame([row for rows in matched.values() for row in rows]), _frame(unmatched)
    )


def topic_rows(table: Table, finder: Finder) -> list[TopicRow]:
    """A cell may list several topics, by semicolons."""
    columns = _naming_columns(table, finder)
    titles = columns.pop("title", pd.Series("", table.frame.index))
    rows = zip(
        table.frame.index, table.text("topic").fillna(""), titles, *columns.values(), strict=True
    )
    return [
        TopicRow(
            number,
            unguarded(next(filter(None, [*names, title]), "")),
            unguarded(title),
            tuple(filter(None, (unguarded(each.strip()) for each in cell.split(";")))),
            finder.find_titled(list(filter(None, names)), title),
        )
        for number, cell, title, *names in rows
    ]


def _naming_columns(table: Table, finder: Finder) -> dict[str, pd.Series]:
    """An `id` that another column contradicts is the user's own numbering, and names nothing."""
    columns = {name: table.text(name).fillna("") for name in NAMING_COLUMNS if name in table}
    others = {name: column for name, column in columns.items() if name != "id"}
    if "id" in columns and others:
        for own, *cells in zip(columns["id"], *others.values(), strict=True):
            meant = (finder.find(cell) for cell in cells if cell)
            if (found := finder.find(own)) and any(each and found[0] not in each for each in meant):
                return others
    return columns


def read_topic_table(path: Path, encoding: str) -> Table:
    def is_header(row: list[str]) -> bool:
        names = set(map(column_key, row))
        return "topic" in names and not names.isdisjoint(NAMING_COLUMNS)

    if path.suffix.lower() == ".parquet":
        return read_table(path, ["hyperedge", "topic"], encoding)
    if grid := read_grid(path, is_header, encoding):
        return grid.with_header(str(path), None)
    return read_table(path, ["hyperedge", "topic"], encoding)  # says what is missing


def _frame(rows: list[_Given]) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=["hyperedge", "topic", "file", "row"])
    return frame.astype({"hyperedge": str, "topic": str, "file": str, "row": int})
