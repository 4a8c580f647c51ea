"""The command line of `fit`, `validate`, `test` and `predict`, in Lightning's own parser."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from jsonargparse import Namespace

from softdhn.cli import COMMANDS, ArgumentParser, say
from softdhn.config.files import read_config, with_exponents_read
from softdhn.config.layers import Config, dotted, merged, nested, resolve
from softdhn.config.settings import DEFAULT_METHOD, FORMAT, DataSettings, ModelSettings
from softdhn.config.trainer_options import Parser, add_trainer_options, plain
from softdhn.documents import parse_yaml
from softdhn.errors import InputError
from softdhn.model.checkpoint import load_checkpoint
from softdhn.shipped import shipped

_CONFIG_FLAG = re.compile(r"--co(?:n|nf|nfi|nfig)?(?:=(.*))?|-c=?(.*)", re.DOTALL)
# The parser takes minutes over a large matrix, and would import any class that these name.
_UNPARSED_FLAG = re.compile(
    r"--(model\.(?:cost|loss|optimizer|scheduler)(?:\.[\w.]+)?)(?:=(.*))?", re.DOTALL
)
_MAY_BE_BLANK = ("method", "format", "trainer")


class RunOptions(NamedTuple):
    """Only what the user gave, so that a preset or a checkpoint's config can go underneath."""

    given: Config
    ckpt_path: Path | None
    out: Path | None
    inputs: list[Path]  # the files that were named
    prints_config: bool

    def print_config(self) -> None:
        saved = load_checkpoint(self.ckpt_path).description.config if self.ckpt_path else None
        # In ASCII, because redirected output on Windows is not UTF-8.
        print(yaml.safe_dump(resolve(self.given, saved).as_config(), sort_keys=False), end="")


def parse_run_options(command: str, arguments: list[str]) -> RunOptions:
    first = ArgumentParser(prog=f"softdhn {command}", add_help=False, allow_abbrev=False)
    first.add_argument("--method")
    flags, others = first.parse_known_args(arguments)
    given, configs = _in_order(_parser(command), others)
    if flags.method and (named := given.get("method") or flags.method) != flags.method:
        say(f"warning: the config's method, {named}, overrides --method {flags.method}")
    given["method"] = given.get("method") or flags.method
    prints_config = given.pop("print_config", False)
    ckpt_path, out = (
        Path(path).expanduser() if (path := given.pop(option, None)) else None
        for option in ("ckpt_path", "out")
    )
    if command != "fit" and not (ckpt_path or prints_config):
        raise InputError(f"{command} needs --ckpt_path, such as a fit's best.ckpt")
    inputs = [*configs, *([ckpt_path] if ckpt_path else [])]
    return RunOptions(given, ckpt_path, out, inputs, prints_config)


def _in_order(parser: Parser, arguments: list[str]) -> tuple[Config, list[Path]]:
    """Config files and flags, each over those before it."""
    ours: Config = {}  # the model and data options, which `resolve` checks
    parsed = Namespace()
    files: list[Path] = []
    for config, words in _segments(arguments):
        layer = read_config(config, files) if config else {}
        rest = {key: layer.pop(key) for key in list(layer) if key not in ("model", "data")}
        rest = {key: y for key, y in rest.items() if y is not None or key not in _MAY_BE_BLANK}
        ours = merged(ours, {name: group for name, group in layer.items() if group is not None})

        others, unparsed = _without_unparsed(words)
        parsed = parser.parse_args(
            others, parser.parse_object(rest, parsed, defaults=False), defaults=False
        )
        groups = {name: parsed.pop(name) for name in ("model", "data") if name in parsed}
        ours = merged(ours, plain(parser, Namespace(**groups)))
        for name, value in unparsed:
            ours = _with_option(ours, name, value)
    return plain(parser, parsed) | ours, files


def _segments(arguments: list[str]) -> list[tuple[str | None, list[str]]]:
    """Each config, with the arguments between it and the next."""
    segments: list[tuple[str | None, list[str]]] = [(None, [])]
    words = iter(arguments)
    for word in words:
        if found := _CONFIG_FLAG.fullmatch(word):
            segments.append((found[1] or found[2] or _value_after("--config", words), []))
        else:
            segments[-1][1].append(word)
    return segments


def _without_unparsed(arguments: list[str]) -> tuple[list[str], list[tuple[str, Any]]]:
    others, unparsed, words = [], [], iter(arguments)
    for word in words:
        if found := _UNPARSED_FLAG.fullmatch(word):
            text = found[2] or _value_after(word, words)
            unparsed.append((found[1], with_exponents_read(parse_yaml(text, f"--{found[1]}"))))
        else:
            others.append(word)
    return others, unparsed


def _value_after(flag: str, words: Iterator[str]) -> str:
    if not (value := next(words, "")):
        raise InputError(f"{flag} needs a value")
    return value


def _with_option(options: Config, name: str, value: Any) -> Config:
    """A class path that was given alone keeps its place when arguments follow it."""
    _, setting, *inner = name.split(".")
    if inner and isinstance(path := dotted(options).get(f"model.{setting}"), str):
        options = merged(options, {"model": {setting: {"class_path": path}}})
    return merged(options, nested({name: value}))


def _parser(command: str) -> Parser:
    settings: dict[str, Any] = {"usage": "%(prog)s [options]", "print_config": None}
    parser = Parser(prog=f"softdhn {command}", description=f"{COMMANDS[command][1]}.", **settings)
    add, methods = parser.add_argument, ", ".join(shipped("configs/methods"))
    use = "Continue from this one." if command == "fit" else "Required."
    add("-c", "--config", metavar="FILE", help="A YAML file of these options.")
    add("--ckpt_path", type=str | None, help=f"A checkpoint. {use}")
    add("--out", type=str | None, help="A folder for the files written.")
    add("--print_config", action="store_true", help="Print every setting of the run and stop.")
    add("--method", type=str, default=DEFAULT_METHOD, help=f"One of {methods}.")
    add(
        "--seed_everything", type=int | None, help="Seeds the weights. Default: the split's number."
    )
    add("--format", type=int, default=FORMAT, help="The config file's version.")
    parser.add_class_arguments(DataSettings, "data")
    parser.add_class_arguments(ModelSettings, "model")
    add_trainer_options(parser)
    return parser
