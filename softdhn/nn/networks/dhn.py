"""The Directed Hypergraph Network of Yadati et al. (PAKDD 2021)."""

from collections.abc import Collection, Mapping
from typing import Any, Literal

import torch
from torch import Tensor, nn

from softdhn.nn.dhn_conv import POOLS, WAYS, Aggregation, DHNConv, LinkDirection, precomputable_hops
from softdhn.nn.hypergraph import operators
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.layers import Dropout, glorot, layer_widths
from softdhn.nn.link_layers import Layer, LinkLayers, ignored_by, links_reached
from softdhn.nn.networks.base import Network, Sizes
from softdhn.utils.errors import InputError


class DHN(Network):
    """A stack of `DHNConv`: H_E = GNN(Â, X_E), then H_V' = σ([H_V, R H_E] Θ).

    The next layer's X_E is the mean of H_V' over each hyperedge's members. The last layer has a
    bias in place of σ.

    Args:
        layers: How many such layers.
        hops: How many links the GNN follows.
        gnn: "gcn" or "sgc", as in `DHNConv`. The others are `hops` of PyTorch Geometric's layers of
            that name.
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
        aggregation: Aggregation = "mean",
        direction: LinkDirection = "both",
    ) -> None:
        super().__init__()
        is_dhn_conv = gnn in ("gcn", "sgc")
        if not is_dhn_conv and (direction != "both" or not hops):
            raise InputError(f"the gnn {gnn} needs 1 or 2 hops, and follows links both ways")
        constant_hops = precomputable_hops(gnn, hops, direction) if is_dhn_conv else 0
        self.constant_ways = WAYS[direction] * constant_hops
        self.aggregation = aggregation
        self.dropout = Dropout(dropout)
        self.bias = nn.Parameter(torch.zeros(sizes.bins))

        # Each layer's weights for H_V are kept apart, as they are the same for every kind of GNN.
        self.own = nn.ParameterList()
        self.gnns = nn.ModuleList()
        widths = layer_widths(sizes.vertex_features, hidden, sizes.bins, layers)
        for depth, (inputs, outputs) in enumerate(widths):
            self.own.append(glorot(inputs, outputs))
            hyperedge_inputs = inputs if depth else sizes.hyperedge_features
            layer: nn.Module
            if is_dhn_conv:
                layer = DHNConv(
                    (inputs, hyperedge_inputs),
                    outputs,
                    hidden,
                    hops=hops,
                    gnn=gnn,
                    aggregation=aggregation,
                    direction=direction,
                    dropout=dropout,
                    root_weight=False,
                    bias=False,
                    precomputed_hops=0 if depth else constant_hops,
                )
            else:
                layer = LinkLayers(gnn, hyperedge_inputs, hidden, outputs, hops, dropout)
            self.gnns.append(layer)

        links = links_reached(gnn, hops)
        later_layer = ["hyperedges", *links, "members"]
        self.reach = [*later_layer * (layers - 1), "hyperedges", *links[constant_hops:]]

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
        x = self._layer(0, batch, batch.vertex_features, batch.hyperedge_features)
        for depth in range(1, len(self.gnns)):
            x = self.dropout(x.relu())
            x = self._layer(depth, batch, x, batch.mean_over_members(x))
        return x + self.bias

    def _layer(
        self, depth: int, batch: Batch, x_vertices: Tensor | Matrix, x_hyperedges: Tensor | Matrix
    ) -> Tensor:
        own = x_vertices @ self.own[depth]
        gnn = self.gnns[depth]
        if isinstance(gnn, DHNConv):
            return own + gnn(x_vertices, x_hyperedges, batch.hypergraph)
        return own + batch.operator(POOLS[self.aggregation]) @ gnn(batch, x_hyperedges)
