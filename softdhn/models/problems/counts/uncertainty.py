"""How far a vertex's true histogram may lie from its prediction, though none is ever seen."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import scipy
import torch
from scipy.special import gammaln, logsumexp

from softdhn.models.problems.counts.predictor import CountPredictor
from softdhn.models.problems.counts.regression import strength_penalty
from softdhn.models.problems.counts.summaries import add_by
from softdhn.nn.conformal import Radii
from softdhn.nn.measures import Measure

FEWEST = 30  # vertices with two or more training observations
ENOUGH_HELD_OUT = 300  # vertices; with fewer, all are used and the network is left out
MOST_CELLS = 200_000
MOST_SHOWN = 30  # observations of one vertex
MOST_HIDDEN = 20
DRAWS = 20_000
EXPECTED = ("mse_x100", "w1")


class Dispersion(NamedTuple):
    """Given n observations, the truth is Dirichlet((n + shape) × z tilted along the scale).

    The tilt is normal, with variance 1 / (n + level) − 1 / (n + shape). So a prediction knows the
    mean rating as well as n + level observations would, and the rest as well as n + shape would.
    """

    shape: float
    level: float

    def truths(
        self, predicted: np.ndarray, counts: np.ndarray, scores: np.ndarray, seed: int = 0
    ) -> np.ndarray:
        """One possible truth for each row."""
        random = np.random.RandomState(seed)
        pull = self.concentrations(predicted, counts, scores, random.randn(len(counts), 1))
        # In logs, as a gamma variable of small shape underflows.
        logs = np.log(random.gamma(pull + 1)) - random.exponential(size=pull.shape) / pull
        return torch.from_numpy(logs).softmax(1).numpy()

    def concentrations(
        self, predicted: np.ndarray, counts: np.ndarray, scores: np.ndarray, tilt: np.ndarray
    ) -> np.ndarray:
        counts = counts[:, None]
        deviation = np.sqrt(1 / (counts + self.level) - 1 / (counts + self.shape))
        tilted = predicted * np.exp(np.clip(tilt * deviation * scores, -30, 30))
        return (counts + self.shape) * tilted / tilted.sum(-1, keepdims=True) + 1e-12


def measure_dispersion(predictor: CountPredictor) -> Dispersion | None:
    """Predicts some of each vertex's training observations from a few of the others."""
    summaries = predictor.fitted.summaries
    observed = predictor.observed
    random = np.random.RandomState(2)
    among = observed.per_vertex >= 2
    # The network can count only where it has not seen the observations.
    uses_network = (among & predictor.held_out).sum() >= ENOUGH_HELD_OUT
    if uses_network:
        among &= predictor.held_out
    sample = summaries.sample(MOST_CELLS // observed.shape[1] * 2 + 3000, random, among)
    vertices, starts, places, sizes = np.unique(
        observed.vertices[sample], return_index=True, return_inverse=True, return_counts=True
    )
    if len(vertices) < FEWEST:
        return None
    counts = (np.minimum(sizes, MOST_SHOWN).clip(min=1) ** random.rand(len(sizes))).astype(int) - 1
    ranks = np.arange(len(sample)) - starts[places] - counts[places]
    shown, hidden = np.zeros((2, len(vertices), observed.shape[1]))
    np.add.at(shown, (places, observed.bins[sample]), ranks < 0)
    np.add.at(hidden, (places, observed.bins[sample]), (ranks >= 0) & (ranks < MOST_HIDDEN))

    sums = np.zeros((len(vertices), summaries.totals.shape[1]))
    add_by(sums, places, summaries.terms(sample) * (ranks < 0)[:, None])
    logits = predictor.fitted.regression.logits(summaries.from_sums(sums, vertices))
    if uses_network:
        answers = predictor.logits(vertices)
        own = predictor.correction(answers, vertices, counts)
        logits = logits + predictor.gate.item() * own
    predicted = predictor.posterior(torch.from_numpy(shown), logits.softmax(1)).numpy()
    return _likeliest(predicted, counts, hidden, summaries.scores)


def expected_errors(
    dispersion: Dispersion, predictor: CountPredictor, measures: Mapping[str, Measure]
) -> tuple[dict[str, float], np.ndarray]:
    """The mean errors over all vertices, and each one's radius, from truths drawn for them."""
    counts = predictor.observed.per_vertex
    random = np.random.RandomState(3)
    draws = max(2000, min(DRAWS, 5 * MOST_CELLS // predictor.observed.shape[1]))
    repeated = np.resize(random.permutation(len(counts)), draws)
    vertices, places = np.unique(repeated, return_inverse=True)
    predicted = predictor.predict(vertices)[places]
    drawn = counts[vertices][places]
    truths = dispersion.truths(predicted.numpy(), drawn, predictor.fitted.summaries.scores)
    errors = {name: measures[name](predicted, torch.from_numpy(truths)) for name in EXPECTED}
    means = {f"expected/{name}": float(each.mean()) for name, each in errors.items()}
    return means, Radii.from_errors(errors["w1"].numpy(), drawn).for_degrees(counts)


def _likeliest(
    predicted: np.ndarray, counts: np.ndarray, hidden: np.ndarray, scores: np.ndarray
) -> Dispersion:
    tilts, weights = np.polynomial.hermite_e.hermegauss(11 if scores.any() else 1)
    rows, bins = hidden.nonzero()
    starts = np.flatnonzero(np.diff(rows, prepend=-1))
    totals = hidden.sum(1)

    def dispersion(point: np.ndarray) -> Dispersion:
        shape = float(np.exp(point[0]))
        return Dispersion(shape, shape * float(np.exp(-point[1])) if scores.any() else shape)

    def loss(point: np.ndarray) -> float:
        tried = dispersion(point)
        pull = tried.concentrations(predicted, counts, scores, tilts[:, None, None])[:, rows, bins]
        fits = np.add.reduceat(gammaln(pull + hidden[rows, bins]) - gammaln(pull), starts, axis=1)
        whole = gammaln(counts + tried.shape) - gammaln(counts + tried.shape + totals)
        return strength_penalty(point[0])[0] - (logsumexp(fits, 0, weights[:, None]) + whole).sum()

    bounds = [(-4, 10), (0.01, 8)]
    return dispersion(scipy.optimize.minimize(loss, [3.0, 1.0], bounds=bounds, tol=1e-6).x)
