"""An export with the user's decisions applied: on its people, its institutions and its topics."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.corrections import (
    AbsentError,
    Correction,
    MentionOwners,
    correct_people,
    resolve_row,
)
from softdhn.bibliography.authors.doubts import Doubts, find_doubts
from softdhn.bibliography.institutions.corrections import correct_institutions, unknown_institutions
from softdhn.bibliography.thesaurus import PeopleRow
from softdhn.bibliography.topics import OTHER, override_topics
from softdhn.data.bins import Bins, describe_bins, require_few_bins
from softdhn.data.card import Card
from softdhn.data.dataset import Dataset
from softdhn.data.labels import TopicShares, natural_order
from softdhn.data.tables.cells import indices_in
from softdhn.profiles.decisions.log import Decision, Draft
from softdhn.profiles.decisions.papers import LoggedPaper, PaperIndex, name_words
from softdhn.profiles.decisions.state import State
from softdhn.profiles.wording import Noun
from softdhn.utils.errors import InputError, some_names
from softdhn.utils.text import letters

# One author of one paper, as the log keeps it: the `paper`, and the `vertex`, `name` and
# `position` that the author had then.
LoggedMention = dict[str, Any]


def people_sentence(is_same: bool, sides: Sequence[Sequence[LoggedMention]]) -> str:
    """A decision on people in words. They go by their names, however the user had named them."""
    rest, named = sides
    papers = Noun.from_singular("paper").counted
    if not rest or {each["vertex"] for each in named} <= {each["vertex"] for each in rest}:
        person = _usual_name(rest or named)
        if is_same:
            return f"confirmed {papers(len(named))} of {person}"
        return f"parted {papers(len(named))} from {person}"
    one = _usual_name(named)
    other = _usual_name(rest)
    if one == other:
        one += f" ({papers(len(named))})"
        other += f" ({papers(len(rest))})"
    return f"joined {one} and {other}" if is_same else f"kept {one} apart from {other}"


def _usual_name(mentions: Sequence[LoggedMention]) -> str:
    return mode(mention["name"] for mention in mentions)


class MentionIndex:
    """Translates between logged mentions and the rows of an export's `memberships`."""

    def __init__(self, index: PaperIndex) -> None:
        dataset = index.dataset
        members = dataset.memberships
        names = pd.Series(dataset.vertex_names[members["vertex"]])
        self._index = index
        self._papers = dataset.hyperedges[members["hyperedge"]]
        self._authors = pd.DataFrame(
            {
                "vertex": dataset.vertices[members["vertex"]],
                "name": members.get("spelling", names).fillna(names),
                "position": members["position"].fillna(0) if "position" in members else 0,
            }
        )

    def mentions(self, rows: list[int]) -> list[LoggedMention]:
        return [
            {"paper": self._index.paper(self._papers[row]).to_json(), **author}
            for row, author in self._authors_at(rows).items()
        ]

    def rows(self, mentions: Iterable[LoggedMention]) -> list[int]:
        """Leaves out a mention whose paper is absent, or that fits several of its authors."""
        return [row for row in map(self._row, mentions) if row is not None]

    def _row(self, mention: LoggedMention) -> int | None:
        paper = LoggedPaper.from_json(mention["paper"])
        hyperedge = self._index.find(paper).hyperedge
        if hyperedge is None:
            return None
        likeness = {}
        rows = self._papers.get_indexer_for([hyperedge]).tolist()
        for row, author in self._authors_at(rows).items():
            signs = (
                paper.export == self._index.export and author["vertex"] == mention["vertex"],
                letters(author["name"]) == letters(mention["name"]),
                len(name_words(author["name"]) & name_words(mention["name"])),
            )
            if any(signs):  # the position only breaks ties
                likeness[row] = (*signs, author["position"] == mention["position"])
        best = [row for row in likeness if likeness[row] == max(likeness.values())]
        return best[0] if len(best) == 1 else None

    def _authors_at(self, rows: list[int]) -> dict[int, Any]:
        return dict(zip(rows, self._authors.iloc[rows].to_dict("records"), strict=True))


