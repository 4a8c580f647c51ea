"""The directed hypergraph network of Han, Cheng and Wang (IJCAI 2020), on linked hyperedges."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.operators import (
    degree_power,
    mean_over_hyperedges,
    mean_over_members,
    scaled,
)
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.nn.layers import Dropout, glorot, layer_widths
from softdhn.nn.networks.base import LayerStack, Sizes


class DHGCN(LayerStack):
    """A link carries the mean of its source's members to each member of its target.

    Each layer is x_v' = σ(x_v Θ_own + (mean over the links into v's hyperedges) Θ_links). A link
    whose source has no members does not count.
    """

    name = "dhgcn"

    def __init__(
        self, sizes: Sizes, hidden: int = 16, dropout: float = 0.5, layers: int = 2
    ) -> None:
        super().__init__()
        widths = layer_widths(sizes.vertex_features, hidden, sizes.bins, layers)
        self.own = nn.ParameterList(glorot(*pair) for pair in widths)
        self.linked = nn.ParameterList(glorot(*pair) for pair in widths)
        self.bias = nn.Parameter(torch.zeros(sizes.bins))
        self.dropout = Dropout(dropout)
        self.reach = [*["hyperedges", "links", "members"] * (layers - 1), "hyperedges", "links"]

    def precompute(self, whole: Batch) -> Batch:
        means = whole.vertex_features.premultiplied(mean_over_members(whole.hypergraph))
        return whole.replace(hyperedge_features=means)

    def forward(self, batch: Batch) -> Tensor:
        def carried(sources: Tensor) -> Tensor:
            at_targets = batch.operator(_into_targets) @ sources
            return batch.operator(_into_members) @ at_targets

        (own, linked), *later = zip(self.own, self.linked, strict=True)
        x = batch.vertex_features @ own + carried(batch.hyperedge_features @ linked)
        for own, linked in later:
            x = self.dropout(x.relu())
            x = x @ own + carried(batch.mean_over_members(x @ linked))
        return x + self.bias


def _into_targets(hypergraph: Hypergraph) -> csr_array:
    return hypergraph.weighted.links.T.tocsr()


def _into_members(hypergraph: Hypergraph) -> csr_array:
    """The mean over a vertex's hyperedges, divided by their mean weight of incoming links."""
    has_members = (hypergraph.hyperedge_degrees.members > 0).astype(np.float32)
    links_in = hypergraph.weighted.links.T @ has_members
    means = mean_over_hyperedges(hypergraph)
    return scaled(means, rows=degree_power(means @ links_in, -1))
