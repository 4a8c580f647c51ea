"""HyperGCN with mediators, of Yadati et al. (NeurIPS 2019)."""

from typing import NamedTuple

import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.operators import sum_over_members
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.nn.layers import Dropout, glorot, layer_widths, sum_by
from softdhn.nn.networks.base import LayerStack, Sizes


class HyperGCN(LayerStack):
    """Each layer is a GCN layer on a graph drawn from the hyperedges.

    In each hyperedge, the two members at the extremes of a projection of XΘ are joined to each
    other and to every other member, with weight 1 / (2|e| − 3), times the weights of the hyperedge
    and of both memberships. The projection is random in training and fixed in evaluation.

    Args:
        fast: Draw the graph once, from a projection of the features.
    """

    name = "hypergcn"
    directions: Tensor

    def __init__(
        self,
        sizes: Sizes,
        hidden: int = 16,
        dropout: float = 0.5,
        layers: int = 2,
        fast: bool = False,
    ) -> None:
        super().__init__()
        widths = layer_widths(sizes.vertex_features, hidden, sizes.bins, layers)
        self.thetas = nn.ParameterList(glorot(*pair) for pair in widths)
        self.bias = nn.Parameter(torch.zeros(sizes.bins))
        self.dropout = Dropout(dropout)
        self.fast = fast
        width = sizes.vertex_features if fast else max(hidden, sizes.bins)
        self.register_buffer("directions", torch.randn(width, 1))
        # A neighbour's degree depends on the extremes of its own hyperedges.
        self.reach = ["hyperedges", "members"] * 2 * layers

    def forward(self, batch: Batch) -> Tensor:
        first, *later = self.thetas
        x = self._convolved(batch, batch.vertex_features @ first)
        for theta in later:
            x = self._convolved(batch, self.dropout(x.relu()) @ theta)
        return x + self.bias

    def _convolved(self, batch: Batch, x: Tensor) -> Tensor:
        if self.fast:
            graph = batch.memo(self._feature_graph)
        else:
            direction = self.directions[: x.shape[1]]
            if self.training:
                direction = torch.randn_like(direction)
            graph = _mediator_graph(batch, x.detach() @ direction)
        x = x * graph.scales
        return (x + _neighbour_sums(batch, graph, x)) * graph.scales

    def _feature_graph(self, batch: Batch) -> "_MediatorGraph":
        return _mediator_graph(batch, batch.vertex_features @ self.directions)


class _Extreme(NamedTuple):
    """One member of each hyperedge, and the weight of its membership."""

    vertices: Tensor
    weights: Tensor


class _MediatorGraph(NamedTuple):
    """The graph that stands in for the hyperedges, given by each one's two extreme members."""

    lowest: _Extreme
    highest: _Extreme
    weights: Tensor  # per hyperedge
    scales: Tensor  # per vertex: its degree, with a self-loop, to the power -1/2


def _mediator_graph(batch: Batch, projection: Tensor) -> _MediatorGraph:
    vertices, hyperedges = batch.memberships()
    count = batch.hypergraph.hyperedge_count
    of_memberships, of_hyperedges = batch.memo(_edge_weights)
    order = projection[:, 0].argsort(stable=True)
    ranks = order.argsort()[vertices]  # no ties, so the two extremes differ

    def extreme(which: str) -> _Extreme:
        rank = ranks.new_zeros(count).scatter_reduce(
            0, hyperedges, ranks, which, include_self=False
        )
        weights = sum_by(hyperedges, of_memberships * (ranks == rank[hyperedges]), count)
        return _Extreme(order[rank], weights[:, None])

    ones = torch.ones_like(projection, dtype=batch.dtype)
    unscaled = _MediatorGraph(extreme("amin"), extreme("amax"), of_hyperedges, scales=ones)
    degrees = 1 + _neighbour_sums(batch, unscaled, ones)
    # The clamp matters only where sampling has made the sums estimates.
    return unscaled._replace(scales=degrees.clamp(min=1).rsqrt())


def _edge_weights(batch: Batch) -> tuple[Tensor, Tensor]:
    """Each membership's own weight, with nothing for sampling, and each hyperedge's factor."""
    members = batch.hypergraph.members
    of_memberships = batch.membership_weights() / batch.tensor(members.data)
    sizes = batch.tensor(members.sum(1))
    of_hyperedges = batch.hyperedge_weights() * (sizes > 1) / (2 * sizes - 3).clamp(min=1)
    return of_memberships, of_hyperedges[:, None]


def _neighbour_sums(batch: Batch, graph: _MediatorGraph, x: Tensor) -> Tensor:
    """A x, without listing the edges: all members get both extremes, which then get the rest."""
    extremes = graph.lowest, graph.highest
    low, high = (end.weights * x.index_select(0, end.vertices) for end in extremes)
    mediators = batch.operator(sum_over_members) @ x - low - high
    sums = batch.operator(_to_members) @ (graph.weights * (low + high))
    for end, own in zip(extremes, (low, high), strict=True):
        sums = sums.index_add(0, end.vertices, graph.weights * end.weights * (mediators - own))
    return sums


def _to_members(hypergraph: Hypergraph) -> csr_array:
    return hypergraph.weighted.incidence
