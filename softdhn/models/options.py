"""Checking the keys and types of one layer of options, without importing anything that it names."""

from contextlib import suppress
from functools import cache
from types import NoneType
from typing import Any, get_args, get_type_hints

import yaml
from pydantic import TypeAdapter

from softdhn.models.settings import DataSettings, ModelSettings
from softdhn.utils.errors import InputError, unknown_name

Config = dict[str, Any]

_TYPES: dict[str, dict[str, Any]] = {
    "": {"format": int, "method": str, "seed_everything": int | None},
    "model": get_type_hints(ModelSettings),
    "data": get_type_hints(DataSettings),
}
_GROUPS = ("model", "data", "trainer")
_adapter = cache(TypeAdapter)


def checked_layer(layer: Config) -> Config:
    """It has every group, and no default filled in. The trainer's options stay as they are."""
    groups: Config = {name: {} if layer.get(name) is None else layer[name] for name in _GROUPS}
    for name, options in groups.items():
        if not isinstance(options, dict):
            raise InputError(f"{name} must hold `name: value` pairs; got {options!r:.100}")
    others = {key: value for key, value in layer.items() if key not in groups}
    checked = {name: _checked_group(name, groups[name]) for name in ("model", "data")}
    return _checked_group("", others) | groups | checked


def types_help(name: str) -> str:
    group = name.rpartition(".")[0]
    return f"`softdhn fit --{group + '.' if group else ''}help` lists its types"


def _checked_group(group: str, options: Config) -> Config:
    checked, types, prefix = {}, _TYPES[group], f"{group}." if group else ""
    for key, value in options.items():
        if key not in types:
            known = [prefix + name for name in types] + ([] if group else list(_GROUPS))
            raise unknown_name("option", f"{prefix}{key}", known)
        # In YAML, a key with nothing after it is null. Unless null is valid, it is not given.
        if value is not None or NoneType in get_args(types[key]):
            checked[key] = _checked_value(prefix + key, types[key], value)
    return checked


def _checked_value(name: str, kind: Any, value: Any) -> Any:
    for reading in (lambda given: given, _from_text):
        with suppress(ValueError, yaml.YAMLError):
            return _adapter(kind).validate_python(reading(value), strict=True)
    raise InputError(f"{name} cannot be {value!s:.100}; {types_help(name)}")


def _from_text(value: Any) -> Any:
    """Numbers and flags that came as text, as 1e-3 does from YAML."""
    if isinstance(value, list):
        return [_from_text(inner) for inner in value]
    if isinstance(value, str) and isinstance(value := yaml.safe_load(value), str):
        return float(value)
    return value
