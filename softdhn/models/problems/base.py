"""The contract between what is known of a dataset, and the loop that learns from it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from softdhn.data.bins import Bins
from softdhn.data.dataset import Dataset
from softdhn.data.encoders.features import Encoders, Features, learn_features
from softdhn.models.batching import Targets
from softdhn.models.config import method_name
from softdhn.models.outcome import Outcome
from softdhn.models.predictor import Predictor
from softdhn.models.record import TrainingRecord
from softdhn.models.settings import ClassSpec, Settings
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.nn.measures import Measure, measures
from softdhn.nn.networks.base import Network, Sizes
from softdhn.utils.errors import InputError

ScoredPart = Literal["val", "test"]


class Problem(ABC):
    """One split of one dataset: what a network sees of it, and what its answers then mean.

    Making one is quick, as it holds no features and no network.

    Args:
        record: That of a trained model, which this dataset or split may be new to.
    """

    unit: ClassVar[str]  # what the split divides
    predicted: ClassVar[str] = "histograms"  # what the rows of predictions.csv are
    baseline_name: ClassVar[str] = "class prior"
    sizes: dict[str, int]  # of each part of the split

    def __init__(
        self, dataset: Dataset, settings: Settings, record: TrainingRecord | None = None
    ) -> None:
        self.dataset = dataset.with_bins(record.bins) if record and record.bins else dataset
        self.settings, self.record = settings.with_data(dataset=dataset.source), record

    @cached_property
    def fingerprint(self) -> str:
        dataset, task = self.dataset, self.settings.data.learn_from
        return dataset.fingerprint if task == "vertices" else dataset.fingerprint_for(task)

    @property
    def is_new_data(self) -> bool:
        return bool(self.record and self.record.fingerprint != self.fingerprint)

    @property
    def method_name(self) -> str:
        return method_name(self.settings)

    @property
    def title(self) -> str:
        return f"{self.method_name} on {self.dataset.name}, split {self.settings.data.split}"

    @property
    def feature_source(self) -> Dataset:
        """The data that features may be made from."""
        return self.dataset

    def learned_features(self) -> tuple[Encoders, Features]:
        source, data = self.feature_source, self.settings.data
        weighting = data.text_weighting or source.card.text_weighting
        return learn_features(source, weighting, data.encoder)

    @property
    @abstractmethod
    def monitor(self) -> str:
        """The metric that picks an epoch or a trial, and ranks methods."""

    @abstractmethod
    def network_sizes(self, features: Features) -> Sizes: ...

    @abstractmethod
    def inputs(self, features: Features) -> Batch:
        """All that the network may see. Nothing that is held out is in it."""

    @classmethod
    def equipped(cls, network: Network) -> Network:
        """With any weights that this kind of problem learns beside the network's own."""
        return network

    def predictor(self, network: Network, features: Features) -> Predictor:
        return Predictor(network, self.inputs(features))

    @abstractmethod
    def new_record(self, network: Network) -> TrainingRecord:
        """That of a model which is trained on this split."""

    @abstractmethod
    def outcome(self, predictor: Predictor, record: TrainingRecord) -> Outcome: ...

    def explanation(self, predictor: Predictor, vertex: str) -> pd.DataFrame:
        """One row per hyperedge of `vertex`. Σ weight × histogram is its prediction."""
        raise InputError(
            f"{self.method_name} has no histogram per hyperedge; fit with --method mix-dhn"
        )

    def unused_settings(self) -> dict[str, str]:
        """The settings that would change nothing here, by dotted name, each with the reason."""
        if not self.settings.data.all_labels:
            return {}
        names = "data.train_size", "data.val_size"
        return dict.fromkeys(names, "data.all_labels trains on every label")

    def why_unscored(self, part: str) -> str:
        return f"{self.dataset.name} has no labelled {part} {self.unit} to score"

    def caveats(self) -> list[str]:
        """What a reader of this problem's scores must know."""
        return []

    def remarks(self, metrics: Mapping[str, float]) -> list[str]:
        """Sentences that go below the scores, on the terminal and in the report."""
        return []

    def require_same_split(self, network: Network, action: str) -> None:
        own, saved = self.new_record(network), self.record
        if saved and (saved.fingerprint, saved.seen) != (own.fingerprint, own.seen):
            raise InputError(
                f"{saved.origin} was trained on other data or another split, so it cannot {action}"
            )


@dataclass(frozen=True)
class Comparison:
    """Predicted and true histograms of some held-out things, for the report."""

    names: pd.Index
    degrees: np.ndarray
    predicted: np.ndarray
    true: np.ndarray
    baseline: np.ndarray
    telling: np.ndarray | None = None  # the places that may serve as examples, if not all


class HistogramProblem(Problem):
    """A problem in which the network gives a histogram for each row of its hypergraph."""

    # The metrics that can pick an epoch. Between epochs, the others would take too long.
    monitors: tuple[str, ...] = ("mse_x100", "w1", "accuracy")
    # What a row of a `Comparison` is, and what its degree counts.
    compared: ClassVar[tuple[str, str]] = "vertex", "hyperedges"
    is_cross_validated = False  # whether even the training part is predicted without its labels

    @property
    def bins(self) -> Bins:
        assert self.dataset.bins is not None
        return self.dataset.bins

    @property
    def monitor(self) -> str:
        if (chosen := self.settings.model.monitor) not in ("dataset", *self.monitors):
            raise InputError(f"model.monitor must here be one of {', '.join(self.monitors)}")
        return self.main_error if chosen == "dataset" else chosen

    @property
    def main_error(self) -> str:
        return self.bins.main_error

    @property
    def loss(self) -> ClassSpec:
        """`model.loss`, with what `dataset` stands for here."""
        if (loss := self.settings.model.loss) != "dataset":
            return loss
        return "kl" if self.bins.are_topics else "sinkhorn"

    def unused_settings(self) -> dict[str, str]:
        unused = super().unused_settings()
        if self.is_new_data:
            names = "split", "redraw", "train_size", "val_size", "calibration_size", "all_labels"
            reason = "only the data that the checkpoint was fitted on is split"
            unused |= {f"data.{name}": reason for name in names}
        return unused

    @cached_property
    def measures(self) -> dict[str, Measure]:
        return measures(self.bins.cost())

    def network_sizes(self, features: Features) -> Sizes:
        widths = features.vertices.shape[1], features.hyperedges.shape[1], len(self.bins.names)
        return Sizes(*widths, self.bins.are_ordered)

    @abstractmethod
    def targets(self, part: str) -> Targets:
        """The labelled rows of that part of the split."""

    @abstractmethod
    def baseline(self, targets: Targets, metric: str) -> Tensor:
        """What one would predict for them with no model, to do well by `metric`."""

    @abstractmethod
    def comparison(self, part: str, predictor: Predictor, outcome: Outcome) -> Comparison: ...

    def further_scores(self, part: ScoredPart, predictor: Predictor) -> dict[str, float]:
        """Beside the network's own means over a part, once training is over."""
        targets = self.targets(part)
        true = targets.labels.values.double()
        return {
            f"{part}/prior/{name}": targets.labels.mean(measure(self.baseline(targets, name), true))
            for name, measure in self.measures.items()
        }


def whole_batch(hypergraph: Hypergraph, features: Features, known_labels: np.ndarray) -> Batch:
    everyone = torch.arange(hypergraph.vertex_count)
    known = torch.from_numpy(known_labels)
    return Batch(hypergraph, features.vertices, features.hyperedges, known, everyone)
