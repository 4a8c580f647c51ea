"""What a network is given: target vertices, and the subgraph that they can see."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from softdhn.nn.hypergraph import operators
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.hypergraph.operators import Direction
from softdhn.nn.hypergraph.structure import Hypergraph, Sampling

T = TypeVar("T")


# Not a dataclass: under `64-true`, Lightning would copy one field by field at every step.
class Batch:
    """A hypergraph with its features, and the vertices in it whose logits are wanted.

    A network returns one row of logits per vertex here, and only the targets' rows are used. A
    batch is never changed, so whatever is derived from it is computed once.

    Attributes:
        vertex_features: Vertices × features. Multiply it as `batch.vertex_features @ weight`.
        hyperedge_features: Hyperedges × features, likewise.
        known_labels: Vertices × bins: the training labels, and zeros for every other vertex.
        targets: The positions of the target vertices among the vertices here.
    """

    def __init__(
        self,
        hypergraph: Hypergraph,
        vertex_features: Matrix,
        hyperedge_features: Matrix,
        known_labels: Tensor,
        targets: Tensor,
    ) -> None:
        self.hypergraph = hypergraph
        self.vertex_features = vertex_features
        self.hyperedge_features = hyperedge_features
        self.known_labels = known_labels
        self.targets = targets
        self._memo: dict[Hashable, Any] = {}

    @property
    def device(self) -> torch.device:
        return self.targets.device

    @property
    def dtype(self) -> torch.dtype:
        return self.known_labels.dtype

    def replace(self, **changes: Any) -> "Batch":
        """A batch like this one, with some of the constructor's arguments changed."""
        arguments = {name: value for name, value in vars(self).items() if name != "_memo"}
        return Batch(**arguments | changes)

    def to(
        self,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
        **_: object,
    ) -> "Batch":
        """This batch on `device`, with its features and labels in `dtype`. The result is kept."""
        device = self.device if device is None else torch.device(device)
        dtype = dtype or self.dtype
        if device == self.device and dtype == self.dtype:
            return self
        return self.memo(_converted, device, dtype)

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

    def membership_weights(self) -> Tensor:
        """The entry of I for each of `memberships()`."""
        return self.memo(_membership_weights)

    def membership_shares(self) -> Tensor:
        """How much each of `memberships()` counts for its vertex. A vertex's add up to 1."""
        return self.memo(_membership_shares)

    def hyperedge_weights(self) -> Tensor:
        """The diagonal of W."""
        return self.memo(_hyperedge_weights)

    def links(self) -> tuple[Tensor, Tensor]:
        """The source and the target of each link."""
        return self.memo(_links)

    def link_weights(self) -> Tensor:
        """The weight of each of `links()`."""
        return self.memo(_link_weights)

    def tensor(self, values: np.ndarray) -> Tensor:
        """Those numbers on this batch's device, and in its precision."""
        return torch.from_numpy(values).to(self.device, self.dtype)

    def operator(self, build: Callable[..., csr_array], *options: Hashable) -> Matrix:
        """`build(hypergraph, *options)`, built once per hypergraph."""
        return operators.shared_operator(self.hypergraph, build, *options)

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
            return self.replace(targets=torch.from_numpy(targets))
        seen = self.hypergraph.seen_from(targets, reach, sampling)
        return Batch(
            seen.hypergraph,
            self.vertex_features.rows(seen.vertices),
            self.hyperedge_features.rows(seen.hyperedges),
            self.known_labels[seen.vertices],
            torch.from_numpy(np.searchsorted(seen.vertices, targets)),
        )


def _memberships(batch: Batch) -> tuple[Tensor, Tensor]:
    hyperedges, vertices = _places(batch, batch.hypergraph.members)
    return vertices, hyperedges


def _links(batch: Batch) -> tuple[Tensor, Tensor]:
    return _places(batch, batch.hypergraph.links)


def _places(batch: Batch, matrix: csr_array) -> tuple[Tensor, Tensor]:
    rows, columns = torch.from_numpy(np.stack(matrix.tocoo().coords)).long().to(batch.device)
    return rows, columns


def _membership_weights(batch: Batch) -> Tensor:
    return batch.tensor(batch.hypergraph.weighted.members.data)


def _membership_shares(batch: Batch) -> Tensor:
    means = operators.mean_over_hyperedges(batch.hypergraph)
    # A sample's add up to 1 only on average.
    shares = operators.scaled(means, rows=operators.degree_power(means.sum(1), -1))
    return batch.tensor(shares.T.tocsr().data)


def _hyperedge_weights(batch: Batch) -> Tensor:
    return batch.tensor(batch.hypergraph.hyperedge_weights_or_ones())


def _link_weights(batch: Batch) -> Tensor:
    return batch.tensor(batch.hypergraph.weighted.links.data)


def _converted(batch: Batch, device: torch.device, dtype: torch.dtype) -> Batch:
    """A `Matrix` needs no moving: it goes to the device of whatever it multiplies."""
    return Batch(
        batch.hypergraph,
        batch.vertex_features.to(dtype),
        batch.hyperedge_features.to(dtype),
        batch.known_labels.to(device, dtype),
        batch.targets.to(device),
    )
