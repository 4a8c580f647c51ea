"""What a benchmark compares, as the files in configs/benchmarks/ give it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Annotated, Any, Literal, NamedTuple

import pydantic

from softdhn.experiments.comparison import Correction, checked_metric
from softdhn.experiments.sweep import MOST_TRIALS
from softdhn.models.class_specs import setting_name
from softdhn.models.methods import Method, is_preset, is_yaml_file
from softdhn.models.options import Config, dotted, is_stored, merged, nested
from softdhn.utils.errors import InputError
from softdhn.utils.yaml_files import (
    hypergraph_methods,
    own_or_shipped,
    read_yaml,
    shipped,
    validate_document,
)

FORMAT = 1
MOST_SPLITS = 1000
MOST_FITS = 100_000
_SET_BY_THE_PLAN = {"method": "methods", "data.dataset": "datasets", "data.split": "splits"}
_IN_EVERY_STORED_PLAN = {
    *("format", "description", "datasets", "methods", "splits", "trials", "options", "axes")
}
# With other values of these, a plan's published figures are of another task or another metric.
_OF_THE_PROTOCOL = {"data.train_size", "data.val_size", "data.learn_from", "model.monitor"}
_PART_OF_A_METHOD = (
    *("text_weighting", "encoder", "self_loops"),
    *("learn_from", "batch_size", "neighbours"),
)


class Cell(NamedTuple):
    """One fit of a benchmark."""

    dataset: str
    label: str
    split: int
    point: dict[str, Any]  # its value on each axis
    method: Method
    options: Config
    fixed: Config  # those of them that tuning must leave alone, with dotted keys

    @property
    def entry(self) -> str:
        """What its splits have in common."""
        return repr((self.dataset, self.label, self.point))


class Plan(pydantic.BaseModel, extra="forbid", frozen=True):
    """Datasets × splits × points of the axes × methods."""

    format: int = FORMAT
    description: str = ""
    datasets: list[str] = pydantic.Field(["demo"], min_length=1)
    # Presets and files, or a label each with its own options or with what a method's file holds.
    methods: list[str] | dict[str, dict[str, Any] | None] = pydantic.Field(["all"], min_length=1)
    splits: int = pydantic.Field(10, gt=0, le=MOST_SPLITS)
    trials: int = pydantic.Field(0, ge=0, le=MOST_TRIALS)  # of tuning before each fit
    options: dict[str, Any] = {}
    axes: dict[str, Annotated[list[Any], pydantic.Field(min_length=1)]] = {}
    # By dataset and then by method: the options that tuning found, and a published main metric.
    tuned: dict[str, dict[str, dict[str, Any]]] = {}
    published: dict[str, dict[str, pydantic.FiniteFloat]] = {}
    metrics: list[str] = []  # of the table; by default, each dataset's main one
    reference: str | None = None  # the row that the others are tested against, if not the best
    correction: Correction = "none"
    keep: list[Literal["predictions", "checkpoints"]] = []

    @pydantic.field_validator("datasets", "methods", "metrics", "keep", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @pydantic.field_validator("axes")
    @classmethod
    def _with_our_names(cls, axes: dict[str, Any]) -> dict[str, Any]:
        return {setting_name(name): values for name, values in axes.items()}

    def cells(self) -> Iterator[Cell]:
        """Every fit, split by split, so that an unfinished benchmark has compared all methods."""
        methods = self._labelled_methods()
        counts = len(set(self.datasets)), self.splits, len(methods), *map(len, self.axes.values())
        fits = math.prod(counts)
        if fits > MOST_FITS:
            raise InputError(f"this is {fits:,} fits, and a benchmark may have {MOST_FITS:,}")
        points = [dict(zip(self.axes, at, strict=True)) for at in product(*self.axes.values())]
        datasets = dict.fromkeys(self.datasets)
        for dataset, split, point, label in product(datasets, range(self.splits), points, methods):
            place = {"data.dataset": dataset, "data.split": split}
            method, own = methods[label]
            tuned = {} if self.trials else self.tuned.get(dataset, {}).get(label, {})
            fixed = merged(*map(nested, (self.options, own, point, place)))
            options = merged(nested(tuned), fixed, {"method": method.as_option()})
            yield Cell(dataset, label, split, point, method, options, dotted(fixed))

    @property
    def files(self) -> list[str]:
        """The files among the methods."""
        sources = (entry.get("method", label) for label, entry in self._entries())
        return list(filter(is_yaml_file, sources))

    def _entries(self) -> Iterator[tuple[str, Config]]:
        for label in dict.fromkeys(self.methods):
            entry = (self.methods[label] if isinstance(self.methods, dict) else None) or {}
            for each in hypergraph_methods() if label == "all" and not entry else [label]:
                yield each, entry

    def _labelled_methods(self) -> dict[str, tuple[Method, Config]]:
        """Each method, with the options that the plan lays over it. A file goes by its name."""
        methods: dict[str, tuple[Method, Config]] = {}
        for label, entry in self._entries():
            own = {} if is_a_method(entry) else dict(entry)
            source = entry if is_a_method(entry) else own.pop("method", label)
            if source == label and own and not (is_preset(label) or is_yaml_file(label)):
                raise InputError(f"{label} is no preset, so its entry needs a `method` or a `name`")
            method = _on_shared_splits(Method.from_source(source), label)
            if is_yaml_file(label) and method.name:
                label = method.name
            if methods.setdefault(label, (method, own)) != (method, own):
                raise InputError(f"two of the methods are called {label}; rename one")
        return methods


def read_plan(name: str | None, fields: dict[str, Any], options: dict[str, list[Any]]) -> Plan:
    """A file's plan with `fields` in place of its own. An option with several values is an axis."""
    path = own_or_shipped(name, "configs/benchmarks") if name else None
    origin = str(path or "benchmark")
    content = read_yaml(path) if path else {}
    content |= {key: {} for key in ("options", "axes") if content.get(key) is None}  # left blank
    own = validate_document(Plan, origin, content, FORMAT)
    # The file's options for its methods stay, unless they are given now.
    if isinstance(own.methods, dict) and not isinstance(fields.get("methods"), dict):
        entries = {label: own.methods.get(label) for label in fields.get("methods", own.methods)}
        fields = fields | {"methods": {m: _entry_without(entries[m], options) for m in entries}}
    if options.keys() & _OF_THE_PROTOCOL:
        fields = fields | {"published": {}}
    for key in dotted(nested(own.options)).keys() & own.axes.keys():
        raise InputError(f"{origin}: {key} is both an option and an axis")
    fixed = _without(own.options, options)
    fixed |= {key: values[0] for key, values in options.items() if len(values) == 1}
    axes = {key: values for key, values in (own.axes | options).items() if key not in fixed}
    for key in _SET_BY_THE_PLAN.keys() & {*fixed, *axes}:
        raise InputError(f"in a benchmark, give {_SET_BY_THE_PLAN[key]} and not {key}")
    for key, values in axes.items():
        if len(set(map(str, values))) < len(values):
            raise InputError(f"the axis {key} repeats a value: {values}")
    plan = validate_document(
        Plan, origin, content | fields | {"options": fixed, "axes": axes}, FORMAT
    )
    metrics = dict.fromkeys(map(checked_metric, plan.metrics))
    reference = plan.reference
    if reference in plan.methods and is_yaml_file(reference):  # its row has its name
        reference = Method.from_source(reference).name or reference
    return plan.model_copy(update={"metrics": list(metrics), "reference": reference})


