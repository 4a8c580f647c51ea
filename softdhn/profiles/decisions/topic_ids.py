"""Topics that keep their identity through renaming and merging.

A decision refers to a topic by its `TopicId`. Its name would not do: undoing a renaming or a merger
gives that name to another topic, or to none.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from softdhn.bibliography.topics import topic_key
from softdhn.profiles.decisions.log import Decision

EXPORT = 0  # in place of a decision's number, for a topic that the export brought


class TopicId(NamedTuple):
    """The number of the decision that first named a topic, and that name."""

    decision: int
    name: str


@dataclass(eq=False)
class Topic:
    """A topic with the name that it has now."""

    id: TopicId
    name: str
    merged_into: "Topic | None" = None

    @property
    def current(self) -> "Topic":
        """The topic that has its papers: itself, unless it was merged."""
        topic = self
        while topic.merged_into:
            topic = topic.merged_into
        return topic


class TopicRegistry:
    """Every topic that was ever named, in use or not. No two unmerged ones share a name."""

    def __init__(self) -> None:
        self._by_id: dict[TopicId, Topic] = {}
        self._by_name: dict[str, Topic] = {}
        self._by_first_use: dict[str, Topic] = {}

    def called(self, name: str) -> Topic | None:
        """The topic that has this name now."""
        return self._by_name.get(topic_key(name))

    def first_called(self, name: str) -> Topic | None:
        """The first topic that ever had this name."""
        return self._by_first_use.get(topic_key(name))

    def with_id(self, id: TopicId) -> Topic:
        """The topic of an id. An id that is new means the topic of its name, or else a new one."""
        if id not in self._by_id:
            known = self.first_called(id.name) if id.decision == EXPORT else self.called(id.name)
            self._by_id[id] = known or self._register(Topic(id, id.name))
        return self._by_id[id]

    def rename(self, topic: Topic, name: str) -> None:
        """Gives a topic a name. Another topic that has the name is merged into this one."""
        holder = self.called(name)
        if holder and holder is not topic:
            self.merge(holder, topic)
        del self._by_name[topic_key(topic.name)]
        topic.name = name
        self._register(topic)

    def merge(self, topic: Topic, into: Topic) -> None:
        del self._by_name[topic_key(topic.name)]
        topic.merged_into = into

    def current_names(self) -> dict[TopicId, str]:
        return {id: topic.current.name for id, topic in self._by_id.items()}

    def former_names(self) -> dict[str, Topic]:
        """The `topic_key` of each name that its first holder has given up, with that holder."""
        first_holders = self._by_first_use.items()
        return {key: topic for key, topic in first_holders if key != topic_key(topic.current.name)}

    def _register(self, topic: Topic) -> Topic:
        self._by_name[topic_key(topic.name)] = topic
        self._by_first_use.setdefault(topic_key(topic.name), topic)
        return topic


def topic_ids(decision: Decision, stored: Sequence[Sequence | None]) -> list[TopicId]:
    """The ids of the topics that a decision names. In `stored`, None is one that it introduces."""
    return [
        TopicId(*id) if id else TopicId(decision.number, name)
        for name, id in zip(names_in(decision), stored, strict=True)
    ]


def names_in(decision: Decision) -> Sequence[str]:
    """The names of the topics in a decision, in the order of its `ids`."""
    details = decision.details
    if decision.kind in ("names", "describe"):
        return list(details["names"])
    if decision.kind == "merge":
        return [*details["topics"], details["into"]]
    return details.get("topics", ())
