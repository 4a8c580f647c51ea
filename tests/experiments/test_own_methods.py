"""A user's own methods, classes and datasets, in `benchmark` and `tune` and their functions."""

import importlib
import json
import re
import shlex
import sys
from pathlib import Path

import optuna
import pandas as pd
import pytest
import torch
import yaml

import softdhn
from softdhn.experiments.checksums import OwnCode
from softdhn.models.class_paths import class_path
from softdhn.utils.errors import SoftdhnWarning
from tests.manual import examples
from tests.processes import Process
from tests.samples import OWN_NETWORK, small_frames

QUICK = {"max_epochs": 3}
UNTRACKED = QUICK | {"logger": False}
OWN_LOSS = """
class Focal:
    def __init__(self, gamma=1.0):
        self.gamma = gamma

    def __call__(self, logits, target):
        return -(target * (1 - logits.softmax(1)) ** self.gamma * logits.log_softmax(1)).sum(1)
"""
MINE = """
name: mine
model:
  network: own_parts.Linear
  loss: {class_path: own_parts.Focal, init_args: {gamma: 2.0}}
sweep:
  redraws: 1
  space:
    model.options.scale: [1, 3]
    model.loss.init_args.gamma: {low: 1, high: 4}
    model.epsilon: [0.1, 1]
"""
pytestmark = pytest.mark.usefixtures("folder", "store")


@pytest.fixture(autouse=True)
def files(isolated, tmp_path, monkeypatch):
    Path("own_parts.py").write_text(OWN_NETWORK + OWN_LOSS)
    Path("mine.yaml").write_text(MINE)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("own_parts", None)


def defined(source=OWN_NETWORK, name="Linear"):
    """A class as a notebook's cell defines it."""
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace[name]


def tuned_names(folder):
    """By study, the settings that its trials drew."""
    url = f"sqlite:///{folder}/optuna.db"
    studies = (
        optuna.load_study(study_name=n, storage=url) for n in optuna.get_all_study_names(url)
    )
    return {s.study_name.rpartition("-")[0]: set(s.trials[-1].params) for s in studies}


def test_each_method_is_tuned_on_each_split_in_its_own_space(softdhn_cli, store):
    Path("plain.yaml").write_text("{name: plain, model: {network: hgnn, loss: own_parts.Focal}}")
    methods = ["--methods", "mine.yaml", "plain.yaml", "prior", "--reference", "mine.yaml"]
    command = ["benchmark", "--datasets", "small", *methods, "--splits", 2, "--trials", 2]
    command += ["--trainer.max_epochs", 2, "--out", "out"]
    printed = softdhn_cli(*command)
    assert "mine on small: model.epsilon is not tuned" in printed
    assert "plain has no sweep, so it is tuned in model.lr" in printed
    own = {"model.options.scale", "model.loss.init_args.gamma"}
    usual = {"model.lr", "model.weight_decay", "model.hidden"}
    assert tuned_names("out") == {
        f"{name}-split{split}": names
        for name, names in {"mine": own, "plain": usual}.items()
        for split in (0, 1)
    }
    assert pd.read_csv("out/results.csv")["method"].tolist() == ["mine", "plain", "prior"] * 2

    query = "tags.`softdhn.label` = 'mine' and tags.`softdhn.split` = '1'"
    (child,) = store.search_runs(["1"], query)
    study = store.get_run(child.data.tags["softdhn.study_run"])
    assert child.data.params["model.options.scale"] == study.data.tags["best.model.options.scale"]
    assert study.data.params["data.split"] == "1"
    assert "6 of 6 fits are done" in softdhn_cli("benchmark", "out/plan.yaml", "--out", "out")


