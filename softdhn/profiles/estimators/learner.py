"""The model of one project, fitted again after each label."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from softdhn.data.dataset import Dataset
from softdhn.profiles.estimate import Estimate
from softdhn.profiles.estimators.histograms import from_histograms
from softdhn.profiles.estimators.ratings import from_ratings
from softdhn.profiles.estimators.topics import from_nothing, from_topics, has_enough_topics


class Learner:
    """Sees what is known of a dataset, and learns from it in the way that fits."""

    def __init__(self, dataset: Dataset, encoder: Any = None) -> None:
        self.dataset, self.encoder = dataset, encoder

    def estimate(self, dataset: Dataset, names: Mapping[str, str] | None = None) -> Estimate:
        """`dataset` is the learner's own, with the topics that are known now."""
        if _holds_ratings(dataset):
            return from_ratings(dataset)
        if has_enough_topics(with_topics := dataset.with_topics_as_bins()):
            return from_topics(with_topics)
        if dataset.counts is not None and len(dataset.labelled):
            return from_histograms(dataset)
        return from_nothing(dataset)

    def save(self, folder: Path) -> list[Path]:
        """The files that were written."""
        return []

    @classmethod
    def load(cls, folder: Path, dataset: Dataset, encoder: Any = None) -> "Learner":
        return cls(dataset, encoder)


def _holds_ratings(dataset: Dataset) -> bool:
    """Whole counts over ordered bins, unless they are all percentages."""
    counts = dataset.counts
    if counts is None or not (dataset.bins and dataset.bins.are_ordered and counts.any()):
        return False
    are_percentages = np.allclose(counts[dataset.labelled].sum(1), 100, atol=1)
    return not (counts % 1).any() and (dataset.ratings is not None or not are_percentages)
