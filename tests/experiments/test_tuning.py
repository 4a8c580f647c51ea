import os
import re
import signal
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
import sqlalchemy
import yaml
from optuna.trial import TrialState

from softdhn import dataset_from_frames
from softdhn.data.splits import draw_split
from softdhn.experiments.sweep import read_sweep, shipped_sweeps
from softdhn.experiments.tuning import Tuning
from softdhn.models.options import nested
from softdhn.training.fit import Fit
from softdhn.utils.errors import SoftdhnWarning
from softdhn.utils.yaml_files import ROOT
from tests.processes import Process
from tests.samples import (
    CLASS_METHODS,
    GRAPH_METHODS,
    METHODS,
    small_frames,
    with_label_table,
)

QUICK = {"trainer.max_epochs": 3, "trainer.check_val_every_n_epoch": 1}
BASE = ["tune", "sweeps/soft-dhn.yaml", "--data.dataset", "small", "--out", "out"]
BASE += [f"--{name}={value}" for name, value in QUICK.items()]
pytestmark = pytest.mark.usefixtures("folder", "store")


def trials(url="sqlite:///out/optuna.db"):
    return optuna.load_study(study_name=None, storage=url).trials


def tuned(dataset, storage, count=2, **options):
    sweep, shared = read_sweep("soft-dhn", QUICK | {"trials": count} | options)
    tuning = Tuning(sweep, shared, dataset, f"sqlite:///{Path(storage).absolute()}")
    with tuning.begin() as tracked:
        tuning.work(tracked.id)
    return tuning


def test_two_workers_do_not_both_take_the_last_trial(monkeypatch):
    ask = optuna.Study.ask

    def ask_slowly(study):
        time.sleep(0.3)
        return ask(study)

    monkeypatch.setattr(optuna.Study, "ask", ask_slowly)
    dataset = dataset_from_frames(**small_frames())
    options = {"redraws": 1, "trainer.logger": False}
    tuned(dataset, "a.db", 1, **options)
    with ThreadPoolExecutor(2) as workers:
        list(workers.map(lambda _: tuned(dataset, "a.db", 2, **options), range(2)))
    assert len(trials("sqlite:///a.db")) == 2


def test_only_a_study_of_the_first_release_goes_on_without_columns_that_it_ignored():
    frames, (sweep, shared) = small_frames(), read_sweep("soft-dhn", QUICK)
    plain = dataset_from_frames(**frames)
    frames["hyperedges"]["open"] = ["true", "false"] * 75
    flagged = dataset_from_frames(**frames)

    old = Tuning(sweep, shared, plain, "sqlite:///old.db").study  # it notes no release
    with pytest.warns(SoftdhnWarning, match="began without the features open"):
        continued = Tuning(sweep, shared, flagged, "sqlite:///old.db")
    assert continued.study.study_name == old.study_name
    assert continued.dataset.hyperedge_attributes.column_names == ["text"]

    with Tuning(sweep, shared, plain, "sqlite:///new.db").begin():
        assert Tuning(sweep, shared, flagged, "sqlite:///new.db").study.study_name != old.study_name


@pytest.mark.draws
def test_a_study_resumes_prunes_and_writes_a_config_that_fits(softdhn_cli, store):
    softdhn_cli(*BASE, "--trials", 2, "--data.split", 4)
    first = trials()
    printed = softdhn_cli(*BASE, "--trials", 8, "--data.split", 4)
    everything = trials()
    assert (everything[:2], len(everything)) == (first, 8)
    assert len({trial.params["model.lr"] for trial in everything}) == 8
    assert {trial.state for trial in everything} == {TrialState.COMPLETE, TrialState.PRUNED}

    best = min((t for t in everything if t.state == TrialState.COMPLETE), key=lambda t: t.value)
    config = yaml.safe_load(Path("out/best.yaml").read_text())
    assert nested(best.params)["model"].items() <= config["model"].items()
    assert {"history.png", "importances.png"} <= {path.name for path in Path("out").iterdir()}
    assert re.search(rf"MSE +{best.value:.4f} +{first[0].value:.4f}", printed)  # and the preset's
    table = pd.read_csv("out/trials.csv")
    assert table["val_mse_x100"].tolist() == pytest.approx([t.value for t in everything])
    assert table["model.hidden"].tolist() == [t.params["model.hidden"] for t in everything]
    parents = [run.data.tags.get("mlflow.parentRunId") for run in store.search_runs(["1"])]
    assert (len(parents), len(set(parents)), parents.count(None)) == (9, 2, 1)
    assert "small, split 4" in softdhn_cli("fit", "--config", "out/best.yaml")


