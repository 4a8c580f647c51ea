"""From presets, saved configs and given options to checked `Settings`.

Later layers win: the defaults, the method's preset, a checkpoint's config, then what was given.
"""

import inspect
import math
import os
from collections.abc import Mapping
from dataclasses import asdict
from datetime import timedelta
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from softdhn.models.options import checked_layer
from softdhn.models.settings import (
    AN_OBJECT,
    DEFAULT_FOR_COUNTS,
    DEFAULT_METHOD,
    FORMAT,
    LOSSES,
    TRAINER_DEFAULTS,
    DataSettings,
    ModelSettings,
    Settings,
)
from softdhn.nn.networks.base import Network
from softdhn.nn.networks.registry import find_network, is_class_path
from softdhn.utils.errors import InputError, unknown_name
from softdhn.utils.yaml_files import dump_yaml, read_yaml, require_format, shipped

Config = dict[str, Any]

# A checkpoint restores only these: the others describe hardware, or can name a class to import.
_SAVED_TRAINER_OPTIONS = (
    *("max_epochs", "min_epochs", "max_steps", "min_steps", "max_time", "deterministic"),
    *("check_val_every_n_epoch", "val_check_interval", "limit_train_batches", "limit_val_batches"),
    *("accumulate_grad_batches", "gradient_clip_val", "gradient_clip_algorithm"),
)
# It restores these of Lightning's callbacks too, which write no file, and these arguments as text.
_SAVED_CALLBACKS = (
    *("EarlyStopping", "WeightAveraging", "EMAWeightAveraging", "StochasticWeightAveraging"),
)
_TEXT_ARGUMENTS = ("monitor", "mode", "annealing_strategy", "device")
_MAY_NAME_CLASSES = ("loss", "optimizer", "scheduler")
# The model settings of the first release.
_IN_EVERY_STORED_CONFIG = {
    *("network", "options", "hidden", "dropout", "loss", "cost", "eta", "epsilon", "power"),
    *("debiased", "max_iterations", "smoothness", "lr", "weight_decay"),
}


def resolve(given: Mapping[str, Any], saved: Config | None = None) -> Settings:
    """`given` may use dotted keys. `saved` is the config of a checkpoint."""
    given = nested(given)
    require_format("the config", given.get("format", FORMAT), FORMAT)
    given = checked_layer(given)
    given["trainer"] = _checked_trainer(given["trainer"])
    if saved is None:
        method = given.pop("method", _default_method(given)).lower()
        base = checked_layer(preset(method) | {"method": method})
    else:
        base = _trusted(checked_layer(nested(saved)), given)
        given.pop("method", None)
    network = given["model"].get("network")
    if network not in (None, base["model"].get("network")):
        base["model"]["options"] = {}  # those belong to the other network
        if is_class_path(network):
            base["model"] |= own_defaults(find_network(network))

    config = merged({"trainer": {"max_epochs": TRAINER_DEFAULTS["max_epochs"]}}, base, given)
    if _has_its_own_end(given["trainer"], config["trainer"]["max_epochs"]):
        config["trainer"]["max_epochs"] = -1
    model = config["model"]
    if (network := model.get("network", ModelSettings.network)) != AN_OBJECT:
        model["options"] = complete_options(find_network(network), model.get("options", {}))
    groups = ModelSettings(**model), DataSettings(**config["data"]), config["trainer"]
    return Settings(config["method"], config.get("seed_everything"), *groups)


def is_stored(config: Mapping[str, Any]) -> bool:
    """Whether it spells out every option, as the configs that softdhn writes do."""
    model = config.get("model")
    return isinstance(model, Mapping) and model.keys() >= _IN_EVERY_STORED_CONFIG


def not_restored(saved: Config) -> Config:
    """By dotted name, the settings of a checkpoint that must be given again to train it further."""
    model, trainer = saved["model"], saved.get("trainer", {})
    names = [name for name in _MAY_NAME_CLASSES if not _is_harmless(model.get(name))]
    if is_class_path(model["network"]):
        names.append("network")
    lost = {f"model.{name}": model[name] for name in names}
    return lost | {f"trainer.{key}": y for key, y in trainer.items() if not _is_restored(key, y)}


def preset_values(settings: Settings) -> Config:
    """By dotted name, what each of these settings is when only the method and network are given."""
    defaults = {"model": asdict(ModelSettings()), "data": asdict(DataSettings())}
    own = checked_layer(preset(settings.method))
    network = settings.model.network
    if network != own["model"].get("network"):
        own["model"]["options"] = {}
    if network != AN_OBJECT:
        defaults["model"]["options"] = option_defaults(find_network(network))
    return dotted(merged(defaults, own))


