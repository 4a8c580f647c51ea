"""The checkpoint format: Lightning's own, with one more entry of tensors and plain values."""

import zipfile
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from softdhn.data.bins import Bins
from softdhn.data.encoders.features import Encoders
from softdhn.data.projects import Brief
from softdhn.models import migrations
from softdhn.models.record import TrainingRecord
from softdhn.nn.conformal import Radii
from softdhn.nn.networks.base import Sizes
from softdhn.utils.errors import InputError
from softdhn.utils.yaml_files import require_format

FORMAT = 5
KEY = "softdhn"


@dataclass(frozen=True)
class Metadata:
    """All of a model but its weights. A checkpoint holds it under `KEY`.

    Attributes:
        id: Tells one training from another.
        constants: What the network's `precompute` learned.
        run_id: The MLflow run that trained it, if one did.
        own_forward: The class of the LightningModule, if its `forward` changes the predictions.
    """

    id: str
    config: dict[str, Any]
    sizes: Sizes
    encoders: Encoders
    constants: dict[str, Tensor]
    record: TrainingRecord
    run_id: str | None = None
    own_forward: str | None = None

    def state(self) -> dict[str, Any]:
        record = self.record
        return {
            "format": FORMAT,
            "id": self.id,
            "run_id": self.run_id,
            "own_forward": self.own_forward,
            "config": self.config,
            "sizes": self.sizes._asdict(),
            "encoders": self.encoders.state(),
            "constants": dict(self.constants),
            "fingerprint": record.fingerprint,
            "seen": record.seen,
            "bins": record.bins and asdict(record.bins),
            "train_labels": record.train_labels,
            "priors": record.priors,
            "radii": record.radii and asdict(record.radii),
            "calibration": record.calibration,
            "reads_weights": record.reads_weights,
            "brief": record.brief and record.brief.state(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], origin: str) -> "Metadata":
        record = TrainingRecord(
            origin,
            state["fingerprint"],
            state["seen"],
            state["bins"] and Bins(**state["bins"]),
            state["train_labels"],
            state["priors"],
            state["radii"] and Radii(**state["radii"]),
            state["calibration"],
            state["reads_weights"],
            state["brief"] and Brief(**state["brief"]),
        )
        return cls(
            state["id"],
            state["config"],
            Sizes(**state["sizes"]),
            Encoders.from_state(state["encoders"]),
            state["constants"],
            record,
            state["run_id"],
            state["own_forward"],
        )


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint of any format, as today's."""

    metadata: Metadata
    weights: dict[str, Tensor]  # the network's
    is_resumable: bool  # it has the optimiser's state, as last.ckpt does

    @classmethod
    def from_content(cls, content: Any, origin: str) -> "Checkpoint":
        """The checkpoint in what `torch.load` returned. Messages call it `origin`."""
        if not isinstance(content, dict) or not isinstance(content.get(KEY), dict):
            raise InputError(f"{origin} was not written by softdhn")
        require_format(origin, content[KEY].get("format"), FORMAT)
        try:
            weights = {
                name.removeprefix("network."): tensor
                for name, tensor in content["state_dict"].items()
                if name.startswith("network.")
            }
            metadata = Metadata.from_state(migrations.upgraded(content[KEY], weights), origin)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{origin} lacks part of a softdhn checkpoint: {error}") from error
        return cls(metadata, weights, "optimizer_states" in content)


def checkpoint_content(metadata: Metadata, weights: dict[str, Tensor]) -> dict[str, Any]:
    """What a Trainer would save of a network with those weights, with no state of training."""
    return {
        "epoch": 0,
        "global_step": 0,
        "pytorch-lightning_version": version("lightning"),
        "state_dict": {f"network.{name}": tensor for name, tensor in weights.items()},
        KEY: metadata.state(),
    }


def load_checkpoint(path: Path) -> Checkpoint:
    return Checkpoint.from_content(read_checkpoint(path), str(path))


def read_checkpoint(path: Path) -> Any:
    """What `torch.load` returns, if the file is whole and holds no code."""
    if not path.is_file():
        raise InputError(f"there is no checkpoint file at {path}")
    try:
        with zipfile.ZipFile(path) as archive:  # PyTorch does not check the archive's own sums
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(damaged)
        with migrations.allowing_parsed_options():
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(
            f"{path} is not a whole checkpoint of tensors and plain values, so it was not loaded"
        ) from error
