"""Options as users give them: nested dictionaries of plain values, which may lack any key.

Nothing here imports a class that an option names.
"""

import math
import os
from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import cache
from types import FunctionType, NoneType
from typing import Any, get_args, get_type_hints

from pydantic import TypeAdapter

from softdhn.models.class_paths import class_path
from softdhn.models.class_specs import LIGHTNING_NAMES, OWN_PARTS, laid_over, model_options
from softdhn.models.settings import FORMAT, DataSettings, ModelSettings
from softdhn.utils.errors import InputError, unknown_name
from softdhn.utils.yaml_files import require_format

Config = dict[str, Any]

GROUPS = ("model", "data", "trainer")
_TYPES: dict[str, dict[str, Any]] = {
    "": {
        "format": int,
        "method": str | dict[str, Any],
        "seed_everything": int | None,
        "study": dict[str, str],  # in a best.yaml, the study that wrote it
    },
    "model": get_type_hints(ModelSettings),
    "data": get_type_hints(DataSettings),
}
_adapter = cache(TypeAdapter)
# Every config that softdhn has ever written spells these out.
_IN_EVERY_STORED_CONFIG = {
    *("network", "options", "hidden", "dropout", "loss", "cost", "eta", "epsilon", "power"),
    *("debiased", "max_iterations", "smoothness", "lr", "weight_decay"),
}


def merged(*layers: Mapping[str, Any]) -> Config:
    """The layers laid over each other at every depth. Later ones win."""
    result: Config = {}
    for layer in layers:
        result = _overlaid(result, layer)
    return result


def nested(config: Mapping[str, Any]) -> Config:
    """Dotted keys as nested dictionaries, and LightningCLI's options as our model settings.

    As in LightningCLI, its `optimizer` and `lr_scheduler` win over the model's own.

    >>> nested({"model.lr": 0.1, "model": {"hidden": 8}})
    {'model': {'lr': 0.1, 'hidden': 8}}
    >>> nested({"optimizer": "SGD", "optimizer.lr": 0.1})
    {'model': {'optimizer': 'torch.optim.SGD', 'lr': 0.1}}
    """
    ours: list[Config] = []
    lightnings: list[Config] = []
    for layer in _layers_by_key(config):
        ((name, value),) = layer.items()
        if name not in LIGHTNING_NAMES:
            ours.append(layer)
        elif value is None:  # LightningCLI writes this wherever the option is not used
            ours.insert(0, {"model": model_options(name, value)})
        else:
            lightnings.append({"model": model_options(name, value)})
    return merged(*ours, *lightnings)


def dotted(config: Mapping[str, Any], prefix: str = "") -> Config:
    """Nested dictionaries as dotted keys: the reverse of `nested`."""
    flat: Config = {}
    for key, value in config.items():
        if isinstance(value, Mapping):
            flat |= dotted(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def given_only(options: Mapping[str, Any]) -> Config:
    """The options that are not None."""
    return {name: value for name, value in options.items() if value is not None}


def is_stored(config: Mapping[str, Any]) -> bool:
    """Whether it spells out every option, as the configs that softdhn writes do."""
    model = config.get("model")
    return isinstance(model, Mapping) and model.keys() >= _IN_EVERY_STORED_CONFIG


def plain_values(value: Any) -> Any:
    """`value` as a config file would hold it, since it will be saved in one."""
    if isinstance(value, type):
        return class_path(value)
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's numbers and arrays
        return value.tolist()
    if isinstance(value, dict):
        return {key: plain_values(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain_values(inner) for inner in value]
    if isinstance(value, timedelta):
        return {"seconds": math.ceil(value.total_seconds())}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, FunctionType):
        raise InputError(
            f"options must be plain values or classes, to be saved; make {value.__name__} the "
            "`__call__` of a class, and give that"
        )
    raise InputError(
        "options must be plain values or classes, to be saved; "
        f"give {{'class_path': {type(value).__name__!r}, 'init_args': {{...}}}} for this object"
    )


def checked_layer(layer: Config) -> Config:
    """`layer` with its keys and types checked. It gets every group, but no default.

    The trainer's options stay as they are: only Lightning can check those.
    """
    require_format("the config", layer.get("format", FORMAT), FORMAT)
    groups = {name: _group_of(layer, name) for name in GROUPS}
    top_level = {key: value for key, value in layer.items() if key not in GROUPS}
    return {
        **_checked_group("", top_level),
        "model": _checked_group("model", groups["model"]),
        "data": _checked_group("data", groups["data"]),
        "trainer": groups["trainer"],
    }


def wrong_type(name: str, value: Any) -> InputError:
    group = name.rpartition(".")[0]
    flag = f"--{group}.help" if group else "--help"
    return InputError(f"{name} cannot be {value!s:.100}; `softdhn fit {flag}` lists its types")


def _overlaid(below: Config, above: Mapping[str, Any], path: str = "") -> Config:
    """`path` is the dotted name of the place where both stand, with a dot after it."""
    result = dict(below)
    for key, value in above.items():
        earlier = result.get(key)
        if path == "model." and key in OWN_PARTS:
            value = laid_over(key, earlier, value)
        elif isinstance(value, Mapping):
            inner = earlier if isinstance(earlier, dict) else {}
            value = _overlaid(inner, value, f"{path}{key}.")
        result[key] = value
    return result


def _layers_by_key(config: Mapping[str, Any], path: str = "") -> Iterator[Config]:
    """For each key, nested dictionaries that hold its value alone."""
    for key, value in config.items():
        layer = value
        if isinstance(value, Mapping):
            inner_path = f"{path}{key}."
            layer = {}
            for inner in _layers_by_key(value, inner_path):
                layer = _overlaid(layer, inner, inner_path)
        for name in reversed(str(key).split(".")):
            layer = {name: layer}
        yield layer


def _group_of(layer: Config, name: str) -> Config:
    options = layer.get(name)
    if not isinstance(options, dict | None):
        raise InputError(f"{name} must hold `name: value` pairs; got {options!r:.100}")
    return options or {}


def _checked_group(group: str, options: Config) -> Config:
    types = _TYPES[group]
    prefix = f"{group}." if group else ""
    checked = {}
    for key, value in options.items():
        if key not in types:
            others = [] if group else [*GROUPS, *LIGHTNING_NAMES]
            known = [prefix + name for name in types] + others
            raise unknown_name("option", f"{prefix}{key}", known)
        # In YAML, a key with nothing after it is null. Unless null is valid, it is not given.
        if value is not None or NoneType in get_args(types[key]):
            checked[key] = _checked_value(prefix + key, types[key], value)
    return checked


def _checked_value(name: str, kind: Any, value: Any) -> Any:
    is_text = isinstance(value, str)  # which may be a number in quotation marks
    try:
        return _adapter(kind).validate_python(value, strict=not is_text)
    except ValueError as error:
        raise wrong_type(name, value) from error
