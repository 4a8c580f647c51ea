"""A whole fit: train, test the best weights, write the artefacts, and record it in MLflow."""

import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from lightning import Trainer
from lightning.pytorch.callbacks import LambdaCallback, ModelCheckpoint

from softdhn.models.outcome import Outcome, write_tables
from softdhn.models.problems.base import HistogramProblem
from softdhn.models.trust import not_restored
from softdhn.tracking.connection import without_password
from softdhn.tracking.runs import TrackedRun, start_run, study_tags
from softdhn.tracking.store import LOCAL_FOLDER
from softdhn.training.callbacks import EpochBar, OnTimer, save_resumable
from softdhn.training.fit import ARTEFACTS, Fit
from softdhn.training.report.findings import Findings
from softdhn.training.report.page import write_report
from softdhn.utils.errors import warn
from softdhn.utils.files import write_json, write_text
from softdhn.utils.manifest import MANIFEST
from softdhn.utils.outputs import Outputs
from softdhn.utils.process import command_line
from softdhn.utils.yaml_files import dump_yaml


class RecordedFit(NamedTuple):
    """A finished fit, and where it is kept."""

    metrics: dict[str, float]
    outcome: Outcome
    folder: Path
    run_id: str | None  # MLflow's; there is none with `trainer.logger: false`
    is_in_mlflow: bool = False  # all of it; the store may have been lost on the way


def fit_and_record(fit: Fit, outputs: Outputs | None = None) -> RecordedFit:
    """Runs the fit. Where processes share it, all of them compute, and the first one records."""
    fit.require_able_to_continue()
    if not fit.trainer.is_global_zero:
        return _follow(fit)
    with outputs.lock() if outputs else nullcontext():
        recorded = _lead(fit, outputs)
    fit.trainer.strategy.broadcast((recorded.folder, recorded.run_id))
    return recorded


def _lead(fit: Fit, outputs: Outputs | None) -> RecordedFit:
    for caveat in fit.problem.caveats():
        warn(caveat)
    chosen_folder = outputs.folder if outputs else None
    with _start_tracking(fit) as tracked:
        outputs = outputs or Outputs(_own_folder(tracked), ARTEFACTS)
        folder = outputs.folder.absolute()
        with _logging_to(tracked, fit, folder):
            _train(fit, folder / "last.ckpt", chosen_folder)
        metrics, outcome = fit.results()
        with outputs.stage() as scratch:
            _write_artefacts(fit, metrics, outcome, scratch)
        if not chosen_folder:
            (folder / MANIFEST).unlink()  # nothing else writes in a run's own folder
        if tracked:
            tracked.log_results(metrics)
            tracked.log_files(folder / name for name in ARTEFACTS if (folder / name).exists())
    if tracked:
        return RecordedFit(metrics, outcome, folder, tracked.id, tracked.is_recorded)
    return RecordedFit(metrics, outcome, folder, run_id=None)


def _follow(fit: Fit) -> RecordedFit:
    """Takes every step that `_lead` takes with the other processes, and writes nothing."""
    fit.train([OnTimer(lambda trainer: save_resumable(trainer, None))])
    metrics, outcome = fit.results()
    fit.save(Path())
    folder, run_id = fit.trainer.strategy.broadcast((Path(), None))
    return RecordedFit(metrics, outcome, folder, run_id)


def _start_tracking(fit: Fit) -> AbstractContextManager[TrackedRun | None]:
    if not fit.problem.settings.is_tracked:
        return nullcontext()
    checkpoint = fit.options.ckpt_path
    tags = {"softdhn.resumed_from": str(checkpoint)} if checkpoint else {}
    return start_run(fit.problem.title, tags | study_tags(fit.options.given))


def _own_folder(tracked: TrackedRun | None) -> Path:
    """Where the artefacts go if the user names no folder."""
    if tracked:
        return tracked.local_folder or LOCAL_FOLDER / tracked.id
    LOCAL_FOLDER.mkdir(exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=LOCAL_FOLDER))


@contextmanager
def _logging_to(tracked: TrackedRun | None, fit: Fit, folder: Path) -> Iterator[None]:
    """Adds the MLflow logger for the epochs alone. The final scores would extend the curves."""
    trainer = fit.trainer
    users_loggers = list(trainer.loggers)
    if not users_loggers and "default_root_dir" not in fit.problem.settings.trainer:
        for callback in trainer.checkpoint_callbacks:
            if isinstance(callback, ModelCheckpoint) and callback.dirpath is None:
                callback.dirpath = str(folder / "checkpoints")
    if tracked:
        fit.module.recipe.run_id = tracked.id
        tracked.log_setup(fit.problem.settings, fit.problem.dataset)
        trainer.loggers = [*users_loggers, tracked]
        trainer.enable_autolog_hparams &= bool(users_loggers)  # ours has them all already
        # A resumed fit has the curves of its earlier epochs.
        earlier = LambdaCallback(on_train_start=lambda *_: tracked.log_curves(fit.history.curves))
        trainer.callbacks.append(earlier)  # type: ignore[attr-defined]
    try:
        yield
    finally:
        trainer.loggers = users_loggers


def _train(fit: Fit, last: Path, out: Path | None) -> None:
    """Trains, saving `last` on a timer. Ctrl-C then says how to continue."""
    is_saved = False

    def save_progress(trainer: Trainer) -> None:
        nonlocal is_saved
        save_resumable(trainer, last)
        is_saved = True

    for scratch in last.parent.glob(f".[0-9]*.{last.name}"):  # of a fit that was killed as it saved
        scratch.unlink()
    bars = [] if fit.trainer.progress_bar_callback else [EpochBar(fit.problem.title)]
    try:
        fit.train([OnTimer(save_progress), *bars])
    except KeyboardInterrupt:
        if is_saved:
            raise KeyboardInterrupt(f"continue with: {_resume_command(fit, last, out)}") from None
        raise


def _resume_command(fit: Fit, last: Path, out: Path | None) -> str:
    """The command, with every setting that the checkpoint does not restore by itself."""
    command = ["softdhn", "fit"]
    if out:
        command += ["--out", str(out)]
    for name, value in not_restored(fit.problem.settings.as_config()).items():
        text = value if isinstance(value, str) else json.dumps(value)
        command += [f"--{name}", without_password(text)]
    return command_line(*command, "--ckpt_path", last)


def _write_artefacts(fit: Fit, metrics: dict[str, float], outcome: Outcome, folder: Path) -> None:
    fit.save(folder / "best.ckpt")
    write_text(folder / "config.yaml", dump_yaml(fit.problem.settings.as_config()))
    write_json(folder / "metrics.json", metrics)
    write_tables(outcome, folder)
    if isinstance(fit.problem, HistogramProblem):
        findings = Findings(fit.problem, fit.module.predictor, outcome, metrics, fit.history.curves)
        write_report(folder, findings)
