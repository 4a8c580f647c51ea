"""A dataset with more memberships, hyperedges and links, for a model that is asked about them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from softdhn.data.assembly import assemble, known_links
from softdhn.data.attributes import Attributes, Cells
from softdhn.data.card import Card
from softdhn.data.dataset import Dataset
from softdhn.data.labels import TopicShares, bin_indices, entry_numbers, read_member_ratings
from softdhn.data.tables.cells import indices_in
from softdhn.data.tables.table import Table
from softdhn.data.vectors import replace_rows, take_rows
from softdhn.data.weights import read_weights, tables_with_weights, with_weights_in
from softdhn.nn.hypergraph.structure import SMALLEST_WEIGHT, Hypergraph, Pairs, Weights
from softdhn.utils.cache import DiskCache
from softdhn.utils.errors import InputError


def extend_dataset(
    dataset: Dataset,
    members: pd.DataFrame,
    hyperedges: pd.DataFrame | None = None,
    links: pd.DataFrame | None = None,
    vertex_rows: pd.DataFrame | None = None,
) -> Dataset:
    """A copy of `dataset` with these rows of a dataset folder's tables added.

    Vertices and hyperedges may be new, and all are numbered anew. A filled cell replaces
    what was known. Labels stay as they were, but for the ratings in `members`.
    """
    frames = {"members": members, "hyperedges": hyperedges, "vertices": vertex_rows}
    tables = {
        kind: Table.from_frame(kind, rows) for kind, rows in frames.items() if rows is not None
    }
    card = Card(not_features=dataset.card.not_features)
    if "weight" in dataset.hyperedge_attributes.column_names:
        card = with_weights_in(card, "members")
    weighted = tables_with_weights(tables, card)
    if any((read_weights(table) < SMALLEST_WEIGHT).any() for table in weighted.values()):
        raise InputError("a weight must be above 0 here: nothing can be taken out of the dataset")
    added = assemble(dataset.name, None, tables, card, [])
    _require_same_kinds(dataset.vertex_attributes, added.vertex_attributes, tables.get("vertices"))
    _require_same_kinds(
        dataset.hyperedge_attributes, added.hyperedge_attributes, tables.get("hyperedges")
    )
    vertices = _MergedIds(dataset.vertices, added.vertices, dataset.card)
    groups = _MergedIds(dataset.hyperedges, added.hyperedges, dataset.card)

    notes = list(dataset.notes)
    old_pairs = _renumber_members(dataset.hypergraph, vertices.old, groups.old)
    link_table = None if links is None else Table.from_frame("links", links)
    _, new_links = known_links(link_table, groups.ids, notes)
    hypergraph = _extended_hypergraph(dataset, vertices, groups, tables, weighted, new_links)

    ratings = None
    if dataset.ratings is not None:
        ratings = np.full(hypergraph.incidence.nnz, -1, np.int16)
        ratings[entry_numbers(hypergraph.incidence, *old_pairs)] = dataset.ratings
    member_details = dataset.member_details
    if len(member_details.columns):
        member_details = member_details.set_axis(entry_numbers(hypergraph.incidence, *old_pairs))
        member_details = member_details.reindex(range(hypergraph.incidence.nnz))

    split = dataset.given_split
    counts = dataset.counts
    extended = replace(
        dataset,
        source=None,
        vertices=vertices.ids,
        hyperedges=groups.ids,
        hypergraph=hypergraph,
        labels=take_rows(dataset.labels, vertices.old_rows, blank=0),
        counts=None if counts is None else take_rows(counts, vertices.old_rows, blank=0),
        topic_shares=_merge_topics(dataset.topic_shares, added.topic_shares, groups),
        ratings=ratings,
        given_split=None if split is None else vertices.cells(split),
        vertex_attributes=vertices.attributes(dataset.vertex_attributes, added.vertex_attributes),
        hyperedge_attributes=groups.attributes(
            dataset.hyperedge_attributes, added.hyperedge_attributes
        ),
        vertex_details=vertices.cells(dataset.vertex_details),
        hyperedge_details=groups.cells(dataset.hyperedge_details, added.hyperedge_details),
        member_details=member_details,
        notes=notes,
        vertex_order=None,
        hyperedge_order=None,
        cache=DiskCache(),
    )
    return _add_ratings(extended, tables["members"]) if "rating" in members else extended


def _add_ratings(dataset: Dataset, members: Table) -> Dataset:
    """Counts the ratings in `members`. A rater's new rating of a vertex replaces their old one."""
    assert dataset.bins is not None and dataset.counts is not None
    incidence = dataset.hypergraph.incidence
    vertices = indices_in(members.ids("vertex"), dataset.vertices)
    raters = indices_in(members.ids("hyperedge"), dataset.hyperedges)
    problems: list[str] = []
    given = read_member_ratings(members, (vertices, raters), incidence, dataset.bins, problems)
    if problems:
        raise InputError(
            f"each membership may have one rating, out of {', '.join(dataset.bins.names)}"
        )

    is_given = given >= 0
    vertex_of_entry = incidence.tocoo().row
    counts = dataset.counts.copy()
    np.add.at(counts, (vertex_of_entry[is_given], given[is_given]), 1)
    ratings = dataset.ratings
    if ratings is not None:
        is_replaced = is_given & (ratings >= 0)
        np.subtract.at(counts, (vertex_of_entry[is_replaced], ratings[is_replaced]), 1)
        ratings = np.where(is_given, given, ratings)
    rated = np.unique(vertex_of_entry[is_given])
    labels = dataset.labels.copy()
    labels[rated] = counts[rated] / counts[rated].sum(1, keepdims=True)
    return replace(dataset, counts=counts, labels=labels, ratings=ratings)


