"""From presets, saved configs and given options to checked `Settings`.

Later layers win: the defaults, the method's preset, a checkpoint's config, then what was given.
"""

import inspect
import re
from collections.abc import Mapping
from functools import cache, reduce
from types import NoneType
from typing import Any, NoReturn, get_args, get_type_hints

import yaml
from jsonargparse import ArgumentParser, Namespace
from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser
from pydantic import TypeAdapter, ValidationError

from softdhn.config.settings import (
    DEFAULT_METHOD,
    FORMAT,
    TRAINER_DEFAULTS,
    DataSettings,
    ModelSettings,
    Settings,
)
from softdhn.documents import read_yaml, require_format
from softdhn.errors import InputError, unknown_name
from softdhn.networks.base import Network
from softdhn.networks.registry import find_network, is_class_path
from softdhn.shipped import shipped

Config = dict[str, Any]

# A checkpoint restores only these: the others describe hardware, or can name a class to import.
_SAVED_TRAINER_OPTIONS = (
    *("max_epochs", "min_epochs", "max_steps", "check_val_every_n_epoch", "deterministic"),
    *("accumulate_grad_batches", "gradient_clip_val", "gradient_clip_algorithm"),
)
# What a network takes from the model settings, if its constructor has them.
SHARED_NETWORK_SETTINGS = ("hidden", "dropout")


class Parser(LightningArgumentParser):
    """Raises a one-line `InputError` where its parent prints the usage and exits."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        raise InputError(_one_line(message)) from ex


def add_run_options(parser: LightningArgumentParser) -> None:
    methods = ", ".join(shipped("configs/methods"))
    parser.add_argument("--method", type=str, default=DEFAULT_METHOD, help=f"One of {methods}.")
    parser.add_argument(
        "--seed_everything", type=int | None, help="Seeds the weights. Default: the split's number."
    )
    parser.add_argument("--format", type=int, default=FORMAT, help="The config file's version.")
    parser.add_class_arguments(DataSettings, "data")
    parser.add_class_arguments(ModelSettings, "model")
    parser.add_lightning_class_args(Trainer, "trainer")
    parser.set_defaults({f"trainer.{key}": value for key, value in TRAINER_DEFAULTS.items()})


def resolve(given: Mapping[str, Any], saved: Config | None = None) -> Settings:
    """`given` may use dotted keys. `saved` is the config of a checkpoint."""
    given = nested(given)
    require_format("the config", given.get("format", FORMAT), FORMAT)
    given = _typed(given)
    if saved is None:
        method = str(given.get("method", DEFAULT_METHOD)).lower()
        base: Config = preset(method) | {"method": method}
        given.pop("method", None)
    else:
        base = _trusted(saved, given)
    if _network_name(given) not in (None, _network_name(base)):
        base["model"] = base["model"] | {"options": {}}  # those belong to the other network

    config = merged(
        {"trainer": {"max_epochs": TRAINER_DEFAULTS["max_epochs"]}}, _typed(base), given
    )
    model = config["model"]
    network = find_network(model.get("network", ModelSettings.network))
    model["options"] = _complete_options(network, model.get("options", {}))
    return Settings(
        method=config["method"],
        seed_everything=config.get("seed_everything"),
        model=ModelSettings(**model),
        data=DataSettings(**config.get("data", {})),
        trainer=config["trainer"],
    )


def preset(method: str) -> Config:
    presets = shipped("configs/methods")
    if method not in presets:
        raise unknown_name("method", method, presets)
    return read_yaml(presets[method])


def trainer_arguments(settings: Settings) -> Config:
    """The Trainer's arguments, with any classes that they name instantiated."""
    parser = _run_parser()
    named = parser.parse_object({"trainer": settings.trainer}, defaults=False)
    return TRAINER_DEFAULTS | dict(
        vars(parser.instantiate(named, instantiate_groups=False).trainer)
    )


def dump(config: Mapping[str, Any]) -> str:
    return yaml.safe_dump(dict(config), sort_keys=False, allow_unicode=True)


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
    return merged(
        *(
            reduce(
                lambda inner, name: {name: inner},
                reversed(str(key).split(".")),
                nested(value) if isinstance(value, Mapping) else value,
            )
            for key, value in config.items()
        )
    )


