"""Refitting after each decision in a thread of its own, so that no answer waits for the model."""

import secrets
import threading
import traceback
from typing import Any

from softdhn.profiles.pages.contents import explorer_contents
from softdhn.profiles.pages.explorer import Labelling
from softdhn.profiles.pages.render import gzip_json
from softdhn.profiles.project.project import Project
from softdhn.utils.errors import InputError

POLL_SECONDS = 1  # for the decisions of other processes
_ENCODER_OFFER = (
    "Read them with a text encoder, which is more accurate. It downloads a model once (92 MB for "
    "English, 485 MB for other languages), and takes a few minutes. Your papers stay on this "
    "computer."
)


class Refitter:
    """Keeps the latest fit of a project. Its thread runs within a `with` block.

    Decisions that come during a refit share the next one.

    Attributes:
        labelling: The questions of the latest fit.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self.labelling = self._refit()
        self._tried_revision = self.labelling.snapshot.revision
        self._fault = ""
        self._curve: dict[str, Any] = {"points": [], "verdict": ""}

        # A status is known by this server's start and a serial number, which rises when it changes.
        self._start = secrets.token_hex(4)
        self._serial = 0
        self._last_status: object = None
        self._status_lock = threading.Lock()

        self._contents: tuple[Labelling, bytes] | None = None
        self._contents_lock = threading.Lock()

        self._wake_up = threading.Event()
        self._is_stopped = False
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def __enter__(self) -> "Refitter":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_stopped = True
        self.wake()
        self._thread.join()

    def wake(self) -> None:
        """Tells the thread that there is a new decision."""
        self._wake_up.set()

    def status(self, seen: str = "") -> dict[str, Any] | None:
        """The page's `Labelling`, or None if it is still the one that the page has `seen`."""
        with self._status_lock:
            # In this order, a refit that ends meanwhile shows as still running, never as done.
            state = self.project.state()
            is_learning = state.revision > self._tried_revision
            labelling = self.labelling
            live = {
                "learned": labelling.snapshot.revision,
                "isLearning": is_learning,
                "fault": self._fault,
                "curve": self._curve,
                "encoderOffer": _ENCODER_OFFER
                if self.project.model.may_offer_encoder(state)
                else "",
            }
            if self._last_status != (state.revision, live):
                self._last_status = state.revision, live
                self._serial += 1
            serial = self._serial
        if seen == f"{self._start}-{serial}":
            return None
        return labelling.contents(state) | {"live": live | {"start": self._start, "serial": serial}}

    def contents(self) -> bytes:
        """The explorer's data as gzipped JSON. It is made only when a view asks for it."""
        with self._contents_lock:
            labelling = self.labelling
            if not (self._contents and self._contents[0] is labelling):
                contents = explorer_contents(labelling.snapshot, self.project.id)
                self._contents = labelling, gzip_json(contents, level=1)
            return self._contents[1]

    def _refit(self) -> Labelling:
        return Labelling(self.project.refit().snapshot, self.project.id)

    def _follow(self) -> None:
        charted = None
        while not self._is_stopped:
            self._wake_up.clear()
            snapshot = self.labelling.snapshot
            revision = self._tried_revision
            try:
                revision = self.project.ledger.revision
                if revision > self._tried_revision:
                    self.labelling = self._refit()
                    self._fault = ""
                elif charted is not snapshot:  # only in a pause, as it may take a few refits
                    charted = snapshot
                    points, verdict = self.project.model.learning_curve(snapshot)
                    self._curve = {"points": [p._asdict() for p in points], "verdict": verdict}
            except Exception as error:  # the labels must go on being stored
                if not isinstance(error, InputError | OSError):
                    traceback.print_exc()
                self._fault = f"{str(error).rstrip('.') or type(error).__name__}."
            self._tried_revision = max(revision, self.labelling.snapshot.revision)
            if self.labelling.snapshot is snapshot:
                self._wake_up.wait(POLL_SECONDS)
