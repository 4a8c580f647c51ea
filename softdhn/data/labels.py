"""What is known of a dataset: vertices' histograms, hyperedges' topics and members' ratings."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.data.bins import Bins, require_few_bins
from softdhn.data.tables.cells import (
    column_key,
    holds_lists,
    indices_in,
    loose_key,
    spelling_key,
    unify_spellings,
)
from softdhn.data.tables.table import Table
from softdhn.nn.hypergraph.operators import relative_weights
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.utils.errors import InputError, note_count, some_names


def has_classes(labels: Table) -> bool:
    """Whether a labels table has the column `class` in place of a column for each bin."""
    if "class" not in labels:
        return False
    return not labels.columns_besides("vertex", "class") or not labels.is_numeric("class")


def read_classes(labels: Table) -> "TopicShares":
    """The `class` of each row of a labels table. The classes in a list share their row equally."""
    cells = pd.DataFrame({"class": labels.cells("class").array}).explode("class")
    classes = unify_spellings(Table(labels.origin, cells).text("class").dropna())
    if any(column_key(name) == "vertex" for name in classes.unique()):
        raise InputError(f"{labels.origin}: a class may not be named vertex")
    require_few_bins(f"the class column of {labels.origin}", classes.nunique())
    is_repeated = classes.reset_index().duplicated().to_numpy()
    return TopicShares.from_series(labels.origin, classes[~is_repeated], len(labels))


def _bins_and_counts(table: Table) -> tuple[list[str], np.ndarray]:
    """The bins of a labels table, and its rows × bins. An unlabelled row is all NaN."""
    if has_classes(table):
        bins, shares = read_classes(table)
        counts = shares.toarray()
        counts[~counts.any(1)] = np.nan
        return bins, counts
    bins = table.columns_besides("vertex")
    require_few_bins(table.origin, len(bins))
    return bins, table.numbers(bins)


def counts_from_table(table: Table, vertices: pd.Index) -> pd.DataFrame:
    """The numbers of a labels table, as vertices × bins. An unlabelled vertex has zeros."""
    bins, counts = _bins_and_counts(table)
    ids = table.ids("vertex")
    indices = vertices.get_indexer(ids)
    if (indices < 0).any():
        raise _unknown_vertex(table, ids.iloc[[np.argmin(indices)]], vertices)

    is_labelled = ~np.isnan(counts).all(1)
    ids = ids[is_labelled]
    indices = indices[is_labelled]
    counts = np.nan_to_num(counts[is_labelled])
    _check_counts(table, ids, counts, bins)

    # Rows for one vertex must agree in their shares. The largest of them is kept.
    by_vertex = np.zeros((len(vertices), len(bins)))
    order = np.argsort(counts.max(1, initial=0), kind="stable")
    by_vertex[indices[order]] = counts[order]
    differs = (np.abs(_shares(by_vertex[indices]) - _shares(counts)) > 1e-9).any(1)
    if differs.any():
        vertex = ids.iloc[differs.argmax()]
        first, *_, last = ids.index[ids == vertex]
        raise table.error(last, f"{vertex!r} has another label here than in row {first}")
    return pd.DataFrame(by_vertex, columns=bins)


def normalise_counts(counts: pd.DataFrame) -> pd.DataFrame:
    """Scales each row to sum to 1. A row of zeros stays as it is."""
    return pd.DataFrame(_shares(counts.to_numpy()), columns=counts.columns)


def _shares(counts: np.ndarray) -> np.ndarray:
    largest = counts.max(1, keepdims=True, initial=0)
    scaled = counts / np.where(largest, largest, 1)  # so that the sum cannot overflow
    return scaled / scaled.sum(1, keepdims=True).clip(min=1)


def _unknown_vertex(table: Table, cell: pd.Series, vertices: pd.Index) -> InputError:
    row = cell.index[0]
    vertex = cell.iloc[0]
    alike = vertices[loose_key(vertices).array == loose_key(cell).iloc[0]]
    hint = f"; they have {alike[0]!a}, and this is {vertex!a}" if len(alike) else ""
    return table.error(row, f"the vertex {vertex!r} is in neither members nor vertices{hint}")


def _check_counts(table: Table, ids: pd.Series, counts: np.ndarray, bins: list[str]) -> None:
    if (counts < 0).any():
        first, column = np.argwhere(counts < 0)[0]
        raise table.error(
            ids.index[first], f"{counts[first, column]:g} in column {bins[column]!r} is negative"
        )
    is_all_zero = ~counts.any(1)
    if is_all_zero.any():
        row = ids.index[is_all_zero.argmax()]
        raise table.error(
            row, f"every bin of {ids[row]!r} is 0; leave them blank if its histogram is unknown"
        )


class TopicShares(NamedTuple):
    """The known topics of the hyperedges. Several topics on one hyperedge share it equally.

    Attributes:
        shares: Hyperedges × `names`. A row sums to 1, or is empty if the topic is unknown.
    """

    names: list[str]
    shares: csr_array

    @classmethod
    def from_series(cls, origin: str, topics: pd.Series, hyperedge_count: int) -> "TopicShares":
        """From an entry for each topic of each hyperedge, indexed by the hyperedge's number."""
        require_few_bins(f"the topic column of {origin}", topics.nunique())
        names = sorted(topics.unique(), key=natural_order)
        rows = topics.index.to_numpy(np.int32)
        columns = indices_in(topics, pd.Index(names, dtype=str))
        shares = csr_array((np.ones(len(topics)), (rows, columns)), (hyperedge_count, len(names)))
        counts = np.diff(shares.indptr)
        shares.data = 1 / counts.repeat(counts)
        return cls(names, shares)

    def to_series(self) -> pd.Series:
        """The reverse of `from_series`."""
        rows, columns = self.shares.nonzero()
        return pd.Series(pd.array(self.names, dtype=str).take(columns), rows)

    def histograms(self, hypergraph: Hypergraph) -> pd.DataFrame:
        """Each vertex's weighted mean over those of its hyperedges that have a topic."""
        counts = (relative_weights(hypergraph) @ self.shares).toarray()
        totals = counts.sum(1, keepdims=True)
        return pd.DataFrame(counts / np.where(totals, totals, 1), columns=self.names)

    def over(self, bins: list[str]) -> csr_array:
        """Hyperedges × `bins`. A hyperedge with a topic that is not among them is unknown."""
        bin_of_topic = bin_indices(self.names, bins)
        has_only_bins = self.shares @ (bin_of_topic < 0).astype(float) == 0
        entries = self.shares.tocoo()
        kept = has_only_bins[entries.row]
        cells = (entries.row[kept], bin_of_topic[entries.col[kept]].astype(np.int32))
        return csr_array((entries.data[kept], cells), (entries.shape[0], len(bins)), np.float32)

    def as_text(self) -> pd.Series:
        """Each hyperedge's topic, or its topics joined by semicolons."""
        starts = self.shares.indptr[:-1]
        counts = np.diff(self.shares.indptr)
        firsts = np.where(counts, np.append(self.shares.indices, -1)[starts], -1)
        text = pd.Series(pd.array(self.names, dtype=str).take(firsts, allow_fill=True))
        several = np.flatnonzero(counts > 1)
        text.iloc[several] = ["; ".join(self.names_of(row)) for row in several.tolist()]
        return text

    def names_of(self, hyperedge: int) -> list[str]:
        """The topics of one hyperedge."""
        start, end = self.shares.indptr[hyperedge : hyperedge + 2]
        return [self.names[column] for column in self.shares.indices[start:end]]