class CorrectedPeople:
    """An export's people after the user's joins and partings.

    The log holds each side of such a decision as mentions, since people's ids change between
    exports.
    """

    def __init__(self, index: PaperIndex, decisions: Sequence[Decision]) -> None:
        self.index = index
        self.decisions = decisions

    @cached_property
    def dataset(self) -> Dataset:
        if not self._corrections:
            return self.index.dataset
        return correct_people(self.index.dataset, self._corrections)

    @cached_property
    def doubts(self) -> Doubts:
        """The doubtful cases that the corrections leave open."""
        return find_doubts(self.index.dataset, self._corrections)

    def draft(self, row: PeopleRow) -> Draft:
        """The decision for a row that names people as they are now."""
        is_same, *sides = resolve_row(row, self.dataset)
        members = [self.dataset.memberships.iloc[side] for side in sides]
        mentions = [self._mentions(side, is_same) for side in members]
        sentence = people_sentence(is_same, mentions)
        return Draft("people", {"is_same": is_same, "sides": mentions, "sentence": sentence})

    def _mentions(self, members: pd.DataFrame, is_join: bool) -> list[LoggedMention]:
        """A join marks the mentions that came through an earlier join, which may be undone."""
        people = self.dataset.vertices[members["vertex"]]
        pairs = pd.MultiIndex.from_arrays([members["hyperedge"], people])
        imported_rows = self._imported_memberships.get_indexer(pairs).tolist()
        mentions = self._mention_index.mentions(imported_rows)
        if is_join:
            held = list(zip(mentions, people.tolist(), strict=True))
            with_own_id = {person for mention, person in held if mention["vertex"] == person}
            for mention, person in held:
                if person in with_own_id and mention["vertex"] != person:
                    mention["is_joined"] = True
        return mentions

    @cached_property
    def _corrections(self) -> list[Correction]:
        corrections = []
        for decision in self.decisions:
            sides = map(self._mention_index.rows, decision.details["sides"])
            corrections.append(Correction(decision.details["is_same"], *sides))
        return corrections

    @cached_property
    def _imported_memberships(self) -> pd.MultiIndex:
        """For each membership as it was imported, its paper and the id of its person now."""
        imported = self.index.dataset
        holders = MentionOwners(imported, self._corrections)
        people = pd.Index(holders.ids, dtype=str)[holders.numbers]
        return pd.MultiIndex.from_arrays([imported.memberships["hyperedge"], people])

    @cached_property
    def _mention_index(self) -> MentionIndex:
        return MentionIndex(self.index)


class CorrectedExport:
    """An export with its people corrected, and then its institutions.

    The log holds institutions by name. A name that an export lacks waits for the next.
    """

    def __init__(self, people: CorrectedPeople, on_institutions: Sequence[Decision]) -> None:
        self.people = people
        self.on_institutions = on_institutions
        self._rows = [(each.details["is_same"], each.details["names"]) for each in on_institutions]

    @cached_property
    def dataset(self) -> Dataset:
        return correct_institutions(self.people.dataset, self._rows)

    def draft(self, kind: str, row: Sequence[Any]) -> Draft:
        """The decision for a row: whether its "people" or "institutions" are one, then who."""
        if kind == "people":
            return self.people.draft(PeopleRow(*row))
        is_same, *cells = row
        names = [str(cell).strip() for cell in cells]
        must_exist = names[:-1] if is_same else names  # a join may give a new name
        if not must_exist or not all(names):
            raise InputError(f"give {'two names' if is_same else 'a name'} of an institution")
        unknown = unknown_institutions(self.people.dataset, [*self._rows, (is_same, names)])
        for name in must_exist:
            if name in unknown:
                raise AbsentError(f"no institution has the name or spelling {name[:200]!r}")
        if is_same:
            sentence = f"counted {some_names(names[:-1])} as {names[-1]}"
        else:
            sentence = f"parted {' from '.join(names)}"
        return Draft("institutions", {"is_same": is_same, "names": names, "sentence": sentence})


