"""Opening a trained model from a checkpoint, an exported folder or an MLflow URI.

For a checkpoint, MLflow is not imported.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from softdhn.models.model import Model
from softdhn.models.parts import NetworkSource
from softdhn.tracking.model_files import ModelFiles, model_in
from softdhn.utils.files import is_uri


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
