"""The task in which a few observations of each vertex are known, such as its first ratings."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from softdhn.data.dataset import Dataset, digest
from softdhn.data.encoders.features import Features
from softdhn.data.splits import marked_sizes, require_labels
from softdhn.models.batching import Targets
from softdhn.models.outcome import Outcome, Predictions
from softdhn.models.predictor import Predictor
from softdhn.models.problems.base import HeldOutCases, HistogramProblem, ScoredPart, whole_batch
from softdhn.models.problems.counts.fitted_regression import FittedRegression
from softdhn.models.problems.counts.inputs import few_features, fewest_familiar, training_view
from softdhn.models.problems.counts.observations import (
    Observations,
    require_no_percentages,
    split_observations,
)
from softdhn.models.problems.counts.predictor import (
    GATE,
    CountPredictor,
    SmoothingPredictor,
    add_gate,
)
from softdhn.models.problems.counts.regression import Baseline
from softdhn.models.problems.counts.scores import count_measures, held_out_observations, remarks_on
from softdhn.models.problems.counts.summaries import Summaries
from softdhn.models.problems.counts.uncertainty import (
    Dispersion,
    expected_errors,
    measure_dispersion,
)
from softdhn.models.record import TrainingRecord
from softdhn.models.settings import ClassSpec, Settings
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.measures import Measure
from softdhn.nn.networks.base import Network
from softdhn.utils.errors import InputError


class CountProblem(HistogramProblem):
    """The observations are split. On data that is new to a model, it uses all of them."""

    unit = "observations"
    baseline_name = "smoothed counts"
    main_error = "log_loss"
    compared = "vertex", "training observations"

    def __init__(
        self, dataset: Dataset, settings: Settings, record: TrainingRecord | None = None
    ) -> None:
        super().__init__(dataset, settings, record)
        dataset = self.dataset
        data = settings.data
        observed = Observations.from_dataset(dataset)
        if record is None:
            require_labels(dataset)
            require_no_percentages(dataset)
        elif self.is_new_data:
            data = replace(data, all_labels=True)
        counts = split_observations(observed, dataset, data)
        self.parts = {part: observed.only(each) for part, each in counts.items()}
        self.sizes = {part: int(each.sum()) for part, each in counts.items()}
        self._unseen = observed.only(observed.counts - counts["train"])
        self._seen = {part: [digest([counts[part].astype("<i8")])] for part in ("train", "val")}
        self.monitors = tuple(self.measures)
        self._fitted: FittedRegression | None = None  # it waits for the features

    @property
    def loss(self) -> ClassSpec:
        """`dataset` is KL, as a transport loss pulls towards the median of single observations."""
        return "kl" if self.settings.model.loss == "dataset" else self.settings.model.loss

    def unused_settings(self) -> dict[str, str]:
        data = self.settings.data
        unused = marked_sizes(self.dataset, data.train_size, data.all_labels)
        unused["data.calibration_size"] = "with counts, every fit gives a radius"
        return unused | super().unused_settings()

    @cached_property
    def measures(self) -> dict[str, Measure]:
        return count_measures(self.bins)

    @cached_property
    def feature_source(self) -> Dataset:
        hidden = self._unseen, self._hides_raters, self._fewest_familiar
        return training_view(self.dataset, *hidden, is_trained=bool(self.record))

    @classmethod
    def add_own_weights(cls, network: Network) -> None:
        add_gate(network)

    def inputs(self, features: Features) -> Batch:
        train = self.parts["train"]
        known = train.table.astype(np.float32).toarray()
        known /= train.per_vertex.clip(min=1)[:, None]
        return whole_batch(self.feature_source.hypergraph, features, known)

    def predictor(self, network: Network, features: Features) -> Predictor:
        train = self.parts["train"]
        constants = network.saved_constants
        if not hasattr(network, GATE):
            return SmoothingPredictor(network, self.inputs(features), train, *self._baseline)
        few = few_features(self.dataset, features.vertices, constants)
        summaries = Summaries(train, few, self._baseline.prior, self.bins.positions)
        self._fitted = FittedRegression(summaries, constants)
        inputs = self.inputs(features)
        is_familiar = inputs.hypergraph.vertex_degrees > 0
        if self._hides_raters or self._fewest_familiar is None:
            is_familiar[:] = True
        return CountPredictor(network, inputs, self._fitted, is_familiar)

    def targets(self, part: str) -> Targets:
        """A vertex weighs by its observations; in training, by the unexplained part of them."""
        vertices = np.flatnonzero(self.parts[part].per_vertex)
        if part == "train" and self._fitted:
            counts = self._fitted.residuals.seen[vertices]
        else:
            counts = self.parts[part].table[vertices].toarray()
        totals = counts.sum(1)
        return Targets.from_arrays(vertices, counts / totals[:, None], weights=totals)

    def baseline(self, targets: Targets, metric: str) -> Tensor:
        known = self.parts["train"].table[targets.rows].toarray()
        return torch.from_numpy(self._baseline.predict(known))

    def new_record(self, network: Network) -> TrainingRecord:
        priors = {"mean": self._baseline.prior.tolist(), "strength": [self._baseline.strength]}
        record = TrainingRecord("the model", self.fingerprint, self._seen, self.bins, priors=priors)
        view = {"hides_raters": self._hides_raters, "fewest_familiar": self._fewest_familiar}
        return replace(record, calibration=view)

    def further_scores(self, part: ScoredPart, predictor: Predictor) -> dict[str, float]:
        if self.record and self.record.seen != self._seen:
            # The record has only checksums, which cannot tell the unseen observations apart.
            raise InputError(
                f"{self.record.origin} was fitted on another split, and has seen some of these "
                f"{part} observations. Leave out the data.* options, or fit on this split"
            )
        return super().further_scores(part, predictor)

    def predictions(self, predictor: Predictor) -> Predictions:
        parts = np.full(len(self.dataset.vertices), "unlabelled")
        parts[self.dataset.labelled] = "unused"
        for part in ("test", "val", "train"):  # a vertex is named after the first part that has it
            parts[self.parts[part].vertices] = part
        return Predictions(self.dataset.vertices, parts, self.bins.names, predictor.predict)

    def outcome(self, predictor: Predictor, record: TrainingRecord) -> Outcome:
        predictions = self.predictions(predictor)
        if not isinstance(predictor, CountPredictor):
            return Outcome(predictions, record)
        saved = record.calibration.get("scatter") if self.is_new_data else None
        dispersion = Dispersion(**saved) if saved else measure_dispersion(predictor)
        if not dispersion:
            return Outcome(predictions, record)
        metrics, radii = expected_errors(dispersion, predictor, self.measures)
        return Outcome(
            predictions,
            replace(record, calibration=record.calibration | {"scatter": dispersion._asdict()}),
            pd.DataFrame({"vertex": self.dataset.vertices, "radius": radii}),
            metrics=metrics | {"expected/radius": float(radii.mean())},
        )

    def held_out_cases(self, part: str, predictor: Predictor, outcome: Outcome) -> HeldOutCases:
        assert isinstance(predictor, SmoothingPredictor)
        return held_out_observations(
            self.parts[part], predictor, self._baseline, self.dataset.vertex_names
        )

    def explanation(self, predictor: Predictor, vertex: str) -> pd.DataFrame:
        raise InputError("a model that learned from counts has no histogram per hyperedge to show")

    def remarks(self, metrics: Mapping[str, float]) -> list[str]:
        return remarks_on(metrics)

    def why_unscored(self, part: str) -> str:
        if not self.is_new_data:
            return super().why_unscored(part)
        return (
            f"{self.dataset.name} is new to the model, which then predicts from all its "
            "observations and holds none out. To measure the error there, run `fit` on it"
        )

    def caveats(self) -> list[str]:
        if not (self._unseen.is_guessed and len(self._unseen.counts)):
            return []
        return [
            "the members table does not say who gave which rating, so the scores are for ratings "
            "by each item's listed raters, and not by new ones. For those, add a rating column"
        ]

    @property
    def _hides_raters(self) -> bool:
        """Whether the network is kept from the raters, whose habits held-out ratings reward."""
        if self.record:
            return self.record.calibration["hides_raters"]
        return self._unseen.is_guessed and self.bins.are_ordered

    @cached_property
    def _fewest_familiar(self) -> list[int] | None:
        """As `fewest_familiar`. A model of format 3 has none on the data that it was trained on."""
        saved = self.record.calibration.get("fewest_familiar") if self.record else None
        if saved is None and (self.record is None or self.is_new_data):
            return fewest_familiar(self.dataset.hypergraph)
        return saved

    @cached_property
    def _baseline(self) -> Baseline:
        if self.record is None:
            return Baseline.fit(self.parts["train"])
        return Baseline(np.array(self.record.priors["mean"]), *self.record.priors["strength"])
