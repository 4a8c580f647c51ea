"""A model's scores beside its baseline's, for the terminal and for metrics.json."""

from collections.abc import Mapping

from softdhn.cli import say
from softdhn.cli.printing import print_line, print_table
from softdhn.data.tables.json_files import parse_json
from softdhn.models.problems.base import Problem
from softdhn.nn.conformal import COVERAGE_PERCENT
from softdhn.nn.metrics import metric_class
from softdhn.utils.files import write_json
from softdhn.utils.outputs import Outputs

_PART_NAMES = {"test": "Test", "val": "Validation", "cross_validated": "Cross-validated"}
_PRINTED = ("log_loss", "rps", "mse_x100", "w1", "kl", "accuracy", "auc", "average_precision")


def print_scores(problem: Problem, metrics: Mapping[str, float]) -> None:
    sizes = ", ".join(f"{size:,} {part}" for part, size in problem.sizes.items() if size)
    dataset, settings, monitor = problem.dataset, problem.settings, problem.monitor
    name = dataset.name + " (generated)" * dataset.card.generated
    kept = f"; kept epoch {metrics['best_epoch']}" if metrics.get("best_epoch") else ""
    print_line(f"{name}, split {settings.data.split}: {sizes} {problem.unit}{kept}")
    if part := next((part for part in _PART_NAMES if f"{part}/{monitor}" in metrics), None):
        labels = {name: metric_class(name).label for name in (monitor, *_PRINTED)}
        labels[monitor] += " (main metric)"
        columns = {f"{part}/": problem.method_name, f"{part}/prior/": problem.baseline_name}
        columns = {prefix: name for prefix, name in columns.items() if prefix + monitor in metrics}
        rows = (
            [label, *(f"{metrics[prefix + name]:.4f}" for prefix in columns)]
            for name, label in labels.items()
            if f"{part}/{name}" in metrics
        )
        print_table([_PART_NAMES[part], *columns.values()], rows)
    if "test/coverage" in metrics:
        print_line(
            f"The {COVERAGE_PERCENT}% error radius averages {metrics['test/radius']:.3f} in W₁, "
            f"and holds {metrics['test/coverage']:.1%} of the test vertices"
        )
    for remark in problem.remarks(metrics):
        print_line(remark)


def save_scores(problem: Problem, metrics: dict[str, float], outputs: Outputs) -> None:
    """Adds them to metrics.json, where a fit's own scores stay as they are."""
    path = outputs.folder / "metrics.json"
    earlier = parse_json(path.read_text(encoding="utf-8"), str(path)) if path.exists() else {}
    if "best_epoch" not in earlier:
        metrics = earlier | metrics
    elif all(abs(earlier.get(key, y) - y) < 1e-5 for key, y in metrics.items()):
        metrics = metrics | earlier
    else:
        prefix = f"{problem.dataset.name}/split-{problem.settings.data.split}/"
        say(f"note: {path} holds a fit's own scores, so these are added under {prefix}")
        metrics = earlier | {prefix + key: y for key, y in metrics.items()}
    with outputs.stage() as scratch:
        write_json(scratch / "metrics.json", metrics)
