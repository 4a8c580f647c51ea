"""Opening a trained model from a checkpoint, an exported folder or an MLflow URI.

For a checkpoint, MLflow is not imported.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from softdhn.models.checkpoint import load_checkpoint
from softdhn.models.model import Model
from softdhn.models.options import nested
from softdhn.models.parts import NetworkSource
from softdhn.utils.files import is_uri

ENCODER = "encoder"  # beside the dataset that an exported model carries


class ModelFiles(NamedTuple):
    checkpoint: Path
    dataset: Path | None = None  # the copy that an exported model carries


def locate_model(source: str | os.PathLike[str]) -> ModelFiles:
    """The model's files on this machine. Those of a URI are downloaded."""
    path = Path(source).expanduser()
    if not (is_uri(source) or (path / "MLmodel").is_file()):
        return ModelFiles(path)
    from softdhn.tracking.fetching import fetch_model  # it imports MLflow

    return ModelFiles(*fetch_model(os.fspath(source)))


def open_model(
    source: str | os.PathLike[str], options: Mapping[str, Any], network: NetworkSource | None = None
) -> Model:
    """The model with `options` on top of its own settings. `network` is the user's own object."""
    return model_in(locate_model(source), options, network)


def model_in(
    files: ModelFiles, options: Mapping[str, Any], network: NetworkSource | None = None
) -> Model:
    """Likewise, with whatever an exported model carries."""
    model = Model.from_checkpoint(load_checkpoint(files.checkpoint), options, network)
    if not nested(options).get("data", {}).get("dataset"):
        model.dataset = files.dataset
    if files.dataset and (encoder := files.dataset.with_name(ENCODER)).is_dir():
        model.use_encoder_in(encoder)
    return model
