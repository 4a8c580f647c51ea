"""The LightningCLI's parser: the options of a run, its config files and its help.

The `--model.*`, `--data.*` and `--trainer.*` options come from the three classes' signatures.
"""

import argparse
import os
import sys
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from jsonargparse import Namespace

from softdhn.cli.parsing import COMMANDS, flags_among
from softdhn.models.class_specs import (
    LIGHTNING_NAMES,
    TORCH_CLASSES,
    interval_of_stored,
    setting_name,
)
from softdhn.models.options import GROUPS, Config, checked_layer, dotted, is_stored, merged, nested
from softdhn.models.parts import import_part
from softdhn.models.settings import (
    DEFAULT_METHOD,
    FORMAT,
    TRAINER_DEFAULTS,
    DataSettings,
    ModelSettings,
)
from softdhn.training.optimizing import add_arguments_of, named_class
from softdhn.training.trainer import OptionParser, as_list, as_plain_values
from softdhn.utils.errors import InputError
from softdhn.utils.yaml_files import parse_yaml, read_yaml, shipped

_DEFAULTS = {"model": asdict(ModelSettings()), "data": asdict(DataSettings())}
_DEFAULTS["trainer"] = TRAINER_DEFAULTS
# `--help` shows only these of the pair's options.
_USUAL = {"learn_from", "split", "train_size", "val_size"}
_USUAL |= {"eta", "epsilon", "smoothness", "lr"}
# jsonargparse would take minutes over a large matrix, and import any class that these name.
_YAML_OPTIONS = ("network", "options", "cost", "loss", "optimizer", "scheduler")
# The pair's arguments that `add_run_options` has: two under other names, and one as plain text.
_OF_THE_RUN = {"method", "seed", "dataset"}
_CLASS_HELP = {
    "optimizer": "It is the setting --model.optimizer. Its lr and weight_decay are --model.lr and "
    "--model.weight_decay, so their defaults are the method's, and not the class's.",
    "lr_scheduler": "It is the setting --model.scheduler. --lr_scheduler.interval is epoch or "
    "step; by default, only OneCycleLR and CyclicLR step after each batch. --model.lr is the "
    "default of OneCycleLR's max_lr and CyclicLR's base_lr, the run's length of total_steps, and "
    "--model.monitor of ReduceLROnPlateau's monitor.",
}


@dataclass(frozen=True)
class Request:
    """What the command line asks for.

    Attributes:
        given: The options of the run, from configs and flags, with no default.
        stored: The part of them that comes from a config that softdhn wrote.
        inputs: The files that were named, which no result may replace.
    """

    given: Config
    stored: Config
    checkpoint: str | None
    out: Path | None
    inputs: list[Path | str | None]
    prints_config: bool


@dataclass
class _ConfigsRead:
    """What the `--config` options so far have held, beside the settings."""

    files: list[Path] = field(default_factory=list)
    method: str | None = None
    stored: Config = field(default_factory=dict)


