"""The paper's task: the whole histograms of some vertices are known."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from softdhn.config.settings import Settings
from softdhn.conformal import FEWEST, Radii
from softdhn.data.bins import class_prior
from softdhn.data.dataset import Dataset
from softdhn.data.encoders.features import Features
from softdhn.data.splits import Split, all_labels_split, draw_split
from softdhn.errors import warn
from softdhn.hypergraph.batch import Batch
from softdhn.learning import mixtures
from softdhn.learning.base import Comparison, HistogramProblem, ScoredPart, whole_batch
from softdhn.learning.outcome import Outcome, Predictions
from softdhn.learning.predictor import SHARES_AT_ONCE, Predictor
from softdhn.learning.record import SEEN_PARTS, TrainingRecord
from softdhn.learning.targets import Labels, Targets
from softdhn.networks.base import Network


class VertexProblem(HistogramProblem):
    """The labelled vertices are split. Hyperedges' topics are never an input."""

    unit = "vertices"

    def __init__(
        self, dataset: Dataset, settings: Settings, record: TrainingRecord | None = None
    ) -> None:
        super().__init__(dataset, settings, record)
        self.split = self._carried_split(record) if record and self.is_new_data else self._drawn()
        self.sizes = self.split.sizes()

    def inputs(self, features: Features) -> Batch:
        dataset, record = self.dataset, self.record
        known = np.zeros(dataset.labels.shape, np.float32)
        if record is None:
            known[self.split.train] = dataset.labels[self.split.train]
        elif record.train_labels is not None:
            places = dataset.vertices.get_indexer(record.seen["train"])
            known[places[places >= 0]] = record.train_labels.numpy()[places >= 0]
            if missing := (places < 0).sum():
                warn(
                    f"{missing:,} of the {len(places):,} training vertices are not in "
                    f"{dataset.name}, and this method predicts from their labels. Add the new "
                    "data to the old, or fit again"
                )
        return whole_batch(dataset.hypergraph, features, known)

    def targets(self, part: str) -> Targets:
        vertices = self._labelled(part)
        return Targets(vertices, Labels.of(self.dataset.labels[vertices]))

    def baseline(self, targets: Targets, metric: str) -> Tensor:
        prior = self._priors.get(metric, self._priors["mean"])
        return torch.tensor(prior, dtype=torch.float64).expand(len(targets), -1)

    def new_record(self, network: Network) -> TrainingRecord:
        dataset, ids = self.dataset, self.dataset.vertices
        seen = {part: ids[getattr(self.split, part)].tolist() for part in SEEN_PARTS}
        labels = torch.from_numpy(dataset.labels[self.split.train])
        kept = labels if network.reads_labels else None
        return TrainingRecord("the model", dataset.fingerprint, seen, self.bins, kept, self._priors)

    def further_scores(self, part: ScoredPart, predictor: Predictor) -> dict[str, float]:
        scores, vertices = super().further_scores(part, predictor), self._labelled(part)
        if count := self._seen(vertices, "train", *["val"] * (part == "test")).sum():
            warn(
                f"{count} of these {len(vertices)} {part} vertices were used to fit the "
                "checkpoint, so the scores are too good"
            )
        vertices = vertices[~self._seen(vertices, "calibration")]
        if part == "test" and len(vertices) and (radii := self._radii(predictor)):
            own = radii.of(self.dataset.hypergraph.vertex_degrees[vertices])
            scores["test/radius"] = float(own.mean())
            scores["test/coverage"] = float(np.mean(self._distances(predictor, vertices) <= own))
        return scores

    def outcome(self, predictor: Predictor, record: TrainingRecord) -> Outcome:
        dataset, radii = self.dataset, self._radii(predictor)
        degrees, names = dataset.hypergraph.vertex_degrees, self.bins.names
        parts = self.split.part_names(dataset)
        hyperedges = mixtures.hyperedge_table(predictor, dataset)
        return Outcome(
            Predictions(dataset.vertices, parts, names, predictor.shares),
            replace(record, radii=radii),
            radii and pd.DataFrame({"vertex": dataset.vertices, "radius": radii.of(degrees)}),
            hyperedges,
            mixtures.topic_accuracy(dataset, hyperedges, self.split.train),
        )

    def explanation(self, predictor: Predictor, vertex: str) -> pd.DataFrame:
        table = mixtures.explanation(predictor, self.dataset, vertex)
        return super().explanation(predictor, vertex) if table is None else table

    def comparison(self, part: str, predictor: Predictor, outcome: Outcome) -> Comparison:
        assert isinstance(outcome.predictions, Predictions)
        targets = self.targets(part)
        stride = -(-len(targets) * len(self.bins.names) // SHARES_AT_ONCE)
        targets = targets.at(np.arange(0, len(targets), stride))
        return Comparison(
            self.dataset.vertex_names[targets.rows],
            self.dataset.hypergraph.vertex_degrees[targets.rows],
            outcome.predictions.shares(targets.rows),
            targets.labels.values.double().numpy(),
            self.baseline(targets, self.bins.main_error).numpy(),
        )

    def caveats(self) -> list[str]:
        topics, hypergraph = self.dataset.topics, self.dataset.hypergraph
        if topics is None:
            return []
        known = topics.notna().to_numpy()[hypergraph.hyperedge_degrees.members > 0]
        if known.all():
            return []
        return [
            f"only {known.sum():,} of the {len(known):,} hyperedges with members have a topic, and "
            "the vertices' labels are made from those few, which training and test vertices share. "
            "So the test score and any radius flatter the real error. "
            "Use --data.learn_from hyperedges"
        ]

    @cached_property
    def _priors(self) -> dict[str, list[float]]:
        if self.record:
            return self.record.priors
        labels = self.dataset.labels[self.split.train]
        return {
            "mean": class_prior(labels, ordered=False).tolist(),
            "w1": class_prior(labels, self.bins.are_ordered).tolist(),
        }

    def _drawn(self) -> Split:
        data = self.settings.data
        if data.all_labels:
            return all_labels_split(self.dataset, data.split, data.calibration_size)
        sizes = data.train_size, data.val_size, data.calibration_size
        return draw_split(self.dataset, data.split, *sizes).redrawn(data.redraw)

    def _carried_split(self, record: TrainingRecord) -> Split:
        """On other data than a model was trained on, every labelled vertex new to it is test."""
        dataset = self.dataset
        found = (dataset.vertices.get_indexer(record.seen[part]) for part in SEEN_PARTS)
        train, val, calibration = (np.sort(places[places >= 0]) for places in found)
        test = np.setdiff1d(dataset.labelled, np.concatenate([train, val, calibration]))
        if dataset.given_split is not None:
            test = test[dataset.given_split.to_numpy(object)[test] == "test"]
        if self.settings.data.calibration_size and not record.seen["calibration"]:
            warn("calibration_size applies only to the data that the checkpoint was fitted on")
        return Split(train, val, calibration, test)

    def _radii(self, predictor: Predictor) -> Radii | None:
        """From the calibration vertices, or on new data the model's own."""
        vertices, saved = self._labelled("calibration"), self.record.radii if self.record else None
        if self.is_new_data:
            return saved
        if (used := self._seen(vertices, "train", "val")).any():
            warn(
                f"{used.sum()} of these {len(vertices)} calibration vertices were used to fit the "
                "checkpoint, so they do not count; give calibration_size to the fit"
            )
        if len(vertices := vertices[~used]) >= FEWEST:
            degrees = self.dataset.hypergraph.vertex_degrees[vertices]
            return Radii.calibrated(self._distances(predictor, vertices), degrees)
        if len(vertices):
            warn(f"an error radius needs {FEWEST} calibration vertices; got {len(vertices)}")
        return saved

    def _labelled(self, part: str) -> np.ndarray:
        vertices = getattr(self.split, part)
        return vertices[np.isin(vertices, self.dataset.labelled, kind="table")]

    def _distances(self, predictor: Predictor, vertices: np.ndarray) -> np.ndarray:
        true = torch.from_numpy(self.dataset.labels[vertices]).double()
        return self.measures["w1"](predictor.shares(vertices), true).numpy()

    def _seen(self, vertices: np.ndarray, *parts: str) -> np.ndarray:
        """Whether each vertex was in one of those parts of the model's own split."""
        if self.record is None:
            return np.zeros(len(vertices), bool)
        return self.dataset.vertices[vertices].isin([v for p in parts for v in self.record.seen[p]])
