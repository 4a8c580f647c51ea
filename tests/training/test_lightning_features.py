"""The parts of Lightning that reach into a module: they must find what they expect."""

import pickle
import socket

import pytest
import torch
from lightning.pytorch.callbacks import EMAWeightAveraging, StochasticWeightAveraging
from lightning.pytorch.cli import LightningCLI
from lightning.pytorch.tuner import Tuner

import softdhn
from softdhn import HistogramModule, HypergraphDataModule, InputError
from softdhn.training.fit import Fit
from tests.samples import plain_trainer, small_frames

DATASET = softdhn.dataset_from_frames(**small_frames())


def data():
    return HypergraphDataModule(DATASET)


def trained(module, epochs=3, ckpt_path=None, **options):
    (trainer := plain_trainer(epochs, **options)).fit(module, data(), ckpt_path=ckpt_path)
    return trainer


def test_forked_processes_hand_the_trained_model_back(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
    for name in ("MASTER_PORT", "MASTER_ADDR"):  # Lightning sets them, and they must not stay
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)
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
    Fit({"trainer.max_epochs": 4}, DATASET, trainer_objects={"callbacks": [swa]}).train()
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
