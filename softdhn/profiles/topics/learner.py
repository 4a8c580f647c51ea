"""The model of one project, fitted again after each label."""

import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from softdhn.bibliography.topics import OTHER
from softdhn.data.bins import Bins
from softdhn.data.dataset import Dataset, digest
from softdhn.models.problems.counts.observations import are_percentages
from softdhn.models.problems.selection_bias import SelectionTest
from softdhn.profiles.audit import Asked, audit_of
from softdhn.profiles.estimators.histograms import from_histograms
from softdhn.profiles.estimators.ratings import from_ratings
from softdhn.profiles.estimators.topic_model.corpus import Corpus, NewPapers, TextEncoder
from softdhn.profiles.estimators.topic_model.curve import Curve, Point, Stage, milestones
from softdhn.profiles.estimators.topic_model.labels import Labels
from softdhn.profiles.estimators.topic_model.model import TopicModel
from softdhn.profiles.estimators.topic_model.saved import Kept
from softdhn.profiles.estimators.topic_model.strays import Strays
from softdhn.profiles.estimators.topics import from_counting, from_nothing, from_topics
from softdhn.profiles.topics.estimate import Estimate

Numbers = Sequence[Sequence[int]]


class Learner:
    """Sees what is known of a dataset, and learns from it in the way that fits.

    It keeps all that the labels do not change. A result depends on the labels and names alone, and
    not on the fits before it. Threads may share one.
    """

    def __init__(self, dataset: Dataset, encoder: TextEncoder | None = None) -> None:
        self.dataset, self.encoder = dataset, encoder
        self._kept, self._lock = Kept(), threading.RLock()
        self._labels_of: WeakKeyDictionary[Dataset, Labels] = WeakKeyDictionary()

    @classmethod
    def load(cls, folder: Path, dataset: Dataset, encoder: TextEncoder | None = None) -> "Learner":
        learner = cls(dataset, encoder)
        learner._kept = Kept.read(folder, learner._made_for)
        return learner

    def save(self, folder: Path) -> list[Path]:
        """The files that were written."""
        with self._lock:
            return [self._kept.write(folder, self._made_for)] if self._kept.constants else []

    def estimate(
        self, dataset: Dataset, names: Mapping[str, str] | None = None, asked: Asked | None = None
    ) -> Estimate:
        """`dataset` is the learner's own, with the topics that are known now.

        Args:
            names: The description, or "", of each bin whose name says what it is about.
            asked: What the product asked the user. By default, the user chose every label.
        """
        if _holds_ratings(dataset):
            return from_ratings(dataset)
        with_topics = dataset.with_topics_as_bins()
        labels = Labels.of(with_topics, names or {})
        if len(labels.rows) == len(dataset.hyperedges):
            estimate = from_counting(with_topics)
        elif not labels.are_enough and dataset.counts is not None and len(dataset.labelled):
            return from_histograms(dataset)
        elif labels.can_be_learned:
            labels = self._audited(labels, asked or Asked())
            with_topics, model = self._with_strays(with_topics, self._fitted(labels))
            estimate = from_topics(with_topics, model, self.encoder.name if self.encoder else None)
        else:
            return from_nothing(dataset)
        self._labels_of[estimate.dataset] = labels
        return estimate

    def classify(
        self,
        estimate: Estimate,
        texts: Sequence[str],
        authors: Numbers | None = None,
        references: Numbers | None = None,
    ) -> np.ndarray:
        """New papers × the bins of one of this learner's estimates. Nothing of them is kept.

        One more column follows for `Other`, if a new paper needs it and the estimate lacks it.

        Args:
            authors: For each paper, the numbers of its vertices; -1 for one that the dataset lacks.
            references: Likewise, of the hyperedges that it cites.
        """
        labels, none = self._labels_of.get(estimate.dataset), [()] * len(texts)
        if labels is None:
            return np.empty((len(texts), 0), np.float32)
        if not (labels.can_be_learned and len(texts)):
            return np.tile(labels.prior.float().numpy(), (len(texts), 1))
        with self._lock:
            network = self._kept.network(labels) or self._fitted(labels).network
            joined = self._corpus.with_new(NewPapers(texts, authors or none, references or none))
            chances = TopicModel.fit(joined, labels, network).chances
            other = estimate.other if estimate.other in range(labels.bins) else None
            strays = Strays.among(joined, labels, other)
            return strays.applied(chances, other)[len(self._corpus) :]

    def curve(self, estimate: Estimate, order: Sequence[str], asked: Asked | None = None) -> Curve:
        """The accuracy as the labels came. `order` has their hyperedges' ids, the oldest first.

        The topics that came with the dataset count as older, in a random order.
        """
        labels, trust = self._labels_of.get(estimate.dataset), estimate.trust
        if not (labels and trust.accuracies and trust.accuracy_range):
            return Curve.of([], ~estimate.is_known)
        own = estimate.dataset.hyperedges.get_indexer(list(dict.fromkeys(order)))
        own = own[np.isin(own, labels.rows)]
        rows = np.r_[np.random.default_rng(0).permutation(np.setdiff1d(labels.rows, own)), own]
        with self._lock:
            earlier = [labels.only(rows[:count]) for count in milestones(len(rows))]
            stages = self._stages(earlier, asked or Asked())
        assert estimate.hyperedge_shares is not None
        now = Point(len(rows), trust.accuracies[0], *trust.accuracy_range)
        return Curve.of(
            [*stages, Stage(now, estimate.hyperedge_shares.argmax(1))], ~estimate.is_known
        )

    def _stages(self, earlier: list[tuple[Labels, np.ndarray]], asked: Asked) -> list[Stage]:
        kept, stages = {}, []
        for untested, bins in earlier:
            labels = self._audited(untested, asked)
            if labels.can_test:
                tests = [labels.audit.rows, labels.audit.skipped_share]
                key = digest([labels.checksum, labels.names, *tests])
                kept[key] = self._kept.stages.get(key) or Stage.of(
                    TopicModel.fit(self._corpus, labels)
                )
                stages.append(Stage(kept[key].point, bins[kept[key].guesses]))
        self._kept.stages = kept
        return stages

    def _with_strays(self, dataset: Dataset, model: TopicModel) -> tuple[Dataset, TopicModel]:
        """Papers that are like no name go to `Other`, which gains a bin if it has none."""
        assert dataset.bins is not None
        names, labels = dataset.bins.names, model.labels
        if not (any(labels.names) and dataset.bins.are_topics):
            return dataset, model
        other = names.index(OTHER) if OTHER in names else None
        with self._lock:
            chances = Strays.among(self._corpus, labels, other).applied(model.chances, other)
        if chances.shape[1] > labels.bins:
            dataset, labels = dataset.with_bins(Bins([*names, OTHER])), labels.with_one_more_bin()
        return dataset, model._replace(labels=labels, chances=chances)

    def _audited(self, labels: Labels, asked: Asked) -> Labels:
        audit = audit_of(self.dataset.hyperedges, labels.rows, asked, self._selection_test)
        return labels._replace(audit=audit)

    def _fitted(self, labels: Labels) -> TopicModel:
        with self._lock:
            model = TopicModel.fit(self._corpus, labels, self._kept.network(labels))
            self._kept.keep(model)
            return model

    @cached_property
    def _corpus(self) -> Corpus:
        return Corpus.of(self.dataset, self.encoder, self._kept.constants)

    @cached_property
    def _selection_test(self) -> SelectionTest:
        return SelectionTest.for_hyperedges(self.dataset)

    @cached_property
    def _made_for(self) -> dict[str, str | None]:
        encoder = self.encoder.name if self.encoder else None
        return {"dataset": self.dataset.fingerprint_for("vertices"), "encoder": encoder}


def _holds_ratings(dataset: Dataset) -> bool:
    """Whole counts over ordered bins, unless they are all percentages."""
    counts = dataset.counts
    if counts is None or not (dataset.bins and dataset.bins.are_ordered and counts.any()):
        return False
    return not ((counts % 1).any() or are_percentages(dataset))
