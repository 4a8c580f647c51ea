"""From a network's logits to predicted histograms, on one hypergraph."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from softdhn.models.batching import Batcher
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.networks.base import Network
from softdhn.utils.errors import InputError

REACH_PROBES = 8  # rows; so few that their batch lacks most of the hypergraph


class Predictor:
    """Predicts for any rows of one hypergraph, with the network's weights as they are then.

    A problem whose histograms are more than the softmax of the logits has a subclass.

    Attributes:
        batcher: Makes the network's batches.
        module: What gives the logits: the network, or a LightningModule around it.
    """

    def __init__(self, network: Network, inputs: Batch, **prepared: object) -> None:
        self.network = network
        self.module: nn.Module = network
        self.batcher = Batcher(network, inputs, **prepared)

    def training_logits(self, logits: Tensor, rows: np.ndarray) -> Tensor:
        """What the loss is taken of, given the logits of those rows."""
        return logits

    def histograms(self, logits: Tensor, rows: np.ndarray) -> Tensor:
        """The predicted histograms, given the logits of those rows."""
        return logits.softmax(1, dtype=torch.float64)

    def predict(self, rows: np.ndarray) -> Tensor:
        """The predicted histograms of `rows`, with no dropout and no sampling, on the CPU."""
        return self._in_chunks(rows, self.histograms)

    def logits(self, rows: np.ndarray) -> Tensor:
        """The logits of `rows`, likewise."""
        return self._in_chunks(rows, lambda logits, _: logits)

    def require_enough_reach(self, rows: np.ndarray) -> None:
        """The logits of a few of `rows` must not change when the network may see further."""
        reach = self.network.reach
        if reach is None:
            return
        rows = rows[:REACH_PROBES]
        whole = self.batcher.whole
        further = None if self.batcher.fits(whole) else [*reach, "hyperedges", "links", "members"]
        near = self.batcher.around(rows)
        far = whole.around(rows, further)
        with torch.random.fork_rng(devices=[]):
            pruned = self._target_logits(self.module, near)
            is_random = not pruned.allclose(self._target_logits(self.module, near))
            wider = self._target_logits(self.module, far)
        if not (is_random or pruned.allclose(wider, rtol=1e-3, atol=1e-3)):
            raise InputError(
                f"{type(self.network).__name__} looks further than its reach, {list(reach)}, so "
                "its results would be wrong. Lengthen the reach, or leave it out"
            )

    def module_changes_logits(self) -> bool:
        """Whether the module predicts anything else than the network alone would."""
        rows = np.arange(len(self.batcher.whole.targets))
        batch = self.batcher.exact(rows[self.batcher.chunks(rows)[0]])
        with torch.random.fork_rng(devices=[]):
            own = self._target_logits(self.module, batch)
            networks = self._target_logits(self.network, batch)
        return not own.allclose(networks, atol=1e-5, equal_nan=True)

    def _in_chunks(self, rows: np.ndarray, read: Callable[[Tensor, np.ndarray], Tensor]) -> Tensor:
        bins = self.batcher.whole.known_labels.shape[1]
        pieces = [torch.zeros(0, bins, dtype=torch.float64)]
        for chunk in self.batcher.chunks(rows):
            logits = self._target_logits(self.module, self.batcher.exact(rows[chunk]))
            with torch.no_grad():
                pieces.append(read(logits, rows[chunk]).cpu())
        return torch.cat(pieces)

    @torch.no_grad()
    def _target_logits(self, module: nn.Module, batch: Batch) -> Tensor:
        batch = self.batcher.moved(batch)
        with evaluating(module):
            return checked_logits(module, batch)[batch.targets]


def checked_logits(module: nn.Module, batch: Batch) -> Tensor:
    """`module(batch)`, which must be a row of logits for every vertex of the batch."""
    logits = module(batch)
    if logits.shape != batch.known_labels.shape:
        raise InputError(
            f"{type(module).__name__} must return vertices × bins logits, "
            f"{tuple(batch.known_labels.shape)}; got {tuple(logits.shape)}"
        )
    return logits.to(batch.dtype)  # autocast may have lowered it


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Evaluation mode. Afterwards each part has its own mode again, so a frozen one stays so."""
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, was_training in modes.items():
            part.training = was_training
