"""From the tables of a dataset folder to a checked `Dataset`."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.data.bins import describe_bins
from softdhn.data.card import Card
from softdhn.data.dataset import Attributes, Dataset
from softdhn.data.labels import labels_from_table, labels_from_topics, one_spelling
from softdhn.data.splits import PARTS
from softdhn.data.tables.table import Table, likeness, places_of
from softdhn.hypergraph.structure import Hypergraph

REQUIRED_COLUMNS = {
    "members": ("hyperedge", "vertex"),
    "links": ("source", "target"),
    "hyperedges": ("hyperedge",),
    "vertices": ("vertex",),
    "labels": ("vertex",),
}
# A topic is never a feature, in whichever table it stands: it would give the answer away.
NEVER_FEATURES = ("text", "topic", "split")
_SPLIT_SPELLINGS = {"training": "train", "validation": "val", "valid": "val", "testing": "test"}


class Source(NamedTuple):
    """A dataset as data frames, named as in `REQUIRED_COLUMNS`: what an importer returns."""

    frames: dict[str, pd.DataFrame]
    card: Card
    notes: list[str]

    def assembled(self, name: str, source: str | None = None) -> Dataset:
        tables = {kind: Table.from_frame(kind, frame) for kind, frame in self.frames.items()}
        return assemble(name, source, tables, self.card, self.notes)


def assemble(
    name: str, source: str | None, tables: Mapping[str, Table], card: Card, notes: list[str]
) -> Dataset:
    notes = list(notes)
    for table in tables.values():
        note(notes, table.unnamed_columns, f"columns with no name, ignored, in {table.origin}")
    vertex_table = _one_row_each(tables.get("vertices"), "vertex")
    hyperedge_table = _one_row_each(tables.get("hyperedges"), "hyperedge")
    vertices, member_vertices = _numbered(tables["members"], vertex_table, "vertex")
    hyperedges, member_hyperedges = _numbered(tables["members"], hyperedge_table, "hyperedge")

    keys = likeness(vertices)
    if (alike := keys.duplicated()).any():
        first, second, *_ = vertices[keys == keys[alike][0]]
        note(
            notes,
            alike.sum(),
            f"vertices that look like another ({first!a}, {second!a}), kept apart",
        )

    sources, targets = _known_links(tables.get("links"), hyperedges, notes)
    hypergraph = Hypergraph.from_pairs(
        len(vertices), len(hyperedges), (member_vertices, member_hyperedges), (sources, targets)
    )
    loops = sources == targets
    note(notes, len(member_vertices) - hypergraph.incidence.nnz, "repeated members, counted once")
    note(notes, (~loops).sum() - hypergraph.links.nnz, "repeated links, counted once")
    note(notes, loops.sum(), "links to the hyperedge itself, counted once as its self-loop")

    topics, labels = None, pd.DataFrame(index=vertices)
    if "labels" in tables:
        labels = labels_from_table(tables["labels"], vertices)
    elif hyperedge_table and "topic" in hyperedge_table:
        written = _aligned(hyperedge_table, "hyperedge", hyperedges, hyperedge_table.text("topic"))
        topics = one_spelling(written)
        note(
            notes,
            written.nunique() - topics.nunique(),
            "topics spelled in another case or spacing, merged",
        )
        note(notes, topics.isna().sum(), "hyperedges with no topic, left out of the labels")
        labels = labels_from_topics(hyperedge_table.origin, topics, hypergraph.incidence)
    bins = describe_bins(labels.columns.tolist(), card) if len(labels.columns) else None
    if bins:
        note(
            notes, len(bins.names) - len(labels.columns), "bins of bin_positions that no label has"
        )
        labels = labels.reindex(columns=bins.names, fill_value=0)

    return Dataset(
        name=name,
        source=source,
        card=card,
        vertices=vertices,
        hyperedges=hyperedges,
        hypergraph=hypergraph,
        bins=bins,
        labels=labels.to_numpy(np.float32, copy=True),
        topics=topics,
        given_split=_given_split(vertex_table, vertices),
        vertex_attributes=_attributes(vertex_table, "vertex", vertices, notes),
        hyperedge_attributes=_attributes(hyperedge_table, "hyperedge", hyperedges, notes),
        notes=notes,
    )


def note(notes: list[str], count: int, what: str) -> None:
    if count:
        notes.append(f"{what}: {count:,}")


def _one_row_each(table: Table | None, key: str) -> Table | None:
    if table is None:
        return None
    if table.ids(key).duplicated().any():
        table.frame = table.frame.drop_duplicates()
    ids = table.ids(key)
    if (repeated := ids.duplicated()).any():
        row = repeated.idxmax()
        first = (ids == ids[row]).idxmax()
        raise table.error(row, f"the {key} {ids[row]!r} has other values here than in row {first}")
    return table


def _numbered(members: Table, own: Table | None, key: str) -> tuple[pd.Index, np.ndarray]:
    """All ids in sorted order, and the place among them of each row of `members`."""
    listed = [table.ids(key) for table in (members, own) if table is not None]
    places, ids = pd.factorize(pd.concat(listed), sort=True)
    return pd.Index(ids, dtype=str), places[: len(members)]


def _known_links(
    table: Table | None, hyperedges: pd.Index, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    if table is None:
        return np.empty(0, int), np.empty(0, int)
    sources, targets = (places_of(table.ids(end), hyperedges) for end in ("source", "target"))
    known = (sources >= 0) & (targets >= 0)
    note(notes, (~known).sum(), "links to or from an unknown hyperedge, dropped")
    return sources[known], targets[known]


def _aligned(table: Table, key: str, ids: pd.Index, values: pd.Series | pd.DataFrame) -> pd.Series:
    """`values`, which follow the table's rows, in the order of `ids`."""
    return values.set_axis(table.ids(key)).reindex(ids).reset_index(drop=True)


def _given_split(table: Table | None, vertices: pd.Index) -> pd.Series | None:
    if table is None or "split" not in table or table.text("split").isna().all():
        return None
    parts = table.text("split").str.lower().replace(_SPLIT_SPELLINGS)
    if (wrong := parts.notna() & ~parts.isin(PARTS)).any():
        row = wrong.idxmax()
        raise table.error(row, f"the split {parts[row]!r} is not one of {', '.join(PARTS)}")
    return _aligned(table, "vertex", vertices, parts)


def _attributes(table: Table | None, key: str, ids: pd.Index, notes: list[str]) -> Attributes:
    if table is None:
        return Attributes(None, pd.DataFrame(index=range(len(ids))))
    others = table.columns_besides(key, *NEVER_FEATURES)
    numeric = sorted((name for name in others if table.is_numeric(name)), key=str.casefold)
    if ignored := [name for name in others if name not in numeric]:
        notes.append(
            f"columns that are not numbers, ignored, in {table.origin}: {', '.join(ignored)}"
        )
    numbers = pd.DataFrame(table.numbers(numeric), columns=[name.casefold() for name in numeric])
    text = table.text("text") if "text" in table else None
    text = _aligned(table, key, ids, text) if text is not None and text.notna().any() else None
    return Attributes(text, _aligned(table, key, ids, numbers))
