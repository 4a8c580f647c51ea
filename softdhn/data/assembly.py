"""From the tables of a dataset folder to a checked `Dataset`, and back."""

from collections.abc import Collection, Mapping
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
    TopicShares,
    counts_from_table,
    entry_numbers,
    normalise_counts,
    read_member_ratings,
    read_topics,
    read_topics_beside_labels,
)
from softdhn.data.splits import read_parts
from softdhn.data.tables.cells import holds_lists, indices_in, spelling_key
from softdhn.data.tables.table import Table
from softdhn.data.vectors import vector_cells
from softdhn.data.weights import read_pair_weights, read_weights, tables_with_weights
from softdhn.nn.hypergraph.structure import Hypergraph, Pairs, Weights
from softdhn.utils.errors import InputError, note_count

REQUIRED_COLUMNS = {
    "members": ("hyperedge", "vertex"),
    "links": ("source", "target"),
    "hyperedges": ("hyperedge",),
    "vertices": ("vertex",),
    "labels": ("vertex",),
}


class DatasetFrames(NamedTuple):
    """A dataset as the tables of its folder. Every importer returns one.

    Attributes:
        frames: By their names in `REQUIRED_COLUMNS`.
        notes: What the importer dropped, merged or ignored.
    """

    frames: dict[str, pd.DataFrame]
    card: Card
    notes: list[str]
    doubtful_people: pd.DataFrame | None = None  # for the user to read; no part of the dataset
    summary: tuple[str, ...] = ()  # what was understood, in plain lines

    def assemble(self, name: str, source: str | None = None) -> Dataset:
        """The dataset, with its accidents mended. `source` is what would load it again."""
        return self.check(name, source)[0]

    def check(self, name: str, source: str | None) -> tuple[Dataset, "DatasetFrames"]:
        """The dataset, and the mended frames, which give it when they are read as they are."""
        tables = {kind: Table.from_frame(kind, frame) for kind, frame in self.frames.items()}
        accidents = Accidents(self.card, list(self.notes))
        dataset, tables = assemble_mended(name, source, tables, accidents)
        dataset.show_warnings()
        if not dataset.is_mended:
            return dataset, self
        frames = {kind: table.frame for kind, table in tables.items()}
        return dataset, self._replace(frames=frames, card=dataset.card)


def assemble_mended(
    name: str, source: str | None, tables: Mapping[str, Table], accidents: Accidents
) -> tuple[Dataset, dict[str, Table]]:
    """The dataset of a user's tables, checked for accidents, and the tables as they were mended."""
    tables, card = mend_tables(tables, accidents)
    dataset = assemble(name, source, tables, card, accidents.notes)
    check_dataset(dataset, tables, accidents)
    return replace(dataset, suspicions=accidents.warnings, is_mended=accidents.has_mended), tables


def assemble(
    name: str, source: str | None, tables: Mapping[str, Table], card: Card, notes: list[str]
) -> Dataset:
    """The dataset of the tables as they are written."""
    notes = list(notes)
    for table in tables.values():
        what = f"columns with no name, ignored, in {table.origin}"
        note_count(notes, table.unnamed_columns, what)

    members = tables["members"]
    vertex_table = _one_row_each(tables.get("vertices"), "vertex")
    hyperedge_table = _one_row_each(tables.get("hyperedges"), "hyperedge", may_differ="topic")
    vertices, member_vertices = _number_ids(members, vertex_table, "vertex", card)
    hyperedges, member_hyperedges = _number_ids(members, hyperedge_table, "hyperedge", card)
    _note_look_alikes(vertices, notes)
    pairs = (member_vertices, member_hyperedges)
    weighted = tables_with_weights(tables, card)
    hypergraph = _hypergraph(len(vertices), hyperedges, pairs, tables.get("links"), weighted, notes)
    if weighted and len(members):
        is_member = hypergraph.incidence[pairs] > 0
        note_count(notes, (~is_member).sum(), "members with a weight of 0, left out")
        members = members.only(pd.Series(is_member, members.frame.index))
        pairs = (member_vertices[is_member], member_hyperedges[is_member])
    if "hyperedges" in weighted and hyperedge_table is not None:
        hyperedge_table = hyperedge_table.without(["weight"])

    labels, counts, topics = _read_labels(tables, vertices, hyperedges, hypergraph, notes)
    bins = None
    ratings = None
    if len(labels.columns):
        bins = describe_bins(labels.columns.tolist(), card)
        unused = len(bins.names) - len(labels.columns)
        note_count(notes, unused, "bins of bin_positions that no label has")
        labels = labels.reindex(columns=bins.names, fill_value=0)
        if counts is not None:
            counts = counts.reindex(columns=bins.names, fill_value=0)
        with suppress(InputError):  # there is no one column of ratings
            ratings = read_member_ratings(members, pairs, hypergraph.incidence, bins, notes)

    member_details = pd.DataFrame()
    if member_detail_names(members, card.not_features):
        entries = entry_numbers(hypergraph.incidence, *pairs)
        member_details = read_member_details(members, entries, card.not_features)
    used = [*member_details] if ratings is None else ["rating", *member_details]
    _note_unused_columns(tables, used, weighted, notes)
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


