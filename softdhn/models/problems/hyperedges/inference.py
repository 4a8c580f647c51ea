"""All that a trained network infers, and how good that is expected to be."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from softdhn.data.bins import Bins
from softdhn.data.dataset import Dataset
from softdhn.models.problems.hyperedges import uncertainty
from softdhn.models.problems.hyperedges.calibration import Calibration
from softdhn.models.problems.hyperedges.mixing import Mixing, agree_with_labels_
from softdhn.models.problems.hyperedges.split import known_hyperedges
from softdhn.nn.conformal import COVERAGE_PERCENT
from softdhn.nn.hypergraph.matrix import row_blocks
from softdhn.nn.hypergraph.operators import relative_weights
from softdhn.nn.measures import Measure, log_loss, measures, wasserstein

SCORES = "mse_x100", "log_loss", "w1", "accuracy"
NEARLY_ALL = 0.99  # of the topics: enough to call the error on the vertices that they cover true


@dataclass(frozen=True, eq=False)
class Inference:
    """Calibrated shares of every hyperedge, and what follows for the vertices.

    Attributes:
        with_prior: The shares, with the prior as a last row.
        train: The hyperedges whose topics the vertices' histograms use in place of their shares.
        is_tested: Whether the topics that checked the calibration stand for the unknown ones.
    """

    dataset: Dataset
    with_prior: np.ndarray
    train: np.ndarray
    mixing: Mixing
    calibration: Calibration
    is_tested: bool

    @classmethod
    def from_shares(
        cls,
        dataset: Dataset,
        shares: Tensor,
        prior: Tensor,
        *,
        train: np.ndarray,
        labelled: np.ndarray,
        calibration: Calibration,
        is_tested: bool,
    ) -> "Inference":
        """`labelled` are the vertices with a row in the labels table, which the shares must fit."""
        with_prior = torch.cat([shares.float(), prior[None].float()]).numpy()
        if len(labelled):
            agree_with_labels_(with_prior, dataset, train, labelled)
        mixing = Mixing.from_split(dataset, train, labelled)
        return cls(dataset, with_prior, train, mixing, calibration, is_tested)

    @property
    def names(self) -> list[str]:
        """Of the bins."""
        assert self.dataset.bins is not None
        return self.dataset.bins.names

    @property
    def shares(self) -> np.ndarray:
        """Hyperedges × bins. mix-dhn infers even a training hyperedge's without its own topic."""
        return self.with_prior[:-1]

    def used_shares(self, hyperedges: np.ndarray) -> np.ndarray:
        """As they go into the vertices' histograms: exact for the training hyperedges."""
        shares = self.shares[hyperedges]
        exact = np.isin(hyperedges, self.train)
        shares[exact] = self.dataset.hyperedge_topics[hyperedges[exact]].toarray()
        return shares

    def histograms(self, vertices: np.ndarray) -> np.ndarray:
        return self.mixing.histograms(self.with_prior, vertices)

    @cached_property
    def radii(self) -> np.ndarray:
        """NaN for a vertex with an unknown hyperedge, if the model is not tested."""
        assert self.dataset.bins is not None
        if not self.is_tested:
            return np.where(np.diff(self.mixing.unknown.indptr), np.nan, 0)
        return uncertainty.radii(self.mixing, self.with_prior, self.calibration, self.dataset.bins)

    def expected_scores(self) -> dict[str, float]:
        """The expected errors, as means over all vertices: the model's, and the baseline's."""
        if not self.is_tested:
            return {}
        errors = uncertainty.squared_errors(self.mixing, self.with_prior, self.calibration)
        # What the shares know beyond the prior is the further error of those who lack them.
        gains = np.square(self.mixing.unknown @ (self.with_prior - self.with_prior[-1])).sum(1)
        scale = 100 / self.with_prior.shape[1]
        return {
            "expected/radius": _mean(self.radii[np.diff(self.mixing.unknown.indptr) > 0]),
            "expected/mse_x100": scale * _mean(errors),
            "expected/prior/mse_x100": scale * _mean(errors + gains),
        }

    def true_scores(self) -> dict[str, float]:
        """The scores against the histograms of all the topics, if nearly all are known."""
        dataset = self.dataset
        incidence = relative_weights(dataset.hypergraph)
        assert dataset.bins is not None
        is_blank = dataset.hypergraph.hyperedge_degrees.members > 0
        needed = is_blank.sum()
        is_blank[known_hyperedges(dataset)] = False
        judged = np.flatnonzero((incidence @ is_blank == 0) & (np.diff(incidence.indptr) > 0))
        if is_blank.sum() > (1 - NEARLY_ALL) * needed or not len(judged):
            return {}
        w1 = wasserstein(dataset.bins.cost())
        pieces = []
        for rows in row_blocks(len(judged), self.with_prior.shape[1]):
            vertices = judged[rows]
            true = (incidence[vertices] @ dataset.hyperedge_topics).toarray()
            true = true.astype(float) / true.sum(1, keepdims=True, dtype=float)
            predicted = self.histograms(vertices)
            baseline = self.mixing.baseline(self.with_prior[-1], vertices)
            errors = {
                "true/mse_x100": 100 * np.square(predicted - true).mean(1),
                "true/prior/mse_x100": 100 * np.square(baseline - true).mean(1),
                "true/w1": w1(torch.from_numpy(predicted), torch.from_numpy(true)).numpy(),
            }
            pieces.append(pd.DataFrame(errors, index=vertices))
        table = pd.concat(pieces)
        scores = {str(name): float(mean) for name, mean in table.mean().items()}
        inexact = table["true/w1"][self.radii[judged] > 0]
        if len(inexact):
            scores["true/coverage"] = _mean(inexact.to_numpy() <= self.radii[inexact.index] + 1e-6)
        return scores


def topic_measures(bins: Bins) -> dict[str, Measure]:
    every = measures(bins.cost()) | {"log_loss": log_loss}
    return {name: every[name] for name in SCORES}


def topic_scores(
    prefix: str, bins: Bins, shares: Tensor, true: Tensor, prior: Tensor
) -> dict[str, float]:
    """The scores of some hyperedges' shares, and of the prior in their place."""
    guesses = {prefix: shares, f"{prefix}/prior": prior.expand_as(true)}
    return {
        f"{whose}/{name}": float(measure(guess, true).mean())
        for whose, guess in guesses.items()
        for name, measure in topic_measures(bins).items()
    }


def vertex_remarks(metrics: Mapping[str, float]) -> list[str]:
    """The `expected/` and `true/` scores, in words."""
    remarks = [
        f"The vertices' histograms have {which} 100 × MSE of {metrics[f'{key}/mse_x100']:.3f}. "
        f"The known topics with the prior for the rest have {metrics[f'{key}/prior/mse_x100']:.3f}."
        for key, which in {"expected": "an expected", "true": "a true"}.items()
        if f"{key}/mse_x100" in metrics
    ]
    if radius := metrics.get("expected/radius"):
        held = metrics.get("true/coverage")
        remarks.append(
            f"For a vertex with an unknown hyperedge, the {COVERAGE_PERCENT}% error radius "
            f"averages {radius:.3f} in W₁"
            + ("." if held is None else f", and holds {held:.1%} of them.")
        )
    return remarks


def _mean(values: np.ndarray) -> float:
    return float(values.mean(dtype=float)) if len(values) else 0.0
