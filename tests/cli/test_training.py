import errno
import io
import json
import os
import re
import shutil
import signal
from pathlib import Path

import jsonargparse
import pandas as pd
import pytest
import torch
import yaml
from lightning.pytorch.cli import LightningCLI

import softdhn
from softdhn.cli import main
from tests.files import metrics_in
from tests.processes import softdhn_process
from tests.samples import small_frames, with_label_table, write_folder

ARTEFACTS = ["best.ckpt", "config.yaml", "metrics.json", "predictions.csv", "predictions.parquet"]
ARTEFACTS += ["report.html"]


@pytest.fixture
def fit(softdhn_cli, folder, store):
    def run(*options, out="out"):
        common = ["--data.dataset", folder.name, "--trainer.max_epochs", 8, "--out", out]
        return softdhn_cli("fit", *common, *options)

    return run


def same_predictions(*folders):
    return len({Path(folder, "predictions.csv").read_text() for folder in folders}) == 1


def test_fit_prints_writes_and_tracks(fit, store):
    printed = fit("--method", "kl-dhn", "--model.lr", "2e-2")
    scores = metrics_in("out")
    assert f"{scores['test/mse_x100']:.4f}" in printed
    assert f"{scores['test/prior/mse_x100']:.4f}" in printed
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == ARTEFACTS
    predictions = pd.read_csv("out/predictions.csv")
    assert predictions.columns.tolist() == ["vertex", "split", "x", "y", "z"]
    assert predictions["split"].value_counts().to_dict() == {"train": 63, "val": 14, "test": 13}

    (run,) = store.search_runs(["1"])
    assert (run.data.params["model.loss"], run.data.params["model.lr"]) == ("kl", "0.02")
    assert run.data.metrics["test/mse_x100"] == scores["test/mse_x100"]
    curve = store.get_metric_history(run.info.run_id, "val/mse_x100")
    assert sorted(point.step for point in curve) == list(range(1, 9))
    fingerprint = run.inputs.dataset_inputs[0].dataset.digest
    assert fingerprint == torch.load("out/best.ckpt", weights_only=True)["softdhn"]["fingerprint"]
    assert [item.path for item in store.list_artifacts(run.info.run_id)] == ARTEFACTS


def test_the_saved_config_repeats_the_run_and_nothing_strays(fit, softdhn_cli, store, tmp_path):
    fit("--method", "soft-hgnn", "--data.split", 2, "--model.options.layers", 3)
    softdhn_cli("fit", "--config", "out/config.yaml")
    latest, _ = store.search_runs(["1"])
    assert same_predictions("out", latest.info.artifact_uri)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mlruns", "out", "small"]


def test_flags_beat_the_config_which_beats_the_method(softdhn_cli):
    Path("mine.yaml").write_text("model: {lr: 0.5, hidden: 4, options: {hops: 1}}")
    options = ["--model.hidden", 8, "--model.options.gnn", "sgc", "--method", "kl-dhn"]
    model = yaml.safe_load(softdhn_cli("fit", "--config", "mine.yaml", *options, "--print_config"))[
        "model"
    ]
    assert (model["loss"], model["lr"], model["hidden"]) == ("kl", 0.5, 8)
    assert (model["options"]["hops"], model["options"]["gnn"]) == (1, "sgc")


@pytest.mark.parametrize(
    "words",
    [
        ["--config", "-"],
        ["--conf", "in/a: b.yaml"],
        ["-cin/a: b.yaml"],
        ["--config={model.lr: 5e-1}"],
    ],
)
def test_a_config_comes_in_every_form_that_lightning_takes(softdhn_cli, monkeypatch, words):
    Path("in").mkdir()
    Path("in/a: b.yaml").write_text("model: part.yaml")
    Path("in/part.yaml").write_text("lr: 5e-1")
    monkeypatch.setattr("sys.stdin", io.StringIO("model: {lr: 0.5}"))
    assert "lr: 0.5\n" in softdhn_cli("fit", *words, "--print_config")


def test_a_class_and_its_arguments_may_stand_apart(softdhn_cli):
    words = "--trainer.callbacks+=EarlyStopping --model.optimizer torch.optim.SGD"
    words += " --trainer.callbacks.monitor=val/w1 --model.optimizer.init_args.momentum 9e-1"
    config = yaml.safe_load(softdhn_cli("fit", *words.split(), "--print_config"))
    assert config["trainer"]["callbacks"][0]["init_args"] == {"monitor": "val/w1"}
    assert config["model"]["optimizer"] == {
        "class_path": "torch.optim.SGD",
        "init_args": {"momentum": 0.9},
    }


