"""Personalised PageRank between hyperedges, over their links and their shared members."""

from torch import Tensor

from softdhn.nn.hypergraph import operators
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.matrix import blank, row_blocks

COLUMNS_AT_ONCE = 64  # narrower rows take as long to fetch, and wider ones only take more memory


def diffuse_(batch: Batch, values: Tensor, steps: int, restart: float, link_share: float) -> Tensor:
    """In place: from E = values, repeat E' = a values + (1 − a) (s Â E + (1 − s) De⁻¹ Iᵀ R E).

    a is `restart` and s is `link_share`. `values` is contiguous, with a row per hyperedge of any
    shape.
    """
    links = batch.operator(operators.along_links, "both")
    to_vertices = batch.operator(operators.mean_over_hyperedges)
    to_hyperedges = batch.operator(operators.mean_over_members)

    def diffuse_columns(start: Tensor) -> None:
        spread = blank(*start.shape).copy_(start)
        following = blank(*start.shape)
        at_vertices = blank(batch.hypergraph.vertex_count, start.shape[1])
        for _ in range(steps):
            to_vertices.times_into(spread, at_vertices)
            for rows in row_blocks(*start.shape):
                moved = to_hyperedges.rows_times(rows, at_vertices)
                moved.lerp_(links.rows_times(rows, spread), link_share)
                following[rows] = moved.lerp_(start[rows], restart)
            spread, following = following, spread
        start.copy_(spread)

    if values.numel():
        for columns in values.flatten(1).split(COLUMNS_AT_ONCE, 1):
            diffuse_columns(columns)
    return values
