"""project.sqlite, which is only ever appended to, and the copy that follows it."""

import secrets
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sql

from softdhn.profiles.decisions.log_file import (
    DECISIONS,
    RECORDS,
    DamagedError,
    LogFile,
    StorageError,
)
from softdhn.profiles.decisions.papers import Paper

DATA = "project-data"  # the folder beside the log
COPY = "copy-of-project.sqlite"


class Draft(NamedTuple):
    """A decision that is yet to be appended."""

    kind: str
    details: dict[str, Any]
    paper: Paper | None = None


class Decision(NamedTuple):
    """One row of the log. Those of one action, such as a file's rows, share their `batch`."""

    number: int
    time: str
    source: str
    kind: str
    paper: Paper | None
    details: dict[str, Any]
    batch: int
    key: str | None


class Log:
    """The user's decisions, and records of what the program itself showed or measured.

    With no `path`, it is kept in memory. Threads may share it, and processes its file.

    Each write is repeated in a copy, which may lag but is never ahead. So if it is ahead, the log
    was replaced or lost, and nothing goes on until the user has said which of the two counts.
    """

    def __init__(self, path: Path | None) -> None:
        self.path, self.lock = path, threading.RLock()
        self._decisions: list[Decision] = []
        self._copy = LogFile(path.with_name(DATA) / COPY, "Delete it") if path else None
        self._file = LogFile(path, self._remedy())
        self._file.require_whole()
        self._drop_a_damaged_copy()
        self._require_all_of_the_copy()
        if self._file.is_blank():
            with self.writing():
                if self._file.is_blank():
                    self._file.create()
                    self.record("id", f"p{secrets.token_hex(4)}")

    @cached_property
    def id(self) -> str:
        """Tells this project's files from another's. No spreadsheet takes it for a number."""
        return next(iter(self.records("id").values()))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Nobody else writes during the block, and all that it appends is stored or none of it."""
        with self.lock:
            if self._file.is_writing:
                yield
                return
            before = self._decisions
            try:
                with self._file.writing():
                    self._require_all_of_the_copy()
                    yield
            except BaseException:
                self._decisions = before
                raise
            with suppress(StorageError):  # the write is stored, and the next one catches up
                self._extend_the_copy()

    def decisions(self) -> list[Decision]:
        """All of them, oldest first. It is the same list for as long as nothing is appended."""
        with self.lock:
            known = self._decisions
            try:
                read = list(map(_decision, self._file.rows_from(DECISIONS, len(known))))
            except StorageError:
                self._require_all_of_the_copy()
                raise
            if known and read[:1] != known[-1:]:
                self._require_all_of_the_copy()
                raise StorageError(f"{self.path} was replaced while it was open. Open it again")
            if later := read[1:] if known else read:
                self._decisions = known + later
            return self._decisions

    def append(
        self, drafts: Iterable[Draft], source: str, key: str | None = None, batch: int = 0
    ) -> None:
        """As a new batch, or as more of that `batch`. The first decision has the `key`."""
        with self.writing():
            first = len(self.decisions()) + 1
            time = datetime.now(UTC).isoformat(timespec="milliseconds")
            shared = {"time": time, "source": source, "batch": batch or first}
            rows = [
                {"number": number, "kind": kind, "details": details, **shared}
                | {"paper": paper and paper.dumped(), "key": key if number == first else None}
                for number, (kind, details, paper) in enumerate(drafts, first)
            ]
            self._file.insert(DECISIONS, rows)

    def records(self, kind: str) -> dict[int, Any]:
        """The details of each by its number, oldest first."""
        query = RECORDS.select().where(RECORDS.c.kind == kind).order_by("number")
        with self.lock:
            return {row.number: row.details for row in self._file.read(query)}

    def has_record(self, kind: str, number: int) -> bool:
        with self.lock:
            return bool(
                self._file.last_row(RECORDS, RECORDS.c.kind == kind, RECORDS.c.number == number)
            )

    def record(self, kind: str, details: Any) -> int:
        """Its number. One that repeats the last of its kind is not appended."""
        with self.writing():
            last = self._file.last_row(RECORDS, RECORDS.c.kind == kind)
            if last and last.details == details:
                return last.number
            self._file.insert(RECORDS, [{"kind": kind, "details": details}])
            return self._file.read(sql.select(sql.func.max(RECORDS.c.number)))[0][0]

    def _remedy(self) -> str:
        if self._copy and self._copy.path and self._copy.path.exists():
            return f"Put its copy, {self._copy.path}, in its place"
        return "Put a backup in its place, or move it away and run `softdhn profile` again"

    def _drop_a_damaged_copy(self) -> None:
        """The next write makes a new one."""
        if self._copy and self._copy.path:
            try:
                self._copy.require_whole()
            except DamagedError:
                self._copy.path.unlink(missing_ok=True)

    def _require_all_of_the_copy(self) -> None:
        if not self._copy or self._copy.is_blank():
            return
        if not (last := self._copy.last_row(DECISIONS)):
            return
        is_blank = self._file.is_blank()
        if is_blank or not self._file.has_row(DECISIONS, last):
            fault = "is missing or empty" if is_blank else "is not the latest log of its folder"
            raise StorageError(
                f"{self.path} {fault}. Its copy, {self._copy.path}, has all {last.number:,} "
                "decisions. To keep them, put the copy in its place. To go on without the newer "
                "ones, move the copy out of the project"
            )

    def _extend_the_copy(self) -> None:
        if not (copy := self._copy):
            return
        with copy.writing():
            if copy.is_blank():
                copy.create()
            last_record = copy.last_row(RECORDS)
            if last_record and not self._file.has_row(RECORDS, last_record):
                copy.drop_records()  # a backup was put back that lacks only some of these
            for table in (DECISIONS, RECORDS):
                last = copy.last_row(table)
                missing = self._file.rows_from(table, last.number + 1 if last else 1)
                copy.insert(table, [row._asdict() for row in missing])


def _decision(row: sql.Row[Any]) -> Decision:
    return Decision._make(row)._replace(paper=row.paper and Paper.loaded(row.paper))
