"""The labels and the topics' names, as a project's model takes them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from softdhn.data.dataset import Dataset
from softdhn.models.problems.hyperedges.split import FEWEST_TOPICS, usable_labels
from softdhn.nn.networks.mix_dhn.folds import smoothed_prior


class Supervision(NamedTuple):
    """All that the model is told: labels of papers and of vertices, and the topics' names.

    Attributes:
        rows: The numbers of the labelled papers, in order.
        topics: Those papers × bins.
        vertices: The numbers of the vertices with a row in the labels table.
        histograms: Those vertices × bins.
        names: For each bin, its name and description as one text; "" if the user gave none.
        tests: Those of `rows` whose errors stand for those of the unlabelled papers.
        other: The bin of `Other`, if there is one.
        has_outliers: Whether a paper may be like none of the names.
    """

    rows: np.ndarray
    topics: Tensor
    vertices: np.ndarray
    histograms: Tensor
    names: tuple[str, ...]
    tests: np.ndarray
    other: int | None
    has_outliers: bool

    @classmethod
    def from_dataset(cls, dataset: Dataset, rows: np.ndarray) -> "Supervision":
        """From a dataset with a brief, and the papers whose topics the model may see."""
        brief = dataset.brief
        assert brief is not None
        bins = dataset.bins.names if dataset.bins else []
        names = tuple(brief.names.get(name, "") for name in bins)
        vertices = usable_labels(dataset)
        return cls(
            rows=rows,
            topics=torch.from_numpy(dataset.hyperedge_topics[rows].toarray()),
            vertices=vertices,
            histograms=torch.from_numpy(dataset.labels[vertices]).float(),
            names=names,
            tests=rows[dataset.hyperedges[rows].isin(brief.tests)],
            other=bins.index(brief.other) if brief.other in bins else None,
            has_outliers=bool(any(names) and dataset.bins and dataset.bins.are_topics),
        )

    @property
    def bins(self) -> int:
        return self.topics.shape[1]

    @property
    def is_named(self) -> np.ndarray:
        """Whether the user has given each bin a name."""
        return np.array([bool(name) for name in self.names], bool)

    @property
    def are_enough(self) -> bool:
        """Whether the labels alone are enough to learn from."""
        return len(self.rows) >= FEWEST_TOPICS and self.bins > 1

    @property
    def can_be_learned(self) -> bool:
        return self.are_enough or (any(self.names) and self.bins > 1)

    @property
    def can_test(self) -> bool:
        """Whether anything can be said of the errors on the unlabelled papers."""
        return self.are_enough and len(self.tests) >= FEWEST_TOPICS

    @property
    def representative(self) -> np.ndarray:
        """The positions in `rows` of the labels that test the model, or of all if none can."""
        tests = self.tests if self.can_test else self.rows
        return np.searchsorted(self.rows, tests)

    @property
    def prior(self) -> Tensor:
        return smoothed_prior(self.topics[self.representative].double().sum(0))

    def with_other(self) -> "Supervision":
        """With one more bin for `Other`, which has no label."""
        return self._replace(
            topics=pad(self.topics, (0, 1)),
            histograms=pad(self.histograms, (0, 1)),
            names=(*self.names, ""),
            other=self.bins,
        )
