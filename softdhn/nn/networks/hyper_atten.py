"""Hypergraph attention, of Bai et al. (Pattern Recognition 2021)."""

from collections.abc import Collection, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.layers import Dropout, glorot, layer_widths, sum_by
from softdhn.nn.networks.base import Network, Sizes
from softdhn.nn.precision import at_least_float32


class HyperAtten(Network):
    """HGNN on a learned incidence matrix W: each layer is X' = W De⁻¹ Wᵀ X Θ.

    W[v, e] is the softmax, over v's hyperedges, of LeakyReLU(a · [x_v Θ, x_e Θ]), where x_e is the
    mean of e's members. De holds W's column sums, and its row sums are 1.
    """

    name = "hyper-atten"

    def __init__(
        self, sizes: Sizes, hidden: int = 16, dropout: float = 0.5, layers: int = 2
    ) -> None:
        super().__init__()
        widths = layer_widths(sizes.vertex_features, hidden, sizes.bins, layers)
        self.thetas = nn.ParameterList(glorot(*pair) for pair in widths)
        self.attention = nn.ParameterList(glorot(outputs, 2) for _, outputs in widths)
        self.bias = nn.Parameter(torch.zeros(sizes.bins))
        self.dropout = Dropout(dropout)
        # A neighbour's weight depends on the members of all its hyperedges.
        self.reach = ["hyperedges", "members"] * 2 * layers

    @classmethod
    def ignores(cls, options: Mapping[str, Any]) -> Collection[str]:
        return ("hidden", "dropout") if options["layers"] == 1 else ()

    def forward(self, batch: Batch) -> Tensor:
        (theta, a), *later = zip(self.thetas, self.attention, strict=True)
        x = _attended(batch, batch.vertex_features @ theta, a)
        for theta, a in later:
            x = _attended(batch, self.dropout(x.relu()) @ theta, a)
        return x + self.bias


def _attended(batch: Batch, x: Tensor, a: Tensor) -> Tensor:
    vertices, hyperedges = batch.memberships()
    x = at_least_float32(x)
    n, m = batch.hypergraph.incidence.shape
    of_vertex, of_hyperedge = x @ a[:, 0], batch.mean_over_members(x @ a[:, 1:])[:, 0]
    scores = of_vertex.index_select(0, vertices) + of_hyperedge.index_select(0, hyperedges)
    scores = leaky_relu(scores, 0.2)
    peaks = x.new_zeros(n).scatter_reduce(0, vertices, scores.detach(), "amax", include_self=False)
    weights = (scores - peaks[vertices]).exp()
    weights = weights / sum_by(vertices, weights, n).index_select(0, vertices)

    sizes = sum_by(hyperedges, weights, m).clamp(min=1e-12)
    pooled = sum_by(hyperedges, weights[:, None] * x.index_select(0, vertices), m) / sizes[:, None]
    return sum_by(vertices, weights[:, None] * pooled.index_select(0, hyperedges), n)
