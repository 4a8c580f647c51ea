"""A vertex for each hyperedge, so that a network of vertices can predict for hyperedges.

The stand-ins come first, in the order of their hyperedges, and each belongs to its own alone.
"""

import numpy as np
from scipy.sparse import eye_array, vstack

from softdhn.nn.hypergraph.structure import Hypergraph


def with_stand_ins(hypergraph: Hypergraph) -> Hypergraph:
    count, degrees = hypergraph.hyperedge_count, hypergraph.hyperedge_degrees
    own = eye_array(count, dtype=np.float32, format="csr")
    return Hypergraph(
        vstack([own, hypergraph.incidence], format="csr"),
        hypergraph.links,
        np.concatenate([np.ones(count, np.int32), hypergraph.vertex_degrees]),
        degrees._replace(members=degrees.members + 1),
    )


def without_stand_ins(hypergraph: Hypergraph) -> Hypergraph:
    count, degrees = hypergraph.hyperedge_count, hypergraph.hyperedge_degrees
    return Hypergraph(
        hypergraph.incidence[count:],
        hypergraph.links,
        hypergraph.vertex_degrees[count:],
        degrees._replace(members=degrees.members - 1),
    )
