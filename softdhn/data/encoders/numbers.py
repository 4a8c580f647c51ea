"""Numeric columns and columns of vectors as features, held to the range that was trained on."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
from scipy.sparse import csr_array

from softdhn.data.attributes import Attributes
from softdhn.data.encoders.base import (
    CODE_GAP,
    FEWEST_TO_JUDGE,
    NARROWER,
    ROWS_AT_ONCE,
    WIDER,
    ColumnEncoder,
    outlier_warning,
    sample_rows,
    standardise,
)
from softdhn.data.vectors import as_dense, as_sparse
from softdhn.nn.hypergraph.matrix import Array
from softdhn.utils.errors import InputError, some_names

# Times the upper quartile of a column's distances from its median. For a normal distribution that
# is 11 deviations, so only a heavy tail lies beyond.
REACH = 10
MOST_CODES = 3  # distinct values that stand for "missing" in one column
# New data is in other units if more of it is out of reach than chance allows, at this level, and
# by at least this share.
SIGNIFICANCE = 1e-3
LEAST_EXCESS = 0.01
MOSTLY = 0.75  # or if this share of it is outside the range that was seen


class ValueRange(NamedTuple):
    """Where a column's values lay in training. The distances leave out values at the median.

    Attributes:
        reach: The distance beyond which a value is in a heavy tail. It is 0 for a constant column.
        low: With `high`, the bounds of the values within reach, to which all are clipped.
        size: The median size of the values that are not 0, or 0 if too few vary to say.
        beyond: The share of the distances that were past the reach.
        codes: Values that stand for "missing".
    """

    median: float
    reach: float
    low: float
    high: float
    size: float
    beyond: float
    codes: list[float]

    @classmethod
    def fit(cls, values: np.ndarray) -> "ValueRange":
        """The range of a column's values, none of which is blank."""
        codes = _missing_codes(values)
        values = values[~np.isin(values, codes)]
        median = float(np.quantile(sample_rows(values), 0.5, method="lower"))
        distances = np.abs(sample_rows(values[values != median]) - median)
        if not len(distances):
            return cls(median, 0, median, median, 0, 0, codes)
        reach = REACH * float(np.quantile(np.unique(distances), 0.75, method="lower"))
        low, high = np.clip([values.min(), values.max()], median - reach, median + reach).tolist()
        size = (
            _median_size(sample_rows(values[values != 0]))
            if len(distances) >= FEWEST_TO_JUDGE
            else 0
        )
        return cls(median, reach, low, high, size, float(np.mean(distances > reach)), codes)

    def without_codes(self, values: np.ndarray) -> np.ndarray:
        """The values with NaN for each code of "missing". New data may bring a code of its own."""
        is_beyond = np.abs(values - self.median) > self.reach
        new_codes = []
        if self.reach and is_beyond.any():
            typical = self.median + np.array([-1, 0, 1]) * self.reach / REACH
            new_codes = _missing_codes(np.append(values[~np.isnan(values)], typical))
        return np.where(np.isin(values, self.codes + new_codes), np.nan, values)

    def clip(self, values: np.ndarray) -> np.ndarray:
        return values.clip(self.low, self.high)

    def is_unlike(self, values: np.ndarray) -> bool:
        """Whether those are plainly in other units."""
        values = values[~np.isnan(values)]
        if not (self.size and len(values)):
            return False
        varying = np.count_nonzero(values != self.median)
        beyond = np.count_nonzero(np.abs(values - self.median) > self.reach)
        if beyond > (2 * self.beyond + LEAST_EXCESS) * varying:
            p_value = scipy.stats.binom.sf(beyond - 1, varying, self.beyond + SIGNIFICANCE / 10)
            if p_value < SIGNIFICANCE:
                return True
        # Years and counts of citations drift. Measurements that do so have changed their units.
        measured = values[values != 0]
        if len(measured) < FEWEST_TO_JUDGE or not (measured % 1).any():
            return False
        is_outside = self.clip(measured) != measured
        return bool(NARROWER * _median_size(measured) < self.size or is_outside.mean() > MOSTLY)


