"""The one LightningModule, which wraps any network with any loss."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from lightning import LightningModule
from torch import Tensor

from softdhn.data.bins import Bins
from softdhn.errors import InputError
from softdhn.hypergraph.batch import Batch
from softdhn.losses.base import HistogramLoss
from softdhn.losses.costs import checked_cost, ordinal_cost, uniform_cost
from softdhn.losses.kl import KLLoss
from softdhn.losses.sinkhorn import SinkhornLoss
from softdhn.losses.smoothness import smoothness_penalty
from softdhn.metrics import MeanOverVertices, measures
from softdhn.networks.base import Network, Sizes
from softdhn.networks.registry import find_network
from softdhn.training.config import SHARED_NETWORK_SETTINGS
from softdhn.training.settings import ModelSettings


class Example(NamedTuple):
    """The labels of the targets travel beside a batch, never in it."""

    batch: Batch
    labels: Tensor  # none, if the batch only keeps a process in step with the others
    weight: float = 1.0

    def to(self, device: torch.device, **_: object) -> "Example":
        return Example(self.batch.to(device), self.labels.to(device), self.weight)

    def of_targets(self, logits: Tensor) -> Tensor:
        return logits[self.batch.targets[: len(self.labels)]]


class HistogramModule(LightningModule):
    """`description` goes into every checkpoint. `labels` is the number of training labels."""

    def __init__(self, settings: ModelSettings, sizes: Sizes, bins: Bins, labels: int) -> None:
        super().__init__()
        self.settings = settings
        self._weight_decay = settings.weight_decay + settings.shrinkage / max(labels, 1)
        self.network = build_network(settings, sizes)
        self.loss = build_loss(settings, bins)
        self.measures = measures(bins.cost())
        # Not submodules: Lightning walks those several times an epoch.
        self.metrics = {name: MeanOverVertices(measure) for name, measure in self.measures.items()}
        self.monitor = monitored_metric(bins)
        self.description: dict[str, Any] = {}
        self.scores: dict[str, float] = {}  # of the latest validation or test
        self.has_listeners = False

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
        own = example.of_targets(logits)
        loss = example.weight * self.loss(own, example.labels) if len(own) else own.sum()
        if self.settings.smoothness:
            penalty = smoothness_penalty(self.loss, logits, *example.batch.memberships())
            loss = loss + self.settings.smoothness * penalty
        self._publish({"train/loss": loss})
        return loss

    def predict_step(self, example: Example, _: int = 0) -> Tensor:
        return example.of_targets(self(example.batch)).softmax(1, dtype=torch.float64)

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

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), fused=True, **self._optimizer_settings())

    def on_train_start(self) -> None:
        # A resumed optimiser brings its old values, and the options given now must win.
        self.trainer.optimizers[0].param_groups[0].update(self._optimizer_settings())

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["softdhn"] = self.description

    def _optimizer_settings(self) -> dict[str, Any]:
        return {"lr": self.settings.lr, "weight_decay": self._weight_decay}

    def _scored(self) -> list[str]:
        """Between epochs, only the curves: all ten would take longer than the training step."""
        return ["mse_x100", "w1"] if self.trainer.state.fn == "fit" else list(self.measures)

    def _report(self, part: str) -> None:
        self.scores = {}
        for name in self._scored():
            metric = self.metrics[name]
            self.scores[f"{part}/{name}"] = float(metric.compute())
            metric.reset()
        self._publish(self.scores)

    def _publish(self, values: Mapping[str, Tensor | float]) -> None:
        # `log` is slow beside an epoch on Cora, and only the user's own plugins read it.
        if self.has_listeners:
            self.log_dict(values, batch_size=1)


def monitored_metric(bins: Bins) -> str:
    """What picks a checkpoint or a trial, and ranks methods."""
    return "mse_x100" if bins.are_topics else "w1"


def build_network(settings: ModelSettings, sizes: Sizes) -> Network:
    network: Callable[..., Network] = find_network(settings.network)
    takes = inspect.signature(network).parameters
    shared = {name: getattr(settings, name) for name in SHARED_NETWORK_SETTINGS if name in takes}
    return network(sizes, **shared, **settings.options)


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
