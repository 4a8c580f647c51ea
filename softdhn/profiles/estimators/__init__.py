"""Seeing what is known of a dataset, and learning from it in the way that fits."""

from softdhn.data.dataset import Dataset
from softdhn.profiles.topics.estimate import Estimate
from softdhn.profiles.topics.learner import Learner

__all__ = ["Learner", "estimate_profiles"]


def estimate_profiles(dataset: Dataset) -> Estimate:
    return Learner(dataset).estimate(dataset)
