"""A method: a shipped preset, or the user's own settings over one, with a name and a sweep."""

import copy
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from softdhn.models.options import (
    Config,
    checked_layer,
    given_only,
    merged,
    nested,
    plain_values,
)
from softdhn.utils.errors import InputError, unknown_name
from softdhn.utils.yaml_files import read_yaml, shipped

# A preset's name, a YAML file, or what such a file holds.
MethodSource = str | os.PathLike[str] | dict[str, Any]

LONGEST_NAME = 80


@dataclass(frozen=True)
class Method:
    """What `method` stands for in the options of a run.

    Attributes:
        base: The preset that it is, or starts from. In a config that softdhn wrote, any name.
        name: What the user calls it, if it is their own.
        options: The user's settings, which lie over the preset's.
        sweep: As the user wrote it: the keys of a sweep, or the name or file of one.
    """

    base: str | None = None
    name: str | None = None
    options: Config = field(default_factory=dict)
    sweep: Any = None

    @classmethod
    def from_source(cls, source: MethodSource | None) -> "Method":
        """Reads a method, and imports nothing that it names."""
        if isinstance(source, type):  # a network's class
            source = {"model": {"network": source}}
        if isinstance(source, Mapping):
            return cls._from_content(plain_values(dict(source)), "the method", Path())
        if isinstance(source, os.PathLike) or is_yaml_file(source):
            path = Path(str(source)).expanduser()
            return cls._from_content(read_yaml(path), str(source), path.parent)
        if not isinstance(source, str | None):
            raise InputError(
                "a method is a preset's name, a YAML file, or a dictionary such as "
                f"{{'name': 'mine', 'model': {{'network': MyNetwork}}}}; got {source!r:.80}"
            )
        return cls(base=source)

    @classmethod
    def _from_content(cls, content: Config, origin: str, folder: Path) -> "Method":
        name = content.pop("name", None)
        sweep = content.pop("sweep", None)
        content.pop("out", None)
        if "space" in content:
            raise InputError(f"{origin}: in a method, `space` and its budget go under `sweep`")
        try:
            options = checked_layer(nested(content))
            if name is not None:
                _require_usable(name)
        except InputError as error:
            raise InputError(f"{origin}: {error}") from error
        base = options.pop("method", None)
        if not isinstance(base, str | None) or is_yaml_file(base):
            raise InputError(f"{origin}: its `method` must be the preset that it starts from")
        if is_yaml_file(sweep):
            sweep = str(folder / Path(sweep).expanduser())
        return cls(base, name, options, sweep)

    def as_option(self) -> str | Config | None:
        """The value of `method` that stands for it, with no file to read and no sweep."""
        if not (self.name or self.options):
            return self.base
        return given_only({"name": self.name, "method": self.base}) | self.options


def with_method_settings(options: Mapping[str, Any]) -> Config:
    """All that the user chose: the options, over those of their own method."""
    given = nested(options)
    return merged(Method.from_source(given.get("method")).options, given)


def method_option(name: str, given: MethodSource | None = None) -> MethodSource:
    """The `method` of a run whose settings have that name: the file `given`, or the name alone."""
    if given and (is_yaml_file(given) or not isinstance(given, str)):
        return given
    return name if is_preset(name) else {"name": name}


def is_yaml_file(name: object) -> bool:
    return isinstance(name, str) and name.lower().endswith((".yaml", ".yml"))


def is_preset(name: str) -> bool:
    return name.lower() in _preset_files()


def preset(name: str) -> Config:
    """The content of that method's file in configs/methods/."""
    return copy.deepcopy(_read_preset(name.lower()))


@cache
def _preset_files() -> dict[str, Path]:
    return shipped("configs/methods")


@cache
def _read_preset(name: str) -> Config:
    """A fit asks for its preset many times, and a study for each trial."""
    if not is_preset(name):
        error = unknown_name("method", name, _preset_files())
        raise InputError(f"{error}. Or give the path of your own, which ends in .yaml")
    return read_yaml(_preset_files()[name])


def _require_usable(name: object) -> None:
    is_one_line = isinstance(name, str) and name.strip() and name.isprintable()
    if not is_one_line or len(str(name)) > LONGEST_NAME or is_yaml_file(name):
        raise InputError(
            f"`name` must be text of up to {LONGEST_NAME} characters, and no file's; "
            f"got {name!r:.100}"
        )
    if is_preset(str(name)):
        raise InputError(
            f"{name} is the name of a preset. Choose another; `method: {name}` starts from it"
        )
