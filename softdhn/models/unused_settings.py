"""Which settings would change nothing in a run, so that one that was given can be refused.

Each function that finds some returns the reason by the setting's dotted name.
"""

import inspect
from collections.abc import Callable, Container, Mapping
from typing import Any

from softdhn.models.config import (
    SHARED_NETWORK_SETTINGS,
    Config,
    dotted,
    merged,
    nested,
    preset_values,
    resolve,
)
from softdhn.models.parts import has_uniform_cost, maker, open_arguments
from softdhn.models.problems.base import HistogramProblem, Problem
from softdhn.models.settings import AN_OBJECT, LOSSES, Settings
from softdhn.nn.networks.registry import network_for
from softdhn.utils.errors import InputError, warn

Reasons = dict[str, str]

_COST = ("model.cost", "model.eta")
_SOLVER = ("model.power", "model.debiased", "model.max_iterations")
_TRANSPORT = (*_COST, "model.epsilon", *_SOLVER)
_DECAY = ("model.weight_decay", "model.shrinkage")
_OWN_PARTS = ("model.loss", "model.optimizer", "model.scheduler")
_STEPS = ("model.lr", *_DECAY, "model.smoothness", "data.batch_size", "data.neighbours")
_BASELINES = ("prior", "propagation")


def unused_in_training(problem: Problem, objects: Mapping[str, Any] | None = None) -> Reasons:
    """`objects` has any loss or optimiser that was given as an object."""
    settings = problem.settings
    unused = _unused_by_network(settings) | problem.unused_settings()
    if settings.model.network in _BASELINES:
        names = *_TRANSPORT, *_OWN_PARTS, *_STEPS, "data.encoder"
        return unused | dict.fromkeys(names, f"{settings.model.network} trains nothing")
    unused |= _unused_by_optimizer(settings, (objects or {}).get("optimizer"))
    if not isinstance(problem, HistogramProblem):
        return unused | dict.fromkeys([*_TRANSPORT, "model.loss"], "links have their own loss")
    if settings.model.smoothness:
        unused["data.neighbours"] = "the smoothness penalty takes every membership"
    return unused | _unused_by_loss(problem, (objects or {}).get("loss"))


def unused_after_training() -> Reasons:
    names = *_TRANSPORT, *_OWN_PARTS, *_STEPS, "model.dropout", "seed_everything"
    return dict.fromkeys(names, "it is a setting of training, and the checkpoint is trained")


def unused_on_resuming(saved: Config) -> Reasons:
    """Where the optimiser is not the default one, or follows a schedule."""
    names = ["model.lr", *_DECAY]
    if saved["model"].get("optimizer") != AN_OBJECT:
        names.append("model.optimizer")
    if saved["model"].get("scheduler") not in (None, AN_OBJECT):
        names.append("model.scheduler")
    return dict.fromkeys(names, "the resumed optimiser keeps its own state")


def require_obeyed(
    settings: Settings, unused: Reasons, saved: Config | None = None, stored: Config | None = None
) -> None:
    """Refuses an unused setting that differs from the preset's, or from the checkpoint's.

    Args:
        saved: The config of the checkpoint that the run starts from.
        stored: A config that softdhn wrote, which the options came from. It must go on running,
            though it spells out settings that never had an effect.
    """
    recorded = _values(stored or {})
    for name, value in given_among(unused, settings, saved).items():
        if name not in recorded or recorded[name] != value:
            raise refusal(name, unused[name])
        warn(f"the config's {name} has no effect: {unused[name]}")


def refusal(name: str, reason: str) -> InputError:
    return InputError(f"{name} would have no effect: {reason}. Leave it out")


def given_among(names: Container[str], settings: Settings, saved: Config | None = None) -> Config:
    """The values of those that differ from the preset's, or from the checkpoint's."""
    underneath = preset_values(settings) | _values(saved or {})
    return {
        name: value
        for name, value in _values(settings.as_config()).items()
        if name in names and value not in (underneath.get(name), AN_OBJECT)
    }


def without_unused(settings: Settings, unused: Reasons) -> Settings:
    """The same run, with the preset's own value for each of those."""
    own = {name: value for name, value in preset_values(settings).items() if name in unused}
    return resolve(merged(settings.as_config(), nested(own)))


def _values(config: Config) -> Config:
    """By dotted name. A class with its arguments is one value."""
    model = config.get("model") or {}
    parts = {f"model.{key}": y for key, y in model.items() if f"model.{key}" in _OWN_PARTS}
    others = {key: y for key, y in model.items() if f"model.{key}" not in _OWN_PARTS}
    return dotted(config | {"model": others}) | parts


def _unused_by_network(settings: Settings) -> Reasons:
    model = settings.model
    shared = {name: f"model.{name}" for name in SHARED_NETWORK_SETTINGS}
    if model.network == AN_OBJECT:
        names = *shared.values(), *(f"model.options.{name}" for name in model.options)
        return dict.fromkeys(names, "the network was given as an object")
    kind = network_for(model.network, settings.data.learn_from)
    takes = inspect.signature(kind).parameters
    unused = {
        setting: f"the network {model.network} does not take it"
        for name, setting in shared.items()
        if name not in takes
    }
    for name in kind.ignores(model.options):
        reason = f"the network {model.network} ignores it with these model.options"
        unused[shared.get(name, f"model.options.{name}")] = reason
    if model.network == "embedding" and settings.data.learn_from != "counts":
        unused["data.encoder"] = "an embedding of the links reads no features"
    return unused


def _unused_by_loss(problem: HistogramProblem, given: Callable[..., Any] | None) -> Reasons:
    model = problem.settings.model
    if problem.loss == "kl":
        reason = "the loss is KL. It is a setting of --model.loss sinkhorn"
        return dict.fromkeys(_TRANSPORT, reason)
    unused = {}
    if not has_uniform_cost(model, problem.bins):
        unused["model.eta"] = "it is a setting of --model.cost uniform, and the cost is another"
    if model.loss in LOSSES:
        return unused
    takes: set[str] = set()
    if isinstance(given, type):
        takes = open_arguments(given)
    elif model.loss != AN_OBJECT:
        takes = open_arguments(maker("loss", model.loss))
    names = [*_SOLVER]
    names += [] if "cost" in takes else _COST
    names += [] if "epsilon" in takes else ["model.epsilon"]
    return unused | dict.fromkeys(names, "your loss has its own, or does not take it")


def _unused_by_optimizer(settings: Settings, given: Callable[..., Any] | None) -> Reasons:
    spec = settings.model.optimizer
    if given is None and spec in (None, AN_OBJECT):
        return {}
    assert spec is not None
    takes = open_arguments(given or maker("optimizer", spec))
    names = [] if "lr" in takes else ["model.lr"]
    names += [] if "weight_decay" in takes else _DECAY
    return dict.fromkeys(names, "your optimiser has its own, or does not take it")
