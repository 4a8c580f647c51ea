"""The hypergraph neural network of Feng et al. (AAAI 2019)."""

import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.operators import degree_power, mean_over_members, over_hyperedges, scaled
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.nn.layers import Dropout, glorot, layer_widths
from softdhn.nn.networks.base import LayerStack, Sizes


class HGNN(LayerStack):
    """Each layer is X' = Dv^-½ I W De⁻¹ Iᵀ Dv^-½ X Θ, applied factor by factor."""

    name = "hgnn"

    def __init__(
        self, sizes: Sizes, hidden: int = 16, dropout: float = 0.5, layers: int = 2
    ) -> None:
        super().__init__()
        widths = layer_widths(sizes.vertex_features, hidden, sizes.bins, layers)
        self.thetas = nn.ParameterList(glorot(*pair) for pair in widths)
        self.bias = nn.Parameter(torch.zeros(sizes.bins))
        self.dropout = Dropout(dropout)
        self.reach = ["hyperedges", "members"] * (layers - 1)

    def precompute(self, whole: Batch) -> Batch:
        smoothed = whole.vertex_features.premultiplied(*smoothing(whole.hypergraph))
        return whole.replace(vertex_features=smoothed)

    def forward(self, batch: Batch) -> Tensor:
        first, *later = self.thetas
        x = batch.vertex_features @ first
        for theta in later:
            x = self.dropout(x.relu()) @ theta
            at_hyperedges = batch.operator(_gather) @ x
            x = batch.operator(_spread) @ at_hyperedges
        return x + self.bias


def smoothing(hypergraph: Hypergraph) -> list[csr_array]:
    """The two factors of Dv^-½ I W De⁻¹ Iᵀ Dv^-½."""
    return [_spread(hypergraph), _gather(hypergraph)]


def _gather(hypergraph: Hypergraph) -> csr_array:
    roots = degree_power(hypergraph.weighted.vertex_degrees, -0.5)
    return scaled(mean_over_members(hypergraph), columns=roots)


def _spread(hypergraph: Hypergraph) -> csr_array:
    return over_hyperedges(hypergraph, rows=degree_power(hypergraph.weighted.vertex_degrees, -0.5))
