"""Running tasks in worker processes, such that one that dies takes only its own task with it."""

import gc
import multiprocessing
import os
import pickle
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.reduction import ForkingPickler
from typing import Any, TypeVar, cast

import torch
from lightning import Trainer

from softdhn.data.dataset import Dataset
from softdhn.data.named.catalogue import load_dataset
from softdhn.experiments.launching import ignoring_interrupts, worker_context
from softdhn.models.settings import TRAINER_DEFAULTS, Settings
from softdhn.tracking.connection import without_password
from softdhn.training.trainer import quiet_lightning
from softdhn.utils.errors import InputError, SoftdhnWarning, warn
from softdhn.utils.process import require_memory

_WORKER_BYTES = 300 * 2**20  # its imports alone
_HARDWARE = ("accelerator", "devices", "num_nodes")

Task = TypeVar("Task")
Result = TypeVar("Result")


class Failure(str):
    """Why a task gave no result, in one line."""

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        return cls(kind + without_password(" ".join(str(error).split())))


def each_result(
    work: Callable[[Task], Result], tasks: Iterable[Task], workers: int
) -> Iterator[tuple[Task, Result | Failure]]:
    """Each task with its result, as they finish. `work` is sent to a worker once."""
    if workers < 1:
        raise InputError(f"workers must be at least 1; got {workers}")
    if workers == 1:
        yield from ((task, _attempt(work, task)) for task in tasks)
        return

    waiting, threads = deque(tasks), max(1, torch.get_num_threads() // workers)
    count = min(workers, len(waiting))
    require_memory(count * _WORKER_BYTES, f"starting {count:,} workers", "Lower --workers")
    processes: dict[Connection, Any] = {}
    busy: dict[Connection, Task] = {}
    try:
        while waiting or busy:
            idle = [pipe for pipe in processes if pipe not in busy]
            lacking = min(workers - len(processes), len(waiting) - len(idle))
            new = dict(_start(threads) for _ in range(lacking))
            processes |= new
            for pipe in [*idle, *new][: len(waiting)]:
                busy[pipe] = waiting.popleft()
                with suppress(OSError):  # a dead worker shows at `recv`
                    if pipe in new:
                        pipe.send(work)
                    pipe.send(busy[pipe])
            for ready in wait(list(busy)):
                pipe = cast(Connection, ready)  # on Windows it is a PipeConnection
                yield busy.pop(pipe), _received(pipe, processes)
    finally:
        for process in processes.values():
            process.kill()
            process.join()


def require_one_process(settings: Settings) -> None:
    """DDP would start the whole command again for each of its processes."""
    with quiet_lightning():
        hardware = {key: value for key, value in settings.trainer.items() if key in _HARDWARE}
        processes = Trainer(**TRAINER_DEFAULTS | hardware).world_size if hardware else 1
    if processes > 1:
        raise InputError("here each fit has one process; use --workers to run several at once")


def _sent(dataset: Dataset) -> Any:
    """A worker maps a large dataset from the cache, where it would otherwise get a copy."""
    if dataset.cache.folder:
        return _loaded_again, (dataset.source, dataset.fingerprint)
    return dataset.__reduce_ex__(pickle.DEFAULT_PROTOCOL)


def _loaded_again(source: str, fingerprint: str) -> Dataset:
    if (dataset := load_dataset(source)).fingerprint != fingerprint:
        raise InputError(f"{source} changed while its fits were running")
    return dataset


ForkingPickler.register(Dataset, _sent)


def _attempt(work: Callable[[Task], Result], task: Task) -> Result | Failure:
    try:
        return work(task)
    except Exception as error:
        return Failure.of(error)


def _start(threads: int) -> tuple[Connection, Any]:
    context = worker_context()
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, threads, dict(os.environ)), daemon=True)
    with ignoring_interrupts():
        process.start()
    theirs.close()
    return ours, process


def _received(pipe: Connection, processes: dict[Connection, Any]) -> Any:
    try:
        result, caught = pipe.recv()
    except (EOFError, OSError):
        processes.pop(pipe).join()
        return Failure("its worker process died, perhaps for lack of memory")
    for message in caught:
        warn(message)
    return result


def _serve(pipe: Connection, threads: int, environment: dict[str, str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows it is not inherited
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.environ.clear()  # it may have changed since the server started
    os.environ.update(environment)
    torch.set_num_threads(threads)
    with suppress(EOFError, BrokenPipeError), warnings.catch_warnings(record=True) as caught:
        work = pipe.recv()
        gc.freeze()
        while True:
            result = _attempt(work, pipe.recv())
            pipe.send((result, [str(w.message) for w in caught if w.category is SoftdhnWarning]))
            caught.clear()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
