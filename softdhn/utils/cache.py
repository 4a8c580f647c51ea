"""Large arrays on disk, memory-mapped, so that later runs and other processes share them."""

import hashlib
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

LIMIT = 20 * 2**30  # bytes; past it, the datasets that were used longest ago go


def cache_folder() -> Path:
    if chosen := os.environ.get("SOFTDHN_CACHE"):
        return Path(chosen).expanduser()
    import pooch  # slow to import

    return pooch.os_cache("softdhn")


@dataclass(frozen=True)
class DiskCache:
    """Where the things derived from one dataset are kept. With no folder, nothing is."""

    folder: Path | None = None
    lineage: str = ""  # what they were derived by, since the dataset

    @classmethod
    def for_source(cls, source: str, state: object) -> "DiskCache":
        """Another `state` of the source, or other code, starts empty."""
        return cls(cache_folder().absolute() / "arrays" / _key(source) / _key(state, _code()))

    def under(self, *steps: object) -> "DiskCache":
        return replace(self, lineage=_key(self.lineage, *steps)) if self.folder else self

    def get(self, build: Callable[[], T]) -> T:
        """What `build` returns, from disk if it was built before."""
        if self.folder is None:
            return build()
        import joblib  # slow to import

        path = self.folder / f"{self.lineage or 'dataset'}.joblib"

        def mapped() -> Any:
            os.utime(path.parent)
            return joblib.load(path, mmap_mode="c")  # a write to an array stays in this process

        with suppress(Exception):  # missing or damaged
            return mapped()
        with ExitStack() as held:
            with suppress(Exception):  # another process may be building it
                self.folder.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(path.with_suffix(".lock")))
                return mapped()
            built = build()
            with suppress(OSError):  # a full or read-only disk only costs time
                with atomic_write(path) as scratch:
                    joblib.dump(built, scratch)
                _tidy(self.folder)
                return mapped()
            return built


def _tidy(kept: Path) -> None:
    """Removes the folders of this source's earlier states, and others' while over the limit."""
    folders = sorted(kept.parents[1].glob("*/*"), key=lambda path: -path.stat().st_mtime)
    total = 0
    for folder in folders:
        total += sum(path.stat().st_size for path in folder.iterdir())
        if folder != kept and (folder.parent == kept.parent or total > LIMIT):
            shutil.rmtree(folder, ignore_errors=True)


def _key(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.data if isinstance(part, np.ndarray) else ascii(part).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:16]


@cache
def _code() -> str:
    """All that decides how a dataset is read, and how what is kept of it unpickles."""
    package = Path(__file__).parents[1]
    folders = "bibliography", "data", "nn"
    sources = sorted(path for folder in folders for path in (package / folder).rglob("*.py"))
    libraries = [version(name) for name in ("numpy", "pandas", "scipy", "scikit-learn")]
    return _key(sys.version, libraries, [path.read_bytes() for path in [Path(__file__), *sources]])
