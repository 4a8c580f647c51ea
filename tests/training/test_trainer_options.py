"""The Trainer's options under `fit`: they do what they do in Lightning."""

import shlex
import shutil
from functools import partial
from pathlib import Path
from signal import SIGINT, raise_signal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from jsonargparse import Namespace
from lightning.pytorch.callbacks import (
    Callback,
    EarlyStopping,
    LambdaCallback,
    ModelCheckpoint,
    StochasticWeightAveraging,
    WeightAveraging,
)
from lightning.pytorch.loggers import CSVLogger, MLFlowLogger

import softdhn
from softdhn.cli import main
from softdhn.models.batching import available_on
from softdhn.models.config import resolve
from softdhn.tracking.store import tracking_uri
from softdhn.training.callbacks import History
from softdhn.training.fit import Fit
from softdhn.training.trainer import require_supported
from softdhn.utils.errors import SoftdhnWarning
from tests.files import metrics_in
from tests.samples import plain_trainer, small_frames

DATASET = softdhn.dataset_from_frames(**small_frames())
STOPPING = ["--trainer.callbacks+=EarlyStopping", "--trainer.callbacks.monitor=val/w1"]


def trained(ckpt_path=None, **given):
    (fit := Fit.from_options(given, DATASET, ckpt_path)).train()
    return fit


def fitted(out="out", **trainer):
    return softdhn.fit(DATASET, trainer={"max_epochs": 4} | trainer, out=out)


def test_a_fit_with_a_callback_leaves_a_checkpoint_that_loads(softdhn_cli, folder, store):
    quick = ["--trainer.max_epochs", 3]
    softdhn_cli("fit", "--data.dataset", folder, *quick, *STOPPING, "--out", "out")
    expected = pd.read_parquet("out/predictions.parquet")
    pd.testing.assert_frame_equal(softdhn.predict("out/best.ckpt"), expected)
    softdhn_cli(
        "fit", "--config", "out/config.yaml", "--trainer.callbacks.patience", 7, "--out", "b"
    )
    assert "patience: 7" in Path("b/config.yaml").read_text()

    callbacks = "[{class_path: EarlyStopping, init_args: {monitor: val/w1}}]"
    plan = ["--datasets", folder, "--methods", "kl-mlp", "--splits", 1, *quick]
    softdhn_cli("benchmark", *plan, "--trainer.callbacks", callbacks, "--out", "compared")
    assert len(pd.read_csv("compared/results.csv")) == 1


@pytest.mark.parametrize("name", ["best", "last"])
def test_an_old_checkpoint_that_holds_the_parsers_objects_opens(name):
    shutil.copytree(Path(__file__).parents[1] / "released/1", ".", dirs_exist_ok=True)
    content = torch.load(f"{name}.ckpt")
    callback = Namespace(class_path="EarlyStopping", init_args=Namespace(monitor="val/w1"))
    content["softdhn"]["config"]["trainer"]["callbacks"] = [callback]
    torch.save(content, "parsed.ckpt")
    fits = [
        Fit.from_options({"data.dataset": "words"}, None, Path(f"{each}.ckpt"))
        for each in (name, "parsed")
    ]
    for fit in fits if name == "last" else []:
        fit.train()
    pd.testing.assert_frame_equal(*(fit.outcome().frame() for fit in fits))


def test_callback_and_logger_objects_work_beside_mlflow(store):
    keep, stop = ModelCheckpoint(monitor="val/w1"), EarlyStopping("val/w1", 9, patience=2)
    result = fitted(callbacks=[keep, stop], logger=CSVLogger("logs"))
    assert [path.name for path in Path("logs/lightning_logs").iterdir()] == ["version_0"]
    logged = pd.read_csv("logs/lightning_logs/version_0/metrics.csv")
    assert logged["train/loss"].count() == 3
    assert logged["test/w1"].max() == pytest.approx(result.metrics["test/w1"])
    assert len(store.get_metric_history(result.run_id, "val/w1")) == 3
    assert len(softdhn.predict(keep.best_model_path, DATASET)) == 90


def test_a_checkpoint_callback_alone_writes_in_the_fits_folder(store, tmp_path):
    fitted(callbacks=[{"class_path": "ModelCheckpoint", "init_args": {"save_top_k": -1}}])
    assert len(list(Path("out/checkpoints").iterdir())) == 4
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mlruns", "out"]


