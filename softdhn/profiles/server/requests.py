"""The decisions that the live page can send."""

from datetime import UTC, datetime, timedelta
from functools import partial
from time import time_ns
from typing import Any, Literal

from pydantic import BaseModel, Field

from softdhn.profiles.decisions import actions
from softdhn.profiles.decisions.answers import Answer
from softdhn.profiles.decisions.log import Decision
from softdhn.profiles.decisions.names import topic_names
from softdhn.profiles.project.project import Project

SOURCE = "softdhn label"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LATEST_TIME = 10**14  # milliseconds, well within what a datetime holds


class DecisionRequest(BaseModel):
    """The body of a request. By its `key`, a decision that is sent again is stored once."""

    key: str = Field(min_length=1, max_length=100)

    def decide(self, project: Project) -> Decision:
        raise NotImplementedError

    @property
    def _origin(self) -> dict[str, Any]:
        return {"source": SOURCE, "key": self.key}


class AnswerRequest(DecisionRequest):
    """`time` is when it was given, in milliseconds, and `seen` is the page's revision then."""

    action: Literal["label", "take back", "skip"]
    id: str
    title: str = ""
    topic: str = ""
    time: int = Field(default_factory=lambda: time_ns() // 10**6, ge=0, le=LATEST_TIME)
    seen: int | None = Field(None, ge=0)
    is_undone: bool = Field(False, alias="isUndone")

    def decide(self, project: Project) -> Decision:
        is_suggested = project.model.is_suggested
        action = partial(actions.answer_from_page, given=self._answer(), is_suggested=is_suggested)
        return project.decide(action, SOURCE, f"{self.key} undone" if self.is_undone else self.key)

    def _answer(self) -> Answer:
        time = (EPOCH + timedelta(milliseconds=self.time)).isoformat(timespec="milliseconds")
        name = f"{self.id}\n{self.title}" if self.title else self.id
        if self.is_undone:
            return Answer(None, name, "undo", time=time)
        topics = tuple(topic_names(self.topic)) if self.action == "label" else ()
        return Answer(None, name, self.action, topics, time=time, seen=self.seen)


class RenameRequest(DecisionRequest):
    """From a topic's editor, which may have changed its description too, or only that."""

    topic: str
    into: str
    description: str | None = None

    def decide(self, project: Project) -> Decision:
        is_still_its_name = project.state().meant_name(self.topic) == self.topic
        if self.into == self.topic and is_still_its_name and self.description is not None:
            return project.describe(self.topic, self.description, **self._origin)
        return project.rename(self.topic, self.into, description=self.description, **self._origin)


class MergeRequest(DecisionRequest):
    topic: str
    into: str

    def decide(self, project: Project) -> Decision:
        return project.merge(self.topic, self.into, **self._origin)


class DescribeRequest(DecisionRequest):
    topics: dict[str, str] = Field(min_length=1)
    with_encoder: bool = Field(False, alias="withEncoder")

    def decide(self, project: Project) -> Decision:
        return project.describe(self.topics, with_encoder=self.with_encoder, **self._origin)


class UndoRequest(DecisionRequest):
    number: int

    def decide(self, project: Project) -> Decision:
        return project.undo(self.number, **self._origin)


class JoinRequest(DecisionRequest):
    people: tuple[str, str]

    def decide(self, project: Project) -> Decision:
        return project.join(*self.people, **self._origin)


class KeepApartRequest(DecisionRequest):
    people: tuple[str, str]

    def decide(self, project: Project) -> Decision:
        return project.keep_apart(*self.people, **self._origin)


class PartRequest(DecisionRequest):
    person: str
    papers: list[str]

    def decide(self, project: Project) -> Decision:
        return project.part(self.person, self.papers, **self._origin)


class JoinInstitutionsRequest(DecisionRequest):
    institution: str
    into: str

    def decide(self, project: Project) -> Decision:
        return project.join_institutions([self.institution, self.into], **self._origin)


class PartInstitutionRequest(DecisionRequest):
    spelling: str

    def decide(self, project: Project) -> Decision:
        return project.part_institutions(self.spelling, **self._origin)


# By the last part of the route.
DECISION_REQUESTS: dict[str, type[DecisionRequest]] = {
    "answer": AnswerRequest,
    "rename": RenameRequest,
    "merge": MergeRequest,
    "describe": DescribeRequest,
    "undo": UndoRequest,
    "join": JoinRequest,
    "apart": KeepApartRequest,
    "part": PartRequest,
    "join-institutions": JoinInstitutionsRequest,
    "part-institution": PartInstitutionRequest,
}
