"""Telling a table's new rows from those that were applied before, so that an old command, or a
copy of an old file, undoes nothing."""

from collections import defaultdict
from collections.abc import Sequence

from softdhn.bibliography.topics import TopicRow
from softdhn.profiles.decisions.answers import Answer, name_of
from softdhn.profiles.decisions.log import Decision
from softdhn.profiles.decisions.state import Place, State

# A table that repeats this share of an earlier one, or this many of its rows, is a copy of it.
# One that repeats fewer is a correction that happens to go back to an earlier topic.
COPIED_SHARE, COPIED_ROWS = 0.75, 10


class Said:
    """All that one source has answered. `last` has its last word, by the paper."""

    def __init__(self) -> None:
        self.last: dict[Place | None, Answer] = {}
        self.last_by_name: dict[str, Answer] = {}
        self._ever: set[object] = set()

    def add(self, answer: Answer) -> None:
        self.last[answer.place] = self.last_by_name[answer.name] = answer
        self._ever |= {(answer.place, answer.content), ((answer.name,), answer.content)}

    def places_of(self, row: TopicRow) -> Sequence[Place]:
        """A row that was matched once keeps its paper, also while that is out of the export or has
        another number. With no title beside it, a number may be meant for the new export."""
        earlier = self.last_by_name.get(name := name_of(row))
        if not (earlier and earlier.place) or earlier.place in row.hyperedges:
            return row.hyperedges
        return [earlier.place] if "\n" in name or not row.hyperedges else row.hyperedges

    def has_said(self, answer: Answer) -> bool:
        return not self._ever.isdisjoint(
            [(answer.place, answer.content), ((answer.name,), answer.content)]
        )

    def is_unchanged(self, answer: Answer) -> bool:
        """A row that named another paper then, as a row's number may, must not label this one."""
        named = self.last_by_name.get(answer.name)
        same = named if named and named.place != answer.place else self.last.get(answer.place)
        return any(
            each and each.content == answer.content for each in (same, self.last.get(answer.place))
        )

    def knows(self, answer: Answer) -> bool:
        return answer.place in self.last or answer.name in self.last_by_name


def said_by_source(decisions: Sequence[Decision], state: State) -> dict[str, Said]:
    """What was undone counts too, or the same command would do it again."""
    found: dict[str, Said] = defaultdict(Said)
    for decision in decisions:
        if "written" in decision.details:
            found[decision.source].add(Answer.behind(decision, state))
    return found


def new_answers(
    answers: list[Answer], source: str, said: dict[str, Said], state: State
) -> list[Answer]:
    own = said.get(source, Said())
    originals = [each for each in said.values() if each is not own and _is_copy(answers, each)]

    def is_new(answer: Answer) -> bool:
        if answer.time:
            return not answer.stored_as(state)
        if own.knows(answer):
            return not own.is_unchanged(answer)
        return not any(each.has_said(answer) for each in originals)

    return list(filter(is_new, answers))


def _is_copy(answers: list[Answer], earlier: Said) -> bool:
    return sum(map(earlier.has_said, answers)) >= min(COPIED_SHARE * len(earlier.last), COPIED_ROWS)