@pytest.mark.parametrize("as_object", [True, False])
def test_lightnings_own_mlflow_logger_records_its_own_run(store, as_object):
    named = {"class_path": "MLFlowLogger", "init_args": {"experiment_name": "mine"}}
    result = fitted(
        logger=MLFlowLogger("mine", tracking_uri=tracking_uri()) if as_object else named
    )
    (run,) = store.search_runs([store.get_experiment_by_name("mine").experiment_id])
    assert run.data.metrics["test/w1"] == pytest.approx(result.metrics["test/w1"])


def test_logger_true_adds_lightnings_default_and_false_records_nothing(store):
    assert fitted(logger=True).run_id
    assert [path.name for path in Path("lightning_logs").iterdir()] == ["version_0"]
    result = fitted(out=None, logger=False)
    assert (result.run_id, len(store.search_runs(["1"]))) == (None, 1)
    assert result.checkpoint.is_file()


@pytest.mark.parametrize("out", [None, "out"])
def test_a_fit_outlives_its_deleted_store(store, out):
    delete = LambdaCallback(on_train_epoch_start=lambda *_: shutil.rmtree("mlruns", True))
    with pytest.warns(SoftdhnWarning, match="MLflow did not record") as caught:
        result = fitted(out, callbacks=[delete])
    assert [each.category for each in caught].count(SoftdhnWarning) == 1
    pd.testing.assert_frame_equal(softdhn.predict(result.checkpoint, DATASET), result.predictions)


def test_the_command_does_not_point_to_a_run_that_was_lost(store, softdhn_cli, monkeypatch):
    monkeypatch.setattr(Fit, "train", lambda *_: shutil.rmtree("mlruns"))
    assert "softdhn ui" not in softdhn_cli("fit", "--method", "prior", "--out", "out")


