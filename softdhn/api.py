"""`softdhn.fit`."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from softdhn.data.dataset import Dataset
from softdhn.models.config import plain_values
from softdhn.models.model import DatasetSource, dataset_option
from softdhn.training.fit import Fit
from softdhn.training.recording import fit_and_record, fit_outputs
from softdhn.utils.errors import InputError

_MAY_BE_OBJECTS = ("callbacks", "logger", "plugins", "profiler", "strategy")


@dataclass(frozen=True)
class FitResult:
    """What a fit wrote, in memory."""

    metrics: dict[str, float]  # as in metrics.json
    predictions: pd.DataFrame = field(repr=False)  # as in predictions.parquet
    checkpoint: Path  # best.ckpt, beside the other artefacts
    run_id: str | None  # MLflow's, unless the trainer's `logger` is false
    radii: pd.DataFrame | None = field(default=None, repr=False)  # as in radii.csv
    hyperedges: pd.DataFrame | None = field(default=None, repr=False)  # hyperedge_predictions.csv


def fit(
    dataset: DatasetSource | None = None,
    method: str | None = None,
    *,
    model: dict[str, Any] | None = None,
    data: dict[str, Any] | None = None,
    trainer: dict[str, Any] | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
) -> FitResult:
    """Train, test and record a run, as `softdhn fit` does.

    Args:
        dataset: A name, a folder, or what `load_dataset` or `dataset_from_frames` returned.
        method: A preset. Default: soft-dhn.
        model: The `--model.*` options, such as `{"lr": 0.02}`. `data` likewise.
        trainer: The Trainer's arguments. Objects, such as callbacks, are not saved in the config.
        seed: Seeds the weights. Default: the number of the split.
        out: A folder that also gets the run's artefacts.
    """
    outputs = fit_outputs(None if out is None else Path(out).expanduser())
    trainer = dict(trainer or {})
    objects = {key: trainer.pop(key) for key in _MAY_BE_OBJECTS if not _is_plain(trainer.get(key))}
    loaded = dataset if isinstance(dataset, Dataset) else None
    if dataset is not None and loaded is None:
        data = (data or {}) | {"dataset": dataset_option(dataset)}
    groups = {"model": model, "data": data, "trainer": trainer}
    given = plain_values({"method": method, "seed_everything": seed, **groups})
    with torch.random.fork_rng(devices=[]):
        done = fit_and_record(Fit(given, loaded, trainer_objects=objects, logged=True), outputs)
    further, checkpoint = (done.outcome.radii, done.outcome.hyperedges), done.folder / "best.ckpt"
    return FitResult(done.metrics, done.outcome.frame(), checkpoint, done.run_id, *further)


def _is_plain(value: Any) -> bool:
    try:
        plain_values(value)
    except InputError:
        return False
    return True
