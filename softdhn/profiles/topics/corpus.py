"""All that the model knows of the papers before any label. It is computed once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array, hstack
from torch import Tensor
from torch.nn.functional import normalize

from softdhn.data.attributes import Attributes
from softdhn.data.dataset import Dataset, digest
from softdhn.data.encoders.features import learn_features
from softdhn.data.encoders.sentences import Reading
from softdhn.data.encoders.words import NEWEST, TOKENISERS, WordEncoder
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.diffusion import diffuse_
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.structure import Hypergraph, Weights
from softdhn.nn.networks.base import Constants
from softdhn.nn.networks.mix_dhn.features import TopicFeatures, shape_features
from softdhn.nn.networks.mix_dhn.topic_network import COMPONENTS

NEIGHBOURS = 20  # or one paper in so many, if that is fewer
MOST_CANDIDATES = 4000  # papers among which neighbours are sought, so that the time is linear
LONGEST_WORD = 100  # letters


class TextEncoder(Protocol):
    """Turns texts into embeddings, as a `SentenceEncoder` does."""

    name: str

    def encode(
        self, texts: Sequence[str], cache: bool = True, reading: Reading = "document"
    ) -> np.ndarray: ...


class AddedPapers(NamedTuple):
    """New papers: their texts, and their authors and references by number, with -1 for unknown."""

    texts: Sequence[str]
    authors: Sequence[Sequence[int]]
    references: Sequence[Sequence[int]]


@dataclass(frozen=True, eq=False)
class Corpus:
    """The papers' features, and their diffusions.

    Attributes:
        batch: The whole hypergraph, with the papers' TF-IDF and numbers as features.
        constants: What is costly to compute. It is saved with the model.
        words: The encoder that gives the first columns of the features, if papers have text.
        embeddings: A row for each paper, of length 1, or 0 if it has no text.
        original: The dataset's own corpus, if this one has new papers after those.
    """

    batch: Batch
    constants: Constants
    words: WordEncoder | None
    encoder: TextEncoder | None
    embeddings: Tensor | None
    texts: pd.Series
    original: "Corpus | None" = None

    @classmethod
    def from_dataset(
        cls, dataset: Dataset, encoder: TextEncoder | None, constants: Constants
    ) -> "Corpus":
        encoders, features = learn_features(dataset, "tfidf")
        words = next((each for each in encoders.hyperedge if isinstance(each, WordEncoder)), None)
        text = dataset.hyperedge_attributes.text
        texts = pd.Series(text, range(len(dataset.hyperedges)), dtype=str).fillna("")
        embeddings = None
        if encoder and text is not None:
            embeddings = constants.once("embeddings", lambda: _embed(encoder, texts.tolist()))
        batch = hyperedge_batch(dataset.hypergraph, features.hyperedges)
        return cls(batch, constants, words, encoder, embeddings, texts)

    def with_papers(self, papers: AddedPapers) -> "Corpus":
        """A corpus with new papers at its end. Nothing of them is cached."""
        embeddings = self.embeddings
        if self.encoder and embeddings is not None:
            embeddings = torch.cat([embeddings, _embed(self.encoder, papers.texts, cache=False)])
        features = self.batch.hyperedge_features.above(self._features_of(papers.texts))
        batch = hyperedge_batch(_extended(self.batch.hypergraph, papers), features)
        texts = pd.concat([self.texts, pd.Series(papers.texts, dtype=str)], ignore_index=True)
        return replace(self, batch=batch, embeddings=embeddings, texts=texts, original=self)

    def __len__(self) -> int:
        return self.batch.hypergraph.hyperedge_count

    @property
    def own_count(self) -> int:
        """How many of the papers are the dataset's."""
        return len(self.original or self)

    @cached_property
    def word_features(self) -> TopicFeatures:
        """What mix-dhn makes of the features: centred, reduced and diffused."""
        return TopicFeatures(self.batch, 2 * COMPONENTS, self.constants)

    @cached_property
    def shape_features(self) -> Tensor:
        """A new paper gets the mean: that nothing cites it yet says nothing of its topic."""
        values = shape_features(self.batch, self.constants)
        values[self.own_count :] = 0
        return values

    @cached_property
    def is_wordless(self) -> np.ndarray:
        """For each paper, whether it has no text, or one word such as "Editorial"."""
        before = self.original.is_wordless if self.original else np.empty(0, bool)
        openings = self.texts.iloc[len(before) :].str[:LONGEST_WORD]
        return np.append(before, [len(TOKENISERS[NEWEST](text)) < 2 for text in openings])

    @cached_property
    def standard_embeddings(self) -> Tensor:
        """The embeddings less their mean, with a mean squared length of 1; 0 with no text."""
        return self._centred_embeddings() / self.embedding_spread

    @cached_property
    def embedding_spread(self) -> float:
        """The root mean square distance to the mean. Some encoders put all texts close together."""
        own = self._centred_embeddings()[: self.own_count]
        return max(float(own.square().sum(1).mean().sqrt()), 1e-6)

    @cached_property
    def typical_similarity(self) -> float:
        """The root mean square of the inner product of two papers' `standard_embeddings`."""
        own = self.standard_embeddings[: self.own_count]
        return float((own.T @ own).norm()) / len(own)

    @cached_property
    def diffused_features(self) -> Tensor:
        """Rows of length 1: from the embeddings, or with no encoder the words' components."""
        if self.embeddings is None:
            return self.word_features.smoothed.matrix.dense()
        return normalize(self.diffuse(self.standard_embeddings))

    @cached_property
    def neighbours(self) -> Tensor:
        """For each paper, the numbers of itself and of those most like it."""
        own = self.constants.once("neighbours", lambda: self._nearest(0, self.own_count))
        return torch.cat([own, self._nearest(self.own_count, len(self))])

    def diffuse(self, values: Tensor) -> Tensor:
        """Each paper's row, mixed with those of its authors' papers and of its citations."""
        # These were tuned together with the constants of names.py.
        return diffuse_(self.batch, values.clone(), steps=6, restart=0.3, link_share=0.4)

    def embed_queries(self, texts: Sequence[str]) -> Tensor:
        """The embeddings are kept, so that a saved model needs no encoder for them."""
        assert self.encoder
        keys = [f"text {digest([text])}" for text in texts]
        pairs = zip(keys, texts, strict=True)
        missing = {key: text for key, text in pairs if key not in self.constants}
        if missing:
            vectors = _embed(self.encoder, list(missing.values()), reading="query")
            self.constants.update(zip(missing, vectors, strict=True))
        return torch.stack([self.constants[key] for key in keys])

    def _features_of(self, texts: Sequence[str]) -> csr_array:
        """The columns that are not words get 0, which is the mean of a standardised number."""
        words = csr_array((len(texts), 0), dtype=np.float32)
        if self.words:
            attributes = Attributes(pd.Series(texts, dtype=str), pd.DataFrame())
            words = self.words.transform(attributes, [])
        other_columns = self.batch.hyperedge_features.shape[1] - words.shape[1]
        zeros = csr_array((len(texts), other_columns), dtype=np.float32)
        return hstack([words, zeros], format="csr")

    def _centred_embeddings(self) -> Tensor:
        assert self.embeddings is not None
        has_text = self.embeddings.any(1, keepdim=True)
        count = has_text[: self.own_count].sum().clamp(min=1)
        mean = self.embeddings[: self.own_count].sum(0) / count
        return (self.embeddings - mean) * has_text

    def _nearest(self, start: int, end: int) -> Tensor:
        """For the papers from `start` to `end`, by embeddings and words together."""
        sample = np.random.default_rng(0).permutation(self.own_count)[:MOST_CANDIDATES]
        candidates = torch.from_numpy(sample)
        count = min(NEIGHBOURS, len(candidates) // NEIGHBOURS)
        if start == end:
            return torch.empty(0, 1 + count, dtype=torch.long)
        components = self.word_features.components
        words = (components.matrix.dense() - components.mean) * components.scales
        points = torch.cat([normalize(self.standard_embeddings), words], 1)
        candidate_points = points[candidates].T
        blocks = []
        for papers in torch.arange(start, end).split(1024):
            itself = papers[:, None]
            similarity = points[papers] @ candidate_points
            similarity.masked_fill_(itself == candidates, -torch.inf)
            nearest = candidates[similarity.topk(count).indices]
            has_text = self.standard_embeddings[papers].any(1, keepdim=True)
            blocks.append(torch.cat([itself, nearest.where(has_text, itself)], 1))
        return torch.cat(blocks)


def hyperedge_batch(hypergraph: Hypergraph, features: Matrix | None = None) -> Batch:
    """A whole hypergraph with no vertex features, labels or targets."""
    if features is None:
        features = Matrix(np.empty((hypergraph.hyperedge_count, 0), np.float32))
    nothing = torch.empty(hypergraph.vertex_count, 0)
    return Batch(hypergraph, Matrix(nothing.numpy()), features, nothing, torch.arange(0))


def _embed(
    encoder: TextEncoder, texts: Sequence[str], cache: bool = True, reading: Reading = "document"
) -> Tensor:
    return torch.from_numpy(encoder.encode(texts, cache=cache, reading=reading)).float()


def _extended(old: Hypergraph, papers: AddedPapers) -> Hypergraph:
    """Each unknown author becomes a new vertex, and an unknown reference is dropped.

    What is new has the mean weight.
    """

    def flatten(lists: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
        owners = np.arange(len(lists)).repeat([len(each) for each in lists])
        return old.hyperedge_count + owners, np.array([n for each in lists for n in each], int)

    written, authors = flatten(papers.authors)
    strangers = np.flatnonzero(authors < 0)
    authors[strangers] = old.vertex_count + np.arange(len(strangers))
    citing, cited = flatten(papers.references)
    is_known = cited >= 0
    vertices, hyperedges = old.incidence.nonzero()
    sources, targets = old.links.nonzero()
    added = len(authors), len(papers.texts), is_known.sum()
    weights = (
        None if kept is None else np.append(kept, np.full(count, kept.mean()))
        for kept, count in zip(old.pair_weights(), added, strict=True)
    )
    return Hypergraph.from_pairs(
        old.vertex_count + len(strangers),
        old.hyperedge_count + len(papers.texts),
        (np.r_[vertices, authors], np.r_[hyperedges, written]),
        (np.r_[sources, citing[is_known]], np.r_[targets, cited[is_known]]),
        Weights(*weights),
    )
