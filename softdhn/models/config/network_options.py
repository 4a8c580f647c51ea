"""A network's own options, as its constructor declares them."""

import inspect
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from softdhn.nn.networks.base import Network
from softdhn.utils.errors import InputError

Config = dict[str, Any]

# What a network takes from the model settings, if its constructor has them.
SHARED_NETWORK_SETTINGS = ("hidden", "dropout")


def own_defaults(network: type[Network]) -> Config:
    """The shared settings that this network has a default for."""
    return {
        name: parameter.default
        for name, parameter in inspect.signature(network).parameters.items()
        if name in SHARED_NETWORK_SETTINGS and type(parameter.default) in (int, float)
    }


def option_defaults(network: type[Network]) -> Config:
    """Those of `model.options` that have a default."""
    _sizes, *parameters = inspect.signature(network).parameters.values()
    return {
        each.name: each.default
        for each in parameters
        if each.default is not each.empty and each.name not in SHARED_NETWORK_SETTINGS
    }


def complete_options(network: type[Network], options: Config) -> Config:
    """All of the network's options, so that a saved config does not depend on later defaults."""
    _sizes, *parameters = inspect.signature(network).parameters.values()
    named = (p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))
    own = {each.name: each for each in named if each.name not in SHARED_NETWORK_SETTINGS}
    if unknown := [name for name in options if name not in own]:
        known = f"its options are {', '.join(own)}" if own else "it has none"
        raise InputError(f"{network.__name__} has no option {unknown[0]!r}; {known}")
    return {name: _option(network, parameter, options) for name, parameter in own.items()}


def _option(network: type[Network], parameter: inspect.Parameter, options: Config) -> Any:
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