def test_a_tuned_method_outlives_its_file_and_links_to_its_study(softdhn_cli, store):
    quick = ["--data.dataset", "small", "--trainer.max_epochs", 3, "--trials", 2, "--out", "out"]
    assert "model.epsilon is not tuned" in softdhn_cli("tune", "mine.yaml", *quick)
    assert "Reusing 2 finished" in softdhn_cli("tune", "mine.yaml", *quick)
    (study,) = store.search_runs(["1"], "run_name like 'tune mine%'")
    best = study.data.tags["best.trial"]
    (trial,) = store.search_runs(["1"], f"tags.`softdhn.trial` = '{best}'")
    Path("mine.yaml").unlink()

    softdhn_cli("fit", "--config", "out/best.yaml")
    result = softdhn.fit(method="out/best.yaml")
    softdhn.benchmark("small", "out/best.yaml", splits=1)
    linked = store.search_runs(["1"], f"tags.`softdhn.study_run` = '{study.info.run_id}'")
    assert [run.data.params["method"] for run in linked] == ["mine"] * 3
    assert {run.data.tags["softdhn.study"] for run in linked} == {study.data.tags["softdhn.study"]}

    # The trial's curve is the one that its settings give on the split itself.
    def curve(run_id):
        return [(m.step, m.value) for m in store.get_metric_history(run_id, "val/mse_x100")]

    assert len(curve(trial.info.run_id)) == 3
    assert dict(curve(trial.info.run_id)) == pytest.approx(dict(curve(result.run_id)))
    assert trial.data.metrics["best/val/mse_x100"] == study.data.metrics["best_objective"]


def test_a_plan_takes_a_method_as_a_file_or_in_place():
    inline = yaml.safe_load(MINE) | {"name": "unused"}
    methods = {
        "mine.yaml": None,
        "same": inline,
        "wide": {"method": "mine.yaml", "model.hidden": 9},
    }
    Path("plan.yaml").write_text(yaml.safe_dump({"methods": methods}, sort_keys=False))
    result = softdhn.benchmark("small", plan="plan.yaml", splits=1, trials=1, trainer=UNTRACKED)
    scores = result.results.set_index("method")["mse_x100"]
    assert scores["mine"] == scores["same"] != scores["wide"]
    assert all("model.options.scale" in names for names in tuned_names(result.folder).values())


def test_a_borrowed_sweep_loses_another_networks_options_and_may_be_left_empty():
    other = {"name": "other", "model": {"network": "mlp"}, "sweep": "propagation"}
    with pytest.warns(SoftdhnWarning, match="other on small is not tuned"):
        result = softdhn.benchmark("small", other, splits=1, trials=2, trainer=UNTRACKED)
    assert not (result.folder / "optuna.db").exists()


def test_python_gives_what_the_commands_give(softdhn_cli, capsys):
    dataset = softdhn.dataset_from_frames(**small_frames())
    mine = yaml.safe_load(MINE)
    mine["model"]["network"] = defined()
    mine["model"]["loss"]["class_path"] = defined(OWN_LOSS, "Focal")
    quick = ["--trainer.max_epochs", 3, "--trainer.logger", "false", "--trials", 2, "--out"]
    softdhn_cli("tune", "mine.yaml", "--data.dataset", "small", *quick, "a")
    softdhn_cli(
        "benchmark", "--datasets", "small", "--methods", "mine.yaml", "--splits=1", *quick, "b"
    )

    random_state = torch.get_rng_state()
    tuned = softdhn.tune(dataset, mine, trials=2, trainer=UNTRACKED)
    result = softdhn.benchmark({"held": dataset}, mine, splits=1, trials=2, trainer=UNTRACKED)
    assert capsys.readouterr() == ("", "")
    assert torch.equal(random_state, torch.get_rng_state())
    assert tuned.score == pytest.approx(pd.read_csv("a/trials.csv")["val_mse_x100"].min())
    (score,) = result.results["mse_x100"]
    assert score == pytest.approx(pd.read_csv("b/results.csv")["mse_x100"].item())
    assert score == softdhn.fit(dataset, tuned.config).metrics["test/mse_x100"]
    assert result.latex == (result.folder / "results.tex").read_text()
    assert ["model.epsilon is not tuned" in each.notes[0] for each in (tuned, result)] == [True] * 2
    assert "| method | held |" in str(result)


