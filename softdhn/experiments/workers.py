"""Running tasks in worker processes, such that one that dies takes only its own task with it.

Each worker has a pipe of its own. The standard library's pool and loky fail every running task
when one worker dies, and pebble's workers share locks that a killed one may hold.
"""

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
from typing import Any, TypeVar

import torch
from lightning import Trainer

from softdhn.data.dataset import Dataset
from softdhn.data.named.catalogue import load_dataset
from softdhn.experiments.launching import hiding_the_script, ignoring_interrupts, worker_context
from softdhn.experiments.live_code import packed, unpack
from softdhn.models.settings import TRAINER_DEFAULTS, Settings
from softdhn.tracking.connection import without_password
from softdhn.training.trainer import WORKER_NUMBER, quiet_lightning
from softdhn.utils.errors import InputError, SoftdhnWarning, warn
from softdhn.utils.process import require_memory

_WORKER_BYTES = 300 * 2**20  # its imports alone
_HARDWARE = ("accelerator", "devices", "num_nodes")

Task = TypeVar("Task")
Result = TypeVar("Result")


class Failure(str):
    """Why a task gave no result, in one line."""

    @classmethod
    def from_error(cls, error: Exception) -> "Failure":
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        return cls(kind + without_password(" ".join(str(error).split())))


def each_result(
    work: Callable[[Task], Result],
    tasks: Iterable[Task],
    workers: int,
    live_classes: Iterable[str] = (),
) -> Iterator[tuple[Task, Result | Failure]]:
    """Each task with its result, as they finish. `work` is sent to a worker once.

    Args:
        live_classes: The paths of classes that a worker needs, and could not import.
    """
    if workers < 1:
        raise InputError(f"workers must be at least 1; got {workers}")
    if workers == 1:
        yield from ((task, _attempt(work, task)) for task in tasks)
        return

    waiting = deque(tasks)
    count = min(workers, len(waiting))
    require_memory(count * _WORKER_BYTES, f"starting {count:,} workers", "Lower --workers")
    threads = max(1, torch.get_num_threads() // workers)
    classes = packed(live_classes)
    pool: list[_Worker] = []
    busy: dict[_Worker, Task] = {}
    try:
        while waiting or busy:
            pool = [worker for worker in pool if worker in busy or worker.process.is_alive()]
            # All are started before any is sent its work, so that they import at the same time.
            while len(pool) < min(workers, len(busy) + len(waiting)):
                free = set(range(count)) - {worker.number for worker in pool}
                pool.append(_Worker(min(free), threads))
            for worker in pool:
                if waiting and worker not in busy:
                    busy[worker] = waiting.popleft()
                    worker.send(classes, work, busy[worker])
            ready = wait([worker.pipe for worker in busy])
            for worker in [each for each in busy if each.pipe in ready]:
                yield busy.pop(worker), worker.receive()
    finally:
        for worker in pool:
            worker.process.kill()
            worker.process.join()


class _Worker:
    """One process, as its parent sees it."""

    def __init__(self, number: int, threads: int) -> None:
        self.number = number
        context = worker_context()
        self.pipe, its_end = context.Pipe()
        arguments = its_end, threads, os.environ | {WORKER_NUMBER: str(number)}
        self.process = context.Process(target=_serve, args=arguments, daemon=True)
        with ignoring_interrupts(), hiding_the_script():
            self.process.start()
        its_end.close()
        self._has_work = False

    def send(self, classes: bytes, work: Callable[[Any], Any], task: Any) -> None:
        with suppress(OSError):  # a dead worker shows in `receive`
            if not self._has_work:
                self.pipe.send(classes)
                self.pipe.send(work)
                self._has_work = True
            self.pipe.send(task)

    def receive(self) -> Any:
        """The result of its task. Its warnings are given again here."""
        try:
            result, caught = self.pipe.recv()
        except (EOFError, OSError):
            self.process.join()
            return Failure("its worker process died, perhaps for lack of memory")
        for message in caught:
            warn(message)
        return result


def require_one_process(settings: Settings) -> None:
    """Refuses DDP, which would start the whole command again for each of its processes."""
    with quiet_lightning():
        hardware = {key: value for key, value in settings.trainer.items() if key in _HARDWARE}
        processes = Trainer(**TRAINER_DEFAULTS | hardware).world_size if hardware else 1
    if processes > 1:
        raise InputError("here each fit has one process; use --workers to run several at once")


def _sent(dataset: Dataset) -> Any:
    """A worker maps a large dataset from the cache, where it would otherwise get a copy."""
    if dataset.cache.folder and not dataset.brief:
        return _loaded_again, (dataset.source, dataset.fingerprint)
    return dataset.__reduce_ex__(pickle.DEFAULT_PROTOCOL)


def _loaded_again(source: str, fingerprint: str) -> Dataset:
    dataset = load_dataset(source)
    if dataset.fingerprint != fingerprint:
        raise InputError(f"{source} changed while its fits were running")
    return dataset


ForkingPickler.register(Dataset, _sent)


def _attempt(work: Callable[[Task], Result], task: Task) -> Result | Failure:
    try:
        return work(task)
    except Exception as error:
        return Failure.from_error(error)


def _serve(pipe: Connection, threads: int, environment: dict[str, str]) -> None:
    """A worker's whole life: it gets the work once, and then answers task after task."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows it is not inherited
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.environ.clear()  # it may have changed since the server started
    os.environ.update(environment)
    torch.set_num_threads(threads)
    with suppress(EOFError, ConnectionError), warnings.catch_warnings(record=True) as caught:
        unpack(pipe.recv())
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
