"""The measuring that the benchmark scripts share."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple


class Usage(NamedTuple):
    """What a process took."""

    seconds: float
    cpu_seconds: float
    peak: float  # its largest resident size in GiB, as Linux counts it

    def __str__(self) -> str:
        return f"{self.seconds:.0f} | {self.cpu_seconds:.0f} | {self.peak:.1f}"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(contenders: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """After one warm-up each, the contenders take turns, so a slow spell falls on all of them."""
    times = [{name: seconds(work) for name, work in contenders.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(each[name] for each in times[1:]) for name in contenders}


def run_quietly(command: Sequence[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def usage(command: Sequence[str], **environment: str) -> Usage:
    """The peak is never less than the caller's own, so keep that small."""
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(command, stdout=quiet, stderr=quiet, env=os.environ | environment)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return Usage(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 2**20)


def peak_gibibytes(command: Sequence[str]) -> float:
    return usage(command).peak
