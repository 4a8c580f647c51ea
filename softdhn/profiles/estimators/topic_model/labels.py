"""What the user has said of the topics."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from softdhn.bibliography.topics import OTHER, topic_key
from softdhn.data.dataset import Dataset, digest
from softdhn.models.problems.hyperedges.split import FEWEST_TOPICS, known_hyperedges, usable_labels
from softdhn.nn.networks.mix_dhn.folds import smoothed_prior
from softdhn.profiles.audit import Audit


class Labels(NamedTuple):
    """The known papers with their topics, and the vertices with a row in the labels table.

    Attributes:
        names: For each bin, its name and description as one text; "" if the user gave none.
        audit: Which of the known papers stand for the unknown ones.
    """

    rows: np.ndarray
    topics: Tensor
    vertices: np.ndarray
    histograms: Tensor
    names: tuple[str, ...]
    audit: Audit = Audit()

    @classmethod
    def of(cls, dataset: Dataset, names: Mapping[str, str]) -> "Labels":
        """`Other` has no meaning of its own, and with no text to match, no name has."""
        texts = {
            topic_key(name): f"{name}. {more}" if more else name for name, more in names.items()
        }
        texts.pop(topic_key(OTHER), None)
        if dataset.hyperedge_attributes.text is None:
            texts = {}
        bins = dataset.bins.names if dataset.bins else []
        rows, vertices = known_hyperedges(dataset), usable_labels(dataset)
        topics = torch.from_numpy(dataset.hyperedge_topics[rows].toarray())
        histograms = torch.from_numpy(dataset.labels[vertices]).float()
        return cls(
            rows,
            topics,
            vertices,
            histograms,
            tuple(texts.get(topic_key(name), "") for name in bins),
        )

    @property
    def bins(self) -> int:
        return self.topics.shape[1]

    @property
    def is_named(self) -> np.ndarray:
        return np.array([bool(name) for name in self.names], bool)

    @property
    def can_test(self) -> bool:
        """Whether anything can be said of the errors on the unknown papers."""
        return self.are_enough and len(self.audit.rows) >= FEWEST_TOPICS

    @property
    def typical(self) -> np.ndarray:
        """The places in `rows` of those that test the model, or for want of them, of all."""
        tests = self.audit.rows if self.can_test else self.rows
        return np.searchsorted(self.rows, tests)

    @property
    def prior(self) -> Tensor:
        return smoothed_prior(self.topics[self.typical].double().sum(0))

    @property
    def are_enough(self) -> bool:
        """To learn from with no names."""
        return len(self.rows) >= FEWEST_TOPICS and self.bins > 1

    @property
    def can_be_learned(self) -> bool:
        return self.are_enough or (any(self.names) and self.bins > 1)

    @property
    def checksum(self) -> str:
        """Of all that trains the network."""
        shares = self.topics.numpy(), self.histograms.numpy()
        return digest([self.rows, self.vertices, *shares])

    def with_one_more_bin(self) -> "Labels":
        """Which has no label and no name."""
        return self._replace(
            topics=pad(self.topics, (0, 1)),
            histograms=pad(self.histograms, (0, 1)),
            names=(*self.names, ""),
        )

    def only(self, rows: np.ndarray) -> tuple["Labels", np.ndarray]:
        """As they were when no other paper was known, and the bins that they had then."""
        kept = np.flatnonzero(np.isin(self.rows, rows)).tolist()
        is_met = (self.topics[kept].any(0) | self.histograms.any(0)).numpy()
        bins = np.flatnonzero(is_met | self.is_named)
        topics, names = self.topics[kept][:, bins], tuple(self.names[each] for each in bins)
        return Labels(self.rows[kept], topics, self.vertices, self.histograms[:, bins], names), bins
