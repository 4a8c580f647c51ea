"""The LightningDataModule: one split of one dataset, as the batches that a network needs."""

from collections.abc import Iterator

import numpy as np
import torch
from lightning import LightningDataModule

from softdhn.data.features import Features
from softdhn.data.splits import Split
from softdhn.hypergraph.batch import Batch
from softdhn.hypergraph.structure import Hypergraph
from softdhn.networks.base import Network
from softdhn.training.module import Example


def whole_batch(hypergraph: Hypergraph, features: Features, known_labels: np.ndarray) -> Batch:
    everyone = torch.arange(hypergraph.vertex_count)
    known = torch.from_numpy(known_labels)
    return Batch(hypergraph, features.vertices, features.hyperedges, known, everyone)


class Examples:
    """A loader of ready batches. Lightning would take a list for several loaders."""

    def __init__(self, *examples: Example) -> None:
        self._examples = examples

    def __iter__(self) -> Iterator[Example]:
        return iter(self._examples)

    def __len__(self) -> int:
        return len(self._examples)


class HypergraphDataModule(LightningDataModule):
    """Each batch holds only what the network can see from its targets.

    Args:
        trains_on_whole: For a loss that covers every vertex, such as the smoothness penalty.
    """

    def __init__(
        self,
        whole: Batch,
        labels: np.ndarray,
        split: Split,
        network: Network,
        trains_on_whole: bool,
    ) -> None:
        super().__init__()
        self.split = split
        self._whole, self._labels = network.precompute(whole), torch.from_numpy(labels)
        self._reach, self._trains_on_whole = network.reach, trains_on_whole
        self._validation: Examples | None = None

    def train_dataloader(self) -> Examples:
        if self._trains_on_whole:
            return Examples((self._whole, self._labels[self.split.train]))
        return self._examples(self.split.train)

    def val_dataloader(self) -> Examples:
        if self._validation is None:
            self._validation = self._examples(self.split.val)
        return self._validation

    def test_dataloader(self) -> Examples:
        return self._examples(self.split.test)

    def predict_dataloader(self) -> Examples:
        return Examples((self._whole, torch.empty(0)))

    def transfer_batch_to_device(self, example: Example, device: torch.device, _: int) -> Example:
        return example[0].to(device), example[1].to(device)

    def _examples(self, targets: np.ndarray) -> Examples:
        if not len(targets):
            return Examples()
        batch = self._whole.around(targets, self._reach)
        return Examples((batch, self._labels[targets]))
