"""What a model keeps of the data that it was trained on."""

from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from softdhn.data.bins import Bins
from softdhn.data.projects import Brief
from softdhn.nn.conformal import Radii

SEEN_PARTS = ("train", "val", "calibration")  # the parts of a split that shape a model


@dataclass(frozen=True)
class TrainingRecord:
    """With it, a model can predict on other data, and is never scored on what it has seen.

    Attributes:
        origin: What to call the model in a message.
        seen: For each part of the split that shaped the model, its ids or a checksum of them.
        train_labels: Those of `seen["train"]`, if the network reads them.
        priors: The best constant guess, by the metric that it is best for.
        calibration: Tensors and plain values that the kind of problem measured after training.
        reads_weights: False for a model from before datasets had weights.
        brief: That of its project, if the model uses one.
    """

    origin: str
    fingerprint: str
    seen: dict[str, list[str]]
    bins: Bins | None = None
    train_labels: Tensor | None = None
    priors: dict[str, list[float]] = field(default_factory=dict)
    radii: Radii | None = None
    calibration: dict[str, Any] = field(default_factory=dict)
    reads_weights: bool = True
    brief: Brief | None = None

    def seen_in(self, *parts: str) -> list[str]:
        """The ids in those parts of the model's own split."""
        return [each for part in parts for each in self.seen[part]]
