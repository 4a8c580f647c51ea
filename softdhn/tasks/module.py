"""What the LightningModules share: a model, how it meets its data, and how it is optimised."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, Self

import torch
from lightning import LightningModule
from torch.optim.lr_scheduler import ReduceLROnPlateau

from softdhn.config.layers import merged, plain_values, resolve
from softdhn.config.settings import AN_OBJECT, ModelSettings
from softdhn.errors import InputError
from softdhn.learning.base import Problem
from softdhn.learning.predictor import Predictor
from softdhn.learning.problems import pose
from softdhn.model.building import network_option
from softdhn.model.checkpoint import KEY, Checkpoint, read_checkpoint
from softdhn.model.model import Model, require_compatible
from softdhn.networks.base import Network
from softdhn.tasks.datamodule import SplitDataModule
from softdhn.tasks.hardware import require_supported
from softdhn.tasks.objects import made, maker

_MAY_BE_OBJECTS = ("loss", "optimizer", "scheduler")


class NetworkModule(LightningModule):
    """Its network is built when it first meets data or a checkpoint, for those fix the widths."""

    network: Network
    problem: Problem
    predictor: Predictor

    def __init__(self, method: str | None = None, *, seed: int | None = None, **model: Any) -> None:
        super().__init__()
        self._objects: dict[str, Any] = {}
        if model.get("network") is not None:
            model["network"], self._objects["network"] = network_option(model["network"])
        for name in _MAY_BE_OBJECTS:
            if callable(model.get(name)):
                self._objects[name], model[name] = model[name], AN_OBJECT
        if seed is None and "PL_GLOBAL_SEED" in os.environ:  # left by lightning.seed_everything
            seed = int(os.environ["PL_GLOBAL_SEED"])
        given = {"method": method, "seed_everything": seed, "model": model}
        self.options = plain_values({key: y for key, y in given.items() if y is not None})
        self.model: Model | None = None
        self.scores: dict[str, float] = {}  # of the latest validation or test, in full precision
        self._data: SplitDataModule | None = None
        self._keep_hyperparameters()

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | os.PathLike[str],
        map_location: torch.device | str | None = None,
        strict: bool | None = None,
        weights_only: bool | None = None,
        **options: Any,
    ) -> Self:
        """As Lightning's, for every format. It imports only the classes that `options` name."""
        content = read_checkpoint(path := Path(checkpoint_path).expanduser())
        checkpoint = Checkpoint.of(content, str(path))
        saved = {field.name for field in fields(ModelSettings)} | {"seed"}
        others = content.get(cls.CHECKPOINT_HYPER_PARAMS_KEY, {}).items()  # a subclass's own
        module = cls(**{k: y for k, y in others if k not in saved and k[0] != "_"} | options)
        module.restore(checkpoint)
        if module.model and module.model.network:
            module.load_state_dict(content["state_dict"], strict=False)
        return module.to(map_location or "cpu")

    def configure(self, options: dict[str, Any], checkpoint: Checkpoint | None) -> None:
        """In place of the constructor's arguments: all the options that a config file holds."""
        self.options = options
        if checkpoint:
            self.restore(checkpoint)
        self._keep_hyperparameters()

    def restore(self, checkpoint: Checkpoint) -> None:
        self.model = Model.restored(checkpoint, self.options, self._objects.get("network"))
        if self.model.network:
            self.network = self.model.network
        self._data = None
        self._keep_hyperparameters()

    def meet(self, data: SplitDataModule) -> None:
        """Builds the model if there is none yet, and prepares its inputs from `data`."""
        if data is not self._data:
            data.setup()
            options = merged(self.options, {"data": data.options})
            if self.model is None:
                self.problem = pose(resolve(options), data.dataset)
                self.model, self.predictor = Model.new(self.problem, self._objects.get("network"))
            else:
                settings = resolve(options, self.model.description.config)
                require_compatible(settings, self.model.description)
                self.problem = pose(settings, data.dataset, self.model.record)
                self.predictor = self.model.predictor_for(self.problem)
            self.network, self._data = self.predictor.network, data
        data.problem = self.problem

    def setup(self, stage: str) -> None:
        require_supported(self.trainer)
        data = self._trainers_data()
        # With no model yet, a test waits to see whether its Trainer brings a checkpoint.
        if stage == "fit" or self.model:
            self.meet(data)
        if stage == "fit" and self.problem.record:
            self.problem.require_same_split(self.network, "continue")
            torch.manual_seed(self.problem.settings.seed)

    def teardown(self, stage: str) -> None:
        if self._data:
            self.predictor.forget_batches()  # the Trainer holds on to its loaders

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        assert self.model is not None
        config = self.problem.settings.as_config()
        checkpoint[KEY] = replace(self.model.description, config=config).state()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        read = Checkpoint.of(checkpoint, str(self.trainer.ckpt_path))
        in_hand = self.model.description.id if self.model else None
        if in_hand is None or in_hand != read.description.id:
            data = self._trainers_data()
            self.restore(read)
            self.meet(data)
            if self.trainer.state.fn == "fit":
                self.problem.require_same_split(self.network, "continue")

    def on_validation_start(self) -> None:
        if self.model is None:  # neither trained nor restored, which a baseline need not be
            with torch.inference_mode(False):
                self.meet(self._trainers_data())
                self.to(self.device).eval()

    def on_test_start(self) -> None:
        self.on_validation_start()

    def on_predict_start(self) -> None:
        self.on_validation_start()

    def transfer_batch_to_device(self, batch: Any, *_: Any) -> Any:
        return batch  # it only names rows; the step moves what the network needs of them

    def configure_optimizers(self) -> Any:
        if next(self.parameters(), None) is None:
            return None
        if make_optimizer := self._maker("optimizer"):
            optimizer = made("optimizer", make_optimizer, self.parameters(), **self._rates)
        else:
            optimizer = torch.optim.Adam(self.parameters(), fused=True, **self._rates)
        if (make_scheduler := self._maker("scheduler")) is None:
            return optimizer
        schedule = {"scheduler": made("scheduler", make_scheduler, optimizer)}
        if isinstance(schedule["scheduler"], ReduceLROnPlateau):
            schedule["monitor"] = f"val/{self.problem.monitor}"
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def on_train_start(self) -> None:
        # A resumed optimiser brings its old values, and the options given now must win.
        settings = self.problem.settings.model
        if self.trainer.ckpt_path and not (settings.optimizer or settings.scheduler):
            for optimizer in self.trainer.optimizers:
                optimizer.param_groups[0].update(self._rates)

    def step_result(self, loss: torch.Tensor, step: int) -> dict[str, torch.Tensor]:
        """Lightning divides by accumulate_grad_batches even where an epoch has fewer left."""
        self.report({"train/loss": loss}, on_step=False, on_epoch=True)
        size = self.trainer.accumulate_grad_batches if self._trainer else 1
        left = self.trainer.num_training_batches - step // size * size if size > 1 else 1
        return {"loss": loss if left >= size else loss * size / left, "unscaled": loss.detach()}

    def report(self, values: Mapping[str, torch.Tensor | float], **when: Any) -> None:
        if self._trainer and not self.trainer.barebones:
            self.log_dict(values, batch_size=1, sync_dist=self.trainer.world_size > 1, **when)

    @property
    def _rates(self) -> dict[str, Any]:
        settings, labels = self.problem.settings.model, max(self.problem.sizes["train"], 1)
        decay = settings.weight_decay + settings.shrinkage / labels
        return {"lr": settings.lr, "weight_decay": decay}

    def _trainers_data(self) -> SplitDataModule:
        data = self.trainer.datamodule or self._data  # type: ignore[attr-defined]
        if not isinstance(data, SplitDataModule):
            raise InputError("give the Trainer a softdhn.HypergraphDataModule as its datamodule")
        return data

    def _maker(self, setting: str) -> Callable[..., Any] | None:
        spec = getattr(self.problem.settings.model, setting)
        return self._objects.get(setting) or (spec and maker(setting, spec))

    def _keep_hyperparameters(self) -> None:
        settings = self.model.settings if self.model else resolve(self.options)
        own = {"method": settings.method, "seed": settings.seed_everything}
        self.save_hyperparameters(own | asdict(settings.model))
