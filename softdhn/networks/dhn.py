"""The Directed Hypergraph Network of Yadati et al. (PAKDD 2021)."""

from dataclasses import replace
from typing import Literal

import torch
from torch import Tensor, nn

from softdhn.hypergraph import operators
from softdhn.hypergraph.batch import Batch
from softdhn.hypergraph.matrix import Matrix
from softdhn.hypergraph.operators import Direction
from softdhn.hypergraph.structure import Step
from softdhn.networks.base import Linear, Network, Sizes, layer_widths


class DHN(Network):
    """Each layer is H_E = GNN(Â, X_E), then H_V' = σ([H_V, R H_E] Θ + b).

    The next layer's X_E is the mean of H_V' over each hyperedge's members. The last has no σ.

    Args:
        layers: How many such layers.
        hops: How many links the GNN follows.
        gnn: "gcn" is ReLU(Â H W + b) per hop; "sgc" is Â^hops X_E, with no weights.
        aggregation: Whether R takes the mean or the sum over a vertex's hyperedges.
        direction: Which way values move along links; "separate" gives each way its own weights.
    """

    name = "dhn"

    def __init__(
        self,
        sizes: Sizes,
        hidden: int = 16,
        dropout: float = 0.5,
        layers: int = 1,
        hops: Literal[0, 1, 2] = 2,
        gnn: Literal["gcn", "sgc"] = "gcn",
        aggregation: Literal["mean", "sum"] = "mean",
        direction: Literal["both", "forward", "backward", "separate"] = "both",
    ) -> None:
        super().__init__()
        ways: list[Direction] = ["forward", "backward"] if direction == "separate" else [direction]
        pool = operators.mean_over_hyperedges
        self.pool = pool if aggregation == "mean" else operators.sum_over_hyperedges
        self.dropout = nn.Dropout(dropout)

        # With one way, the first layer's hops before any ReLU are constant.
        weighted = gnn == "gcn" and hops > 0
        constant_hops = 0 if len(ways) > 1 else min(hops, 1) if weighted else hops
        self.constant_ways = ways * constant_hops

        self.gnns, self.own = nn.ModuleList(), nn.ModuleList()
        hyperedge_width, done = sizes.hyperedge_features, constant_hops
        for inputs, outputs in layer_widths(sizes.vertex_features, hidden, sizes.bins, layers):
            self.gnns.append(
                _GCN(hyperedge_width, hidden, outputs, hops, ways, done, self.dropout)
                if weighted
                else _SGC(hyperedge_width, outputs, hops - done, ways)
            )
            self.own.append(Linear(inputs, outputs))
            hyperedge_width, done = outputs, 0

        links: list[Step] = ["links"] * hops
        later: list[Step] = ["hyperedges", *links, "members"]
        self.reach = [*later * (layers - 1), "hyperedges", *links[constant_hops:]]

    def precompute(self, whole: Batch) -> Batch:
        hops = (operators.along_links(whole.hypergraph, way) for way in self.constant_ways)
        return replace(whole, hyperedge_features=whole.hyperedge_features.premultiplied(*hops))

    def forward(self, batch: Batch) -> Tensor:
        pool = batch.operator(self.pool)
        x = self.own[0](batch.vertex_features) + pool @ self.gnns[0](
            batch, batch.hyperedge_features
        )
        for own, gnn in zip(list(self.own)[1:], list(self.gnns)[1:], strict=True):
            x = self.dropout(x.relu())
            x = own(x) + pool @ gnn(batch, batch.mean_over_members(x))
        return x


class _GCN(nn.Module):
    """H_E Θ_E, for a graph convolutional network whose input has taken `done` hops (0 or 1)."""

    def __init__(
        self,
        inputs: int,
        hidden: int,
        outputs: int,
        hops: int,
        ways: list[Direction],
        done: int,
        dropout: nn.Dropout,
    ) -> None:
        super().__init__()
        self.hops = nn.ModuleList(
            _SGC(width, hidden, 0 if hop < done else 1, ways)
            for hop, (width, _) in enumerate(layer_widths(inputs, hidden, hidden, hops))
        )
        self.biases = nn.Parameter(torch.zeros(hops, hidden))
        self.dropout = dropout
        self.output = Linear(hidden, outputs, bias=False)

    def forward(self, batch: Batch, x: Tensor | Matrix) -> Tensor:
        for hop, bias in zip(self.hops, self.biases, strict=True):
            x = self.dropout((hop(batch, x) + bias).relu())
        return self.output(x)


class _SGC(nn.Module):
    """Σ over ways of Â^hops X W, with one W per way."""

    def __init__(self, inputs: int, outputs: int, hops: int, ways: list[Direction]) -> None:
        super().__init__()
        self.hops = hops
        self.ways = ways if hops else ways[:1]
        self.linears = nn.ModuleList(Linear(inputs, outputs, bias=False) for _ in self.ways)

    def forward(self, batch: Batch, x: Tensor | Matrix) -> Tensor:
        terms = []
        for way, linear in zip(self.ways, self.linears, strict=True):
            term = linear(x)
            for _ in range(self.hops):
                term = batch.along_links(term, way)
            terms.append(term)
        return sum(terms[1:], terms[0])