def _read_labels(
    tables: Mapping[str, Table],
    vertices: pd.Index,
    hyperedges: pd.Index,
    hypergraph: Hypergraph,
    notes: list[str],
) -> tuple[pd.DataFrame, pd.DataFrame | None, TopicShares | None]:
    """The labels, the counts of the labels table if there is one, and the hyperedges' topics."""
    hyperedge_table = tables.get("hyperedges")
    if "labels" in tables:
        counts = counts_from_table(tables["labels"], vertices)
        topics = read_topics_beside_labels(hyperedge_table, hyperedges, counts.columns, notes)
        return normalise_counts(counts), counts, topics
    topics = read_topics(hyperedge_table, hyperedges, notes)
    if topics is None:
        return pd.DataFrame(index=vertices), None, None
    unknown = (np.diff(topics.shares.indptr) == 0).sum()
    note_count(notes, unknown, "hyperedges with no topic, left out of the labels")
    return topics.histograms(hypergraph), None, topics


def _one_row_each(table: Table | None, key: str, may_differ: str = "") -> Table | None:
    """The table with a repeated row counted once. Any other repeat of an id is an error."""
    if table is None or not table.ids(key).duplicated().any():
        return table
    compared = table.frame[table.columns_besides(may_differ)]
    compared = compared.apply(lambda cells: cells.map(_hashable) if holds_lists(cells) else cells)
    table = table.only(~compared.duplicated())
    ids = table.ids(key)
    if ids.duplicated().any():
        row = ids.duplicated().idxmax()
        first = (ids == ids[row]).idxmax()
        raise table.error(row, f"the {key} {ids[row]!r} has other values here than in row {first}")
    return table


def _hashable(cell: object) -> str:
    return repr(cell.tolist() if hasattr(cell, "tolist") else cell)


def _number_ids(
    members: Table, described: Table | None, key: str, card: Card
) -> tuple[pd.Index, np.ndarray]:
    """All ids in the card's order, and the index among them of each row of `members`."""
    listed = pd.concat([table.ids(key) for table in (described, members) if table is not None])
    numbers, ids = pd.factorize(listed, sort=card.order == "ids")
    return pd.Index(ids, dtype=str), numbers[len(listed) - len(members) :]


def _note_unused_columns(
    tables: Mapping[str, Table], used: list[str], weighted: Collection[str], notes: list[str]
) -> None:
    """`used` are the further columns of the members table that were read."""
    for kind, also_used in (("members", used), ("links", [])):
        if kind in tables:
            weight = ["weight"] if kind in weighted else []
            tables[kind].note_other_columns([*REQUIRED_COLUMNS[kind], *also_used, *weight], notes)


def _note_look_alikes(vertices: pd.Index, notes: list[str]) -> None:
    keys = spelling_key(vertices)
    is_alike = keys.duplicated()
    if is_alike.any():
        first, second, *_ = vertices[keys == keys[is_alike][0]]
        what = f"vertices that look like another ({first!a}, {second!a}), kept apart"
        note_count(notes, is_alike.sum(), what)


def _hypergraph(
    vertex_count: int,
    hyperedges: pd.Index,
    memberships: Pairs,
    link_table: Table | None,
    weighted: Mapping[str, Table],
    notes: list[str],
) -> Hypergraph:
    """`weighted` are the tables that have weights."""
    link_table, links = known_links(link_table, hyperedges, notes)
    weights = Weights()
    if "members" in weighted:
        weights = weights._replace(memberships=read_pair_weights(weighted["members"], memberships))
    if "hyperedges" in weighted:
        of_hyperedges = np.ones(len(hyperedges))
        rows = indices_in(weighted["hyperedges"].ids("hyperedge"), hyperedges)
        of_hyperedges[rows] = read_weights(weighted["hyperedges"])
        weights = weights._replace(hyperedges=of_hyperedges)
    if "links" in weighted and link_table is not None:
        weights = weights._replace(links=read_pair_weights(link_table, links))

    built = Hypergraph.from_pairs(vertex_count, len(hyperedges), memberships, links, weights)
    listed = built
    if weighted:  # a weight of 0 leaves a row out too
        listed = Hypergraph.from_pairs(vertex_count, len(hyperedges), memberships, links)
    loops = links[0] == links[1]
    note_count(notes, len(memberships[0]) - listed.incidence.nnz, "repeated members, counted once")
    note_count(notes, (~loops).sum() - listed.links.nnz, "repeated links, counted once")
    note_count(notes, listed.links.nnz - built.links.nnz, "links with a weight of 0, left out")
    note_count(notes, loops.sum(), "links to the hyperedge itself, counted once as its self-loop")
    return built


