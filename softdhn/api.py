"""The Python functions. Only `fit`, `benchmark` and `tune` import Lightning."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import torch

from softdhn.data.dataset import Dataset
from softdhn.data.named import catalogue
from softdhn.models.config import resolve
from softdhn.models.methods import Method, MethodSource
from softdhn.models.model import DatasetSource, Model, dataset_option
from softdhn.models.options import given_only, plain_values
from softdhn.models.parts import NetworkSource, network_option
from softdhn.models.settings import DEFAULT_METHOD
from softdhn.profiles.opening import (
    dataset_in,
    open_any_model,
    open_dataset,
    project_dataset,
    projects_among,
    require_no_project,
    with_project_method,
)
from softdhn.utils.errors import InputError, warn

if TYPE_CHECKING:
    from softdhn.experiments.whole_benchmark import BenchmarkResult
    from softdhn.experiments.whole_study import TuneResult

PathLike = str | os.PathLike[str]

# The Trainer's arguments that may be objects, which a config cannot hold.
_MAY_BE_OBJECTS = ("callbacks", "logger", "plugins", "profiler", "strategy")


@dataclass(frozen=True)
class FitResult:
    """What a fit wrote, in memory.

    Attributes:
        metrics: As in metrics.json.
        predictions: As in predictions.parquet.
        checkpoint: best.ckpt, which lies beside the other artefacts.
        run_id: MLflow's, unless the trainer's `logger` is false.
        radii: As in radii.csv, if the fit gives any.
        hyperedges: As in hyperedge_predictions.csv, likewise.
    """

    metrics: dict[str, float]
    predictions: pd.DataFrame = field(repr=False)
    checkpoint: Path
    run_id: str | None
    radii: pd.DataFrame | None = field(default=None, repr=False)
    hyperedges: pd.DataFrame | None = field(default=None, repr=False)


def load_dataset(name_or_path: PathLike) -> Dataset:
    """Loads a named dataset, which is downloaded on first use, a dataset folder or a project.

    Args:
        name_or_path: A name that `softdhn data list` shows, or a folder. A name wins over a folder
            of that name; write `./cora` or pass a `Path` for the folder.

    Returns:
        A dataset for `softdhn.fit`. Its `notes` say what was dropped, merged or ignored.

    Raises:
        InputError: There is no such dataset, or a file of it has a mistake.

    Example:
        >>> import softdhn
        >>> softdhn.load_dataset("demo")
        <Dataset demo: 3,000 vertices, 6,000 hyperedges, 3,000 labelled>
    """
    return project_dataset(name_or_path) or catalogue.load_dataset(name_or_path)


def fit(
    dataset: DatasetSource | None = None,
    method: MethodSource | None = None,
    *,
    model: dict[str, Any] | None = None,
    data: dict[str, Any] | None = None,
    trainer: dict[str, Any] | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
) -> FitResult:
    """Trains, tests and records a run, as `softdhn fit` does.

    Args:
        dataset: A name, a dataset's or a project's folder, or a dataset in memory.
        method: A preset, or your own as a YAML file or its dictionary. Default: soft-dhn, or
            for a project mix-dhn.
        model: The `--model.*` options, such as `{"lr": 0.02}`. A class stands for its path.
        data: The `--data.*` options.
        trainer: The Trainer's arguments. Objects, such as callbacks, are not saved in the config.
        seed: Seeds the weights. Default: the number of the split.
        out: A folder that also gets the run's artefacts.

    Returns:
        The scores, the predictions and the checkpoint's path.

    Example:
        >>> import softdhn
        >>> result = softdhn.fit("demo", "kl-dhn", trainer={"max_epochs": 20, "logger": False})
        >>> result.metrics["test/mse_x100"] < result.metrics["test/prior/mse_x100"]
        True
        >>> result.predictions.shape
        (3000, 7)
    """
    from softdhn.training.fit import ARTEFACTS, Fit  # these import Lightning and MLflow
    from softdhn.training.recording import fit_and_record
    from softdhn.utils.outputs import Outputs

    outputs = None
    if out is not None:
        require_no_project(Path(out))
        outputs = Outputs(Path(out).expanduser(), ARTEFACTS)
    trainer = dict(trainer or {})
    objects = {key: trainer.pop(key) for key in _MAY_BE_OBJECTS if not _is_plain(trainer.get(key))}
    loaded = dataset if isinstance(dataset, Dataset) else None
    if dataset is not None and loaded is None:
        data = (data or {}) | {"dataset": dataset_option(dataset)}
    given = {"method": Method.from_source(method).as_option(), "seed_everything": seed}
    options = plain_values(given | {"model": model, "data": data, "trainer": trainer})
    loaded = loaded or project_dataset(resolve(options).data.dataset)
    options = with_project_method(options, loaded)
    with torch.random.fork_rng(devices=[]):
        run = Fit.from_options(options, loaded, trainer_objects=objects, logged=True)
        recorded = fit_and_record(run, outputs)
    in_order = run.problem.dataset.in_callers_order
    outcome = recorded.outcome
    return FitResult(
        metrics=recorded.metrics,
        predictions=in_order(outcome.frame()),
        checkpoint=recorded.folder / "best.ckpt",
        run_id=recorded.run_id,
        radii=None if outcome.radii is None else in_order(outcome.radii),
        hyperedges=None if outcome.hyperedges is None else in_order(outcome.hyperedges),
    )


def benchmark(
    datasets: DatasetSource | Sequence[DatasetSource] | Mapping[str, DatasetSource] | None = None,
    methods: MethodSource | type | Sequence[MethodSource | type] | None = None,
    *,
    plan: PathLike | None = None,
    splits: int | None = None,
    trials: int | None = None,
    model: dict[str, Any] | None = None,
    data: dict[str, Any] | None = None,
    trainer: dict[str, Any] | None = None,
    seed: int | None = None,
    axes: Mapping[str, Sequence[Any]] | None = None,
    metrics: str | Sequence[str] | None = None,
    reference: str | type | None = None,
    correction: str | None = None,
    keep: str | Sequence[str] | None = None,
    workers: int = 1,
    out: PathLike | None = None,
) -> "BenchmarkResult":
    """Compares methods over datasets and splits, as `softdhn benchmark` does.

    Called again, it reuses the fits that have the same settings, data and code. A method that
    fails gives a warning.

    Args:
        datasets: A name, a folder or a dataset; a list of those; or a dictionary of them by the
            names that the table shows. Default: demo.
        methods: Likewise. Each is a preset, a method's YAML file, what such a file holds, or a
            network's class. Default: every preset for hypergraphs.
        plan: A plan's file, or a shipped one's name. The other arguments override it.
        splits: How many. Default: 10.
        trials: Tunes each fit first, on its own split and in its method's own space.
        model: The `--model.*` options of every fit. A class stands for its path.
        data: The `--data.*` options.
        trainer: The Trainer's arguments, as plain values.
        seed: Seeds the weights. Default: the number of the split.
        axes: Options with several values, such as `{"data.train_size": [0.01, 0.1]}`.
        metrics: Those of the table. Default: each dataset's main one.
        reference: The method that the others are tested against. Default: the best.
        correction: "holm" corrects the p-values of each column.
        keep: "predictions", "checkpoints" or both, of each fit.
        workers: Processes. The script or notebook needs nothing special for them.
        out: The folder for the files. Default: results/benchmark.

    Returns:
        The `results`, `summary`, `ranks` and `best` as data frames, and the table as `latex` and
        `markdown`.

    Example:
        >>> import softdhn
        >>> mine = {"name": "wide", "method": "kl-dhn", "model": {"hidden": 32}}
        >>> quick = {"max_epochs": 10, "logger": False}
        >>> result = softdhn.benchmark("demo", [mine, "prior"], splits=2, trainer=quick)
        >>> result.summary.set_index("row").loc["wide", "verdict"]
        'best'
    """
    from softdhn.experiments import arguments, whole_benchmark
    from softdhn.experiments.benchmark import Benchmark
    from softdhn.experiments.plan import is_ours, read_plan
    from softdhn.utils.outputs import Outputs

    names = None
    loaded: dict[str, Dataset] = {}
    if datasets is not None:
        names, loaded = arguments.named_datasets(datasets, open_dataset)
    fields = {
        "datasets": names,
        "methods": None if methods is None else arguments.labelled_methods(methods),
        "splits": splits,
        "trials": trials,
        "metrics": metrics,
        "reference": reference.__name__ if isinstance(reference, type) else reference,
        "correction": correction,
        "keep": keep,
    }
    shared = arguments.fit_options(seed, model=model, data=data, trainer=trainer)
    options = arguments.options_and_axes(shared, axes)
    file = None if plan is None else os.fspath(plan)
    planned = read_plan(file, plain_values(given_only(fields)), options)
    folder = Path(out or Path("results", Path(file or "benchmark").stem)).expanduser()
    outputs = Outputs(folder, whole_benchmark.FILES, [file, *planned.files])
    with torch.random.fork_rng(devices=[]):
        projects = projects_among(name for name in planned.datasets if name not in loaded)
        fits = Benchmark(planned, folder, loaded | projects)
        fits.require_obeyed(options, bool(file and is_ours(file)))
        result = whole_benchmark.run_benchmark(fits, outputs, workers)
    failures = whole_benchmark.failure_messages(fits)
    if result is None:
        raise InputError(f"every fit failed. {failures[0]}")
    for message in failures:
        warn(message)
    return result


def tune(
    dataset: DatasetSource | None = None,
    method: MethodSource | type | None = None,
    *,
    space: Mapping[str, Any] | None = None,
    trials: int | None = None,
    redraws: int | None = None,
    sampler: str | type | dict[str, Any] | None = None,
    pruner: str | type | dict[str, Any] | None = None,
    model: dict[str, Any] | None = None,
    data: dict[str, Any] | None = None,
    trainer: dict[str, Any] | None = None,
    seed: int | None = None,
    workers: int = 1,
    storage: str | None = None,
    out: PathLike | None = None,
) -> "TuneResult":
    """Searches for a method's best settings on one split, as `softdhn tune` does.

    It never sees the split's test vertices. Called again, it continues the study.

    Args:
        dataset: A name, a folder or a dataset. Default: the one that the sweep names, or demo.
        method: A preset, the YAML file of a method or of a sweep, what such a file holds, or a
            network's class. Default: soft-dhn, or for a project mix-dhn.
        space: In place of the method's own: by dotted name, a list of choices or a range such as
            `{"low": 0.001, "high": 0.1, "log": True}`.
        trials: The study's total, finished trials included.
        redraws: The draws of training and validation that a trial averages over.
        sampler: tpe, gp, random, qmc or grid; or an Optuna class, or its `class_path` and
            `init_args`.
        pruner: median, halving, hyperband or none; or a class, likewise.
        model: The `--model.*` options that are fixed. A class stands for its path.
        data: The `--data.*` options.
        trainer: The Trainer's arguments, as plain values.
        seed: Seeds the weights and the search. Default: the number of the split.
        workers: Processes. The script or notebook needs nothing special for them.
        storage: A database's URL. Default: SQLite in `out`.
        out: The folder for the files. Default: results/tune-METHOD.

    Returns:
        The best `parameters` and their `score`, the `trials`, and the `config` to give to `fit`.

    Example:
        >>> import softdhn
        >>> quick = {"max_epochs": 5, "logger": False}
        >>> space = {"model.lr": [0.0001, 0.05]}
        >>> tuned = softdhn.tune("demo", "kl-dhn", space=space, sampler="grid", trainer=quick)
        >>> tuned.parameters
        {'model.lr': 0.05}
        >>> result = softdhn.fit("demo", tuned.config)
    """
    from softdhn.experiments import arguments, whole_study
    from softdhn.experiments.sweep import is_of_a_method, read_sweep
    from softdhn.experiments.tuning import Tuning
    from softdhn.tracking.connection import sqlite_url
    from softdhn.training.fit import run_settings
    from softdhn.utils.outputs import Outputs

    loaded = dataset if isinstance(dataset, Dataset) else project_dataset(dataset)
    source: Any = with_project_method({"method": method}, loaded)["method"] or DEFAULT_METHOD
    fixed = arguments.fit_options(seed, model=model, data=data, trainer=trainer)
    if dataset is not None:
        is_loaded = isinstance(dataset, Dataset)
        fixed["data.dataset"] = None if is_loaded else dataset_option(dataset)
    search = {"trials": trials, "redraws": redraws, "sampler": sampler, "pruner": pruner}
    search = plain_values(given_only(search | {"space": space}))
    for name in fixed.keys() & (space or {}):
        raise InputError(f"{name} is both fixed and in the space")
    sweep, shared = read_sweep(source, fixed | search)
    settings = run_settings(shared)
    file = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    label = method.__name__ if isinstance(method, type) else settings.method
    name = Path(file).stem if file else re.sub(r"[^\w.-]+", "-", label)
    folder = Path(out or Path("results", f"tune-{name}")).expanduser()
    outputs = Outputs(folder, whole_study.FILES, [file])
    loaded = loaded or dataset_in(settings)
    is_methods_own = space is None and is_of_a_method(source)
    if is_methods_own:
        sweep = sweep.for_dataset(loaded)
    with torch.random.fork_rng(devices=[]):
        tuning = Tuning(sweep, shared, loaded, storage or sqlite_url(folder / "optuna.db"))
        whole_study.check_study(tuning, is_methods_own)
        return whole_study.run_study(tuning, outputs, workers)


def load_model(source: PathLike, *, network: str | NetworkSource | None = None) -> Model:
    """Opens a trained model. For a file, it imports neither Lightning nor MLflow.

    Args:
        source: A checkpoint, a project, a folder that `softdhn export` wrote, or an MLflow URI such
            as `models:/authors/1` or `runs:/ID/best.ckpt`.
        network: Your own network's class or class path. A checkpoint imports none by itself.

    Returns:
        The model, which has `predict` and `explain`.

    Example:
        >>> import softdhn
        >>> result = softdhn.fit("demo", "mix-dhn", trainer={"max_epochs": 2, "logger": False})
        >>> model = softdhn.load_model(result.checkpoint)
        >>> model.predict().columns[:2].tolist()
        ['vertex', 'split']
        >>> model.explain("author-0001").columns[:2].tolist()
        ['hyperedge', 'weight']
    """
    if network is None:
        return open_any_model(source, {})
    name, given = network_option(network)
    return open_any_model(source, {"model.network": name}, given)


def predict(checkpoint: PathLike, dataset: DatasetSource | None = None) -> pd.DataFrame:
    """Predicts a histogram for every vertex.

    Args:
        checkpoint: Anything that `load_model` opens.
        dataset: A name, a folder or a dataset. Default: the one that was trained on.

    Returns:
        The rows of predictions.csv: `vertex`, `split`, and a share for each bin.

    Example:
        >>> import softdhn
        >>> result = softdhn.fit("demo", "prior", trainer={"logger": False})
        >>> softdhn.predict(result.checkpoint).equals(result.predictions)
        True
    """
    return load_model(checkpoint).predict(dataset)


def explain(
    checkpoint: PathLike, vertex: str, dataset: DatasetSource | None = None
) -> pd.DataFrame:
    """Lists the hyperedges that make up a mix-dhn model's prediction for one vertex.

    Args:
        checkpoint: Anything that `load_model` opens.
        vertex: Its id, or its name if no other has that.
        dataset: A name, a folder or a dataset. Default: the one that was trained on.

    Returns:
        A row for each hyperedge, with its `weight` and its histogram. The weighted sum is the
        prediction.

    Example:
        >>> import softdhn
        >>> result = softdhn.fit("demo", "mix-dhn", trainer={"max_epochs": 2, "logger": False})
        >>> round(float(softdhn.explain(result.checkpoint, "author-0001")["weight"].sum()), 3)
        1.0
    """
    return load_model(checkpoint).explain(vertex, dataset)


def _is_plain(value: Any) -> bool:
    try:
        plain_values(value)
    except InputError:
        return False
    return True
