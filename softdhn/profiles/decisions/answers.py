"""What a table or the labelling page says of a paper, and whether it was said before.

Each answer counts once, so that an old command or a copy of an old file undoes nothing.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from softdhn.bibliography.topics import TopicRow, topic_key
from softdhn.profiles.decisions.log import Decision, Draft
from softdhn.profiles.decisions.papers import PaperIndex
from softdhn.profiles.decisions.state import PaperRef, State
from softdhn.profiles.decisions.user_files import TopicTable

# A table that repeats this share of an earlier one, or this many of its rows, is a copy of it.
# One that repeats fewer is a correction that happens to go back to an earlier topic.
COPIED_SHARE = 0.75
COPIED_ROWS = 10


class Answer(NamedTuple):
    """What a table or the page says of one paper.

    An answer from the page may arrive late, and more than once. Its paper and its `time` identify
    it. One of the kind "undo" withdraws the answer that has the same two.

    Attributes:
        paper: None if its row fits no paper.
        name: How the row names the paper: an id, and perhaps a title on a second line. That stays
            the same when the export changes.
        kind: "label", "take back", "skip", "undo" or "blank".
        row: Its number in the table.
        time: When it was given, if that was in the page.
        seen: The last decision that the user could know of, if that is known.
    """

    paper: PaperRef | None
    name: str
    kind: str
    topics: tuple[str, ...] = ()
    row: int = 0
    time: str = ""
    seen: int | None = None

    @classmethod
    def from_decision(cls, decision: Decision, state: State) -> "Answer":
        """The answer as it was written, for a decision that came from a table or the page."""
        name, topics, row, time = decision.details["written"]
        paper = state.refs[decision.number]
        return cls(paper, name, decision.kind, tuple(topics), row, in_utc(time))

    @property
    def written_id(self) -> str:
        return self.name.partition("\n")[0]

    @property
    def content(self) -> tuple[str, frozenset[str], str]:
        """What two answers on one paper share if they are the same answer."""
        return self.kind, frozenset(map(topic_key, self.topics)), self.time

    def stored_as(self, state: State) -> Decision | None:
        """For an answer from the page: the decision that it is already, or that withdrew it."""
        for decision in self._simultaneous_decisions(state):
            if decision.kind == "undo":
                return decision
            if Answer.from_decision(decision, state).content == self.content:
                return decision
        return None

    def draft(self, state: State, index: PaperIndex, seen_state: State | None = None) -> Draft:
        """The decision for this answer. `seen_state` says what its topics' names meant then."""
        assert self.paper is not None
        paper = state.paper_to_log(self.paper, index)
        details: dict[str, Any] = {"written": [self.name, self.topics, self.row, self.time]}
        if self.kind == "undo":
            numbers = [decision.number for decision in self._simultaneous_decisions(state)]
            details["undoes"] = [number for number in numbers if number not in state.undone]
            return Draft("undo", details, paper)

        seen_state = seen_state or state
        # The page lists the topics, so there a name that is not listed is meant to be new.
        saw_the_list = self.time and self.seen is not None
        ids = list(map(seen_state.id_of if saw_the_list else seen_state.meant_id, self.topics))
        details["topics"] = [
            state.names_by_id[id] if id else state.spelling(topic)
            for topic, id in zip(self.topics, ids, strict=True)
        ]
        details["ids"] = ids
        details["replaced"] = state.topics_of(self.paper)
        if later := self._later_decisions(state):
            details["yields_to"] = later
        return Draft(self.kind, details, paper)

    def _timed_decisions(self, state: State) -> Sequence[Decision]:
        """The decisions to compare times with. An answer from a table has no time, and so none."""
        return state.decisions_on.get(self.paper, ()) if self.paper and self.time else ()

    def _simultaneous_decisions(self, state: State) -> list[Decision]:
        return [
            decision
            for decision in self._timed_decisions(state)
            if "written" in decision.details and given_at(decision) == self.time
        ]

    def _later_decisions(self, state: State) -> list[int]:
        """A decision that the user had seen is earlier, whatever two computers' clocks say."""
        return [
            decision.number
            for decision in self._timed_decisions(state)
            if decision.kind in ("label", "take back")
            and decision.number > (self.seen or 0)
            and given_at(decision) > self.time
        ]


def given_at(decision: Decision) -> str:
    """When a decision was given in the page, or else when it was stored."""
    written = decision.details.get("written")
    in_page = in_utc(written[-1]) if written else ""
    return in_page or in_utc(decision.time)


def in_utc(time: str) -> str:
    """A time in the one spelling that sorts by time. Text that is no time gives a blank."""
    try:
        parsed = datetime.fromisoformat(time)
        parsed = parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return ""
    return parsed.isoformat(timespec="milliseconds")


