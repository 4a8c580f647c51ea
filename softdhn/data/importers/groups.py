"""What the importers of papers and other groups share."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from softdhn.data.assembly import Source, note
from softdhn.data.card import Card
from softdhn.data.labels import commonest_first
from softdhn.data.tables.table import places_of
from softdhn.errors import InputError

T = TypeVar("T")

ROWS_AT_ONCE = 50_000
PAPER_NOUNS = ("author", "paper")


class Groups(NamedTuple):
    hyperedges: pd.DataFrame
    members: pd.DataFrame
    links: pd.DataFrame
    notes: list[str]

    def counted(self) -> "Groups":
        self.notes.insert(
            0,
            f"read {len(self.hyperedges):,} hyperedges, {self.members['vertex'].nunique():,} "
            f"vertices and {len(self.links):,} links, before any filter",
        )
        return self

    def keeping(self, kept: pd.Series, why: str) -> "Groups":
        """Only the hyperedges of the mask `kept`."""
        note(self.notes, (~kept).sum(), f"{why}, dropped")
        ids = self.hyperedges["hyperedge"][kept]
        members = self.members[is_among(self.members["hyperedge"], ids)]
        links = self.links[is_among(self.links["source"], ids)]
        return Groups(self.hyperedges[kept], members, links, self.notes)

    def without_empty(self) -> "Groups":
        has_members = is_among(self.hyperedges["hyperedge"], self.members["hyperedge"])
        return self.keeping(has_members, "hyperedges with no members")

    def with_regular_members(self, min_hyperedges: int) -> "Groups":
        members = self.members.drop_duplicates()
        note(self.notes, len(self.members) - len(members), "repeated members, counted once")
        regular = members.groupby("vertex")["vertex"].transform("size") >= min_hyperedges
        rare = members["vertex"][~regular].nunique()
        note(self.notes, rare, f"vertices in fewer than {min_hyperedges} hyperedges, dropped")
        return self._replace(members=members[regular])

    def source(
        self, description: str, nouns: tuple[str, str] | None = None, displayed: Sequence[str] = ()
    ) -> Source:
        """`displayed` names the columns of `hyperedges` that are not features."""
        links = self.links[is_among(self.links["target"], self.hyperedges["hyperedge"])]
        note(self.notes, len(self.links) - len(links), "links to an unknown hyperedge, dropped")
        frames = {"members": self.members, "hyperedges": self.hyperedges, "links": links}
        card = Card(
            description=description, nouns=nouns, text_weighting="tfidf", not_features=[*displayed]
        )
        return Source(frames, card, self.notes)


class Paper(NamedTuple):
    id: str
    topic: str | None
    text: str
    authors: list[str]
    references: list[str]


def gather(papers: Iterable[Paper], notes: list[str]) -> Groups:
    """Of papers with the same id, the first counts."""
    seen: set[str] = set()
    repeats = 0

    def distinct() -> Iterator[Paper]:
        nonlocal repeats
        for paper in papers:
            repeats += paper.id in seen
            if paper.id not in seen:
                seen.add(paper.id)
                yield paper

    parts = [
        (
            text_frame([paper[:3] for paper in chunk], "hyperedge", "topic", "text"),
            text_frame([(p.id, name) for p in chunk for name in p.authors], "hyperedge", "vertex"),
            text_frame(
                [(p.id, cited) for p in chunk for cited in p.references], "source", "target"
            ),
        )
        for chunk in chunks(distinct())
    ]
    note(notes, repeats, "records whose id came before, dropped")
    hyperedges, members, links = (pd.concat(f, ignore_index=True) for f in zip(*parts, strict=True))
    return Groups(hyperedges, members, links, notes)


def chunks(rows: Iterable[T]) -> Iterator[list[T]]:
    """At least one. As frames, rows take a fraction of the memory of Python's strings."""
    remaining = iter(rows)
    yield list(islice(remaining, ROWS_AT_ONCE))
    while chunk := list(islice(remaining, ROWS_AT_ONCE)):
        yield chunk


def text_frame(rows: list[Any], *columns: str) -> pd.DataFrame:
    try:
        return pd.DataFrame(rows, columns=columns, dtype=str)
    except UnicodeError as error:  # JSON can spell half of a surrogate pair
        raise InputError(f"the source holds text that is not Unicode: {error}") from error


def most_common(topics: pd.Series, count: int) -> pd.Series:
    """The `count` most common topics stay, and the others become missing."""
    return topics.where(topics.isin(commonest_first(topics)[:count]))


def is_among(ids: pd.Series, known: pd.Series) -> pd.Series:
    return pd.Series(places_of(ids, known) >= 0, ids.index)
