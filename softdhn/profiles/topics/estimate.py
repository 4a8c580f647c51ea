"""What was learned of a dataset, in one form for every kind of knowledge."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from softdhn.bibliography.topics import OTHER
from softdhn.data.dataset import Dataset
from softdhn.models.model import Model
from softdhn.models.settings import Settings
from softdhn.profiles.topics.labels import Audit
from softdhn.profiles.topics.model import TopicModel
from softdhn.profiles.wording import Nouns, largest_bins, percent

Known = Literal["topics", "histograms", "ratings", "nothing"]

VAGUE_RADIUS = 0.5  # from here on, an even share may be anything from none to all
LEAST_MAIN_SHARE = 0.25  # of a vertex's work, for a topic to come before `Other`


class Trust(NamedTuple):
    """How good a result is, in plain words.

    Attributes:
        basis: What was known, and what was done with it.
        headline: The verdict, in one sentence.
        details: Further sentences.
        accuracies: The share of topics that the model gets right, and that the baseline does.
        accuracy_range: Where the first of those lies, nine times in ten. None if not yet known.
    """

    basis: str
    headline: str
    details: tuple[str, ...] = ()
    is_poor: bool = False
    accuracies: tuple[float, float] | None = None
    accuracy_range: tuple[float, float] | None = None

    @property
    def caption(self) -> str:
        """For a figure, which travels alone. An accuracy means little without the baseline's."""
        if not self.accuracies:
            return self.headline
        return f"{self.headline} Plain guessing gets {percent(self.accuracies[1])} right."

    def no_better_than(self, baseline: str) -> "Trust":
        """The same figures, under a headline that warns of them."""
        headline = f"This is no better than {baseline}, as far as can be told."
        details = (self.headline, *self.details)
        return self._replace(headline=headline, details=details, is_poor=True)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A histogram for every vertex, and how far to trust it.

    Attributes:
        known: What it was learned from.
        shares: Vertices × bins.
        radii: For 9 in 10 vertices, W₁ to the true histogram is at most this. NaN if unknown.
        hyperedge_shares: Hyperedges × bins: the known topics, and probabilities for the rest.
        held_out: For each known hyperedge, the probabilities from a model that did not see it.
        settings: Those of the final fit, if there was one.
        precision: For each topic, among the unknown hyperedges; NaN if none is given that topic.
        recall: Likewise.
        audit: Which known hyperedges stand for the others, and the random sample to ask for.
        model: What gave the shares, if anything had to be inferred.
    """

    dataset: Dataset
    known: Known
    shares: np.ndarray
    radii: np.ndarray
    trust: Trust
    metrics: dict[str, float] = field(default_factory=dict)
    hyperedge_shares: np.ndarray | None = None
    held_out: np.ndarray | None = None
    settings: Settings | None = None
    precision: np.ndarray | None = None
    recall: np.ndarray | None = None
    audit: Audit = field(default_factory=Audit)
    model: TopicModel | Model | None = None

    @property
    def bin_names(self) -> list[str]:
        """Empty if nothing is known yet."""
        return self.dataset.bins.names if self.dataset.bins and self.shares.shape[1] else []

    @property
    def positions(self) -> list[float] | None:
        """The values of ordered bins, such as numbers of stars. None for topics."""
        return self.dataset.bins.positions if self.dataset.bins and self.bin_names else None

    @property
    def other(self) -> int | None:
        """The number of the bin that means "none of my topics", if there is one."""
        return self.bin_names.index(OTHER) if OTHER in self.bin_names else None

    @cached_property
    def nouns(self) -> Nouns:
        return Nouns.from_dataset(self.dataset)

    @cached_property
    def main_topics(self) -> np.ndarray:
        """Each vertex's main bin, or -1. `Other` pools many topics, so size alone does not win."""
        largest = largest_bins(self.shares)
        if self.other is None:
            return largest
        without_other = self.shares * (np.arange(self.shares.shape[1]) != self.other)
        best = without_other.max(1) + 1e-6
        is_substantial = (best >= LEAST_MAIN_SHARE) & (best * self.activity >= 1)
        return np.where(is_substantial, without_other.argmax(1), largest)

    @cached_property
    def is_known(self) -> np.ndarray:
        """For each hyperedge, whether its topic is known."""
        return np.diff(self.dataset.hyperedge_topics.indptr) > 0

    @cached_property
    def activity(self) -> np.ndarray:
        """Each vertex's number of hyperedges, or of ratings."""
        if self.known == "ratings" and self.dataset.counts is not None:
            return self.dataset.counts.sum(1).round().astype(int)
        return self.dataset.hypergraph.vertex_degrees.astype(int)

    @cached_property
    def known_counts(self) -> np.ndarray:
        """How much of each vertex's `activity` is known."""
        if self.known == "ratings":
            return self.activity
        if self.known == "histograms":
            return self.activity * self.dataset.labels.any(1)
        return (self.dataset.hypergraph.incidence @ self.is_known.astype(np.float32)).astype(int)

    @cached_property
    def is_vague(self) -> np.ndarray:
        """For each vertex, whether it has too few hyperedges, or known ones, to tell its shares."""
        return (self.radii >= VAGUE_RADIUS) & (self.positions is None)

    @cached_property
    def most_active_first(self) -> np.ndarray:
        """The numbers of all the vertices, in that order."""
        return np.argsort(-self.activity, kind="stable")
