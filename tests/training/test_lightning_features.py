"""The parts of Lightning that reach into a module: they must find what they expect."""

import math
import pickle
from pathlib import Path

import pandas as pd
import pytest
import torch
from lightning import LightningModule
from lightning.pytorch.callbacks import EMAWeightAveraging, StochasticWeightAveraging
from lightning.pytorch.cli import LightningCLI
from lightning.pytorch.tuner import Tuner
from torch.nn.functional import cross_entropy

import softdhn
from softdhn import HistogramModule, HypergraphDataModule, InputError
from softdhn.models.settings import DataOptions, DataSettings, ModelOptions, ModelSettings
from softdhn.training.fit import Fit
from tests.models.problems.counts.samples import generated_ratings, rated
from tests.processes import ddp_on_loopback
from tests.samples import plain_trainer, small_frames

DATASET = softdhn.dataset_from_frames(**small_frames())


def data():
    return HypergraphDataModule(DATASET)


def trained(module, epochs=3, ckpt_path=None, **options):
    (trainer := plain_trainer(epochs, **options)).fit(module, data(), ckpt_path=ckpt_path)
    return trainer


def test_forked_processes_hand_the_trained_model_back(monkeypatch):
    for name, value in ddp_on_loopback().items():
        monkeypatch.setenv(name, value)
    alone, shared = HistogramModule(dropout=0), HistogramModule(dropout=0)
    trained(alone)
    trained(shared, strategy="ddp_fork", devices=2)
    torch.testing.assert_close(shared.state_dict(), alone.state_dict(), atol=1e-4, rtol=0)


def test_weight_averaging_averages_the_weights():
    trained(first := HistogramModule(), 1)
    trained(second := HistogramModule(), 2)
    trained(HistogramModule(), 2, callbacks=[EMAWeightAveraging(decay=0.5)]).save_checkpoint(
        "a.ckpt"
    )
    averaged = HistogramModule.load_from_checkpoint("a.ckpt").network.own[0]
    torch.testing.assert_close(averaged, (first.network.own[0] + second.network.own[0]) / 2)

    swa = StochasticWeightAveraging(0.01, swa_epoch_start=2)
    Fit.from_options(
        {"trainer.max_epochs": 4}, DATASET, trainer_objects={"callbacks": [swa]}
    ).train()
    assert swa.n_averaged == 3


def test_a_trained_pair_survives_pickling():
    trainer = trained(module := HistogramModule("mix-dhn"))
    copies = pickle.loads(pickle.dumps((module, trainer.datamodule)))
    assert plain_trainer().test(*copies) == trainer.test(module, trainer.datamodule)


def test_validating_first_changes_no_training():
    plain_trainer().validate(module := HistogramModule(), shared := data())
    assert module.network.dropout.training
    plain_trainer().fit(module, shared)
    trained(expected := HistogramModule())
    torch.testing.assert_close(module.state_dict(), expected.state_dict())


def test_the_rate_that_the_tuner_finds_is_used_and_saved():
    trainer, module, shared = plain_trainer(40), HistogramModule(), data()
    found = (
        Tuner(trainer)
        .lr_find(module, datamodule=shared, num_training=30, early_stop_threshold=None)
        .suggestion()
    )
    trainer.fit(module, shared)
    trainer.save_checkpoint("a.ckpt")
    assert trainer.optimizers[0].param_groups[0]["lr"] == found != 0.01
    assert HistogramModule.load_from_checkpoint("a.ckpt").hparams.lr == found


def test_a_plateau_of_accuracy_is_one_that_stops_rising():
    module = HistogramModule(
        monitor="accuracy", scheduler=torch.optim.lr_scheduler.ReduceLROnPlateau
    )
    (schedule,) = trained(module, check_val_every_n_epoch=2).lr_scheduler_configs
    assert schedule.scheduler.mode == "max"


class Subclass(HistogramModule):
    def __init__(self, decay, lr=0.03):
        super().__init__("kl-dhn", lr=lr)
        self.save_hyperparameters()

    def configure_optimizers(self):
        return torch.optim.AdamW(
            self.parameters(), self.hparams.lr, weight_decay=self.hparams.decay
        )


def test_a_subclass_keeps_its_arguments_and_its_optimiser():
    trained(Subclass(0.25, lr=0.07)).save_checkpoint("a.ckpt")
    module = Subclass.load_from_checkpoint("a.ckpt")
    (group,) = trained(module, 4, "a.ckpt").optimizers[0].param_groups
    assert (module.hparams.lr, group["lr"], group["weight_decay"]) == (0.07, 0.07, 0.25)


def test_resuming_never_swaps_a_loss_of_ones_own_for_the_presets():
    trained(HistogramModule(loss=torch.nn.functional.cross_entropy)).save_checkpoint("a.ckpt")
    with pytest.raises(InputError, match=r"give model\.loss again"):
        trained(HistogramModule(), 4, "a.ckpt")


def test_a_lightning_cli_of_ones_own_fits_and_tests(folder, monkeypatch, tmp_path):
    monkeypatch.setattr("sys.argv", ["mine"])

    def run(words):
        defaults = {"accelerator": "cpu", "enable_progress_bar": False, "max_epochs": 2}
        pair = HistogramModule, HypergraphDataModule
        return LightningCLI(
            *pair, args=words.split(), trainer_defaults=defaults, seed_everything_default=False
        )

    fit = run("fit --model.method mix-dhn --model.lr 0.05 --data.dataset small --data.split 2")
    assert (fit.model.problem.settings.model.lr, fit.model.problem.settings.data.split) == (0.05, 2)
    (expected,) = fit.trainer.test(fit.model, fit.datamodule)
    test = run(f"test --ckpt_path {next(tmp_path.rglob('*.ckpt'))}")
    assert test.model.scores == pytest.approx(expected, abs=1e-5)


