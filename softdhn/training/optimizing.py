"""The optimiser and the schedule of its learning rate, as the model settings name them."""

import inspect
import math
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
from softdhn.models.steps import default_optimizer, rates
from softdhn.training.monitors import best_mode
from softdhn.training.trainer import OptionParser
from softdhn.utils.errors import InputError, unknown_name

Factory = Callable[..., Any]

# By setting, the argument that its class gets from the module.
_FIRST_ARGUMENTS = {"optimizer": "params", "scheduler": "optimizer"}


def new_optimizer(
    problem: Problem, weights: list[torch.nn.Parameter], trainer: Trainer, given: Factory | None
) -> Optimizer:
    """The optimiser that the settings name, unless its factory was `given` as an object."""
    spec = problem.settings.model.optimizer
    if spec is None:
        # Under mixed precision, Lightning cannot clip the gradients of a fused optimiser.
        is_fused = not trainer.precision.endswith("mixed")
        return default_optimizer(problem, weights, is_fused)
    make = given or checked_factory("optimizer", spec)
    optimizer = build_part("optimizer", make, weights, **rates(problem))
    if not hasattr(optimizer, "param_groups"):
        raise InputError(f"model.optimizer must be an optimiser; got a {type(optimizer).__name__}")
    return optimizer


def new_schedule(
    problem: Problem, optimizer: Optimizer, trainer: Trainer, given: Factory | None
) -> dict[str, Any]:
    """Lightning's description of the scheduler that the settings name, or that was `given`."""
    settings = problem.settings.model
    make = _scheduler_factory(settings, given)
    kind = getattr(make, "func", make)
    own = getattr(make, "keywords", {})
    monitor = own.get("monitor", f"val/{problem.epoch_monitor}")
    defaults: dict[str, Any] = {}
    if kind is OneCycleLR:
        defaults["max_lr"] = settings.lr
    elif kind is CyclicLR:
        defaults["base_lr"] = settings.lr
    elif kind in (ReduceLROnPlateau, MonitoringPlateau):
        defaults = {"monitor": monitor, "mode": best_mode(monitor) or "min"}
        make = partial(MonitoringPlateau, **own)
    elif isinstance(kind, type) and issubclass(kind, ReduceLROnPlateau):
        defaults = dict.fromkeys(open_arguments(make) & {"mode"}, best_mode(monitor) or "min")
    make = partial(make, **defaults | own)
    if _spans_the_run(make):
        steps = _steps_in_the_run(trainer, _interval(settings, OneCycleLR))
        if steps is None:
            raise InputError("this run has no known length, so give OneCycleLR its total_steps")
        make = partial(make, total_steps=steps)

    scheduler = build_part("scheduler", make, optimizer)
    config = {"scheduler": scheduler, "interval": _interval(settings, type(scheduler))}
    if not isinstance(scheduler, ReduceLROnPlateau):
        return config
    if config["interval"] == "step":
        raise InputError("ReduceLROnPlateau watches a score of each epoch, not of each step")
    monitor = getattr(scheduler, "monitor", monitor)
    every = trainer.check_val_every_n_epoch if monitor.startswith("val/") else None
    return config | {"monitor": monitor, "frequency": every or 1}


def require_whole_cycle(settings: ModelSettings, trainer: Trainer, given: Factory | None) -> None:
    """A OneCycleLR must last the run. Resuming has brought back the length that it began with."""
    for config in trainer.lr_scheduler_configs:
        if not (settings.scheduler and isinstance(config.scheduler, OneCycleLR)):
            continue
        length = config.scheduler.total_steps
        steps = _steps_in_the_run(trainer, config.interval) or length
        if steps != length and _spans_the_run(_scheduler_factory(settings, given)):
            raise InputError(
                f"this OneCycleLR began for a run of {length:,} steps, so it cannot be resumed "
                f"for one of {steps:,}. Train anew from best.ckpt"
            )
        if steps > length:
            raise InputError(
                f"OneCycleLR ends after {length:,} steps, and this run would take {steps:,}. "
                "Leave its length out, or set model.scheduler_interval to epoch"
            )


def _scheduler_factory(settings: ModelSettings, given: Factory | None) -> Factory:
    assert settings.scheduler is not None
    return given or checked_factory("scheduler", settings.scheduler)


def _spans_the_run(make: Factory) -> bool:
    """Whether it is a OneCycleLR that was given no length."""
    own = getattr(make, "keywords", {})
    has_length = own.get("total_steps") or own.get("epochs")
    return getattr(make, "func", make) is OneCycleLR and not has_length


def _interval(settings: ModelSettings, kind: type) -> str:
    if settings.scheduler_interval != "auto":
        return settings.scheduler_interval
    return "step" if issubclass(kind, BATCH_SCHEDULERS) else "epoch"


def _steps_in_the_run(trainer: Trainer, interval: str) -> int | None:
    """How often a scheduler with that interval would step, if the run's length is known."""
    steps = trainer.estimated_stepping_batches if interval == "step" else trainer.max_epochs or 0
    return int(steps) if 0 < steps < math.inf else None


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
