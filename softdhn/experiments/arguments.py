"""From the arguments of `softdhn.benchmark` and `softdhn.tune` to what a plan or a sweep holds."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from softdhn.data.dataset import Dataset
from softdhn.models.methods import Method, is_yaml_file
from softdhn.models.model import dataset_option
from softdhn.models.options import Config, dotted, given_only, is_stored, plain_values
from softdhn.utils.errors import InputError


def fit_options(seed: int | None, **groups: Mapping[str, Any] | None) -> Config:
    """The options of each fit, by dotted name."""
    for name, group in given_only(groups).items():
        if not isinstance(group, Mapping):
            raise InputError(f"{name} takes a dictionary of options; got {group!r:.80}")
    return plain_values(dotted(given_only({"seed_everything": seed, **groups})))


def options_and_axes(options: Config, axes: Mapping[str, Any] | None) -> dict[str, list[Any]]:
    """Each option with its values, as the command line gives them."""
    both = {name: [value] for name, value in options.items()}
    for name, values in (axes or {}).items():
        if name in both:
            raise InputError(f"{name} is both an option and an axis")
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            raise InputError(f"the axis {name} takes a list of values; got {values!r:.80}")
        both[name] = plain_values(list(values))
    return both


def named_datasets(
    given: Any, load: Callable[[str], Dataset]
) -> tuple[list[str], dict[str, Dataset]]:
    """The names of the datasets in the table, and by those names the ones that are loaded."""
    if isinstance(given, Mapping):
        loaded = {
            str(name): each if isinstance(each, Dataset) else load(dataset_option(each))
            for name, each in given.items()
        }
        return list(loaded), loaded
    names = []
    loaded = {}
    for each in _listed(given):
        if not isinstance(each, Dataset):
            names.append(dataset_option(each))
            continue
        if loaded.setdefault(each.name, each) is not each:
            raise _same_name(each.name)
        names.append(each.name)
    for name in loaded.keys() & {each for each in _listed(given) if isinstance(each, str)}:
        raise _same_name(name)
    return names, loaded


def labelled_methods(given: Any) -> list[str] | dict[str, Config]:
    """A plan's `methods`, from one method, a list of them, or a dictionary by label."""
    if isinstance(given, Mapping) and not _is_one_method(given):
        return {str(label): _entry(each) for label, each in given.items()}
    methods = [os.fspath(m) if isinstance(m, os.PathLike) else m for m in _listed(given)]
    if all(isinstance(each, str) for each in methods):
        return methods
    entries: dict[str, Config] = {}
    for each in methods:
        label = _label(each)
        entry = {} if isinstance(each, str) else _entry(each)
        if entries.setdefault(label, entry) != entry:
            raise InputError(f"two of the methods are called {label}; give a dictionary by label")
    return entries


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _same_name(name: str) -> InputError:
    return InputError(f"two of the datasets are called {name}; give a dictionary by name")


def _is_one_method(given: Mapping[str, Any]) -> bool:
    return isinstance(given.get("name"), str) or not {"sweep", "model"}.isdisjoint(given)


def _label(method: Any) -> str:
    if isinstance(method, str):
        return method
    if isinstance(method, type):
        return method.__name__
    read = Method.from_source(method)
    name = read.base if is_stored(read.options) else read.name
    if name is None:
        raise InputError(f"in a benchmark, a method needs a `name`; got {method!r:.80}")
    return name


def _entry(method: Any) -> Config:
    if method is None or (isinstance(method, Mapping) and not is_stored(method)):
        return plain_values(dict(method or {}))
    if isinstance(method, os.PathLike):
        method = os.fspath(method)
    return {"method": method if is_yaml_file(method) else Method.from_source(method).as_option()}
