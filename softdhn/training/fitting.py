"""A whole fit: train, test the best weights, write the artefacts, and record it in MLflow."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from lightning import Trainer

from softdhn.networks.registry import is_class_path
from softdhn.report.findings import Findings
from softdhn.report.page import write_report
from softdhn.training.artefacts import write_config, write_metrics, write_predictions
from softdhn.training.callbacks import EpochBar, OnTimer, save_resumable
from softdhn.training.checkpoint import save_checkpoint
from softdhn.training.config import dump
from softdhn.training.run import Run
from softdhn.training.store import LOCAL_FOLDER
from softdhn.training.tracking import TrackedRun, start_run


@dataclass(frozen=True)
class FitResult:
    metrics: dict[str, float]  # as in metrics.json
    predictions: pd.DataFrame = field(repr=False)  # as in predictions.parquet
    checkpoint: Path  # best.ckpt, beside the other artefacts
    run_id: str  # MLflow's


def fit_and_record(run: Run, out: Path | None = None) -> FitResult:
    run.require_trainable()
    if out:
        out.mkdir(parents=True, exist_ok=True)
    tags = {"softdhn.resumed_from": str(run.checkpoint.path)} if run.checkpoint else {}
    with start_run(run.title, tags) as tracked:
        folder = (out or tracked.local_folder or LOCAL_FOLDER / tracked.id).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        tracked.log_setup(run.settings, run.dataset)
        last = folder / "last.ckpt"
        _train(run, tracked, last, out)

        metrics = (
            run.evaluate("val") | run.evaluate("test") | {"best_epoch": run.history.best_epoch}
        )
        predictions = run.predict()
        save_checkpoint(
            best := folder / "best.ckpt", run.module.state_dict(), run.module.description
        )
        files = [best, write_config(folder, run.settings), write_metrics(folder, metrics)]
        files.append(write_report(folder, _findings(run, metrics, predictions)))
        tracked.log_files(files + write_predictions(folder, predictions))
        tracked.log_results(metrics)
        last.unlink(missing_ok=True)
    return FitResult(metrics, predictions, best, tracked.id)


def _findings(run: Run, metrics: dict[str, float], predictions: pd.DataFrame) -> Findings:
    monitor, split = run.module.monitor, run.split
    part = "test" if len(split.test) else "val" if len(split.val) else "train"
    vertices = getattr(split, part)
    return Findings(
        title=run.title,
        method=run.settings.method,
        dataset=run.dataset,
        split=split,
        part=part,
        predicted=predictions[run.bins.names].to_numpy()[vertices],
        prior=run.prior_for(monitor),
        monitor=monitor,
        metrics=metrics,
        curves=run.history.curves,
        config=dump(run.settings.as_config()),
    )


def _train(run: Run, tracked: TrackedRun, last: Path, out: Path | None) -> None:
    saved = False

    def save_progress(trainer: Trainer) -> None:
        nonlocal saved
        save_resumable(trainer, last)
        saved = True
        tracked.log_curves(run.history.curves)

    try:
        run.train([OnTimer(save_progress), EpochBar(run.title)])
    except KeyboardInterrupt:
        if saved:
            network = run.settings.model.network
            command = ["softdhn", "fit", *(["--out", str(out)] if out else [])]
            command += ["--model.network", network] if is_class_path(network) else []
            command += ["--ckpt_path", str(last)]
            raise KeyboardInterrupt(f"continue with: {shlex.join(command)}") from None
        raise
    tracked.log_curves(run.history.curves)
