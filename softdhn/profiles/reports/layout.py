"""A map on which people and papers with like texts lie near each other.

t-SNE lays out a sample, and the rest go beside the sampled ones that they are most like. The map
knows no topics, so that it stays still while the user labels, and its colours are a check on them.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from softdhn.data.attributes import Attributes
from softdhn.data.dataset import Dataset, digest
from softdhn.data.encoders.base import leading_basis
from softdhn.data.encoders.features import structure_embedding
from softdhn.data.encoders.words import WordEncoder
from softdhn.nn.hypergraph.matrix import row_blocks
from softdhn.nn.hypergraph.operators import mean_over_hyperedges, mean_over_members

# Set by eye on vispubdata and the Web of Science exports, for a map in a few seconds.
LANDMARKS, STEPS, PERPLEXITY = 1000, 350, 25
NEIGHBOURS = 6
COMPONENTS, WORDS, SAMPLED_TEXTS = 32, 5000, 5000
CHARACTERS = 30_000_000  # that are read in all; a large dataset's texts are cut short
COLLEAGUES = 0.5  # the weight of a paper's authors' other work, beside its own text
FEWEST = 10  # points; fewer need no map

Points = tuple[np.ndarray, np.ndarray]  # of the vertices and of the hyperedges

_last: dict[str, Points] = {}  # a refit has another Dataset, and the same map


def map_of(dataset: Dataset, vertices: np.ndarray, hyperedges: np.ndarray) -> Points | None:
    """For these vertices and hyperedges, x and y from 0 to 1."""
    if len(vertices) + len(hyperedges) < FEWEST:
        return None
    own = np.sort(vertices), np.sort(hyperedges)
    key = digest([dataset.structure_fingerprint, dataset.hyperedge_attributes.text, *own])
    if (points := _last.get(key)) is None:
        points = dataset.cache.under("map", key).get(lambda: _points(dataset, *own))
        _last.clear()
        _last[key] = points
    return points[0][own[0].searchsorted(vertices)], points[1][own[1].searchsorted(hyperedges)]


def _points(dataset: Dataset, vertices: np.ndarray, hyperedges: np.ndarray) -> Points:
    from sklearn.preprocessing import normalize  # slow to import

    random = np.random.default_rng(0)
    of_papers = _text_vectors(dataset.hyperedge_attributes, random)
    if of_papers is None:
        of_people, of_papers = structure_embedding(dataset.hypergraph)
    else:
        of_people = mean_over_hyperedges(dataset.hypergraph) @ of_papers
        of_papers = of_papers + COLLEAGUES * (mean_over_members(dataset.hypergraph) @ of_people)
    vectors = normalize(np.concatenate([of_people[vertices], of_papers[hyperedges]]))

    # Co-authors with one paper each are one point, so the papers make the better sample.
    pool = vectors[len(vertices) :] if len(hyperedges) >= FEWEST else vectors
    landmarks = np.unique(pool[random.permutation(len(pool))[:LANDMARKS]].round(4), axis=0)
    points = _beside(vectors, landmarks, _embedded(landmarks))
    spacing = np.ptp(points, axis=0).max() / np.sqrt(len(landmarks)) or 1
    points += random.normal(0, spacing / 5, points.shape)
    points -= (points.max(0) + points.min(0)) / 2
    points = 0.5 + points / np.ptp(points, axis=0).max()
    return points[: len(vertices)].clip(0, 1), points[len(vertices) :].clip(0, 1)


def _text_vectors(papers: Attributes, random: np.random.Generator) -> np.ndarray | None:
    """Latent semantic analysis, fitted to a sample."""
    from sklearn.preprocessing import normalize

    if papers.text is None:
        return None
    papers = replace(papers, text=papers.text.str[: max(CHARACTERS // len(papers.text), 100)])
    if (encoder := WordEncoder.fit(papers.text, "tfidf", WORDS)) is None:
        return None
    words: csr_array = encoder.transform(papers, [])
    sample = words[random.permutation(words.shape[0])[:SAMPLED_TEXTS]]
    if min(sample.shape) < 3:
        return None
    basis = leading_basis(sample, min(COMPONENTS, *sample.shape), iterations=3)
    return normalize(words @ basis[1:].T)  # the first direction is what all texts share


def _embedded(landmarks: np.ndarray) -> np.ndarray:
    from sklearn.manifold import TSNE

    if len(landmarks) < FEWEST:
        angles = np.linspace(0, 2 * np.pi, len(landmarks), endpoint=False)
        return np.column_stack([np.cos(angles), np.sin(angles)])
    perplexity = min(PERPLEXITY, len(landmarks) / 4)
    layout = TSNE(perplexity=perplexity, max_iter=STEPS, angle=0.8, random_state=0)
    return layout.fit_transform(landmarks)


def _beside(vectors: np.ndarray, landmarks: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A weighted mean of the likest landmarks' places. Those that lie far from the very likest
    count little, or a point would land in the empty space between two clusters."""
    count = min(NEIGHBOURS, len(landmarks))
    reach = np.ptp(places, axis=0).max() / 10 or 1
    points = np.empty((len(vectors), 2))
    for rows in row_blocks(len(vectors), len(landmarks)):
        distances = 1 - vectors[rows] @ landmarks.T
        near = np.argpartition(distances, count - 1, axis=1)[:, :count]
        weights = (np.take_along_axis(distances, near, 1).clip(0) + 0.01) ** -2
        nearest = np.take_along_axis(near, weights.argmax(1)[:, None], 1)
        weights *= np.exp(-np.square((places[near] - places[nearest]) / reach).sum(2))
        points[rows] = np.einsum("pn,pnd->pd", weights / weights.sum(1)[:, None], places[near])
    return points
