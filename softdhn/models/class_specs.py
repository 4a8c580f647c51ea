"""How options name a class with its arguments, in our spelling and in LightningCLI's.

Nothing here imports a class that an option names.
"""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from torch.optim import lr_scheduler

from softdhn.models.settings import AN_OBJECT, ClassSpec
from softdhn.utils.errors import InputError, unknown_name

# The model settings, beside the network, that may name a class or be given as an object.
OWN_PARTS = ("loss", "optimizer", "scheduler")
# LightningCLI's top-level options, and the model settings that they stand for.
LIGHTNING_NAMES = {"optimizer": "optimizer", "lr_scheduler": "scheduler"}
DEFAULT_OPTIMIZER = "torch.optim.Adam"
# PyTorch made these to step after each batch.
BATCH_SCHEDULERS = (lr_scheduler.OneCycleLR, lr_scheduler.CyclicLR)

# Under LightningCLI's options, these arguments are model settings of their own.
_SETTINGS_AMONG_ARGUMENTS = {
    "optimizer": {"lr": "lr", "weight_decay": "weight_decay"},
    "lr_scheduler": {"interval": "scheduler_interval"},
}
_PLATEAU = "torch.optim.lr_scheduler.ReduceLROnPlateau"
_LIGHTNINGS_PLATEAU = "lightning.pytorch.cli.ReduceLROnPlateau"  # which adds only `monitor`


def _classes_in(module: Any, base: type) -> dict[str, type]:
    return {
        f"{module.__name__}.{name}": kind
        for name, kind in vars(module).items()
        if isinstance(kind, type) and base in kind.__mro__[1:] and not name.startswith("_")
    }


# By setting, and then by class path: the classes that may also go by their short names.
TORCH_CLASSES = {
    "optimizer": _classes_in(torch.optim, torch.optim.Optimizer),
    "scheduler": _classes_in(lr_scheduler, lr_scheduler.LRScheduler),
}


def model_options(option: str, value: Any) -> dict[str, Any]:
    """The model settings that LightningCLI's `optimizer` or `lr_scheduler` stands for.

    >>> model_options("optimizer", {"class_path": "SGD", "init_args": {"lr": 0.1}})
    {'lr': 0.1, 'optimizer': 'torch.optim.SGD'}
    """
    part = LIGHTNING_NAMES[option]
    if not isinstance(value, Mapping):
        return {part: value}
    path, arguments = class_and_arguments(part, value)
    own = _SETTINGS_AMONG_ARGUMENTS[option]
    options = {own[name]: arguments.pop(name) for name in own if name in arguments}
    if path or arguments:
        options[part] = _spec(path, arguments)
    return options


def setting_name(name: str) -> str:
    """Our dotted name for an option, which may have LightningCLI's.

    >>> setting_name("optimizer.init_args.lr"), setting_name("lr_scheduler.gamma")
    ('model.lr', 'model.scheduler.init_args.gamma')
    """
    option, _, inner = name.partition(".")
    if option not in LIGHTNING_NAMES:
        return name
    part = f"model.{LIGHTNING_NAMES[option]}"
    argument = inner.removeprefix("init_args.")
    if inner in ("", "class_path"):
        return part
    if inner == "init_args":
        return f"{part}.init_args"
    own = _SETTINGS_AMONG_ARGUMENTS[option]
    return f"model.{own[argument]}" if argument in own else f"{part}.init_args.{argument}"


def laid_over(part: str, below: Any, above: Any) -> Any:
    """One spec of `model.PART` over another. Either may have only a class, or only arguments.

    As in LightningCLI, another of PyTorch's classes keeps the earlier arguments that it takes.
    """
    if not isinstance(above, str | Mapping):
        return above
    path, arguments = class_and_arguments(part, above)
    if isinstance(below, str | Mapping):
        earlier_path, earlier = class_and_arguments(part, below)
        if path and earlier_path and path != earlier_path:
            earlier = {name: earlier[name] for name in earlier if _takes(part, path, name)}
        path = path or earlier_path
        arguments = earlier | arguments
    if isinstance(above, Mapping) and above.get("class_path") and not arguments:
        return {key: above[key] for key in above.keys() & {"init_args"}} | {"class_path": path}
    return _spec(path, arguments)


def class_and_arguments(part: str, spec: ClassSpec | Mapping[str, Any]) -> tuple[Any, Any]:
    """A spec's full class path, if it has one, and its arguments, in `init_args` or beside it."""
    if isinstance(spec, str):
        return _full_path(part, spec), {}
    arguments = dict(spec)
    path = arguments.pop("class_path", None)
    for group in ("init_args", "dict_kwargs"):
        inner = arguments.pop(group, None) or {}
        if not isinstance(inner, Mapping):
            raise InputError(f"model.{part}.{group} must hold `name: value` pairs; got {inner!r}")
        arguments = {**inner, **arguments}
    return path and _full_path(part, str(path)), arguments


def _full_path(part: str, name: str) -> str:
    """The full path of a class. One of PyTorch's may have been named without its module."""
    if name == _LIGHTNINGS_PLATEAU:
        return _PLATEAU
    if part not in TORCH_CLASSES or name == AN_OBJECT or "." in name or ":" in name:
        return name
    paths = {path.rpartition(".")[2]: path for path in TORCH_CLASSES[part]}
    for short_name, path in paths.items():
        if short_name.lower() == name.lower():
            return path
    raise unknown_name(part, name, paths)


def with_default_class(optimizer: ClassSpec | None) -> ClassSpec | None:
    """Arguments that come with no class are those of the default optimiser."""
    is_unnamed = isinstance(optimizer, dict) and "class_path" not in optimizer
    return {"class_path": DEFAULT_OPTIMIZER, **optimizer} if is_unnamed else optimizer  # type: ignore[dict-item]


def interval_of_stored(model: Mapping[str, Any]) -> str:
    """`scheduler_interval` for stored settings from before it, when all stepped once an epoch."""
    path, _ = class_and_arguments("scheduler", model.get("scheduler") or {})
    return "epoch" if TORCH_CLASSES["scheduler"].get(path) in BATCH_SCHEDULERS else "auto"


def _takes(part: str, path: str, argument: str) -> bool:
    kind = TORCH_CLASSES.get(part, {}).get(path)
    if (path, argument) == (_PLATEAU, "monitor"):
        return True
    return kind is not None and argument in inspect.signature(kind).parameters


def _spec(path: str | None, arguments: dict[str, Any]) -> ClassSpec | None:
    if not arguments:
        return path
    return {"class_path": path, "init_args": arguments} if path else {"init_args": arguments}
