"""`softdhn benchmark`."""

import argparse
from collections import Counter
from pathlib import Path

from softdhn.cli.parsing import command_parser, parse_with_fit_options
from softdhn.cli.terminal import print_line, print_table, say
from softdhn.data.tables.writing import write_csv
from softdhn.experiments import tables
from softdhn.experiments.benchmark import Benchmark
from softdhn.experiments.comparison import compare
from softdhn.experiments.plan import is_ours, read_plan
from softdhn.experiments.plots import plot_results
from softdhn.models.options import given_only
from softdhn.models.unused_settings import refusal
from softdhn.utils.figures import save_figure
from softdhn.utils.files import write_text
from softdhn.utils.outputs import Outputs
from softdhn.utils.yaml_files import dump_yaml, shipped

FILES = ("results.csv", "results.md", "results.tex", "results.png", "summary.csv", "plan.yaml")


def benchmark(command: str, arguments: list[str]) -> int:
    given, options = parse_with_fit_options(_parser(command), arguments)
    fields = vars(given)
    file, out, workers = (fields.pop(name) for name in ("file", "out", "workers"))
    plan = read_plan(file, given_only(fields), options)
    out = out.expanduser() if out else Path("results", Path(file or "benchmark").stem)
    outputs = Outputs(out, FILES, [file, *plan.files])
    benchmark = Benchmark(plan, out)
    for name, reason in benchmark.ignored.items():
        if name in options or not (file and is_ours(file)):
            raise refusal(name, reason)
        say(f"warning: the plan's {name} has no effect: {reason}")
    if plan.description:
        print_line(plan.description)
    for name, dataset in benchmark.datasets.items():
        for note in dataset.notes:
            say(f"note: {name}: {note}")
        if dataset.card.generated:
            say(f"note: {name}: its data is generated")
        if dataset.given_split is not None:
            say(f"note: {name}: with no train_size, splits share its split column's test part")

    with benchmark.session() as parent:
        if done := benchmark.count_finished():
            print_line(
                f"{done} of {len(benchmark.jobs)} fits are done already, with the same settings, "
                f"data and code, and are reused from {out / 'fits'}."
            )
        try:
            benchmark.run(parent, workers)
        except KeyboardInterrupt:
            raise KeyboardInterrupt("the same command continues from here") from None
        parent.log_files(_report(benchmark, outputs))

    failures = Counter((cell.label, cell.dataset, why) for cell, why in benchmark.failures)
    for (method, name, why), count in failures.items():
        say(f"error: {method} failed on {name} ({count} of its fits): {why}")
    return 1 if failures else 0


def _report(benchmark: Benchmark, outputs: Outputs) -> list[Path]:
    results = benchmark.results()
    axes = list(benchmark.plan.axes)
    if results.empty:
        return []
    comparison = compare(results, axes, benchmark.plan.published)
    header, *rows = tables.grid(comparison, str, "{} *".format)
    print_table(header, rows, text_columns=len(header))
    print_line(f"{comparison.caption} *: the best.")

    figure = plot_results(results, axes, comparison)
    with outputs.stage() as scratch:
        write_csv(results, scratch / "results.csv")
        write_csv(comparison.frame(), scratch / "summary.csv")
        write_text(scratch / "results.md", tables.markdown(comparison))
        write_text(scratch / "results.tex", tables.latex(comparison))
        save_figure(figure, scratch / "results.png")
        write_text(scratch / "plan.yaml", dump_yaml(benchmark.plan.model_dump()))
    print_line(f"Wrote results.csv, .md, .tex and .png, and summary.csv, in {outputs.folder}")
    return [outputs.folder / name for name in FILES]


def _parser(command: str) -> argparse.ArgumentParser:
    parser = command_parser(command)
    parser.epilog = (
        "Any option of `softdhn fit` applies to every fit, as in `--model.lr 0.02`. With several "
        "values it is a further axis, as in `--model.options.hops 0 1 2`."
    )
    plans = ", ".join(shipped("configs/benchmarks"))
    parser.add_argument("file", nargs="?", help=f"a plan in YAML, or a shipped one: {plans}")
    parser.add_argument("--datasets", nargs="+", help="names or folders (default: demo)")
    parser.add_argument("--methods", nargs="+", help="presets or config files (default: all)")
    parser.add_argument("--splits", type=int, help="how many splits (default: 10)")
    parser.add_argument("--trials", type=int, help="tune each fit on its own split first")
    parser.add_argument("--workers", type=int, default=1, help="processes (default: 1)")
    parser.add_argument("--out", type=Path, help="default: a folder under results/")
    return parser
