"""What a report says, as numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from softdhn.models.outcome import Outcome
from softdhn.models.predictor import Predictor
from softdhn.models.problems.base import HeldOutCases, HistogramProblem

CASES = 3  # of each kind
BINS_SHOWN = 12
CALIBRATION_STEPS = 10


class Case(NamedTuple):
    """One predicted histogram beside the true one."""

    name: str
    degree: int
    error: float
    bins: list[tuple[str, float, float]]  # name, predicted share, true share


@dataclass(frozen=True)
class Findings:
    """A trained model, judged only on what it was not trained on."""

    problem: HistogramProblem
    predictor: Predictor
    outcome: Outcome
    metrics: dict[str, float]
    curves: list[dict[str, float]]

    @property
    def part(self) -> str | None:
        """The part that is judged. None if nothing is held out, and nothing cross-validated."""
        for part in ("test", "val"):
            if self.problem.sizes[part]:
                return part
        return "train" if f"cross_validated/{self.error}" in self.metrics else None

    @cached_property
    def judged(self) -> HeldOutCases:
        assert self.part
        return self.problem.held_out_cases(self.part, self.predictor, self.outcome)

    @property
    def error(self) -> str:
        """The metric that single cases are judged by."""
        return self.problem.main_error

    @cached_property
    def per_vertex(self) -> pd.DataFrame:
        errors = {"error": self.judged.predicted, "prior": self.judged.baseline}
        errors = {name: self._errors(self.error, shares) for name, shares in errors.items()}
        return pd.DataFrame({"degree": self.judged.degrees, **errors})

    def by_degree(self) -> pd.DataFrame:
        """Mean errors and counts in the degree groups 0, 1, 2–3, 4–7 and so on."""
        groups = self.per_vertex.groupby(np.frexp(self.per_vertex["degree"].to_numpy(float))[1])
        table = groups[["error", "prior"]].mean().assign(vertices=groups.size())
        return table.rename(index=lambda k: str(k) if k < 2 else f"{2 ** (k - 1)}–{2**k - 1}")

    def calibration(self) -> pd.DataFrame:
        """Over all bins of all vertices: the mean true share where the prediction is in a range."""
        shares = pd.DataFrame({k: getattr(self.judged, k).ravel() for k in ("predicted", "true")})
        steps = (shares["predicted"] * CALIBRATION_STEPS).astype(int)
        groups = shares.groupby(steps.clip(upper=CALIBRATION_STEPS - 1))
        return groups.mean().assign(count=groups.size())

    def radius_groups(self) -> list[tuple[str, int, float, float | None]]:
        """Each group's degrees, calibration vertices, radius, and coverage of the test vertices."""
        radii = self.outcome.record.radii
        if not radii:
            return []
        coverage = {}
        if self.part == "test":
            degrees = self.judged.degrees
            within = pd.Series(
                self._errors("w1", self.judged.predicted) <= radii.for_degrees(degrees)
            )
            coverage = within.groupby(radii.group_of(degrees)).mean().to_dict()
        groups = enumerate(zip(radii.group_names(), radii.counts, radii.radii, strict=True))
        return [(*group, coverage.get(number)) for number, group in groups]

    def cases(self) -> dict[str, list[Case]]:
        order = self.per_vertex["error"].to_numpy().argsort(kind="stable")
        if self.judged.examples is not None:
            order = order[np.isin(order, self.judged.examples)]
        count = min(CASES, len(order) // 3)
        middle = (len(order) - count) // 2
        chosen = {"Best": order, "Typical": order[middle:], "Worst": order[::-1]}
        return {kind: [self._case(row) for row in rows[:count]] for kind, rows in chosen.items()}

    def _errors(self, metric: str, shares: np.ndarray) -> np.ndarray:
        return self.problem.measures[metric](*map(torch.tensor, (shares, self.judged.true))).numpy()

    def _case(self, row: int) -> Case:
        predicted = self.judged.predicted[row]
        true = self.judged.true[row]
        shown = np.sort(np.argsort(-np.maximum(predicted, true), kind="stable")[:BINS_SHOWN])
        bins = [(self.problem.bins.names[k], predicted[k], true[k]) for k in shown]
        degree = self.judged.degrees[row]
        error = self.per_vertex["error"][row]
        return Case(self.judged.names[row], degree, error, bins)
