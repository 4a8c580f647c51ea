"""A dataset in memory."""

import hashlib
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from softdhn.cache import DiskCache
from softdhn.data.bins import Bins
from softdhn.data.card import Card
from softdhn.data.tables.table import likeness
from softdhn.errors import InputError
from softdhn.hypergraph.structure import Hypergraph


class Attributes(NamedTuple):
    """What is known of each vertex, or of each hyperedge, that a model may see."""

    text: pd.Series | None
    numbers: pd.DataFrame  # NaN where blank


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
    topics: pd.Series | None  # per hyperedge, if the labels come from them; never a model's input
    given_split: pd.Series | None
    vertex_attributes: Attributes
    hyperedge_attributes: Attributes
    notes: list[str]  # what was dropped, merged or ignored on reading
    cache: DiskCache = field(default_factory=DiskCache)

    def __repr__(self) -> str:
        return (
            f"<Dataset {self.name}: {len(self.vertices):,} vertices, "
            f"{len(self.hyperedges):,} hyperedges, {len(self.labelled):,} labelled>"
        )

    @cached_property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.labels.any(1))

    @cached_property
    def structure_fingerprint(self) -> str:
        incidence, links = self.hypergraph.incidence, self.hypergraph.links
        patterns = [incidence.indptr, incidence.indices, links.indptr, links.indices]
        return _digest([self.vertices, self.hyperedges, *(part.astype("<i4") for part in patterns)])

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever anything that bears on a result does, and not with the files' form."""
        card = self.card
        settings = [card.train_size, card.val_size, card.text_weighting, card.max_words]
        settings += [card.folds] if card.folds else []
        parts: list[object] = [self.structure_fingerprint, settings]
        parts += [self.bins and astuple(self.bins), self.labels, self.given_split]
        for text, numbers in (self.vertex_attributes, self.hyperedge_attributes):
            parts += [text, numbers.columns, numbers.to_numpy()]
        return _digest(parts)

    def with_bins(self, bins: Bins) -> "Dataset":
        """The same dataset with its labels laid out over `bins`, such as a checkpoint's."""
        if self.bins == bins:
            return self
        own = self.bins.names if self.bins else []
        # A later batch of the same source may lack some topics, have new ones, or respell them.
        if self.topics is not None:
            spelling = dict(zip(likeness(pd.Index(bins.names)), bins.names, strict=True))
            own = [spelling.get(*pair) for pair in zip(likeness(pd.Index(own)), own, strict=True)]
        shared, new = set(own) & set(bins.names), [name for name in own if name not in bins.names]
        if own and not (shared if self.topics is not None else set(own) == set(bins.names)):
            raise InputError(
                f"the checkpoint predicts the bins {some_names(bins.names)}, "
                f"but {self.name} has {some_names(own)}"
            )
        labels, notes = pd.DataFrame(self.labels, columns=own), list(self.notes)
        if new:
            labels.loc[labels[new].any(axis=1)] = 0
            notes.append(f"new topics, whose members count as unlabelled: {some_names(new)}")
        labels = labels.reindex(columns=bins.names, fill_value=0).to_numpy(np.float32, copy=True)
        return replace(self, bins=bins, labels=labels, notes=notes)


def _digest(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, pd.Index | pd.Series):  # as `ascii` writes a list, without holding it
            digest.update(b"[")
            for start in range(0, len(part), 10_000):
                cells = pd.Series(part.array[start : start + 10_000]).fillna("").tolist()
                digest.update((", " * bool(start) + ascii(cells)[1:-1]).encode())
            digest.update(b"]")
        else:
            digest.update(part.tobytes() if isinstance(part, np.ndarray) else ascii(part).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:16]


def some_names(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
