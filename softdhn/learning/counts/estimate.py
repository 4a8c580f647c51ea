"""What each vertex's training observations say of its histogram, before any network."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from softdhn.learning.counts.cases import left_out, thinned
from softdhn.learning.counts.regression import Regression
from softdhn.learning.counts.summaries import Summaries, add_by
from softdhn.networks.base import Constants

MOST_CASES, MOST_CELLS = 60_000, 2_000_000  # more change the regression too little to pay
PREFIX = "counts/"


class Residuals(NamedTuple):
    """What is left for a network to learn: by vertex, softmax(logits + its own) should be `seen`.

    Its weighted KL loss starts with the gradient of the observations' leave-one-out log loss.
    """

    logits: np.ndarray
    seen: np.ndarray  # the part of each observation that the vertex's other ones do not explain


class Estimate:
    """The regression is fitted on `summaries`, unless `constants` hold one; they then keep it."""

    def __init__(self, summaries: Summaries, constants: Constants) -> None:
        self.summaries = summaries
        if f"{PREFIX}weights" not in constants:
            fitted = vars(self._fitted())
            constants.update({PREFIX + name: torch.as_tensor(y) for name, y in fitted.items()})
        prior, weights, bias, bounds, strength = (
            constants[PREFIX + name].cpu() for name in Regression.__dataclass_fields__
        )
        self.regression = Regression(prior, weights, bias, bounds, float(strength))

    def logits(self, vertices: np.ndarray) -> Tensor:
        summaries = self.summaries
        return self.regression.logits(summaries.of(summaries.totals[vertices], vertices))

    @cached_property
    def residuals(self) -> Residuals:
        summaries, observed = self.summaries, self.summaries.observed
        expected, seen = np.zeros((2, *observed.shape), np.float32)
        for rows in summaries.pieces(len(observed.counts)):
            cases, vertices = left_out(summaries, rows), observed.vertices[rows]
            logits = self.regression.logits(cases.inputs)
            if self._rater_weights is not None:
                logits += torch.from_numpy(summaries.rater_of(rows)) @ self._rater_weights
            shares = logits.softmax(1).numpy()
            borrowed = self.regression.strength * shares[range(len(rows)), cases.bins] + 1e-12
            parts = observed.counts[rows] * borrowed / (cases.alike + borrowed)
            add_by(expected, vertices, shares * parts[:, None])
            np.add.at(seen, (vertices, cases.bins), parts)
        return Residuals(np.log(expected + 1e-20), seen)

    @cached_property
    def _rater_weights(self) -> Tensor | None:
        """How a rating depends on who gave it.

        A network sees the raters of the training ratings. Unless their habits are accounted for,
        it learns to repeat those, which says nothing of the ratings to come.
        """
        summaries = self.summaries
        if summaries.observed.raters is None:
            return None
        rows = summaries.sample(self._most_cases // 2, np.random.RandomState(1))
        cases, raters = left_out(summaries, rows), torch.from_numpy(summaries.rater_of(rows))
        logits, bins = self.regression.logits(cases.inputs), torch.from_numpy(cases.bins).long()
        scales = 3 / (raters.std(0, correction=0)[:, None] + 1e-2)
        with torch.inference_mode(False), torch.enable_grad():
            weights = torch.zeros(raters.shape[1], logits.shape[1], requires_grad=True)
            optimizer = torch.optim.LBFGS([weights], max_iter=12, line_search_fn="strong_wolfe")

            def loss() -> Tensor:
                optimizer.zero_grad()
                fit = torch.nn.functional.cross_entropy(logits + raters @ (scales * weights), bins)
                (total := fit + 100 * weights.square().sum() / len(bins)).backward()
                return total

            optimizer.step(loss)
        return scales * weights.detach()

    @property
    def _most_cases(self) -> int:
        return min(MOST_CASES, MOST_CELLS // len(self.summaries.prior))

    def _fitted(self) -> Regression:
        summaries, random = self.summaries, np.random.RandomState(0)
        sample = summaries.sample(self._most_cases, random)
        held = set_aside(summaries.observed.shape[0])[summaries.observed.vertices[sample]]
        cases = thinned(summaries, sample, random)
        return Regression.fit(cases, held, summaries.prior, summaries.scores)


def set_aside(vertex_count: int) -> np.ndarray:
    """A quarter of the vertices, whose observations judge what is learned from the others'."""
    return np.random.RandomState(0).permutation(vertex_count) % 4 == 0
