"""The commands, and the argparse parser that all but the LightningCLI's are read with."""

import argparse
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from softdhn.utils.errors import InputError


class Command(NamedTuple):
    function: str  # in softdhn.cli, as `module:name`. It gets the command and its arguments.
    summary: str
    needs_lightning: bool = False


COMMANDS = {
    "fit": Command("training:fit", "Train a method, test it, and predict every vertex", True),
    "validate": Command("training:score", "Score a checkpoint on the validation vertices", True),
    "test": Command("training:score", "Score a checkpoint on the test vertices", True),
    "predict": Command("trained:predict", "Write a checkpoint's histogram for every vertex"),
    "explain": Command("trained:explain", "Show which hyperedges make up a vertex's prediction"),
    "export": Command(
        "export:export", "Write a checkpoint and its data as an MLflow model, and register it"
    ),
    "benchmark": Command("benchmark:benchmark", "Compare methods over datasets and splits", True),
    "tune": Command("tune:tune", "Search for a method's best settings with Optuna", True),
    "bound": Command("bound:bound", "Set the paper's generalisation bound beside the measured gap"),
    "ui": Command("ui:ui", "Browse the runs in MLflow"),
    "data": Command("data:data", "List, describe, import or export datasets"),
    "profile": Command(
        "profile:profile", "From an export to searchable profiles, and what to label next"
    ),
    "example": Command("profile:example", "Write a generated export to try `profile` on"),
    "project": Command(
        "project:project", "List, undo or add to the decisions in a folder of profiles"
    ),
    "label": Command(
        "project:label", "Label papers in the browser, with the model following each answer"
    ),
    "match": Command("match:match", "Find topics and reviewers for new papers"),
}
# How the options of a fit begin. `benchmark` and `tune` pass these on to their fits.
_FIT_OPTIONS = (
    *("--model.", "--data.", "--trainer."),
    *("--seed_everything", "--optimizer", "--lr_scheduler"),
)


class ArgumentParser(argparse.ArgumentParser):
    """Raises an `InputError` where argparse would print its usage and exit."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def command_parser(command: str) -> ArgumentParser:
    description = f"{COMMANDS[command].summary}."
    return ArgumentParser(prog=f"softdhn {command}", description=description, allow_abbrev=False)


def flags_among(arguments: Sequence[str], prefixes: str | tuple[str, ...]) -> list[str]:
    """The flags that begin so. They are found in the arguments, as no list could hold them all."""
    flags = (word.partition("=")[0] for word in arguments if word.startswith(prefixes))
    return list(dict.fromkeys(flags))


def parse_with_fit_options(
    parser: argparse.ArgumentParser, arguments: Sequence[str]
) -> tuple[argparse.Namespace, dict[str, list[Any]]]:
    """The command's own options, and by its dotted name each option of a fit with its values."""
    from softdhn.models.class_specs import setting_name  # these are slow to import
    from softdhn.utils.yaml_files import parse_yaml

    names = [flag.removeprefix("--") for flag in flags_among(arguments, _FIT_OPTIONS)]
    for name in names:
        parser.add_argument(f"--{name}", dest=name, nargs="*", help=argparse.SUPPRESS)
    own = parser.parse_args(arguments)
    options = {}
    for name in names:
        texts = vars(own).pop(name)
        if not texts:
            raise InputError(f"--{name} needs a value")
        if name == "data.dataset":  # a folder may be called 2024
            options[name] = texts
        else:
            values = [parse_yaml(text, f"the value of --{name}") for text in texts]
            options[setting_name(name)] = values
    return own, options
