"""The model of one dataset, fitted again after each label."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from softdhn.bibliography.topics import OTHER, topic_key
from softdhn.data.bins import Bins
from softdhn.data.dataset import Dataset, digest
from softdhn.data.encoders.features import learn_features
from softdhn.data.labels import TopicShares
from softdhn.data.projects import Brief
from softdhn.models.checkpoint import Checkpoint, read_checkpoint
from softdhn.models.model import Model
from softdhn.models.problems.counts.observations import are_percentages
from softdhn.models.problems.hyperedges.split import known_hyperedges
from softdhn.models.problems.projects.corpus import AddedPapers, Corpus, TextEncoder
from softdhn.models.problems.projects.labels import Supervision
from softdhn.models.problems.projects.problem import ProjectProblem
from softdhn.models.problems.selection_bias import SelectionTest
from softdhn.models.settings import Settings
from softdhn.profiles.topics.accuracy import CurvePoint, CurveStage, LearningCurve, milestones
from softdhn.profiles.topics.estimate import Estimate
from softdhn.profiles.topics.estimators import (
    from_counting,
    from_histograms,
    from_nothing,
    from_ratings,
    from_topics,
)
from softdhn.profiles.topics.labels import Asked, Audit, audit_labels
from softdhn.profiles.topics.model import TopicModel
from softdhn.profiles.topics.tuned import Tuned, Verdict, compare, project_settings
from softdhn.utils.errors import InputError

NOTES = "softdhn_learner"  # the entry that a learner adds to its checkpoint
NOTES_FORMAT = 1  # raise it whenever the features or the training change


class Learner:
    """Sees what is known of a dataset, and learns from it in the way that fits.

    It keeps all that the labels do not change. A result depends on the labels, names and settings
    alone, and not on the fits before it. Thread-safe.

    Args:
        checkpoint: A file with what `checkpoint_content` gave an earlier process.
    """

    def __init__(
        self, dataset: Dataset, encoder: TextEncoder | None = None, checkpoint: Path | None = None
    ) -> None:
        self.dataset = dataset
        self.encoder = encoder
        self._checkpoint = checkpoint
        self._corpora: dict[tuple[str, int], Corpus] = {}
        self._lock = threading.RLock()

    def briefed(
        self, dataset: Dataset, names: Mapping[str, str] | None = None, asked: Asked | None = None
    ) -> tuple[Dataset, Audit]:
        """The dataset with all else that a model is told, and which of its labels may test one.

        Args:
            dataset: The learner's own, with the topics that are known now.
            names: The description, or "", of each bin whose name says what it is about.
            asked: What the user was asked. By default, they chose every label themselves.
        """
        with_topics = dataset.with_topics_as_bins()
        has_text = dataset.hyperedge_attributes.text is not None  # to match a name to
        encoder = self.encoder.name if self.encoder and has_text else None
        texts = _texts(with_topics, names or {}) if has_text else {}
        brief = Brief("hyperedges", texts, OTHER, encoder, tests=[])
        if _holds_ratings(dataset):
            return replace(dataset, brief=replace(brief, learn_from="counts")), Audit()
        with_topics = replace(with_topics, brief=brief)
        labels = _supervision(with_topics)
        has_histograms = dataset.counts is not None and len(dataset.labelled)
        if has_histograms and not (labels.are_enough or _is_counted(with_topics)):
            return replace(dataset, brief=replace(brief, learn_from="vertices")), Audit()
        return (
            self._audited(with_topics, asked) if labels.can_be_learned else (with_topics, Audit())
        )

    def estimate(
        self,
        dataset: Dataset,
        names: Mapping[str, str] | None = None,
        asked: Asked | None = None,
        settings: Settings | None = None,
    ) -> Estimate:
        """Learns from what is known now, with the preset's `settings` by default; see `briefed`."""
        briefed, audit = self.briefed(dataset, names, asked)
        assert briefed.brief is not None
        if briefed.brief.learn_from == "counts":
            return from_ratings(briefed)
        if briefed.brief.learn_from == "vertices":
            return from_histograms(briefed)
        settings = settings or project_settings()
        if _is_counted(briefed):
            return from_counting(briefed)
        if _supervision(briefed).can_be_learned:
            return from_topics(self._fit(briefed, audit, settings))
        return from_nothing(dataset)

    def judge(
        self, tuned: Tuned, dataset: Dataset, names: Mapping[str, str], asked: Asked
    ) -> Verdict:
        """Whether tuned settings beat the preset's on what is known now; see `briefed`."""
        if not tuned.options:
            return Verdict(False, "The tuned settings are the preset's own.")
        briefed, audit = self.briefed(dataset, names, asked)
        assert briefed.brief is not None
        if briefed.brief.learn_from != "hyperedges" or not _supervision(briefed).can_be_learned:
            return Verdict(False, "The tuned settings are for topics, and none are inferred here.")
        preset = self._fit(briefed, audit, project_settings())
        try:
            return compare(preset, self._fit(briefed, audit, tuned.settings), tuned.seen)
        except InputError as error:  # the project remembers them, and must go on working
            return Verdict(False, f"The tuned settings are not used: {error}.")

    def topic_model(self, estimate: Estimate, settings: Settings) -> TopicModel | None:
        """That of one of this learner's estimates. Where topics were counted, it is fitted now."""
        if isinstance(estimate.model, TopicModel):
            return estimate.model
        if estimate.known == "topics" and _supervision(estimate.dataset).can_be_learned:
            return self._fit(estimate.dataset, estimate.audit, settings)
        return None

    def classify(self, estimate: Estimate, papers: AddedPapers, settings: Settings) -> np.ndarray:
        """New papers × the bins of an estimate of topics. Nothing of them is kept.

        One more column follows for `Other`, if a new paper needs it and the estimate lacks it.
        """
        count = len(papers.texts)
        model = self.topic_model(estimate, settings) if count else None
        if model is None:
            return np.tile(_supervision(estimate.dataset).prior.float().numpy(), (count, 1))
        with self._lock:
            table = model.classify(papers)
        names = list(dict.fromkeys([*estimate.bin_names, *table.columns]))
        return table.reindex(columns=names, fill_value=0).to_numpy(np.float32)

    def curve(
        self, estimate: Estimate, order: Sequence[str], asked: Asked | None = None
    ) -> LearningCurve:
        """The accuracy as the labels came.

        Args:
            order: The ids of the user's labelled papers, oldest first. The topics that came with
                the dataset count as older, in a random order.
        """
        model = estimate.model
        trust = estimate.trust
        if not (isinstance(model, TopicModel) and trust.accuracies and trust.accuracy_range):
            return LearningCurve.from_stages([], ~estimate.is_known)
        rows = model.topics.labels.rows
        users = estimate.dataset.hyperedges.get_indexer(list(dict.fromkeys(order)))
        users = users[np.isin(users, rows)]
        exported = np.random.default_rng(0).permutation(np.setdiff1d(rows, users))
        with self._lock:
            stages = self._earlier_stages(model.problem, np.r_[exported, users], asked)
        assert estimate.hyperedge_shares is not None
        now = CurvePoint(len(rows), trust.accuracies[0], *trust.accuracy_range)
        stages.append(CurveStage(now, estimate.hyperedge_shares.argmax(1)))
        return LearningCurve.from_stages(stages, ~estimate.is_known)

    def checkpoint_content(self, estimate: Estimate) -> dict[str, Any] | None:
        """The checkpoint of an estimate's model, with what spares the next process some work."""
        model = estimate.model
        if not isinstance(model, TopicModel):
            return model.checkpoint_content() if isinstance(model, Model) else None
        with self._lock:
            stages = self._kept.stages.items()
            notes = {
                "format": NOTES_FORMAT,
                "corpus": self._corpus_key(model.problem.settings),
                "trained_on": _training_key(model.problem),
                "points": {key: tuple(map(float, stage.point)) for key, stage in stages},
                "guesses": {key: torch.from_numpy(stage.guesses) for key, stage in stages},
            }
            return model.as_model().checkpoint_content() | {NOTES: notes}

    def _earlier_stages(
        self, now: ProjectProblem, order: np.ndarray, asked: Asked | None
    ) -> list[CurveStage]:
        stages = []
        to_keep = {}
        for count in milestones(len(order)):
            earlier, bins = _restricted(now, order[:count])
            earlier, audit = self._audited(earlier, asked)
            if not _supervision(earlier).can_test:
                continue
            problem = self._problem(earlier, now.settings)
            told = [problem.labels.names, audit.rows, audit.skipped_share]
            key = digest([_training_key(problem), *told])
            stage = to_keep[key] = self._kept.stages.get(key) or _fit_stage(problem, audit)
            other = len(now.bins.names) if now.labels.other is None else now.labels.other
            stages.append(CurveStage(stage.point, np.append(bins, other)[stage.guesses]))
        self._kept.stages = to_keep
        return stages

    def _audited(self, dataset: Dataset, asked: Asked | None) -> tuple[Dataset, Audit]:
        assert dataset.brief is not None
        ids = dataset.hyperedges
        known = known_hyperedges(dataset)
        if _is_counted(dataset):
            return replace(dataset, brief=replace(dataset.brief, tests=ids.tolist())), Audit()
        audit = audit_labels(ids, known, asked or Asked(), self._selection_test)
        return replace(dataset, brief=replace(dataset.brief, tests=ids[audit.rows].tolist())), audit

    def _fit(self, dataset: Dataset, audit: Audit, settings: Settings) -> TopicModel:
        with self._lock:
            kept = self._kept
            problem = self._problem(dataset, settings)
            key = _training_key(problem)
            model = TopicModel.fit(problem, audit, kept.weights if key == kept.trained_on else None)
            kept.trained_on = key
            kept.weights = model.network.state_dict()
            return model

    def _problem(self, dataset: Dataset, settings: Settings) -> ProjectProblem:
        weighting = settings.data.text_weighting or self.dataset.card.text_weighting
        components = settings.model.options["components"]
        if (weighting, components) not in self._corpora:
            learned = learn_features(self.dataset, weighting, None)
            kept = self._kept
            if kept.corpus and kept.corpus != self._corpus_key(settings):
                kept = self._kept = _Kept()
            self._corpora[weighting, components] = Corpus.from_dataset(
                self.dataset, *learned, components, self.encoder, kept.constants
            )
        return ProjectProblem(dataset, settings, corpus=self._corpora[weighting, components])

    def _corpus_key(self, settings: Settings) -> str:
        reading = settings.data.text_weighting, settings.model.options["components"]
        encoder = self.encoder.name if self.encoder else None
        return digest([self.dataset.fingerprint_for("vertices"), encoder, reading])

    @cached_property
    def _kept(self) -> "_Kept":
        return _Kept.from_checkpoint(self._checkpoint) if self._checkpoint else _Kept()

    @cached_property
    def _selection_test(self) -> SelectionTest:
        return SelectionTest.for_hyperedges(self.dataset)


