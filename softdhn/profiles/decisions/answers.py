"""A table's rows as answers, one for each paper."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from softdhn.importers.topic_files import TopicRow
from softdhn.importers.topics import topic_key
from softdhn.profiles.decisions.following import PaperIndex
from softdhn.profiles.decisions.given import GivenTable
from softdhn.profiles.decisions.log import Decision, Draft
from softdhn.profiles.decisions.state import Place, State

ACTIONS = ("take back", "skip")  # of the column `action`, for a row with no topic


class Answer(NamedTuple):
    """What a table says of one paper.

    Attributes:
        place: None if its row fits no paper.
        name: How the row names the paper, which stays the same when the export changes.
        kind: That of the decision, or "blank".
        time: When it was given, if the table says so, as the explorer's does.
    """

    place: Place | None
    name: str
    kind: str
    topics: tuple[str, ...] = ()
    row: int = 0
    time: str = ""

    @classmethod
    def behind(cls, decision: Decision, state: State) -> "Answer":
        """As it was written, for a decision that came from a table."""
        name, topics, row, time = decision.details["written"]
        return cls(state.places[decision.number], name, decision.kind, tuple(topics), row, time)

    @property
    def content(self) -> tuple[str, frozenset[str], str]:
        return self.kind, frozenset(map(topic_key, self.topics)), self.time

    def draft(self, state: State, index: PaperIndex) -> Draft:
        assert self.place is not None
        details: dict[str, Any] = {
            "topics": [state.meant(topic) for topic in self.topics],
            "replaced": state.topics_of(self.place),
            "written": [self.name, self.topics, self.row, self.time],
        }
        return Draft(self.kind, details, state.paper_at(self.place, index))


def name_of(row: TopicRow) -> str:
    return f"{row.name}\n{row.title}" if row.title not in ("", row.name) else row.name


def answers_in(given: GivenTable, rows: Iterable[tuple[TopicRow, Sequence[Place]]]) -> list[Answer]:
    """Each row comes with the papers that it fits. A paper gets the topics of all its rows."""
    actions, times = given.cells("action"), given.cells("answered")
    found: dict[object, Answer] = {}
    for row, places in rows:
        action = actions.get(row.number, "").lower()
        kind = "label" if row.topics else action if action in ACTIONS else "blank"
        name = name_of(row)
        for place in [*places] if places else [None]:
            answer = Answer(place, name, kind, row.topics, row.number, times.get(row.number, ""))
            if (before := found.get(key := place or (name,))) and before.topics:
                answer = before._replace(topics=(*before.topics, *answer.topics))
            found[key] = answer
    return list(found.values())