class RunParser(OptionParser):
    """Parses with no defaults, and lays configs and flags over each other in the order given."""

    def __init__(self, command: str = "", arguments: Sequence[str] = (), **kwargs: Any) -> None:
        # jsonargparse makes more of this class, with its own arguments, for the Trainer's objects.
        ours: dict[str, Any] = {
            "prog": f"softdhn {command}",
            "add_help": False,
            "print_config": None,
        }
        super().__init__(**ours | kwargs)
        self.command = command
        self.arguments = arguments
        self.classes: dict[str, type] = {}  # by group
        self.configs = _ConfigsRead()
        self._pair: dict[type, type] = {}

    def add_lightning_class_args(self, kind: Any, group: str, **_: Any) -> list[str]:  # type: ignore[override]
        self.classes[group] = kind
        if group == "trainer":
            return super().add_lightning_class_args(kind, group)
        if group == "data":
            return self.add_class_arguments(kind, group, skip=_OF_THE_RUN)
        added = self.add_class_arguments(kind, group, skip={*_YAML_OPTIONS, *_OF_THE_RUN})
        for name in _YAML_OPTIONS:
            inner_flags = flags_among(self.arguments, f"--model.{name}.")
            self.add_argument(f"--model.{name}", *inner_flags, action=_MergeYaml)
        for name in LIGHTNING_NAMES:
            inner_flags = flags_among(self.arguments, f"--{name}.")
            for flag in set(inner_flags) - {f"--{name}.help"}:
                self.add_argument(flag, action=_MergeYaml)
        return added

    def parse_request(self, arguments: list[str]) -> Request:
        parsed = self.parse_args(arguments, defaults=False)
        parsed.pop("config", None)
        method = self._one_method(parsed.pop("method", None))
        checkpoint = parsed.pop("ckpt_path", None) or None
        study = parsed.pop("study", None)
        out = parsed.pop("out", None)
        prints_config = parsed.pop("print_config", False)
        given = {name: parsed.pop(name).as_dict() for name in ("model", "data") if name in parsed}
        given |= as_plain_values(self, parsed)
        if given.get("seed_everything") is False:  # Lightning's word for no seed
            given["seed_everything"] = None
        return Request(
            given=given | {"method": method, "study": study},
            stored=self.configs.stored,
            checkpoint=checkpoint,
            out=Path(out).expanduser() if out else None,
            inputs=[*self.configs.files, checkpoint],
            prints_config=prints_config,
        )

    def use_pair(self, module: type, data: type) -> None:
        """Builds these subclasses, in place of the classes whose signatures were read."""
        self._pair = {self.classes["model"]: module, self.classes["data"]: data}

    def instantiate_classes(self, config: Namespace, *_: Any, **__: Any) -> Namespace:
        def build(kind: type, **arguments: Any) -> Any:
            return self._pair[kind](**arguments)

        return self.instantiate(config, instantiators=[(build, kind, False) for kind in self._pair])

    def _one_method(self, flag: str | None) -> str | None:
        in_config = self.configs.method
        if flag and in_config and flag.lower() != str(in_config).lower():
            raise InputError(
                f"the config's method is {in_config}, and --method is {flag}. Give only one"
            )
        return in_config or flag


def add_run_options(parser: OptionParser, command: str) -> None:
    """The options that belong to no one of the three classes."""
    add = parser.add_argument
    methods = ", ".join(shipped("configs/methods"))
    use = "Continue from this one." if command == "fit" else "Required."
    shows_help: Any = {"action": _ShowHelp, "nargs": 0, "default": argparse.SUPPRESS}
    add("-h", "--help", **shows_help, help="Show the usual options, and exit.")
    add("--method", type=str, default=DEFAULT_METHOD, help=f"Your own FILE.yaml, or {methods}.")
    add("--data.dataset", default="demo", help="A name from `softdhn data list`, or a folder.")
    add("--out", type=str | None, metavar="DIR", help="A folder for the files written.")
    add("-c", "--config", action=_ReadConfig, metavar="FILE", help="A YAML file of these options.")
    add("--ckpt_path", type=str | None, metavar="FILE", help=f"A checkpoint. {use}")
    add("--print_config", action="store_true", help="Print every setting of the run and stop.")
    add("--seed_everything", type=int | bool | None, help="Seeds the weights. Default: the split.")
    for name, example in {"optimizer": "AdamW", "lr_scheduler": "OneCycleLR"}.items():
        usage = f"A class, such as {example}. --{name}.NAME sets one of its arguments."
        add(f"--{name}", action=_MergeYaml, metavar="CLASS", help=usage)
        shows_class: Any = {"action": _ShowClassHelp, "nargs": "?", "default": argparse.SUPPRESS}
        add(f"--{name}.help", **shows_class, metavar="CLASS", help="Show its arguments, and exit.")
    add("--format", type=int, default=FORMAT, help=argparse.SUPPRESS)
    add("--study", type=dict[str, str], help=argparse.SUPPRESS)  # a best.yaml has it
    for group in GROUPS:
        add(f"--{group}.help", **shows_help, help=f"Show every --{group}.* option, and exit.")


class _ShowHelp(argparse.Action):
    """`--help` shows the usual options, and `--GROUP.help` all of one group."""

    def __call__(self, parser: Any, *_: Any, **__: Any) -> None:
        command = parser.command
        example = "--method mix-dhn --data.dataset cora" if command == "fit" else "--ckpt_path FILE"
        shown = OptionParser(
            prog=parser.prog,
            usage="%(prog)s [options]",
            description=f"{COMMANDS[command].summary}. Example: {parser.prog} {example} --out DIR",
            add_help=False,
        )
        if self.dest == "help":
            add_run_options(shown, command)
            for group in ("data", "model"):
                _add_group(shown, parser.classes[group], group, _USUAL)
        else:
            group = self.dest.removesuffix(".help")
            _add_group(shown, parser.classes[group], group)
        shown.print_help()
        parser.exit()


