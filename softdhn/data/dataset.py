"""A dataset in memory, with its fingerprint and its statistics."""

import hashlib
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.data.attributes import Attributes
from softdhn.data.bins import Bins, describe_bins
from softdhn.data.card import Card
from softdhn.data.labels import TopicShares, bin_indices, names_without_bin
from softdhn.data.projects import Brief
from softdhn.data.vectors import stored_arrays
from softdhn.data.weights import with_weights_in
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.utils.cache import DiskCache
from softdhn.utils.errors import InputError, some_names, warn
from softdhn.utils.text import YEAR


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A directed hypergraph with its labels and attributes.

    Vertices and hyperedges are sorted by id, so the order of the files' rows changes nothing. Those
    of arrays keep their order.

    Attributes:
        name: What messages and runs call it.
        vertices: The ids, in the order of the rows of `labels`.
        hyperedges: The ids, in the order of the incidence matrix's columns.
        bins: The entries of a histogram, or None if nothing is labelled.
        labels: Vertices × bins. A row sums to 1, or is all zeros for an unlabelled vertex.
        notes: What was dropped, merged or ignored on reading.

    Example:
        >>> import softdhn
        >>> dataset = softdhn.load_dataset("demo")
        >>> dataset.bins.names
        ['algorithms', 'databases', 'learning', 'networks', 'vision']
        >>> dataset.vertices[0], dataset.labels.shape
        ('author-0000', (3000, 5))
    """

    name: str
    source: str | None  # the name or absolute path that loads it again
    card: Card
    vertices: pd.Index
    hyperedges: pd.Index
    hypergraph: Hypergraph
    bins: Bins | None
    labels: np.ndarray
    given_split: pd.Series | None  # each vertex's part, if the vertices table marks a split
    vertex_attributes: Attributes
    hyperedge_attributes: Attributes
    notes: list[str]
    suspicions: list[str] = field(default_factory=list)  # what seems to matter, and is not used
    is_mended: bool = False  # whether it differs from its tables as they are written
    counts: np.ndarray | None = None  # vertices × bins, as the labels table has them
    topic_shares: TopicShares | None = None
    ratings: np.ndarray | None = None  # a bin's number, or -1, for each entry of the incidence
    # Text for display: the `name` column and the card's `not_features`.
    vertex_details: pd.DataFrame = field(default_factory=pd.DataFrame)
    hyperedge_details: pd.DataFrame = field(default_factory=pd.DataFrame)
    member_details: pd.DataFrame = field(default_factory=pd.DataFrame)  # as `ratings` are laid out
    # The order of a caller's integer ids, which are sorted here as text.
    vertex_order: np.ndarray | None = None
    hyperedge_order: np.ndarray | None = None
    brief: Brief | None = None  # if it is a project's
    cache: DiskCache = field(default_factory=DiskCache)

    def __repr__(self) -> str:
        return (
            f"<Dataset {self.name}: {len(self.vertices):,} vertices, "
            f"{len(self.hyperedges):,} hyperedges, {len(self.labelled):,} labelled>"
        )

    def show_warnings(self) -> "Dataset":
        """Warns of each of the `suspicions`, and returns the dataset."""
        for suspicion in self.suspicions:
            warn(suspicion)
        return self

    @cached_property
    def labelled(self) -> np.ndarray:
        """The numbers of the vertices that have a label."""
        return np.flatnonzero(self.labels.any(1))

    @cached_property
    def vertex_names(self) -> pd.Index:
        """Each vertex's name, or its id if it has none."""
        return _names(self.vertex_details, self.vertices)

    @cached_property
    def hyperedge_names(self) -> pd.Index:
        """Each hyperedge's name, or its id if it has none."""
        return _names(self.hyperedge_details, self.hyperedges)

    @cached_property
    def memberships(self) -> pd.DataFrame:
        """Each entry of the incidence: the numbers of its `vertex` and `hyperedge`, and details."""
        vertices, hyperedges = self.hypergraph.incidence.nonzero()
        return pd.DataFrame({"vertex": vertices, "hyperedge": hyperedges, **self.member_details})

    @property
    def labels_are_from_topics(self) -> bool:
        """Whether the labels are means of the hyperedges' topics, with no labels table."""
        return self.topic_shares is not None and self.counts is None

    @cached_property
    def topics(self) -> pd.Series | None:
        """Each hyperedge's topic as text, if the labels come from them."""
        return self.topic_shares.as_text() if self.topic_shares and self.counts is None else None

    @cached_property
    def hyperedge_topics(self) -> csr_array:
        """Hyperedges × bins. A row sums to 1, or is empty if the topic is unknown or no bin."""
        names = self.bins.names if self.bins else []
        if self.topic_shares is None:
            return csr_array((len(self.hyperedges), len(names)), dtype=np.float32)
        return self.topic_shares.over(names)

    @cached_property
    def structure_fingerprint(self) -> str:
        """A checksum of the ids, memberships and links, with any weights."""
        return digest([self.vertices, self.hyperedges, *self.hypergraph.arrays()])

    @cached_property
    def fingerprint(self) -> str:
        """A checksum of the structure, labels, split, text and numbers, whatever the files' form.

        Stored checkpoints and studies hold it, so what it covers cannot change.
        """
        card = self.card
        settings = [card.train_size, card.val_size, card.text_weighting, card.max_words]
        if card.folds:
            settings.append(card.folds)
        content: list[object] = [self.structure_fingerprint, settings]
        content += [self.bins and astuple(self.bins), self.labels, self.given_split]
        for side in (self.vertex_attributes, self.hyperedge_attributes):
            numbers = side.without_later_columns().numbers
            content += [side.text, numbers.columns, numbers.to_numpy()]
        return digest(content)

    def fingerprint_for(self, learn_from: str) -> str:
        """`fingerprint`, extended by whatever else bears on a result of that task."""
        more: list[object] = []
        for side_number, side in enumerate((self.vertex_attributes, self.hyperedge_attributes)):
            columns = {name: side.numbers[name].to_numpy() for name in side.worded}
            for name, values in {**columns, **side.vectors}.items():
                more += [side_number, name, *stored_arrays(values)]
        if learn_from == "hyperedges":
            topics = self.hyperedge_topics
            more += [topics.indptr.astype("<i4"), topics.indices.astype("<i4"), topics.data]
        if learn_from == "counts":
            more += [self.counts, self.ratings]
        return digest([self.fingerprint, *more]) if more else self.fingerprint

    def without_later_columns(self) -> "Dataset":
        """The dataset with only the features that release 0.1 read, for its checkpoints."""
        return replace(
            self,
            vertex_attributes=self.vertex_attributes.without_later_columns(),
            hyperedge_attributes=self.hyperedge_attributes.without_later_columns(),
            cache=DiskCache(),
        )

    def in_callers_order(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table with a row for each vertex or hyperedge, as a caller from Python expects it."""
        orders = {"vertex": self.vertex_order, "hyperedge": self.hyperedge_order}
        order = orders.get(table.columns[0])
        return table if order is None else table.iloc[order].reset_index(drop=True)

    def without_weights(self) -> "Dataset":
        """The dataset for a model from before weights, to which a hyperedge's was a feature."""
        weights = self.hypergraph.weights
        if weights is None:
            return self
        hypergraph = replace(self.hypergraph, weights=None)
        labels = self.labels
        if self.topic_shares and self.bins and self.labels_are_from_topics:
            shares = self.topic_shares.histograms(hypergraph)
            labels = shares.reindex(columns=self.bins.names, fill_value=0).to_numpy(np.float32)
        attributes = self.hyperedge_attributes
        if weights.hyperedge_weights is not None:
            numbers = attributes.numbers.assign(weight=weights.hyperedge_weights)
            attributes = replace(attributes, numbers=numbers.sort_index(axis=1))
        return replace(
            self,
            card=with_weights_in(self.card),
            hypergraph=hypergraph,
            labels=labels.copy(),
            hyperedge_attributes=attributes,
            cache=DiskCache(),
        )

    def with_topics_as_bins(self) -> "Dataset":
        """The dataset with a bin for each topic that the labels lack, unless bins have a cost."""
        if not (self.topic_shares and self.bins and self.bins.are_topics):
            return self
        lacking = names_without_bin(self.topic_shares.names, self.bins.names)
        if not lacking:
            return self
        return self.with_bins(describe_bins(self.bins.names + lacking, self.card))

    def with_bins(self, bins: Bins) -> "Dataset":
        """The same dataset with its labels laid out over `bins`, such as a checkpoint's."""
        if self.bins == bins:
            return self
        names = self.bins.names if self.bins else []
        targets = self._match_bins(names, bins)
        is_kept = targets >= 0

        def rearrange(values: np.ndarray) -> np.ndarray:
            result = np.zeros((len(values), len(bins.names)), values.dtype)
            result[:, targets[is_kept]] = values[:, is_kept]
            result[values[:, ~is_kept].any(1)] = 0
            return result

        notes = list(self.notes)
        if new := [name for name, kept in zip(names, is_kept, strict=True) if not kept]:
            notes.append(f"new topics, whose members count as unlabelled: {some_names(new)}")
        renumbered = np.append(targets, -1).astype(np.int16)
        return replace(
            self,
            bins=bins,
            labels=rearrange(self.labels),
            counts=None if self.counts is None else rearrange(self.counts),
            ratings=None if self.ratings is None else renumbered[self.ratings],
            notes=notes,
        )

    def _match_bins(self, names: list[str], bins: Bins) -> np.ndarray:
        """The index in `bins`, or -1, of each of this dataset's bins. They must fit."""
        if self.labels_are_from_topics:
            # A later batch of the same source may lack some topics, have new ones, or respell them.
            indices = bin_indices(names, bins.names)
            fits = bool((indices >= 0).any())
        else:
            indices = pd.Index(bins.names).get_indexer(names)
            may_lack_some = bool(self.topic_shares) or self.ratings is not None
            fits = bool((indices >= 0).all()) and (len(names) == len(bins.names) or may_lack_some)
        if names and not fits:
            raise InputError(
                f"the checkpoint predicts the bins {some_names(bins.names)}, "
                f"but {self.name} has {some_names(names)}"
            )
        return indices


def _names(details: pd.DataFrame, ids: pd.Index) -> pd.Index:
    """The id stands in where there is no name."""
    if "name" not in details:
        return ids
    return pd.Index(details["name"].fillna(pd.Series(ids)).array, dtype=str)


def hyperedge_years(dataset: Dataset) -> np.ndarray:
    """Each hyperedge's year, from a `year` column for display or of features; 0 for none."""
    column = dataset.hyperedge_details.get("year")
    if column is None:
        column = dataset.hyperedge_attributes.numbers.get("year")
    if column is None:
        return np.zeros(len(dataset.hyperedges), int)
    codes, distinct = pd.factorize(column)
    matches = (YEAR.search(str(cell)) for cell in distinct)
    years = [int(match[0]) if match else 0 for match in matches]
    return np.array([*years, 0])[codes]  # the code of a blank is -1


def statistics(dataset: Dataset) -> dict[str, str]:
    """The dataset described in a few lines, as `softdhn data info` prints them."""
    hypergraph = dataset.hypergraph
    sizes = hypergraph.hyperedge_degrees.members
    counts = {
        "Vertices": hypergraph.vertex_count,
        "  labelled": len(dataset.labelled),
        "  in no hyperedge": (hypergraph.vertex_degrees == 0).sum(),
        "Hyperedges": hypergraph.hyperedge_count,
        "  with no members": (sizes == 0).sum(),
        "  with one member": (sizes == 1).sum(),
        "Memberships": hypergraph.incidence.nnz,
        "Links": hypergraph.links.nnz,
    }
    return {name: f"{count:,}" for name, count in counts.items()} | {
        "Members per hyperedge": _describe_degrees(sizes),
        "Hyperedges per vertex": _describe_degrees(hypergraph.vertex_degrees),
        "Weights": _describe_weights(hypergraph),
        "Bins": _describe_bins(dataset),
        "Vertex features": _describe_features(dataset.vertex_attributes),
        "Hyperedge features": _describe_features(dataset.hyperedge_attributes),
        "Default split": _describe_split(dataset),
        "Fingerprint": dataset.fingerprint,
    }


def _describe_degrees(degrees: np.ndarray) -> str:
    return f"mean {degrees.mean():.1f}, largest {degrees.max():,}" if len(degrees) else "none"


def _describe_weights(hypergraph: Hypergraph) -> str:
    ranges = [
        f"{name} {weights.min():g} to {weights.max():g}"
        for name, weights in hypergraph.pair_weights()._asdict().items()
        if weights is not None
    ]
    return ", ".join(ranges) or "none"


def _describe_bins(dataset: Dataset) -> str:
    bins = dataset.bins
    if bins is None:
        return "none"
    kind = "topics"
    if bins.are_ordered:
        kind = "on a line"
    elif bins.matrix:
        kind = "with a cost matrix"
    return f"{len(bins.names)} {kind}: {some_names(bins.names)}"


def _describe_features(attributes: Attributes) -> str:
    return some_names(attributes.column_names) or "none of their own"


def _describe_split(dataset: Dataset) -> str:
    if dataset.given_split is not None:
        counts = dataset.given_split.iloc[dataset.labelled].fillna("unused").value_counts()
        return "as marked: " + ", ".join(f"{count:,} {part}" for part, count in counts.items())
    if folds := dataset.card.folds:
        return f"{folds}-fold cross-validation, val {dataset.card.val_size:g} of the other folds"
    return f"train {dataset.card.train_size:g}, val {dataset.card.val_size:g}, the rest test"


def digest(values: Iterable[object]) -> str:
    """A short checksum of arrays, columns and plain values. Stored files hold it as it is."""
    sha = hashlib.sha256()
    for value in values:
        if isinstance(value, pd.Index | pd.Series):  # as `ascii` writes a list, without holding it
            sha.update(b"[")
            for start in range(0, len(value), 10_000):
                cells = pd.Series(value.array[start : start + 10_000]).fillna("").tolist()
                comma = ", " if start else ""
                sha.update((comma + ascii(cells)[1:-1]).encode())
            sha.update(b"]")
        else:
            sha.update(value.tobytes() if isinstance(value, np.ndarray) else ascii(value).encode())
        sha.update(b"\0")
    return sha.hexdigest()[:16]
