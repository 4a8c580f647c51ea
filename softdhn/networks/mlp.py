"""The baseline that ignores the structure."""

from torch import Tensor, nn

from softdhn.hypergraph.batch import Batch
from softdhn.networks.base import Linear, Network, Sizes


class MLP(Network):
    """ReLU(X_V Θ₁ + b₁) Θ₂ + b₂."""

    name = "mlp"
    reach = ()

    def __init__(self, sizes: Sizes, hidden: int = 16, dropout: float = 0.5) -> None:
        super().__init__()
        self.first = Linear(sizes.vertex_features, hidden)
        self.dropout = nn.Dropout(dropout)
        self.second = Linear(hidden, sizes.bins)

    def forward(self, batch: Batch) -> Tensor:
        return self.second(self.dropout(self.first(batch.vertex_features).relu()))