def test_the_objective_is_the_mean_over_redraws_and_ignores_the_sanity_check():
    dataset = dataset_from_frames(**small_frames())
    (trial,) = tuned(dataset, "a.db", 1, **{"trainer.num_sanity_val_steps": 2}).study.trials
    scores = []
    for redraw in range(3):
        run = Fit.from_options(QUICK | {"data.redraw": redraw}, dataset)
        run.train()
        scores.append(min(epoch["val/mse_x100"] for epoch in run.history.curves))
    assert trial.intermediate_values == pytest.approx(
        {k: np.mean(scores[: k + 1]) for k in range(3)}
    )
    assert trial.value == pytest.approx(np.mean(scores))


def test_a_study_never_sees_its_test_vertices():
    frames = with_label_table(small_frames())
    dataset = dataset_from_frames(**frames)
    labels = frames["labels"].copy()
    labels.loc[labels["vertex"].isin(dataset.vertices[draw_split(dataset, 0).test]), "x"] += 9
    studies = [
        tuned(d, "a.db").study
        for d in (dataset, dataset_from_frames(**frames | {"labels": labels}))
    ]
    assert studies[0].study_name != studies[1].study_name  # changed data starts a new study
    assert [t.value for t in studies[0].trials] == [t.value for t in studies[1].trials]


@pytest.mark.draws
def test_a_diverging_trial_fails_and_the_study_goes_on(softdhn_cli, refused):
    Path("wild.yaml").write_text("redraws: 1\nspace: {model.lr: [0.01, 1.0e+30]}")
    arguments = ["tune", "wild.yaml", *BASE[2:]]
    assert "diverged" in softdhn_cli(*arguments, "--trials", 6)
    assert {trial.state for trial in trials()} == {TrialState.COMPLETE, TrialState.FAIL}
    assert len(trials()) == 6
    Path("wild.yaml").write_text("redraws: 1\nspace: {model.lr: [1.0e+30]}")
    assert "every trial failed" in refused(*arguments, "--trials", 1)


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("method: kl-dhn", "space is missing"),
        ("space: {model.rate: [1]}", "rate"),
        ("space: {model.eta: {low: 0, high: 40}}", "model.eta must be above 1"),
        ("space: {model.lr: {low: 0, high: 1, log: true}}", "above 0"),
        ("space: {model.lr: {low: 2, high: 1}}", "space, model.lr"),
        ("space: {model.hidden: {low: 8, high: 32}}", "integer: true"),
        ("space: {data.split: [0, 1]}", "cannot be tuned"),
        ("{space: {model.lr: [1]}, data.val_size: 0}", "needs validation"),
        ("{space: {model.lr: [1]}, redraws: 1000000}", "redraws"),
        ("space: {model.lr: [.nan]}", "model.lr"),
        ("{space: {model.lr: [1]}, sampler: tep}", "Choose from: gp, grid"),
        ("{space: {model.lr: [1]}, sampler: GridSampler}", "sampler: grid"),
        ("{space: {model.lr: [1]}, sampler: optuna.pruners.NopPruner}", "not one of Optuna's"),
        ("{space: {model.lr: [1]}, pruner: {class_path: median, init_args: {n: 1}}}", "'n'"),
        ("{space: {model.lr: [1]}, pruner: halving, redraws: 1}", "pruner would have no effect"),
        ("{space: {model.lr: {low: 1, high: 2}}, sampler: grid}", "needs a list"),
        ("{space: {model.lr: [1]}, format: 7}", "format 7"),
    ],
)
def test_a_bad_sweep_is_explained(refused, sweep, message):
    Path("bad.yaml").write_text(sweep)
    assert message in refused("tune", "bad.yaml", *BASE[2:])


