"""A setting is obeyed or refused: finding those that would change nothing in a run."""

from collections.abc import Callable, Container, Mapping
from dataclasses import replace
from typing import Any

from torch.optim.lr_scheduler import CyclicLR, OneCycleLR

from softdhn.models.class_specs import OWN_PARTS
from softdhn.models.config import SHARED_NETWORK_SETTINGS, preset_values, resolve
from softdhn.models.methods import Method, MethodSource
from softdhn.models.options import Config, dotted, merged, nested
from softdhn.models.parts import (
    LOSS_SETTINGS,
    has_uniform_cost,
    import_part,
    loss_factory,
    open_arguments,
)
from softdhn.models.problems.base import HistogramProblem, Problem
from softdhn.models.settings import AN_OBJECT, LOSS_NAMES, Settings
from softdhn.nn.networks.registry import network_for
from softdhn.utils.errors import InputError, warn

# Why each setting would have no effect, by its dotted name.
Reasons = dict[str, str]

_OF_LOSS = tuple(f"model.{name}" for name in ("eta", *LOSS_SETTINGS))
_OF_DECAY = ("model.weight_decay", "model.shrinkage")
_OF_TRAINING = (
    *_OF_LOSS,
    *_OF_DECAY,
    *(f"model.{name}" for name in OWN_PARTS),
    *("model.lr", "model.scheduler_interval", "model.smoothness"),
    *("data.batch_size", "data.neighbours"),
)
# With this argument, the scheduler overwrites the optimiser's rate.
_OWN_RATES: dict[Any, str] = {OneCycleLR: "max_lr", CyclicLR: "base_lr"}
# It gets only a warning, because LightningCLI's configs spell out the optimiser's rate regardless.
_SCHEDULER_HAS_OWN_RATE = "the scheduler was given rates of its own"
_UNTRAINED_NETWORKS = ("prior", "propagation")


def unused_in_training(problem: Problem, objects: Mapping[str, Any] | None = None) -> Reasons:
    """The settings that a fit would ignore. `objects` has any part that was given as an object."""
    objects = objects or {}
    settings = problem.settings
    unused = _unused_by_network(settings) | problem.unused_settings()
    if settings.model.network in _UNTRAINED_NETWORKS:
        reason = f"{settings.model.network} trains nothing"
        return unused | dict.fromkeys([*_OF_TRAINING, "data.encoder"], reason)
    if not problem.can_train:
        reason = "there are too few labels to train the network"
        return unused | dict.fromkeys([*_OF_TRAINING, "model.hidden", "model.dropout"], reason)
    unused |= _unused_by_scheduler(settings, objects.get("scheduler"))
    unused |= _unused_by_optimizer(settings, objects.get("optimizer"))
    if not isinstance(problem, HistogramProblem):
        return unused | dict.fromkeys([*_OF_LOSS, "model.loss"], "links have their own loss")
    if settings.model.smoothness:
        unused["data.neighbours"] = "the smoothness penalty takes every membership"
    return unused | _unused_by_loss(problem, objects.get("loss"))


def unused_after_training() -> Reasons:
    """The settings that `validate`, `test` and `predict` would ignore."""
    names = [*_OF_TRAINING, "model.dropout", "seed_everything"]
    return dict.fromkeys(names, "it is a setting of training, and the checkpoint is trained")


def unused_on_resuming(saved: Config) -> Reasons:
    """The settings that a resumed optimiser would ignore, if it is the user's or has a schedule."""
    names = ["model.lr", *_OF_DECAY]
    if saved["model"].get("optimizer") != AN_OBJECT:
        names.append("model.optimizer")
    if saved["model"].get("scheduler") not in (None, AN_OBJECT):
        names += ["model.scheduler", "model.scheduler_interval"]
    return dict.fromkeys(names, "the resumed optimiser keeps its own state")


def require_obeyed(
    settings: Settings,
    unused: Reasons,
    saved: Config | None = None,
    stored: Config | None = None,
    method: MethodSource | None = None,
) -> None:
    """Refuses an unused setting that differs from the preset's, or from the checkpoint's.

    Args:
        saved: The config of the checkpoint that the run starts from.
        stored: A config that softdhn wrote, which the options came from. It must go on running,
            though it spells out settings that never had an effect, so those only get a warning.
        method: The run's. The user's own serves every dataset, so its settings get a warning too.
    """
    own = Method.from_source(method)
    excused = {"config": _values(stored or {}), "method": _values(own.options)}
    for name, value in given_among(unused, settings, saved, own).items():
        holders = [each for each, values in excused.items() if (name, value) in values.items()]
        if holders:
            warn(f"the {holders[0]}'s {name} has no effect: {unused[name]}")
        elif unused[name] == _SCHEDULER_HAS_OWN_RATE:
            warn(f"{name} has no effect: {unused[name]}")
        else:
            raise refusal(name, unused[name])


