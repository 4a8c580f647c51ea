"""A model's files on this machine, and the model in them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from softdhn.models.checkpoint import load_checkpoint
from softdhn.models.model import Model
from softdhn.models.options import nested
from softdhn.models.parts import NetworkSource

ENCODER = "encoder"  # beside the dataset that an exported model carries


class ModelFiles(NamedTuple):
    checkpoint: Path
    dataset: Path | None = None  # the copy that an exported model carries


def model_in(
    files: ModelFiles, options: Mapping[str, Any], network: NetworkSource | None = None
) -> Model:
    """The model with `options` on top, and with whatever an exported one carries."""
    model = Model.from_checkpoint(load_checkpoint(files.checkpoint), options, network)
    if not nested(options).get("data", {}).get("dataset"):
        model.dataset = files.dataset
    if files.dataset and (encoder := files.dataset.with_name(ENCODER)).is_dir():
        model.use_encoder_in(encoder)
    return model
