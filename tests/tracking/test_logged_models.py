"""An exported model in MLflow's store, as MLflow's own functions find and load it."""

import json
import shutil
import socket
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from mlflow.pyfunc.scoring_server import invocations

import softdhn
from softdhn.tracking.store import open_store
from tests.samples import small_frames, write_folder

QUICK = {"max_epochs": 3}


@pytest.fixture
def fitted(folder, store, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))  # loading a model adds to it
    return softdhn.fit(folder, "kl-dhn", trainer=QUICK, out="fit")


@pytest.fixture
def export(softdhn_cli):
    return lambda *more: softdhn_cli(
        "export", "--ckpt_path", "fit/best.ckpt", "--out", "out", *more
    )


def logged_models(store):
    return store.search_logged_models([each.experiment_id for each in store.search_experiments()])


def test_it_is_an_output_of_its_fit_with_scores_a_signature_and_an_example(
    fitted, export, store, monkeypatch
):
    Path("out").mkdir()
    Path("out/private.txt").write_text("mine")
    printed = export()
    shutil.rmtree("out")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store.tracking_uri)
    error = fitted.metrics["test/mse_x100"]
    query = f"metrics.`test/mse_x100` < {error + 1} and params.method = 'kl-dhn'"
    (model,) = mlflow.search_logged_models(["1"], query, output_format="list")
    assert f"models:/{model.model_id}" in printed
    assert (model.source_run_id, model.status) == (fitted.run_id, "READY")
    (output,) = store.get_run(fitted.run_id).outputs.model_outputs
    assert output.model_id == model.model_id
    (score,) = (each for each in model.metrics if each.key == "test/mse_x100")
    assert (score.value, score.dataset_name) == (pytest.approx(error), "small")
    assert not list(Path("mlruns").rglob("private.txt"))

    loaded = mlflow.pyfunc.load_model(model.model_uri)
    assert (loaded.model_id, loaded.metadata.run_id) == (model.model_id, fitted.run_id)
    answer = loaded.predict(loaded.input_example)
    pd.testing.assert_frame_equal(answer, fitted.predictions.head(2))
    assert loaded.metadata.signature.outputs.input_names() == list(answer)
    body = loaded.metadata.get_serving_input(model.artifact_location)
    served = invocations(body, "application/json", loaded, loaded.metadata.get_input_schema())
    assert json.loads(served.response)["predictions"] == answer.to_dict("records")
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    for uri in (model.model_uri, f"runs:/{fitted.run_id}/model"):
        pd.testing.assert_frame_equal(softdhn.load_model(uri).predict(), fitted.predictions)


def test_a_version_is_its_logged_model_and_survives_a_move(fitted, export, store, monkeypatch):
    export("--register", "authors")
    (model,) = logged_models(store)
    assert store.get_model_version("authors", "1").source == model.model_uri
    assert len(list(Path("mlruns").rglob("members.parquet"))) == 1
    Path("moved").mkdir()
    shutil.move("mlruns", "moved")
    monkeypatch.chdir("moved")
    for uri in (model.model_uri, "models:/authors/1"):
        pd.testing.assert_frame_equal(softdhn.load_model(uri).predict(), fitted.predictions)
    assert not Path("mlflow.db").exists()  # MLflow's own default store


def test_a_store_that_mlflow_was_given_earlier_neither_counts_nor_is_lost(
    fitted, export, store, monkeypatch
):
    mlflow.set_tracking_uri("sqlite:///earlier.db")
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    export("--register", "authors")
    for uri in ("models:/authors/1", f"runs:/{fitted.run_id}/best.ckpt"):
        pd.testing.assert_frame_equal(softdhn.predict(uri), fitted.predictions)
    assert mlflow.get_tracking_uri() == "sqlite:///earlier.db"
    assert not Path("earlier.db").exists()


