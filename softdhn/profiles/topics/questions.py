"""Which hyperedges to label next, and which known topics to check."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.profiles.reports.tables import (
    abstracts,
    confidences,
    known_topics,
    likeliest,
    member_names,
    titles,
)
from softdhn.profiles.suggestions import most_helpful, most_typical, most_varied
from softdhn.profiles.topics.estimate import Estimate

MOST_DOUBTED = 10
DOUBT = 0.5  # how much likelier another topic must be than the known one
FEWEST_EXAMPLES = 5  # with fewer of a topic, the model cannot judge them
LONGEST_TEXT = 1000  # characters in a spreadsheet's cell


class Questions(NamedTuple):
    """Hyperedges by number, and the model's chances for the suggested and then the doubted."""

    suggested: np.ndarray
    doubted: np.ndarray
    chances: np.ndarray

    @classmethod
    def of(cls, estimate: Estimate, count: int, skipped: Collection[str] = ()) -> "Questions":
        """`skipped` has the ids of those that the user could not place."""
        none, shares = np.empty(0, int), estimate.hyperedge_shares
        is_open = ~estimate.is_known & ~estimate.dataset.hyperedges.isin(skipped)
        if estimate.known == "nothing":
            varied = most_varied(estimate.dataset, is_open, count)
            return cls(varied, none, np.empty((len(varied), 0)))
        if estimate.known != "topics" or shares is None:
            return cls(none, none, np.empty((0, 0)))
        is_open &= shares.any(1)  # the user could not place a paper with no text either
        suggested = most_helpful(estimate.dataset, shares, is_open, count)
        unmet = np.flatnonzero(estimate.dataset.hyperedge_topics.sum(0) == 0)
        first = most_typical(shares[:, unmet], is_open)
        suggested = pd.unique(np.concatenate([estimate.audit.to_ask, first, suggested]))[:count]
        if estimate.held_out is None:
            return cls(suggested, none, shares[suggested])
        known = np.flatnonzero(estimate.is_known)
        doubted = _most_doubted(
            estimate.dataset.hyperedge_topics[known].toarray(), estimate.held_out
        )
        chances = np.concatenate([shares[suggested], estimate.held_out[doubted]])
        return cls(suggested, known[doubted], chances)

    def to_label(self, estimate: Estimate) -> pd.DataFrame:
        """The skipped papers of the random sample come again, if the accuracy waits for them."""
        hyperedges, shares = self.suggested, estimate.hyperedge_shares
        chances = self.chances[: len(hyperedges)]
        if len(hyperedges) and shares is not None:
            hyperedges = np.concatenate([estimate.audit.unanswered, hyperedges])[: len(hyperedges)]
            chances = shares[hyperedges]
        return _form(estimate, hyperedges, chances).drop(columns="known_as")

    def to_check(self, estimate: Estimate) -> pd.DataFrame:
        return _form(estimate, self.doubted, self.chances[len(self.suggested) :])


def _most_doubted(given: np.ndarray, chances: np.ndarray) -> np.ndarray:
    doubt = chances.max(1) - (chances * (given > 0)).sum(1)
    doubt[given @ (np.count_nonzero(given, axis=0) < FEWEST_EXAMPLES) > 0] = 0
    order = np.argsort(-doubt, kind="stable")[:MOST_DOUBTED]
    return order[doubt[order] >= DOUBT]


def _form(estimate: Estimate, hyperedges: np.ndarray, chances: np.ndarray) -> pd.DataFrame:
    """A table to fill in. The blank `topic` is next to what one needs to decide it."""
    dataset = estimate.dataset
    columns = {
        "hyperedge": dataset.hyperedges[hyperedges],
        "title": titles(dataset).array[hyperedges],
        "known_as": known_topics(dataset).array[hyperedges],
        "guess": likeliest(chances, estimate.bin_names).array,
        "confidence": confidences(chances).round(2),
        "topic": pd.array([None] * len(hyperedges), dtype=str),
        "members": pd.array(member_names(dataset, hyperedges), dtype=str),
        "text": pd.array(abstracts(dataset, hyperedges, LONGEST_TEXT), dtype=str),
    }
    return pd.DataFrame(columns)
