"""The immutable directed hypergraph, and the subgraph that a set of vertices can see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pandas.util import hash_array
from scipy.sparse import csr_array

from softdhn.utils.errors import InputError, unknown_name

# Within these, the product of two weights and the root of a degree stay within float32.
LARGEST_WEIGHT = 1e12
SMALLEST_WEIGHT = 1e-30  # a smaller one counts as 0

Pairs = tuple[np.ndarray, np.ndarray]


class Sampling(NamedTuple):
    """Neighbour sampling: about `neighbours` memberships or links are followed from each place.

    One that is kept weighs 1 / its probability, so that sums over them are right on average.
    """

    neighbours: int
    seed: int

    def probabilities(self, degrees: np.ndarray) -> np.ndarray:
        """That a connection is followed, from a place that has that many."""
        return (self.neighbours / np.maximum(degrees, self.neighbours)).astype(np.float32)

    def draws(self, ends: np.ndarray, other_ends: np.ndarray) -> np.ndarray:
        """A number in [0, 1) for each connection, the same from either end and at every call."""
        low, high = np.sort(np.stack([ends, other_ends]).astype(np.uint64), axis=0)
        salt = hash_array(np.array([self.seed], dtype=np.uint64))
        return (hash_array((low << 32 | high) ^ salt) >> 11) / 2**53


class HyperedgeDegrees(NamedTuple):
    """How many members and links each hyperedge has, or the sums of their weights."""

    members: np.ndarray
    links_in: np.ndarray
    links_out: np.ndarray
    linked: np.ndarray  # distinct neighbours, whichever way the link points


class Weights(NamedTuple):
    """A weight for each pair or hyperedge that `Hypergraph.from_pairs` is given. None is all 1."""

    memberships: np.ndarray | None = None
    hyperedges: np.ndarray | None = None
    links: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Connections:
    """The memberships and the links as matrices, with the degrees that their entries add up to.

    A subgraph keeps the degrees of the whole, so an operator's rows are the same on both.
    """

    incidence: csr_array  # n × m
    links: csr_array  # m × m, from the row to the column; the diagonal is empty
    hyperedge_weights: np.ndarray | None  # None if they are all 1
    vertex_degrees: np.ndarray
    hyperedge_degrees: HyperedgeDegrees

    @cached_property
    def members(self) -> csr_array:
        """m × n: the transpose of `incidence`."""
        return self.incidence.T.tocsr()

    @cached_property
    def undirected_links(self) -> csr_array:
        """Where a link and its reverse are both there, the heavier counts."""
        return self.links.maximum(self.links.T).tocsr()


@dataclass(frozen=True, eq=False)
class Hypergraph(Connections):
    """n vertices, m hyperedges, and directed links between the hyperedges.

    Its own matrices hold 1 for each connection, or 1 / its probability if it was sampled. So its
    own degrees are counts. `weighted` has the same entries, times their weights.
    """

    weights: Connections | None = None  # None if they are all 1

    @classmethod
    def from_pairs(
        cls,
        vertex_count: int,
        hyperedge_count: int,
        memberships: Pairs,
        links: Pairs,
        weights: Weights | None = None,
    ) -> "Hypergraph":
        """From (vertices, hyperedges) and (sources, targets). A repeated pair counts once."""
        weights = weights or Weights()
        return cls.from_matrices(
            _matrix(memberships, weights.memberships, (vertex_count, hyperedge_count)),
            _matrix(links, weights.links, (hyperedge_count, hyperedge_count)),
            weights.hyperedges,
        )

    @classmethod
    def from_matrices(
        cls,
        incidence: csr_array,
        links: csr_array | None = None,
        hyperedge_weights: np.ndarray | None = None,
    ) -> "Hypergraph":
        """From matrices of weights. Weight 0 is no connection, and leaves a hyperedge empty."""
        count = incidence.shape[1]
        if links is None:
            links = csr_array((count, count), dtype=np.float32)
        incidence.sum_duplicates()
        links.sum_duplicates()
        hyperedge_weights = _unless_ones(hyperedge_weights)
        is_member = incidence.data >= SMALLEST_WEIGHT
        if hyperedge_weights is not None:
            is_member &= hyperedge_weights[incidence.indices] >= SMALLEST_WEIGHT
        incidence = _only(incidence, is_member)
        is_loop = links.tocoo().row == links.indices  # every operator adds the self-loop itself
        links = _only(links, (links.data >= SMALLEST_WEIGHT) & ~is_loop)

        weights = None
        if hyperedge_weights is not None or (incidence.data != 1).any() or (links.data != 1).any():
            weights = _summed(incidence.astype(float), links.astype(float), hyperedge_weights)
        degrees = HyperedgeDegrees(
            members=np.bincount(incidence.indices, minlength=count),
            links_in=np.bincount(links.indices, minlength=count),
            links_out=np.diff(links.indptr),
            linked=np.diff((links + links.T).indptr),
        )
        return cls(
            _ones(incidence), _ones(links), None, np.diff(incidence.indptr), degrees, weights
        )

    @property
    def vertex_count(self) -> int:
        return self.incidence.shape[0]

    @property
    def hyperedge_count(self) -> int:
        return self.incidence.shape[1]

    @property
    def weighted(self) -> Connections:
        """As in Zhou et al. (2006): I and A hold the weights, Dv = I W 1, and De = Iᵀ 1."""
        return self.weights or self

    def hyperedge_weights_or_ones(self) -> np.ndarray:
        """The diagonal of W."""
        weights = self.weighted.hyperedge_weights
        return np.ones(self.hyperedge_count) if weights is None else weights

    def pair_weights(self) -> Weights:
        """The weights, in the order of `incidence.nonzero()` and of `links.nonzero()`."""
        weighted = self.weighted
        return Weights(
            _unless_ones(weighted.incidence.data),
            weighted.hyperedge_weights,
            _unless_ones(weighted.links.data),
        )

    def arrays(self) -> list[np.ndarray]:
        """All that tells it from another of its size, for a checksum."""
        matrices = self.weighted.incidence, self.weighted.links
        arrays = [index.astype("<i4") for each in matrices for index in (each.indptr, each.indices)]
        if self.weights is None:
            return arrays
        weights = *(matrix.data for matrix in matrices), self.hyperedge_weights_or_ones()
        return arrays + [each.astype("<f8") for each in weights]

    def map(self, change: Callable[[Connections], Connections]) -> "Hypergraph":
        """The hypergraph with one change made to both its counts and its weights."""
        counts = change(self)
        return Hypergraph(**vars(counts), weights=self.weights and change(self.weights))

    def seen_from(
        self, targets: np.ndarray, steps: Sequence[str], sampling: Sampling | None = None
    ) -> "Subgraph":
        """What `steps` from the vertices `targets` meet, with the memberships and links taken."""
        vertices = np.zeros(self.vertex_count, dtype=bool)
        hyperedges = np.zeros(self.hyperedge_count, dtype=bool)
        vertices[targets] = True
        # For each step: the connections that it follows, where it starts, and where it leads.
        ways = {
            "hyperedges": ("incidence", vertices, hyperedges),
            "links": ("undirected_links", hyperedges, hyperedges),
            "members": ("members", hyperedges, vertices),
        }
        # The probability with which each connection out of a place was followed.
        followed = {
            step: np.zeros(len(starts), np.float32) for step, (_, starts, _) in ways.items()
        }
        for step in steps:
            if step not in ways:
                raise unknown_name("step of a network's reach", step, ways)
            name, starts, ends = ways[step]
            places = np.flatnonzero(starts)
            connections = getattr(self, name)[places]
            met = connections.indices
            counts = np.diff(connections.indptr)
            followed[step][places] = sampling.probabilities(counts) if sampling else 1
            if sampling:
                origins = places.repeat(counts)
                met = met[sampling.draws(origins, met) < followed[step][origins]]
            ends[met] = True

        rows = np.flatnonzero(vertices)
        columns = np.flatnonzero(hyperedges)
        over_memberships = followed["hyperedges"], followed["members"]
        over_links = followed["links"], followed["links"]

        def seen(whole: Connections) -> Connections:
            return Connections(
                _followed(whole.incidence, rows, columns, *over_memberships, sampling),
                _followed(whole.links, columns, columns, *over_links, sampling),
                None if whole.hyperedge_weights is None else whole.hyperedge_weights[columns],
                whole.vertex_degrees[rows],
                HyperedgeDegrees(*(degrees[columns] for degrees in whole.hyperedge_degrees)),
            )

        return Subgraph(self.map(seen), rows, columns)


class Subgraph(NamedTuple):
    """A smaller hypergraph, and where its vertices and hyperedges stand in the whole, in order."""

    hypergraph: Hypergraph
    vertices: np.ndarray
    hyperedges: np.ndarray


def require_weights(name: str, weights: np.ndarray) -> None:
    """Refuses a weight that is negative, too large or not a number."""
    wrong = weights[~((weights >= 0) & (weights <= LARGEST_WEIGHT))]
    if len(wrong):
        raise InputError(f"{name} must hold weights from 0 to {LARGEST_WEIGHT:g}; got {wrong[0]:g}")


def _unless_ones(weights: np.ndarray | None) -> np.ndarray | None:
    return None if weights is None or (weights == 1).all() else weights


def _matrix(pairs: Pairs, weights: np.ndarray | None, shape: tuple[int, int]) -> csr_array:
    """The weight, or 1, at each of those places. Of a repeated place, the first counts."""
    rows, columns = (ends.astype(np.int32) for ends in pairs)
    weights = _unless_ones(weights)
    if weights is None:
        return _ones(csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape))
    _, first = np.unique(np.ravel_multi_index((rows, columns), shape), return_index=True)
    return csr_array((weights[first], (rows[first], columns[first])), shape)


def _ones(matrix: csr_array) -> csr_array:
    ones = np.ones(matrix.nnz, np.float32)
    return csr_array((ones, matrix.indices, matrix.indptr), matrix.shape)


def _only(matrix: csr_array, is_kept: np.ndarray) -> csr_array:
    """The entries that are marked true, with the 32-bit indices that the sparse products take."""
    values = matrix.data
    columns = matrix.indices
    starts = matrix.indptr
    if not is_kept.all():
        values = values[is_kept]
        columns = columns[is_kept]
        starts = np.append(0, is_kept.cumsum())[starts]
    indices = (index.astype(np.int32, copy=False) for index in (columns, starts))
    return csr_array((values, *indices), matrix.shape)


def _summed(
    incidence: csr_array, links: csr_array, hyperedge_weights: np.ndarray | None
) -> Connections:
    """Those weights, with their degrees."""
    of_vertices = incidence.sum(1) if hyperedge_weights is None else incidence @ hyperedge_weights
    degrees = HyperedgeDegrees(
        members=incidence.sum(0),
        links_in=links.sum(0),
        links_out=links.sum(1),
        linked=links.maximum(links.T).sum(1),
    )
    return Connections(incidence, links, hyperedge_weights, of_vertices, degrees)


def _followed(
    matrix: csr_array,
    rows: np.ndarray,
    columns: np.ndarray,
    from_rows: np.ndarray,
    from_columns: np.ndarray,
    sampling: Sampling | None,
) -> csr_array:
    """matrix[rows, columns], with only the connections that were followed from either end.

    `from_rows` and `from_columns` are the probabilities of that, by the place at that end.
    """
    entries = matrix[rows][:, columns].tocoo()
    row_ends = rows[entries.row]
    column_ends = columns[entries.col]
    probabilities = np.maximum(from_rows[row_ends], from_columns[column_ends])
    kept = probabilities > (sampling.draws(row_ends, column_ends) if sampling else 0)
    weights = entries.data[kept] / probabilities[kept]
    return csr_array((weights, (entries.row[kept], entries.col[kept])), entries.shape)
