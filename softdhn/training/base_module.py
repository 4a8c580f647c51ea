"""What the modules for histograms and for links share: meeting data, optimising, checkpoints."""

import math
import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, Unpack

import torch
from lightning import LightningModule
from torch import Tensor
from torchmetrics import MeanMetric, MetricCollection

from softdhn.models.checkpoint import KEY, Checkpoint, read_checkpoint
from softdhn.models.methods import MethodSource
from softdhn.models.model import Model
from softdhn.models.predictor import Predictor
from softdhn.models.problems.base import Problem
from softdhn.models.settings import LOSS, ModelOptions
from softdhn.nn.networks.base import Network
from softdhn.nn.precision import in_float32
from softdhn.training import spawning
from softdhn.training.datamodule import HypergraphDataModule
from softdhn.training.monitors import require_right_modes, watched
from softdhn.training.optimizing import require_whole_cycle
from softdhn.training.recipe import Recipe, saved_arguments
from softdhn.training.trainer import require_supported
from softdhn.utils.errors import InputError

_ADVICE = "give the Trainer a softdhn.HypergraphDataModule as its datamodule"


class BaseModule(LightningModule):
    """A `Model` under a Trainer. A subclass has the loss, the metrics and the steps.

    The data fixes the network's widths, and the network fixes what a batch must hold. So the two
    meet in `attach`, which whichever of them Lightning sets up first calls:

    1. The data module loads the dataset, and draws the split.
    2. The module builds its model for those widths, unless a checkpoint has brought one.
    3. The data module prepares the inputs that this network needs.
    4. The module builds its loss and metrics for the dataset's bins.

    Attributes:
        recipe: The options and objects that it was given.
        model: The network with its settings and encoders, once it has met data or a checkpoint.
        problem: The split of the data module that it is attached to.
        predictor: Turns its logits on that data into predictions.
        scores: Those of the latest validation or test, in full precision.
        validation_loss: A validation step adds its loss to it. None, unless val/loss is watched.
    """

    network: Network
    problem: Problem
    predictor: Predictor

    def __init__(
        self,
        method: MethodSource | None = None,
        *,
        seed: int | None = None,
        **keywords: Unpack[ModelOptions],
    ) -> None:
        super().__init__()
        self.recipe = Recipe(method, seed, keywords)
        self.model: Model | None = None
        self.data: HypergraphDataModule | None = None
        self.scores: dict[str, float] = {}
        self.validation_loss: MeanMetric | None = None
        self.save_hyperparameters(self.recipe.hyperparameters())
        spawning.accept_handed_back_model(self)

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the model, and prepares its inputs anew when it meets data."""
        state = super().__getstate__() | {"data": None}
        state.pop("problem", None)
        state.pop("predictor", None)
        return state

    # Meeting the data

    def setup(self, stage: str) -> None:
        require_supported(self.trainer)
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        if not isinstance(data, HypergraphDataModule):
            raise InputError(_ADVICE)
        # With no model yet, a test waits to see whether its Trainer brings a checkpoint.
        if stage == "fit" or self.model:
            self.attach(data)
        if stage == "fit":
            self.recipe.prepare_training(self.problem, self.model)

    def attach(self, data: HypergraphDataModule) -> None:
        """Builds the model if there is none yet, and has `data` make its batches for it."""
        if self.data is data and data.is_prepared_for(self.predictor):
            return
        with torch.inference_mode(False), in_float32():
            self.problem = data.draw_split(self.recipe.options, self.model)
            if self.model is None:
                self._set_model(self.recipe.new_model(self.problem))
            else:
                self.recipe.refuse_unused(self.problem, self.model, self.problem.unused_settings())
            self.predictor = data.prepare_for(self.model)
            self.predictor.module = self
            self.build_loss_and_metrics()
            # The Trainer may have moved and converted the module before it had these parts.
            self.to(self.device)
            if self.dtype == torch.float64:
                self.double()
        self.data = data

    def build_loss_and_metrics(self) -> None:
        """Called when the module has a new `problem`."""

    def _refuse_foreign_batch(self, batch: Any, *_: Any, **__: Any) -> None:
        if getattr(batch, "source", None) is not self.predictor.batcher:
            raise InputError(f"this loader is of other data than the module has; {_ADVICE}")

    # Lightning's hooks before each kind of step.
    on_train_batch_start = on_validation_batch_start = _refuse_foreign_batch
    on_test_batch_start = on_predict_batch_start = _refuse_foreign_batch

    # Optimising and logging

    def configure_optimizers(self) -> Any:
        self.recipe.follow_tuner(self.problem, self.hparams.get("lr"))
        return self.recipe.optimizers(self.problem, list(self.parameters()), self.trainer)

    def on_train_start(self) -> None:
        if self.model and self.trainer.ckpt_path:
            self.recipe.update_resumed_optimizer(self.problem, self.model, self.trainer)
        scheduler = self.recipe.objects.get("scheduler")
        require_whole_cycle(self.problem.settings.model, self.trainer, scheduler)
        require_right_modes(self.trainer)

    def step_output(self, loss: Tensor, batch_idx: int) -> dict[str, Tensor]:
        """Logs a step's loss, and returns it for Lightning, and unscaled for `History`."""
        self.log_values({"train/loss": loss}, on_step=False, on_epoch=True)
        # Lightning divides by `accumulated` even where the epoch has fewer batches left.
        accumulated = self.trainer.accumulate_grad_batches
        group_start = batch_idx - batch_idx % accumulated
        group_size = self.trainer.num_training_batches - group_start
        scaled = loss * accumulated / group_size if 0 < group_size < accumulated else loss
        return {"loss": scaled, "unscaled": loss.detach()}

    def on_fit_start(self) -> None:
        self.choose_scores()

    def on_validation_start(self) -> None:
        if self.trainer.state.fn != "fit":
            self.choose_scores()

    on_test_start = on_validation_start

    def choose_scores(self) -> None:
        """Decides what to compute, once for a whole fit, validation or test."""
        self.validation_loss = None
        if self.trainer.state.fn != "test" and self.watched([LOSS]):
            with torch.inference_mode(False):
                # By default it would leave out a batch whose loss has diverged.
                self.validation_loss = MeanMetric(nan_strategy=math.inf).to(self.device)

    def watched(self, names: Collection[str]) -> list[str]:
        """Those of the scores that pick the epoch, or that a callback or a scheduler needs."""
        picking = [self.problem.epoch_monitor] if self.problem.epoch_monitor in names else []
        return [*picking, *watched(self.trainer, names)]

    def compute_scores(self, part: str, metrics: MetricCollection) -> dict[str, float]:
        """The metrics' values by their names in metrics.json. They then start again."""
        scores = {f"{part}/{name}": float(value) for name, value in metrics.compute().items()}
        metrics.reset()
        if self.validation_loss is not None and self.validation_loss.update_called:
            scores[f"{part}/{LOSS}"] = float(self.validation_loss.compute())
            self.validation_loss.reset()
        return scores

    def log_values(self, values: Mapping[str, Tensor | float], **when: Any) -> None:
        if not self.trainer.barebones:
            self.log_dict(values, batch_size=1, sync_dist=self.trainer.world_size > 1, **when)

    # Checkpoints

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        assert self.model is not None
        run_ids = [self.recipe.run_id, *(getattr(each, "run_id", None) for each in self.loggers)]
        changes_logits = self._overrides_forward() and self.predictor.module_changes_logits()
        metadata = replace(
            self.model.metadata,
            config=self.recipe.saved_config(self.problem, self.trainer),
            run_id=next(filter(None, run_ids), None),
            own_forward=type(self).__qualname__ if changes_logits else None,
        )
        checkpoint[KEY] = metadata.state()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        loaded = Checkpoint.from_content(checkpoint, "the checkpoint")
        if self.model and self.model.metadata.id == loaded.metadata.id:
            return  # only the weights differ, and Lightning loads those
        was_attached = self.data is not None
        self.restore(loaded)
        if was_attached:
            self.setup(str(self.trainer.state.fn.value))  # type: ignore[union-attr]

    def restore(self, checkpoint: Checkpoint) -> None:
        """Takes the model in a checkpoint, with this module's options on top of its own."""
        self._set_model(self.recipe.restored_model(checkpoint, self._overrides_forward()))
        self.data = None

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | os.PathLike[str],
        map_location: torch.device | str | None = None,
        hparams_file: None = None,
        strict: bool | None = None,
        weights_only: bool | None = None,
        **keywords: Any,
    ) -> Self:
        """Like Lightning's, but never imports a class that the checkpoint names."""
        path = Path(checkpoint_path).expanduser()
        content = read_checkpoint(path)
        checkpoint = Checkpoint.from_content(content, str(path))
        saved = content.get(cls.CHECKPOINT_HYPER_PARAMS_KEY, {})
        module = cls(**saved_arguments(cls, saved, keywords))
        module.restore(checkpoint)
        # These two are for a subclass's own state, and the weights of a user's loss.
        module.on_load_checkpoint(content)
        module.load_state_dict(content["state_dict"], strict=False)
        return module.to(map_location or "cpu")

    def teardown(self, stage: str) -> None:
        if stage == "fit":
            spawning.hand_back_model(self)

    def _set_model(self, model: Model) -> None:
        self.model = model
        self.network = model.network
        self.save_hyperparameters(self.recipe.hyperparameters(model))

    def _overrides_forward(self) -> bool:
        return not type(self).forward.__module__.startswith("softdhn.")