def is_a_method(entry: Config) -> bool:
    """Whether a plan's entry holds what a method's file would, and not options that are fixed."""
    return "name" in entry or "sweep" in entry


def is_ours(name: str) -> bool:
    """Whether that plan is a shipped one, or one that softdhn wrote and so has every key."""
    path = own_or_shipped(name, "configs/benchmarks")
    ours = {each.resolve() for each in shipped("configs/benchmarks").values()}
    return path.resolve() in ours or read_yaml(path).keys() >= _IN_EVERY_STORED_PLAN


def _without(options: Config | None, given: Config) -> Config:
    flat = dotted(nested(options or {}))
    return {key: value for key, value in flat.items() if key not in given}


def _entry_without(entry: Config | None, given: Config) -> Config:
    own = dict(entry or {})
    if is_a_method(own):  # it lies under what is given
        return own
    method = {"method": own.pop("method")} if "method" in own else {}
    return method | _without(own, given)


def _on_shared_splits(method: Method, label: str) -> Method:
    """The method, such as tune's best.yaml, less what ties it to one dataset."""
    if not method.options:
        return method
    data = method.options["data"]
    dropped = data.keys() - {*_PART_OF_A_METHOD, "dataset", "split"}
    if dropped and not is_stored(method.options):
        raise InputError(
            f"{label} sets data.{min(dropped)}, and the methods of a benchmark share their splits. "
            "Give it to the benchmark instead"
        )
    kept = {key: data[key] for key in _PART_OF_A_METHOD if key in data}
    return replace(method, options=method.options | {"data": kept})
