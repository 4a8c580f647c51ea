"""What each vertex's training observations say of its histogram, before any network."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from softdhn.models.problems.counts.regression import Cases, Regression
from softdhn.models.problems.counts.summaries import Summaries, add_by, shrinkage
from softdhn.nn.networks.base import Constants

MOST_CASES, MOST_CELLS = 60_000, 2_000_000  # more change the regression too little to pay
PREFIX = "counts/"


class Residuals(NamedTuple):
    """What is left for a network to learn: by vertex, softmax(logits + its own) should be `seen`.

    Its weighted KL loss starts with the gradient of the observations' leave-one-out log loss.
    """

    logits: np.ndarray
    seen: np.ndarray  # the part of each observation that the vertex's other ones do not explain


class FittedRegression:
    """The regression is fitted on `summaries`, unless `constants` hold one; they then keep it."""

    def __init__(self, summaries: Summaries, constants: Constants) -> None:
        self.summaries = summaries
        if f"{PREFIX}weights" not in constants:
            fitted = self._fit(partial(subsampled, summaries))._asdict() | {"gives_way": True}
            constants.update({PREFIX + name: torch.as_tensor(y) for name, y in fitted.items()})
        # A model from release 0.1 goes on predicting what its error radii were measured for.
        self.gives_way = f"{PREFIX}gives_way" in constants
        kept: dict[str, Any] = {k: constants[PREFIX + k].cpu() for k in Regression._fields}
        kept["strength"] = float(kept["strength"])
        self.regression = Regression(**kept)

    def logits(self, vertices: np.ndarray) -> Tensor:
        summaries = self.summaries
        return self.regression.logits(summaries.of(summaries.totals[vertices], vertices))

    @cached_property
    def residuals(self) -> Residuals:
        """Of a second regression, which also knows who gave each rating and how many there are.

        A network sees both. Unless they are accounted for, it learns to repeat the habits of the
        raters so far, and to take few ratings for a bad sign. Neither holds of ratings to come.
        """
        summaries, observed = self.summaries, self.summaries.observed
        informed = self._fit(lambda sample, _: with_rater(summaries, sample))
        expected, seen = np.zeros((2, *observed.shape), np.float32)
        for rows in summaries.pieces(len(observed.counts)):
            cases, vertices = with_rater(summaries, rows), observed.vertices[rows]
            shares = informed.logits(cases.inputs).exp().numpy()
            borrowed = informed.strength * shares[np.arange(len(rows)), cases.bins] + 1e-12
            parts = observed.counts[rows] * borrowed / (cases.alike + borrowed)
            add_by(expected, vertices, shares * parts[:, None])
            np.add.at(seen, (vertices, cases.bins), parts)
        return Residuals(np.log(expected + 1e-20), seen)

    def _fit(self, make: Callable[[np.ndarray, np.random.RandomState], Cases]) -> Regression:
        summaries, random = self.summaries, np.random.RandomState(0)
        sample = summaries.sample(min(MOST_CASES, MOST_CELLS // len(summaries.prior)), random)
        held = held_out_vertices(summaries.observed.shape[0])[summaries.observed.vertices[sample]]
        return Regression.fit(make(sample, random), held, summaries.prior, summaries.scores)


def held_out_vertices(vertex_count: int) -> np.ndarray:
    """A quarter of the vertices, whose observations judge what is learned from the others'."""
    return np.random.RandomState(0).permutation(vertex_count) % 4 == 0


# Tuned: this share of the cases sees fewer than FEW of their vertex's other observations.
SUBSAMPLED, FEW = 0.7, 40


def left_out(summaries: Summaries, rows: np.ndarray) -> Cases:
    """Each of those observations, given all the others of its vertex."""
    observed = summaries.observed
    vertices, bins = observed.vertices[rows], observed.bins[rows]
    sums = summaries.totals[vertices] - summaries.terms(rows)
    alike = observed.table[vertices, bins] - 1
    return Cases(summaries.of(sums, vertices), bins, alike, observed.per_vertex[vertices] - 1)


def with_rater(summaries: Summaries, rows: np.ndarray) -> Cases:
    """Like `left_out`, with the number of observations and, if known, the rater of this one."""
    cases = left_out(summaries, rows)
    shrunk = shrinkage(cases.others)[:, None]
    more = [shrunk, shrunk**2, np.log1p(cases.others)[:, None], shrunk * cases.inputs[:, :1]]
    if summaries.observed.raters is not None:
        rater = summaries.rater_of(rows)
        more += [rater, shrunk * rater]
    return cases._replace(inputs=np.hstack([cases.inputs, *more], dtype=np.float32))


def subsampled(summaries: Summaries, sample: np.ndarray, random: np.random.RandomState) -> Cases:
    """Like `left_out`, but most see only the few observations that precede them in the sample.

    Much-rated vertices then teach what their first ratings would have said. Otherwise all that is
    learned about few ratings would come from obscure vertices.
    """
    cases, vertices = left_out(summaries, sample), summaries.observed.vertices[sample]
    starts, ends = (np.searchsorted(vertices, vertices, side) for side in ("left", "right"))
    sizes = (FEW ** random.rand(len(sample))).astype(int)
    chosen = np.flatnonzero((random.rand(len(sizes)) < SUBSAMPLED) & (sizes < ends - starts - 1))
    starts, ends, sizes = starts[chosen], ends[chosen], sizes[chosen]

    # A window that starts before its vertex's first observation wraps round to the last ones.
    wraps = chosen - sizes < starts
    firsts = chosen - sizes + wraps * (ends - starts)
    running = np.pad(summaries.terms(sample).cumsum(0), [(1, 0), (0, 0)])
    sums = running[chosen] - running[firsts] + wraps[:, None] * (running[ends] - running[starts])
    alike = np.zeros(len(chosen))
    for back in range(1, FEW):
        earlier = starts + (chosen - back - starts) % (ends - starts)
        alike += (back <= sizes) & (cases.bins[earlier] == cases.bins[chosen])
    cases.inputs[chosen] = summaries.of(sums, vertices[chosen])
    cases.alike[chosen], cases.others[chosen] = alike, sizes
    return cases
