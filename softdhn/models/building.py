"""From the model settings to a network."""

import inspect
from collections.abc import Callable

import torch

from softdhn.models.config.network_options import SHARED_NETWORK_SETTINGS
from softdhn.models.config.settings import AN_OBJECT, Settings
from softdhn.nn.networks.base import Network, Sizes
from softdhn.nn.networks.registry import network_for
from softdhn.utils.errors import InputError
from softdhn.utils.memory import require_memory

# A network itself, or what makes one from `Sizes`.
NetworkSource = Network | Callable[[Sizes], Network]

WIDE = 2048  # a hidden layer whose weights may not fit in memory
BYTES_PER_WEIGHT = 16  # with its gradient and Adam's two moments


def build_network(run: Settings, sizes: Sizes, given: NetworkSource | None) -> Network:
    settings = run.model
    if given is not None:
        network = given if isinstance(given, torch.nn.Module) else given(sizes)
        if not isinstance(network, Network):
            raise InputError(f"a network must be a softdhn.Network; got a {type(network).__name__}")
        return network
    if settings.network == AN_OBJECT:
        raise InputError("this model's network was given as an object; pass network= again")
    kind: Callable[..., Network] = network_for(settings.network, run.data.learn_from)
    takes = inspect.signature(kind).parameters
    options = {name: getattr(settings, name) for name in SHARED_NETWORK_SETTINGS if name in takes}
    options |= settings.options
    if options.get("hidden", 0) > WIDE:
        with torch.device("meta"):
            weights = sum(each.numel() for each in kind(sizes, **options).parameters())
        require_memory(BYTES_PER_WEIGHT * weights, "the network", "Lower --model.hidden")
    return kind(sizes, **options)


def network_option(network: str | NetworkSource) -> tuple[str, NetworkSource | None]:
    """What a config calls it, and the object to use if that name cannot make it again."""
    if isinstance(network, str):
        return network, None
    if not isinstance(network, type):
        return AN_OBJECT, network
    is_ours = network.__module__.startswith("softdhn.") and issubclass(network, Network)
    path = network.name if is_ours else f"{network.__module__}.{network.__qualname__}"  # type: ignore[attr-defined]
    return (AN_OBJECT, network) if "<locals>" in path else (path, None)
