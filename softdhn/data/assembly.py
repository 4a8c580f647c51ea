"""From the tables of a dataset folder to a checked `Dataset`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.data.accidents import Accidents
from softdhn.data.accidents.checks import check_dataset, mend_tables
from softdhn.data.attributes import (
    Attributes,
    align_rows,
    member_detail_names,
    read_attributes,
    read_details,
    read_member_details,
)
from softdhn.data.bins import describe_bins
from softdhn.data.card import Card
from softdhn.data.dataset import Dataset
from softdhn.data.labels import (
    counts_from_table,
    entry_numbers,
    read_ratings,
    read_topics,
    read_topics_beside_labels,
    shares_of,
)
from softdhn.data.splits import PARTS
from softdhn.data.tables.cells import holds_lists, indices_in, spelling_key
from softdhn.data.tables.table import Table
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.utils.errors import InputError, note_count, some_names

REQUIRED_COLUMNS = {
    "members": ("hyperedge", "vertex"),
    "links": ("source", "target"),
    "hyperedges": ("hyperedge",),
    "vertices": ("vertex",),
    "labels": ("vertex",),
}
_SPLIT_SPELLINGS = {"training": "train", "validation": "val", "valid": "val", "testing": "test"}


class DatasetFrames(NamedTuple):
    """A dataset as data frames, named as in `REQUIRED_COLUMNS`: what an importer returns."""

    frames: dict[str, pd.DataFrame]
    card: Card
    notes: list[str]
    doubtful_people: pd.DataFrame | None = None  # for the user to read; no part of the dataset
    summary: tuple[str, ...] = ()  # what was understood, in plain lines

    def assemble(self, name: str, source: str | None = None) -> Dataset:
        return self.checked(name, source)[0]

    def checked(self, name: str, source: str | None) -> tuple[Dataset, "DatasetFrames"]:
        """The dataset, and the frames that give it when they are read as they are written."""
        tables = {kind: Table.from_frame(kind, frame) for kind, frame in self.frames.items()}
        accidents = Accidents(self.card, list(self.notes))
        dataset, tables = assemble_mended(name, source, tables, accidents)
        frames = {kind: table.frame for kind, table in tables.items()}
        mends = self._replace(frames=frames, card=dataset.card)
        return dataset.show_warnings(), mends if dataset.is_mended else self


def assemble_mended(
    name: str, source: str | None, tables: Mapping[str, Table], accidents: Accidents
) -> tuple[Dataset, dict[str, Table]]:
    """From a user's tables, which are returned as they were mended."""
    tables, card = mend_tables(tables, accidents)
    dataset = assemble(name, source, tables, card, accidents.notes)
    check_dataset(dataset, tables, accidents)
    return replace(dataset, suspicions=accidents.warnings, is_mended=accidents.has_mended), tables


