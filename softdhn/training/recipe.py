"""What a LightningModule was given, and how its model, loss and optimiser follow from that."""

import inspect
import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import torch
from lightning import Trainer

from softdhn.models import unused_settings
from softdhn.models.checkpoint import Checkpoint
from softdhn.models.class_specs import OWN_PARTS
from softdhn.models.config import resolve
from softdhn.models.methods import Method, MethodSource, method_option
from softdhn.models.model import Model
from softdhn.models.options import Config, given_only, is_stored, merged, plain_values
from softdhn.models.parts import Loss, build_loss, network_option
from softdhn.models.problems.base import HistogramProblem, Problem
from softdhn.models.settings import AN_OBJECT, LOSS_NAMES, ModelOptions
from softdhn.models.steps import rates
from softdhn.training.optimizing import new_optimizer, new_schedule


class Recipe:
    """A module's options as plain values, and beside them the parts that were given as objects.

    Attributes:
        options: As a config file would hold them. A preset or a checkpoint has the rest.
        objects: By the setting's name, any network, loss, optimiser or scheduler of the user's.
        users_loss: The user's own loss, once it is an object.
        stored: The part of the options that comes from a config that softdhn wrote.
        run_id: MLflow's, for checkpoints, where that run is not among the Trainer's loggers.
        has_callback_objects: Whether `softdhn.fit` was given some, which no config can hold.
    """

    def __init__(
        self, method: MethodSource | None, seed: int | None, keywords: Mapping[str, Any]
    ) -> None:
        model = given_only(keywords)
        self.objects: dict[str, Any] = {}
        if "network" in model:
            model["network"], self.objects["network"] = network_option(model["network"])
        for name in OWN_PARTS:
            if callable(model.get(name)):
                self.objects[name] = model[name]
                model[name] = AN_OBJECT
        if seed is None and "PL_GLOBAL_SEED" in os.environ:  # left by lightning.seed_everything
            seed = int(os.environ["PL_GLOBAL_SEED"])
        method = Method.from_source(method).as_option()  # its file is read only now
        given = {"method": method, "seed_everything": seed, "model": model}
        self.options: Config = plain_values(given_only(given))

        loss = self.objects.get("loss")
        self.users_loss: Loss | None = None if isinstance(loss, type) else loss
        self.stored = self.options if is_stored(self.options) else {}
        self.run_id: str | None = None
        self.has_callback_objects = False
        self._made_default_optimizer = False  # a subclass may configure its own

    def hyperparameters(self, model: Model | None = None) -> dict[str, Any]:
        """Every keyword of the module, with the value that it has in the end."""
        settings = model.settings if model else resolve(self.options)
        return {
            "method": settings.method,
            "seed": settings.seed_everything,
            **asdict(settings.model),
        }

    def saved_config(self, problem: Problem, trainer: Trainer) -> Config:
        """The config that goes in a checkpoint."""
        config = problem.settings.as_config()
        if (trainer.max_epochs or 0) > 0:  # the Trainer may be the user's own
            config["trainer"]["max_epochs"] = trainer.max_epochs
        if self.has_callback_objects:
            config["trainer"]["callbacks"] = AN_OBJECT
        return config

    # The model

    def new_model(self, problem: Problem) -> Model:
        unused = unused_settings.unused_in_training(problem, self.objects)
        self.refuse_unused(problem, None, unused)
        return Model.untrained(problem, self.objects.get("network"))

    def restored_model(self, checkpoint: Checkpoint, has_own_forward: bool) -> Model:
        network = self.objects.get("network")
        return Model.from_checkpoint(checkpoint, self.options, network, has_own_forward)

    def prepare_training(self, problem: Problem, model: Model | None) -> None:
        """Refuses what training would ignore, and seeds a model that is trained further."""
        assert model is not None
        if problem.record:
            problem.require_same_split(model.network, "continue")
            unused = unused_settings.unused_in_training(problem, self.objects)
            self.refuse_unused(problem, model, unused)
            torch.manual_seed(problem.settings.seed)
        if model.network.reach is None:  # only the network can tell, once it is built
            reason = "the network declares no reach, so it gets the whole hypergraph"
            self.refuse_unused(problem, None, {"data.neighbours": reason})

    def refuse_unused(
        self, problem: Problem, model: Model | None, unused: unused_settings.Reasons
    ) -> None:
        """Refuses any of the `unused` settings that was given on top of `model`'s own."""
        saved = model.metadata.config if model else None
        method = self.options.get("method")
        unused_settings.require_obeyed(problem.settings, unused, saved, self.stored, method)

    # The loss

    def loss_for(self, problem: HistogramProblem) -> Loss | None:
        """One of our losses, or the user's own. None if that is yet to be built."""
        is_ours = problem.settings.model.loss in LOSS_NAMES
        return build_loss(problem) if is_ours else self.users_loss

    def build_users_loss(self, problem: HistogramProblem) -> Loss:
        self.users_loss = build_loss(problem, self.objects.get("loss"))
        return self.users_loss

    # The optimiser

    def follow_tuner(self, problem: Problem, lr: float | None) -> None:
        """Takes the learning rate that Lightning's Tuner left among the hyperparameters."""
        if lr not in (None, problem.settings.model.lr):
            self.options = merged(self.options, {"model": {"lr": lr}})
            problem.settings = problem.settings.with_model(lr=lr)

    def optimizers(
        self, problem: Problem, weights: list[torch.nn.Parameter], trainer: Trainer
    ) -> Any:
        """What `configure_optimizers` returns."""
        if not weights:
            return None
        settings = problem.settings.model
        self._made_default_optimizer = not (settings.optimizer or settings.scheduler)
        optimizer = new_optimizer(problem, weights, trainer, self.objects.get("optimizer"))
        if settings.scheduler is None:
            return optimizer
        schedule = new_schedule(problem, optimizer, trainer, self.objects.get("scheduler"))
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def update_resumed_optimizer(self, problem: Problem, model: Model, trainer: Trainer) -> None:
        """A resumed optimiser brings its old rates. Those given now win, or are refused."""
        if self._made_default_optimizer:
            trainer.optimizers[0].param_groups[0].update(rates(problem))
        else:
            unused = unused_settings.unused_on_resuming(model.metadata.config)
            self.refuse_unused(problem, model, unused)


def saved_arguments(
    module: type, saved: Mapping[str, Any], given: dict[str, Any]
) -> dict[str, Any]:
    """The arguments with which to rebuild a `module` from the hyperparameters that it saved.

    Our own settings come from the checkpoint's config, which is checked, and not from these. A
    subclass gets those that it declares, unless they could name a class, and any of its own.
    """
    ours = {"method", "seed", *ModelOptions.__annotations__}
    declared = inspect.signature(module).parameters.keys() - {"network", *OWN_PARTS}
    if "network" in given:
        declared.discard("options")  # they belong to the other network
    arguments = {
        name: value
        for name, value in saved.items()
        if name in declared or not (name in ours or name.startswith("_"))
    }
    if "method" in arguments:
        arguments["method"] = method_option(str(arguments["method"]))
    return arguments | given
