"""The penalty that pulls the members of a hyperedge towards one histogram."""

from collections.abc import Callable

from torch import Tensor

from softdhn.nn.layers import sum_by
from softdhn.nn.precision import at_least_float32


def smoothness_penalty(
    loss: Callable[[Tensor, Tensor], Tensor], logits: Tensor, vertices: Tensor, hyperedges: Tensor
) -> Tensor:
    """The mean over memberships of loss(member's prediction, its hyperedge's mean prediction).

    Membership k joins `vertices[k]` and `hyperedges[k]`. Both arguments of the loss carry gradient.
    """
    if not len(vertices):
        return logits.new_zeros(())
    members = at_least_float32(logits).index_select(0, vertices)
    sizes = hyperedges.bincount()
    means = sum_by(hyperedges, members.softmax(1), len(sizes)) / sizes.clamp(min=1)[:, None]
    return loss(members, means.index_select(0, hyperedges))
