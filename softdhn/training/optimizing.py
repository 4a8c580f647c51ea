"""The optimiser and the schedule of its learning rate, as the model settings name them."""

import inspect
from collections.abc import Callable, Collection
from copy import deepcopy
from functools import cache, partial
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.cli import ReduceLROnPlateau as MonitoringPlateau
from torch.optim import Optimizer
from torch.optim.lr_scheduler import CyclicLR, OneCycleLR, ReduceLROnPlateau

from softdhn.models.class_specs import BATCH_SCHEDULERS
from softdhn.models.parts import build_part, import_part, open_arguments
from softdhn.models.problems.base import Problem
from softdhn.models.settings import AN_OBJECT, ClassSpec, ModelSettings
from softdhn.training.monitors import best_mode
from softdhn.training.trainer import OptionParser
from softdhn.utils.errors import InputError, unknown_name

Factory = Callable[..., Any]

# By setting, the argument that its class gets from the module.
_FIRST_ARGUMENTS = {"optimizer": "params", "scheduler": "optimizer"}


def rates(problem: Problem) -> dict[str, Any]:
    """The learning rate and the weight decay that the optimiser gets."""
    settings = problem.settings.model
    labels = max(problem.sizes["train"], 1)
    return {"lr": settings.lr, "weight_decay": settings.weight_decay + settings.shrinkage / labels}


def new_optimizer(
    problem: Problem, weights: list[torch.nn.Parameter], trainer: Trainer, given: Factory | None
) -> Optimizer:
    """The optimiser that the settings name, unless its factory was `given` as an object."""
    spec = problem.settings.model.optimizer
    if spec is None:
        # Under mixed precision, Lightning cannot clip the gradients of a fused optimiser.
        is_fused = not trainer.precision.endswith("mixed")
        return torch.optim.Adam(weights, fused=is_fused, **rates(problem))
    make = given or checked_factory("optimizer", spec)
    optimizer = build_part("optimizer", make, weights, **rates(problem))
    if not hasattr(optimizer, "param_groups"):
        raise InputError(f"model.optimizer must be an optimiser; got a {type(optimizer).__name__}")
    return optimizer


class Schedule:
    """A scheduler of the learning rate, and when it steps.

    Args:
        given: Its factory, if that was given as an object.
    """

    def __init__(
        self, problem: Problem, optimizer: Optimizer, trainer: Trainer, given: Factory | None
    ) -> None:
        settings = problem.settings.model
        assert settings.scheduler is not None
        make = given or checked_factory("scheduler", settings.scheduler)
        kind = getattr(make, "func", make)
        own = getattr(make, "keywords", {})
        self._trainer = trainer
        self._asked_interval = settings.scheduler_interval
        self._spans_the_run = kind is OneCycleLR and not (
            own.get("total_steps") or own.get("epochs")
        )
        self._monitor = own.get("monitor", f"val/{problem.epoch_monitor}")

        offered: dict[str, Any] = {}
        if kind is OneCycleLR:
            offered["max_lr"] = settings.lr
        elif kind is CyclicLR:
            offered["base_lr"] = settings.lr
        elif kind is MonitoringPlateau:
            make = partial(make, **{"monitor": self._monitor, "mode": self._mode} | own)
        elif isinstance(kind, type) and issubclass(kind, ReduceLROnPlateau):
            offered["mode"] = self._mode
        if self._spans_the_run:
            steps = self._steps_in_the_run(kind)
            if steps is None:
                raise InputError("this run has no known length, so give OneCycleLR its total_steps")
            make = partial(make, total_steps=steps)
        self.scheduler = build_part("scheduler", make, optimizer, **offered)

    def as_config(self) -> dict[str, Any]:
        """Lightning's description of it."""
        config = {"scheduler": self.scheduler, "interval": self._interval(type(self.scheduler))}
        if not isinstance(self.scheduler, ReduceLROnPlateau):
            return config
        if config["interval"] == "step":
            raise InputError("ReduceLROnPlateau watches a score of each epoch, not of each step")
        monitor = getattr(self.scheduler, "monitor", self._monitor)
        every = self._trainer.check_val_every_n_epoch if monitor.startswith("val/") else None
        return config | {"monitor": monitor, "frequency": every or 1}

    def require_right_length(self) -> None:
        """One cycle must last the run. Resuming has brought back the length that it began with."""
        if not isinstance(self.scheduler, OneCycleLR):
            return
        length = self.scheduler.total_steps
        steps = self._steps_in_the_run(OneCycleLR) or length
        if self._spans_the_run and steps != length:
            raise InputError(
                f"this OneCycleLR began for a run of {length:,} steps, so it cannot be resumed "
                f"for one of {steps:,}. Train anew from best.ckpt"
            )
        if steps > length:
            raise InputError(
                f"OneCycleLR ends after {length:,} steps, and this run would take {steps:,}. "
                "Leave its length out, or set model.scheduler_interval to epoch"
            )

    @property
    def _mode(self) -> str:
        return best_mode(self._monitor) or "min"

    def _interval(self, kind: type) -> str:
        if self._asked_interval != "auto":
            return self._asked_interval
        return "step" if issubclass(kind, BATCH_SCHEDULERS) else "epoch"

    def _steps_in_the_run(self, kind: Any) -> int | None:
        """How often a scheduler of that kind would step, if the run's length is known."""
        trainer = self._trainer
        if self._interval(kind) == "step":
            steps = trainer.estimated_stepping_batches
        else:
            steps = trainer.max_epochs or 0
        return int(steps) if 0 < steps < float("inf") else None


