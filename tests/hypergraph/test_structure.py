import numpy as np

from softdhn.hypergraph.structure import Hypergraph


def chain():
    """Vertex k is in hyperedges k and k + 1; hyperedge k + 1 links to k."""
    k = np.arange(8)
    return Hypergraph.from_pairs(8, 9, (np.r_[k, k], np.r_[k, k + 1]), (k + 1, k))


def test_repeats_and_self_links_count_once():
    members = np.array([0, 0, 1]), np.array([0, 0, 0])
    hypergraph = Hypergraph.from_pairs(
        3, 3, members, (np.array([0, 0, 1, 1]), np.array([1, 1, 1, 0]))
    )
    assert hypergraph.incidence.toarray().tolist() == [[1, 0, 0], [1, 0, 0], [0, 0, 0]]
    assert hypergraph.links.toarray().tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
    assert hypergraph.hyperedge_degrees.linked.tolist() == [1, 1, 0]


def test_a_part_holds_what_the_steps_meet_and_the_whole_degrees():
    part = chain().seen_from(np.array([4]), ["hyperedges", "links"])
    assert (part.vertices.tolist(), part.hyperedges.tolist()) == ([4], [3, 4, 5, 6])
    assert part.hypergraph.hyperedge_degrees.members.tolist() == [2, 2, 2, 2]
    assert part.hypergraph.hyperedge_degrees.linked.tolist() == [2, 2, 2, 2]

    part = chain().seen_from(np.array([4]), ["hyperedges", "members"])
    assert (part.vertices.tolist(), part.hypergraph.links.nnz) == ([3, 4, 5], 0)
