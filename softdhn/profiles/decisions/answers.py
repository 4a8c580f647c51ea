"""What a table's row, or the labelling page, says of a paper."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from softdhn.bibliography.topics import TopicRow, topic_key
from softdhn.profiles.decisions.following import PaperIndex
from softdhn.profiles.decisions.given import GivenTable
from softdhn.profiles.decisions.log import Decision, Draft
from softdhn.profiles.decisions.state import Place, State

ACTIONS = ("take back", "skip", "undo")  # of the column `action`, for a row with no topic


class Answer(NamedTuple):
    """What a table or the page says of one paper.

    An answer from the page may arrive late, and by several ways. Its paper and its `time` tell it
    from every other, and one of the kind "undo" withdraws the answer with the same two.

    Attributes:
        place: None if its row fits no paper.
        name: How the row names the paper, which stays the same when the export changes.
        kind: That of the decision, or "blank".
        time: When it was given, if that was in the page.
        seen: The last decision that its giver could know of, if that is known.
    """

    place: Place | None
    name: str
    kind: str
    topics: tuple[str, ...] = ()
    row: int = 0
    time: str = ""
    seen: int | None = None

    @classmethod
    def behind(cls, decision: Decision, state: State) -> "Answer":
        """As it was written, for a decision that came from a table or the page."""
        name, topics, row, time = decision.details["written"]
        place = state.places[decision.number]
        return cls(place, name, decision.kind, tuple(topics), row, in_utc(time))

    @property
    def content(self) -> tuple[str, frozenset[str], str]:
        return self.kind, frozenset(map(topic_key, self.topics)), self.time

    def stored_as(self, state: State) -> Decision | None:
        """For one from the page: the decision that it already is, or the one that withdrew it."""
        for decision in self._given_at_the_same_time(state):
            if decision.kind == "undo" or Answer.behind(decision, state).content == self.content:
                return decision
        return None

    def draft(self, state: State, index: PaperIndex, then: State | None = None) -> Draft:
        """`then` is the state that was `seen`, which says what the topics' names meant."""
        assert self.place is not None
        paper = state.paper_at(self.place, index)
        details: dict[str, Any] = {"written": [self.name, self.topics, self.row, self.time]}
        if self.kind == "undo":
            given = [each.number for each in self._given_at_the_same_time(state)]
            standing = [number for number in given if number not in state.undone]
            return Draft("undo", details | {"undoes": standing}, paper)

        then = then or state
        # The page lists the topics, so there a name that is not listed is meant to be new.
        is_exact = self.time and self.seen is not None
        ids = list(map(then.id_of if is_exact else then.meant_id, self.topics))
        details["topics"] = [
            state.name_of(id) if id else state.spelled(topic)
            for topic, id in zip(self.topics, ids, strict=True)
        ]
        details |= {"ids": ids, "replaced": state.topics_of(self.place)}
        if later := self._later_decisions(state):
            details["yields_to"] = later
        return Draft(self.kind, details, paper)

    def _about_its_paper(self, state: State) -> list[Decision]:
        """The decisions to compare times with. An answer from a table has no time, and so none."""
        return state.about.get(self.place, []) if self.place and self.time else []

    def _given_at_the_same_time(self, state: State) -> list[Decision]:
        about = self._about_its_paper(state)
        return [each for each in about if "written" in each.details and given_at(each) == self.time]

    def _later_decisions(self, state: State) -> list[int]:
        """One that its giver had seen is earlier, whatever two computers' clocks say."""
        return [
            each.number
            for each in self._about_its_paper(state)
            if each.kind in ("label", "take back")
            and each.number > (self.seen or 0)
            and given_at(each) > self.time
        ]


def given_at(decision: Decision) -> str:
    """When it was given in the page, or else when it was stored."""
    written = decision.details.get("written")
    return (in_utc(written[-1]) if written else "") or in_utc(decision.time)


def in_utc(time: str) -> str:
    """In one spelling, which sorts by time. It is blank for what is no time."""
    try:
        parsed = datetime.fromisoformat(time)
        parsed = parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return ""
    return parsed.isoformat(timespec="milliseconds")


def name_of(row: TopicRow) -> str:
    return f"{row.name}\n{row.title}" if row.title not in ("", row.name) else row.name


def answers_in(
    given: GivenTable, rows: Iterable[tuple[TopicRow, Sequence[Place]]], project: str = ""
) -> list[Answer]:
    """Each row comes with the papers that it fits. A paper gets the topics of all its rows.

    Args:
        project: Its id. A revision means something only in a row that was saved for it.
    """
    actions, times = given.cells("action"), given.cells("answered")
    projects, revisions = given.cells("project"), given.cells("revision")
    found: dict[object, Answer] = {}
    for row, places in rows:
        time = in_utc(times.get(row.number, ""))
        action = actions.get(row.number, "").lower()
        is_action = action in ACTIONS and (time or action != "undo")
        kind = "label" if row.topics else action if is_action else "blank"
        revision = revisions.get(row.number, "") if projects.get(row.number) == project else ""
        seen = int(revision) if revision.isdecimal() else None
        name = name_of(row)
        for place in [*places] if places else [None]:
            answer = Answer(place, name, kind, row.topics, row.number, time, seen)
            key = place or (name,), time
            if (before := found.get(key)) and before.topics:
                answer = before._replace(topics=(*before.topics, *answer.topics))
            found[key] = answer
    # Answers from the page count in the order in which they were given, however the file is sorted.
    return sorted(found.values(), key=lambda answer: (not answer.time, answer.time))
