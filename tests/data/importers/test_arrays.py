"""Datasets from arrays and from PyG, and the order in which their predictions come back."""

import tracemalloc
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from torch_geometric.data import Data
from torch_geometric.data.hypergraph_data import HyperGraphData

import softdhn
from softdhn import InputError, dataset_from_arrays, dataset_from_pyg
from softdhn.data.folder import save_dataset
from softdhn.data.importers.hif_export import export_hif
from tests.samples import plain_trainer

RANDOM = np.random.RandomState(0)
CLASSES = RANDOM.randint(3, size=120)
KINDS = np.arange(45) % 3
INCIDENCE = 1.0 * (RANDOM.rand(120, 45) < np.where(CLASSES[:, None] == KINDS, 0.2, 0.005))
WORDS = 1.0 * (RANDOM.rand(120, 60) < np.where(CLASSES[:, None] == np.arange(60) % 3, 0.2, 0.02))
VECTORS = RANDOM.randn(45, 4).astype(np.float32)
LINKS = (RANDOM.rand(45, 45) < 0.05) * RANDOM.randint(1, 4, (45, 45)) * (1 - np.eye(45))
QUICKLY = {"max_epochs": 30, "logger": False}

FORMS = {
    "numpy": np.asarray,
    "lists": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "coo": sparse.coo_matrix,
    "csc": sparse.csc_array,
    "tensor": lambda values: torch.tensor(values, requires_grad=True),
    "torch coo": lambda values: torch.tensor(values).to_sparse_coo(),
    "torch csr": lambda values: torch.tensor(values).to_sparse_csr(),
}


def identity(dataset):
    return dataset.fingerprint_for("vertices")


def everything():
    return dataset_from_arrays(
        2 * INCIDENCE, CLASSES, WORDS, VECTORS, LINKS, hyperedge_weights=1 + KINDS
    )


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_one_dataset(form):
    arrays = 2 * INCIDENCE, np.eye(3)[CLASSES], WORDS, VECTORS, LINKS
    dataset = dataset_from_arrays(*map(FORMS[form], arrays), hyperedge_weights=1 + KINDS)
    assert identity(dataset) == identity(everything())
    assert np.array_equal(dataset.hypergraph.weighted.incidence.toarray(), 2 * INCIDENCE)
    assert np.array_equal(dataset.hypergraph.weighted.links.toarray(), LINKS)


def test_the_callers_arrays_are_neither_changed_nor_shared():
    incidence = sparse.csr_array(([1.0, 0.0, 2.0], [1, 0, 1], [0, 3, 3]), (2, 2))
    vectors = np.ones((2, 2), np.float32)
    dataset = dataset_from_arrays(incidence, [0, 1], vectors)
    assert incidence.indices.tolist() == [1, 0, 1]
    incidence.data[:] = vectors[:] = 9
    assert dataset.hypergraph.weighted.incidence.toarray().tolist() == [[0, 3], [0, 0]]
    assert (dataset.vertex_attributes.vectors["features"] == 1).all()


@pytest.mark.parametrize(
    ("labels", "bins"),
    [
        ([10, -1, 2], ["2", "10"]),
        (torch.tensor([[10], [-100], [2]]), ["2", "10"]),
        (np.array([10, np.nan, 2]), ["2", "10"]),
        (["b", None, "a"], ["a", "b"]),
        (["b", np.nan, "a"], ["a", "b"]),
        (["b", "", "a"], ["a", "b"]),
        (["b", "?", "a"], ["a", "b"]),
        (np.ma.masked_equal([10, 99, 2], 99), ["2", "10"]),
        (pd.Categorical(["high", None, "low"], ["low", "high"], ordered=True), ["low", "high"]),
        (pd.Series(["b", None, "a"], [5, 3, 4], "category"), ["a", "b"]),
        ([[0, 4], [0, 0], [3, 0]], ["0", "1"]),
        (pd.DataFrame({"z": [0, np.nan, 1], "a": [1, np.nan, 0]}, [7, 8, 9]), ["z", "a"]),
    ],
)
def test_labels_are_classes_or_histograms(labels, bins):
    dataset = dataset_from_arrays(np.ones((3, 1)), labels)
    assert dataset.bins.names == bins
    assert dataset.labels.tolist() == [[0, 1], [0, 0], [1, 0]]


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series(pd.Categorical(["low", "high", "mid"], ["low", "mid", "high"], ordered=True)),
        pd.Categorical(["bad", "good", "fair"], ordered=True),
        ["1", "10", "2"],
    ],
)
def test_each_class_gets_its_own_position(labels):
    dataset = dataset_from_arrays(np.ones((3, 1)), labels, bin_positions=[1, 2, 10])
    assert (dataset.labels @ dataset.bins.positions).tolist() == [1, 10, 2]


