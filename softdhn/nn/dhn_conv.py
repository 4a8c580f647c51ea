"""The layer of the Directed Hypergraph Network, for any PyTorch model."""

from typing import Literal

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from softdhn.nn.hypergraph import operators
from softdhn.nn.hypergraph.matrix import Matrix, csr_from_tensor
from softdhn.nn.hypergraph.operators import Direction, shared_operator
from softdhn.nn.hypergraph.structure import Hypergraph, require_weights
from softdhn.nn.layers import Dropout, glorot
from softdhn.utils.errors import InputError, unknown_name

Aggregation = Literal["mean", "sum"]
LinkDirection = Literal["both", "forward", "backward", "separate"]

FEW_VERTICES = 0.25  # per hyperedge, as in a training batch of a large hypergraph
POOLS = {"mean": operators.mean_over_hyperedges, "sum": operators.sum_over_hyperedges}
WAYS: dict[str, list[Direction]] = {
    "both": ["both"],
    "forward": ["forward"],
    "backward": ["backward"],
    "separate": ["forward", "backward"],
}


class DHNConv(nn.Module):
    """The layer of Yadati et al., "Graph Neural Networks for Soft Semi-Supervised Learning on
    Hypergraphs" (PAKDD 2021). A graph network runs over the links between hyperedges, and each
    vertex then reads its own hyperedges:

        H_E = GNN(Â, X_E)
        X_V' = [X_V, R H_E] Θ + b

    Â is the adjacency of the links with self-loops, normalised by the root of the degree at either
    end. R takes the weighted mean over a vertex's hyperedges. No activation follows.

    Args:
        in_channels: The width of X_V and that of X_E, or one number for both.
        out_channels: The width of the result.
        hidden_channels: The width of H_E, for "gcn".
        hops: How many links the GNN follows: 0, 1 or 2.
        gnn: "gcn" is ReLU(X_E W₁), ReLU(Â X_E W₁) or Â ReLU(Â X_E W₁) W₂, for 0, 1 or 2 hops.
            "sgc" is Â^hops X_E.
        aggregation: Whether R takes the "mean" or the "sum".
        direction: Values move along links "both" ways, "forward" from source to target, or
            "backward". "separate" gives each way its own weights, and adds the two.
        dropout: The share of the GCN's hidden activations that is dropped in training.
        root_weight: If false, X_V is left out of the equation.
        bias: If false, b is left out.
        cached: Read `incidence` and `links` at the first call only. It saves most of a call's
            time, where every call has the same hypergraph.
        precomputed_hops: How many times X_E has been multiplied by Â already. Only the hops that
            come before any weight can be.

    Shapes:
        x_vertices: n × in_channels[0].
        x_hyperedges: m × in_channels[1].
        incidence: n × m, dense or sparse: each membership's weight, such as 1, and otherwise 0.
        links: m × m, dense or sparse: each link's weight at [source, target]. None for no links.
        result: n × out_channels.

    Example:
        >>> import torch
        >>> import softdhn
        >>> incidence = torch.tensor([[1, 0], [1, 1], [0, 1]])  # three authors, two papers
        >>> links = torch.tensor([[0, 1], [0, 0]])  # the first paper cites the second
        >>> conv = softdhn.nn.DHNConv((4, 8), 5)
        >>> conv(torch.randn(3, 4), torch.randn(2, 8), incidence, links.to_sparse()).shape
        torch.Size([3, 5])
    """

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        hidden_channels: int = 16,
        *,
        hops: int = 2,
        gnn: str = "gcn",
        aggregation: Aggregation = "mean",
        direction: LinkDirection = "both",
        dropout: float = 0.0,
        root_weight: bool = True,
        bias: bool = True,
        cached: bool = False,
        precomputed_hops: int = 0,
    ) -> None:
        super().__init__()
        _check_options(hops, gnn, aggregation, direction, precomputed_hops)
        if isinstance(in_channels, int):
            in_channels = (in_channels, in_channels)
        vertex_width, hyperedge_width = in_channels
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.aggregation = aggregation
        self.ways = WAYS[direction] if hops else WAYS[direction][:1]
        self.first_hops = _hops_before_activation(gnn, hops) - precomputed_hops
        self.dropout = Dropout(dropout)
        self.cached = cached
        self._hypergraph: Hypergraph | None = None

        def weight(inputs: int, outputs: int) -> nn.Parameter:
            return nn.Parameter(glorot(inputs, outputs))

        def weight_per_way(inputs: int, outputs: int) -> nn.Parameter:
            return nn.Parameter(torch.stack([glorot(inputs, outputs) for _ in self.ways]))

        # `root` and `theta` are the two halves of Θ. `first` is W₁, and `second` is W₂.
        self.root = weight(vertex_width, out_channels) if root_weight else None
        self.first: nn.Parameter | None = None
        self.second: nn.Parameter | None = None
        if gnn == "sgc":
            self.theta = weight_per_way(hyperedge_width, out_channels)
        else:
            self.first = weight_per_way(hyperedge_width, hidden_channels)
            if hops == 2:
                self.second = weight_per_way(hidden_channels, hidden_channels)
            self.theta = weight(hidden_channels, out_channels)
        self.bias = nn.Parameter(torch.zeros(out_channels)) if bias else None

    @torch.no_grad()
    def reset_parameters(self) -> None:
        """Draws new weights, and forgets any cached hypergraph."""
        for weights in (self.root, self.first, self.second, self.theta):
            if weights is not None:
                for matrix in weights.view(-1, *weights.shape[-2:]):
                    matrix.copy_(glorot(*matrix.shape))
        if self.bias is not None:
            self.bias.zero_()
        self._hypergraph = None

    def forward(
        self,
        x_vertices: Tensor | Matrix,
        x_hyperedges: Tensor | Matrix,
        incidence: Tensor | Hypergraph,
        links: Tensor | None = None,
    ) -> Tensor:
        """softdhn's own networks pass a `Hypergraph`, which has the links too, as `incidence`."""
        hypergraph = self._read(incidence, links)
        counts = x_vertices.shape[0], x_hyperedges.shape[0]
        if counts != hypergraph.incidence.shape:
            raise InputError(
                f"expected features for {hypergraph.vertex_count} vertices and "
                f"{hypergraph.hyperedge_count} hyperedges; got {counts[0]} and {counts[1]}"
            )
        result = self._messages(hypergraph, x_hyperedges)
        if self.root is not None:
            result = x_vertices @ self.root + result
        return result if self.bias is None else result + self.bias

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}"

    def _read(self, incidence: Tensor | Hypergraph, links: Tensor | None) -> Hypergraph:
        if isinstance(incidence, Hypergraph):
            return incidence
        hypergraph = self._hypergraph or _hypergraph_from(incidence, links)
        if self.cached:
            self._hypergraph = hypergraph
        return hypergraph

    def _messages(self, hypergraph: Hypergraph, x: Tensor | Matrix) -> Tensor:
        """R H_E times its half of Θ. Weights come before hops, so that the narrow matrix moves."""
        pool = shared_operator(hypergraph, POOLS[self.aggregation])
        if self.first is None:
            return pool @ self._propagate(hypergraph, x, self.theta, self.first_hops)
        hidden = self._propagate(hypergraph, x, self.first, self.first_hops)
        hidden = self.dropout(hidden.relu_())
        if self.second is None:
            return pool @ (hidden @ self.theta)
        weights = self.second @ self.theta
        if hypergraph.vertex_count > FEW_VERTICES * hypergraph.hyperedge_count:
            return pool @ self._propagate(hypergraph, hidden, weights, hops=1)
        # Here it is cheaper to move the wide matrix to the few vertices first.
        pools = (
            shared_operator(hypergraph, _hop_and_pool, way, self.aggregation) for way in self.ways
        )
        return torch.cat([each @ hidden for each in pools], 1) @ weights.flatten(0, 1)

    def _propagate(
        self, hypergraph: Hypergraph, x: Tensor | Matrix, weights: Tensor, hops: int
    ) -> Tensor:
        """The sum, over the ways that links are followed, of Â^hops X W."""
        terms = []
        for way, weight in zip(self.ways, weights, strict=True):
            term = x @ weight
            for _ in range(hops):
                term = shared_operator(hypergraph, operators.along_links, way) @ term
            terms.append(term)
        return sum(terms[1:], terms[0])