def test_a_method_that_its_config_contradicts_is_refused(fit, softdhn_cli, refused):
    fit("--trainer.limit_test_batches", 0, "--trainer.limit_predict_batches", 0)
    before = metrics_in("out")
    said = refused("fit", "--config", "out/config.yaml", "--method", "kl-mlp")
    assert "method is soft-dhn, and --method is kl-mlp" in said
    softdhn_cli("test", "--ckpt_path", "out/best.ckpt", "--out", "out")
    assert metrics_in("out") == before


def test_a_checkpoint_alone_gives_the_same_numbers_elsewhere(fit, softdhn_cli, tmp_path):
    fit("--data.split", 3, "--data.train_size", 30, "--model.hidden", 5)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    shutil.copy("out/best.ckpt", elsewhere)
    os.chdir(elsewhere)
    for command in ("test", "validate", "predict"):
        softdhn_cli(command, "--ckpt_path", "best.ckpt", "--out", command)
    assert (metrics_in("test") | metrics_in("validate")).items() <= metrics_in("../out").items()
    assert same_predictions("predict", "../out")
    assert len(list(elsewhere.iterdir())) == 4


def test_text_stays_text_in_the_predictions(softdhn_cli, store, tmp_path):
    renamed = {"a0": "=1+1", "a1": "007", "a2": "NA", "a3": "Müller, J.", "a4": "@x", "x": "=x"}
    frames = {name: frame.replace(renamed) for name, frame in small_frames().items()}
    write_folder(tmp_path / "[b]", frames)
    assert "[b], split 0" in softdhn_cli(
        "fit", "--data.dataset", "./[b]", "--trainer.max_epochs", 1, "--out", "out"
    )
    csv = pd.read_csv("out/predictions.csv", dtype=str, na_filter=False)
    assert {"'=1+1", "007", "NA", "Müller, J.", "'@x", "'=x"} <= {*csv["vertex"], *csv}
    parquet = pd.read_parquet("out/predictions.parquet")
    assert set(renamed.values()) <= {*parquet["vertex"], *parquet}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_an_interrupted_fit_continues_to_the_same_result(fit, softdhn_cli, folder, stop):
    options = ["--data.dataset", folder, "--trainer.max_epochs", "1000000", "--out", "broken"]
    with softdhn_process("fit", *options) as process:
        process.wait_until(Path("broken/last.ckpt").exists)
        process.send_signal(stop)
        result = process.result()
    if stop == signal.SIGINT:
        assert result.returncode == 130
        advice = f"fit --out broken --ckpt_path {Path.cwd()}/broken/last.ckpt\n"
        assert result.stderr.endswith(advice)
        assert result.stderr.count("\n") == 1
    epochs = ["--trainer.max_epochs", torch.load("broken/last.ckpt")["epoch"] + 10]
    softdhn_cli("fit", "--out", "broken", "--ckpt_path", "broken/last.ckpt", *epochs)
    fit(*epochs)
    assert metrics_in("broken") == metrics_in("out")


class Planted:
    def __reduce__(self):
        return os.mkdir, ("executed",)


