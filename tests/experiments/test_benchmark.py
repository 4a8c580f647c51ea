import json
import multiprocessing.connection
import os
import shlex
import shutil
import signal
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
import yaml

import softdhn
from softdhn import InputError
from softdhn.cli import main
from softdhn.experiments import whole_benchmark, workers
from softdhn.experiments.benchmark import Benchmark
from softdhn.experiments.plan import read_plan
from softdhn.experiments.records import FitRecord
from softdhn.experiments.workers import Failure, each_result
from softdhn.models.config import resolve
from softdhn.training.trainer import WORKER_NUMBER
from softdhn.utils.yaml_files import shipped
from tests.processes import softdhn_process
from tests.samples import METHODS, small_frames, with_label_table, write_folder

BASE = ["benchmark", "--datasets", "small", "--out", "out", "--trainer.max_epochs", "4"]
pytestmark = pytest.mark.usefixtures("folder", "store")


def results():
    return pd.read_csv("out/results.csv")


def children(store, status="FINISHED"):
    runs = store.search_runs(["1"])
    (parent,) = (run for run in runs if "mlflow.parentRunId" not in run.data.tags)
    assert all(run.info.status != "RUNNING" for run in runs)
    return [
        run
        for run in runs
        if (run.data.tags.get("mlflow.parentRunId"), run.info.status)
        == (parent.info.run_id, status)
    ]


@pytest.mark.draws
def test_a_benchmark_gives_what_fit_gives(softdhn_cli, store):
    printed = softdhn_cli(*BASE, "--methods", "soft-dhn", "prior", "--splits", 2)
    table = results()
    assert table.columns[:4].tolist() == ["dataset", "method", "split", "mse_x100"]
    assert (len(table), len(children(store))) == (4, 4)
    own = table.query("method == 'soft-dhn'")["mse_x100"]
    for text in (printed, Path("out/results.md").read_text()):
        assert f"{own.mean():.2f} ± {own.std():.2f}" in text
    assert Path("out/results.png").read_bytes().startswith(b"\x89PNG")
    prior = table.query("method == 'prior'")
    assert prior["mse_x100"].tolist() == pytest.approx(prior["prior_mse_x100"].tolist(), rel=1e-5)
    fit = ["--data.dataset", "small", "--data.split", 1, "--trainer.max_epochs", 4]
    alone = softdhn_cli("fit", *fit)
    assert f"{own.iloc[1]:.4f}" in alone
    assert f"{table['test_size'][0]} test vertices" in alone
    assert f"{table['test_size'][0]} vertices" in printed


@pytest.mark.draws
def test_what_is_known_can_be_an_axis(softdhn_cli, folder):
    write_folder(folder, {"labels": with_label_table(small_frames())["labels"]})
    tasks = ["vertices", "hyperedges", "counts"]
    printed = softdhn_cli(*BASE, "--methods", "mix-dhn", "--splits", 1, "--data.learn_from", *tasks)
    table = results().set_index("learn_from")
    for task, metric in zip(tasks, ["mse_x100", "true_mse_x100", "expected_w1"], strict=True):
        shown = "{:.3f}  " if metric.startswith("expected") else "{:.2f} *"  # only a score can win
        assert shown.format(table.loc[task, metric]) in printed
    assert table.loc["counts", ["log_loss", "prior_log_loss"]].notna().all()
    assert table["test_unit"].nunique() == 3


def test_only_what_changed_is_run_again(softdhn_cli, store, folder):
    def fits_after(*options):
        softdhn_cli(*BASE, "--methods", "kl-dhn", "--splits", 1, *options)
        return len(children(store))

    assert [fits_after(), fits_after(), fits_after("--splits", 2)] == [1, 1, 2]
    assert fits_after("--model.options.hops", 1, 2) == 3
    assert results()["model.options.hops"].tolist() == [1, 2]
    before = results()["mse_x100"][1]
    write_folder(folder, small_frames(seed=1))
    assert fits_after() == 4
    assert results()["mse_x100"].tolist() != [before]
    softdhn_cli("benchmark", "out/plan.yaml", "--out", "out")
    assert len(children(store)) == 4


