"""The LightningDataModule that holds links out."""

import torch

from softdhn.learning.links import LinkProblem
from softdhn.tasks.datamodule import Loader, SplitDataModule


class LinkDataModule(SplitDataModule):
    """Its loaders yield 2 × pairs of hyperedges: linked ones, and for scoring unlinked ones too."""

    problem: LinkProblem

    def train_dataloader(self) -> Loader:
        return Loader(self, lambda _: torch.from_numpy(self.problem.split.train), 1)

    def scoring(self, part: str) -> Loader:
        pairs, count = getattr(self.problem.split, part), min(self.problem.sizes[part], 1)
        return Loader(self, lambda _: tuple(map(torch.from_numpy, pairs)), count)