def test_frames_that_name_their_rows_in_two_orders_are_refused():
    incidence = pd.crosstab(pd.Series(["bo", "al", "cy"]), pd.Series(["q", "p", "q"]))
    labels = pd.Series({"bo": 1, "al": 0, "cy": 1})
    with pytest.raises(InputError, match="incidence and labels have one index in two orders"):
        dataset_from_arrays(incidence, labels)
    with pytest.raises(InputError, match="incidence and hyperedge_weights"):
        dataset_from_arrays(incidence, hyperedge_weights=pd.Series({"q": 2, "p": 3}))
    dataset = dataset_from_arrays(incidence, labels.loc[incidence.index])
    assert dataset.labels.argmax(1).tolist() == [0, 1, 1]


def test_a_weight_that_counts_as_zero_is_noted():
    dataset = dataset_from_arrays([[1e-40, 1], [0, 1]])
    assert dataset.notes == ["memberships with a weight below 1e-30, read as 0: 1"]


def test_links_may_be_pairs():
    expected = identity(dataset_from_arrays(INCIDENCE, links=LINKS > 0))
    pairs = np.tile(np.array(LINKS.nonzero()), 2)
    for given in (pairs, pairs.T, torch.from_numpy(pairs)):
        assert identity(dataset_from_arrays(INCIDENCE, links=given)) == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"incidence": INCIDENCE.T}, r"labels must have a row for each vertex.* has 45"),
        ({"incidence": -INCIDENCE}, "incidence must hold weights from 0 to 1e.12; got -1"),
        ({"incidence": np.nan * INCIDENCE}, "got nan"),
        ({"incidence": CLASSES}, "vertices × hyperedges"),
        ({"incidence": "cora"}, "array of numbers"),
        ({"labels": CLASSES / 2}, "whole number or text; got 0.5"),
        ({"labels": np.where(CLASSES, 1, -1)}, "number the classes from 0"),
        ({"labels": -np.eye(3)[CLASSES]}, "row 0 has -1"),
        ({"vertex_features": VECTORS}, "vertex_features must have a row for each vertex"),
        ({"hyperedge_features": np.full((45, 2), 1e300)}, "infinite"),
        ({"links": np.ones((3, 3))}, "links must be 45 × 45, or pairs"),
        ({"links": [[0, 1], [2, 3]]}, "if it is plain which"),
        ({"links": [[0, 45]]}, "0 to 44; got 45"),
        ({"hyperedge_weights": -KINDS}, "got -1"),
        ({"split": ["train"] * 119 + ["later"]}, "row 119: the split 'later'"),
        ({"bin_positions": [1, 2]}, "2 entries for 3 bins"),
        ({"labels": ["low", "mid", "high"] * 40, "bin_positions": [1, 2, 3]}, "position by name"),
        ({"weights": []}, "no effect on arrays"),
    ],
)
def test_a_bad_array_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        dataset_from_arrays(**{"incidence": INCIDENCE, "labels": CLASSES} | changes)


@pytest.mark.parametrize("features", [None, WORDS])
def test_predictions_come_back_in_the_order_of_the_rows(features):
    hidden = np.where(np.arange(120) % 4 == 0, -1, CLASSES)
    dataset = dataset_from_arrays(INCIDENCE, hidden, features)
    result = softdhn.fit(dataset, "mix-dhn", trainer=QUICKLY)
    assert result.predictions["vertex"].tolist() == [str(row) for row in range(120)]
    assert result.hyperedges["hyperedge"].tolist() == [str(column) for column in range(45)]
    guesses = result.predictions.iloc[:, 2:].to_numpy().argmax(1)
    assert np.mean(guesses[::4] == CLASSES[::4]) > 0.8
    pd.testing.assert_frame_equal(softdhn.predict(result.checkpoint, dataset), result.predictions)


def test_so_does_a_trainers_tensor():
    data = softdhn.HypergraphDataModule(dataset_from_arrays(INCIDENCE, CLASSES))
    (shares,) = plain_trainer().predict(softdhn.HistogramModule("propagation"), data)
    assert np.mean(shares.argmax(1).numpy() == CLASSES) > 0.8


@pytest.mark.parametrize("listed", [None, RANDOM.permutation(120)])
def test_integer_ids_of_frames_come_back_as_listed_or_by_their_value(listed):
    vertices, hyperedges = INCIDENCE.nonzero()
    members = pd.DataFrame(
        {"vertex": [*vertices, *range(120)], "hyperedge": [*hyperedges, *range(45, 165)]}
    )
    frames = {"members": members, "labels": pd.DataFrame({"vertex": range(120), "class": CLASSES})}
    if listed is not None:
        frames["vertices"] = pd.DataFrame({"vertex": listed})
    dataset = softdhn.dataset_from_frames(**frames)
    result = softdhn.fit(dataset, "mix-dhn", data={"calibration_size": 10}, trainer=QUICKLY)
    order = np.arange(120) if listed is None else listed
    for table in (result.predictions, result.radii, softdhn.predict(result.checkpoint, dataset)):
        assert table["vertex"].astype(int).tolist() == order.tolist()
    assert result.hyperedges["hyperedge"].astype(int).is_monotonic_increasing
    assert np.mean(result.predictions.iloc[:, 2:].to_numpy().argmax(1) == CLASSES[order]) > 0.8