class _MergedIds:
    """Old and new ids as one list, in the card's order.

    Attributes:
        old: The index in `ids` of each old id.
        new: The index in `ids` of each new id.
        old_rows: The index among the old ids, or -1, of each of `ids`.
    """

    def __init__(self, old: pd.Index, new: pd.Index, card: Card) -> None:
        ids = old.append(new[indices_in(new, old) < 0])
        self.ids = ids.sort_values() if card.order == "ids" else ids
        self.old = indices_in(old, self.ids)
        self.new = indices_in(new, self.ids)
        self.old_rows = indices_in(self.ids, old)

    def cells(self, old: Cells, new: Cells | None = None) -> Cells:
        """The old rows in the order of `ids`, overwritten by the filled cells of the new."""
        merged = old.reindex(self.old_rows).reset_index(drop=True)
        if new is not None:
            merged.update(new.set_axis(self.new))
        return merged

    def attributes(self, old: Attributes, new: Attributes) -> Attributes:
        """Merges only the columns that `old` has, as no model reads the others."""
        vectors = {name: take_rows(rows, self.old_rows) for name, rows in old.vectors.items()}
        for name in vectors.keys() & new.vectors.keys():
            vectors[name] = replace_rows(vectors[name], self.new, new.vectors[name])
        text = None if old.text is None else self.cells(old.text, new.text)
        numbers = self.cells(old.numbers.astype(float), new.numbers)
        return Attributes(text, numbers, vectors, old.worded)


def _extended_hypergraph(
    dataset: Dataset,
    vertices: _MergedIds,
    groups: _MergedIds,
    tables: Mapping[str, Table],
    weighted: Mapping[str, Table],
    new_links: Pairs,
) -> Hypergraph:
    """The old hypergraph with the new members and links. Only a filled cell replaces a weight."""
    old = dataset.hypergraph
    members = tables["members"]
    new_pairs = np.array(
        [
            indices_in(members.ids("vertex"), vertices.ids),
            indices_in(members.ids("hyperedge"), groups.ids),
        ]
    )
    given = np.full(len(members), np.nan)
    if "members" in weighted:
        given = members.numbers(["weight"])[:, 0]
    is_given = ~np.isnan(given)
    # Of a repeated pair, the first counts.
    old_pairs = _renumber_members(old, vertices.old, groups.old)
    rows, columns = np.hstack([new_pairs[:, is_given], old_pairs, new_pairs])
    of_members = np.concatenate([given[is_given], old.weighted.incidence.data, np.ones(len(given))])

    of_hyperedges = take_rows(old.hyperedge_weights_or_ones(), groups.old_rows, blank=1)
    if "hyperedges" in weighted:
        table = weighted["hyperedges"]
        places = indices_in(table.ids("hyperedge"), groups.ids)
        of_hyperedges = replace_rows(of_hyperedges[:, None], places, table.numbers(["weight"]))[
            :, 0
        ]

    sources, targets = np.hstack([groups.old[np.array(old.links.nonzero())], new_links])
    of_links = np.append(old.weighted.links.data, np.ones(len(new_links[0])))
    weights = Weights(of_members, of_hyperedges, of_links)
    counts = len(vertices.ids), len(groups.ids)
    return Hypergraph.from_pairs(*counts, (rows, columns), (sources, targets), weights)


def _renumber_members(
    hypergraph: Hypergraph, vertices: np.ndarray, hyperedges: np.ndarray
) -> np.ndarray:
    rows, columns = hypergraph.incidence.nonzero()
    return np.array([vertices[rows], hyperedges[columns]])


def _require_same_kinds(old: Attributes, new: Attributes, table: Table | None) -> None:
    """Stops where a column of numbers or vectors is given something else."""
    for name in [*old.numbers, *old.vectors]:
        if table is None or name not in table or table.cells(name).isna().all():
            continue
        if name in old.numbers and name not in new.numbers:
            raise InputError(f"the column {name!r} must hold numbers")
        if name in old.vectors:
            width = old.vectors[name].shape[1]
            if name not in new.vectors or new.vectors[name].shape[1] != width:
                raise InputError(f"the column {name!r} must hold lists of {width} numbers")


def _merge_topics(
    old: TopicShares | None, new: TopicShares | None, hyperedges: _MergedIds
) -> TopicShares | None:
    """The new topics of a hyperedge replace its old ones, and keep the old spellings."""
    if old is None:
        return None
    topics = old.to_series()
    topics.index = hyperedges.old[topics.index]
    if new and new.names:
        matches = zip(new.names, bin_indices(new.names, old.names), strict=True)
        names = [old.names[index] if index >= 0 else name for name, index in matches]
        given = new._replace(names=names).to_series()
        given.index = hyperedges.new[given.index]
        topics = pd.concat([topics[~topics.index.isin(given.index)], given])
    return TopicShares.from_series("hyperedges", topics, len(hyperedges.ids))
