"""What the importers of papers and other groups share: their tables, and filters on them."""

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
ID_RANGES = 16  # that are sorted one at a time
PAPER_NOUNS = ("author", "paper")


class GroupTables(NamedTuple):
    """Hyperedges with their members and links, on their way to a dataset folder.

    Each filter returns new tables, and appends to the shared `notes`.
    """

    hyperedges: pd.DataFrame
    members: pd.DataFrame
    links: pd.DataFrame
    notes: list[str]

    def note_sizes(self) -> None:
        """Puts the sizes of the tables first among the notes."""
        self.notes.insert(
            0,
            f"read {len(self.hyperedges):,} hyperedges, {self.members['vertex'].nunique():,} "
            f"vertices and {len(self.links):,} links, before any filter",
        )

    def without_empty(self) -> "GroupTables":
        """Drops the hyperedges that have no members, and their links."""
        has_members = is_among(self.hyperedges["hyperedge"], self.members["hyperedge"])
        note_count(self.notes, (~has_members).sum(), "hyperedges with no members, dropped")
        ids = self.hyperedges["hyperedge"][has_members]
        members = self.members[is_among(self.members["hyperedge"], ids)]
        links = self.links[is_among(self.links["source"], ids)]
        return GroupTables(self.hyperedges[has_members], members, links, self.notes)

    def with_regular_members(self, min_hyperedges: int) -> "GroupTables":
        """Drops repeated members, and the vertices that are in too few hyperedges."""
        members = self.members.drop_duplicates(["hyperedge", "vertex"])
        note_count(self.notes, len(self.members) - len(members), "repeated members, counted once")
        if min_hyperedges <= 1:
            return self._replace(members=members)
        regular = members.groupby("vertex")["vertex"].transform("size") >= min_hyperedges
        rare = members["vertex"][~regular].nunique()
        note_count(self.notes, rare, f"vertices in fewer than {min_hyperedges} hyperedges, dropped")
        return self._replace(members=members[regular])

    def to_frames(
        self, description: str, nouns: tuple[str, str] | None = None, displayed: Sequence[str] = ()
    ) -> DatasetFrames:
        """The dataset's tables. `displayed` names the columns that are not features."""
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
    """Tables of some papers at a time, with a column for each field of `PaperRow`."""
    text = pyarrow.large_string()
    types = [text, text, text, text, pyarrow.list_(text), pyarrow.list_(text)]
    for chunk in chunks(papers, PAPERS_AT_ONCE):
        with _only_unicode():
            columns = [
                pyarrow.array([paper[field] for paper in chunk], kind)
                for field, kind in enumerate(types)
            ]
        yield pyarrow.table(columns, PaperRow._fields)


def gather_papers(tables: Iterable[pyarrow.Table], notes: list[str]) -> GroupTables:
    """Joins the tables of `paper_tables`. Of papers with the same id, the first counts."""
    pieces = list(tables)
    count = sum(map(len, pieces))
    papers = _first_by_id(pieces)
    note_count(notes, count - len(papers), "records whose id came before, dropped")

    def pairs(column: str, names: tuple[str, str]) -> pd.DataFrame:
        ids = papers["id"].take(pyarrow.compute.list_parent_indices(papers[column]))
        entries = pyarrow.compute.list_flatten(papers[column])
        frame = pyarrow.table([ids, entries], names).to_pandas()
        is_blank = frame[names[1]] == ""
        return frame[~is_blank] if is_blank.any() else frame

    hyperedges = papers.select(range(4)).rename_columns(["hyperedge", "topic", "name", "text"])
    members = pairs("authors", ("hyperedge", "vertex"))
    links = pairs("references", ("source", "target"))
    return GroupTables(hyperedges.to_pandas(), members, links, notes)


def _first_by_id(pieces: list[pyarrow.Table]) -> pyarrow.Table:
    """The first row of each id, sorted as a dataset is, so that it need not copy the text.

    One sort would hold the text three times. So this empties `pieces` into ranges of ids, and
    sorts one range at a time.
    """
    ids = pyarrow.concat_tables(piece.select(["id"]) for piece in pieces)["id"].to_pandas()
    range_of_row = pd.factorize(ids, sort=True)[0] * ID_RANGES // max(len(ids), 1)
    range_of_row[ids.duplicated()] = -1
    ranges: list[list[pyarrow.Table]] = [[] for _ in range(ID_RANGES)]
    while pieces:
        piece = pieces.pop(0)
        of_piece, range_of_row = np.split(range_of_row, [len(piece)])
        for number, tables in enumerate(ranges):
            tables.append(piece.take(np.flatnonzero(of_piece == number)))
    return pyarrow.concat_tables(
        pyarrow.concat_tables(ranges.pop(0)).sort_by("id") for _ in range(ID_RANGES)
    )


def chunks(rows: Iterable[T], size: int = ROWS_AT_ONCE) -> Iterator[list[T]]:
    """The rows in lists of `size`; at least one list. As frames they take far less memory."""
    remaining = iter(rows)
    yield list(islice(remaining, size))
    while chunk := list(islice(remaining, size)):
        yield chunk


def text_frame(rows: list[Any], *columns: str) -> pd.DataFrame:
    """A data frame of text from Python's rows."""
    with _only_unicode():
        return pd.DataFrame(rows, columns=columns, dtype=str)


@contextmanager
def _only_unicode() -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:  # JSON can spell half of a surrogate pair
        raise InputError(f"the source holds text that is not Unicode: {error}") from error


def most_common(topics: pd.Series, count: int) -> pd.Series:
    """The topics with all but the `count` commonest made missing."""
    return topics.where(topics.isin(commonest_first(topics)[:count]))