@dataclass
class _Kept:
    """What a learner keeps between fits, and finds again in its checkpoint.

    Attributes:
        corpus: The checksum of what the `constants` were computed from.
        trained_on: The checksum of the labels and settings that gave the network's `weights`.
        stages: Of the learning curve, by a checksum of their labels, names and settings.
    """

    corpus: str = ""
    constants: dict[str, Tensor] = field(default_factory=dict)
    trained_on: str = ""
    weights: dict[str, Tensor] = field(default_factory=dict)
    stages: dict[str, CurveStage] = field(default_factory=dict)

    @classmethod
    def from_checkpoint(cls, path: Path) -> "_Kept":
        """It all follows from the dataset and the labels, so a file of no use only costs time."""
        with suppress(InputError):
            content = read_checkpoint(path)
            checkpoint = Checkpoint.from_content(content, str(path))
            notes = content.get(NOTES, {})
            if notes.get("format") == NOTES_FORMAT:
                stages = {
                    key: CurveStage(CurvePoint(int(count), *rest), notes["guesses"][key].numpy())
                    for key, (count, *rest) in notes["points"].items()
                }
                constants = checkpoint.metadata.constants
                weights = checkpoint.weights
                return cls(notes["corpus"], constants, notes["trained_on"], weights, stages)
        return cls()


