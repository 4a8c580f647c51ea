"""Cutting a hypergraph into batches: some target rows, and all that a network can see from them.

Full batches, mini-batches, a process's share and the chunks of scoring are all made here.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.structure import Sampling
from softdhn.nn.losses.base import weighted_mean_loss
from softdhn.nn.networks.base import Network
from softdhn.utils.process import available_bytes, threads_for

SMALL_HYPERGRAPH = 100_000  # memberships and links; below it, memory is not worth measuring
HEADROOM = 2  # scoring is cut into chunks until this many footprints fit
SHARES_AT_ONCE = 2**23  # rows × bins
PROBE_TARGETS = 50  # of the batch on which a footprint is measured
PROBE_NEIGHBOURS = 5


class Targets(NamedTuple):
    """Labelled rows of the hypergraph that a network sees."""

    rows: np.ndarray  # sorted
    labels: Tensor  # rows × bins, each row summing to 1
    weights: Tensor  # how much each row counts in a loss or a score

    @classmethod
    def from_arrays(
        cls, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
    ) -> "Targets":
        if weights is None:
            weights = np.ones(len(rows))
        return cls(rows, torch.as_tensor(labels).float(), torch.as_tensor(weights).float())

    def at(self, places: np.ndarray | slice) -> "Targets":
        return Targets(self.rows[places], self.labels[places], self.weights[places])

    def mean(self, per_row: Tensor) -> float:
        """The weighted mean of a value for each row."""
        weights = self.weights.double()
        return float(per_row.double() @ weights / weights.sum())


class LabelledBatch:
    """What a loader yields: a network's input, and beside it the labels of its targets.

    It is no dataclass, because Lightning would take one apart to convert its tensors.

    Attributes:
        inputs: The network's argument. It never holds a validation or test label.
        positions: Of the targets among the rows of the network's logits.
        rows: Their numbers in the whole hypergraph.
        labels: Their true histograms.
        weights: How much each counts.
        loss_weight: 1, unless processes share a step: then how much this one counts.
        source: The `Batcher` that made it.
    """

    def __init__(
        self,
        source: "Batcher",
        inputs: Batch,
        positions: Tensor,
        targets: Targets,
        loss_weight: float,
    ) -> None:
        self.source = source
        self.inputs = inputs
        self.positions = positions
        self.rows = targets.rows
        self.labels = targets.labels
        self.weights = targets.weights
        self.loss_weight = loss_weight
        self.has_equal_weights = bool((self.weights == self.weights[:1]).all())
        self._converted: dict[tuple[torch.device, torch.dtype], LabelledBatch] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def mean_loss(self, loss: Callable[[Tensor, Tensor], Tensor], logits: Tensor) -> Tensor:
        """The weighted mean of `loss` between the targets' logits and their labels."""
        if not len(self):  # the gradient must still reach every weight
            return logits.sum()
        weights = None if self.has_equal_weights else self.weights
        return weighted_mean_loss(loss, logits, self.labels, weights)

    def to(
        self, device: torch.device, dtype: torch.dtype = torch.float32, **_: object
    ) -> "LabelledBatch":
        """This batch on `device` and in `dtype`. The copy is kept for the next epoch."""
        if (device, dtype) not in self._converted:
            inputs = self.inputs.to(device, dtype)
            labels = self.labels.to(device, dtype)
            targets = Targets(self.rows, labels, self.weights.to(device, dtype))
            self._converted[device, dtype] = LabelledBatch(
                self.source, inputs, self.positions.to(device), targets, self.loss_weight
            )
        return self._converted[device, dtype]


