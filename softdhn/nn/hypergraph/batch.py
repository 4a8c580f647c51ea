"""What a network is given: target vertices, and the subgraph that they can see."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from softdhn.nn.hypergraph import operators
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.operators import Direction
from softdhn.nn.hypergraph.structure import Hypergraph, Sampling

T = TypeVar("T")

_OPERATORS: WeakKeyDictionary[Hypergraph, dict[Hashable, Matrix]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Batch:
    """A network returns one row of logits per vertex here; only the targets' rows are used.

    Attributes:
        vertex_features: Vertices × features. Multiply it as `batch.vertex_features @ weight`.
        hyperedge_features: Hyperedges × features, likewise.
        known_labels: Vertices × bins: the training labels, and zeros for every other vertex.
        targets: The positions of the target vertices among the vertices here.
    """

    hypergraph: Hypergraph
    vertex_features: Matrix
    hyperedge_features: Matrix
    known_labels: Tensor
    targets: Tensor
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def device(self) -> torch.device:
        return self.targets.device

    def mean_over_hyperedges(self, hyperedge_values: Tensor) -> Tensor:
        """For each vertex, the mean over its hyperedges."""
        return self.operator(operators.mean_over_hyperedges) @ hyperedge_values

    def mean_over_members(self, vertex_values: Tensor) -> Tensor:
        """For each hyperedge, the mean over its members."""
        return self.operator(operators.mean_over_members) @ vertex_values

    def along_links(self, hyperedge_values: Tensor, direction: Direction = "both") -> Tensor:
        """One step of graph convolution over the links."""
        return self.operator(operators.along_links, direction) @ hyperedge_values

    def memberships(self) -> tuple[Tensor, Tensor]:
        """The vertex and the hyperedge of each membership, ordered by hyperedge, then vertex."""
        return self.memo(_memberships)

    def operator(self, build: Callable[..., csr_array], *options: Hashable) -> Matrix:
        """`build(hypergraph, *options)`, built once per hypergraph."""
        built = _OPERATORS.setdefault(self.hypergraph, {})
        if (key := (build, *options)) not in built:
            built[key] = Matrix(build(self.hypergraph, *options))
        return built[key]

    def memo(self, compute: Callable[..., T], *options: Hashable) -> T:
        """`compute(batch, *options)`, computed once per batch."""
        key = (compute, *options)
        if key not in self._memo:
            with torch.inference_mode(False), torch.no_grad():
                self._memo[key] = compute(self, *options)
        return self._memo[key]

    def around(
        self, targets: np.ndarray, reach: Sequence[str] | None, sampling: Sampling | None = None
    ) -> "Batch":
        """The batch for `targets`, holding what `reach` meets, or everything if it is None."""
        if reach is None:
            return replace(self, targets=torch.from_numpy(targets))
        seen = self.hypergraph.seen_from(targets, reach, sampling)
        return Batch(
            seen.hypergraph,
            self.vertex_features.rows(seen.vertices),
            self.hyperedge_features.rows(seen.hyperedges),
            self.known_labels[seen.vertices],
            torch.from_numpy(np.searchsorted(seen.vertices, targets)),
        )

    def to(self, device: torch.device, **_: object) -> "Batch":
        return self if device == self.device else self.memo(_moved, device)


def _memberships(batch: Batch) -> tuple[Tensor, Tensor]:
    pairs = batch.hypergraph.members.tocoo()
    vertices, hyperedges = torch.from_numpy(np.stack([pairs.col, pairs.row])).long()
    return vertices.to(batch.device), hyperedges.to(batch.device)


def _moved(batch: Batch, device: torch.device) -> Batch:
    known_labels, targets = batch.known_labels.to(device), batch.targets.to(device)
    return replace(batch, known_labels=known_labels, targets=targets)
