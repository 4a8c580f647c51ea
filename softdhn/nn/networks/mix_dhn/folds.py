"""Cross-validation folds, which keep each training row apart from its own label.

The training rows are dealt into folds. A *view* is the training labels less one fold. A row is
predicted through the view that lacks its own label, so that the network cannot learn to copy.

With `Folds`, of vertices, one more view has all the labels, and serves every other vertex. With
`TopicFolds`, of hyperedges, every other hyperedge gets the mean over the views.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.operators import degree_power, relative_weights
from softdhn.nn.hypergraph.structure import Hypergraph

FOLDS = 5
VIEWS = FOLDS + 1


def smoothed_prior(totals: Tensor) -> Tensor:
    """The mean label, with one uniform pseudo-label added so that no bin is empty."""
    totals = totals + 1 / totals.shape[-1]
    return totals / totals.sum(-1, keepdim=True)


class Folds(NamedTuple):
    """The training vertices, their labels, and the views that may see each label."""

    vertices: np.ndarray  # the training vertices
    folds: np.ndarray  # of each of them
    labels: Tensor  # training vertices × 1 × bins
    visible: Tensor  # training vertices × views × 1: whether that view has its label

    @classmethod
    def from_batch(cls, whole: Batch) -> "Folds":
        vertices = np.flatnonzero(whole.known_labels.any(1))
        folds = np.random.RandomState(0).permutation(len(vertices)) % FOLDS
        visible = torch.from_numpy(folds)[:, None, None] != torch.arange(VIEWS)[:, None]
        return cls(vertices, folds, whole.known_labels[vertices, None], visible.float())

    def priors(self) -> Tensor:
        """Views × bins: the mean label in each view."""
        return smoothed_prior((self.visible * self.labels).sum(0))


class Unfolded(NamedTuple):
    """A hypergraph in which each fold's vertices belong to their own copies of their hyperedges.

    The originals come first, and a vertex's hyperedges keep their order and their weights.
    """

    hypergraph: Hypergraph
    originals: Tensor  # for each of its hyperedges, the one that it copies
    views: Tensor  # and the view that it is seen through


def unfold(hypergraph: Hypergraph, folds: Folds) -> Unfolded:
    vertices, count = hypergraph.incidence.shape
    view_of = np.full(vertices, FOLDS)
    view_of[folds.vertices] = folds.folds
    memberships = hypergraph.weighted.incidence.tocoo()
    members, hyperedges = memberships.coords
    held_out = view_of[members] < FOLDS
    places = hyperedges.astype(np.int64)
    # A copy is known by one number: its hyperedge × VIEWS + its view.
    copies, copy_of = np.unique(
        places[held_out] * VIEWS + view_of[members[held_out]], return_inverse=True
    )
    places[held_out] = count + copy_of
    rows = torch.from_numpy(np.concatenate([np.arange(count) * VIEWS + FOLDS, copies]))
    originals = rows // VIEWS
    incidence = csr_array((memberships.data, (members, places)), (vertices, len(rows)))
    weights = hypergraph.hyperedge_weights_or_ones()[originals.numpy()]
    copied = Hypergraph.from_matrices(incidence, hyperedge_weights=weights)
    return Unfolded(copied, originals, rows % VIEWS)


class TopicFolds(NamedTuple):
    """What each view knows of the hyperedges' topics."""

    rows: np.ndarray  # the hyperedges of which anything is known
    topics: Tensor  # rows × views × bins
    weights: Tensor  # rows × views × 1: 1 for a topic, and less for what members' labels suggest
    hidden: Tensor  # hyperedges × views × 1: 1 unless the view has its topic

    @classmethod
    def from_labels(cls, hypergraph: Hypergraph, topics: Tensor, labels: Tensor) -> "TopicFolds":
        """`topics` has a row per hyperedge and `labels` one per vertex, with zeros if unknown."""
        known = np.random.RandomState(0).permutation(np.flatnonzero(topics.any(1)))
        # In order of topic, so that each fold gets its share of the rare ones.
        known = known[topics[known].argmax(1).numpy().argsort(kind="stable")]
        hidden = torch.ones(len(topics), FOLDS, 1)
        hidden[known] = torch.eye(FOLDS)[np.arange(len(known)) % FOLDS, :, None]

        # A label says less of each hyperedge, the more of them its vertex has.
        labelled = np.flatnonzero(labels.any(1))
        strengths = degree_power(hypergraph.vertex_degrees[labelled], -0.5)
        witnesses = csr_array(relative_weights(hypergraph)[labelled].T * strengths)
        rows = np.union1d(known, np.flatnonzero(witnesses.sum(1)))
        suggested = torch.from_numpy(witnesses[rows] @ labels[labelled].numpy())[:, None]
        support = suggested.sum(2, keepdim=True)
        is_hidden = hidden[rows] > 0
        shares = torch.where(is_hidden, suggested / support.clamp(min=1e-12), topics[rows, None])
        weights = torch.where(is_hidden, support.clamp(max=1), 1)
        return cls(rows, shares, weights, hidden)

    def select(self, views: slice) -> "TopicFolds":
        return TopicFolds(
            self.rows, self.topics[:, views], self.weights[:, views], self.hidden[:, views]
        )

    def priors(self) -> Tensor:
        """Views × bins: the mean topic in each view."""
        return smoothed_prior((self.weights * self.topics).sum(0))

    def scatter(self, values: Tensor) -> Tensor:
        """From values for `rows` to values for every hyperedge, with zeros for the others."""
        zeros = values.new_zeros(len(self.hidden), *values.shape[1:])
        return zeros.index_copy_(0, torch.from_numpy(self.rows), values)
