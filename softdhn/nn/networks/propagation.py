"""Label propagation over memberships and links: a baseline with no features and no training."""

from torch import Tensor

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.diffusion import diffuse_
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.layers import require_positive
from softdhn.nn.networks.base import Sizes
from softdhn.nn.networks.prior import Prior
from softdhn.nn.precision import in_float32
from softdhn.utils.errors import InputError


class Propagation(Prior):
    """E⁰ = De⁻¹ Iᵀ Y, then E' = a E⁰ + (1 − a) (s Â E + (1 − s) De⁻¹ Iᵀ R E), and Z ∝ R E.

    Y holds the training labels. A vertex that no label reaches gets the class prior.

    Args:
        steps: How many times E is updated.
        restart: a, the share that returns to the training labels at each step.
        link_share: s, the share that moves along links and not through shared members.
    """

    name = "propagation"
    reads_labels = True

    def __init__(
        self, sizes: Sizes, steps: int = 10, restart: float = 0.1, link_share: float = 0.9
    ) -> None:
        super().__init__(sizes)
        require_positive(steps=steps)
        if not (0 <= restart <= 1 and 0 <= link_share <= 1):
            raise InputError(f"restart and link_share must lie in 0 to 1: {restart}, {link_share}")
        self.steps = steps
        self.restart = restart
        self.link_share = link_share

    @in_float32()
    def precompute(self, whole: Batch) -> Batch:
        whole = super().precompute(whole)
        start = whole.mean_over_members(whole.known_labels)
        spread = diffuse_(whole, start, self.steps, self.restart, self.link_share)
        return whole.replace(vertex_features=Matrix(whole.mean_over_hyperedges(spread).numpy()))

    def forward(self, batch: Batch) -> Tensor:
        arrived = batch.vertex_features.dense(batch.device)
        shares = arrived.where(arrived.any(1, keepdim=True), self.shares)
        return (shares / shares.sum(1, keepdim=True)).clamp(min=1e-30).log()
