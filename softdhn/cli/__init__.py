"""The `softdhn` command. Nothing heavy is imported until a subcommand is chosen."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from softdhn.cli.terminal import tolerate_any_encoding, visible
from softdhn.utils.errors import InputError, SoftdhnWarning, system_reason
from softdhn.utils.process import importing
from softdhn.version import __version__

LONGEST_MESSAGE = 4000  # characters

# Each command's module has `main(command, arguments)`.
COMMANDS = {
    "profile": ("profile", "From an export to searchable profiles, and what to label next"),
    "project": ("project", "List, undo or add to the decisions in a folder of profiles"),
    "label": ("label", "Label papers in the browser, with the model following each answer"),
    "match": ("match", "Find topics and reviewers for new papers"),
    "fit": ("training", "Train a method, test it, and predict every vertex"),
    "validate": ("training", "Score a checkpoint on the validation vertices"),
    "test": ("training", "Score a checkpoint on the test vertices"),
    "predict": ("predict", "Write a checkpoint's histogram for every vertex"),
    "explain": ("explain", "Show which hyperedges make up a vertex's prediction"),
    "export": ("export", "Write a checkpoint and its data as an MLflow model, and register it"),
    "benchmark": ("benchmark", "Compare methods over datasets and splits"),
    "tune": ("tune", "Search for a method's best settings with Optuna"),
    "bound": ("bound", "Set the paper's generalisation bound beside the measured gap"),
    "example": ("example", "Write a generated export to try `profile` on"),
    "data": ("data", "List, describe, import or export datasets"),
    "ui": ("ui", "Browse the runs in MLflow"),
}
_NEED_LIGHTNING = ("fit", "validate", "test", "benchmark", "tune")


class ArgumentParser(argparse.ArgumentParser):
    """Raises an `InputError` where argparse would print its usage and exit."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def command_parser(command: str) -> ArgumentParser:
    about = f"{COMMANDS[command][1]}."
    return ArgumentParser(prog=f"softdhn {command}", description=about, allow_abbrev=False)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    tolerate_any_encoding()
    with warnings.catch_warnings():
        show_only_our_warnings()
        try:
            parser = _parser()
            command = parser.parse_args(arguments[:1] or ["--help"]).command
            if command in ("benchmark", "tune"):
                _prepare_workers(arguments)
            with importing(lightning=command in _NEED_LIGHTNING):
                module = import_module(f"softdhn.cli.{COMMANDS[command][0]}")
            return module.main(command, arguments[1:]) or 0
        except BrokenPipeError:  # as in `softdhn data list | head -1`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
        except (InputError, OSError, MemoryError) as error:
            say(f"error: {_described(error)}")
            return 2
        except KeyboardInterrupt as interrupt:
            say("; ".join(["interrupted", *interrupt.args]))
            return 130


def _prepare_workers(arguments: list[str]) -> None:
    """Their libraries are then imported on another core while this process imports its own."""
    from softdhn.experiments.launching import worker_context

    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--workers", nargs="?")
    if parser.parse_known_args(arguments)[0].workers not in (None, "1"):
        worker_context()


def say(message: str) -> None:
    """One line on standard error."""
    line = visible(" ".join(message.splitlines()))
    cut = " ..." * (len(line) > LONGEST_MESSAGE)
    print(f"softdhn: {line[:LONGEST_MESSAGE]}{cut}", file=sys.stderr)


def _described(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"out of memory. {error}".strip()
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {system_reason(error)}"
    return str(error)


def show_only_our_warnings() -> None:
    shown = set()

    def show(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        if issubclass(category, SoftdhnWarning) and str(message) not in shown:
            shown.add(str(message))
            say(f"warning: {message}")

    warnings.showwarning = show


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="softdhn",
        description="Predict a histogram for every vertex of a directed hypergraph.",
        epilog="Start with `softdhn fit`. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"softdhn {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser
