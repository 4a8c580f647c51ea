"""A vertex's histogram is the mean over its hyperedges: partly known, and partly inferred."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from softdhn.data.dataset import Dataset
from softdhn.nn.hypergraph.operators import mean_over_hyperedges, relative_weights, scaled

FITTING_STEPS = 20  # of iterative proportional fitting (Deming and Stephan 1940)


@dataclass(frozen=True)
class Mixing:
    """Histograms = `exact` + `unknown` @ the hyperedges' shares, with the prior as one more row.

    Attributes:
        exact: Vertices × bins: what the training topics, or a row of the labels table, add.
        unknown: Vertices × (hyperedges + 1). A vertex in no hyperedge has only the last entry.
        known_counts: How many training hyperedges each vertex has.
        is_weighted: Whether the entries of one row of `unknown` may differ.
    """

    exact: csr_array
    unknown: csr_array
    known_counts: np.ndarray
    is_weighted: bool = False

    @classmethod
    def from_split(cls, dataset: Dataset, train: np.ndarray, labelled: np.ndarray) -> "Mixing":
        degrees = dataset.hypergraph.vertex_degrees
        is_known = np.bincount(train, minlength=len(dataset.hyperedges)).astype(np.float32)
        is_open = 1 - np.bincount(labelled, minlength=len(degrees)).astype(np.float32)
        means = scaled(mean_over_hyperedges(dataset.hypergraph), rows=is_open)
        alone = csr_array((is_open * (degrees == 0))[:, None])
        unknown = hstack([scaled(means, columns=1 - is_known), alone], format="csr")
        unknown.eliminate_zeros()
        exact = means @ scaled(dataset.hyperedge_topics, rows=is_known)
        if len(labelled):
            exact = exact + scaled(csr_array(dataset.labels), rows=1 - is_open)
        known_counts = dataset.hypergraph.incidence @ is_known
        return cls(exact, unknown, known_counts, dataset.hypergraph.weights is not None)

    def histograms(self, shares: np.ndarray, vertices: np.ndarray) -> np.ndarray:
        sums = (self.exact[vertices] + self.unknown[vertices] @ shares).astype(float)
        return sums / sums.sum(1, keepdims=True).clip(min=1e-12)  # 0 where nothing is inferred

    def baseline(self, prior: np.ndarray, vertices: np.ndarray) -> np.ndarray:
        """The vertices' histograms if every unknown hyperedge had the prior."""
        return self.exact[vertices] + np.outer(self.unknown[vertices].sum(1), prior)

    def part_names(self) -> np.ndarray:
        """For each vertex, how much of its histogram is known."""
        is_open = np.diff(self.unknown.indptr) > 0
        has_some = self.known_counts > 0
        return np.where(is_open, np.where(has_some, "partial", "inferred"), "known").astype(object)


def agree_with_labels_(
    shares: np.ndarray, dataset: Dataset, train: np.ndarray, labelled: np.ndarray
) -> None:
    """Rescales unknown hyperedges to the labels of their members."""
    means = mean_over_hyperedges(dataset.hypergraph)[labelled]
    left = (dataset.labels[labelled] - means[:, train] @ dataset.hyperedge_topics[train]).clip(0)
    touched = np.setdiff1d(means.indices, train)
    means = means[:, touched]
    # A label says little of a hyperedge that weighs little in it.
    members = relative_weights(dataset.hypergraph)[labelled][:, touched].T
    members = scaled(members, rows=1 / members.sum(1).clip(min=1))
    for _ in range(FITTING_STEPS):
        wanted = np.log((left + 1e-3) / (means @ shares[touched] + 1e-3))
        rescaled = shares[touched] * np.exp(members @ wanted)
        shares[touched] = rescaled / rescaled.sum(1, keepdims=True)
