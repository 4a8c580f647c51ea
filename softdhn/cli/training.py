"""`softdhn fit`, `validate` and `test`."""

from pathlib import Path

from softdhn.cli import importing, say
from softdhn.cli.printing import print_line, short_path
from softdhn.cli.run_options import RunOptions, parse_run_options
from softdhn.cli.scores import print_scores
from softdhn.data.tables.json_files import parse_json
from softdhn.errors import InputError
from softdhn.files import write_json
from softdhn.learning.base import ScoredPart
from softdhn.outputs import Outputs
from softdhn.training.fit import Fit


def main(command: str, arguments: list[str]) -> None:
    options = parse_run_options(command, arguments)
    if options.prints_config:
        options.print_config()
    elif command == "fit":
        _fit(options)
    else:
        _score(options, "val" if command == "validate" else "test")


def _fit(options: RunOptions) -> None:
    with importing():  # only a fit needs MLflow
        from softdhn.training.recording import fit_and_record, fit_outputs

    outputs = fit_outputs(options.out, options.inputs)
    result = fit_and_record(fit := _built(options, logged=True), outputs)
    if not fit.trainer.is_global_zero:
        return
    print_scores(fit.problem, result.metrics)
    shown = ("predictions.csv", "radii.csv", "hyperedge_predictions.csv", "report.html")
    names = ", ".join(name for name in shown if (result.folder / name).exists())
    print_line(f"{names} and best.ckpt are in {short_path(result.folder)}")
    if result.is_in_mlflow:
        print_line(f"MLflow run {result.run_id}; see it with `softdhn ui`")


def _score(options: RunOptions, part: ScoredPart) -> None:
    outputs = options.out and Outputs(options.out, ["metrics.json"], options.inputs)
    problem = (fit := _built(options, logged=False)).problem
    if not (metrics := fit.evaluate(part)):
        raise InputError(problem.why_unscored(part))
    if not fit.trainer.is_global_zero:
        return
    print_scores(problem, metrics)
    if outputs:
        prefix = f"{problem.dataset.name}/split-{problem.settings.data.split}/"
        metrics = _beside_earlier(outputs.folder / "metrics.json", metrics, prefix)
        with outputs.staged() as scratch:
            write_json(scratch / "metrics.json", metrics)


def _beside_earlier(path: Path, metrics: dict[str, float], prefix: str) -> dict[str, float]:
    """A fit's own scores stay as they are."""
    earlier = parse_json(path.read_text(encoding="utf-8"), str(path)) if path.exists() else {}
    if "best_epoch" not in earlier:
        return earlier | metrics
    if all(abs(earlier.get(key, y) - y) < 1e-5 for key, y in metrics.items()):
        return metrics | earlier
    say(f"note: {path} holds a fit's own scores, so these are added under {prefix}")
    return earlier | {prefix + key: y for key, y in metrics.items()}


def _built(options: RunOptions, logged: bool) -> Fit:
    fit = Fit(options.given, ckpt_path=options.ckpt_path, logged=logged)
    for note in fit.problem.dataset.notes if fit.trainer.is_global_zero else []:
        say(f"note: {note}")
    return fit
