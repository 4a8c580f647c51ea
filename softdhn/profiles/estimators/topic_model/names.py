"""What the topics' names say of each paper, before any label.

A name is a query. It finds a first guess, the guess finds the words and meanings that go with each
topic (pseudo-relevance feedback; Rocchio 1971), and a paper then leans to its co-authors' papers
and to those most like it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from softdhn.data.encoders.words import TOKENISERS
from softdhn.profiles.estimators.topic_model.corpus import Corpus, spread_

# The numbers here were set on all the corpora of benchmarks/topic_corpora.py together. The error is
# flat around each. A weight is that of scores with a standard deviation of 1.
USUAL_WEIGHT, WORDS_ALONE_WEIGHT = 1.4, 1.0  # in the logits
WORD_MATCH, WORD_FEEDBACK, MEANING_FEEDBACK, NEIGHBOURS_WEIGHT = 0.2, 0.8, 0.5, 0.7
FEEDBACK_SHARPNESS, NEIGHBOURS_SHARPNESS, LEAST_VOTE = 3.5, 2, 0.004
# Names that mean something set papers apart nearly as far as papers do. "A" and "B" reach 0.3.
TELLING_SPREAD = 0.8
SHORTEST_STEM, LONGEST_ENDING = 5, 3  # letters

# An encoder was trained on sentences, and the mean of a few is steadier than a bare name.
TEMPLATES = "{}", "A paper on {}", "This paper is about {}."
NO_TOPIC = "research"  # what a name is compared with


class NameScores(NamedTuple):
    """Papers × bins, and the weight that they deserve until labels say more."""

    scores: Tensor
    weight: float

    @classmethod
    def of(cls, corpus: Corpus, names: Sequence[str]) -> "NameScores":
        """A bin whose name is "" gets what the others leave."""
        matches = _word_matches(corpus, names)
        if corpus.embeddings is None or not any(names):
            scores = _smoothed(corpus, _through_words(corpus, matches))
            return cls(scores, WORDS_ALONE_WEIGHT * bool(scores.any()))

        meanings, cosines = corpus.meanings, _cosines(corpus, names)
        first = _standardised(cosines) + WORD_MATCH * _standardised(matches)
        guess = (FEEDBACK_SHARPNESS * _smoothed(corpus, first)).softmax(1)
        guess = (guess - guess.mean(0)) * torch.tensor([bool(name) for name in names])
        by_meaning = meanings @ (meanings.T @ _of_equal_size(guess))
        second = first + WORD_FEEDBACK * _standardised(_through_words(corpus, guess))
        second = _smoothed(corpus, second + MEANING_FEEDBACK * _standardised(by_meaning))
        votes = embedding_bag(corpus.neighbours, (NEIGHBOURS_SHARPNESS * second).softmax(1))
        scores = _standardised(second + NEIGHBOURS_WEIGHT * (votes + LEAST_VOTE).log())

        telling = _spread(cosines) / (TELLING_SPREAD * corpus.usual_likeness + 1e-9)
        return cls(scores, USUAL_WEIGHT * min(telling, 1) ** 2)


def name_vectors(corpus: Corpus, names: Sequence[str]) -> Tensor:
    """An embedding of length 1 for each name."""
    texts = [each.format(name) for name in names for each in TEMPLATES]
    return normalize(corpus.embedded(texts).unflatten(0, (-1, len(TEMPLATES))).mean(1))


def _cosines(corpus: Corpus, names: Sequence[str]) -> Tensor:
    """Less each name's mean: a name that is near every paper says nothing of any."""
    vectors = name_vectors(corpus, [name or NO_TOPIC for name in (*names, "")])
    return corpus.meanings @ (vectors[:-1] - vectors[-1]).T / corpus.embedding_spread


def _word_matches(corpus: Corpus, names: Sequence[str]) -> Tensor:
    """How much each paper uses the words of each name, with any ending."""
    own, encoder = corpus.described.own, corpus.words
    queries = torch.zeros(own.matrix.shape[1], len(names))
    if encoder and encoder.idf and any(names):
        words, rarities = np.array(encoder.words), np.sqrt(np.array(encoder.idf).clip(min=1) - 1)
        terms = [set(TOKENISERS[encoder.tokeniser](name)) for name in names]
        in_every_name = set.intersection(*terms)  # as in "Topic 1" and "Topic 2"
        for query, own_terms in zip(queries.T, terms, strict=True):
            for term in own_terms - in_every_name:
                places = _forms_of(term, words)
                query[places] = torch.from_numpy(rarities[places]).float()
    return own.times(normalize(queries, dim=0))


def _forms_of(term: str, words: np.ndarray) -> np.ndarray:
    """The places of those of the sorted `words`. A lone letter or a number names nothing."""
    if term.isdigit() or (len(term) == 1 and term.isascii()):
        return np.empty(0, int)
    if len(term) < SHORTEST_STEM:
        return np.flatnonzero(np.isin(words, [term, f"{term}s"]))
    stem = term[: max(SHORTEST_STEM, len(term) - LONGEST_ENDING)]
    return np.arange(*words.searchsorted([stem, stem + chr(0x10FFFF)]))


def _through_words(corpus: Corpus, values: Tensor) -> Tensor:
    """Each paper's likeness, in words, to the papers that have much of each column."""
    own = corpus.described.own
    return own.times(own.transposed_times(_of_equal_size(values)))


def _of_equal_size(values: Tensor) -> Tensor:
    return values / (values.std(0, correction=0) + 1e-6)


def _smoothed(corpus: Corpus, scores: Tensor) -> Tensor:
    return _standardised(spread_(corpus.whole, scores.clone()))


def _standardised(scores: Tensor) -> Tensor:
    """All topics by one factor. A topic that sets few papers apart is a small one, and stays so."""
    return scores / max(_spread(scores), 1e-6)


def _spread(scores: Tensor) -> float:
    return float(scores.var(1).mean().sqrt())
