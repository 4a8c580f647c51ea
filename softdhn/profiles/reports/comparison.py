"""A roster as one profile beside the whole field: what it lacks, and who would fill that."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.profiles.reports.counting import TopicCounter
from softdhn.profiles.topics.estimate import Estimate

LACKING, STRONG = "lacking", "strong"
ODDS_RATIO = 2  # between the roster's share and the field's, from which it is remarked on
OUTSIDERS = 10  # for each topic that is lacking
LEAST_WORK = 0.5  # expected papers in the topic, for an outsider to be named


@dataclass(frozen=True, eq=False)
class Comparison:
    """The arrays of shares have an entry for each topic, and `low` to `high` is the 90% band.

    It is NaN where the errors are not known, and then there is no verdict.
    """

    estimate: Estimate
    vertices: np.ndarray
    papers: np.ndarray  # each once, however many of the roster wrote it
    shares: np.ndarray
    low: np.ndarray
    high: np.ndarray
    field: np.ndarray

    @classmethod
    def of(cls, estimate: Estimate, counter: TopicCounter, vertices: np.ndarray) -> "Comparison":
        is_own = estimate.dataset.hypergraph.incidence[vertices].sum(0) > 0
        if counter.topics:
            counts = counter.count(csr_array(is_own[None].astype(np.float32)))
            bands = [counts.shares(each)[0] for each in (counts.expected, counts.low, counts.high)]
            field = counter.chances.mean(0, dtype=float)
        else:  # only the people have histograms, so each counts by their activity
            weights = estimate.activity.clip(min=1)
            field = weights @ estimate.shares / weights.sum()
            own = weights[vertices] / max(weights[vertices].sum(), 1)
            shares = own @ estimate.shares[vertices]
            reach = np.linalg.norm(own * estimate.radii[vertices].clip(max=1))
            bands = [shares, (shares - reach).clip(0), (shares + reach).clip(max=1)]
        return cls(estimate, vertices, np.flatnonzero(is_own), bands[0], bands[1], bands[2], field)

    @cached_property
    def verdicts(self) -> np.ndarray:
        own, others = self.shares * (1 - self.field), self.field * (1 - self.shares)
        lacks = (ODDS_RATIO * own <= others) & (self.high < self.field)
        excels = (own >= ODDS_RATIO * others) & (self.low > self.field)
        found = np.select([lacks, excels], [LACKING, STRONG], "")
        if self.estimate.other is not None:
            found[self.estimate.other] = ""
        is_comparable = len(self.vertices) and self.estimate.positions is None
        return found if is_comparable else np.full(len(found), "")

    def topics_that_are(self, verdict: str) -> list[int]:
        """The one that is farthest from the field's share is first."""
        order = np.argsort(-np.abs(self.shares - self.field), kind="stable")
        return order[self.verdicts[order] == verdict].tolist()

    @cached_property
    def outsiders(self) -> pd.DataFrame:
        """Numbers: each lacking `topic`, a `vertex`, their `expected` papers in that topic, and
        all their `joint` papers with the roster."""
        estimate = self.estimate
        joint = estimate.dataset.hypergraph.incidence[:, self.papers].sum(1)
        others = estimate.most_active_first[~np.isin(estimate.most_active_first, self.vertices)]
        rows = []
        for topic in self.topics_that_are(LACKING):
            work = estimate.shares[:, topic].astype(float) * estimate.activity
            best = others[np.argsort(-work[others].round(5), kind="stable")[:OUTSIDERS]]
            best = best[work[best] >= LEAST_WORK]
            rows += [(topic, each, round(work[each], 2), joint[each]) for each in best]
        types = {"topic": int, "vertex": int, "expected": float, "joint": int}
        return pd.DataFrame(rows, columns=list(types)).astype(types)

    def table(self) -> pd.DataFrame:
        columns = {
            "topic": pd.array(self.estimate.bin_names, dtype=str),
            "papers": (self.shares * len(self.papers)).round(2),
            "share": self.shares,
            "low": self.low,
            "high": self.high,
            "field": self.field,
            "verdict": pd.array(self.verdicts, dtype=str),
        }
        table = pd.DataFrame(columns)
        if self.estimate.positions is None:
            table = table.sort_values("field", ascending=False, kind="stable", ignore_index=True)
        return table.drop(columns="papers") if self.estimate.hyperedge_shares is None else table