def test_it_is_saved_as_a_folder_and_as_hif_with_its_order_and_its_sparse_features():
    dataset = everything()
    assert sparse.issparse(dataset.vertex_attributes.vectors["features"])
    save_dataset(dataset, Path("saved"))
    export_hif(dataset, Path("a.json"))
    for again in (softdhn.load_dataset("saved"), softdhn.dataset_from_hif("a.json")):
        assert identity(again) == identity(dataset)


def test_a_served_model_takes_a_new_vertex_with_a_row_of_features(softdhn_cli):
    dataset = dataset_from_arrays(INCIDENCE, CLASSES, WORDS)
    result = softdhn.fit(dataset, "mix-dhn", trainer=QUICKLY)
    softdhn.save_dataset(dataset, "saved")
    softdhn_cli(
        "export", "--ckpt_path", result.checkpoint, "--data.dataset", "saved", "--out", "model"
    )
    model = mlflow.pyfunc.load_model("model")
    known = model.predict(result.predictions[["vertex"]])
    pd.testing.assert_frame_equal(known, result.predictions, atol=1e-5)
    typical = [[float(word % 3 == kind and word < 15) for word in range(60)] for kind in range(3)]
    answer = model.predict(pd.DataFrame({"vertex": list("abc"), "features": typical}))
    assert answer.iloc[:, 2:].to_numpy().argmax(1).tolist() == [0, 1, 2]


def test_sparse_features_in_other_units_or_of_another_width_stop_a_model():
    result = softdhn.fit(dataset_from_arrays(INCIDENCE, CLASSES, WORDS), "kl-mlp", trainer=QUICKLY)
    for words, message in ((100 * WORDS, "same units"), (WORDS[:, 1:], "vectors of 60 entries")):
        with pytest.raises(InputError, match=message):
            softdhn.predict(result.checkpoint, dataset_from_arrays(INCIDENCE, CLASSES, words))


def test_nothing_sparse_is_filled_in():
    count = 20_000
    wide = sparse.random_array((count, count), density=2 / count, rng=0)
    tracemalloc.start()
    dataset = dataset_from_arrays(wide, np.arange(count) % 2, wide, links=wide)
    softdhn.HypergraphDataModule(dataset).sizes  # noqa: B018
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < count**2 / 10


def pyg(**changes):
    parts = np.arange(120) % 4
    fields = {
        "x": torch.tensor(WORDS),
        "edge_index": torch.tensor(np.array(INCIDENCE.nonzero())),
        "edge_attr": torch.tensor(VECTORS),
        "y": torch.tensor(CLASSES),
        **{
            f"{part}_mask": torch.tensor(parts == k)
            for k, part in enumerate(["train", "val", "test"])
        },
    }
    return HyperGraphData(**fields | changes)


def test_pygs_masks_are_the_split():
    parts = ["train", "val", "test", None] * 30
    dataset = dataset_from_pyg(pyg())
    assert identity(dataset) == identity(
        dataset_from_arrays(INCIDENCE, CLASSES, WORDS, VECTORS, split=parts)
    )
    predictions = softdhn.fit(dataset, "prior", trainer=QUICKLY).predictions
    assert predictions["split"].tolist() == ["train", "val", "test", "unused"] * 30

    several = torch.stack([torch.zeros(120, dtype=bool), pyg().train_mask], 1)
    assert identity(dataset_from_pyg(pyg(train_mask=several), mask=1)) == identity(dataset)


def test_pygs_weights_are_of_the_hyperedges_or_of_the_memberships():
    of_hyperedges = dataset_from_pyg(pyg(edge_weight=torch.tensor(1.0 + KINDS))).hypergraph
    assert of_hyperedges.weighted.hyperedge_weights.tolist() == (1 + KINDS).tolist()
    weights = torch.arange(1.0, 1 + INCIDENCE.sum())
    of_members = dataset_from_pyg(pyg(edge_weight=weights)).hypergraph
    assert of_members.weighted.incidence.data.tolist() == weights.tolist()
    plain = Data(hyperedge_index=pyg().edge_index.repeat(1, 2), num_nodes=130)
    assert np.array_equal(
        dataset_from_pyg(plain).hypergraph.weighted.incidence[:120].toarray(), INCIDENCE
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (Data(edge_index=torch.tensor([[0], [1]])), "expected a HyperGraphData"),
        (pyg(x=torch.ones(5, 2)), "name vertex 119, and there are 5"),
        (pyg(edge_attr=torch.ones(int(INCIDENCE.sum()), 2)), "a row for each membership"),
        (
            pyg(test_mask=torch.ones(120, dtype=bool)),
            "vertex 0 is in both train_mask and test_mask",
        ),
        (pyg(test_mask=torch.arange(5)), "true or false for each of 120"),
    ],
)
def test_bad_pyg_data_is_explained(data, message):
    with pytest.raises(InputError, match=message):
        dataset_from_pyg(data)
