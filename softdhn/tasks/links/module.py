"""The LightningModule that predicts links."""

import torch
from torch import Tensor

from softdhn.errors import InputError
from softdhn.networks.graph.autoencoder import Autoencoder
from softdhn.tasks.module import NetworkModule


class LinkModule(NetworkModule):
    """An autoencoder, scored by how well it ranks held-out links above unlinked pairs."""

    network: Autoencoder

    def setup(self, stage: str) -> None:
        if self.trainer.world_size > 1:
            raise InputError("a method that predicts links trains in one process")
        super().setup(stage)
        if stage != "fit":
            self.problem.require_same_split(
                self.network, "be scored on links that it may have seen"
            )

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
        from sklearn.metrics import average_precision_score, roc_auc_score  # slow to import

        codes = self.network(self.predictor.whole.to(self.device)).cpu()
        logits = codes[torch.cat([present, absent], 1)].prod(0).sum(1).nan_to_num().numpy()
        is_link = (torch.arange(len(logits)) < present.shape[1]).numpy()
        measures = {"auc": roc_auc_score, "average_precision": average_precision_score}
        self.scores = {f"{part}/{name}": float(f(is_link, logits)) for name, f in measures.items()}
        self.report(self.scores)
