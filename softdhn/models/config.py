"""From presets, saved configs and given options to checked `Settings`.

Later layers win: the defaults, the method's preset or a checkpoint's config, then what was given.
"""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from softdhn.models.options import Config, checked_layer, dotted, merged, nested
from softdhn.models.settings import (
    AN_OBJECT,
    DEFAULT_FOR_COUNTS,
    DEFAULT_METHOD,
    TRAINER_DEFAULTS,
    DataSettings,
    ModelSettings,
    Settings,
)
from softdhn.models.trust import trusted_part
from softdhn.nn.networks.base import Network
from softdhn.nn.networks.registry import find_network, is_class_path
from softdhn.utils.errors import InputError, unknown_name
from softdhn.utils.yaml_files import read_yaml, shipped

# The model settings that a network gets, if its constructor takes them.
SHARED_NETWORK_SETTINGS = ("hidden", "dropout")
# Every config that softdhn has ever written spells these out.
_IN_EVERY_STORED_CONFIG = {
    *("network", "options", "hidden", "dropout", "loss", "cost", "eta", "epsilon", "power"),
    *("debiased", "max_iterations", "smoothness", "lr", "weight_decay"),
}


def resolve(given: Mapping[str, Any], saved: Config | None = None) -> Settings:
    """The settings of a run.

    Args:
        given: Options, which may have dotted keys.
        saved: The config of a checkpoint, which takes the preset's place.

    >>> settings = resolve({"method": "kl-dhn", "model.lr": 0.02})
    >>> settings.model.loss, settings.model.lr
    ('kl', 0.02)
    """
    given = checked_layer(nested(given))
    base = _base_layer(given, saved)
    given.pop("method", None)  # the base has it, in its usual spelling

    defaults = {"trainer": {"max_epochs": TRAINER_DEFAULTS["max_epochs"]}}
    config = merged(defaults, base, given)
    if _has_its_own_end(given["trainer"], config["trainer"]["max_epochs"]):
        config["trainer"]["max_epochs"] = -1
    model = config["model"]
    network = model.get("network", ModelSettings.network)
    if network != AN_OBJECT:
        model["options"] = complete_options(find_network(network), model.get("options", {}))
    return Settings(
        config["method"],
        config.get("seed_everything"),
        ModelSettings(**model),
        DataSettings(**config["data"]),
        config["trainer"],
    )


def preset(method: str) -> Config:
    """The content of that method's file in configs/methods/."""
    return copy.deepcopy(_read_preset(method))


@cache
def _read_preset(method: str) -> Config:
    """A fit asks for its preset many times, and a study for each trial."""
    presets = shipped("configs/methods")
    if method not in presets:
        raise unknown_name("method", method, presets)
    return read_yaml(presets[method])


def preset_values(settings: Settings) -> Config:
    """By dotted name, what each setting would be if only the method and the network were given."""
    defaults = {"model": asdict(ModelSettings()), "data": asdict(DataSettings())}
    own = checked_layer(preset(settings.method))
    network = settings.model.network
    if network != own["model"].get("network"):
        own["model"]["options"] = {}
    if network != AN_OBJECT:
        defaults["model"]["options"] = _option_defaults(find_network(network))
    return dotted(merged(defaults, own))


def method_name(settings: Settings) -> str:
    """What to call the method: its preset, or its network and loss if either was changed."""
    own = ModelSettings(**preset(settings.method)["model"])
    network = settings.model.network
    loss = settings.model.loss
    if network == own.network and loss == own.loss:
        return settings.method
    if network == AN_OBJECT:
        network = "own network"
    if loss == AN_OBJECT:
        loss = "own loss"
    return f"{network} with {loss.get('class_path') if isinstance(loss, dict) else loss}"


def is_stored(config: Mapping[str, Any]) -> bool:
    """Whether it spells out every option, as the configs that softdhn writes do."""
    model = config.get("model")
    return isinstance(model, Mapping) and model.keys() >= _IN_EVERY_STORED_CONFIG


def complete_options(network: type[Network], options: Config) -> Config:
    """All of the network's options, so that a saved config does not depend on later defaults."""
    parameters = _option_parameters(network)
    for name in options:
        if name not in parameters:
            known = f"its options are {', '.join(parameters)}" if parameters else "it has none"
            raise InputError(f"{network.__name__} has no option {name!r}; {known}")
    return {name: _checked_option(network, each, options) for name, each in parameters.items()}


def _base_layer(given: Config, saved: Config | None) -> Config:
    """What lies under the given options: a preset, or a checkpoint's config."""
    if saved is None:
        method = given.get("method", _default_method(given)).lower()
        base = checked_layer(preset(method) | {"method": method})
        if is_stored(given):  # if it lacks this setting, its run had none
            base["data"]["self_loops"] = False
    else:
        base = trusted_part(checked_layer(nested(saved)), given)
    network = given["model"].get("network")
    if network not in (None, base["model"].get("network")):
        base["model"]["options"] = {}  # those belong to the other network
        if is_class_path(network):
            base["model"] |= _shared_defaults(find_network(network))
    return base


def _default_method(given: Config) -> str:
    is_of_counts = given["data"].get("learn_from") == "counts"
    return DEFAULT_FOR_COUNTS if is_of_counts and "loss" not in given["model"] else DEFAULT_METHOD


def _has_its_own_end(trainer: Config, max_epochs: int | None) -> bool:
    """As in Lightning, `max_steps` or `max_time` alone is not cut short by the default epochs."""
    if "max_epochs" in trainer:
        return False
    has_more_steps = 0 <= (max_epochs or -1) < (trainer.get("max_steps") or -1)
    return has_more_steps or bool(trainer.get("max_time"))


def _option_parameters(network: type[Network]) -> dict[str, inspect.Parameter]:
    """The parameters of the network's constructor that `model.options` fills."""
    _sizes, *parameters = inspect.signature(network).parameters.values()
    return {
        each.name: each
        for each in parameters
        if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        and each.name not in SHARED_NETWORK_SETTINGS
    }


def _option_defaults(network: type[Network]) -> Config:
    parameters = _option_parameters(network).values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def _shared_defaults(network: type[Network]) -> Config:
    """The `hidden` and `dropout` that this network has a default of its own for."""
    return {
        name: parameter.default
        for name, parameter in inspect.signature(network).parameters.items()
        if name in SHARED_NETWORK_SETTINGS and type(parameter.default) in (int, float)
    }


def _checked_option(network: type[Network], parameter: inspect.Parameter, options: Config) -> Any:
    value = options.get(parameter.name, parameter.default)
    if value is parameter.empty:
        raise InputError(f"{network.__name__} needs model.options.{parameter.name}")
    # Pydantic, unlike Lightning's parser, never takes a value for a class to import.
    adapter = TypeAdapter(get_type_hints(network.__init__).get(parameter.name, Any))
    try:
        return adapter.dump_python(adapter.validate_python(value), mode="json")
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise InputError(f"model.options.{parameter.name} = {value!r}: {problem}") from error
