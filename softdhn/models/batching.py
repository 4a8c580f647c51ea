"""The rows that a network is asked for, and the labels that its answers are compared with."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.structure import Sampling
from softdhn.nn.networks.base import Network
from softdhn.utils.process import available_bytes


class Labels(NamedTuple):
    """Histograms, and how much each counts in a loss or a score."""

    values: Tensor  # rows × bins, each row summing to 1
    weights: Tensor

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray | None = None) -> "Labels":
        weights = np.ones(len(values)) if weights is None else weights
        return cls(torch.as_tensor(values).float(), torch.as_tensor(weights).float())

    def at(self, places: np.ndarray | slice) -> "Labels":
        return Labels(self.values[places], self.weights[places])

    def to(self, device: torch.device) -> "Labels":
        return Labels(self.values.to(device), self.weights.to(device))

    def mean(self, per_row: Tensor) -> float:
        return float(per_row.double() @ self.weights.double() / self.weights.double().sum())


@dataclass(frozen=True, eq=False)
class Targets:
    """What a loader yields. Labels travel beside a network's batch, never in it."""

    rows: np.ndarray  # sorted vertex numbers in the hypergraph that the network sees
    labels: Labels
    sampling: Sampling | None = None
    weight: float = 1.0  # of their loss, among the processes that share a step

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, places: np.ndarray | slice) -> "Targets":
        return Targets(self.rows[places], self.labels.at(places))


PROBE_TARGETS, PROBE_NEIGHBOURS = 50, 5


@dataclass(frozen=True)
class Footprint:
    """The bytes kept for the backward pass, per vertex, per hyperedge and per membership."""

    rates: tuple[float, ...] = (0, 0, 0)

    @classmethod
    def measured(cls, network: Network, whole: Batch, device: torch.device) -> "Footprint":
        targets = np.unique(np.linspace(0, len(whole.targets) - 1, PROBE_TARGETS, dtype=int))
        reach = ("hyperedges", "links", "members")
        probe = whole.around(targets, reach, Sampling(PROBE_NEIGHBOURS, seed=0))
        probe = probe.replace(targets=torch.arange(probe.hypergraph.vertex_count))
        probe, sizes, kept = probe.to(device), _sizes(probe), {}

        def note(tensor: Tensor) -> Tensor:
            if tensor.layout == torch.strided and tensor.ndim and tensor.grad_fn:
                kept[tensor.untyped_storage().data_ptr()] = tensor
            return tensor

        # The buffers are copies, or a layer such as BatchNorm would learn from the probe.
        buffers = {name: buffer.clone() for name, buffer in network.named_buffers()}
        watching = torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor)
        with torch.random.fork_rng(devices=[]), torch.enable_grad(), watching:
            torch.func.functional_call(network, buffers, (probe,))
        rates = [0.0] * len(sizes)
        for tensor in kept.values():
            if len(tensor) and len(tensor) in sizes:
                rates[sizes.index(len(tensor))] += tensor.nbytes / len(tensor)
        return cls(tuple(rates))

    def on(self, batch: Batch) -> float:
        """A lower bound: it leaves out the features, and whatever is freed along the way."""
        return float(np.dot(self.rates, _sizes(batch)))


def available_on(device: torch.device) -> int:
    if device.type != "cuda":
        return available_bytes()
    # The driver counts PyTorch's own cache as used, though PyTorch will use it again.
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached


def _sizes(batch: Batch) -> tuple[int, int, int]:
    return *batch.hypergraph.incidence.shape, batch.hypergraph.incidence.nnz
