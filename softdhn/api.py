"""`softdhn.fit`, `predict` and `explain`."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from softdhn.data.dataset import Dataset
from softdhn.errors import InputError
from softdhn.training.base_run import BaseRun
from softdhn.training.building import build_run
from softdhn.training.explaining import explanation
from softdhn.training.fitting import FitResult, fit_and_record

PathLike = str | os.PathLike[str]


def fit(
    dataset: Dataset | PathLike | None = None,
    method: str | None = None,
    *,
    model: dict[str, Any] | None = None,
    data: dict[str, Any] | None = None,
    trainer: dict[str, Any] | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
) -> FitResult:
    """Train, test and record a run, as `softdhn fit` does.

    Args:
        dataset: A name, a folder, or what `load_dataset` or `dataset_from_frames` returned.
        method: A preset. Default: soft-dhn.
        model: The `--model.*` options, such as `{"lr": 0.02}`. `data` and `trainer` likewise.
        seed: Seeds the weights. Default: the number of the split.
        out: A folder that also gets the run's artefacts.
    """
    options = {
        "method": method,
        "seed_everything": seed,
        "model": model,
        "data": data,
        "trainer": trainer,
    }
    run = _run({key: _plain(value) for key, value in options.items() if value is not None}, dataset)
    return fit_and_record(run, None if out is None else Path(out).expanduser())


def predict(checkpoint: PathLike, dataset: Dataset | PathLike | None = None) -> pd.DataFrame:
    """A histogram for every vertex of `dataset`, by default the one that was trained on."""
    return _run({}, dataset, Path(checkpoint).expanduser()).predict()


def explain(
    checkpoint: PathLike, vertex: str, dataset: Dataset | PathLike | None = None
) -> pd.DataFrame:
    """The hyperedges that make up a mix-dhn checkpoint's prediction for `vertex`.

    Each row has a hyperedge, its weight and its histogram. The weighted sum is the prediction.
    """
    return explanation(_run({}, dataset, Path(checkpoint).expanduser()), str(vertex))


def _run(
    given: dict[str, Any], dataset: Dataset | PathLike | None, checkpoint: Path | None = None
) -> BaseRun:
    if dataset is None or isinstance(dataset, Dataset):
        return build_run(given, dataset, checkpoint)
    if not isinstance(dataset, str | os.PathLike):
        raise InputError(
            f"a {type(dataset).__name__} is not a dataset; see softdhn.dataset_from_frames"
        )
    source = dataset if isinstance(dataset, str) else str(Path(dataset).expanduser().absolute())
    return build_run(
        given | {"data": given.get("data", {}) | {"dataset": source}}, None, checkpoint
    )


def _plain(value: Any) -> Any:
    """`value` as a config file would hold it, for it is saved in one."""
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's numbers and arrays
        return value.tolist()
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str | int | float | None):
        return value
    raise InputError(
        "options must be plain values, to be saved; "
        f"give {{'class_path': {type(value).__name__!r}, 'init_args': {{...}}}} for this object"
    )
