"""All that the model knows of the papers before any label. It is computed once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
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
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.nn.networks.base import Constants
from softdhn.nn.networks.mix_dhn.features import TopicFeatures, shape_features
from softdhn.nn.networks.mix_dhn.topic_network import COMPONENTS

NEIGHBOURS = 20  # or one paper in so many, if that is fewer
LONGEST_WORD = 100  # letters
MOST_CANDIDATES = 4000  # papers among which neighbours are sought, so that the time is linear

spread_ = partial(diffuse_, steps=6, restart=0.3, link_share=0.4)  # set as in names.py


class TextEncoder(Protocol):
    """Such as a `SentenceEncoder`."""

    name: str

    def encode(
        self, texts: Sequence[str], cache: bool = True, reading: Reading = "document"
    ) -> np.ndarray: ...


class NewPapers(NamedTuple):
    """Each one's text, and its authors and references by their numbers; -1 for an unknown one."""

    texts: Sequence[str]
    authors: Sequence[Sequence[int]]
    references: Sequence[Sequence[int]]


@dataclass(frozen=True, eq=False)
class Corpus:
    """The papers' features, and their diffusions.

    Attributes:
        words: It gives the first columns of the features, if the papers have a text.
        embeddings: A row for each paper, of length 1, or 0 if it has no text.
        own_count: How many of the papers are the dataset's. New ones follow them.
    """

    whole: Batch
    constants: Constants
    words: WordEncoder | None
    encoder: TextEncoder | None
    embeddings: Tensor | None
    own_count: int
    texts: pd.Series

    @classmethod
    def of(cls, dataset: Dataset, encoder: TextEncoder | None, constants: Constants) -> "Corpus":
        encoders, features = learn_features(dataset, "tfidf")
        words = next((each for each in encoders.hyperedge if isinstance(each, WordEncoder)), None)
        text, embeddings = dataset.hyperedge_attributes.text, None
        texts = pd.Series(text, range(len(dataset.hyperedges)), dtype=str).fillna("")
        if encoder and text is not None:
            embeddings = constants.once("embeddings", lambda: _embedded(encoder, texts.tolist()))
        whole = _batch(dataset.hypergraph, features.hyperedges)
        return cls(whole, constants, words, encoder, embeddings, len(texts), texts)

    def __len__(self) -> int:
        return self.whole.hypergraph.hyperedge_count

    @cached_property
    def described(self) -> TopicFeatures:
        return TopicFeatures(self.whole, 2 * COMPONENTS, self.constants)

    @cached_property
    def is_wordless(self) -> np.ndarray:
        """Whether a paper has no text, or one word such as "Editorial" or "Untitled"."""
        openings = self.texts.str[:LONGEST_WORD]
        return np.array([len(TOKENISERS[NEWEST](each)) < 2 for each in openings], bool)

    @cached_property
    def shape(self) -> Tensor:
        """A new paper gets the mean: that nothing cites it yet says nothing of its topic."""
        values = shape_features(self.whole, self.constants)
        values[self.own_count :] = 0
        return values

    @cached_property
    def meanings(self) -> Tensor:
        """The embeddings less their mean, with a mean squared length of 1; 0 with no text."""
        return self._centred / self.embedding_spread

    @cached_property
    def embedding_spread(self) -> float:
        """Some encoders put all texts close together."""
        own = self._centred[: self.own_count]
        return max(float(own.square().sum(1).mean().sqrt()), 1e-6)

    @cached_property
    def usual_likeness(self) -> float:
        """The root mean square of the inner product of two papers' `meanings`."""
        own = self.meanings[: self.own_count]
        return float((own.T @ own).norm()) / len(own)

    @cached_property
    def features(self) -> Tensor:
        """Rows of length 1, diffused: the meanings, or with no encoder the words' components."""
        if self.embeddings is None:
            return self.described.smoothed.matrix.dense()
        return normalize(spread_(self.whole, self.meanings.clone()))

    @cached_property
    def neighbours(self) -> Tensor:
        """For each paper, the numbers of itself and of those most like it in meaning and words."""
        own = self.constants.once("neighbours", lambda: self._nearest(0, self.own_count))
        return torch.cat([own, self._nearest(self.own_count, len(self))])

    def embedded(self, texts: Sequence[str]) -> Tensor:
        """Of a few queries. They are kept, so that a saved model needs no encoder for them."""
        assert self.encoder
        keys = [f"text {digest([text])}" for text in texts]
        if new := {
            key: text for key, text in zip(keys, texts, strict=True) if key not in self.constants
        }:
            vectors = _embedded(self.encoder, [*new.values()], reading="query")
            self.constants.update(zip(new, vectors, strict=True))
        return torch.stack([self.constants[key] for key in keys])

    def features_of(self, texts: Sequence[str]) -> csr_array:
        """Zero, which is the mean of a standardised number, in the columns that are not words."""
        words = csr_array((len(texts), 0), dtype=np.float32)
        if self.words:
            words = self.words.transform(
                Attributes(pd.Series(texts, dtype=str), pd.DataFrame()), []
            )
        others = len(texts), self.whole.hyperedge_features.shape[1] - words.shape[1]
        return hstack([words, csr_array(others, dtype=np.float32)], format="csr")

    def with_new(self, papers: NewPapers) -> "Corpus":
        """Another corpus, of which nothing is cached."""
        embeddings = self.embeddings
        if self.encoder and embeddings is not None:
            embeddings = torch.cat([embeddings, _embedded(self.encoder, papers.texts, cache=False)])
        features = self.whole.hyperedge_features.above(self.features_of(papers.texts))
        whole = _batch(_joined(self.whole.hypergraph, papers), features)
        texts = pd.concat([self.texts, pd.Series(papers.texts, dtype=str)], ignore_index=True)
        return replace(self, whole=whole, embeddings=embeddings, texts=texts)

    @property
    def _centred(self) -> Tensor:
        assert self.embeddings is not None
        has_text = self.embeddings.any(1, keepdim=True)
        mean = self.embeddings[: self.own_count].sum(0) / has_text[: self.own_count].sum().clamp(
            min=1
        )
        return (self.embeddings - mean) * has_text

    def _nearest(self, start: int, end: int) -> Tensor:
        candidates = np.random.default_rng(0).permutation(self.own_count)[:MOST_CANDIDATES]
        count, components = (
            min(NEIGHBOURS, len(candidates) // NEIGHBOURS),
            self.described.components,
        )
        if start == end:
            return torch.empty(0, 1 + count, dtype=torch.long)
        words = (components.matrix.dense() - components.mean) * components.scales
        points = torch.cat([normalize(self.meanings), words], 1)
        among, found = points[candidates].T, []
        for own in torch.arange(start, end).split(1024):
            likeness = (points[own] @ among).masked_fill_(
                own[:, None] == torch.from_numpy(candidates), -9
            )
            nearest = torch.from_numpy(candidates)[likeness.topk(count).indices]
            # A paper with no text is like no other.
            nearest = nearest.where(self.meanings[own].any(1, keepdim=True), own[:, None])
            found.append(torch.cat([own[:, None], nearest], 1))
        return torch.cat(found)


def _embedded(
    encoder: TextEncoder, texts: Sequence[str], cache: bool = True, reading: Reading = "document"
) -> Tensor:
    return torch.from_numpy(encoder.encode(texts, cache=cache, reading=reading)).float()


def _batch(hypergraph: Hypergraph, features: Matrix) -> Batch:
    nothing = torch.empty(hypergraph.vertex_count, 0)
    return Batch(hypergraph, Matrix(nothing.numpy()), features, nothing, torch.arange(0))


def _joined(old: Hypergraph, papers: NewPapers) -> Hypergraph:
    def pairs(lists: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
        owners = np.arange(len(lists)).repeat([len(each) for each in lists])
        return old.hyperedge_count + owners, np.array([n for each in lists for n in each], int)

    (written, authors), (citing, cited) = pairs(papers.authors), pairs(papers.references)
    strangers = np.flatnonzero(authors < 0)
    authors[strangers] = old.vertex_count + np.arange(len(strangers))
    vertices, hyperedges = old.incidence.nonzero()
    sources, targets = old.links.nonzero()
    return Hypergraph.from_pairs(
        old.vertex_count + len(strangers),
        old.hyperedge_count + len(papers.texts),
        (np.r_[vertices, authors], np.r_[hyperedges, written]),
        (np.r_[sources, citing[cited >= 0]], np.r_[targets, cited[cited >= 0]]),
    )
