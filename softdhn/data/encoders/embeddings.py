"""Text as features: its embedding by a sentence encoder."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from softdhn.data.attributes import Attributes
from softdhn.data.encoders.base import ColumnEncoder, standardised
from softdhn.data.encoders.sentences import Reading, SentenceEncoder
from softdhn.data.encoders.vectors import VectorEncoder

_encoder = cache(SentenceEncoder)  # a served model loads it once


@dataclass
class EmbeddingEncoder(ColumnEncoder):
    """Centres and scales the embeddings as `VectorEncoder` does a user's own."""

    kind = "embeddings"

    model: str
    mean: list[float]
    scale: float
    reading: Reading = "opening"  # checkpoints of format 3 do not say

    @classmethod
    def fit(cls, text: pd.Series, model: str) -> "EmbeddingEncoder":
        spread = VectorEncoder.fit("text", _embedded(text, model, "document"))
        return cls(model, spread.mean, spread.scale, "document")

    def lacking(self, attributes: Attributes) -> list[str]:
        return ["text"] if attributes.text is None else []

    def transform(self, attributes: Attributes, doubts: list[str]) -> np.ndarray:
        assert attributes.text is not None
        vectors = _embedded(attributes.text, self.model, self.reading)
        return standardised(vectors, np.array(self.mean), self.scale)[0]


def _embedded(text: pd.Series, model: str, reading: Reading) -> np.ndarray:
    vectors = _encoder(model).encode(text, reading=reading)
    vectors[~vectors.any(1)] = np.nan  # a blank counts as the mean
    return vectors
