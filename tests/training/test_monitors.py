"""Any score can stop a run or pick its epoch, and only those that are watched cost time."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch.callbacks import EarlyStopping, LambdaCallback, ModelCheckpoint
from scipy.special import rel_entr

import softdhn
from softdhn import HistogramModule, HypergraphDataModule, InputError
from softdhn.training.fit import Fit
from tests.files import metrics_in
from tests.models.problems.counts.samples import generated_ratings, rated
from tests.samples import plain_trainer, small_frames

DATASET = softdhn.dataset_from_frames(**small_frames())
WILD = {"model.lr": 0.5, "trainer.max_epochs": 12}  # so that scores rise and fall
HIGHER_IS_BETTER = ("cosine", "intersection", "accuracy", "average_precision")


def trained(given, dataset=DATASET, **objects):
    fit = Fit.from_options(given, dataset, trainer_objects=objects)
    fit.train()
    return fit


def curve(fit, name):
    return np.array([epoch[f"val/{name}"] for epoch in fit.history.curves])


@pytest.mark.parametrize(
    ("method", "learn_from", "name"),
    [
        *(("soft-dhn", "vertices", name) for name in ("loss", "kl", "cosine", "clark")),
        *(("kl-dhn", "hyperedges", name) for name in ("loss", "log_loss")),
        *(("kl-dhn", "counts", name) for name in ("loss", "rps")),
        *(("vgae", "vertices", name) for name in ("loss", "average_precision")),
    ],
)
def test_the_setting_and_a_checkpoint_callback_keep_the_best_epoch(method, learn_from, name):
    dataset = rated(generated_ratings()[0]) if learn_from == "counts" else DATASET
    keeping = {"class_path": "ModelCheckpoint", "init_args": {"monitor": f"val/{name}"}}
    given = WILD | {"method": method, "data.learn_from": learn_from}
    picked = trained(given | {"model.monitor": name}, dataset)
    watched = trained(given | {"trainer.callbacks": [keeping]}, dataset)

    scores = curve(picked, name)
    best = scores.argmax() if name in HIGHER_IS_BETTER else scores.argmin()
    assert picked.history.best_epoch == best + 1
    kept = torch.load(watched.trainer.checkpoint_callback.best_model_path)
    torch.testing.assert_close(kept["state_dict"], picked.module.state_dict())
    if learn_from != "hyperedges":  # whose final scores are of calibrated shares
        assert picked.evaluate("val")[f"val/{name}"] == pytest.approx(scores[best], rel=1e-5)


def test_the_loss_is_that_of_the_predictions_however_they_are_cut_into_batches(monkeypatch):
    chunks = [slice(0, 3), slice(3, None)]
    monkeypatch.setattr("softdhn.models.batching.Batcher.chunks", lambda *_: chunks)
    fit = trained({"method": "kl-dhn", "model.monitor": "val/loss", "trainer.max_epochs": 3})
    val = fit.problem.targets("val").rows
    predicted = fit.module.predictor.predict(val).numpy()
    expected = rel_entr(DATASET.labels[val], predicted).sum(1).mean()
    assert curve(fit, "loss").min() == pytest.approx(expected, rel=1e-5)


def test_with_counts_the_loss_is_that_of_each_held_out_observation():
    given = {"data.learn_from": "counts", "model.monitor": "loss", "trainer.max_epochs": 3}
    fit = trained(given | {"model.loss": "kl"}, rated(generated_ratings()[0]))
    counts = fit.problem.parts["val"].table.toarray()
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    predicted = fit.outcome().frame().iloc[:, 2:].to_numpy()
    expected = np.average(rel_entr(shares, predicted).sum(1), weights=counts.sum(1))
    assert curve(fit, "loss").min() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("name", ["loss", "chebyshev", "intersection"])
def test_early_stopping_waits_for_its_patience_after_the_best_epoch(name):
    stopping = {
        "class_path": "EarlyStopping",
        "init_args": {"monitor": f"val/{name}", "patience": 2},
    }
    fit = trained(WILD | {"trainer.max_epochs": 60, "trainer.callbacks": [stopping]})
    scores = curve(fit, name)
    best = scores.argmax() if name in HIGHER_IS_BETTER else scores.argmin()
    assert len(scores) == best + 3 < 60


def test_only_what_is_watched_is_computed_and_watching_changes_no_training():
    usual = trained(WILD | {"model.cost": [[0, 1, 3], [2, 0, 1], [1, 1, 0]]})
    assert list(usual.history.curves[0]) == ["train/loss", "val/mse_x100", "val/w1", "val/accuracy"]
    named = ModelCheckpoint(filename="{val/kl:.2f}", monitor="val/loss")
    watched = trained(usual.problem.settings.as_config(), callbacks=[named])
    assert watched.history.curves[0].keys() - usual.history.curves[0] == {"val/kl", "val/loss"}
    assert curve(watched, "w1").tolist() == curve(usual, "w1").tolist()


@pytest.mark.parametrize("kind", [EarlyStopping, ModelCheckpoint])
def test_a_callback_that_would_seek_the_worst_score_is_refused(kind):
    def fit(**mode):
        trainer = plain_trainer(1, callbacks=[kind(monitor="val/cosine", **mode)], **switches)
        trainer.fit(HistogramModule(), HypergraphDataModule(DATASET))
        return trainer

    switches = {"enable_checkpointing": True}
    with pytest.raises(InputError, match="lowest val/cosine, where higher is better"):
        fit()
    assert 0 < fit(mode="max").callback_metrics["val/cosine"] < 1


def test_resuming_refuses_a_monitor_that_the_earlier_epochs_lack():
    saving = LambdaCallback(on_train_end=lambda trainer, _: trainer.save_checkpoint("last.ckpt"))
    Fit.from_options({"trainer.max_epochs": 2}, DATASET).train([saving])
    later = {"model.monitor": "loss", "trainer.max_epochs": 4}
    with pytest.raises(InputError, match="not scored by val/loss"):
        Fit.from_options(later, DATASET, Path("last.ckpt")).train()


def test_the_commands_report_and_rank_by_any_metric_but_never_by_the_loss(softdhn_cli, folder):
    quick = ["--trainer.max_epochs", 3, "--trainer.logger", "false", "--model.monitor"]
    plan = ["--datasets", folder, "--methods", "kl-mlp", "soft-dhn", "--splits", 1]
    for monitor, main_metric in [("loss", "mse_x100"), ("total_variation", "total_variation")]:
        softdhn_cli("fit", "--data.dataset", folder, *quick, monitor, "--out", monitor)
        assert f"val/{monitor}" in metrics_in(monitor)
        softdhn_cli("test", "--ckpt_path", f"{monitor}/best.ckpt")
        softdhn_cli("benchmark", *plan, *quick, monitor, "--out", "compared")
        assert set(pd.read_csv("compared/results.csv")["main_metric"]) == {main_metric}


def test_an_unknown_monitor_is_answered_with_all_that_there_are(refused, folder):
    fit = ["fit", "--data.dataset", folder, "--trainer.logger", "false"]
    assert "Did you mean 'cosine'" in refused(*fit, "--model.monitor", "cosin")
    for kind in ("EarlyStopping", "ModelCheckpoint"):
        callback = [f"--trainer.callbacks+={kind}", "--trainer.callbacks.monitor=val_loss"]
        assert "Did you mean 'val/loss'" in refused(*fit, *callback)
