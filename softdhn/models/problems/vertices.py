"""The paper's task: the whole histograms of some vertices are known."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.features import Features
from softdhn.data.projects import Brief
from softdhn.data.splits import Split, all_labels_split, draw_split, marked_sizes
from softdhn.models.batching import SHARES_AT_ONCE, Targets
from softdhn.models.outcome import Outcome, Predictions
from softdhn.models.predictor import Predictor
from softdhn.models.problems import mixtures
from softdhn.models.problems.base import (
    HeldOutCases,
    HistogramProblem,
    ScoredPart,
    spread_out,
    whole_batch,
)
from softdhn.models.problems.selection_bias import TOLERATED_SHARE, SelectionTest
from softdhn.models.problems.self_loops import add_self_loops
from softdhn.models.record import SEEN_PARTS, TrainingRecord
from softdhn.models.settings import Settings
from softdhn.nn.conformal import MIN_ERRORS, Radii
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.networks.base import Network, Sizes
from softdhn.nn.networks.prior import class_prior
from softdhn.utils.errors import InputError, warn

MOST_BLANK = 0.1  # of the topics; with more, histograms that are counted from them are partial
# A model's radii stand until it loses this share of the training labels that it reads. Without a
# tenth of them, mix-dhn's error on Cora rose by 4%, and without all by 27%.
MOST_LOST = 0.1


def has_partial_labels(dataset: Dataset) -> bool:
    """Whether the labels are counted from topics, too many of which are blank."""
    if dataset.topics is None:
        return False
    hypergraph = dataset.hypergraph
    is_blank = dataset.topics.isna().to_numpy()
    if is_blank[hypergraph.hyperedge_degrees.members > 0].mean() <= MOST_BLANK:
        return False
    # In an ordinary graph, a node has one hyperedge, so each label that there is is whole.
    return bool((hypergraph.incidence @ is_blank)[dataset.labelled].any())


@lru_cache(maxsize=1)  # every split and method of a benchmark shares it
def labelled_difference(dataset: Dataset) -> str | None:
    """What tells the labelled vertices from the others, if anything does and those are many."""
    if len(dataset.labelled) >= (1 - TOLERATED_SHARE) * len(dataset.vertices):
        return None
    return SelectionTest.for_vertices(dataset).difference(dataset.labelled)


class VertexProblem(HistogramProblem):
    """The labelled vertices are split. Hyperedges' topics are never an input."""

    unit = "vertices"

    def __init__(
        self, dataset: Dataset, settings: Settings, record: TrainingRecord | None = None
    ) -> None:
        super().__init__(dataset, settings, record)
        if record and self.is_new_data:
            self.split = self._carried_split(record)
        else:
            self.split = self._without_seen(self._draw_split())
        self.sizes = self.split.sizes()

    def inputs(self, features: Features) -> Batch:
        dataset = self.dataset
        known = np.zeros(dataset.labels.shape, np.float32)
        if self.record is None:
            known[self.split.train] = dataset.labels[self.split.train]
        elif self.record.train_labels is not None:
            places = dataset.vertices.get_indexer(self.record.seen["train"])
            is_here = places >= 0
            known[places[is_here]] = self.record.train_labels.numpy()[is_here]
        if self._has_self_loops(features):
            return whole_batch(*add_self_loops(dataset.hypergraph, features), known)
        return whole_batch(dataset.hypergraph, features, known)

    def network_sizes(self, features: Features) -> Sizes:
        return super().network_sizes(features)._replace(self_loops=self._has_self_loops(features))

    def predictor(self, network: Network, features: Features) -> Predictor:
        lost, labels = self._lost_labels
        if lost:
            lacking = (
                f"{lost:,} of the {labels:,} training vertices are not in {self.dataset.name}, "
                "and this method predicts from their labels"
            )
            advice = "Add the new data to the old, or fit again"
            has_weights = next(network.parameters(), None) is not None
            if lost == labels and not has_weights:
                raise InputError(f"{lacking} alone. {advice}")
            warn(f"{lacking}, so it has less to go by. {advice}")
        return super().predictor(network, features)

    def unused_settings(self) -> dict[str, str]:
        data = self.settings.data
        unused = {}
        if has_partial_labels(self.dataset):
            unused["data.calibration_size"] = (
                "so many topics are blank that no true histogram is known to measure a radius by. "
                "--data.learn_from hyperedges gives one"
            )
        elif data.calibration_size and len(self._calibrating) < MIN_ERRORS:
            unused["data.calibration_size"] = (
                f"an error radius needs {MIN_ERRORS} calibration vertices that the model has not "
                f"seen, and would get {len(self._calibrating)}"
            )
        marked = marked_sizes(self.dataset, data.train_size, data.all_labels)
        return unused | marked | super().unused_settings()

    def targets(self, part: str) -> Targets:
        vertices = self._labelled(part)
        return Targets.from_arrays(vertices, self.dataset.labels[vertices])

    def can_score(self, part: str) -> bool:
        return len(self._labelled(part)) > 0

    def baseline(self, targets: Targets, metric: str) -> Tensor:
        prior = self._priors.get(metric, self._priors["mean"])
        return torch.tensor(prior, dtype=torch.float64).expand(len(targets.rows), -1)

    def new_record(self, network: Network) -> TrainingRecord:
        dataset = self.dataset
        seen = {part: dataset.vertices[getattr(self.split, part)].tolist() for part in SEEN_PARTS}
        labels = torch.from_numpy(dataset.labels[self.split.train])
        kept = labels if network.reads_labels else None
        record = TrainingRecord("the model", dataset.fingerprint, seen, self.bins, kept)
        return replace(record, priors=self._priors, brief=self._brief)

    def further_scores(self, part: ScoredPart, predictor: Predictor) -> dict[str, float]:
        scores = super().further_scores(part, predictor)
        vertices = self._labelled(part)
        vertices = vertices[~self._seen(vertices, "calibration")]
        radii = self._radii(predictor) if part == "test" and len(vertices) else None
        if radii:
            own = radii.for_degrees(self.dataset.hypergraph.vertex_degrees[vertices])
            scores["test/radius"] = float(own.mean())
            scores["test/coverage"] = float(np.mean(self._distances(predictor, vertices) <= own))
        return scores

    def predictions(self, predictor: Predictor) -> Predictions:
        parts = self.split.part_names(self.dataset)

        def histograms(vertices: np.ndarray) -> Tensor:
            shares = predictor.predict(vertices)
            if self._brief and self.settings.data.all_labels:  # as profiles.csv has the known ones
                known = torch.from_numpy(self.dataset.labels[vertices]).to(shares)
                shares = known.where(known.any(1, keepdim=True), shares)
            return shares

        return Predictions(self.dataset.vertices, parts, self.bins.names, histograms)

    @property
    def _brief(self) -> Brief | None:
        return self.record.brief if self.record else self.dataset.brief

    def outcome(self, predictor: Predictor, record: TrainingRecord) -> Outcome:
        dataset = self.dataset
        radii = self._radii(predictor)
        radius_table = None
        if radii:
            radius = radii.for_degrees(dataset.hypergraph.vertex_degrees)
            radius_table = pd.DataFrame({"vertex": dataset.vertices, "radius": radius})
        hyperedges = mixtures.hyperedge_table(predictor, dataset)
        return Outcome(
            self.predictions(predictor),
            replace(record, radii=radii),
            radius_table,
            hyperedges,
            mixtures.topic_accuracy(dataset, hyperedges, self.split.train),
        )

    def explanation(self, predictor: Predictor, vertex: str) -> pd.DataFrame:
        table = mixtures.explanation(predictor, self.dataset, vertex)
        return super().explanation(predictor, vertex) if table is None else table

    def held_out_cases(self, part: str, predictor: Predictor, outcome: Outcome) -> HeldOutCases:
        assert isinstance(outcome.predictions, Predictions)
        targets = self.targets(part)
        targets = targets.at(spread_out(len(targets.rows), len(self.bins.names), SHARES_AT_ONCE))
        return HeldOutCases(
            self.dataset.vertex_names[targets.rows],
            self.dataset.hypergraph.vertex_degrees[targets.rows],
            outcome.predictions.shares(targets.rows),
            targets.labels.double().numpy(),
            self.baseline(targets, self.bins.main_error).numpy(),
        )

    def remarks(self, metrics: Mapping[str, float]) -> list[str]:
        if has_partial_labels(self.dataset) or not labelled_difference(self.dataset):
            return []
        return [
            f"The labelled vertices differ from the others in their "
            f"{labelled_difference(self.dataset)}. So the scores hold only for vertices like "
            "them, and there is no error radius. Label vertices that are drawn at random."
        ]

    def caveats(self) -> list[str]:
        if not has_partial_labels(self.dataset):
            return []
        return [
            "many topics are blank, so the labels are partial histograms, and the scores compare "
            "with those. For the error against whole ones, use --data.learn_from hyperedges"
        ]

    def _has_self_loops(self, features: Features) -> bool:
        return self.settings.data.self_loops and features.vertices_have_own

    @cached_property
    def _lost_labels(self) -> tuple[int, int]:
        """How many of the training labels that a model reads have no vertex here, of how many."""
        if self.record is None or self.record.train_labels is None:
            return 0, 0
        places = self.dataset.vertices.get_indexer(self.record.seen["train"])
        return int((places < 0).sum()), len(places)

    @cached_property
    def _calibrating(self) -> np.ndarray:
        """The labelled calibration vertices that the model has not seen."""
        vertices = self._labelled("calibration")
        return vertices[~self._seen(vertices, "train", "val")]

    @cached_property
    def _priors(self) -> dict[str, list[float]]:
        """The best constant guess, by the metric that it is best for."""
        if self.record:
            return self.record.priors
        labels = self.dataset.labels[self.split.train]
        return {
            "mean": class_prior(labels, ordered=False).tolist(),
            "w1": class_prior(labels, self.bins.are_ordered).tolist(),
        }

    def _draw_split(self) -> Split:
        data = self.settings.data
        if data.all_labels:
            return all_labels_split(self.dataset, data.split, data.calibration_size)
        sizes = data.train_size, data.val_size, data.calibration_size
        return draw_split(self.dataset, data.split, *sizes).redrawn(data.redraw)

    def _without_seen(self, split: Split) -> Split:
        """On another split than its own, a model is scored only on what it has not seen."""
        val = split.val[~self._seen(split.val, "train")]
        test = split.test[~self._seen(split.test, "train", "val")]
        return split._replace(val=val, test=test)

    def _carried_split(self, record: TrainingRecord) -> Split:
        """On other data than a model was trained on, every labelled vertex new to it is test."""
        dataset = self.dataset
        found = (dataset.vertices.get_indexer(record.seen[part]) for part in SEEN_PARTS)
        train, val, calibration = (np.sort(places[places >= 0]) for places in found)
        test = np.setdiff1d(dataset.labelled, np.concatenate([train, val, calibration]))
        if dataset.given_split is not None:
            test = test[dataset.given_split.to_numpy(object)[test] == "test"]
        return Split(train, val, calibration, test)

    def _radii(self, predictor: Predictor) -> Radii | None:
        """From the calibration vertices, or on new data the model's own."""
        saved = self.record.radii if self.record else None
        if self.is_new_data:
            lost, labels = self._lost_labels
            return saved if lost <= MOST_LOST * labels else None
        vertices = self._calibrating
        if not len(vertices) or has_partial_labels(self.dataset):
            return saved
        if labelled_difference(self.dataset):
            return None
        if len(vertices) < MIN_ERRORS:
            warn(f"an error radius needs {MIN_ERRORS} calibration vertices; got {len(vertices)}")
            return saved
        degrees = self.dataset.hypergraph.vertex_degrees[vertices]
        return Radii.from_errors(self._distances(predictor, vertices), degrees)

    def _labelled(self, part: str) -> np.ndarray:
        vertices = getattr(self.split, part)
        return vertices[np.isin(vertices, self.dataset.labelled, kind="table")]

    def _distances(self, predictor: Predictor, vertices: np.ndarray) -> np.ndarray:
        """W₁ between each one's prediction and its label."""
        true = torch.from_numpy(self.dataset.labels[vertices]).double()
        return self.measures["w1"](predictor.predict(vertices), true).numpy()

    def _seen(self, vertices: np.ndarray, *parts: str) -> np.ndarray:
        """Whether each vertex was in one of those parts of the model's own split."""
        if self.record is None:
            return np.zeros(len(vertices), bool)
        return self.dataset.vertices[vertices].isin(self.record.seen_in(*parts))
