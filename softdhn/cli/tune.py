"""`softdhn tune`."""

import argparse
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from softdhn.cli.parsing import command_parser, parse_with_fit_options
from softdhn.cli.terminal import print_line, print_table, say, say_notes
from softdhn.data.tables.writing import write_csv
from softdhn.experiments.importance import importances
from softdhn.experiments.plots import plot_history, plot_importances
from softdhn.experiments.studies import STATE_NAMES, trial_table
from softdhn.experiments.sweep import is_shipped, read_sweep
from softdhn.experiments.tuning import Tuning
from softdhn.experiments.workers import Failure, each_result
from softdhn.models.options import given_only, is_stored
from softdhn.models.problems.choosing import dataset_of
from softdhn.models.unused_settings import refusal, require_obeyed
from softdhn.nn.metrics import metric_class
from softdhn.tracking.connection import sqlite_url
from softdhn.training.fit import run_settings
from softdhn.utils.errors import InputError
from softdhn.utils.figures import save_figure
from softdhn.utils.files import write_text
from softdhn.utils.outputs import Outputs
from softdhn.utils.process import command_line
from softdhn.utils.progress import progress_bar, working
from softdhn.utils.yaml_files import dump_yaml

FILES = ("best.yaml", "trials.csv", "importances.csv", "history.png", "importances.png")


def tune(command: str, arguments: list[str]) -> None:
    given, options = parse_with_fit_options(_parser(command), arguments)
    for name, values in options.items():
        if len(values) > 1:
            raise InputError(f"--{name} takes one value; put a range in the sweep's `space`")
    overrides = {name: values[0] for name, values in options.items()}
    budget = given_only({"trials": given.trials, "redraws": given.redraws})
    sweep, shared = read_sweep(given.file, overrides | budget)
    out = given.out.expanduser() if given.out else Path("results", f"tune-{Path(given.file).stem}")
    outputs = Outputs(out, FILES, [given.file])
    storage = given.storage or sqlite_url(out / "optuna.db")
    tuning = Tuning(sweep, shared, dataset_of(run_settings(shared)), storage)
    say_notes(tuning.dataset.notes)
    _require_obeyed(tuning, is_shipped(given.file))

    with tuning.begin() as tracked:
        if done := len(tuning.finished()):
            print_line(f"Reusing {done} finished trials of the same settings, data and code.")
        try:
            _run(tuning, tracked.id, given.workers)
            best = tuning.conclude(tracked)
            with working("Measuring each setting's importance"):
                measured = importances(tuning, given.workers)
        except KeyboardInterrupt:
            raise KeyboardInterrupt("the same command continues the study") from None
        metric = metric_class(tuning.metric).label
        with outputs.stage() as scratch:
            write_text(scratch / "best.yaml", dump_yaml(best.as_config()))
            write_csv(trial_table(tuning.finished(), tuning.metric), scratch / "trials.csv")
            write_csv(measured, scratch / "importances.csv")
            save_figure(plot_history(tuning.study, metric), scratch / "history.png")
            save_figure(plot_importances(measured, metric), scratch / "importances.png")
        tracked.log_files(out / name for name in FILES)
    _print_counts(tuning)
    _print_best(tuning, metric)
    command = command_line("softdhn", "fit", "--config", out / "best.yaml")
    print_line(f"Wrote best.yaml, two tables and two plots in {out}. Next: {command}")


def _require_obeyed(tuning: Tuning, is_ours: bool) -> None:
    """Refuses a setting that would change nothing.

    A shipped sweep serves every dataset, and a stored study must go on, so those only lose it.
    """
    stored = tuning.options if is_stored(tuning.options) else None
    require_obeyed(tuning.settings, tuning.unused, stored=stored)
    for name in (name for name in tuning.sweep.space if name in tuning.unused):
        if not (is_ours or tuning.finished()):
            raise refusal(f"tuning {name}", tuning.unused[name])
        say(f"note: {name} is not tuned: {tuning.unused[name]}")


def _run(tuning: Tuning, parent: str, workers: int) -> None:
    count = min(workers, max(1, tuning.sweep.trials - len(tuning.finished())))
    with _showing_progress(tuning):
        outcomes = [outcome for _, outcome in each_result(tuning.work, [parent] * count, count)]
    for failure in (outcome for outcome in outcomes if isinstance(outcome, Failure)):
        if len(tuning.finished()) < tuning.sweep.trials:
            raise InputError(f"the study stopped early: {failure}")
        say(f"warning: others finished a worker's share: {failure}")


@contextmanager
def _showing_progress(tuning: Tuning) -> Iterator[None]:
    """Read from the storage, so that it counts the trials of every worker and machine."""
    stop = threading.Event()
    with progress_bar() as bar:
        task = bar.add_task("Trials", total=tuning.sweep.trials, completed=len(tuning.finished()))

        def follow() -> None:
            while not bar.disable and not stop.wait(1):
                bar.update(task, completed=len(tuning.finished()))

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            stop.set()


def _print_counts(tuning: Tuning) -> None:
    finished = tuning.finished()
    states = Counter(STATE_NAMES[trial.state] for trial in finished)
    print_line(f"{len(finished)} trials: " + ", ".join(f"{n} {k}" for k, n in states.items()))
    for error, count in Counter(trial.user_attrs.get("error") for trial in finished).items():
        if error:
            say(f"warning: {count} of the trials failed: {error}")


def _print_best(tuning: Tuning, metric: str) -> None:
    best = tuning.study.best_trial
    preset = tuning.preset_trial()
    shown = {"Best": best, "Preset": preset} if preset else {"Best": best}
    rows = [[name, *(_brief(t.params[name]) for t in shown.values())] for name in tuning.space]
    scores = ["failed" if t.value is None else f"{t.value:.4f}" for t in shown.values()]
    header = [f"{title}: trial {trial.number}" for title, trial in shown.items()]
    print_table(["", *header], [*rows, [f"validation {metric}", *scores]])
    if not preset:
        print_line("No trial had the preset's own settings; a space that holds them tries them.")
    elif best.number != preset.number:
        print_line("The best was picked by this score, so its lead will be smaller on test data.")


def _brief(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _parser(command: str) -> argparse.ArgumentParser:
    parser = command_parser(command)
    parser.epilog = "Any option of `softdhn fit` overrides the file, as in `--data.split 3`."
    parser.add_argument("file", help="a sweep in YAML, or the name of a method for its shipped one")
    parser.add_argument("--trials", type=int, help="the study's total, finished trials included")
    parser.add_argument("--redraws", type=int, help="fits that a trial averages over")
    parser.add_argument("--workers", type=int, default=1, help="processes (default: 1)")
    parser.add_argument("--storage", help="a database URL (default: SQLite in the --out folder)")
    parser.add_argument("--out", type=Path, help="default: a folder under results/")
    return parser
