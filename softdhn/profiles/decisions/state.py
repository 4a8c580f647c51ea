"""What the decisions add up to, for the papers of one export."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from softdhn.bibliography.topics import OTHER, topic_key
from softdhn.profiles.decisions import migration
from softdhn.profiles.decisions.log import Decision
from softdhn.profiles.decisions.papers import LoggedPaper, PaperIndex
from softdhn.profiles.decisions.topic_ids import EXPORT, Topic, TopicId, TopicRegistry, topic_ids

# The id of a hyperedge or, while a paper is not in the export, the paper as it was logged.
PaperRef = str | LoggedPaper


class Label(NamedTuple):
    """A paper's topics, and the number and source of the decision that gave them."""

    topics: tuple[str, ...]
    decision: int
    source: str


class WaitingLabel(NamedTuple):
    """A label whose paper is not in this export, or not clearly."""

    paper: LoggedPaper
    topics: tuple[str, ...]
    is_unclear: bool
    decision: int


@dataclass(frozen=True)
class State:
    """The labels, topics and options that stand after some number of decisions.

    Attributes:
        revision: The number of the last decision.
        undone: The numbers of the decisions that are undone.
        idle: The numbers of those that stand and have no effect: an answer that arrived after a
            later one, or a renaming or merger that an undo has made impossible.
        papers: By the number of a decision, all that is known by now of its paper.
        refs: By the number of a decision, where its paper is now.
        decisions_on: All the decisions on each paper, undone or not.
        last: The last word on each paper. It has no topics if the label was taken back.
        labels: The labels that are in use, by hyperedge.
        waiting: The labels that are not, for want of their paper.
        skipped: The hyperedges that are not to be suggested again.
        topics: The topics in use, in the order in which they first appeared, and then `Other`.
        names: The topics that the user has named, each with its description.
        renamed: By the `topic_key` of a renamed or merged topic, the name that it has now.
        ids: By `topic_key`, the id of each topic in use.
        former_ids: By `topic_key`, the id of each topic in `renamed`.
        names_by_id: The name that each topic's papers are under now.
        options: What `profile` was last given as `encoder`, `discover`, `roster` and `config`, if
            it was; and as `settings`, those of that config that are in use.
        corrections: The decisions about people and institutions that stand.
        decisions: The whole log that this comes from.
    """

    revision: int
    undone: set[int]
    idle: set[int] = field(default_factory=set)
    papers: dict[int, LoggedPaper] = field(default_factory=dict)
    refs: dict[int, PaperRef] = field(default_factory=dict)
    decisions_on: dict[PaperRef, tuple[Decision, ...]] = field(default_factory=dict)
    last: dict[PaperRef, Label] = field(default_factory=dict)
    labels: dict[str, Label] = field(default_factory=dict)
    waiting: list[WaitingLabel] = field(default_factory=list)
    skipped: set[str] = field(default_factory=set)
    topics: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)
    ids: dict[str, TopicId] = field(default_factory=dict)
    former_ids: dict[str, TopicId] = field(default_factory=dict)
    names_by_id: dict[TopicId, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    corrections: list[Decision] = field(default_factory=list)
    decisions: Sequence[Decision] = field(default=(), repr=False)

    @property
    def answered(self) -> set[str]:
        """The hyperedges that are labelled or skipped."""
        return self.labels.keys() | self.skipped

    def topics_of(self, paper: PaperRef) -> list[str]:
        label = self.last.get(paper)
        return list(label.topics) if label else []

    def paper_to_log(self, paper: PaperRef, index: PaperIndex) -> LoggedPaper:
        """What this export and the earlier ones know of a paper, for a new decision on it."""
        if isinstance(paper, LoggedPaper):
            return paper
        present = index.paper(paper)
        label = self.last.get(paper)
        return self.papers[label.decision].updated_by(present) if label else present

    def has_topic(self, name: str) -> bool:
        """Whether a topic in use has this name, in any letter case."""
        return topic_key(name) in self._spellings

    def spelling(self, name: str) -> str:
        """The name as the project spells it. A new name stays as it is."""
        return self._spellings.get(topic_key(name), name)

    def current_name(self, exported: str) -> str:
        """What a topic that the export brought is called now."""
        return self.spelling(self.renamed.get(topic_key(exported), exported))

    def meant_name(self, name: str) -> str:
        """The topic that a name in a file means. The file may be from before a renaming."""
        return self.spelling(name) if self.has_topic(name) else self.current_name(name)

    def id_of(self, name: str) -> TopicId | None:
        """The id of the topic in use that has this name. With none, the name is a new topic's."""
        return self.ids.get(topic_key(name))

    def meant_id(self, name: str) -> TopicId | None:
        """The id that a name in a file means. A merged topic keeps its own, in case of an undo."""
        return self.id_of(name) or self.former_ids.get(topic_key(name))

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {topic_key(name): name for name in reversed(self.topics)}


class Replay:
    """Adds up a log. Each decision is applied as if the undone ones had never been made.

    It can go on with decisions that are appended later, unless they change the past.
    """

    def __init__(self, decisions: list[Decision], index: PaperIndex) -> None:
        self.decisions: list[Decision] = []
        self.index = index
        self._undone = _undone_numbers(decisions)
        self._left_out = _undone_numbers(migration.without_renamings_back(decisions))
        self._followed = _followed_papers(decisions)
        self._format_1_ids = migration.Format1Ids()

        self._papers: dict[int, LoggedPaper] = {}
        self._refs: dict[int, PaperRef] = {}
        self._decisions_on: dict[PaperRef, tuple[Decision, ...]] = {}
        self._last: dict[PaperRef, tuple[Decision, tuple[Topic, ...]]] = {}
        self._labels: dict[PaperRef, Label] = {}  # the same, with the topics' names
        self._are_labels_stale = False
        self._skipped: set[str] = set()
        self._idle: set[int] = set()
        self._options: dict[str, Any] = {}
        self._corrections: list[Decision] = []
        self._is_a_join_undone = False

        exported = index.dataset.topic_shares.names if index.dataset.topic_shares else []
        self._registry = TopicRegistry()
        self._other = self._registry.with_id(TopicId(EXPORT, OTHER))
        self._exported = [self._registry.with_id(TopicId(EXPORT, name)) for name in exported]
        self._in_order = dict.fromkeys([self._other, *self._exported])
        self._descriptions: dict[Topic, str] = {}
        self._last_list: dict[Topic, str] = {}  # of `--names`
        self._moved: set[Topic] = set()  # by any renaming or merger, undone or not
        self.advance(decisions)

    def can_advance(self, decisions: list[Decision]) -> bool:
        """Whether `decisions` go on from those so far, with no undo or new export among them."""
        count = len(self.decisions)
        if decisions[count - 1 : count] != self.decisions[-1:]:  # a write was rolled back
            return False
        return not any({"undoes", "followed"} & each.details.keys() for each in decisions[count:])

    def advance(self, decisions: list[Decision]) -> None:
        """Applies those of the whole log that are new, and sets `state`."""
        for decision in decisions[len(self.decisions) :]:
            self._apply(decision)
        self.decisions = decisions
        self.state = self._snapshot()

    def _apply(self, decision: Decision) -> None:
        if decision.paper:
            self._locate(decision, decision.paper)
        # An undone decision may have been the first to name a topic that later ones refer to.
        topics = self._topics_in(decision)
        details = decision.details
        if decision.number in self._left_out:
            self._is_a_join_undone |= decision.kind == "people" and details["is_same"]
            return
        self._in_order |= dict.fromkeys(topics)
        match decision.kind:
            case "label" | "take back" | "skip":
                self._answer(decision, topics)
            case "names" | "describe":
                self._name(decision, topics)
            case "rename":
                self._rename(decision, topics[0])
            case "merge":
                self._merge(decision, topics[:-1], topics[-1].current)
            case "option":
                self._options[details["name"]] = details["value"]
            case "people" if self._is_a_join_undone:
                self._corrections.append(_without_joined_mentions(decision))
            case "people" | "institutions":
                self._corrections.append(decision)

    def _locate(self, decision: Decision, logged: LoggedPaper) -> None:
        paper = self._followed.get(decision.number, logged)
        # The export that it was made in needs no search.
        match = self.index.find(logged if logged.export == self.index.export else paper)
        ref = match.hyperedge or paper
        self._papers[decision.number] = paper
        self._refs[decision.number] = ref
        self._decisions_on[ref] = (*self._decisions_on.get(ref, ()), decision)

    def _topics_in(self, decision: Decision) -> tuple[Topic, ...]:
        if "ids" in decision.details:
            ids = topic_ids(decision, decision.details["ids"])
        else:
            ids = self._format_1_ids.read(decision)
        topics = tuple(map(self._registry.with_id, ids))
        for id, topic in zip(ids, topics, strict=True):
            if id.decision == decision.number and topic not in self._in_order:
                topic.name = id.name  # and not as an undone decision spelled it
        if decision.kind in ("rename", "merge"):
            self._moved.update(topics)
            self._are_labels_stale = True
        return topics

    def _answer(self, decision: Decision, topics: tuple[Topic, ...]) -> None:
        paper = self._refs[decision.number]
        if is_overruled(decision.details, self._undone):
            self._idle.add(decision.number)
        elif decision.kind != "skip":
            self._last[paper] = decision, topics
            self._labels[paper] = _label(decision, topics)
            self._skipped.difference_update([paper])
        elif isinstance(paper, str):
            self._skipped.add(paper)

    def _name(self, decision: Decision, topics: tuple[Topic, ...]) -> None:
        details = decision.details
        described = dict(zip(topics, details["names"].values(), strict=True))
        is_list = "listed" in details
        if is_list and topics and not migration.lists_every_name(decision):
            self._follow_list(described)
            return
        if decision.kind == "names":
            self._descriptions = {}
        self._descriptions |= {topic.current: text for topic, text in described.items()}
        if is_list:
            self._last_list = {}
            for name, text in details["listed"].items():
                if topic := self._registry.called(name) or self._registry.first_called(name):
                    self._last_list[topic] = text

    def _follow_list(self, listed: dict[Topic, str]) -> None:
        """Applies only what differs from the last list, so that what was added since stays."""
        dropped = {topic.current for topic in self._last_list if topic not in listed}
        for topic in dropped:
            self._descriptions.pop(topic, None)
        for topic, text in listed.items():
            if self._last_list.get(topic) != text or topic.current in dropped:
                self._descriptions[topic.current] = text
        self._last_list = listed

    def _rename(self, decision: Decision, topic: Topic) -> None:
        name = decision.details["into"]
        holder = self._registry.called(name)
        is_taken = holder is not None and holder is not topic and self._keeps_its_name(holder)
        if topic.merged_into or is_taken:
            self._idle.add(decision.number)
            return
        self._registry.rename(topic, name)
        if "description" in decision.details:
            self._descriptions[topic] = decision.details["description"]

    def _keeps_its_name(self, topic: Topic) -> bool:
        """Whether a renaming must give way to the topic that has the new name already.

        An exported topic that no decision has moved came with a later export than the renaming, or
        the renaming would have been refused. The two are then taken for one topic.
        """
        is_exported = any(each.current is topic for each in self._exported)
        return topic in self._users_topics() or (is_exported and topic in self._moved)

    def _merge(self, decision: Decision, topics: tuple[Topic, ...], into: Topic) -> None:
        merged = [each for each in dict.fromkeys(topics) if not (each.merged_into or each is into)]
        if not merged:
            self._idle.add(decision.number)
        for topic in merged:
            self._registry.merge(topic, into)
        descriptions: dict[Topic, str] = {}
        for topic, text in self._descriptions.items():
            descriptions[topic.current] = descriptions.get(topic.current) or text
        self._descriptions = descriptions

    def _users_topics(self) -> set[Topic]:
        """The topics that the user has given to a paper, or named."""
        given = {topic for _, topics in self._last.values() for topic in topics}
        return {topic.current for topic in given} | set(self._descriptions)

    def _snapshot(self) -> State:
        """The state so far. It shares nothing that a later decision changes."""
        if self._are_labels_stale:
            self._labels = {paper: _label(*last) for paper, last in self._last.items()}
            self._are_labels_stale = False
        last = dict(self._labels)
        labels = {}
        waiting = []
        for paper, label in last.items():
            if label.topics and isinstance(paper, str):
                labels[paper] = label
            elif label.topics and isinstance(paper, LoggedPaper):
                is_unclear = self.index.find(paper).is_unclear
                waiting.append(WaitingLabel(paper, label.topics, is_unclear, label.decision))

        used = self._users_topics() | {topic.current for topic in self._exported}
        own = [topic for topic in self._in_order if topic in used and topic is not self._other]
        topics = [*(topic.name for topic in own), OTHER]
        holders = {topic_key(name): self._registry.called(name) for name in topics}
        former = self._registry.former_names()
        described = self._descriptions.items()
        return State(
            revision=len(self.decisions),
            undone=self._undone,
            idle=set(self._idle),
            papers=dict(self._papers),
            refs=dict(self._refs),
            decisions_on=dict(self._decisions_on),
            last=last,
            labels=labels,
            waiting=waiting,
            skipped=set(self._skipped),
            topics=topics,
            names={topic.name: text for topic, text in described if topic is not self._other},
            renamed={key: topic.current.name for key, topic in former.items()},
            ids={key: topic.id for key, topic in holders.items() if topic},
            former_ids={key: topic.id for key, topic in former.items()},
            names_by_id=self._registry.current_names(),
            options=dict(self._options),
            corrections=list(self._corrections),
            decisions=self.decisions,
        )


def _label(decision: Decision, topics: tuple[Topic, ...]) -> Label:
    names = dict.fromkeys(topic.current.name for topic in topics)
    return Label(tuple(names), decision.number, decision.source)


def is_overruled(details: dict[str, Any], undone: set[int]) -> bool:
    """Whether an answer arrived after a later one on its paper, and that one still stands."""
    return not undone.issuperset(details.get("yields_to", ()))


def _without_joined_mentions(correction: Decision) -> Decision:
    """A decision on people, less the papers that they had only through an earlier join."""
    sides = [
        [mention for mention in side if not mention.get("is_joined")]
        for side in correction.details["sides"]
    ]
    return correction._replace(details=correction.details | {"sides": sides})


def _undone_numbers(decisions: Sequence[Decision]) -> set[int]:
    """An undo that is itself undone undoes nothing, so the log is read backwards."""
    undone: set[int] = set()
    for decision in reversed(decisions):
        if decision.number not in undone:
            undone.update(decision.details.get("undoes", ()))
    return undone


def _followed_papers(decisions: Sequence[Decision]) -> dict[int, LoggedPaper]:
    """By the number of a decision, its paper as the last export that had it knew it."""
    followed = {
        number: each["paper"]
        for decision in decisions
        for each in decision.details.get("followed", ())
        for number in each["decisions"]
    }
    return {number: LoggedPaper.from_json(fields) for number, fields in followed.items()}