def test_ctrl_c_in_the_first_trial_does_not_lose_the_preset(monkeypatch):
    dataset = dataset_from_frames(**small_frames())
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Tuning, "_score", lambda *_: signal.raise_signal(signal.SIGINT))
        tuned(dataset, "a.db")
    monkeypatch.setattr(Tuning, "_score", lambda _, settings, *__: settings.model.lr)
    tuning = tuned(dataset, "a.db")
    assert [trial.state.name for trial in tuning.study.trials] == ["FAIL", "COMPLETE", "COMPLETE"]
    assert tuning.preset_trial().value == tuning.settings.model.lr


def test_a_live_trial_that_is_taken_for_killed_still_counts(monkeypatch):
    def too_slow(tuning, settings, *_):
        for running in tuning.study.get_trials(states=[TrialState.RUNNING]):
            tuning.study.tell(running.number, state=TrialState.FAIL)  # as another worker would
        return settings.model.lr

    monkeypatch.setattr(Tuning, "_score", too_slow)
    tuning = tuned(dataset_from_frames(**small_frames()), "a.db")
    assert [t.value for t in tuning.finished()] == [t.params["model.lr"] for t in tuning.finished()]
    assert (len(tuning.finished()), tuning.preset_trial().number) == (2, 1)


def test_a_preset_outside_the_space_is_not_claimed(softdhn_cli):
    Path("wide.yaml").write_text("{redraws: 1, trials: 1, space: {model.hidden: [8]}}")
    printed = softdhn_cli("tune", "wide.yaml", *BASE[2:])
    assert "No trial had the preset's" in printed
    assert "Preset:" not in printed


def test_a_file_of_the_users_stops_the_study_before_it_starts(refused):
    Path("out").mkdir()
    Path("out/best.yaml").write_text("method: kl-dhn\n")
    assert "best.yaml would be replaced" in refused(*BASE)
    assert not Path("out/optuna.db").exists()


def test_a_bad_storage_is_explained(refused):
    assert "storage" in refused(*BASE, "--storage", "no url")


def test_every_method_that_has_settings_has_a_sweep_with_the_same_budget():
    assert set(shipped_sweeps()) == {*METHODS, *GRAPH_METHODS, *CLASS_METHODS} - {"prior"}
    for name in shipped_sweeps():
        sweep, options = read_sweep(name, {})
        sweep.check(options)
        budget = (8, 1) if name in GRAPH_METHODS else (15, 3)
        assert (options["method"], sweep.trials, sweep.redraws) == (name, *budget)


def test_a_shared_sweep_answers_to_each_methods_path(refused):
    for path in ("sweeps/soft-hgnn.yaml", "sweeps/graphs/gat.yaml", ROOT / "sweeps/kl-mlp.yaml"):
        assert read_sweep(str(path), {})[1]["method"] == Path(path).stem
    assert "no file mine/soft-hgnn.yaml" in refused("tune", "mine/soft-hgnn.yaml")


@pytest.fixture
def postgres():
    if not (server := os.environ.get("SOFTDHN_TEST_POSTGRES")):
        pytest.skip("SOFTDHN_TEST_POSTGRES does not name a PostgreSQL server; .ci/run starts one")
    name = f"study_{uuid.uuid4().hex}"
    with sqlalchemy.create_engine(
        f"{server}/postgres", isolation_level="AUTOCOMMIT"
    ).connect() as c:
        c.exec_driver_sql(f"create database {name}")
    return f"{server}/{name}"


IMPATIENT = """
from softdhn.cli import main
from softdhn.experiments import studies

studies.HEARTBEAT_SECONDS = 1
studies.GRACE_SECONDS = 5
raise SystemExit(main())
"""


def test_two_machines_share_a_study_and_one_is_killed(postgres, store):
    Path("impatient.py").write_text(IMPATIENT)
    command = ["impatient.py", *BASE, "--storage", postgres, "--trials", 5]
    command += ["--trainer.max_epochs", 30]

    def running():
        experiments = [experiment.experiment_id for experiment in store.search_experiments()]
        return store.search_runs(experiments, "status = 'RUNNING' and run_name like 'trial%'")

    with Process(*command) as victim, Process(*command) as survivor:
        victim.wait_until(lambda: len(running()) == 2)
        victim.send_signal(signal.SIGKILL)
        survivor.wait_for_success()
    states = [trial.state for trial in trials(postgres)]
    assert states.count(TrialState.FAIL) == 1
    assert states.count(TrialState.COMPLETE) + states.count(TrialState.PRUNED) == 5
    assert Path("out/best.yaml").exists()
    assert not running()


