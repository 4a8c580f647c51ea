"""Writing a command's results. They replace only what softdhn wrote, and all of it together.

A result is written in a hidden workspace inside its folder. The workspace has `new` for the files
being written, and `old` for those that they replace. Its process holds a lock on it, which the
system releases however that process ends, so `recover` can tell what a killed run left.
"""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from filelock import FileLock, Timeout

from softdhn.utils.errors import InputError, system_reason, warn
from softdhn.utils.files import free_path, os_error_behind
from softdhn.utils.manifest import MANIFEST, Manifest

# A command that reads one of these writes what it held again, so nothing is lost.
_CARRIED_OVER = ("config.yaml", "plan.yaml", "last.ckpt")
EARLIER = "earlier-result-"  # with a number, the folder that keeps a result with no checksums
_PREFIX = ".softdhn-"  # of workspaces and locks
# `kill`, and a terminal that is closed. Windows has no SIGHUP.
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Outputs:
    """The results of one command. They are checked at once, so that no work is wasted.

    Args:
        folder: Where they go.
        names: Every file or folder that the command may write there.
        inputs: The files and folders that the command reads, which must not be replaced.
    """

    def __init__(
        self, folder: Path, names: Iterable[str], inputs: Iterable[Path | str | None] = ()
    ) -> None:
        self.folder = folder
        self.names = list(names)
        _require_writable(folder)
        recover(folder)
        self._refuse_inputs([Path(each).expanduser() for each in inputs if each])
        self._refuse_foreign_files()

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keeps other runs out of the folder during long work, whose result they would replace."""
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
        """Gives an empty folder to write in. If the block ends well, its files are the result."""
        with (
            _created(self.folder),
            _workspace(self.folder) as (new, old),
            self._errors_by_final_path(new),
        ):
            yield new
            recover(self.folder)
            with lock_folder(self.folder):  # processes that share a study may finish together
                self._replace(new, old)

    def _refuse_inputs(self, inputs: list[Path]) -> None:
        for name in self.names:
            path = self.folder / name
            if name not in _CARRIED_OVER and any(_contains(path, source) for source in inputs):
                raise InputError(f"{path} is an input and would be replaced; choose another --out")

    def _refuse_foreign_files(self) -> None:
        manifest = Manifest(self.folder)
        unlisted = manifest.unlisted_results(self.names)
        found = (manifest.foreign(name) for name in self.names if name not in unlisted)
        foreign = [str(path) for path in found if path]
        if foreign:
            first, *others = foreign
            more = f" The same goes for {', '.join(others)}." if others else ""
            raise InputError(
                f"{first} would be replaced, and softdhn did not write it or it was changed "
                f"since.{more} Move or delete {'them' if others else 'it'}, or choose another --out"
            )

    @contextmanager
    def _errors_by_final_path(self, new: Path) -> Iterator[None]:
        """Makes an error name a file where the user expects it, and not in the workspace."""
        try:
            yield
        except InputError as error:
            raise InputError(str(error).replace(str(new), str(self.folder))) from error
        except (OSError, RuntimeError) as error:
            cause = os_error_behind(error)
            if cause is None:
                raise
            path = self._failed_path(cause, new)
            raise InputError(f"cannot write {path}: {system_reason(cause)}") from error

    def _failed_path(self, error: OSError, new: Path) -> Path:
        """The final path of the file that could not be written."""
        is_copy = error.filename2 and not Path(error.filename).is_relative_to(self.folder)
        name = error.filename2 if is_copy else error.filename
        if name:
            return Path(str(name).replace(str(new), str(self.folder)))
        # The error of a full disk names no file, but that is the one written last.
        last = max(new.rglob("*"), key=lambda path: path.stat().st_mtime_ns, default=new)
        return self.folder / last.relative_to(new)

    def _replace(self, new: Path, old: Path) -> None:
        """Moves the earlier result into `old`, and then the files of `new` into its place."""
        written = sorted(path.name for path in new.iterdir())
        names = list(dict.fromkeys([*self.names, *written]))
        manifest = Manifest(self.folder)
        _keep_earlier(self.folder, manifest.unlisted_results(names))
        for name in filter(manifest.foreign, names):
            _set_aside(self.folder / name)
        manifest.write_updated(names, new)

        present = [name for name in [MANIFEST, *names] if (self.folder / name).exists()]
        moves_out = [(self.folder / name, old / name) for name in present]
        moves_in = [(new / name, self.folder / name) for name in [MANIFEST, *written]]
        _rename_all(moves_out + moves_in)


def _rename_all(moves: list[tuple[Path, Path]]) -> None:
    """Makes every move, or undoes them all if one fails. A rename needs no space on the disk."""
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


@contextmanager
def _created(folder: Path) -> Iterator[None]:
    """Creates the folder for the block. A new folder that is left empty is removed."""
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


def _contains(path: Path, source: Path) -> bool:
    """Whether `path` is `source` or a folder above it, by any link or letter case."""
    if not (path.exists() and os.path.lexists(source)):
        return False
    source = source.resolve()
    return any(each.exists() and each.samefile(path) for each in (source, *source.parents))


def _keep_earlier(folder: Path, names: list[str]) -> None:
    """Moves a result with no checksums into a subfolder, as the user may have edited it."""
    if names:
        kept = free_path(folder, EARLIER)
        kept.mkdir()
        for name in names:
            (folder / name).rename(kept / name)
        warn(
            f"the checksums of the earlier result in {folder} are missing or damaged, so it is "
            f"kept in {kept}. Delete that unless you edited a file in it"
        )


def _set_aside(path: Path) -> None:
    """Renames a file that appeared or was edited during the work, so that neither is lost."""
    kept = path.rename(free_path(path.parent, f"{path.stem}.yours-", path.suffix))
    warn(f"{path} was changed while softdhn ran, so it is kept as {kept.name}")


@contextmanager
def _workspace(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Gives the empty folders `new` and `old`, which are removed when the block ends."""
    with ExitStack() as stack:
        stack.enter_context(_exit_on_signals())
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
            _finish_moves(folder, work / "new", work / "old")
            shutil.rmtree(work, ignore_errors=True)


@contextmanager
def lock_folder(folder: Path, name: str = "lock", wait: bool = True) -> Iterator[None]:
    """Holds a lock on `folder` that leaves no file there. Raises `Timeout` if it may not wait."""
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


def _finish_moves(folder: Path, new: Path, old: Path) -> None:
    """Undoes or completes an interrupted replacement.

    The old files move out first. Then the new ones move in, the manifest before the rest.
    """
    if (new / MANIFEST).exists():  # no new file has moved
        moving = list(old.glob("*"))
    else:  # either the manifest has moved in, or the files were still being written
        manifest = Manifest(folder)
        moving = [path for path in new.glob("*") if manifest.lists(path)]
    for path in moving:
        if not (folder / path.name).exists():
            path.rename(folder / path.name)


@contextmanager
def _exit_on_signals() -> Iterator[None]:
    """Turns the stop signals into `SystemExit`. By default they skip every `finally`."""

    def stop(number: int, _frame: object) -> NoReturn:
        raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    handled = [
        each for each in _STOP_SIGNALS if is_main and signal.getsignal(each) == signal.SIG_DFL
    ]
    for each in handled:
        signal.signal(each, stop)
    try:
        yield
    finally:
        for each in handled:
            signal.signal(each, signal.SIG_DFL)
