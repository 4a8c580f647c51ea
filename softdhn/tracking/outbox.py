"""Writes to a store that may fail. They wait their turn, and none of them raises."""

import time
from collections import deque
from collections.abc import Callable

from softdhn.tracking.connection import TIMEOUT_SECONDS, brief_and_silent, reason

RETRY_AFTER_SECONDS = 60.0


class Outbox:
    """Sends writes in order. After a failure it holds them, and leaves the store alone a while."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[str, Callable[[], object]]] = deque()
        self._rejected: list[str] = []
        self._retry_at = 0.0
        self.failure = ""  # why the latest failed write failed

    @property
    def unsent(self) -> list[str]:
        return list(dict.fromkeys([*self._rejected, *(what for what, _ in self._waiting)]))

    def send(self, what: str, write: Callable[[], object]) -> None:
        """`what` names the write for the user, in case it never arrives."""
        self._waiting.append((what, write))
        if time.monotonic() >= self._retry_at:
            self.flush()

    def flush(self) -> None:
        while self._waiting:
            what, write = self._waiting[0]
            try:
                # A server may take long to answer an upload.
                with brief_and_silent(None if what == "files" else TIMEOUT_SECONDS):
                    write()
            except Exception as error:  # each kind of store fails in its own way
                self.failure = reason(error)
                # With this code the store is well, and will never take this write.
                if getattr(error, "error_code", "") != "INVALID_PARAMETER_VALUE":
                    self._retry_at = time.monotonic() + RETRY_AFTER_SECONDS
                    return
                self._rejected.append(what)
            self._waiting.popleft()
