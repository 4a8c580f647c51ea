import numpy as np
import pytest
import torch

from softdhn.nn.networks.dhn import DHN
from tests.samples import (
    SIZES,
    dense_parts,
    dense_pooling,
    random_batch,
    randomised,
    root_normalised,
    row_normalised,
    undirected,
)


def dense_dhn(network, batch, layers, hops, gnn, aggregation, direction):
    incidence, links, x_v, x_e = dense_parts(batch)
    adjacencies = {
        "both": [undirected(links)],
        "forward": [links.T],
        "backward": [links],
        "separate": [links.T, links],
    }[direction]
    ways = [root_normalised(adjacency + torch.eye(len(links))) for adjacency in adjacencies]
    ways = ways if hops else [torch.eye(len(links))]
    pool = row_normalised(dense_pooling(batch)) if aggregation == "mean" else dense_pooling(batch)

    for layer, (own, part) in enumerate(zip(network.own, network.gnns, strict=True)):
        if gnn == "gcn":
            h_e = sum(a @ x_e @ w for a, w in zip(ways, part.first, strict=True)).relu()
            if hops == 2:
                h_e = sum(a @ h_e @ w for a, w in zip(ways, part.second, strict=True))
        else:
            h_e = torch.cat([a.matrix_power(hops) @ x_e for a in ways], 1)
        x_v = torch.cat([x_v, pool @ h_e], 1) @ torch.cat([own, part.theta.flatten(end_dim=-2)])
        if layer < layers - 1:
            x_v = x_v.relu()
            x_e = (row_normalised(incidence.T) @ x_v).relu()
    return x_v + network.bias


@pytest.mark.parametrize("layers", [1, 2, 3])
@pytest.mark.parametrize("hops", [0, 1, 2])
@pytest.mark.parametrize("gnn", ["gcn", "sgc"])
@pytest.mark.parametrize("aggregation", ["mean", "sum"])
@pytest.mark.parametrize("direction", ["both", "forward", "backward", "separate"])
def test_pruned_and_whole_match_the_dense_formula(layers, hops, gnn, aggregation, direction):
    options = (layers, hops, gnn, aggregation, direction)
    network = randomised(DHN(SIZES, 6, 0.5, *options))
    batch = random_batch(
        vertices=90, hyperedges=120, memberships=130, links=70, weighted=layers > 1
    )
    expected = dense_dhn(network, batch, *options)
    whole = network.precompute(batch)
    torch.testing.assert_close(network(whole), expected, atol=1e-3, rtol=1e-4)

    targets = np.array([0, 7, 89])
    part = whole.around(targets, network.reach)
    assert part.hypergraph.hyperedge_count < 120
    torch.testing.assert_close(network(part)[part.targets], expected[targets], atol=1e-3, rtol=1e-4)
