"""A whole fit: train, test the best weights, write the artefacts, and record it in MLflow."""

import shlex
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pandas as pd
from lightning import Trainer

from softdhn.config.layers import dump
from softdhn.networks.registry import is_class_path
from softdhn.report.findings import Findings
from softdhn.report.page import write_report
from softdhn.tracking.runs import TrackedRun, start_run
from softdhn.tracking.store import LOCAL_FOLDER
from softdhn.training.artefacts import Tables, write_config, write_metrics
from softdhn.training.base_run import BaseRun
from softdhn.training.callbacks import EpochBar, OnTimer, save_resumable
from softdhn.training.checkpoint import save_checkpoint
from softdhn.training.explaining import topic_accuracy
from softdhn.training.run import Run


@dataclass(frozen=True)
class FitResult:
    metrics: dict[str, float]  # as in metrics.json
    predictions: pd.DataFrame = field(repr=False)  # as in predictions.parquet
    checkpoint: Path  # best.ckpt, beside the other artefacts
    run_id: str  # MLflow's
    radii: pd.DataFrame | None = field(default=None, repr=False)  # as in radii.csv
    hyperedges: pd.DataFrame | None = field(default=None, repr=False)  # hyperedge_predictions.csv


def fit_and_record(run: BaseRun, out: Path | None = None) -> FitResult:
    """Where processes share the run, all of them compute, and the first one records."""
    run.require_trainable()
    if run.is_first_process:
        metrics, tables, checkpoint, run_id = _fit_recorded(run, out)
        run.from_first_process((checkpoint, run_id))
    else:
        run.train([OnTimer(lambda trainer: save_resumable(trainer, None))])
        metrics, tables = _outcome(run)
        checkpoint, run_id = run.from_first_process(None)
    return FitResult(
        metrics, tables.predictions, checkpoint, run_id, tables.radii, tables.hyperedges
    )


def _fit_recorded(run: BaseRun, out: Path | None) -> tuple[dict[str, float], Tables, Path, str]:
    if out:
        out.mkdir(parents=True, exist_ok=True)
    tags = {"softdhn.resumed_from": str(run.checkpoint.path)} if run.checkpoint else {}
    with start_run(run.title, tags) as tracked:
        folder = (out or tracked.local_folder or LOCAL_FOLDER / tracked.id).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        tracked.log_setup(run.settings, run.dataset)
        last, best = folder / "last.ckpt", folder / "best.ckpt"
        _train(run, tracked, last, out)

        metrics, tables = _outcome(run)
        described = run.description | {"radii": run.radii and asdict(run.radii)}
        save_checkpoint(best, run.module.state_dict(), described)
        files = [best, write_config(folder, run.settings), write_metrics(folder, metrics)]
        if isinstance(run, Run):
            files.append(write_report(folder, _findings(run, metrics, tables.predictions)))
        tracked.log_files(files + tables.write(folder))
        tracked.log_results(metrics)
        last.unlink(missing_ok=True)
    return metrics, tables, best, tracked.id


def _outcome(run: BaseRun) -> tuple[dict[str, float], Tables]:
    metrics, tables = run.evaluate("val") | run.evaluate("test"), Tables.of(run)
    metrics |= topic_accuracy(run, tables.hyperedges)
    return metrics | {"best_epoch": run.history.best_epoch}, tables


def _findings(run: Run, metrics: dict[str, float], predictions: pd.DataFrame) -> Findings:
    error, split = run.bins.main_error, run.split
    part = "test" if len(split.test) else "val" if len(split.val) else "train"
    vertices = getattr(split, part)
    return Findings(
        title=run.title,
        method=run.settings.method,
        dataset=run.dataset,
        split=split,
        part=part,
        predicted=predictions[run.bins.names].to_numpy()[vertices],
        prior=run.prior_for(error),
        error=error,
        monitor=run.module.monitor,
        metrics=metrics,
        curves=run.history.curves,
        config=dump(run.settings.as_config()),
        radii=run.radii,
    )


def _train(run: BaseRun, tracked: TrackedRun, last: Path, out: Path | None) -> None:
    saved = False

    def save_progress(trainer: Trainer) -> None:
        nonlocal saved
        save_resumable(trainer, last)
        saved = True
        tracked.log_curves(run.history.curves)

    run.module.description = run.description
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
