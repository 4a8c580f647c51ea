"""The `trainer.*` options, which Lightning's own parser checks and turns into objects."""

import re
from copy import deepcopy
from functools import cache
from typing import Any, NoReturn

import yaml
from jsonargparse import ArgumentParser, Namespace
from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser

from softdhn.models.options import types_help
from softdhn.models.settings import TRAINER_DEFAULTS
from softdhn.utils.errors import InputError

Config = dict[str, Any]

_COUNTS = ("check_val_every_n_epoch", "accumulate_grad_batches", "log_every_n_steps", "num_nodes")
_NOISE = ("Errors:", "Does not validate", "Subtypes:")


class Parser(LightningArgumentParser):
    """Raises a one-line `InputError` where its parent prints the usage and exits."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        raise InputError(_one_line(message)) from ex


def add_trainer_options(parser: LightningArgumentParser) -> None:
    parser.add_lightning_class_args(Trainer, "trainer")
    parser.set_defaults({f"trainer.{key}": value for key, value in TRAINER_DEFAULTS.items()})


def checked_options(options: Config) -> Config:
    """With every key and type checked, and no default filled in."""
    options = plain(_parser(), _parsed(options)).get("trainer", {})
    for name in _COUNTS:
        if (count := options.get(name)) is not None and count < 1:
            raise InputError(f"trainer.{name} must be at least 1; got {count}")
    return options


def instantiated(options: Config) -> Config:
    """The Trainer's arguments, with objects for any classes that they name."""
    if not any(isinstance(value, dict | list) for value in options.values()):
        return dict(options)
    try:
        return dict(vars(_parser().instantiate(_parsed(options), instantiate_groups=False).trainer))
    except (ValueError, ImportError) as error:
        raise InputError(f"trainer: {_one_line(str(error))}") from error


def plain(parser: ArgumentParser, options: Namespace) -> Config:
    return yaml.safe_load(parser.dump(options, skip_unset=False, skip_validation=True)) or {}


@cache
def _parser() -> Parser:
    add_trainer_options(parser := Parser())
    return parser


def _parsed(options: Config) -> Namespace:
    # The parser puts objects of its own into the lists that it is given.
    return _parser().parse_object({"trainer": deepcopy(options)}, defaults=False)


def _one_line(message: str) -> str:
    """jsonargparse explains a union by listing the failure of each of its types."""
    union = re.match(
        r'(?s)Parser key "((?:model|data)\.\w+)":\s+Does not.*value: ([^\n]*)', message
    )
    if union:
        return f"{union[1]} cannot be {union[2]}; {types_help(union[1])}"
    lines = [line.strip(" -") for line in message.splitlines() if line.strip()]
    text = " ".join(line for line in dict.fromkeys(lines) if not line.startswith(_NOISE))
    return re.sub(r'Parser key "([^"]+)":', r"\1:", text)[:400]
