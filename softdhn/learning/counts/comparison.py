"""Predictions beside observations, for the report."""

import numpy as np
import pandas as pd
import torch

from softdhn.learning.base import Comparison
from softdhn.learning.counts.baseline import Baseline
from softdhn.learning.counts.cases import left_out
from softdhn.learning.counts.observations import Observations
from softdhn.learning.counts.predictor import CountPredictor, SmoothingPredictor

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


def with_left_out(predictor: SmoothingPredictor, baseline: Baseline, names: pd.Index) -> Comparison:
    """With nothing held out: training observations, each predicted from its vertex's others."""
    observed, random = predictor.observed, np.random.RandomState(0)
    size = MOST_CELLS // max(50, observed.shape[1])
    chances = observed.counts / observed.counts.sum()
    rows = np.sort(random.choice(len(chances), size, p=chances))
    vertices, true = observed.vertices[rows], np.eye(observed.shape[1])[observed.bins[rows]]
    others, centres = observed.table[vertices].toarray() - true, predictor.prior
    if isinstance(predictor, CountPredictor):
        inputs = left_out(predictor.fitted.summaries, rows).inputs
        centres = predictor.fitted.regression.logits(inputs).exp()
    predicted = predictor.posterior(torch.from_numpy(others), centres).numpy()
    degrees = predictor.observed.per_vertex[vertices].astype(int)
    return Comparison(names[vertices], degrees, predicted, true, baseline.predict(others), rows[:0])
