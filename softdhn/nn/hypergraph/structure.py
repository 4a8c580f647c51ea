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
        """m × n: the transpose of `incidence`."""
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
        seen = Hypergraph(
            _followed(
                self.incidence, rows, columns, followed["hyperedges"], followed["members"], sampling
            ),
            _followed(self.links, columns, columns, followed["links"], followed["links"], sampling),
            self.vertex_degrees[rows],
            HyperedgeDegrees(*(degrees[columns] for degrees in self.hyperedge_degrees)),
        )
        return Subgraph(seen, rows, columns)


class Subgraph(NamedTuple):
    """A smaller hypergraph, and where its vertices and hyperedges stand in the whole, in order."""

    hypergraph: Hypergraph
    vertices: np.ndarray
    hyperedges: np.ndarray


def _pattern(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """1 at each of those places, however often it is named."""
    index = (rows.astype(np.int32), columns.astype(np.int32))
    matrix = csr_array((np.ones(len(rows), dtype=np.float32), index), shape=shape)
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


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
    weights = 1 / probabilities[kept]
    return csr_array((weights, (entries.row[kept], entries.col[kept])), entries.shape)


def with_self_loops(hypergraph: Hypergraph, vertices: np.ndarray) -> Hypergraph:
    """Gives each of `vertices` a hyperedge of its own. These follow the others, in that order."""
    count = hypergraph.hyperedge_count + len(vertices)
    members, hyperedges = hypergraph.incidence.nonzero()
    loops = np.arange(hypergraph.hyperedge_count, count)
    memberships = np.concatenate([members, vertices]), np.concatenate([hyperedges, loops])
    links = hypergraph.links.nonzero()
    return Hypergraph.from_pairs(hypergraph.vertex_count, count, memberships, links)


def with_stand_ins(hypergraph: Hypergraph) -> Hypergraph:
    """Adds a vertex for each hyperedge, so that a network of vertices can predict for hyperedges.

    The stand-ins come first, in the order of their hyperedges, and each belongs to its own alone.
    """
    count = hypergraph.hyperedge_count
    degrees = hypergraph.hyperedge_degrees
    own = eye_array(count, dtype=np.float32, format="csr")
    return Hypergraph(
        vstack([own, hypergraph.incidence], format="csr"),
        hypergraph.links,
        np.concatenate([np.ones(count, np.int32), hypergraph.vertex_degrees]),
        degrees._replace(members=degrees.members + 1),
    )


def without_stand_ins(hypergraph: Hypergraph) -> Hypergraph:
    """Undoes `with_stand_ins`."""
    count = hypergraph.hyperedge_count
    degrees = hypergraph.hyperedge_degrees
    return Hypergraph(
        hypergraph.incidence[count:],
        hypergraph.links,
        hypergraph.vertex_degrees[count:],
        degrees._replace(members=degrees.members - 1),
    )
