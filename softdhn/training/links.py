"""The LightningModule that predicts links, and the LightningDataModule that holds them out."""

import torch
from torch import Tensor
from torchmetrics import MetricCollection

from softdhn.models.problems.links import LinkProblem
from softdhn.nn.metrics import AUC, AveragePrecision
from softdhn.nn.networks.autoencoder import Autoencoder
from softdhn.training.network_module import NetworkModule
from softdhn.training.split_datamodule import Loader, SplitDataModule
from softdhn.utils.errors import InputError


class LinkModule(NetworkModule):
    """An autoencoder, scored by how well it ranks held-out links above unlinked pairs."""

    network: Autoencoder

    def __init__(self) -> None:
        super().__init__()
        self.metrics = MetricCollection({"auc": AUC(), "average_precision": AveragePrecision()})

    def setup(self, stage: str) -> None:
        if self.trainer.world_size > 1:
            raise InputError("a method that predicts links trains in one process")
        super().setup(stage)
        if stage != "fit":
            self.problem.require_same_split(self.network, "be scored on links it may have seen")

    def training_step(self, present: Tensor, step: int) -> dict[str, Tensor]:
        whole, present = self.predictor.whole.to(self.device), present.to(self.device)
        # Links are rare, so a pair drawn at random nearly always lacks one.
        absent = torch.randint_like(present, whole.hypergraph.hyperedge_count)
        return self.step_result(self.network.loss(whole, present, absent), step)

    def validation_step(self, pairs: tuple[Tensor, Tensor], _: int) -> None:
        self._score("val", *pairs)

    def test_step(self, pairs: tuple[Tensor, Tensor], _: int) -> None:
        self._score("test", *pairs)

    def _score(self, part: str, present: Tensor, absent: Tensor) -> None:
        codes = self.network(self.predictor.whole.to(self.device))
        logits = codes[torch.cat([present, absent], 1)].prod(0).sum(1).nan_to_num().double()
        is_link = torch.arange(len(logits), device=self.device) < present.shape[1]
        # Only their order counts, and the sigmoid that torchmetrics applies would tie large ones.
        self.metrics.update((1 + torch.nn.functional.softsign(logits)) / 2, is_link)
        self.conclude(part, self.metrics)
        self.report(self.scores)


class LinkDataModule(SplitDataModule):
    """Its loaders yield 2 × pairs of hyperedges: linked ones, and for scoring unlinked ones too."""

    problem: LinkProblem

    def train_dataloader(self) -> Loader:
        return Loader(self, lambda _: torch.from_numpy(self.problem.split.train), 1)

    def scoring(self, part: str) -> Loader:
        pairs, count = getattr(self.problem.split, part), min(self.problem.sizes[part], 1)
        return Loader(self, lambda _: tuple(map(torch.from_numpy, pairs)), count)
