"""A map on which people and papers with like texts lie near each other.

t-SNE lays out a sample, the landmarks, and the rest go beside those that they are most like. The
map knows no topics, so it stays still while the user labels, and its colours are a check on them.
"""

from dataclasses import replace

import numpy as np
from sklearn.preprocessing import normalize

from softdhn.data.attributes import Attributes
from softdhn.data.dataset import Dataset, digest
from softdhn.data.encoders.base import leading_basis
from softdhn.data.encoders.features import structure_embedding
from softdhn.data.encoders.words import WordEncoder
from softdhn.nn.hypergraph.matrix import row_blocks
from softdhn.nn.hypergraph.operators import mean_over_hyperedges, mean_over_members

# Set by eye on vispubdata and the Web of Science exports, for a map in a few seconds.
LANDMARKS = 1000
TSNE_STEPS = 350
PERPLEXITY = 25
NEAREST_LANDMARKS = 6
DIMENSIONS = 32  # of the texts' vectors
MOST_WORDS = 5000
SAMPLED_TEXTS = 5000
MOST_CHARACTERS = 30_000_000  # that are read in all; a large dataset's texts are cut short
COLLEAGUES_WEIGHT = 0.5  # of a paper's authors' other work, beside its own text
FEWEST_POINTS = 10  # fewer need no map

Points = tuple[np.ndarray, np.ndarray]  # of the vertices and of the hyperedges

_last_map: dict[str, Points] = {}  # a refit has another Dataset, and the same map


def map_points(dataset: Dataset, vertices: np.ndarray, hyperedges: np.ndarray) -> Points | None:
    """For these vertices and hyperedges, x and y from 0 to 1. None if they are too few."""
    if len(vertices) + len(hyperedges) < FEWEST_POINTS:
        return None
    people = np.sort(vertices)
    papers = np.sort(hyperedges)
    key = digest([dataset.structure_fingerprint, dataset.hyperedge_attributes.text, people, papers])
    points = _last_map.get(key)
    if points is None:
        points = dataset.cache.under("map", key).get(lambda: _lay_out(dataset, people, papers))
        _last_map.clear()
        _last_map[key] = points
    return points[0][people.searchsorted(vertices)], points[1][papers.searchsorted(hyperedges)]


def _lay_out(dataset: Dataset, vertices: np.ndarray, hyperedges: np.ndarray) -> Points:
    random = np.random.default_rng(0)
    hypergraph = dataset.hypergraph
    of_papers = _text_vectors(dataset.hyperedge_attributes, random)
    if of_papers is None:
        of_people, of_papers = structure_embedding(hypergraph)
    else:
        of_people = mean_over_hyperedges(hypergraph) @ of_papers
        of_papers = of_papers + COLLEAGUES_WEIGHT * (mean_over_members(hypergraph) @ of_people)
    vectors = normalize(np.concatenate([of_people[vertices], of_papers[hyperedges]]))

    # Co-authors with one paper each are one point, so the papers make the better sample.
    pool = vectors[len(vertices) :] if len(hyperedges) >= FEWEST_POINTS else vectors
    landmarks = np.unique(pool[random.permutation(len(pool))[:LANDMARKS]].round(4), axis=0)
    points = _place_beside(vectors, landmarks, _place_landmarks(landmarks))
    spacing = np.ptp(points, axis=0).max() / np.sqrt(len(landmarks)) or 1
    points += random.normal(0, spacing / 5, points.shape)  # so that equal points can be told apart
    points -= (points.max(0) + points.min(0)) / 2
    points = (0.5 + points / np.ptp(points, axis=0).max()).clip(0, 1)
    return points[: len(vertices)], points[len(vertices) :]


def _text_vectors(papers: Attributes, random: np.random.Generator) -> np.ndarray | None:
    """Latent semantic analysis, fitted to a sample. None if there is too little text."""
    if papers.text is None:
        return None
    text = papers.text.str[: max(MOST_CHARACTERS // len(papers.text), 100)]
    encoder = WordEncoder.fit(text, "tfidf", MOST_WORDS)
    if encoder is None:
        return None
    words = encoder.transform(replace(papers, text=text), [])
    sample = words[random.permutation(words.shape[0])[:SAMPLED_TEXTS]]
    if min(sample.shape) < 3:
        return None
    basis = leading_basis(sample, min(DIMENSIONS, *sample.shape), iterations=3)
    return normalize(words @ basis[1:].T)  # the first direction is what all texts share


def _place_landmarks(landmarks: np.ndarray) -> np.ndarray:
    from sklearn.manifold import TSNE  # slow to import

    if len(landmarks) < FEWEST_POINTS:
        angles = np.linspace(0, 2 * np.pi, len(landmarks), endpoint=False)
        return np.column_stack([np.cos(angles), np.sin(angles)])
    perplexity = min(PERPLEXITY, len(landmarks) / 4)
    tsne = TSNE(perplexity=perplexity, max_iter=TSNE_STEPS, angle=0.8, random_state=0)
    return tsne.fit_transform(landmarks)


def _place_beside(vectors: np.ndarray, landmarks: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Puts each vector at a weighted mean of the `positions` of its nearest landmarks."""
    count = min(NEAREST_LANDMARKS, len(landmarks))
    reach = np.ptp(positions, axis=0).max() / 10 or 1
    points = np.empty((len(vectors), 2))
    for rows in row_blocks(len(vectors), len(landmarks)):
        distances = 1 - vectors[rows] @ landmarks.T
        near = np.argpartition(distances, count - 1, axis=1)[:, :count]
        weights = (np.take_along_axis(distances, near, 1).clip(0) + 0.01) ** -2
        # Those far from the very nearest count little, or a point would land between two clusters.
        nearest = np.take_along_axis(near, weights.argmax(1)[:, None], 1)
        weights *= np.exp(-np.square((positions[near] - positions[nearest]) / reach).sum(2))
        points[rows] = np.einsum("pn,pnd->pd", weights / weights.sum(1)[:, None], positions[near])
    return points
