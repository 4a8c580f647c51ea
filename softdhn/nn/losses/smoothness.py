"""The penalty that pulls the members of a hyperedge towards one histogram."""

from collections.abc import Callable

from torch import Tensor

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.losses.base import weighted_mean_loss
from softdhn.nn.precision import at_least_float32


def smoothness_penalty(
    loss: Callable[[Tensor, Tensor], Tensor], logits: Tensor, whole: Batch
) -> Tensor:
    """The mean over memberships of loss(member's prediction, its hyperedge's mean prediction).

    Both means are weighted, and both arguments of the loss carry gradient.
    """
    vertices, hyperedges = whole.memberships()
    if not len(vertices):
        return logits.new_zeros(())
    logits = at_least_float32(logits)
    members = logits.index_select(0, vertices)
    means = whole.mean_over_members(logits.softmax(1)).index_select(0, hyperedges)
    weights = None
    if whole.hypergraph.weights:
        weights = whole.membership_weights() * whole.hyperedge_weights()[hyperedges]
    return weighted_mean_loss(loss, members, means, weights)
