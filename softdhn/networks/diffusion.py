"""Personalised PageRank between hyperedges, over their links and their shared members."""

from torch import Tensor

from softdhn.hypergraph.batch import Batch


def diffused(batch: Batch, start: Tensor, steps: int, restart: float, link_share: float) -> Tensor:
    """From E = start, repeat E' = a start + (1 − a) (s Â E + (1 − s) De⁻¹ Iᵀ R E).

    a is `restart` and s is `link_share`. `start` has a row per hyperedge, of any shape.
    """
    spread = flat = start.flatten(1)
    for _ in range(steps):
        through_members = batch.mean_over_members(batch.mean_over_hyperedges(spread))
        spread = through_members.lerp_(batch.along_links(spread), link_share).lerp_(flat, restart)
    return spread.view_as(start)
