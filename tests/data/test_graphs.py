import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric import datasets
from torch_geometric.data import Data

from softdhn import InputError, dataset_from_frames, load_dataset, predict
from softdhn.data.encoders.features import learn_features
from softdhn.data.named import published
from softdhn.data.splits import draw_split
from softdhn.training.fit import Fit
from tests.samples import GRAPH_METHODS, labels_of, links_of, members_of, small_frames


@pytest.fixture
def raw_graphs(real_data):
    for path in (real_data / "graphs").glob("*/raw/*"):
        copy = Path("cache", path.relative_to(real_data))
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def test_gcn_reaches_its_published_accuracy_on_planetoid_cora(raw_graphs):
    run = Fit.from_options({"method": "gcn", "data.dataset": "planetoid-cora"})
    assert run.problem.sizes == {"train": 140, "val": 500, "calibration": 0, "test": 1000}
    assert (run.problem.dataset.hypergraph.links.nnz, len(run.problem.bins.names)) == (10_556, 7)
    run.train()
    assert run.history.curves[run.history.best_epoch - 1]["val/accuracy"] == max(
        epoch["val/accuracy"] for epoch in run.history.curves
    )
    assert run.evaluate("test")["test/accuracy"] > 0.8


def test_a_tu_dataset_has_a_vertex_per_graph_and_a_hyperedge_per_node(raw_graphs):
    dataset = load_dataset("tu-mutag")
    assert (*dataset.hypergraph.incidence.shape, dataset.hypergraph.links.nnz) == (188, 3371, 7442)
    assert dataset.labels.sum(0).tolist() == [63, 125]
    assert learn_features(dataset, "shares")[1].hyperedges.shape[1] == 7
    assert draw_split(dataset, 0).sizes() == {"train": 152, "val": 17, "calibration": 0, "test": 19}


@pytest.mark.parametrize(("name", "sparse"), [("planetoid-pubmed", False), ("nell", True)])
def test_weights_become_numbers_and_sparse_features_words(name, sparse, monkeypatch):
    """Generated stand-ins for what PyG returns."""
    x = torch.tensor([[0.5, 0], [0, 0], [0.25, 1]])
    masks = {
        f"{part}_mask": torch.arange(3) == k for k, part in enumerate(["train", "test", "val"])
    }
    data = Data(
        x.to_sparse_csr() if sparse else x,
        torch.tensor([[0], [2]]),
        y=torch.tensor([1, 0, 1]),
        **masks,
    )
    monkeypatch.setattr(published, "_opened", lambda *_: [data])
    attributes = (dataset := load_dataset(name)).hyperedge_attributes
    text, numbers = attributes.text, attributes.numbers
    assert (
        text.fillna("").tolist() == ["w0", "", "w0 w1"]
        if sparse
        else (numbers == x.numpy()).all(axis=None)
    )
    assert (links_of(dataset), dataset.given_split.tolist()) == (
        {("0", "2")},
        ["train", "test", "val"],
    )


def test_a_failed_download_names_the_folder_to_fill(monkeypatch):
    def offline(_):
        raise OSError("no network")

    monkeypatch.setattr(datasets.Planetoid, "download", offline)
    with pytest.raises(InputError, match=r"no network.*cache/graphs/CiteSeer/raw"):
        load_dataset("planetoid-citeseer")


def test_ten_folds_test_each_vertex_once_and_are_alike():
    dataset = dataset_from_frames(**small_frames(), folds=10)
    splits = [draw_split(dataset, fold) for fold in range(10)]
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(90))
    assert all(sorted(np.concatenate(split)) == list(range(90)) for split in splits)
    classes = [np.bincount(dataset.labels[split.test].argmax(1)) for split in splits]
    assert np.ptp(classes, axis=0).max() <= 1


# `line` needs an extra that the tests do not install.
@pytest.mark.parametrize("method", [m for m in GRAPH_METHODS if "gae" not in m and m != "line"])
def test_every_graph_method_learns_soft_labels_and_its_checkpoint_predicts_the_same(method):
    dataset = dataset_from_frames(**small_frames())
    run = Fit.from_options({"method": method, "trainer.max_epochs": 8}, dataset)
    run.train()
    assert run.history.curves[-1]["train/loss"] < run.history.curves[0]["train/loss"]
    run.save(Path("a.ckpt"))
    pd.testing.assert_frame_equal(predict("a.ckpt", dataset), run.outcome().frame())


EDGES = {("007", "7"), ("7", "12")}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("source,target\n007,7\n7,12\n", []),
        ("My graph\n\n Target ;Weight;SOURCE\r\n7;0,5;007\r\n\r\n12;1;7\r\n", []),
        ("from\tto\n007\t7\n7\t12\n", ["--source", "from", "--target", "to"]),
        ("# A graph, as SNAP writes it\n# FromNodeId\tToNodeId\n007\t7\n7\t12\n", ["--no-header"]),
        ("007 7 1.5\n7 12 2\n", ["--no-header"]),
    ],
)
def test_an_edge_list_as_people_save_it(text, options, softdhn_cli):
    Path("edges.txt").write_text(text)
    softdhn_cli("data", "import", "edges", "edges.txt", "--out", "graph", *options)
    dataset = load_dataset("graph")
    assert (links_of(dataset), members_of(dataset)) == (EDGES, {v: {v} for v in ("007", "7", "12")})


def test_vertices_bring_classes_features_and_a_split_or_labels_bring_histograms(
    softdhn_cli, refused
):
    Path("edges.csv").write_text("source,target\n007,7\n7,12\n")
    Path("nodes.csv").write_text("Vertex;Topic;Age;Split\n007;a;1,5;train\n7;b;2;test\nlone;;3;\n")
    Path("labels.csv").write_text("vertex,x,y\n12,3,1\n")
    command = ["data", "import", "edges", "edges.csv", "--overwrite", "--out", "graph"]
    assert "not in nodes.csv: 1" in softdhn_cli(*command, "--vertices", "nodes.csv")
    dataset = load_dataset("graph")
    assert labels_of(dataset) == {"007": {"a": 1}, "7": {"b": 1}}
    assert dataset.hyperedge_attributes.numbers["age"].fillna(0).tolist() == [1.5, 0, 2, 3]
    assert dataset.given_split.fillna("").tolist() == ["train", "", "test", ""]
    softdhn_cli(*command, "--labels", "labels.csv")
    assert labels_of(load_dataset("graph")) == {"12": {"x": 0.75, "y": 0.25}}

    Path("nodes.csv").write_text("vertex,Label\n7,1\n")
    assert "Name it topic" in refused(*command, "--vertices", "nodes.csv")
    Path("edges.csv").write_text("1,2\n2,3\n")
    assert "--no-header" in refused(*command)
