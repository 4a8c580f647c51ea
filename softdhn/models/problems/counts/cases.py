"""The examples that the regression learns from."""

import numpy as np

from softdhn.models.problems.counts.regression import Cases
from softdhn.models.problems.counts.summaries import Summaries, shrinkage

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
