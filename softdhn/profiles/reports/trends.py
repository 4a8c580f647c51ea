"""Each topic by year, and whether its share grows or shrinks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.profiles.reports.changes import CANNOT_TELL, Changes, changes
from softdhn.profiles.reports.counting import Counts, TopicCounter
from softdhn.profiles.reports.years import Years
from softdhn.profiles.wording import percent


@dataclass(frozen=True, eq=False)
class Trends:
    """`counts` has a row for each year, and `change` one for all the papers."""

    topics: list[str]
    years: Years
    counts: Counts
    change: Changes

    @classmethod
    def of(cls, counter: TopicCounter, years: Years) -> "Trends":
        whole = csr_array(np.ones((1, len(years.of_papers)), np.float32))
        change = changes(counter, whole, years.of_papers)
        return cls(counter.topics, years, counter.count(years.papers), change)

    def verdict(self, topic: int) -> str:
        return self.change.verdict(0, topic)

    def movement(self, topic: int) -> str:
        """Such as "from 12% in 2010–2016 to 30% in 2017–2020". Blank with too few years."""
        if not (split := self.change.splits[0]):
            return ""
        steps, (before, after) = self.years.steps, self.change[1:3]
        return (
            f"from {percent(before[0, topic])} in {_span(steps[steps < split])} "
            f"to {percent(after[0, topic])} in {_span(steps[steps >= split])}"
        )

    def sentence(self, topic: int) -> str:
        if not (movement := self.movement(topic)):
            return "There are too few years to tell a trend."
        if self.verdict(topic) == CANNOT_TELL and not self.counts.has_bands:
            return f"Its inferred share went {movement}, but the accuracy is not yet known."
        if self.verdict(topic) == CANNOT_TELL:
            return f"Its share went {movement}, which may be chance."
        return f"Its share {'rose' if self.change.signs[0, topic] > 0 else 'fell'} {movement}."

    def table(self) -> pd.DataFrame:
        counts, steps = self.counts, self.years.steps
        papers = {"papers": counts.expected, "papers_low": counts.low, "papers_high": counts.high}
        shares = dict(
            zip(("share", "low", "high"), map(counts.shares, papers.values()), strict=True)
        )
        verdicts = [self.verdict(topic) for topic in range(len(self.topics))]
        columns = {
            "topic": pd.array(self.topics, dtype=str).repeat(len(steps)),
            "year": np.tile(steps, len(self.topics)),
            **{name: values.T.ravel().round(2) for name, values in papers.items()},
            **{name: values.T.ravel() for name, values in shares.items()},
            "unfinished": np.tile(self.years.marks, len(self.topics)),
            "verdict": pd.array(verdicts, dtype=str).repeat(len(steps)),
        }
        return pd.DataFrame(columns)


def _span(years: np.ndarray) -> str:
    return f"{years[0]}–{years[-1]}" if len(years) > 1 else str(years[0])