def require_known_arguments(settings: ModelSettings) -> None:
    """Finds a mistake in the optimiser's or the scheduler's arguments before any data is read."""
    for part in _FIRST_ARGUMENTS:
        spec = getattr(settings, part)
        is_named = isinstance(spec, dict) and spec.get("class_path") not in (None, AN_OBJECT)
        if is_named:
            checked_factory(part, spec)


def checked_factory(part: str, spec: ClassSpec) -> Factory:
    """The class that `model.PART` names, with its arguments as LightningCLI would read them."""
    make: Any = import_part(part, spec)
    kind = named_class(make.func)
    if not (isinstance(kind, type) and make.keywords):
        return partial(kind, **make.keywords)
    names = _argument_names(part, kind)
    takes_any = inspect.getfullargspec(make.func).varkw is not None
    unknown = make.keywords.keys() - names - open_arguments(make.func)
    if unknown and not takes_any:
        raise unknown_name(f"argument of {kind.__name__}", min(unknown), names)
    given = {name: make.keywords[name] for name in names & make.keywords.keys()}
    # None of the others is required yet: the settings offer some, and a sweep may bring more.
    parser = _parser_of(part, kind, skip=names.difference(given))
    flags = {f"{part}.{name}": deepcopy(value) for name, value in given.items()}
    parsed = parser.instantiate(parser.parse_object(flags, defaults=False))
    return partial(kind, **make.keywords | {name: parsed[f"{part}.{name}"] for name in given})


def named_class(kind: Any) -> Any:
    """As in LightningCLI, PyTorch's ReduceLROnPlateau stands for the one that takes a `monitor`."""
    return MonitoringPlateau if kind is ReduceLROnPlateau else kind


def add_arguments_of(
    parser: OptionParser, part: str, kind: type, prefix: str, skip: Collection[str] = ()
) -> list[str]:
    """Adds that optimiser's or scheduler's arguments to a parser, and returns their flags."""
    skipped = {_FIRST_ARGUMENTS[part], *skip}
    return parser.add_class_arguments(
        kind, prefix, skip=skipped, fail_untyped=False, instantiate=False
    )


@cache
def _argument_names(part: str, kind: type) -> frozenset[str]:
    """Lightning's parser also finds those that `**kwargs` hands to a base class."""
    flags = add_arguments_of(OptionParser(), part, kind, part)
    return frozenset(flag.removeprefix(f"{part}.") for flag in flags)


@cache
def _parser_of(part: str, kind: type, skip: frozenset[str]) -> OptionParser:
    parser = OptionParser()
    add_arguments_of(parser, part, kind, part, skip)
    return parser
