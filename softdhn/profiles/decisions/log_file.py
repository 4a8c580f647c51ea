"""One SQLite file in the format of project.sqlite, which docs/project-folder.md describes."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sql

from softdhn.utils.errors import InputError

FORMAT = 2
APPLICATION_ID = 0x5344484E  # "SDHN", by which SQLite lets a program mark its files
PATIENCE = 60  # seconds to wait for another process's write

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


class StorageError(InputError):
    """The log could not be read or written, as on a full disk. Nothing of the write is in it."""


class DamagedError(StorageError):
    """The file was cut short or written over."""


class LogFile:
    """With no `path`, it is kept in memory. It is for one thread at a time.

    Args:
        remedy: What to tell the user if it is damaged.
    """

    def __init__(self, path: Path | None, remedy: str = "") -> None:
        self.path, self._remedy = path, remedy
        self._engine = sql.create_engine(
            sql.URL.create("sqlite", database=str(path.absolute()) if path else None),
            poolclass=sql.NullPool if path else sql.StaticPool,
            isolation_level="AUTOCOMMIT",  # or the driver would choose when a transaction begins
            connect_args={"timeout": PATIENCE, "check_same_thread": False},
        )
        self._transaction: sql.Connection | None = None

    @property
    def is_writing(self) -> bool:
        return self._transaction is not None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Nobody else writes during the block, and all of it is stored or none of it."""
        with self._connected() as connection:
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
        with self._connected() as connection:
            try:
                return connection.execute(query).all()
            except json.JSONDecodeError as error:
                raise self._damaged() from error

    def rows_from(self, table: sql.Table, number: int) -> Sequence[sql.Row[Any]]:
        return self.read(table.select().where(table.c.number >= number).order_by("number"))

    def last_row(self, table: sql.Table, *conditions: Any) -> sql.Row[Any] | None:
        newest_first = table.select().where(*conditions).order_by(sql.desc("number"))
        return next(iter(self.read(newest_first.limit(1))), None)

    def has_row(self, table: sql.Table, row: sql.Row[Any]) -> bool:
        return self.last_row(table, table.c.number == row.number) == row

    def insert(self, table: sql.Table, rows: Sequence[dict[str, Any]]) -> None:
        """Only while `writing`. A file of an earlier format becomes one of today's."""
        if rows:
            with self._connected() as connection:
                connection.execute(table.insert(), rows)
                connection.exec_driver_sql(f"PRAGMA user_version = {FORMAT}")

    def drop_records(self) -> None:
        with self._connected() as connection:
            connection.execute(RECORDS.delete())

    def is_blank(self) -> bool:
        """One that is neither blank nor ours is refused."""
        if self.path and not self.path.exists():
            return True
        marks = "pragma_application_id, pragma_user_version, pragma_schema_version"
        with self._connected() as connection:
            owner, version, changes = connection.exec_driver_sql(f"SELECT * FROM {marks}").one()
        if changes and owner != APPLICATION_ID:
            raise InputError(f"softdhn did not write {self.path}. Move it, or choose another --out")
        if version > FORMAT:
            raise InputError(f"a later softdhn wrote {self.path}. Upgrade to open it")
        return not changes

    def require_whole(self) -> None:
        """SQLite fills a last page that was cut short with zeros, and may notice nothing."""
        if not self.path or self.is_blank():
            return
        with self._connected() as connection:
            verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
            page_size = connection.exec_driver_sql("PRAGMA page_size").scalar_one()
        if verdict != "ok" or self.path.stat().st_size % page_size:
            raise self._damaged()

    def create(self) -> None:
        """Only while `writing`."""
        with self._connected() as connection:
            _SCHEMA.create_all(connection)
            connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")
            for change in ("UPDATE", "DELETE"):
                connection.exec_driver_sql(
                    f"CREATE TRIGGER no_{change.lower()} BEFORE {change} ON decisions "
                    "BEGIN SELECT RAISE(ABORT, 'decisions are only appended'); END"
                )

    @contextmanager
    def _connected(self) -> Iterator[sql.Connection]:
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
