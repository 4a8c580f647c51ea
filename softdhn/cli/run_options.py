"""The command line of `fit`, `validate`, `test` and `predict`, in Lightning's own parser."""

from pathlib import Path
from typing import Any, NamedTuple

import yaml
from jsonargparse import Namespace

from softdhn.cli import COMMANDS, ArgumentParser, say
from softdhn.config.layers import Config, merged, nested, resolve
from softdhn.config.settings import DEFAULT_METHOD, FORMAT, DataSettings, ModelSettings
from softdhn.config.trainer_options import Parser, add_trainer_options, plain
from softdhn.documents import parse_yaml, read_yaml
from softdhn.errors import InputError
from softdhn.model.checkpoint import load_checkpoint
from softdhn.shipped import shipped

_CONFIG_FLAGS = ("--config", "-c")
_MAY_BE_BLANK = ("method", "format", "trainer")
# The parser takes minutes over a large matrix, and would import any class that these name.
_UNPARSED = ("cost", "loss", "optimizer", "scheduler")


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
    for flag, words in _segments(arguments):
        if flag is None:
            parsed = parser.parse_args(words, parsed, defaults=False)
            groups = {name: parsed.pop(name) for name in ("model", "data") if name in parsed}
            layer = plain(parser, Namespace(**groups))
        else:
            layer = _config(flag, words, files)
            rest = {key: layer.pop(key) for key in list(layer) if key not in ("model", "data")}
            rest = {key: y for key, y in rest.items() if y is not None or key not in _MAY_BE_BLANK}
            parsed = parser.parse_object(rest, parsed, defaults=False)
        ours = merged(ours, {name: group for name, group in layer.items() if group is not None})
    return plain(parser, parsed) | ours, files


def _segments(arguments: list[str]) -> list[tuple[str | None, list[str]]]:
    """Runs of other arguments, and each flag of `_CONFIG_FLAGS` or `_UNPARSED` with its value."""
    own = (*_CONFIG_FLAGS, *(f"--model.{name}" for name in _UNPARSED))
    segments: list[tuple[str | None, list[str]]] = [(None, [])]
    words = iter(arguments)
    for word in words:
        flag, equals, value = word.partition("=")
        if not any(flag == each or flag.startswith(f"{each}.") for each in own):
            segments[-1][1].append(word)
        elif equals or (value := next(words, "")):
            segments += [(flag, [value]), (None, [])]
        else:
            raise InputError(f"{flag} needs a value")
    return segments


def _config(flag: str, words: list[str], files: list[Path]) -> Config:
    """As in Lightning, a config may be given as text in place of a file."""
    (text,) = words
    if flag not in _CONFIG_FLAGS:
        return nested({flag.removeprefix("--"): parse_yaml(text, flag)})
    is_text = text.lstrip().startswith("{") or ": " in text
    if is_text and isinstance(content := parse_yaml(text, flag), dict):
        return nested(content)
    files.append(path := Path(text).expanduser())
    return nested(read_yaml(path))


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
