"""`softdhn.fit` and `softdhn.predict`."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from softdhn.data.dataset import Dataset
from softdhn.training.fitting import FitResult, fit_and_record
from softdhn.training.run import Run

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
    given = {"method": method, "seed_everything": seed}
    given |= {"model": model, "data": data, "trainer": trainer}  # type: ignore[dict-item]
    run = _run({key: value for key, value in given.items() if value is not None}, dataset)
    return fit_and_record(run, None if out is None else Path(out))


def predict(checkpoint: PathLike, dataset: Dataset | PathLike | None = None) -> pd.DataFrame:
    """A histogram for every vertex of `dataset`, by default the one that was trained on."""
    return _run({}, dataset, Path(checkpoint)).predict()


def _run(
    given: dict[str, Any], dataset: Dataset | PathLike | None, checkpoint: Path | None = None
) -> Run:
    if dataset is None or isinstance(dataset, Dataset):
        return Run.build(given, dataset, checkpoint)
    source = dataset if isinstance(dataset, str) else str(Path(dataset).absolute())
    return Run.build(
        given | {"data": given.get("data", {}) | {"dataset": source}}, None, checkpoint
    )
