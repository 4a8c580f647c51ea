"""Known histograms from a labels table, and one spelling for each topic."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.data.bins import Bins, require_few_bins
from softdhn.data.tables.cells import (
    holds_lists,
    indices_in,
    loose_key,
    spelling_key,
    unify_spellings,
)
from softdhn.data.tables.table import Table
from softdhn.utils.errors import InputError, note_count, some_names


def counts_from_table(table: Table, vertices: pd.Index) -> pd.DataFrame:
    """The numbers as written, vertices × bins. An unlabelled vertex has zeros."""
    bins = table.columns_besides("vertex")
    require_few_bins(table.origin, len(bins))
    ids, counts = table.ids("vertex"), table.numbers(bins)
    places = vertices.get_indexer(ids)
    if (places < 0).any():
        row = ids.index[np.argmin(places)]
        alike = vertices[loose_key(vertices).array == loose_key(ids[[row]])[row]]
        hint = f"; they have {alike[0]!a}, and this is {ids[row]!a}" if len(alike) else ""
        raise table.error(row, f"the vertex {ids[row]!r} is in neither members nor vertices{hint}")

    known = ~np.isnan(counts).all(1)
    ids, places, counts = ids[known], places[known], np.nan_to_num(counts[known])
    if (counts < 0).any():
        first, column = np.argwhere(counts < 0)[0]
        raise table.error(
            ids.index[first], f"{counts[first, column]:g} in column {bins[column]!r} is negative"
        )
    if (empty := ~counts.any(1)).any():
        row = ids.index[empty.argmax()]
        raise table.error(
            row, f"every bin of {ids[row]!r} is 0; leave them blank if its histogram is unknown"
        )

    # Rows for one vertex must agree in their shares. The largest of them is kept.
    written = np.zeros((len(vertices), len(bins)))
    order = np.argsort(counts.max(1, initial=0), kind="stable")
    written[places[order]] = counts[order]
    if (clash := (np.abs(_shares(written[places]) - _shares(counts)) > 1e-9).any(1)).any():
        vertex = ids.iloc[clash.argmax()]
        first, *_, last = ids.index[ids == vertex]
        raise table.error(last, f"{vertex!r} has another histogram here than in row {first}")
    return pd.DataFrame(written, columns=bins)


def shares_of(counts: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(_shares(counts.to_numpy()), columns=counts.columns)


def _shares(counts: np.ndarray) -> np.ndarray:
    largest = counts.max(1, keepdims=True, initial=0)
    scaled = counts / np.where(largest, largest, 1)  # so that the sum cannot overflow
    return scaled / scaled.sum(1, keepdims=True).clip(min=1)


class TopicShares(NamedTuple):
    """Hyperedges × topics. A row sums to 1, or is empty if the topic is unknown."""

    names: list[str]
    shares: csr_array

    @classmethod
    def from_series(cls, origin: str, topics: pd.Series, hyperedge_count: int) -> "TopicShares":
        """`topics` is indexed by the number of the hyperedge."""
        require_few_bins(f"the topic column of {origin}", topics.nunique())
        names = sorted(topics.unique(), key=natural_order)
        places = topics.index.to_numpy(np.int32), indices_in(topics, pd.Index(names, dtype=str))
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
        places, entries = bin_indices(self.names, bins), self.shares.tocoo()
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

    def to_series(self) -> pd.Series:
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
    topics = unify_spellings(written)
    merged = written.nunique() - topics.nunique()
    shares = TopicShares.from_series(table.origin, topics, len(hyperedges))
    note_count(notes, merged, "topics spelled in another case or spacing, merged")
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
    others = np.array(topics.names)[bin_indices(topics.names, bins.tolist()) < 0].tolist()
    notes.append(unused + f"; these are not its bins: {some_names(others)}" * bool(others))
    return topics


def _written_topics(table: Table, hyperedges: pd.Index) -> pd.Series:
    """Each topic of each hyperedge once, from its rows or its list, by the hyperedge's number."""
    if holds_lists(table.cells("topic")):
        cells = pd.DataFrame({name: table.cells(name) for name in ("hyperedge", "topic")})
        table = Table.from_frame(table.origin, cells.explode("topic"))
    places = indices_in(table.ids("hyperedge"), hyperedges)
    pairs = pd.DataFrame({"place": places, "topic": table.text("topic").array}).dropna()
    return pairs.drop_duplicates().set_index("place")["topic"].astype(str)


def bin_indices(names: list[str], bins: list[str]) -> np.ndarray:
    """The place of each name, or else of its other spelling, among `bins`; or -1."""
    wanted, known = pd.Index(names, dtype=str), pd.Index(bins, dtype=str)
    exact = indices_in(wanted, known)
    return np.where(exact >= 0, exact, indices_in(spelling_key(wanted), spelling_key(known)))


def natural_order(name: str) -> tuple[list[str], str]:
    pieces = re.split(r"(\d+)", name.casefold())
    return [piece.zfill(20) if piece.isdigit() else piece for piece in pieces], name


def read_ratings(
    members: Table,
    pairs: tuple[np.ndarray, np.ndarray],
    incidence: csr_array,
    bins: Bins,
    notes: list[str],
) -> np.ndarray:
    """A bin's number, or -1, for each entry of `incidence`. `pairs` are the table's rows."""
    codes, written = pd.factorize(members.text("rating"))
    given = np.append(_bins_of(written, bins), -1)[codes]
    note_count(notes, ((codes >= 0) & (given < 0)).sum(), "ratings that name no bin, left out")
    entries, given = entry_numbers(incidence, *pairs)[given >= 0], given[given >= 0]
    ratings = np.full(incidence.nnz, -1, np.int16)
    ratings[entries] = given
    clashes = np.unique(entries[ratings[entries] != given])
    note_count(notes, len(clashes), "memberships with several ratings, left with none")
    ratings[clashes] = -1
    return ratings


def entry_numbers(incidence: csr_array, vertices: np.ndarray, hyperedges: np.ndarray) -> np.ndarray:
    """Where each membership stands among the stored entries of `incidence`."""
    stored, width = incidence.tocoo(), np.int64(incidence.shape[1])
    return np.searchsorted(stored.row * width + stored.col, vertices * width + hyperedges)


def _bins_of(written: pd.Index, bins: Bins) -> np.ndarray:
    """By the bin's name; or as a number, so that 4.0 is the bin named 4, or placed at 4."""
    places = bin_indices(written.tolist(), bins.names)
    values = _as_numbers(written)
    for numbers in (_as_numbers(pd.Index(bins.names)), np.array(bins.positions or [])):
        known = {number: place for place, number in enumerate(numbers.tolist())}
        places = np.where(places >= 0, places, [known.get(value, -1) for value in values])
    return places.astype(int)


def _as_numbers(text: pd.Index) -> np.ndarray:
    return pd.to_numeric(text.astype(str).str.replace(",", "."), errors="coerce").to_numpy(float)
