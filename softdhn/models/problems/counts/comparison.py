"""Predictions beside observations, for the report."""

import numpy as np
import pandas as pd

from softdhn.models.problems.base import Comparison
from softdhn.models.problems.counts.baseline import Baseline
from softdhn.models.problems.counts.observations import Observations
from softdhn.models.problems.counts.predictor import SmoothingPredictor

MOST_CELLS = 2**20
TELLING = 30  # examples are chosen among so many vertices with the most held-out observations


def with_held_out(
    held_out: Observations, predictor: SmoothingPredictor, baseline: Baseline, names: pd.Index
) -> Comparison:
    vertices = np.flatnonzero(held_out.per_vertex)
    vertices = vertices[:: -(-len(vertices) * held_out.shape[1] // MOST_CELLS)]
    totals, known = held_out.per_vertex[vertices], predictor.observed.table[vertices].toarray()
    return Comparison(
        names[vertices],
        predictor.observed.per_vertex[vertices].astype(int),
        predictor.shares(vertices).numpy(),
        held_out.table[vertices].toarray() / totals[:, None],
        baseline.predict(known),
        np.argsort(-totals, kind="stable")[:TELLING],
    )
