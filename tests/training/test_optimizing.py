"""`--optimizer` and `--lr_scheduler`, against a plain LightningCLI and PyTorch's own schedulers."""

import json
import shlex
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from lightning.pytorch.callbacks import LambdaCallback
from lightning.pytorch.cli import LightningCLI
from torch.optim.lr_scheduler import CosineAnnealingLR, CyclicLR, OneCycleLR

import softdhn
from softdhn import HistogramModule, HypergraphDataModule, InputError
from softdhn.cli import main
from softdhn.cli.lightning_cli import SoftdhnCLI
from softdhn.models.config import resolve
from softdhn.training.callbacks import OnTimer, save_resumable
from softdhn.training.fit import Fit
from softdhn.utils.errors import SoftdhnWarning
from tests.files import metrics_in
from tests.manual import examples
from tests.samples import plain_trainer, small_frames

DATASET = softdhn.dataset_from_frames(**small_frames())
BATCHES = 3  # in an epoch, with a batch size of 21


def halving(epoch):
    return 0.5**epoch


class Built(HistogramModule):
    """A plain LightningCLI makes its optimiser before a module has met the data."""

    def __init__(self):
        super().__init__(dropout=0)
        self.attach(HypergraphDataModule("small"))


def plain_cli(words, kind=LightningCLI, module=Built):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    return kind(
        module,
        HypergraphDataModule,
        args=["fit", *words],
        trainer_defaults={"accelerator": "cpu", **quiet},
        seed_everything_default=False,
        save_config_callback=None,
    )


def last_weights(words):
    cli = SoftdhnCLI("fit", [*words, "--model.dropout", "0"])
    fit = Fit(cli.model, cli.datamodule, cli.trainer, cli.options)
    fit.trainer.fit(fit.module, fit.data)
    return fit.module.state_dict()


def rates_of(given):
    """The learning rate of each step."""
    rates = []
    note = LambdaCallback(
        on_before_optimizer_step=lambda _, __, optimizer: rates.append(
            optimizer.param_groups[0]["lr"]
        )
    )
    Fit.from_options({"trainer.max_epochs": 4} | given, DATASET).train([note])
    return rates


def torch_rates(make, steps):
    optimizer = torch.optim.Adam([torch.zeros(1, requires_grad=True)], 0.01)
    scheduler = make(optimizer)
    rates = []
    for _ in range(steps):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    return rates


