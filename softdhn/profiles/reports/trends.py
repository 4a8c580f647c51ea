"""The topics by year, and whether a topic's share of a set of papers grows or shrinks."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack
from scipy.stats import false_discovery_control, hypergeom

from softdhn.profiles.reports.counting import TopicCounter, TopicCounts, indicators
from softdhn.profiles.wording import percent

GROWING = "growing"
SHRINKING = "shrinking"
CANNOT_TELL = "cannot tell"
FALSE_VERDICTS = 0.05  # the false discovery rate among the topics of one set
FEWEST_PAPERS = 3  # in each half of a set
# An export does not say when it was made. A year with less than this share of the papers of the
# year before it was probably not over then.
CUT_SHORT = 0.75
# A year with so few papers, and with at most this share of the largest year's, would set a chart's
# axes by chance: one paper moves a share there by over ten points.
THIN_YEAR = 9
THIN_YEAR_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Years:
    """The papers of each year. `of_papers` has each paper's, or 0 if it has none."""

    of_papers: np.ndarray

    @cached_property
    def distinct(self) -> np.ndarray:
        """The years that have papers, in order."""
        return np.unique(self.of_papers[self.of_papers > 0])

    @cached_property
    def papers(self) -> csr_array:
        """Years × papers."""
        dated = np.flatnonzero(self.of_papers)
        rows = np.searchsorted(self.distinct, self.of_papers[dated])
        return indicators(rows, dated, len(self.distinct), len(self.of_papers))

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.papers.indptr)

    @property
    def undated(self) -> int:
        """The number of papers with no year."""
        return int((self.of_papers == 0).sum())

    @cached_property
    def are_unfinished(self) -> np.ndarray:
        """True for this year and later ones, and for a last year that is cut short."""
        unfinished = self.distinct >= date.today().year
        if len(self.sizes) > 1:
            unfinished[-1] |= self.sizes[-1] < CUT_SHORT * self.sizes[-2]
        return unfinished

    @cached_property
    def are_drawn(self) -> np.ndarray:
        """False for a year that is too thin for a chart, if that leaves two for a line."""
        is_drawn = self.sizes > min(THIN_YEAR, THIN_YEAR_SHARE * self.sizes.max(initial=0))
        return is_drawn | (is_drawn.sum() < 2)

    @property
    def unfinished_column(self) -> np.ndarray:
        return np.where(self.are_unfinished, "yes", "no")


class Changes(NamedTuple):
    """Each topic's share in the earlier and the later half of each set's papers.

    Attributes:
        splits: The first year of each set's later half, or 0 if it has too few papers.
        before: Sets × topics, as are the next two.
        signs: Of the change, and 0 where it cannot be told.
    """

    splits: np.ndarray
    before: np.ndarray
    after: np.ndarray
    signs: np.ndarray

    def verdict(self, row: int, topic: int) -> str:
        return {1: GROWING, -1: SHRINKING, 0: CANNOT_TELL}[self.signs[row, topic]]

    def largest(self, other: int | None) -> np.ndarray:
        """For each set, the topic besides `other` that moved most. One with a verdict wins."""
        moves = np.abs(self.after - self.before) + np.abs(self.signs)
        if other is not None:
            moves[:, other] = -1
        return moves.argmax(1)


def find_changes(counter: TopicCounter, sets: csr_array, years: np.ndarray) -> Changes:
    """Compares the halves of each set, which is a row of sets × papers.

    A verdict needs three things. The change is more than wrong inferences could cause. The known
    topics do not oppose it. And it is more than chance would give if all topics were known.
    """
    splits, earlier, later = _split_in_halves(sets, years)
    rows = np.flatnonzero(splits)
    both = counter.count(vstack([earlier[rows], later[rows]], format="csr"))
    first = both.of_sets(slice(len(rows)))
    last = both.of_sets(slice(len(rows), None))
    before = first.shares(first.expected)
    after = last.shares(last.expected)

    rises = after > before
    direction = np.where(rises, 1, -1)
    is_clear = np.abs(after - before) > np.hypot(_reach(first, rises), _reach(last, ~rises))
    is_clear &= direction * _known_rise(first.known, last.known) > -1
    is_clear &= _is_significant(first, last, rises, is_clear)

    shape = len(splits), len(counter.topics)
    changes = Changes(splits, np.zeros(shape), np.zeros(shape), np.zeros(shape, int))
    changes.before[rows] = before
    changes.after[rows] = after
    changes.signs[rows] = is_clear * direction
    return changes


