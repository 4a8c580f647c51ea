"""What the topics' names say of each paper, before any label.

A name is a query. It finds a first guess, and the guess finds the words and embeddings that go with
each topic (pseudo-relevance feedback; Rocchio 1971). A paper then leans to its co-authors' papers
and to those most like it.

Those scores only compare the topics with each other, so they give even a paper from another field a
topic. `Outliers` finds such papers.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from softdhn.data.encoders.hub import ENGLISH_ENCODER, is_foreign
from softdhn.data.encoders.words import TOKENISERS
from softdhn.models.problems.projects.corpus import Corpus
from softdhn.models.problems.projects.labels import Supervision
from softdhn.models.settings import NameSettings

LEAST_VOTE = 0.004  # of a paper's neighbours for a topic, which no topic falls below
SHORTEST_STEM = 5  # letters
LONGEST_ENDING = 3
# An encoder was trained on sentences, and the mean of a few is steadier than a bare name.
TEMPLATES = "{}", "A paper on {}", "This paper is about {}."
NEUTRAL_NAME = "research"  # what a name is compared with

# Whatever the papers are about, nearly all of these are unrelated to each.
UNRELATED_FIELDS = (
    "Archaeology, Astronomy, Banking, Botany, Cancer, Child development, Climate, Cooking, "
    "Criminal law, Dentistry, Earthquakes, Elections, Ethics, Fisheries, Genetics, Geometry, "
    "Immunology, Insects, Labour markets, Linguistics, Livestock, Marketing, Medieval history, "
    "Metallurgy, Migration, Music, Nursing, Optics, Organic chemistry, Particle physics, Poetry, "
    "Psychiatry, Railways, Religion, Schools, Soil, Sport, Surgery, Tourism, Turbines"
)
AT_THE_THRESHOLD = 0.5  # a paper that is just too far is as likely to be in a topic as not
SHORTEST_PHRASE = 3  # letters
# The weight in labels of `outlier_prior`. Names that say little, such as "VAST", make outliers of
# many papers. Labels then bring their probability below the least, which ends the rule.
OUTLIER_PRIOR_LABELS = 2
LEAST_OUTLIER_PROBABILITY = 0.3


class NamePrior(NamedTuple):
    """All that the names say of a corpus.

    Attributes:
        scores: Papers × bins. A bin whose name is "" gets what the others leave.
        weight: What they deserve in the logits, until labels say more.
        shortfalls: By how many deviations each paper is too far from every name; 0 if it is not.
        is_unreadable: For each paper, whether it has no words, or none that the encoder knows.
    """

    scores: Tensor
    weight: float
    shortfalls: np.ndarray
    is_unreadable: np.ndarray

    @classmethod
    def from_names(
        cls, corpus: Corpus, names: tuple[str, ...], settings: NameSettings
    ) -> "NamePrior":
        """No label changes it, so the corpus keeps the latest."""

        def compute() -> NamePrior:
            shortfalls = _shortfalls(corpus, names, settings.related)
            is_unreadable = corpus.is_wordless.copy() if any(names) else np.zeros(len(corpus), bool)
            if corpus.encoder and corpus.encoder.name == ENGLISH_ENCODER:
                is_far = (shortfalls > 0) & ~is_unreadable
                is_unreadable[is_far] = corpus.texts[is_far].map(is_foreign).to_numpy(bool)
            return cls(*_score_names(corpus, names, settings), shortfalls, is_unreadable)

        return corpus.latest("names", (names, settings), compute)


def _score_names(
    corpus: Corpus, names: Sequence[str], settings: NameSettings
) -> tuple[Tensor, float]:
    def smooth(scores: Tensor) -> Tensor:
        return _standardise(corpus.diffuse(scores, settings))

    matches = _word_matches(corpus, names)
    if corpus.embeddings is None or not any(names):
        scores = smooth(_word_feedback(corpus, matches))
        return scores, settings.weight_of_words if scores.any() else 0.0

    cosines = _name_cosines(corpus, names)
    scores = _standardise(cosines) + settings.word_match * _standardise(matches)

    guess = (settings.feedback_sharpness * smooth(scores)).softmax(1)
    guess = (guess - guess.mean(0)) * torch.tensor([bool(name) for name in names])
    scores = scores + settings.word_feedback * _standardise(_word_feedback(corpus, guess))
    scores = scores + settings.embedding_feedback * _standardise(_embedding_feedback(corpus, guess))
    scores = smooth(scores)

    votes = embedding_bag(corpus.neighbours, (settings.neighbours_sharpness * scores).softmax(1))
    scores = _standardise(scores + settings.neighbours * (votes + LEAST_VOTE).log())

    # Names that mean something set papers apart nearly as far as papers do.
    informativeness = _spread(cosines) / (settings.informative * corpus.typical_similarity + 1e-9)
    return scores, settings.weight * min(informativeness, 1) ** 2


def _embed_names(corpus: Corpus, names: Sequence[str]) -> Tensor:
    """An embedding of length 1 for each name."""
    texts = [template.format(name) for name in names for template in TEMPLATES]
    return normalize(corpus.embed_queries(texts).unflatten(0, (-1, len(TEMPLATES))).mean(1))


def _name_cosines(corpus: Corpus, names: Sequence[str]) -> Tensor:
    """Papers × names, centred: a name that is near every paper says nothing of any."""
    vectors = _embed_names(corpus, [name or NEUTRAL_NAME for name in (*names, "")])
    directions = vectors[:-1] - vectors[-1]
    return corpus.standard_embeddings @ directions.T / corpus.embedding_spread


def _word_matches(corpus: Corpus, names: Sequence[str]) -> Tensor:
    """Papers × names: how much each paper uses the words of each name, with any ending."""
    features = corpus.description.features.own
    encoder = corpus.words
    queries = torch.zeros(features.matrix.shape[1], len(names))
    if encoder and encoder.idf and any(names):
        vocabulary = np.array(encoder.words)
        rarities = np.sqrt(np.array(encoder.idf).clip(min=1) - 1)
        terms_by_name = [set(TOKENISERS[encoder.tokeniser](name)) for name in names]
        in_every_name = set.intersection(*terms_by_name)  # as in "Topic 1" and "Topic 2"
        for query, terms in zip(queries.T, terms_by_name, strict=True):
            for term in terms - in_every_name:
                forms = _word_forms(term, vocabulary)
                query[forms] = torch.from_numpy(rarities[forms]).float()
    return features.times(normalize(queries, dim=0))


def _word_forms(term: str, vocabulary: np.ndarray) -> np.ndarray:
    """The positions of a term's forms in the sorted vocabulary. A letter or a number has none."""
    if term.isdigit() or (len(term) == 1 and term.isascii()):
        return np.empty(0, int)
    if len(term) < SHORTEST_STEM:
        return np.flatnonzero(np.isin(vocabulary, [term, f"{term}s"]))
    stem = term[: max(SHORTEST_STEM, len(term) - LONGEST_ENDING)]
    return np.arange(*vocabulary.searchsorted([stem, stem + chr(0x10FFFF)]))


