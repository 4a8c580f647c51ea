"""What a config calls a class that was given from Python."""

import sys
from functools import reduce
from itertools import count
from types import FunctionType, ModuleType

from softdhn.nn.losses.registry import LOSSES
from softdhn.nn.networks.base import Network

_LOCAL = "__local"  # begins the name of each module that `class_path` makes


def class_path(kind: type) -> str:
    """The short name of one of our classes, or else a path at which this process finds it.

    A class that has no path, as one defined in a function, is put in a module made for it.
    """
    if kind.__module__.startswith("softdhn."):
        names: dict[type, str] = {loss: name for name, loss in LOSSES.items()}
        if short := kind.name if issubclass(kind, Network) else names.get(kind):
            return short
    if is_at_its_path(kind):
        return f"{kind.__module__}.{kind.__qualname__}"
    modules = (module_named(f"{_LOCAL}{number}__") for number in count(1))
    home = next(each for each in modules if vars(each).setdefault(kind.__name__, kind) is kind)
    return f"{home.__name__}.{kind.__name__}"


def is_at_its_path(code: type | FunctionType) -> bool:
    """Whether its module has it under its name. One that was defined anew since is not there."""
    module = sys.modules.get(code.__module__)
    found = reduce(lambda at, name: getattr(at, name, None), code.__qualname__.split("."), module)
    return found is code


def is_of_this_process(path: str) -> bool:
    """Whether no other process could import it: it is a script's, a notebook's or a function's."""
    return path.startswith(("__main__", _LOCAL))


def module_named(name: str) -> ModuleType:
    """That loaded module, or a new and empty one."""
    return sys.modules.setdefault(name, ModuleType(name))
