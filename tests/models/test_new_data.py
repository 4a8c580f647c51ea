"""A checkpoint on data that it never saw."""

import pandas as pd
import pytest

import softdhn
from softdhn.training.fit import Fit
from softdhn.utils.errors import SoftdhnWarning
from tests.samples import EACH_NETWORK_AND_LOSS, small_frames

IDS = ["hyperedge", "vertex", "source", "target"]


def renamed(frames):
    return {
        name: frame.apply(lambda cells: "new " + cells if cells.name in IDS else cells)
        for name, frame in frames.items()
    }


def checkpoint(frames, path, method="soft-dhn"):
    given = {"method": method, "trainer.max_epochs": 5, "data.text_weighting": "tfidf"}
    run = Fit.from_options(given, softdhn.dataset_from_frames(**frames))
    run.train()
    run.save(path)
    return run.outcome().frame().set_index("vertex")


@pytest.mark.parametrize("method", EACH_NETWORK_AND_LOSS)
def test_added_data_with_no_labels_leaves_the_old_predictions(tmp_path, method):
    old, new = small_frames(), renamed(small_frames(seed=1))
    before = checkpoint(old, tmp_path / "a.ckpt", method)
    both = {name: pd.concat([old[name], new[name]]) for name in old}
    both["hyperedges"] = (
        both["hyperedges"].drop(columns="topic").assign(text=lambda f: f["text"] + " unheard")
    )
    after = softdhn.predict(tmp_path / "a.ckpt", softdhn.dataset_from_frames(**both)).set_index(
        "vertex"
    )
    shares = ["x", "y", "z"]
    pd.testing.assert_frame_equal(after.loc[before.index, shares], before[shares], atol=1e-5)
    assert after[shares].sum(axis=1).tolist() == pytest.approx([1] * 180)
    assert after["split"].value_counts().to_dict() == {"unlabelled": 103, "train": 63, "val": 14}


def test_new_labelled_vertices_are_all_test(tmp_path):
    checkpoint(small_frames(), tmp_path / "a.ckpt")
    new = softdhn.dataset_from_frames(**renamed(small_frames(seed=1)))
    run = Fit.from_options({}, new, tmp_path / "a.ckpt")
    scores = run.evaluate("test")
    assert set(run.outcome().frame()["split"]) == {"test"}
    assert scores["test/mse_x100"] < scores["test/prior/mse_x100"]


@pytest.mark.parametrize(
    ("topics", "labelled"),
    [({"x": "X", "y": " Y"}, 90), ({"y": "x", "z": "x"}, 90), ({"z": "new"}, None)],
)
def test_a_later_batch_may_have_other_topics(tmp_path, topics, labelled):
    frames = small_frames()
    before = checkpoint(frames, tmp_path / "a.ckpt")
    frames["hyperedges"]["topic"] = frames["hyperedges"]["topic"].replace(topics)
    run = Fit.from_options({}, softdhn.dataset_from_frames(**frames), tmp_path / "a.ckpt")
    assert run.outcome().frame()["x"].tolist() == before["x"].tolist()
    untouched = frames["members"].merge(frames["hyperedges"]).groupby("vertex")["topic"].agg(set)
    assert len(run.problem.dataset.labelled) == (
        labelled or sum("new" not in each for each in untouched)
    )


def test_features_from_the_old_structure_cannot_serve_a_new_one(tmp_path):
    old, new = (small_frames(seed) for seed in (0, 1))
    del old["hyperedges"]["text"]
    checkpoint(old, tmp_path / "a.ckpt")
    with pytest.raises(softdhn.InputError, match="derived from the structure"):
        softdhn.predict(tmp_path / "a.ckpt", softdhn.dataset_from_frames(**new))


def test_on_another_split_only_what_the_checkpoint_has_not_seen_is_scored(tmp_path):
    dataset = softdhn.dataset_from_frames(**small_frames())
    predicted = checkpoint(small_frames(), tmp_path / "a.ckpt")
    other = {"data": {"split": 4, "train_size": 10, "val_size": 30}}
    parts = Fit.from_options(other, dataset).outcome().frame().set_index("vertex")["split"]
    errors = 100 * ((predicted[["x", "y", "z"]] - dataset.labels) ** 2).mean(axis=1)
    run = Fit.from_options(other, dataset, tmp_path / "a.ckpt")
    for part, unseen in {"test": ["test"], "val": ["val", "test"]}.items():
        fair = errors[(parts == part) & predicted["split"].isin(unseen)]
        assert 0 < len(fair) == run.problem.sizes[part] < (parts == part).sum()
        assert run.evaluate(part)[f"{part}/mse_x100"] == pytest.approx(fair.mean(), rel=1e-5)


def test_a_model_that_lost_the_labels_that_it_reads_states_no_radius_or_stops(tmp_path):
    old = softdhn.dataset_from_frames(**small_frames())
    new = softdhn.dataset_from_frames(**renamed(small_frames(seed=1)))
    mix, propagation = (
        Fit.from_options({"method": method, "data.calibration_size": 10}, old)
        for method in ("mix-dhn", "propagation")
    )
    assert mix.outcome().radii is not None
    with pytest.warns(SoftdhnWarning, match="less to go by"):
        assert mix.module.model.outcome(new).radii is None
    with pytest.raises(softdhn.InputError, match="from their labels alone"):
        propagation.module.model.predict(new)
