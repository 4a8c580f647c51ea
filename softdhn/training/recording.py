"""A whole fit: train, test the best weights, write the artefacts, and record it in MLflow."""

import json
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from lightning import Trainer
from lightning.pytorch.callbacks import LambdaCallback, ModelCheckpoint

from softdhn.models.config import dump, not_restored
from softdhn.models.outcome import TABLES, Outcome, write_tables
from softdhn.models.problems.base import HistogramProblem
from softdhn.tracking.connection import without_password
from softdhn.tracking.runs import TrackedRun, start_run
from softdhn.tracking.store import LOCAL_FOLDER
from softdhn.training.callbacks import EpochBar, OnTimer, save_resumable
from softdhn.training.fit import Fit
from softdhn.training.report.findings import Findings
from softdhn.training.report.page import write_report
from softdhn.utils.errors import warn
from softdhn.utils.files import write_json, write_text
from softdhn.utils.manifest import MANIFEST
from softdhn.utils.outputs import Outputs
from softdhn.utils.process import command_line

FILES = ("best.ckpt", "last.ckpt", "config.yaml", "metrics.json", "report.html", *TABLES)


class Recorded(NamedTuple):
    """A finished fit, and where it is kept."""

    metrics: dict[str, float]
    outcome: Outcome
    folder: Path
    run_id: str | None  # MLflow's; there is none with `trainer.logger: false`
    is_in_mlflow: bool = False  # all of it; the store may have been lost on the way


def fit_outputs(out: Path | None, inputs: Iterable[Path | str | None] = ()) -> Outputs | None:
    """Refuses a folder that the fit could not use, before any work."""
    return Outputs(out, FILES, inputs) if out else None


def fit_and_record(fit: Fit, outputs: Outputs | None = None) -> Recorded:
    """Where processes share the fit, all of them compute, and the first one records."""
    fit.require_able_to_continue()
    if fit.trainer.is_global_zero:
        with outputs.lock() if outputs else nullcontext():
            recorded = _fit_recorded(fit, outputs)
        fit.trainer.strategy.broadcast((recorded.folder, recorded.run_id))
        return recorded
    fit.train([OnTimer(lambda trainer: save_resumable(trainer, None))])
    metrics, outcome = fit.results()
    fit.save(Path())
    return Recorded(metrics, outcome, *fit.trainer.strategy.broadcast((Path(), None)))


def _fit_recorded(fit: Fit, outputs: Outputs | None) -> Recorded:
    problem, out = fit.problem, outputs.folder if outputs else None
    for caveat in problem.caveats():
        warn(caveat)
    tags = {"softdhn.resumed_from": str(fit.ckpt_path)} if fit.ckpt_path else {}
    is_tracked = problem.settings.is_tracked
    with start_run(problem.title, tags) if is_tracked else nullcontext() as tracked:
        outputs = outputs or Outputs(_own_folder(tracked), FILES)
        folder = outputs.folder.absolute()
        with _logging_to(tracked, fit, folder):
            _train(fit, folder / "last.ckpt", out)
        metrics, outcome = fit.results()
        with outputs.stage() as scratch:
            _write(fit, metrics, outcome, scratch)
        if not out:
            (folder / MANIFEST).unlink()  # nothing else writes in a run's own folder
        if tracked:
            tracked.log_results(metrics)
            tracked.log_files(folder / name for name in FILES if (folder / name).exists())
    run = (tracked.id, tracked.is_recorded) if tracked else (None, False)
    return Recorded(metrics, outcome, folder, *run)


def _own_folder(tracked: TrackedRun | None) -> Path:
    if tracked:
        return tracked.local_folder or LOCAL_FOLDER / tracked.id
    LOCAL_FOLDER.mkdir(exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=LOCAL_FOLDER))


@contextmanager
def _logging_to(tracked: TrackedRun | None, fit: Fit, folder: Path) -> Iterator[None]:
    """For the epochs alone. The final scores would otherwise extend the curves."""
    trainer, theirs = fit.trainer, list(fit.trainer.loggers)
    if not theirs and "default_root_dir" not in fit.problem.settings.trainer:
        for keeper in trainer.checkpoint_callbacks:
            if isinstance(keeper, ModelCheckpoint) and keeper.dirpath is None:
                keeper.dirpath = str(folder / "checkpoints")
    if tracked:
        fit.module.run_id = tracked.id
        tracked.log_setup(fit.problem.settings, fit.problem.dataset)
        trainer.loggers = [*theirs, tracked]
        trainer.enable_autolog_hparams &= bool(theirs)  # ours has them all already
        earlier = LambdaCallback(on_train_start=lambda *_: tracked.log_curves(fit.history.curves))
        trainer.callbacks.append(earlier)  # type: ignore[attr-defined]
    try:
        yield
    finally:
        trainer.loggers = theirs


def _train(fit: Fit, last: Path, out: Path | None) -> None:
    saved = False

    def save_progress(trainer: Trainer) -> None:
        nonlocal saved
        save_resumable(trainer, last)
        saved = True

    for scratch in last.parent.glob(f".[0-9]*.{last.name}"):  # of a fit that was killed as it saved
        scratch.unlink()
    bars = [] if fit.trainer.progress_bar_callback else [EpochBar(fit.problem.title)]
    try:
        fit.train([OnTimer(save_progress), *bars])
    except KeyboardInterrupt:
        if saved:
            raise KeyboardInterrupt(f"continue with: {_resuming(fit, last, out)}") from None
        raise


def _resuming(fit: Fit, last: Path, out: Path | None) -> str:
    """The command, with every setting that the checkpoint does not restore by itself."""
    command = ["softdhn", "fit", *(["--out", str(out)] if out else [])]
    for name, value in not_restored(fit.problem.settings.as_config()).items():
        text = value if isinstance(value, str) else json.dumps(value)
        command += [f"--{name}", without_password(text)]
    return command_line(*command, "--ckpt_path", last)


def _write(fit: Fit, metrics: dict[str, float], outcome: Outcome, folder: Path) -> None:
    fit.save(folder / "best.ckpt")
    write_text(folder / "config.yaml", dump(fit.problem.settings.as_config()))
    write_json(folder / "metrics.json", metrics)
    write_tables(outcome, folder)
    if isinstance(problem := fit.problem, HistogramProblem):
        predictor, curves = fit.module.predictor, fit.history.curves
        write_report(folder, Findings(problem, predictor, outcome, metrics, curves))
