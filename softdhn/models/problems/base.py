"""The contract between what is known of a dataset, and the loop that learns from it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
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
from softdhn.models.outcome import Outcome, Predictions
from softdhn.models.predictor import Predictor
from softdhn.models.record import TrainingRecord
from softdhn.models.settings import LOSS, NAME_SETTINGS, PROJECT_METHOD, ClassSpec, Settings
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.structure import Hypergraph
from softdhn.nn.measures import Measure, measures
from softdhn.nn.networks.base import Network, Sizes
from softdhn.utils.errors import InputError, unknown_name

ScoredPart = Literal["val", "test"]


class Problem(ABC):
    """One split of one dataset: what a network sees of it, and what its answers then mean.

    Making one is quick, as features are computed only when they are asked for.

    Args:
        record: That of a trained model, which this dataset or split may be new to.
    """

    unit: ClassVar[str]  # what the split divides
    predicted: ClassVar[str] = "histograms"  # what the rows of predictions.csv are
    baseline_name: ClassVar[str] = "class prior"
    reseeds: ClassVar[bool] = False  # whether training draws from the seed anew, after the weights
    sizes: dict[str, int]  # of each part of the split

    def __init__(
        self, dataset: Dataset, settings: Settings, record: TrainingRecord | None = None
    ) -> None:
        if record and not record.reads_weights:
            dataset = dataset.without_weights()
        self.dataset = dataset.with_bins(record.bins) if record and record.bins else dataset
        self.settings = settings.with_data(dataset=dataset.source)
        self.record = record

    @cached_property
    def fingerprint(self) -> str:
        """A checksum of all that this kind of problem reads of the dataset."""
        learn_from = self.settings.data.learn_from
        if learn_from == "vertices":
            return self.dataset.fingerprint
        return self.dataset.fingerprint_for(learn_from)

    @property
    def is_new_data(self) -> bool:
        """Whether there is a trained model, and it was trained on other data."""
        return bool(self.record and self.record.fingerprint != self.fingerprint)

    @property
    def method_name(self) -> str:
        return method_name(self.settings)

    @property
    def title(self) -> str:
        return f"{self.method_name} on {self.dataset.name}, split {self.settings.data.split}"

    @property
    @abstractmethod
    def main_error(self) -> str:
        """The task's main metric."""

    @property
    @abstractmethod
    def metric_names(self) -> Collection[str]:
        """Every metric that is reported."""

    @property
    def epoch_monitor(self) -> str:
        """What picks the epoch: a metric, or the loss."""
        chosen = self.settings.model.monitor.removeprefix("val/")
        if chosen not in ("dataset", LOSS, *self.metric_names):
            raise unknown_name("model.monitor", chosen, [LOSS, *self.metric_names])
        return self.main_error if chosen == "dataset" else chosen

    @property
    def monitor(self) -> str:
        """The metric that picks a trial and ranks methods. Their losses would not be comparable."""
        return self.main_error if self.epoch_monitor == LOSS else self.epoch_monitor

    @property
    def can_train(self) -> bool:
        """Whether there are labels enough for the network to learn from."""
        return True

    # What the network sees

    @property
    def feature_source(self) -> Dataset:
        """The data that features may be made from."""
        return self.dataset

    @cached_property
    def learned_features(self) -> tuple[Encoders, Features]:
        """Encoders that are fitted to this data, and the features that they give."""
        weighting = self.settings.data.text_weighting or self.feature_source.card.text_weighting
        return learn_features(self.feature_source, weighting, self.settings.data.encoder)

    def read_with(self, encoders: Encoders) -> None:
        """Has a trained model's encoders give the features."""
        self.learned_features = encoders, encoders.transform(self.feature_source)

    @property
    def features(self) -> Features:
        _, features = self.learned_features
        return features

    @abstractmethod
    def network_sizes(self, features: Features) -> Sizes: ...

    @abstractmethod
    def inputs(self, features: Features) -> Batch:
        """All that the network may see. Nothing that is held out is in it."""

    @classmethod  # noqa: B027
    def add_own_weights(cls, network: Network) -> None:
        """Gives the network any weights that this kind of problem learns beside its own."""

    # What its answers mean

    def predictor(self, network: Network, features: Features) -> Predictor:
        return Predictor(network, self.inputs(features))

    @abstractmethod
    def new_record(self, network: Network) -> TrainingRecord:
        """The record of a model that is trained on this split."""

    @abstractmethod
    def outcome(self, predictor: Predictor, record: TrainingRecord) -> Outcome:
        """All that the model predicts here."""

    def explanation(self, predictor: Predictor, vertex: str) -> pd.DataFrame:
        """One row per hyperedge of `vertex`. Σ weight × histogram is its prediction."""
        raise InputError(
            f"{self.method_name} has no histogram per hyperedge; fit with --method mix-dhn"
        )

    # What the user is told

    def unused_settings(self) -> dict[str, str]:
        """The settings that would change nothing here, by dotted name, each with the reason."""
        reason = f"only {PROJECT_METHOD} on a project's topics has names to read"
        unused = {f"model.names.{name}": reason for name in NAME_SETTINGS}
        if self.settings.data.all_labels:
            names = "data.train_size", "data.val_size"
            unused |= dict.fromkeys(names, "data.all_labels trains on every label")
        return unused

    def can_score(self, part: str) -> bool:
        return self.sizes[part] > 0

    def why_unscored(self, part: str) -> str:
        unseen = " that the checkpoint has not seen" if self.record else ""
        return f"{self.dataset.name} has no labelled {part} {self.unit} to score{unseen}"

    def caveats(self) -> list[str]:
        """What a reader of this problem's scores must know."""
        return []

    def remarks(self, metrics: Mapping[str, float]) -> list[str]:
        """Sentences that go below the scores, on the terminal and in the report."""
        return []

    def require_same_split(self, network: Network, action: str) -> None:
        """Refuses `action` for a model that was trained on other data or another split."""
        if self.record is None:
            return
        own = self.new_record(network)
        if self.record.fingerprint != own.fingerprint or self.record.seen != own.seen:
            raise InputError(
                f"{self.record.origin} was trained on other data or another split, "
                f"so it cannot {action}"
            )


