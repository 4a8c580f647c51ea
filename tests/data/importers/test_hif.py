import copy
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgi

from softdhn import InputError, dataset_from_frames, dataset_from_hif, fit, load_dataset
from softdhn.data.importers.hif_export import export_hif
from tests.samples import (
    frames_of_every_kind,
    labels_of,
    links_of,
    members_of,
    small_frames,
    with_label_table,
    with_weights,
    write_folder,
)


@pytest.mark.parametrize("seed", range(4))
def test_a_round_trip_keeps_everything_and_xgi_reads_it(imported, softdhn_cli, seed):
    frames, random = small_frames(seed), np.random.RandomState(seed)
    frames = with_label_table(frames) if seed % 2 else frames
    frames["hyperedges"]["links"] = random.rand(150)  # a feature that shares a name with ours
    frames["vertices"] = pd.DataFrame(
        {"vertex": ["a1", "007", "é"], "split": ["train", None, "test"], "age": [1.5, None, 3]}
    )
    write_folder(Path("before"), frames)
    Path("before/dataset.yaml").write_text("bin_positions: [3, 1, 2]\ntrain_size: 12")
    before = load_dataset("before")
    softdhn_cli("data", "export", "hif", "before", "--out", "a.json")
    after = imported("hif", {"a.json": None})

    for view in (
        members_of,
        links_of,
        labels_of,
        lambda d: (d.bins, d.card.train_size, list(d.vertices)),
    ):
        assert view(after) == view(before)
    assert after.given_split.equals(before.given_split)
    assert after.hyperedge_attributes.text.equals(before.hyperedge_attributes.text)
    assert after.hyperedge_attributes.numbers.equals(before.hyperedge_attributes.numbers)
    assert after.vertex_attributes.numbers.equals(before.vertex_attributes.numbers)
    assert xgi.read_hif("a.json").edges.members(dtype=dict) == members_of(before)


@pytest.mark.parametrize("seed", range(2))
def test_counts_ratings_shared_topics_names_and_vectors_travel_too(imported, seed):
    before = dataset_from_frames(**frames_of_every_kind(seed), not_features=["open", "rare"])
    export_hif(before, Path("a.json"))
    after = imported("hif", {"a.json": None})
    for task in ("hyperedges", "counts"):
        assert after.fingerprint_for(task) == before.fingerprint_for(task)
    assert after.hyperedge_details.equals(before.hyperedge_details)


def test_a_nodes_class_is_a_label_and_never_a_feature(imported):
    nodes = [{"node": k, "attrs": {"class": k % 2, "age": k, "name": "x"}} for k in range(2)]
    document = json.dumps({"incidences": [{"edge": 1, "node": 0}], "nodes": nodes})
    dataset = imported("hif", {"a.json": document}, "--topic", "class")
    assert labels_of(dataset) == {"0": {"0": 1}, "1": {"1": 1}}
    assert list(dataset.vertex_attributes.numbers) == ["age"]


def with_nodes(*attrs):
    nodes = [{"node": k, "attrs": own} for k, own in enumerate(attrs)]
    return {"incidences": [{"edge": 1, "node": 0}], "nodes": nodes}


def test_classes_and_blanks_as_hypernetx_writes_them(imported):
    document = with_nodes(
        {"topic": 2.0, "age": np.nan}, {"topic": np.nan, "age": 4}, {"topic": 1.0, "age": 5}
    )
    for dataset in (dataset_from_hif(document), imported("hif", {"a.json": json.dumps(document)})):
        assert dataset.bins.names == ["1", "2"]
        assert dataset.labels.tolist() == [[0, 1], [0, 0], [1, 0]]
        assert dataset.vertex_attributes.numbers["age"].isna().tolist() == [True, False, False]


def test_the_order_of_the_nodes_does_not_place_the_bins():
    grades = with_nodes(*({"topic": grade} for grade in "CA?B"))
    dataset = dataset_from_hif(grades, bin_positions=[1, 2, 3])
    assert (dataset.labels @ dataset.bins.positions).tolist() == [3, 1, 0, 2]
    counted = with_nodes({"histogram": {"high": 1}}, {"histogram": {"low": 2, "high": 1}})
    with pytest.raises(InputError, match="the bins have no order"):
        dataset_from_hif(counted, bin_positions=[1, 2])


def test_an_object_of_xgis_is_told_its_way_in():
    with pytest.raises(InputError, match=r"xgi.to_hif_dict\(H\).*got a Hypergraph"):
        dataset_from_hif(xgi.Hypergraph([[0, 1]]))


def test_an_empty_hypergraph_imports_and_fit_refuses_it(imported, refused):
    assert len(imported("hif", {"a.json": '{"incidences": []}'}).vertices) == 0
    assert "no labelled vertex" in refused("fit", "--data.dataset", "out")


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ("[]", "at the top"),
        ('{"incidences": [{"edge": 1}]}', "at incidences[0].node, it is missing"),
        ('{"incidences": [{"edge": true, "node": 1}]}', "string or an integer"),
        ('{"incidences": [{"edge": 1, "node": 1, "weight": NaN}]}', "weight, Input should be a"),
        ('{"incidences": [{"edge": 1, "node": 1, "weight": Infinity}]}', "Infinity"),
        ('{"incidences": [{"edge": 1, "node": 7}, {"edge": 1, "node": "7"}]}', 'both 7 and "7"'),
        (
            '{"incidences": [], "nodes": [{"node": 1, "attrs": {"histogram": {"a": -1, "b": 1}}}]}',
            "negative",
        ),
        (
            '{"incidences": [], "nodes": [{"node": 1, "attrs": {"histogram": {"a": "x"}}}]}',
            "not a number",
        ),
        ('{"incidences": [{"edge": 1, "node": "\\ud800"}]}', "not Unicode"),
        ('{"incidences": [], "metadata": {"softdhn": {"format": 9}}}', "format 9"),
    ],
)
def test_a_bad_file_is_explained(not_imported, document, message):
    assert message in not_imported("hif", {"a.json": document})