def known_links(
    table: Table | None, hyperedges: pd.Index, notes: list[str]
) -> tuple[Table | None, Pairs]:
    """The rows that join two of `hyperedges`, and the numbers of their sources and targets."""
    if table is None:
        return None, (np.empty(0, int), np.empty(0, int))
    sources = indices_in(table.ids("source"), hyperedges)
    targets = indices_in(table.ids("target"), hyperedges)
    is_known = (sources >= 0) & (targets >= 0)
    if not is_known.all():
        note_count(notes, (~is_known).sum(), "links to or from an unknown hyperedge, dropped")
        table = table.only(pd.Series(is_known, table.frame.index))
    return table, (sources[is_known], targets[is_known])


def _given_split(table: Table | None, vertices: pd.Index) -> pd.Series | None:
    if table is None:
        return None
    parts = read_parts(table)
    return None if parts is None else align_rows(table, "vertex", vertices, parts)


def dataset_to_frames(dataset: Dataset) -> DatasetFrames:
    """Tables that read as the same dataset."""
    sources, targets = dataset.hypergraph.links.nonzero()
    links = {"source": dataset.hyperedges[sources], "target": dataset.hyperedges[targets]}
    frames = {
        "members": _members_frame(dataset),
        "links": pd.DataFrame(links),
        "vertices": _vertices_frame(dataset),
        "hyperedges": _hyperedges_frame(dataset),
    }
    weights = dataset.hypergraph.pair_weights()
    for kind, values in zip(("members", "hyperedges", "links"), weights, strict=True):
        if values is not None:
            frames[kind]["weight"] = pd.Series(values)
    card = dataset.card.model_copy(update={"encoding": "utf-8", "decimal": None})
    bins = dataset.bins
    if bins and dataset.counts is not None:
        labelled = dataset.vertices[dataset.labelled].rename("vertex")
        counts = pd.DataFrame(dataset.counts[dataset.labelled], labelled, bins.names)
        frames["labels"] = counts.reset_index()
    if bins and bins.positions:  # a list would be in the order that the bins had in the files
        positions = dict(zip(bins.names, bins.positions, strict=True))
        card = card.model_copy(update={"bin_positions": positions})
    return DatasetFrames(frames, card, [])


def _members_frame(dataset: Dataset) -> pd.DataFrame:
    """Its index is that of `Dataset.memberships`."""
    rows, columns = dataset.hypergraph.incidence.nonzero()
    members = pd.DataFrame(
        {"hyperedge": dataset.hyperedges[columns], "vertex": dataset.vertices[rows]}
    )
    if dataset.bins and dataset.ratings is not None:
        names = pd.array(dataset.bins.names, dtype=str)
        members["rating"] = names.take(dataset.ratings, allow_fill=True)
    members = members.assign(**dataset.member_details)
    if "position" in dataset.member_details:
        members = members.sort_values(["hyperedge", "position"])
    return members


def _vertices_frame(dataset: Dataset) -> pd.DataFrame:
    frame = _frame("vertex", dataset.vertices, dataset.vertex_attributes, dataset.vertex_details)
    if dataset.given_split is not None:
        frame["split"] = dataset.given_split
    return frame


def _hyperedges_frame(dataset: Dataset) -> pd.DataFrame:
    ids = dataset.hyperedges
    frame = _frame("hyperedge", ids, dataset.hyperedge_attributes, dataset.hyperedge_details)
    if topics := dataset.topic_shares:
        if (np.diff(topics.shares.indptr) > 1).any():
            frame["topic"] = list(map(topics.names_of, range(len(ids))))
        else:
            frame["topic"] = topics.as_text()
    return frame


def _frame(key: str, ids: pd.Index, attributes: Attributes, details: pd.DataFrame) -> pd.DataFrame:
    columns = {key: pd.Series(ids), **details, **attributes.numbers}
    columns |= {name: _as_words(attributes.numbers[name]) for name in attributes.worded}
    columns |= {name: vector_cells(rows) for name, rows in attributes.vectors.items()}
    if attributes.text is not None:
        columns["text"] = attributes.text
    return pd.DataFrame(columns)


def _as_words(numbers: pd.Series) -> pd.Series:
    """A worded column as text again. As numbers, it would change the fingerprint."""
    are_flags = numbers.dropna().isin([0, 1]).all()
    words = numbers.map({0: "false", 1: "true"}) if are_flags else numbers
    return words.astype(str).fillna("NaN")
