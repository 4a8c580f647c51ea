"""Weights of memberships, hyperedges and links, from the tables to the predictions."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import softdhn
from softdhn import InputError, dataset_from_frames, load_dataset
from softdhn.data.extending import extend_dataset
from softdhn.data.folder import save_dataset
from softdhn.nn.hypergraph import operators
from softdhn.nn.hypergraph.additions import with_self_loops, with_stand_ins, without_stand_ins
from softdhn.nn.hypergraph.structure import Sampling
from softdhn.nn.losses.kl import KLLoss
from softdhn.nn.losses.smoothness import smoothness_penalty
from softdhn.tracking.request import with_request
from softdhn.training.fit import Fit
from tests.samples import (
    dense_parts,
    dense_pooling,
    labels_of,
    random_batch,
    row_normalised,
    small_frames,
    with_weights,
    write_folder,
)

MEMBERS = pd.DataFrame({"hyperedge": list("ppqq"), "vertex": list("abbc"), "weight": [1, 3, 2, 2]})
PAPERS = pd.DataFrame({"hyperedge": list("pq"), "topic": list("xy"), "weight": [2, None]})
LINKS = pd.DataFrame({"source": ["p"], "target": ["q"], "weight": [3]})


def tiny(**changes):
    return dataset_from_frames(
        **{"members": MEMBERS, "hyperedges": PAPERS, "links": LINKS} | changes
    )


def fitted(dataset, method, epochs=3, **data):
    options = {"method": method, "data": data, "trainer": {"max_epochs": epochs, "logger": False}}
    fit = Fit.from_options(options, dataset)
    fit.train()
    return fit


def shares(fit):
    return fit.outcome().frame().iloc[:, 2:].to_numpy()


def test_the_operators_and_the_labels_are_those_worked_out_by_hand():
    dataset = tiny()
    hypergraph = dataset.hypergraph
    assert operators.mean_over_hyperedges(hypergraph).toarray()[1].tolist() == [0.75, 0.25]
    assert operators.mean_over_members(hypergraph).toarray()[0].tolist() == [0.25, 0.75, 0]
    assert operators.along_links(hypergraph).toarray().tolist() == [[0.25, 0.75], [0.75, 0.25]]
    assert labels_of(dataset)["b"] == {"x": 0.75, "y": 0.25}
    assert hypergraph.vertex_degrees.tolist() == [1, 2, 1]
    assert dataset.hyperedge_attributes.column_names == []
    assert dataset.notes == dataset.suspicions == []


def test_a_weight_of_1_changes_nothing_and_one_of_0_is_no_row():
    frames = small_frames()
    plain = dataset_from_frames(**frames)
    ones = dataset_from_frames(**{kind: rows.assign(Weight=1) for kind, rows in frames.items()})
    assert ones.hypergraph.weights is None
    assert ones.fingerprint == plain.fingerprint

    absent = {
        "members": {"hyperedge": ["p0"], "vertex": ["a1"]},
        "links": {"source": ["p0"], "target": ["p1"]},
    }
    more = {
        kind: pd.concat([frames[kind], pd.DataFrame(rows).assign(weight=0)])
        for kind, rows in absent.items()
    }
    zeros = dataset_from_frames(**frames | more)
    assert zeros.fingerprint == plain.fingerprint
    assert sum("weight of 0" in note for note in zeros.notes) == 2


def test_ratings_stay_with_their_members_when_some_weigh_nothing():
    members = MEMBERS.assign(weight=[0, 1, 1, 1], rating=list("xyxy"))
    dataset = tiny(members=members, hyperedges=PAPERS.assign(weight=1))
    assert dataset.ratings.tolist() == [1, 0, 1]
    assert tiny(hyperedges=PAPERS.assign(weight=[0, 1])).hypergraph.vertex_degrees.tolist() == [
        0,
        1,
        1,
    ]


@pytest.mark.parametrize("kind", ["members", "hyperedges", "links"])
@pytest.mark.parametrize(
    ("weight", "message"),
    [
        (-2, "-2 is negative"),
        ("heavy", "not a number"),
        (np.inf, "infinite"),
        (1e20, "larger unit"),
    ],
)
def test_a_bad_weight_is_an_error_unless_the_column_is_set_aside(kind, weight, message):
    rows = {"members": MEMBERS, "hyperedges": PAPERS, "links": LINKS}[kind].assign(weight=weight)
    with pytest.raises(InputError, match=f"{kind}, row 1: .*{message}"):
        tiny(**{kind: rows})
    assert tiny(**{kind: rows}, not_features=["weight"]).hypergraph.weights is None


def test_a_repeated_pair_must_keep_its_weight():
    assert tiny(members=pd.concat([MEMBERS, MEMBERS])).fingerprint == tiny().fingerprint
    with pytest.raises(InputError, match="row 2: this pair weighs 5 here, and 3 in row 1"):
        tiny(links=pd.concat([LINKS, LINKS.assign(weight=5)]))


def test_the_card_may_keep_a_hyperedges_weight_a_feature():
    dataset = tiny(weights=["members"])
    assert dataset.hyperedge_attributes.column_names == ["weight"]
    assert dataset.hypergraph.pair_weights()[1:] == (None, None)
    save_dataset(dataset, Path("saved"))
    assert load_dataset("saved").fingerprint == dataset.fingerprint


def test_a_folder_keeps_them_as_typed_with_decimal_commas_and_as_saved():
    frames = with_weights(small_frames())
    dataset = dataset_from_frames(**frames)
    assert dataset.fingerprint != dataset_from_frames(**small_frames()).fingerprint
    typed = write_folder(Path("typed"), {})
    for kind, rows in frames.items():
        shuffled = rows.sample(frac=1, random_state=0).rename(columns=str.upper)
        shuffled.to_csv(typed / f"{kind}.csv", sep=";", decimal=",", index=False)
    save_dataset(dataset, Path("saved"))
    assert (
        load_dataset("typed").fingerprint
        == load_dataset("saved").fingerprint
        == dataset.fingerprint
    )


def test_a_list_of_edges_has_weights_and_a_nodes_weight_is_a_feature(imported):
    Path("nodes.csv").write_text("vertex,weight\na,60\nb,-1")
    dataset = imported(
        "edges", {"e.csv": "source,target,weight\na,b,2.5"}, "--vertices", "nodes.csv"
    )
    assert dataset.hypergraph.weighted.links.data.tolist() == [2.5]
    assert dataset.hyperedge_attributes.numbers["weight"].tolist() == [60, -1]


def test_a_request_brings_weights_and_leaves_the_others_alone():
    request = pd.DataFrame(
        {
            "vertex": ["b", "b", "a", "d"],
            "hyperedge": ["p", "q", "new", "new"],
            "member_weight": [None, 7, 4, None],
            "hyperedge_weight": [None, None, 5, 5],
        }
    )
    grown, _ = with_request(tiny(), request, takes_ratings=False)
    weighted = grown.hypergraph.weighted
    assert grown.hyperedges.tolist() == ["new", "p", "q"]
    assert weighted.incidence.toarray().tolist() == [[4, 1, 0], [0, 3, 7], [0, 0, 2], [1, 0, 0]]
    assert weighted.hyperedge_weights.tolist() == [5, 2, 1]
    assert weighted.links.data.tolist() == [3]
    with pytest.raises(InputError, match="above 0"):
        extend_dataset(tiny(), MEMBERS.assign(weight=0))


def test_a_batch_lists_them_for_a_network_and_a_sample_is_right_on_average():
    batch = random_batch(memberships=150, weighted=True)
    incidence, links, _, _ = dense_parts(batch)
    vertices, hyperedges = batch.memberships()
    torch.testing.assert_close(batch.membership_weights(), incidence[vertices, hyperedges])
    torch.testing.assert_close(batch.link_weights(), links[batch.links()])
    pooling = dense_pooling(batch)
    torch.testing.assert_close(incidence * batch.hyperedge_weights(), pooling)
    torch.testing.assert_close(
        batch.membership_shares(), row_normalised(pooling)[vertices, hyperedges]
    )

    samples = (batch.around(np.array([1]), ["hyperedges"], Sampling(4, k)) for k in range(400))
    totals = [dense_pooling(sample).sum() for sample in samples]
    assert np.mean(totals) == pytest.approx(pooling[1].sum().item(), rel=0.1)


def test_a_self_loop_and_a_stand_in_have_the_share_that_they_would_with_no_weights():
    hypergraph = random_batch(weighted=True).hypergraph
    count = hypergraph.hyperedge_count
    looped = with_self_loops(hypergraph, np.arange(hypergraph.vertex_count))
    of_loops = operators.mean_over_hyperedges(looped)[:, count:].diagonal()
    assert of_loops == pytest.approx(1 / (hypergraph.vertex_degrees + 1))
    added = with_stand_ins(hypergraph)
    assert operators.mean_over_hyperedges(added).diagonal() == pytest.approx(1)
    sizes = hypergraph.hyperedge_degrees.members
    assert operators.mean_over_members(added).diagonal() == pytest.approx(1 / (sizes + 1))
    restored = operators.mean_over_members(without_stand_ins(added)).toarray()
    assert restored == pytest.approx(operators.mean_over_members(hypergraph).toarray())


def test_the_smoothness_penalty_weighs_each_membership():
    batch = random_batch(weighted=True)
    logits = torch.randn(14, 3, generator=torch.Generator().manual_seed(0))
    means = (row_normalised(dense_parts(batch)[0].T) @ logits.softmax(1))[None]
    divergences = (means.xlogy(means) - means * logits.log_softmax(1)[:, None]).sum(2)
    pooling = dense_pooling(batch)
    expected = (pooling * divergences).sum() / pooling.sum()
    torch.testing.assert_close(smoothness_penalty(KLLoss(), logits, batch), expected)


@pytest.mark.parametrize("learn_from", ["vertices", "hyperedges"])
@pytest.mark.parametrize("factor", [1e-20, 1e9])
def test_the_unit_of_the_memberships_and_hyperedges_weights_does_not_matter(learn_from, factor):
    frames = with_weights(small_frames())
    scaled = {
        kind: frames[kind].eval("weight = weight * @factor", local_dict={"factor": factor})
        for kind in ("members", "hyperedges")
    }
    first, second = (
        shares(fitted(dataset_from_frames(**each), "mix-dhn", learn_from=learn_from))
        for each in (frames, frames | scaled)
    )
    np.testing.assert_allclose(first, second, atol=1e-3)


@pytest.mark.parametrize("learn_from", ["vertices", "hyperedges"])
def test_an_explanation_adds_up_to_the_weighted_prediction(learn_from):
    dataset = dataset_from_frames(**with_weights(small_frames()))
    fit = fitted(dataset, "mix-dhn", learn_from=learn_from)
    predictions = fit.outcome().frame().set_index("vertex")[list("xyz")]
    for vertex in dataset.vertices[:5]:
        table = fit.model.explain(vertex, dataset)
        total = table["weight"] @ table[list("xyz")]
        assert total.tolist() == pytest.approx(predictions.loc[vertex].tolist(), abs=1e-4)


def hidden_in_weights(kind, seed=0, count=300):
    """Every vertex meets three topics alike, and only the weights of `kind` favour its own."""
    random = np.random.RandomState(seed)
    classes = random.randint(3, size=count)
    vertices = np.arange(count).repeat(3)
    topics = np.tile(np.arange(3), count)
    weights = np.where(topics == classes[vertices], 10, 0.5)
    own = np.arange(3 * count)
    members = pd.DataFrame({"hyperedge": own, "vertex": vertices})
    papers = pd.DataFrame({"hyperedge": own, "text": [f"topic{topic}" for topic in topics]})
    frames = {"members": members, "hyperedges": papers}
    if kind == "links":  # its one paper has no words, and cites one of each topic
        citing = 3 * count + np.arange(count)
        frames["members"] = pd.DataFrame({"hyperedge": citing, "vertex": np.arange(count)})
        frames["links"] = pd.DataFrame({"source": citing[vertices], "target": own})
        frames["hyperedges"] = pd.concat([papers, pd.DataFrame({"hyperedge": citing})])
    frames[kind]["weight"] = weights
    labels = pd.DataFrame({"vertex": np.arange(count), "class": classes})
    return frames | {"labels": labels}


@pytest.mark.parametrize("method", ["kl-dhn", "mix-dhn"])
@pytest.mark.parametrize("kind", ["members", "hyperedges", "links"])
def test_an_answer_that_only_the_weights_hold_is_found(method, kind):
    frames = hidden_in_weights(kind)
    with_them, without = (
        fitted(dataset_from_frames(**frames, **card), method, epochs=40).evaluate("test")
        for card in ({}, {"not_features": ["weight"]})
    )
    assert with_them["test/accuracy"] > 0.95
    assert without["test/accuracy"] < 0.6


def test_a_heavy_unknown_hyperedge_gets_a_radius_that_holds():
    frames = small_frames(vertices=600, hyperedges=900)
    random = np.random.RandomState(0)
    frames["members"]["weight"] = random.lognormal(0, 2, len(frames["members"]))
    fit = fitted(
        dataset_from_frames(**frames), "mix-dhn", 30, learn_from="hyperedges", train_size=0.2
    )
    assert fit.outcome().metrics["true/coverage"] > 0.88


def test_a_profile_is_the_weighted_mean_of_known_topics():
    folder = write_folder(Path("data"), {"members": MEMBERS, "hyperedges": PAPERS})
    softdhn.profile(folder, out="project", track="none")
    profiles = softdhn.Project.open("project").refit().vertices.set_index("vertex")
    assert profiles.loc["b", ["x", "y"]].tolist() == [0.75, 0.25]
