"""What is added to a hypergraph before a network sees it: self-loops, and stand-ins.

Each weighs as much as its neighbours do on average. So its share is what it would be with no
weights, whatever their unit.
"""

import numpy as np
from scipy.sparse import block_diag, csr_array, diags_array, hstack, vstack

from softdhn.nn.hypergraph.structure import Connections, Hypergraph


def with_self_loops(hypergraph: Hypergraph, vertices: np.ndarray) -> Hypergraph:
    """Gives each of `vertices` a hyperedge of its own. These follow the others, in that order."""
    weighted = hypergraph.weighted
    count = len(vertices)
    totals = weighted.incidence[vertices].sum(1)
    memberships = _mean_weight(totals, hypergraph.vertex_degrees[vertices])
    shape = hypergraph.vertex_count, count
    loops = csr_array((memberships, (vertices, np.arange(count))), shape)
    of_loops = _mean_weight(weighted.vertex_degrees[vertices], totals)
    return Hypergraph.from_matrices(
        hstack([weighted.incidence, loops], "csr"),
        block_diag([weighted.links, csr_array((count, count))], "csr"),
        np.concatenate([hypergraph.hyperedge_weights_or_ones(), of_loops]),
    )


def with_stand_ins(hypergraph: Hypergraph) -> Hypergraph:
    """Adds a vertex for each hyperedge, so that a network of vertices can predict for hyperedges.

    The stand-ins come first, in the order of their hyperedges, and each belongs to its own alone.
    """
    sizes = hypergraph.hyperedge_degrees.members

    def added(old: Connections) -> Connections:
        degrees = old.hyperedge_degrees
        own = _mean_weight(degrees.members, sizes).astype(degrees.members.dtype)
        incidence = vstack(
            [diags_array(own, format="csr", dtype=old.incidence.dtype), old.incidence]
        )
        of_hyperedges = old.hyperedge_weights
        of_stand_ins = own
        if of_hyperedges is not None:
            # An empty hyperedge may weigh 0, and its stand-in must still read it.
            of_hyperedges = np.where(sizes > 0, of_hyperedges, 1)
            of_stand_ins = own * of_hyperedges
        return Connections(
            incidence,
            old.links,
            of_hyperedges,
            np.concatenate([of_stand_ins, old.vertex_degrees]),
            degrees._replace(members=degrees.members + own),
        )

    return hypergraph.map(added)


def without_stand_ins(hypergraph: Hypergraph) -> Hypergraph:
    """Undoes `with_stand_ins`."""
    count = hypergraph.hyperedge_count

    def removed(old: Connections) -> Connections:
        degrees = old.hyperedge_degrees
        own = old.incidence.data[:count].astype(degrees.members.dtype)
        return Connections(
            old.incidence[count:],
            old.links,
            old.hyperedge_weights,
            old.vertex_degrees[count:],
            degrees._replace(members=degrees.members - own),
        )

    return hypergraph.map(removed)


def _mean_weight(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """totals / counts, or 1 where there is nothing to go by."""
    return np.divide(totals, counts, out=np.ones(len(totals)), where=counts > 0)
