"""Reading the decisions of format 1. Nothing here concerns a log that was begun in format 2.

The log is append-only, so old rows are never rewritten. They differ in three ways:

- They have no `ids`. A name means the topic that last took it.
- A renaming was undone by a renaming back, which lists the first under `undoes`. Both are applied.
- A list of `--names` holds all the names that stood then, and not only those of the file.

project/migration.py takes over folders from before there was a log.
"""

from collections.abc import Sequence

from softdhn.bibliography.topics import topic_key
from softdhn.profiles.decisions.log import Decision
from softdhn.profiles.decisions.topic_ids import TopicId, names_in, topic_ids


class Format1Ids:
    """Works out the topics' ids of decisions that have none. It must be given each, in order."""

    def __init__(self) -> None:
        self._by_name: dict[str, TopicId] = {}

    def read(self, decision: Decision) -> list[TopicId]:
        keys = list(map(topic_key, names_in(decision)))
        ids = topic_ids(decision, list(map(self._by_name.get, keys)))
        self._by_name |= zip(keys, ids, strict=True)
        if decision.kind in ("rename", "merge"):
            for name in decision.details["topics"]:
                self._by_name.pop(topic_key(name), None)
            self._by_name[topic_key(decision.details["into"])] = ids[-1]
        return ids


def without_renamings_back(decisions: Sequence[Decision]) -> list[Decision]:
    """The decisions whose `undoes` mean that others are to be left out."""
    return [decision for decision in decisions if decision.kind == "undo"]


def lists_every_name(decision: Decision) -> bool:
    """Whether a list of `--names` replaces all the named topics."""
    return "ids" not in decision.details
