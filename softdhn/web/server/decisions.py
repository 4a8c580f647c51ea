"""The decisions that the page can send, and the log as it lists it."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from softdhn.profiles.decisions.history import can_undo, in_words
from softdhn.profiles.decisions.log import Decision
from softdhn.profiles.decisions.state import State
from softdhn.profiles.project import Project

SOURCE = "softdhn label"


class Sent(BaseModel):
    """By its `key`, a decision that is sent again is stored once."""

    key: str = Field(min_length=1, max_length=100)

    def make(self, project: Project) -> Decision:
        raise NotImplementedError

    @property
    def _signed(self) -> dict[str, Any]:
        return {"source": SOURCE, "key": self.key}


class Answer(Sent):
    action: Literal["label", "take back", "skip"]
    id: str
    title: str = ""
    topic: str = ""

    def make(self, project: Project) -> Decision:
        if self.action == "label":
            return project.label(self.id, self.topic, title=self.title, **self._signed)
        decide = project.skip if self.action == "skip" else project.take_back
        return decide(self.id, title=self.title, **self._signed)


class Rename(Sent):
    topic: str
    into: str

    def make(self, project: Project) -> Decision:
        return project.rename(self.topic, self.into, **self._signed)


class Merge(Rename):
    def make(self, project: Project) -> Decision:
        return project.merge(self.topic, self.into, **self._signed)


class Describe(Sent):
    """A whole list of names, as from `--names`, asks for the default encoder."""

    topics: dict[str, str] = Field(min_length=1)
    with_encoder: bool = Field(False, alias="withEncoder")

    def make(self, project: Project) -> Decision:
        if self.with_encoder:
            return project.set_names(project.state().names | self.topics, **self._signed)
        return project.describe(self.topics, **self._signed)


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
    "answer": Answer,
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
        "what": in_words(decision),
        "title": (paper.title or paper.id) if paper else "",
        "isUndone": decision.number in state.undone,
        "canUndo": can_undo(decision, state),
    }
