"""The LightningDataModule: one split of one dataset, as the batches that a network needs."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning import LightningDataModule

from softdhn.config.settings import Settings
from softdhn.data.encoders.features import Features
from softdhn.data.splits import Split
from softdhn.hypergraph.batch import Batch
from softdhn.hypergraph.sampling import Sampling
from softdhn.hypergraph.structure import Hypergraph
from softdhn.memory import require_memory
from softdhn.networks.base import Network
from softdhn.training.footprint import Footprint, available_on
from softdhn.training.module import Example

SMALL = 100_000  # memberships and links; below it, memory is not worth measuring
HEADROOM = 2  # scoring is cut into chunks until this many footprints fit


def whole_batch(hypergraph: Hypergraph, features: Features, known_labels: np.ndarray) -> Batch:
    everyone = torch.arange(hypergraph.vertex_count)
    known = torch.from_numpy(known_labels)
    return Batch(hypergraph, features.vertices, features.hyperedges, known, everyone)


class Process(NamedTuple):
    """One of the processes that share a run."""

    rank: int = 0
    total: int = 1
    device: torch.device = torch.device("cpu")

    def share(self, vertices: np.ndarray) -> np.ndarray:
        """Never padded, so no vertex counts twice."""
        return np.array_split(vertices, self.total)[self.rank]


class Examples:
    """A loader that makes each example when it is due, and keeps it if it is the only one."""

    def __init__(self, make: Callable[[int], Any], count: int, keep: bool = True) -> None:
        self._make, self._count = cache(make) if keep and count == 1 else make, count

    def __iter__(self) -> Iterator[Any]:
        return map(self._make, range(self._count))

    def __len__(self) -> int:
        return self._count


class HypergraphDataModule(LightningDataModule):
    """Each batch holds only what the network can see from its targets."""

    def __init__(
        self,
        whole: Batch,
        labels: np.ndarray,
        split: Split,
        network: Network,
        settings: Settings,
        process: Process,
    ) -> None:
        super().__init__()
        self.whole, self._labels = network.precompute(whole), torch.from_numpy(labels)
        self._split, self._network, self._settings = split, network, settings
        self._process = process
        is_small = whole.hypergraph.incidence.nnz + whole.hypergraph.links.nnz < SMALL
        # A network with no reach may rely on always getting the whole, so it gets no probe.
        probed = not is_small and network.reach is not None
        self._footprint = Footprint.measured(network, self.whole) if probed else Footprint()

    def train_dataloader(self) -> Examples:
        data, train = self._settings.data, self._split.train
        steps = math.ceil(len(train) / (data.batch_size or len(train)))

        @lru_cache(maxsize=1)
        def dealt(epoch: int) -> tuple[list[np.ndarray], int]:
            """Each step's targets, and the first step's seed for sampling."""
            random = np.random.RandomState([self._settings.seed, epoch])
            return np.array_split(random.permutation(train), steps), random.randint(2**31)

        def example(step: int) -> Example:
            batches, seed = dealt(self.trainer.current_epoch if self.trainer else 0)
            targets = batches[step]
            own = self._process.share(np.sort(targets))
            if self._settings.model.smoothness:  # the penalty makes every vertex a target
                made = Example(self.whole, torch.from_numpy(own), self._labels[own])
            else:
                sampling = Sampling(data.neighbours, seed + step) if data.neighbours else None
                made = self._example(own, self._network.reach, sampling)
            if not step:
                self._require_room_for(made.batch)
            # DDP averages over processes, and the loss is a mean over vertices.
            return made._replace(weight=len(own) * self._process.total / len(targets))

        return Examples(example, steps, keep=not data.neighbours)

    def val_dataloader(self) -> Examples:
        return self._validation

    def scoring(self, vertices: np.ndarray) -> Examples:
        """Exact, with no sampling: at once, or if memory is short in as few chunks as fit."""
        if np.array_equal(vertices, self._split.val):
            return self._validation
        return self._chunked(vertices)

    @cached_property
    def _validation(self) -> Examples:
        return self._chunked(self._split.val)

    def _chunked(self, vertices: np.ndarray) -> Examples:
        own, count = self._process.share(vertices), 1

        def example(chunk: int) -> Example:
            targets = np.array_split(own, count)[chunk]
            # Most of the vertices see nearly everything, which is then cheaper not to copy.
            is_most = 2 * len(targets) > len(self._labels)
            return self._example(targets, None if is_most else self._network.reach)

        if not len(vertices):
            return Examples(example, 0)
        room = available_on(self._process.device) / HEADROOM
        if self._footprint.on(self.whole) > room:
            while 2 * count <= len(own) and self._footprint.on(example(0).batch) > room:
                count *= 2
        return Examples(example, count)

    def _example(
        self, targets: np.ndarray, reach: Sequence[str] | None, sampling: Sampling | None = None
    ) -> Example:
        # A process with no share must still take each step with the others.
        batch = self.whole.around(targets if len(targets) else np.arange(1), reach, sampling)
        return Example(batch, batch.targets[: len(targets)], self._labels[targets])

    def _require_room_for(self, batch: Batch) -> None:
        data = self._settings.data
        if self._settings.model.smoothness:
            advice = "The smoothness penalty needs the whole hypergraph: try --model.smoothness 0"
        elif data.batch_size and data.neighbours:
            advice = "Lower --data.batch_size or --data.neighbours"
        else:
            advice = "Try --data.batch_size 1024 --data.neighbours 10"
        if needed := self._footprint.on(batch):
            require_memory(needed, "a training step", advice, available_on(self._process.device))
