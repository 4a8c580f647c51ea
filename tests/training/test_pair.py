"""The public LightningModule and LightningDataModule, under a plain Trainer."""

import json
import warnings
from functools import partial
from pathlib import Path

import lightning
import pandas as pd
import pytest
import torch
from lightning.pytorch.trainer.connectors.data_connector import warning_cache

import softdhn
from softdhn import HistogramModule, HypergraphDataModule, InputError
from softdhn.training.fit import Fit
from tests.manual import examples
from tests.processes import Process, ddp_on_loopback
from tests.samples import plain_trainer, small_frames

EXAMPLE, OWN_CLI = examples("lightning.md", "The Lightning pair")
(OWN_PARTS,) = examples("lightning.md", "Your own loss, optimiser or scheduler")
DATASET = softdhn.dataset_from_frames(**small_frames())
BINS = ["x", "y", "z"]


def example(method):
    return EXAMPLE.replace('"demo"', '"small"').replace("soft-dhn", method).replace("200", "12")


def trained(module, **options):
    (trainer := plain_trainer(**options)).fit(module, HypergraphDataModule(DATASET))
    trainer.save_checkpoint("a.ckpt")
    return trainer


def test_the_documented_lightning_cli_trains_cora(real_data, monkeypatch):
    command = OWN_CLI.split("# python ")[1].splitlines()[0]
    monkeypatch.setattr("sys.argv", [*command.split(), "--trainer.enable_progress_bar=false"])
    exec(OWN_CLI, {"__name__": "__main__"})

    (checkpoint,) = Path().rglob("*.ckpt")
    module = HistogramModule.load_from_checkpoint(checkpoint)
    (scores,) = plain_trainer().test(module, HypergraphDataModule("cora"))
    assert scores["test/mse_x100"] < 3.5 < 9 < scores["test/prior/mse_x100"]


def test_the_documented_layer_gets_gradients_from_the_loss():
    (code,) = examples("lightning.md", "The layer, the loss and the metrics in any model")
    exec(code, names := {})
    assert all(weight.grad is not None for weight in names["layer"].parameters())
    assert 0 < names["metrics"].compute()["val/w1"] < 4


@pytest.mark.parametrize("method", ["soft-dhn", "mix-dhn"])
def test_the_documented_example_gives_what_fit_gives(folder, method):
    warning_cache.clear()  # Lightning gives some warnings once in a process
    with warnings.catch_warnings(record=True, action="always") as caught:
        exec(example(method), names := {})
    assert [str(each.message) for each in caught if issubclass(each.category, UserWarning)] == []
    fit = Fit.from_options({"method": method, "model.lr": 0.02, "trainer.max_epochs": 12}, DATASET)
    fit.train()
    assert names["scores"] == pytest.approx(fit.evaluate("test"), abs=1e-5)
    pd.testing.assert_frame_equal(names["predictions"], fit.outcome().frame())

    logged = pd.read_csv("logs/lightning_logs/version_0/metrics.csv").groupby("epoch").first()
    curves = pd.DataFrame(fit.history.curves)
    assert logged[curves.columns][:12].to_numpy() == pytest.approx(curves.to_numpy(), abs=1e-4)
    assert (names["restored"].hparams.lr, names["restored"].hparams.method) == (0.02, method)
    (shares,) = plain_trainer().predict(names["restored"], HypergraphDataModule())
    assert shares.numpy() == pytest.approx(names["predictions"][BINS].to_numpy())


def test_the_documented_example_runs_on_two_processes(folder):
    script = example("mix-dhn").replace("lr=0.02", "lr=0.02, dropout=0")
    exec(script, alone := {})
    ending = "open(f'{trainer.global_rank}.json', 'w').write(__import__('json').dumps(scores))"
    Path("two.py").write_text(script.replace('"cpu",', '"cpu", devices=2,') + ending)
    meeting = ddp_on_loopback()
    with (
        Process("two.py", environment=meeting | {"LOCAL_RANK": "0"}) as first,
        Process("two.py", environment=meeting | {"LOCAL_RANK": "1"}) as second,
    ):
        first.wait_for_success()
        second.wait_for_success()
    assert json.loads(Path("0.json").read_text()) == pytest.approx(alone["scores"], abs=1e-3)


def test_early_stopping_stops():
    stopping = lightning.pytorch.callbacks.EarlyStopping("val/w1", min_delta=9, patience=2)
    assert trained(HistogramModule(), epochs=50, callbacks=[stopping]).current_epoch == 3


def test_the_documented_objects_are_used_and_predicting_needs_none_of_them():
    exec(OWN_PARTS.replace("cost(5", "cost(3").replace("=50", "=1"), names := {"softdhn": softdhn})
    trainer = trained(module := names["module"])
    (optimizer,) = trainer.optimizers
    assert (type(optimizer), optimizer.defaults["amsgrad"]) == (torch.optim.AdamW, True)
    assert optimizer.param_groups[0]["lr"] == pytest.approx(0.01 * 0.1**3)
    logits, target = torch.randn(4, 3), torch.eye(3)[[0, 1, 2, 0]]
    expected = softdhn.SinkhornLoss(softdhn.uniform_cost(3, 10), 0.5)(logits, target)
    assert module.loss(logits, target) == expected
    (shares,) = trainer.predict(module, trainer.datamodule)
    assert softdhn.predict("a.ckpt", DATASET)[BINS].to_numpy() == pytest.approx(shares.numpy())
    with pytest.raises(InputError, match=r"give model\.loss again"):
        trained(HistogramModule.load_from_checkpoint("a.ckpt"))


