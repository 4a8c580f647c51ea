"""The sparse matrices that move values around a hypergraph.

I is the incidence matrix, and Dv and De hold its row and column sums.
"""

from collections.abc import Callable, Hashable
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array, eye_array

from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.structure import Hypergraph

Direction = Literal["both", "forward", "backward"]

_BUILT: WeakKeyDictionary[Hypergraph, dict[Hashable, Matrix]] = WeakKeyDictionary()


def shared_operator(
    hypergraph: Hypergraph, build: Callable[..., csr_array], *options: Hashable
) -> Matrix:
    """`build(hypergraph, *options)` as a `Matrix`, which is kept while the hypergraph lives."""
    built = _BUILT.setdefault(hypergraph, {})
    key = (build, *options)
    if key not in built:
        built[key] = Matrix(build(hypergraph, *options))
    return built[key]


def sum_over_hyperedges(hypergraph: Hypergraph) -> csr_array:
    """I: each vertex gets the sum over its hyperedges."""
    return hypergraph.incidence


def sum_over_members(hypergraph: Hypergraph) -> csr_array:
    """Iᵀ: each hyperedge gets the sum over its members."""
    return hypergraph.members


def mean_over_hyperedges(hypergraph: Hypergraph) -> csr_array:
    """Dv⁻¹ I. A vertex in no hyperedge gets zero."""
    return scaled(hypergraph.incidence, rows=degree_power(hypergraph.vertex_degrees, -1))


def mean_over_members(hypergraph: Hypergraph) -> csr_array:
    """De⁻¹ Iᵀ. A hyperedge with no members gets zero."""
    return scaled(hypergraph.members, rows=degree_power(hypergraph.hyperedge_degrees.members, -1))


def along_links(hypergraph: Hypergraph, direction: Direction = "both") -> csr_array:
    """Â: the links with self-loops, normalised by the root of the degree at either end.

    "forward" carries values from a link's source to its target, and "backward" the other way.
    """
    degrees = hypergraph.hyperedge_degrees
    if direction == "both":
        links = hypergraph.undirected_links
        receiving = sending = degrees.linked
    elif direction == "forward":
        links = hypergraph.links.T
        receiving = degrees.links_in
        sending = degrees.links_out
    else:
        links = hypergraph.links
        receiving = degrees.links_out
        sending = degrees.links_in
    with_loops = links + eye_array(hypergraph.hyperedge_count, dtype=np.float32, format="csr")
    return scaled(with_loops, degree_power(receiving + 1, -0.5), degree_power(sending + 1, -0.5))


def degree_power(degrees: np.ndarray, exponent: float) -> np.ndarray:
    """degrees ** exponent. A degree of 0 counts as 1: it has no entries to scale."""
    return np.maximum(degrees, 1).astype(np.float32) ** np.float32(exponent)


def scaled(
    matrix: csr_array, rows: np.ndarray | None = None, columns: np.ndarray | None = None
) -> csr_array:
    """diag(rows) · matrix · diag(columns)."""
    matrix = matrix.tocsr()
    values = matrix.data.astype(np.float32)
    if rows is not None:
        values *= np.repeat(rows, np.diff(matrix.indptr))
    if columns is not None:
        values *= columns[matrix.indices]
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
