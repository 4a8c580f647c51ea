"""A vertex's own features count, also if it is in no hyperedge."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import softdhn
from softdhn import InputError
from softdhn.data.assembly import dataset_to_frames
from softdhn.experiments.identity import identity
from softdhn.models.config import resolve
from softdhn.training.fit import Fit
from tests.samples import small_frames, write_folder

NETWORKS = (
    *("mlp", "dhn", "hgnn", "hypergcn", "hyper-atten", "hyper-sagnn", "hnhn", "dhgcn"),
    *("unigcnii", "allset", "edhnn", "mix-dhn"),
)


def papers(has_described_groups=False, first=0):
    """Papers whose words tell their class. Only those below 120 are in a group."""
    random = np.random.RandomState(first)
    ids = np.arange(first, first + 180)
    words = [" ".join(f"w{5 * (v % 3) + w}" for w in random.randint(6, size=6)) for v in ids]
    members = pd.DataFrame({"vertex": ids[:120], "hyperedge": ids[:120] % 30})
    groups = pd.DataFrame({"hyperedge": range(30), "size": random.randn(30)})
    return softdhn.dataset_from_frames(
        members,
        vertices=pd.DataFrame({"vertex": ids, "text": words}),
        labels=pd.DataFrame({"vertex": ids, "class": ids % 3}),
        hyperedges=groups if has_described_groups else None,
        text_weighting="tfidf",
    )


def trained(dataset, network, **options):
    given = {"method": "kl-mlp", "model.network": network, "model.lr": 0.05}
    fit = Fit.from_options(given | {"trainer.max_epochs": 20} | options, dataset)
    fit.train()
    return fit


def accuracy_in_no_hyperedge(predictions, dataset):
    is_right = predictions.iloc[:, 2:].to_numpy().argmax(1) == dataset.labels.argmax(1)
    is_unseen = (predictions["split"] != "train").to_numpy()
    return is_right[is_unseen & (dataset.hypergraph.vertex_degrees == 0)].mean()


@pytest.mark.parametrize(
    ("network", "has_described_groups"),
    [*((network, False) for network in NETWORKS), ("hgnn", True), ("mix-dhn", True)],
)
def test_a_vertex_in_no_hyperedge_is_predicted_from_its_features(network, has_described_groups):
    dataset = papers(has_described_groups)
    assert accuracy_in_no_hyperedge(trained(dataset, network).outcome().frame(), dataset) > 0.9


def test_without_self_loops_it_is_a_guess_and_the_checkpoint_keeps_that():
    dataset = papers()
    fit = trained(dataset, "hgnn", **{"data.self_loops": False})
    fit.save("a.ckpt")
    assert accuracy_in_no_hyperedge(softdhn.predict("a.ckpt", dataset), dataset) < 0.6
    with pytest.raises(InputError, match=r"data\.self_loops cannot change"):
        Fit.from_options({"data.self_loops": True}, dataset, Path("a.ckpt"))


def test_a_config_from_before_the_setting_repeats_its_run():
    config = resolve({}).as_config()
    assert resolve(config).data.self_loops
    del config["data"]["self_loops"]
    assert not resolve(config).data.self_loops


def test_a_study_is_another_only_where_self_loops_are_added():
    def keys(dataset):
        return {identity(resolve({"data.self_loops": each}), dataset) for each in (True, False)}

    assert len(keys(papers())) == 2
    assert len(keys(softdhn.dataset_from_frames(**small_frames()))) == 1


def test_who_gets_one():
    def added(dataset):
        hypergraph = trained(dataset, "prior", **{"model.lr": None}).module.predictor.batcher.inputs
        return hypergraph.hypergraph.hyperedge_count - len(dataset.hyperedges)

    assert added(papers()) == 180
    assert added(papers(has_described_groups=True)) == 60
    assert added(softdhn.dataset_from_frames(**small_frames())) == 0


def test_the_command_names_a_self_loop_as_such(softdhn_cli):
    write_folder(Path("papers"), dataset_to_frames(papers()).frames)
    softdhn.fit("papers", "mix-dhn", trainer={"max_epochs": 1, "logger": False}, out="fit")
    printed = softdhn_cli("explain", 150, "--ckpt_path", "fit/best.ckpt")
    assert "(its own features)" in printed


@pytest.mark.filterwarnings("ignore:.*training vertices are not in")
def test_mix_dhn_explains_its_self_loop_and_predicts_other_data():
    dataset = papers()
    fit = trained(dataset, "mix-dhn")
    expected = fit.outcome()
    assert len(expected.hyperedges) == 30
    fit.save("a.ckpt")
    model = softdhn.load_model("a.ckpt")
    pd.testing.assert_frame_equal(model.outcome(dataset).frame(), expected.frame(), atol=1e-5)

    shares = expected.frame().set_index("vertex").iloc[:, 1:]
    for vertex, hyperedges in {"7": {"7"}, "150": set()}.items():
        parts = model.explain(vertex, dataset)
        assert set(parts["hyperedge"]) == {*hyperedges, "(its own features)"}
        mixed = parts["weight"] @ parts.iloc[:, 2:]
        np.testing.assert_allclose(mixed, shares.loc[vertex], atol=1e-5)

    other = papers(first=300)
    assert accuracy_in_no_hyperedge(model.predict(other), other) > 0.9
