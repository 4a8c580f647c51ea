"""A column of vectors, such as a user's own embeddings, as features."""

from dataclasses import dataclass

import numpy as np

from softdhn.data.attributes import Attributes
from softdhn.data.encoders.base import (
    CODE_GAP,
    FEWEST_TO_JUDGE,
    NARROWER,
    ROWS_AT_ONCE,
    WIDER,
    ColumnEncoder,
    far_out,
    sampled,
    standardised,
)
from softdhn.utils.errors import InputError


@dataclass
class VectorEncoder(ColumnEncoder):
    """Centres the vectors, and gives them a length of about 1. A blank counts as the mean.

    One scale serves every entry, which keeps the distances between the vectors in proportion.
    """

    kind = "vectors"

    column: str
    mean: list[float]
    scale: float
    # A vector that lies farther out, such as one of -9999, is blank. Format 3 has no such limit.
    reach: float | None = None

    @classmethod
    def fit(cls, column: str, vectors: np.ndarray) -> "VectorEncoder":
        filled = _some_filled(vectors)
        median = np.median(np.nan_to_num(filled), 0) if len(filled) else 0
        distances = _lengths(filled - median)
        reach = CODE_GAP * float(np.median(distances[distances > 0])) if distances.any() else 0

        def usual(block: np.ndarray) -> np.ndarray:
            return block[_lengths(block.astype(float) - median) <= reach]

        sums, squares, known = np.zeros((3, vectors.shape[1]))
        blocks = np.array_split(vectors, 1 + len(vectors) // ROWS_AT_ONCE)
        for block in map(usual, blocks):
            sums += np.nansum(block, axis=0, dtype=float)
            known += (~np.isnan(block)).sum(0)
        mean = sums / known.clip(min=1)
        for block in map(usual, blocks):
            squares += np.nansum((block - mean) ** 2, axis=0)
        scale = float(np.sqrt((squares / known.clip(min=1)).sum())) or 1
        return cls(column, mean.tolist(), scale, reach)

    def lacking(self, attributes: Attributes) -> list[str]:
        return [] if self.column in attributes.vectors else [self.column]

    def in_other_units(self, attributes: Attributes) -> list[str]:
        vectors = attributes.vectors.get(self.column)
        if vectors is None or vectors.shape[1] != len(self.mean) or self.reach == 0:
            return []
        filled = _some_filled(vectors)
        if not len(filled):
            return []
        is_wider = np.median(_lengths(filled - self.mean)) > WIDER * self.scale
        spread = _lengths(filled - np.nan_to_num(filled).mean(0)).max()
        is_narrower = len(filled) >= FEWEST_TO_JUDGE and 0 < NARROWER * spread < self.scale
        return [self.column] if is_wider or is_narrower else []

    def transform(self, attributes: Attributes, doubts: list[str]) -> np.ndarray:
        vectors = attributes.vectors[self.column]
        if vectors.shape[1] != len(self.mean):
            raise InputError(
                f"the checkpoint needs vectors of {len(self.mean)} entries in the column "
                f"{self.column!r}, and these have {vectors.shape[1]}"
            )
        scores, too_far = standardised(vectors, np.array(self.mean), self.scale)
        count = too_far.sum()
        if self.reach is not None:
            is_beyond = _lengths(scores) * self.scale > self.reach
            scores[is_beyond] = 0
            count += is_beyond.sum() if self.reach else 0
        if count:
            doubts.append(far_out(self.column, count))
        return scores


def _some_filled(vectors: np.ndarray) -> np.ndarray:
    return sampled(vectors[~np.isnan(vectors).all(1)]).astype(float)


def _lengths(rows: np.ndarray) -> np.ndarray:
    """A blank entry adds nothing."""
    known = np.nan_to_num(rows) if np.isnan(rows).any() else rows
    return np.sqrt(np.einsum("ij,ij->i", known, known))