def read_answers(
    table: TopicTable, rows: Iterable[tuple[TopicRow, Sequence[PaperRef]]], project_id: str = ""
) -> list[Answer]:
    """A table's answers. A paper that is in several rows gets the topics of them all.

    Args:
        rows: Each with the papers that it fits.
        project_id: A row's `revision` counts only if the row was saved for this project.
    """
    actions = table.cells("action")
    times = table.cells("answered")
    projects = table.cells("project")
    revisions = table.cells("revision")
    answers: dict[object, Answer] = {}
    for row, papers in rows:
        time = in_utc(times.get(row.number, ""))
        kind = _kind(row, actions.get(row.number, "").lower(), time)
        revision = revisions.get(row.number, "")
        is_ours = projects.get(row.number) == project_id
        seen = int(revision) if is_ours and revision.isdecimal() else None
        name = _name(row)
        for paper in [*papers] if papers else [None]:
            answer = Answer(paper, name, kind, row.topics, row.number, time, seen)
            subject = paper or (name,)  # a tuple, so that no name is taken for a paper
            key = (subject, time)
            before = answers.get(key)
            if before and before.topics:
                answer = before._replace(topics=(*before.topics, *answer.topics))
            answers[key] = answer
    # Answers from the page count in the order in which they were given, however the file is sorted.
    return sorted(answers.values(), key=lambda answer: (not answer.time, answer.time))


def _kind(row: TopicRow, action: str, time: str) -> str:
    if row.topics:
        return "label"
    if action in ("take back", "skip") or (action == "undo" and time):
        return action
    return "blank"


def _name(row: TopicRow) -> str:
    """The `name` of a row's answer, in the form that the log stores."""
    return f"{row.name}\n{row.title}" if row.title not in ("", row.name) else row.name


class SourceHistory:
    """All that one file, or the page, has ever answered.

    Attributes:
        last: Its last answer on each paper.
    """

    def __init__(self) -> None:
        self.last: dict[PaperRef | None, Answer] = {}
        self._last_by_name: dict[str, Answer] = {}
        self._ever_said: set[object] = set()

    def add(self, answer: Answer) -> None:
        self.last[answer.paper] = answer
        self._last_by_name[answer.name] = answer
        self._ever_said.update(_identities(answer))

    def papers_of(self, row: TopicRow) -> Sequence[PaperRef]:
        """The papers that a row of this source means.

        A row that was matched once keeps its paper, also while that is out of the export or has
        another number. But a number with no title beside it may be meant for the new export.
        """
        name = _name(row)
        earlier = self._last_by_name.get(name)
        if not (earlier and earlier.paper) or earlier.paper in row.hyperedges:
            return row.hyperedges
        has_title = name != row.name
        return [earlier.paper] if has_title or not row.hyperedges else row.hyperedges

    def has_said(self, answer: Answer) -> bool:
        return not self._ever_said.isdisjoint(_identities(answer))

    def has_answered(self, answer: Answer) -> bool:
        """Whether it has said anything of that paper, or under that name."""
        return answer.paper in self.last or answer.name in self._last_by_name

    def is_unchanged(self, answer: Answer) -> bool:
        """Whether the answer is this source's last on its paper.

        A row number may come to mean another paper in a new export. Such a row is unchanged too,
        so that it does not label that other paper.
        """
        earlier = [self.last.get(answer.paper)]
        named = self._last_by_name.get(answer.name)
        if named and named.paper != answer.paper:
            earlier.append(named)
        return any(each and each.content == answer.content for each in earlier)

    def is_copied_by(self, answers: list[Answer]) -> bool:
        repeated = sum(map(self.has_said, answers))
        return repeated >= min(COPIED_SHARE * len(self.last), COPIED_ROWS)


def _identities(answer: Answer) -> list[object]:
    return [(answer.paper, answer.content), ((answer.name,), answer.content)]


def source_histories(decisions: Sequence[Decision], state: State) -> dict[str, SourceHistory]:
    """Each source's history. Undone answers count too, or an old command would redo them."""
    histories: dict[str, SourceHistory] = defaultdict(SourceHistory)
    for decision in decisions:
        if "written" in decision.details:
            histories[decision.source].add(Answer.from_decision(decision, state))
    return histories


def new_answers(
    answers: list[Answer], source: str, histories: dict[str, SourceHistory], state: State
) -> list[Answer]:
    """Those of a source's answers that were not applied before, from it or from its original."""
    own = histories.get(source, SourceHistory())
    others = [history for history in histories.values() if history is not own]
    originals = [history for history in others if history.is_copied_by(answers)]

    def is_new(answer: Answer) -> bool:
        if answer.time:
            return not answer.stored_as(state)
        if own.has_answered(answer):
            return not own.is_unchanged(answer)
        return not any(original.has_said(answer) for original in originals)

    return list(filter(is_new, answers))