def dotted(config: Mapping[str, Any], prefix: str = "") -> Config:
    """The reverse of `nested`."""
    flat: Config = {}
    for key, value in config.items():
        is_group = isinstance(value, Mapping)
        flat |= dotted(value, f"{prefix}{key}.") if is_group else {f"{prefix}{key}": value}
    return flat


def plain(parser: ArgumentParser, options: Namespace) -> Config:
    return yaml.safe_load(parser.dump(options, skip_unset=False, skip_validation=True)) or {}


@cache
def _run_parser() -> Parser:
    parser = Parser()
    add_run_options(parser)
    return parser


def _typed(config: Config) -> Config:
    """`config` with every key and type checked, and no default filled in."""
    parser, config = _run_parser(), _without_blanks(config)
    # The parser would import any class that a network's options name. They are checked later.
    model = config.get("model")
    options = model.pop("options", None) if isinstance(model, dict) else None
    if not isinstance(options, dict | None):
        raise InputError(f"model.options must hold `name: value` pairs; got {options!r}")
    typed = plain(parser, parser.parse_object(config, defaults=False))
    return merged(typed, {"model": {"options": options}} if options else {})


def _without_blanks(config: Config) -> Config:
    """In YAML, a key with nothing after it is null. Unless null is valid, it is not given."""
    kept = {key: value for key, value in merged(config).items() if value is not None}
    for group, kind in {"model": ModelSettings, "data": DataSettings}.items():
        for name, annotation in get_type_hints(kind).items():
            values = kept.get(group)
            if (
                isinstance(values, dict)
                and values.get(name) is None
                and NoneType not in get_args(annotation)
            ):
                values.pop(name, None)
    return kept | {key: None for key in config if key == "seed_everything" and key not in kept}


def _network_name(config: Config) -> str | None:
    return config.get("model", {}).get("network")


def _trusted(saved: Config, given: Config) -> Config:
    """What may be taken from a checkpoint, which could have come from anyone."""
    network = saved["model"]["network"]
    if is_class_path(network) and _network_name(given) is None:
        raise InputError(
            f"the checkpoint's network is the class {network}. "
            f"If you trust it, name it too: --model.network {network}"
        )
    if str(given.get("method", saved["method"])).lower() != saved["method"]:
        raise InputError(f"the checkpoint's method is {saved['method']}, not {given['method']}")
    trainer = {
        key: value for key, value in saved["trainer"].items() if key in _SAVED_TRAINER_OPTIONS
    }
    kept = {key: saved[key] for key in ("method", "seed_everything", "model", "data")}
    return kept | {"trainer": trainer}


def _complete_options(network: type[Network], options: Config) -> Config:
    """All of the network's options, so that a saved config does not depend on later defaults."""
    parameters = list(inspect.signature(network).parameters.values())[1:]
    own = [
        parameter
        for parameter in parameters
        if parameter.name not in SHARED_NETWORK_SETTINGS
        and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    ]
    names = [parameter.name for parameter in own]
    if unknown := [name for name in options if name not in names]:
        known = f"its options are {', '.join(names)}" if names else "it has none"
        raise InputError(f"{network.__name__} has no option {unknown[0]!r}; {known}")
    return {parameter.name: _option(network, parameter, options) for parameter in own}


def _option(network: type[Network], parameter: inspect.Parameter, options: Config) -> Any:
    value = options.get(parameter.name, parameter.default)
    if value is parameter.empty:
        raise InputError(f"{network.__name__} needs model.options.{parameter.name}")
    # Pydantic, unlike the run's parser, never takes a value for a class to import.
    adapter = TypeAdapter(get_type_hints(network.__init__).get(parameter.name, Any))
    try:
        return adapter.dump_python(adapter.validate_python(value), mode="json")
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise InputError(f"model.options.{parameter.name} = {value!r}: {problem}") from error


def _one_line(message: str) -> str:
    """jsonargparse explains a union by listing the failure of each of its types."""
    union = re.match(
        r'(?s)Parser key "((?:model|data)\.\w+)":\s+Does not.*value: ([^\n]*)', message
    )
    if union:
        return f"{union[1]} cannot be {union[2]}; `softdhn fit --help` lists its types"
    lines = [line.strip(" -") for line in message.splitlines() if line.strip()]
    text = " ".join(line for line in dict.fromkeys(lines) if not line.startswith("Errors:"))
    return re.sub(r'Parser key "([^"]+)":', r"\1:", text)[:400]
