"""`softdhn fit`, `validate` and `test`."""

from collections.abc import Mapping

from softdhn.cli.lightning_cli import SoftdhnCLI
from softdhn.cli.terminal import print_line, print_table, say, say_notes, short_path
from softdhn.data.tables.json_files import parse_json
from softdhn.models.methods import with_method_settings
from softdhn.models.problems.base import Problem, ScoredPart
from softdhn.models.settings import DataSettings
from softdhn.models.unused_settings import unused_after_training
from softdhn.nn.conformal import COVERAGE_PERCENT
from softdhn.nn.metrics import metric_class
from softdhn.training.fit import Fit
from softdhn.utils.errors import InputError
from softdhn.utils.files import write_json
from softdhn.utils.outputs import Outputs
from softdhn.utils.process import importing

_PART_NAMES = {"test": "Test", "val": "Validation", "cross_validated": "Cross-validated"}
_PRINTED = ("log_loss", "rps", "mse_x100", "w1", "kl", "accuracy", "auc", "average_precision")
_MENTIONED = ("predictions.csv", "radii.csv", "hyperedge_predictions.csv", "report.html")


def fit(command: str, arguments: list[str]) -> None:
    cli = SoftdhnCLI(command, arguments)
    with importing():  # only a fit needs MLflow
        from softdhn.training.recording import fit_and_record

    run = _start(cli)
    result = fit_and_record(run, cli.outputs)
    if not run.trainer.is_global_zero:
        return
    _print_scores(run.problem, result.metrics)
    names = ", ".join(name for name in _MENTIONED if (result.folder / name).exists())
    print_line(f"{names} and best.ckpt are in {short_path(result.folder)}")
    if result.is_in_mlflow:
        print_line(f"MLflow run {result.run_id}; see it with `softdhn ui`")


def score(command: str, arguments: list[str]) -> None:
    """`validate` and `test`."""
    cli = SoftdhnCLI(command, arguments)
    run = _start(cli)
    run.module.recipe.refuse_unused(run.problem, run.model, unused_after_training())
    part: ScoredPart = "val" if command == "validate" else "test"
    metrics = run.evaluate(part)
    if not metrics:
        raise InputError(run.problem.why_unscored(part))
    if run.trainer.is_global_zero:
        _print_scores(run.problem, metrics)
        if cli.outputs:
            _save_scores(run.problem, metrics, cli.outputs)


def _start(cli: SoftdhnCLI) -> Fit:
    """Loads the data, and says what was noticed in it."""
    run = Fit(cli.model, cli.datamodule, cli.trainer, cli.options)
    if run.trainer.is_global_zero:
        say_notes(run.problem.dataset.notes)
        chosen = with_method_settings(cli.options.given)
        is_chosen = cli.options.checkpoint or "learn_from" in chosen["data"]
        is_usual = run.problem.settings.data.learn_from == DataSettings.learn_from
        if not (is_chosen or is_usual or run.problem.dataset.brief):
            say("note: many topics are blank, so it learns from the hyperedges")
    return run


def _print_scores(problem: Problem, metrics: Mapping[str, float]) -> None:
    print_line(_headline(problem, metrics))
    scored_parts = [part for part in _PART_NAMES if f"{part}/{problem.monitor}" in metrics]
    if scored_parts:
        _print_score_table(problem, metrics, scored_parts[0])
    if "test/coverage" in metrics:
        print_line(
            f"The {COVERAGE_PERCENT}% error radius averages {metrics['test/radius']:.3f} in W₁, "
            f"and holds {metrics['test/coverage']:.1%} of the test vertices"
        )
    for remark in problem.remarks(metrics):
        print_line(remark)


def _headline(problem: Problem, metrics: Mapping[str, float]) -> str:
    dataset = problem.dataset
    name = f"{dataset.name} (generated)" if dataset.card.generated else dataset.name
    sizes = ", ".join(f"{size:,} {part}" for part, size in problem.sizes.items() if size)
    kept = f"; kept epoch {metrics['best_epoch']}" if metrics.get("best_epoch") else ""
    return f"{name}, split {problem.settings.data.split}: {sizes} {problem.unit}{kept}"


def _print_score_table(problem: Problem, metrics: Mapping[str, float], part: str) -> None:
    """A row for each metric, with the model's score beside its baseline's."""
    columns = {f"{part}/": problem.method_name}  # by the prefix of their keys
    if f"{part}/prior/{problem.monitor}" in metrics:
        columns[f"{part}/prior/"] = problem.baseline_name
    rows = []
    for name in dict.fromkeys([problem.monitor, *_PRINTED]):
        if f"{part}/{name}" in metrics:
            label = metric_class(name).label + (" (main metric)" if name == problem.monitor else "")
            rows.append([label, *(f"{metrics[prefix + name]:.4f}" for prefix in columns)])
    print_table([_PART_NAMES[part], *columns.values()], rows)


def _save_scores(problem: Problem, metrics: dict[str, float], outputs: Outputs) -> None:
    """Adds them to metrics.json, where a fit's own scores stay as they are."""
    path = outputs.folder / "metrics.json"
    earlier = parse_json(path.read_text(encoding="utf-8"), str(path)) if path.exists() else {}
    is_a_fits = "best_epoch" in earlier
    if not is_a_fits:
        metrics = earlier | metrics
    elif all(abs(earlier.get(key, value) - value) < 1e-5 for key, value in metrics.items()):
        metrics = metrics | earlier
    else:
        prefix = f"{problem.dataset.name}/split-{problem.settings.data.split}/"
        say(f"note: {path} holds a fit's own scores, so these are added under {prefix}")
        metrics = earlier | {prefix + key: value for key, value in metrics.items()}
    with outputs.stage() as scratch:
        write_json(scratch / "metrics.json", metrics)
