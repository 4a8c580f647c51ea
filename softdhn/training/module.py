"""`softdhn.HistogramModule`."""

from dataclasses import fields
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import MetricCollection

from softdhn.models.batching import Targets, available_on
from softdhn.models.outcome import Predictions
from softdhn.models.parts import Loss, build_loss, weighted_mean
from softdhn.models.predictor import evaluating
from softdhn.models.problems.base import HistogramProblem, ScoredPart
from softdhn.models.problems.links import predicts_links
from softdhn.models.settings import LOSSES, ClassSpec, ModelSettings
from softdhn.models.unused_settings import require_obeyed
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.losses.smoothness import smoothness_penalty
from softdhn.nn.metrics import metric_collection
from softdhn.nn.networks.registry import shipped_networks
from softdhn.training.network_module import NetworkModule
from softdhn.training.split_datamodule import SplitDataModule
from softdhn.utils.errors import InputError
from softdhn.utils.process import require_memory


class HistogramModule(NetworkModule):
    """Any network of histograms with any loss, for a Trainer and a `HypergraphDataModule`.

    `method` is a preset: by default a checkpoint's own, and otherwise soft-dhn. The keywords are
    the `--model.*` options, and one that is not given comes from the preset or the checkpoint.

    Args:
        seed: Seeds the weights. Default: that of `lightning.seed_everything`, or else the split.
        network: A short name, a class path, a subclass of `Network` or an instance of one.
        loss: A short name, a class path, or any function of logits and true histograms.
        optimizer: A class path, or a function of the parameters.
        scheduler: A class path, or a function of the optimiser.
    """

    problem: HistogramProblem
    loss: Loss

    def __init__(
        self,
        method: str | None = None,
        *,
        seed: int | None = None,
        network: Any = None,
        options: dict[str, Any] | None = None,
        hidden: int | None = None,
        dropout: float | None = None,
        loss: Any = None,
        cost: Any = None,
        eta: float | None = None,
        epsilon: float | None = None,
        power: float | None = None,
        debiased: bool | None = None,
        max_iterations: int | None = None,
        smoothness: float | None = None,
        lr: float | None = None,
        weight_decay: float | None = None,
        shrinkage: float | None = None,
        monitor: str | None = None,
        optimizer: Any = None,
        scheduler: Any = None,
    ) -> None:
        arguments = locals()
        model = {field.name: arguments[field.name] for field in fields(ModelSettings)}
        super().__init__(method, seed=seed, **model)
        self._loss_built_from: ClassSpec | None = None
        if isinstance(given := self._objects.get("loss"), torch.nn.Module):
            self.loss = given  # so that any weights of its own are trained and restored

    def bind_data(self, data: SplitDataModule) -> None:
        is_new = data is not self._data
        super().bind_data(data)
        if predicts_links(settings := self.problem.settings):
            raise InputError(f"{settings.method} predicts links, and not histograms")
        if is_new:
            if settings.model.loss in LOSSES:
                self.loss = build_loss(self.problem)
            cost = self.problem.bins.cost()
            of_counts = settings.data.learn_from == "counts"
            self.metrics = metric_collection(self.problem.measures, cost, of_counts=of_counts)
            self.monitored = metric_collection(self.problem.monitors, cost, of_counts=of_counts)

    def prepare_to_train(self) -> None:
        super().prepare_to_train()
        settings = self.problem.settings
        # A loss of the user's own is built only now, as scoring and predicting do without it.
        if settings.model.loss not in (*LOSSES, self._loss_built_from):
            self.loss = build_loss(self.problem, self._objects.get("loss"))
            self._loss_built_from = settings.model.loss
        if self.network.reach is None and settings.data.neighbours:
            # Only the network itself can tell, as it may set its reach when it is built.
            reason = "the network declares no reach, so it gets the whole hypergraph"
            require_obeyed(settings, {"data.neighbours": reason}, stored=self.stored_config)

    def forward(self, batch: Batch) -> Tensor:
        return self.predictor.logits(batch)

    def on_train_start(self) -> None:
        super().on_train_start()
        self._require_enough_reach()

    def on_train_end(self) -> None:
        """Weights that start at zero would have hidden these faults."""
        self._require_forward_of_network()
        self._require_enough_reach()

    def training_step(self, targets: Targets, step: int) -> dict[str, Tensor] | None:
        smoothness = self.problem.settings.model.smoothness
        # The penalty makes every vertex a target.
        batch = self.predictor.whole if smoothness else self.predictor.training_batch(targets)
        if not step:
            self._require_room_for(batch)
        logits = self(batch := batch.to(self.device))
        own = logits[targets.rows if smoothness else batch.targets[: len(targets)]]
        own = self.predictor.training_logits(own, targets.rows)
        loss = weighted_mean(self.loss, own, targets.labels) if len(own) else own.sum()
        loss = targets.weight * loss
        if smoothness:
            memberships = self.predictor.inputs.to(self.device).memberships()
            loss = loss + smoothness * smoothness_penalty(self.loss, logits, *memberships).mean()
        return self.step_result(loss, step) if loss.requires_grad else None  # a baseline has none

    def validation_step(self, targets: Targets, _: int = 0) -> None:
        if not len(targets):  # a process with no share still takes part in the mean
            self._due.update(*[targets.labels.values.to(self.device)] * 2)
        for some, batch in self.predictor.scoring_batches(targets):
            predicted = self.predictor.target_shares(batch.to(self.device), some.rows)
            self._due.update(predicted, *some.labels.to(self.device))

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        self._conclude("val")

    def on_test_epoch_end(self) -> None:
        self._conclude("test")

    def predict_step(self, vertices: np.ndarray, _: int = 0) -> Tensor:
        """Those vertices' histograms, as in predictions.csv."""
        assert self.model is not None
        predictions = self.problem.outcome(self.predictor, self.model.record).predictions
        assert isinstance(predictions, Predictions)
        return torch.from_numpy(predictions.shares(vertices))

    @property
    def _due(self) -> MetricCollection:
        """Between epochs, only the metrics that can pick one."""
        return self.monitored if self.trainer.state.fn == "fit" else self.metrics

    def _start(self, loader: Any) -> None:
        super()._start(loader)
        self._require_forward_of_network()

    @torch.no_grad()
    def _require_forward_of_network(self) -> None:
        """Scores, predictions and checkpoints are the network's, so a subclass must agree."""
        if type(self).forward is HistogramModule.forward:
            return
        rows = np.arange(len(self.predictor.whole.targets))
        batch = self.predictor.exact_batch(rows[self.predictor.chunks(rows)[0]]).to(self.device)
        with evaluating(self):
            own, networks = self(batch), self.predictor.logits(batch)
        if own.shape != networks.shape or not own.allclose(networks, atol=1e-5, equal_nan=True):
            raise InputError(
                f"{type(self).__name__}.forward changes the logits outside training, and scores "
                "and predictions would not follow it. Make that change in a softdhn.Network"
            )

    def _require_enough_reach(self) -> None:
        """The tests show it for our own networks."""
        if type(self.network) not in shipped_networks().values():
            self.predictor.require_enough_reach(self.problem.targets("train").rows)

    def _conclude(self, part: ScoredPart) -> None:
        self.conclude(part, self._due)
        if self.trainer.state.fn != "fit":
            self.scores |= self.problem.further_scores(part, self.predictor)
        self.report(self.scores)

    def _require_room_for(self, batch: Batch) -> None:
        settings = self.problem.settings
        if settings.model.smoothness:
            advice = "The smoothness penalty needs the whole hypergraph: try --model.smoothness 0"
        elif settings.data.batch_size and settings.data.neighbours:
            advice = "Lower --data.batch_size or --data.neighbours"
        else:
            advice = "Try --data.batch_size 1024 --data.neighbours 10"
        if needed := self.predictor.footprint.on(batch):
            require_memory(needed, "a training step", advice, available_on(self.device))
