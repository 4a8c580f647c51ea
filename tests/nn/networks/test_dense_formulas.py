"""Each network against its equation, written with dense matrices and plain loops.

`incidence` is I, and `pooling` is I W.
"""

import math

import numpy as np
import pytest
import torch
from torch.nn.functional import leaky_relu

from softdhn.nn.networks.registry import shipped_networks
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


def stacked(layer, x, *parameters):
    for depth, weights in enumerate(zip(*parameters, strict=True)):
        x = layer(x.relu() if depth else x, *weights)
    return x


def power(degrees, exponent):
    return degrees.where(degrees > 0, 1) ** exponent


def mlp(net, incidence, pooling, links, x, labels):
    return (x @ net.first.weight).relu() @ net.second.weight + net.second.bias


def hgnn(net, incidence, pooling, links, x, labels):
    roots = torch.diag(power(pooling.sum(1), -0.5))
    smoothing = roots @ pooling @ torch.diag(power(incidence.sum(0), -1)) @ incidence.T @ roots
    return stacked(lambda x, theta: smoothing @ x @ theta, x, net.thetas) + net.bias


def hypergcn(net, incidence, pooling, links, features, labels):
    def layer(x, theta):
        signal = features if net.fast else x @ theta
        scores = (signal @ net.directions[: signal.shape[1]])[:, 0]
        adjacency = torch.eye(len(x))
        for column, scaled in zip(incidence.T, pooling.T, strict=True):
            members = sorted(column.nonzero()[:, 0].tolist(), key=lambda v: scores[v])
            if len(members) > 1:
                low, *mediators, high = members
                for u, v in [(low, high), *((k, end) for k in mediators for end in (low, high))]:
                    adjacency[[u, v], [v, u]] += scaled[u] * column[v] / (2 * len(members) - 3)
        return root_normalised(adjacency) @ x @ theta

    return stacked(layer, features, net.thetas) + net.bias


def hyper_atten(net, incidence, pooling, links, x, labels):
    def layer(x, theta, a):
        x = x @ theta
        scores = leaky_relu((x @ a[:, 0])[:, None] + mean(incidence.T) @ x @ a[:, 1], 0.2)
        weights = mean(pooling * scores.exp())
        return weights @ mean(weights.T) @ x

    return stacked(layer, x, net.thetas, net.attention) + net.bias


