"""From a `Dataset` back to the tables of a dataset folder."""

import numpy as np
import pandas as pd

from softdhn.data.assembly import Source
from softdhn.data.attributes import Attributes
from softdhn.data.dataset import Dataset


def as_source(dataset: Dataset) -> Source:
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
    return Source(frames, card, [])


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