class _ShowClassHelp(argparse.Action):
    """`--optimizer.help` lists the classes, and `--optimizer.help CLASS` shows one's arguments."""

    def __call__(self, parser: Any, _: Any, name: Any, flag: str | None = None) -> None:
        option = self.dest.removesuffix(".help")
        part = LIGHTNING_NAMES[option]
        usage = f"{parser.prog} --{option} {name or 'CLASS'} [--{option}.NAME VALUE ...]"
        shown = OptionParser(usage=usage, description=_CLASS_HELP[option], add_help=False)
        if name:
            make: Any = import_part(part, name)
            add_arguments_of(shown, part, named_class(make.func), option)
        else:
            classes = ", ".join(sorted(kind.__name__ for kind in TORCH_CLASSES[part].values()))
            shown.epilog = (
                f"CLASS is a class path, or one of {classes}. "
                f"--{option}.help CLASS shows its arguments."
            )
        shown.print_help()
        parser.exit()


def _add_group(parser: OptionParser, kind: type, group: str, only: Collection[str] = ()) -> None:
    """For the help: the arguments of that class, each with the default that it has in effect."""
    defaults = _DEFAULTS[group]
    hidden = _OF_THE_RUN | (defaults.keys() - only if only else set())
    parser.add_class_arguments(kind, group, skip=hidden, fail_untyped=False)
    shown = {name: value for name, value in defaults.items() if name not in hidden}
    parser.set_defaults({f"{group}.{name}": value for name, value in shown.items()})


class _MergeYaml(argparse.Action):
    """Reads an option as YAML, and lays it over what it has so far."""

    def __call__(self, parser: Any, given: Any, text: Any, flag: str | None = None) -> None:
        name = str(flag).removeprefix("--")
        value = parse_yaml(text, str(flag))
        if name in LIGHTNING_NAMES and _is_config_file(value):
            parser.configs.files.append(Path(value).expanduser())
            value = read_yaml(parser.configs.files[-1])
        if name.endswith("+"):  # LightningCLI's way to add to a list
            name = setting_name(name.removesuffix("+"))
            earlier = dotted(given.as_dict()).get(name)
            value = [*as_list(earlier), *as_list(value)]
        _merge(given, "model", nested({name: value})["model"])


class _ReadConfig(argparse.Action):
    """Lays a config over the options before it."""

    def __call__(self, parser: Any, given: Any, source: Any, flag: str | None = None) -> None:
        configs: _ConfigsRead = parser.configs
        layer = _read_config(source, configs.files)
        if "name" in layer or "sweep" in layer:
            raise InputError(f"{source} is a method; give it as --method")
        ours = {name: layer.pop(name, None) for name in ("method", "model", "data")}
        checked = checked_layer(ours)
        configs.method = ours["method"] or configs.method
        if is_stored(checked):
            checked["model"].setdefault("scheduler_interval", interval_of_stored(checked["model"]))
            configs.stored = checked | {"seed_everything": layer.get("seed_everything")}
        for group in ("model", "data"):
            _merge(given, group, checked[group])
        for name in ("format", "trainer"):
            if layer.get(name) is None:  # a key with nothing after it
                layer.pop(name, None)
        given.update(parser.parse_object(layer, given, defaults=False))


def _read_config(source: str, files: list[Path]) -> Config:
    """`source` is a file, YAML text, or - for standard input. The files read go in `files`."""
    path = Path(source).expanduser()
    looks_like_yaml = source.lstrip().startswith("{") or ": " in source
    if source == "-" or (looks_like_yaml and not os.path.lexists(path)):
        folder = Path()
        content = parse_yaml(sys.stdin.read() if source == "-" else source, "--config") or {}
        if not isinstance(content, dict):
            raise InputError("--config must hold `name: value` lines")
    else:
        folder = path.parent
        files.append(path)
        content = read_yaml(path)
    for group in (*GROUPS, *LIGHTNING_NAMES):
        value = content.get(group)
        # A file may hold a group's options, or a class with its arguments.
        if isinstance(value, str) and (group in GROUPS or _is_config_file(value)):
            files.append(folder / value)
            content[group] = read_yaml(files[-1])
    return nested(content)


def _is_config_file(value: Any) -> bool:
    return isinstance(value, str) and value.endswith((".yaml", ".yml", ".json"))


def _merge(given: Namespace, group: str, options: Config) -> None:
    earlier = {name: given.get(f"{group}.{name}") for name in options}
    for name, value in merged({group: earlier}, {group: options})[group].items():
        given[f"{group}.{name}"] = value
