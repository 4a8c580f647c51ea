"""The networks for ordinary graphs, against dense formulas and PyG's own models."""

import sys
from typing import get_args

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.nn.functional import elu, leaky_relu, normalize
from torch_geometric.nn import GATConv, GCNConv, SGConv, WLConv

from softdhn import InputError
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.structure import Hypergraph, Sampling
from softdhn.nn.layers import Dropout
from softdhn.nn.link_layers import Layer, LinkLayers
from softdhn.nn.networks.dhn import DHN
from softdhn.nn.networks.gnn import ReadoutGNN, VertexGNN
from softdhn.nn.networks.node_embedding import NodeEmbedding
from softdhn.nn.networks.wl_kernel import WLKernel
from tests.samples import (
    SIZES,
    assert_pruning_is_exact,
    dense_parts,
    dense_pooling,
    random_batch,
    randomised,
    root_normalised,
    undirected,
    with_and_without_weights,
)
from tests.samples import row_normalised as mean


def gcn(conv, links, x):
    return root_normalised(links + torch.eye(len(x))) @ conv.lin(x) + conv.bias


def gat(conv, links, x):
    heads = []
    for head, values in enumerate(conv.lin(x).chunk(conv.heads, dim=1)):
        scores = (values @ conv.att_dst[0, head])[:, None] + values @ conv.att_src[0, head]
        scores = leaky_relu(scores, 0.2) + (links + torch.eye(len(x))).log()
        heads.append(scores.softmax(1) @ values)
    return torch.cat(heads, 1) + conv.bias


def sgc(conv, links, x):
    oracle = SGConv(x.shape[1], x.shape[1], K=2, bias=False)
    oracle.lin.weight.data = torch.eye(x.shape[1])
    return oracle(x, links.nonzero().T, links[links > 0])


def graphsage(conv, links, x):
    return conv.lin_l(mean(links) @ x) + conv.lin_r(x)


def chebnet(conv, links, x):
    scaled_laplacian = -root_normalised(links).nan_to_num()
    return conv.lins[0](x) + conv.lins[1](scaled_laplacian @ x) + conv.bias


def gin(conv, links, x):
    return conv.nn(x + links @ x)


def dense_layers(gnn, batch):
    _, links, _, x = dense_parts(batch)
    links, x = undirected(links), x @ gnn.first
    for depth, conv in enumerate(gnn.convolutions):
        if depth:
            x = (elu if gnn.layer == "gat" else torch.relu)(gnn.norms[depth - 1](x))
        x = globals()[gnn.layer](conv, links, x)
    return x


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=1e-3, rtol=1e-3)


every_layer = pytest.mark.parametrize("layer", get_args(Layer))


@every_layer
@with_and_without_weights
def test_each_layer_matches_its_dense_formula(layer, weighted):
    network, batch = randomised(VertexGNN(SIZES, 4, layer=layer)), random_batch(weighted=weighted)
    assert_close(network(batch), mean(dense_pooling(batch)) @ dense_layers(network.gnn, batch))


@pytest.mark.parametrize(("layer", "pygs"), [("gcn", GCNConv(4, 3)), ("gat", GATConv(4, 3))])
def test_the_first_layer_is_pygs_with_its_projection_taken_out(layer, pygs):
    """This fails if PyG changes what `remove_projection` relies on."""
    batch = random_batch()
    ours = randomised(LinkLayers(layer, 4, 0, 3, layers=1, dropout=0))
    (first,) = ours.convolutions
    pygs.load_state_dict(first.state_dict() | {"lin.weight": ours.first.T})
    assert not any("lin" in name for name in first.state_dict())
    _, links, _, x = dense_parts(batch)
    assert_close(ours(batch, batch.hyperedge_features), pygs(x, (links + links.T).nonzero().T))


@pytest.mark.parametrize("layer", ["gat", "graphsage", "chebnet", "gin"])
def test_dhn_takes_any_layer_over_its_links(layer):
    network, batch = randomised(DHN(SIZES, 4, gnn=layer)), random_batch(weighted=True)
    _, _, x, _ = dense_parts(batch)
    pooled = mean(dense_pooling(batch)) @ dense_layers(network.gnns[0], batch)
    assert_close(network(network.precompute(batch)), x @ network.own[0] + pooled + network.bias)
    with pytest.raises(InputError, match="both ways"):
        DHN(SIZES, gnn=layer, direction="forward")


@pytest.mark.parametrize(
    ("readout", "reduce"),
    [("sum", torch.sum), ("mean", torch.mean), ("min", torch.amin), ("max", torch.amax)],
)
def test_a_readout_pools_the_nodes_of_each_graph(readout, reduce):
    network, batch = randomised(ReadoutGNN(SIZES, 4, readout=readout)), random_batch()
    nodes = network.norm(dense_layers(network.gnn, batch))
    pooled = [
        reduce(nodes[row > 0], 0) if row.any() else 0 * nodes[0] for row in dense_parts(batch)[0]
    ]
    assert_close(network(batch), network.head(torch.stack(pooled)))


@every_layer
@pytest.mark.parametrize(
    ("kind", "option"), [(VertexGNN, "layer"), (ReadoutGNN, "layer"), (DHN, "gnn")]
)
def test_a_pruned_batch_gives_the_same_logits_and_gradients(kind, option, layer):
    network = randomised(kind(SIZES, 4, **{option: layer}))
    whole = network.precompute(
        random_batch(vertices=200, hyperedges=330, memberships=400, links=300, weighted=True)
    )
    assert_pruning_is_exact(network, whole, np.array([0, 5, 6, 199]))


