"""A dataset in memory."""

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
from softdhn.data.labels import TopicShares, bin_indices
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.utils.cache import DiskCache
from softdhn.utils.errors import InputError, some_names, warn
from softdhn.utils.text import YEAR


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A directed hypergraph with its labels and attributes.

    Vertices and hyperedges are sorted by id, so the order of the files' rows changes nothing.
    """

    name: str
    source: str | None  # the name or absolute path that loads it again
    card: Card
    vertices: pd.Index
    hyperedges: pd.Index
    hypergraph: Hypergraph
    bins: Bins | None
    labels: np.ndarray  # vertices × bins; zeros for an unlabelled vertex
    given_split: pd.Series | None
    vertex_attributes: Attributes
    hyperedge_attributes: Attributes
    notes: list[str]  # what was dropped, merged or ignored on reading
    suspicions: list[str] = field(default_factory=list)  # what seems to matter, and is not used
    is_mended: bool = False  # whether it differs from its tables as they are written
    counts: np.ndarray | None = None  # vertices × bins, as the labels table has them
    topic_shares: TopicShares | None = None
    ratings: np.ndarray | None = None  # a bin's number, or -1, for each entry of the incidence
    # Text for display: the `name` column and the card's `not_features`.
    vertex_details: pd.DataFrame = field(default_factory=pd.DataFrame)
    hyperedge_details: pd.DataFrame = field(default_factory=pd.DataFrame)
    member_details: pd.DataFrame = field(default_factory=pd.DataFrame)  # as `ratings` are laid out
    cache: DiskCache = field(default_factory=DiskCache)

    def __repr__(self) -> str:
        return (
            f"<Dataset {self.name}: {len(self.vertices):,} vertices, "
            f"{len(self.hyperedges):,} hyperedges, {len(self.labelled):,} labelled>"
        )

    def show_warnings(self) -> "Dataset":
        for suspicion in self.suspicions:
            warn(suspicion)
        return self

    @cached_property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.labels.any(1))

    @cached_property
    def vertex_names(self) -> pd.Index:
        return _names(self.vertex_details, self.vertices)

    @cached_property
    def hyperedge_names(self) -> pd.Index:
        return _names(self.hyperedge_details, self.hyperedges)

    @cached_property
    def memberships(self) -> pd.DataFrame:
        """Each entry of the incidence: the numbers of its `vertex` and `hyperedge`, and details."""
        vertices, hyperedges = self.hypergraph.incidence.nonzero()
        return pd.DataFrame({"vertex": vertices, "hyperedge": hyperedges, **self.member_details})

    @property
    def labels_are_from_topics(self) -> bool:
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
        incidence, links = self.hypergraph.incidence, self.hypergraph.links
        patterns = [incidence.indptr, incidence.indices, links.indptr, links.indices]
        return digest([self.vertices, self.hyperedges, *(each.astype("<i4") for each in patterns)])

    @cached_property
    def fingerprint(self) -> str:
        """Of the structure, labels, split, text and numbers, whatever the files' form.

        Stored checkpoints and studies hold it, so what it covers cannot change.
        """
        card = self.card
        settings = [card.train_size, card.val_size, card.text_weighting, card.max_words]
        settings += [card.folds] if card.folds else []
        content: list[object] = [self.structure_fingerprint, settings]
        content += [self.bins and astuple(self.bins), self.labels, self.given_split]
        for side in (self.vertex_attributes, self.hyperedge_attributes):
            numbers = side.without_later_columns().numbers
            content += [side.text, numbers.columns, numbers.to_numpy()]
        return digest(content)

    def fingerprint_for(self, learn_from: str) -> str:
        """Of all that bears on a result of that task. It is `fingerprint` if nothing else does."""
        more: list[object] = []
        for place, side in enumerate((self.vertex_attributes, self.hyperedge_attributes)):
            columns = {name: side.numbers[name].to_numpy() for name in side.worded}
            for name, values in {**columns, **side.vectors}.items():
                more += [place, name, values]
        if learn_from == "hyperedges":
            topics = self.hyperedge_topics
            more += [topics.indptr.astype("<i4"), topics.indices.astype("<i4"), topics.data]
        if learn_from == "counts":
            more += [self.counts, self.ratings]
        return digest([self.fingerprint, *more]) if more else self.fingerprint

    def without_later_columns(self) -> "Dataset":
        """With the features that release 0.1 read."""
        return replace(
            self,
            vertex_attributes=self.vertex_attributes.without_later_columns(),
            hyperedge_attributes=self.hyperedge_attributes.without_later_columns(),
            cache=DiskCache(),
        )

    def with_topics_as_bins(self) -> "Dataset":
        """With a bin for each topic that the labels table lacks, unless the bins have a cost."""
        if not (self.topic_shares and self.bins and self.bins.are_topics):
            return self
        names = self.topic_shares.names
        lacking = np.array(names)[bin_indices(names, self.bins.names) < 0].tolist()
        if not lacking:
            return self
        return self.with_bins(describe_bins(self.bins.names + lacking, self.card))

    def with_bins(self, bins: Bins) -> "Dataset":
        """The same dataset with its labels laid out over `bins`, such as a checkpoint's."""
        if self.bins == bins:
            return self
        own = self.bins.names if self.bins else []
        if self.labels_are_from_topics:
            # A later batch of the same source may lack some topics, have new ones, or respell them.
            places = bin_indices(own, bins.names)
            fits = bool((places >= 0).any())
        else:
            places = pd.Index(bins.names).get_indexer(own)
            may_lack_some = bool(self.topic_shares) or self.ratings is not None
            fits = bool((places >= 0).all()) and (len(own) == len(bins.names) or may_lack_some)
        if own and not fits:
            raise InputError(
                f"the checkpoint predicts the bins {some_names(bins.names)}, "
                f"but {self.name} has {some_names(own)}"
            )

        def moved(values: np.ndarray) -> np.ndarray:
            result = np.zeros((len(values), len(bins.names)), values.dtype)
            result[:, places[places >= 0]] = values[:, places >= 0]
            result[values[:, places < 0].any(1)] = 0
            return result

        notes = list(self.notes)
        if new := [name for name, place in zip(own, places, strict=True) if place < 0]:
            notes.append(f"new topics, whose members count as unlabelled: {some_names(new)}")
        renumbered = np.append(places, -1).astype(np.int16)
        return replace(
            self,
            bins=bins,
            labels=moved(self.labels),
            counts=None if self.counts is None else moved(self.counts),
            ratings=None if self.ratings is None else renumbered[self.ratings],
            notes=notes,
        )