def _word_feedback(corpus: Corpus, scores: Tensor) -> Tensor:
    """Each paper's similarity, in words, to the papers that score high in each column."""
    features = corpus.description.features.own
    return features.times(features.transposed_times(_equalise_columns(scores)))


def _embedding_feedback(corpus: Corpus, scores: Tensor) -> Tensor:
    """Each paper's similarity, in embeddings, to the papers that score high in each column."""
    embeddings = corpus.standard_embeddings
    return embeddings @ (embeddings.T @ _equalise_columns(scores))


def _equalise_columns(scores: Tensor) -> Tensor:
    return scores / (scores.std(0, correction=0) + 1e-6)


def _standardise(scores: Tensor) -> Tensor:
    """Scales all topics by one factor, so that a topic that sets few papers apart stays small."""
    return scores / max(_spread(scores), 1e-6)


def _spread(scores: Tensor) -> float:
    return float(scores.var(1).mean().sqrt())


class Outliers(NamedTuple):
    """The papers that are like none of the named topics, and those that cannot be read.

    Attributes:
        probabilities: For each paper, that of `Other` by this rule alone.
        is_unknown: For each paper, whether nothing can be said of its topic yet.
    """

    probabilities: np.ndarray
    is_unknown: np.ndarray

    @classmethod
    def find(cls, prior: NamePrior, labels: Supervision, settings: NameSettings) -> "Outliers":
        is_outlier = (prior.shortfalls > 0) & ~prior.is_unreadable
        precision = _outlier_precision(is_outlier, labels, settings.outlier_prior)
        is_outlier &= precision >= LEAST_OUTLIER_PROBABILITY
        certainties = (AT_THE_THRESHOLD + prior.shortfalls).clip(max=1)

        # With enough labels, a paper's co-authors and citations speak for it.
        is_unknown = prior.is_unreadable & (not labels.are_enough)
        is_unknown[labels.rows] = False
        return cls(precision * certainties * is_outlier, is_unknown)

    def apply(self, probabilities: np.ndarray, other: int | None) -> np.ndarray:
        """Moves the outliers' probabilities to `Other`, and makes the unknown papers' zero.

        If `Other` is needed and has no bin, it becomes a new last column.
        """
        kept = (1 - self.probabilities) * ~self.is_unknown
        probabilities = probabilities * kept[:, None]
        if other is not None:
            probabilities[:, other] += self.probabilities
        elif self.probabilities.any():
            probabilities = np.column_stack([probabilities, self.probabilities])
        return probabilities.astype(np.float32)