class Batcher:
    """Makes the batches of one hypergraph for one network.

    Attributes:
        inputs: The whole hypergraph, with its features and training labels.
        whole: What the network's `precompute` made of them. Every batch is a part of it.
    """

    def __init__(self, network: Network, inputs: Batch, **prepared: object) -> None:
        """`prepared` goes to the network's `precompute`."""
        self.network = network
        self.inputs = inputs
        with threads_for(*inputs.hypergraph.incidence.shape), torch.inference_mode(False):
            self.whole = network.precompute(inputs, **prepared)

    def around(self, rows: np.ndarray, sampling: Sampling | None = None) -> Batch:
        """The batch that holds only what the network can see from `rows`."""
        with torch.inference_mode(False):  # it may be kept, and used in training
            return self.whole.around(rows, self.network.reach, sampling)

    def exact(self, rows: np.ndarray) -> Batch:
        """A batch for scoring `rows`, with no sampling."""
        # Most of the vertices see nearly everything, which is then cheaper not to copy.
        if 2 * len(rows) > len(self.whole.targets):
            return self.whole.around(rows, None)
        return self.around(rows)

    def for_training(
        self, targets: Targets, sampling: Sampling | None, loss_weight: float
    ) -> LabelledBatch:
        inputs = self.around(_at_least_one(targets.rows), sampling)
        return LabelledBatch(
            self, inputs, inputs.targets[: len(targets.rows)], targets, loss_weight
        )

    def for_penalised_training(self, targets: Targets, loss_weight: float) -> LabelledBatch:
        """A batch with every vertex's logits, which the smoothness penalty needs."""
        return LabelledBatch(self, self.whole, torch.from_numpy(targets.rows), targets, loss_weight)

    def for_scoring(self, targets: Targets) -> LabelledBatch:
        inputs = self.exact(_at_least_one(targets.rows))
        return LabelledBatch(
            self, inputs, inputs.targets[: len(targets.rows)], targets, loss_weight=1
        )

    def chunks(self, rows: np.ndarray) -> list[slice]:
        """`rows` at once, or if memory is short, in as few chunks as fit."""
        size = max(1, SHARES_AT_ONCE // self.whole.known_labels.shape[1])
        if not self.fits(self.whole):
            size = max(1, min(size, len(rows)))
            while size > 2 and not self.fits(self.exact(rows[:size])):
                size = math.ceil(size / 2)
        return [slice(start, start + size) for start in range(0, len(rows), size)]

    def fits(self, batch: Batch) -> bool:
        """Whether the network has room to spare on that batch."""
        needed = self.footprint.on(batch)
        return not needed or HEADROOM * needed <= available_on(self.device)

    def moved(self, batch: Batch) -> Batch:
        """`batch` on the network's device, and in its precision."""
        return batch.to(self.device, self._any_weight().dtype)

    @property
    def device(self) -> torch.device:
        return self._any_weight().device

    @cached_property
    def footprint(self) -> "Footprint":
        hypergraph = self.inputs.hypergraph
        is_small = hypergraph.incidence.nnz + hypergraph.links.nnz < SMALL_HYPERGRAPH
        # A network with no reach may rely on always getting the whole, so it gets no probe.
        if is_small or self.network.reach is None:
            return Footprint()
        with torch.inference_mode(False):
            return Footprint.from_probe(self.network, self.moved(self.probe()))

    def probe(self) -> Batch:
        """A small batch with some of everything, all of whose vertices are targets."""
        last = len(self.whole.targets) - 1
        targets = np.unique(np.linspace(0, last, PROBE_TARGETS, dtype=int))
        reach = ("hyperedges", "links", "members")
        probe = self.whole.around(targets, reach, Sampling(PROBE_NEIGHBOURS, seed=0))
        return probe.replace(targets=torch.arange(probe.hypergraph.vertex_count))

    def _any_weight(self) -> Tensor:
        """A tensor that has the network's device and precision."""
        tensors = (*self.network.parameters(), *self.network.buffers(), self.whole.known_labels)
        return next(tensor for tensor in tensors if tensor.is_floating_point())


@dataclass(frozen=True)
class Footprint:
    """The bytes that a network keeps for backpropagation, per vertex, hyperedge and membership."""

    rates: tuple[float, ...] = (0, 0, 0)

    @classmethod
    def from_probe(cls, network: Network, probe: Batch) -> "Footprint":
        """Measures it on a small batch."""
        kept: dict[int, Tensor] = {}  # by address, as several may be views of one

        def note(tensor: Tensor) -> Tensor:
            if tensor.layout == torch.strided and tensor.ndim and tensor.grad_fn:
                kept[tensor.untyped_storage().data_ptr()] = tensor
            return tensor

        # The buffers are copies, or a layer such as BatchNorm would learn from the probe.
        buffers = {name: buffer.clone() for name, buffer in network.named_buffers()}
        watching = torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor)
        with torch.random.fork_rng(devices=[]), torch.enable_grad(), watching:
            torch.func.functional_call(network, buffers, (probe,))

        counts = _counts(probe)
        rates = [0.0] * len(counts)
        for tensor in kept.values():
            if len(tensor) and len(tensor) in counts:
                rates[counts.index(len(tensor))] += tensor.nbytes / len(tensor)
        return cls(tuple(rates))

    def on(self, batch: Batch) -> float:
        """The least that the batch needs. It leaves out the features, and whatever is freed."""
        return float(np.dot(self.rates, _counts(batch)))


def available_on(device: torch.device) -> int:
    """The bytes of memory that are free there."""
    if device.type != "cuda":
        return available_bytes()
    # The driver counts PyTorch's own cache as used, though PyTorch will use it again.
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached


def _counts(batch: Batch) -> tuple[int, int, int]:
    """Its vertices, hyperedges and memberships."""
    incidence = batch.hypergraph.incidence
    return *incidence.shape, incidence.nnz


def _at_least_one(rows: np.ndarray) -> np.ndarray:
    """A process with no targets of its own must still take each step with the others."""
    return rows if len(rows) else np.arange(1)
