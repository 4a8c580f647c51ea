"""Making the loss, optimiser or scheduler that a setting names by its class path."""

import inspect
import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any

from softdhn.models.config.settings import AN_OBJECT, ClassSpec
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
