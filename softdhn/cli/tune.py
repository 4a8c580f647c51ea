"""`softdhn tune`."""

import argparse
from collections import Counter
from pathlib import Path

from softdhn.cli.parsing import command_parser, parse_with_fit_options
from softdhn.cli.terminal import print_line, print_table, say_notes
from softdhn.experiments.searching import PRUNERS, SAMPLERS
from softdhn.experiments.sweep import (
    ONE_SPLIT,
    is_of_a_method,
    is_tunable,
    read_sweep,
    why_not_tunable,
)
from softdhn.experiments.tuning import Tuning
from softdhn.experiments.whole_study import FILES, check_study, run_study, untuned_notes
from softdhn.models.options import given_only
from softdhn.models.problems.projects.problem import ProjectProblem
from softdhn.nn.metrics import metric_class
from softdhn.profiles.opening import dataset_in
from softdhn.tracking.connection import sqlite_url
from softdhn.training.fit import run_settings
from softdhn.utils.errors import InputError
from softdhn.utils.outputs import Outputs
from softdhn.utils.process import command_line


def tune(command: str, arguments: list[str]) -> None:
    given, options = parse_with_fit_options(_parser(command), arguments)
    if given.splits:
        raise InputError(ONE_SPLIT)
    for name, values in options.items():
        if len(values) > 1 and is_tunable(name):
            raise InputError(f"--{name} takes one value; put a range in the sweep's `space`")
        if len(values) > 1:
            raise InputError(f"--{name} takes one value: {why_not_tunable(name)}")
    overrides = {name: values[0] for name, values in options.items()}
    search = {key: getattr(given, key) for key in ("trials", "redraws", "sampler", "pruner")}
    sweep, shared = read_sweep(given.file, overrides | given_only(search))
    out = given.out.expanduser() if given.out else Path("results", f"tune-{Path(given.file).stem}")
    outputs = Outputs(out, FILES, [given.file])
    storage = given.storage or sqlite_url(out / "optuna.db")
    dataset = dataset_in(run_settings(shared))
    if is_of_a_method(given.file):
        sweep = sweep.for_dataset(dataset)
    tuning = Tuning(sweep, shared, dataset, storage)
    say_notes(tuning.dataset.notes)
    check_study(tuning, is_of_a_method(given.file))
    say_notes(untuned_notes(tuning))
    if done := len(tuning.finished()):
        print_line(f"Reusing {done} finished trials of the same settings, data and code.")
    try:
        result = run_study(tuning, outputs, given.workers)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("the same command continues the study") from None
    states = ", ".join(f"{n} {state}" for state, n in Counter(result.trials["state"]).items())
    print_line(f"{len(result.trials)} trials: {states}")
    _print_best(tuning, metric_class(tuning.metric).label)
    best = out / "best.yaml"
    command = command_line("softdhn", "fit", "--config", best)
    print_line(f"Wrote best.yaml, two tables and two plots in {out}. Next: {command}")
    if isinstance(tuning.problem, ProjectProblem):
        print_line(f"For the project, run `softdhn profile` with {command_line('--config', best)}")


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
    parser.add_argument("file", help="a sweep or a method in YAML, or the name of a preset")
    parser.add_argument("--trials", type=int, help="the study's total, finished trials included")
    parser.add_argument("--redraws", type=int, help="fits that a trial averages over")
    parser.add_argument("--sampler", help=f"{', '.join(SAMPLERS)} or a class path (default: tpe)")
    parser.add_argument("--pruner", help=f"{', '.join(PRUNERS)} or a class path (default: median)")
    parser.add_argument("--splits", nargs="+", help=argparse.SUPPRESS)  # to say what does that
    parser.add_argument("--workers", type=int, default=1, help="processes (default: 1)")
    parser.add_argument("--storage", help="a database URL (default: SQLite in the --out folder)")
    parser.add_argument("--out", type=Path, help="default: a folder under results/")
    return parser
