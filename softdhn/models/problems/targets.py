"""The rows that a network is asked for, and the labels that its answers are compared with."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from softdhn.nn.hypergraph.structure import Sampling


class Labels(NamedTuple):
    """Histograms, and how much each counts in a loss or a score."""

    values: Tensor  # rows × bins, each row summing to 1
    weights: Tensor

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray | None = None) -> "Labels":
        weights = np.ones(len(values)) if weights is None else weights
        return cls(torch.as_tensor(values).float(), torch.as_tensor(weights).float())

    def at(self, places: np.ndarray | slice) -> "Labels":
        return Labels(self.values[places], self.weights[places])

    def to(self, device: torch.device) -> "Labels":
        return Labels(self.values.to(device), self.weights.to(device))

    def mean(self, per_row: Tensor) -> float:
        return float(per_row.double() @ self.weights.double() / self.weights.double().sum())


@dataclass(frozen=True, eq=False)
class Targets:
    """What a loader yields. Labels travel beside a network's batch, never in it."""

    rows: np.ndarray  # sorted vertex numbers in the hypergraph that the network sees
    labels: Labels
    sampling: Sampling | None = None
    weight: float = 1.0  # of their loss, among the processes that share a step

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, places: np.ndarray | slice) -> "Targets":
        return Targets(self.rows[places], self.labels.at(places))
