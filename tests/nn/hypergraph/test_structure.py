import numpy as np
import pytest

from softdhn.nn.hypergraph.structure import Hypergraph, Sampling
from tests.samples import random_batch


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


@pytest.mark.parametrize("direction", ["both", "forward", "backward"])
def test_sampling_is_right_on_average_and_follows_few_ties(direction):
    whole = random_batch(vertices=40, hyperedges=60, memberships=700, links=500)
    targets, reach = np.array([3]), ["hyperedges", "links"]

    def gathered(sampling):
        batch = whole.around(targets, reach, sampling)
        values = batch.along_links(batch.hyperedge_features.dense().abs(), direction)
        return batch.mean_over_hyperedges(values)[0].numpy(), batch.hypergraph.incidence.nnz

    exact, connections = gathered(None)
    estimates, followed = zip(*(gathered(Sampling(4, seed)) for seed in range(400)), strict=True)
    assert connections > 12
    assert np.mean(followed) == pytest.approx(4, abs=0.3)
    assert np.mean(estimates, 0) == pytest.approx(exact, rel=0.08)
    assert gathered(Sampling(1000, 0))[0].tolist() == exact.tolist()
