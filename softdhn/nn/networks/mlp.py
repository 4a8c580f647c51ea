"""The baseline that ignores the structure."""

from torch import Tensor

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.layers import Dropout, Linear
from softdhn.nn.networks.base import Network, Sizes


class MLP(Network):
    """ReLU(X_V Θ₁) Θ₂ + b."""

    name = "mlp"
    reach = ()

    def __init__(self, sizes: Sizes, hidden: int = 16, dropout: float = 0.5) -> None:
        super().__init__()
        self.first = Linear(sizes.vertex_features, hidden, bias=False)
        self.dropout = Dropout(dropout)
        self.second = Linear(hidden, sizes.bins)

    def forward(self, batch: Batch) -> Tensor:
        hidden = self.first(batch.vertex_features).relu()
        return self.second(self.dropout(hidden))