def test_bad_checkpoints_are_refused(fit, refused, tmp_path):
    fit()
    whole = Path("out/best.ckpt").read_bytes()
    content = torch.load("out/best.ckpt")
    Path("cut.ckpt").write_bytes(whole[: len(whole) // 2])
    torch.save({"softdhn": Planted()}, "planted.ckpt")
    torch.save({"state_dict": {}}, "foreign.ckpt")
    torch.save(content | {"softdhn": content["softdhn"] | {"format": 99}}, "later.ckpt")
    expected = {"cut": "whole", "planted": "plain values", "foreign": "not written", "later": "99"}
    for name, message in (expected | {"absent": "no checkpoint"}).items():
        assert message in refused("test", "--ckpt_path", f"{name}.ckpt")
    assert not Path("executed").exists()

    frames = with_label_table(small_frames())
    write_folder(
        tmp_path / "other", frames | {"labels": frames["labels"].rename(columns={"z": "w"})}
    )
    best = ["--ckpt_path", "out/best.ckpt"]
    assert "x, y, z, but other has x, y, w" in refused("predict", *best, "--data.dataset", "other")
    assert "do not fit" in refused("test", *best, "--model.hidden", 3)
    assert "another split" in refused("fit", *best, "--data.split", 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fitt", "fitt"),
        ("fit --method softdhn", "Did you mean 'soft-dhn'"),
        ("fit --model.eta 1", "model.eta must be above 1; got 1"),
        ("fit --model.epsilon 0", "model.epsilon"),
        ("fit --model.lr fast", "fast"),
        ("fit --model.lr .nan", "model.lr"),
        ("fit --model.colour red", "model.colour"),
        ("fit --model.options.hops 3", "model.options.hops = 3"),
        ("fit --model.options.hop 1", "its options are layers, hops"),
        ("fit --model.options.layers 0", "layers must be above 0"),
        ("fit --model.network no.Such", "cannot import"),
        ("fit --model.cost [[0,1],[1,0]]", "2 × 2, but there are 3 bins"),
        ("fit --data.dataset nowhere", "neither a folder nor a named dataset"),
        ("fit --data.dataset cora", "put them in"),
        ("fit --data.train_size 100", "100 training"),
        ("fit --data.split -1", "data.split"),
        ("fit --config absent.yaml", "absent.yaml"),
        ("fit --trainer.accelerator abacus", "abacus"),
        ("fit --trainer.precision 16-true", "precision must be one of"),
        ("fit --trainer.val_check_interval 5", "val_check_interval"),
        ("fit --trainer.callbacks EarlyStopping --trainer.callbacks.monitor loss", "val/mse_x100"),
        ("fit --trainer.check_val_every_n_epoch 0", "at least 1"),
        ("fit --model.hidden 1000000000", "model.hidden"),
        ("fit --model.hidden 65000 --model.options.layers 60", "Lower --model.hidden"),
        ("fit --model.options.layers 1000000000", "at most"),
        ("fit --model.loss sinkhorm", "Did you mean 'sinkhorn'"),
        ("fit --config {model:3}", "model:3"),
        ("fit --config", "expected one argument"),
        ("fit --data.train_size 70%", "data.train_size cannot be 70%"),
        ("fit --out small/members.csv", "members.csv"),
        ("test", "--ckpt_path"),
        ("data", "ACTION"),
        ("data info nowhere", "nowhere"),
    ],
)
def test_a_mistake_gets_one_line(refused, folder, store, arguments, message):
    command, *options = arguments.split()
    dataset = ["--data.dataset", folder] if command == "fit" else []
    assert message in refused(command, *dataset, *options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# für Müller\nmethod: prior".encode("cp1252"), "not UTF-8"),
        (b"model: 3", "model must hold"),
        (b"trainer: 3", "trainer"),
        (b"data: [a]", "data must hold"),
        (b"method: [a]", "method"),
        (b"colour: red", "colour"),
    ],
)
def test_a_bad_config_gets_one_line(refused, content, message):
    Path("mine.yaml").write_bytes(content)
    assert message in refused("fit", "--config", "mine.yaml")


def test_a_large_cost_matrix_never_meets_the_slow_parser(softdhn_cli, monkeypatch):
    cost = softdhn.ordinal_cost(range(73)).tolist()
    Path("mine.yaml").write_text(yaml.safe_dump({"model": {"cost": cost}}))
    adapt, seen = jsonargparse._typehints.adapt_typehints, []
    spy = lambda value, *rest, **named: seen.append(value) or adapt(value, *rest, **named)  # noqa: E731
    monkeypatch.setattr(jsonargparse._typehints, "adapt_typehints", spy)
    for given in (["--config", "mine.yaml"], ["--model.cost", json.dumps(cost)]):
        printed = softdhn_cli("fit", *given, "--model.lr", 1, "--print_config")
        assert yaml.safe_load(printed)["model"]["cost"] == cost
    assert 0 < len(seen) < 73 * 73


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("fit --config config.yaml", "config.yaml"),
        *(("fit", name) for name in ("report.html", "metrics.json", "best.ckpt")),
        ("predict --ckpt_path a.ckpt", "predictions.csv"),
        ("test --ckpt_path a.ckpt", "metrics.json"),
        ("explain a0 --ckpt_path a.ckpt", "explanation.csv"),
    ],
)
def test_a_file_of_the_users_is_never_replaced(refused, command, name):
    Path(name).write_text(content := "[1]" if name.endswith("json") else "method: prior")
    assert name in refused(*command.split(), "--out", ".")
    assert [path.read_text() for path in Path().iterdir()] == [content]


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
def test_a_second_fit_that_fails_at_the_end_leaves_the_first(fit, monkeypatch, capsys, error):
    def files():
        return {name: Path("out", name).read_bytes() for name in ARTEFACTS}

    def fail(*_):
        raise error

    fit()
    before = files()
    monkeypatch.setattr("softdhn.training.recording.write_report", fail)
    assert main(["fit", "--data.dataset", "small", "--method", "prior", "--out", "out"])
    assert files() == before
    assert re.search("interrupted|cannot write out/.*No space", capsys.readouterr().err)