def assemble(
    name: str, source: str | None, tables: Mapping[str, Table], card: Card, notes: list[str]
) -> Dataset:
    """From the tables as they are written."""
    notes, members = list(notes), tables["members"]
    for table in tables.values():
        note_count(
            notes, table.unnamed_columns, f"columns with no name, ignored, in {table.origin}"
        )
    vertex_table = _one_row_each(tables.get("vertices"), "vertex")
    hyperedge_table = _one_row_each(tables.get("hyperedges"), "hyperedge", may_differ="topic")
    vertices, member_vertices = _numbered(members, vertex_table, "vertex")
    hyperedges, member_hyperedges = _numbered(members, hyperedge_table, "hyperedge")
    _note_look_alikes(vertices, notes)
    pairs = member_vertices, member_hyperedges
    hypergraph = _hypergraph(len(vertices), hyperedges, pairs, tables.get("links"), notes)

    topics, counts, labels = None, None, pd.DataFrame(index=vertices)
    if "labels" in tables:
        counts = counts_from_table(tables["labels"], vertices)
        labels = shares_of(counts)
        topics = read_topics_beside_labels(
            tables.get("hyperedges"), hyperedges, labels.columns, notes
        )
    elif topics := read_topics(tables.get("hyperedges"), hyperedges, notes):
        unknown = (np.diff(topics.shares.indptr) == 0).sum()
        note_count(notes, unknown, "hyperedges with no topic, left out of the labels")
        labels = topics.histograms(hypergraph.incidence)
    bins, ratings = None, None
    if len(labels.columns):
        bins = describe_bins(labels.columns.tolist(), card)
        unused = len(bins.names) - len(labels.columns)
        note_count(notes, unused, "bins of bin_positions that no label has")
        labels = labels.reindex(columns=bins.names, fill_value=0)
        counts = None if counts is None else counts.reindex(columns=bins.names, fill_value=0)
        with suppress(InputError):  # there is no one column of ratings
            ratings = read_ratings(members, pairs, hypergraph.incidence, bins, notes)

    member_details = pd.DataFrame()
    if member_detail_names(members, card.not_features):
        entries = entry_numbers(hypergraph.incidence, *pairs)
        member_details = read_member_details(members, entries, card.not_features)
    _note_unused_columns(tables, [*["rating"] * (ratings is not None), *member_details], notes)
    vertex_details = read_details(vertex_table, "vertex", vertices, card.not_features)
    hyperedge_details = read_details(hyperedge_table, "hyperedge", hyperedges, card.not_features)
    return Dataset(
        name=name,
        source=source,
        card=card,
        vertices=vertices,
        hyperedges=hyperedges,
        hypergraph=hypergraph,
        bins=bins,
        labels=labels.to_numpy(np.float32, copy=True),
        counts=None if counts is None else counts.to_numpy(float, copy=True),
        topic_shares=topics,
        ratings=ratings,
        given_split=_given_split(vertex_table, vertices),
        vertex_attributes=read_attributes(
            vertex_table, "vertex", vertices, [*vertex_details, *card.not_features], notes
        ),
        hyperedge_attributes=read_attributes(
            hyperedge_table,
            "hyperedge",
            hyperedges,
            [*hyperedge_details, *card.not_features],
            notes,
        ),
        vertex_details=vertex_details,
        hyperedge_details=hyperedge_details,
        member_details=member_details,
        notes=notes,
    )


def _one_row_each(table: Table | None, key: str, may_differ: str = "") -> Table | None:
    """The table with a repeated row counted once. Any other repeat of an id is an error."""
    if table is None or not table.ids(key).duplicated().any():
        return table
    compared = table.frame[table.columns_besides(may_differ)]
    compared = compared.apply(lambda cells: cells.map(_hashable) if holds_lists(cells) else cells)
    table = table.only(~compared.duplicated())
    ids = table.ids(key)
    if (repeated := ids.duplicated()).any():
        row = repeated.idxmax()
        first = (ids == ids[row]).idxmax()
        raise table.error(row, f"the {key} {ids[row]!r} has other values here than in row {first}")
    return table


def _hashable(cell: object) -> str:
    return repr(cell.tolist() if hasattr(cell, "tolist") else cell)


def _numbered(members: Table, own: Table | None, key: str) -> tuple[pd.Index, np.ndarray]:
    """All ids in sorted order, and the place among them of each row of `members`."""
    listed = [table.ids(key) for table in (members, own) if table is not None]
    places, ids = pd.factorize(pd.concat(listed), sort=True)
    return pd.Index(ids, dtype=str), places[: len(members)]


def _note_unused_columns(tables: Mapping[str, Table], used: list[str], notes: list[str]) -> None:
    for kind, also in (("members", used), ("links", [])):
        if kind in tables and (
            others := tables[kind].columns_besides(*REQUIRED_COLUMNS[kind], *also)
        ):
            notes.append(f"columns, ignored, in {tables[kind].origin}: {some_names(others)}")


def _note_look_alikes(vertices: pd.Index, notes: list[str]) -> None:
    keys = spelling_key(vertices)
    if (alike := keys.duplicated()).any():
        first, second, *_ = vertices[keys == keys[alike][0]]
        what = f"vertices that look like another ({first!a}, {second!a}), kept apart"
        note_count(notes, alike.sum(), what)


