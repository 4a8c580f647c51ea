"""Small generated datasets, and dense forms of their structure to check the sparse code with."""

import lightning
import numpy as np
import pandas as pd
import pytest
import torch

from softdhn.data.encoders.features import Features
from softdhn.models.problems.base import whole_batch
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.structure import Hypergraph, Weights
from softdhn.nn.networks.base import Sizes
from softdhn.utils.yaml_files import hypergraph_methods, shipped

METHODS = hypergraph_methods()
# These only pair a network and a loss that other methods have too.
_RECOMBINED = {"kl-mlp", "klr-mlp", "ot-mlp", "kl-hgnn", "kl-hypergcn"}
EACH_NETWORK_AND_LOSS = [name for name in METHODS if name not in _RECOMBINED]
GRAPH_METHODS = list(shipped("configs/methods/graphs"))
CLASS_METHODS = list(shipped("configs/methods/classes"))
SIZES = Sizes(vertex_features=5, hyperedge_features=4, bins=3)


def small_frames(seed=0, vertices=90, hyperedges=150):
    """Three topics that show in the words, the links and the memberships."""
    random = np.random.RandomState(seed)
    topics = np.arange(hyperedges) % 3

    def mostly_on(topic):
        topic = np.where(random.rand(len(topic)) < 0.8, topic, random.randint(3, size=len(topic)))
        return [f"p{3 * random.randint(hyperedges // 3) + t}" for t in topic]

    authors = np.repeat(np.arange(vertices), 3)
    ids = [f"p{number}" for number in range(hyperedges)]
    members = {"hyperedge": mostly_on(authors % 3), "vertex": [f"a{a}" for a in authors]}
    links = pd.DataFrame({"source": ids, "target": mostly_on(topics)})
    words = [" ".join(f"w{4 * t + w}" for w in random.randint(8, size=5)) for t in topics]
    return {
        "members": pd.DataFrame(members).drop_duplicates(),
        "links": links.query("source != target"),
        "hyperedges": pd.DataFrame(
            {"hyperedge": ids, "topic": np.array(["x", "y", "z"])[topics], "text": words}
        ),
    }


def frames_of_every_kind(seed):
    """Every kind of column, with gaps."""
    random = np.random.RandomState(seed)
    papers, people = [f"p{k}" for k in range(12)], ["007", "7", "NA", *"abcdefg"]

    def some(values, count):
        return [
            values[k] if k < len(values) else None
            for k in random.randint(len(values) + 1, size=count)
        ]

    pairs = {"hyperedge": random.choice(papers, 40), "vertex": random.choice(people, 40)}
    frames = {
        "members": pd.DataFrame(pairs).drop_duplicates(),
        "links": pd.DataFrame(random.choice(papers, (20, 2)), columns=["source", "target"]),
        "hyperedges": pd.DataFrame(
            {
                "hyperedge": papers,
                "topic": [["x"], ["y"], ["z"], *some([["x"], ["y", "z"]], 9)],
                "text": ["a b", *some(["b c", "d"], 11)],
                "name": ["One", *some(["Two"], 11)],
                "size": [2.5, *some([1, 1234.5], 11)],
                "open": ["true", *some(["FALSE"], 11)],
                "rare": ["0.125", *["n/a"] * 11],
                "v": [[0.0, 1.0], *some([[1.0, 2.0], [0.1, 0.0]], 11)],
            }
        ),
        "vertices": pd.DataFrame({"vertex": people, "split": some(["train", "test"], 10)}),
    }
    if seed % 2:
        counts = pd.DataFrame(random.randint(1, 9, (6, 3)), columns=list("zxy"))
        frames["labels"] = counts.assign(vertex=people[:6])
        frames["members"]["rating"] = some("xyz", len(frames["members"]))
    return frames


def with_weights(frames, seed=0):
    """The same tables, with a random weight for each member, hyperedge and link."""
    random = np.random.RandomState(seed)
    kinds = "members", "hyperedges", "links"
    tables = {kind: frames[kind].drop_duplicates() for kind in kinds}
    return frames | {
        kind: rows.assign(weight=random.randint(1, 20, len(rows)) / 4)
        for kind, rows in tables.items()
    }


def with_label_table(frames):
    """The same dataset with labels.csv in place of topics."""
    joined = frames["members"].merge(frames["hyperedges"])
    labels = pd.crosstab(joined["vertex"], joined["topic"]).rename_axis(columns=None).reset_index()
    return frames | {"hyperedges": frames["hyperedges"].drop(columns="topic"), "labels": labels}


