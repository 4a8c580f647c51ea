import shutil
import subprocess
from pathlib import Path

import lightning
import pytest
from lightning.pytorch.demos.boring_classes import BoringModel
from mlflow.exceptions import MlflowException

import softdhn
from softdhn.tracking.runs import start_run
from softdhn.utils.errors import SoftdhnWarning
from softdhn.version import __version__
from tests.samples import small_frames, write_folder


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


def test_a_name_that_the_store_refuses_loses_no_other(store):
    values = {"loss": 1.0, "time (s)": 2.0, "../up": 3.0}
    lost = pytest.warns(SoftdhnWarning, match="did not record the '../up' of run")
    with lost, start_run("a fit", {}) as logger:
        logger.log_hyperparams(values)
        logger.log_curves([values] * 5)
    run = store.get_run(logger.id)
    assert run.data.metrics == {"loss": 1, "time _s_": 2}
    assert run.data.params == {"loss": "1.0", "time _s_": "2.0"}
    assert len(store.get_metric_history(logger.id, "loss")) == 5
    assert run.info.status == "FINISHED"


def test_an_upload_that_keeps_failing_holds_up_nothing(store, monkeypatch):
    files = [Path("large.txt"), Path("small.txt")]
    for file in files:
        file.write_text("content")
    lost = pytest.warns(SoftdhnWarning, match="did not record the files of run")
    with lost, start_run("a fit", {}) as logger:
        upload = logger.client.log_artifact

        def limited(run, path):
            if "large" in path:
                raise MlflowException("413 Request Entity Too Large")
            upload(run, path)

        monkeypatch.setattr(logger.client, "log_artifact", limited)
        logger.log_files(files)
        logger.log_results({"test/w1": 2.0})
    run = store.get_run(logger.id)
    assert (run.info.status, run.data.metrics) == ("FINISHED", {"test/w1": 2})
    assert [path.name for path in logger.local_folder.iterdir()] == ["small.txt"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_run_has_our_version_and_the_users_commit(store):
    def git(*words):
        author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *author, *words], text=True).strip()

    def tags():
        with start_run("a fit", {}) as logger:
            return store.get_run(logger.id).data.tags

    Path("mine.py").write_text("")
    for words in (["init"], ["add", "mine.py"], ["commit", "-m", "Begin"]):
        git(*words)
    expected = {
        "softdhn.version": __version__,
        "mlflow.source.git.commit": git("rev-parse", "HEAD"),
        "mlflow.source.git.dirty": "false",
    }
    assert tags().items() >= expected.items()
    Path("mine.py").write_text("edited = True")
    assert tags()["mlflow.source.git.dirty"] == "true"


def test_a_run_is_named_for_the_network_loss_and_data_that_it_had(store):
    dataset = softdhn.dataset_from_frames(**small_frames(), name="mine")
    model = {"network": "mlp", "loss": "torch.nn.CrossEntropyLoss"}
    run = store.get_run(softdhn.fit(dataset, model=model, trainer={"max_epochs": 1}).run_id)
    assert run.info.run_name == "mlp with torch.nn.CrossEntropyLoss on mine, split 0"
    expected = {"method": "mlp with torch.nn.CrossEntropyLoss", "data.dataset": "mine"}
    assert run.data.params.items() >= (expected | {"preset": "soft-dhn"}).items()


def test_a_profiles_run_names_its_own_data(store):
    frames = small_frames()
    frames["hyperedges"].loc[30:, "topic"] = None
    softdhn.profile(write_folder(Path("papers"), frames), out="project")
    (run,) = store.search_runs(["1"])
    assert run.data.params["data.dataset"] == "papers"
