"""Seeing what is known of a dataset, and learning from it in the way that fits."""

import numpy as np

from softdhn.data.dataset import Dataset
from softdhn.profiles.estimate import Estimate
from softdhn.profiles.estimators.histograms import from_histograms
from softdhn.profiles.estimators.ratings import from_ratings
from softdhn.profiles.estimators.topics import from_nothing, from_topics, has_enough_topics


def estimate_profiles(dataset: Dataset) -> Estimate:
    if _holds_ratings(dataset):
        return from_ratings(dataset)
    if has_enough_topics(with_topics := dataset.with_topics_as_bins()):
        return from_topics(with_topics)
    if dataset.counts is not None and len(dataset.labelled):
        return from_histograms(dataset)
    return from_nothing(dataset)


def _holds_ratings(dataset: Dataset) -> bool:
    """Whole counts over ordered bins, unless they are all percentages."""
    counts = dataset.counts
    if counts is None or not (dataset.bins and dataset.bins.are_ordered and counts.any()):
        return False
    are_percentages = np.allclose(counts[dataset.labelled].sum(1), 100, atol=1)
    return not (counts % 1).any() and (dataset.ratings is not None or not are_percentages)
