"""The process's surroundings: its variables, its loggers and its shell."""

import logging
import os
import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager


@contextmanager
def environment(values: Mapping[str, object], overrides: bool = False) -> Iterator[None]:
    """Those that the user has set stay, unless it `overrides`. None sets nothing."""
    with ExitStack() as undo:
        for name, value in values.items():
            if value is not None and (overrides or name not in os.environ):
                if name in os.environ:
                    undo.callback(os.environ.update, {name: os.environ[name]})
                undo.callback(os.environ.pop, name, None)
                os.environ[name] = str(value)
        yield


@contextmanager
def silenced(*loggers: str, below: int = logging.ERROR) -> Iterator[None]:
    with ExitStack() as undo:
        for logger in map(logging.getLogger, loggers):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(below)
        yield


def command_line(*words: object) -> str:
    """As the user can paste it into this system's shell."""
    if sys.platform != "win32":
        return shlex.join(map(str, words))
    return " ".join(_quoted_for_windows(str(word)) for word in words)


def _quoted_for_windows(word: str) -> str:
    """cmd.exe and PowerShell share only double quotes, which no file's name may hold."""
    if re.fullmatch(r"[\w.:/\\=+-]+", word):
        return word
    return '"' + re.sub(r'(\\*)("|$)', _escaped, word) + '"'


def _escaped(match: re.Match[str]) -> str:
    """Backslashes count as escapes only before a quotation mark."""
    return 2 * match[1] + ('\\"' if match[2] else "")
