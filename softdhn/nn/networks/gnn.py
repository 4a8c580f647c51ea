"""Networks for ordinary graphs, which are hypergraphs whose hyperedges have one member each."""

from collections.abc import Collection, Mapping
from typing import Any, Literal

from torch import Tensor, nn

from softdhn.nn.dhn_conv import POOLS
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.layers import BatchNorm, Dropout
from softdhn.nn.link_layers import Layer, LinkLayers, ignored_by, links_reached
from softdhn.nn.networks.base import Network, Sizes


class VertexGNN(Network):
    """Graph layers over the links give each hyperedge logits, and a vertex has the mean of its own.

    Args:
        input_dropout: The share of the features that is dropped in training.
    """

    name = "graph"

    def __init__(
        self,
        sizes: Sizes,
        hidden: int = 16,
        dropout: float = 0.5,
        layer: Layer = "gcn",
        layers: int = 2,
        input_dropout: float = 0.5,
    ) -> None:
        super().__init__()
        self.gnn = LinkLayers(
            layer, sizes.hyperedge_features, hidden, sizes.bins, layers, dropout, input_dropout
        )
        self.reach = ["hyperedges", *links_reached(layer, layers)]

    @classmethod
    def ignores(cls, options: Mapping[str, Any]) -> Collection[str]:
        return ignored_by(options["layer"], options["layers"])

    def forward(self, batch: Batch) -> Tensor:
        return batch.mean_over_hyperedges(self.gnn(batch, batch.hyperedge_features))


class ReadoutGNN(Network):
    """Graph layers over the links, a readout over each vertex's hyperedges, then an MLP.

    To classify graphs, each graph is a vertex, and its nodes are that vertex's hyperedges.
    """

    name = "readout"

    def __init__(
        self,
        sizes: Sizes,
        hidden: int = 32,
        dropout: float = 0.5,
        layer: Layer = "gin",
        layers: int = 3,
        readout: Literal["sum", "mean", "min", "max"] = "sum",
    ) -> None:
        super().__init__()
        self.readout = readout
        self.gnn = LinkLayers(
            layer, sizes.hyperedge_features, hidden, hidden, layers, dropout=0, batch_norm=True
        )
        self.norm = BatchNorm(hidden)
        self.head = nn.Sequential(
            nn.Linear(hidden, hidden), nn.ReLU(), Dropout(dropout), nn.Linear(hidden, sizes.bins)
        )
        self.reach = ["hyperedges", *links_reached(layer, layers)]

    def forward(self, batch: Batch) -> Tensor:
        from torch_geometric.utils import scatter

        x = self.norm(self.gnn(batch, batch.hyperedge_features))
        if self.readout in POOLS:  # these make up for any sampling
            return self.head(batch.operator(POOLS[self.readout]) @ x)
        vertices, hyperedges = batch.memberships()
        count = batch.hypergraph.vertex_count
        pooled = scatter(x.index_select(0, hyperedges), vertices, 0, count, self.readout)
        return self.head(pooled)