def _hypergraph(
    vertex_count: int,
    hyperedges: pd.Index,
    memberships: tuple[np.ndarray, np.ndarray],
    links: Table | None,
    notes: list[str],
) -> Hypergraph:
    sources, targets = known_links(links, hyperedges, notes)
    built = Hypergraph.from_pairs(vertex_count, len(hyperedges), memberships, (sources, targets))
    loops = sources == targets
    note_count(notes, len(memberships[0]) - built.incidence.nnz, "repeated members, counted once")
    note_count(notes, (~loops).sum() - built.links.nnz, "repeated links, counted once")
    note_count(notes, loops.sum(), "links to the hyperedge itself, counted once as its self-loop")
    return built


def known_links(
    table: Table | None, hyperedges: pd.Index, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    if table is None:
        return np.empty(0, int), np.empty(0, int)
    sources, targets = (indices_in(table.ids(end), hyperedges) for end in ("source", "target"))
    known = (sources >= 0) & (targets >= 0)
    note_count(notes, (~known).sum(), "links to or from an unknown hyperedge, dropped")
    return sources[known], targets[known]


def _given_split(table: Table | None, vertices: pd.Index) -> pd.Series | None:
    if table is None or "split" not in table or table.text("split").isna().all():
        return None
    parts = table.text("split").str.lower().replace(_SPLIT_SPELLINGS)
    if (wrong := parts.notna() & ~parts.isin(PARTS)).any():
        row = wrong.idxmax()
        raise table.error(row, f"the split {parts[row]!r} is not one of {', '.join(PARTS)}")
    return align_rows(table, "vertex", vertices, parts)


def dataset_to_frames(dataset: Dataset) -> DatasetFrames:
    """Tables that read as the same dataset."""
    vertices, hyperedges, bins = dataset.vertices, dataset.hyperedges, dataset.bins
    rows, columns = dataset.hypergraph.incidence.nonzero()
    sources, targets = dataset.hypergraph.links.nonzero()
    frames = {
        "members": pd.DataFrame({"hyperedge": hyperedges[columns], "vertex": vertices[rows]}),
        "links": pd.DataFrame({"source": hyperedges[sources], "target": hyperedges[targets]}),
        "vertices": _table("vertex", vertices, dataset.vertex_attributes, dataset.vertex_details),
        "hyperedges": _table(
            "hyperedge", hyperedges, dataset.hyperedge_attributes, dataset.hyperedge_details
        ),
    }
    if dataset.given_split is not None:
        frames["vertices"]["split"] = dataset.given_split
    if topics := dataset.topic_shares:
        several = (np.diff(topics.shares.indptr) > 1).any()
        frames["hyperedges"]["topic"] = (
            list(map(topics.names_of, range(len(hyperedges)))) if several else topics.as_text()
        )
    card = dataset.card.model_copy(update={"encoding": "utf-8", "decimal": None})
    if bins and dataset.counts is not None:
        known = dataset.labelled
        counts = pd.DataFrame(dataset.counts[known], vertices[known].rename("vertex"), bins.names)
        frames["labels"] = counts.reset_index()
    if bins and bins.positions:  # a list would be in the order that the bins had in the files
        positions = dict(zip(bins.names, bins.positions, strict=True))
        card = card.model_copy(update={"bin_positions": positions})
    if bins and dataset.ratings is not None:
        names = pd.array(bins.names, dtype=str)
        frames["members"]["rating"] = names.take(dataset.ratings, allow_fill=True)
    frames["members"] = frames["members"].assign(**dataset.member_details)
    if "position" in dataset.member_details:
        frames["members"] = frames["members"].sort_values(["hyperedge", "position"])
    return DatasetFrames(frames, card, [])


def _table(key: str, ids: pd.Index, attributes: Attributes, details: pd.DataFrame) -> pd.DataFrame:
    columns = {key: pd.Series(ids), **details, **attributes.numbers}
    columns |= {name: _as_words(attributes.numbers[name]) for name in attributes.worded}
    columns |= {name: pd.Series(list(rows)) for name, rows in attributes.vectors.items()}
    if attributes.text is not None:
        columns["text"] = attributes.text
    return pd.DataFrame(columns)


def _as_words(numbers: pd.Series) -> pd.Series:
    """As numbers, the column would count in the fingerprint, where it did not."""
    are_flags = numbers.dropna().isin([0, 1]).all()
    words = numbers.map({0: "false", 1: "true"}) if are_flags else numbers
    return words.astype(str).fillna("NaN")