def _names(details: pd.DataFrame, ids: pd.Index) -> pd.Index:
    """The id stands in where there is no name."""
    if "name" not in details:
        return ids
    return pd.Index(details["name"].fillna(pd.Series(ids)).array, dtype=str)


def hyperedge_years(dataset: Dataset) -> np.ndarray:
    """Each hyperedge's, from the `year` that is kept for display or is a feature; 0 for none."""
    written = dataset.hyperedge_details.get("year")
    if written is None:
        written = dataset.hyperedge_attributes.numbers.get("year")
    if written is None:
        return np.zeros(len(dataset.hyperedges), int)
    numbers, texts = pd.factorize(written)
    years = [int(match[0]) if (match := YEAR.search(str(text))) else 0 for text in texts]
    return np.array([*years, 0])[numbers]


def statistics(dataset: Dataset) -> dict[str, str]:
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
        "Members per hyperedge": _spread(sizes),
        "Hyperedges per vertex": _spread(hypergraph.vertex_degrees),
        "Bins": _bins(dataset),
        "Vertex features": _features(dataset.vertex_attributes),
        "Hyperedge features": _features(dataset.hyperedge_attributes),
        "Default split": _split(dataset),
        "Fingerprint": dataset.fingerprint,
    }


def _spread(degrees: np.ndarray) -> str:
    return f"mean {degrees.mean():.1f}, largest {degrees.max():,}" if len(degrees) else "none"


def _bins(dataset: Dataset) -> str:
    if (bins := dataset.bins) is None:
        return "none"
    kind = "on a line" if bins.are_ordered else "with a cost matrix" if bins.matrix else "topics"
    return f"{len(bins.names)} {kind}: {some_names(bins.names)}"


def _features(attributes: Attributes) -> str:
    return some_names(attributes.column_names) or "none of their own"


def _split(dataset: Dataset) -> str:
    if dataset.given_split is not None:
        counts = dataset.given_split.iloc[dataset.labelled].fillna("unused").value_counts()
        return "as marked: " + ", ".join(f"{count:,} {part}" for part, count in counts.items())
    if folds := dataset.card.folds:
        return f"{folds}-fold cross-validation, val {dataset.card.val_size:g} of the other folds"
    return f"train {dataset.card.train_size:g}, val {dataset.card.val_size:g}, the rest test"


def digest(values: Iterable[object]) -> str:
    sha = hashlib.sha256()
    for value in values:
        if isinstance(value, pd.Index | pd.Series):  # as `ascii` writes a list, without holding it
            sha.update(b"[")
            for start in range(0, len(value), 10_000):
                cells = pd.Series(value.array[start : start + 10_000]).fillna("").tolist()
                sha.update((", " * bool(start) + ascii(cells)[1:-1]).encode())
            sha.update(b"]")
        else:
            sha.update(value.tobytes() if isinstance(value, np.ndarray) else ascii(value).encode())
        sha.update(b"\0")
    return sha.hexdigest()[:16]
