"""The error radius and the final fit, which any method has."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import softdhn
from softdhn.training.fit import Fit
from tests.samples import small_frames, with_label_table, write_folder

pytestmark = pytest.mark.usefixtures("store")
SIZES = {"train_size": 30, "val_size": 10, "calibration_size": 29}


def fitted(frames, out=None, **data):
    dataset = softdhn.dataset_from_frames(**frames)
    return softdhn.fit(dataset, "kl-dhn", data=data, trainer={"max_epochs": 8}, out=out)


def test_the_radius_and_its_coverage_follow_from_the_predictions():
    frames = with_label_table(small_frames())
    result = fitted(frames, "out", **SIZES)
    predicted, counts = (t.set_index("vertex") for t in (result.predictions, frames["labels"]))
    gaps = predicted[["x", "y", "z"]] - counts.div(counts.sum(axis=1), axis=0)
    distances = (gaps.abs().sum(axis=1) / 2).groupby(predicted["split"])
    radius = sorted(distances.get_group("calibration"))[26]

    written = pd.read_csv("out/radii.csv")
    assert written["vertex"].tolist() == predicted.index.tolist()
    assert written["radius"].tolist() == pytest.approx([radius] * 90, rel=1e-5)
    assert result.metrics["test/coverage"] == (distances.get_group("test") <= radius).mean()
    assert f"{radius:.3f}" in Path("out/report.html").read_text()


def test_calibration_labels_shape_neither_the_model_nor_the_other_parts():
    frames = with_label_table(small_frames())
    without = fitted(frames, **SIZES | {"calibration_size": 0})
    calibrating = fitted(frames, **SIZES).predictions.query("split == 'calibration'")["vertex"]
    frames["labels"].loc[frames["labels"]["vertex"].isin(calibrating), ["x", "y", "z"]] = [0, 0, 1]
    changed = fitted(frames, **SIZES).predictions.replace({"split": {"calibration": "test"}})
    pd.testing.assert_frame_equal(changed, without.predictions, check_exact=True)
    assert without.radii is None


def test_a_checkpoint_brings_its_radius_to_new_data_or_gets_one_later(softdhn_cli, folder):
    quick = ["--data.dataset", folder, "--trainer.max_epochs", 4, "--data.train_size", 30]
    assert "radii.csv" in softdhn_cli("fit", *quick, "--data.calibration_size", 20, "--out", "a")
    softdhn_cli("fit", *quick, "--out", "b")
    softdhn_cli("predict", "--ckpt_path", "b/best.ckpt", "--data.calibration_size", 20)
    assert Path("radii.csv").read_text() == Path("a/radii.csv").read_text()

    write_folder(Path("new"), small_frames(seed=1))
    softdhn_cli("predict", "--ckpt_path", "a/best.ckpt", "--data.dataset", "new")
    assert set(pd.read_csv("radii.csv")["radius"]) == set(pd.read_csv("a/radii.csv")["radius"])
    softdhn_cli("predict", "--ckpt_path", "b/best.ckpt")
    assert not Path("radii.csv").exists()  # it belonged to the predictions that were replaced


def test_calibration_that_would_come_out_of_training_is_never_silent(softdhn_cli, refused):
    write_folder(Path("data"), small_frames())
    Path("data/dataset.yaml").write_text("folds: 3")
    fit = ["fit", "--data.dataset", "data", "--method", "prior", "--out", "out"]
    assert "the 51 training vertices" in refused(*fit, "--data.calibration_size", 51)
    softdhn_cli(*fit)
    later = ["predict", "--ckpt_path", "out/best.ckpt", "--data.calibration_size", 20]
    assert "has not seen, and would get 0" in refused(*later)
    write_folder(Path("new"), small_frames(seed=1))
    assert "was fitted on is split" in refused(*later, "--data.dataset", "new")
    assert not Path("radii.csv").exists()


def test_coverage_is_never_measured_on_the_vertices_that_calibrated():
    frames = small_frames()
    result = fitted(frames, **SIZES)
    given, dataset = {"data.calibration_size": 0}, softdhn.dataset_from_frames(**frames)
    scores = Fit.from_options(given, dataset, result.checkpoint).evaluate("test")
    assert scores["test/coverage"] == result.metrics["test/coverage"]


def test_too_few_calibration_vertices_are_refused():
    with pytest.raises(softdhn.InputError, match=r"needs 9 calibration vertices.*would get 8"):
        fitted(small_frames(), calibration_size=8)


@pytest.mark.parametrize(
    ("marks", "data", "parts"),
    [
        (None, {}, {"train": 90}),
        (None, {"calibration_size": 0.1}, {"train": 81, "calibration": 9}),
        (["train", "val", "test", None, "calibration"], {}, {"train": 72, "calibration": 18}),
    ],
)
def test_a_final_fit_trains_on_every_label_that_does_not_calibrate(marks, data, parts):
    frames = small_frames()
    if marks:
        ids = frames["members"]["vertex"].unique()
        frames["vertices"] = pd.DataFrame({"vertex": ids, "split": np.resize(marks, 90)})
    result = fitted(frames, all_labels=True, **data)
    assert result.predictions["split"].value_counts().to_dict() == parts
    assert result.metrics == {"best_epoch": 8}
    assert (result.radii is not None) == ("calibration" in parts)