def read_topics(table: Table | None, hyperedges: pd.Index, notes: list[str]) -> TopicShares | None:
    """The `topic` column of the hyperedges table, if there is one."""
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
    """`read_topics` where the labels have a table of their own, so that a fault stops nothing."""
    try:
        topics = read_topics(table, hyperedges, notes)
    except InputError as error:
        notes.append(f"the topics are ignored: {error}")
        return None
    if topics is None or not topics.names:
        return None
    note = "with a labels table, topics are used only by --data.learn_from hyperedges"
    if others := names_without_bin(topics.names, bins.tolist()):
        note += f"; these are not its bins: {some_names(others)}"
    notes.append(note)
    return topics


def _written_topics(table: Table, hyperedges: pd.Index) -> pd.Series:
    """Each topic of each hyperedge once, from its rows or its list, by the hyperedge's number."""
    if holds_lists(table.cells("topic")):
        cells = pd.DataFrame({name: table.cells(name) for name in ("hyperedge", "topic")})
        table = Table.from_frame(table.origin, cells.explode("topic"))
    numbers = indices_in(table.ids("hyperedge"), hyperedges)
    pairs = pd.DataFrame({"number": numbers, "topic": table.text("topic").array}).dropna()
    return pairs.drop_duplicates().set_index("number")["topic"].astype(str)


