"""The measures as torchmetrics' `Metric`s, each with its label and its better direction.

torchmetrics' own MSE, KL, cosine and accuracy take no weight per row, which counts need, and its
accuracy knows no ties. Links are scored by its AUROC and average precision.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor
from torchmetrics import Metric, MetricCollection
from torchmetrics.classification import BinaryAUROC, BinaryAveragePrecision

from softdhn.nn import measures
from softdhn.nn.losses.costs import checked_cost
from softdhn.nn.measures import Measure

_BY_NAME: dict[str, Any] = {}


class _Named:
    """A metric that results know by `name`, and that people read as `label`."""

    label: ClassVar[str]

    def __init_subclass__(cls, name: str = "", label: str = "") -> None:
        if name:
            _BY_NAME[name], cls.label = cls, label


class HistogramMetric(_Named, Metric):
    """The weighted mean of a measure over all rows seen, exact however processes share them."""

    higher_is_better = False
    is_differentiable = full_state_update = False
    sums: Tensor  # of the weighted measure, and of the weights

    def __init__(self, measure: Measure, **options: Any) -> None:
        super().__init__(**options)
        self.measure = measure
        self.add_state("sums", torch.zeros(2, dtype=torch.float64), dist_reduce_fx="sum")

    def update(self, predicted: Tensor, true: Tensor, weights: Tensor | None = None) -> None:
        """`predicted` and `true` are rows × bins, with shares and not logits."""
        if predicted.ndim != 2 or predicted.shape != true.shape:
            shapes = f"{tuple(predicted.shape)} and {tuple(true.shape)}"
            raise ValueError(f"expected two tensors of rows × bins; got {shapes}")
        per_row = self.measure(predicted.double(), true.double())
        weights = torch.ones_like(per_row) if weights is None else weights.double()
        self.sums = self.sums + torch.stack([per_row @ weights, weights.sum()])

    def compute(self) -> Tensor:
        return self.sums[0] / self.sums[1]


class MeanSquaredError(HistogramMetric, name="mse_x100", label="100 × MSE"): ...


class Wasserstein(HistogramMetric, name="w1", label="W₁"): ...


class TotalVariation(HistogramMetric, name="total_variation", label="Total variation"): ...


class KLDivergence(HistogramMetric, name="kl", label="KL"): ...


class LogLoss(HistogramMetric, name="log_loss", label="Log loss"): ...


class RankedProbability(HistogramMetric, name="rps", label="Ranked probability score"): ...


class Chebyshev(HistogramMetric, name="chebyshev", label="Chebyshev"): ...


class Clark(HistogramMetric, name="clark", label="Clark"): ...


class Canberra(HistogramMetric, name="canberra", label="Canberra"): ...


class Cosine(HistogramMetric, name="cosine", label="Cosine"):
    higher_is_better = True


class Intersection(HistogramMetric, name="intersection", label="Intersection"):
    higher_is_better = True


class TopBinAccuracy(HistogramMetric, name="accuracy", label="Top-bin accuracy"):
    higher_is_better = True


class AUC(_Named, BinaryAUROC, name="auc", label="AUC"): ...


class AveragePrecision(
    _Named, BinaryAveragePrecision, name="average_precision", label="Average precision"
): ...


def histogram_metrics(cost: Tensor, prefix: str | None = None) -> MetricCollection:
    """Every metric that `softdhn fit` reports of histograms, to log in a model of your own.

    Args:
        cost: The F × F cost of W₁: `1 - torch.eye(F)` for topics, or an `ordinal_cost`.
        prefix: Goes before each name, as "val/" does.
    """
    return collection(measures.measures(checked_cost(cost)), prefix)


def collection(named: Mapping[str, Measure], prefix: str | None = None) -> MetricCollection:
    # In compute groups, metrics whose first values happen to be equal would share one state.
    metrics = MetricCollection({}, prefix=prefix, compute_groups=False)
    for name, measure in named.items():  # one by one, as a dict would be sorted
        metrics.add_metrics({name: metric_class(name)(measure)})
    return metrics


def metric_class(name: str) -> type[Any]:
    """For a name in metrics.json, with or without its prefix."""
    return _BY_NAME[name.rpartition("/")[2].removeprefix("top_bin_")]