def write_folder(folder, frames):
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return folder


def random_batch(seed=0, vertices=14, hyperedges=17, memberships=32, links=20, weighted=False):
    """The last vertex and hyperedge have no memberships, and the one before has one member."""
    random = np.random.RandomState(seed)
    pairs = (
        np.append(random.randint(vertices - 1, size=memberships), 0),
        np.append(random.randint(hyperedges - 2, size=memberships), hyperedges - 2),
    )
    linked = tuple(random.randint(hyperedges, size=(2, links)))
    counts = memberships + 1, hyperedges, links
    weights = Weights(*(np.random.RandomState(count).lognormal(-0.5, 1, count) for count in counts))
    hypergraph = Hypergraph.from_pairs(
        vertices, hyperedges, pairs, linked, weights if weighted else None
    )
    features = Features(
        Matrix(random.randn(vertices, SIZES.vertex_features)),
        Matrix(random.randn(hyperedges, SIZES.hyperedge_features)),
    )
    labels = random.dirichlet([1] * SIZES.bins, vertices) * (np.arange(vertices) % 2 == 0)[:, None]
    return whole_batch(hypergraph, features, labels.astype(np.float32))


def dense_parts(batch):
    """I, the directed adjacency, X_V and X_E."""
    structure = batch.hypergraph.weighted.incidence, batch.hypergraph.weighted.links
    features = batch.vertex_features.dense(), batch.hyperedge_features.dense()
    return *(torch.from_numpy(matrix.toarray()).float() for matrix in structure), *features


def dense_pooling(batch):
    """I W."""
    return (
        dense_parts(batch)[0] * torch.tensor(batch.hypergraph.hyperedge_weights_or_ones()).float()
    )


def undirected(links):
    return links.maximum(links.T)


with_and_without_weights = pytest.mark.parametrize("weighted", [False, True])


def row_normalised(matrix):
    return matrix / matrix.sum(1, keepdim=True).clamp(min=1e-30)


def root_normalised(matrix):
    return matrix / (matrix.sum(1, keepdim=True) * matrix.sum(0)).sqrt()


def randomised(network, seed=0):
    """In evaluation mode, with no parameter left at zero or one."""
    torch.manual_seed(seed)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.normal_(std=0.6)
    return network.eval()


def assert_pruning_is_exact(network, whole, targets):
    part = whole.around(targets, network.reach)
    assert part.hypergraph.incidence.nnz < whole.hypergraph.incidence.nnz

    def logits_and_gradients(batch, rows):
        logits, parameters = network(batch)[rows], list(network.parameters())
        return logits, torch.autograd.grad(logits.square().sum(), parameters) if parameters else ()

    pruned, full = logits_and_gradients(part, part.targets), logits_and_gradients(whole, targets)
    torch.testing.assert_close(pruned, full, atol=1e-3, rtol=1e-3)


def plain_trainer(epochs=3, **options):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    return lightning.Trainer(max_epochs=epochs, accelerator="cpu", **quiet | options)


def members_of(dataset):
    rows = dataset.hypergraph.members.tolil().rows
    return {e: set(dataset.vertices[row]) for e, row in zip(dataset.hyperedges, rows, strict=True)}


def links_of(dataset):
    sources, targets = (dataset.hyperedges[ends] for ends in dataset.hypergraph.links.nonzero())
    return set(zip(sources, targets, strict=True))


def labels_of(dataset):
    """Each labelled vertex's non-zero shares."""
    rows = {dataset.vertices[v]: dataset.labels[v].tolist() for v in dataset.labelled}
    return {
        vertex: {name: round(y, 4) for name, y in zip(dataset.bins.names, row, strict=True) if y}
        for vertex, row in rows.items()
    }


# The source of a user's network, for a module, a script or a notebook.
OWN_NETWORK = """
import torch
import softdhn

def activation(x):
    return x.relu()

class Linear(softdhn.Network):
    def __init__(self, sizes, hidden=8, scale: int = 1):
        super().__init__()
        self.first = torch.nn.Parameter(torch.randn(sizes.hyperedge_features, hidden))
        self.second = torch.nn.Linear(hidden, sizes.bins)
        self.scale = scale

    def forward(self, batch):
        x = activation(batch.hyperedge_features @ self.first)
        return self.scale * self.second(batch.mean_over_hyperedges(x))
"""
