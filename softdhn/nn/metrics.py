"""The metrics of histograms and of links, as torchmetrics' `Metric`s.

Their formulas are in measures.py, which predicting can import without torchmetrics. torchmetrics'
own MSE, KL, cosine and accuracy take no weight per row, which counts need, and its accuracy knows
no ties.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torchmetrics import Metric, MetricCollection
from torchmetrics.classification import BinaryAUROC, BinaryAveragePrecision

from softdhn.nn import measures
from softdhn.nn.losses.costs import checked_cost
from softdhn.nn.precision import float64_device


class HistogramMetric(Metric):
    """The weighted mean of `per_row` over all rows seen, exact however processes share them.

    Attributes:
        label: What tables and charts call it.
    """

    label: ClassVar[str]
    higher_is_better = False
    is_differentiable = False
    full_state_update = False
    sums: Tensor  # of the weighted values, and of the weights

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_state("sums", torch.zeros(2, dtype=torch.float64), dist_reduce_fx="sum")

    @abstractmethod
    def per_row(self, predicted: Tensor, true: Tensor) -> Tensor:
        """One value for each row."""

    def update(self, predicted: Tensor, true: Tensor, weights: Tensor | None = None) -> None:
        """`predicted` and `true` are rows × bins, with shares and not logits."""
        if predicted.ndim != 2 or predicted.shape != true.shape:
            shapes = f"{tuple(predicted.shape)} and {tuple(true.shape)}"
            raise ValueError(f"expected two tensors of rows × bins; got {shapes}")
        device = float64_device(predicted.device)
        values = self.per_row(predicted.to(device).double(), true.to(device).double())
        weights = torch.ones_like(values) if weights is None else weights.to(device).double()
        self.sums = self.sums + torch.stack([values @ weights, weights.sum()])

    def compute(self) -> Tensor:
        return self.sums[0] / self.sums[1]

    def _apply(self, fn: Callable[[Tensor], Tensor], *args: Any, **kwargs: Any) -> nn.Module:
        """Stays on the CPU when its model moves to a device that has no float64."""
        device = fn(torch.zeros(())).device
        if float64_device(device) != device:
            return self
        return super()._apply(fn, *args, **kwargs)


class MeanSquaredError(HistogramMetric):
    """100 times the mean, over the bins, of the squared error."""

    label = "100 × MSE"
    per_row = staticmethod(measures.mse_x100)


class Wasserstein(HistogramMetric):
    """Exact W₁ under an F × F `cost`."""

    label = "W₁"

    def __init__(self, cost: Tensor, **options: Any) -> None:
        super().__init__(**options)
        self._distance = measures.wasserstein(checked_cost(cost))

    def per_row(self, predicted: Tensor, true: Tensor) -> Tensor:
        return self._distance(predicted, true)


class RankedProbabilityScore(HistogramMetric):
    """For bins on a line, with `gaps` between neighbours."""

    label = "Ranked probability score"

    def __init__(self, gaps: Tensor, **options: Any) -> None:
        super().__init__(**options)
        self._gaps = gaps

    def per_row(self, predicted: Tensor, true: Tensor) -> Tensor:
        return measures.rps(self._gaps, predicted, true)


class TotalVariation(HistogramMetric):
    label = "Total variation"
    per_row = staticmethod(measures.total_variation)


class KLDivergence(HistogramMetric):
    label = "KL"
    per_row = staticmethod(measures.kl)


class LogLoss(HistogramMetric):
    label = "Log loss"
    per_row = staticmethod(measures.log_loss)


class Chebyshev(HistogramMetric):
    label = "Chebyshev"
    per_row = staticmethod(measures.chebyshev)


class Clark(HistogramMetric):
    label = "Clark"
    per_row = staticmethod(measures.clark)


class Canberra(HistogramMetric):
    label = "Canberra"
    per_row = staticmethod(measures.canberra)


class Cosine(HistogramMetric):
    label = "Cosine"
    higher_is_better = True
    per_row = staticmethod(measures.cosine)


class Intersection(HistogramMetric):
    label = "Intersection"
    higher_is_better = True
    per_row = staticmethod(measures.intersection)


class TopBinAccuracy(HistogramMetric):
    """How often the largest predicted bin is one of the label's largest."""

    label = "Top-bin accuracy"
    higher_is_better = True
    per_row = staticmethod(measures.top_bin_accuracy)


class ObservationAccuracy(HistogramMetric):
    """The share of the single observations that fell in the largest predicted bin."""

    label = TopBinAccuracy.label
    higher_is_better = True
    per_row = staticmethod(measures.observation_accuracy)


class AUC(BinaryAUROC):
    label = "AUC"


class AveragePrecision(BinaryAveragePrecision):
    label = "Average precision"


# By their names in metrics.json.
METRICS: dict[str, type[Any]] = {
    "mse_x100": MeanSquaredError,
    "w1": Wasserstein,
    "total_variation": TotalVariation,
    "kl": KLDivergence,
    "chebyshev": Chebyshev,
    "clark": Clark,
    "canberra": Canberra,
    "cosine": Cosine,
    "intersection": Intersection,
    "top_bin_accuracy": TopBinAccuracy,
    "accuracy": TopBinAccuracy,
    "log_loss": LogLoss,
    "rps": RankedProbabilityScore,
    "auc": AUC,
    "average_precision": AveragePrecision,
}


def metric_class(name: str) -> type[Any]:
    """The class, with its `label` and `higher_is_better`, for a name such as "w1" or "val/w1"."""
    return METRICS[name.rpartition("/")[2]]


def metric_collection(
    names: Iterable[str], cost: Tensor, *, of_counts: bool = False, prefix: str | None = None
) -> MetricCollection:
    """A collection of the named metrics, in that order.

    Args:
        cost: The F × F cost of W₁. "rps" needs that of bins on a line.
        of_counts: Whether the labels are single observations, of which "accuracy" is then a share.
        prefix: Goes before each name.
    """
    # In compute groups, metrics whose first values happen to be equal would share one state.
    collection = MetricCollection({}, prefix=prefix, compute_groups=False)
    for name in names:  # one by one, as a dict would be sorted
        metric: Metric
        if name == "w1":
            metric = Wasserstein(cost)
        elif name == "rps":
            metric = RankedProbabilityScore(gaps=cost.diagonal(1))
        elif name == "accuracy" and of_counts:
            metric = ObservationAccuracy()
        else:
            metric = METRICS[name]()
        collection.add_metrics({name: metric})
    return collection


def histogram_metrics(cost: Tensor, prefix: str | None = None) -> MetricCollection:
    """Every metric that `softdhn fit` reports of histograms, to log in a model of your own.

    Args:
        cost: The F × F cost of W₁: `1 - torch.eye(F)` for topics, or an `ordinal_cost`.
        prefix: Goes before each name, as "val/" does.

    Returns:
        A torchmetrics collection. Update it with predicted and true shares, both rows × F, and
        perhaps a weight for each row.

    Example:
        >>> import torch
        >>> import softdhn
        >>> metrics = softdhn.histogram_metrics(1 - torch.eye(2), "val/")
        >>> metrics.update(torch.tensor([[0.75, 0.25]]), torch.tensor([[1.0, 0.0]]))
        >>> scores = metrics.compute()
        >>> float(scores["val/mse_x100"]), float(scores["val/w1"])
        (6.25, 0.25)
    """
    cost = checked_cost(cost)
    return metric_collection(measures.measures(cost), cost, prefix=prefix)
