"""A command's result files: it replaces only what softdhn wrote, and all of them together."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NoReturn

from filelock import FileLock, Timeout

from softdhn.utils.errors import InputError, system_reason, warn
from softdhn.utils.manifest import MANIFEST, Manifest

# A command that reads one of these writes what it held again, so nothing is lost.
_CARRIED_OVER = ("config.yaml", "plan.yaml", "last.ckpt")
EARLIER = "earlier-result-"  # with a number, the folder that keeps a result with no checksums


class Outputs:
    """The files or folders `names` in `folder`, checked at once so that no work is wasted.

    `names` is all that the command may write, and `inputs` the files and folders that it reads.
    """

    def __init__(
        self, folder: Path, names: Iterable[str], inputs: Iterable[Path | str | None] = ()
    ) -> None:
        self.folder, self.names = folder, list(names)
        _require_writable(folder)
        recover(folder)
        sources = [Path(each).expanduser() for each in inputs if each]
        for name in self.names:
            path = folder / name
            if name not in _CARRIED_OVER and any(_holds(path, source) for source in sources):
                raise InputError(f"{path} is an input and would be replaced; choose another --out")
        manifest = Manifest(folder)
        unlisted = manifest.unlisted_results(self.names)
        found = (manifest.foreign(name) for name in self.names if name not in unlisted)
        if foreign := [str(path) for path in found if path]:
            first, *others = foreign
            more = f" The same goes for {', '.join(others)}." if others else ""
            raise InputError(
                f"{first} would be replaced, and softdhn did not write it or it was changed "
                f"since.{more} Move or delete {'them' if others else 'it'}, or choose another --out"
            )

    @contextmanager
    def lock(self) -> Iterator[None]:
        """For long work, whose result a second run in the same folder would replace unseen."""
        with ExitStack() as stack:
            stack.enter_context(_created(self.folder))
            try:
                stack.enter_context(lock_folder(self.folder, "running", wait=False))
            except Timeout:
                raise InputError(
                    f"another run is writing in {self.folder}. Wait for it, or choose another --out"
                ) from None
            yield

    @contextmanager
    def stage(self) -> Iterator[Path]:
        """An empty folder to write in. If the block ends well, its files replace the old result."""
        with _created(self.folder), workspace(self.folder) as (new, old), self._explained(new):
            yield new
            recover(self.folder)
            with lock_folder(self.folder):  # processes that share a study may finish together
                self._replace(new, old)

    @contextmanager
    def _explained(self, new: Path) -> Iterator[None]:
        """An error names the file where the user expects it, and not in the hidden folder."""
        try:
            yield
        except InputError as error:
            raise InputError(str(error).replace(str(new), str(self.folder))) from error
        except (OSError, RuntimeError) as error:
            # PyTorch wraps the system's error in one of its own.
            cause = error if isinstance(error, OSError) else error.__context__
            if not isinstance(cause, OSError):
                raise
            reason = system_reason(cause)
            raise InputError(f"cannot write {self._failed(cause, new)}: {reason}") from error

    def _replace(self, new: Path, old: Path) -> None:
        written = sorted(path.name for path in new.iterdir())
        names = list(dict.fromkeys([*self.names, *written]))
        manifest = Manifest(self.folder)
        _keep_earlier(self.folder, manifest.unlisted_results(names))
        for name in filter(manifest.foreign, names):
            _set_aside(self.folder / name)
        manifest.write_updated(names, new)

        # Only renames are left. They need no space, and are undone if one fails.
        moves = [(self.folder / name, old / name) for name in [MANIFEST, *names]]
        moves = [(source, target) for source, target in moves if source.exists()]
        moves += [(new / name, self.folder / name) for name in [MANIFEST, *written]]
        begun = []
        try:
            for source, target in moves:
                begun.append((source, target))
                source.rename(target)
        except BaseException:
            for source, target in reversed(begun):
                if not source.exists():
                    target.rename(source)
            raise

    def _failed(self, error: OSError, new: Path) -> Path:
        """A full disk's error names no file, but that is the one written last."""
        is_copy = error.filename2 and not Path(error.filename).is_relative_to(self.folder)
        if name := error.filename2 if is_copy else error.filename:
            return Path(str(name).replace(str(new), str(self.folder)))
        last = max(new.rglob("*"), key=lambda path: path.stat().st_mtime_ns, default=new)
        return self.folder / last.relative_to(new)


@contextmanager
def _created(folder: Path) -> Iterator[None]:
    """A new folder that is left empty is removed."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()


def _require_writable(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise InputError(f"cannot write in {folder}: {existing} is not a folder")
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from error


def _holds(path: Path, source: Path) -> bool:
    """Whether `path` is `source` or a folder above it, by any link or letter case."""
    if not (path.exists() and os.path.lexists(source)):
        return False
    source = source.resolve()
    return any(each.exists() and each.samefile(path) for each in (source, *source.parents))


def _keep_earlier(folder: Path, names: list[str]) -> None:
    """With no checksums, there is no telling whether the user has edited them."""
    if names:
        spares = (folder / f"{EARLIER}{number}" for number in count(1))
        kept = next(spare for spare in spares if not os.path.lexists(spare))
        kept.mkdir()
        for name in names:
            (folder / name).rename(kept / name)
        warn(
            f"the checksums of the earlier result in {folder} are missing or damaged, so it is "
            f"kept in {kept}. Delete that unless you edited a file in it"
        )


def _set_aside(path: Path) -> None:
    """For a file that appeared or was edited during the work. Refusing now would lose the work."""
    spares = (path.with_stem(f"{path.stem}.yours-{number}") for number in count(1))
    kept = path.rename(next(spare for spare in spares if not os.path.lexists(spare)))
    warn(f"{path} was changed while softdhn ran, so it is kept as {kept.name}")


_PREFIX = ".softdhn-"
# `kill`, and a terminal that is closed. Windows has no SIGHUP.
_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def workspace(folder: Path) -> Iterator[tuple[Path, Path]]:
    """The empty folders `new` and `old`, which are removed when the block ends."""
    with ExitStack() as stack:
        stack.enter_context(_cleaning_up_when_stopped())
        with lock_folder(folder):  # or another process could find it before it is locked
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
    with lock_folder(folder):
        for work in filter(_is_abandoned, list(folder.glob(f"{_PREFIX}*/"))):
            _complete(folder, work / "new", work / "old")
            shutil.rmtree(work, ignore_errors=True)


@contextmanager
def lock_folder(folder: Path, name: str = "lock", wait: bool = True) -> Iterator[None]:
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
