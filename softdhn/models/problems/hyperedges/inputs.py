"""What a network is shown in order to learn the topics of hyperedges."""

import numpy as np
from scipy.sparse import eye_array, vstack

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.features import Features
from softdhn.models.problems.base import whole_batch
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.operators import mean_over_hyperedges, mean_over_members
from softdhn.nn.hypergraph.structure import with_stand_ins


def stand_in_batch(
    dataset: Dataset, features: Features, taught: np.ndarray, labelled: np.ndarray
) -> Batch:
    """A stand-in for each hyperedge, then the vertices; with those topics and labels."""
    hypergraph, count = with_stand_ins(dataset.hypergraph), len(dataset.hyperedges)
    known = np.zeros((hypergraph.vertex_count, dataset.labels.shape[1]), np.float32)
    known[taught] = dataset.hyperedge_topics[taught].toarray()
    known[count + labelled] = dataset.labels[labelled]
    own = dataset.vertex_attributes
    has_own = own.text is not None or len(own.numbers.columns) or own.vectors
    if not has_own and features.vertices.shape[1] == features.hyperedges.shape[1]:
        vertices = features.hyperedges.after(mean_over_hyperedges(hypergraph))
    else:  # a stand-in has the mean of its hyperedge's members
        themselves = eye_array(len(dataset.vertices), dtype=np.float32, format="csr")
        means = vstack([mean_over_members(dataset.hypergraph), themselves], format="csr")
        vertices = features.vertices.after(means)
    return whole_batch(hypergraph, Features(vertices, features.hyperedges), known)
