"""The immutable directed hypergraph, and the part of it that a set of vertices can see."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from softdhn.errors import unknown_name

# One step outwards: from vertices to their hyperedges, from hyperedges along their links (either
# way), or from hyperedges to their members.
STEPS = ("hyperedges", "links", "members")


class HyperedgeDegrees(NamedTuple):
    members: np.ndarray
    links_in: np.ndarray
    links_out: np.ndarray
    linked: np.ndarray  # distinct neighbours, whichever way the link points


@dataclass(frozen=True, eq=False)
class Hypergraph:
    """n vertices, m hyperedges, and directed links between the hyperedges.

    A part of a hypergraph keeps the degrees of the whole, so an operator's rows are the same on
    both.
    """

    incidence: csr_array  # n × m, 1 where the vertex is a member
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

    def seen_from(self, targets: np.ndarray, steps: Sequence[str]) -> "Part":
        """Everything met by taking `steps` from the vertices `targets`, and the ties followed."""
        vertices, vertices_left = np.zeros((2, self.vertex_count), dtype=bool)
        hyperedges, opened, followed = np.zeros((3, self.hyperedge_count), dtype=bool)
        vertices[targets] = True
        for step in steps:
            if step == "hyperedges":
                vertices_left |= vertices
                hyperedges[self.incidence[vertices].indices] = True
            elif step == "links":
                followed |= hyperedges
                hyperedges[self.undirected_links[hyperedges].indices] = True
            elif step == "members":
                opened |= hyperedges
                vertices[self.members[hyperedges].indices] = True
            else:
                raise unknown_name("step of a network's reach", step, STEPS)

        part = Hypergraph(
            _restricted(self.incidence, vertices, hyperedges, vertices_left, opened),
            _restricted(self.links, hyperedges, hyperedges, followed, followed),
            self.vertex_degrees[vertices],
            HyperedgeDegrees(*(degrees[hyperedges] for degrees in self.hyperedge_degrees)),
        )
        return Part(part, np.flatnonzero(vertices), np.flatnonzero(hyperedges))


class Part(NamedTuple):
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


def _restricted(
    matrix: csr_array,
    rows: np.ndarray,
    columns: np.ndarray,
    full_rows: np.ndarray,
    full_columns: np.ndarray,
) -> csr_array:
    """matrix[rows, columns], with only the entries of `full_rows` and `full_columns` (masks)."""
    entries = matrix[rows][:, columns].tocoo()
    keep = full_rows[rows][entries.row] | full_columns[columns][entries.col]
    return _pattern(entries.row[keep], entries.col[keep], entries.shape)
