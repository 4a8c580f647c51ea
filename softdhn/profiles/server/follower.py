"""The model following the log, in a thread of its own, so that no answer waits for it."""

import secrets
import threading
import traceback
from typing import Any

from softdhn.data.encoders.sentences import NO_ENCODER
from softdhn.profiles.decisions.options import encoder_name
from softdhn.profiles.decisions.state import State
from softdhn.profiles.explorer.labelling import Labelling
from softdhn.profiles.pages.contents import page_contents
from softdhn.profiles.pages.render import packed
from softdhn.profiles.project.project import Project
from softdhn.utils.errors import InputError

LOOK_EVERY = 1  # seconds, for the decisions of other processes
_ENCODER_OFFER = (
    "Read them with a text encoder, which is more accurate. It downloads a model once (92 MB for "
    "English, 485 MB for other languages), and takes a few minutes. Your papers stay on this "
    "computer."
)


class Follower:
    """Keeps the latest fit of a project. Decisions that come during a refit share the next."""

    def __init__(self, project: Project) -> None:
        self.project, self.labelling = project, self._refitted(project)
        self._start, self._serial = secrets.token_hex(4), 0
        self._described: object = None
        self._tried, self._fault = self.labelling.fitted.revision, ""
        self._curve: dict[str, Any] = {"points": [], "verdict": ""}
        self._packed: tuple[Labelling, bytes] | None = None
        self._describing, self._packing = threading.Lock(), threading.Lock()
        self._news, self._is_stopped = threading.Event(), False
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def __enter__(self) -> "Follower":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_stopped = True
        self.wake()
        self._thread.join()

    def wake(self) -> None:
        self._news.set()

    def status(self, seen: str = "") -> dict[str, Any] | None:
        """The page's `Labelling`, or None if it is still the one that the page has `seen`."""
        with self._describing:
            state, tried, labelling = self.project.state(), self._tried, self.labelling
            live = {
                "learned": labelling.fitted.revision,
                "isLearning": state.revision > tried,
                "fault": self._fault,
                "curve": self._curve,
                "encoderOffer": _ENCODER_OFFER * self._may_offer_encoder(state),
            }
            if self._described != (state.revision, live):
                self._serial, self._described = self._serial + 1, (state.revision, live)
            serial = self._serial
        if seen == f"{self._start}-{serial}":
            return None
        return labelling.contents(state) | {"live": live | {"start": self._start, "serial": serial}}

    def contents(self) -> bytes:
        """As gzipped JSON. It is made only when a view asks, as labelling does not need it."""
        with self._packing:
            labelling = self.labelling
            if not (self._packed and self._packed[0] is labelling):
                self._packed = (
                    labelling,
                    packed(page_contents(labelling.fitted, self.project.id), 1),
                )
            return self._packed[1]

    def _may_offer_encoder(self, state: State) -> bool:
        has_text = self.project.dataset.hyperedge_attributes.text is not None
        has_none = encoder_name(self.project.decisions(), state) == NO_ENCODER
        return has_text and has_none and "encoder" not in state.options

    @staticmethod
    def _refitted(project: Project) -> Labelling:
        project.refit()
        assert project.latest
        return Labelling(project.latest, project.id)

    def _follow(self) -> None:
        charted = None
        while not self._is_stopped:
            self._news.clear()
            revision, fitted = self._tried, self.labelling.fitted
            try:
                if (revision := self.project.revision) > self._tried:
                    self.labelling, self._fault = self._refitted(self.project), ""
                elif charted is not fitted:  # only in a pause, as it may take a few refits
                    points, verdict = self.project._curve(charted := fitted)
                    self._curve = {"points": [own._asdict() for own in points], "verdict": verdict}
            except Exception as error:  # the labels must go on being stored
                if not isinstance(error, InputError | OSError):
                    traceback.print_exc()
                self._fault = f"{str(error).rstrip('.') or type(error).__name__}."
            self._tried = max(revision, self.labelling.fitted.revision)
            if self.labelling.fitted is fitted:
                self._news.wait(LOOK_EVERY)
