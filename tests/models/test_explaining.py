from pathlib import Path

import pandas as pd
import pytest

import softdhn
from softdhn.utils.errors import SoftdhnWarning
from tests.samples import small_frames, with_label_table, write_folder

pytestmark = pytest.mark.usefixtures("store")
BINS = ["x", "y", "z"]


def fitted(frames, **options):
    write_folder(Path("data"), frames)
    return softdhn.fit("data", "mix-dhn", trainer={"max_epochs": 20}, out="out", **options)


def test_the_weighted_hyperedges_add_up_to_the_prediction():
    frames = small_frames()
    result = fitted(frames)
    for part in ("train", "test"):
        row = result.predictions[result.predictions["split"] == part].iloc[0]
        table = softdhn.explain(result.checkpoint, row["vertex"])
        own = frames["members"].set_index("vertex").loc[[row["vertex"]], "hyperedge"]
        assert sorted(table["hyperedge"]) == sorted(own)
        assert table["weight"].is_monotonic_decreasing
        added_up = table["weight"] @ table[BINS]
        assert added_up.tolist() == pytest.approx(row[BINS].tolist(), abs=1e-5)


def test_a_new_vertex_is_the_mean_of_the_written_hyperedges_whose_topics_are_found():
    frames = small_frames()
    result = fitted(frames, model={"options": {"omit": ["vertex"]}})
    hyperedges = pd.read_csv("out/hyperedge_predictions.csv")
    means = frames["members"].merge(hyperedges).groupby("vertex")[BINS].mean()
    others = result.predictions.query("split != 'train'").set_index("vertex")[BINS]
    pd.testing.assert_frame_equal(means.loc[others.index], others, atol=1e-5)

    joined = hyperedges.merge(frames["hyperedges"])
    accuracy = (joined[BINS].idxmax(axis=1) == joined["topic"]).mean()
    assert result.metrics["hyperedges/topic_accuracy"] == accuracy > 0.8


def test_the_command_keeps_text_as_text(softdhn_cli):
    frames = with_label_table(small_frames())
    frames["labels"] = frames["labels"].rename(columns={"x": "hyperedge", "y": "weight"})
    frames["members"].loc[len(frames["members"]) + 99] = ["=[b]1", "a0"]
    frames["vertices"] = pd.DataFrame({"vertex": ["alone"]})
    Path("data").mkdir()
    Path("data/dataset.yaml").write_text("as_written: [weight]")
    explain = ["explain", "--ckpt_path", fitted(frames).checkpoint]
    assert "=[b]1" in softdhn_cli(*explain, "a0", "--out", "why")
    assert "\n'=[b]1," in Path("why/explanation.csv").read_text()
    assert "in no hyperedge" in softdhn_cli(*explain, "alone")


def test_the_command_names_what_is_wrong(refused):
    explain = ["explain", "--ckpt_path", fitted(small_frames()).checkpoint]
    assert "no vertex 'A0'" in refused(*explain, "A0")

    changed = ["--ckpt_path", "out/best.ckpt", "--model.options.components", 2]
    assert "cannot change" in refused("predict", *changed)

    other = softdhn.fit("data", "prior").checkpoint
    assert "--method mix-dhn" in refused("explain", "--ckpt_path", other, "a0")


def test_it_warns_on_data_that_lacks_its_training_vertices_and_goes_by_the_words():
    checkpoint = fitted(small_frames()).checkpoint
    frames = small_frames(seed=1)
    frames["members"]["vertex"] = "new " + frames["members"]["vertex"]
    with pytest.warns(SoftdhnWarning, match="63 of the 63 training vertices"):
        predicted = softdhn.predict(checkpoint, softdhn.dataset_from_frames(**frames))
    leaning = predicted["vertex"].str.removeprefix("new a").astype(int) % 3
    assert (predicted[BINS].to_numpy().argmax(1) == leaning).mean() > 0.7
