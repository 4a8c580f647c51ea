"""A table with one row per group, as Scopus, Web of Science or a spreadsheet gives it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import pandas as pd

from softdhn.data.assembly import NEVER_FEATURES, Source, note
from softdhn.data.bins import require_few_bins, require_usable_names
from softdhn.data.importers.groups import Groups, is_among
from softdhn.data.labels import one_spelling, read_labels
from softdhn.data.tables.table import Decimal, Table, column_key, holds_lists
from softdhn.data.tables.table_files import read_table
from softdhn.errors import InputError

# What Scopus and Web of Science write where they have nothing.
_PLACEHOLDER = r"(?i)\[(?:no .{1,30} (?:available|found)|anonymous)\]"
_DOI = r"(10\.\d{4,9}/[^\s,\]]+)"


@dataclass(frozen=True)
class Columns:
    members: str
    hyperedge: str | None = None
    links: str | None = None
    topic: str | None = None
    text: Sequence[str] = ()
    features: Sequence[str] = ()

    def named(self) -> list[str]:
        single = (self.hyperedge, self.members, self.links, self.topic)
        return [name for name in (*single, *self.text, *self.features) if name]


def import_table(
    sources: Sequence[Path],
    columns: Columns,
    labels: Path | None = None,
    separator: str = ";",
    min_hyperedges: int = 1,
    encoding: str = "utf-8",
    decimal: Decimal | None = None,
) -> Source:
    """Rows with the same id are one hyperedge, with the members, links and topics of them all."""
    _check(columns, separator)
    notes: list[str] = []
    tables = [read_table(path, columns.named(), encoding, decimal) for path in sources]
    ids = [_ids(table, columns.hyperedge, place, notes) for place, table in enumerate(tables, 1)]

    def listed(column: str | None, key: str, value: str) -> pd.DataFrame:
        pairs = [_listed(*each, column, separator) for each in zip(tables, ids, strict=True)]
        return pd.concat(pairs, ignore_index=True).set_axis([key, value], axis=1)

    rows = pd.concat([_attributes(*each, columns) for each in zip(tables, ids, strict=True)])
    hyperedges = rows.groupby("hyperedge", as_index=False).first()
    if columns.text and len(hyperedges) < len(rows):
        texts = rows.dropna(subset="text").drop_duplicates(["hyperedge", "text"])
        hyperedges["text"] = hyperedges["hyperedge"].map(
            texts.groupby("hyperedge")["text"].agg(" ".join)
        )
    note(notes, len(rows) - len(hyperedges), "rows whose id came before, merged")
    members = listed(columns.members, "hyperedge", "vertex")
    if members.empty:
        raise InputError(f"the column {columns.members!r} names no member")
    if members["hyperedge"].is_unique:
        notes.append(
            f"no cell of {columns.members!r} lists two members by {separator!r}; see --separator"
        )
    links = listed(columns.links, "source", "target")
    links["target"] = _matched(links["target"], hyperedges["hyperedge"], notes)
    groups = (
        Groups(hyperedges, members, links, notes).counted().with_regular_members(min_hyperedges)
    )
    source = groups.source(f"Imported from {', '.join(path.name for path in sources)}")

    topics = listed(columns.topic, "hyperedge", "topic")
    topics = topics.assign(topic=one_spelling(topics["topic"])).drop_duplicates()
    require_few_bins(f"the column {columns.topic!r}", topics["topic"].nunique())
    if labels:
        known = read_labels(labels, pd.Index(members["vertex"].unique()), encoding, decimal)
        source.frames["labels"] = known[is_among(known["vertex"], groups.members["vertex"])]
        note(notes, len(topics), "topics, not used because --labels is given")
    elif topics["hyperedge"].duplicated().any():
        several = topics["hyperedge"][topics["hyperedge"].duplicated()].nunique()
        note(notes, several, "hyperedges with several topics, shared equally between them")
        source.frames["labels"] = _shared_topics(groups.members, topics)
    elif columns.topic:
        source.frames["hyperedges"] = hyperedges.merge(topics, how="left", on="hyperedge")
    return source


def _check(columns: Columns, separator: str) -> None:
    if not separator:
        raise InputError("the list separator is empty")
    if columns.links and not columns.hyperedge:
        raise InputError("--links needs --hyperedge, the column of the ids that links refer to")
    if columns.topic and column_key(columns.topic) in map(
        column_key, [*columns.text, *columns.features]
    ):
        raise InputError(f"{columns.topic!r} is the topic, so as an input it gives the answer away")
    for name in columns.features:
        if column_key(name) in ("hyperedge", *NEVER_FEATURES):
            raise InputError(f"a feature cannot be named {name!r}; rename that column")


def _ids(table: Table, column: str | None, file_number: int, notes: list[str]) -> pd.Series:
    numbered = pd.Series([f"row {file_number}.{k}" for k in range(1, len(table) + 1)], dtype=str)
    numbered.index = table.frame.index
    if column is None:
        return numbered
    ids = table.text(column)
    note(notes, ids.isna().sum(), f"rows with no id, given a number, in {table.origin}")
    return ids.fillna(numbered)


def _listed(table: Table, ids: pd.Series, column: str | None, separator: str) -> pd.DataFrame:
    """A row per entry of each cell's list, beside its hyperedge's id."""
    if column is None:
        return pd.DataFrame({"id": [], "entry": []}, dtype=str)
    cells = table.cells(column)
    if not holds_lists(cells):  # Parquet has real lists
        cells = table.text(column).str.split(separator, regex=False)
    entries = cells.explode().dropna().astype(str).str.strip()
    entries = entries[(entries != "") & ~entries.str.fullmatch(_PLACEHOLDER)]
    if (broken := entries.str.contains("\n", regex=False)).any():
        raise table.error(
            broken.idxmax(),
            f"{entries[broken].iloc[0][:80]!r} spans lines; for a list, pass --separator '\\n'",
        )
    return pd.DataFrame({"id": ids.loc[entries.index].array, "entry": entries.array})


def _attributes(table: Table, ids: pd.Series, columns: Columns) -> pd.DataFrame:
    frame = pd.DataFrame(table.numbers(columns.features), ids.index, list(columns.features))
    if columns.text:
        texts = (
            table.text(name).str.replace(_PLACEHOLDER, "", regex=True) for name in columns.text
        )
        joined = reduce(lambda a, b: a + " " + b, (text.fillna("") for text in texts)).str.strip()
        frame["text"] = joined.replace("", None)
    return frame.assign(hyperedge=ids)


def _matched(targets: pd.Series, ids: pd.Series, notes: list[str]) -> pd.Series:
    """A reference that holds the DOI of a hyperedge, in any letter case, stands for it."""

    def doi(text: pd.Series) -> pd.Series:
        return text.str.extract(_DOI, expand=False).str.lower().str.rstrip(".")

    known = pd.Series(ids.array, doi(ids))
    known = known[known.index.notna() & ~known.index.duplicated(keep=False)]
    found = doi(targets[~is_among(targets, ids)]).map(known).dropna().astype(str)
    note(notes, len(found), "links matched by the DOI in them")
    return found.reindex(targets.index).fillna(targets)


def _shared_topics(members: pd.DataFrame, topics: pd.DataFrame) -> pd.DataFrame:
    shares = topics.assign(share=1 / topics.groupby("hyperedge")["topic"].transform("size"))
    totals = members.merge(shares).groupby(["vertex", "topic"])["share"].sum().unstack(fill_value=0)
    require_usable_names(totals.columns)
    return totals.reset_index()