def test_importance_is_how_far_one_setting_moves_the_error(softdhn_cli, store, monkeypatch):
    fits = []

    def error(_, settings, *__):
        fits.append(model := settings.model)
        return 2 + 0.6 * model.epsilon + 0.001 * model.eta + 0.1 * (model.hidden == 64)

    monkeypatch.setattr(Tuning, "_score", error)
    softdhn_cli(*BASE, "--trials", 3)
    table = pd.read_csv("out/importances.csv").set_index("setting")
    expected = {"model.epsilon": 0.6 * 9.99, "model.hidden": 0.1, "model.eta": 0.038}
    assert table["importance"][:3].to_dict() == pytest.approx(expected)
    assert table.index[:3].tolist() == list(expected)
    assert set(table["estimator"]) == {"one-at-a-time sensitivity"}
    fits.clear()
    assert "Reusing 3 finished trials" in softdhn_cli(*BASE, "--trials", 3)
    assert not fits

    softdhn_cli(*BASE, "--trials", 7)
    (run,) = store.search_runs(["1"], "run_name like 'tune%'")
    best = min((t for t in trials() if t.state == TrialState.COMPLETE), key=lambda t: t.value)
    assert run.data.metrics["best_objective"] == best.value
    assert run.data.tags["best.model.epsilon"] == str(best.params["model.epsilon"])
    assert "model.dropout" in run.data.params and "model.epsilon" not in run.data.params


def test_a_choice_may_be_a_list_or_a_class(softdhn_cli):
    sgd = {"class_path": "torch.optim.SGD", "init_args": {"momentum": 0.9}}
    costs = [[[0, 1, 2], [1, 0, 1], [2, 1, 0]], [[0, 3, 3], [3, 0, 3], [3, 3, 0]]]
    space = {"model.cost": costs, "model.optimizer": [sgd, "torch.optim.AdamW"]}
    Path("lists.yaml").write_text(yaml.safe_dump({"redraws": 1, "space": space}))
    softdhn_cli("tune", "lists.yaml", *BASE[2:], "--trials", 7)
    best = yaml.safe_load(Path("out/best.yaml").read_text())["model"]
    assert best["cost"] in costs and best["optimizer"] in space["model.optimizer"]
    assert (pd.read_csv("out/importances.csv")["importance"] > 0).all()


def test_a_trial_that_never_had_a_heartbeat_is_not_waited_for(monkeypatch):
    monkeypatch.setattr("softdhn.experiments.studies.GRACE_SECONDS", 1)
    monkeypatch.setattr("softdhn.experiments.tuning.POLL_SECONDS", 0.05)
    monkeypatch.setattr(Tuning, "_score", lambda _, settings, *__: settings.model.lr)
    dataset = dataset_from_frames(**small_frames())
    tuned(dataset, "a.db", 1).study.ask()
    states = [trial.state.name for trial in tuned(dataset, "a.db", 2).study.trials]
    assert states == ["COMPLETE", "FAIL", "COMPLETE"]


def test_a_setting_that_changes_nothing_is_not_tuned(softdhn_cli, refused):
    quick = ["--trials", 1, "--redraws", 1, "--model.loss", "kl"]
    assert "model.eta is not tuned" in softdhn_cli(*BASE, *quick)
    assert set(trials()[0].params) == {"model.lr", "model.weight_decay", "model.hidden"}
    assert "model.eta would have no effect" in refused(*BASE, *quick, "--model.eta", 3)
    own = ["tune", "own.yaml", *BASE[2:], *quick[:4]]
    Path("own.yaml").write_text("{method: kl-dhn, space: {model.eta: [2], model.lr: [0.1]}}")
    assert "tuning model.eta would have no effect" in refused(*own)
    Path("own.yaml").write_text("space: {model.loss: [kl, sinkhorn], model.eta: [2]}")
    assert "no effect" not in softdhn_cli(*own)


