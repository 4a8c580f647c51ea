import pytest
import torch

from softdhn import InputError
from softdhn.nn import DHNConv
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.nn.networks.dhn import DHN
from tests.nn.devices import every_device
from tests.samples import SIZES, dense_parts, random_batch


def example(device="cpu"):
    """X_V, X_E, the incidence and the links. The last vertex is in no hyperedge."""
    torch.manual_seed(0)
    incidence = (torch.rand(9, 7) < 0.4).float()
    incidence[-1] = 0
    links = (torch.rand(7, 7) < 0.3).float().fill_diagonal_(0)
    return [each.to(device) for each in (torch.randn(9, 5), torch.randn(7, 4), incidence, links)]


@every_device
@pytest.mark.parametrize("layout", ["to_dense", "to_sparse_coo", "to_sparse_csr", "bool", "long"])
def test_it_is_the_papers_equation_with_gradients_to_the_features(layout, device):
    x_v, x_e, incidence, links = example(device)
    conv = DHNConv((5, 4), 3).to(device)
    torch.nn.init.normal_(conv.bias)
    inputs = [x_v.requires_grad_(), x_e.requires_grad_(), *conv.parameters()]

    adjacency = (links + links.T).clamp(max=1) + torch.eye(7, device=device)
    adjacency = adjacency / adjacency.sum(0).outer(adjacency.sum(0)).sqrt()
    h_e = adjacency @ (adjacency @ x_e @ conv.first[0]).relu() @ conv.second[0]
    means = incidence @ h_e / incidence.sum(1, keepdim=True).clamp(min=1)
    expected = torch.cat([x_v, means], 1) @ torch.cat([conv.root, conv.theta]) + conv.bias

    result = conv(x_v, x_e, getattr(incidence, layout)(), getattr(links, layout)())
    torch.testing.assert_close(result, expected, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(each.sin().sum(), inputs) for each in (result, expected)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    "options",
    [{}, {"hops": 0}, {"gnn": "sgc", "aggregation": "sum"}, {"hops": 1, "direction": "separate"}],
)
def test_a_dhn_of_one_layer_is_one_conv_with_the_same_seed(options):
    batch = random_batch(weighted=True)
    weighted = batch.hypergraph.weighted
    batch = batch.replace(hypergraph=Hypergraph.from_matrices(weighted.incidence, weighted.links))
    incidence, links, x_v, x_e = dense_parts(batch)
    torch.manual_seed(0)
    network = DHN(SIZES, **options).eval()
    torch.manual_seed(0)
    conv = DHNConv((5, 4), 3, **options)
    assert isinstance(network.gnns[0], DHNConv)
    expected = network(network.precompute(batch))
    torch.testing.assert_close(conv(x_v, x_e, incidence, links), expected, atol=1e-4, rtol=1e-4)


def test_only_a_cached_conv_keeps_its_first_hypergraph_until_it_is_reset():
    x_v, x_e, incidence, links = example()
    for cached in (False, True):
        conv = DHNConv((5, 4), 3, cached=cached)
        linked = conv(x_v, x_e, incidence, links)
        assert torch.equal(conv(x_v, x_e, incidence), linked) == cached
    before = conv.first.clone()
    conv.reset_parameters()
    assert not (conv.first == before).any()
    uncached = DHNConv((5, 4), 3)
    uncached.load_state_dict(conv.state_dict())
    assert torch.equal(conv(x_v, x_e, incidence), uncached(x_v, x_e, incidence, 0 * links))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda conv, v, e, i, links: conv(v, e, i.T), "7 vertices and 9 hyperedges; got 9 and 7"),
        (lambda conv, v, e, i, links: conv(v, e, i[0]), r"vertices × hyperedges; got \(7,\)"),
        (lambda conv, v, e, i, links: conv(v, e, -i), "weights from 0 to 1e.12; got -1"),
        (lambda conv, v, e, i, links: conv(v, e, i.requires_grad_()), "would get no gradient"),
        (lambda conv, v, e, i, links: conv(v, e, i, links.nonzero().T), "7 × 7.*edge_index"),
        (lambda *_: DHNConv(4, 3, hops=3), "got 3"),
        (lambda *_: DHNConv(4, 3, gnn="gat"), "gat"),
        (lambda *_: DHNConv(4, 3, aggregation="max"), "max"),
        (lambda *_: DHNConv(4, 3, direction="up"), "up"),
        (lambda *_: DHNConv(4, 3, precomputed_hops=2), "0 to 1"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call(DHNConv((5, 4), 3), *example())
