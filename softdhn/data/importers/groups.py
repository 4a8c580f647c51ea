"""What the importers of papers and other groups share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow.compute

from softdhn.data.assembly import DatasetFrames
from softdhn.data.card import Card
from softdhn.data.tables.cells import commonest_first, is_among
from softdhn.utils.errors import InputError, note_count

T = TypeVar("T")

ROWS_AT_ONCE = 50_000
PAPERS_AT_ONCE = 2_000
ID_RANGES = 16
PAPER_NOUNS = ("author", "paper")


class GroupTables(NamedTuple):
    """Hyperedges with their members and links, on their way to a dataset folder."""

    hyperedges: pd.DataFrame
    members: pd.DataFrame
    links: pd.DataFrame
    notes: list[str]

    def counted(self) -> "GroupTables":
        self.notes.insert(
            0,
            f"read {len(self.hyperedges):,} hyperedges, {self.members['vertex'].nunique():,} "
            f"vertices and {len(self.links):,} links, before any filter",
        )
        return self

    def keeping(self, kept: pd.Series, why: str) -> "GroupTables":
        """Only the hyperedges of the mask `kept`."""
        note_count(self.notes, (~kept).sum(), f"{why}, dropped")
        ids = self.hyperedges["hyperedge"][kept]
        members = self.members[is_among(self.members["hyperedge"], ids)]
        links = self.links[is_among(self.links["source"], ids)]
        return GroupTables(self.hyperedges[kept], members, links, self.notes)

    def without_empty(self) -> "GroupTables":
        has_members = is_among(self.hyperedges["hyperedge"], self.members["hyperedge"])
        return self.keeping(has_members, "hyperedges with no members")

    def with_regular_members(self, min_hyperedges: int) -> "GroupTables":
        members = self.members.drop_duplicates(["hyperedge", "vertex"])
        note_count(self.notes, len(self.members) - len(members), "repeated members, counted once")
        if min_hyperedges <= 1:
            return self._replace(members=members)
        regular = members.groupby("vertex")["vertex"].transform("size") >= min_hyperedges
        rare = members["vertex"][~regular].nunique()
        note_count(self.notes, rare, f"vertices in fewer than {min_hyperedges} hyperedges, dropped")
        return self._replace(members=members[regular])

    def source(
        self, description: str, nouns: tuple[str, str] | None = None, displayed: Sequence[str] = ()
    ) -> DatasetFrames:
        """`displayed` names the columns of `hyperedges` that are not features."""
        links = self.links[is_among(self.links["target"], self.hyperedges["hyperedge"])]
        note_count(
            self.notes, len(self.links) - len(links), "links to an unknown hyperedge, dropped"
        )
        frames = {"members": self.members, "hyperedges": self.hyperedges, "links": links}
        card = Card(
            description=description, nouns=nouns, text_weighting="tfidf", not_features=[*displayed]
        )
        return DatasetFrames(frames, card, self.notes)


class PaperRow(NamedTuple):
    """One record of AMiner or arXiv. `text` starts with the title."""

    id: str
    topic: str | None
    title: str
    text: str
    authors: list[str]
    references: list[str]


def paper_tables(papers: Iterable[PaperRow]) -> Iterator[pyarrow.Table]:
    """Some papers at a time, with a column for each field of `PaperRow`."""
    text, listed = pyarrow.large_string(), pyarrow.list_(pyarrow.large_string())
    for chunk in chunks(papers, PAPERS_AT_ONCE):
        with _only_unicode():
            columns = [
                pyarrow.array([paper[place] for paper in chunk], kind)
                for place, kind in enumerate([text] * 4 + [listed] * 2)
            ]
        yield pyarrow.table(columns, PaperRow._fields)


def gather(tables: Iterable[pyarrow.Table], notes: list[str]) -> GroupTables:
    """From tables as `paper_tables` gives them. Of papers with the same id, the first counts."""
    parts = list(tables)
    count = sum(map(len, parts))
    papers = _first_by_id(parts)
    note_count(notes, count - len(papers), "records whose id came before, dropped")

    def pairs(column: str, *names: str) -> pd.DataFrame:
        ids = papers["id"].take(pyarrow.compute.list_parent_indices(papers[column]))
        frame = pyarrow.table(
            [ids, pyarrow.compute.list_flatten(papers[column])], names
        ).to_pandas()
        return frame[~blank] if (blank := frame[names[1]] == "").any() else frame

    hyperedges = papers.select(range(4)).rename_columns(["hyperedge", "topic", "name", "text"])
    members, links = (
        pairs("authors", "hyperedge", "vertex"),
        pairs("references", "source", "target"),
    )
    return GroupTables(hyperedges.to_pandas(), members, links, notes)


def _first_by_id(parts: list[pyarrow.Table]) -> pyarrow.Table:
    """The first row of each id, in the order of a dataset, which then need not copy the text.

    One sort would hold the text three times. So the rows move from `parts` to ranges of ids.
    """
    ids = pyarrow.concat_tables(part.select(["id"]) for part in parts)["id"].to_pandas()
    places = pd.factorize(ids, sort=True)[0] * ID_RANGES // max(len(ids), 1)
    places[ids.duplicated()] = -1
    ranges: list[list[pyarrow.Table]] = [[] for _ in range(ID_RANGES)]
    while parts:
        own, places = np.split(places, [len(part := parts.pop(0))])
        for place, pieces in enumerate(ranges):
            pieces.append(part.take(np.flatnonzero(own == place)))
    return pyarrow.concat_tables(
        pyarrow.concat_tables(ranges.pop(0)).sort_by("id") for _ in range(ID_RANGES)
    )


def chunks(rows: Iterable[T], size: int = ROWS_AT_ONCE) -> Iterator[list[T]]:
    """At least one. As frames, rows take a fraction of the memory of Python's strings."""
    remaining = iter(rows)
    yield list(islice(remaining, size))
    while chunk := list(islice(remaining, size)):
        yield chunk


def text_frame(rows: list[Any], *columns: str) -> pd.DataFrame:
    with _only_unicode():
        return pd.DataFrame(rows, columns=columns, dtype=str)


@contextmanager
def _only_unicode() -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:  # JSON can spell half of a surrogate pair
        raise InputError(f"the source holds text that is not Unicode: {error}") from error


def most_common(topics: pd.Series, count: int) -> pd.Series:
    """The `count` most common topics stay, and the others become missing."""
    return topics.where(topics.isin(commonest_first(topics)[:count]))