def test_a_failing_method_does_not_stop_the_rest(store, capsys):
    methods = ["--methods", "soft-allset", "kl-mlp", "--splits", "2", "--model.hidden", "6"]
    assert main([*BASE, *methods]) == 1
    assert (
        "soft-allset failed on small (2 of its fits): model.hidden (6)" in capsys.readouterr().err
    )
    assert results()["method"].tolist() == ["kl-mlp"] * 2
    assert len(children(store, "FAILED")) == 2


@pytest.mark.parametrize(("stop", "processes"), [(signal.SIGINT, "1"), (signal.SIGKILL, "2")])
def test_it_continues_after_an_interruption(softdhn_cli, store, stop, processes):
    arguments = [*BASE, "--methods", "kl-mlp", "--splits", "10"]
    with softdhn_process(*arguments, "--workers", processes) as process:
        process.wait_until(lambda: len(list(Path().glob("out/fits/[!.]*.json"))) >= 2)
        process.send_signal(stop)
        assert "Traceback" not in process.result().stderr  # it waits for the workers' end too
    kept = {path: path.stat().st_mtime_ns for path in Path().glob("out/fits/[!.]*.json")}
    assert f"{len(kept)} of 10 fits are done" in softdhn_cli(*arguments)
    assert {path: path.stat().st_mtime_ns for path in kept} == kept
    assert (len(results()), len(children(store))) == (10, 10)


def test_a_worker_that_dies_loses_only_its_own_task():
    outcomes = dict(each_result(signal.raise_signal, [signal.SIGKILL, signal.SIGCONT, -1], 2))
    assert outcomes[signal.SIGCONT] is None
    assert isinstance(outcomes[-1], Failure)
    assert "died" in outcomes[signal.SIGKILL]


def test_a_later_worker_has_the_present_environment_and_folder(monkeypatch, tmp_path):
    assert list(each_result(os.getenv, ["LATER"], 2)) == [("LATER", None)]
    monkeypatch.setenv("LATER", "set")
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    assert list(each_result(os.getenv, ["LATER"], 2)) == [("LATER", "set")]
    assert list(each_result(os.path.abspath, ["."], 2)) == [(".", str(tmp_path / "inner"))]


def test_each_worker_has_its_own_number():
    numbers = [number for _, number in each_result(os.getenv, [WORKER_NUMBER] * 2, 2)]
    assert sorted(numbers) == ["0", "1"]


def test_a_pipe_need_not_be_a_connection(monkeypatch):
    """On Windows it is a PipeConnection, which shares only Connection's base."""

    class PipeConnection(multiprocessing.connection.Connection.__base__):
        _send_bytes, _recv_bytes, _send, _recv, _close = (
            getattr(multiprocessing.connection.Connection, name)
            for name in ("_send_bytes", "_recv_bytes", "_send", "_recv", "_close")
        )

    ours, theirs = multiprocessing.Pipe()
    theirs.send((4, []))
    context = Mock(Pipe=lambda: (PipeConnection(os.dup(ours.fileno())), Mock()))
    monkeypatch.setattr(workers, "worker_context", lambda: context)
    assert list(each_result(abs, [-4], 2)) == [(-4, 4)]


def test_more_workers_than_the_memory_holds_are_refused():
    with pytest.raises(InputError, match="Lower --workers"):
        next(each_result(abs, range(10**5), 10**5))


def test_a_plan_of_the_users_is_never_rewritten(refused):
    Path("plan.yaml").write_text(text := "methods: [prior]\n")
    assert "plan.yaml would be replaced" in refused("benchmark", "plan.yaml", "--out", ".")
    assert (Path("plan.yaml").read_text(), Path("fits").exists()) == (text, False)


