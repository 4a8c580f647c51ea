"""Settings that libraries take only from the process as a whole, changed for one block."""

import logging
import os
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
