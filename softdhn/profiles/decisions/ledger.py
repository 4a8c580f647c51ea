"""Making decisions: each is checked against what stands, and is on disk when its call returns."""

from collections.abc import Callable, Iterable

import pandas as pd

from softdhn.bibliography.topics import OTHER, topic_key
from softdhn.profiles.decisions.answers import Answer
from softdhn.profiles.decisions.following import PaperIndex
from softdhn.profiles.decisions.history import history_table, undoing
from softdhn.profiles.decisions.log import Decision, Draft, Log
from softdhn.profiles.decisions.names import Names, described_names, topic_name, topic_names
from softdhn.profiles.decisions.state import Place, State, replay
from softdhn.profiles.labelled import require_usable_topics
from softdhn.utils.errors import InputError, unknown_name

PYTHON = "Python"
_CHANGING_NAMES = ("rename", "merge", "undo")


class Ledger:
    """The half of a `Project` that takes decisions.

    Each method that takes one returns it. Its `source` is shown in the history. A call with the
    `key` of an earlier one appends nothing, so a write that got no reply can be sent again.
    """

    def __init__(self, log: Log, index: PaperIndex) -> None:
        self._log, self._index = log, index
        self._replayed: tuple[list[Decision], PaperIndex, State] | None = None
        self._earlier: tuple[int, PaperIndex, State] | None = None

    @property
    def revision(self) -> int:
        """The number of the last decision, from whichever process."""
        return len(self._log.decisions())

    def decisions(self, after: int = 0) -> list[Decision]:
        return self._log.decisions()[after:]

    def state(self) -> State:
        """What the decisions add up to now."""
        with self._log.lock:
            decisions, index, last = self._log.decisions(), self._index, self._replayed
            if not (last and last[0] is decisions and last[1] is index):
                self._replayed = last = decisions, index, replay(decisions, index)
            return last[2]

    def history(self) -> pd.DataFrame:
        """Every decision, oldest first. `undo` takes its `number`."""
        with self._log.lock:
            state = self.state()
            return history_table(self.decisions()[: state.revision], state, self._index)

    def label(
        self,
        paper: str,
        topic: str | Iterable[str],
        *,
        title: str | None = None,
        source: str = PYTHON,
        key: str | None = None,
    ) -> Decision:
        """Give a paper, named by its id, DOI or title, one topic or several.

        With its `title` beside its id, it is found even if the rows were numbered anew.
        """
        topics = topic_names(topic)
        return self._about(paper, title, "label", topics, source, key)

    def take_back(
        self, paper: str, *, title: str | None = None, source: str = PYTHON, key: str | None = None
    ) -> Decision:
        """Remove a paper's label. If the export gave it a topic, it has that again."""
        return self._about(paper, title, "take back", [], source, key)

    def skip(
        self, paper: str, *, title: str | None = None, source: str = PYTHON, key: str | None = None
    ) -> Decision:
        """Do not suggest this paper again."""
        return self._about(paper, title, "skip", [], source, key)

    def rename(
        self,
        old: str,
        new: str,
        *,
        description: str | None = None,
        source: str = PYTHON,
        key: str | None = None,
    ) -> Decision:
        """Give a topic another name, and with it perhaps another description."""

        def draft(state: State) -> Draft:
            name, topic = topic_name(new), self._own_topic(state, old)
            if state.has(name) and topic_key(name) != topic_key(topic):
                raise InputError(f"there is a topic {state.spelled(name)!r}; merge the two instead")
            details = {"topics": [topic], "ids": [state.id_of(topic)], "into": name}
            if description is None:
                return Draft("rename", details)
            text = described_names({name: description})[name]
            return Draft("rename", details | {"description": text})

        return self._decide(draft, source, key)

    def merge(
        self,
        topics: str | Iterable[str],
        into: str,
        *,
        source: str = PYTHON,
        key: str | None = None,
    ) -> Decision:
        """All the papers of `topics` get the topic `into`, which may be new, or `Other`."""

        def draft(state: State) -> Draft:
            name = state.spelled(topic_name(into))
            own = [self._own_topic(state, each) for each in topic_names(topics)]
            if not (merged := [each for each in own if each != name]):
                raise InputError(f"{name!r} cannot be merged into itself")
            ids = list(map(state.id_of, [*merged, name]))
            return Draft("merge", {"topics": merged, "into": name, "ids": ids})

        return self._decide(draft, source, key)

    def describe(
        self,
        topic: str | dict[str, str],
        description: str = "",
        *,
        with_encoder: bool = False,
        source: str = PYTHON,
        key: str | None = None,
    ) -> Decision:
        """Name one more topic, or describe one anew. A dict has several, with descriptions.

        Args:
            with_encoder: Ask for the default encoder, as a whole list of names does.
        """
        names = topic if isinstance(topic, dict) else {topic: description}
        more = {"with_encoder": True} if with_encoder else {}
        return self._name("describe", described_names(names), more, source, key)

    def set_names(
        self,
        names: Names,
        *,
        source: str = PYTHON,
        key: str | None = None,
    ) -> Decision:
        """Replace the named topics and their descriptions. No label changes."""
        return self._name("names", described_names(names), {}, source, key)

    def undo(
        self, number: int | None = None, *, source: str = PYTHON, key: str | None = None
    ) -> Decision:
        """Undo that decision, or the last action that stands. Undoing an undo redoes."""
        return self._decide(lambda state: undoing(self.decisions(), state, number), source, key)

    def _answer(self, answer: Answer, source: str, key: str) -> Decision:
        """One from the page, which has yet to be placed. It may have come in a file already."""
        name, _, title = answer.name.partition("\n")

        def draft(state: State) -> Draft | Decision:
            placed = answer._replace(place=self._place_of(name, title, answer.kind, state))
            if stored := placed.stored_as(state):
                return stored
            made = placed.draft(state, self._index, self._state_at(answer.seen))
            if answer.kind != "undo" and self._is_suggested(placed.place):
                made.details["suggested"] = True
            return made

        return self._decide(draft, source, key)

    def _state_at(self, revision: int | None) -> State:
        """One in which the topics' names mean what they did after that decision."""
        with self._log.lock:
            since = self.decisions(revision) if revision is not None else []
            if revision is None or all(each.kind not in _CHANGING_NAMES for each in since):
                return self.state()
            if not (self._earlier and self._earlier[:2] == (revision, self._index)):
                state = replay(self.decisions()[:revision], self._index)
                self._earlier = revision, self._index, state
            return self._earlier[2]

    def _name(
        self, kind: str, names: dict[str, str], more: dict[str, bool], source: str, key: str | None
    ) -> Decision:
        def draft(state: State) -> Draft:
            return Draft(kind, {"names": names, "ids": list(map(state.id_of, names)), **more})

        return self._decide(draft, source, key)

    def _decide(
        self, draft: Callable[[State], Draft | Decision], source: str, key: str | None
    ) -> Decision:
        """`draft` may find that the decision is stored already."""
        self._follow_the_export()
        with self._log.writing():
            if key and (made := [each for each in self.decisions() if each.key == key]):
                return made[0]
            if isinstance(drafted := draft(self.state()), Decision):
                return drafted
            self._append([drafted], source, key)
            return self.decisions()[-1]

    def _append(
        self, drafts: Iterable[Draft], source: str, key: str | None = None, batch: int = 0
    ) -> None:
        with self._log.writing():
            self._log.append(drafts, source, key, batch)
            require_usable_topics(self._index.dataset, self.state())

    def _about(
        self,
        name: str,
        title: str | None,
        kind: str,
        topics: list[str],
        source: str,
        key: str | None,
    ) -> Decision:
        def draft(state: State) -> Draft:
            place = self._place_of(name, title, kind, state)
            details: dict[str, object] = {
                "topics": list(map(state.spelled, topics)),
                "ids": list(map(state.id_of, topics)),
                "replaced": state.topics_of(place),
            }
            if self._is_suggested(place):
                details["suggested"] = True
            return Draft(kind, details, state.paper_at(place, self._index))

        return self._decide(draft, source, key)

    def _place_of(self, name: str, title: str | None, kind: str, state: State) -> Place:
        found = self._index.finder.find_titled([str(name)], title or "")
        if len(found) > 1:
            raise InputError(f"{len(found)} papers have that title; give an id: {found[0]}")
        waiting = [each.paper for each in state.waiting if name == each.paper.id]
        if not found and not (waiting and kind in ("take back", "undo")):
            raise InputError(f"no one paper has the id, DOI or title {str(name)[:200]!r}")
        return found[0] if found else waiting[0]

    def _follow_the_export(self) -> None:
        """Another process may have brought a new one."""

    def _is_suggested(self, hyperedge: object) -> bool:
        return False

    def _own_topic(self, state: State, topic: str) -> str:
        dataset, topic = self._index.dataset, state.spelled(str(topic))
        if topic == OTHER:
            raise InputError(f"{OTHER!r} means none of your topics, so it keeps its name")
        if dataset.counts is not None and dataset.bins and topic in dataset.bins.names:
            raise InputError(f"{topic!r} is a column of the dataset's labels; rename it there")
        if topic not in state.topics:
            raise unknown_name("topic", topic, state.topics)
        return topic
