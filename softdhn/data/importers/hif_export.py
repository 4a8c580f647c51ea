"""Writing a dataset in the Hypergraph Interchange Format, as `import_hif` reads it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from softdhn.data.attributes import Attributes
from softdhn.data.dataset import Dataset
from softdhn.utils.files import write_text


def export_hif(dataset: Dataset, path: Path) -> None:
    vertices, hyperedges = dataset.vertices.tolist(), dataset.hyperedges.tolist()
    bins = dataset.bins.names if dataset.bins else []
    nodes = _attrs(
        dataset.vertex_attributes, {**dataset.vertex_details, "split": dataset.given_split}
    )
    edges = _attrs(dataset.hyperedge_attributes, dict(dataset.hyperedge_details))
    if dataset.counts is not None:
        for vertex in dataset.labelled:
            counts = dataset.counts[vertex].tolist()
            nodes[vertex]["histogram"] = dict(zip(bins, counts, strict=True))
    for place, attrs in enumerate(edges):
        if topics := dataset.topic_shares and dataset.topic_shares.names_of(place):
            attrs["topic"] = topics if len(topics) > 1 else topics[0]
    links = dataset.hypergraph.links
    for source in np.flatnonzero(np.diff(links.indptr)):
        targets = links.indices[links.indptr[source] : links.indptr[source + 1]]
        edges[source]["links"] = [hyperedges[target] for target in targets]

    rows, columns = dataset.hypergraph.incidence.nonzero()
    incidences = []
    for entry in np.argsort(columns, kind="stable"):
        incidences.append({"edge": hyperedges[columns[entry]], "node": vertices[rows[entry]]})
        if dataset.ratings is not None and dataset.ratings[entry] >= 0:
            incidences[-1]["attrs"] = {"rating": bins[dataset.ratings[entry]]}

    card = dataset.card.model_dump(exclude={"encoding", "decimal"}, exclude_none=True)
    if dataset.bins and dataset.bins.positions:  # the bins are now in their order
        card["bin_positions"] = dict(zip(bins, dataset.bins.positions, strict=True))
    document = {
        "network-type": "undirected",
        "metadata": {"name": dataset.name, "softdhn": card},
        "nodes": [{"node": v, "attrs": attrs} for v, attrs in zip(vertices, nodes, strict=True)],
        "edges": [{"edge": e, "attrs": attrs} for e, attrs in zip(hyperedges, edges, strict=True)],
        "incidences": incidences,
    }
    write_text(path, json.dumps(document) + "\n")


def _attrs(attributes: Attributes, texts: dict[str, pd.Series | None]) -> list[dict[str, Any]]:
    attrs: list[dict[str, Any]] = [{} for _ in attributes.numbers.index]
    for name, column in {"text": attributes.text, **texts}.items():
        for place, value in () if column is None else column.dropna().items():
            attrs[place][name] = value
    for name, column in attributes.numbers.items():
        for place, value in column.dropna().items():
            attrs[place].setdefault("features", {})[name] = value
    for name, vectors in attributes.vectors.items():
        for place in np.flatnonzero(~np.isnan(vectors).all(1)):
            entries = [None if np.isnan(entry) else entry for entry in vectors[place].tolist()]
            attrs[place].setdefault("features", {})[name] = entries
    return attrs
