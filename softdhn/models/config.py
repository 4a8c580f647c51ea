"""From presets, saved configs and given options to checked `Settings`.

Later layers win: the defaults, the method or a checkpoint's config, then what was given.
"""

import inspect
import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from softdhn.models.class_specs import OWN_PARTS, interval_of_stored, with_default_class
from softdhn.models.methods import Method, is_preset, preset
from softdhn.models.options import Config, checked_layer, dotted, is_stored, merged, nested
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
from softdhn.utils.errors import InputError

# The model settings that a network gets, if its constructor takes them.
SHARED_NETWORK_SETTINGS = ("hidden", "dropout")


def resolve(given: Mapping[str, Any], saved: Config | None = None) -> Settings:
    """The settings of a run.

    Args:
        given: Options, which may have dotted keys.
        saved: The config of a checkpoint, which takes the method's place.

    >>> settings = resolve({"method": "kl-dhn", "model.lr": 0.02})
    >>> settings.model.loss, settings.model.lr
    ('kl', 0.02)
    """
    given = checked_layer(nested(given))
    method = Method.from_source(given.pop("method", None))
    if saved is None:
        base = _method_layer(method, given)
    else:
        base = _checkpoint_layer(checked_layer(nested(saved)), method, given)
    config = _laid_over(base, given)
    model = config["model"]
    model["optimizer"] = with_default_class(model.get("optimizer"))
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


def preset_values(settings: Settings) -> Config:
    """By dotted name, what each setting would be if only the preset and the network were given.

    For a method of the user's own, these are the defaults: its file may be gone.
    """
    defaults = {"model": asdict(ModelSettings()), "data": asdict(DataSettings())}
    own = checked_layer(preset(settings.method) if is_preset(settings.method) else {})
    network = settings.model.network
    if network != own["model"].get("network"):
        own["model"]["options"] = {}
    if network != AN_OBJECT:
        defaults["model"]["options"] = _option_defaults(find_network(network))
    return dotted(merged(defaults, own))


def method_name(settings: Settings) -> str:
    """What to call the method: its name, or its network and loss if a preset's were changed."""
    if not is_preset(settings.method):
        return settings.method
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


def complete_options(network: type[Network], options: Config) -> Config:
    """All of the network's options, so that a saved config does not depend on later defaults."""
    parameters = _option_parameters(network)
    for name in options:
        if name not in parameters:
            known = f"its options are {', '.join(parameters)}" if parameters else "it has none"
            raise InputError(f"{network.__name__} has no option {name!r}; {known}")
    return {name: _checked_option(network, each, options) for name, each in parameters.items()}


def _method_layer(method: Method, given: Config) -> Config:
    """What lies under the given options of a new run: a preset, and the user's method over it."""
    chosen = merged(method.options, given)
    base = method.base or _default_method(chosen)
    if is_stored(chosen) and not is_preset(base):  # the user's own, whose file is not needed
        config = checked_layer({"method": method.name or base})
    else:
        config = checked_layer(preset(base) | {"method": method.name or base.lower()})
    if is_stored(chosen):  # if it lacks this setting, its run had none
        config["data"]["self_loops"] = False
        config["model"]["scheduler_interval"] = interval_of_stored(chosen["model"])
    return _laid_over(config, method.options) if method.options else config


def _checkpoint_layer(saved: Config, method: Method, given: Config) -> Config:
    """What lies under the given options of a trained model: what may be trusted of its config."""
    name = method.name or method.base
    if name and name.lower() != saved["method"].lower():
        raise InputError(f"the checkpoint's method is {saved['method']}, not {name}")
    # A class that the user's method file names too is as good as given.
    in_file = method.options.get("model", {})
    named = {part: in_file[part] for part in OWN_PARTS if part in in_file}
    named = {part: spec for part, spec in named.items() if spec == saved["model"].get(part)}
    # So is its network, which may have moved to another module since, as from a notebook.
    network = given["model"].get("network") or in_file.get("network", "")
    if _is_same_class(network, saved["model"].get("network", "")):
        saved = merged(saved, {"model": {"network": network}})
        named["network"] = network
    return trusted_part(saved, merged({"model": named}, given))


def _is_same_class(path: str, other: str) -> bool:
    names = {re.split("[.:]", each)[-1] for each in (path, other)}
    return is_class_path(path) and is_class_path(other) and len(names) == 1


def _laid_over(base: Config, layer: Config) -> Config:
    """The two as one config, without what the layer leaves no place for."""
    config = merged({"trainer": {"max_epochs": TRAINER_DEFAULTS["max_epochs"]}}, base)
    network = layer["model"].get("network")
    if network not in (None, config["model"].get("network")):
        config["model"]["options"] = {}  # those belong to the other network
        if is_class_path(network):
            config["model"] |= _shared_defaults(find_network(network))
    if _has_its_own_end(layer["trainer"], config["trainer"]["max_epochs"]):
        config["trainer"]["max_epochs"] = -1
    return merged(config, layer)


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