def test_a_test_on_other_data_leaves_the_fits_own_scores(fit, softdhn_cli):
    fit()
    before = metrics_in("out")
    write_folder(Path("later"), small_frames(seed=1))
    test = ["test", "--ckpt_path", "out/best.ckpt", "--data.dataset", "later", "--out"]
    assert "later/split-0/" in softdhn_cli(*test, "out")
    softdhn_cli(*test, "own")
    added = {f"later/split-0/{name}": score for name, score in metrics_in("own").items()}
    assert metrics_in("out") == before | added


def test_with_many_topics_blank_it_learns_from_the_hyperedges(fit, softdhn_cli, refused):
    def learned_from(*options):
        printed = fit(*options)
        config = yaml.safe_load(Path("out/config.yaml").read_text())
        return config["data"]["learn_from"], "partial histograms" in printed

    frames = small_frames()
    frames["hyperedges"].loc[140:, "topic"] = None
    write_folder(Path("small"), frames)
    assert learned_from() == ("vertices", False)
    frames["hyperedges"].loc[50:, "topic"] = None
    write_folder(Path("small"), frames)
    assert learned_from() == ("hyperedges", False)
    assert "hyperedges" in softdhn_cli("fit", "--data.dataset", "small", "--print_config")
    assert learned_from("--data.learn_from", "vertices") == ("vertices", True)

    # As the first release wrote it.
    config = yaml.safe_load(Path("out/config.yaml").read_text())
    del config["data"]["learn_from"]
    assert learned_from("--config", json.dumps(config)) == ("vertices", True)
    radius = ["--data.learn_from", "vertices", "--data.calibration_size", 9]
    assert "no true histogram is known" in refused("fit", "--data.dataset", "small", *radius)


def test_data_list_and_info(softdhn_cli, folder):
    assert "amazon-office" in softdhn_cli("data", "list")
    assert "3 topics: x, y, z" in softdhn_cli("data", "info", folder)


def test_the_commands_are_a_lightning_cli_that_builds_all_three(fit, softdhn_cli, monkeypatch):
    built, run = [], LightningCLI.__init__
    monkeypatch.setattr(
        LightningCLI, "__init__", lambda *a, **k: built.append(a[0]) or run(*a, **k)
    )
    fit()
    for command in ("validate", "test"):
        softdhn_cli(command, "--ckpt_path", "out/best.ckpt")
    assert [cli.command for cli in built] == ["fit", "validate", "test"]
    for cli in built:
        assert isinstance(cli.model, softdhn.HistogramModule)
        assert (cli.trainer.lightning_module, cli.trainer.datamodule) == (cli.model, cli.datamodule)


def test_help_shows_the_usual_options_and_each_group_on_request(capsys):
    shown = {}
    for flag in ("--help", "--trainer.help", "--model.help"):
        assert main(["fit", flag]) == 0
        shown[flag] = capsys.readouterr().out
    assert shown["--help"].count("\n") < 80
    assert re.search("(?s)Example: softdhn fit.*--method.*--data.dataset", shown["--help"])
    assert "--trainer.accelerator" in set(shown["--trainer.help"].split()) - {
        *shown["--help"].split()
    }
    assert "--model.optimizer" in shown["--model.help"]


def test_configs_and_flags_merge_nested_options_in_order(softdhn_cli):
    first, second = "{model.options: {hops: 0, gnn: sgc}}", "{model: {options: {hops: 1}, lr: }}"
    words = ["--model.lr", 0.3, "-c", first, "--model.options.layers=2", "-c", second]
    model = yaml.safe_load(softdhn_cli("fit", *words, "--print_config"))["model"]
    assert model["options"].items() >= {"hops": 1, "gnn": "sgc", "layers": 2}.items()
    assert model["lr"] == 0.3
