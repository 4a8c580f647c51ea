"""A whole benchmark, for the command and for Python: its fits, then its table and its files."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from softdhn.data.tables.writing import write_csv
from softdhn.experiments import tables
from softdhn.experiments.benchmark import Benchmark
from softdhn.experiments.comparison import ResultsTable, compare
from softdhn.experiments.plots import plot_results
from softdhn.nn.metrics import metric_class
from softdhn.tracking.runs import TrackedRun
from softdhn.utils.errors import warn
from softdhn.utils.figures import save_for_paper
from softdhn.utils.files import write_text
from softdhn.utils.outputs import Outputs
from softdhn.utils.yaml_files import dump_yaml

FILES = (
    *("results.csv", "results.md", "results.tex", "results.png", "results.pdf"),
    *("summary.csv", "ranks.csv", "plan.yaml"),
)
_LONGEST_PART = 100  # characters in one part of a name; MLflow allows 250 for the whole


@dataclass(frozen=True)
class BenchmarkResult:
    """What a benchmark wrote, in memory. Printed, it is the table.

    Attributes:
        results: As in results.csv: a row for each fit.
        best: Of those rows, the one that did best on validation, for each dataset and task.
        table: What `summary`, `ranks`, `latex` and `markdown` are views of.
        notes: What the command would say first, as of settings that are not tuned.
        folder: Where the files are.
        run_id: That of the parent run in MLflow, unless the trainer's `logger` is false.
    """

    results: pd.DataFrame = field(repr=False)
    best: pd.DataFrame = field(repr=False)
    table: ResultsTable = field(repr=False)
    notes: list[str] = field(repr=False)
    folder: Path
    run_id: str | None

    @property
    def summary(self) -> pd.DataFrame:
        """As in summary.csv: a row for each entry of the table."""
        return self.table.frame()

    @property
    def ranks(self) -> pd.DataFrame:
        """As in ranks.csv: the mean ranks. With one dataset, it is empty."""
        return self.table.rank_frame()

    @property
    def latex(self) -> str:
        """As in results.tex."""
        return tables.latex(self.table)

    @property
    def markdown(self) -> str:
        """As in results.md."""
        return tables.markdown(self.table)

    def __str__(self) -> str:
        return self.markdown

    def _repr_markdown_(self) -> str:
        return self.markdown


def run_benchmark(benchmark: Benchmark, outputs: Outputs, workers: int) -> BenchmarkResult | None:
    """Runs the fits that are left, and writes the results. There are none if every fit failed."""
    with benchmark.session() as parent:
        benchmark.run(parent, workers)
        results = benchmark.results()
        if results.empty:
            return None
        plan = benchmark.plan
        for metric in set(plan.metrics) - set(results):
            warn(f"no fit gave {metric}, so the table lacks it")
        axes = list(plan.axes)
        table = compare(
            results, axes, plan.published, plan.metrics, plan.reference, plan.correction
        )
        result = BenchmarkResult(
            results, _best(results), table, benchmark.notes, outputs.folder, parent.id or None
        )
        with outputs.stage() as scratch:
            write_csv(results, scratch / "results.csv")
            write_csv(result.summary, scratch / "summary.csv")
            if table.ranks:
                write_csv(result.ranks, scratch / "ranks.csv")
            write_text(scratch / "results.md", result.markdown)
            write_text(scratch / "results.tex", result.latex)
            save_for_paper(plot_results(results, axes, table), scratch / "results")
            write_text(scratch / "plan.yaml", dump_yaml(plan.model_dump()))
            written = [outputs.folder / path.name for path in scratch.iterdir()]
        _log(result, parent)
        parent.log_files(written)
    return result


def failure_messages(benchmark: Benchmark) -> list[str]:
    failures = Counter((cell.label, cell.dataset, why) for cell, why in benchmark.failures)
    return [
        f"{method} failed on {name} ({count} of its fits): {why}"
        for (method, name, why), count in failures.items()
    ]


def _best(results: pd.DataFrame) -> pd.DataFrame:
    places = []
    for _, fits in results.groupby(["dataset", "learn_from"], sort=False):
        metric = fits["main_metric"].iloc[0]
        scores = fits.get(f"val_{metric}", pd.Series()).dropna()
        if len(scores):
            higher_is_better = metric_class(metric).higher_is_better
            places.append(scores.idxmax() if higher_is_better else scores.idxmin())
    return results.loc[places]


def _log(result: BenchmarkResult, parent: TrackedRun) -> None:
    """Gives the parent run the table's means, and the runs of the best fits."""
    table = result.table
    means = {
        _logged_name("mean", column.metric, column.group, row): entry.mean
        for column in table.columns.values()
        for row, entry in column.entries.items()
    }
    for ranking in table.ranks:
        place = filter(None, [ranking.metric, ranking.scope])
        name = _logged_name("mean_rank", *place)
        means |= {f"{name}/{_logged_name(row)}": rank for row, rank in ranking.means.items()}
    parent.log_results(means)
    has_tasks = result.results["learn_from"].nunique() > 1
    for fit in result.best.dropna(subset="run_id").itertuples():
        task = f" from {fit.learn_from}" if has_tasks else ""
        parent.set_tag(f"best_run.{_logged_name(f'{fit.dataset}{task}')}", str(fit.run_id))


def _logged_name(*parts: str) -> str:
    """MLflow reads a name as a path, and refuses most punctuation."""
    allowed = (re.sub(r"[^\w .-]|^\.+", "_", part)[-_LONGEST_PART:] for part in parts)
    return "/".join(part or "_" for part in allowed)