def test_the_formats_own_test_files(imported, not_imported, real_data):
    valid, invalid = (
        sorted((real_data / "samples/hif" / f).iterdir())
        for f in ("HIF-compliant", "HIF-non-compliant")
    )
    assert (len(valid), len(invalid)) == (15, 16)
    for path in invalid:
        assert "is not valid HIF: at " in not_imported("hif", {"a.json": path.read_bytes()})
    for path in [
        *valid,
        *(real_data / "samples/hif" / f for f in ("e-coli.json", "diseasome.json")),
    ]:
        incidences = json.loads(path.read_text())["incidences"]
        pairs = {(i["edge"], i["node"], i.get("direction")) for i in incidences}
        options = []
        if any(i.get("weight", 1) < 0 for i in incidences):
            with pytest.raises(InputError, match="is negative"):
                dataset_from_hif(path)
            options = ["--not-features", "weight"]
        assert imported("hif", {path: None}, *options).hypergraph.incidence.nnz == len(pairs)


def test_a_rating_may_be_a_number_and_an_attribute_may_not_give_the_label_away(
    imported, not_imported
):
    stars = [1 + k % 2 for k in range(30)]
    document = {
        "incidences": [{"edge": 0, "node": k, "attrs": {"rating": y}} for k, y in enumerate(stars)],
        "nodes": [{"node": k, "attrs": {"topic": y, "mean": y}} for k, y in enumerate(stars)],
    }
    files = {"a.json": json.dumps(document)}
    assert "'mean' gives the label away" in not_imported("hif", files)
    dataset = imported("hif", files, "--not-features", "mean")
    assert dataset.vertex_attributes.column_names == []
    assert (dataset.ratings + 1).tolist() == [stars[int(vertex)] for vertex in dataset.vertices]


def test_weights_travel_both_ways_and_xgi_reads_those_of_edges(imported):
    before = dataset_from_frames(**with_weights(small_frames()))
    export_hif(before, Path("a.json"))
    for after in (imported("hif", {"a.json": None}), dataset_from_hif("a.json")):
        np.testing.assert_equal(after.hypergraph.pair_weights(), before.hypergraph.pair_weights())
        assert after.fingerprint == before.fingerprint
    weights = xgi.read_hif("a.json").edges.attrs("weight").asdict()
    assert [weights[e] for e in before.hyperedges] == [
        *before.hypergraph.weighted.hyperedge_weights
    ]


def test_a_tail_and_a_head_are_two_hyperedges_and_a_link():
    graph = xgi.DiHypergraph({"r": (["a", "b"], ["b", "c"]), "inflow": ([], ["a"])})
    graph.set_edge_attributes({"r": {"weight": 3, "topic": "x"}, "inflow": {"links": ["r"]}})
    document = xgi.to_hif_dict(graph)
    untouched = copy.deepcopy(document)
    dataset = dataset_from_hif(document)
    assert document == untouched
    assert members_of(dataset) == {"inflow": {"a"}, "r:head": {"b", "c"}, "r:tail": {"a", "b"}}
    assert links_of(dataset) == {("inflow", "r:tail"), ("r:tail", "r:head")}
    assert dataset.hypergraph.weighted.hyperedge_weights.tolist() == [1, 3, 3]
    assert dataset.hypergraph.weighted.links.data.tolist() == [1, 3]
    assert dataset.topics.tolist()[1:] == ["x", "x"]


ENDS = [
    {"edge": "e", "node": 1, "direction": "tail"},
    {"edge": "e", "node": 2, "direction": "head"},
]


@pytest.mark.parametrize(
    ("incidence", "message"),
    [
        ({"edge": "e", "node": 3}, "a tail and a head, and '3' is in neither"),
        ({"edge": "e:head", "node": 3}, "'e:head' is needed"),
        ({"edge": "f", "node": 3, "weight": -1}, "-1 is negative"),
        (
            {"edge": "f", "node": 3, "attrs": {"weight": "heavy"}},
            "node 3: a weight must be a number",
        ),
        ({"edge": "f", "node": 3, "weight": 2, "attrs": {"weight": 3}}, "two weights, 2 and 3"),
    ],
)
def test_a_bad_direction_or_weight_is_explained(incidence, message):
    with pytest.raises(InputError, match=message):
        dataset_from_hif({"incidences": [*ENDS, incidence]})


def test_a_dictionary_may_hold_numpys_numbers_and_its_nodes_return_in_their_order():
    graph = xgi.Hypergraph([np.arange(k, k + 3) for k in range(20)])
    graph.set_node_attributes({v: {"kind": np.int64(v > 10), "age": np.nan} for v in graph.nodes})
    document = xgi.to_hif_dict(graph)
    document["nodes"].reverse()
    dataset = dataset_from_hif(document, topic="kind")
    predictions = fit(dataset, "prior", trainer={"logger": False}).predictions
    assert predictions["vertex"].tolist() == [str(node["node"]) for node in document["nodes"]]
