"""Saying that a job cannot fit before the system kills it, and sparing the garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from softdhn.utils.errors import InputError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")  # psutil reports the host's memory


def available_bytes() -> int:
    available = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # no such file, or it says "max"
        available = min(available, int(_CONTAINER_LIMIT.read_text()))
    return available


def require_memory(needed: float, job: str, advice: str, available: int | None = None) -> None:
    available = available_bytes() if available is None else available
    if needed > available:
        raise InputError(
            f"{job} needs at least {needed / 2**30:,.1f} GiB of memory, "
            f"and {available / 2**30:,.1f} GiB is free. {advice}"
        )


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """With millions of records in memory, looking for garbage takes an eighth of the time."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
