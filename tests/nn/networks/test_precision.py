"""Every network in each precision that a Trainer offers, and on a GPU if there is one."""

import copy
from typing import get_args

import pytest
import torch
from lightning.pytorch.plugins import DoublePrecision, MixedPrecision, Precision
from scipy.sparse import random_array

from softdhn.nn.hypergraph.additions import with_stand_ins
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.nn.link_layers import Layer
from softdhn.nn.networks.base import Sizes
from softdhn.nn.networks.mix_dhn.topic_network import TopicMixture
from softdhn.nn.networks.registry import shipped_networks
from tests.nn.devices import deterministic, needs_gpu

PRECISIONS = ["32-true", "64-true", "bf16-mixed"]
NETWORKS = shipped_networks() | {"topic-mixture": TopicMixture}
VARIANTS = [
    *((name, {}) for name in NETWORKS),
    *(("graph", {"layer": layer}) for layer in get_args(Layer) if layer != "gcn"),
    ("dhn", {"layers": 2, "direction": "separate"}),
    ("dhn", {"gnn": "sgc"}),
    ("dhn", {"gnn": "gat"}),
    ("hypergcn", {"fast": True}),
    ("readout", {"readout": "max"}),
    ("autoencoder", {"variational": True}),
    ("mix-dhn", {"bins": 32}),
]
every_network = pytest.mark.parametrize(
    ("name", "options"), VARIANTS, ids=["-".join(map(str, [n, *o.values()])) for n, o in VARIANTS]
)


def built(name, options, count=150):
    """The network, and a batch with sparse features and a few hubs."""
    torch.manual_seed(0)
    options = dict(options)
    bins = options.pop("bins", 3)
    vertices, hyperedges, sources, targets = (count * torch.rand(4, 3 * count) ** 2).int().numpy()
    hypergraph = Hypergraph.from_pairs(count, count, (vertices, hyperedges), (sources, targets))
    if name == "topic-mixture":
        hypergraph = with_stand_ins(hypergraph)
    rows = hypergraph.vertex_count
    words = [Matrix(random_array((n, 40), density=0.1, format="csr", rng=n)) for n in (rows, count)]
    labels = torch.randn(rows, bins).softmax(1) * (torch.rand(rows, 1) < 0.5)
    network = NETWORKS[name](Sizes(40, 40, bins), **options)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    return network, Batch(hypergraph, *words, labels, torch.arange(rows))


def outputs_and_gradients(network, batch, context=torch.enable_grad):
    with context():
        outputs = network(batch)
    parameters = list(network.parameters())
    if not parameters:
        return outputs, outputs.new_zeros(1)
    gradients = torch.autograd.grad(outputs.sin().sum(), parameters, materialize_grads=True)
    return outputs.detach(), torch.cat([gradient.flatten() for gradient in gradients])


def relative_error(actual, expected):
    return ((actual.cpu() - expected).norm() / expected.norm().clamp(min=1e-30)).item()


@every_network
@pytest.mark.parametrize(
    ("device", "precision"),
    [
        *(("cpu", precision) for precision in PRECISIONS),
        *(pytest.param("cuda", each, marks=needs_gpu) for each in [*PRECISIONS, "16-mixed"]),
    ],
)
def test_each_precision_gives_the_results_of_float32(name, options, device, precision):
    reference, whole = built(name, options)
    network = copy.deepcopy(reference)
    expected = outputs_and_gradients(reference.eval(), reference.precompute(whole))

    dtype = torch.float64 if precision == "64-true" else torch.float32
    is_mixed = precision.endswith("mixed")
    if is_mixed:
        context = MixedPrecision(precision, device).forward_context
    else:
        context = (DoublePrecision() if precision == "64-true" else Precision()).forward_context
    network.to(device, dtype)
    with context():
        batch = network.precompute(whole).to(device, dtype)
    outputs, gradients = outputs_and_gradients(network.eval(), batch, context)

    assert is_mixed or outputs.dtype == dtype
    # Rounding may change which member HyperGCN takes for an extreme.
    tolerance = 0.25 if is_mixed else 1e-3
    assert relative_error(outputs, expected[0]) < tolerance / 5
    assert relative_error(gradients, expected[1]) < tolerance
    in_training = outputs_and_gradients(network.train(), batch, context)
    assert all(values.isfinite().all() for values in in_training)


@needs_gpu
@every_network
@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
def test_a_deterministic_step_repeats_exactly_on_a_gpu(name, options, precision):
    network, whole = built(name, options, count=300 if name == "embedding" else 20_000)
    batch = network.precompute(whole).to("cuda")
    network.cuda()

    def step():
        torch.manual_seed(0)
        autocast = torch.autocast("cuda", torch.bfloat16, enabled=precision == torch.bfloat16)
        return outputs_and_gradients(network, batch, lambda: autocast)

    with deterministic():
        first = step()
        for _ in range(3):
            torch.testing.assert_close(step(), first, rtol=0, atol=0)


def test_a_converted_batch_is_kept_and_lightning_leaves_it_alone():
    _, batch = built("mlp", {})
    double = batch.to(dtype=torch.float64)
    assert double is batch.to("cpu", torch.float64) is DoublePrecision().convert_input(double)
    assert batch.to("cpu", torch.float32) is batch
    assert (
        double.around(batch.targets[:3].numpy(), ()).vertex_features.dense().dtype == double.dtype
    )
    assert batch.vertex_features.dense().dtype == torch.float32