def method_name(settings: Settings) -> str:
    """The preset's name, or the network and the loss if either is not the preset's."""
    own = ModelSettings(**preset(settings.method)["model"])
    network, loss = settings.model.network, settings.model.loss
    if (network, loss) == (own.network, own.loss):
        return settings.method
    name = "own network" if network == AN_OBJECT else network
    if loss == AN_OBJECT:
        return f"{name} with own loss"
    return f"{name} with {loss.get('class_path') if isinstance(loss, dict) else loss}"


def preset(method: str) -> Config:
    presets = shipped("configs/methods")
    if method not in presets:
        raise unknown_name("method", method, presets)
    return read_yaml(presets[method])


def plain_values(value: Any) -> Any:
    """`value` as a config file would hold it, for it is saved in one."""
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
    raise InputError(
        "options must be plain values, to be saved; "
        f"give {{'class_path': {type(value).__name__!r}, 'init_args': {{...}}}} for this object"
    )


def given_only(options: Mapping[str, Any]) -> Config:
    return {name: value for name, value in options.items() if value is not None}


def dump(config: Mapping[str, Any]) -> str:
    return dump_yaml(dict(config))


def merged(*layers: Mapping[str, Any]) -> Config:
    result: Config = {}
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, Mapping):
                below = result.get(key)
                value = merged(below if isinstance(below, Mapping) else {}, value)
            result[key] = value
    return result


def nested(config: Mapping[str, Any]) -> Config:
    """{"model.lr": 0.1} as {"model": {"lr": 0.1}}."""
    layers = []
    for key, value in config.items():
        value = nested(value) if isinstance(value, Mapping) else value
        for name in reversed(str(key).split(".")):
            value = {name: value}
        layers.append(value)
    return merged(*layers)


def dotted(config: Mapping[str, Any], prefix: str = "") -> Config:
    """The reverse of `nested`."""
    flat: Config = {}
    for key, value in config.items():
        is_group = isinstance(value, Mapping)
        flat |= dotted(value, f"{prefix}{key}.") if is_group else {f"{prefix}{key}": value}
    return flat


def _default_method(given: Config) -> str:
    is_of_counts = given["data"].get("learn_from") == "counts"
    return DEFAULT_FOR_COUNTS if is_of_counts and "loss" not in given["model"] else DEFAULT_METHOD


def _checked_trainer(options: Config) -> Config:
    if all(key == "max_epochs" and type(value) is int for key, value in options.items()):
        return options
    from softdhn.models.trainer_options import checked_options  # it imports Lightning

    return checked_options(options)


def _has_its_own_end(given: Config, max_epochs: int | None) -> bool:
    """As in Lightning, `max_steps` or `max_time` alone is not cut short by the default epochs."""
    outlasts = given.get("max_time") or 0 <= (max_epochs or -1) < (given.get("max_steps") or -1)
    return bool(outlasts) and "max_epochs" not in given


def _trusted(saved: Config, given: Config) -> Config:
    """What may be taken from a checkpoint, which could have come from anyone."""
    model, network = saved["model"], saved["model"].get("network", "")
    if is_class_path(network) and "network" not in given["model"]:
        raise InputError(
            f"the checkpoint's network is the class {network}. "
            f"If you trust it, name it too: --model.network {network}"
        )
    if str(given.get("method", saved["method"])).lower() != saved["method"]:
        raise InputError(f"the checkpoint's method is {saved['method']}, not {given['method']}")
    for name in _MAY_NAME_CLASSES:  # predicting needs none of them
        if name not in given["model"] and not _is_harmless(model.get(name)):
            model[name] = AN_OBJECT
    trainer = {key: value for key, value in saved["trainer"].items() if _is_restored(key, value)}
    return saved | {"trainer": trainer}


def _is_restored(option: str, value: Any) -> bool:
    if option == "callbacks":
        return all(map(_is_harmless_callback, value if isinstance(value, list) else [value]))
    return option in _SAVED_TRAINER_OPTIONS and "class_path" not in str(value)


def _is_harmless_callback(spec: Any) -> bool:
    """Any other text among its arguments could name a function to import."""
    if not isinstance(spec, dict) or not spec.keys() <= {"class_path", "init_args"}:
        return False
    name = str(spec.get("class_path")).removeprefix("lightning.pytorch.callbacks.")
    arguments = spec.get("init_args") or {}
    if name not in _SAVED_CALLBACKS or not isinstance(arguments, dict):
        return False
    return all(
        isinstance(value, int | float | None) or (key in _TEXT_ARGUMENTS and isinstance(value, str))
        for key, value in arguments.items()
    )


def _is_harmless(spec: Any) -> bool:
    """Whether it is one of our losses, or a class of torch.optim with plain arguments."""
    path = spec.get("class_path") if isinstance(spec, dict) else spec
    name = str(path).removeprefix("torch.optim.").removeprefix("lr_scheduler.")
    return spec in (None, *LOSSES) or (name != path and name.isidentifier() and name[0].isupper())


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
