"""Reaching a database or a server: giving up in seconds, and never showing its password."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from softdhn.utils.errors import InputError
from softdhn.utils.process import environment, silence_loggers

TIMEOUT_SECONDS = 10
_PASSWORD = re.compile(r"(://[^/:\s]*:)\S*(?=@)|((?:password|pwd)(?:=|%3D))[^&;\s]*", re.I)


@contextmanager
def brief_and_silent(timeout: int | None = TIMEOUT_SECONDS) -> Iterator[None]:
    """Makes MLflow give up quickly and print nothing.

    It would try a dead server for four minutes, log tracebacks, and print the whole URI.
    """
    options = {
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": 1,
        "MLFLOW_HTTP_REQUEST_TIMEOUT": timeout,
        "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
        "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    }
    with environment(options), silence_loggers("mlflow", below=logging.CRITICAL):
        yield


def without_password(text: str) -> str:
    return _PASSWORD.sub(r"\1\2***", text)


def reason(error: BaseException) -> str:
    """Why it failed, in one line. The libraries wrap "Connection refused" in many layers."""
    shown = error
    while cause := error.__cause__ or error.__context__:
        if isinstance(cause, OSError) or isinstance(error, DBAPIError):
            shown = cause
        error = cause
    if getattr(shown, "sqlite_errorname", "") == "SQLITE_READONLY_DBMOVED":
        return "its file was moved or deleted"
    text = getattr(shown, "strerror", None) or str(shown).strip() or type(shown).__name__
    return without_password(text.splitlines()[0])[:300]


def sqlite_url(path: Path) -> str:
    """The URL of that SQLite file, with `?` and `%` in its path escaped."""
    return sqlalchemy.URL.create("sqlite", database=str(path.absolute())).render_as_string()


def sqlite_file(url: str) -> Path | None:
    """The file that a URL names, if it is an SQLite file's."""
    if not re.match(r"sqlite(\+\w+)?:///", url):
        return None
    name = sqlalchemy.make_url(url).database or ""
    return None if name in ("", ":memory:") else Path(name)


def require_database(url: str, what: str) -> None:
    """Connects to the database once, where MLflow would go on trying for minutes."""
    try:
        parts = sqlalchemy.make_url(url)
    except (SQLAlchemyError, ValueError):
        raise InputError(f"{what} is not a database URL such as sqlite:///file.db") from None
    kind = parts.get_backend_name()
    if kind == "sqlite" and not sqlite_file(url):
        raise InputError(f"{what} must name a file, as in sqlite:///file.db")
    if kind != "sqlite" and "@" in f"{parts.host}{parts.database}":  # the rest of a password
        raise InputError(f"in the URL of {what}, write an @ in the password as %40")
    is_limited = kind in ("postgresql", "mysql") and "connect_timeout" not in parts.query
    limit = {"connect_timeout": TIMEOUT_SECONDS} if is_limited else {}
    try:
        engine = sqlalchemy.create_engine(parts, poolclass=sqlalchemy.NullPool, connect_args=limit)
        engine.connect().close()
    except ImportError as error:
        hint = "; softdhn[postgres] has psycopg" if kind == "postgresql" else ""
        raise InputError(f"{what} needs the driver {error.name}; install it{hint}") from None
    except (SQLAlchemyError, ValueError, TypeError) as error:
        place = without_password(url)
        raise InputError(f"cannot open {what} at {place}: {reason(error)}") from None
