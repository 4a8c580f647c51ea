"""What the LightningModules share: how a model is bound to its data, and how it is stepped."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from lightning import Trainer
from torchmetrics import MetricCollection

from softdhn.models.checkpoint import Checkpoint
from softdhn.models.config import merged, resolve
from softdhn.models.model import Model, require_compatible
from softdhn.models.predictor import Predictor
from softdhn.models.problems.choosing import build_problem, new_problem
from softdhn.models.unused_settings import (
    Reasons,
    require_obeyed,
    unused_in_training,
    unused_on_resuming,
)
from softdhn.training.optimising import optimizer_for, rates, schedule_for
from softdhn.training.split_datamodule import SplitDataModule
from softdhn.training.stored_module import StoredModule
from softdhn.utils.errors import InputError

_ADVICE = "give the Trainer a softdhn.HypergraphDataModule as its datamodule"


def require_supported(trainer: Trainer) -> None:
    if (precision := trainer.precision) != "32-true":
        raise InputError(f"trainer.precision must be 32, as sparse products need; got {precision}")
    if trainer.strategy.root_device.type == "mps":
        lacking = "a Mac's GPU has neither float64 nor sparse products"
        raise InputError(f"{lacking}; set trainer.accelerator to cpu")


class NetworkModule(StoredModule):
    """A model under a Trainer. A subclass has the steps."""

    predictor: Predictor

    def __init__(self, method: str | None = None, *, seed: int | None = None, **model: Any) -> None:
        super().__init__(method, seed=seed, **model)
        self.scores: dict[str, float] = {}  # of the latest validation or test, in full precision
        self._data: SplitDataModule | None = None
        self._has_default_optimizer = self._was_built_in_eval_mode = False

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the model, and prepares its inputs anew when it is given data."""
        state = super().__getstate__() | {"_data": None}
        return {name: y for name, y in state.items() if name not in ("problem", "predictor")}

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        self._data = None

    def bind_data(self, data: SplitDataModule) -> None:
        """Builds the model if there is none yet, and prepares its inputs from `data`."""
        if data is not self._data:
            options = merged(self.options, {"data": data.options})
            if self.model is None:
                self.problem = new_problem(options, data.loaded())
                self.require_obeyed(unused_in_training(self.problem, self._objects))
                self.model, self.predictor = Model.new(self.problem, self._objects.get("network"))
                if self.model.settings.method != self.hparams["method"]:  # the data's default
                    self._keep_hyperparameters()
            else:
                settings = resolve(options, self.model.description.config)
                require_compatible(settings, self.model.description)
                record = self.model.record
                self.problem = build_problem(settings, data.loaded(record), record)
                self.require_obeyed(self.problem.unused_settings())
                self.predictor = self.model.predictor_for(self.problem)
            self.network, self._data = self.predictor.network, data
        data.problem = self.problem

    def require_obeyed(self, unused: Reasons) -> None:
        """Refuses any of those settings that was given."""
        saved = self.model.description.config if self.model else None
        require_obeyed(self.problem.settings, unused, saved, self.stored_config)

    def bind_trainers_data(self, stage: str) -> None:
        require_supported(self.trainer)
        # With no model yet, a test waits to see whether its Trainer brings a checkpoint.
        if stage == "fit" or self.model:
            self.bind_data(self._trainers_data())

    def setup(self, stage: str) -> None:
        self.bind_trainers_data(stage)
        if stage == "fit":
            self.prepare_to_train()

    def prepare_to_train(self) -> None:
        if self.problem.record:
            self.problem.require_same_split(self.network, "continue")
            self.require_obeyed(unused_in_training(self.problem, self._objects))
            torch.manual_seed(self.problem.settings.seed)

    def teardown(self, stage: str) -> None:
        if self._data:
            self.predictor.forget_batches()  # the Trainer holds on to its loaders
        if self._was_built_in_eval_mode:
            self.train()
            self._was_built_in_eval_mode = False

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        read = Checkpoint.of(checkpoint, str(self.trainer.ckpt_path))
        in_hand = self.model.description.id if self.model else None
        if in_hand is None or in_hand != read.description.id:
            data = self._trainers_data()
            self.restore(read)
            self.bind_data(data)
            if self.trainer.state.fn == "fit":
                self.prepare_to_train()

    def on_train_start(self) -> None:
        self._start(self.trainer.train_dataloader)
        if self.trainer.ckpt_path and self._has_default_optimizer:
            # A resumed optimiser brings its old values, and the options given now must win.
            self.trainer.optimizers[0].param_groups[0].update(rates(self.problem))
        elif self.trainer.ckpt_path and self.model:
            self.require_obeyed(unused_on_resuming(self.model.description.config))

    def on_validation_start(self) -> None:
        self._start(self.trainer.val_dataloaders)

    def on_test_start(self) -> None:
        self._start(self.trainer.test_dataloaders)

    def on_predict_start(self) -> None:
        self._start(self.trainer.predict_dataloaders)

    def configure_optimizers(self) -> Any:
        if not (weights := list(self.parameters())):
            return None
        settings = self.problem.settings
        if (lr := self.hparams.get("lr")) not in (None, settings.model.lr):  # set by a Tuner
            self.options = merged(self.options, {"model": {"lr": lr}})
            self.problem.settings = replace(settings, model=replace(settings.model, lr=lr))
        optimizer = optimizer_for(self.problem, weights, self._objects)
        self._has_default_optimizer = not (settings.model.optimizer or settings.model.scheduler)
        if settings.model.scheduler is None:
            return optimizer
        schedule = schedule_for(self.problem, optimizer, self._objects, self.trainer)
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def step_result(self, loss: torch.Tensor, step: int) -> dict[str, torch.Tensor]:
        """Lightning divides by accumulate_grad_batches even where an epoch has fewer left."""
        self.report({"train/loss": loss}, on_step=False, on_epoch=True)
        size = self.trainer.accumulate_grad_batches if self._trainer else 1
        left = self.trainer.num_training_batches - step // size * size if size > 1 else 1
        return {"loss": loss if left >= size else loss * size / left, "unscaled": loss.detach()}

    def conclude(self, part: str, metrics: MetricCollection) -> None:
        self.scores = {f"{part}/{name}": float(y) for name, y in metrics.compute().items()}
        metrics.reset()

    def report(self, values: Mapping[str, torch.Tensor | float], **when: Any) -> None:
        if self._trainer and not self.trainer.barebones:
            self.log_dict(values, batch_size=1, sync_dist=self.trainer.world_size > 1, **when)

    def _start(self, loader: Any) -> None:
        if self.model is None:  # neither trained nor restored, which a baseline need not be
            with torch.inference_mode(False):
                self.bind_data(self._trainers_data())
                self.to(self.device).eval()
            self._was_built_in_eval_mode = True
        if getattr(loader, "source", self._data) is not self._data:
            raise InputError(f"this loader is of other data than the module has; {_ADVICE}")

    def _trainers_data(self) -> SplitDataModule:
        data = self.trainer.datamodule or self._data  # type: ignore[attr-defined]
        if not isinstance(data, SplitDataModule):
            raise InputError(_ADVICE)
        return data
