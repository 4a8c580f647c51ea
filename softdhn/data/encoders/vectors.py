"""A column of vectors, such as a user's own embeddings, as features."""

from dataclasses import dataclass

import numpy as np

from softdhn.data.attributes import Attributes
from softdhn.data.encoders.base import ROWS_AT_ONCE, ColumnEncoder, far_out, standardised
from softdhn.errors import InputError


@dataclass
class VectorEncoder(ColumnEncoder):
    """Centres the vectors, and gives them a length of about 1. A blank counts as the mean.

    One scale serves every entry, which keeps the distances between the vectors in proportion.
    """

    kind = "vectors"

    column: str
    mean: list[float]
    scale: float

    @classmethod
    def fit(cls, column: str, vectors: np.ndarray) -> "VectorEncoder":
        sums, squares, known = np.zeros((3, vectors.shape[1]))
        blocks = np.array_split(vectors, 1 + len(vectors) // ROWS_AT_ONCE)
        for block in blocks:
            sums += np.nansum(block, axis=0, dtype=float)
            known += (~np.isnan(block)).sum(0)
        mean = sums / known.clip(min=1)
        for block in blocks:
            squares += np.nansum((block - mean) ** 2, axis=0)
        return cls(column, mean.tolist(), float(np.sqrt((squares / known.clip(min=1)).sum())) or 1)

    def lacking(self, attributes: Attributes) -> list[str]:
        return [] if self.column in attributes.vectors else [self.column]

    def transform(self, attributes: Attributes, doubts: list[str]) -> np.ndarray:
        vectors = attributes.vectors[self.column]
        if vectors.shape[1] != len(self.mean):
            raise InputError(
                f"the checkpoint needs vectors of {len(self.mean)} entries in the column "
                f"{self.column!r}, and these have {vectors.shape[1]}"
            )
        scores, too_far = standardised(vectors, np.array(self.mean), self.scale)
        if too_far.any():
            doubts.append(far_out(self.column, too_far.sum()))
        return scores
