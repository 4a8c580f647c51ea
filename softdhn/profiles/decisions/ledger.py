"""A decision log, read against one export."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from softdhn.data.dataset import Dataset
from softdhn.profiles.decisions.corrections import (
    CorrectedExport,
    CorrectedPeople,
    require_usable_topics,
)
from softdhn.profiles.decisions.log import Decision, DecisionLog, Draft
from softdhn.profiles.decisions.papers import PaperIndex
from softdhn.profiles.decisions.state import Replay, State

_MAY_MOVE_NAMES = ("rename", "merge", "undo")


class ExportInfo(NamedTuple):
    """What the log says of an export: its checksum, its name and the importer's notes."""

    version: str
    name: str
    notes: list[str]

    @classmethod
    def from_index(cls, index: PaperIndex) -> "ExportInfo":
        return cls(index.export, index.dataset.name, index.dataset.notes)


def current_export(decisions: Sequence[Decision]) -> ExportInfo | None:
    """The export that is in use. A log that no run has finished with has none."""
    for decision in reversed(decisions):
        if decision.kind == "export":
            return ExportInfo(*(decision.details[key] for key in ExportInfo._fields))
    return None


class Ledger:
    """Keeps the state of a log up to date, and checks each new decision against it.

    Thread-safe. It also sees what other processes append.

    Attributes:
        index: The papers of the export. It is replaced when the project gets a new one.
    """

    def __init__(self, log: DecisionLog, index: PaperIndex) -> None:
        self.log = log
        self.index = index
        self._replay: Replay | None = None
        self._earlier_replay: Replay | None = None
        self._corrected = CorrectedExport(CorrectedPeople(index, []), [])

    @property
    def revision(self) -> int:
        """The number of the last decision."""
        return len(self.log.decisions())

    @property
    def dataset(self) -> Dataset:
        """The export with its people and institutions corrected, and without the user's labels."""
        return self.corrected(self.state()).dataset

    def state(self) -> State:
        """What the decisions add up to now."""
        with self.log.lock:
            decisions = self.log.decisions()
            replay = self._replay
            self._replay = None  # an interrupt must not leave one that is half advanced
            if not (replay and replay.index is self.index and replay.can_advance(decisions)):
                replay = Replay(decisions, self.index)
            elif replay.decisions is not decisions:
                replay.advance(decisions)
            self._replay = replay
            return replay.state

    def state_at(self, revision: int | None) -> State:
        """What the first so many decisions add up to; all of them for None."""
        with self.log.lock:
            decisions = self.log.decisions()
            if revision is None or revision >= len(decisions):
                return self.state()
            replay = self._earlier_replay
            if not (replay and replay.index is self.index and replay.state.revision == revision):
                replay = self._earlier_replay = Replay(decisions[:revision], self.index)
            return replay.state

    def state_as_seen(self, revision: int | None) -> State:
        """A state in which the topics' names mean what they meant at `revision`."""
        with self.log.lock:
            later = self.log.decisions()[revision:]
            have_moved = any(each.kind in _MAY_MOVE_NAMES for each in later)
            return self.state_at(revision if have_moved else None)

    def corrected(self, state: State) -> CorrectedExport:
        """The export as corrected in `state`. It is one object until either of them changes."""
        on_people = [each for each in state.corrections if each.kind == "people"]
        on_institutions = [each for each in state.corrections if each.kind == "institutions"]
        with self.log.lock:
            last = self._corrected
            people = last.people
            if people.index is not self.index or people.decisions != on_people:
                people = CorrectedPeople(self.index, on_people)
            if people is not last.people or last.on_institutions != on_institutions:
                self._corrected = CorrectedExport(people, on_institutions)
            return self._corrected

    def decide(
        self, action: Callable[["Ledger"], Draft | Decision], source: str, key: str | None
    ) -> Decision:
        """Stores one decision. It is on disk when this returns.

        Args:
            action: Checks the decision and drafts it, while nobody else can write. It may find
                that the decision is stored already, and return that.
            key: If an earlier decision has it, that one is returned and nothing is stored.
        """
        with self.log.transaction():
            for decision in self.log.decisions() if key else ():
                if decision.key == key:
                    return decision
            draft = action(self)
            if isinstance(draft, Decision):
                return draft
            self.append([draft], source, key)
            return self.log.decisions()[-1]

    def append(
        self, drafts: Iterable[Draft], source: str, key: str | None = None, batch: int = 0
    ) -> None:
        """Stores decisions, unless they would leave topics that the dataset cannot take."""
        with self.log.transaction():
            self.log.append(drafts, source, key, batch)
            require_usable_topics(self.index.dataset, self.state())

    def adopt_export(self, source: str) -> None:
        """Logs that this ledger's export is now the project's.

        What the export adds to each logged paper is kept. So a DOI that a paper gains protects its
        label from then on.
        """
        state = self.state()
        numbers_by_hyperedge = defaultdict(list)
        for number, paper in state.refs.items():
            if isinstance(paper, str) and state.papers[number].export != self.index.export:
                numbers_by_hyperedge[paper].append(number)
        followed: list[dict[str, Any]] = []
        for hyperedge, numbers in numbers_by_hyperedge.items():
            updated = state.papers[numbers[-1]].updated_by(self.index.paper(hyperedge))
            followed.append({"decisions": numbers, "paper": updated.to_json()})
        details = ExportInfo.from_index(self.index)._asdict() | {"followed": followed}
        self.log.append([Draft("export", details)], source)
