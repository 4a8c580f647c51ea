"""Which hyperedges to label next, and which known topics to check."""

import warnings
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.base import leading_directions
from softdhn.data.encoders.words import WordEncoder
from softdhn.nn.hypergraph.operators import relative_weights
from softdhn.profiles.topics.estimate import Estimate
from softdhn.profiles.topics.labels import no_papers
from softdhn.profiles.wording import (
    abstracts,
    confidences,
    known_topics,
    likeliest,
    member_names,
    titles,
)

MOST_DOUBTED = 10
DOUBT = 0.5  # how much likelier another topic must be than the known one
FEWEST_EXAMPLES = 5  # with fewer of a topic, the model cannot judge them
LONGEST_CELL = 1000  # characters of a text in a form
NEAR_COPY = 0.8  # the cosine from which two hyperedges are not both suggested
SHARED_ERROR = 0.2  # the correlation between the errors of one vertex's hyperedges
MOST_COMPARED = 20_000  # hyperedges, so that the time does not grow with the dataset
CLUSTERED_COMPONENTS = 50


class Questions(NamedTuple):
    """What to ask the user. Hyperedges are by number.

    Attributes:
        suggested: To label, the most useful first.
        doubted: Those whose known topic the model doubts.
        probabilities: The model's, for the suggested and then the doubted.
    """

    suggested: np.ndarray
    doubted: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def from_estimate(
        cls, estimate: Estimate, count: int, skipped: Collection[str] = ()
    ) -> "Questions":
        """Suggests `count` hyperedges, and none whose id is among the `skipped`."""
        dataset = estimate.dataset
        shares = estimate.hyperedge_shares
        is_open = ~estimate.is_known & ~dataset.hyperedges.isin(skipped)
        if estimate.known == "nothing":
            varied = most_varied(dataset, is_open, count)
            return cls(varied, no_papers(), np.empty((len(varied), 0)))
        if estimate.known != "topics" or shares is None:
            return cls(no_papers(), no_papers(), np.empty((0, 0)))

        is_open &= shares.any(1)  # the user could not place a paper with no text either
        has_no_label = dataset.hyperedge_topics.sum(0) == 0
        in_order_of_need = [
            estimate.audit.to_ask,
            most_typical(shares[:, has_no_label], is_open),
            most_helpful(dataset, shares, is_open, count),
        ]
        suggested = pd.unique(np.concatenate(in_order_of_need))[:count]
        if estimate.held_out is None:
            return cls(suggested, no_papers(), shares[suggested])
        known = np.flatnonzero(estimate.is_known)
        doubted = _most_doubted(dataset.hyperedge_topics[known].toarray(), estimate.held_out)
        probabilities = np.concatenate([shares[suggested], estimate.held_out[doubted]])
        return cls(suggested, known[doubted], probabilities)

    def to_label(self, estimate: Estimate) -> pd.DataFrame:
        """The form of the suggestions. Skipped papers come again if the accuracy waits for them."""
        count = len(self.suggested)
        hyperedges = self.suggested
        probabilities = self.probabilities[:count]
        if count and estimate.hyperedge_shares is not None:
            hyperedges = np.concatenate([estimate.audit.unanswered, hyperedges])[:count]
            probabilities = estimate.hyperedge_shares[hyperedges]
        return _form(estimate, hyperedges, probabilities).drop(columns="known_as")

    def to_check(self, estimate: Estimate) -> pd.DataFrame:
        """The form of the doubted topics."""
        return _form(estimate, self.doubted, self.probabilities[len(self.suggested) :])


def _form(estimate: Estimate, hyperedges: np.ndarray, probabilities: np.ndarray) -> pd.DataFrame:
    """A table to fill in. The blank `topic` is next to what one needs to decide it."""
    dataset = estimate.dataset
    columns = {
        "hyperedge": dataset.hyperedges[hyperedges],
        "title": titles(dataset).array[hyperedges],
        "known_as": known_topics(dataset).array[hyperedges],
        "guess": likeliest(probabilities, estimate.bin_names).array,
        "confidence": confidences(probabilities).round(2),
        "topic": pd.array([None] * len(hyperedges), dtype=str),
        "members": pd.array(member_names(dataset, hyperedges), dtype=str),
        "text": pd.array(abstracts(dataset, hyperedges, LONGEST_CELL), dtype=str),
    }
    return pd.DataFrame(columns)


