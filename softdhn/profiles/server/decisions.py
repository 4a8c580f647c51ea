"""The decisions that the page can send, and the log as it lists it."""

from datetime import UTC, datetime, timedelta
from time import time_ns
from typing import Any, Literal

from pydantic import BaseModel, Field

from softdhn.profiles.decisions.answers import Answer
from softdhn.profiles.decisions.history import can_undo, in_words
from softdhn.profiles.decisions.log import Decision
from softdhn.profiles.decisions.names import topic_names
from softdhn.profiles.decisions.state import State
from softdhn.profiles.project.project import Project

SOURCE = "softdhn label"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LATEST_TIME = 10**14  # milliseconds, well within what a datetime holds


class Sent(BaseModel):
    """By its `key`, a decision that is sent again is stored once."""

    key: str = Field(min_length=1, max_length=100)

    def make(self, project: Project) -> Decision:
        raise NotImplementedError

    @property
    def _signed(self) -> dict[str, Any]:
        return {"source": SOURCE, "key": self.key}


class PageAnswer(Sent):
    """`time` is when it was given, in milliseconds, and `seen` the page's revision then."""

    action: Literal["label", "take back", "skip"]
    id: str
    title: str = ""
    topic: str = ""
    time: int = Field(default_factory=lambda: time_ns() // 10**6, ge=0, le=LATEST_TIME)
    seen: int | None = Field(None, ge=0)
    is_undone: bool = Field(False, alias="isUndone")

    def make(self, project: Project) -> Decision:
        time = (EPOCH + timedelta(milliseconds=self.time)).isoformat(timespec="milliseconds")
        name = f"{self.id}\n{self.title}" if self.title else self.id
        if self.is_undone:
            undo = Answer(None, name, "undo", time=time)
            return project._answer(undo, SOURCE, f"{self.key} undone")
        topics = tuple(topic_names(self.topic)) if self.action == "label" else ()
        answer = Answer(None, name, self.action, topics, time=time, seen=self.seen)
        return project._answer(answer, SOURCE, self.key)


class Rename(Sent):
    """A topic's editor, which may have changed its description too, or only that."""

    topic: str
    into: str
    description: str | None = None

    def make(self, project: Project) -> Decision:
        is_still_its_name = project.state().meant(self.topic) == self.topic
        if self.into == self.topic and is_still_its_name and self.description is not None:
            return project.describe(self.topic, self.description, **self._signed)
        return project.rename(self.topic, self.into, description=self.description, **self._signed)


class Merge(Sent):
    topic: str
    into: str

    def make(self, project: Project) -> Decision:
        return project.merge(self.topic, self.into, **self._signed)


class Describe(Sent):
    topics: dict[str, str] = Field(min_length=1)
    with_encoder: bool = Field(False, alias="withEncoder")

    def make(self, project: Project) -> Decision:
        return project.describe(self.topics, with_encoder=self.with_encoder, **self._signed)


class Undo(Sent):
    number: int

    def make(self, project: Project) -> Decision:
        return project.undo(self.number, **self._signed)


class Join(Sent):
    people: tuple[str, str]

    def make(self, project: Project) -> Decision:
        return project.join(*self.people, **self._signed)


class KeepApart(Join):
    def make(self, project: Project) -> Decision:
        return project.keep_apart(*self.people, **self._signed)


class Part(Sent):
    person: str
    papers: list[str]

    def make(self, project: Project) -> Decision:
        return project.part(self.person, self.papers, **self._signed)


class JoinInstitutions(Sent):
    institution: str
    into: str

    def make(self, project: Project) -> Decision:
        return project.join_institutions([self.institution, self.into], **self._signed)


class PartInstitution(Sent):
    spelling: str

    def make(self, project: Project) -> Decision:
        return project.part_institutions(self.spelling, **self._signed)


KINDS: dict[str, type[Sent]] = {
    "answer": PageAnswer,
    "rename": Rename,
    "merge": Merge,
    "describe": Describe,
    "undo": Undo,
    "join": Join,
    "apart": KeepApart,
    "part": Part,
    "join-institutions": JoinInstitutions,
    "part-institution": PartInstitution,
}


def listed(decision: Decision, state: State) -> dict[str, Any]:
    """As the page's `Decision`."""
    paper = state.papers.get(decision.number)
    return {
        "number": decision.number,
        "time": decision.time,
        "source": decision.source,
        "what": in_words(decision, state),
        "title": (paper.title or paper.id) if paper else "",
        "isUndone": decision.number in state.undone,
        "isIdle": decision.number in state.idle,
        "canUndo": can_undo(decision, state),
    }
