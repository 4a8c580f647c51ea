"""A network on one hypergraph: its constant inputs, and the batches that give its answers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from softdhn.models.batching import Footprint, Targets, available_on
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.structure import Sampling
from softdhn.nn.networks.base import Network
from softdhn.utils.errors import InputError
from softdhn.utils.process import threads_for

SMALL = 100_000  # memberships and links; below it, memory is not worth measuring
HEADROOM = 2  # scoring is cut into chunks until this many footprints fit
SHARES_AT_ONCE = 2**23
REACH_PROBES = 8  # so few that their batch lacks most of the hypergraph


@contextmanager
def evaluating(module: torch.nn.Module) -> Iterator[None]:
    """Afterwards each part has its own mode again, so one that the user froze stays frozen."""
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, was_training in modes.items():
            part.training = was_training


class Predictor:
    """It follows the network's weights as they change.

    Attributes:
        inputs: The whole hypergraph, with its features and training labels.
        whole: What the network's `precompute` made of them.
    """

    def __init__(self, network: Network, inputs: Batch) -> None:
        self.network, self.inputs = network, inputs
        with threads_for(*inputs.hypergraph.incidence.shape), torch.inference_mode(False):
            self.whole = network.precompute(inputs)
        # A loader that yields the same targets each epoch has their batch found once.
        self._kept: WeakKeyDictionary[Targets, Batch] = WeakKeyDictionary()

    @property
    def device(self) -> torch.device:
        tensors = (*self.network.parameters(), *self.network.buffers(), self.whole.targets)
        return tensors[0].device

    @cached_property
    def footprint(self) -> Footprint:
        hypergraph = self.inputs.hypergraph
        # A network with no reach may rely on always getting the whole, so it gets no probe.
        if hypergraph.incidence.nnz + hypergraph.links.nnz < SMALL or self.network.reach is None:
            return Footprint()
        with torch.inference_mode(False):
            return Footprint.measured(self.network, self.whole, self.device)

    def batch(self, rows: np.ndarray, sampling: Sampling | None = None) -> Batch:
        """Only what the network can see from `rows`."""
        with torch.inference_mode(False):  # it may be kept, and used in training
            return self.whole.around(rows, self.network.reach, sampling)

    def training_batch(self, targets: Targets) -> Batch:
        if targets not in self._kept:
            # A process with no share must still take each step with the others.
            rows = targets.rows if len(targets) else np.arange(1)
            self._kept[targets] = self.batch(rows, targets.sampling)
        return self._kept[targets]

    def scoring_batches(self, targets: Targets) -> Iterator[tuple[Targets, Batch]]:
        """Exact, with no sampling."""
        if targets not in self._kept and len(chunks := self.chunks(targets.rows)) != 1:
            return ((targets.at(c), self.exact_batch(targets.rows[c])) for c in chunks)
        if targets not in self._kept:
            self._kept[targets] = self.exact_batch(targets.rows)
        return iter([(targets, self._kept[targets])])

    def forget_batches(self) -> None:
        self._kept.clear()

    def chunks(self, rows: np.ndarray) -> list[slice]:
        """`rows` at once, or if memory is short in as few chunks as fit."""
        size, room = max(1, SHARES_AT_ONCE // self.whole.known_labels.shape[1]), self._room()
        if self.footprint.on(self.whole) > room:
            size = min(size, len(rows))
            while size > 2 and self.footprint.on(self.exact_batch(rows[:size])) > room:
                size = -(-size // 2)
        return [slice(start, start + size) for start in range(0, len(rows), max(size, 1))]

    def exact_batch(self, rows: np.ndarray) -> Batch:
        # Most of the vertices see nearly everything, which is then cheaper not to copy.
        is_most = 2 * len(rows) > len(self.whole.targets)
        return self.whole.around(rows, None) if is_most else self.batch(rows)

    @torch.no_grad()
    def require_enough_reach(self, rows: np.ndarray) -> None:
        """The logits of a few of `rows` must not change when the network may see further."""
        if (reach := self.network.reach) is None:
            return
        rows = rows[:REACH_PROBES]
        fits_whole = self.footprint.on(self.whole) <= self._room()
        further = None if fits_whole else [*reach, "hyperedges", "links", "members"]
        near, far = self.batch(rows), self.whole.around(rows, further)
        with evaluating(self.network), torch.random.fork_rng(devices=[]):
            pruned, again, wider = (
                self.logits(batch.to(self.device))[batch.targets] for batch in (near, near, far)
            )
        is_random = not pruned.allclose(again)
        if not (is_random or pruned.allclose(wider, rtol=1e-3, atol=1e-3)):
            raise InputError(
                f"{type(self.network).__name__} looks further than its reach, {list(reach)}, so "
                "its results would be wrong. Lengthen the reach, or leave it out"
            )

    def logits(self, batch: Batch) -> Tensor:
        """A row for every vertex of the batch."""
        logits = self.network(batch)
        if logits.shape != batch.known_labels.shape:
            raise InputError(
                f"{type(self.network).__name__} must return vertices × bins logits, "
                f"{tuple(batch.known_labels.shape)}; got {tuple(logits.shape)}"
            )
        return logits

    def training_logits(self, logits: Tensor, rows: np.ndarray) -> Tensor:
        """What the loss is taken of, given the network's logits for those rows."""
        return logits

    def shares_from(self, logits: Tensor, rows: np.ndarray) -> Tensor:
        """The predicted histograms, given the network's logits for those rows."""
        return logits.softmax(1, dtype=torch.float64)

    def target_shares(self, batch: Batch, rows: np.ndarray) -> Tensor:
        return self.shares_from(self.logits(batch)[batch.targets], rows)

    def shares(self, rows: np.ndarray) -> Tensor:
        """The predicted histograms of `rows`, with no dropout and no sampling, on the CPU."""
        return self.answers(rows, self.shares_from)

    @torch.no_grad()
    def answers(self, rows: np.ndarray, read: Callable[[Tensor, np.ndarray], Tensor]) -> Tensor:
        """Like `shares`, with `read` in place of `shares_from`."""
        pieces = [torch.zeros(0, self.whole.known_labels.shape[1], dtype=torch.float64)]
        with evaluating(self.network):
            for chunk in self.chunks(rows):
                batch = self.exact_batch(rows[chunk]).to(self.device)
                pieces.append(read(self.logits(batch)[batch.targets], rows[chunk]).cpu())
        return torch.cat(pieces)

    def _room(self) -> float:
        return available_on(self.device) / HEADROOM if any(self.footprint.rates) else 0
