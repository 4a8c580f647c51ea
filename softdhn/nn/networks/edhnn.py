"""ED-HNN, the equivariant diffusion network of Wang et al. (ICLR 2023)."""

import torch
from torch import Tensor

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.layers import Dropout, InputDropout, Linear, require_positive, sum_by
from softdhn.nn.networks.base import Network, Sizes


class EDHNN(Network):
    """m_e = mean of φ(x_u); g_v = mean over e of ρ([x_v, m_e]); x' = ψ((1 − a) g + a x⁰).

    φ is linear, and ρ and ψ are each a linear map and a ReLU. All layers share them.

    Args:
        restart: a, the share of the first representation x⁰ in every layer.
        input_dropout: The share of the features that is dropped in training.
        plain_means: Leaves out φ and ρ, so that g is a mean of means. Its authors do that on the
            citation sets.
    """

    name = "edhnn"

    def __init__(
        self,
        sizes: Sizes,
        hidden: int = 16,
        dropout: float = 0.5,
        layers: int = 1,
        restart: float = 0.5,
        input_dropout: float = 0.0,
        plain_means: bool = False,
    ) -> None:
        super().__init__()
        require_positive(layers=layers)
        self.input = Linear(sizes.vertex_features, hidden, bias=False)
        self.phi = None if plain_means else Linear(hidden, hidden, bias=False)
        self.psi = Linear(hidden, hidden, bias=False)
        self.rho = None if plain_means else Linear(2 * hidden, hidden, bias=False)
        self.output = Linear(hidden, sizes.bins)
        self.input_dropout = InputDropout(input_dropout)
        self.dropout = Dropout(dropout)
        self.layers = layers
        self.restart = restart
        self.reach = ["hyperedges", "members"] * layers

    def forward(self, batch: Batch) -> Tensor:
        x = start = self.input_dropout.times(batch.vertex_features, self.input.weight).relu()
        for layer in range(1, self.layers + 1):
            g = self._gathered(batch, self.dropout(x), is_last=layer == self.layers)
            x = self.psi(g.lerp(start, self.restart)).relu()
        return self.output(self.dropout(x))

    def _gathered(self, batch: Batch, x: Tensor, is_last: bool) -> Tensor:
        """g: each vertex's mean of the messages from its hyperedges."""
        if self.phi is None or self.rho is None:
            return batch.mean_over_hyperedges(batch.mean_over_members(x)).to(x.dtype)
        rho_own, rho_message = self.rho.weight.chunk(2)
        vertices, hyperedges, shares = batch.memo(_memberships, is_last)
        own = x @ rho_own
        messages = batch.mean_over_members(self.phi(x) @ rho_message)
        per_membership = own.index_select(0, vertices) + messages.index_select(0, hyperedges)
        return sum_by(vertices, shares * per_membership.relu(), len(x))


def _memberships(batch: Batch, targets_only: bool) -> tuple[Tensor, Tensor, Tensor]:
    """The vertex and the hyperedge of each membership that is needed, and its share."""
    vertices, hyperedges = batch.memberships()
    kept = torch.isin(vertices, batch.targets) if targets_only else slice(None)
    return vertices[kept], hyperedges[kept], batch.membership_shares()[kept, None]