class Reversed(HistogramModule):
    def forward(self, batch):
        return super().forward(batch).flip(1)


@pytest.mark.parametrize("learn_from", ["vertices", "hyperedges", "counts"])
def test_a_subclasss_forward_decides_the_scores_and_the_predictions(learn_from):
    dataset = rated(generated_ratings()[0]) if learn_from == "counts" else DATASET
    shared = HypergraphDataModule(dataset, learn_from=learn_from)
    module = Reversed("kl-dhn", lr=0.1)
    trainer = plain_trainer(30)
    trainer.fit(module, shared)
    (scores,) = trainer.test(module, shared, verbose=False)
    (shares,) = trainer.predict(module, shared)
    if learn_from == "vertices":
        test = shared.problem.split.test
        error = 100 * (shares.numpy() - dataset.labels)[test] ** 2
        assert scores["test/mse_x100"] == pytest.approx(error.mean())
    if learn_from != "counts":  # where the regression does nearly all
        assert scores["test/mse_x100"] < 0.7 * scores["test/prior/mse_x100"]

    trainer.save_checkpoint("a.ckpt")
    (again,) = plain_trainer().predict(Reversed.load_from_checkpoint("a.ckpt"), shared)
    torch.testing.assert_close(again, shares)
    for load in (softdhn.load_model, HistogramModule.load_from_checkpoint):
        with pytest.raises(InputError, match="trained by Reversed, whose `forward`"):
            load("a.ckpt")


def test_a_forward_that_differs_in_training_alone_leaves_an_ordinary_checkpoint():
    class Noisy(HistogramModule):
        def forward(self, batch):
            logits = super().forward(batch)
            return logits + torch.randn_like(logits) if self.training else logits

    trainer = trained(module := Noisy())
    trainer.save_checkpoint("a.ckpt")
    (shares,) = trainer.predict(module, trainer.datamodule)
    assert softdhn.predict("a.ckpt", DATASET).iloc[:, 2:].to_numpy() == pytest.approx(
        shares.numpy()
    )


def test_the_state_dict_holds_only_the_weights():
    trained(module := HistogramModule())
    assert list(module.state_dict()) == [f"network.{name}" for name in module.network.state_dict()]


@pytest.mark.parametrize(
    ("method", "learn_from"),
    [
        ("soft-dhn", "vertices"),
        ("mix-dhn", "vertices"),
        ("mix-dhn", "hyperedges"),
        ("mix-dhn", "counts"),
        ("otr-mlp", "vertices"),
        ("gae", "vertices"),
    ],
)
def test_another_precision_gives_nearly_the_same_fit(method, learn_from):
    dataset = rated(generated_ratings()[0]) if learn_from == "counts" else DATASET

    def fitted(**trainer):
        options = {"method": method, "data.learn_from": learn_from}
        trainer |= {"max_epochs": 5, "gradient_clip_val": 5.0}
        fit = Fit.from_options(options | {"trainer": trainer}, dataset)
        fit.train()
        return fit

    usual = fitted()
    monitor = f"test/{usual.problem.monitor}"
    expected = usual.evaluate("test")[monitor]
    for precision, tolerance in [("64-true", 1e-3), ("bf16-mixed", 0.05)]:
        other = fitted(precision=precision)
        assert other.history.curves != usual.history.curves
        scores, outcome = other.results()
        assert scores[monitor] == pytest.approx(expected, rel=tolerance, abs=0.005), precision
        other.save(Path("a.ckpt"))
        if method != "gae":
            predicted = softdhn.predict("a.ckpt", dataset)
            pd.testing.assert_frame_equal(predicted, outcome.frame(), atol=1e-4, check_dtype=False)
            (shares,) = plain_trainer(precision=precision).predict(other.module, other.data)
            assert shares.numpy() == pytest.approx(predicted.iloc[:, 2:].to_numpy(), abs=1e-4)


def test_two_modules_may_take_turns_with_one_data_module():
    shared = data()
    first, second = HistogramModule("mix-dhn"), HistogramModule("kl-hgnn")
    plain_trainer().fit(first, shared)
    (expected,) = plain_trainer().test(first, shared, verbose=False)
    plain_trainer().fit(second, shared)
    assert plain_trainer().test(first, shared, verbose=False) == [pytest.approx(expected)]


def test_the_data_module_serves_a_lightning_module_of_ones_own():
    class Own(LightningModule):
        def __init__(self, sizes):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.zeros(sizes.vertex_features, sizes.bins))

        def training_step(self, batch, _):
            logits = batch.inputs.vertex_features @ self.weight
            self.last = cross_entropy(logits[batch.positions], batch.labels)
            return self.last

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), 0.5)

    shared = data()
    plain_trainer(30).fit(module := Own(shared.sizes), shared)
    assert module.last < 0.8 * math.log(3)


def test_the_keywords_of_the_pair_are_the_settings():
    assert list(ModelOptions.__annotations__) == list(ModelSettings.__annotations__)
    assert ["dataset", *DataOptions.__annotations__] == list(DataSettings.__annotations__)


def test_null_in_a_config_clears_a_presets_value_and_none_in_python_does_not():
    cleared = Fit.from_options({"method": "mix-dhn", "data.text_weighting": None}, DATASET)
    assert cleared.problem.settings.data.text_weighting is None
    module = HistogramModule("mix-dhn")
    module.attach(HypergraphDataModule(DATASET, text_weighting=None))
    assert module.problem.settings.data.text_weighting == "tfidf"