def _most_doubted(labels: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """The rows whose label is far less likely than the model's own guess."""
    doubt = held_out.max(1) - (held_out * (labels > 0)).sum(1)
    is_rare = np.count_nonzero(labels, axis=0) < FEWEST_EXAMPLES
    doubt[labels @ is_rare > 0] = 0
    order = np.argsort(-doubt, kind="stable")[:MOST_DOUBTED]
    return order[doubt[order] >= DOUBT]


def most_helpful(
    dataset: Dataset, probabilities: np.ndarray, is_open: np.ndarray, count: int
) -> np.ndarray:
    """The open hyperedges whose labels would take most from the vertices' squared error."""
    if not (count and is_open.any()):
        return no_papers()
    incidence = relative_weights(dataset.hypergraph)
    weights = 1 / dataset.hypergraph.vertex_degrees.clip(min=1).astype(float) ** 2
    deviations = np.sqrt((1 - np.square(probabilities).sum(1)).clip(min=1e-6)) * is_open
    own_error = deviations * (incidence.power(2).T @ weights)
    siblings_error = incidence.T @ (weights * (incidence @ deviations)) - own_error
    gains = deviations * (own_error + 2 * SHARED_ERROR * siblings_error)
    order = np.flatnonzero(is_open)[np.argsort(-gains[is_open], kind="stable")]
    order = order[: max(MOST_COMPARED, 2 * count)]
    return order[_without_near_copies(_vectors(dataset, order), np.arange(len(order)), count)]


def most_typical(probabilities: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """For each column, the open hyperedge that is likeliest to have it. None comes twice."""
    is_open = is_open.copy()
    chosen = []
    for column in probabilities.T[: is_open.sum()]:
        best = np.where(is_open, column, -1).argmax()
        is_open[best] = False
        chosen.append(best)
    return np.array(chosen, int)


def most_varied(dataset: Dataset, is_open: np.ndarray, count: int) -> np.ndarray:
    """The most central open hyperedge of each of `count` clusters, the largest cluster first."""
    candidates = np.random.default_rng(0).permutation(np.flatnonzero(is_open))[:MOST_COMPARED]
    count = min(count, len(candidates))
    if not count:
        return no_papers()
    vectors = _vectors(dataset, candidates)
    points = leading_directions(vectors, CLUSTERED_COMPONENTS)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # equal points
        k_means = KMeans(count, random_state=0).fit(points)
    clusters = k_means.labels_
    centrality = (points * k_means.cluster_centers_[clusters]).sum(1)
    order = np.argsort(-centrality, kind="stable")
    _, firsts = np.unique(clusters[order], return_index=True)
    centres = order[firsts]
    centres = centres[np.argsort(-np.bincount(clusters)[clusters[centres]], kind="stable")]
    return candidates[_without_near_copies(vectors, np.concatenate([centres, order]), count)]


def _vectors(dataset: Dataset, hyperedges: np.ndarray) -> csr_array:
    """A row of length 1 for each hyperedge: its words, or with no text its members and links."""
    text = dataset.hyperedge_attributes.text
    if text is not None:
        text = text.iloc[hyperedges]
        if encoder := WordEncoder.fit(text, "tfidf", dataset.card.max_words):
            weighted = encoder.counts(text).sqrt() * np.array(encoder.idf, np.float32)
            return normalize(weighted).tocsr()
    hypergraph = dataset.hypergraph
    neighbours = [hypergraph.members[hyperedges], hypergraph.undirected_links[hyperedges]]
    return normalize(hstack(neighbours, format="csr"))


def _without_near_copies(vectors: csr_array, order: np.ndarray, count: int) -> np.ndarray:
    """The first `count` rows in `order` that are like no chosen row before them."""
    by_word = vectors.T.tocsr()
    is_out = np.zeros(vectors.shape[0], bool)
    chosen: list[int] = []
    for row in order:
        if len(chosen) < count and not is_out[row]:
            chosen.append(row)
            cosines = vectors[[row]] @ by_word
            is_out[cosines.indices[cosines.data >= NEAR_COPY]] = True
            is_out[row] = True
    return np.array(chosen, dtype=int)
