"""The penalty that pulls the members of a hyperedge towards one histogram."""

from collections.abc import Callable

from torch import Tensor


def smoothness_penalty(
    loss: Callable[[Tensor, Tensor], Tensor], logits: Tensor, vertices: Tensor, hyperedges: Tensor
) -> Tensor:
    """The mean over memberships of loss(member's prediction, its hyperedge's mean prediction).

    Membership k joins `vertices[k]` and `hyperedges[k]`. Both arguments of the loss carry gradient.
    """
    if not len(vertices):
        return logits.new_zeros(())
    members = logits.index_select(0, vertices)
    sizes = hyperedges.bincount()
    totals = logits.new_zeros(len(sizes), logits.shape[1])
    means = totals.index_add(0, hyperedges, members.softmax(1)) / sizes.clamp(min=1)[:, None]
    return loss(members, means.index_select(0, hyperedges))
