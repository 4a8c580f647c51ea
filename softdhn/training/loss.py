"""The training loss that the model settings ask for."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from softdhn.data.bins import Bins
from softdhn.models.config.settings import LOSSES, ModelSettings
from softdhn.models.problems.base import HistogramProblem
from softdhn.models.problems.targets import Labels
from softdhn.nn.losses.base import HistogramLoss
from softdhn.nn.losses.costs import checked_cost, ordinal_cost, uniform_cost
from softdhn.nn.losses.kl import KLLoss
from softdhn.nn.losses.sinkhorn import SinkhornLoss
from softdhn.training.objects import made, maker
from softdhn.utils.errors import InputError

# From logits and true histograms to their mean loss, or to a loss per row.
Loss = Callable[[Tensor, Tensor], Tensor]


def build_loss(problem: HistogramProblem, given: Any = None) -> Loss:
    """A class of the user's own gets `cost` and `epsilon`, if it takes them."""
    settings, bins = problem.settings.model, problem.bins
    if given is not None and not isinstance(given, type):
        return given
    if settings.loss not in LOSSES:
        offered = {"cost": _training_cost(settings, bins), "epsilon": settings.epsilon}
        return made("loss", given or maker("loss", settings.loss), **offered)
    if problem.loss == "kl":
        return KLLoss()
    return SinkhornLoss(
        _training_cost(settings, bins),
        settings.epsilon,
        power=settings.power,
        debiased=settings.debiased,
        max_iterations=settings.max_iterations,
    )


def weighted_mean(loss: Loss, logits: Tensor, labels: Labels) -> Tensor:
    are_even = bool((labels.weights == labels.weights[0]).all())
    values, weights = labels.to(logits.device)
    if are_even:
        return loss(logits, values).mean()
    per_row = (loss.per_row if isinstance(loss, HistogramLoss) else loss)(logits, values)
    if per_row.shape != weights.shape:
        raise InputError("these labels have weights, so the loss must return one value per row")
    return per_row.to(weights.dtype) @ weights / weights.sum()


def has_uniform_cost(settings: ModelSettings, bins: Bins) -> bool:
    return settings.cost == "uniform" or (settings.cost == "dataset" and bins.are_topics)


def _training_cost(settings: ModelSettings, bins: Bins) -> Tensor:
    count = len(bins.names)
    if isinstance(settings.cost, list):
        if len(cost := checked_cost(settings.cost)) != count:
            raise InputError(f"model.cost is {len(cost)} × {len(cost)}, but there are {count} bins")
        return cost
    if settings.cost == "ordinal":
        return ordinal_cost(bins.positions or range(count))
    if has_uniform_cost(settings, bins):
        return uniform_cost(count, settings.eta)
    return bins.cost()
