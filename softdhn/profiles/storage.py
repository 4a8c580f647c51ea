"""The project's own files: its log, and beside it the dataset and the fitted model."""

import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from softdhn.data.dataset import Dataset
from softdhn.data.folder import read_folder, save_dataset
from softdhn.profiles.decisions.exports import export_of
from softdhn.profiles.decisions.following import PaperIndex
from softdhn.profiles.decisions.given import checksum_of
from softdhn.profiles.decisions.log import DATA, Log
from softdhn.profiles.project.folder import ResultFolder
from softdhn.utils.errors import InputError
from softdhn.utils.manifest import MANIFEST, Manifest
from softdhn.utils.process import command_line
from softdhn.utils.progress import working

LOG = "project.sqlite"
_TABLES = ("members", "links", "hyperedges", "vertices")


class Storage:
    """A dataset's folder is named by its checksum, and the log says which one is in use. So the
    two change together, in one write to the log."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.log, self.data = folder, folder / LOG, folder / DATA
        self._lock = FileLock(self.data / "lock")

    @contextmanager
    def alone(self) -> Iterator[None]:
        """For a run that writes files. Another waits its turn; decisions need not."""
        if any(self.data.glob("*")) and not (self.log.exists() or (self.data / "lock").exists()):
            raise InputError(f"softdhn did not write {self.data}. Choose another --out")
        self.data.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            with working(f"Waiting for another run in {self.folder}"):
                self._lock.acquire()
        try:
            yield
        finally:
            self._lock.release()

    def require_room(self, inputs: Sequence[Path]) -> None:
        """Refuses a folder in which a run would replace a file that is not ours."""
        with self.alone() if self.data.exists() else nullcontext():
            ResultFolder(self.folder, inputs)

    def store(self, dataset: Dataset) -> str:
        """Its version. Only within `alone`."""
        shutil.rmtree(scratch := self.data / "dataset-new", ignore_errors=True)
        save_dataset(dataset, scratch)
        version = checksum_of(scratch / MANIFEST)[:16]
        if not self._is_whole(kept := self._folder_of(version)):
            shutil.rmtree(kept, ignore_errors=True)
            scratch.rename(kept)
        return version

    def drop_datasets(self, but: str) -> None:
        for folder in set(self.data.glob("dataset-*")) - {self._folder_of(but)}:
            shutil.rmtree(folder, ignore_errors=True)

    def load(self, log: Log, export: dict[str, Any] | None = None) -> PaperIndex:
        """That export, or the one in use."""
        wanted = export or export_of(log.decisions())
        assert wanted
        with suppress(InputError, OSError):
            if self._is_whole(folder := self._folder_of(wanted["version"])):
                dataset = replace(read_folder(folder), name=wanted["name"], notes=wanted["notes"])
                return PaperIndex(dataset, wanted["version"])
        if not export and export_of(log.decisions()) != wanted:  # a run has just replaced it
            return self.load(log)
        raise InputError(
            f"the dataset in {self.data} is missing or damaged. Your decisions are safe: run "
            f"`softdhn profile` on the export again, with --out {self.folder}"
        )

    def command(self, run: dict[str, Any]) -> str:
        """That of a recorded run, as it must be typed here and now: the project may have moved."""
        if not (words := shlex.split(run.get("command", ""))):
            return ""
        *words, out = words  # `--out` comes last
        if Path(out).expanduser().resolve() != self.folder.resolve():
            is_below = self.folder.is_relative_to(Path.cwd())
            out = str(self.folder.relative_to(Path.cwd()) if is_below else self.folder)
        for source, path in run.get("sources", {}).items():
            if source in words[2:] and Path(path).exists() and Path(source).resolve() != Path(path):
                words[words.index(source, 2)] = path
        return command_line(*words, out)

    def _folder_of(self, version: str) -> Path:
        return self.data / f"dataset-{version}"

    def _is_whole(self, folder: Path) -> bool:
        names = ["dataset.yaml", *(f"{kind}.parquet" for kind in _TABLES)]
        if not all((folder / name).exists() for name in [MANIFEST, *names]):
            return False
        return not any(map(Manifest(folder).foreign, [*names, "labels.parquet"]))
