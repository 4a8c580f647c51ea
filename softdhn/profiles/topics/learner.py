"""The model of one dataset, fitted again after each label."""

import json
import threading
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from softdhn.bibliography.topics import OTHER
from softdhn.data.bins import Bins
from softdhn.data.dataset import Dataset, digest
from softdhn.models.problems.counts.observations import are_percentages
from softdhn.models.problems.selection_bias import SelectionTest
from softdhn.nn.networks.base import Constants
from softdhn.nn.networks.mix_dhn.topic_network import TopicMixture
from softdhn.profiles.topics.accuracy import CurvePoint, CurveStage, LearningCurve, milestones
from softdhn.profiles.topics.corpus import AddedPapers, Corpus, TextEncoder
from softdhn.profiles.topics.estimate import Estimate
from softdhn.profiles.topics.estimators import (
    from_counting,
    from_histograms,
    from_nothing,
    from_ratings,
    from_topics,
)
from softdhn.profiles.topics.labels import Asked, Supervision, audit_labels
from softdhn.profiles.topics.model import TopicModel, new_network
from softdhn.profiles.topics.names import Outliers
from softdhn.utils.files import atomic_write

CACHE_FILE = "model.npz"
CACHE_FORMAT = 2  # raise it whenever the features or the network change

CacheKey = Mapping[str, str | None]


class Learner:
    """Sees what is known of a dataset, and learns from it in the way that fits.

    It keeps all that the labels do not change. A result depends on the labels and names alone, and
    not on the fits before it. Thread-safe.

    Args:
        folder: Where `save` keeps its work for the next process. It is read now.
    """

    def __init__(
        self, dataset: Dataset, encoder: TextEncoder | None = None, folder: Path | None = None
    ) -> None:
        self.dataset = dataset
        self.encoder = encoder
        self._file = folder / CACHE_FILE if folder else None
        self._cache = FitCache.read(self._file, self._cache_key) if self._file else FitCache()
        self._lock = threading.RLock()
        self._labels_of: WeakKeyDictionary[Dataset, Supervision] = WeakKeyDictionary()

    def save(self) -> None:
        with self._lock:
            if self._file and self._cache.constants:
                self._cache.write(self._file, self._cache_key)

    def estimate(
        self, dataset: Dataset, names: Mapping[str, str] | None = None, asked: Asked | None = None
    ) -> Estimate:
        """Learns from what is known now.

        Args:
            dataset: The learner's own, with the topics that are known now.
            names: The description, or "", of each bin whose name says what it is about.
            asked: What the user was asked. By default, they chose every label themselves.
        """
        if _holds_ratings(dataset):
            return from_ratings(dataset)
        with_topics = dataset.with_topics_as_bins()
        labels = Supervision.from_dataset(with_topics, names or {})
        if len(labels.rows) == len(dataset.hyperedges):
            estimate = from_counting(with_topics)
        elif not labels.are_enough and dataset.counts is not None and len(dataset.labelled):
            return from_histograms(dataset)
        elif labels.can_be_learned:
            labels = self._audit(labels, asked or Asked())
            with_topics, model = self._set_outliers_apart(with_topics, self._fit(labels))
            estimate = from_topics(with_topics, model, self._encoder_name)
        else:
            return from_nothing(dataset)
        self._labels_of[estimate.dataset] = labels
        return estimate

    def classify(self, estimate: Estimate, papers: AddedPapers) -> np.ndarray:
        """New papers × the bins of one of this learner's estimates. Nothing of them is kept.

        One more column follows for `Other`, if a new paper needs it and the estimate lacks it.
        """
        labels = self._labels_of.get(estimate.dataset)
        count = len(papers.texts)
        if labels is None:
            return np.empty((count, 0), np.float32)
        if not (labels.can_be_learned and count):
            return np.tile(labels.prior.float().numpy(), (count, 1))
        with self._lock:
            network = self._cache.network(labels) or self._fit(labels).network
            corpus = self._corpus.with_papers(papers)
            probabilities = TopicModel.fit(corpus, labels, network).probabilities
            other = estimate.other if estimate.other in range(labels.bins) else None
            probabilities = Outliers.find(corpus, labels, other).apply(probabilities, other)
        return probabilities[corpus.own_count :]

    def curve(
        self, estimate: Estimate, order: Sequence[str], asked: Asked | None = None
    ) -> LearningCurve:
        """The accuracy as the labels came.

        Args:
            order: The ids of the user's labelled papers, oldest first. The topics that came with
                the dataset count as older, in a random order.
        """
        labels = self._labels_of.get(estimate.dataset)
        trust = estimate.trust
        if not (labels and trust.accuracies and trust.accuracy_range):
            return LearningCurve.from_stages([], ~estimate.is_known)
        users = estimate.dataset.hyperedges.get_indexer(list(dict.fromkeys(order)))
        users = users[np.isin(users, labels.rows)]
        exported = np.random.default_rng(0).permutation(np.setdiff1d(labels.rows, users))
        with self._lock:
            stages = self._earlier_stages(labels, np.r_[exported, users], asked or Asked())
        assert estimate.hyperedge_shares is not None
        now = CurvePoint(len(labels.rows), trust.accuracies[0], *trust.accuracy_range)
        stages.append(CurveStage(now, estimate.hyperedge_shares.argmax(1)))
        return LearningCurve.from_stages(stages, ~estimate.is_known)

    def _earlier_stages(
        self, labels: Supervision, order: np.ndarray, asked: Asked
    ) -> list[CurveStage]:
        stages = []
        to_keep = {}
        for count in milestones(len(order)):
            earlier, bins = labels.restricted_to(order[:count])
            earlier = self._audit(earlier, asked)
            if not earlier.can_test:
                continue
            audit = earlier.audit
            key = digest([earlier.checksum, earlier.names, audit.rows, audit.skipped_share])
            stage = to_keep[key] = self._cache.stages.get(key) or self._fit_stage(earlier)
            stages.append(CurveStage(stage.point, bins[stage.guesses]))
        self._cache.stages = to_keep
        return stages

    def _fit_stage(self, labels: Supervision) -> CurveStage:
        model = TopicModel.fit(self._corpus, labels)
        accuracy = model.accuracy()
        assert accuracy
        point = CurvePoint(len(labels.rows), accuracy.mean, accuracy.low, accuracy.high)
        return CurveStage(point, model.probabilities.argmax(1))

    def _set_outliers_apart(
        self, dataset: Dataset, model: TopicModel
    ) -> tuple[Dataset, TopicModel]:
        """Papers that are like no name go to `Other`, which gains a bin if it has none."""
        assert dataset.bins is not None
        names = dataset.bins.names
        labels = model.labels
        if not (any(labels.names) and dataset.bins.are_topics):
            return dataset, model
        other = names.index(OTHER) if OTHER in names else None
        with self._lock:
            outliers = Outliers.find(self._corpus, labels, other)
        probabilities = outliers.apply(model.probabilities, other)
        if probabilities.shape[1] > labels.bins:
            dataset = dataset.with_bins(Bins([*names, OTHER]))
            labels = labels.with_empty_bin()
        return dataset, model._replace(labels=labels, probabilities=probabilities)

    def _audit(self, labels: Supervision, asked: Asked) -> Supervision:
        audit = audit_labels(self.dataset.hyperedges, labels.rows, asked, self._selection_test)
        return labels._replace(audit=audit)

    def _fit(self, labels: Supervision) -> TopicModel:
        with self._lock:
            model = TopicModel.fit(self._corpus, labels, self._cache.network(labels))
            self._cache.keep_network(model)
            return model

    @cached_property
    def _corpus(self) -> Corpus:
        return Corpus.from_dataset(self.dataset, self.encoder, self._cache.constants)

    @cached_property
    def _selection_test(self) -> SelectionTest:
        return SelectionTest.for_hyperedges(self.dataset)

    @property
    def _encoder_name(self) -> str | None:
        return self.encoder.name if self.encoder else None

    @cached_property
    def _cache_key(self) -> CacheKey:
        return {"dataset": self.dataset.fingerprint_for("vertices"), "encoder": self._encoder_name}