def test_a_record_gives_every_group_of_metrics_its_columns():
    names = "val/w1 val/kl val/prior/w1 test/rps test/kl test/prior/rps test/prior/kl true/w1"
    metrics = dict.fromkeys([*names.split(), "true/prior/w1", "expected/mse_x100", "best_epoch"], 1)
    assert " ".join(FitRecord(config={}, metrics=metrics, seconds=1).columns()) == (
        "rps kl val_w1 prior_rps true_w1 true_prior_w1 expected_mse_x100 best_epoch seconds"
    )
    Path("cut.json").write_text('{"format": 1, "con')
    with pytest.raises(InputError, match="damaged"):
        FitRecord.read(Path("cut.json"))


def test_fits_can_be_tuned_first_or_take_a_tuned_config(softdhn_cli):
    softdhn_cli(*BASE, "--methods", "kl-dhn", "prior", "--splits", 1, "--trials", 3)
    sweep = ["kl-dhn", "--data.dataset", "small", "--trainer.max_epochs", 4, "--trials", 3]
    softdhn_cli("tune", *sweep, "--trainer.check_val_every_n_epoch", 1, "--out", "tuned")
    tuned_in_place = results()["mse_x100"][0]
    softdhn_cli(*BASE, "--methods", "tuned/best.yaml", "--splits", 1)
    assert results()["mse_x100"].tolist() == [tuned_in_place]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--methods soft-dnh", "Did you mean"),
        ("--splits 0", "splits"),
        ("--splits 100000", "less than or equal to 1000"),
        ("--splits 1000 --model.hidden 1 2 3 4 5 6", f"{6000 * len(METHODS):,} fits"),
        ("--workers 0", "workers"),
        ("--model.lr", "needs a value"),
        ("--model.lr 0.1 0.1", "repeats"),
        ("--model.lr 0.1 fast", "fast"),
        ("--data.split 3", "give splits"),
        ("--data.train_size 1000", "1000 training"),
        ("--datasets nowhere", "nowhere"),
    ],
)
def test_a_mistake_is_found_before_any_fit(refused, arguments, message):
    assert message in refused(*BASE, *arguments.split())
    assert not list(Path().glob("out/fits/*.json"))


def test_a_labels_options_beat_the_plans_and_tuning_and_flags_beat_them():
    Path("plan.yaml").write_text(
        "{splits: 1, trials: 2, datasets: [small], options: {model.lr: 0.1},"
        " methods: {kl-mlp: , slow: {method: kl-mlp, model: {lr: 0.001, hidden: 4}}}}"
    )

    def jobs(options):
        return Benchmark(read_plan("plan.yaml", {}, options), Path("out")).jobs

    assert [job.settings.model.lr for job in jobs({})] == [0.1, 0.001]
    assert ["model.hidden" in job.sweep.space for job in jobs({})] == [True, False]
    assert [job.settings.model.lr for job in jobs({"model.lr": [0.5]})] == [0.5, 0.5]


@pytest.mark.parametrize("name", shipped("configs/benchmarks"))
def test_every_shipped_plan_builds(name):
    plan = read_plan(f"configs/benchmarks/{name}.yaml", {"splits": 1}, {})
    settings = [resolve(cell.options) for cell in plan.cells()]
    distinct = {yaml.safe_dump(each.as_config()) for each in settings}
    # Where tuning kept the preset, the tuned and the untuned mix-dhn are one.
    repeats = len(plan.datasets) if name == "node-classification" else 0
    assert 1 < len(settings) <= len(distinct) + repeats
    if name in ("comparison", "tuned"):
        assert sorted(plan.methods) == sorted(METHODS)


