"""UniGCNII, of Huang and Yang (IJCAI 2021)."""

import math

from scipy.sparse import csr_array
from torch import Tensor, nn

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.operators import degree_power, mean_over_members, over_hyperedges
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.nn.layers import Dropout, InputDropout, Linear, glorot, require_positive
from softdhn.nn.networks.base import Network, Sizes


class UniGCNII(Network):
    """Each layer is u = (1 − a) g + a x⁰, then x' = ReLU((1 − β) u + β u Θ).

    g_v sums the means of v's hyperedges, each divided by √(d_v d_e), where d_e is the mean degree
    of e's members. At layer k, β = ln(1 + 0.5 / k).

    Args:
        restart: a, the share of the first representation x⁰ in every layer.
        input_dropout: The share of the features that is dropped in training.
    """

    name = "unigcnii"

    def __init__(
        self,
        sizes: Sizes,
        hidden: int = 16,
        dropout: float = 0.5,
        layers: int = 2,
        restart: float = 0.1,
        input_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        require_positive(layers=layers)
        self.input = Linear(sizes.vertex_features, hidden, bias=False)
        self.thetas = nn.ParameterList(glorot(hidden, hidden) for _ in range(layers))
        self.output = Linear(hidden, sizes.bins)
        self.input_dropout = InputDropout(input_dropout)
        self.dropout = Dropout(dropout)
        self.restart = restart
        self.reach = ["hyperedges", "members"] * layers

    def forward(self, batch: Batch) -> Tensor:
        x = start = self.input_dropout.times(batch.vertex_features, self.input.weight).relu()
        for layer, theta in enumerate(self.thetas, 1):
            g = batch.operator(_spread) @ batch.mean_over_members(self.dropout(x))
            u = g.lerp(start, self.restart)
            transformed = (u @ theta).to(u.dtype)  # autocast may have narrowed it
            x = u.lerp(transformed, math.log(1 + 0.5 / layer)).relu()
        return self.output(self.dropout(x))


def _spread(hypergraph: Hypergraph) -> csr_array:
    degrees = hypergraph.weighted.vertex_degrees
    mean_degrees = mean_over_members(hypergraph) @ degrees
    roots = degree_power(degrees, -0.5), degree_power(mean_degrees, -0.5)
    return over_hyperedges(hypergraph, *roots)
