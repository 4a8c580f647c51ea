"""What a report says, as numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from softdhn.conformal import Radii
from softdhn.data.dataset import Dataset
from softdhn.data.splits import Split
from softdhn.metrics import Measure, measures

CASES = 3  # of each kind
BINS_SHOWN = 12
CALIBRATION_STEPS = 10


class Case(NamedTuple):
    vertex: str
    degree: int
    error: float
    bins: list[tuple[str, float, float]]  # name, predicted share, true share


@dataclass(frozen=True)
class Findings:
    title: str
    method: str
    dataset: Dataset
    split: Split
    part: str  # whose vertices are judged
    predicted: np.ndarray  # for those vertices
    prior: list[float]
    error: str  # the metric that vertices are judged by
    monitor: str  # and the one that picked the epoch
    metrics: dict[str, float]
    curves: list[dict[str, float]]
    config: str
    radii: Radii | None

    @property
    def vertices(self) -> np.ndarray:
        return getattr(self.split, self.part)

    @property
    def true(self) -> np.ndarray:
        return self.dataset.labels[self.vertices].astype(float)

    @cached_property
    def per_vertex(self) -> pd.DataFrame:
        measure, true = self._measure(self.error), torch.tensor(self.true)
        return pd.DataFrame(
            {
                "degree": self.dataset.hypergraph.vertex_degrees[self.vertices],
                "error": measure(torch.tensor(self.predicted), true).numpy(),
                "prior": measure(true.new_tensor(self.prior).expand_as(true), true).numpy(),
            }
        )

    def by_degree(self) -> pd.DataFrame:
        """Mean errors and counts in the degree groups 0, 1, 2–3, 4–7 and so on."""
        groups = self.per_vertex.groupby(np.frexp(self.per_vertex["degree"].to_numpy(float))[1])
        table = groups[["error", "prior"]].mean().assign(vertices=groups.size())
        return table.rename(index=lambda k: str(k) if k < 2 else f"{2 ** (k - 1)}–{2**k - 1}")

    def calibration(self) -> pd.DataFrame:
        """Over all bins of all vertices: the mean true share where the prediction is in a range."""
        shares = pd.DataFrame({"predicted": self.predicted.ravel(), "true": self.true.ravel()})
        steps = (shares["predicted"] * CALIBRATION_STEPS).astype(int)
        groups = shares.groupby(steps.clip(upper=CALIBRATION_STEPS - 1))
        return groups.mean().assign(count=groups.size())

    def radius_groups(self) -> list[tuple[str, int, float, float | None]]:
        """Each group's degrees, calibration vertices, radius, and coverage of the test vertices."""
        if not (radii := self.radii):
            return []
        coverage = {}
        if self.part == "test":
            degrees = self.per_vertex["degree"].to_numpy()
            distances = self._measure("w1")(*map(torch.tensor, (self.predicted, self.true)))
            within = pd.Series(distances.numpy() <= radii.of(degrees))
            coverage = within.groupby(radii.group_of(degrees)).mean().to_dict()
        groups = enumerate(zip(radii.group_names(), radii.counts, radii.radii, strict=True))
        return [(*group, coverage.get(number)) for number, group in groups]

    def cases(self) -> dict[str, list[Case]]:
        order = self.per_vertex["error"].to_numpy().argsort(kind="stable")
        count = min(CASES, len(order) // 3)
        middle = (len(order) - count) // 2
        chosen = {"Best": order, "Typical": order[middle:], "Worst": order[::-1]}
        return {kind: [self._case(row) for row in rows[:count]] for kind, rows in chosen.items()}

    def _measure(self, name: str) -> Measure:
        assert self.dataset.bins is not None
        return measures(self.dataset.bins.cost())[name]

    def _case(self, row: int) -> Case:
        assert self.dataset.bins is not None
        names, vertex = self.dataset.bins.names, self.vertices[row]
        predicted, true = self.predicted[row], self.dataset.labels[vertex]
        shown = np.sort(np.argsort(-np.maximum(predicted, true), kind="stable")[:BINS_SHOWN])
        return Case(
            self.dataset.vertices[vertex],
            self.per_vertex["degree"][row],
            self.per_vertex["error"][row],
            [(names[k], predicted[k], true[k]) for k in shown],
        )
