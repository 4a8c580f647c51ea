"""A command's result files: it replaces only what softdhn wrote, and all of them together."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import Timeout

from softdhn.utils.errors import InputError, system_reason, warn
from softdhn.utils.outputs.manifest import MANIFEST, Manifest
from softdhn.utils.outputs.workspace import alone_in, recover, workspace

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
    def claimed(self) -> Iterator[None]:
        """For long work, whose result a second run in the same folder would replace unseen."""
        with ExitStack() as stack:
            stack.enter_context(_created(self.folder))
            try:
                stack.enter_context(alone_in(self.folder, "running", wait=False))
            except Timeout:
                raise InputError(
                    f"another run is writing in {self.folder}. Wait for it, or choose another --out"
                ) from None
            yield

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """An empty folder to write in. If the block ends well, its files replace the old result."""
        with _created(self.folder), workspace(self.folder) as (new, old), self._explained(new):
            yield new
            recover(self.folder)
            with alone_in(self.folder):  # processes that share a study may finish together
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