def refusal(name: str, reason: str) -> InputError:
    return InputError(f"{name} would have no effect: {reason}. Leave it out")


def given_among(
    names: Container[str],
    settings: Settings,
    saved: Config | None = None,
    method: Method | None = None,
) -> Config:
    """The values of those settings that differ from the preset's, or from the checkpoint's."""
    started_from = replace(settings, method=method.base) if method and method.base else settings
    underneath = preset_values(started_from) | _values(saved or {})
    return {
        name: value
        for name, value in _values(settings.as_config()).items()
        if name in names and value not in (underneath.get(name), AN_OBJECT)
    }


def without_unused(settings: Settings, unused: Reasons) -> Settings:
    """The same run, with the preset's own value for each unused setting."""
    own = {name: value for name, value in preset_values(settings).items() if name in unused}
    names = settings.model.names  # of which another preset than mix-dhn has no value of its own
    kept = {name: names[name] for name in names if f"model.names.{name}" not in unused}
    return resolve(merged(settings.with_model(names=kept).as_config(), nested(own)))


def _values(config: Config) -> Config:
    """The config's values by dotted name. A class with its arguments counts as one value."""
    model = config.get("model") or {}
    parts = {f"model.{key}": value for key, value in model.items() if key in OWN_PARTS}
    others = {key: value for key, value in model.items() if key not in OWN_PARTS}
    return dotted(config | {"model": others}) | parts


def _unused_by_network(settings: Settings) -> Reasons:
    model = settings.model
    if model.network == AN_OBJECT:
        names = map(_setting_name, [*SHARED_NETWORK_SETTINGS, *model.options])
        return dict.fromkeys(names, "the network was given as an object")
    kind = network_for(model.network, settings.data.learn_from)
    unused = {}
    for argument in SHARED_NETWORK_SETTINGS:
        if argument not in open_arguments(kind):
            unused[_setting_name(argument)] = f"the network {model.network} does not take it"
    for argument in kind.ignores(model.options):
        reason = f"the network {model.network} ignores it with these model.options"
        unused[_setting_name(argument)] = reason
    if model.network == "embedding" and settings.data.learn_from != "counts":
        unused["data.encoder"] = "an embedding of the links reads no features"
    return unused


def _setting_name(argument: str) -> str:
    """The setting that fills this argument of a network's constructor."""
    is_shared = argument in SHARED_NETWORK_SETTINGS
    return f"model.{argument}" if is_shared else f"model.options.{argument}"


def _unused_by_loss(problem: HistogramProblem, given: Callable[..., Any] | None) -> Reasons:
    model = problem.settings.model
    taken: set[str] = set()
    if isinstance(given, type):
        _, taken = loss_factory(problem, given)
    elif model.loss != AN_OBJECT:
        _, taken = loss_factory(problem)
    if model.loss in LOSS_NAMES:
        reason = f"the loss is {problem.loss}. It is a setting of --model.loss sinkhorn"
    else:
        reason = "your loss has its own, or does not take it"
    unused = {f"model.{name}": reason for name in LOSS_SETTINGS if name not in taken}
    if "cost" not in taken:
        unused["model.eta"] = reason
    elif not has_uniform_cost(model, problem.bins):
        unused["model.eta"] = "it is a setting of --model.cost uniform, and the cost is another"
    return unused


def _unused_by_scheduler(settings: Settings, given: Callable[..., Any] | None) -> Reasons:
    spec = settings.model.scheduler
    if spec is None:
        return {"model.scheduler_interval": "there is no scheduler"}
    if given is None and spec == AN_OBJECT:
        return {}
    make = given or import_part("scheduler", spec)
    rate = _OWN_RATES.get(getattr(make, "func", None))
    return {"model.lr": _SCHEDULER_HAS_OWN_RATE} if rate in getattr(make, "keywords", {}) else {}


def _unused_by_optimizer(settings: Settings, given: Callable[..., Any] | None) -> Reasons:
    spec = settings.model.optimizer
    if given is None and spec in (None, AN_OBJECT):
        return {}
    assert spec is not None
    takes = open_arguments(given or import_part("optimizer", spec))
    names: list[str] = []
    if "lr" not in takes:
        names.append("model.lr")
    if "weight_decay" not in takes:
        names.extend(_OF_DECAY)
    return dict.fromkeys(names, "your optimiser has its own, or does not take it")
