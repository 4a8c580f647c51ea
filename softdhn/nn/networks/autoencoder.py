"""The graph autoencoders of Kipf and Welling (2016), which predict links and not histograms."""

from collections.abc import Collection, Mapping
from typing import Any

from torch import Tensor, nn

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.layers import require_positive
from softdhn.nn.link_layers import Layer, LinkLayers, ignored_by
from softdhn.nn.networks.base import Network, Sizes


class Autoencoder(Network):
    """Two graph layers give each hyperedge a code z, and a link has the probability σ(z · z').

    Args:
        width: Of the code.
        variational: The layers give the mean and the log deviation of a normal code.
    """

    name = "autoencoder"

    def __init__(
        self,
        sizes: Sizes,
        hidden: int = 32,
        dropout: float = 0.0,
        layer: Layer = "gcn",
        width: int = 16,
        variational: bool = False,
    ) -> None:
        from torch_geometric.nn import GAE, VGAE

        super().__init__()
        require_positive(width=width)
        self.variational = variational
        outputs = 2 * width if variational else width
        gnn = LinkLayers(layer, sizes.hyperedge_features, hidden, outputs, 2, dropout)
        self.model = VGAE(_Halves(gnn)) if variational else GAE(gnn)

    @classmethod
    def ignores(cls, options: Mapping[str, Any]) -> Collection[str]:
        return ignored_by(options["layer"], layers=2)

    def forward(self, batch: Batch) -> Tensor:
        """The codes: hyperedges × width."""
        return self.model.encode(batch, batch.hyperedge_features)

    def loss(self, batch: Batch, present: Tensor, absent: Tensor) -> Tensor:
        """The loss of separating the `present` links from the `absent`. Each is 2 × pairs."""
        codes = self(batch)
        loss = self.model.recon_loss(codes, present, absent)
        return loss + self.model.kl_loss() / len(codes) if self.variational else loss


class _Halves(nn.Module):
    """Splits the output into the mean and the log deviation, as PyG's `VGAE` expects."""

    def __init__(self, gnn: LinkLayers) -> None:
        super().__init__()
        self.gnn = gnn

    def forward(self, *inputs: object) -> tuple[Tensor, ...]:
        return self.gnn(*inputs).chunk(2, dim=1)
