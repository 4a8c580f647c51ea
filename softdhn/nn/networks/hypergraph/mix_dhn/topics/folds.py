"""Keeping each training hyperedge apart from its own topic.

The training hyperedges are dealt into folds, and a *view* is their topics less one fold. A
training hyperedge is seen through the one view that lacks it, and any other through all of them.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from softdhn.nn.hypergraph.operators import degree_power
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.nn.networks.hypergraph.mix_dhn.folds import FOLDS, smoothed_prior


class Views(NamedTuple):
    """What some views are told."""

    rows: np.ndarray  # the hyperedges of which anything is told
    topics: Tensor  # rows × views × bins
    weights: Tensor  # rows × views × 1: 1 for a topic, and less for what members' labels suggest
    hidden: Tensor  # hyperedges × views × 1: 1 unless the view has its topic

    @classmethod
    def dealt(cls, hypergraph: Hypergraph, topics: Tensor, labels: Tensor) -> "Views":
        """`topics` has a row per hyperedge and `labels` one per vertex, with zeros if unknown."""
        known = np.random.RandomState(0).permutation(np.flatnonzero(topics.any(1)))
        # In order of topic, so that each fold gets its share of the rare ones.
        known = known[topics[known].argmax(1).numpy().argsort(kind="stable")]
        hidden = torch.ones(len(topics), FOLDS, 1)
        hidden[known] = torch.eye(FOLDS)[np.arange(len(known)) % FOLDS, :, None]

        # A label says less of each hyperedge, the more of them its vertex has.
        labelled = np.flatnonzero(labels.any(1))
        says = degree_power(hypergraph.vertex_degrees[labelled], -0.5)
        witnesses = csr_array(hypergraph.incidence[labelled].T * says)
        rows = np.union1d(known, np.flatnonzero(witnesses.sum(1)))
        suggested = torch.from_numpy(witnesses[rows] @ labels[labelled].numpy())[:, None]
        support, lacks = suggested.sum(2, keepdim=True), hidden[rows] > 0
        told = torch.where(lacks, suggested / support.clamp(min=1e-12), topics[rows, None])
        return cls(rows, told, torch.where(lacks, support.clamp(max=1), 1), hidden)

    def some(self, views: slice) -> "Views":
        return Views(self.rows, *(each[:, views] for each in self[1:]))

    def priors(self) -> Tensor:
        return smoothed_prior((self.weights * self.topics).sum(0))

    def everywhere(self, of_rows: Tensor) -> Tensor:
        blank = of_rows.new_zeros(len(self.hidden), *of_rows.shape[1:])
        return blank.index_copy_(0, torch.from_numpy(self.rows), of_rows)