def hyper_sagnn(net, incidence, pooling, links, x, labels):
    static, queries, keys, values = (x @ net.project.weight).chunk(4, dim=1)
    dynamic = torch.zeros_like(static)
    for v, e in incidence.nonzero().tolist():
        members = incidence[:, e].nonzero()[:, 0].tolist()
        others = members[members.index(v) + 1 :] + members[: members.index(v)]
        if len(others) > net.max_members:
            others = [others[k * len(others) // net.max_members] for k in range(net.max_members)]
        attention = (keys[others] @ queries[v] / math.sqrt(keys.shape[1])).softmax(0)
        attention = mean(attention[None] * incidence[others, e])[0]
        dynamic[v] += (attention @ values[others]).tanh() * mean(pooling)[v, e]
    return torch.cat([static.tanh(), dynamic], 1) @ net.output.weight + net.output.bias


def hnhn(net, incidence, pooling, links, x, labels):
    gather = mean(incidence.T * power(pooling.sum(1), -0.5))
    spread = mean(pooling * power(incidence.sum(0), -1.5))

    def layer(x, theta_e, theta_v):
        return spread @ (gather @ x @ theta_e).relu() @ theta_v

    return stacked(layer, x, net.to_hyperedges, net.to_vertices) + net.bias


def dhgcn(net, incidence, pooling, links, x, labels):
    sources, targets = (links * incidence.any(0)[:, None]).nonzero().T
    carried = mean(pooling[:, targets] * links[sources, targets]) @ mean(incidence[:, sources].T)
    return stacked(lambda x, a, b: x @ a + carried @ x @ b, x, net.own, net.linked) + net.bias


def unigcnii(net, incidence, pooling, links, x, labels):
    degrees = pooling.sum(1, keepdim=True)
    spread = (pooling / (degrees * (mean(incidence.T) @ degrees).T).sqrt()).nan_to_num()
    x = start = (x @ net.input.weight).relu()
    for layer, theta in enumerate(net.thetas, 1):
        u, beta = 0.9 * spread @ mean(incidence.T) @ x + 0.1 * start, math.log(1 + 0.5 / layer)
        x = ((1 - beta) * u + beta * u @ theta).relu()
    return x @ net.output.weight + net.output.bias


def allset(net, incidence, pooling, links, x, labels):
    for step, pool in enumerate(net.pools):
        sets, heads = (pooling if step % 2 else incidence.T), []
        keys, values = ((x @ w).chunk(len(pool.query), dim=1) for w in (pool.keys, pool.values))
        for query, k, v in zip(pool.query, keys, values, strict=True):
            scores = k @ query + sets.log()
            heads.append(query + scores.softmax(1).nan_to_num() @ v)
        y = pool.first_norm(torch.cat(heads, 1))
        x = pool.second_norm(y + pool.mlp(y)).relu()
    return x @ net.output.weight + net.output.bias


def edhnn(net, incidence, pooling, links, x, labels):
    x = start = (x @ net.input.weight).relu()
    for _ in range(net.layers):
        messages = mean(incidence.T) @ x
        g = mean(pooling) @ messages
        if net.phi:
            pairs = torch.broadcast_tensors(x[:, None], (messages @ net.phi.weight)[None])
            g = (mean(pooling)[:, :, None] * (torch.cat(pairs, 2) @ net.rho.weight).relu()).sum(1)
        x = ((0.5 * g + 0.5 * start) @ net.psi.weight).relu()
    return x @ net.output.weight + net.output.bias


def prior(net, incidence, pooling, links, x, labels):
    return mean(labels.sum(0, keepdim=True)).log().expand_as(labels)


def propagation(net, incidence, pooling, links, x, labels):
    linked = root_normalised(undirected(links) + torch.eye(len(links)))
    walk = 0.9 * (0.9 * linked + 0.1 * mean(incidence.T) @ mean(pooling))
    series = walk.matrix_power(10) + 0.1 * sum(walk.matrix_power(k) for k in range(10))
    arrived = mean(pooling) @ series @ mean(incidence.T) @ labels
    return mean(arrived.where(arrived.sum(1, keepdim=True) > 0, labels.sum(0))).log()


CASES = [
    *((formula, {}) for formula in (mlp, hyper_sagnn, prior, propagation)),
    *(
        (formula, {"layers": layers})
        for formula in (hgnn, hypergcn, hyper_atten, hnhn, dhgcn, unigcnii, allset, edhnn)
        for layers in (1, 2)
    ),
    (hypergcn, {"fast": True}),
    (edhnn, {"plain_means": True, "layers": 2}),
    (hyper_sagnn, {"max_members": 2}),
]
every_case = pytest.mark.parametrize(("formula", "options"), CASES)


def build(formula, options):
    torch.manual_seed(0)
    return randomised(shipped_networks()[formula.__name__.replace("_", "-")](SIZES, **options))


def test_no_network_lacks_a_formula():
    tested = {formula.__name__.replace("_", "-") for formula, _ in CASES}
    elsewhere = {"dhn", "mix-dhn", "graph", "readout", "wl-kernel", "embedding", "autoencoder"}
    assert tested | elsewhere == set(shipped_networks())


@every_case
@pytest.mark.parametrize("seed", range(3))
@with_and_without_weights
def test_matches_the_dense_formula(formula, options, seed, weighted):
    network, batch = build(formula, options), random_batch(seed, memberships=45, weighted=weighted)
    incidence, links, x, _ = dense_parts(batch)
    expected = formula(network, incidence, dense_pooling(batch), links, x, batch.known_labels)
    torch.testing.assert_close(network(network.precompute(batch)), expected, atol=1e-3, rtol=1e-3)


@every_case
def test_a_pruned_batch_gives_the_same_logits_and_gradients(formula, options):
    network = build(formula, options)
    whole = network.precompute(
        random_batch(vertices=300, hyperedges=330, memberships=500, links=200, weighted=True)
    )
    assert_pruning_is_exact(network, whole, np.array([0, 5, 6, 7, 8, 299]))
