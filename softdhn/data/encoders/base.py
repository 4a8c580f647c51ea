"""What the encoders of a table's columns have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from softdhn.data.attributes import Attributes
from softdhn.hypergraph.matrix import Array

ROWS_AT_ONCE = 2**12  # where the arithmetic is in float64


@dataclass
class ColumnEncoder(ABC):
    """Turns some attributes of the vertices, or of the hyperedges, into a block of features.

    A subclass's `fit` makes one. Its fields are plain values, which a checkpoint keeps.
    """

    kind: ClassVar[str]  # its name in a checkpoint

    @abstractmethod
    def lacking(self, attributes: Attributes) -> list[str]:
        """The columns that it needs and that are not there."""

    @abstractmethod
    def transform(self, attributes: Attributes) -> Array:
        """A row of features for each row of `attributes`."""

    def state(self) -> dict[str, Any]:
        saved = (field.name for field in fields(self) if field.init)
        return {"kind": self.kind} | {name: getattr(self, name) for name in saved}


def standardised(
    values: np.ndarray | pd.DataFrame, means: np.ndarray, scales: np.ndarray | float
) -> np.ndarray:
    """(values - means) / scales, with 0 for a blank."""
    result = np.empty(values.shape, np.float32)
    for start in range(0, len(result), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        scores = (np.asarray(values[rows], dtype=float) - means) / scales
        result[rows] = np.where(np.isnan(scores), 0, scores)
    return result
