"""The Directed Hypergraph Network of Yadati et al. (PAKDD 2021)."""

from collections.abc import Collection, Mapping
from typing import Any, Literal

import torch
from torch import Tensor, nn

from softdhn.nn.hypergraph import operators
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.operators import Direction
from softdhn.nn.layers import Dropout, glorot, layer_widths
from softdhn.nn.link_layers import Layer, LinkLayers, ignored_by, links_reached
from softdhn.nn.networks.base import Network, Sizes
from softdhn.utils.errors import InputError


class DHN(Network):
    """Each layer is H_E = GNN(Â, X_E), then H_V' = σ([H_V, R H_E] Θ).

    The next layer's X_E is the mean of H_V' over each hyperedge's members. The last layer has a
    bias in place of σ.

    Args:
        layers: How many such layers.
        hops: How many links the GNN follows.
        gnn: "gcn" is ReLU(X_E W₁), ReLU(Â X_E W₁) or Â ReLU(Â X_E W₁) W₂, for 0, 1 or 2 hops.
            "sgc" is Â^hops X_E. The others are `hops` of PyTorch Geometric's layers of that name.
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
        gnn: Layer = "gcn",
        aggregation: Literal["mean", "sum"] = "mean",
        direction: Literal["both", "forward", "backward", "separate"] = "both",
    ) -> None:
        super().__init__()
        ways: list[Direction] = ["forward", "backward"] if direction == "separate" else [direction]
        ways = ways if hops else ways[:1]
        mean, total = operators.mean_over_hyperedges, operators.sum_over_hyperedges
        self.pool = mean if aggregation == "mean" else total
        self.dropout = Dropout(dropout)
        self.bias = nn.Parameter(torch.zeros(sizes.bins))

        is_gcn, is_ours = gnn == "gcn", gnn in ("gcn", "sgc")
        if not is_ours and (direction != "both" or not hops):
            raise InputError(f"the gnn {gnn} needs 1 or 2 hops, and follows links both ways")
        # With one way, the first layer's hops before any weight are constant.
        constant_hops = 0 if len(ways) > 1 or not is_ours else min(hops, 1) if is_gcn else hops
        self.constant_ways = ways * constant_hops

        self.own, self.gnns = nn.ParameterList(), nn.ModuleList()
        width, done = sizes.hyperedge_features, constant_hops
        for inputs, outputs in layer_widths(sizes.vertex_features, hidden, sizes.bins, layers):
            self.own.append(glorot(inputs, outputs))
            if is_gcn:
                self.gnns.append(_GCN(width, hidden, outputs, hops, done, ways, self.dropout))
            elif is_ours:
                self.gnns.append(_SGC(width, outputs, hops - done, ways))
            else:
                self.gnns.append(LinkLayers(gnn, width, hidden, outputs, hops, dropout))
            width, done = outputs, 0

        links = ["links"] * hops if is_ours else links_reached(gnn, hops)
        later = ["hyperedges", *links, "members"]
        self.reach = [*later * (layers - 1), "hyperedges", *links[constant_hops:]]

    @classmethod
    def ignores(cls, options: Mapping[str, Any]) -> Collection[str]:
        ignored = [] if options["hops"] else ["direction"]
        if options["layers"] == 1 and options["gnn"] != "gcn":
            ignored += ignored_by(options["gnn"], options["hops"])
        return ignored

    def precompute(self, whole: Batch) -> Batch:
        hops = (operators.along_links(whole.hypergraph, way) for way in self.constant_ways)
        return whole.replace(hyperedge_features=whole.hyperedge_features.premultiplied(*hops))

    def forward(self, batch: Batch) -> Tensor:
        pool = batch.operator(self.pool)
        (own, gnn), *later = zip(self.own, self.gnns, strict=True)
        x = batch.vertex_features @ own + pool @ gnn(batch, batch.hyperedge_features)
        for own, gnn in later:
            x = self.dropout(x.relu())
            x = x @ own + pool @ gnn(batch, batch.mean_over_members(x))
        return x + self.bias


# Each GNN returns H_E times its half of Θ, so that the narrow matrix is the one that is moved.


class _GCN(nn.Module):
    """`done` says whether its input has taken the first hop already."""

    def __init__(
        self,
        inputs: int,
        hidden: int,
        outputs: int,
        hops: int,
        done: int,
        ways: list[Direction],
        dropout: Dropout,
    ) -> None:
        super().__init__()
        self.ways, self.first_hops, self.dropout = ways, min(hops, 1) - done, dropout
        self.first = _weight_per_way(inputs, hidden, ways)
        self.second = _weight_per_way(hidden, hidden, ways) if hops == 2 else None
        self.theta = nn.Parameter(glorot(hidden, outputs))

    def forward(self, batch: Batch, x: Tensor | Matrix) -> Tensor:
        x = self.dropout(_propagate(batch, x, self.first, self.ways, self.first_hops).relu())
        if self.second is None:
            return x @ self.theta
        return _propagate(batch, x, self.second @ self.theta, self.ways, 1)


class _SGC(nn.Module):
    """Â^hops X Θ, with one Θ for each way that links are followed."""

    def __init__(self, inputs: int, outputs: int, hops: int, ways: list[Direction]) -> None:
        super().__init__()
        self.hops, self.ways = hops, ways
        self.theta = _weight_per_way(inputs, outputs, self.ways)

    def forward(self, batch: Batch, x: Tensor | Matrix) -> Tensor:
        return _propagate(batch, x, self.theta, self.ways, self.hops)


def _weight_per_way(inputs: int, outputs: int, ways: list[Direction]) -> nn.Parameter:
    return nn.Parameter(torch.stack([glorot(inputs, outputs) for _ in ways]))


def _propagate(
    batch: Batch, x: Tensor | Matrix, weights: Tensor, ways: list[Direction], hops: int
) -> Tensor:
    """Σ over ways of Â^hops X W."""
    terms = [x @ weight for weight in weights]
    for _ in range(hops):
        terms = list(map(batch.along_links, terms, ways))
    return sum(terms[1:], terms[0])
