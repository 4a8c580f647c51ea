"""What the encoders have in common: their interface, standardising, and the truncated SVD."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from softdhn.data.attributes import Attributes
from softdhn.nn.hypergraph.matrix import Array

ROWS_AT_ONCE = 2**12  # where the arithmetic is in float64
FARTHEST = 1e4  # scales from the mean; one number beyond it could swamp every prediction
MOST_SAMPLED = 20_000  # rows, for a median
# By convention, and not fitted.
CODE_GAP = 20  # a value so many times as far out as all the others stands for "missing"
WIDER = 10  # new data that is spread so many times as widely is in other units
NARROWER = 6  # and so is new data that is so many times as narrow
FEWEST_TO_JUDGE = 20  # values, for their spread


@dataclass
class ColumnEncoder(ABC):
    """Turns some attributes of the vertices, or of the hyperedges, into a block of features.

    A subclass's `fit` makes one. Its fields are plain values, which a checkpoint keeps.
    """

    kind: ClassVar[str]  # its name in a checkpoint

    @abstractmethod
    def missing_columns(self, attributes: Attributes) -> list[str]:
        """The columns that it needs and that are not there."""

    def is_all_blank(self, attributes: Attributes) -> bool:
        """Whether its columns are there, with nothing in them."""
        return False

    def in_other_units(self, attributes: Attributes) -> list[str]:
        """The columns whose values are plainly not of the kind that it was fitted on."""
        return []

    @abstractmethod
    def transform(self, attributes: Attributes, warnings: list[str]) -> Array:
        """A row of features for each of `attributes`. It appends what the user should know."""

    def state(self) -> dict[str, Any]:
        """Plain values, for a checkpoint."""
        saved = (field.name for field in fields(self) if field.init)
        return {"kind": self.kind} | {name: getattr(self, name) for name in saved}


def standardise(
    values: np.ndarray, means: np.ndarray | float, scales: float
) -> tuple[np.ndarray, np.ndarray]:
    """(values - means) / scales, and how many of each column were too far out.

    Those give 0, as blanks do.
    """
    result = np.empty(values.shape, np.float32)
    too_far = np.zeros(values.shape[1], int)
    for start in range(0, len(result), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        with np.errstate(over="ignore", invalid="ignore"):
            scores = (np.asarray(values[rows], dtype=float) - means) / scales
        sizes = np.abs(scores)
        result[rows] = np.where(sizes <= FARTHEST, scores, 0)
        too_far += (sizes > FARTHEST).sum(0)
    return result, too_far


def outlier_warning(column: str, count: int) -> str:
    return f"values of {column!r} that lie far beyond the others, read as blank: {count:,}"


def sample_rows(rows: np.ndarray) -> np.ndarray:
    """At most `MOST_SAMPLED` of the rows, the same each time."""
    if len(rows) <= MOST_SAMPLED:
        return rows
    return rows[np.random.default_rng(0).integers(len(rows), size=MOST_SAMPLED)]


def leading_directions(
    matrix: Array, components: int, iterations: int | str = "auto", skip: int = 0
) -> np.ndarray:
    """Each row in the basis of the leading singular vectors, scaled to length 1.

    On TF-IDF this is latent semantic analysis.

    Args:
        iterations: Power iterations of the randomised SVD.
        skip: Leading components to leave out. The first of texts is what they all share.
    """
    from sklearn.preprocessing import normalize  # slow to import

    left, values, _ = _truncated_svd(matrix, components, iterations)
    return normalize((left * values)[:, skip:])


def leading_basis(matrix: Array, components: int, iterations: int) -> np.ndarray:
    """The leading right singular vectors as rows, to project other rows on."""
    return _truncated_svd(matrix, components, iterations)[2]


def _truncated_svd(matrix: Array, components: int, iterations: int | str) -> tuple[np.ndarray, ...]:
    from sklearn.utils.extmath import randomized_svd  # slow to import

    return randomized_svd(matrix, components, n_oversamples=10, n_iter=iterations, random_state=0)
