"""The LightningModule: `softdhn.HistogramModule`."""

from collections.abc import Iterable
from typing import Unpack

import torch
from torch import Tensor
from torchmetrics import MetricCollection

from softdhn.models.batching import LabelledBatch
from softdhn.models.methods import MethodSource
from softdhn.models.predictor import checked_logits
from softdhn.models.problems.base import HistogramProblem, ScoredPart
from softdhn.models.settings import ModelOptions
from softdhn.models.steps import training_loss
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.measures import KL_FLOOR
from softdhn.nn.metrics import metric_collection
from softdhn.nn.precision import in_float32, without_autocast
from softdhn.training.base_module import BaseModule
from softdhn.training.datamodule import VertexBatch
from softdhn.utils.errors import InputError


class HistogramModule(BaseModule):
    """Any network with any loss, for a Trainer and a `HypergraphDataModule`.

    The data fixes the network's widths, so it is built when the module meets data or a checkpoint.

    Args:
        method: A preset, or your own method's file. Default: a checkpoint's, or else soft-dhn.
        seed: Seeds the weights. Default: that of `lightning.seed_everything`, or else the split.
        keywords: The `--model.*` options. Those not given come from the preset or the checkpoint.
            `network`, `loss`, `optimizer` and `scheduler` may also be classes or objects.

    Example:
        >>> import lightning
        >>> import softdhn
        >>> module = softdhn.HistogramModule("soft-dhn", lr=0.05)
        >>> data = softdhn.HypergraphDataModule("demo")
        >>> trainer = lightning.Trainer(max_epochs=20, accelerator="cpu", barebones=True)
        >>> trainer.fit(module, data)
        >>> trainer.predict(module, data)[0].shape
        torch.Size([3000, 5])
    """

    problem: HistogramProblem

    def __init__(
        self,
        method: MethodSource | None = None,
        *,
        seed: int | None = None,
        **keywords: Unpack[ModelOptions],
    ) -> None:
        super().__init__(method, seed=seed, **keywords)
        # A loss that is given as an object may have weights, which a checkpoint must find here.
        self.loss = self.recipe.users_loss

    def build_loss_and_metrics(self) -> None:
        problem = self.problem
        if not isinstance(problem, HistogramProblem):
            raise InputError(f"{problem.settings.method} predicts links, and not histograms")
        self.loss = self.recipe.loss_for(problem)
        self.metrics = self._metrics_named(problem.monitors)

    def setup(self, stage: str) -> None:
        super().setup(stage)
        # A user's loss is imported only to train, so that a checkpoint can be scored without it.
        if stage == "fit" and self.loss is None:
            self.loss = self.recipe.build_users_loss(self.problem)

    def forward(self, batch: Batch) -> Tensor:
        """A row of logits for each vertex of the batch. Training, scores and predictions use it."""
        return checked_logits(self.network, batch)

    def training_step(self, batch: LabelledBatch, batch_idx: int) -> dict[str, Tensor] | None:
        assert self.loss is not None
        loss = training_loss(self, batch, self.loss, self.problem, self.predictor)
        if not loss.requires_grad:  # a baseline such as `prior` has no weights
            return None
        return self.step_output(loss, batch_idx)

    def choose_scores(self) -> None:
        super().choose_scores()
        problem = self.problem
        names = list(problem.measures)
        if self.trainer.state.fn == "fit":  # where scores that nothing needs would slow each epoch
            names = list(dict.fromkeys([*problem.monitors, *self.watched(names)]))
        if names != list(self.metrics.keys()):
            self.metrics = self._metrics_named(names)

    def validation_step(self, batch: LabelledBatch, batch_idx: int = 0) -> None:
        logits = self(batch.inputs)[batch.positions]
        histograms = self.predictor.histograms(logits, batch.rows)
        self.metrics.update(histograms, batch.labels, batch.weights)
        if self.validation_loss is not None and self.loss is not None:
            if self._is_of_counts:  # the network's logits are only a part of the prediction
                logits = histograms.clamp(min=KL_FLOOR).log().to(logits.dtype)
            self.validation_loss.update(batch.mean_loss(self.loss, logits), batch.weights.sum())

    test_step = validation_step

    def predict_step(self, batch: VertexBatch, batch_idx: int = 0) -> Tensor:
        """Those vertices' histograms, as in predictions.csv."""
        with in_float32(), without_autocast(self.device):
            predictions = self.problem.predictions(self.predictor)
            return torch.from_numpy(predictions.shares(batch.vertices))

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    @property
    def _is_of_counts(self) -> bool:
        return self.problem.settings.data.learn_from == "counts"

    def _metrics_named(self, names: Iterable[str]) -> MetricCollection:
        of_counts = self._is_of_counts
        with torch.inference_mode(False):
            metrics = metric_collection(names, self.problem.bins.cost(), of_counts=of_counts)
            return metrics.to(self.device)

    def _log_scores(self, part: ScoredPart) -> None:
        self.scores = self.compute_scores(part, self.metrics)
        if self.trainer.state.fn != "fit":
            self.scores |= self.problem.further_scores(part, self.predictor)
        self.log_values(self.scores)
