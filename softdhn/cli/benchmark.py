"""`softdhn benchmark`."""

import argparse
from pathlib import Path

import pandas as pd

from softdhn.cli.parsing import command_parser, parse_with_fit_options
from softdhn.cli.terminal import print_line, print_table, say, say_notes
from softdhn.experiments import tables
from softdhn.experiments.benchmark import Benchmark
from softdhn.experiments.plan import is_ours, read_plan
from softdhn.experiments.records import CHECKPOINT, FitRecord
from softdhn.experiments.whole_benchmark import (
    FILES,
    BenchmarkResult,
    failure_messages,
    run_benchmark,
)
from softdhn.models.options import given_only
from softdhn.nn.metrics import metric_class
from softdhn.nn.networks.registry import is_class_path
from softdhn.profiles.opening import projects_among
from softdhn.utils.outputs import Outputs
from softdhn.utils.process import command_line
from softdhn.utils.yaml_files import shipped


def benchmark(command: str, arguments: list[str]) -> int:
    given, options = parse_with_fit_options(_parser(command), arguments)
    fields = vars(given)
    file, out, workers = (fields.pop(name) for name in ("file", "out", "workers"))
    plan = read_plan(file, given_only(fields), options)
    out = out.expanduser() if out else Path("results", Path(file or "benchmark").stem)
    outputs = Outputs(out, FILES, [file, *plan.files])
    benchmark = Benchmark(plan, out, projects_among(plan.datasets))
    benchmark.require_obeyed(options, bool(file and is_ours(file)))
    if plan.description:
        print_line(plan.description)
    say_notes(benchmark.notes)
    if done := benchmark.count_finished():
        print_line(
            f"{done} of {len(benchmark.jobs)} fits are done already, with the same settings, "
            f"data and code, and are reused from {out / 'fits'}."
        )
    try:
        result = run_benchmark(benchmark, outputs, workers)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("the same command continues from here") from None
    if result:
        _print_table(result)
        if "checkpoints" in plan.keep:
            _print_best(result)
    for message in failure_messages(benchmark):
        say(f"error: {message}")
    return 1 if benchmark.failures else 0


def _print_table(result: BenchmarkResult) -> None:
    header, *rows = tables.grid(result.table, str, "{} *".format)
    print_table(header, rows, text_columns=len(header))
    print_line(f"{result.table.caption} *: the best.")
    summaries = "summary.csv and ranks.csv" if result.table.ranks else "summary.csv"
    print_line(f"Wrote results.csv, .md, .tex, .png and .pdf, and {summaries}, in {result.folder}")


def _print_best(result: BenchmarkResult) -> None:
    """Says how to export each dataset's best fit."""
    if result.best.empty:
        print_line("With no validation scores, no fit is picked; results.csv has each one's run.")
    for _, fit in result.best.iterrows():
        metric = fit["main_metric"]
        score = f"{metric_class(metric).label} {fit[f'val_{metric}']:.4f}"
        folder = Path(fit["files"])
        has_run = pd.notna(fit["run_id"])
        checkpoint = f"runs:/{fit['run_id']}/{CHECKPOINT}" if has_run else folder / CHECKPOINT
        network = FitRecord.read(folder.with_suffix(".json")).config["model"]["network"]
        named = ["--model.network", network] if is_class_path(network) else []
        export = ["softdhn", "export", "--ckpt_path", checkpoint, *named, "--out", "exported"]
        print_line(
            f"Best on validation for {fit['dataset']}: {fit['method']} on split {fit['split']} "
            f"({score}), in {folder}. Export it with: {command_line(*export)}"
        )


def _parser(command: str) -> argparse.ArgumentParser:
    parser = command_parser(command)
    parser.epilog = (
        "Any option of `softdhn fit` applies to every fit, as in `--model.lr 0.02`. With several "
        "values it is a further axis, as in `--model.options.hops 0 1 2`."
    )
    plans = ", ".join(shipped("configs/benchmarks"))
    parser.add_argument("file", nargs="?", help=f"a plan in YAML, or a shipped one: {plans}")
    parser.add_argument("--datasets", nargs="+", help="names, folders or projects (default: demo)")
    parser.add_argument("--methods", nargs="+", help="presets or YAML files (default: all)")
    parser.add_argument("--splits", type=int, help="how many splits (default: 10)")
    parser.add_argument("--trials", type=int, help="tune each fit on its own split first")
    parser.add_argument("--metrics", nargs="+", help="those of the table (default: the main one)")
    parser.add_argument("--reference", help="the method to test against (default: the best)")
    parser.add_argument("--correction", choices=["holm", "none"], help="of p (default: none)")
    kinds = ["predictions", "checkpoints"]
    parser.add_argument("--keep", nargs="+", action="extend", choices=kinds, help="of each fit")
    parser.add_argument("--workers", type=int, default=1, help="processes (default: 1)")
    parser.add_argument("--out", type=Path, help="default: a folder under results/")
    return parser
