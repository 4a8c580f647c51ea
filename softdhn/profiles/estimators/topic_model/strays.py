"""Papers that are like none of the named topics, and papers of which nothing can be read.

The names' scores only compare the topics with each other, so they give even a paper from another
field a topic. Here its cosine to the nearest name is set against the cosines to unrelated names.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.data.encoders.hub import ENGLISH_ENCODER, is_foreign
from softdhn.profiles.estimators.topic_model.corpus import Corpus
from softdhn.profiles.estimators.topic_model.labels import Labels
from softdhn.profiles.estimators.topic_model.names import name_vectors

# Whatever the papers are about, nearly all of these are unrelated to each.
FIELDS = (
    "Archaeology, Astronomy, Banking, Botany, Cancer, Child development, Climate, Cooking, "
    "Criminal law, Dentistry, Earthquakes, Elections, Ethics, Fisheries, Genetics, Geometry, "
    "Immunology, Insects, Labour markets, Linguistics, Livestock, Marketing, Medieval history, "
    "Metallurgy, Migration, Music, Nursing, Optics, Organic chemistry, Particle physics, Poetry, "
    "Psychiatry, Railways, Religion, Schools, Soil, Sport, Surgery, Tourism, Turbines"
)
# Standard deviations above the mean cosine to those. Set on IJCAI and three other corpora, with
# four encoders; docs/topics-by-name.md has what it catches and loses.
RELATED = 2.4
# A paper that is just too far is as likely to be in one of the topics as not.
AT_THE_THRESHOLD = 0.5
SHORTEST_PHRASE = 3  # letters
# The probability that a stray is in none of the topics: a prior, and its weight in labels. Names
# that say little, such as "VAST", make strays of many papers, and labels then end the rule.
USUAL_PROBABILITY, PRIOR_LABELS, LEAST_PROBABILITY = 0.9, 2, 0.3


class Strays(NamedTuple):
    """For each paper: the probability of `Other` by this rule, and whether it has no topic yet."""

    probabilities: np.ndarray
    is_unknown: np.ndarray

    @classmethod
    def among(cls, corpus: Corpus, labels: Labels, other: int | None) -> "Strays":
        """`other` is the bin of `Other`, if there is one."""
        is_unread = corpus.is_wordless.copy()
        shortfalls = _shortfalls(corpus, labels)
        is_stray = (shortfalls > 0) & ~is_unread
        if corpus.encoder and corpus.encoder.name == ENGLISH_ENCODER:
            is_unread[is_stray] = corpus.texts[is_stray].map(is_foreign).to_numpy(bool)
            is_stray &= ~is_unread

        is_tested, is_right = np.zeros((2, len(corpus)))
        is_tested[labels.rows] = is_stray[labels.rows]
        if other is not None:
            is_right[labels.rows] = is_tested[labels.rows] * labels.topics[:, other].numpy()
        # A labelled paper's own label has no part in its probability, which then tests the model.
        right = is_right.sum() - is_right + USUAL_PROBABILITY * PRIOR_LABELS
        probabilities = right / (is_tested.sum() - is_tested + PRIOR_LABELS)
        is_stray &= probabilities >= LEAST_PROBABILITY

        # With enough labels, a paper's co-authors and citations speak for it.
        is_unknown = is_unread & (not labels.are_enough)
        is_unknown[labels.rows] = False
        certainties = (AT_THE_THRESHOLD + shortfalls).clip(max=1)
        return cls(probabilities * certainties * is_stray, is_unknown)

    def applied(self, chances: np.ndarray, other: int | None) -> np.ndarray:
        """With a last column for `Other`, if it is needed and has no bin. Unknown rows are 0."""
        chances = chances * ((1 - self.probabilities) * ~self.is_unknown)[:, None]
        if other is not None:
            chances[:, other] += self.probabilities
        elif self.probabilities.any():
            chances = np.column_stack([chances, self.probabilities])
        return chances.astype(np.float32)


def _shortfalls(corpus: Corpus, labels: Labels) -> np.ndarray:
    """By how many deviations each paper is too far from the nearest name; 0 if it is not."""
    names = [name for name in labels.names if name]
    if corpus.embeddings is None or not names:
        return np.zeros(len(corpus))
    own = corpus.embeddings[: corpus.own_count]
    unrelated = own[own.any(1)] @ name_vectors(corpus, FIELDS.split(", ")).T
    nearest = (corpus.embeddings @ name_vectors(corpus, names).T).amax(1)
    scores = (nearest - unrelated.mean()) / unrelated.std().clamp(min=1e-6)
    shortfalls = (RELATED - scores).clamp(min=0).numpy()
    far = np.flatnonzero(shortfalls)
    shortfalls[far[_uses_a_phrase(corpus.texts.iloc[far], names)]] = 0
    return shortfalls


def _uses_a_phrase(texts: pd.Series, names: list[str]) -> np.ndarray:
    """Of a name or its description. An encoder may not know a narrow field's own terms."""
    parts = (part.strip() for name in names for part in re.split(r"[.,;]", name))
    phrases = [part.removesuffix("s") for part in parts if len(part) >= SHORTEST_PHRASE]
    if not phrases:
        return np.zeros(len(texts), bool)
    pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, phrases))})s?\b", re.IGNORECASE)
    return np.array([bool(pattern.search(text)) for text in texts], bool)
