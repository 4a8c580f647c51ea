"""Finding a network by its short name, or by the class path of a user's own."""

import pkgutil
from functools import cache
from importlib import import_module

import softdhn.nn.networks
from softdhn.nn.networks.base import Network
from softdhn.utils.errors import InputError, unknown_name


@cache
def shipped_networks() -> dict[str, type[Network]]:
    """softdhn's own networks, by name."""
    modules = pkgutil.walk_packages(softdhn.nn.networks.__path__, "softdhn.nn.networks.")
    return {
        member.name: member
        for module in modules
        for member in vars(import_module(module.name)).values()
        if isinstance(member, type) and issubclass(member, Network) and "name" in vars(member)
    }


def is_class_path(name: str) -> bool:
    return "." in name or ":" in name


def network_for(name: str, learn_from: str) -> type[Network]:
    """The network of that name, or the variant that takes its place for `learn_from`."""
    named = find_network(name)
    return vars(named).get("variants", {}).get(learn_from, named)


def find_network(name: str) -> type[Network]:
    """The class for a short name or a class path."""
    if not is_class_path(name):
        if name not in shipped_networks():
            raise unknown_name("network", name, shipped_networks())
        return shipped_networks()[name]
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"cannot import the network {name}: {error}. Is its folder on PYTHONPATH?"
        ) from error
    if not (isinstance(found, type) and issubclass(found, Network)):
        raise InputError(f"{name} is not a subclass of softdhn.Network")
    return found