@dataclass
class NumberEncoder(ColumnEncoder):
    """Standardises each column within its `ValueRange`. A blank counts as the column's mean."""

    kind = "numbers"

    means: dict[str, float]
    scales: dict[str, float]
    ranges: dict[str, list] = field(default_factory=dict)  # checkpoints of format 3 have none

    @classmethod
    def fit(cls, numbers: pd.DataFrame) -> "NumberEncoder | None":
        """An encoder of the columns that have any number, or None if none has."""
        names = [str(name) for name, cells in numbers.items() if cells.notna().any()]
        root = math.sqrt(len(names))  # each row then has length about 1
        encoder = cls({}, {})
        for name in names:
            values = numbers[name].dropna().to_numpy(float)
            seen = ValueRange.fit(values)
            values = seen.clip(values[~np.isin(values, seen.codes)])
            deviation = values.std() * _rarity(values, seen.median) if seen.reach else 1
            encoder.means[name] = float(values.mean())
            encoder.scales[name] = root * float(deviation)
            encoder.ranges[name] = list(seen)
        return encoder if names else None

    def in_other_units(self, attributes: Attributes) -> list[str]:
        return [
            name
            for name in self.means
            if name in attributes.numbers and self._is_unlike(name, attributes.numbers[name])
        ]

    def transform(self, attributes: Attributes, warnings: list[str]) -> np.ndarray:
        scores = np.empty((len(attributes.numbers), len(self.means)), np.float32)
        for index, name in enumerate(self.means):
            values = attributes.numbers[name].to_numpy(float)
            if name in self.ranges:
                seen = ValueRange(*self.ranges[name])
                known = seen.without_codes(values)
                code_count = np.isnan(known).sum() - np.isnan(values).sum()
                if code_count:
                    warnings.append(outlier_warning(name, code_count))
                values = seen.clip(known)
            column, too_far = standardise(values[:, None], self.means[name], self.scales[name])
            scores[:, index] = column[:, 0]
            if too_far.any():
                warnings.append(outlier_warning(name, too_far.sum()))
        if blank := [name for name in self.means if attributes.numbers[name].isna().all()]:
            warnings.append(f"columns that are all blank, read as their mean: {some_names(blank)}")
        return scores

    def _is_unlike(self, name: str, cells: pd.Series) -> bool:
        values = cells.dropna().to_numpy(float)
        if name not in self.ranges:
            deviation = self.scales[name] / math.sqrt(len(self.means))
            distances = np.abs(values - self.means[name])
            return bool(len(values) and np.median(distances) > WIDER * deviation)
        seen = ValueRange(*self.ranges[name])
        values = sample_rows(values)  # `transform` looks for codes in the whole column
        known = seen.without_codes(values)
        if np.isnan(known).all():  # nothing but new "codes" is more likely in other units
            known = values[~np.isin(values, seen.codes)]
        return seen.is_unlike(known)

    def missing_columns(self, attributes: Attributes) -> list[str]:
        return [name for name in self.means if name not in attributes.numbers]

    def is_all_blank(self, attributes: Attributes) -> bool:
        columns = (attributes.numbers.get(name) for name in self.means)
        return all(cells is not None and cells.isna().all() for cells in columns)


def _median_size(values: np.ndarray) -> float:
    return float(np.median(np.abs(values)))


