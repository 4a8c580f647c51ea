"""The hyperedges with a topic are split, and the network infers the topics of the others."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from scipy.sparse import eye_array, vstack
from torch import Tensor

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.features import Features
from softdhn.models.batching import SHARES_AT_ONCE, Targets
from softdhn.models.outcome import Outcome, Predictions, beside_bins
from softdhn.models.predictor import Predictor
from softdhn.models.problems import mixtures
from softdhn.models.problems.base import (
    HeldOutCases,
    HistogramProblem,
    ScoredPart,
    spread_out,
    whole_batch,
)
from softdhn.models.problems.hyperedges.calibration import (
    MOST_SHARES,
    Calibration,
    homophily,
    novelty,
)
from softdhn.models.problems.hyperedges.inference import (
    SCORES,
    Inference,
    topic_measures,
    topic_scores,
    vertex_remarks,
)
from softdhn.models.problems.hyperedges.split import (
    FEWEST_TOPICS,
    Roles,
    known_hyperedges,
    usable_labels,
)
from softdhn.models.problems.selection_bias import TOLERATED_SHARE, SelectionTest
from softdhn.models.record import SEEN_PARTS, TrainingRecord
from softdhn.models.settings import AN_OBJECT, Settings
from softdhn.nn.hypergraph.additions import with_stand_ins
from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.operators import mean_over_hyperedges, mean_over_members
from softdhn.nn.measures import Measure
from softdhn.nn.networks.base import Network
from softdhn.nn.networks.mix_dhn.folds import smoothed_prior
from softdhn.nn.networks.registry import network_for

# With fewer, soft-dhn stated a third of its true error on dblp-52k. mix-dhn tests every topic.
FEWEST_HELD_OUT = 20


class HyperedgeProblem(HistogramProblem):
    """The network predicts for a stand-in of each hyperedge, and sees only the training topics."""

    unit = "hyperedges"
    baseline_name = "topic prior"
    compared = "hyperedge", "members"
    monitors = SCORES

    def __init__(
        self, dataset: Dataset, settings: Settings, record: TrainingRecord | None = None
    ) -> None:
        super().__init__(dataset if record else dataset.with_topics_as_bins(), settings, record)
        name = settings.model.network
        kind = None if name == AN_OBJECT else network_for(name, "hyperedges")
        self.is_cross_validated = bool(kind and kind.cross_validates)
        self._reads_labels = bool(kind and kind.reads_labels)
        self._may_copy = (kind is None or kind.reads_labels) and not self.is_cross_validated
        self.roles = self._roles()
        self.split = self.roles.split
        self._labelled = usable_labels(self.dataset)
        self.sizes = self.split.sizes()

    def _roles(self) -> Roles:
        record = self.record
        if record and self.is_new_data:
            return Roles.on_new_data(self.dataset, record, self.is_cross_validated, self._may_copy)
        roles = Roles.drawn(self.dataset, self.settings.data, self.is_cross_validated)
        return roles.without_seen(self.dataset, record) if record else roles

    @cached_property
    def measures(self) -> dict[str, Measure]:
        return topic_measures(self.bins)

    def inputs(self, features: Features) -> Batch:
        return stand_in_batch(self.dataset, features, self.roles.taught, self._labelled)

    def targets(self, part: str) -> Targets:
        rows = self.roles.taught if part == "train" else getattr(self.split, part)
        values = self.dataset.hyperedge_topics[rows].toarray()
        if part == "train" and not self._reads_labels:  # one that did would learn to copy them
            rows = np.concatenate([rows, len(self.dataset.hyperedges) + self._labelled])
            values = np.concatenate([values, self.dataset.labels[self._labelled]])
        return Targets.from_arrays(rows, values)

    def baseline(self, targets: Targets, metric: str) -> Tensor:
        return self._prior.expand(len(targets.rows), -1)

    def new_record(self, network: Network) -> TrainingRecord:
        ids = self.dataset.hyperedges
        priors = {"mean": self._prior.tolist()}
        seen = {part: ids[getattr(self.split, part)].tolist() for part in SEEN_PARTS}
        return TrainingRecord("the model", self.fingerprint, seen, self.bins, priors=priors)

    def further_scores(self, part: ScoredPart, predictor: Predictor) -> dict[str, float]:
        """They replace the module's own scores, as the shares are calibrated before use."""
        rows = getattr(self.split, part)
        return self._scores(part, rows, self._final_shares(predictor, rows))

    def inference(self, predictor: Predictor) -> Inference:
        dataset = self.dataset
        calibration = self._calibration(predictor)
        return Inference.from_shares(
            dataset,
            self._shares(predictor, np.arange(len(dataset.hyperedges)), calibration),
            self._prior,
            train=self.split.train,
            labelled=self._labelled,
            calibration=calibration,
            is_tested=self._why_no_error is None,
        )

    def predictions(self, predictor: Predictor) -> Predictions:
        return self._predictions(self.inference(predictor))

    def outcome(self, predictor: Predictor, record: TrainingRecord) -> Outcome:
        dataset = self.dataset
        train = self.split.train
        inferred = self.inference(predictor)
        metrics = inferred.expected_scores() | inferred.true_scores()
        if self.is_cross_validated and len(train) and not self._why_no_error:
            out_of_fold = torch.from_numpy(inferred.shares[train, : len(self.bins.names)]).double()
            metrics |= self._scores("cross_validated", train, out_of_fold)
        parts = self.roles.part_names(len(dataset.hyperedges))
        leading = {"hyperedge": dataset.hyperedges, "split": pd.array(parts, str)}
        return Outcome(
            self._predictions(inferred),
            replace(record, calibration=inferred.calibration.state()),
            pd.DataFrame({"vertex": dataset.vertices, "radius": inferred.radii}),
            beside_bins(leading, inferred.used_shares(np.arange(len(parts))), inferred.names),
            metrics,
        )

    def explanation(self, predictor: Predictor, vertex: str) -> pd.DataFrame:
        place = mixtures.place_of(self.dataset, vertex)
        inferred = self.inference(predictor)
        own = mean_over_hyperedges(self.dataset.hypergraph)[[place]]
        hyperedges = own.indices
        if place in self._labelled or not len(hyperedges):
            source = "(labels table)" if place in self._labelled else "(prior)"
            leading = {"hyperedge": [source], "weight": [1.0]}
            return beside_bins(leading, inferred.histograms(np.array([place])), inferred.names)
        shares = inferred.used_shares(hyperedges).astype(float)
        return mixtures.explanation_table(inferred.dataset, hyperedges, own.data[:, None] * shares)

    def held_out_cases(self, part: str, predictor: Predictor, outcome: Outcome) -> HeldOutCases:
        rows = self._subsampled(getattr(self.split, part), SHARES_AT_ONCE)
        return HeldOutCases(
            self.dataset.hyperedge_names[rows],
            self.dataset.hypergraph.hyperedge_degrees.members[rows],
            self._final_shares(predictor, rows).numpy(),
            self._topics(rows).numpy(),
            self._prior.expand(len(rows), -1).numpy(),
        )

    def remarks(self, metrics: Mapping[str, float]) -> list[str]:
        remarks = vertex_remarks(metrics)
        if self._why_no_error:
            remarks.append(f"No error or radius is stated for the vertices: {self._why_no_error}.")
        return remarks

    def _predictions(self, inferred: Inference) -> Predictions:
        parts = inferred.mixing.part_names()
        return Predictions(self.dataset.vertices, parts, inferred.names, inferred.histograms)

    @cached_property
    def _why_no_error(self) -> str | None:
        """Why the known topics cannot tell the error on the others, if they cannot."""
        known = known_hyperedges(self.dataset)
        if self.record and self.is_new_data and not self._is_checked_anew:
            trained_with = len(self.record.seen["train"])
            if len(known) < trained_with / 2:
                return (
                    f"{self.dataset.name} brings {len(known):,} topics, and the error was measured "
                    f"with {trained_with:,}. Add the new data to the old"
                )
        checked = max(len(self._checking), self._saved_calibration.count)
        if checked < (FEWEST_TOPICS if self.is_cross_validated else FEWEST_HELD_OUT):
            return "too few topics are held out to measure it. Try --method mix-dhn"
        inferred = len(self.dataset.hyperedges) - len(self.split.train)
        unknown = len(self.dataset.hyperedges) - len(known)
        if unknown <= TOLERATED_SHARE * inferred:  # the split itself draws nearly all of them
            return None
        if difference := SelectionTest.for_hyperedges(self.dataset).difference(known):
            return (
                f"the hyperedges with a topic differ from the others in their {difference}, so "
                "their scores do not hold for the others. `softdhn profile` on this dataset draws "
                "30 at random to label, which settles it"
            )
        return None

    @cached_property
    def _saved_calibration(self) -> Calibration:
        saved = self.record.calibration if self.record and self.is_new_data else {}
        return Calibration.from_state(saved)

    @property
    def _is_checked_anew(self) -> bool:
        """On new data, the model's own calibration stays unless there is more to go by."""
        return len(self._checking) >= max(FEWEST_TOPICS, self._saved_calibration.count)

    @cached_property
    def _prior(self) -> Tensor:
        if self.record and len(self.record.seen["train"]) >= self.sizes["train"]:
            return torch.tensor(self.record.priors["mean"], dtype=torch.float64)
        totals = self.dataset.hyperedge_topics[self.split.train].sum(0, dtype=float)
        return smoothed_prior(torch.from_numpy(totals))

    @property
    def _checking(self) -> np.ndarray:
        """The hyperedges whose errors give the expected error and the radii."""
        return np.union1d(self.roles.calibrating, self.split.val)

    def _calibration(self, predictor: Predictor) -> Calibration:
        found = self._saved_calibration
        if not self._is_checked_anew:
            return found
        rows = self._subsampled(self.roles.calibrating, MOST_SHARES)
        if len(rows) >= FEWEST_TOPICS:
            found = Calibration.fitted(predictor.predict(rows), self._topics(rows), self._prior)
        rows = self._subsampled(self._checking, MOST_SHARES)
        train = self.split.train
        members = self.dataset.hypergraph.incidence[:, train]
        known = self.dataset.hyperedge_topics[train]
        shares = self._shares(predictor, rows, found)
        return found.checked(shares, self._topics(rows), homophily(members, known), novelty(known))

    def _final_shares(self, predictor: Predictor, rows: np.ndarray) -> Tensor:
        """Those that the histograms are made of."""
        return self._shares(predictor, rows, self._calibration(predictor))

    def _shares(self, predictor: Predictor, rows: np.ndarray, calibration: Calibration) -> Tensor:
        return calibration.applied(predictor.predict(rows), self._prior)

    def _scores(self, prefix: str, rows: np.ndarray, shares: Tensor) -> dict[str, float]:
        return topic_scores(prefix, self.bins, shares, self._topics(rows), self._prior)

    def _topics(self, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(self.dataset.hyperedge_topics[rows].toarray()).double()

    def _subsampled(self, rows: np.ndarray, shares: int) -> np.ndarray:
        return rows[spread_out(len(rows), len(self.bins.names), shares)]


def stand_in_batch(
    dataset: Dataset, features: Features, taught: np.ndarray, labelled: np.ndarray
) -> Batch:
    """A stand-in for each hyperedge, then the vertices; with those topics and labels."""
    hypergraph = with_stand_ins(dataset.hypergraph)
    count = len(dataset.hyperedges)
    known = np.zeros((hypergraph.vertex_count, dataset.labels.shape[1]), np.float32)
    known[taught] = dataset.hyperedge_topics[taught].toarray()
    known[count + labelled] = dataset.labels[labelled]
    own = dataset.vertex_attributes
    has_own = own.text is not None or len(own.numbers.columns) or own.vectors
    if not has_own and features.vertices.shape[1] == features.hyperedges.shape[1]:
        vertices = features.hyperedges.after(mean_over_hyperedges(hypergraph))
    else:  # a stand-in has the mean of its hyperedge's members
        themselves = eye_array(len(dataset.vertices), dtype=np.float32, format="csr")
        means = vstack([mean_over_members(dataset.hypergraph), themselves], format="csr")
        vertices = features.vertices.after(means)
    return whole_batch(hypergraph, Features(vertices, features.hyperedges), known)
