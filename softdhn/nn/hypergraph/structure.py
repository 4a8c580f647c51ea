"""The immutable directed hypergraph, and the subgraph that a set of vertices can see."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pandas.util import hash_array
from scipy.sparse import csr_array, eye_array, vstack

from softdhn.utils.errors import unknown_name


class Sampling(NamedTuple):
    """Each connection is followed by chance, about `neighbours` from each place.

    One that is kept weighs 1 / its chance, so that sums over connections are right on average.
    """

    neighbours: int
    seed: int

    def chances(self, degrees: np.ndarray) -> np.ndarray:
        return (self.neighbours / np.maximum(degrees, self.neighbours)).astype(np.float32)

    def draws(self, ends: np.ndarray, other_ends: np.ndarray) -> np.ndarray:
        """A number in [0, 1) for each connection, the same from either end and at every call."""
        low, high = np.sort(np.stack([ends, other_ends]).astype(np.uint64), axis=0)
        salt = hash_array(np.array([self.seed], dtype=np.uint64))
        return (hash_array((low << 32 | high) ^ salt) >> 11) / 2**53


class HyperedgeDegrees(NamedTuple):
    """How many members and links each hyperedge has."""

    members: np.ndarray
    links_in: np.ndarray
    links_out: np.ndarray
    linked: np.ndarray  # distinct neighbours, whichever way the link points


@dataclass(frozen=True, eq=False)
class Hypergraph:
    """n vertices, m hyperedges, and directed links between the hyperedges.

    A subgraph keeps the degrees of the whole, so an operator's rows are the same on both.
    """

    incidence: csr_array  # n × m, 1 where the vertex is a member, or its weight if sampled
    links: csr_array  # m × m, 1 at [source, target]; the diagonal is empty
    vertex_degrees: np.ndarray
    hyperedge_degrees: HyperedgeDegrees

    @classmethod
    def from_pairs(
        cls,
        vertex_count: int,
        hyperedge_count: int,
        memberships: tuple[np.ndarray, np.ndarray],
        links: tuple[np.ndarray, np.ndarray],
    ) -> "Hypergraph":
        """From (vertices, hyperedges) and (sources, targets). A repeated pair counts once."""
        incidence = _pattern(*memberships, (vertex_count, hyperedge_count))
        sources, targets = links
        proper = sources != targets  # every operator adds the self-loop itself
        adjacency = _pattern(sources[proper], targets[proper], (hyperedge_count, hyperedge_count))
        degrees = HyperedgeDegrees(
            members=np.bincount(incidence.indices, minlength=hyperedge_count),
            links_in=np.bincount(adjacency.indices, minlength=hyperedge_count),
            links_out=np.diff(adjacency.indptr),
            linked=np.diff((adjacency + adjacency.T).indptr),
        )
        return cls(incidence, adjacency, np.diff(incidence.indptr), degrees)

    @property
    def vertex_count(self) -> int:
        return self.incidence.shape[0]

    @property
    def hyperedge_count(self) -> int:
        return self.incidence.shape[1]

    @cached_property
    def members(self) -> csr_array:
        return self.incidence.T.tocsr()

    @cached_property
    def undirected_links(self) -> csr_array:
        return self.links.maximum(self.links.T).tocsr()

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
        # The chance that each connection out of a place was followed.
        chances = {step: np.zeros(len(way[1]), np.float32) for step, way in ways.items()}
        for step in steps:
            if step not in ways:
                raise unknown_name("step of a network's reach", step, ways)
            name, starts, ends = ways[step]
            connections = getattr(self, name)[left := np.flatnonzero(starts)]
            met, counts = connections.indices, np.diff(connections.indptr)
            chances[step][left] = sampling.chances(counts) if sampling else 1
            if sampling:
                origins = left.repeat(counts)
                met = met[sampling.draws(origins, met) < chances[step][origins]]
            ends[met] = True

        kept = np.flatnonzero(vertices), np.flatnonzero(hyperedges)
        seen = Hypergraph(
            _followed(self.incidence, *kept, chances["hyperedges"], chances["members"], sampling),
            _followed(self.links, kept[1], kept[1], chances["links"], chances["links"], sampling),
            self.vertex_degrees[kept[0]],
            HyperedgeDegrees(*(degrees[kept[1]] for degrees in self.hyperedge_degrees)),
        )
        return Subgraph(seen, *kept)


class Subgraph(NamedTuple):
    """A smaller hypergraph, and where its vertices and hyperedges stand in the whole, in order."""

    hypergraph: Hypergraph
    vertices: np.ndarray
    hyperedges: np.ndarray


def _pattern(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    index = (rows.astype(np.int32), columns.astype(np.int32))
    matrix = csr_array((np.ones(len(rows), dtype=np.float32), index), shape=shape)
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def _followed(
    matrix: csr_array,
    rows: np.ndarray,
    columns: np.ndarray,
    row_chances: np.ndarray,
    column_chances: np.ndarray,
    sampling: Sampling | None,
) -> csr_array:
    """matrix[rows, columns], with only the connections that were followed from either end."""
    entries = matrix[rows][:, columns].tocoo()
    ends = rows[entries.row], columns[entries.col]
    chances = np.maximum(row_chances[ends[0]], column_chances[ends[1]])
    kept = chances > (sampling.draws(*ends) if sampling else 0)
    return csr_array((1 / chances[kept], (entries.row[kept], entries.col[kept])), entries.shape)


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
