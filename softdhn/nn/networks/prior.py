"""The baseline that knows nothing of a vertex."""

import numpy as np
import torch
from torch import Tensor

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.networks.base import Network, Sizes


def class_prior(labels: np.ndarray, ordered: bool) -> np.ndarray:
    """The best constant guess: the mean, or for W₁ on a line the median of the cumulative sums."""
    if not ordered:
        return labels.mean(0, dtype=float)
    medians = np.median(labels.cumsum(1, dtype=float), axis=0)
    return np.diff(medians, prepend=0)


class Prior(Network):
    """The class prior of the training labels, for every vertex."""

    name = "prior"
    reach = ()
    shares: Tensor

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.ordered = sizes.ordered
        self.register_buffer("shares", torch.zeros(sizes.bins))

    def precompute(self, whole: Batch) -> Batch:
        labels = whole.known_labels[whole.known_labels.any(1)]
        if len(labels):  # otherwise a checkpoint is about to fill it
            self.shares.copy_(torch.from_numpy(class_prior(labels.numpy(), self.ordered)))
        return whole

    def forward(self, batch: Batch) -> Tensor:
        return self.shares.clamp(min=1e-30).log().expand_as(batch.known_labels)
