"""Hyper-SAGNN, of Zhang et al. (ICLR 2020), read as a vertex classifier."""

import torch
from torch import Tensor

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.layers import Dropout, Linear, require_positive, sum_by
from softdhn.nn.networks.base import Network, Sizes

MEMBERSHIPS_AT_ONCE = 2**14


class HyperSAGNN(Network):
    """Logits from [s_v, mean over v's hyperedges of d_ve].

    The static part is s_v = tanh(x_v W). The dynamic part d_ve is tanh of scaled dot-product
    attention from v over the other members of e, and 0 if there are none.

    Args:
        max_members: In a larger hyperedge, attend to this many others, evenly spaced. The spacing
            is shifted at random in training.
    """

    name = "hyper-sagnn"
    reach = ("hyperedges", "members")

    def __init__(
        self, sizes: Sizes, hidden: int = 16, dropout: float = 0.5, max_members: int = 16
    ) -> None:
        super().__init__()
        require_positive(max_members=max_members)
        self.max_members = max_members
        self.project = Linear(sizes.vertex_features, 4 * hidden, bias=False)
        self.dropout = Dropout(dropout)
        self.output = Linear(2 * hidden, sizes.bins)

    def forward(self, batch: Batch) -> Tensor:
        static, *projections = self.project(batch.vertex_features).chunk(4, dim=1)
        queries, keys, values = (projection.contiguous() for projection in projections)
        memberships = batch.memo(_memberships_of_targets)
        members, _ = batch.memberships()
        weights = batch.membership_weights()
        shares = batch.membership_shares()

        dynamic = torch.zeros_like(static)
        for vertex, first, place, others in memberships.split(MEMBERSHIPS_AT_ONCE, dim=1):
            asking, slot, asked = self._pairs(first, place, others)
            other = members[asked]
            products = queries.index_select(0, vertex[asking]) * keys.index_select(0, other)
            logits = products.sum(1) / keys.shape[1] ** 0.5 + weights[asked].log()
            scores = logits.new_full((len(vertex), self.max_members), -1e30)
            attention = scores.index_put((asking, slot), logits).softmax(1)[asking, slot, None]
            attended = sum_by(asking, attention * values.index_select(0, other), len(vertex))
            dynamic = dynamic.index_add(0, vertex, shares[first + place, None] * attended.tanh())
        return self.output(self.dropout(torch.cat([static.tanh(), dynamic], dim=1)))

    def _pairs(self, first: Tensor, place: Tensor, others: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """An entry for each membership and member that it attends to: few in a small hyperedge.

        Returns:
            Which of these memberships asks, in which of its `max_members` slots, and which of the
            batch's memberships it asks.
        """
        slots = torch.arange(self.max_members, device=others.device)
        asking, slot = (slots < others[:, None]).nonzero().T
        shift = torch.randint_like(others, 2**30) * self.training
        count = others[asking]
        spaced = slot * count.clamp(min=self.max_members) // self.max_members
        step = 1 + (spaced + shift[asking]) % count
        return asking, slot, first[asking] + (place[asking] + step) % (count + 1)


def _memberships_of_targets(batch: Batch) -> Tensor:
    """A column for each membership of a target.

    A column holds the vertex, where its hyperedge's memberships start, its place among them, and
    how many others there are.
    """
    vertices, hyperedges = batch.memberships()
    sizes = hyperedges.bincount()
    first = (sizes.cumsum(0) - sizes)[hyperedges]
    place = torch.arange(len(vertices), device=batch.device) - first
    memberships = torch.stack([vertices, first, place, sizes[hyperedges] - 1])
    return memberships[:, torch.isin(vertices, batch.targets)]
