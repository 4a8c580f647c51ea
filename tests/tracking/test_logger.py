import shutil
from pathlib import Path

import lightning
import pytest
from lightning.pytorch.demos.boring_classes import BoringModel
from mlflow.exceptions import MlflowException

from softdhn.errors import SoftdhnWarning
from softdhn.tracking.runs import start_run


class Logging(BoringModel):
    def __init__(self, lr=0.1):
        super().__init__()
        self.save_hyperparameters()

    def on_train_epoch_end(self):
        self.log("train/loss", 10.0 * self.current_epoch)


def train(logger):
    quiet = {"enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(logger=logger, max_epochs=3, limit_train_batches=2, **quiet)
    trainer.fit(Logging())


def test_under_a_trainer_the_curves_go_by_epoch_in_one_batch(store, monkeypatch):
    logger = start_run("a fit", {})
    batches, log_batch = [], logger.client.log_batch

    def counted(run, **values):
        batches.extend(values)
        log_batch(run, **values)

    monkeypatch.setattr(logger.client, "log_batch", counted)
    train(logger)
    curve = store.get_metric_history(logger.id, "train/loss")
    assert [(point.step, point.value) for point in curve] == [(1, 0), (2, 10), (3, 20)]
    assert batches == ["params", "metrics"]
    run = store.get_run(logger.id)
    assert (run.info.status, run.data.params) == ("FINISHED", {"lr": "0.1"})


def test_in_a_block_the_run_outlasts_the_trainer(store):
    with pytest.raises(KeyboardInterrupt), start_run("a fit", {}) as logger:
        logger.log_hyperparams({"lr": "first"})
        train(logger)
        assert store.get_run(logger.id).info.status == "RUNNING"
        raise KeyboardInterrupt
    run = store.get_run(logger.id)
    assert (run.info.status, run.data.params) == ("KILLED", {"lr": "first"})


def test_a_deleted_store_gives_one_warning_at_the_end(store, capfd):
    with pytest.warns(SoftdhnWarning) as caught, start_run("a fit", {}) as logger:
        logger.log_hyperparams({"lr": 0.1})
        assert logger.is_recorded
        shutil.rmtree("mlruns")
        train(logger)
        logger.log_results({"test/w1": 1.0})
        assert not logger.is_recorded
    [message] = [str(each.message) for each in caught if each.category is SoftdhnWarning]
    assert (
        f"did not record the curves, scores, status of run {logger.id}: its file was moved"
        in message
    )
    assert "Traceback" not in capfd.readouterr().err


def test_a_store_that_comes_back_gets_everything(store, monkeypatch, recwarn):
    calls = []

    def down(*_, **__):
        calls.append(1)
        raise MlflowException("down")

    with start_run("a fit", {}) as logger:
        with monkeypatch.context() as patch:
            patch.setattr(logger.client._tracking_client, "log_batch", down)
            logger.log_curves([{"loss": 1.0}])
            logger.log_results({"test/w1": 2.0})
        assert calls == [1]  # a failed store is not asked again at once
    assert store.get_run(logger.id).data.metrics == {"loss": 1, "test/w1": 2}
    assert not [each for each in recwarn if each.category is SoftdhnWarning]


def test_a_write_that_the_store_rejects_holds_up_no_other(store):
    Path("note.txt").write_text("kept")
    with pytest.warns(SoftdhnWarning, match="the curves of"), start_run("a fit", {}) as logger:
        logger.log_curves([{"not * a name": 1.0}])
        logger.log_files([Path("note.txt")])
    assert (logger.local_folder / "note.txt").read_text() == "kept"
    assert store.get_run(logger.id).info.status == "FINISHED"