def _hop_and_pool(hypergraph: Hypergraph, way: Direction, aggregation: str) -> Matrix:
    """R Â, with only the rows of Â that R reads."""
    product = Matrix(POOLS[aggregation](hypergraph), operators.along_links(hypergraph, way))
    return product.rows(np.arange(hypergraph.vertex_count))


def precomputable_hops(gnn: str, hops: int, direction: LinkDirection) -> int:
    """How many hops of a `DHNConv` are constant, if its X_E is."""
    return 0 if direction == "separate" else _hops_before_activation(gnn, hops)


def _hops_before_activation(gnn: str, hops: int) -> int:
    return hops if gnn == "sgc" else min(hops, 1)


def _check_options(
    hops: int, gnn: str, aggregation: str, direction: LinkDirection, precomputed_hops: int
) -> None:
    if hops not in (0, 1, 2):
        raise InputError(f"hops must be 0, 1 or 2; got {hops}")
    if gnn not in ("gcn", "sgc"):
        raise unknown_name("gnn", gnn, ("gcn", "sgc"))
    if aggregation not in POOLS:
        raise unknown_name("aggregation", aggregation, POOLS)
    if direction not in WAYS:
        raise unknown_name("direction", direction, WAYS)
    most = precomputable_hops(gnn, hops, direction)
    if not 0 <= precomputed_hops <= most:
        raise InputError(f"precomputed_hops must be 0 to {most} here; got {precomputed_hops}")


def _hypergraph_from(incidence: Tensor, links: Tensor | None) -> Hypergraph:
    if incidence.ndim != 2:
        raise InputError(f"incidence must be vertices × hyperedges; got {tuple(incidence.shape)}")
    count = incidence.shape[1]
    if links is not None and links.shape != (count, count):
        raise InputError(
            f"links must be {count} × {count}; got {tuple(links.shape)}. "
            "torch.sparse_coo_tensor makes such a matrix from an edge_index"
        )
    adjacency = None if links is None else _constant_weights("links", links)
    return Hypergraph.from_matrices(_constant_weights("incidence", incidence), adjacency)


def _constant_weights(name: str, matrix: Tensor) -> csr_array:
    if matrix.requires_grad:
        raise InputError(f"{name} is a constant here, and would get no gradient; detach it")
    weights = csr_from_tensor(matrix)
    require_weights(name, weights.data)
    return weights
