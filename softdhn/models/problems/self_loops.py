"""`data.self_loops`: a hyperedge of its own for a vertex that has features of its own.

Most networks read a vertex's features only through its hyperedges. So without one of its own, a
vertex in no hyperedge would be predicted from nothing.
"""

from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

from softdhn.data.encoders.features import Features
from softdhn.nn.hypergraph.additions import with_self_loops
from softdhn.nn.hypergraph.operators import mean_over_members
from softdhn.nn.hypergraph.structure import Hypergraph


@lru_cache(maxsize=1)  # every split of a benchmark shares them
def add_self_loops(hypergraph: Hypergraph, features: Features) -> tuple[Hypergraph, Features]:
    """The hypergraph and its features, with the self-loops after the other hyperedges.

    Where the hyperedges are only groups of vertices, every vertex gets one, unless it is alone in
    a hyperedge already. Where they have features of their own, a self-loop would have none, and
    would water down theirs. Then only a vertex in no hyperedge gets one.
    """
    if features.hyperedges_have_own:
        vertices = np.flatnonzero(hypergraph.vertex_degrees == 0)
        looped = with_self_loops(hypergraph, vertices)
        nothing = csr_array((len(vertices), features.hyperedges.shape[1]), dtype=np.float32)
        hyperedges = features.hyperedges.above(nothing) if len(vertices) else features.hyperedges
    else:
        is_single = hypergraph.hyperedge_degrees.members == 1
        vertices = np.flatnonzero(hypergraph.incidence @ is_single == 0)
        looped = with_self_loops(hypergraph, vertices)
        hyperedges = features.vertices.premultiplied(mean_over_members(looped))
    return looped, features._replace(hyperedges=hyperedges)
