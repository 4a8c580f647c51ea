"""Writes to a store that may fail. They wait their turn, and none of them raises."""

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from softdhn.tracking.connection import TIMEOUT_SECONDS, brief_and_silent, reason

RETRY_AFTER_SECONDS = 60.0


class Write(NamedTuple):
    """One request to a store."""

    what: str  # names it for the user, in case it never arrives
    run: Callable[[], object]
    # Smaller writes that take its place if the store refuses it, so that only the culprit is lost.
    parts: Callable[[], list["Write"]] = list


class Outbox:
    """Sends writes in order. After a failure it holds them, and leaves the store alone a while."""

    def __init__(self) -> None:
        self._waiting: deque[Write] = deque()
        self._lost: list[str] = []
        self._retry_at = 0.0
        self.failure = ""  # why the latest failed write failed

    @property
    def unsent(self) -> list[str]:
        return list(dict.fromkeys([*self._lost, *(write.what for write in self._waiting)]))

    def send(self, write: Write) -> None:
        self._waiting.append(write)
        if time.monotonic() >= self._retry_at:
            self._flush()

    def close(self, last: Write) -> None:
        """If the store takes `last`, it is up, and a write that fails holds up no other."""
        if not self._attempt(last):
            self._waiting.append(last)
            return
        while self._waiting:
            if not self._attempt(write := self._waiting.popleft()):
                self._lost.append(write.what)

    def _flush(self) -> None:
        while self._waiting:
            if not self._attempt(write := self._waiting.popleft()):
                self._waiting.appendleft(write)
                self._retry_at = time.monotonic() + RETRY_AFTER_SECONDS
                return

    def _attempt(self, write: Write) -> bool:
        """Whether it is dealt with, or else should be tried again."""
        try:
            # A server may take long to answer an upload.
            with brief_and_silent(None if write.what == "files" else TIMEOUT_SECONDS):
                write.run()
        except Exception as error:  # each kind of store fails in its own way
            self.failure = reason(error)
            # With this code the store is well, and will never take this write.
            if getattr(error, "error_code", "") != "INVALID_PARAMETER_VALUE":
                return False
            if parts := write.parts():
                self._waiting.extendleft(reversed(parts))
            else:
                self._lost.append(write.what)
        return True
