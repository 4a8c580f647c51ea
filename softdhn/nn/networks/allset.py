"""AllSetTransformer, of Chien et al. (ICLR 2022)."""

import torch
from torch import Tensor, nn

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.operators import mean_over_hyperedges, mean_over_members
from softdhn.nn.layers import Dropout, InputDropout, Linear, glorot, require_positive
from softdhn.nn.networks.base import Network, Sizes
from softdhn.utils.errors import InputError

SCORE_LIMIT = 30.0  # keeps exp(score) within float32


class AllSetTransformer(Network):
    """Each layer pools members into hyperedges, then hyperedges into vertices, by attention.

    Args:
        heads: Attention heads; they must divide `hidden`.
        input_dropout: The share of the features that is dropped in training.
    """

    name = "allset"

    def __init__(
        self,
        sizes: Sizes,
        hidden: int = 16,
        dropout: float = 0.5,
        layers: int = 1,
        heads: int = 4,
        input_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        require_positive(layers=layers, heads=heads)
        if hidden % heads:
            raise InputError(f"model.hidden ({hidden}) must be a multiple of heads ({heads})")
        inputs = [sizes.vertex_features, *[hidden] * (2 * layers - 1)]
        self.pools = nn.ModuleList(_AttentionPool(width, hidden, heads) for width in inputs)
        self.input_dropout = InputDropout(input_dropout)
        self.dropout = Dropout(dropout)
        self.output = Linear(hidden, sizes.bins)
        self.reach = ["hyperedges", "members"] * layers

    def forward(self, batch: Batch) -> Tensor:
        x: Tensor | Matrix = batch.vertex_features
        for step, pool in enumerate(self.pools):
            sets = batch.operator(mean_over_hyperedges if step % 2 else mean_over_members)
            assert isinstance(pool, _AttentionPool)
            projected = self.input_dropout.times(x, pool.projection())
            x = self.dropout(pool(projected, sets).relu())
        return self.output(x)


class _AttentionPool(nn.Module):
    """y = LayerNorm(q + Attention(q, X K, X V)), then LayerNorm(y + MLP(y)), for a learned q."""

    def __init__(self, inputs: int, hidden: int, heads: int) -> None:
        super().__init__()
        self.keys = nn.Parameter(glorot(inputs, hidden))
        self.values = nn.Parameter(glorot(inputs, hidden))
        self.query = nn.Parameter(glorot(heads, hidden // heads) / hidden)
        self.mlp = nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, hidden))
        self.first_norm = nn.LayerNorm(hidden)
        self.second_norm = nn.LayerNorm(hidden)

    def projection(self) -> Tensor:
        """The weights that give an element its score for each head, and then its values."""
        scoring = (self.keys.unflatten(1, self.query.shape) * self.query).sum(2)
        return torch.cat([scoring, self.values], 1)

    def forward(self, projected: Tensor, sets: Matrix) -> Tensor:
        # An element's score is the same in every set, so each softmax is a ratio of two means.
        by_head = self.query.shape
        scores, values = projected.tensor_split([len(self.query)], 1)
        weights = scores.clamp(-SCORE_LIMIT, SCORE_LIMIT).exp()
        weighted = values.unflatten(1, by_head) * weights[:, :, None]
        totals = (sets @ weighted.flatten(1)).unflatten(1, by_head)
        pooled = totals / (sets @ weights).clamp(min=1e-15)[:, :, None]
        y = self.first_norm((pooled + self.query).flatten(1))
        return self.second_norm(y + self.mlp(y))