def with_labels(dataset: Dataset, state: State) -> Dataset:
    """The dataset with the user's labels and topic names on top of its own."""
    exported = dataset.topic_shares.names if dataset.topic_shares else []
    current = {topic: state.current_name(topic) for topic in exported}
    is_unchanged = not (state.labels or state.names) and exported == list(current.values())
    if is_unchanged and OTHER not in exported:  # which would have to become the last bin
        return dataset
    rows = known_topic_rows(dataset)
    rows["topic"] = rows["topic"].map(current).astype(str)
    labels = [(paper, topic) for paper, label in state.labels.items() for topic in label.topics]
    rows = override_topics(rows, pd.DataFrame(labels, columns=["hyperedge", "topic"], dtype=str))
    return _with_topics(dataset, rows, state.names, current)


def _with_topics(
    dataset: Dataset, rows: pd.DataFrame, named: Iterable[str], current: Mapping[str, str]
) -> Dataset:
    """The dataset with other known topics.

    Args:
        rows: Each known `hyperedge` and `topic`.
        named: Topics that get a bin even if no hyperedge has them.
        current: What each of the dataset's own topics is called now.
    """
    rows = rows.drop_duplicates(["hyperedge", "topic"])
    by_number = rows["topic"].set_axis(indices_in(rows["hyperedge"], dataset.hyperedges))
    topics = TopicShares.from_series("--topics", by_number, len(dataset.hyperedges))
    dataset = replace(dataset, topic_shares=topics, source=None)
    if dataset.counts is not None:
        return dataset.with_topics_as_bins()
    names = sorted({*topics.names, *named}, key=natural_order)
    if _has_ordered_bins(dataset):
        dataset = replace(dataset, card=_with_cost_in_order(dataset, names, current))
        bins = describe_bins(names, dataset.card)
    else:
        # A project writes no predictions.csv, so a topic may have the name of one of its columns.
        bins = Bins(sorted(names, key=lambda name: name == OTHER))
    labels = topics.histograms(dataset.hypergraph)
    labels = labels.reindex(columns=bins.names, fill_value=0)
    return replace(dataset, bins=bins, labels=labels.to_numpy(np.float32, copy=True))


def _with_cost_in_order(dataset: Dataset, names: list[str], current: Mapping[str, str]) -> Card:
    """The dataset's card. A cost goes by the topics' order, which a new name may change."""
    bins = dataset.bins
    if bins is None or bins.matrix is None:
        return dataset.card
    own = [current.get(name, name) for name in bins.names]
    if sorted(own) != sorted(names):
        raise InputError(
            f"{dataset.name} has a cost between {some_names(bins.names)}, so its topics must stay "
            "those. To add, merge or drop one, change the dataset"
        )
    order = list(map(own.index, names))
    cost = np.array(bins.matrix)[np.ix_(order, order)]
    return dataset.card.model_copy(update={"cost": cost.tolist()})


def known_topic_rows(dataset: Dataset) -> pd.DataFrame:
    """A row for each known `hyperedge` and `topic`."""
    if dataset.topic_shares is None:
        return pd.DataFrame({"hyperedge": [], "topic": []}, dtype=str)
    entries = dataset.topic_shares.shares.tocoo()
    names = pd.Index(dataset.topic_shares.names)
    return pd.DataFrame({"hyperedge": dataset.hyperedges[entries.row], "topic": names[entries.col]})


def require_usable_topics(dataset: Dataset, state: State) -> None:
    """Refuses topics that the dataset cannot take. If they were stored, no run could go on."""
    if _has_ordered_bins(dataset) and dataset.counts is None:
        with_labels(dataset, state)  # which refuses a topic with no position or cost
    if not (state.labels or state.names):
        return
    if dataset.counts is not None and dataset.bins and not dataset.bins.are_topics:
        raise InputError(f"{dataset.name} holds ratings, so it takes no --topics or --names")
    require_few_bins("that", len(state.topics) - 1)


def _has_ordered_bins(dataset: Dataset) -> bool:
    return dataset.card.bin_positions is not None or dataset.card.cost is not None
