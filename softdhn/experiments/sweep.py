"""A search space, as a file in sweeps/ or a method of the user's gives it."""

import math
import os
import random
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import optuna
import pydantic

from softdhn.data.dataset import Dataset
from softdhn.experiments.searching import pruner_for, sampler_for
from softdhn.models.class_specs import setting_name
from softdhn.models.methods import Method, MethodSource, is_preset
from softdhn.models.options import Config, dotted, merged, nested, plain_values
from softdhn.models.settings import DEFAULT_METHOD, ClassSpec
from softdhn.models.unused_settings import refusal
from softdhn.training.fit import run_settings
from softdhn.utils.errors import InputError
from softdhn.utils.yaml_files import ROOT, read_yaml, shipped, validate_document

FORMAT = 1
MOST_TRIALS = 100_000
MOST_REDRAWS = 1000
MOST_CHOICES = 1000
TUNABLE_DATA = ("data.text_weighting", "data.batch_size", "data.neighbours")
ONE_SPLIT = (
    "a study belongs to one split, whose test vertices it never sees. `tune --redraws N` averages "
    "each trial over N draws of its training and validation parts, and `benchmark --trials N` "
    "tunes on each of several splits. Neither sees a test vertex"
)
_OF_THE_SPLITS = ("splits", "data.split", "data.redraw")


class Interval(pydantic.BaseModel, extra="forbid", frozen=True):
    """The numbers that one option may take."""

    low: pydantic.FiniteFloat
    high: pydantic.FiniteFloat
    log: bool = False
    integer: bool = False

    @pydantic.model_validator(mode="after")
    def _usable(self) -> "Interval":
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must not be above high, and must be above 0 for `log`")
        return self

    def __contains__(self, value: object) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high


class Sweep(pydantic.BaseModel, extra="forbid", frozen=True):
    """What a study searches, and its budget.

    It is part of a study's key, so a new field must be left out where it has its default.
    """

    format: int = FORMAT
    trials: int = pydantic.Field(15, gt=0, le=MOST_TRIALS)
    redraws: int = pydantic.Field(3, gt=0, le=MOST_REDRAWS)
    space: dict[
        str, Interval | Annotated[list[Any], pydantic.Field(min_length=1, max_length=MOST_CHOICES)]
    ] = pydantic.Field(min_length=1)
    sampler: ClassSpec = pydantic.Field("tpe", exclude_if=lambda spec: spec == "tpe")
    pruner: ClassSpec = pydantic.Field("median", exclude_if=lambda spec: spec == "median")

    @property
    def is_grid(self) -> bool:
        spec = self.sampler
        return str(spec.get("class_path") if isinstance(spec, dict) else spec).lower() == "grid"

    def without(self, names: Sequence[str]) -> "Sweep":
        space = {name: values for name, values in self.space.items() if name not in names}
        return self.model_copy(update={"space": space})

    def for_dataset(self, dataset: Dataset) -> "Sweep":
        """A method's sweep serves every dataset, and only a project has names."""
        names = [name for name in self.space if name.startswith("model.names.")]
        return self if dataset.brief or len(names) == len(self.space) else self.without(names)

    @pydantic.field_validator("space")
    @classmethod
    def _with_our_names(cls, space: dict[str, Any]) -> dict[str, Any]:
        return {setting_name(name): values for name, values in space.items()}

    def check(self, options: Config) -> None:
        """Fails now on a name or value that would fail in a trial."""
        own = dotted(run_settings(options).as_config())
        sampler_for(self.sampler, 0, 0)
        prunes = not isinstance(pruner_for(self.pruner), optuna.pruners.NopPruner)
        if prunes and self.redraws == 1 and self.pruner != "median":
            raise refusal("the pruner", "it acts between redraws, and there is only one")
        for name, values in self.space.items():
            if not is_tunable(name):
                raise InputError(f"{name} cannot be tuned: {why_not_tunable(name)}")
            if self.is_grid and isinstance(values, Interval) and not values.integer:
                raise InputError(f"for a grid, {name} needs a list or a range of whole numbers")
            if isinstance(values, Interval) and not values.integer and type(own.get(name)) is int:
                raise InputError(f"{name} is a whole number: its range needs `integer: true`")
            for value in ends(values):
                run_settings(merged(options, nested({name: value})))


