"""Features for a hypergraph that has none: a truncated SVD of its structure."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import eye_array, vstack

from softdhn.data.dataset import Dataset
from softdhn.nn.hypergraph.matrix import Array
from softdhn.nn.hypergraph.operators import scaled
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.utils.errors import InputError

COMPONENTS = 64


@dataclass(frozen=True)
class StructureEncoder:
    """An SVD has no basis in common with another's, so it serves one structure only."""

    fingerprint: str

    @classmethod
    def fit(cls, dataset: Dataset) -> "StructureEncoder":
        return cls(dataset.structure_fingerprint)

    def transform(self, dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
        if self.fingerprint != dataset.structure_fingerprint:
            raise InputError(
                "this checkpoint's features were derived from the structure it was trained on, "
                f"and that of {dataset.name} differs. Fit again on it, or train with text or "
                "numeric columns"
            )
        return structure_embedding(dataset.hypergraph)


def structure_embedding(hypergraph: Hypergraph) -> tuple[np.ndarray, np.ndarray]:
    """A row per vertex and a row per hyperedge: its direction in the SVD, and its log degree.

    Checkpoints rely on this giving the same numbers for the same hypergraph in every release.
    """
    loops = eye_array(hypergraph.hyperedge_count, dtype=np.float32)
    joined = vstack([hypergraph.incidence, hypergraph.undirected_links + loops], format="csr")
    # Adding the mean degree keeps tiny components from taking all the leading vectors.
    rows, columns = ((sums + sums.mean()) ** -0.5 for sums in (joined.sum(1), joined.sum(0)))
    directions = leading_directions(scaled(joined, rows, columns), COMPONENTS)
    vertices, hyperedges = np.split(directions, [hypergraph.vertex_count])
    return (
        _with_log_degree(vertices, hypergraph.vertex_degrees),
        _with_log_degree(hyperedges, hypergraph.hyperedge_degrees.members),
    )


def leading_directions(matrix: Array, components: int) -> np.ndarray:
    """Each row in the basis of the leading singular vectors, scaled to length 1."""
    from sklearn.preprocessing import normalize  # slow to import
    from sklearn.utils.extmath import randomized_svd

    if not min(matrix.shape):
        return np.zeros((matrix.shape[0], 0), dtype=np.float32)
    left, values, _ = randomized_svd(
        matrix,
        min(components, *matrix.shape),
        n_oversamples=10,
        n_iter=7,
        power_iteration_normalizer="LU",
        random_state=0,
    )
    return normalize(left * values)


def _with_log_degree(directions: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    logs = np.log1p(degrees)
    standardised = (logs - logs.mean()) / (logs.std() or 1) if len(logs) else logs
    return np.column_stack([directions, standardised / 4]).astype(np.float32)
