"""How a study searches: the Optuna sampler and pruner that a sweep names."""

import pkgutil
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from optuna import pruners, samplers
from optuna.exceptions import ExperimentalWarning

from softdhn.models.parts import open_arguments
from softdhn.models.settings import ClassSpec
from softdhn.nn.networks.registry import is_class_path
from softdhn.utils.errors import InputError, unknown_name

RANDOM_TRIALS = 5  # before a model of the scores takes over
UNPRUNED_TRIALS = 3

SAMPLERS: dict[str, Callable[..., Any]] = {
    "tpe": partial(samplers.TPESampler, n_startup_trials=RANDOM_TRIALS),
    "gp": partial(samplers.GPSampler, n_startup_trials=RANDOM_TRIALS),
    "random": samplers.RandomSampler,
    "qmc": partial(samplers.QMCSampler, warn_independent_sampling=False),
    # A study queues the grid's points itself, as Optuna's would skip that of a killed trial.
    "grid": samplers.RandomSampler,
}
PRUNERS: dict[str, Callable[..., Any]] = {
    "median": partial(pruners.MedianPruner, n_startup_trials=UNPRUNED_TRIALS),
    "halving": pruners.SuccessiveHalvingPruner,
    "hyperband": pruners.HyperbandPruner,
    "none": pruners.NopPruner,
}
_GRID_SAMPLERS = (samplers.GridSampler, samplers.BruteForceSampler)


def sampler_for(spec: ClassSpec, seed: int, trial: int) -> samplers.BaseSampler:
    """That trial's own sampler, so that workers never draw alike and a resumed study goes on."""
    make, arguments = _found("sampler", spec, SAMPLERS, samplers)
    if make in _GRID_SAMPLERS:
        raise InputError("for a grid, write `sampler: grid`; its points are those of `space`")
    if "seed" in open_arguments(make):
        given = arguments.get("seed", seed)
        if type(given) is not int or given < 0:
            raise InputError(f"the sampler's seed must be a whole number; got {given!r:.80}")
        own = int(np.random.SeedSequence([given, trial]).generate_state(1)[0])
        arguments["seed"] = own
        # The trials of a quasi-random search are the points of one sequence.
        if getattr(make, "func", make) is samplers.QMCSampler:
            arguments |= {"seed": given, "independent_sampler": samplers.RandomSampler(own)}
    return _built("sampler", make, arguments, samplers.BaseSampler)


def pruner_for(spec: ClassSpec) -> pruners.BasePruner:
    make, arguments = _found("pruner", spec, PRUNERS, pruners)
    return _built("pruner", make, arguments, pruners.BasePruner)


def _found(
    key: str, spec: ClassSpec, short_names: dict[str, Callable[..., Any]], module: Any
) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The class for a short name, a name in Optuna's `module` or a path, and its arguments."""
    if isinstance(spec, str):
        spec = {"class_path": spec}
    arguments = spec.get("init_args") or {}
    if spec.keys() - {"init_args"} != {"class_path"} or not isinstance(arguments, dict):
        raise InputError(f"{key} takes a name, or a class_path and init_args; got {spec!r:.100}")
    name = str(spec["class_path"])
    if name.lower() in short_names:
        return short_names[name.lower()], dict(arguments)
    if name in module.__all__:
        name = f"{module.__name__}.{name}"
    if not is_class_path(name):
        raise unknown_name(key, name, short_names)
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import the {key} {name}: {error}") from error
    if not isinstance(found, type):
        raise InputError(f"the {key} {name} is not a class")
    return found, dict(arguments)


def _built(key: str, make: Callable[..., Any], arguments: dict[str, Any], base: type) -> Any:
    if isinstance(make, type) and not issubclass(make, base):
        raise InputError(f"the {key} {make.__name__} is not one of Optuna's {base.__name__}s")
    try:
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            return make(**arguments)
    except (TypeError, ValueError, ImportError) as error:
        raise InputError(f"cannot make the {key}: {error}") from error
