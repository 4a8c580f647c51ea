"""The LightningModule that wraps any network of histograms with any loss."""

from typing import NamedTuple

import torch
from torch import Tensor

from softdhn.config.settings import ModelSettings
from softdhn.data.bins import Bins
from softdhn.errors import InputError
from softdhn.hypergraph.batch import Batch
from softdhn.losses.base import HistogramLoss
from softdhn.losses.costs import checked_cost, ordinal_cost, uniform_cost
from softdhn.losses.kl import KLLoss
from softdhn.losses.sinkhorn import SinkhornLoss
from softdhn.losses.smoothness import smoothness_penalty
from softdhn.metrics import MeanOverVertices, measures
from softdhn.networks.base import Sizes
from softdhn.training.base_module import BaseModule


class Example(NamedTuple):
    """The labels of the targets travel beside a batch, never in it."""

    batch: Batch
    rows: Tensor  # which of its targets count; none, if it only keeps a process in step
    labels: Tensor
    weight: float = 1.0

    def to(self, device: torch.device, **_: object) -> "Example":
        rows, labels = self.rows.to(device), self.labels.to(device)
        return Example(self.batch.to(device), rows, labels, self.weight)


class HistogramModule(BaseModule):
    def __init__(
        self, settings: ModelSettings, sizes: Sizes, bins: Bins, labels: int, monitor: str
    ) -> None:
        super().__init__(settings, sizes, labels, monitor)
        self.loss = build_loss(settings, bins)
        self.measures = measures(bins.cost())
        # Not submodules: Lightning walks those several times an epoch.
        self.metrics = {name: MeanOverVertices(measure) for name, measure in self.measures.items()}

    def forward(self, batch: Batch) -> Tensor:
        logits = self.network(batch)
        if logits.shape != batch.known_labels.shape:
            raise InputError(
                f"{type(self.network).__name__} must return vertices × bins logits, "
                f"{tuple(batch.known_labels.shape)}; got {tuple(logits.shape)}"
            )
        return logits

    def training_step(self, example: Example, _: int) -> Tensor:
        logits = self(example.batch)
        own = logits[example.rows]
        loss = example.weight * self.loss(own, example.labels) if len(own) else own.sum()
        if self.settings.smoothness:
            penalty = smoothness_penalty(self.loss, logits, *example.batch.memberships())
            loss = loss + self.settings.smoothness * penalty
        self._publish({"train/loss": loss})
        return loss

    def predict_step(self, example: Example, _: int = 0) -> Tensor:
        return self(example.batch)[example.rows].softmax(1, dtype=torch.float64)

    def validation_step(self, example: Example, _: int) -> None:
        predicted = self.predict_step(example)
        for name in self._scored():
            self.metrics[name].update(predicted, example.labels)

    test_step = validation_step

    def on_validation_start(self) -> None:
        for metric in self.metrics.values():
            if metric.device != self.device:
                metric.to(self.device)

    on_test_start = on_validation_start

    def on_validation_epoch_end(self) -> None:
        self._report("val")

    def on_test_epoch_end(self) -> None:
        self._report("test")

    def _scored(self) -> list[str]:
        """Between epochs, only the curves: all of them would take longer than the step."""
        curves = dict.fromkeys(["mse_x100", "w1", self.monitor])
        return list(curves if self.trainer.state.fn == "fit" else self.measures)

    def _report(self, part: str) -> None:
        self.scores = {}
        for name in self._scored():
            metric = self.metrics[name]
            self.scores[f"{part}/{name}"] = float(metric.compute())
            metric.reset()
        self._publish(self.scores)


def build_loss(settings: ModelSettings, bins: Bins) -> HistogramLoss:
    if settings.loss == "kl" or (settings.loss == "dataset" and bins.are_topics):
        return KLLoss()
    return SinkhornLoss(
        _training_cost(settings, bins),
        settings.epsilon,
        power=settings.power,
        debiased=settings.debiased,
        max_iterations=settings.max_iterations,
    )


def _training_cost(settings: ModelSettings, bins: Bins) -> Tensor:
    count = len(bins.names)
    if isinstance(settings.cost, list):
        if len(cost := checked_cost(settings.cost)) != count:
            raise InputError(f"model.cost is {len(cost)} × {len(cost)}, but there are {count} bins")
        return cost
    if settings.cost == "ordinal":
        return ordinal_cost(bins.positions or range(count))
    if settings.cost == "uniform" or bins.are_topics:
        return uniform_cost(count, settings.eta)
    return bins.cost()
