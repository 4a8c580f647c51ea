"""Reaching a store: giving up in seconds, and saying why without showing a password."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

# By default MLflow tries a silent server eight times, for four minutes or more.
_LIMITS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
}
_PASSWORD = re.compile(r"(://[^/:@\s]*:)\S*(?=@)|((?:password|pwd)(?:=|%3D))[^&;\s]*", re.I)


@contextmanager
def few_retries() -> Iterator[None]:
    """MLflow takes these only from the environment. Those that the user has set stay."""
    added = {name: value for name, value in _LIMITS.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def without_password(text: str) -> str:
    return _PASSWORD.sub(r"\1\2***", text)


def reason(error: BaseException) -> str:
    """Its first cause, in one line: the libraries wrap "Connection refused" in many layers."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return without_password(text.splitlines()[0])[:300]
