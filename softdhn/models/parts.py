"""Making the loss, optimiser or scheduler that a setting names by its class path."""

import inspect
import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor

from softdhn.data.bins import Bins
from softdhn.models.batching import Labels
from softdhn.models.problems.base import HistogramProblem
from softdhn.models.settings import AN_OBJECT, LOSSES, ClassSpec, ModelSettings
from softdhn.nn.losses.base import HistogramLoss
from softdhn.nn.losses.costs import checked_cost, ordinal_cost, uniform_cost
from softdhn.nn.losses.kl import KLLoss
from softdhn.nn.losses.sinkhorn import SinkhornLoss
from softdhn.utils.errors import InputError


def maker(setting: str, spec: ClassSpec) -> Callable[..., Any]:
    """The class that `model.SETTING` names, with its `init_args`."""
    if spec == AN_OBJECT:
        raise InputError(
            f"this model was trained with a {setting} of your own, and a checkpoint imports "
            f"nothing by itself. To train it further, give model.{setting} again"
        )
    spec = {"class_path": spec} if isinstance(spec, str) else spec
    try:
        if unknown := spec.keys() - {"class_path", "init_args"}:
            raise KeyError(min(unknown))
        return partial(pkgutil.resolve_name(spec["class_path"]), **spec.get("init_args") or {})
    except KeyError as error:
        raise InputError(f"model.{setting} takes a class_path and init_args; got {spec}") from error
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(f"cannot import model.{setting} {spec['class_path']}: {error}") from error


def made(setting: str, make: Callable[..., Any], *arguments: Any, **offered: Any) -> Any:
    """`make(*arguments)`, with those of `offered` that it takes and was not given already."""
    takes = open_arguments(make)
    try:
        return make(*arguments, **{name: offered[name] for name in takes & offered.keys()})
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot make model.{setting}: {error}") from error


def open_arguments(make: Callable[..., Any]) -> set[str]:
    """The names of the arguments that `make` takes, and has not been given already."""
    return inspect.signature(make).parameters.keys() - getattr(make, "keywords", {}).keys()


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
