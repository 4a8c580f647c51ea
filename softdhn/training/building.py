"""From options to a run of the right kind. Every command builds its runs here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from softdhn.config.layers import resolve
from softdhn.config.settings import Settings
from softdhn.data.dataset import Dataset
from softdhn.data.named.catalogue import load_dataset
from softdhn.errors import InputError
from softdhn.networks.graph.autoencoder import Autoencoder
from softdhn.training.base_run import BaseRun
from softdhn.training.checkpoint import load_checkpoint
from softdhn.training.link_run import LinkRun
from softdhn.training.run import Run


def build_run(
    given: Mapping[str, Any], dataset: Dataset | None = None, ckpt_path: Path | None = None
) -> BaseRun:
    """From options as a config file holds them. `dataset` stands in for `data.dataset`."""
    checkpoint = load_checkpoint(ckpt_path) if ckpt_path else None
    settings = resolve(given, checkpoint.config if checkpoint else None)
    kind = kind_of_run(settings)
    if checkpoint and ("links" in checkpoint.seen) != (kind is LinkRun):
        raise InputError(f"{ckpt_path} was not made by the network {settings.model.network}")
    return kind(settings, dataset or dataset_of(settings), checkpoint)


def kind_of_run(settings: Settings) -> type[BaseRun]:
    return LinkRun if settings.model.network == Autoencoder.name else Run


def dataset_of(settings: Settings) -> Dataset:
    if settings.data.dataset is None:
        raise InputError("this run was made from data frames, so give it a dataset again")
    return load_dataset(settings.data.dataset)
