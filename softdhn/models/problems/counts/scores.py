"""Scores against single observations, and what they mean."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
import torch

from softdhn.data.bins import Bins
from softdhn.models.problems.base import HeldOutCases, spread_out
from softdhn.models.problems.counts.observations import Observations
from softdhn.models.problems.counts.predictor import SmoothingPredictor
from softdhn.models.problems.counts.regression import Baseline
from softdhn.nn.conformal import COVERAGE_PERCENT
from softdhn.nn.measures import Measure, log_loss, mse_x100, observation_accuracy, rps, wasserstein

MOST_CELLS = 2**20


def count_measures(bins: Bins) -> dict[str, Measure]:
    measures: dict[str, Measure] = {"log_loss": log_loss}
    if bins.positions:
        measures["rps"] = partial(rps, torch.tensor(bins.positions, dtype=torch.float64).diff())
    return measures | {
        "mse_x100": mse_x100,
        "w1": wasserstein(bins.cost()),
        "accuracy": observation_accuracy,
    }


def remarks_on(metrics: Mapping[str, float]) -> list[str]:
    remarks = []
    if "test/w1" in metrics or "val/w1" in metrics:
        remarks.append(
            "MSE and W₁ here compare with a vertex's few held-out observations, so they hold "
            "the noise of those few; a perfect model would not reach 0."
        )
    if "expected/w1" in metrics:
        remarks.append(
            f"Against the true histograms, expect a W₁ of {metrics['expected/w1']:.3f} and a "
            f"100 × MSE of {metrics['expected/mse_x100']:.3f}, as means over all vertices. "
            f"The {COVERAGE_PERCENT}% error radius averages {metrics['expected/radius']:.3f} in W₁."
        )
    return remarks


def held_out_observations(
    held_out: Observations, predictor: SmoothingPredictor, baseline: Baseline, names: pd.Index
) -> HeldOutCases:
    vertices = np.flatnonzero(held_out.per_vertex)
    vertices = vertices[spread_out(len(vertices), held_out.shape[1], MOST_CELLS)]
    totals = held_out.per_vertex[vertices]
    known = predictor.observed.table[vertices].toarray()
    return HeldOutCases(
        names[vertices],
        predictor.observed.per_vertex[vertices].astype(int),
        predictor.predict(vertices).numpy(),
        held_out.table[vertices].toarray() / totals[:, None],
        baseline.predict(known),
        totals,
    )
