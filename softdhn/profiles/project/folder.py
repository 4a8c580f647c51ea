"""A project's folder: where its log and its dataset are kept, and the lock on it."""

import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from softdhn.data.dataset import Dataset
from softdhn.data.folder import read_folder, save_dataset
from softdhn.data.projects import LOG_FILE
from softdhn.profiles.decisions.ledger import ExportInfo, Ledger, current_export
from softdhn.profiles.decisions.log import DATA_FOLDER, DecisionLog
from softdhn.profiles.decisions.papers import PaperIndex
from softdhn.profiles.project.files import ResultFiles
from softdhn.utils.errors import InputError
from softdhn.utils.files import atomic_write, file_checksum
from softdhn.utils.manifest import MANIFEST, Manifest
from softdhn.utils.process import command_line
from softdhn.utils.progress import working

_DATASET_FILES = (
    "dataset.yaml",
    "members.parquet",
    "links.parquet",
    "hyperedges.parquet",
    "vertices.parquet",
)


class ProjectFolder:
    """The project's own files. Those that the user reads are `ResultFiles`.

    A dataset's folder is named by its checksum, and the log says which one is in use. So the
    dataset and the decisions change together, in one write to the log.

    Attributes:
        data: The folder beside the log, with the dataset, the fitted model and the log's copy.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.log_path = path / LOG_FILE
        self.data = path / DATA_FOLDER
        self.checkpoint = self.data / "model.ckpt"
        self._lock_path = self.data / "lock"
        self._lock = FileLock(self._lock_path)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Held by a run that writes files. Another run waits its turn; a decision need not."""
        is_ours = self.log_path.exists() or self._lock_path.exists()
        if any(self.data.glob("*")) and not is_ours:
            raise InputError(f"softdhn did not write {self.data}. Choose another --out")
        self.data.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            with working(f"Waiting for another run in {self.path}"):
                self._lock.acquire()
        try:
            yield
        finally:
            self._lock.release()

    def require_room(self, inputs: Sequence[Path]) -> None:
        """Refuses a folder in which a run would replace a file that is not ours."""
        with self.lock() if self.data.exists() else nullcontext():
            ResultFiles(self.path, inputs)

    def store_dataset(self, dataset: Dataset) -> str:
        """Saves a dataset and returns its version. The folder must be locked."""
        scratch = self._dataset_folder("new")
        shutil.rmtree(scratch, ignore_errors=True)
        save_dataset(dataset, scratch)
        version = file_checksum(scratch / MANIFEST)[:16]
        folder = self._dataset_folder(version)
        if not _is_intact(folder):
            shutil.rmtree(folder, ignore_errors=True)
            scratch.rename(folder)
        return version

    def save_checkpoint(self, content: dict[str, Any] | None) -> None:
        """Replaces the model, or with None removes it. The folder must be locked."""
        (self.data / "model.npz").unlink(missing_ok=True)  # what earlier releases kept in its place
        if content is None:
            self.checkpoint.unlink(missing_ok=True)
            return
        with atomic_write(self.checkpoint) as scratch, scratch.open("wb") as file:
            torch.save(content, file)

    def drop_other_datasets(self, version: str) -> None:
        for folder in set(self.data.glob("dataset-*")) - {self._dataset_folder(version)}:
            shutil.rmtree(folder, ignore_errors=True)

    def read_export(self, export: ExportInfo) -> PaperIndex | None:
        """The papers of an export. None if its dataset is missing or damaged."""
        folder = self._dataset_folder(export.version)
        with suppress(InputError, OSError):
            if _is_intact(folder):
                dataset = replace(read_folder(folder), name=export.name, notes=export.notes)
                return PaperIndex(dataset, export.version)
        return None

    def read_current_export(self, log: DecisionLog) -> PaperIndex:
        """The papers of the export that the log says is in use."""
        export = current_export(log.decisions())
        assert export
        if index := self.read_export(export):
            return index
        if current_export(log.decisions()) != export:  # a run has just replaced it
            return self.read_current_export(log)
        raise InputError(
            f"the dataset in {self.data} is missing or damaged. Your decisions are safe: run "
            f"`softdhn profile` on the export again, with --out {self.path}"
        )

    def follow_export(self, ledger: Ledger) -> None:
        """Moves a ledger on to a new export, if another process has brought one."""
        export = current_export(ledger.log.decisions())
        if export and export.version != ledger.index.export:
            ledger.index = self.read_current_export(ledger.log)

    def command_to_repeat(self, run: dict[str, Any]) -> str:
        """A recorded run's command, as it must be typed now that the project may have moved."""
        words = shlex.split(run.get("command", ""))
        if not words:
            return ""
        *words, out = words  # `--out` comes last
        if Path(out).expanduser().resolve() != self.path.resolve():
            is_below = self.path.is_relative_to(Path.cwd())
            out = str(self.path.relative_to(Path.cwd()) if is_below else self.path)
        for typed, absolute in run.get("sources", {}).items():
            is_elsewhere = Path(absolute).exists() and Path(typed).resolve() != Path(absolute)
            if typed in words[2:] and is_elsewhere:
                words[words.index(typed, 2)] = absolute
        return command_line(*words, out)

    def _dataset_folder(self, version: str) -> Path:
        return self.data / f"dataset-{version}"


def _is_intact(dataset_folder: Path) -> bool:
    if not all((dataset_folder / name).exists() for name in [MANIFEST, *_DATASET_FILES]):
        return False
    return not any(map(Manifest(dataset_folder).foreign, [*_DATASET_FILES, "labels.parquet"]))
