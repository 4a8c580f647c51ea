"""What a checkpoint holds beside the weights: tensors and plain values only."""

import warnings
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from softdhn.config.settings import Settings
from softdhn.conformal import Radii
from softdhn.data.bins import Bins
from softdhn.data.dataset import Dataset
from softdhn.data.splits import Split
from softdhn.documents import require_format
from softdhn.errors import InputError, SoftdhnWarning
from softdhn.files import replacing

FORMAT = 2
SEEN_PARTS = ("train", "val", "calibration")


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    weights: dict[str, torch.Tensor]
    resumable: bool  # it has the optimiser's state, as last.ckpt does
    config: dict[str, Any]
    bins: Bins
    recipe: dict[str, Any]
    fingerprint: str
    # By part, the ids of the vertices that shaped the model; or the training links' checksum.
    seen: dict[str, list[str]]
    train_labels: torch.Tensor | None = None  # those of seen["train"], if the network reads them
    priors: dict[str, list[float]] = field(default_factory=dict)
    # Format 1 has neither of these.
    constants: dict[str, torch.Tensor] = field(default_factory=dict)
    radii: Radii | None = None

    def split_of(self, dataset: Dataset) -> Split:
        """On other data than it was trained on, every labelled vertex new to it is test."""
        found = (dataset.vertices.get_indexer(self.seen[part]) for part in SEEN_PARTS)
        seen = [np.sort(places[places >= 0]) for places in found]
        test = np.setdiff1d(dataset.labelled, np.concatenate(seen))
        if dataset.given_split is not None:
            test = test[dataset.given_split.to_numpy(object)[test] == "test"]
        train, val, calibration = seen
        return Split(train, val, calibration, test)

    def known_labels(self, dataset: Dataset) -> np.ndarray:
        known = np.zeros_like(dataset.labels)
        if self.train_labels is not None:
            places = dataset.vertices.get_indexer(self.seen["train"])
            known[places[places >= 0]] = self.train_labels.numpy()[places >= 0]
            if missing := (places < 0).sum():
                warnings.warn(
                    f"{missing:,} of the {len(places):,} training vertices are not in "
                    f"{dataset.name}, and this method predicts from their labels. Add the new "
                    "data to the old, or fit again",
                    SoftdhnWarning,
                    stacklevel=2,
                )
        return known


def describe(
    settings: Settings,
    dataset: Dataset,
    bins: Bins,
    recipe: dict[str, Any],
    seen: dict[str, list[str]],
) -> dict[str, Any]:
    """The fields that every checkpoint has."""
    return {
        "format": FORMAT,
        "config": settings.as_config(),
        "bins": asdict(bins),
        "recipe": recipe,
        "fingerprint": dataset.fingerprint,
        "seen": seen,
    }


def save_checkpoint(path: Path, weights: dict[str, Any], description: dict[str, Any]) -> None:
    with replacing(path) as scratch:
        torch.save({"state_dict": weights, "softdhn": description}, scratch)


def load_checkpoint(path: Path) -> Checkpoint:
    if not path.is_file():
        raise InputError(f"there is no checkpoint file at {path}")
    try:
        with zipfile.ZipFile(path) as archive:  # PyTorch does not check the archive's own sums
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(damaged)
        content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(
            f"{path} is not a whole checkpoint of tensors and plain values, so it was not loaded"
        ) from error
    if not isinstance(content, dict) or not isinstance(content.get("softdhn"), dict):
        raise InputError(f"{path} was not written by softdhn")
    described = dict(content["softdhn"])
    require_format(str(path), described.pop("format", None), FORMAT)
    try:
        described["bins"] = Bins(**described["bins"])
        described["radii"] = described.get("radii") and Radii(**described["radii"])
        return Checkpoint(path, content["state_dict"], "optimizer_states" in content, **described)
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} lacks part of a softdhn checkpoint: {error}") from error
