"""Writing a dataset in the Hypergraph Interchange Format, with the attributes that `hif` reads."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from softdhn.data.attributes import Attributes
from softdhn.data.dataset import Dataset
from softdhn.data.vectors import vector_cells
from softdhn.utils.files import write_text
from softdhn.utils.process import rare_garbage_collection


@rare_garbage_collection()
def export_hif(dataset: Dataset, path: Path) -> None:
    """Writes a dataset as a HIF file that `import_hif` reads back."""
    card = dataset.card.model_dump(exclude={"encoding", "decimal"}, exclude_none=True)
    if dataset.bins and dataset.bins.positions:  # the bins are now in their order
        card["bin_positions"] = dict(zip(dataset.bins.names, dataset.bins.positions, strict=True))
    document = {
        "network-type": "undirected",
        "metadata": {"name": dataset.name, "softdhn": card},
        "nodes": _export_nodes(dataset),
        "edges": _export_edges(dataset),
        "incidences": _export_incidences(dataset),
    }
    write_text(path, json.dumps(document) + "\n")


def _export_nodes(dataset: Dataset) -> list[dict[str, Any]]:
    texts = {**dataset.vertex_details, "split": dataset.given_split}
    attrs = _export_attrs(dataset.vertex_attributes, texts)
    if dataset.bins and dataset.counts is not None:
        for vertex in dataset.labelled:
            counts = dataset.counts[vertex].tolist()
            attrs[vertex]["histogram"] = dict(zip(dataset.bins.names, counts, strict=True))
    return [{"node": id, "attrs": own} for id, own in zip(dataset.vertices, attrs, strict=True)]


def _export_edges(dataset: Dataset) -> list[dict[str, Any]]:
    ids = dataset.hyperedges.tolist()
    attrs = _export_attrs(dataset.hyperedge_attributes, dict(dataset.hyperedge_details))
    if dataset.topic_shares:
        for number, own in enumerate(attrs):
            if topics := dataset.topic_shares.names_of(number):
                own["topic"] = topics if len(topics) > 1 else topics[0]
    links = dataset.hypergraph.links
    weights = dataset.hypergraph.pair_weights()
    for source in np.flatnonzero(np.diff(links.indptr)):
        entries = slice(links.indptr[source], links.indptr[source + 1])
        targets = [ids[target] for target in links.indices[entries]]
        attrs[source]["links"] = targets
        if weights.links is not None:
            attrs[source]["links"] = dict(zip(targets, weights.links[entries], strict=True))
    edges = [{"edge": id, "attrs": own} for id, own in zip(ids, attrs, strict=True)]
    if weights.hyperedges is not None:
        for edge, weight in zip(edges, weights.hyperedges, strict=True):
            edge["weight"] = edge["attrs"]["weight"] = weight  # XGI reads only the second
    return edges


def _export_incidences(dataset: Dataset) -> list[dict[str, Any]]:
    vertices = dataset.vertices.tolist()
    hyperedges = dataset.hyperedges.tolist()
    rows, columns = dataset.hypergraph.incidence.nonzero()
    weights = dataset.hypergraph.pair_weights().memberships
    incidences = []
    for entry in np.argsort(columns, kind="stable"):
        incidence = {"edge": hyperedges[columns[entry]], "node": vertices[rows[entry]]}
        if weights is not None:
            incidence["weight"] = weights[entry]
        if dataset.bins and dataset.ratings is not None and dataset.ratings[entry] >= 0:
            incidence["attrs"] = {"rating": dataset.bins.names[dataset.ratings[entry]]}
        incidences.append(incidence)
    return incidences


def _export_attrs(
    attributes: Attributes, texts: dict[str, pd.Series | None]
) -> list[dict[str, Any]]:
    """The `attrs` of each node or edge, without its blanks."""
    attrs: list[dict[str, Any]] = [{} for _ in attributes.numbers.index]
    for name, column in {"text": attributes.text, **texts}.items():
        if column is not None:
            for row, value in column.dropna().items():
                attrs[row][name] = value
    for name, column in attributes.numbers.items():
        for row, value in column.dropna().items():
            attrs[row].setdefault("features", {})[name] = value
    for name, vectors in attributes.vectors.items():
        for own, cell in zip(attrs, vector_cells(vectors), strict=True):
            if isinstance(cell, dict):
                entries: Any = {key: np.asarray(part).tolist() for key, part in cell.items()}
            elif np.isnan(cell).all():
                continue
            else:
                entries = [None if np.isnan(entry) else entry for entry in cell.tolist()]
            own.setdefault("features", {})[name] = entries
    return attrs
