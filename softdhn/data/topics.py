"""The known topics of the hyperedges. Several topics on one hyperedge share it equally."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.data.bins import require_few_bins
from softdhn.data.labels import one_spelling
from softdhn.data.notes import note, some_names
from softdhn.data.tables.table import Table, holds_lists, likeness, places_of
from softdhn.utils.errors import InputError


class TopicShares(NamedTuple):
    """Hyperedges × topics. A row sums to 1, or is empty if the topic is unknown."""

    names: list[str]
    shares: csr_array

    @classmethod
    def of(cls, origin: str, topics: pd.Series, hyperedge_count: int) -> "TopicShares":
        """`topics` is indexed by the number of the hyperedge."""
        require_few_bins(f"the topic column of {origin}", topics.nunique())
        names = sorted(topics.unique(), key=natural_order)
        places = topics.index.to_numpy(np.int32), places_of(topics, pd.Index(names, dtype=str))
        shares = csr_array((np.ones(len(topics)), places), (hyperedge_count, len(names)))
        counts = np.diff(shares.indptr)
        shares.data = 1 / counts.repeat(counts)
        return cls(names, shares)

    def histograms(self, incidence: csr_array) -> pd.DataFrame:
        """Each vertex's mean over those of its hyperedges that have a topic."""
        counts = (incidence @ self.shares).toarray()
        totals = counts.sum(1, keepdims=True)
        return pd.DataFrame(counts / np.where(totals, totals, 1), columns=self.names)

    def over(self, bins: list[str]) -> csr_array:
        """Hyperedges × `bins`. A hyperedge with a topic that is not among them is unknown."""
        places, entries = places_among(self.names, bins), self.shares.tocoo()
        kept = (self.shares @ (places < 0).astype(float) == 0)[entries.row]
        cells = entries.row[kept], places[entries.col[kept]].astype(np.int32)
        return csr_array((entries.data[kept], cells), (entries.shape[0], len(bins)), np.float32)

    def as_text(self) -> pd.Series:
        """Each hyperedge's topic, or its topics joined by semicolons."""
        starts, counts = self.shares.indptr[:-1], np.diff(self.shares.indptr)
        firsts = np.where(counts, np.append(self.shares.indices, -1)[starts], -1)
        text = pd.Series(pd.array(self.names, dtype=str).take(firsts, allow_fill=True))
        several = np.flatnonzero(counts > 1)
        text.iloc[several] = ["; ".join(self.names_of(row)) for row in several.tolist()]
        return text

    def listed(self) -> pd.Series:
        """What `of` takes."""
        rows, columns = self.shares.nonzero()
        return pd.Series(pd.array(self.names, dtype=str).take(columns), rows)

    def names_of(self, hyperedge: int) -> list[str]:
        start, end = self.shares.indptr[hyperedge : hyperedge + 2]
        return [self.names[place] for place in self.shares.indices[start:end]]


def read_topics(table: Table | None, hyperedges: pd.Index, notes: list[str]) -> TopicShares | None:
    if table is None or "topic" not in table:
        return None
    written = _written_topics(table, hyperedges)
    topics = one_spelling(written)
    merged = written.nunique() - topics.nunique()
    shares = TopicShares.of(table.origin, topics, len(hyperedges))
    note(notes, merged, "topics spelled in another case or spacing, merged")
    return shares


def read_topics_beside_labels(
    table: Table | None, hyperedges: pd.Index, bins: pd.Index, notes: list[str]
) -> TopicShares | None:
    """The paper's task does not need them, so a fault in them stops nothing."""
    try:
        topics = read_topics(table, hyperedges, notes)
    except InputError as error:
        notes.append(f"the topics are ignored: {error}")
        return None
    if topics is None or not topics.names:
        return None
    unused = "with a labels table, topics are used only by --data.learn_from hyperedges"
    others = np.array(topics.names)[places_among(topics.names, bins.tolist()) < 0].tolist()
    notes.append(unused + f"; these are not its bins: {some_names(others)}" * bool(others))
    return topics


def _written_topics(table: Table, hyperedges: pd.Index) -> pd.Series:
    """Each topic of each hyperedge once, from its rows or its list, by the hyperedge's number."""
    if holds_lists(table.cells("topic")):
        cells = pd.DataFrame({name: table.cells(name) for name in ("hyperedge", "topic")})
        table = Table.from_frame(table.origin, cells.explode("topic"))
    places = places_of(table.ids("hyperedge"), hyperedges)
    pairs = pd.DataFrame({"place": places, "topic": table.text("topic").array}).dropna()
    return pairs.drop_duplicates().set_index("place")["topic"].astype(str)


def places_among(names: list[str], bins: list[str]) -> np.ndarray:
    """The place of each name, or else of its other spelling, among `bins`; or -1."""
    wanted, known = pd.Index(names, dtype=str), pd.Index(bins, dtype=str)
    exact = places_of(wanted, known)
    return np.where(exact >= 0, exact, places_of(likeness(wanted), likeness(known)))


def natural_order(name: str) -> tuple[list[str], str]:
    pieces = re.split(r"(\d+)", name.casefold())
    return [piece.zfill(20) if piece.isdigit() else piece for piece in pieces], name
