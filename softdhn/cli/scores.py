"""A model's scores beside its baseline's, for the terminal."""

from collections.abc import Mapping

from softdhn.cli.printing import print_line, print_table
from softdhn.conformal import PERCENT
from softdhn.learning.base import Problem
from softdhn.metrics import LABELS

_PART_NAMES = {"test": "Test", "val": "Validation", "cross_validated": "Cross-validated"}


def print_scores(problem: Problem, metrics: Mapping[str, float]) -> None:
    sizes = ", ".join(f"{size:,} {part}" for part, size in problem.sizes.items() if size)
    dataset, settings, monitor = problem.dataset, problem.settings, problem.monitor
    generated = " (generated)" if dataset.card.generated else ""
    kept = f"; kept epoch {metrics['best_epoch']}" if metrics.get("best_epoch") else ""
    print_line(
        f"{dataset.name}{generated}, split {settings.data.split}: {sizes} {problem.unit}{kept}"
    )
    if part := next((part for part in _PART_NAMES if f"{part}/{monitor}" in metrics), None):
        labels = {monitor: LABELS[monitor]} | LABELS | {monitor: f"{LABELS[monitor]} (main metric)"}
        columns = {f"{part}/": settings.method, f"{part}/prior/": problem.baseline_name}
        columns = {prefix: name for prefix, name in columns.items() if prefix + monitor in metrics}
        rows = (
            [label, *(f"{metrics[prefix + name]:.4f}" for prefix in columns)]
            for name, label in labels.items()
            if f"{part}/{name}" in metrics
        )
        print_table([_PART_NAMES[part], *columns.values()], rows)
    if "test/coverage" in metrics:
        print_line(
            f"The {PERCENT}% error radius averages {metrics['test/radius']:.3f} in W₁, "
            f"and holds {metrics['test/coverage']:.1%} of the test vertices"
        )
    for remark in problem.remarks(metrics):
        print_line(remark)