def test_a_studys_config_outlives_the_next_study_and_a_benchmark_warns_of_it():
    def tuned(lr):
        space = {"model.lr": [lr]}
        return softdhn.tune("small", "kl-dhn", space=space, trials=1, redraws=1, trainer=UNTRACKED)

    first = tuned(0.1)
    assert tuned(0.001).folder == first.folder
    assert softdhn.fit(method=first.config).metrics["val/mse_x100"] == pytest.approx(first.score)

    with pytest.warns(SoftdhnWarning, match="kl-dhn was tuned on one split"):
        result = softdhn.benchmark("small", [first.config], splits=2)
    plain = softdhn.benchmark("small", "kl-dhn", splits=2, model={"lr": 0.1}, trainer=UNTRACKED)
    assert result.results["mse_x100"].tolist() == plain.results["mse_x100"].tolist()


def test_a_scheduler_with_arguments_is_refused_only_if_no_method_trains():
    model = {"scheduler": {"class_path": "StepLR", "init_args": {"step_size": 1}}}
    options = {"model": model, "trainer": UNTRACKED}
    result = softdhn.benchmark("small", ["kl-dhn", "prior"], splits=1, **options)
    alone = softdhn.fit("small", "kl-dhn", **options)
    assert result.results["mse_x100"][0] == pytest.approx(alone.metrics["test/mse_x100"])
    with pytest.raises(softdhn.InputError, match=r"model\.scheduler would have no effect"):
        softdhn.benchmark("small", "prior", splits=1, model=model)


def test_a_class_that_is_defined_anew_is_fitted_anew():
    def score(source):
        options = {"splits": 1, "trainer": UNTRACKED}
        return softdhn.benchmark("small", defined(source), **options).results["mse_x100"].item()

    assert score(OWN_NETWORK) != score(OWN_NETWORK.replace("x.relu()", "-x"))


SOURCE = """
import functools, torch
SCALE = torch.ones(2)
unrelated = 1

@functools.cache
def cached(): return 10

@torch.no_grad()
def decorated(): return 20

class Base:
    @property
    def size(self): return 30

    @staticmethod
    def kind(name): return name in {"a", "b"} or [each + 40 for each in SCALE]

class Net(Base):
    def __init__(self, width=50):
        super().__init__()
        self.unrelated = cached() + decorated()
"""


def test_the_checksum_of_a_live_class_follows_all_that_it_uses(monkeypatch):
    def checksum(source):
        monkeypatch.setattr(sys.modules["__main__"], "Net", defined(source, "Net"), raising=False)
        path = class_path(sys.modules["__main__"].Net)
        assert path == "__main__.Net"
        return OwnCode.named_in({"network": path}).checksum

    edits = ["10", "20", "30", "40", "50", "(2)", '"a"']
    changed = [SOURCE.replace(old, "(7)") for old in edits]
    assert len(set(map(checksum, [SOURCE, *changed]))) == len(edits) + 1
    harmless = "\n\n# moved down" + SOURCE.replace("unrelated = 1", "unrelated = 2")
    assert checksum(harmless) == checksum(SOURCE)


@pytest.mark.parametrize("is_seen_first", [False, True])
def test_a_module_that_was_edited_and_not_reloaded_is_refused(is_seen_first):
    module = importlib.import_module("own_parts")
    settings = {"network": "own_parts.Linear"}
    if is_seen_first:
        OwnCode.named_in(settings)
    edited = (
        OWN_NETWORK + OWN_LOSS + "LATER = 1"
        if is_seen_first
        else OWN_NETWORK.replace("relu", "abs")
    )
    Path("own_parts.py").write_text(edited)
    with pytest.raises(softdhn.InputError, match="Reload it"):
        OwnCode.named_in(settings)
    importlib.reload(module)
    assert OwnCode.named_in(settings).checksum


SCRIPT = """
import json
from tests.samples import small_frames

print("the script runs")
dataset = softdhn.dataset_from_frames(**small_frames())
quick = {"max_epochs": 2, "logger": False}
scores = {}
for workers in (1, 2):
    options = {"trainer": quick, "workers": workers}
    table = softdhn.benchmark(dataset, Linear, splits=2, out=f"b{workers}", **options)
    space = {"model.options.scale": [1, 2, 3]}
    options |= {"sampler": "grid", "redraws": 1, "out": f"t{workers}"}
    study = softdhn.tune(dataset, Linear, space=space, **options)
    scores[workers] = [*table.results["mse_x100"], *sorted(study.trials["val_mse_x100"])]
json.dump(scores, open("scores.json", "w"))
"""