@pytest.mark.draws
def test_a_shared_setting_goes_to_the_methods_that_use_it(softdhn_cli, refused, store):
    axis = ["--splits", 1, "--model.epsilon", 0.1, 5]
    assert "model.epsilon would have no effect" in refused(*BASE, "--methods", "kl-dhn", *axis)
    assert "no effect" not in softdhn_cli(*BASE, "--methods", "kl-dhn", "soft-dhn", *axis)
    assert results().groupby("method")["mse_x100"].nunique().tolist() == [1, 2]
    assert len(children(store)) == 3

    stored = yaml.safe_load(Path("out/plan.yaml").read_text()) | {"methods": ["kl-dhn"]}
    Path("stored.yaml").write_text(yaml.safe_dump(stored))
    assert "the plan's model.epsilon has no effect" in softdhn_cli(*BASE[:5], "stored.yaml")
    Path("own.yaml").write_text("methods: {soft-dhn: , kl-dhn: {model.eta: 3}}")
    assert "model.eta would have no effect: for kl-dhn" in refused(*BASE[:5], "own.yaml")


def test_a_config_as_a_method_keeps_its_batches_and_may_not_change_the_split(refused):
    Path("mine.yaml").write_text("data: {batch_size: 9}")
    plan = read_plan(None, {"datasets": ["small"], "methods": ["mine.yaml"]}, {})
    assert Benchmark(plan, Path("out")).jobs[0].settings.data.batch_size == 9
    Path("mine.yaml").write_text("data: {train_size: 9}")
    assert "sets data.train_size" in refused(*BASE, "--methods", "mine.yaml")


def test_the_fits_of_an_edited_softdhn_are_not_reused(softdhn_cli, monkeypatch):
    command = [*BASE, "--methods", "prior", "--splits", 1, "--trainer.logger", "false"]
    assert ["reused" in softdhn_cli(*command) for _ in range(2)] == [False, True]
    monkeypatch.setattr("softdhn.experiments.benchmark.package_checksum", lambda: "edited")
    assert ["reused" in softdhn_cli(*command) for _ in range(2)] == [False, True]


def test_with_no_logger_nothing_goes_to_mlflow(softdhn_cli, store):
    untracked = ["--trials", 1, "--trainer.logger", "false"]
    softdhn_cli(*BASE, "--methods", "kl-mlp", "--splits", 1, *untracked)
    assert len(results()) == 1
    assert store.get_experiment_by_name("softdhn") is None


def test_the_task_that_is_the_default_follows_each_dataset():
    frames = small_frames()
    frames["hyperedges"].loc[50:, "topic"] = None
    write_folder(Path("partly"), frames)
    fields = {"datasets": ["small", "partly"], "methods": ["kl-dhn"], "splits": 1}
    jobs = Benchmark(read_plan(None, fields, {}), Path("out")).jobs
    assert [job.settings.data.learn_from for job in jobs] == ["vertices", "hyperedges"]


def test_a_plan_has_tuned_settings_by_dataset_and_shows_published_figures(softdhn_cli):
    Path("plan.yaml").write_text(
        "{splits: 1, datasets: [small], methods: [mlp, hgnn], published: {small: {hgnn: 0.5}},"
        " tuned: {small: {hgnn: {model.lr: 0.03}}, other: {mlp: {model.lr: 0.07}}}}"
    )

    def rates(fields, options):
        jobs = Benchmark(read_plan("plan.yaml", fields, options), Path("out")).jobs
        return [job.settings.model.lr for job in jobs]

    assert rates({}, {}) == [0.01, 0.03]
    assert rates({}, {"model.lr": [0.5]}) == [0.5, 0.5]
    assert rates({"trials": 2}, {}) == [0.01, 0.01]
    assert not read_plan("plan.yaml", {}, {"data.train_size": [0.1]}).published

    printed = softdhn_cli("benchmark", "plan.yaml", "--out", "out", "--trainer.max_epochs", 2)
    assert ["hgnn" in line for line in printed.splitlines() if "[0.500]" in line] == [True]
    published = pd.read_csv("out/summary.csv", index_col="row")["published"]
    assert published.dropna().to_dict() == {"hgnn": 0.5}


