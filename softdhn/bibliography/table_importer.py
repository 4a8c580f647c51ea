"""A table with one row per group, whose columns the user names."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from pathlib import Path

import pandas as pd

from softdhn.bibliography.formats.dialects import PLAIN, dialect_of
from softdhn.bibliography.formats.fields import Fields
from softdhn.bibliography.identifiers import database_ids_in, dois_in
from softdhn.bibliography.paper_finder import Citable, ReferenceIndex
from softdhn.bibliography.records import Row
from softdhn.bibliography.table_cells import (
    PLACEHOLDER,
    link_entries,
    list_entries,
    one_id_each,
    read_clean_table,
    require_no_lists,
    topic_separator,
)
from softdhn.bibliography.topics import keep_commonest, merge_spellings, with_topics
from softdhn.data.accidents import Accidents
from softdhn.data.accidents.columns import is_an_id, require_one_unit
from softdhn.data.accidents.labels import read_labels
from softdhn.data.assembly import DatasetFrames
from softdhn.data.attributes import NEVER_FEATURES
from softdhn.data.card import Card
from softdhn.data.importers.groups import GroupTables
from softdhn.data.tables.cells import Decimal, column_key, holds_lists, is_among, match_spellings
from softdhn.data.tables.table import Table
from softdhn.utils.errors import InputError, note_count, some_names

_TITLES = ("title", "paper title", "article title", "document title", "ti")


@dataclass(frozen=True)
class Columns:
    """The column that plays each part."""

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
    """Rows with the same id are one hyperedge, with the members, links and topics of them all.

    Args:
        separator: Of the members in a cell. Default: a semicolon.
        topic_mark: What separates the topics in a cell, or "" for nothing. Default: as they show.
    """
    _check(columns, separator, top_topics)
    is_separator_given, separator = separator is not None, separator or ";"
    notes: list[str] = []
    accidents = Accidents(Card(as_written=list(as_written)), notes)
    # A weight that the user calls a feature is one.
    accidents.take_as_meant(name for name in columns.features if column_key(name) == "weight")
    tables = [read_clean_table(p, columns.named(), encoding, decimal, accidents) for p in sources]
    ids = _ids(tables, columns.hyperedge, notes)

    def pairs(read: Callable[..., pd.DataFrame], column: str | None, mark: str) -> pd.DataFrame:
        if column is None:
            return pd.DataFrame({"id": [], "entry": []}, dtype=str)
        each = [read(table, own, column, mark) for table, own in zip(tables, ids, strict=True)]
        return pd.concat(each, ignore_index=True)

    hyperedges = _hyperedges(tables, ids, columns, accidents)
    members = pairs(list_entries, columns.members, separator).set_axis(
        ["hyperedge", "vertex"], axis=1
    )
    members["vertex"] = one_id_each(members["vertex"], "members", notes)
    if members.empty:
        raise InputError(f"the column {columns.members!r} names no member")
    if members["hyperedge"].is_unique:
        if not is_separator_given:
            require_no_lists(members["vertex"], columns.members)
        notes.append(
            f"no cell of {columns.members!r} lists two members by {separator!r}; see --separator"
        )
    links = pairs(link_entries, columns.links, separator).set_axis(["source", "target"], axis=1)
    links["target"] = matched_targets(links["target"], tables, ids, notes)

    if columns.topic:
        is_mark_given = topic_mark is not None
        if topic_mark is None:
            topic_mark = topic_separator(tables, columns.topic, separator, notes)
        topics = pairs(list_entries, columns.topic, topic_mark).set_axis(
            ["hyperedge", "topic"], axis=1
        )
        topics = keep_commonest(merge_spellings(topics, notes), top_topics, notes)
        hyperedges = with_topics(hyperedges, topics, notes)
        if is_mark_given:  # the user has said what is a list
            names = topics["topic"].drop_duplicates().sort_values()
            accidents.take_as_meant(names[names.str.contains("[;,|]")])
    _note_unread(tables[0], columns, notes)
    groups = (
        GroupTables(hyperedges, members, links, notes)
        .counted()
        .with_regular_members(min_hyperedges)
    )
    description = f"Imported from {', '.join(path.name for path in sources)}"
    is_named = "name" in hyperedges and "name" not in columns.features
    source = groups.source(description, displayed=["name"] if is_named else [])
    if labels:
        known = read_labels(
            labels, pd.Index(members["vertex"].unique()), encoding, decimal, accidents
        )
        source.frames["labels"] = known[is_among(known["vertex"], groups.members["vertex"])]
    card = source.card.model_copy(update={"as_written": accidents.card.as_written})
    return source._replace(card=card)


def _note_unread(table: Table, columns: Columns, notes: list[str]) -> None:
    if unread := table.columns_besides(*columns.named(), *_TITLES):
        notes.append(f"columns that no option names, ignored: {some_names(unread)}")


def _check(columns: Columns, separator: str | None, top_topics: int | None) -> None:
    if top_topics and not columns.topic:
        raise InputError("--top-topics needs --topic, the column of the topics")
    if separator == "":
        raise InputError("the list separator is empty")
    if columns.links and not columns.hyperedge:
        raise InputError("--links needs --hyperedge, the column of the ids that links refer to")
    if columns.topic and column_key(columns.topic) in map(
        column_key, [*columns.text, *columns.features]
    ):
        raise InputError(f"{columns.topic!r} is the topic, so as an input it gives the answer away")
    for name in columns.features:
        if column_key(name) in ("hyperedge", *NEVER_FEATURES, *["name"] * bool(columns.name)):
            raise InputError(f"a feature cannot be named {name!r}; rename that column")


def _ids(tables: list[Table], column: str | None, notes: list[str]) -> list[pd.Series]:
    """For each table, the id of each row."""
    each = []
    for number, table in enumerate(tables, 1):
        numbered = [f"row {number}.{k}" for k in range(1, len(table) + 1)]
        ids = pd.Series(numbered, table.frame.index, dtype=str)
        if column:
            blank = table.text(column).isna().sum()
            note_count(notes, blank, f"rows with no id, given a number, in {table.origin}")
            ids = table.text(column).fillna(ids)
        each.append(ids)
    joined = one_id_each(pd.concat(each, ignore_index=True), "ids", notes).array
    ends = list(accumulate(map(len, each), initial=0))
    return [
        pd.Series(joined[at : at + len(own)], own.index)
        for at, own in zip(ends, each, strict=False)
    ]


def _hyperedges(
    tables: list[Table], ids: list[pd.Series], columns: Columns, accidents: Accidents
) -> pd.DataFrame:
    each = zip(tables, ids, strict=True)
    rows = pd.concat([_attributes(table, own, columns, accidents) for table, own in each])
    hyperedges = rows.groupby("hyperedge", as_index=False).first()
    for name in columns.features:
        if is_an_id(name, hyperedges[name].to_numpy()):
            accidents.stop(name, f"the column {name!r} holds ids", "Take it out of --features")
        differing = (rows.groupby("hyperedge")[name].nunique() > 1).sum()
        what = f"hyperedges whose rows differ in {name!r}, of which the first counts"
        note_count(accidents.notes, differing, what)
    if columns.text and len(hyperedges) < len(rows):
        texts = rows.dropna(subset="text").drop_duplicates(["hyperedge", "text"])
        hyperedges["text"] = hyperedges["hyperedge"].map(
            texts.groupby("hyperedge")["text"].agg(" ".join)
        )
    note_count(accidents.notes, len(rows) - len(hyperedges), "rows whose id came before, merged")
    return hyperedges


def _attributes(
    table: Table, ids: pd.Series, columns: Columns, accidents: Accidents
) -> pd.DataFrame:
    numbers = table.numbers(columns.features, markers_are_blank=True)
    for feature, values in zip(columns.features, numbers.T, strict=True):
        require_one_unit(table, feature, values, accidents)
    frame = pd.DataFrame(numbers, ids.index, list(columns.features))
    markers = sum(table.markers(name).sum() for name in columns.features)
    what = f"cells such as NaN, n/a or #DIV/0!, read as blank, in {table.origin}"
    note_count(accidents.notes, markers, what)
    titles = (
        name for name in _TITLES if table.has_one(name) and not holds_lists(table.cells(name))
    )
    if (name := columns.name or next(titles, None)) and "name" not in map(column_key, frame):
        frame["name"] = table.text(name)
    if columns.text:
        texts = (table.text(name).str.replace(PLACEHOLDER, "", regex=True) for name in columns.text)
        joined = reduce(lambda a, b: a + " " + b, (text.fillna("") for text in texts)).str.strip()
        frame["text"] = joined.replace("", None)
    return frame.assign(hyperedge=ids)


def matched_targets(
    targets: pd.Series, tables: Sequence[Table], ids: Sequence[pd.Series], notes: list[str]
) -> pd.Series:
    """Each as the id of the row that it means. One that means none stays as it is."""
    known = pd.concat(ids)
    targets = match_spellings(targets, known)
    if not (others := targets[~is_among(targets, known)]).empty:
        papers = {p.hyperedge: p for pair in zip(tables, ids, strict=True) for p in _papers(*pair)}
        index = ReferenceIndex(papers.values())
        found = pd.Series(map(index.find, others), others.index, dtype=str).dropna()
        targets = found.reindex(targets.index).fillna(targets)
        notes += [f"links matched by {way}: {count:,}" for way, count in index.matched.items()]
        if len(others) == len(targets) and found.empty:
            raise InputError(
                f"no link leads to a row of the table; the first is {others.iloc[0][:80]!r}. "
                "--hyperedge must name the ids that links use. If all lead outside the table, "
                "leave out --links"
            )
    return targets


def _papers(table: Table, ids: pd.Series) -> Iterator[Citable]:
    """From the columns that have a usual name, such as DOI, Title and Year."""
    header = {column_key(name) for name in table.frame if table.has_one(name)}
    fields = Fields(dialect_of(header) or PLAIN, None, Counter())
    wanted = header & fields.citing_columns()
    columns = {
        name: table.text(name).fillna("") for name in wanted if not holds_lists(table.cells(name))
    }
    for hyperedge, *cells in zip(ids, *columns.values(), strict=True):
        r = fields.record(Row("", dict(zip(columns, cells, strict=True))))
        names = [r.doi, *r.ids.values(), *dois_in(hyperedge), *database_ids_in(hyperedge).values()]
        yield Citable(
            hyperedge, list(filter(None, names)), r.title, r.surname, r.year, r.volume, r.page
        )
