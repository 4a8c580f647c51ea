"""Whether a topic's share of a set's papers differs between its earlier and its later years."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.stats import false_discovery_control, hypergeom

from softdhn.profiles.reports.counting import Counts, TopicCounter

GROWING, SHRINKING, CANNOT_TELL = "growing", "shrinking", "cannot tell"
FALSE_VERDICTS = 0.05  # the false discovery rate among the topics of one set
FEWEST_PAPERS = 3  # on either side of the split


class Changes(NamedTuple):
    """Sets × topics. `splits` has each set's first later year, or 0 if it has too few papers."""

    splits: np.ndarray
    before: np.ndarray
    after: np.ndarray
    signs: np.ndarray  # of the change, and 0 where it cannot be told

    def verdict(self, row: int, topic: int) -> str:
        return (CANNOT_TELL, GROWING, SHRINKING)[self.signs[row, topic]]

    def largest(self, other: int | None) -> np.ndarray:
        """For each set, the topic that moved most. One with a verdict goes first."""
        moves = np.abs(self.after - self.before) + np.abs(self.signs)
        if other is not None:
            moves[:, other] = -1
        return moves.argmax(1)


def changes(counter: TopicCounter, sets: csr_array, years: np.ndarray) -> Changes:
    """A verdict needs three things. The change is more than chance would give if all topics were
    known; it is more than wrong inferences could cause; and the known topics do not oppose it."""
    splits, earlier, later = _halves(sets, years)
    rows = np.flatnonzero(splits)
    both = counter.count(vstack([earlier[rows], later[rows]], format="csr"))
    first, last = (Counts(*half) for half in zip(*(np.split(e, 2) for e in both), strict=True))
    before, after = first.shares(first.expected), last.shares(last.expected)

    rises = after > before
    reaches = [
        half.shares(np.where(upwards, half.high - half.expected, half.expected - half.low))
        for half, upwards in ((first, rises), (last, ~rises))
    ]
    is_clear = np.abs(after - before) > np.hypot(*reaches)
    is_clear &= np.where(rises, 1, -1) * _known_rise(first.known, last.known) > -1
    is_clear &= _is_significant(first, last, rises, is_clear)

    found = np.zeros((3, len(splits), len(counter.topics)))
    found[:, rows] = before, after, is_clear * np.where(rises, 1, -1)
    return Changes(splits, found[0], found[1], found[2].astype(int))


def _halves(sets: csr_array, years: np.ndarray) -> tuple[np.ndarray, csr_array, csr_array]:
    """Each set is cut at the new year that is nearest to the middle of its papers."""
    rows, papers = sets.nonzero()
    rows, papers = rows[years[papers] > 0], papers[years[papers] > 0]
    steps, columns = np.unique(years[papers], return_inverse=True)
    by_year = csr_array(
        (np.ones(len(rows), np.int32), (rows, columns)), (sets.shape[0], len(steps) + 1)
    )
    counts = by_year.toarray()
    older = counts.cumsum(1) - counts
    smaller_half = np.minimum(older, counts.sum(1, keepdims=True) - older) * (counts > 0)
    splits = np.append(steps, 0)[smaller_half.argmax(1)] * (smaller_half.max(1) >= FEWEST_PAPERS)
    is_later = years[papers] >= splits[rows]
    earlier, later = (
        csr_array((np.ones(side.sum(), np.float32), (rows[side], papers[side])), sets.shape)
        for side in (~is_later, is_later)
    )
    return splits, earlier, later


def _known_rise(first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Among the papers with a known topic, in standard errors."""
    sizes = first.sum(1, keepdims=True), last.sum(1, keepdims=True)
    total = (sizes[0] + sizes[1]).clip(min=1)
    share = (first + last) / total
    variance = (share * (1 - share)).clip(0) * sizes[0] * sizes[1] / total
    return (last - share * sizes[1]) / np.sqrt(variance + 1e-9)


def _is_significant(
    first: Counts, last: Counts, rises: np.ndarray, asked: np.ndarray
) -> np.ndarray:
    """By Fisher's exact test on the expected counts, with Benjamini and Hochberg's correction."""
    if not asked.any():
        return asked
    rows = asked.nonzero()[0]
    sizes, totals = (first.sizes + last.sizes)[rows], (first.expected + last.expected)[asked]
    richer = np.where(rises, last.expected, first.expected)[asked]
    drawn = np.where(rises[asked], last.sizes[rows], first.sizes[rows])
    in_topic = richer.round() + (totals - richer).round()
    p_values = np.ones(asked.shape)
    p_values[asked] = (2 * hypergeom.sf(richer.round() - 1, sizes, in_topic, drawn)).clip(0, 1)
    # A topic that the set hardly has was never in question.
    in_question = (first.expected + last.expected >= 1).mean(1, keepdims=True)
    return false_discovery_control(p_values, axis=1) * in_question <= FALSE_VERDICTS
