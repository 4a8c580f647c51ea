"""The Lightning pair for the methods that predict links between hyperedges, and not histograms."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softsign
from torchmetrics import MetricCollection

from softdhn.models.batching import Batcher
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.metrics import AUC, AveragePrecision
from softdhn.nn.networks.autoencoder import Autoencoder
from softdhn.training.base_module import BaseModule
from softdhn.training.datamodule import HypergraphDataModule, Loader
from softdhn.utils.errors import InputError


class LinkBatch:
    """The hypergraph with its training links, and pairs of hyperedges to judge, each 2 × pairs.

    Attributes:
        present: Pairs that are linked.
        absent: Pairs that are not. Training draws its own at each step.
    """

    def __init__(self, source: Batcher, inputs: Batch, present: Tensor, absent: Tensor) -> None:
        self.source = source
        self.inputs = inputs
        self.present = present
        self.absent = absent

    def to(self, device: torch.device, dtype: torch.dtype | None = None, **_: Any) -> "LinkBatch":
        inputs = self.inputs.to(device, dtype)
        return LinkBatch(self.source, inputs, self.present.to(device), self.absent.to(device))


class LinkDataModule(HypergraphDataModule):
    """One split of a dataset's links."""

    def train_dataloader(self) -> Loader:
        present = self._problem.split.train
        return self._pair_loader(present, present[:, :0])

    def scoring_loader(self, part: str) -> Loader:
        return self._pair_loader(*getattr(self._problem.split, part))

    def _pair_loader(self, present: np.ndarray, absent: np.ndarray) -> Loader:
        batcher = self._prepared().batcher
        pairs = torch.from_numpy(present), torch.from_numpy(absent)
        batch = LinkBatch(batcher, batcher.whole, *pairs)
        return self._loader(lambda _: batch, count=1 if present.size else 0)


class LinkModule(BaseModule):
    """An autoencoder, scored by how well it ranks held-out links above unlinked pairs."""

    network: Autoencoder

    def build_loss_and_metrics(self) -> None:
        self.metrics = MetricCollection({"auc": AUC(), "average_precision": AveragePrecision()})

    def setup(self, stage: str) -> None:
        if self.trainer.world_size > 1:
            raise InputError("a method that predicts links trains in one process")
        super().setup(stage)
        if stage != "fit":
            self.problem.require_same_split(self.network, "be scored on links it may have seen")

    def forward(self, batch: Batch) -> Tensor:
        """A code for each hyperedge. The logit of a link is the product of its ends' codes."""
        return self.network(batch)

    def training_step(self, batch: LinkBatch, index: int) -> dict[str, Tensor]:
        # Links are rare, so a pair drawn at random nearly always lacks one.
        absent = torch.randint_like(batch.present, batch.inputs.hypergraph.hyperedge_count)
        return self.step_output(self.network.loss(batch.inputs, batch.present, absent), index)

    def validation_step(self, batch: LinkBatch, _: int) -> None:
        if self.validation_loss is not None:
            loss = self.network.loss(batch.inputs, batch.present, batch.absent)
            self.validation_loss.update(loss)
        self._score("val", batch)

    def test_step(self, batch: LinkBatch, _: int) -> None:
        self._score("test", batch)

    def _score(self, part: str, batch: LinkBatch) -> None:
        pairs = torch.cat([batch.present, batch.absent], 1)
        codes = self(batch.inputs)
        logits = codes[pairs].prod(0).sum(1).nan_to_num().double()
        is_link = torch.arange(len(logits), device=self.device) < batch.present.shape[1]
        # Only their order counts, and the sigmoid that torchmetrics applies would tie large ones.
        self.metrics.update((1 + softsign(logits)) / 2, is_link)
        self.scores = self.compute_scores(part, self.metrics)
        self.log_values(self.scores)