def test_kept_files_are_each_fits_own_and_the_best_on_validation_is_exported(softdhn_cli, store):
    command = [*BASE, "--methods", "kl-dhn", "prior", "--splits", 2]
    softdhn_cli(*command)
    assert "reused" not in softdhn_cli(*command, "--keep", "predictions")
    printed = softdhn_cli(*command, "--keep", "checkpoints")
    assert "4 of 4 fits are done" in softdhn_cli(*command, "--keep", "predictions", "checkpoints")
    table = results()
    dataset = softdhn.load_dataset("small")
    for fit in table.itertuples():
        kept = pd.read_parquet(f"{fit.files}/predictions.parquet")
        is_test = (kept["split"] == "test").to_numpy()
        errors = kept.iloc[:, 2:].to_numpy()[is_test] - dataset.labels[is_test]
        assert 100 * (errors**2).mean() == pytest.approx(fit.mse_x100, rel=1e-4)
        model = softdhn.load_model(f"runs:/{fit.run_id}/best.ckpt")
        pd.testing.assert_frame_equal(model.predict(), kept)
        assert model.metadata.run_id == fit.run_id
        assert "predictions.csv" in {each.path for each in store.list_artifacts(fit.run_id)}

    best = table.loc[table["val_mse_x100"].idxmin()]
    export = shlex.split(printed.partition("Export it with: softdhn ")[2].splitlines()[0])
    assert f"runs:/{best['run_id']}/best.ckpt" in export
    softdhn_cli(*export)
    kept = pd.read_parquet(f"{best['files']}/predictions.parquet")
    pd.testing.assert_frame_equal(softdhn.predict("exported"), kept)

    shutil.rmtree(best["files"])
    assert "3 of 4 fits are done" in softdhn_cli(*command, "--keep", "checkpoints")


def test_the_best_fit_is_not_picked_by_its_test_score():
    table = pd.DataFrame({"accuracy": [0.9, 0.1], "val_accuracy": [0.5, 0.6]})
    table = table.assign(dataset="d", learn_from="vertices", main_metric="accuracy")
    assert whole_benchmark._best(table).index.tolist() == [1]
    assert whole_benchmark._best(table.drop(columns="val_accuracy")).empty


@pytest.mark.draws
def test_a_papers_table_and_its_parent_run(softdhn_cli, store):
    write_folder(Path("other"), small_frames(seed=1))
    Path("plan.yaml").write_text("methods: {prior: , 'KL (wide)': {method: kl-mlp}}")
    command = ["benchmark", "plan.yaml", *BASE[3:], "--datasets", "small", "./other"]
    command += ["--metrics", "test/w1", "cosine", "--reference", "prior", "--correction", "holm"]
    for splits in (1, 2):
        printed = softdhn_cli(*command, "--splits", splits)
    assert "mean rank (test Cosine)" in printed and "against prior, with Holm's" in printed
    figure = Path("out/results.pdf").read_bytes()
    assert figure.startswith(b"%PDF") and b"/Type3" not in figure
    assert len(pd.read_csv("out/ranks.csv")) == 4

    fits = children(store)
    assert {run.data.tags["softdhn.label"] for run in fits} == {"prior", "KL (wide)"}
    parent = store.get_run(fits[0].data.tags["mlflow.parentRunId"]).data
    assert json.loads(parent.params["plan.datasets"]) == ["small", "./other"]
    assert (parent.tags["plan.splits"], parent.tags["plan.reference"]) == ("2", "prior")
    own = results().query("dataset == './other' and method == 'KL (wide)'")
    assert parent.metrics["mean/w1/__other/KL _wide_"] == pytest.approx(own["w1"].mean())
    assert parent.metrics["mean_rank/w1/prior"] + parent.metrics["mean_rank/w1/KL _wide_"] == 3
    assert parent.tags["best_run.small"] in set(results()["run_id"])
