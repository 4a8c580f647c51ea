"""Numeric columns as features."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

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
from softdhn.utils.errors import InputError, some_names

# Times the upper quartile of a column's distances from its median. For a normal distribution that
# is 11 deviations, so only a heavy tail lies beyond.
REACH = 10
MOST_CODES = 3  # distinct values that stand for "missing" in one column
# New data is in other units if more of it is out of reach than chance allows, at this level, and
# by at least this share.
SIGNIFICANCE, LEAST_EXCESS = 1e-3, 0.01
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
        codes = _missing_codes(values)
        values = values[~np.isin(values, codes)]
        median = float(np.quantile(sample_rows(values), 0.5, method="lower"))
        distances = np.abs(sample_rows(values[values != median]) - median)
        if not len(distances):
            return cls(median, 0, median, median, 0, 0, codes)
        reach = REACH * float(np.quantile(np.unique(distances), 0.75, method="lower"))
        low, high = np.clip([values.min(), values.max()], median - reach, median + reach).tolist()
        size = _size(sample_rows(values[values != 0])) if len(distances) >= FEWEST_TO_JUDGE else 0
        return cls(median, reach, low, high, size, float(np.mean(distances > reach)), codes)

    def without_codes(self, values: np.ndarray) -> np.ndarray:
        """New data may bring a code of its own."""
        is_beyond = np.abs(values - self.median) > self.reach
        own = []
        if self.reach and is_beyond.any():
            usual = self.median + np.array([-1, 0, 1]) * self.reach / REACH
            own = _missing_codes(np.append(values[~np.isnan(values)], usual))
        return np.where(np.isin(values, self.codes + own), np.nan, values)

    def clipped(self, values: np.ndarray) -> np.ndarray:
        return values.clip(self.low, self.high)

    def is_unlike(self, values: np.ndarray) -> bool:
        """Whether those are plainly in other units."""
        values = sample_rows(values[~np.isnan(values)])
        if not (self.size and len(values)):
            return False
        varying = np.count_nonzero(values != self.median)
        beyond = np.count_nonzero(np.abs(values - self.median) > self.reach)
        if beyond > (2 * self.beyond + LEAST_EXCESS) * varying:
            chance = scipy.stats.binom.sf(beyond - 1, varying, self.beyond + SIGNIFICANCE / 10)
            if chance < SIGNIFICANCE:
                return True
        # Years and counts of citations drift. Measurements that do so have changed their units.
        measured = values[values != 0]
        if len(measured) < FEWEST_TO_JUDGE or not (measured % 1).any():
            return False
        is_outside = self.clipped(measured) != measured
        return bool(NARROWER * _size(measured) < self.size or is_outside.mean() > MOSTLY)


@dataclass
class NumberEncoder(ColumnEncoder):
    """Standardises each column within its `ValueRange`. A blank counts as the column's mean."""

    kind = "numbers"

    means: dict[str, float]
    scales: dict[str, float]
    ranges: dict[str, list] = field(default_factory=dict)  # checkpoints of format 3 have none

    @classmethod
    def fit(cls, numbers: pd.DataFrame) -> "NumberEncoder | None":
        names = [str(name) for name, cells in numbers.items() if cells.notna().any()]
        root = math.sqrt(len(names))  # each row then has length about 1
        encoder = cls({}, {})
        for name in names:
            values = numbers[name].dropna().to_numpy(float)
            usual = ValueRange.fit(values)
            values = usual.clipped(values[~np.isin(values, usual.codes)])
            encoder.means[name] = float(values.mean())
            deviation = values.std() * _rarity(values, usual.median) if usual.reach else 1
            encoder.scales[name] = root * float(deviation)
            encoder.ranges[name] = list(usual)
        return encoder if names else None

    def lacking(self, attributes: Attributes) -> list[str]:
        return [name for name in self.means if name not in attributes.numbers]

    def is_all_blank(self, attributes: Attributes) -> bool:
        columns = (attributes.numbers.get(name) for name in self.means)
        return all(cells is not None and cells.isna().all() for cells in columns)

    def in_other_units(self, attributes: Attributes) -> list[str]:
        given = [name for name in self.means if name in attributes.numbers]
        return [name for name in given if self._is_unlike(name, attributes.numbers[name])]

    def transform(self, attributes: Attributes, doubts: list[str]) -> np.ndarray:
        scores = np.empty((len(attributes.numbers), len(self.means)), np.float32)
        for place, name in enumerate(self.means):
            values = attributes.numbers[name].to_numpy(float)
            if name in self.ranges:
                usual = ValueRange(*self.ranges[name])
                known = usual.without_codes(values)
                if count := np.isnan(known).sum() - np.isnan(values).sum():
                    doubts.append(outlier_warning(name, count))
                values = usual.clipped(known)
            own, too_far = standardise(values[:, None], self.means[name], self.scales[name])
            scores[:, place] = own[:, 0]
            if too_far.any():
                doubts.append(outlier_warning(name, too_far.sum()))
        if blank := [name for name in self.means if attributes.numbers[name].isna().all()]:
            doubts.append(f"columns that are all blank, read as their mean: {some_names(blank)}")
        return scores

    def _is_unlike(self, name: str, cells: pd.Series) -> bool:
        values = cells.dropna().to_numpy(float)
        if name in self.ranges:
            usual = ValueRange(*self.ranges[name])
            known = usual.without_codes(values)
            # A column of nothing but new "codes" is more likely in other units.
            is_known_code = np.isin(values, usual.codes)
            return usual.is_unlike(values[~is_known_code] if np.isnan(known).all() else known)
        deviation = self.scales[name] / math.sqrt(len(self.means))
        return bool(len(values) and np.median(abs(values - self.means[name])) > WIDER * deviation)


def _size(values: np.ndarray) -> float:
    return float(np.median(np.abs(values)))


def _rarity(values: np.ndarray, median: float) -> float:
    """How much more to shrink a column that varies in too few rows for a model to learn from."""
    enough = min(FEWEST_TO_JUDGE, len(values) // 4)
    return max(1, enough / np.count_nonzero(values != median))


def _missing_codes(values: np.ndarray) -> list[float]:
    """Such as -9999: a few distinct values, with a wide gap between them and all the others."""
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
        scores, too_far = standardise(vectors, np.array(self.mean), self.scale)
        count = too_far.sum()
        if self.reach is not None:
            is_beyond = _lengths(scores) * self.scale > self.reach
            scores[is_beyond] = 0
            count += is_beyond.sum() if self.reach else 0
        if count:
            doubts.append(outlier_warning(self.column, count))
        return scores


def _some_filled(vectors: np.ndarray) -> np.ndarray:
    return sample_rows(vectors[~np.isnan(vectors).all(1)]).astype(float)


def _lengths(rows: np.ndarray) -> np.ndarray:
    """A blank entry adds nothing."""
    known = np.nan_to_num(rows) if np.isnan(rows).any() else rows
    return np.sqrt(np.einsum("ij,ij->i", known, known))