def test_slurm_neither_blocks_one_process_nor_brings_a_leftover_checkpoint(monkeypatch):
    expected = trained(**{"trainer.max_epochs": 5}).evaluate("test")
    leftover = trained(**{"trainer.max_epochs": 1, "seed_everything": 9})
    leftover.trainer.save_checkpoint("hpc_ckpt_1.ckpt")
    for name, value in {"NTASKS": "4", "JOB_NAME": "job", "JOB_ID": "1", "PROCID": "0"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert trained(**{"trainer.max_epochs": 5}).evaluate("test") == expected


@pytest.mark.parametrize(("first", "then"), [("accuracy", "mse_x100"), ("w1", "accuracy")])
def test_resuming_with_another_monitor_keeps_the_epoch_that_an_unbroken_fit_keeps(first, then):
    wild = {"model.lr": 0.5}
    broken = trained(**wild, **{"model.monitor": first, "trainer.max_epochs": 20})
    saving = LambdaCallback(on_train_end=lambda trainer, _: trainer.save_checkpoint("last.ckpt"))
    Fit.from_options(broken.problem.settings.as_config(), DATASET).train([saving])
    later = {"model.monitor": then, "trainer.max_epochs": 25}
    resumed, unbroken = trained(Path("last.ckpt"), **later), trained(**wild, **later)
    assert resumed.history.best_epoch == unbroken.history.best_epoch < 20
    assert resumed.evaluate("test") == unbroken.evaluate("test")


@pytest.mark.parametrize("accumulate", [7, 50])
def test_gradients_accumulated_over_all_batches_are_the_full_batchs(accumulate):
    plain = {"model.dropout": 0, "model.weight_decay": 0.5, "trainer.max_epochs": 5}
    split = {"data.batch_size": 9, "trainer.accumulate_grad_batches": accumulate}
    fits = trained(**plain), trained(**plain, **split)
    torch.testing.assert_close(*(fit.module.state_dict() for fit in fits), atol=1e-4, rtol=0)
    losses = [[epoch["train/loss"] for epoch in fit.history.curves] for fit in fits]
    np.testing.assert_allclose(*losses, atol=1e-4)


def test_max_steps_or_max_time_alone_is_not_cut_short_by_the_default_epochs():
    assert len(trained(method="mix-dhn", **{"trainer.max_steps": 85}).history.curves) == 85
    timed = resolve({"trainer.max_time": "00:00:10:00"})
    assert timed.trainer == resolve({}, timed.as_config()).trainer
    assert timed.trainer == {"max_epochs": -1, "max_time": "00:00:10:00"}
    assert resolve({"trainer": {"max_steps": 900, "max_epochs": 7}}).trainer["max_epochs"] == 7


def test_a_macs_gpu_is_refused():
    strategy = SimpleNamespace(root_device=torch.device("mps"))
    with pytest.raises(softdhn.InputError, match="accelerator to cpu"):
        require_supported(SimpleNamespace(precision="32-true", strategy=strategy))


def test_with_cuda_mocked_its_cache_counts_as_free_and_its_random_state_is_restored(monkeypatch):
    restored = []
    answers = {"mem_get_info": (100, 999), "memory_reserved": 70, "memory_allocated": 20}
    answers |= {"is_initialized": True, "get_rng_state": torch.tensor([4])}
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(torch.cuda, "set_rng_state", restored.append)
    assert available_on(torch.device("cuda")) == 150
    History().load_state_dict(History().state_dict())
    assert restored == [4]


@pytest.mark.parametrize(
    ("method", "averaging"),
    [
        ("kl-dhn", WeightAveraging),
        ("kl-dhn", partial(StochasticWeightAveraging, 0.05, swa_epoch_start=3)),
        ("gin", partial(StochasticWeightAveraging, 0.05, swa_epoch_start=3)),  # batch normalisation
    ],
)
def test_averaged_weights_are_kept_and_scored_as_under_a_plain_trainer(method, averaging):
    given = {"method": method, "trainer.max_epochs": 6}
    fit = Fit.from_options(given, DATASET, trainer_objects={"callbacks": [averaging()]})
    fit.train()
    module, data = softdhn.HistogramModule(method), softdhn.HypergraphDataModule(DATASET)
    trainer = plain_trainer(6, callbacks=[averaging()])
    trainer.fit(module, data)
    (expected,) = trainer.test(module, data, verbose=False)
    assert fit.evaluate("test") == pytest.approx(expected, abs=1e-5)
    assert fit.evaluate("test") != trained(**given).evaluate("test")
    fit.save(Path("a.ckpt"))
    pd.testing.assert_frame_equal(softdhn.predict("a.ckpt", DATASET), fit.outcome().frame())


class StopAtSix(Callback):
    def on_train_epoch_start(self, trainer, _):
        trainer.should_stop = trainer.current_epoch == 5


@pytest.mark.parametrize(
    ("options", "is_restored"),
    [
        (
            "--trainer.callbacks+=EarlyStopping --trainer.callbacks.monitor=val/w1 "
            "--trainer.callbacks.min_delta=9 --trainer.callbacks.patience=5 "
            "--trainer.callbacks+=WeightAveraging",
            True,
        ),
        (
            f"--trainer.callbacks+={__name__}.StopAtSix --model.loss torch.nn.CrossEntropyLoss",
            False,
        ),
    ],
)
def test_the_suggested_command_resumes_with_the_callbacks(
    options, is_restored, softdhn_cli, refused, capsys, monkeypatch, folder, store
):
    fit = ["fit", "--data.dataset", "small", "--trainer.max_epochs", "30", *options.split()]
    softdhn_cli(*fit, "--out", "whole")
    with monkeypatch.context() as patch:
        patch.setattr("softdhn.training.callbacks.SAVE_EVERY_SECONDS", 0)
        interrupt = lambda _, trainer, __: trainer.current_epoch == 3 and raise_signal(SIGINT)  # noqa: E731
        patch.setattr(History, "on_train_epoch_start", interrupt)
        assert main([*fit, "--out", "broken"]) == 130
    command = shlex.split(capsys.readouterr().err.partition("continue with: softdhn")[2])
    assert ("--trainer.callbacks" not in command) == is_restored
    if not is_restored:
        assert "StopAtSix" in refused("fit", "--ckpt_path", "broken/last.ckpt")
    softdhn_cli(*command)
    softdhn_cli("test", "--ckpt_path", "broken/best.ckpt", "--out", "broken")
    assert metrics_in("broken") == metrics_in("whole")
    assert 3 < metrics_in("whole")["best_epoch"] <= 6


def test_a_fit_with_callback_objects_is_not_resumed_without_them():
    saving = LambdaCallback(on_train_end=lambda trainer, _: trainer.save_checkpoint("last.ckpt"))
    Fit.from_options(
        {"trainer.max_epochs": 1}, DATASET, trainer_objects={"callbacks": [saving]}
    ).train()
    with pytest.raises(softdhn.InputError, match="Give them again"):
        trained(Path("last.ckpt"))
    later = {"trainer.callbacks": [], "trainer.max_epochs": 2}
    assert len(trained(Path("last.ckpt"), **later).history.curves) == 2


def test_a_second_fit_in_a_folder_that_is_in_use_is_refused(store):
    def second(*_):
        with pytest.raises(softdhn.InputError, match="another run is writing in out"):
            fitted()

    first = fitted(callbacks=[LambdaCallback(on_train_epoch_end=second)])
    assert [run.info.run_id for run in store.search_runs(["1"])] == [first.run_id]
    assert [path.name for path in Path("out").glob(".*")] == [".softdhn-files.json"]