def _rarity(values: np.ndarray, median: float) -> float:
    """How much more to shrink a column that varies in too few rows for a model to learn from."""
    enough = min(FEWEST_TO_JUDGE, len(values) // 4)
    return max(1, enough / np.count_nonzero(values != median))


def _missing_codes(values: np.ndarray) -> list[float]:
    """Values such as -9999: a few distinct ones, with a wide gap between them and the others."""
    distinct = np.unique(values)
    if len(distinct) < 3:
        return []
    distances = np.abs(distinct - distinct[len(distinct) // 2])
    order = np.argsort(distances)
    for count in range(min(MOST_CODES, (len(distinct) - 1) // 2), 0, -1):
        if distances[order[-count]] > CODE_GAP * distances[order[-count - 1]]:
            return distinct[order[-count:]].tolist()
    return []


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
        filled = _sample_filled(vectors)
        median = np.median(np.nan_to_num(filled), 0) if len(filled) else 0
        distances = _lengths(filled - median)
        reach = CODE_GAP * float(np.median(distances[distances > 0])) if distances.any() else 0

        def within_reach(block: np.ndarray) -> np.ndarray:
            return block[_lengths(block.astype(float) - median) <= reach]

        sums, squares, known = np.zeros((3, vectors.shape[1]))
        blocks = np.array_split(vectors, 1 + len(vectors) // ROWS_AT_ONCE)
        for block in map(within_reach, blocks):
            sums += np.nansum(block, axis=0, dtype=float)
            known += (~np.isnan(block)).sum(0)
        mean = sums / known.clip(min=1)
        for block in map(within_reach, blocks):
            squares += np.nansum((block - mean) ** 2, axis=0)
        scale = float(np.sqrt((squares / known.clip(min=1)).sum())) or 1
        return cls(column, mean.tolist(), scale, reach)

    def missing_columns(self, attributes: Attributes) -> list[str]:
        return [] if self.column in attributes.vectors else [self.column]

    def in_other_units(self, attributes: Attributes) -> list[str]:
        vectors = attributes.vectors.get(self.column)
        if vectors is None or vectors.shape[1] != len(self.mean) or self.reach == 0:
            return []
        filled = _sample_filled(as_dense(vectors))
        if not len(filled):
            return []
        is_wider = np.median(_lengths(filled - self.mean)) > WIDER * self.scale
        spread = _lengths(filled - np.nan_to_num(filled).mean(0)).max()
        is_narrower = len(filled) >= FEWEST_TO_JUDGE and 0 < NARROWER * spread < self.scale
        return [self.column] if is_wider or is_narrower else []

    def transform(self, attributes: Attributes, warnings: list[str]) -> np.ndarray:
        vectors = as_dense(_vectors_of_width(attributes, self.column, len(self.mean)))
        scores, too_far = standardise(vectors, np.array(self.mean), self.scale)
        count = too_far.sum()
        if self.reach is not None:
            is_beyond = _lengths(scores) * self.scale > self.reach
            scores[is_beyond] = 0
            count += is_beyond.sum() if self.reach else 0
        if count:
            warnings.append(outlier_warning(self.column, count))
        return scores


@dataclass
class SparseVectorEncoder(ColumnEncoder):
    """Gives sparse vectors a median length of 1. They are not centred, which would fill them in."""

    kind = "sparse vectors"

    column: str
    width: int
    scale: float

    @classmethod
    def fit(cls, column: str, vectors: csr_array) -> "SparseVectorEncoder":
        lengths = _sparse_lengths(vectors)
        return cls(column, vectors.shape[1], float(np.median(lengths)) if len(lengths) else 1)

    def missing_columns(self, attributes: Attributes) -> list[str]:
        return [] if self.column in attributes.vectors else [self.column]

    def in_other_units(self, attributes: Attributes) -> list[str]:
        if self.column not in attributes.vectors:
            return []
        lengths = _sparse_lengths(as_sparse(attributes.vectors[self.column]))
        size = np.median(lengths) / self.scale if len(lengths) else 1
        is_narrower = len(lengths) >= FEWEST_TO_JUDGE and NARROWER * size < 1
        return [self.column] if size > WIDER or is_narrower else []

    def transform(self, attributes: Attributes, warnings: list[str]) -> csr_array:
        return as_sparse(_vectors_of_width(attributes, self.column, self.width)) / self.scale


def fit_vector_encoder(column: str, vectors: Array) -> ColumnEncoder:
    if isinstance(vectors, np.ndarray):
        return VectorEncoder.fit(column, vectors)
    return SparseVectorEncoder.fit(column, vectors)


def _vectors_of_width(attributes: Attributes, column: str, width: int) -> Array:
    vectors = attributes.vectors[column]
    if vectors.shape[1] != width:
        raise InputError(
            f"the checkpoint needs vectors of {width} entries in the column {column!r}, "
            f"and these have {vectors.shape[1]}"
        )
    return vectors


def _sparse_lengths(vectors: csr_array) -> np.ndarray:
    """Of the rows that are not empty."""
    lengths = np.sqrt(vectors.astype(float).power(2).sum(1))
    return lengths[lengths > 0]


def _sample_filled(vectors: np.ndarray) -> np.ndarray:
    return sample_rows(vectors[~np.isnan(vectors).all(1)]).astype(float)


def _lengths(rows: np.ndarray) -> np.ndarray:
    """The Euclidean length of each row, to which a blank entry adds nothing."""
    known = np.nan_to_num(rows) if np.isnan(rows).any() else rows
    return np.sqrt(np.einsum("ij,ij->i", known, known))
