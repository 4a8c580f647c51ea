"""project.sqlite, the append-only log of decisions. docs/architecture.md gives its format."""

import json
import secrets
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sql

from softdhn.profiles.decisions.papers import LoggedPaper
from softdhn.utils.errors import InputError

FORMAT = 2
APPLICATION_ID = 0x5344484E  # "SDHN", by which SQLite lets a program mark its files
TIMEOUT = 60  # seconds to wait for another process's write
DATA_FOLDER = "project-data"  # beside the log
COPY = "copy-of-project.sqlite"  # in that folder

_SCHEMA = sql.MetaData()
DECISIONS = sql.Table(
    "decisions",
    _SCHEMA,
    sql.Column("number", sql.Integer, primary_key=True),
    sql.Column("time", sql.Text, nullable=False),
    sql.Column("source", sql.Text, nullable=False),
    sql.Column("kind", sql.Text, nullable=False),
    sql.Column("paper", sql.JSON(none_as_null=True)),
    sql.Column("details", sql.JSON, nullable=False),
    sql.Column("batch", sql.Integer, nullable=False),
    sql.Column("key", sql.Text, unique=True),
)
RECORDS = sql.Table(
    "records",
    _SCHEMA,
    sql.Column("number", sql.Integer, primary_key=True),
    sql.Column("kind", sql.Text, nullable=False, index=True),
    sql.Column("details", sql.JSON, nullable=False),
)
# The same table with its JSON as text. A record may be long, and the copy need not parse it.
_UNPARSED_RECORDS = sql.table("records", *map(sql.column, RECORDS.c.keys()))


class Draft(NamedTuple):
    """A decision that is yet to be appended."""

    kind: str
    details: dict[str, Any]
    paper: LoggedPaper | None = None


class Decision(NamedTuple):
    """One row of the log.

    Attributes:
        number: Its place in the log, from 1.
        time: When it was stored, in UTC.
        source: The file, page or program that made it.
        kind: Such as "label", "rename" or "undo".
        paper: The paper that it is about, if there is one.
        details: What it says, such as its `topics`.
        batch: The first number of the action that it is part of, such as one file's rows.
        key: The caller's own mark, by which a write that is sent twice counts once.
    """

    number: int
    time: str
    source: str
    kind: str
    paper: LoggedPaper | None
    details: dict[str, Any]
    batch: int
    key: str | None

    @classmethod
    def from_row(cls, row: sql.Row[Any]) -> "Decision":
        paper = row.paper and LoggedPaper.from_json(row.paper)
        return cls._make(row)._replace(paper=paper)


class StorageError(InputError):
    """The log could not be read or written, as on a full disk. Nothing of the write is in it."""


class DamagedError(StorageError):
    """The file was cut short or written over."""