def _split_in_halves(sets: csr_array, years: np.ndarray) -> tuple[np.ndarray, csr_array, csr_array]:
    """Cuts each set at the new year that is nearest to the middle of its papers."""
    rows, papers = sets.nonzero()
    is_dated = years[papers] > 0
    rows = rows[is_dated]
    papers = papers[is_dated]
    distinct, columns = np.unique(years[papers], return_inverse=True)
    shape = sets.shape[0], len(distinct) + 1  # so that there is a column even with no years
    counts = csr_array((np.ones(len(rows), np.int32), (rows, columns)), shape).toarray()
    older = counts.cumsum(1) - counts
    smaller_half = np.minimum(older, counts.sum(1, keepdims=True) - older) * (counts > 0)
    splits = np.append(distinct, 0)[smaller_half.argmax(1)]
    splits[smaller_half.max(1) < FEWEST_PAPERS] = 0
    is_later = years[papers] >= splits[rows]
    earlier = indicators(rows[~is_later], papers[~is_later], *sets.shape)
    later = indicators(rows[is_later], papers[is_later], *sets.shape)
    return splits, earlier, later


def _reach(counts: TopicCounts, is_upwards: np.ndarray) -> np.ndarray:
    """How far each band reaches in one direction, as a share."""
    up = counts.high - counts.expected
    down = counts.expected - counts.low
    return counts.shares(np.where(is_upwards, up, down))


def _known_rise(first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The rise among the papers with a known topic, in standard errors."""
    first_size = first.sum(1, keepdims=True)
    last_size = last.sum(1, keepdims=True)
    total = (first_size + last_size).clip(min=1)
    share = (first + last) / total
    variance = (share * (1 - share)).clip(0) * first_size * last_size / total
    return (last - share * last_size) / np.sqrt(variance + 1e-9)


def _is_significant(
    first: TopicCounts, last: TopicCounts, rises: np.ndarray, is_tested: np.ndarray
) -> np.ndarray:
    """Fisher's exact test on the expected counts, with Benjamini and Hochberg's correction."""
    if not is_tested.any():
        return is_tested
    rows = is_tested.nonzero()[0]
    totals = first.expected + last.expected
    in_richer_half = np.where(rises, last.expected, first.expected)[is_tested]
    richer_size = np.where(rises[is_tested], last.sizes[rows], first.sizes[rows])
    in_topic = in_richer_half.round() + (totals[is_tested] - in_richer_half).round()
    sizes = (first.sizes + last.sizes)[rows]
    tails = hypergeom.sf(in_richer_half.round() - 1, sizes, in_topic, richer_size)
    p_values = np.ones(is_tested.shape)
    p_values[is_tested] = (2 * tails).clip(0, 1)
    # A topic that the set hardly has was never in question.
    share_in_question = (totals >= 1).mean(1, keepdims=True)
    return false_discovery_control(p_values, axis=1) * share_in_question <= FALSE_VERDICTS


class Trends:
    """The topics of the whole field over the years.

    Attributes:
        counts: With a row for each year.
        change: With one row, for all the papers.
    """

    def __init__(self, counter: TopicCounter, years: Years) -> None:
        self.topics = counter.topics
        self.years = years
        self.counts = counter.count(years.papers)
        whole = csr_array(np.ones((1, len(years.of_papers)), np.float32))
        self.change = find_changes(counter, whole, years.of_papers)

    def verdict(self, topic: int) -> str:
        return self.change.verdict(0, topic)

    def movement(self, topic: int) -> str:
        """Such as "from 12% in 2010–2016 to 30% in 2017–2020". Blank with too few years."""
        split = self.change.splits[0]
        if not split:
            return ""
        years = self.years.distinct
        return (
            f"from {percent(self.change.before[0, topic])} in {_span(years[years < split])} "
            f"to {percent(self.change.after[0, topic])} in {_span(years[years >= split])}"
        )

    def sentence(self, topic: int) -> str:
        movement = self.movement(topic)
        verdict = self.verdict(topic)
        if not movement:
            return "There are too few years to tell a trend."
        if verdict != CANNOT_TELL:
            return f"Its share {'rose' if verdict == GROWING else 'fell'} {movement}."
        if self.counts.has_bands:
            return f"Its share went {movement}, which may be chance."
        return f"Its inferred share went {movement}, but the accuracy is not yet known."

    def table(self) -> pd.DataFrame:
        """A row for each topic and year."""
        counts = self.counts
        years = self.years.distinct
        columns: dict[str, Any] = {
            "topic": pd.array(self.topics, dtype=str).repeat(len(years)),
            "year": np.tile(years, len(self.topics)),
        }
        for name, papers in zip(("papers", "papers_low", "papers_high"), counts.band, strict=True):
            columns[name] = papers.T.ravel().round(2)
        for name, papers in zip(("share", "low", "high"), counts.band, strict=True):
            columns[name] = counts.shares(papers).T.ravel()
        verdicts = [self.verdict(topic) for topic in range(len(self.topics))]
        columns["unfinished"] = np.tile(self.years.unfinished_column, len(self.topics))
        columns["verdict"] = pd.array(verdicts, dtype=str).repeat(len(years))
        return pd.DataFrame(columns)


def _span(years: np.ndarray) -> str:
    return f"{years[0]}–{years[-1]}" if len(years) > 1 else str(years[0])
