"""Topics that stay themselves through renaming and merging.

A decision refers to a topic by its `TopicId`, and not by its name, which an undone renaming or
merger would give to another topic or to none.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from softdhn.bibliography.topics import topic_key
from softdhn.profiles.decisions.log import Decision

EXPORT = 0  # in place of a decision's number, for a topic that the export brought


class TopicId(NamedTuple):
    """The decision that first named a topic, and that name."""

    decision: int
    name: str


@dataclass(eq=False)
class Topic:
    id: TopicId
    name: str
    merged_into: "Topic | None" = None

    @property
    def now(self) -> "Topic":
        """The topic that has its papers."""
        topic = self
        while topic.merged_into:
            topic = topic.merged_into
        return topic


class Topics:
    """Every topic that was ever named, in use or not. No two unmerged ones share a name."""

    def __init__(self) -> None:
        self._by_id: dict[TopicId, Topic] = {}
        self._by_name: dict[str, Topic] = {}
        self._by_first_use: dict[str, Topic] = {}

    def called(self, name: str) -> Topic | None:
        return self._by_name.get(topic_key(name))

    def first_called(self, name: str) -> Topic | None:
        return self._by_first_use.get(topic_key(name))

    def with_id(self, id: TopicId) -> Topic:
        """An id that is new here means the topic of that name, or else a new one."""
        if id not in self._by_id:
            known = self.first_called(id.name) if id.decision == EXPORT else self.called(id.name)
            self._by_id[id] = known or self._enter(Topic(id, id.name))
        return self._by_id[id]

    def rename(self, topic: Topic, name: str) -> None:
        """Another topic of that name becomes a part of this one."""
        if (holder := self.called(name)) and holder is not topic:
            self.merge(holder, topic)
        del self._by_name[topic_key(topic.name)]
        topic.name = name
        self._enter(topic)

    def merge(self, topic: Topic, into: Topic) -> None:
        del self._by_name[topic_key(topic.name)]
        topic.merged_into = into

    def renamed(self) -> dict[str, str]:
        """By the `topic_key` of a name that its first holder gave up, what that is called now."""
        now = {key: topic.now.name for key, topic in self._by_first_use.items()}
        return {key: name for key, name in now.items() if key != topic_key(name)}

    def _enter(self, topic: Topic) -> Topic:
        self._by_name[topic_key(topic.name)] = topic
        self._by_first_use.setdefault(topic_key(topic.name), topic)
        return topic


def topic_ids(decisions: Iterable[Decision]) -> Iterator[list[TopicId]]:
    """For each decision, those of the topics that it names.

    A log of format 1 has no `ids`. There, a name means the topic that last took it.
    """
    by_name: dict[str, TopicId] = {}
    for decision in decisions:
        names = _names_in(decision)
        stored = decision.details.get("ids") or [by_name.get(topic_key(name)) for name in names]
        ids = [
            TopicId(*id) if id else TopicId(decision.number, name)
            for name, id in zip(names, stored, strict=True)
        ]
        if "ids" not in decision.details:
            by_name |= zip(map(topic_key, names), ids, strict=True)
            if decision.kind in ("rename", "merge"):
                for name in decision.details["topics"]:
                    by_name.pop(topic_key(name), None)
                by_name[topic_key(decision.details["into"])] = ids[-1]
        yield ids


def _names_in(decision: Decision) -> Sequence[str]:
    """In the order of its `ids`."""
    details = decision.details
    if decision.kind in ("names", "describe"):
        return list(details["names"])
    if decision.kind == "merge":
        return [*details["topics"], details["into"]]
    return details.get("topics", ())
