"""Starting worker processes quickly. This file imports nothing heavy, so it can act first.

A worker is never forked from the command: neither PyTorch's threads nor a database connection
survive that. On Linux it is forked from a server that has only imported the libraries, once.
"""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any

from softdhn.utils.process import environment


def worker_context() -> Any:
    """Starts the server if need be, and does not wait for its imports."""
    if sys.platform == "linux":
        from multiprocessing import forkserver

        forkserver.set_forkserver_preload(["softdhn.experiments.preloaded"])
        # The server would otherwise look in the current folder first.
        path = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": 1}
        # It fails where the temporary folder's path is too long for a socket.
        with suppress(OSError), ignoring_interrupts(), environment(path, overrides=True):
            forkserver.ensure_running()
            return multiprocessing.get_context("forkserver")
    return multiprocessing.get_context("spawn")


@contextmanager
def hiding_the_script() -> Iterator[None]:
    """A child that is started now does not run the user's script again, so that needs no guard."""
    script = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = script


@contextmanager
def ignoring_interrupts() -> Iterator[None]:
    """A child inherits this, so Ctrl-C is the parent's alone even while the child imports."""
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
