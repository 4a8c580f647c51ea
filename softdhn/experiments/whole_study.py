"""A whole study, for the command and for Python: its checks, its trials, and its files."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd

from softdhn.data.tables.writing import write_csv
from softdhn.experiments.importance import importances
from softdhn.experiments.plots import plot_history, plot_importances
from softdhn.experiments.studies import trial_table
from softdhn.experiments.tuning import Tuning
from softdhn.experiments.workers import Failure, each_result
from softdhn.models.options import Config, is_stored
from softdhn.models.problems.projects.problem import ProjectProblem, label_marks
from softdhn.models.unused_settings import refusal, require_obeyed
from softdhn.nn.metrics import metric_class
from softdhn.utils.errors import InputError, warn
from softdhn.utils.figures import save_for_paper
from softdhn.utils.files import write_text
from softdhn.utils.outputs import Outputs
from softdhn.utils.progress import progress_bar, working
from softdhn.utils.yaml_files import dump_yaml

FILES = (
    *("best.yaml", "trials.csv", "importances.csv"),
    *("history.png", "history.pdf", "importances.png", "importances.pdf"),
)


@dataclass(frozen=True)
class TuneResult:
    """What a study found.

    Attributes:
        parameters: The best trial's value of each tuned setting, by its dotted name.
        score: Its main metric on validation, as a mean over the redraws.
        config: As in best.yaml. It serves as a `method`.
        trials: As in trials.csv.
        importances: As in importances.csv.
        study: Optuna's own object, for its plots and its queries.
        notes: Why any setting of the space was not tuned.
        folder: Where the files are.
        run_id: That of the study's run in MLflow, unless the trainer's `logger` is false.
    """

    parameters: dict[str, Any]
    score: float
    config: Config = field(repr=False)
    trials: pd.DataFrame = field(repr=False)
    importances: pd.DataFrame = field(repr=False)
    study: optuna.Study = field(repr=False)
    notes: list[str] = field(repr=False)
    folder: Path
    run_id: str | None


def check_study(tuning: Tuning, is_of_a_method: bool) -> None:
    """Refuses a setting that would change nothing.

    A method's sweep serves every dataset, and a stored study must go on, so those only lose it.
    """
    stored = tuning.options if is_stored(tuning.options) else None
    method = tuning.options.get("method")
    require_obeyed(tuning.settings, tuning.unused, stored=stored, method=method)
    untuned = [name for name in tuning.sweep.space if name in tuning.unused]
    if untuned and not (is_of_a_method or tuning.finished()):
        raise refusal(f"tuning {untuned[0]}", tuning.unused[untuned[0]])
    tuning.require_possible()


def untuned_notes(tuning: Tuning) -> list[str]:
    untuned = (name for name in tuning.sweep.space if name in tuning.unused)
    return [f"{name} is not tuned: {tuning.unused[name]}" for name in untuned]


def run_study(tuning: Tuning, outputs: Outputs, workers: int) -> TuneResult:
    """Runs the trials that are left, and writes the results."""
    with tuning.begin() as tracked:
        _run_trials(tuning, tracked.id, workers)
        best = tuning.conclude(tracked)
        with working("Measuring each setting's importance"):
            measured = importances(tuning, workers)
        trials = trial_table(tuning.finished(), tuning.metric)
        metric = metric_class(tuning.metric).label
        with outputs.stage() as scratch:
            config = best.as_config() | {"study": tuning.origin(tracked) | _seen(tuning)}
            write_text(scratch / "best.yaml", dump_yaml(config))
            write_csv(trials, scratch / "trials.csv")
            write_csv(measured, scratch / "importances.csv")
            save_for_paper(plot_history(tuning.study, metric), scratch / "history")
            save_for_paper(plot_importances(measured, metric), scratch / "importances")
        tracked.log_files(outputs.folder / name for name in FILES)
    for error, count in Counter(filter(None, trials["error"])).items():
        warn(f"{count} of the trials failed: {error}")
    return TuneResult(
        parameters={name: tuning.study.best_params[name] for name in tuning.space},
        score=tuning.study.best_value,
        config=config,
        trials=trials,
        importances=measured,
        study=tuning.study,
        notes=untuned_notes(tuning),
        folder=outputs.folder,
        run_id=tracked.id or None,
    )


def _seen(tuning: Tuning) -> dict[str, str]:
    """Marks the labels of a project that shaped the study, so that others can judge its result."""
    problem = tuning.problem
    if not isinstance(problem, ProjectProblem):
        return {}
    rows = np.union1d(problem.split.train, problem.split.val)
    return {"seen": " ".join(label_marks(problem.dataset, rows))}


def _run_trials(tuning: Tuning, parent: str, workers: int) -> None:
    count = min(workers, max(1, tuning.budget - len(tuning.finished())))
    with _showing_progress(tuning):
        results = list(each_result(tuning.work, [parent] * count, count, tuning.live_classes))
    for failure in (outcome for _, outcome in results if isinstance(outcome, Failure)):
        if len(tuning.finished()) < tuning.budget:
            raise InputError(f"the study stopped early: {failure}")
        warn(f"others finished a worker's share: {failure}")


@contextmanager
def _showing_progress(tuning: Tuning) -> Iterator[None]:
    """Read from the storage, so that it counts the trials of every worker and machine."""
    stop = threading.Event()
    with progress_bar() as bar:
        task = bar.add_task("Trials", total=tuning.budget, completed=len(tuning.finished()))

        def follow() -> None:
            while not bar.disable and not stop.wait(1):
                bar.update(task, completed=len(tuning.finished()))

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            stop.set()
