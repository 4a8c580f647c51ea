"""How close a new paper is to a person's own papers, by words, embeddings and topics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array, sparray
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.data.encoders.words import words_of_any_script
from softdhn.profiles.matching.solver import PAIRS_AT_ONCE
from softdhn.utils.errors import InputError
from softdhn.utils.process import require_memory

TOPICS_WEIGHT = 0.5  # beside 1 for words and for embeddings, as topics are inferred from those
SAMPLED_PAPERS = 500  # enough pairs to measure the spread of their cosines
BYTES_PER_PAIR = 8  # its score, and the masks of what is allowed and what was tried

# Hashed, so that a word which the project lacks still counts against a paper's likeness.
_COUNTER = HashingVectorizer(
    tokenizer=words_of_any_script,
    token_pattern=None,
    stop_words="english",
    n_features=2**22,
    alternate_sign=False,
    norm=None,
    dtype=np.float32,
)


@dataclass(frozen=True)
class Vectors:
    """Rows with a sparse part, for words, and a dense one, for embeddings and topics."""

    sparse: csr_array
    dense: np.ndarray

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: np.ndarray | slice) -> "Vectors":
        return Vectors(self.sparse[rows], self.dense[rows])

    def mixed_by(self, weights: sparray) -> "Vectors":
        return Vectors(csr_array(weights @ self.sparse), weights @ self.dense)

    def products(self, other: "Vectors") -> np.ndarray:
        """The inner product of each row with each of `other`'s."""
        result, columns = self.dense @ other.dense.T, other.sparse.T.tocsr()
        step = max(1, PAIRS_AT_ONCE // max(len(other), 1))
        for start in range(0, len(self), step):
            result[start : start + step] += (self.sparse[start : start + step] @ columns).toarray()
        return result

    def row_products(self, other: "Vectors") -> np.ndarray:
        return (self.sparse * other.sparse).sum(1) + (self.dense * other.dense).sum(1)


class Expertise:
    """The papers of a project as vectors, and each person as the direction of their own.

    On IJCAI's papers up to 2023, the direction found a new paper's authors better than the mean
    cosine did, which favours people with a single paper.

    Args:
        topics: Papers × topics, the chance of each, if the project has topics.
    """

    def __init__(
        self, dataset: Dataset, encoder: SentenceEncoder | None, topics: np.ndarray | None = None
    ) -> None:
        texts = dataset.hyperedge_attributes.text
        if texts is None or not (counts := _COUNTER.transform(texts.fillna(""))).nnz:
            raise InputError(f"{dataset.name} has no titles or abstracts to match new papers by")
        self.dataset, self._encoder = dataset, encoder
        self._tfidf = TfidfTransformer(sublinear_tf=True).fit(counts)
        self._vocabulary = np.unique(counts.indices)
        parts = self._parts(counts, texts, topics, cache=True)
        self._scales = _scales(parts, [1, 1, TOPICS_WEIGHT])
        self.papers = self._joined(parts)
        used = ["words", *([encoder.name] if encoder else []), *(["topics"] * (topics is not None))]
        self.basis = " and ".join([", ".join(used[:-1]), used[-1]]) if used[1:] else "words alone"

    def vectors(self, texts: Sequence[str], topics: np.ndarray | None = None) -> Vectors:
        """Of new papers. Nothing of them is cached."""
        return self._joined(self._parts(_COUNTER.transform(texts), texts, topics, cache=False))

    def affinity(self, new: Vectors, people: np.ndarray) -> np.ndarray:
        """New papers × `people`: the cosine to the mean of a person's papers."""
        require_memory(
            BYTES_PER_PAIR * len(new) * len(people),
            f"matching {len(new):,} papers with {len(people):,} people",
            "Give a --roster, or fewer papers at a time",
        )
        return new.products(self._people[people])

    def nearest_papers(self, new: Vectors, pairs: np.ndarray, count: int) -> list[np.ndarray]:
        """For each row of a new paper and a person, that person's closest papers."""
        incidence, found = self.dataset.hypergraph.incidence, dict[int, np.ndarray]()
        for person, rows in pd.Series(pairs[:, 1]).groupby(pairs[:, 1]).indices.items():
            own = incidence.indices[incidence.indptr[person] : incidence.indptr[person + 1]]
            order = np.argsort(-new[pairs[rows, 0]].products(self.papers[own]), kind="stable")
            found.update(zip(rows, own[order[:, :count]], strict=True))
        return [found[row] for row in range(len(pairs))]

    def own_affinities(self) -> np.ndarray:
        """A yardstick: people's affinity to a paper of their own, when it is left out."""
        people, papers = self.dataset.hypergraph.incidence.nonzero()
        several = np.flatnonzero(self.dataset.hypergraph.vertex_degrees[people] > 1)
        sample = np.random.default_rng(0).permutation(several)[: 4 * SAMPLED_PAPERS]
        others = self.dataset.hypergraph.incidence[people[sample]].tocoo()
        others.data = (others.col != papers[sample][others.row]).astype(np.float32)
        return self.papers[papers[sample]].row_products(self._direction_of(others.tocsr()))

    @cached_property
    def _people(self) -> Vectors:
        return self._direction_of(self.dataset.hypergraph.incidence)

    def _direction_of(self, groups: csr_array) -> Vectors:
        sums = self.papers.mixed_by(groups.astype(np.float32))
        return sums.mixed_by(diags_array(sums.row_products(sums).clip(min=1e-12) ** -0.5))

    def _parts(
        self, counts: sparray, texts: Sequence[str], topics: np.ndarray | None, cache: bool
    ) -> list:
        absent = np.zeros((len(texts), 0), np.float32)
        return [
            csr_array(self._tfidf.transform(counts))[:, self._vocabulary],
            self._encoder.encode(texts, cache=cache) if self._encoder else absent,
            absent if topics is None else np.sqrt(topics, dtype=np.float32),
        ]

    def _joined(self, parts: list) -> Vectors:
        words, *dense = (part * scale for part, scale in zip(parts, self._scales, strict=True))
        return Vectors(words, np.hstack(dense))


def _scales(parts: list, weights: list[float]) -> np.ndarray:
    """Cosines of words vary far less than those of embeddings, so each is divided by its spread."""
    sample = np.random.default_rng(0).permutation(parts[0].shape[0])[:SAMPLED_PAPERS]
    shares = np.zeros(len(parts), np.float32)
    for place, part in enumerate(parts):
        cosines = csr_array(part[sample] @ part[sample].T).toarray()
        others = cosines[np.triu_indices(len(sample), 1)]
        # The floor keeps a part from taking over where a few papers happen to be equally alike.
        shares[place] = weights[place] / max(others.std() if len(others) else 0, 0.01)
        shares[place] *= part.shape[1] > 0
    return np.sqrt(shares / shares.sum())
