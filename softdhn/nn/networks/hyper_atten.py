"""Hypergraph attention, of Bai et al. (Pattern Recognition 2021)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.layers import Dropout, glorot, layer_widths, sum_by
from softdhn.nn.networks.base import LayerStack, Sizes
from softdhn.nn.precision import at_least_float32


class HyperAtten(LayerStack):
    """HGNN on a learned incidence matrix W: each layer is X' = W De⁻¹ Wᵀ X Θ.

    W[v, e] is the softmax, over v's hyperedges, of LeakyReLU(a · [x_v Θ, x_e Θ]), where x_e is the
    mean of e's members. Each term is multiplied by the membership's share first. De holds W's
    column sums, and its row sums are 1.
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

    def forward(self, batch: Batch) -> Tensor:
        (theta, a), *later = zip(self.thetas, self.attention, strict=True)
        x = _attended(batch, batch.vertex_features @ theta, a)
        for theta, a in later:
            x = _attended(batch, self.dropout(x.relu()) @ theta, a)
        return x + self.bias


def _attended(batch: Batch, x: Tensor, a: Tensor) -> Tensor:
    """W De⁻¹ Wᵀ x."""
    x = at_least_float32(x)
    vertices, hyperedges = batch.memberships()
    vertex_count, hyperedge_count = batch.hypergraph.incidence.shape
    of_vertex = x @ a[:, 0]
    of_hyperedge = batch.mean_over_members(x @ a[:, 1:])[:, 0]
    scores = of_vertex.index_select(0, vertices) + of_hyperedge.index_select(0, hyperedges)
    scores = leaky_relu(scores, 0.2) + batch.membership_shares().log()
    weights = _softmax_by(vertices, scores, vertex_count)

    sizes = sum_by(hyperedges, weights, hyperedge_count).clamp(min=1e-12)
    sums = sum_by(hyperedges, weights[:, None] * x.index_select(0, vertices), hyperedge_count)
    means = sums / sizes[:, None]
    return sum_by(vertices, weights[:, None] * means.index_select(0, hyperedges), vertex_count)


def _softmax_by(groups: Tensor, scores: Tensor, count: int) -> Tensor:
    peaks = scores.new_zeros(count)
    peaks.scatter_reduce_(0, groups, scores.detach(), "amax", include_self=False)
    weights = (scores - peaks[groups]).exp()
    return weights / sum_by(groups, weights, count).index_select(0, groups)
