"""The `softdhn` command. Nothing heavy is imported until a subcommand is chosen."""

import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence

from softdhn.cli.parsing import COMMANDS, ArgumentParser
from softdhn.cli.terminal import say, show_only_our_warnings, tolerate_any_encoding
from softdhn.utils.errors import InputError, system_reason
from softdhn.utils.process import importing
from softdhn.version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command, and returns its exit status. A mistake gives one line and status 2."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    tolerate_any_encoding()
    with warnings.catch_warnings():
        show_only_our_warnings()
        try:
            return _run(arguments) or 0
        except SystemExit as finished:  # as after --help
            return int(finished.code or 0)
        except BrokenPipeError:  # as in `softdhn data list | head -1`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
        except (InputError, OSError, MemoryError) as error:
            say(f"error: {_describe(error)}")
            return 2
        except KeyboardInterrupt as interrupt:
            say("; ".join(["interrupted", *interrupt.args]))
            return 130


def _run(arguments: list[str]) -> int | None:
    name = _parser().parse_args(arguments[:1] or ["--help"]).command
    command = COMMANDS[name]
    if name in ("benchmark", "tune"):
        _prepare_workers(arguments)
    # On Linux, PyTorch then asks for huge pages, which makes a large tensor far quicker to fill.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    with importing(lightning=command.needs_lightning):
        function = pkgutil.resolve_name(f"softdhn.cli.{command.function}")
    return function(name, arguments[1:])


def _prepare_workers(arguments: list[str]) -> None:
    """Their libraries are then imported on another core while this process imports its own."""
    from softdhn.experiments.launching import worker_context

    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--workers", nargs="?")
    options, _ = parser.parse_known_args(arguments)
    if options.workers not in (None, "1"):
        worker_context()


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"out of memory. {error}".strip()
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {system_reason(error)}"
    return str(error)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="softdhn",
        description="Predict a histogram for every vertex of a directed hypergraph.",
        epilog="Start with `softdhn fit`. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"softdhn {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        commands.add_parser(name, help=command.summary)
    return parser
