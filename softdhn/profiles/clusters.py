"""Clusters of hyperedges that are alike in their text, their members and their links."""

import warnings
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.base import leading_basis
from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.diffusion import diffuse_
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.profiles.topics.keywords import Phrases

COMPONENTS = 100  # the usual number in latent semantic analysis
# Tuned for agreement with Cora's topics and vispubdata's conferences.
STEPS, RESTART, LINK_SHARE = 10, 0.15, 0.7
STARTS = 10  # of k-means
ROUNDING = 5  # decimals; beyond them, copies of one text differ


class Clusters(NamedTuple):
    """Each array has a row for each text that `Phrases` read.

    Attributes:
        members: Texts × clusters, the largest first. A text with nothing to go by is in none.
        typicality: How much more like its own cluster a text is than like any other.
    """

    members: np.ndarray
    typicality: np.ndarray
    embeddings: np.ndarray | None


def find_clusters(
    dataset: Dataset, phrases: Phrases, count: int, encoder: SentenceEncoder | None, seed: int = 0
) -> Clusters:
    """k-means on the leading components of TF-IDF and embeddings, diffused over the hypergraph."""
    from sklearn.cluster import KMeans  # slow to import
    from sklearn.feature_extraction.text import TfidfTransformer

    words = phrases.counts[:, phrases.words[:, 1] < 0]
    own, embeddings = _components(TfidfTransformer(sublinear_tf=True).fit_transform(words)), None
    if encoder and (text := dataset.hyperedge_attributes.text) is not None:
        embeddings = encoder.encode(text.iloc[phrases.hyperedges])
        own = _components(np.hstack([own, _standardised(embeddings)]))
    points = _standardised(_diffused(dataset, phrases.hyperedges, own))
    is_placed = points.any(1) | (words.sum(1) > 0)
    with warnings.catch_warnings(action="ignore"):  # of too few distinct texts
        means = KMeans(count, n_init=STARTS, random_state=seed).fit(points[is_placed])
    sizes = np.bincount(means.labels_)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    members = np.zeros((len(points), len(order)), bool)
    members[is_placed] = means.labels_[:, None] == order
    alike = own @ means.cluster_centers_[order].T
    typicality = (alike * members).sum(1) - (alike * ~members).max(1)
    return Clusters(members, typicality, embeddings)


def _components(features: np.ndarray | csr_array) -> np.ndarray:
    directions = leading_basis(features, COMPONENTS, iterations=4)
    return _standardised(features @ directions.T)


def _standardised(rows: np.ndarray) -> np.ndarray:
    """Centred, and of length 1. A row of zeros says nothing, and stays as it is."""
    from sklearn.preprocessing import normalize

    said = rows.any(1)
    centred = (rows - rows[said].sum(0) / max(said.sum(), 1)).round(ROUNDING)
    return normalize(centred) * np.reshape(said, (-1, 1))


def _diffused(dataset: Dataset, hyperedges: np.ndarray, rows: np.ndarray) -> np.ndarray:
    values = torch.zeros(len(dataset.hyperedges), rows.shape[1])
    values[hyperedges] = torch.from_numpy(np.asarray(rows, np.float32))
    nothing = torch.empty(0, 0)  # only the structure is read
    none = Matrix(nothing.numpy())
    structure = Batch(dataset.hypergraph, none, none, nothing, torch.arange(0))
    diffuse_(structure, values, STEPS, RESTART, LINK_SHARE)
    return values[hyperedges].numpy()
