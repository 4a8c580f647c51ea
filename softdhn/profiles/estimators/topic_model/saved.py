"""What a learner keeps between fits, and its file: arrays and a JSON header, with no pickle.

It all follows from the dataset and the labels. So a file that is damaged, from another version or
for other data is ignored, which only costs time.
"""

import json
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from softdhn.nn.networks.base import Constants
from softdhn.nn.networks.mix_dhn.topic_network import TopicMixture
from softdhn.profiles.estimators.topic_model import mixture
from softdhn.profiles.estimators.topic_model.curve import Point, Stage
from softdhn.profiles.estimators.topic_model.labels import Labels
from softdhn.profiles.estimators.topic_model.model import TopicModel
from softdhn.utils.files import atomic_write

FILE = "model.npz"
FORMAT = 2  # raise it whenever the features or the network change

MadeFor = Mapping[str, str | None]


@dataclass
class Kept:
    """The corpus's constants, the last network, and the stages of the learning curve.

    Attributes:
        trained_on: The checksum of the labels that gave the `weights`.
        stages: By a checksum of their labels and names.
    """

    constants: Constants = field(default_factory=Constants)
    trained_on: str = ""
    weights: dict[str, Tensor] = field(default_factory=dict)
    stages: dict[str, Stage] = field(default_factory=dict)

    def keep(self, model: TopicModel) -> None:
        if model.network:
            self.trained_on, self.weights = model.labels.checksum, model.network.state_dict()

    def network(self, labels: Labels) -> TopicMixture | None:
        if labels.checksum != self.trained_on:
            return None
        (network := mixture.untrained(labels.bins)).load_state_dict(self.weights)
        return network

    def write(self, folder: Path, made_for: MadeFor) -> Path:
        points = {key: stage.point for key, stage in self.stages.items()}
        header = {"format": FORMAT, "for": made_for, "labels": self.trained_on, "points": points}
        arrays = {
            **{f"constants/{name}": each.numpy() for name, each in self.constants.items()},
            **{f"weights/{name}": each.numpy() for name, each in self.weights.items()},
            **{f"guesses/{key}": stage.guesses for key, stage in self.stages.items()},
        }
        folder.mkdir(parents=True, exist_ok=True)
        with atomic_write(folder / FILE) as scratch:
            np.savez(scratch, allow_pickle=False, header=json.dumps(header), **arrays)
        return folder / FILE

    @classmethod
    def read(cls, folder: Path, made_for: MadeFor) -> "Kept":
        unreadable = OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile
        with suppress(*unreadable), (folder / FILE).open("rb") as file, np.load(file) as arrays:
            header = json.loads(str(arrays["header"]))
            if (header["format"], header["for"]) == (FORMAT, made_for):
                stages = {
                    key: Stage(Point(*point), arrays[f"guesses/{key}"])
                    for key, point in header["points"].items()
                }
                constants, weights = _under(arrays, "constants/"), _under(arrays, "weights/")
                return cls(Constants(constants), header["labels"], weights, stages)
        return cls()


def _under(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, Tensor]:
    own = (key for key in arrays if key.startswith(prefix))
    return {key.removeprefix(prefix): torch.from_numpy(arrays[key]) for key in own}
