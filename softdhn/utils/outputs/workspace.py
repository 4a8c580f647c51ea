"""The hidden folder in which a result is written, and what becomes of it if its process is killed.

It has `new` for the files being written, and `old` for those that they replace. Its process holds
a lock on it, which the system releases however that process ends.
"""

import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from filelock import FileLock, Timeout

from softdhn.utils.outputs.manifest import MANIFEST, Manifest

_PREFIX = ".softdhn-"
# `kill`, and a terminal that is closed. Windows has no SIGHUP.
_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def workspace(folder: Path) -> Iterator[tuple[Path, Path]]:
    """The empty folders `new` and `old`, which are removed when the block ends."""
    with ExitStack() as stack:
        stack.enter_context(_cleaning_up_when_stopped())
        with alone_in(folder):  # or another process could find it before it is locked
            work = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=folder))
            stack.callback(shutil.rmtree, work, ignore_errors=True)
            stack.enter_context(FileLock(work / "lock"))
        (work / "new").mkdir()
        (work / "old").mkdir()
        yield work / "new", work / "old"


def recover(folder: Path) -> None:
    """Removes what killed runs left in `folder`, which then has one whole result, old or new."""
    if not any(folder.glob(f"{_PREFIX}*/")):
        return
    with alone_in(folder):
        for work in filter(_is_abandoned, list(folder.glob(f"{_PREFIX}*/"))):
            _complete(folder, work / "new", work / "old")
            shutil.rmtree(work, ignore_errors=True)


@contextmanager
def alone_in(folder: Path, name: str = "lock", wait: bool = True) -> Iterator[None]:
    """A lock on `folder` that leaves no file there. Raises `Timeout` if it may not wait."""
    path = folder / f"{_PREFIX}{name}"
    with FileLock(path, blocking=wait):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it only on release
                path.unlink()


def _is_abandoned(work: Path) -> bool:
    if work.is_symlink() or not {path.name for path in work.glob("*")} <= {"new", "old", "lock"}:
        return False
    try:
        with FileLock(work / "lock", blocking=False):
            return True
    except (Timeout, OSError):
        return False


def _complete(folder: Path, new: Path, old: Path) -> None:
    """The old files move out first, and then the new ones move in, the manifest before the rest."""
    if (new / MANIFEST).exists():  # no new file has moved
        moving = list(old.glob("*"))
    else:  # either the manifest has moved in, or the files were still being written
        manifest = Manifest(folder)
        moving = [path for path in new.glob("*") if manifest.lists(path)]
    for path in moving:
        if not (folder / path.name).exists():
            path.rename(folder / path.name)


@contextmanager
def _cleaning_up_when_stopped() -> Iterator[None]:
    """By default, those signals end Python without running any `finally`."""

    def stop(number: int, _frame: object) -> NoReturn:
        raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    taken = [each for each in _STOPS if is_main and signal.getsignal(each) == signal.SIG_DFL]
    for each in taken:
        signal.signal(each, stop)
    try:
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)
