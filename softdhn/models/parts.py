"""Building the parts that the model settings name: the network, the loss, or any class path."""

import inspect
import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from softdhn.data.bins import Bins
from softdhn.models.class_paths import class_path
from softdhn.models.class_specs import class_and_arguments
from softdhn.models.config import SHARED_NETWORK_SETTINGS
from softdhn.models.problems.base import HistogramProblem
from softdhn.models.settings import AN_OBJECT, ClassSpec, ModelSettings, Settings
from softdhn.nn.losses.costs import checked_cost, ordinal_cost, uniform_cost
from softdhn.nn.losses.registry import LOSSES
from softdhn.nn.networks.base import Network, Sizes
from softdhn.nn.networks.registry import network_for
from softdhn.utils.errors import InputError
from softdhn.utils.process import require_memory

# A network itself, or a function that makes one from `Sizes`.
NetworkSource = Network | Callable[[Sizes], Network]
# From logits and true histograms to their mean loss, or to a loss for each row.
Loss = Callable[[Tensor, Tensor], Tensor]

# The model settings that one of our losses gets, and a user's own, if its constructor takes them.
LOSS_SETTINGS = ("cost", "epsilon", "power", "debiased", "max_iterations")
OWN_LOSS_SETTINGS = ("cost", "epsilon")
WIDE_LAYER = 2048  # from this width on, the weights may not fit in memory
BYTES_PER_WEIGHT = 16  # with its gradient and Adam's two moments


def build_network(settings: Settings, sizes: Sizes, given: NetworkSource | None = None) -> Network:
    """The network that `settings` name, unless one was `given` as an object."""
    if given is not None:
        network = given if isinstance(given, torch.nn.Module) else given(sizes)
        if not isinstance(network, Network):
            raise InputError(f"a network must be a softdhn.Network; got a {type(network).__name__}")
        return network
    model = settings.model
    if model.network == AN_OBJECT:
        raise InputError("this model's network was given as an object; pass network= again")
    kind: Callable[..., Network] = network_for(model.network, settings.data.learn_from)
    takes = open_arguments(kind)
    options = {name: getattr(model, name) for name in SHARED_NETWORK_SETTINGS if name in takes}
    options |= model.options
    if options.get("hidden", 0) > WIDE_LAYER:
        with torch.device("meta"):
            weights = sum(each.numel() for each in kind(sizes, **options).parameters())
        require_memory(BYTES_PER_WEIGHT * weights, "the network", "Lower --model.hidden")
    return kind(sizes, **options)


def network_option(network: str | NetworkSource) -> tuple[str, NetworkSource | None]:
    """What a config calls this network, and the object to use if that name cannot rebuild it."""
    if isinstance(network, str):
        return network, None
    if isinstance(network, type):
        return class_path(network), None
    return AN_OBJECT, network


def build_loss(problem: HistogramProblem, given: Any = None) -> Loss:
    """The loss that the problem's settings name, unless one was `given` as an object."""
    if given is not None and not isinstance(given, type):
        return given
    make, offered = loss_factory(problem, given)
    model = problem.settings.model
    arguments = {name: getattr(model, name) for name in offered}
    if "cost" in arguments:
        arguments["cost"] = _training_cost(model, problem.bins)
    return build_part("loss", make, **arguments)


def loss_factory(
    problem: HistogramProblem, given: type | None = None
) -> tuple[Callable[..., Loss], set[str]]:
    """The class of the problem's loss, and the names of the settings that it gets."""
    spec = problem.loss
    if isinstance(spec, str) and spec in LOSSES:
        return LOSSES[spec], open_arguments(LOSSES[spec]) & set(LOSS_SETTINGS)
    make = given or import_part("loss", spec)
    return make, open_arguments(make) & set(OWN_LOSS_SETTINGS)


def has_uniform_cost(settings: ModelSettings, bins: Bins) -> bool:
    return settings.cost == "uniform" or (settings.cost == "dataset" and bins.are_topics)


def import_part(setting: str, spec: ClassSpec) -> Callable[..., Any]:
    """The class that `model.SETTING` names, with its `init_args` filled in."""
    path, arguments = class_and_arguments(setting, spec)
    if path == AN_OBJECT:
        raise InputError(
            f"this model was trained with a {setting} of your own, and a checkpoint imports "
            f"nothing by itself. To train it further, give model.{setting} again"
        )
    if not path:
        raise InputError(f"model.{setting} has the arguments {arguments}, but no class for them")
    try:
        return partial(pkgutil.resolve_name(path), **arguments)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(f"cannot import model.{setting} {path}: {error}") from error


def build_part(setting: str, make: Callable[..., Any], *arguments: Any, **offered: Any) -> Any:
    """`make(*arguments)`, with those of `offered` that it takes and does not have already."""
    keywords = {name: offered[name] for name in open_arguments(make) & offered.keys()}
    try:
        return make(*arguments, **keywords)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot make model.{setting}: {error}") from error


def open_arguments(make: Callable[..., Any]) -> set[str]:
    """The names of the arguments that `make` takes, and does not have already."""
    return inspect.signature(make).parameters.keys() - getattr(make, "keywords", {}).keys()


def _training_cost(settings: ModelSettings, bins: Bins) -> Tensor:
    count = len(bins.names)
    if isinstance(settings.cost, list):
        cost = checked_cost(settings.cost)
        if len(cost) != count:
            raise InputError(f"model.cost is {len(cost)} × {len(cost)}, but there are {count} bins")
        return cost
    if settings.cost == "ordinal":
        return ordinal_cost(bins.positions or range(count))
    if has_uniform_cost(settings, bins):
        return uniform_cost(count, settings.eta)
    return bins.cost()