def _outlier_precision(is_outlier: np.ndarray, labels: Supervision, prior: float) -> np.ndarray:
    """For each paper, the share of the labelled outliers that are `Other`, with a prior.

    A paper's own label is left out, so that it can test the model.
    """
    tested = np.zeros(len(is_outlier))
    tested[labels.rows] = is_outlier[labels.rows]
    right = np.zeros(len(is_outlier))
    if labels.other is not None:
        right[labels.rows] = tested[labels.rows] * labels.topics[:, labels.other].numpy()
    hits = right.sum() - right + prior * OUTLIER_PRIOR_LABELS
    return hits / (tested.sum() - tested + OUTLIER_PRIOR_LABELS)


def _shortfalls(corpus: Corpus, names: Sequence[str], related: float) -> np.ndarray:
    """A paper is `related` to a name so many deviations above its cosine to unrelated fields."""
    names = [name for name in names if name]
    if corpus.embeddings is None or not names:
        return np.zeros(len(corpus))
    own = corpus.embeddings[corpus.own]
    unrelated = own[own.any(1)] @ _embed_names(corpus, UNRELATED_FIELDS.split(", ")).T
    nearest = (corpus.embeddings @ _embed_names(corpus, names).T).amax(1)
    z_scores = (nearest - unrelated.mean()) / unrelated.std().clamp(min=1e-6)
    shortfalls = (related - z_scores).clamp(min=0).numpy()
    # An encoder may not know a narrow field's own terms.
    far = np.flatnonzero(shortfalls)
    shortfalls[far[_quotes_a_name(corpus.texts.iloc[far], names)]] = 0
    return shortfalls


def _quotes_a_name(texts: pd.Series, names: list[str]) -> np.ndarray:
    """For each text, whether it has a phrase of a topic's name or description."""
    parts = (part.strip() for name in names for part in re.split(r"[.,;]", name))
    phrases = [part.removesuffix("s") for part in parts if len(part) >= SHORTEST_PHRASE]
    if not phrases:
        return np.zeros(len(texts), bool)
    pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, phrases))})s?\b", re.IGNORECASE)
    return np.array([bool(pattern.search(text)) for text in texts], bool)
