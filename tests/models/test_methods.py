"""A method of the user's own works wherever a preset does, and its results outlive its file."""

import json
import sys
from pathlib import Path

import lightning
import pandas as pd
import pytest
import torch
import yaml
from lightning.pytorch.cli import LightningCLI

import softdhn
from softdhn.models.config import resolve
from softdhn.models.methods import preset
from softdhn.models.problems.choosing import settings_for
from softdhn.utils.errors import SoftdhnWarning
from tests.samples import OWN_NETWORK, small_frames

MINE = {
    "name": "Two steps",
    "model": {"network": "own_networks.Linear", "loss": "kl", "hidden": 5, "options.scale": 3},
    "trainer": {"max_epochs": 4},
    "sweep": {"space": {"model.options.scale": [1, 3]}},
}


@pytest.fixture(autouse=True)
def files(folder, tmp_path, monkeypatch):
    Path("own_networks.py").write_text(OWN_NETWORK)
    Path("mine.yaml").write_text(yaml.safe_dump(MINE))
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("own_networks", None)


def score(out):
    return json.loads(Path(out, "metrics.json").read_text())["test/mse_x100"]


def test_it_fits_as_its_settings_would_and_outlives_its_file(softdhn_cli, refused, store):
    printed = softdhn_cli("fit", "--method", "mine.yaml", "--data.dataset", "small", "--out", "a")
    assert "Two steps" in printed
    (run,) = store.search_runs(["1"])
    assert run.data.params["method"] == "Two steps"
    spelled = softdhn.fit("small", model=MINE["model"], trainer=MINE["trainer"])
    assert score("a") == spelled.metrics["test/mse_x100"]

    assert "give it as --method" in refused("fit", "--config", "mine.yaml")
    test = ["test", "--ckpt_path", "a/best.ckpt"]
    assert "name it too" in refused(*test)
    assert f"{score('a'):.4f}" in softdhn_cli(*test, "--method", "mine.yaml")
    assert "method is Two steps, not kl-dhn" in refused(*test, "--method", "kl-dhn")

    Path("mine.yaml").unlink()
    assert "Two steps" in softdhn_cli(*test, "--model.network", "own_networks.Linear")
    assert "warning" not in softdhn_cli("fit", "--config", "a/config.yaml", "--out", "b")
    assert score("b") == score("a")
    assert softdhn.fit("small", "a/config.yaml").metrics["test/mse_x100"] == score("a")
    network = "own_networks.Linear"
    module = softdhn.HistogramModule.load_from_checkpoint("a/best.ckpt", network=network)
    assert (module.hparams.method, module.network.scale) == ("Two steps", 3)


def test_the_lightning_pair_reads_the_file_once():
    arguments = ["--model.method", "mine.yaml", "--model.lr=0.2", "--trainer.logger=false"]
    pair = softdhn.HistogramModule, softdhn.HypergraphDataModule
    modules = [
        softdhn.HistogramModule(Path("mine.yaml"), lr=0.2),
        softdhn.HistogramModule(MINE, lr=0.2),
        LightningCLI(*pair, args=arguments, run=False, seed_everything_default=False).model,
    ]
    Path("mine.yaml").unlink()
    for module in modules:
        trainer = lightning.Trainer(max_epochs=1, accelerator="cpu", barebones=True)
        trainer.fit(module, softdhn.HypergraphDataModule("small"))
        assert (module.hparams.method, module.hparams.lr) == ("Two steps", 0.2)
        assert (module.network.scale, module.network.first.shape[1]) == (3, 5)


def test_it_lies_between_its_preset_and_the_given_options():
    mine = {"name": "mine", "method": "mix-dhn", "model": {"lr": 0.5, "options.components": 2}}
    settings = resolve({"method": mine, "model.dropout": 0.1})
    like = {"method": "mix-dhn", "model": mine["model"] | {"dropout": 0.1}}
    assert settings.as_config() == resolve(like).as_config() | {"method": "mine"}
    assert "components" not in resolve({"method": mine, "model.network": "dhn"}).model.options
    assert resolve({"method": "mine.yaml", "trainer.max_steps": 9}).trainer["max_epochs"] == -1


def test_its_task_is_not_replaced_by_the_datasets_default():
    frames = small_frames()
    frames["hyperedges"].loc[50:, "topic"] = None
    dataset = softdhn.dataset_from_frames(**frames)
    mine = {"name": "mine", "data.learn_from": "vertices"}
    assert settings_for({}, dataset).data.learn_from == "hyperedges"
    assert settings_for({"method": mine}, dataset).data.learn_from == "vertices"


def test_its_unused_setting_warns_and_its_presets_is_silent(recwarn):
    quick = {"max_epochs": 1, "logger": False}
    softdhn.fit("small", {"name": "mine", "method": "mix-dhn"}, trainer=quick)
    assert not [each for each in recwarn if each.category is SoftdhnWarning]
    copied = preset("mix-dhn") | {"name": "mine"}
    with pytest.warns(SoftdhnWarning, match="the method's model.epsilon has no effect"):
        softdhn.fit("small", copied, trainer=quick)
    with pytest.raises(softdhn.InputError, match=r"model\.epsilon would have no effect"):
        softdhn.fit("small", copied, model={"epsilon": 2}, trainer=quick)


def test_a_class_with_no_path_takes_settings_and_may_move_to_a_module():
    namespace = {"__name__": "a_notebook"}
    exec(OWN_NETWORK, namespace)
    model = {"network": namespace["Linear"], "hidden": 3, "options": {"scale": 2}}
    model |= {"loss": softdhn.SinkhornLoss, "optimizer": torch.optim.SGD}
    result = softdhn.fit("small", model=model, trainer={"max_epochs": 2, "logger": False}, out="a")
    assert yaml.safe_load(Path("a/config.yaml").read_text())["model"]["loss"] == "sinkhorn"
    for network in (namespace["Linear"], "own_networks.Linear"):
        predicted = softdhn.load_model(result.checkpoint, network=network).predict()
        pd.testing.assert_frame_equal(predicted, result.predictions)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: kl-dhn", "is the name of a preset"),
        ("name: 7", "`name` must be text"),
        ("name: ''", "`name` must be text"),
        ("{name: a, method: kl-dnh}", "Did you mean 'kl-dhn'"),
        ("{name: a, method: bad.yaml}", "the preset that it starts from"),
        ("{name: a, model: {rate: 1}}", "bad.yaml: unknown option 'model.rate'"),
        ("{name: a, space: {model.lr: [1]}}", "go under `sweep`"),
        ("{name: a, trainer: {epochs: 1}}", "epochs"),
        ("{name: a, trainer: {check_val_every_n_epoch: 0}}", "at least 1"),
        ("[a]", "`name: value` lines"),
    ],
)
def test_a_mistake_in_it_is_explained(refused, text, message):
    Path("bad.yaml").write_text(text)
    assert message in refused("fit", "--method", "bad.yaml", "--data.dataset", "small")
