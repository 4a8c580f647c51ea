"""How close a new paper is to a person's own papers, by words, embeddings and topics."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array, sparray
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.sentences import SentenceEncoder
from softdhn.data.encoders.words import words_of_any_script
from softdhn.profiles.matching.solver import PAIRS_AT_ONCE
from softdhn.profiles.project.project import Project
from softdhn.profiles.project.submissions import Submissions
from softdhn.profiles.topics.estimate import Estimate
from softdhn.utils.errors import InputError
from softdhn.utils.process import require_memory

TOPICS_WEIGHT = 0.5  # beside 1 for words and for embeddings, as topics are inferred from those
SAMPLED_PAPERS = 500  # enough pairs to measure the spread of their cosines
# The floor keeps one part from taking over where a few papers happen to be equally alike.
LEAST_SPREAD = 0.01
LOW_QUANTILE = 0.25  # of people's affinity to their own papers
BYTES_PER_PAIR = 8  # its score, and the masks of what is allowed and what was tried

# Hashed, so that a word which the project lacks still counts against a paper's likeness.
_WORD_COUNTER = HashingVectorizer(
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

    def weighted_sums(self, weights: sparray) -> "Vectors":
        """`weights` has a row for each sum, and a column for each of these rows."""
        return Vectors(csr_array(weights @ self.sparse), weights @ self.dense)

    def products(self, other: "Vectors") -> np.ndarray:
        """The inner product of each row with each of `other`'s."""
        products = self.dense @ other.dense.T
        columns = other.sparse.T.tocsr()
        step = max(1, PAIRS_AT_ONCE // max(len(other), 1))
        for start in range(0, len(self), step):
            rows = slice(start, start + step)
            products[rows] += (self.sparse[rows] @ columns).toarray()
        return products

    def row_products(self, other: "Vectors") -> np.ndarray:
        """The inner product of each row with the same row of `other`."""
        return (self.sparse * other.sparse).sum(1) + (self.dense * other.dense).sum(1)


class Expertise:
    """The papers of a project as vectors, and each person as the direction of their own.

    On IJCAI's papers up to 2023, the direction found a new paper's authors better than the mean
    cosine did, which favours people with a single paper.

    Args:
        topics: Papers × topics, the probability of each, if the project has topics.

    Attributes:
        basis: What the vectors are made of, in words.
    """

    def __init__(
        self, dataset: Dataset, encoder: SentenceEncoder | None, topics: np.ndarray | None = None
    ) -> None:
        texts = dataset.hyperedge_attributes.text
        counts = _WORD_COUNTER.transform([""] if texts is None else texts.fillna(""))
        if texts is None or not counts.nnz:
            raise InputError(f"{dataset.name} has no titles or abstracts to match new papers by")
        self.dataset = dataset
        self._encoder = encoder
        self._tfidf = TfidfTransformer(sublinear_tf=True).fit(counts)
        self._vocabulary = np.unique(counts.indices)
        parts = self._parts(counts, texts, topics, cache=True)
        self._scales = _part_scales(parts, [1, 1, TOPICS_WEIGHT])
        self.papers = self._join(parts)
        self.basis = _basis(encoder, has_topics=topics is not None)

    def among(self, dataset: Dataset) -> "Expertise":
        """The same for a dataset that has further people, with no papers."""
        wider = copy.copy(self)
        wider.dataset = dataset
        vars(wider).pop("_people", None)
        return wider

    def vectors(self, texts: Sequence[str], topics: np.ndarray | None = None) -> Vectors:
        """The vectors of new papers. Nothing of them is cached."""
        return self._join(self._parts(_WORD_COUNTER.transform(texts), texts, topics, cache=False))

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
        incidence = self.dataset.hypergraph.incidence
        nearest: dict[int, np.ndarray] = {}
        for person, rows in pd.Series(pairs[:, 1]).groupby(pairs[:, 1]).indices.items():
            own = incidence.indices[incidence.indptr[person] : incidence.indptr[person + 1]]
            order = np.argsort(-new[pairs[rows, 0]].products(self.papers[own]), kind="stable")
            nearest.update(zip(rows, own[order[:, :count]], strict=True))
        return [nearest[row] for row in range(len(pairs))]

    def low_affinity(self) -> float:
        """A yardstick: a low one among people's affinities to a paper of their own, left out."""
        hypergraph = self.dataset.hypergraph
        people, papers = hypergraph.incidence.nonzero()
        has_others = np.flatnonzero(hypergraph.vertex_degrees[people] > 1)
        sample = np.random.default_rng(0).permutation(has_others)[: 4 * SAMPLED_PAPERS]
        left_out = papers[sample]
        others = hypergraph.incidence[people[sample]].tocoo()
        others.data = (others.col != left_out[others.row]).astype(np.float32)
        own = self.papers[left_out].row_products(self._directions(others.tocsr()))
        return float(np.quantile(own, LOW_QUANTILE)) if len(own) else 0.0

    @cached_property
    def _people(self) -> Vectors:
        return self._directions(self.dataset.hypergraph.incidence)

    def _directions(self, groups: csr_array) -> Vectors:
        """For each group of papers, their sum with length 1."""
        sums = self.papers.weighted_sums(groups.astype(np.float32))
        return sums.weighted_sums(diags_array(sums.row_products(sums).clip(min=1e-12) ** -0.5))

    def _parts(
        self, counts: sparray, texts: Sequence[str], topics: np.ndarray | None, cache: bool
    ) -> list:
        """The words, the embeddings and the topics. One that is absent has no columns."""
        absent = np.zeros((len(texts), 0), np.float32)
        return [
            csr_array(self._tfidf.transform(counts))[:, self._vocabulary],
            self._encoder.encode(texts, cache=cache) if self._encoder else absent,
            absent if topics is None else np.sqrt(topics, dtype=np.float32),
        ]

    def _join(self, parts: list) -> Vectors:
        words, *dense = (part * scale for part, scale in zip(parts, self._scales, strict=True))
        return Vectors(words, np.hstack(dense))


def _part_scales(parts: list, weights: list[float]) -> np.ndarray:
    """Cosines of words vary far less than those of embeddings, so each is divided by its spread."""
    sample = np.random.default_rng(0).permutation(parts[0].shape[0])[:SAMPLED_PAPERS]
    shares = np.zeros(len(parts), np.float32)
    for number, part in enumerate(parts):
        if part.shape[1]:
            cosines = csr_array(part[sample] @ part[sample].T).toarray()
            cosines = cosines[np.triu_indices(len(sample), 1)]
            spread = cosines.std() if len(cosines) else 0
            shares[number] = weights[number] / max(spread, LEAST_SPREAD)
    return np.sqrt(shares / shares.sum())


def _basis(encoder: SentenceEncoder | None, has_topics: bool) -> str:
    if encoder and has_topics:
        return f"words, {encoder.name} and topics"
    if encoder:
        return f"words and {encoder.name}"
    return "words and topics" if has_topics else "words alone"


def embed_submissions(
    project: Project, new: Submissions, encoder: SentenceEncoder | None
) -> tuple[Expertise, Vectors, pd.DataFrame | None]:
    """The project's expertise, the new papers in its space, and their topics if it has any."""
    own_encoder = project.model.encoder if encoder else None
    if encoder and own_encoder and encoder.name == own_encoder.name:
        encoder = own_encoder  # so that it is loaded once
    estimate, probabilities = project.model.classify(new)
    has_topics = probabilities.shape[1] > 0
    expertise = _expertise(estimate, encoder, has_topics)
    if not has_topics:
        return expertise, expertise.vectors(new.texts), None
    vectors = expertise.vectors(new.texts, _without_other(probabilities, estimate))
    return expertise, vectors, new.topic_table(probabilities, estimate.bin_names)


@lru_cache(maxsize=1)  # the live page asks again and again
def _expertise(estimate: Estimate, encoder: SentenceEncoder | None, has_topics: bool) -> Expertise:
    shares = estimate.hyperedge_shares
    topics = _without_other(shares, estimate) if has_topics and shares is not None else None
    return Expertise(estimate.dataset, encoder, topics)


def _without_other(probabilities: np.ndarray, estimate: Estimate) -> np.ndarray:
    """Two papers are not alike for both being `Other`."""
    probabilities = probabilities[:, : len(estimate.bin_names)]
    return probabilities if estimate.other is None else np.delete(probabilities, estimate.other, 1)
