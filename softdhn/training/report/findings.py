"""What a report says, as numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy.special import stdtrit

from softdhn.models.outcome import Outcome
from softdhn.models.predictor import Predictor
from softdhn.models.problems.base import HeldOutCases, HistogramProblem

CASES = 3  # of each kind
BINS_SHOWN = 12
CALIBRATION_STEPS = 10
CONFIDENCE = 0.95  # that a lead over the baseline is no luck of the split


class Case(NamedTuple):
    """One predicted histogram beside the true one."""

    name: str
    degree: int
    observations: int | None  # held out, if the true histogram is of counts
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
        weights = 1 if self.judged.observations is None else self.judged.observations
        return pd.DataFrame({"degree": self.judged.degrees, "weight": weights, **errors})

    def is_gap_clear(self) -> bool:
        """Whether the model and the baseline differ by more than chance, in a paired t-test."""
        cases = self.per_vertex
        count = len(cases)
        if count < 2:
            return False
        gains = cases["prior"] - cases["error"]
        shares = cases["weight"] / cases["weight"].sum()
        gain = shares @ gains
        standard_error = np.linalg.norm(shares * (gains - gain)) * np.sqrt(count / (count - 1))
        return bool(abs(gain) > stdtrit(count - 1, (1 + CONFIDENCE) / 2) * standard_error)

    def by_degree(self) -> pd.DataFrame:
        """Mean errors and counts in the degree groups 0, 1, 2–3, 4–7 and so on."""
        cases = self.per_vertex
        groups = np.frexp(cases["degree"].to_numpy(float))[1]
        weights = cases["weight"].groupby(groups)
        sums = cases[["error", "prior"]].mul(cases["weight"], axis=0).groupby(groups).sum()
        table = sums.div(weights.sum(), axis=0).assign(vertices=weights.size())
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
        """From among all that are judged, by how far each is from the mean error.

        That is in standard errors, or the best and the worst would all be single observations.
        """
        errors = self.per_vertex["error"].to_numpy()
        weights = self.per_vertex["weight"].to_numpy()
        excess = (errors - np.average(errors, weights=weights)) * np.sqrt(weights)
        order = excess.argsort(kind="stable")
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
        counts = self.judged.observations
        observations = None if counts is None else round(counts[row])
        return Case(self.judged.names[row], degree, observations, error, bins)
