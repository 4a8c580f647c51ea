"""Numeric columns as features."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from softdhn.data.attributes import Attributes
from softdhn.data.encoders.base import ColumnEncoder, far_out, standardised
from softdhn.data.notes import some_names


@dataclass
class NumberEncoder(ColumnEncoder):
    """Standardises each column. A blank cell counts as the column's mean."""

    kind = "numbers"

    means: dict[str, float]
    scales: dict[str, float]

    @classmethod
    def fit(cls, numbers: pd.DataFrame) -> "NumberEncoder | None":
        columns = {str(name): cells for name, cells in numbers.items() if cells.notna().any()}
        if not columns:
            return None
        root = math.sqrt(len(columns))  # each row then has length about 1
        return cls(
            means={name: float(cells.mean()) for name, cells in columns.items()},
            scales={name: root * _deviation(cells) for name, cells in columns.items()},
        )

    def lacking(self, attributes: Attributes) -> list[str]:
        return [name for name in self.means if name not in attributes.numbers]

    def transform(self, attributes: Attributes, doubts: list[str]) -> np.ndarray:
        numbers = attributes.numbers[list(self.means)]
        means = np.array(list(self.means.values()))
        scales = np.array([self.scales[name] for name in self.means])
        scores, too_far = standardised(numbers, means, scales)
        doubts += [far_out(*each) for each in zip(self.means, too_far, strict=True) if each[1]]
        if blank := [name for name in self.means if numbers[name].isna().all()]:
            doubts.append(f"the model reads columns that are all blank: {some_names(blank)}")
        return scores


def _deviation(cells: pd.Series) -> float:
    return float(cells.std(ddof=0)) if cells.max() > cells.min() else 1
