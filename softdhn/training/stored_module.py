"""A LightningModule's options and model, and how they pass through checkpoints and processes."""

import inspect
import os
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, Self

import torch
from lightning import LightningModule

from softdhn.models.checkpoint import KEY, Checkpoint, read_checkpoint
from softdhn.models.config import given_only, is_stored, plain_values, resolve
from softdhn.models.model import Model, network_option
from softdhn.models.problems.base import Problem
from softdhn.models.settings import AN_OBJECT, ModelSettings
from softdhn.nn.networks.base import Network

_MAY_BE_OBJECTS = ("loss", "optimizer", "scheduler")
_SETTINGS = {"method", "seed", *(field.name for field in fields(ModelSettings))}


class StoredModule(LightningModule):
    """It has a network once it has met data or a checkpoint, for those fix the widths."""

    network: Network
    problem: Problem
    run_id: str | None = None  # MLflow's, where the run is not among the Trainer's loggers
    has_callback_objects = False  # whether `fit` was given some, which no config can hold

    def __init__(self, method: str | None = None, *, seed: int | None = None, **model: Any) -> None:
        super().__init__()
        model = given_only(model)
        self._objects: dict[str, Any] = {}
        if "network" in model:
            model["network"], self._objects["network"] = network_option(model["network"])
        for name in _MAY_BE_OBJECTS:
            if callable(model.get(name)):
                self._objects[name], model[name] = model[name], AN_OBJECT
        if seed is None and "PL_GLOBAL_SEED" in os.environ:  # left by lightning.seed_everything
            seed = int(os.environ["PL_GLOBAL_SEED"])
        given = {"method": method, "seed_everything": seed, "model": model}
        self.options = plain_values(given_only(given))
        self.stored_config = self.options if is_stored(self.options) else {}
        self.model: Model | None = None
        self._keep_hyperparameters()

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | os.PathLike[str],
        map_location: torch.device | str | None = None,
        hparams_file: None = None,
        strict: bool | None = None,
        weights_only: bool | None = None,
        **options: Any,
    ) -> Self:
        """As Lightning's, for every format. It imports only the classes that `options` name."""
        content = read_checkpoint(path := Path(checkpoint_path).expanduser())
        checkpoint = Checkpoint.of(content, str(path))
        # Our settings come from the checkpoint's config. A subclass may declare some, and its own.
        declared = inspect.signature(cls).parameters.keys() - {"network", *_MAY_BE_OBJECTS}
        saved = content.get(cls.CHECKPOINT_HYPER_PARAMS_KEY, {})
        own = {k: saved[k] for k in saved if k in declared or not (k in _SETTINGS or k[0] == "_")}
        if "network" in options:
            own.pop("options", None)
        module = cls(**own | options)
        module.restore(checkpoint)
        if hasattr(module, "network"):
            module.load_state_dict(content["state_dict"], strict=False)
        return module.to(map_location or "cpu")

    def configure(
        self, options: dict[str, Any], checkpoint: Checkpoint | None, stored: dict[str, Any] | None
    ) -> None:
        """In place of the constructor's arguments: all the options that a config file holds.

        `stored` is the part of them that comes from a config that softdhn wrote.
        """
        self.options = options
        self.stored_config = stored or (options if is_stored(options) else {})
        if checkpoint:
            self.restore(checkpoint)
        self._keep_hyperparameters()

    def restore(self, checkpoint: Checkpoint) -> None:
        self.model = Model.restored(checkpoint, self.options, self._objects.get("network"))
        if self.model.network:
            self.network = self.model.network
        self._keep_hyperparameters()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        assert self.model is not None
        config = self.problem.settings.as_config()
        if (self.trainer.max_epochs or 0) > 0:  # the Trainer may be the user's own
            config["trainer"]["max_epochs"] = self.trainer.max_epochs
        if self.has_callback_objects:
            config["trainer"]["callbacks"] = AN_OBJECT
        runs = [self.run_id, *(getattr(logger, "run_id", None) for logger in self.loggers)]
        run_id = next(filter(None, runs), None)
        checkpoint[KEY] = replace(self.model.description, config=config, run_id=run_id).state()

    def state_dict(self, *arguments: Any, **keywords: Any) -> Any:
        """It is all that a spawned process hands back, so there it takes the whole model along."""
        state, trainer = super().state_dict(*arguments, **keywords), self._trainer
        is_spawned = getattr(trainer and trainer.strategy, "_start_method", "popen") != "popen"
        if trainer and is_spawned and trainer.state.finished and torch.distributed.is_initialized():
            self.on_save_checkpoint(state)
        return state

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        if KEY in state_dict:
            weights = {name: value for name, value in state_dict.items() if name != KEY}
            self.restore(Checkpoint.of({"state_dict": weights, KEY: state_dict[KEY]}, "the model"))
            state_dict = weights
        return super().load_state_dict(state_dict, strict, assign)

    def _keep_hyperparameters(self) -> None:
        settings = self.model.settings if self.model else resolve(self.options)
        own = {"method": settings.method, "seed": settings.seed_everything}
        self.save_hyperparameters(own | asdict(settings.model))
