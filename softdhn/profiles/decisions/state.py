"""What the decisions add up to, for the papers of one export."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from softdhn.bibliography.topics import OTHER, topic_key
from softdhn.profiles.decisions.following import PaperIndex
from softdhn.profiles.decisions.log import Decision
from softdhn.profiles.decisions.papers import Paper
from softdhn.profiles.decisions.topics import EXPORT, Topic, TopicId, Topics, topic_ids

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
        idle: The decisions that stand and have no effect: an answer that was given before a later
            one and arrived after it, or a renaming or merger that an undo has made impossible.
        places: By the number of a decision, where its paper is now.
        about: By a paper's place, all the decisions on it, undone or not.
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
    idle: set[int] = field(default_factory=set)
    places: dict[int, Place] = field(default_factory=dict)
    about: dict[Place, list[Decision]] = field(default_factory=dict)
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
    _identities: Topics = field(default_factory=Topics, compare=False)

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

    def id_of(self, topic: str) -> TopicId | None:
        """None if no topic in use has that name, so that it would be a new one."""
        found = self._identities.called(topic) if self.has(topic) else None
        return found.id if found else None

    def meant_id(self, topic: str) -> TopicId | None:
        """Of a topic in a file. If that was merged, it is still its own, in case of an undo."""
        first = self._identities.first_called(topic) if topic_key(topic) in self.renamed else None
        return self.id_of(topic) or (first.id if first else None)

    def name_of(self, id: TopicId) -> str:
        return self._identities.with_id(id).now.name


def replay(decisions: Sequence[Decision], index: PaperIndex) -> State:
    state = State(len(decisions), _undone(decisions), papers=_papers(decisions))
    exported = index.dataset.topic_shares.names if index.dataset.topic_shares else []
    labels = _Labels(state, exported)
    # In format 1, a renaming was undone by renaming back, and there both are applied.
    left_out = _undone([each for each in decisions if each.kind == "undo"])
    is_a_join_undone = False
    for decision, ids in zip(decisions, topic_ids(decisions), strict=True):
        if decision.paper:
            paper = state.papers[decision.number]
            # The export that it was made in needs no search.
            found = index.find(decision.paper if decision.paper.export == index.export else paper)
            place = state.places[decision.number] = found.hyperedge or paper
            state.about.setdefault(place, []).append(decision)
        # An undone decision may have been the first to name a topic that later ones refer to.
        topics = labels.named_in(decision, ids)
        if decision.number in left_out:
            is_a_join_undone |= decision.kind == "people" and decision.details["is_same"]
        elif decision.kind == "option":
            state.options[decision.details["name"]] = decision.details["value"]
        elif decision.kind in CORRECTIONS:
            state.corrections.append(_on_its_own(decision) if is_a_join_undone else decision)
        else:
            labels.apply(decision, topics)
    labels.finish()

    for place, label in state.last.items():
        if label.topics and isinstance(place, str):
            state.labels[place] = label
        elif label.topics and isinstance(place, Paper):
            is_unclear = index.find(place).is_unclear
            state.waiting.append(Waiting(place, label.topics, is_unclear, label.decision))
    return state


class _Labels:
    """Applies the decisions about topics, each as if those that were undone had never been made."""

    def __init__(self, state: State, exported: Sequence[str]) -> None:
        self._state, self._topics = state, state._identities
        self._other = self._topics.with_id(TopicId(EXPORT, OTHER))
        self._exported = [self._topics.with_id(TopicId(EXPORT, name)) for name in exported]
        self._in_order = dict.fromkeys([self._other, *self._exported])
        self._last: dict[Place, tuple[Decision, list[Topic]]] = {}
        self._descriptions: dict[Topic, str] = {}
        self._listed: dict[Topic, str] = {}  # by the last list of `--names`
        self._moved: set[Topic] = set()  # by any renaming or merger, undone or not

    def named_in(self, decision: Decision, ids: Sequence[TopicId]) -> list[Topic]:
        topics = list(map(self._topics.with_id, ids))
        for id, topic in zip(ids, topics, strict=True):
            if id.decision == decision.number and topic not in self._in_order:
                topic.name = id.name  # and not as an undone decision spelled it
        if decision.kind in ("rename", "merge"):
            self._moved.update(topics)
        return topics

    def apply(self, decision: Decision, topics: list[Topic]) -> None:
        self._in_order |= dict.fromkeys(topics)
        match decision.kind:
            case "label" | "take back" | "skip":
                self._answer(decision, topics)
            case "names" | "describe":
                self._name(decision, topics)
            case "rename":
                self._rename(decision, topics[0])
            case "merge":
                self._merge(decision, topics[:-1], topics[-1].now)

    def finish(self) -> None:
        state = self._state
        for place, (decision, topics) in self._last.items():
            names = tuple(dict.fromkeys(topic.now.name for topic in topics))
            state.last[place] = Label(names, decision.number, decision.source)
        self._descriptions.pop(self._other, None)
        state.names = {topic.name: text for topic, text in self._descriptions.items()}
        state.renamed = self._topics.renamed()
        used = (self._given() | {topic.now for topic in self._exported}) - {self._other}
        state.topics = [*(topic.name for topic in self._in_order if topic in used), OTHER]

    def _answer(self, decision: Decision, topics: list[Topic]) -> None:
        state, place = self._state, self._state.places[decision.number]
        if not state.undone.issuperset(decision.details.get("yields_to", ())):
            state.idle.add(decision.number)
        elif decision.kind != "skip":
            self._last[place] = decision, topics
            state.skipped.difference_update([place])
        elif isinstance(place, str):
            state.skipped.add(place)

    def _name(self, decision: Decision, topics: list[Topic]) -> None:
        details = decision.details
        named = dict(zip(topics, details["names"].values(), strict=True))
        if topics and "listed" in details and "ids" in details:
            self._follow_the_list(named)
            return
        if decision.kind == "names":
            self._descriptions = {}
        self._descriptions |= {topic.now: text for topic, text in named.items()}
        if "listed" in details:  # an empty list, or one of format 1, which has all that stood then
            self._listed = {
                topic: text
                for name, text in details["listed"].items()
                if (topic := self._topics.called(name) or self._topics.first_called(name))
            }

    def _follow_the_list(self, listed: dict[Topic, str]) -> None:
        """Only what differs from the last list counts, so that no name or description which was
        added since is dropped."""
        dropped = {topic.now for topic in self._listed if topic not in listed}
        for topic in dropped:
            self._descriptions.pop(topic, None)
        for topic, text in listed.items():
            if self._listed.get(topic) != text or topic.now in dropped:
                self._descriptions[topic.now] = text
        self._listed = listed

    def _rename(self, decision: Decision, topic: Topic) -> None:
        name = decision.details["into"]
        holder = self._topics.called(name)
        if topic.merged_into or (holder and holder is not topic and self._keeps_its_name(holder)):
            self._state.idle.add(decision.number)
            return
        self._topics.rename(topic, name)
        if "description" in decision.details:
            self._descriptions[topic] = decision.details["description"]

    def _keeps_its_name(self, topic: Topic) -> bool:
        """An export's topic that no decision has moved came with a later export than the renaming,
        or that would have been refused. It is then the same topic."""
        is_exported = any(each.now is topic for each in self._exported)
        return topic in self._given() or (is_exported and topic in self._moved)

    def _merge(self, decision: Decision, topics: list[Topic], into: Topic) -> None:
        merged = [each for each in dict.fromkeys(topics) if not (each.merged_into or each is into)]
        if not merged:
            self._state.idle.add(decision.number)
        for topic in merged:
            self._topics.merge(topic, into)
        before, self._descriptions = self._descriptions, {}
        for topic, text in before.items():
            self._descriptions[topic.now] = self._descriptions.get(topic.now) or text

    def _given(self) -> set[Topic]:
        """Those that the user has given to a paper, or named."""
        labelled = {topic for _, topics in self._last.values() for topic in topics}
        return {topic.now for topic in labelled} | set(self._descriptions)


def _on_its_own(correction: Decision) -> Decision:
    """Without the papers that its people had only through an earlier join."""
    if "sides" not in correction.details:
        return correction
    sides = [
        [mention for mention in side if not mention.get("is_joined")]
        for side in correction.details["sides"]
    ]
    return correction._replace(details=correction.details | {"sides": sides})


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
