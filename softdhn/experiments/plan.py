"""What a benchmark compares, as the files in configs/benchmarks/ give it."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import pydantic

from softdhn.documents import read_yaml, validated
from softdhn.errors import InputError
from softdhn.shipped import own_or_shipped, shipped
from softdhn.training.config import Config, dotted, merged, nested

FORMAT = 1
_SET_BY_THE_PLAN = {"method": "methods", "data.dataset": "datasets", "data.split": "splits"}


class Cell(NamedTuple):
    """One fit of a benchmark."""

    dataset: str
    label: str
    split: int
    point: dict[str, Any]  # its value on each axis
    options: Config


class Plan(pydantic.BaseModel, extra="forbid", frozen=True):
    format: int = FORMAT
    description: str = ""
    datasets: list[str] = pydantic.Field(["demo"], min_length=1)
    # Names, config files, or a label each with its own options.
    methods: list[str] | dict[str, dict[str, Any]] = pydantic.Field(["all"], min_length=1)
    splits: pydantic.PositiveInt = 10
    trials: pydantic.NonNegativeInt = 0  # of tuning before each fit
    options: dict[str, Any] = {}
    axes: dict[str, pydantic.conlist(Any, min_length=1)] = {}  # type: ignore[valid-type]

    def cells(self) -> Iterator[Cell]:
        """Split by split, so that an unfinished benchmark has already compared every method."""
        methods = self._labelled_methods()
        points = [dict(zip(self.axes, at, strict=True)) for at in product(*self.axes.values())]
        datasets = dict.fromkeys(self.datasets)
        for dataset, split, point, label in product(datasets, range(self.splits), points, methods):
            place = {"data.dataset": dataset, "data.split": split}
            options = merged(*map(nested, (methods[label], self.options, point, place)))
            yield Cell(dataset, label, split, point, options)

    def _labelled_methods(self) -> dict[str, Config]:
        if isinstance(self.methods, dict):
            return {label: {"method": label} | own for label, own in self.methods.items()}
        everything = list(shipped("configs/methods"))
        names = [
            each for name in self.methods for each in (everything if name == "all" else [name])
        ]
        return {name: _method_options(name) for name in names}


def read_plan(name: str | None, fields: dict[str, Any], options: dict[str, list[Any]]) -> Plan:
    """A file's plan with `fields` in place of its own. An option with several values is an axis."""
    path = own_or_shipped(name, "configs/benchmarks") if name else None
    origin, content = str(path or "benchmark"), read_yaml(path) if path else {}
    own = validated(Plan, origin, content, FORMAT)
    if isinstance(own.methods, dict) and "methods" in fields:  # keep the file's options for them
        chosen = fields["methods"]
        fields = fields | {"methods": {m: own.methods.get(m, _method_options(m)) for m in chosen}}
    fixed = {key: value for key, value in dotted(nested(own.options)).items() if key not in options}
    fixed |= {key: values[0] for key, values in options.items() if len(values) == 1}
    axes = {key: values for key, values in (own.axes | options).items() if key not in fixed}
    for key in _SET_BY_THE_PLAN.keys() & {*fixed, *axes}:
        raise InputError(f"in a benchmark, give {_SET_BY_THE_PLAN[key]} and not {key}")
    for key, values in axes.items():
        if len(set(map(str, values))) < len(values):
            raise InputError(f"the axis {key} repeats a value: {values}")
    return validated(Plan, origin, content | fields | {"options": fixed, "axes": axes}, FORMAT)


def _method_options(name: str) -> Config:
    """A preset, or a config such as tune's best.yaml, less what ties it to one dataset."""
    if not name.endswith((".yaml", ".yml")):
        return {"method": name}
    config = nested(read_yaml(Path(name)))
    weighting = config.pop("data", {}).get("text_weighting")
    return config | {"data": {"text_weighting": weighting}}
