"""All that the model knows of the papers before any label. It is computed once."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array, hstack
from torch import Tensor
from torch.nn.functional import normalize

from softdhn.data.attributes import Attributes
from softdhn.data.dataset import Dataset, digest
from softdhn.data.encoders.features import Encoders, Features
from softdhn.data.encoders.sentences import Reading
from softdhn.data.encoders.words import NEWEST, TOKENISERS, WordEncoder
from softdhn.models.settings import NameSettings
from softdhn.nn.hypergraph.additions import with_stand_ins
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.diffusion import diffuse_
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.structure import Hypergraph, Weights
from softdhn.nn.networks.base import Constants
from softdhn.nn.networks.mix_dhn.topic_inputs import Description

NEIGHBOURS = 20  # or one paper in so many, if that is fewer
MOST_CANDIDATES = 4000  # papers among which neighbours are sought, so that the time is linear
LONGEST_WORD = 100  # letters
SAVED_UNDER = "corpus/"  # the start of the constants' names among a model's
STEPS = 6  # of a diffusion

T = TypeVar("T")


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
        dataset: What it was read from. Its labels play no part.
        batch: The whole hypergraph, with the papers' words and numbers as features.
        constants: What is costly to compute, or must hold for new papers too. A model keeps it.
        components: mix-dhn's option of that name.
        words: The encoder that gives the first columns of the features, if papers have text.
        embeddings: A row for each paper, of length 1, or 0 if it has no text.
        own: The numbers of the papers that the constants came from, in the order they had then.
            The others are new, and are measured against these.
        original: The corpus that `with_papers` made this one from.
    """

    dataset: Dataset
    batch: Batch
    constants: Constants
    components: int
    words: WordEncoder | None
    encoder: TextEncoder | None
    embeddings: Tensor | None
    texts: pd.Series
    own: Tensor
    original: "Corpus | None" = None
    _latest: dict[str, tuple[Hashable, Any]] = field(default_factory=dict, init=False)

    @classmethod
    def from_dataset(
        cls,
        dataset: Dataset,
        encoders: Encoders,
        features: Features,
        components: int,
        encoder: TextEncoder | None,
        saved: Mapping[str, Tensor],
    ) -> "Corpus":
        """`saved` has the constants of a trained model, or is empty."""
        ours = (name for name in saved if name.startswith(SAVED_UNDER))
        constants = Constants((name.removeprefix(SAVED_UNDER), saved[name]) for name in ours)
        words = next((each for each in encoders.hyperedge if isinstance(each, WordEncoder)), None)
        text = dataset.hyperedge_attributes.text
        texts = pd.Series(text, range(len(dataset.hyperedges)), dtype=str).fillna("")
        embeddings = None
        if encoder and text is not None:
            embeddings = _embeddings(encoder, texts, constants)
        ids = _hashes(dataset.hyperedges)
        own = _places(constants.once("ids", lambda: ids), ids)
        if (own < 0).any():  # another collection, whose papers are measured against each other
            own = torch.arange(len(ids))
            constants.pop("neighbours", None)
        batch = hyperedge_batch(dataset.hypergraph, features.hyperedges)
        return cls(dataset, batch, constants, components, words, encoder, embeddings, texts, own)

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

    def saved_constants(self) -> dict[str, Tensor]:
        """The constants, under the names that a model keeps them by."""
        return {SAVED_UNDER + name: tensor for name, tensor in self.constants.items()}

    def latest(self, name: str, key: Hashable, compute: Callable[[], T]) -> T:
        """What was last computed under that name, if it was for the same key."""
        if name not in self._latest or self._latest[name][0] != key:
            self._latest[name] = key, compute()
        return self._latest[name][1]

    @cached_property
    def new(self) -> Tensor:
        """The numbers of the papers that are not `own`."""
        return (self.own.bincount(minlength=len(self)) == 0).nonzero()[:, 0]

    @cached_property
    def with_stand_ins(self) -> Hypergraph:
        return with_stand_ins(self.batch.hypergraph)

    @cached_property
    def description(self) -> Description:
        """What mix-dhn makes of the papers."""
        described = Description.from_batch(self.batch, self.components, self.constants)
        described.shape[self.new] = 0  # the mean: that nothing cites it yet says nothing of it
        return described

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
        own = self._centred_embeddings()[self.own]
        return max(float(own.square().sum(1).mean().sqrt()), 1e-6)

    @cached_property
    def typical_similarity(self) -> float:
        """The root mean square of the inner product of two papers' `standard_embeddings`."""
        own = self.standard_embeddings[self.own]
        return float((own.T @ own).norm()) / len(own)

    def diffused_features(self, settings: NameSettings) -> Tensor:
        """Rows of length 1: from the embeddings, or with no encoder the words' components."""
        if self.embeddings is None:
            return self.description.features.smoothed.matrix.dense()
        return self.latest(
            "features",
            (settings.restart, settings.link_share),
            lambda: normalize(self.diffuse(self.standard_embeddings, settings)),
        )

    @cached_property
    def neighbours(self) -> Tensor:
        """For each paper, the numbers of itself and of those most like it."""
        order = torch.cat([self.own, self.new])
        places = order.argsort()
        among_own = self.constants.once("neighbours", lambda: places[self._nearest(self.own)])
        return torch.cat([order[among_own], self._nearest(self.new)])[places]

    def diffuse(self, values: Tensor, settings: NameSettings) -> Tensor:
        """Each paper's row, mixed with those of its authors' papers and of its citations."""
        return diffuse_(self.batch, values.clone(), STEPS, settings.restart, settings.link_share)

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
        count = has_text[self.own].sum().clamp(min=1)
        mean = self.embeddings[self.own].sum(0) / count
        return (self.embeddings - mean) * has_text

    def _nearest(self, rows: Tensor) -> Tensor:
        """For those papers, by embeddings and words together."""
        candidates = self.own[np.random.default_rng(0).permutation(len(self.own))[:MOST_CANDIDATES]]
        count = min(NEIGHBOURS, len(candidates) // NEIGHBOURS)
        if not len(rows):
            return torch.empty(0, 1 + count, dtype=torch.long)
        components = self.description.features.components
        words = (components.matrix.dense() - components.mean) * components.scales
        points = torch.cat([normalize(self.standard_embeddings), words], 1)
        candidate_points = points[candidates].T
        blocks = []
        for papers in rows.split(1024):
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


def _embeddings(encoder: TextEncoder, texts: pd.Series, constants: Constants) -> Tensor:
    """A trained model has those of its own texts, and caches no other."""
    hashes = _hashes(texts)
    kept = constants.once("embeddings", lambda: _embed(encoder, texts.tolist()))
    kept_hashes = constants.once("texts", lambda: hashes)
    if hashes.equal(kept_hashes):
        return kept
    places = _places(hashes, kept_hashes)
    embeddings = kept[places]
    is_new = places < 0
    if is_new.any():
        embeddings[is_new] = _embed(encoder, texts[is_new.numpy()].tolist(), cache=False)
    return embeddings


def _hashes(texts: pd.Index | pd.Series) -> Tensor:
    hashes = pd.util.hash_array(texts.to_numpy(object), categorize=False)
    return torch.from_numpy(hashes.view(np.int64))


def _places(values: Tensor, among: Tensor) -> Tensor:
    """Where each of the values is, or -1."""
    ordered, order = among.sort()
    found = torch.searchsorted(ordered, values).clamp(max=len(among) - 1)
    return order[found].where(ordered[found] == values, -1)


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
