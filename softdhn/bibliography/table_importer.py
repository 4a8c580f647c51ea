"""Importing any table with one row per group, whose columns the user names.

It lives beside the importer of exports because it points out a database's export, reads that
database's quirks, and follows links as it follows references.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from softdhn.bibliography.formats.dialects import PLAIN, dialect_of
from softdhn.bibliography.formats.fields import FieldReader
from softdhn.bibliography.identifiers import database_ids_in, dois_in
from softdhn.bibliography.paper_finder import Citable, ReferenceIndex
from softdhn.bibliography.records import Row
from softdhn.bibliography.table_cells import (
    PLACEHOLDER,
    link_entries,
    list_entries,
    read_clean_table,
    require_no_lists,
    topic_separator,
    unify_ids,
)
from softdhn.bibliography.topics import keep_commonest, merge_spellings, with_topics
from softdhn.data.accidents import Accidents
from softdhn.data.accidents.columns import is_an_id, require_one_unit
from softdhn.data.accidents.labels import read_labels
from softdhn.data.assembly import DatasetFrames
from softdhn.data.attributes import NEVER_FEATURES, note_markers
from softdhn.data.card import Card
from softdhn.data.importers.groups import GroupTables
from softdhn.data.tables.cells import (
    Decimal,
    column_key,
    is_among,
    join_texts,
    match_spellings,
)
from softdhn.data.tables.table import Table
from softdhn.data.weights import with_weights_in
from softdhn.utils.errors import InputError, note_count, some_names

DEFAULT_SEPARATOR = ";"
# A column that names the hyperedges, where no option names one.
_TITLES = ("title", "paper title", "article title", "document title", "ti")


@dataclass(frozen=True)
class Columns:
    """The column of the table that plays each part."""

    members: str
    hyperedge: str | None = None
    links: str | None = None
    topic: str | None = None
    name: str | None = None
    text: Sequence[str] = ()
    features: Sequence[str] = ()

    def named(self) -> list[str]:
        single = (self.hyperedge, self.members, self.links, self.topic, self.name)
        return [name for name in (*single, *self.text, *self.features) if name]


def import_table(
    sources: Sequence[Path],
    columns: Columns,
    labels: Path | None = None,
    separator: str | None = None,
    topic_mark: str | None = None,
    top_topics: int | None = None,
    min_hyperedges: int = 1,
    encoding: str = "utf-8",
    decimal: Decimal | None = None,
    as_written: Sequence[str] = (),
) -> DatasetFrames:
    """Reads tables. Rows with one id are one hyperedge, with the members, links and topics of all.

    Args:
        separator: Of the members in a cell. Default: a semicolon.
        topic_mark: What separates the topics in a cell, or "" for nothing. Default: as they show.
    """
    _check_options(columns, separator, top_topics)
    notes: list[str] = []
    accidents = Accidents(Card(as_written=list(as_written)), notes)
    tables = [
        read_clean_table(path, columns.named(), encoding, decimal, accidents) for path in sources
    ]
    rows = _Rows(tables, _row_ids(tables, columns.hyperedge, notes))
    hyperedges = _merge_rows(rows, columns, accidents)
    members = _read_members(rows, columns.members, separator, notes)
    separator = separator or DEFAULT_SEPARATOR
    links = rows.entries(link_entries, columns.links, separator, ["source", "target"])
    links["target"] = _match_targets(links["target"], rows, notes)

    if columns.topic:
        mark = topic_mark
        if mark is None:
            mark = topic_separator(tables, columns.topic, separator, notes)
        topics = rows.entries(list_entries, columns.topic, mark, ["hyperedge", "topic"])
        topics = keep_commonest(merge_spellings(topics, notes), top_topics, notes)
        hyperedges = with_topics(hyperedges, topics, notes)
        if topic_mark is not None:  # the user has said what is a list
            names = topics["topic"].drop_duplicates().sort_values()
            accidents.take_as_meant(names[names.str.contains("[;,|]")])
    if unread := tables[0].columns_besides(*columns.named(), *_TITLES):
        notes.append(f"columns that no option names, ignored: {some_names(unread)}")

    groups = GroupTables(hyperedges, members, links, notes)
    groups.note_sizes()
    groups = groups.with_regular_members(min_hyperedges)
    description = f"Imported from {', '.join(path.name for path in sources)}"
    is_named = "name" in hyperedges and "name" not in columns.features
    result = groups.to_frames(description, displayed=["name"] if is_named else [])
    if labels:
        vertices = pd.Index(members["vertex"].unique())
        known = read_labels(labels, vertices, encoding, decimal, accidents)
        result.frames["labels"] = known[is_among(known["vertex"], groups.members["vertex"])]
    card = result.card.model_copy(update={"as_written": accidents.card.as_written})
    if "weight" in map(column_key, columns.features):  # the user has called it a feature
        card = with_weights_in(card)
    return result._replace(card=card)


class _Rows(NamedTuple):
    """The tables, and for each the id of every row."""

    tables: list[Table]
    ids: list[pd.Series]

    def by_table(self) -> Iterator[tuple[Table, pd.Series]]:
        return zip(self.tables, self.ids, strict=True)

    def entries(
        self, read: Callable[..., pd.DataFrame], column: str | None, mark: str, names: list[str]
    ) -> pd.DataFrame:
        """Each entry that `read` finds in a column, beside its row's id, under two `names`."""
        if column is None:
            return pd.DataFrame({name: [] for name in names}, dtype=str)
        pieces = [read(table, ids, column, mark) for table, ids in self.by_table()]
        return pd.concat(pieces, ignore_index=True).set_axis(names, axis=1)


