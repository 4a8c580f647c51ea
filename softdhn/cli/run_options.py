"""The options of `fit`, `validate`, `test` and `predict`, and their help."""

import argparse
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from jsonargparse import Namespace

from softdhn.cli.config_files import read_config, with_exponents_read
from softdhn.models.config import is_stored, merged, nested
from softdhn.models.options import checked_layer
from softdhn.models.settings import DEFAULT_METHOD, FORMAT, DataSettings, ModelSettings
from softdhn.models.trainer_options import Parser, add_trainer_options
from softdhn.utils.yaml_files import parse_yaml, shipped

GROUPS = {"data": DataSettings, "model": ModelSettings}
USUAL = "dataset learn_from split train_size val_size eta epsilon smoothness lr"
# jsonargparse would take minutes over a large matrix, and import any class that these name.
NESTED = ("options", "cost", "loss", "optimizer", "scheduler")
_MAY_BE_BLANK = ("format", "trainer")


def add_run_options(parser: Parser, command: str) -> None:
    add, methods = parser.add_argument, ", ".join(shipped("configs/methods"))
    use = "Continue from this one." if command == "fit" else "Required."
    add("--method", type=str, default=DEFAULT_METHOD, help=f"One of {methods}.")
    add("--out", type=str | None, metavar="DIR", help="A folder for the files written.")
    add("-c", "--config", action=_ReadConfig, metavar="FILE", help="A YAML file of these options.")
    add("--ckpt_path", type=str | None, metavar="FILE", help=f"A checkpoint. {use}")
    add("--print_config", action="store_true", help="Print every setting of the run and stop.")
    add("--seed_everything", type=int | None, help="Seeds the weights. Default: the split.")
    add("--format", type=int, default=FORMAT, help=argparse.SUPPRESS)
    for group in (*GROUPS, "trainer"):
        about = f"Show every --{group}.* option, and exit."
        add(f"--{group}.help", action=_ShowGroup, nargs=0, default=argparse.SUPPRESS, help=about)


def add_settings(parser: Parser, arguments: Collection[str]) -> None:
    """The keys inside a nested option are not known beforehand, so `arguments` tell them."""
    parser.add_class_arguments(DataSettings, "data")
    parser.add_class_arguments(ModelSettings, "model", skip=set(NESTED))
    for name in NESTED:
        flag = f"--model.{name}"
        inner = {word.partition("=")[0] for word in arguments if word.startswith(f"{flag}.")}
        parser.add_argument(flag, *inner, action=_MergeYaml)


def usual_help(command: str, description: str) -> str:
    example = "--method mix-dhn --data.dataset cora" if command == "fit" else "--ckpt_path FILE"
    parser = _help_parser(command, f"{description} Example: softdhn {command} {example} --out DIR")
    add_run_options(parser, command)
    for group, settings in GROUPS.items():
        others = {field.name for field in fields(settings)} - set(USUAL.split())
        parser.add_class_arguments(settings, group, skip=others)
    return parser.format_help()


class _ShowGroup(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        group, shown = self.dest.removesuffix(".help"), _help_parser("fit", "")
        if group in GROUPS:
            shown.add_class_arguments(GROUPS[group], group)
        else:
            add_trainer_options(shown)
        shown.print_help()
        parser.exit()


class _MergeYaml(argparse.Action):
    def __call__(self, parser: Any, given: Any, text: Any, flag: str | None = None) -> None:
        key = str(flag).removeprefix("--").removeprefix(self.dest)
        value = with_exponents_read(parse_yaml(text, str(flag)))
        if key and isinstance(path := given.get(self.dest), str):  # arguments after a class path
            given[self.dest] = {"class_path": path}
        _merge(given, self.dest, nested({key[1:]: value}) if key else value)


class _ReadConfig(argparse.Action):
    """Lays a config over the options before it.

    Under `config`, it lists the files read, their method, and the one that softdhn wrote, if any.
    """

    def __call__(self, parser: Any, given: Any, source: Any, flag: str | None = None) -> None:
        read = given.get(self.dest) or {"files": [], "method": None, "stored": {}}
        layer = read_config(source, read["files"])
        method, groups = layer.pop("method", None), {name: layer.pop(name, {}) for name in GROUPS}
        checked = checked_layer(groups | {"method": method})
        stored = checked | {"seed_everything": layer.get("seed_everything")}
        given[self.dest] = read | {
            "method": method or read["method"],
            "stored": stored if is_stored(checked) else read["stored"],
        }
        for group in GROUPS:
            for name, value in checked[group].items():
                _merge(given, f"{group}.{name}", value)
        rest = {key: y for key, y in layer.items() if y is not None or key not in _MAY_BE_BLANK}
        given.update(parser.parse_object(rest, given, defaults=False))


def _merge(given: Namespace, key: str, value: Any) -> None:
    given[key] = merged({key: given.get(key)}, {key: value})[key]


def _help_parser(command: str, description: str) -> Parser:
    return Parser(prog=f"softdhn {command}", usage="%(prog)s [options]", description=description)
