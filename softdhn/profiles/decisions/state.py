"""What the decisions add up to, for the papers of one export."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from softdhn.importers.topics import OTHER, topic_key
from softdhn.profiles.decisions.following import PaperIndex
from softdhn.profiles.decisions.log import Decision
from softdhn.profiles.decisions.papers import Paper

Place = str | Paper  # a hyperedge or, while it is not in the export, the paper itself
CORRECTIONS = ("people", "institutions")


class Label(NamedTuple):
    """A paper's topics, and the decision that gave them."""

    topics: tuple[str, ...]
    decision: int
    source: str


class Waiting(NamedTuple):
    """A label whose paper is not in this export, or not clearly."""

    paper: Paper
    topics: tuple[str, ...]
    is_unclear: bool
    decision: int


@dataclass
class State:
    """Not to be changed once `replay` has returned it.

    Attributes:
        revision: The number of the last decision.
        places: By the number of a decision, where its paper is now.
        last: The last word on each paper. It has no topics if it was taken back.
        labels: By hyperedge, those that are in use.
        topics: Those in use, in the order in which they first appeared, and then `Other`.
        names: The topics that the user has named, each with its description.
        renamed: The name that each renamed or merged topic has now, by `topic_key`.
        papers: By the number of a decision, all that is known by now of its paper.
        options: What `profile` was last given as `encoder`, `discover` and `roster`, if it was.
        corrections: The decisions about people and institutions that stand.
    """

    revision: int
    undone: set[int]
    places: dict[int, Place] = field(default_factory=dict)
    last: dict[Place, Label] = field(default_factory=dict)
    labels: dict[str, Label] = field(default_factory=dict)
    waiting: list[Waiting] = field(default_factory=list)
    skipped: set[str] = field(default_factory=set)
    topics: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    papers: dict[int, Paper] = field(default_factory=dict)
    corrections: list[Decision] = field(default_factory=list)

    def topics_of(self, place: Place) -> list[str]:
        label = self.last.get(place)
        return list(label.topics) if label else []

    def paper_at(self, place: Place, index: PaperIndex) -> Paper:
        """For a new decision: what this export and the earlier ones know of it."""
        if isinstance(place, Paper):
            return place
        paper, label = index.paper(place), self.last.get(place)
        return self.papers[label.decision].seen_again_as(paper) if label else paper

    def spelled(self, topic: str) -> str:
        """As the topic is already spelled, if it is there."""
        return next((each for each in self.topics if topic_key(each) == topic_key(topic)), topic)

    def has(self, topic: str) -> bool:
        return self.spelled(topic) in self.topics

    def current(self, topic: str) -> str:
        """What a topic that the export brought is called now."""
        return self.spelled(self.renamed.get(topic_key(topic), topic))

    def meant(self, topic: str) -> str:
        """By a topic in a file, which may be from before a renaming."""
        return self.spelled(topic) if self.has(topic) else self.current(topic)


def replay(decisions: Sequence[Decision], index: PaperIndex) -> State:
    state = State(len(decisions), _undone(decisions), papers=_papers(decisions))
    own = index.dataset.topic_shares.names if index.dataset.topic_shares else []
    labels = _Labels(state, [OTHER, *own])
    for decision in decisions:
        kind, details = decision.kind, decision.details
        if decision.paper:
            paper = state.papers[decision.number]
            # The export that it was made in needs no search.
            found = index.find(decision.paper if decision.paper.export == index.export else paper)
            state.places[decision.number] = found.hyperedge or paper
        # Labels may have been given under a new name, so a renaming is undone by another.
        if decision.number in state.undone and kind != "rename":
            continue
        if decision.paper:
            labels.decide(state.places[decision.number], decision)
        elif kind in ("names", "describe"):
            named = dict(zip(labels.met(details["names"]), details["names"].values(), strict=True))
            state.names = (state.names if kind == "describe" else {}) | named
        elif kind in ("rename", "merge"):
            for old in details["topics"]:
                labels.rename(old, details["into"], is_merger=kind == "merge")
        elif kind == "option":
            state.options[details["name"]] = details["value"]
        elif kind in CORRECTIONS:
            state.corrections.append(decision)

    for place, label in state.last.items():
        if label.topics and isinstance(place, str):
            state.labels[place] = label
        elif label.topics and isinstance(place, Paper):
            is_unclear = index.find(place).is_unclear
            state.waiting.append(Waiting(place, label.topics, is_unclear, label.decision))
    state.names.pop(OTHER, None)
    used = {topic for label in state.last.values() for topic in label.topics} | set(state.names)
    used |= set(labels.met(state.renamed.get(topic_key(each), each) for each in own))
    state.topics = [*(each for each in labels.spellings.values() if each in used - {OTHER}), OTHER]
    return state


class _Labels:
    """Applies decisions about topics to a state."""

    def __init__(self, state: State, topics: list[str]) -> None:
        self._state = state
        self.spellings: dict[str, str] = {}
        self.met(topics)

    def met(self, topics: Iterable[str]) -> list[str]:
        """Each in the spelling that it first had."""
        return [self.spellings.setdefault(topic_key(each), each) for each in topics]

    def decide(self, place: Place, decision: Decision) -> None:
        if decision.kind != "skip":
            topics = tuple(dict.fromkeys(self.met(decision.details["topics"])))
            self._state.last[place] = Label(topics, decision.number, decision.source)
            self._state.skipped.difference_update([place])
        elif isinstance(place, str):
            self._state.skipped.add(place)

    def rename(self, old: str, new: str, is_merger: bool) -> None:
        state, old_key = self._state, topic_key(old)
        new = self.met([new])[0] if is_merger else new
        keys = {old_key, topic_key(new)}

        def after(topic: str) -> str:
            return new if topic_key(topic) in keys else topic

        for place, label in state.last.items():
            state.last[place] = label._replace(
                topics=tuple(dict.fromkeys(map(after, label.topics)))
            )
        names, state.names = state.names, {}
        for topic, description in names.items():
            state.names[after(topic)] = state.names.get(after(topic)) or description
        state.renamed = {old_key: new} | {key: after(now) for key, now in state.renamed.items()}
        # A renamed topic keeps its place in the order, and a merged one gives it up.
        gone = {old_key} if is_merger else keys - {old_key}
        kept = [after(topic) for key, topic in self.spellings.items() if key not in gone]
        self.spellings = {topic_key(topic): topic for topic in kept}


def _undone(decisions: Sequence[Decision]) -> set[int]:
    found: set[int] = set()
    for decision in reversed(decisions):
        if decision.number not in found:
            found.update(decision.details.get("undoes", ()))
    return found


def _papers(decisions: Sequence[Decision]) -> dict[int, Paper]:
    """Each new export says what it knows of the papers that it still has."""
    followed = {
        number: each["paper"]
        for decision in decisions
        for each in decision.details.get("followed", ())
        for number in each["decisions"]
    }
    papers = {decision.number: decision.paper for decision in decisions if decision.paper}
    return papers | {number: Paper.loaded(fields) for number, fields in followed.items()}
