"""How far a set's count of one topic is from the sum of its papers' chances.

The model does not know the sets, and so pulls each towards the whole: it gives a few chances to a
topic in a year that had none. That is a shift of the prior in log odds (Saerens et al. 2002). Here
each set's shift is a random effect, whose posterior is worked out on a grid.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit, softmax
from scipy.stats import t

SHIFTS = 0.25 * np.sinh(np.linspace(-4, 4, 41))  # in log odds; closest together near 0
SCALES = np.array([0.3, 0.6, 1.2, 2.4])  # of the prior, of which the sets choose
TAILS = 4  # the prior's degrees of freedom
# Chances are rounded to these, so that a set is a short row of counts. The ends are certainty.
LEVELS = np.concatenate([[0], expit(np.linspace(-9, 9, 61)), [1]])

_STEPS = np.gradient(SHIFTS)
_PRIORS = softmax(t.logpdf(SHIFTS / SCALES[:, None], TAILS) + np.log(_STEPS), axis=1)
_NONE = len(SHIFTS) // 2


class Shifted(NamedTuple):
    """For each set: what to add to its count, and the variance that is left of that and of the
    papers' own draws. The last is also how far a further shift would move the count."""

    gain: np.ndarray
    variance: np.ndarray
    doubt: np.ndarray


def shifted(sets: csr_array, chances: np.ndarray, is_known: np.ndarray) -> Shifted:
    """`sets` is sets × papers, and `chances` has each paper's chance or known share of a topic."""
    levels = np.searchsorted((LEVELS[1:] + LEVELS[:-1]) / 2, chances)[~is_known]
    rounded = csr_array(
        (np.ones(len(levels)), (np.flatnonzero(~is_known), levels)), (len(chances), len(LEVELS))
    )
    counts, known = sets @ rounded, sets @ (chances * is_known)

    # The likelihood of each shift, from the inferred papers and from the known ones.
    prior = np.clip(chances.mean(), 1e-6, 1 - 1e-6)
    fits = counts @ np.log1p(LEVELS[:, None] * np.expm1(SHIFTS)) + known[:, None] * SHIFTS
    fits -= np.diff(sets.indptr)[:, None] * np.log1p(prior * np.expm1(SHIFTS))
    fits = softmax(fits, axis=1)
    weights = fits * (softmax(np.log(fits @ _PRIORS.T).sum(0)) @ _PRIORS)
    weights /= weights.sum(1, keepdims=True)

    tilted = expit(logit(LEVELS)[:, None] + SHIFTS)
    gains, doubts = counts @ (tilted - tilted[:, [_NONE]]), counts @ (tilted * (1 - tilted))
    gain = (weights * gains).sum(1)
    spread = (gains - gain[:, None]) ** 2 + (doubts * _STEPS) ** 2 / 12
    return Shifted(gain, (weights * spread).sum(1), (weights * doubts).sum(1))
