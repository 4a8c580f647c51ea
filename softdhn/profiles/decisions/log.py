"""project.sqlite: tables that are only ever appended to. docs/project-folder.md has the format."""

import secrets
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sql

from softdhn.errors import InputError
from softdhn.profiles.decisions.papers import Paper

FORMAT = 1
APPLICATION_ID = 0x5344484E  # "SDHN", by which SQLite lets a program mark its files
PATIENCE = 60  # seconds to wait for another process's write

_SCHEMA = sql.MetaData()
_DECISIONS = sql.Table(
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
_RECORDS = sql.Table(
    "records",
    _SCHEMA,
    sql.Column("number", sql.Integer, primary_key=True),
    sql.Column("kind", sql.Text, nullable=False, index=True),
    sql.Column("details", sql.JSON, nullable=False),
)


class StorageError(InputError):
    """The log could not be read or written, as on a full disk. Nothing of the write is in it."""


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
    """

    def __init__(self, path: Path | None) -> None:
        self.path, self.lock = path, threading.RLock()
        self._engine = sql.create_engine(
            sql.URL.create("sqlite", database=str(path.absolute()) if path else None),
            poolclass=sql.NullPool if path else sql.StaticPool,
            isolation_level="AUTOCOMMIT",  # or the driver would choose when a transaction begins
            connect_args={"timeout": PATIENCE, "check_same_thread": False},
        )
        self._decisions: list[Decision] = []
        self._transaction: sql.Connection | None = None
        if self._is_blank():
            with self.writing():
                if self._is_blank():
                    self._create()

    @cached_property
    def id(self) -> str:
        """Tells this project's files from another's. No spreadsheet takes it for a number."""
        return next(iter(self.records("id").values()))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Nobody else writes during the block, and all that it appends is stored or none of it."""
        with self.lock:
            if self._transaction:
                yield
                return
            with self._connected() as connection:
                # A commit is the journal's removal, which the default does not wait for.
                connection.exec_driver_sql("PRAGMA synchronous = EXTRA")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                self._transaction, before = connection, self._decisions
                try:
                    yield
                    connection.exec_driver_sql("COMMIT")
                except BaseException:
                    self._decisions = before
                    connection.connection.rollback()
                    raise
                finally:
                    self._transaction = None

    def decisions(self) -> list[Decision]:
        """All of them, oldest first. It is the same list for as long as nothing is appended."""
        with self._connected() as connection:
            later = _DECISIONS.select().where(_DECISIONS.c.number > len(self._decisions))
            if rows := connection.execute(later.order_by(_DECISIONS.c.number)).all():
                self._decisions = self._decisions + [
                    Decision(*row)._replace(paper=row.paper and Paper.loaded(row.paper))
                    for row in rows
                ]
            return self._decisions

    def append(self, drafts: Iterable[Draft], source: str, key: str | None = None) -> None:
        """As one batch, whose first decision has the `key`."""
        with self.writing(), self._connected() as connection:
            first = len(self.decisions()) + 1
            time = datetime.now(UTC).isoformat(timespec="seconds")
            shared = {"time": time, "source": source, "batch": first}
            rows = [
                {"number": number, "kind": kind, "details": details, **shared}
                | {"paper": paper and paper.dumped(), "key": key if number == first else None}
                for number, (kind, details, paper) in enumerate(drafts, first)
            ]
            if rows:
                connection.execute(_DECISIONS.insert(), rows)

    def records(self, kind: str) -> dict[int, Any]:
        """The details of each by its number, oldest first."""
        columns = sql.select(_RECORDS.c.number, _RECORDS.c.details)
        with self._connected() as connection:
            rows = connection.execute(columns.where(_RECORDS.c.kind == kind).order_by("number"))
            return {row.number: row.details for row in rows}

    def record(self, kind: str, details: Any) -> int:
        """Its number. One that repeats the last of its kind is not appended."""
        latest = _RECORDS.select().where(_RECORDS.c.kind == kind).order_by(sql.desc("number"))
        with self.writing(), self._connected() as connection:
            if (last := connection.execute(latest.limit(1)).first()) and last.details == details:
                return last.number
            return connection.execute(
                _RECORDS.insert().values(kind=kind, details=details)
            ).lastrowid

    @contextmanager
    def _connected(self) -> Iterator[sql.Connection]:
        with self.lock:
            try:
                if self._transaction:
                    yield self._transaction
                else:
                    with self._engine.connect() as connection:
                        yield connection
            except sql.exc.DBAPIError as error:
                raise StorageError(f"cannot use {self.path}: {error.orig}") from error

    def _is_blank(self) -> bool:
        """One that is neither blank nor ours is refused."""
        marks = "pragma_application_id, pragma_user_version, pragma_schema_version"
        with self._connected() as connection:
            owner, version, changes = connection.exec_driver_sql(f"SELECT * FROM {marks}").one()
        if changes and owner != APPLICATION_ID:
            raise InputError(f"softdhn did not write {self.path}. Move it, or choose another --out")
        if version > FORMAT:
            raise InputError(f"a later softdhn wrote {self.path}. Upgrade to open it")
        return not changes

    def _create(self) -> None:
        with self._connected() as connection:
            _SCHEMA.create_all(connection)
            connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.exec_driver_sql(f"PRAGMA user_version = {FORMAT}")
            self.record("id", f"p{secrets.token_hex(4)}")
            for change in ("UPDATE", "DELETE"):
                connection.exec_driver_sql(
                    f"CREATE TRIGGER no_{change.lower()} BEFORE {change} ON decisions "
                    "BEGIN SELECT RAISE(ABORT, 'decisions are only appended'); END"
                )