@cache
def shipped_sweeps() -> dict[str, Path]:
    """Each method's file in sweeps/. A file serves its own method, and those it is `also_for`."""
    return {
        method: path
        for name, path in shipped("sweeps").items()
        for method in (name, *read_yaml(path).get("also_for", []))
    }


class _SweepFile(NamedTuple):
    """A sweep as it is written: its own keys, and the options that all its trials share."""

    origin: str
    content: Config
    is_of_a_method: bool
    is_shipped: bool = False


def read_sweep(source: MethodSource, overrides: Mapping[str, Any]) -> tuple[Sweep, Config]:
    """The search, and the options that all its trials share. An overridden option is not tuned.

    Args:
        source: A sweep's file or its content, or a method.
    """
    file = _find_sweep(source)
    fields = {key: value for key, value in overrides.items() if key in Sweep.model_fields}
    given = nested({key: value for key, value in overrides.items() if key not in fields})
    shared = {key: value for key, value in file.content.items() if key not in Sweep.model_fields}
    shared.pop("also_for", None)
    if "method" in shared:  # a method's file is read once
        shared["method"] = Method.from_source(shared["method"]).as_option()
    options = merged(nested(shared), given)
    values = dotted(options)
    if "splits" in values or any(isinstance(values.get(name), list) for name in _OF_THE_SPLITS):
        raise InputError(ONE_SPLIT)
    sweep = _open_part(file, fields, dotted(given), options)
    if not sweep.space:
        raise InputError(
            f"every option that {file.origin} tunes is set, or is another network's, so there is "
            "nothing to tune"
        )
    return sweep, options


def sweep_of(method: Method, trials: int, fixed: Config, options: Config) -> Sweep | None:
    """The method's sweep for a run with those `options`, without the `fixed` ones among them."""
    file = _of_method(method, run_settings(options).method)
    return _open_part(file, {"trials": trials}, fixed, options) if file else None


def is_of_a_method(source: MethodSource) -> bool:
    """Whether it is a preset's sweep or one in a method's file, and so serves every dataset."""
    return _find_sweep(source).is_of_a_method


def is_tunable(name: str) -> bool:
    is_models = name.split(".")[0] in ("model", "trainer") and name != "model.monitor"
    return is_models or name in TUNABLE_DATA


def why_not_tunable(name: str) -> str:
    if name in _OF_THE_SPLITS:
        return ONE_SPLIT
    return "trials would not be comparable. `benchmark --trials N` tunes for each of several values"


def _open_part(file: _SweepFile, fields: Config, fixed: Config, options: Config) -> Sweep:
    """The sweep with `fields` in place of its own, and with only what this run leaves open."""
    own = {key: value for key, value in file.content.items() if key in Sweep.model_fields}
    sweep = validate_document(Sweep, file.origin, own | fields, FORMAT)
    if sweep.is_grid and "trials" not in own | fields:
        sweep = sweep.model_copy(update={"trials": MOST_TRIALS})
    closed = [name for name in sweep.space if name in fixed or f"{name}.class_path" in fixed]
    of_network = [name for name in sweep.space if name.startswith("model.options.")]
    if of_network and file.is_shipped and "space" not in fields:  # the network may be another
        taken = dotted(run_settings(options).as_config())
        closed += [name for name in of_network if name not in taken]
    return sweep.without(closed)