def test_a_study_of_another_softdhn_goes_on_only_if_its_scores_hold(monkeypatch):
    def study_after_upgrade(checksum, error):
        monkeypatch.setattr("softdhn.experiments.tuning.package_checksum", lambda: checksum)
        monkeypatch.setattr(Tuning, "_score", lambda _, settings, *__: error + settings.model.lr)
        return tuned(dataset_from_frames(**small_frames()), "a.db").study

    first = study_after_upgrade("a", 1)
    assert study_after_upgrade("b", 1).study_name == first.study_name
    with pytest.warns(SoftdhnWarning, match="a new study begins"):
        changed = study_after_upgrade("c", 2)
    assert [int(trial.value) for trial in (*first.trials, *changed.trials)] == [1, 1, 2, 2]
    with pytest.warns(SoftdhnWarning):
        assert study_after_upgrade("d", 2).study_name == changed.study_name


@pytest.mark.parametrize(
    "arguments", ["soft-dhn --data.split 0 1", "soft-dhn --splits 3", "a.yaml", "b.yaml", "c.yaml"]
)
def test_asked_for_several_splits_it_names_what_does_that(refused, arguments):
    Path("a.yaml").write_text("space: {data.split: [0, 1]}")
    Path("b.yaml").write_text("{splits: 3, space: {model.lr: [1]}}")
    Path("c.yaml").write_text("{data: {split: [0, 1]}, space: {model.lr: [1]}}")
    message = refused("tune", *arguments.split(), "--data.dataset", "small")
    assert "--redraws" in message and "benchmark --trials" in message and "`space`" not in message


@pytest.fixture
def searched(monkeypatch):
    """Runs a study whose score is the learning rate, with no fit."""
    monkeypatch.setattr(Tuning, "_score", lambda _, settings, *__: settings.model.lr)
    dataset = dataset_from_frames(**small_frames())
    space = {"model.lr": {"low": 0.01, "high": 1}}

    def search(count, **options):
        return tuned(dataset, "a.db", count, **{"space": space, "trainer.logger": False} | options)

    return search


def test_a_sampler_and_a_pruner_are_obeyed_and_have_their_own_studies(searched):
    usual = searched(8)
    assert searched(8, sampler="tpe", pruner="median").study.study_name == usual.study.study_name
    # The score only rises from the preset's, so all after the first three are below the median.
    assert TrialState.PRUNED in {trial.state for trial in usual.finished()}
    whole = searched(8, pruner="none")
    assert {trial.state for trial in whole.finished()} == {TrialState.COMPLETE}
    strict = {"class_path": "ThresholdPruner", "init_args": {"upper": 0.5}}
    for trial in searched(6, pruner=strict).finished():
        assert (trial.state == TrialState.PRUNED) == (trial.params["model.lr"] > 0.5)

    def rates(tuning):
        return [trial.params["model.lr"] for trial in tuning.finished()]

    # Sobol's sequence, over the range. A resumed study goes on in it.
    searched(3, sampler="qmc")
    assert rates(searched(5, sampler="qmc"))[1:] == pytest.approx([0.01, 0.505, 0.7525, 0.2575])
    seeded = {"class_path": "optuna.samplers.RandomSampler", "init_args": {"seed": 1}}
    assert len({*rates(searched(4, sampler=seeded)), *rates(searched(4, sampler="random"))}) == 7


@pytest.mark.parametrize("sampler", ["gp", "qmc", "NSGAIISampler"])
def test_optunas_other_samplers_vary_a_choice(searched, sampler):
    space = {"model.lr": {"low": 0.01, "high": 1}, "model.hidden": list(range(8, 40))}
    finished = searched(6, space=space, sampler=sampler, pruner="hyperband").finished()
    assert len({trial.params["model.hidden"] for trial in finished}) > 3


def test_a_grid_tries_each_point_once_whatever_interrupts_it(searched, monkeypatch):
    space = {"model.lr": [0.1, 0.2, 0.1], "model.hidden": {"low": 15, "high": 17, "integer": True}}
    grid = {"space": space, "sampler": "grid"}
    searched(2, **grid)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Tuning, "_score", lambda *_: signal.raise_signal(signal.SIGINT))
        searched(100, **grid)
    points = [
        (t.params["model.lr"], t.params["model.hidden"]) for t in searched(100, **grid).finished()
    ]
    assert sorted(points) == [(lr, hidden) for lr in (0.1, 0.2) for hidden in (15, 16, 17)]