def _read_members(
    rows: _Rows, column: str, separator: str | None, notes: list[str]
) -> pd.DataFrame:
    mark = separator or DEFAULT_SEPARATOR
    members = rows.entries(list_entries, column, mark, ["hyperedge", "vertex"])
    members["vertex"] = unify_ids(members["vertex"], "members", notes)
    if members.empty:
        raise InputError(f"the column {column!r} names no member")
    if members["hyperedge"].is_unique:
        if separator is None:
            require_no_lists(members["vertex"], column)
        notes.append(f"no cell of {column!r} lists two members by {mark!r}; see --separator")
    return members


def _check_options(columns: Columns, separator: str | None, top_topics: int | None) -> None:
    if top_topics and not columns.topic:
        raise InputError("--top-topics needs --topic, the column of the topics")
    if separator == "":
        raise InputError("the list separator is empty")
    if columns.links and not columns.hyperedge:
        raise InputError("--links needs --hyperedge, the column of the ids that links refer to")
    inputs = set(map(column_key, [*columns.text, *columns.features]))
    if columns.topic and column_key(columns.topic) in inputs:
        raise InputError(f"{columns.topic!r} is the topic, so as an input it gives the answer away")
    reserved = ["hyperedge", *NEVER_FEATURES]
    if columns.name:
        reserved.append("name")
    for name in columns.features:
        if column_key(name) in reserved:
            raise InputError(f"a feature cannot be named {name!r}; rename that column")


def _row_ids(tables: list[Table], column: str | None, notes: list[str]) -> list[pd.Series]:
    """For each table, the id of each row. A row with none gets one such as "row 1.7"."""
    by_table = []
    for number, table in enumerate(tables, 1):
        numbered = [f"row {number}.{k}" for k in range(1, len(table) + 1)]
        ids = pd.Series(numbered, table.frame.index, dtype=str)
        if column:
            blank = table.text(column).isna().sum()
            note_count(notes, blank, f"rows with no id, given a number, in {table.origin}")
            ids = table.text(column).fillna(ids)
        by_table.append(ids)
    unified = unify_ids(pd.concat(by_table, ignore_index=True), "ids", notes).array
    starts = accumulate(map(len, by_table), initial=0)
    return [
        pd.Series(unified[start : start + len(ids)], ids.index)
        for start, ids in zip(starts, by_table, strict=False)
    ]