def _find_sweep(source: MethodSource) -> _SweepFile:
    if isinstance(source, str | os.PathLike):
        file = _file_or_shipped(str(source))
        is_method = not {"name", "sweep"}.isdisjoint(file.content)
    else:
        content = plain_values(source) if isinstance(source, dict) else {}
        file = _SweepFile("the sweep", content, is_of_a_method=False)
        is_method = "space" not in content or "name" in content
    if not is_method:
        return file
    method = Method.from_source(source)
    file = _of_method(method, DEFAULT_METHOD) or _SweepFile(f"the method {method.name}", {}, True)
    return file._replace(content=file.content | {"method": method.as_option()})


def _of_method(method: Method, default: str) -> _SweepFile | None:
    """The keys of its own sweep, or else of its preset's. `default` stands in for no preset."""
    written = method.sweep
    if written is None:
        presets = (name for name in (method.base, default) if name and is_preset(name))
        path = shipped_sweeps().get(next(presets, DEFAULT_METHOD).lower())
        if path is None:
            return None
        written = str(path)
    origin = f"the sweep of {method.name or 'your method'}"
    if isinstance(written, str):
        file = _file_or_shipped(written)
        content = {key: value for key, value in file.content.items() if key in Sweep.model_fields}
        return file._replace(content=content, is_of_a_method=True)
    if not isinstance(written, dict):
        raise InputError(f"{origin} must hold `space`, or name a preset or a file")
    for key in written.keys() - Sweep.model_fields.keys():
        keys = ", ".join(name for name in Sweep.model_fields if name != "format")
        raise InputError(f"{origin} has {key}, which is not one of {keys}")
    return _SweepFile(origin, written, is_of_a_method=True)


def _file_or_shipped(name: str) -> _SweepFile:
    """The user's file, or the shipped sweep that METHOD or sweeps/METHOD.yaml stands for."""
    path = Path(name).expanduser()
    if path.is_file():
        is_ours = path.resolve() in {each.resolve() for each in shipped_sweeps().values()}
        return _SweepFile(str(path), read_yaml(path), is_ours, is_ours)
    if file := shipped_sweeps().get(path.stem):
        usual_folders = Path(), file.parent.relative_to(ROOT)
        if path.parent in usual_folders or path.parent.resolve() == file.parent.resolve():
            return _SweepFile(str(file), read_yaml(file) | {"method": path.stem}, True, True)
    methods = ", ".join(sorted(shipped_sweeps()))
    raise InputError(f"there is no file {name}; the methods with a shipped sweep are {methods}")


def grid_size(space: Config) -> int:
    return math.prod(len(_choices(values)) for values in space.values())


def grid_points(space: Config, seed: int) -> Iterator[Config]:
    """Every combination of the space's values, shuffled so that a few of them span it too."""
    size = grid_size(space)
    if size > MOST_TRIALS:
        raise InputError(f"this grid has {size:,} points, and a study may have {MOST_TRIALS:,}")
    for number in random.Random(seed).sample(range(size), size):
        point = {}
        for name, values in space.items():
            choices = _choices(values)
            number, place = divmod(number, len(choices))
            point[name] = choices[place]
        yield point


def _choices(values: Interval | list[Any]) -> Sequence[Any]:
    if isinstance(values, Interval):
        return range(int(values.low), int(values.high) + 1)
    return [value for place, value in enumerate(values) if value not in values[:place]]


def ends(values: Interval | list[Any]) -> list[Any]:
    """The two ends of a range, or all the choices."""
    if isinstance(values, list):
        return values
    return [int(end) if values.integer else end for end in (values.low, values.high)]


def suggest(trial: optuna.Trial, name: str, values: Interval | list[Any]) -> Any:
    if isinstance(values, list):
        # Optuna warns of a list or a mapping as a choice, and stores it as JSON all the same.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return trial.suggest_categorical(name, values)
    if values.integer:
        return trial.suggest_int(name, int(values.low), int(values.high), log=values.log)
    return trial.suggest_float(name, values.low, values.high, log=values.log)
