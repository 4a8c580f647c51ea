"""Hypergraph networks with hyperedge neurons, of Dong et al. (2020)."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.operators import degree_power, scaled
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.nn.layers import Dropout, glorot, layer_widths
from softdhn.nn.networks.base import Network, Sizes


class HNHN(Network):
    """Each layer is h_e = ReLU(mean of members' x_v Θ_E), then x_v' = σ(mean of h_e Θ_V).

    Args:
        alpha: A hyperedge weighs |e|^α in its members' means.
        beta: A member weighs degree^β in its hyperedges' means.
    """

    name = "hnhn"

    def __init__(
        self,
        sizes: Sizes,
        hidden: int = 16,
        dropout: float = 0.5,
        layers: int = 1,
        alpha: float = -1.5,
        beta: float = -0.5,
    ) -> None:
        super().__init__()
        widths = layer_widths(sizes.vertex_features, hidden, sizes.bins, layers)
        self.to_hyperedges = nn.ParameterList(glorot(inputs, hidden) for inputs, _ in widths)
        self.to_vertices = nn.ParameterList(glorot(hidden, outputs) for _, outputs in widths)
        self.bias = nn.Parameter(torch.zeros(sizes.bins))
        self.dropout = Dropout(dropout)
        self.alpha = alpha
        self.beta = beta
        self.reach = ["hyperedges", *["members", "hyperedges"] * (layers - 1)]

    def precompute(self, whole: Batch) -> Batch:
        means = whole.vertex_features.premultiplied(_gather(whole.hypergraph, self.beta))
        return whole.replace(hyperedge_features=means)

    def forward(self, batch: Batch) -> Tensor:
        spread = batch.operator(_spread, self.alpha)
        (theta_e, theta_v), *later = zip(self.to_hyperedges, self.to_vertices, strict=True)
        h = batch.hyperedge_features @ theta_e
        x = spread @ (self.dropout(h.relu()) @ theta_v)
        for theta_e, theta_v in later:
            h = batch.operator(_gather, self.beta) @ (self.dropout(x.relu()) @ theta_e)
            x = spread @ (self.dropout(h.relu()) @ theta_v)
        return x + self.bias


def _gather(hypergraph: Hypergraph, beta: float) -> csr_array:
    weighted = hypergraph.weighted
    return _weighted_mean(weighted.members, degree_power(weighted.vertex_degrees, beta))


def _spread(hypergraph: Hypergraph, alpha: float) -> csr_array:
    weighted = hypergraph.weighted
    by_size = degree_power(weighted.hyperedge_degrees.members, alpha)
    return _weighted_mean(weighted.incidence, by_size * hypergraph.hyperedge_weights_or_ones())


def _weighted_mean(memberships: csr_array, weights: np.ndarray) -> csr_array:
    return scaled(memberships, rows=degree_power(memberships @ weights, -1), columns=weights)