@dataclass(frozen=True)
class HeldOutCases:
    """Predicted and true histograms of some held-out vertices or hyperedges, for the report."""

    names: pd.Index
    degrees: np.ndarray
    predicted: np.ndarray
    true: np.ndarray
    baseline: np.ndarray
    observations: np.ndarray | None = None  # how many each true histogram has, if it is of counts


class HistogramProblem(Problem):
    """A problem in which the network gives a histogram for each row of its hypergraph."""

    # The metrics of every epoch. Any other is computed only if something watches it.
    monitors: tuple[str, ...] = ("mse_x100", "w1", "accuracy")
    # What a row of `HeldOutCases` is, and what its degree counts.
    compared: ClassVar[tuple[str, str]] = "vertex", "hyperedges"
    is_cross_validated = False  # whether even the training part is predicted without its labels

    @property
    def bins(self) -> Bins:
        assert self.dataset.bins is not None
        return self.dataset.bins

    @property
    def metric_names(self) -> Collection[str]:
        return self.measures.keys()

    @property
    def main_error(self) -> str:
        return self.bins.main_error

    @property
    def loss(self) -> ClassSpec:
        """`model.loss`, with what `dataset` stands for here."""
        if self.settings.model.loss != "dataset":
            return self.settings.model.loss
        return "kl" if self.bins.are_topics else "sinkhorn"

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """The formula of each metric that is reported, by its name."""
        return measures(self.bins.cost())

    def network_sizes(self, features: Features) -> Sizes:
        return Sizes(
            vertex_features=features.vertices.shape[1],
            hyperedge_features=features.hyperedges.shape[1],
            bins=len(self.bins.names),
            ordered=self.bins.are_ordered,
        )

    @abstractmethod
    def targets(self, part: str) -> Targets:
        """The labelled rows of that part of the split."""

    @abstractmethod
    def predictions(self, predictor: Predictor) -> Predictions:
        """Every vertex's histogram."""

    @abstractmethod
    def baseline(self, targets: Targets, metric: str) -> Tensor:
        """What one would predict for them with no model, to do well by `metric`."""

    @abstractmethod
    def held_out_cases(self, part: str, predictor: Predictor, outcome: Outcome) -> HeldOutCases: ...

    def further_scores(self, part: ScoredPart, predictor: Predictor) -> dict[str, float]:
        """The scores that go beside the module's own, once training is over."""
        targets = self.targets(part)
        true = targets.labels.double()
        return {
            f"{part}/prior/{name}": targets.mean(measure(self.baseline(targets, name), true))
            for name, measure in self.measures.items()
        }

    def unused_settings(self) -> dict[str, str]:
        unused = super().unused_settings()
        if self.is_new_data:
            names = "split", "redraw", "train_size", "val_size", "calibration_size", "all_labels"
            reason = "only the data that the checkpoint was fitted on is split"
            unused |= {f"data.{name}": reason for name in names}
        return unused


def whole_batch(hypergraph: Hypergraph, features: Features, known_labels: np.ndarray) -> Batch:
    """The batch in which every vertex is a target."""
    everyone = torch.arange(hypergraph.vertex_count)
    known = torch.from_numpy(known_labels)
    return Batch(hypergraph, features.vertices, features.hyperedges, known, everyone)


def spread_out(rows: int, bins: int, most_shares: int) -> np.ndarray:
    """The places of every so many rows, such that they hold about `most_shares` numbers at most."""
    return np.arange(0, rows, max(1, math.ceil(rows * bins / most_shares)))
