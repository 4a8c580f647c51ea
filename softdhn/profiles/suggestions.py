"""Choosing the hyperedges whose topics are most worth a person's time."""

import warnings

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.base import leading_directions
from softdhn.data.encoders.words import WordEncoder

NEAR_COPY = 0.8  # the cosine of two descriptions
SHARED_ERROR = 0.2  # the correlation between the errors of one vertex's hyperedges
CANDIDATES = 20_000
COMPONENTS = 50


def most_helpful(
    dataset: Dataset, chances: np.ndarray, is_open: np.ndarray, count: int
) -> np.ndarray:
    """Those whose topics would take most from the squared error of the vertices' histograms."""
    if not (count and is_open.any()):
        return np.empty(0, int)
    incidence = dataset.hypergraph.incidence
    weights = 1 / dataset.hypergraph.vertex_degrees.clip(min=1).astype(float) ** 2
    spread = np.sqrt((1 - np.square(chances).sum(1)).clip(min=1e-6)) * is_open
    own = spread * (incidence.T @ weights)
    others = incidence.T @ (weights * (incidence @ spread)) - own
    gains = spread * (own + 2 * SHARED_ERROR * others)
    order = np.flatnonzero(is_open)[np.argsort(-gains[is_open], kind="stable")]
    order = order[: max(CANDIDATES, 2 * count)]
    return order[_without_near_copies(_descriptions(dataset, order), np.arange(len(order)), count)]


def most_typical(chances: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """For each column, the hyperedge that is likeliest to have that topic. None comes twice."""
    is_open, chosen = is_open.copy(), []
    for column in chances.T[: is_open.sum()]:
        chosen.append(np.where(is_open, column, -1).argmax())
        is_open[chosen[-1]] = False
    return np.array(chosen, int)


def most_varied(dataset: Dataset, is_open: np.ndarray, count: int) -> np.ndarray:
    """The most typical hyperedge of each of `count` clusters, the largest cluster first."""
    candidates = np.random.default_rng(0).permutation(np.flatnonzero(is_open))[:CANDIDATES]
    if not (count := min(count, len(candidates))):
        return candidates[:0]
    descriptions = _descriptions(dataset, candidates)
    points = leading_directions(descriptions, COMPONENTS)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # equal points
        clusters = KMeans(count, random_state=0).fit(points)
    labels = clusters.labels_
    order = np.argsort(-(points * clusters.cluster_centers_[labels]).sum(1), kind="stable")
    typical = order[np.unique(labels[order], return_index=True)[1]]
    typical = typical[np.argsort(-np.bincount(labels)[labels[typical]], kind="stable")]
    return candidates[_without_near_copies(descriptions, np.concatenate([typical, order]), count)]


def _descriptions(dataset: Dataset, hyperedges: np.ndarray) -> csr_array:
    """A row of length 1 for each: its words, or with no text its members and links."""
    text = dataset.hyperedge_attributes.text
    if text is not None:
        own = text.iloc[hyperedges]
        if encoder := WordEncoder.fit(own, "tfidf", dataset.card.max_words):
            return normalize(encoder.counts(own).sqrt() * np.array(encoder.idf, np.float32)).tocsr()
    hypergraph = dataset.hypergraph
    neighbours = [hypergraph.members[hyperedges], hypergraph.undirected_links[hyperedges]]
    return normalize(hstack(neighbours, format="csr"))


def _without_near_copies(descriptions: csr_array, order: np.ndarray, count: int) -> np.ndarray:
    """The first `count` rows in `order` that are like no row before them."""
    by_word, is_out = descriptions.T.tocsr(), np.zeros(descriptions.shape[0], bool)
    chosen: list[int] = []
    for row in order:
        if len(chosen) < count and not is_out[row]:
            chosen.append(row)
            cosines = descriptions[[row]] @ by_word
            is_out[row] = is_out[cosines.indices[cosines.data >= NEAR_COPY]] = True
    return np.array(chosen, dtype=int)
