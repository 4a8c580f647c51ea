"""Running a plan's fits, each at most once, whatever interrupts them."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pydantic
from filelock import FileLock, Timeout

from softdhn.data.dataset import Dataset
from softdhn.data.named.catalogue import load_dataset
from softdhn.experiments.checksums import OwnCode, package_checksum, require_unchanged
from softdhn.experiments.identity import identity
from softdhn.experiments.plan import Cell, Plan
from softdhn.experiments.sweep import Sweep, read_sweep, shipped_sweeps
from softdhn.experiments.tuning import Tuning, own_code
from softdhn.experiments.workers import Failure, each_result, require_one_process
from softdhn.models.config import method_name
from softdhn.models.options import dotted, is_stored, nested
from softdhn.models.problems.choosing import build_problem
from softdhn.models.problems.links import predicts_links
from softdhn.models.settings import Settings
from softdhn.models.unused_settings import (
    Reasons,
    given_among,
    unused_in_training,
    without_unused,
)
from softdhn.tracking.connection import sqlite_url
from softdhn.tracking.runs import TrackedRun, reopen_run, start_run
from softdhn.training.callbacks import Curves
from softdhn.training.fit import Fit, run_settings
from softdhn.utils.errors import InputError
from softdhn.utils.files import write_text
from softdhn.utils.progress import progress_bar
from softdhn.utils.yaml_files import dump_yaml, validate_document
from softdhn.version import __version__

FORMAT = 1
# The metrics that are also given for the baseline and for validation.
_MAIN_METRICS = ("mse_x100", "w1", "accuracy", "auc", "log_loss", "rps")
_KEY = "softdhn.fit"  # the tag of a fit's run


class FitRecord(pydantic.BaseModel):
    """What a benchmark keeps of one finished fit: a file in fits/."""

    format: int = FORMAT
    config: dict[str, Any]
    metrics: dict[str, int | float]
    seconds: float
    softdhn: str | None = None  # the checksum of its source, for a copy that is being edited

    @classmethod
    def read(cls, path: Path) -> "FitRecord":
        try:
            content = dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is damaged; delete it, and that fit is run again") from error
        return validate_document(cls, str(path), content, FORMAT)

    def write(self, path: Path) -> None:
        write_text(path, json.dumps(self.model_dump()))

    def columns(self) -> dict[str, float]:
        """Its part of results.csv. Test metrics have bare names, and others such as `true_w1`."""
        groups: dict[str, dict[str, float]] = {}
        for key, value in self.metrics.items():
            group, _, name = key.rpartition("/")
            groups.setdefault(group, {})[name] = value
        test = groups.pop("test")
        ungrouped = groups.pop("", {})
        if "top_bin_accuracy" in test:  # older records lack its second name
            test["accuracy"] = test["top_bin_accuracy"]
        columns = test | groups.pop("hyperedges", {})
        for group, values in groups.items():
            if group.startswith("val/"):
                continue
            names = _MAIN_METRICS if group == "val" or group.startswith("test/") else values
            prefix = group.removeprefix("test/").replace("/", "_")
            columns |= {f"{prefix}_{name}": values[name] for name in names if name in values}
        return columns | ungrouped | {"seconds": self.seconds}


class Entry(NamedTuple):
    """What the splits of one method, dataset and point of the axes have in common."""

    cell: Cell  # that of the first split
    settings: Settings  # with the preset's value for each that is unused
    sweep: Sweep | None
    code: OwnCode
    unused: Reasons
    given: set[str]  # those of the unused that were given


class Job(NamedTuple):
    """One fit to do, with the sweep that tunes it first and the key that names its record."""

    cell: Cell
    settings: Settings
    sweep: Sweep | None
    code: OwnCode
    key: str


class JobResult(NamedTuple):
    """What a worker sends back."""

    settings: Settings  # after any tuning
    metrics: dict[str, float]
    curves: Curves
    seconds: float


@dataclass(frozen=True)
class Fitter:
    """What a worker needs to do any job."""

    datasets: dict[str, Dataset]
    storage: str
    parent: str

    def __call__(self, job: Job) -> JobResult:
        dataset = self.datasets[job.cell.dataset]
        settings = job.settings
        require_unchanged(job.code)
        if job.sweep:
            tuning = Tuning(job.sweep, job.cell.options, dataset, self.storage, job.code)
            with tuning.begin(self.parent) as tracked:
                tuning.work(tracked.id)
                settings = tuning.conclude(tracked)
        start = time.perf_counter()
        fit = Fit.from_options(settings.as_config(), dataset)
        fit.train()
        metrics, _ = fit.results()
        seconds = time.perf_counter() - start
        return JobResult(fit.problem.settings, metrics, fit.history.curves, seconds)


class Benchmark:
    """The fits of a plan, and the folder that keeps their results.

    Each finished fit is a file in `out`/fits, named by everything that bears on its result.

    Attributes:
        ignored: The settings that were given, and that no fit would use.
    """

    def __init__(self, plan: Plan, out: Path) -> None:
        self.plan = plan
        self.out = out
        # Mistakes that would fail every fit are found before the first one.
        cells = list(plan.cells())
        firsts = [cell for cell in cells if not cell.split]
        if len({predicts_links(run_settings(cell.options)) for cell in firsts}) > 1:
            raise InputError("methods that predict links cannot be compared with the others")
        self.datasets = {name: load_dataset(name) for name in dict.fromkeys(plan.datasets)}
        self._sizes: dict[str, dict[str, Any]] = {}  # two columns of results.csv, by split
        self._main_metrics: dict[tuple[str, str], str] = {}
        entries = {cell.entry: self._entry(cell) for cell in firsts}
        self.ignored = self._ignored(list(entries.values()))
        self.jobs = [self._job(cell, entries[cell.entry]) for cell in cells]
        self.failures: list[tuple[Cell, Failure]] = []

    def count_finished(self) -> int:
        return sum(map(self._is_done, self.jobs))

    def pending(self) -> list[Job]:
        return list({job.key: job for job in self.jobs if not self._is_done(job)}.values())

    @contextmanager
    def session(self) -> Iterator[TrackedRun]:
        """Holds the folder, and the MLflow run that all its fits go under."""
        (self.out / "fits").mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.out / "fits/lock").acquire(blocking=False)
        except Timeout as error:
            raise InputError(f"another benchmark is running in {self.out}") from error
        id_file = self.out / "fits/mlflow-run"
        with lock:
            if not any(job.settings.is_tracked for job in self.jobs):
                yield TrackedRun()
                return
            parent = reopen_run(id_file.read_text("utf-8") if id_file.exists() else None)
            with parent or start_run(f"benchmark {self.out.resolve().name}", {}) as tracked:
                write_text(id_file, tracked.id)
                self._close_leftovers(tracked)
                yield tracked

    def run(self, parent: TrackedRun, workers: int) -> None:
        storage = sqlite_url(self.out / "optuna.db")
        pending = self.pending()
        fitter = Fitter(self.datasets, storage, parent.id)
        with progress_bar() as bar:
            total = len(self.jobs)
            task = bar.add_task("Fits", total=total, completed=total - len(pending))
            for job, outcome in each_result(fitter, pending, workers):
                self._keep(job, outcome, parent)
                bar.advance(task)

    def results(self) -> pd.DataFrame:
        """One row per finished fit of this plan."""
        done = (job for job in self.jobs if self._is_done(job))
        return pd.DataFrame(map(self._row, done))

    def _entry(self, cell: Cell) -> Entry:
        dataset = self.datasets[cell.dataset]
        settings = run_settings(cell.options, dataset)
        require_one_process(settings)
        problem = build_problem(settings, dataset)
        if not problem.sizes["test"]:
            raise InputError(f"these sizes leave {cell.dataset} no test {problem.unit}")

        # One metric ranks the methods on each dataset and task. A chosen `monitor` wins.
        task = cell.dataset, settings.data.learn_from
        if settings.model.monitor != "dataset" or task not in self._main_metrics:
            # Cross-validated classifiers are ranked by accuracy, whatever picks their epoch.
            is_classified = problem.dataset.card.folds and (problem.dataset.labels % 1 == 0).all()
            is_accuracy = is_classified and problem.dataset.bins
            self._main_metrics[task] = "accuracy" if is_accuracy else problem.monitor

        sweep = None
        if self.plan.trials and settings.method in shipped_sweeps():
            fixed = cell.fixed | {"trials": self.plan.trials}
            sweep, _ = read_sweep(str(shipped_sweeps()[settings.method]), fixed)
        unused = unused_in_training(problem)
        given = set(given_among(unused, settings))
        used = without_unused(settings, unused)
        return Entry(cell, used, sweep, own_code(used, sweep), unused, given)

    def _ignored(self, entries: list[Entry]) -> Reasons:
        """The settings that were given, and that none of the fits that get them would use."""
        shared = dotted(nested(self.plan.options)).keys() | self.plan.axes.keys()
        ignored: Reasons = {}
        for entry in entries:
            # A config that softdhn wrote spells out every setting, used or not.
            names = entry.given & shared if is_stored(entry.cell.options) else entry.given
            for name in sorted(names - ignored.keys()):
                sharing = (e for e in entries if name in shared or e.cell.label == entry.cell.label)
                if all(name in each.unused for each in sharing):
                    ignored[name] = f"for {entry.cell.label}, {entry.unused[name]}"
        return ignored

    def _is_done(self, job: Job) -> bool:
        path = self._record(job)
        return path.exists() and FitRecord.read(path).softdhn in (None, package_checksum())

    def _row(self, job: Job) -> dict[str, Any]:
        cell = job.cell
        data = job.settings.data
        split = repr(data)
        if split not in self._sizes:
            problem = build_problem(job.settings, self.datasets[cell.dataset])
            self._sizes[split] = {"test_size": problem.sizes["test"], "test_unit": problem.unit}
        return {
            "dataset": cell.dataset,
            "method": cell.label,
            "split": cell.split,
            **FitRecord.read(self._record(job)).columns(),
            **{axis: str(value) for axis, value in cell.point.items()},
            "learn_from": data.learn_from,
            "main_metric": self._main_metrics[cell.dataset, data.learn_from],
            **self._sizes[split],
        }

    def _job(self, cell: Cell, entry: Entry) -> Job:
        settings = entry.settings.with_data(split=cell.split)
        sweep = entry.sweep
        more = __version__, sweep and sweep.model_dump()
        key = identity(settings, self.datasets[cell.dataset], *more, code=entry.code.checksum)
        return Job(cell, settings, sweep, entry.code, key)

    def _record(self, job: Job) -> Path:
        return self.out / "fits" / f"{job.key}.json"

    def _keep(self, job: Job, outcome: JobResult | Failure, parent: TrackedRun) -> None:
        """Records a finished or failed fit, in MLflow and in the folder."""
        cell = job.cell
        dataset = self.datasets[cell.dataset]
        label = method_name(job.settings) if cell.label == job.settings.method else cell.label
        name = f"{label} on {dataset.name}, split {cell.split}"
        tracked = start_run(name, {_KEY: job.key}, parent.id, job.settings.is_tracked)
        if isinstance(outcome, Failure):
            self.failures.append((cell, outcome))
            tracked.set_tag("softdhn.error", outcome)
            tracked.end("FAILED")
            return
        with tracked:
            config = outcome.settings.as_config()
            tracked.log_setup(outcome.settings, dataset)
            tracked.log_curves(outcome.curves)
            tracked.log_results(outcome.metrics | {"seconds": outcome.seconds})
            tracked.log_text(dump_yaml(config), "config.yaml")
            record = FitRecord(
                config=config,
                metrics=outcome.metrics,
                seconds=outcome.seconds,
                softdhn=package_checksum(),
            )
            record.write(self._record(job))

    def _close_leftovers(self, parent: TrackedRun) -> None:
        """Ends the runs that a kill left marked as running, with or without their records."""
        kept = {path.stem for path in self.out.glob("fits/*.json")}
        parent.end_children(lambda tags: "FINISHED" if tags.get(_KEY) in kept else "KILLED")