def test_scores_on_other_data_leave_those_of_the_fit(fitted, export, store):
    before = store.get_run(fitted.run_id).data
    frames = small_frames(seed=1)
    frames["members"]["vertex"] += "-new"
    export("--data.dataset", write_folder(Path("later"), frames))
    after = store.get_run(fitted.run_id).data
    assert (after.metrics, after.params) == (before.metrics, before.params)
    (model,) = logged_models(store)
    (score,) = (each for each in model.metrics if each.key == "test/mse_x100")
    assert score.dataset_name == "later"
    assert score.value != before.metrics["test/mse_x100"]


def test_a_benchmarks_fit_is_exported_by_its_run(folder, store, softdhn_cli):
    plan = ["--datasets", folder, "--methods", "kl-mlp", "--splits", 1, "--keep", "checkpoints"]
    softdhn_cli("benchmark", *plan, "--trainer.max_epochs", 3, "--out", "compared")
    (child,) = store.search_runs(["1"], "params.`data.split` = '0'")
    softdhn_cli("export", "--ckpt_path", f"runs:/{child.info.run_id}/best.ckpt", "--out", "out")
    (model,) = logged_models(store)
    assert model.source_run_id == child.info.run_id
    (score,) = (each.value for each in model.metrics if each.key == "test/mse_x100")
    assert score == pytest.approx(child.data.metrics["test/mse_x100"])


def test_a_server_is_not_even_contacted_unasked(fitted, export, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.getsockname()[1]}")
        assert "--log copies it there" in export()
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_another_store_gets_it_only_on_request(fitted, export, refused, empty_store, monkeypatch):
    export("--no-log")
    assert not logged_models(open_store())
    both = ["--ckpt_path", "fit/best.ckpt", "--out", "out", "--no-log", "--register", "a"]
    assert "leave out --no-log" in refused("export", *both)

    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///team.db")
    export()
    assert not Path("team.db").exists()
    Path("team.db").write_bytes(empty_store)
    export()
    assert not logged_models(open_store())
    export("--log")
    (model,) = logged_models(open_store())
    assert model.tags["softdhn.fit_run"] == fitted.run_id != model.source_run_id


def test_a_local_store_whose_artefacts_are_elsewhere_gets_it_only_on_request(
    fitted, export, store, monkeypatch
):
    experiment = store.get_experiment("1")
    monkeypatch.setattr(type(experiment), "artifact_location", "elsewhere://bucket/1")
    assert "--log copies it there" in export()
    assert not logged_models(store)


def test_a_store_that_fails_stops_only_an_export_that_asked_for_it(
    fitted, export, refused, store, monkeypatch
):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(mlflow.MlflowClient, "log_model_artifact", fail)
    assert "No space left" in export()
    assert len(softdhn.load_model("out").predict()) == 90
    assert "No space left" in refused("export", "--ckpt_path", "out", "--out", "again", "--log")
    assert [model.status for model in logged_models(store)] == ["FAILED"] * 2


def test_strict_inputs_are_in_the_signature_and_give_the_same_answers(export, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    frames = small_frames()
    frames["hyperedges"]["year"] = 2000 + np.arange(150) % 20
    frames["hyperedges"]["embedding"] = list(np.eye(3)[np.arange(150) % 3])
    Path("small").mkdir()
    for kind, frame in frames.items():
        frame.to_parquet(f"small/{kind}.parquet", index=False)
    softdhn.fit("small", "kl-dhn", trainer=QUICK | {"logger": False}, out="fit")
    paper = {"hyperedge": "new", "text": "w8 w9", "links": "p2;p5", "year": 2019.0}
    request = pd.DataFrame([{"vertex": "newcomer", **paper, "embedding": [0.0, 1.0, 0.0]}])
    export()
    expected = mlflow.pyfunc.load_model("out").predict(request)
    export("--strict-inputs")
    strict = mlflow.pyfunc.load_model("out")
    inputs = strict.metadata.signature.inputs
    assert inputs.required_input_names() == ["vertex"]
    assert set(inputs.input_names()) >= set(request)
    pd.testing.assert_frame_equal(strict.predict(request), expected)
    with pytest.raises(MlflowException, match="Failed to enforce schema"):
        strict.predict(pd.DataFrame({"vertex": [7]}))
