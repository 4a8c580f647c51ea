"""The LightningModule and data module that predict links."""

from typing import NamedTuple

import torch
from lightning import LightningDataModule
from torch import Tensor

from softdhn.data.link_splits import LinkSplit, Pairs
from softdhn.hypergraph.batch import Batch
from softdhn.networks.graph.autoencoder import Autoencoder
from softdhn.training.base_module import BaseModule
from softdhn.training.datamodule import Examples


class LinkExample(NamedTuple):
    batch: Batch  # with the training links only
    present: Tensor
    absent: Tensor | None = None

    def to(self, device: torch.device, **_: object) -> "LinkExample":
        absent = None if self.absent is None else self.absent.to(device)
        return LinkExample(self.batch.to(device), self.present.to(device), absent)


class LinkDataModule(LightningDataModule):
    def __init__(self, batch: Batch, split: LinkSplit) -> None:
        super().__init__()
        self._batch, self._split = batch, split

    def train_dataloader(self) -> Examples:
        return Examples(lambda _: LinkExample(self._batch, torch.from_numpy(self._split.train)), 1)

    def val_dataloader(self) -> Examples:
        return self.scoring(self._split.val)

    def scoring(self, pairs: Pairs) -> Examples:
        return Examples(lambda _: LinkExample(self._batch, *map(torch.from_numpy, pairs)), 1)


class LinkModule(BaseModule):
    network: Autoencoder

    def training_step(self, example: LinkExample, _: int) -> Tensor:
        # Links are rare, so a pair drawn at random nearly always lacks one.
        absent = torch.randint_like(example.present, example.batch.hypergraph.hyperedge_count)
        loss = self.network.loss(example.batch, example.present, absent)
        self._publish({"train/loss": loss})
        return loss

    def validation_step(self, example: LinkExample, _: int) -> None:
        self._score("val", example)

    def test_step(self, example: LinkExample, _: int) -> None:
        self._score("test", example)

    def _score(self, part: str, example: LinkExample) -> None:
        from sklearn.metrics import average_precision_score, roc_auc_score  # slow to import

        assert example.absent is not None
        pairs = torch.cat([example.present, example.absent], 1)
        logits = self.network(example.batch)[pairs].prod(0).sum(1).nan_to_num().cpu().numpy()
        is_link = (torch.arange(len(logits)) < example.present.shape[1]).numpy()
        measures = {"auc": roc_auc_score, "average_precision": average_precision_score}
        self.scores = {f"{part}/{name}": float(f(is_link, logits)) for name, f in measures.items()}
        self._publish(self.scores)
