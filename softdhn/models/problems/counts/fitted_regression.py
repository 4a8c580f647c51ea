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

MOST_CASES = 60_000  # more change the regression too little to pay
MOST_CELLS = 2_000_000
PREFIX = "counts/"
# Tuned: this share of the cases sees fewer than FEW of their vertex's other observations.
SUBSAMPLED = 0.7
FEW = 40


class Residuals(NamedTuple):
    """What is left for a network to learn: by vertex, softmax(logits + its own) should be `seen`.

    Its weighted KL loss starts with the gradient of the observations' leave-one-out log loss.
    """

    logits: np.ndarray
    seen: np.ndarray  # the part of each observation that the vertex's other ones do not explain


class FittedRegression:
    """The regression on one dataset's summaries.

    It is taken from a network's `constants` if they hold one, and otherwise fitted and put there.
    """

    def __init__(self, summaries: Summaries, constants: Constants) -> None:
        self.summaries = summaries
        if f"{PREFIX}weights" not in constants:
            fitted = self._fit(partial(subsampled, summaries))._asdict() | {"gives_way": True}
            constants.update(
                {PREFIX + name: torch.as_tensor(value) for name, value in fitted.items()}
            )
        # A stored model without it goes on predicting what its error radii were measured for.
        self.gives_way = f"{PREFIX}gives_way" in constants
        kept: dict[str, Any] = {k: constants[PREFIX + k].cpu() for k in Regression._fields}
        kept["strength"] = float(kept["strength"])
        self.regression = Regression(**kept)

    def logits(self, vertices: np.ndarray) -> Tensor:
        summaries = self.summaries
        return self.regression.logits(summaries.from_sums(summaries.totals[vertices], vertices))

    @cached_property
    def residuals(self) -> Residuals:
        """What a second regression leaves, which also knows the raters and their number.

        A network sees both. Unless they are accounted for, it learns to repeat the habits of the
        raters so far, and to take few ratings for a bad sign. Neither holds of ratings to come.
        """
        summaries = self.summaries
        observed = self.summaries.observed
        informed = self._fit(lambda sample, _: with_rater(summaries, sample))
        expected, seen = np.zeros((2, *observed.shape), np.float32)
        for rows in summaries.pieces(len(observed.counts)):
            cases = with_rater(summaries, rows)
            vertices = observed.vertices[rows]
            shares = informed.logits(cases.inputs).exp().numpy()
            borrowed = informed.strength * shares[np.arange(len(rows)), cases.bins] + 1e-12
            parts = observed.counts[rows] * borrowed / (cases.alike + borrowed)
            add_by(expected, vertices, shares * parts[:, None])
            np.add.at(seen, (vertices, cases.bins), parts)
        return Residuals(np.log(expected + 1e-20), seen)

    def _fit(self, make: Callable[[np.ndarray, np.random.RandomState], Cases]) -> Regression:
        summaries = self.summaries
        random = np.random.RandomState(0)
        sample = summaries.sample(min(MOST_CASES, MOST_CELLS // len(summaries.prior)), random)
        held = held_out_vertices(summaries.observed.shape[0])[summaries.observed.vertices[sample]]
        return Regression.fit(make(sample, random), held, summaries.prior, summaries.scores)


def held_out_vertices(vertex_count: int) -> np.ndarray:
    """A quarter of the vertices, whose observations judge what is learned from the others'."""
    return np.random.RandomState(0).permutation(vertex_count) % 4 == 0


def left_out(summaries: Summaries, rows: np.ndarray) -> Cases:
    """Each of those observations, given all the others of its vertex."""
    observed = summaries.observed
    vertices = observed.vertices[rows]
    bins = observed.bins[rows]
    sums = summaries.totals[vertices] - summaries.terms(rows)
    alike = observed.table[vertices, bins] - 1
    return Cases(
        summaries.from_sums(sums, vertices), bins, alike, observed.per_vertex[vertices] - 1
    )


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
    cases = left_out(summaries, sample)
    vertices = summaries.observed.vertices[sample]
    starts, ends = (np.searchsorted(vertices, vertices, side) for side in ("left", "right"))
    sizes = (FEW ** random.rand(len(sample))).astype(int)
    chosen = np.flatnonzero((random.rand(len(sizes)) < SUBSAMPLED) & (sizes < ends - starts - 1))
    starts = starts[chosen]
    ends = ends[chosen]
    sizes = sizes[chosen]

    # A window that starts before its vertex's first observation wraps round to the last ones.
    wraps = chosen - sizes < starts
    firsts = chosen - sizes + wraps * (ends - starts)
    running = np.pad(summaries.terms(sample).cumsum(0), [(1, 0), (0, 0)])
    sums = running[chosen] - running[firsts] + wraps[:, None] * (running[ends] - running[starts])
    alike = np.zeros(len(chosen))
    for back in range(1, FEW):
        earlier = starts + (chosen - back - starts) % (ends - starts)
        alike += (back <= sizes) & (cases.bins[earlier] == cases.bins[chosen])
    cases.inputs[chosen] = summaries.from_sums(sums, vertices[chosen])
    cases.alike[chosen] = alike
    cases.others[chosen] = sizes
    return cases
