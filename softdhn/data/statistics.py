"""A dataset described in a few lines."""

import numpy as np

from softdhn.data.attributes import Attributes
from softdhn.data.dataset import Dataset
from softdhn.data.notes import some_names


def statistics(dataset: Dataset) -> dict[str, str]:
    hypergraph = dataset.hypergraph
    sizes = hypergraph.hyperedge_degrees.members
    counts = {
        "Vertices": hypergraph.vertex_count,
        "  labelled": len(dataset.labelled),
        "  in no hyperedge": (hypergraph.vertex_degrees == 0).sum(),
        "Hyperedges": hypergraph.hyperedge_count,
        "  with no members": (sizes == 0).sum(),
        "  with one member": (sizes == 1).sum(),
        "Memberships": hypergraph.incidence.nnz,
        "Links": hypergraph.links.nnz,
    }
    return {name: f"{count:,}" for name, count in counts.items()} | {
        "Members per hyperedge": _spread(sizes),
        "Hyperedges per vertex": _spread(hypergraph.vertex_degrees),
        "Bins": _bins(dataset),
        "Vertex features": _features(dataset.vertex_attributes),
        "Hyperedge features": _features(dataset.hyperedge_attributes),
        "Default split": _split(dataset),
        "Fingerprint": dataset.fingerprint,
    }


def _spread(degrees: np.ndarray) -> str:
    return f"mean {degrees.mean():.1f}, largest {degrees.max():,}" if len(degrees) else "none"


def _bins(dataset: Dataset) -> str:
    if (bins := dataset.bins) is None:
        return "none"
    kind = "on a line" if bins.are_ordered else "with a cost matrix" if bins.matrix else "topics"
    return f"{len(bins.names)} {kind}: {some_names(bins.names)}"


def _features(attributes: Attributes) -> str:
    return some_names(attributes.column_names) or "none of their own"


def _split(dataset: Dataset) -> str:
    if dataset.given_split is not None:
        counts = dataset.given_split.iloc[dataset.labelled].fillna("unused").value_counts()
        return "as marked: " + ", ".join(f"{count:,} {part}" for part, count in counts.items())
    if folds := dataset.card.folds:
        return f"{folds}-fold cross-validation, val {dataset.card.val_size:g} of the other folds"
    return f"train {dataset.card.train_size:g}, val {dataset.card.val_size:g}, the rest test"
