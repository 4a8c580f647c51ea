"""The sparse matrices that move values around a hypergraph.

I holds the memberships' weights, and the diagonal W the hyperedges'. Dv = I W 1, and De = Iᵀ 1.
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
    hypergraph: Hypergraph, build: Callable[..., csr_array | Matrix], *options: Hashable
) -> Matrix:
    """`build(hypergraph, *options)` as a `Matrix`, which is kept while the hypergraph lives."""
    built = _BUILT.setdefault(hypergraph, {})
    key = (build, *options)
    if key not in built:
        operator = build(hypergraph, *options)
        built[key] = operator if isinstance(operator, Matrix) else Matrix(operator)
    return built[key]


def sum_over_hyperedges(hypergraph: Hypergraph) -> csr_array:
    """I W: each vertex gets the sum over its hyperedges."""
    return hypergraph.incidence if hypergraph.weights is None else over_hyperedges(hypergraph)


def sum_over_members(hypergraph: Hypergraph) -> csr_array:
    """Iᵀ: each hyperedge gets the sum over its members."""
    return hypergraph.weighted.members


def mean_over_hyperedges(hypergraph: Hypergraph) -> csr_array:
    """R = Dv⁻¹ I W. A vertex in no hyperedge gets zero."""
    return over_hyperedges(hypergraph, rows=degree_power(hypergraph.weighted.vertex_degrees, -1))


def mean_over_members(hypergraph: Hypergraph) -> csr_array:
    """De⁻¹ Iᵀ. A hyperedge with no members gets zero."""
    weighted = hypergraph.weighted
    return scaled(weighted.members, rows=degree_power(weighted.hyperedge_degrees.members, -1))


def relative_weights(hypergraph: Hypergraph) -> csr_array:
    """I W, in units of each vertex's own mean weight. With no weights, every entry is 1."""
    if hypergraph.weights is None:
        return hypergraph.incidence
    units = hypergraph.vertex_degrees * degree_power(hypergraph.weights.vertex_degrees, -1)
    return over_hyperedges(hypergraph, rows=units)


def over_hyperedges(
    hypergraph: Hypergraph, rows: np.ndarray | None = None, columns: np.ndarray | None = None
) -> csr_array:
    """diag(rows) · I W · diag(columns)."""
    weighted = hypergraph.weighted
    if weighted.hyperedge_weights is not None:
        columns = weighted.hyperedge_weights * (1 if columns is None else columns)
    return scaled(weighted.incidence, rows, columns)


def along_links(hypergraph: Hypergraph, direction: Direction = "both") -> csr_array:
    """Â: the links with self-loops, normalised by the root of the degree at either end.

    "forward" carries values from a link's source to its target, and "backward" the other way. A
    self-loop weighs 1.
    """
    weighted = hypergraph.weighted
    degrees = weighted.hyperedge_degrees
    if direction == "both":
        links = weighted.undirected_links
        receiving = sending = degrees.linked
    elif direction == "forward":
        links = weighted.links.T
        receiving = degrees.links_in
        sending = degrees.links_out
    else:
        links = weighted.links
        receiving = degrees.links_out
        sending = degrees.links_in
    with_loops = links + eye_array(hypergraph.hyperedge_count, dtype=np.float32, format="csr")
    return scaled(with_loops, degree_power(receiving + 1, -0.5), degree_power(sending + 1, -0.5))


def mean_over_links(hypergraph: Hypergraph) -> csr_array:
    """Each hyperedge gets the mean over those that are linked to it here, either way."""
    links = hypergraph.weighted.undirected_links
    return scaled(links, rows=degree_power(links.sum(1), -1))


def degree_power(degrees: np.ndarray, exponent: float) -> np.ndarray:
    """degrees ** exponent. A degree of 0 counts as 1: it has no entries to scale."""
    dtype = _precision(degrees)
    return np.where(degrees > 0, degrees, 1).astype(dtype) ** dtype(exponent)


def scaled(
    matrix: csr_array, rows: np.ndarray | None = None, columns: np.ndarray | None = None
) -> csr_array:
    """diag(rows) · matrix · diag(columns), in float32."""
    matrix = matrix.tocsr()
    values = matrix.data.astype(_precision(matrix.data))
    if rows is not None:
        values *= np.repeat(rows, np.diff(matrix.indptr))
    if columns is not None:
        values *= columns[matrix.indices]
    values = values.astype(np.float32, copy=False)
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def _precision(values: np.ndarray) -> type[np.floating]:
    """Weights come in any unit, and stay in float64 until they are normalised."""
    return np.float64 if values.dtype == np.float64 else np.float32
