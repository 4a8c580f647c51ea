"""The running process: its environment, loggers, shell, memory, threads and imports.

`softdhn --help` imports this module, so each heavy library is imported where it is used.
"""

import gc
import logging
import os
import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from softdhn.utils.errors import InputError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")  # psutil reports the host's memory
SMALL_DATASET = 10_000  # vertices and hyperedges


@contextmanager
def environment(values: Mapping[str, object], overrides: bool = False) -> Iterator[None]:
    """Sets environment variables for the block. A value of None sets nothing.

    Args:
        overrides: Whether to replace a variable that the user has set.
    """
    with ExitStack() as undo:
        for name, value in values.items():
            is_set = name in os.environ
            if value is None or (is_set and not overrides):
                continue
            if is_set:
                undo.callback(os.environ.update, {name: os.environ[name]})
            undo.callback(os.environ.pop, name, None)
            os.environ[name] = str(value)
        yield


@contextmanager
def silence_loggers(*loggers: str, below: int = logging.ERROR) -> Iterator[None]:
    """Hides the named loggers' messages below a level while the block runs."""
    with ExitStack() as undo:
        for logger in map(logging.getLogger, loggers):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(below)
        yield


def command_line(*words: object) -> str:
    """A command, quoted so that the user can paste it into this system's shell."""
    if sys.platform != "win32":
        return shlex.join(map(str, words))
    return " ".join(_quoted_for_windows(str(word)) for word in words)


def _quoted_for_windows(word: str) -> str:
    """A word in double quotes if it needs any. cmd.exe and PowerShell share no other kind."""
    if re.fullmatch(r"[\w.:/\\=+-]+", word):
        return word
    return '"' + re.sub(r'(\\*)("|$)', _escape_backslashes, word) + '"'


def _escape_backslashes(match: re.Match[str]) -> str:
    """Doubles the backslashes before a quotation mark, the only place where they are escapes."""
    return 2 * match[1] + ('\\"' if match[2] else "")


def available_bytes() -> int:
    """The free memory, within the container's limit if there is one."""
    import psutil

    available = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # no such file, or it says "max"
        available = min(available, int(_CONTAINER_LIMIT.read_text()))
    return available


def require_memory(needed: float, job: str, advice: str, available: int | None = None) -> None:
    """Stops a job that needs more bytes than are free, before the system would kill it."""
    available = available_bytes() if available is None else available
    if needed > available:
        raise InputError(
            f"{job} needs at least {needed / 2**30:,.1f} GiB of memory, "
            f"and {available / 2**30:,.1f} GiB is free. {advice}"
        )


@contextmanager
def rare_garbage_collection() -> Iterator[None]:
    """Collects garbage less often. With millions of records, it takes an eighth of the time."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def threads_for(vertices: int, hyperedges: int) -> Iterator[None]:
    """Holds PyTorch to one thread while the block runs, if the dataset is small.

    There more threads gain nothing, and on a busy machine they wait for each other.
    """
    import torch

    threads = torch.get_num_threads()
    if vertices + hyperedges < SMALL_DATASET:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def importing(lightning: bool = False) -> Iterator[None]:
    """Pauses the garbage collector while the block imports heavy libraries.

    It would spend seconds on their objects, which stay loaded. Those are exempt from it afterwards,
    so this is only for a process that is softdhn's own.

    Args:
        lightning: Whether the block imports Lightning, and so torchmetrics.
    """
    gc.disable()
    try:
        if lightning and "transformers" not in sys.modules:
            _import_torchmetrics_alone()
        yield
    finally:
        gc.freeze()
        gc.enable()


def _import_torchmetrics_alone() -> None:
    """Imports torchmetrics with a stand-in for transformers, which only its text metrics use.

    It has no switch for that. The real one would cost each process half a second or more.
    """
    stand_in: Any = SimpleNamespace(AutoModel=None, AutoTokenizer=None)
    sys.modules["transformers"] = stand_in
    try:
        import torchmetrics  # noqa: F401
    finally:
        del sys.modules["transformers"]