def _holds_ratings(dataset: Dataset) -> bool:
    """Whether its labels are whole counts over ordered bins, and not all percentages."""
    counts = dataset.counts
    if counts is None or not (dataset.bins and dataset.bins.are_ordered and counts.any()):
        return False
    return not ((counts % 1).any() or are_percentages(dataset))


@dataclass
class FitCache:
    """What a learner keeps between fits. Its file has arrays and a JSON header, and no pickle.

    It all follows from the dataset and the labels. So a file that is damaged, from another version
    or for other data is ignored, which only costs time.

    Attributes:
        constants: The corpus's.
        trained_on: The checksum of the labels that gave the network's `weights`.
        stages: Of the learning curve, by a checksum of their labels and names.
    """

    constants: Constants = field(default_factory=Constants)
    trained_on: str = ""
    weights: dict[str, Tensor] = field(default_factory=dict)
    stages: dict[str, CurveStage] = field(default_factory=dict)

    def keep_network(self, model: TopicModel) -> None:
        if model.network:
            self.trained_on = model.labels.checksum
            self.weights = model.network.state_dict()

    def network(self, labels: Supervision) -> TopicMixture | None:
        """The kept network, if it was trained on these labels."""
        if labels.checksum != self.trained_on:
            return None
        network = new_network(labels.bins)
        network.load_state_dict(self.weights)
        return network

    def write(self, path: Path, key: CacheKey) -> None:
        points = {name: stage.point for name, stage in self.stages.items()}
        header = {"format": CACHE_FORMAT, "for": key, "labels": self.trained_on, "points": points}
        arrays = {
            **{f"constants/{name}": tensor.numpy() for name, tensor in self.constants.items()},
            **{f"weights/{name}": tensor.numpy() for name, tensor in self.weights.items()},
            **{f"guesses/{name}": stage.guesses for name, stage in self.stages.items()},
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as scratch:
            np.savez(scratch, allow_pickle=False, header=json.dumps(header), **arrays)

    @classmethod
    def read(cls, path: Path, key: CacheKey) -> "FitCache":
        """An empty cache, unless the file is whole and was written under that key."""
        unreadable = OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile
        with suppress(*unreadable), path.open("rb") as file, np.load(file) as arrays:
            header = json.loads(str(arrays["header"]))
            if header["format"] == CACHE_FORMAT and header["for"] == key:
                stages = {
                    name: CurveStage(CurvePoint(*point), arrays[f"guesses/{name}"])
                    for name, point in header["points"].items()
                }
                constants = Constants(_tensors_under(arrays, "constants/"))
                return cls(constants, header["labels"], _tensors_under(arrays, "weights/"), stages)
        return cls()


def _tensors_under(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, Tensor]:
    names = (name for name in arrays if name.startswith(prefix))
    return {name.removeprefix(prefix): torch.from_numpy(arrays[name]) for name in names}
