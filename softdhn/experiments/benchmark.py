"""Running a plan's fits, each at most once, whatever interrupts them."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from filelock import FileLock, Timeout

from softdhn.data.dataset import Dataset
from softdhn.data.named.catalogue import load_dataset
from softdhn.experiments.checksums import OwnCode, package_checksum, require_unchanged
from softdhn.experiments.comparison import OF_THE_HISTOGRAMS, row_names
from softdhn.experiments.identity import identity
from softdhn.experiments.plan import Cell, Plan
from softdhn.experiments.records import FitRecord, KeptFiles
from softdhn.experiments.sweep import Sweep, sweep_of
from softdhn.experiments.tuning import Tuning, own_code, unused_in_space
from softdhn.experiments.workers import Failure, each_result, require_one_process
from softdhn.models.config import method_name
from softdhn.models.options import dotted, is_stored, nested
from softdhn.models.problems.base import Problem
from softdhn.models.problems.choosing import build_problem
from softdhn.models.problems.links import predicts_links
from softdhn.models.settings import Settings
from softdhn.models.unused_settings import (
    Reasons,
    given_among,
    refusal,
    unused_in_training,
    without_unused,
)
from softdhn.tracking.connection import sqlite_url
from softdhn.tracking.logger import LONGEST_VALUE
from softdhn.tracking.runs import TrackedRun, reopen_run, start_run, study_tags
from softdhn.training.callbacks import Curves
from softdhn.training.fit import Fit, run_settings
from softdhn.utils.errors import InputError, unknown_name, warn
from softdhn.utils.files import write_text
from softdhn.utils.progress import progress_bar
from softdhn.utils.yaml_files import dump_yaml
from softdhn.version import __version__

_KEY = "softdhn.fit"  # the tag of a fit's run
# These can be long, and the run has them in plan.yaml.
_NOT_LOGGED = {"format", "tuned", "published"}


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
    files: KeptFiles
    keep: set[str]  # the kinds of file


class JobResult(NamedTuple):
    """What a worker sends back."""

    settings: Settings  # after any tuning
    metrics: dict[str, float]
    curves: Curves
    seconds: float
    study: dict[str, str] | None  # the one that tuned it


@dataclass(frozen=True)
class Fitter:
    """What a worker needs to do any job."""

    datasets: dict[str, Dataset]
    storage: str
    parent: str

    def __call__(self, job: Job) -> JobResult:
        dataset = self.datasets[job.cell.dataset]
        settings = job.settings
        study = None
        require_unchanged(job.code)
        if job.sweep:
            tuning = Tuning(job.sweep, job.cell.options, dataset, self.storage, job.code)
            with tuning.begin(self.parent) as tracked:
                tuning.work(tracked.id)
                settings = tuning.conclude(tracked)
                study = tuning.origin(tracked)
        start = time.perf_counter()
        fit = Fit.from_options(settings.as_config(), dataset)
        fit.train()
        metrics, outcome = fit.results()
        seconds = time.perf_counter() - start
        if job.keep:
            job.files.draft(job.keep, fit, outcome)
        return JobResult(fit.problem.settings, metrics, fit.history.curves, seconds, study)


class Benchmark:
    """The fits of a plan, and the folder that keeps their results.

    Each finished fit is a file in `out`/fits, named by everything that bears on its result.

    Args:
        loaded: Datasets that are in memory, by their names in the plan.

    Attributes:
        ignored: The settings that were given, and that no fit would use.
        notes: What the user should know before it begins.
    """

    def __init__(self, plan: Plan, out: Path, loaded: Mapping[str, Dataset] | None = None) -> None:
        self.plan = plan
        self.out = out
        # Mistakes that would fail every fit are found before the first one.
        cells = list(plan.cells())
        firsts = [cell for cell in cells if not cell.split]
        if len({predicts_links(run_settings(cell.options)) for cell in firsts}) > 1:
            raise InputError("methods that predict links cannot be compared with the others")
        self._require_reference(firsts)
        self._warn_of_tuned(firsts)
        names = dict.fromkeys(plan.datasets)
        self.datasets = {name: (loaded or {}).get(name) or load_dataset(name) for name in names}
        self.notes = list(self._notes_on_data())
        self._measured: set[str] = set()  # the test metrics that some fit gives
        self._sizes: dict[str, dict[str, Any]] = {}  # two columns of results.csv, by split
        self._main_metrics: dict[tuple[str, str], str] = {}
        entries = {cell.entry: self._entry(cell) for cell in firsts}
        self._require_metrics()
        self.notes = list(dict.fromkeys(self.notes))
        self.ignored = self._ignored(list(entries.values()))
        self.jobs = [self._job(cell, entries[cell.entry]) for cell in cells]
        self.failures: list[tuple[Cell, Failure]] = []

    def require_obeyed(self, given: Mapping[str, Any], is_ours: bool) -> None:
        """Refuses a setting that no fit would use. In a plan of ours, it only gets a warning."""
        for name, reason in self.ignored.items():
            if name in _settings_in(given) or not is_ours:
                raise refusal(name, reason)
            warn(f"the plan's {name} has no effect: {reason}")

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
            plan = self._logged_plan()
            with parent or start_run(f"benchmark {self.out.resolve().name}", plan) as tracked:
                write_text(id_file, tracked.id)
                tracked.log_hyperparams(plan)
                if parent:  # a parameter cannot change, so the tags have the latest plan
                    for name, value in plan.items():
                        tracked.set_tag(name, value)
                self._close_leftovers(tracked)
                yield tracked

    def run(self, parent: TrackedRun, workers: int) -> None:
        storage = sqlite_url(self.out / "optuna.db")
        pending = self.pending()
        fitter = Fitter(self.datasets, storage, parent.id)
        with progress_bar() as bar:
            total = len(self.jobs)
            task = bar.add_task("Fits", total=total, completed=total - len(pending))
            classes = {path for job in pending for path in job.code.live_classes}
            for job, outcome in each_result(fitter, pending, workers, classes):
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
            if dataset.brief:
                raise InputError(problem.why_unscored("test"))
            raise InputError(f"these sizes leave {cell.dataset} no test {problem.unit}")

        # One metric ranks the methods on each dataset and task. A chosen `monitor` wins.
        task = cell.dataset, settings.data.learn_from
        if settings.model.monitor != "dataset" or task not in self._main_metrics:
            # Cross-validated classifiers are ranked by accuracy, whatever picks their epoch.
            is_classified = problem.dataset.card.folds and (problem.dataset.labels % 1 == 0).all()
            is_accuracy = is_classified and problem.dataset.bins
            self._main_metrics[task] = "accuracy" if is_accuracy else problem.monitor

        self._measured.update(problem.metric_names)
        sweep = self._sweep(cell, problem) if self.plan.trials else None
        unused = unused_in_training(problem)
        given = set(given_among(unused, settings, method=cell.method))
        used = without_unused(settings, unused)
        return Entry(cell, used, sweep, own_code(used, sweep), unused, given)

    def _sweep(self, cell: Cell, problem: Problem) -> Sweep | None:
        """The method's own sweep, unless none of it would change this fit."""
        method = cell.method
        sweep = sweep_of(method, self.plan.trials, cell.fixed, cell.options)
        if sweep is None:
            return None
        dataset = self.datasets[cell.dataset]
        sweep = sweep.for_dataset(dataset)
        unused = unused_in_space(sweep, cell.options, dataset)
        tuned = [name for name in sweep.space if name not in unused]
        where = f"{cell.label} on {cell.dataset}"
        if not tuned:
            warn(f"{where} is not tuned: each setting of its sweep is fixed, or has no effect")
            return None
        if not problem.sizes["val"]:
            raise InputError(f"tuning needs validation {problem.unit}; {cell.dataset} has none")
        if method.options and method.sweep is None:
            self.notes.append(f"{cell.label} has no sweep, so it is tuned in {', '.join(tuned)}")
        else:
            untuned = (name for name in sweep.space if name in unused)
            self.notes += [f"{where}: {name} is not tuned: {unused[name]}" for name in untuned]
        return sweep

    def _notes_on_data(self) -> Iterator[str]:
        for name, dataset in self.datasets.items():
            yield from (f"{name}: {note}" for note in dataset.notes)
            if dataset.card.generated:
                yield f"{name}: its data is generated"
            if dataset.given_split is not None:
                yield f"{name}: with no train_size, splits share its split column's test part"

    def _require_reference(self, cells: list[Cell]) -> None:
        rows = row_names([cell.label for cell in cells], [cell.point for cell in cells])
        if self.plan.reference not in (None, *rows):
            raise unknown_name("reference", str(self.plan.reference), set(rows))

    def _warn_of_tuned(self, cells: list[Cell]) -> None:
        if self.plan.splits == 1 or self.plan.trials:
            return
        for label in dict.fromkeys(c.label for c in cells if "study" in c.method.options):
            warn(
                f"{label} was tuned on one split. On that dataset its score is optimistic, as "
                "other splits test on what it was tuned on; `trials` tunes on each split"
            )

    def _require_metrics(self) -> None:
        """Only a fit can tell whether it knows the true or the expected errors."""
        for name in self.plan.metrics:
            if name not in self._measured and not name.startswith(OF_THE_HISTOGRAMS):
                known = ", ".join(sorted(self._measured))
                raise InputError(f"these fits do not give {name}; they give {known}")

    def _logged_plan(self) -> dict[str, str]:
        return {
            f"plan.{name}": (value if isinstance(value, str) else json.dumps(value, default=str))[
                :LONGEST_VALUE
            ]
            for name, value in self.plan.model_dump(exclude=_NOT_LOGGED).items()
        }

    def _ignored(self, entries: list[Entry]) -> Reasons:
        """The settings that were given, and that none of the fits that get them would use."""
        shared = _settings_in(dotted(nested(self.plan.options)) | self.plan.axes)
        ignored: Reasons = {}
        for entry in entries:
            # A config that softdhn wrote spells out every setting, used or not.
            is_ours = is_stored(entry.cell.options) or is_stored(entry.cell.method.options)
            names = entry.given & shared if is_ours else entry.given
            for name in sorted(names - ignored.keys()):
                sharing = (e for e in entries if name in shared or e.cell.label == entry.cell.label)
                if not all(name in each.unused for each in sharing):
                    continue
                reason = f"for {entry.cell.label}, {entry.unused[name]}"
                in_its_file = _settings_in(dotted(entry.cell.method.options))
                if name in in_its_file - _settings_in(entry.cell.fixed):
                    warn(f"the method's {name} has no effect: {reason}")
                else:
                    ignored[name] = reason
        return ignored

    def _is_done(self, job: Job) -> bool:
        path = self._record(job)
        if not path.exists():
            return False
        record = FitRecord.read(path)
        has_files = job.files.kinds().intersection(record.kept).issuperset(self.plan.keep)
        return has_files and record.softdhn in (None, package_checksum())

    def _row(self, job: Job) -> dict[str, Any]:
        cell = job.cell
        data = job.settings.data
        split = repr(data)
        if split not in self._sizes:
            problem = build_problem(job.settings, self.datasets[cell.dataset])
            self._sizes[split] = {"test_size": problem.sizes["test"], "test_unit": problem.unit}
        record = FitRecord.read(self._record(job))
        main_metric = self._main_metrics[cell.dataset, data.learn_from]
        return {
            "dataset": cell.dataset,
            "method": cell.label,
            "split": cell.split,
            **record.columns(main_metric),
            **{axis: str(value) for axis, value in cell.point.items()},
            "learn_from": data.learn_from,
            "main_metric": main_metric,
            **self._sizes[split],
            "run_id": record.run_id,
            **({"files": str(job.files.folder)} if self.plan.keep else {}),
        }

    def _job(self, cell: Cell, entry: Entry) -> Job:
        settings = entry.settings.with_data(split=cell.split)
        sweep = entry.sweep
        more = __version__, sweep and sweep.model_dump()
        key = identity(settings, self.datasets[cell.dataset], *more, code=entry.code.checksum)
        files = KeptFiles(self.out / "fits" / key)
        # A fit that is run again renews all its files, so that they belong to one model.
        keep = files.kinds().union(self.plan.keep)
        return Job(cell, settings, sweep, entry.code, key, files, keep)

    def _record(self, job: Job) -> Path:
        return self.out / "fits" / f"{job.key}.json"

    def _keep(self, job: Job, outcome: JobResult | Failure, parent: TrackedRun) -> None:
        """Records a finished or failed fit, in MLflow and in the folder."""
        cell = job.cell
        dataset = self.datasets[cell.dataset]
        label = method_name(job.settings) if cell.label == job.settings.method else cell.label
        name = f"{label} on {dataset.name}, split {cell.split}"
        tags = {
            _KEY: job.key,
            "softdhn.label": cell.label,
            "softdhn.dataset": cell.dataset,
            "softdhn.split": str(cell.split),
        }
        study = None if isinstance(outcome, Failure) else outcome.study
        tags |= study_tags({"study": study} if study else cell.options)
        tracked = start_run(name, tags, parent.id, job.settings.is_tracked)
        if isinstance(outcome, Failure):
            job.files.discard_drafts()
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
            if job.keep:
                tracked.log_files(job.files.publish(tracked.id))
            record = FitRecord(
                config=config,
                metrics=outcome.metrics,
                seconds=outcome.seconds,
                softdhn=package_checksum(),
                run_id=tracked.id if tracked.is_recorded else None,
                kept=sorted(job.keep),
            )
            record.write(self._record(job))

    def _close_leftovers(self, parent: TrackedRun) -> None:
        """Ends the runs that a kill left marked as running, with or without their records."""
        kept = {path.stem for path in self.out.glob("fits/*.json")}
        parent.end_children(lambda tags: "FINISHED" if tags.get(_KEY) in kept else "KILLED")


def _settings_in(names: Iterable[str]) -> set[str]:
    """Those dotted names, and the settings that they are parts of, as a class's arguments are."""
    return {name.rsplit(".", cut)[0] for name in names for cut in range(name.count(".") + 1)}