@pytest.mark.parametrize(
    "words",
    [
        "--optimizer AdamW --optimizer.init_args.betas [0.5,0.9] --optimizer.amsgrad=true",
        "--optimizer torch.optim.SGD --optimizer.momentum 0.9 --optimizer.nesterov true "
        "--lr_scheduler MultiStepLR --lr_scheduler.milestones [2] --lr_scheduler.milestones+=4 "
        "--data.batch_size 21",
        "--optimizer SGD --optimizer.momentum 0.5 --optimizer.dampening 0.1 --optimizer RMSprop",
        "--optimizer Adam --lr_scheduler ReduceLROnPlateau --lr_scheduler.monitor val/loss "
        "--lr_scheduler.patience 0 --lr_scheduler.threshold 0.2",
        f"--optimizer Adam --lr_scheduler LambdaLR --lr_scheduler.lr_lambda {__name__}.halving",
        "--optimizer SGD --lr_scheduler OneCycleLR --lr_scheduler.max_lr 0.5 "
        "--lr_scheduler.total_steps 6",
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_the_same_flags_or_config_train_as_under_a_plain_lightning_cli(words, folder, monkeypatch):
    monkeypatch.setattr("sys.argv", ["mine"])
    words = f"{words} --optimizer.lr 0.03 --optimizer.weight_decay 1e-3".split()
    shared = ["--data.dataset", "small", "--trainer.max_epochs", "6"]
    plain = plain_cli([*shared, *words])
    expected = plain.model.state_dict()
    torch.testing.assert_close(last_weights([*shared, *words]), expected, rtol=0, atol=0)

    dumped = yaml.safe_load(plain.parser.dump(plain.config, skip_unset=False))
    dumped = dumped.get("fit", dumped)
    config = {name: dumped.get(name) for name in ("optimizer", "lr_scheduler")}
    config["data"] = {"batch_size": dumped["data"].get("batch_size")}
    Path("plain.yaml").write_text(yaml.safe_dump(config))
    from_config = last_weights([*shared, "--config", "plain.yaml"])
    torch.testing.assert_close(from_config, expected, rtol=0, atol=0)


@pytest.mark.parametrize("words", ["", "--optimizer SGD --optimizer.lr 0.3"])
def test_a_lightning_cli_of_ones_own_takes_them_as_the_docs_show(words, folder, monkeypatch):
    monkeypatch.setattr("sys.argv", ["mine"])
    *_, code = examples("lightning.md", "The Lightning pair")
    exec(code, names := {"__name__": "mine"})
    shared = "--data.dataset small --trainer.max_epochs 2 --lr_scheduler ExponentialLR"
    shared += " --lr_scheduler.gamma 0.5"
    cli = plain_cli(f"{shared} {words}".split(), names["CLI"], HistogramModule)
    (optimizer,) = cli.trainer.optimizers
    kind, rate = (torch.optim.SGD, 0.3) if words else (torch.optim.Adam, 0.01)
    assert (type(optimizer), optimizer.param_groups[0]["lr"]) == (kind, rate / 4)


def test_they_are_our_settings_in_the_order_given(softdhn_cli):
    def model(words):
        return yaml.safe_load(softdhn_cli("fit", *words.split(), "--print_config"))["model"]

    ours = model(
        "--model.optimizer torch.optim.SGD --model.optimizer.init_args.momentum 0.9 --model.lr 0.2 "
        "--model.scheduler torch.optim.lr_scheduler.ConstantLR --model.scheduler_interval step"
    )
    Path("sgd.yaml").write_text("{class_path: SGD, init_args: {momentum: 0.9, lr: 0.2}}")
    Path("whole.yaml").write_text("optimizer: sgd.yaml\nmodel: {optimizer: null}")
    scheduler = "--lr_scheduler ConstantLR --lr_scheduler.interval step"
    for words in (
        "--model.lr 1 --optimizer sgd --optimizer.lr 0.2 --model.optimizer.momentum 0.9",
        "--optimizer.lr 1 --optimizer.momentum 0.9 --model.optimizer SGD --model.lr 0.2",
        "--optimizer sgd.yaml",
        "--config whole.yaml",
    ):
        assert model(f"{words} {scheduler}") == ours
    assert model("--optimizer SGD --optimizer null")["optimizer"] is None
    assert model("--optimizer.eps 0.1")["optimizer"]["class_path"] == "torch.optim.Adam"


@pytest.mark.parametrize(
    ("given", "make", "steps"),
    [
        ({"lr_scheduler": "OneCycleLR"}, partial(OneCycleLR, max_lr=0.01, total_steps=4), 4),
        (
            {"lr_scheduler": "OneCycleLR", "optimizer.lr": 0.3, "data.batch_size": 21},
            partial(OneCycleLR, max_lr=0.3, total_steps=12),
            12,
        ),
        (
            {
                "lr_scheduler": "OneCycleLR",
                "data.batch_size": 21,
                "trainer.accumulate_grad_batches": 2,
            },
            partial(OneCycleLR, max_lr=0.01, total_steps=8),
            8,
        ),
        (
            {
                "lr_scheduler": {"class_path": "CyclicLR", "max_lr": 0.1, "step_size_up": 2},
                "data.batch_size": 21,
            },
            partial(CyclicLR, base_lr=0.01, max_lr=0.1, step_size_up=2),
            12,
        ),
        (
            {
                "lr_scheduler": {"class_path": "CosineAnnealingLR", "T_max": 9, "interval": "step"},
                "data.batch_size": 21,
            },
            partial(CosineAnnealingLR, T_max=9),
            12,
        ),
    ],
)
def test_a_scheduler_steps_with_the_optimiser(given, make, steps):
    assert rates_of(given) == pytest.approx(torch_rates(make, steps))


@pytest.mark.parametrize("is_stored", [False, True])
def test_one_cycle_steps_each_epoch_on_request_or_in_a_config_from_before_the_setting(is_stored):
    given = {"lr_scheduler": "OneCycleLR", "data.batch_size": 21, "trainer.max_epochs": 4}
    if is_stored:
        given = resolve(given).as_config()
        del given["model"]["scheduler_interval"]
    else:
        given["lr_scheduler.interval"] = "epoch"
    by_epoch = torch_rates(partial(OneCycleLR, max_lr=0.01, total_steps=4), 4)
    assert rates_of(given) == pytest.approx([rate for rate in by_epoch for _ in range(BATCHES)])


def test_a_scheduler_given_as_an_object_steps_each_batch_under_a_plain_trainer():
    trainer = plain_trainer(2)
    module = HistogramModule(optimizer="AdamW", scheduler=OneCycleLR)
    trainer.fit(module, HypergraphDataModule(DATASET, batch_size=21))
    scheduler = trainer.lr_scheduler_configs[0].scheduler
    assert scheduler.last_epoch == scheduler.total_steps == 2 * BATCHES


@pytest.mark.parametrize(
    "scheduler",
    [
        {"class_path": "OneCycleLR", "anneal_strategy": "linear"},
        {"class_path": "CyclicLR", "max_lr": 0.1, "step_size_up": 4, "mode": "triangular2"},
        {"class_path": "MultiStepLR", "milestones": [2, 5]},
        {"class_path": "ReduceLROnPlateau", "patience": 1, "threshold": 0.9, "factor": 0.5},
    ],
)
def test_a_resumed_fit_ends_as_the_unbroken_one(scheduler, monkeypatch):
    def save(trainer):
        if trainer.current_epoch == 2:
            save_resumable(trainer, Path("last.ckpt"))

    monkeypatch.setattr("softdhn.training.callbacks.SAVE_EVERY_SECONDS", 0)
    given = {"optimizer": "AdamW", "optimizer.betas": [0.8, 0.9], "lr_scheduler": scheduler}
    given |= {"data.batch_size": 21, "trainer.max_epochs": 8}
    whole = Fit.from_options(given, DATASET)
    whole.train([OnTimer(save)])
    for again in ({}, given):
        resumed = Fit.from_options(again, DATASET, Path("last.ckpt"))
        resumed.train()
        assert resumed.history.curves == whole.history.curves
    if scheduler["class_path"] == "OneCycleLR":
        with pytest.raises(InputError, match="began for a run of 24 steps"):
            Fit.from_options({"trainer.max_epochs": 9}, DATASET, Path("last.ckpt")).train()


def test_the_saved_config_repeats_the_run(softdhn_cli, folder):
    words = "--data.dataset small --trainer.max_epochs 4 --trainer.logger false --optimizer AdamW"
    words += " --optimizer.lr 0.05 --lr_scheduler OneCycleLR --data.batch_size 21"
    softdhn_cli("fit", *words.split(), "--out", "first")
    softdhn_cli("fit", "--config", "first/config.yaml", "--out", "second")
    assert metrics_in("first") == metrics_in("second")


@pytest.mark.parametrize(
    "heading", ["`--optimizer` and `--lr_scheduler`", "Stopping a run and picking its epoch"]
)
def test_the_commands_of_the_manual_run(heading, softdhn_cli, folder, store):
    (commands,) = examples("lightning.md", heading, "sh")
    for command in commands.splitlines():
        quick = ["--data.dataset", folder, "--trainer.max_epochs", 2]
        printed = softdhn_cli(*shlex.split(command)[1:], *quick)
        assert ("kept epoch" in printed) == ("_config" not in command and ".help" not in command)


def test_benchmark_and_tune_take_them(softdhn_cli, folder):
    words = "--trainer.max_epochs 4 --trainer.logger false --optimizer.eps 0.001 --lr_scheduler"
    words += " ReduceLROnPlateau --lr_scheduler.monitor val/loss --lr_scheduler.patience 0"
    plan = "--datasets small --methods kl-mlp --splits 1 --optimizer AdamW RMSprop"
    softdhn_cli("benchmark", *plan.split(), *words.split(), "--out", "compared")
    results = pd.read_csv("compared/results.csv").set_index("model.optimizer")
    fit = "--data.dataset small --method kl-mlp --optimizer RMSprop --out one"
    softdhn_cli("fit", *fit.split(), *words.split())
    assert results["mse_x100"]["RMSprop"] == pytest.approx(metrics_in("one")["test/mse_x100"])
    assert results["mse_x100"].nunique() == 2

    space = {"optimizer.lr": [0.02, 0.04], "lr_scheduler.factor": [0.3], "optimizer": ["NAdam"]}
    sweep = {"method": "kl-mlp", "trials": 2, "redraws": 1, "space": space}
    Path("sweep.yaml").write_text(json.dumps(sweep))
    fixed = ["--data.dataset", "small", "--model.lr", 0.07]
    softdhn_cli("tune", "sweep.yaml", *fixed, *words.split(), "--out", "tuned")
    best = yaml.safe_load(Path("tuned/best.yaml").read_text())["model"]
    assert best["lr"] == 0.07
    assert best["optimizer"] == {"class_path": "torch.optim.NAdam", "init_args": {"eps": 0.001}}
    assert best["scheduler"]["init_args"] == {"monitor": "val/loss", "patience": 0, "factor": 0.3}


def test_a_rate_that_the_scheduler_overwrites_gets_a_warning():
    given = {"lr_scheduler": "OneCycleLR", "lr_scheduler.max_lr": 0.1, "optimizer.lr": 0.5}
    with pytest.warns(SoftdhnWarning, match="model.lr has no effect"):
        Fit.from_options(given, DATASET)


@pytest.mark.parametrize(
    ("saved", "given"),
    [
        ({"optimizer": "planted.Optimizer"}, {"optimizer.eps": 0.1}),
        ({"loss": "planted.Loss"}, {"model.loss.init_args.power": 2}),
        (
            {"scheduler": {"class_path": "LambdaLR", "init_args": {"lr_lambda": "planted.run"}}},
            {},
        ),
    ],
)
def test_nothing_that_a_checkpoint_names_is_imported(saved, given, monkeypatch, tmp_path):
    Path("planted.py").write_text("open('imported', 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    Fit.from_options({}, DATASET).save(Path("a.ckpt"))
    content = torch.load("a.ckpt")
    content["softdhn"]["config"]["model"] |= saved
    torch.save(content, "a.ckpt")
    with pytest.raises(InputError, match="a checkpoint imports nothing"):
        Fit.from_options(given, DATASET, Path("a.ckpt")).train()
    assert not Path("imported").exists()


def test_help_lists_the_classes_and_shows_the_arguments_of_one(capsys):
    for words, expected in {
        "--help": "--lr_scheduler CLASS",
        "--optimizer.help": "RMSprop",
        "--optimizer.help SGD": "--optimizer.nesterov",
        "--lr_scheduler.help=ReduceLROnPlateau": "--lr_scheduler.monitor",
    }.items():
        assert main(["fit", *words.split()]) == 0
        assert expected in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--optimizer AdamWW", "Did you mean 'AdamW'"),
        ("--optimizer 3", "model.optimizer cannot be 3"),
        ("--optimizer torch.nn.Linear", "cannot make model.optimizer"),
        ("--optimizer SGD --optimizer.momentun 0.9", "Did you mean 'momentum'"),
        ("--optimizer SGD --optimizer.nesterov maybe", "optimizer.nesterov"),
        ("--optimizer.lr fast", "model.lr cannot be fast"),
        ("--optimizer.init_args 3", "must hold"),
        ("--optimizer LBFGS --optimizer.weight_decay 0.1", "no effect"),
        ("--lr_scheduler StepLR", "step_size"),
        ("--lr_scheduler.gamma 0.5", "no class"),
        ("--lr_scheduler.interval step", "there is no scheduler"),
        ("--lr_scheduler ConstantLR --lr_scheduler.interval hour", "cannot be hour"),
        ("--lr_scheduler OneCycleLR --lr_scheduler.total_steps 5", "ends after 5 steps"),
        ("--lr_scheduler OneCycleLR --trainer.max_time 00:00:00:05", "its total_steps"),
        ("--lr_scheduler ReduceLROnPlateau --lr_scheduler.interval step", "each epoch"),
        ("--lr_scheduler ReduceLROnPlateau --lr_scheduler.monitor val_loss", "mean 'val/loss'"),
    ],
)
def test_a_mistake_gets_one_line(refused, folder, words, message):
    assert message in refused(
        "fit", "--data.dataset", folder, "--trainer.logger", "false", *words.split()
    )