class DecisionLog:
    """The user's decisions, and records of what the program itself showed or read.

    Thread-safe. Several processes may open the same file. With no `path` it is kept in memory.

    Each write is repeated in a copy, which may lag but is never ahead. A copy that is ahead shows
    that the log was replaced or lost. Then everything stops until the user says which one counts.

    Attributes:
        lock: Held for every read and write. Hold it to read several things consistently.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.lock = threading.RLock()
        self._decisions: list[Decision] = []
        self._copy = LogFile(path.with_name(DATA_FOLDER) / COPY, "Delete it") if path else None
        self._file = LogFile(path, self._remedy())
        self._file.require_intact()
        self._drop_damaged_copy()
        self._require_not_behind_copy()
        if self._file.is_blank():
            self._create()

    @cached_property
    def id(self) -> str:
        """A random id that tells this project's files from another's."""
        return next(iter(self.records("id").values()))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Nobody else writes during the block, and all that it appends is stored or none of it."""
        with self.lock:
            if self._file.is_in_transaction:
                yield
                return
            before = self._decisions
            try:
                with self._file.transaction():
                    self._require_not_behind_copy()
                    yield
            except BaseException:
                self._decisions = before
                raise
            with suppress(StorageError):  # the write is stored, and the next one catches up
                self._update_copy()

    def decisions(self) -> list[Decision]:
        """Every decision, oldest first. It is the same list for as long as nothing is appended."""
        with self.lock:
            known = self._decisions
            try:
                # The last known row is read again, to see that this is still the same file.
                rows = self._file.rows_from(DECISIONS, len(known))
            except StorageError:
                self._require_not_behind_copy()
                raise
            read = list(map(Decision.from_row, rows))
            if known and read[:1] != known[-1:]:
                self._require_not_behind_copy()
                raise StorageError(f"{self.path} was replaced while it was open. Open it again")
            new = read[1:] if known else read
            if new:
                self._decisions = known + new
            return self._decisions

    def append(
        self, drafts: Iterable[Draft], source: str, key: str | None = None, batch: int = 0
    ) -> None:
        """Appends a new batch, or more of `batch`. Only the first decision gets the `key`."""
        with self.transaction():
            first = len(self.decisions()) + 1
            time = datetime.now(UTC).isoformat(timespec="milliseconds")
            rows = [
                {
                    "number": number,
                    "time": time,
                    "source": source,
                    "kind": draft.kind,
                    "paper": draft.paper and draft.paper.to_json(),
                    "details": draft.details,
                    "batch": batch or first,
                    "key": key if number == first else None,
                }
                for number, draft in enumerate(drafts, first)
            ]
            self._file.insert(DECISIONS, rows)

    def records(self, kind: str) -> dict[int, Any]:
        """The details of each record of a kind, by its number, oldest first."""
        query = RECORDS.select().where(RECORDS.c.kind == kind).order_by("number")
        with self.lock:
            return {row.number: row.details for row in self._file.read(query)}

    def last_record(self, kind: str, default: Any = None) -> Any:
        """The details of the newest record of a kind."""
        with self.lock:
            row = self._file.last_row(RECORDS, RECORDS.c.kind == kind)
        return row.details if row else default

    def has_record(self, kind: str, number: int) -> bool:
        with self.lock:
            row = self._file.last_row(RECORDS, RECORDS.c.kind == kind, RECORDS.c.number == number)
        return row is not None

    def record(self, kind: str, details: Any) -> int:
        """Appends a record, unless it repeats the last of its kind, and returns its number."""
        with self.transaction():
            last = self._file.last_row(RECORDS, RECORDS.c.kind == kind)
            if last and last.details == details:
                return last.number
            self._file.insert(RECORDS, [{"kind": kind, "details": details}])
            return self._file.read(sql.select(sql.func.max(RECORDS.c.number)))[0][0]

    def _create(self) -> None:
        with self.transaction():
            if self._file.is_blank():  # another process may have been quicker
                self._file.create()
                # The letter keeps a spreadsheet from taking the id for a number.
                self.record("id", f"p{secrets.token_hex(4)}")

    def _remedy(self) -> str:
        if self._copy and self._copy.path and self._copy.path.exists():
            return f"Put its copy, {self._copy.path}, in its place"
        return "Put a backup in its place, or move it away and run `softdhn profile` again"

    def _drop_damaged_copy(self) -> None:
        """The next write makes a new copy."""
        if self._copy and self._copy.path:
            try:
                self._copy.require_intact()
            except DamagedError:
                self._copy.path.unlink(missing_ok=True)

    def _require_not_behind_copy(self) -> None:
        if not self._copy or self._copy.is_blank():
            return
        last = self._copy.last_row(DECISIONS)
        if not last:
            return
        is_blank = self._file.is_blank()
        if is_blank or not self._file.has_row(DECISIONS, last):
            fault = "is missing or empty" if is_blank else "is not the latest log of its folder"
            raise StorageError(
                f"{self.path} {fault}. Its copy, {self._copy.path}, has all {last.number:,} "
                "decisions. To keep them, put the copy in its place. To go on without the newer "
                "ones, move the copy out of the project"
            )

    def _update_copy(self) -> None:
        copy = self._copy
        if not copy:
            return
        with copy.transaction():
            if copy.is_blank():
                copy.create()
            last_record = copy.last_row(_UNPARSED_RECORDS)
            if last_record and not self._file.has_row(_UNPARSED_RECORDS, last_record):
                copy.drop_records()  # a backup was put back that lacks only some of these
            for table in (DECISIONS, _UNPARSED_RECORDS):
                last = copy.last_row(table)
                missing = self._file.rows_from(table, last.number + 1 if last else 1)
                copy.insert(table, [row._asdict() for row in missing])


