"""Dotted options on the command line of `benchmark` and `tune`."""

import re
from collections.abc import Sequence
from typing import Any

from softdhn.utils.errors import InputError
from softdhn.utils.yaml_files import parse_yaml

_RUN_OPTION = re.compile(r"--((?:model|data|trainer)\.[\w.]+|seed_everything)(?:=(.*))?", re.DOTALL)


def split_options(arguments: Sequence[str]) -> tuple[list[str], dict[str, list[Any]]]:
    """The other arguments, and each option of a run with the values that follow it."""
    others: list[str] = []
    options: dict[str, list[str]] = {}
    current = others
    for argument in arguments:
        if option := _RUN_OPTION.fullmatch(argument):
            current = options[option[1]] = [] if option[2] is None else [option[2]]
            continue
        if argument.startswith("--") or argument == "-h":
            current = others
        current.append(argument)
    return others, {name: _values(name, texts) for name, texts in options.items()}


def _values(name: str, texts: list[str]) -> list[Any]:
    if not texts:
        raise InputError(f"--{name} needs a value")
    if name == "data.dataset":
        return texts
    return [parse_yaml(text, f"the value of --{name}") for text in texts]