def _merge_rows(given: _Rows, columns: Columns, accidents: Accidents) -> pd.DataFrame:
    """The hyperedges table. Rows with one id join their texts, and else the first counts."""
    rows = pd.concat(
        [_row_attributes(table, ids, columns, accidents) for table, ids in given.by_table()]
    )
    hyperedges = rows.groupby("hyperedge", as_index=False).first()
    for name in columns.features:
        if is_an_id(name, hyperedges[name].to_numpy()):
            accidents.stop(name, f"the column {name!r} holds ids", "Take it out of --features")
        differing = (rows.groupby("hyperedge")[name].nunique() > 1).sum()
        what = f"hyperedges whose rows differ in {name!r}, of which the first counts"
        note_count(accidents.notes, differing, what)
    if columns.text and len(hyperedges) < len(rows):
        texts = rows.dropna(subset="text").drop_duplicates(["hyperedge", "text"])
        joined = texts.groupby("hyperedge")["text"].agg(" ".join)
        hyperedges["text"] = hyperedges["hyperedge"].map(joined)
    note_count(accidents.notes, len(rows) - len(hyperedges), "rows whose id came before, merged")
    return hyperedges


def _row_attributes(
    table: Table, ids: pd.Series, columns: Columns, accidents: Accidents
) -> pd.DataFrame:
    """Each row's features, `name`, `text` and `hyperedge`."""
    numbers = table.numbers(columns.features, markers_are_blank=True)
    for feature, values in zip(columns.features, numbers.T, strict=True):
        require_one_unit(table, feature, values, accidents)
    frame = pd.DataFrame(numbers, ids.index, list(columns.features))
    note_markers(table, columns.features, accidents.notes)
    title = columns.name or next(filter(table.has_text, _TITLES), None)
    if title and "name" not in map(column_key, frame):
        frame["name"] = table.text(title)
    if columns.text:
        texts = (table.text(name).str.replace(PLACEHOLDER, "", regex=True) for name in columns.text)
        frame["text"] = join_texts(texts).replace("", None)
    return frame.assign(hyperedge=ids)


def _match_targets(targets: pd.Series, rows: _Rows, notes: list[str]) -> pd.Series:
    """Each link's target as the id of the row that it means. One that means none stays as it is."""
    known = pd.concat(rows.ids)
    targets = match_spellings(targets, known)
    unknown = targets[~is_among(targets, known)]
    if unknown.empty:
        return targets
    papers = {
        paper.hyperedge: paper for table, ids in rows.by_table() for paper in _citable(table, ids)
    }
    index = ReferenceIndex(papers.values())
    found = pd.Series(map(index.find, unknown), unknown.index, dtype=str).dropna()
    notes += [f"links matched by {way}: {count:,}" for way, count in index.matched.items()]
    if len(unknown) == len(targets) and found.empty:
        raise InputError(
            f"no link leads to a row of the table; the first is {unknown.iloc[0][:80]!r}. "
            "--hyperedge must name the ids that links use. If all lead outside the table, "
            "leave out --links"
        )
    return found.reindex(targets.index).fillna(targets)


def _citable(table: Table, ids: pd.Series) -> Iterator[Citable]:
    """The rows as papers, from the columns that have a usual name, such as DOI, Title and Year."""
    header = {column_key(name) for name in table.frame if table.has_one(name)}
    fields = FieldReader(dialect_of(header) or PLAIN, None, Counter())
    wanted = filter(table.has_text, header & fields.citing_columns())
    columns = {name: table.text(name).fillna("") for name in wanted}
    for hyperedge, *cells in zip(ids, *columns.values(), strict=True):
        record = fields.record(Row("", dict(zip(columns, cells, strict=True))))
        names = [record.doi, *record.ids.values()]
        names += [*dois_in(hyperedge), *database_ids_in(hyperedge).values()]
        facts = (record.title, record.surname, record.year, record.volume, record.page)
        yield Citable(hyperedge, list(filter(None, names)), *facts)
