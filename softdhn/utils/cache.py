"""Large arrays on disk, memory-mapped, so that later runs and other processes share them."""

import hashlib
import mmap
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from filelock import FileLock

from softdhn.utils.files import atomic_write

T = TypeVar("T")

LIMIT = 20 * 2**30  # bytes; past it, the datasets that were used longest ago are removed
LARGE_ARRAY = 2**27  # bytes; a smaller one is not worth reading twice


def cache_folder() -> Path:
    """The folder of downloads and cached arrays: SOFTDHN_CACHE, or the system's own for caches."""
    if chosen := os.environ.get("SOFTDHN_CACHE"):
        return Path(chosen).expanduser()
    import pooch  # slow to import

    return pooch.os_cache("softdhn")


@dataclass(frozen=True)
class DiskCache:
    """One entry of the cache: a dataset, or something derived from it.

    Attributes:
        folder: Holds all the entries of the dataset. With None, nothing is cached.
        lineage: A key of the steps that lead from the dataset to this entry.
    """

    folder: Path | None = None
    lineage: str = ""

    @classmethod
    def for_source(cls, source: str, state: object) -> "DiskCache":
        """The entry of a dataset. It starts empty whenever `state` or softdhn's code changes."""
        return cls(cache_folder().absolute() / "arrays" / _key(source) / _key(state, _code_key()))

    def under(self, *steps: object) -> "DiskCache":
        """The entry of what `steps` derive from this one."""
        return replace(self, lineage=_key(self.lineage, *steps)) if self.folder else self

    def get(self, build: Callable[[], T]) -> T:
        """What `build` returns, from disk if it was built before."""
        if self.folder is None:
            return build()
        import joblib  # slow to import

        path = self.folder / f"{self.lineage or 'dataset'}.joblib"

        def load() -> Any:
            os.utime(path.parent)
            return joblib.load(path, mmap_mode="c")  # a write to an array stays in this process

        with suppress(Exception):  # missing or damaged
            return load()
        with ExitStack() as held:
            with suppress(Exception):  # another process may be building it
                self.folder.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(path.with_suffix(".lock")))
                return load()
            built = build()
            with suppress(OSError):  # a full or read-only disk only costs time
                with atomic_write(path) as scratch:
                    joblib.dump(built, scratch)
                _evict(self.folder)
                return load()
            return built


def is_mapped(array: object) -> bool:
    """Whether it is a large array of the cache, which is read from disk as it is used."""
    return (
        isinstance(array, np.memmap) and array.nbytes >= LARGE_ARRAY and array.filename is not None
    )


def release(array: Any) -> None:
    """Takes what was read of a constant array off the process's memory. It can be read again."""
    if is_mapped(array) and hasattr(mmap, "MADV_DONTNEED"):  # Windows lacks it
        while isinstance(array, np.ndarray):
            array = array.base
        array.madvise(mmap.MADV_DONTNEED)


def _evict(kept: Path) -> None:
    """Removes the earlier states of the source of `kept`, and other sources over the limit."""
    newest_first = sorted(kept.parents[1].glob("*/*"), key=lambda path: -path.stat().st_mtime)
    total = 0
    for folder in newest_first:
        total += sum(path.stat().st_size for path in folder.iterdir())
        is_same_source = folder.parent == kept.parent
        if folder != kept and (is_same_source or total > LIMIT):
            shutil.rmtree(folder, ignore_errors=True)


def _key(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.data if isinstance(part, np.ndarray) else ascii(part).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:16]


@cache
def _code_key() -> str:
    """A key of all code that may decide what is cached: softdhn's own, and its libraries'."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    libraries = [version(name) for name in ("numpy", "pandas", "scipy", "scikit-learn")]
    digests = [hashlib.sha256(path.read_bytes()).digest() for path in sources]
    return _key(sys.version, libraries, digests)