def test_class_paths_name_a_loss_an_optimiser_and_a_scheduler():
    module = HistogramModule(
        loss="torch.nn.CrossEntropyLoss",
        optimizer={"class_path": "torch.optim.SGD", "init_args": {"momentum": 0.9}},
        scheduler="torch.optim.lr_scheduler.ReduceLROnPlateau",
        lr=0.3,
    )
    defaults = trained(module).optimizers[0].defaults
    assert (defaults["lr"], defaults["momentum"], defaults["weight_decay"]) == (0.3, 0.9, 5e-4)
    # Cross-entropy is KL plus a constant.
    trained(kl := HistogramModule(**{**module.hparams, "loss": "kl"}))
    torch.testing.assert_close(kl.state_dict(), module.state_dict())
    assert (
        trained(HistogramModule.load_from_checkpoint("a.ckpt")).optimizers[0].defaults == defaults
    )


class Wide(softdhn.Network):
    def __init__(self, sizes, hidden=256):
        super().__init__()
        self.first = torch.nn.Parameter(torch.randn(sizes.vertex_features, hidden))
        self.second = torch.nn.Linear(hidden, sizes.bins)

    def forward(self, batch):
        return self.second((batch.vertex_features @ self.first).relu())


@pytest.mark.parametrize("form", ["class", "instance", "function"])
def test_a_network_of_ones_own_keeps_its_width_and_must_be_named_again(form):
    def network():
        sizes = HypergraphDataModule(DATASET).sizes
        return {"class": Wide, "instance": Wide(sizes), "function": partial(Wide)}[form]

    trainer = trained(module := HistogramModule("mix-dhn", network=network()))
    assert module.network.second.in_features == 256
    for load in (softdhn.load_model, HistogramModule.load_from_checkpoint):
        with pytest.raises(InputError, match="network"):
            load("a.ckpt")
    (shares,) = trainer.predict(module, trainer.datamodule)
    predicted = softdhn.load_model("a.ckpt", network=network()).predict(DATASET)
    assert predicted[BINS].to_numpy() == pytest.approx(shares.numpy())


def test_a_new_module_takes_everything_from_the_trainers_checkpoint():
    trained(HistogramModule("mix-dhn", hidden=5))
    frames = small_frames(seed=1)
    del frames["hyperedges"]["topic"]
    unlabelled = softdhn.dataset_from_frames(**frames)
    data = HypergraphDataModule(unlabelled)
    (shares,) = plain_trainer().predict(HistogramModule(), data, ckpt_path="a.ckpt")
    assert shares.numpy() == pytest.approx(softdhn.predict("a.ckpt", unlabelled)[BINS].to_numpy())
    (resumed := plain_trainer(5)).fit(
        HistogramModule("mix-dhn"), HypergraphDataModule(DATASET), ckpt_path="a.ckpt"
    )
    assert (resumed.global_step, resumed.model.hparams.hidden) == (5, 5)


@pytest.mark.parametrize("fits", [True, False])
def test_a_baseline_with_no_weights_is_scored_as_any_method_is(fits):
    module, data = HistogramModule("prior"), HypergraphDataModule(DATASET, val_size=0)
    if fits:
        plain_trainer(1).fit(module, data)
    (scores,) = plain_trainer().test(module, data, verbose=False)
    assert scores["test/mse_x100"] == pytest.approx(scores["test/prior/mse_x100"])


def test_lightnings_seed_decides_the_weights(monkeypatch):
    def weights(seed):
        monkeypatch.setenv("PL_GLOBAL_SEED", str(seed))
        trained(module := HistogramModule(), epochs=1)
        return module.network.bias.tolist(), module.network.own[0].tolist()

    assert weights(1) == weights(1) != weights(2)


def test_the_data_module_has_four_loaders_with_no_module_or_trainer():
    (data := HypergraphDataModule(DATASET, train_size=30, batch_size=20)).setup("fit")
    loaders = (
        getattr(data, f"{name}_dataloader")() for name in ("train", "val", "test", "predict")
    )
    assert [list(map(len, loader)) for loader in loaders] == [[15, 15], [14], [46], [90]]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: HistogramModule(lr="fast"), "model.lr"),
        (lambda: HypergraphDataModule(DATASET, split=-1), "data.split"),
        (lambda: trained(HistogramModule("gae")), "predicts links"),
        (lambda: trained(HistogramModule(), precision="bf16-true"), "precision must be"),
        (lambda: trained(HistogramModule(optimizer="torch.optim.Nothing")), "cannot import"),
        (
            lambda: trained(HistogramModule()).test(
                dataloaders=HypergraphDataModule().test_dataloader(), ckpt_path="a.ckpt"
            ),
            "other data",
        ),
        (lambda: plain_trainer().fit(HistogramModule(), [1]), "datamodule"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
