"""What a checkpoint holds beside Lightning's own entries: tensors and plain values only."""

import zipfile
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from softdhn.data.bins import Bins
from softdhn.data.encoders.features import Encoders
from softdhn.models.record import TrainingRecord
from softdhn.nn.conformal import Radii
from softdhn.nn.networks.base import Sizes
from softdhn.utils.errors import InputError
from softdhn.utils.yaml_files import require_format

FORMAT = 4
KEY = "softdhn"


@dataclass(frozen=True)
class Description:
    """All of a model but its weights.

    Attributes:
        id: Tells one training from another. Formats 1 and 2 have none, and no `sizes`.
        constants: What the network's `precompute` learned.
        run_id: The MLflow run that trained it, if one did.
    """

    id: str | None
    config: dict[str, Any]
    sizes: Sizes | None
    encoders: Encoders
    constants: dict[str, Tensor]
    record: TrainingRecord
    run_id: str | None = None

    def state(self) -> dict[str, Any]:
        record = self.record
        return {
            "format": FORMAT,
            "id": self.id,
            "run_id": self.run_id,
            "config": self.config,
            "sizes": self.sizes and self.sizes._asdict(),
            "encoders": self.encoders.state(),
            "constants": dict(self.constants),
            "fingerprint": record.fingerprint,
            "seen": record.seen,
            "bins": record.bins and asdict(record.bins),
            "train_labels": record.train_labels,
            "priors": record.priors,
            "radii": record.radii and asdict(record.radii),
            "calibration": record.calibration,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], origin: str) -> "Description":
        bins = state["bins"] and Bins(**state["bins"])
        optional = {k: state[k] for k in ("train_labels", "priors", "calibration") if k in state}
        record = TrainingRecord(
            origin,
            state["fingerprint"],
            state["seen"],
            bins if bins and bins.names else None,  # format 2 gave links an empty list
            radii=Radii(**state["radii"]) if state.get("radii") else None,
            **optional,
        )
        return cls(
            state.get("id"),
            _plain(state["config"]),
            Sizes(**state["sizes"]) if state.get("sizes") else None,
            Encoders.from_state(state["encoders"] if "encoders" in state else state["recipe"]),
            state.get("constants", {}),
            record,
            state.get("run_id"),
        )


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint as it was read."""

    description: Description
    weights: dict[str, Tensor]  # the network's
    resumable: bool  # it has the optimiser's state, as last.ckpt does

    @classmethod
    def of(cls, content: Any, origin: str) -> "Checkpoint":
        """From what `torch.load` returned."""
        if not isinstance(content, dict) or not isinstance(content.get(KEY), dict):
            raise InputError(f"{origin} was not written by softdhn")
        require_format(origin, content[KEY].get("format"), FORMAT)
        try:
            weights = {
                name.removeprefix("network."): tensor
                for name, tensor in content["state_dict"].items()
                if name.startswith("network.")
            }
            description = Description.from_state(content[KEY], origin)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{origin} lacks part of a softdhn checkpoint: {error}") from error
        return cls(description, weights, "optimizer_states" in content)


def load_checkpoint(path: Path) -> Checkpoint:
    return Checkpoint.of(read_checkpoint(path), str(path))


def read_checkpoint(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"there is no checkpoint file at {path}")
    try:
        with zipfile.ZipFile(path) as archive:  # PyTorch does not check the archive's own sums
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(damaged)
        with reading_parsed_options():
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(
            f"{path} is not a whole checkpoint of tensors and plain values, so it was not loaded"
        ) from error


class _ParsedOptions:
    """An inert stand-in for jsonargparse's `Namespace`."""


def _plain(value: Any) -> Any:
    """With a mapping in place of each of those."""
    if isinstance(value, _ParsedOptions):
        return _plain(vars(value))
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else value


def reading_parsed_options() -> AbstractContextManager[None]:
    """Formats 1 and 2 may hold a `Namespace` among the Trainer's options."""
    stand_in = _ParsedOptions, "jsonargparse._namespace.Namespace"
    return torch.serialization.safe_globals([stand_in])