@pytest.mark.parametrize("density", [0.1, 1])
def test_dropout_on_the_features_drops_entries_of_sparse_and_dense_ones(density):
    torch.manual_seed(0)
    features = (np.random.RandomState(0).rand(200, 50) < density).astype(float)
    matrix = Matrix(csr_array(2 * np.eye(200)), csr_array(features))
    thinned = matrix.times_with_dropout(torch.eye(50), Dropout(0.5))
    assert set(thinned[features > 0].tolist()) == {0, 4}
    assert thinned.sum().item() == pytest.approx(2 * features.sum(), rel=0.1)


def test_the_wl_features_give_the_kernel_that_pygs_colours_do():
    random, graphs = np.random.RandomState(0), np.arange(60) // 6
    sources = random.randint(60, size=70)
    targets = sources // 6 * 6 + random.randint(6, size=70)
    hypergraph = Hypergraph.from_pairs(10, 60, (graphs, np.arange(60)), (sources, targets))
    colours = torch.from_numpy(random.randint(2, size=60))
    batch = random_batch(vertices=10).replace(
        hypergraph=hypergraph,
        hyperedge_features=Matrix(np.eye(2)[colours]),
    )
    (counts,) = WLKernel(SIZES, rounds=3).precompute(batch).vertex_features.factors

    pairs, histograms = torch.from_numpy(np.stack(hypergraph.undirected_links.nonzero())).long(), []
    for _ in range(4):
        histograms.append(torch.eye(10)[graphs].T @ torch.eye(60)[colours])
        colours = WLConv()(colours, pairs)
    expected = normalize(torch.cat(histograms, 1))
    assert_close(torch.from_numpy((counts @ counts.T).toarray()), expected @ expected.T)


def test_a_sampled_sum_counts_each_node_for_those_it_stands_for_and_one_node_can_train():
    network, whole = ReadoutGNN(SIZES, 4).eval(), random_batch(memberships=150)
    network.head = torch.nn.Identity()
    network.norm.weight.data[:], network.norm.bias.data[:] = 0, 1
    batches = [whole.around(np.array([1]), ["hyperedges"], Sampling(2, k)) for k in range(300)]
    counted = np.mean([network(batch)[0, 0].item() for batch in batches])
    assert counted == pytest.approx(whole.hypergraph.vertex_degrees[1], rel=0.1)
    alone = next(batch for batch in batches if batch.hypergraph.hyperedge_count == 1)
    assert network.train()(alone).isfinite().all()


def test_a_graph_may_have_fewer_nodes_than_the_embedding_is_wide():
    assert NodeEmbedding(SIZES).precompute(two_cliques()).vertex_features.shape == (21, 128)


def two_cliques():
    ends = np.array(
        [(a, b) for a in range(20) for b in range(a) if a // 10 == b // 10 or a == b + 19]
    )
    hypergraph = Hypergraph.from_pairs(21, 21, (np.arange(21),) * 2, tuple(ends.T))
    return random_batch(vertices=21, hyperedges=21).replace(hypergraph=hypergraph)


@pytest.mark.parametrize(("kind", "width"), [("laplacian", 2), ("walks", 8)])
def test_an_embedding_tells_two_cliques_apart_and_serves_only_its_own_graph(kind, width):
    network = NodeEmbedding(SIZES, width, kind, walks=200, q=0.5)
    rows = network.precompute(two_cliques()).vertex_features.dense()
    likeness = rows[:20] @ rows[:20].T
    assert likeness[:10, :10].mean() > likeness[:10, 10:].mean() + 0.2
    assert rows.isfinite().all()
    with pytest.raises(InputError, match="fit again"):
        network.precompute(random_batch())


def weighted_cliques(within):
    """One clique of twenty, in which only the weights tell the two halves apart."""
    same_half = np.equal.outer(*[np.arange(20) // 10] * 2)
    links = csr_array(np.where(same_half, within, 1.0))
    hypergraph = Hypergraph.from_matrices(csr_array(np.eye(20)), links)
    features = Matrix(np.ones((20, 1)))
    return random_batch(vertices=20).replace(hypergraph=hypergraph, hyperedge_features=features)


@pytest.mark.parametrize(("kind", "width"), [("laplacian", 1), ("walks", 8)])
def test_an_embedding_follows_the_weights(kind, width):
    network = NodeEmbedding(SIZES, width, kind, walks=200)
    rows = network.precompute(weighted_cliques(100)).vertex_features.dense()
    likeness = rows @ rows.T
    assert likeness[:10, :10].mean() > likeness[:10, 10:].mean() + 0.2
    with pytest.raises(InputError, match="fit again"):
        network.precompute(weighted_cliques(50))
    with pytest.raises(InputError, match="line cannot use the links' weights"):
        NodeEmbedding(SIZES, kind="line").precompute(weighted_cliques(100))


def test_the_wl_kernel_tells_links_apart_by_their_weights():
    plain, heavy, same = (
        WLKernel(SIZES).precompute(weighted_cliques(within)).vertex_features.factors[0]
        for within in (1, 2, 2)
    )
    assert (heavy @ same.T)[0, 0] == pytest.approx(1)
    assert (heavy @ plain.T)[0, 0] == pytest.approx(1 / 4)  # only the first of four colours


def test_an_embedding_whose_library_is_missing_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ensmallen", None)
    with pytest.raises(InputError, match=r"install softdhn\[line\]"):
        NodeEmbedding(SIZES, 32, "line").precompute(two_cliques())
