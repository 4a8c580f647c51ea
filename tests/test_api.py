import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient

import softdhn
from tests.samples import small_frames

SHORT = {"trainer": {"max_epochs": 30}}


def test_files_and_frames_give_the_same_run(folder, store, capfd):
    capfd.readouterr()
    from_files = softdhn.fit(folder, "kl-dhn", **SHORT)
    dataset = softdhn.dataset_from_frames(**small_frames())
    from_frames = softdhn.fit(dataset, "kl-dhn", out="out", **SHORT)
    assert capfd.readouterr() == ("", "")
    assert from_frames.metrics == from_files.metrics
    assert from_files.metrics["test/mse_x100"] < from_files.metrics["test/prior/mse_x100"]
    pd.testing.assert_frame_equal(softdhn.predict(from_files.checkpoint), from_files.predictions)
    again = softdhn.predict(from_frames.checkpoint, dataset)
    pd.testing.assert_frame_equal(again, from_frames.predictions)
    with pytest.raises(softdhn.InputError, match="was in memory"):
        softdhn.predict(from_frames.checkpoint)


def test_a_notebooks_values_are_accepted(folder, store, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    model = {"lr": np.float64(0.02), "cost": softdhn.uniform_cost(3, 5)}
    result = softdhn.fit(folder, model=model, seed=np.int64(1), out="~/run", **SHORT)
    assert result.checkpoint == tmp_path / "home/run/best.ckpt"
    assert (
        result.metrics == softdhn.fit(folder, model={"lr": 0.02, "eta": 5}, seed=1, **SHORT).metrics
    )
    with pytest.raises(softdhn.InputError, match="dataset_from_frames"):
        softdhn.fit(pd.DataFrame())


def test_a_mistake_raises_and_does_not_exit(folder):
    with pytest.raises(softdhn.InputError, match="speed"):
        softdhn.fit(folder, model={"speed": 3})


def test_the_tracking_uri_is_honoured(folder, empty_store, tmp_path, monkeypatch):
    (tmp_path / "team.db").write_bytes(empty_store)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///team.db")
    result = softdhn.fit(folder, trainer={"max_epochs": 1})
    assert MlflowClient(f"sqlite:///{tmp_path}/team.db").get_run(result.run_id).data.metrics
    assert not (tmp_path / "mlruns/mlflow.db").exists()


def test_every_public_name_loads():
    names = [getattr(softdhn, name).__name__.removeprefix("softdhn.") for name in softdhn.__all__]
    assert names == softdhn.__all__