def _texts(dataset: Dataset, descriptions: Mapping[str, str]) -> dict[str, str]:
    """For each bin that the user has named, its name and description as one text."""
    texts = {
        topic_key(name): f"{name}. {description}" if description else name
        for name, description in descriptions.items()
    }
    texts.pop(topic_key(OTHER), None)  # it has no meaning of its own
    bins = dataset.bins.names if dataset.bins else []
    return {name: texts[topic_key(name)] for name in bins if topic_key(name) in texts}


def _supervision(dataset: Dataset) -> Supervision:
    return Supervision.from_dataset(dataset, known_hyperedges(dataset))


def _is_counted(dataset: Dataset) -> bool:
    return len(known_hyperedges(dataset)) == len(dataset.hyperedges)


def _holds_ratings(dataset: Dataset) -> bool:
    """Whether its labels are whole counts over ordered bins, and not all percentages."""
    counts = dataset.counts
    if counts is None or not (dataset.bins and dataset.bins.are_ordered and counts.any()):
        return False
    return not ((counts % 1).any() or are_percentages(dataset))


def _training_key(problem: ProjectProblem) -> str:
    """A checksum of all that trains the network on one corpus."""
    labels = problem.labels
    known = labels.rows, labels.vertices, labels.topics.numpy(), labels.histograms.numpy()
    return digest([*known, labels.bins, problem.settings.with_data(dataset=None)])


def _restricted(problem: ProjectProblem, rows: np.ndarray) -> tuple[Dataset, np.ndarray]:
    """The dataset as it was when only those papers were labelled, and the bins that it had then."""
    dataset = problem.dataset
    labels = problem.labels
    is_kept = np.bincount(rows, minlength=len(dataset.hyperedges))
    topics = csr_array(dataset.hyperedge_topics * is_kept[:, None])
    topics.eliminate_zeros()
    is_used = (topics.sum(0) > 0) | labels.histograms.any(0).numpy() | labels.is_named
    bins = np.flatnonzero(is_used | (not problem.bins.are_topics))
    names = [problem.bins.names[bin] for bin in bins]
    restricted = replace(
        dataset,
        bins=Bins(names) if problem.bins.are_topics else problem.bins,
        topic_shares=TopicShares(names, topics[:, bins]),
        labels=dataset.labels[:, bins],
    )
    return restricted, bins


def _fit_stage(problem: ProjectProblem, audit: Audit) -> CurveStage:
    model = TopicModel.fit(problem, audit)
    accuracy = model.accuracy()
    assert accuracy
    point = CurvePoint(len(problem.labels.rows), accuracy.mean, accuracy.low, accuracy.high)
    return CurveStage(point, model.topics.probabilities.argmax(1))