def bin_indices(names: list[str], bins: list[str]) -> np.ndarray:
    """The index among `bins` of each name, or else of another spelling of it; or -1."""
    wanted = pd.Index(names, dtype=str)
    known = pd.Index(bins, dtype=str)
    exact = indices_in(wanted, known)
    return np.where(exact >= 0, exact, indices_in(spelling_key(wanted), spelling_key(known)))


def names_without_bin(names: list[str], bins: list[str]) -> list[str]:
    """The names that are not among `bins` in any spelling."""
    indices = bin_indices(names, bins)
    return [name for name, index in zip(names, indices, strict=True) if index < 0]


def natural_order(name: str) -> tuple[list[str], str]:
    """A sort key that ignores letter case, and puts "topic 2" before "topic 10"."""
    pieces = re.split(r"(\d+)", name.casefold())
    return [piece.zfill(20) if piece.isdigit() else piece for piece in pieces], name


def read_member_ratings(
    members: Table,
    pairs: tuple[np.ndarray, np.ndarray],
    incidence: csr_array,
    bins: Bins,
    notes: list[str],
) -> np.ndarray:
    """The `rating` column of the members table: the bin that each membership gave.

    Args:
        pairs: The numbers of the vertex and the hyperedge in each row of the table.

    Returns:
        A bin's number, or -1, for each entry of `incidence`.
    """
    codes, written = pd.factorize(members.text("rating"))
    bin_of_row = np.append(_bins_of_ratings(written, bins), -1)[codes]
    is_rated = bin_of_row >= 0
    note_count(notes, ((codes >= 0) & ~is_rated).sum(), "ratings that name no bin, left out")
    entries = entry_numbers(incidence, *pairs)[is_rated]
    given = bin_of_row[is_rated]
    ratings = np.full(incidence.nnz, -1, np.int16)
    ratings[entries] = given
    clashes = np.unique(entries[ratings[entries] != given])
    note_count(notes, len(clashes), "memberships with several ratings, left with none")
    ratings[clashes] = -1
    return ratings


def entry_numbers(incidence: csr_array, vertices: np.ndarray, hyperedges: np.ndarray) -> np.ndarray:
    """Where each membership stands among the stored entries of `incidence`."""
    stored = incidence.tocoo()
    width = np.int64(incidence.shape[1])
    return np.searchsorted(stored.row * width + stored.col, vertices * width + hyperedges)


def _bins_of_ratings(written: pd.Index, bins: Bins) -> np.ndarray:
    """Each rating's bin by name; or as a number, so that 4.0 is the bin named 4, or placed at 4."""
    indices = bin_indices(written.tolist(), bins.names)
    values = _as_numbers(written)
    for numbers in (_as_numbers(pd.Index(bins.names)), np.array(bins.positions or [])):
        index_of = {number: index for index, number in enumerate(numbers.tolist())}
        indices = np.where(indices >= 0, indices, [index_of.get(value, -1) for value in values])
    return indices.astype(int)


def _as_numbers(text: pd.Index) -> np.ndarray:
    return pd.to_numeric(text.astype(str).str.replace(",", "."), errors="coerce").to_numpy(float)