class LogFile:
    """One SQLite file in the log's format, for one thread at a time.

    Args:
        path: With None, it is kept in memory.
        remedy: What to tell the user if it is damaged.
    """

    def __init__(self, path: Path | None, remedy: str = "") -> None:
        self.path = path
        self._remedy = remedy
        self._engine = sql.create_engine(
            sql.URL.create("sqlite", database=str(path.absolute()) if path else None),
            poolclass=sql.NullPool if path else sql.StaticPool,
            isolation_level="AUTOCOMMIT",  # or the driver would choose when a transaction begins
            connect_args={"timeout": TIMEOUT, "check_same_thread": False},
        )
        self._transaction: sql.Connection | None = None

    @property
    def is_in_transaction(self) -> bool:
        return self._transaction is not None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Nobody else writes during the block, and all of it is stored or none of it."""
        with self._connect() as connection:
            # A commit is the journal's removal, which the default does not wait for.
            connection.exec_driver_sql("PRAGMA synchronous = EXTRA")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            self._transaction = connection
            try:
                yield
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                connection.connection.rollback()
                raise
            finally:
                self._transaction = None

    def read(self, query: sql.Select[Any]) -> Sequence[sql.Row[Any]]:
        with self._connect() as connection:
            try:
                return connection.execute(query).all()
            except json.JSONDecodeError as error:
                raise self._damaged() from error

    def rows_from(self, table: sql.TableClause, number: int) -> Sequence[sql.Row[Any]]:
        return self.read(table.select().where(table.c.number >= number).order_by("number"))

    def last_row(self, table: sql.TableClause, *conditions: Any) -> sql.Row[Any] | None:
        newest_first = table.select().where(*conditions).order_by(sql.desc("number"))
        return next(iter(self.read(newest_first.limit(1))), None)

    def has_row(self, table: sql.TableClause, row: sql.Row[Any]) -> bool:
        return self.last_row(table, table.c.number == row.number) == row

    def insert(self, table: sql.TableClause, rows: Sequence[dict[str, Any]]) -> None:
        """Appends rows, within a transaction. The file then has today's format number."""
        if rows:
            with self._connect() as connection:
                connection.execute(table.insert(), rows)
                connection.exec_driver_sql(f"PRAGMA user_version = {FORMAT}")

    def drop_records(self) -> None:
        with self._connect() as connection:
            connection.execute(RECORDS.delete())

    def is_blank(self) -> bool:
        """Whether it has no tables yet. A file of another program or a later format is refused."""
        if self.path and not self.path.exists():
            return True
        marks = "pragma_application_id, pragma_user_version, pragma_schema_version"
        with self._connect() as connection:
            owner, version, changes = connection.exec_driver_sql(f"SELECT * FROM {marks}").one()
        if changes and owner != APPLICATION_ID:
            raise InputError(f"softdhn did not write {self.path}. Move it, or choose another --out")
        if version > FORMAT:
            raise InputError(f"a later softdhn wrote {self.path}. Upgrade to open it")
        return not changes

    def require_intact(self) -> None:
        if not self.path or self.is_blank():
            return
        with self._connect() as connection:
            verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
            page_size = connection.exec_driver_sql("PRAGMA page_size").scalar_one()
        # SQLite fills a last page that was cut short with zeros, and may notice nothing.
        if verdict != "ok" or self.path.stat().st_size % page_size:
            raise self._damaged()

    def create(self) -> None:
        """Creates the tables, within a transaction."""
        with self._connect() as connection:
            _SCHEMA.create_all(connection)
            connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")
            for change in ("UPDATE", "DELETE"):
                connection.exec_driver_sql(
                    f"CREATE TRIGGER no_{change.lower()} BEFORE {change} ON decisions "
                    "BEGIN SELECT RAISE(ABORT, 'decisions are only appended'); END"
                )

    @contextmanager
    def _connect(self) -> Iterator[sql.Connection]:
        try:
            if self._transaction:
                yield self._transaction
            else:
                with self._engine.connect() as connection:
                    yield connection
        except sql.exc.DBAPIError as error:
            code = getattr(error.orig, "sqlite_errorcode", None)
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self._damaged() from error
            raise StorageError(f"cannot use {self.path}: {error.orig}") from error

    def _damaged(self) -> DamagedError:
        return DamagedError(f"{self.path} is damaged. {self._remedy}")