def test_workers_get_a_scripts_classes_and_do_not_run_it_again():
    Path("script.py").write_text(OWN_NETWORK + SCRIPT)
    with Process("script.py") as process:
        result = process.result()
    assert (result.returncode, result.stdout) == (0, "the script runs\n"), result.stderr
    scores = json.loads(Path("scores.json").read_text())
    assert len(scores["1"]) == 5
    assert scores["2"] == pytest.approx(scores["1"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": {"model": {"hidden": 3}}}, "needs a `name`"),
        ({"methods": ["mine.yaml", {"name": "mine"}]}, "two of the methods are called mine"),
        ({"methods": {"wide": {"model.hidden": 3}}}, "wide is no preset"),
        ({"methods": [3]}, "a method is a preset's name"),
        ({"methods": [dict]}, "not a subclass of softdhn.Network"),
        ({"methods": {"name": "a", "sweep": {"model.lr": [1]}}, "trials": 1}, "not one of trials"),
        ({"methods": {"name": "a", "sweep": 3}, "trials": 1}, "must hold `space`"),
        ({"methods": {"name": "a", "sweep": {"space": {"model.x": [1]}}}, "trials": 1}, "model.x"),
        ({"model": {"loss": torch.nn.MSELoss()}}, "plain values or classes"),
        ({"model": {"loss": lambda logits, target: 0}}, "`__call__` of a class"),
        ({"model": "dhn"}, "takes a dictionary"),
        ({"model": {"lr": 0.1}, "axes": {"model.lr": [1, 2]}}, "both an option and an axis"),
        ({"axes": {"model.lr": 0.1}}, "takes a list"),
        ({"datasets": pd.DataFrame()}, "is not a dataset"),
        ({"reference": "kl-mpl"}, "Did you mean 'kl-mlp'"),
        ({"metrics": ["mse"]}, "unknown metric"),
        ({"metrics": ["auc"]}, "do not give auc"),
        ({"keep": "models"}, "keep"),
        ({"trials": 1, "data": {"val_size": 0}}, "needs validation"),
    ],
)
def test_a_mistake_is_found_before_any_fit(arguments, message):
    with pytest.raises(softdhn.InputError, match=message):
        softdhn.benchmark(**{"datasets": "small", "methods": "kl-mlp"} | arguments)
    assert not Path("results").exists()


def test_datasets_in_memory_need_different_names():
    datasets = [softdhn.dataset_from_frames(**small_frames(seed=seed)) for seed in (0, 1)]
    with pytest.raises(softdhn.InputError, match="two of the datasets are called frames"):
        softdhn.benchmark(datasets, "prior")


def test_the_manuals_method_works_as_it_says(softdhn_cli, monkeypatch):
    """Its examples, on the small dataset and with fewer fits."""
    page = "training.md"
    (network,) = examples("lightning.md", "Your own network")
    (method,) = examples(page, "A method of your own", "yaml")
    (commands,) = examples(page, "A method of your own", "sh")
    (code,) = examples(page, "From Python")
    Path("my_networks.py").write_text(network)
    Path("two-way.yaml").write_text(re.sub(r"max_epochs: \d+", "max_epochs: 2", method))
    monkeypatch.setitem(sys.modules, "my_networks", None)  # so that it is forgotten afterwards
    del sys.modules["my_networks"]
    for line in commands.splitlines()[1:]:
        fewer = re.sub(r"--(trials|splits) \d+", r"--\1 1", line)
        dataset = "--datasets" if "benchmark" in line else "--data.dataset"
        quick = [dataset, "small"] + ["--trainer.max_epochs", 2] * ("benchmark" in line)
        printed = softdhn_cli(*shlex.split(fewer)[1:], *quick)
        assert "two-way" in printed or "model.options.direction" in printed

    names = {"__name__": "__main__"}
    fewer = re.sub(r'(trials=|splits=|"max_epochs": )\d+', r"\g<1>1", code)
    exec(fewer.replace('"demo"', '"small"'), names)
    assert names["table"].summary["row"].nunique() == 3
    assert names["result"].metrics["test/mse_x100"] > 0
