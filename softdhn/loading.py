"""`softdhn.load_model`, `predict` and `explain`. For a file, they need no Lightning or MLflow."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from softdhn.models.checkpoint import load_checkpoint
from softdhn.models.config import nested
from softdhn.models.model import DatasetSource, Model, NetworkSource, network_option
from softdhn.utils.files import is_uri

PathLike = str | os.PathLike[str]


def load_model(source: PathLike, *, network: str | NetworkSource | None = None) -> Model:
    """A trained model, with `predict` and `explain`.

    Args:
        source: A checkpoint, a folder that `softdhn export` wrote, or an MLflow URI such as
            `models:/authors/1` or `runs:/ID/best.ckpt`.
        network: Your own network's class or class path. A checkpoint imports none by itself.
    """
    if network is None:
        return open_model(source, {})
    name, given = network_option(network)
    return open_model(source, {"model.network": name}, given)


def predict(checkpoint: PathLike, dataset: DatasetSource | None = None) -> pd.DataFrame:
    """A histogram for every vertex of `dataset`, by default the one that was trained on."""
    return load_model(checkpoint).predict(dataset)


def explain(
    checkpoint: PathLike, vertex: str, dataset: DatasetSource | None = None
) -> pd.DataFrame:
    """The hyperedges that make up a mix-dhn checkpoint's prediction for `vertex`.

    Each row has a hyperedge, its weight and its histogram. The weighted sum is the prediction.
    """
    return load_model(checkpoint).explain(vertex, dataset)


def open_model(
    source: PathLike, options: Mapping[str, Any], network: NetworkSource | None = None
) -> Model:
    path, carried = Path(source).expanduser(), None
    if is_uri(source) or (path / "MLmodel").is_file():
        from softdhn.tracking.registry import downloaded  # it imports MLflow

        path, carried = downloaded(os.fspath(source))
    model = Model.restored(load_checkpoint(path), options, network)
    if not nested(options).get("data", {}).get("dataset"):
        model.dataset = carried
    return model
