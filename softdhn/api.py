"""`softdhn.fit`, `load_model`, `predict` and `explain`. Only the first imports Lightning."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from softdhn.data.dataset import Dataset
from softdhn.models.methods import Method, MethodSource
from softdhn.models.model import DatasetSource, Model, dataset_option
from softdhn.models.options import plain_values
from softdhn.models.parts import NetworkSource, network_option
from softdhn.tracking.loading import open_model
from softdhn.utils.errors import InputError

PathLike = str | os.PathLike[str]

# The Trainer's arguments that may be objects, which a config cannot hold.
_MAY_BE_OBJECTS = ("callbacks", "logger", "plugins", "profiler", "strategy")


@dataclass(frozen=True)
class FitResult:
    """What a fit wrote, in memory.

    Attributes:
        metrics: As in metrics.json.
        predictions: As in predictions.parquet.
        checkpoint: best.ckpt, which lies beside the other artefacts.
        run_id: MLflow's, unless the trainer's `logger` is false.
        radii: As in radii.csv, if the fit gives any.
        hyperedges: As in hyperedge_predictions.csv, likewise.
    """

    metrics: dict[str, float]
    predictions: pd.DataFrame = field(repr=False)
    checkpoint: Path
    run_id: str | None
    radii: pd.DataFrame | None = field(default=None, repr=False)
    hyperedges: pd.DataFrame | None = field(default=None, repr=False)


def fit(
    dataset: DatasetSource | None = None,
    method: MethodSource | None = None,
    *,
    model: dict[str, Any] | None = None,
    data: dict[str, Any] | None = None,
    trainer: dict[str, Any] | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
) -> FitResult:
    """Trains, tests and records a run, as `softdhn fit` does.

    Args:
        dataset: A name, a folder, or what `load_dataset` or `dataset_from_frames` returned.
        method: A preset, or your own as a YAML file or its dictionary. Default: soft-dhn.
        model: The `--model.*` options, such as `{"lr": 0.02}`. A class stands for its path.
        data: The `--data.*` options.
        trainer: The Trainer's arguments. Objects, such as callbacks, are not saved in the config.
        seed: Seeds the weights. Default: the number of the split.
        out: A folder that also gets the run's artefacts.

    Returns:
        The scores, the predictions and the checkpoint's path.

    Example:
        >>> import softdhn
        >>> result = softdhn.fit("demo", "kl-dhn", trainer={"max_epochs": 20, "logger": False})
        >>> result.metrics["test/mse_x100"] < result.metrics["test/prior/mse_x100"]
        True
        >>> result.predictions.shape
        (3000, 7)
    """
    from softdhn.training.fit import ARTEFACTS, Fit  # these import Lightning and MLflow
    from softdhn.training.recording import fit_and_record
    from softdhn.utils.outputs import Outputs

    outputs = None if out is None else Outputs(Path(out).expanduser(), ARTEFACTS)
    trainer = dict(trainer or {})
    objects = {key: trainer.pop(key) for key in _MAY_BE_OBJECTS if not _is_plain(trainer.get(key))}
    loaded = dataset if isinstance(dataset, Dataset) else None
    if dataset is not None and loaded is None:
        data = (data or {}) | {"dataset": dataset_option(dataset)}
    given = {"method": Method.from_source(method).as_option(), "seed_everything": seed}
    options = plain_values(given | {"model": model, "data": data, "trainer": trainer})
    with torch.random.fork_rng(devices=[]):
        run = Fit.from_options(options, loaded, trainer_objects=objects, logged=True)
        recorded = fit_and_record(run, outputs)
    return FitResult(
        metrics=recorded.metrics,
        predictions=recorded.outcome.frame(),
        checkpoint=recorded.folder / "best.ckpt",
        run_id=recorded.run_id,
        radii=recorded.outcome.radii,
        hyperedges=recorded.outcome.hyperedges,
    )


def load_model(source: PathLike, *, network: str | NetworkSource | None = None) -> Model:
    """Opens a trained model. For a file, it imports neither Lightning nor MLflow.

    Args:
        source: A checkpoint, a folder that `softdhn export` wrote, or an MLflow URI such as
            `models:/authors/1` or `runs:/ID/best.ckpt`.
        network: Your own network's class or class path. A checkpoint imports none by itself.

    Returns:
        The model, which has `predict` and `explain`.

    Example:
        >>> import softdhn
        >>> result = softdhn.fit("demo", "mix-dhn", trainer={"max_epochs": 2, "logger": False})
        >>> model = softdhn.load_model(result.checkpoint)
        >>> model.predict().columns[:2].tolist()
        ['vertex', 'split']
        >>> model.explain("author-0001").columns[:2].tolist()
        ['hyperedge', 'weight']
    """
    if network is None:
        return open_model(source, {})
    name, given = network_option(network)
    return open_model(source, {"model.network": name}, given)


def predict(checkpoint: PathLike, dataset: DatasetSource | None = None) -> pd.DataFrame:
    """Predicts a histogram for every vertex.

    Args:
        checkpoint: Anything that `load_model` opens.
        dataset: A name, a folder or a dataset. Default: the one that was trained on.

    Returns:
        The rows of predictions.csv: `vertex`, `split`, and a share for each bin.

    Example:
        >>> import softdhn
        >>> result = softdhn.fit("demo", "prior", trainer={"logger": False})
        >>> softdhn.predict(result.checkpoint).equals(result.predictions)
        True
    """
    return load_model(checkpoint).predict(dataset)


def explain(
    checkpoint: PathLike, vertex: str, dataset: DatasetSource | None = None
) -> pd.DataFrame:
    """Lists the hyperedges that make up a mix-dhn model's prediction for one vertex.

    Args:
        checkpoint: Anything that `load_model` opens.
        vertex: Its id, or its name if no other has that.
        dataset: A name, a folder or a dataset. Default: the one that was trained on.

    Returns:
        A row for each hyperedge, with its `weight` and its histogram. The weighted sum is the
        prediction.

    Example:
        >>> import softdhn
        >>> result = softdhn.fit("demo", "mix-dhn", trainer={"max_epochs": 2, "logger": False})
        >>> round(float(softdhn.explain(result.checkpoint, "author-0001")["weight"].sum()), 3)
        1.0
    """
    return load_model(checkpoint).explain(vertex, dataset)


def _is_plain(value: Any) -> bool:
    try:
        plain_values(value)
    except InputError:
        return False
    return True
