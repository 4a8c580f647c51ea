"""A search space, as the files in sweeps/ give it."""

import warnings
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import optuna
import pydantic

from softdhn.models.class_specs import setting_name
from softdhn.models.options import Config, dotted, merged, nested
from softdhn.training.fit import run_settings
from softdhn.utils.errors import InputError
from softdhn.utils.yaml_files import ROOT, read_yaml, shipped, validate_document

FORMAT = 1
MOST_TRIALS = 100_000
MOST_REDRAWS = 1000
MOST_CHOICES = 1000
TUNABLE_DATA = ("data.text_weighting", "data.batch_size", "data.neighbours")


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
    """What a study searches, and its budget. A new field would change stored studies' keys."""

    format: int = FORMAT
    trials: int = pydantic.Field(15, gt=0, le=MOST_TRIALS)
    redraws: int = pydantic.Field(3, gt=0, le=MOST_REDRAWS)
    space: dict[
        str, Interval | Annotated[list[Any], pydantic.Field(min_length=1, max_length=MOST_CHOICES)]
    ] = pydantic.Field(min_length=1)

    @pydantic.field_validator("space")
    @classmethod
    def _with_our_names(cls, space: dict[str, Any]) -> dict[str, Any]:
        return {setting_name(name): values for name, values in space.items()}

    def check(self, options: Config) -> None:
        """Fails now on a name or value that would fail in a trial."""
        own = dotted(run_settings(options).as_config())
        for name, values in self.space.items():
            is_models = name.split(".")[0] in ("model", "trainer") and name != "model.monitor"
            if not is_models and name not in TUNABLE_DATA:
                raise InputError(f"{name} cannot be tuned: trials would not be comparable")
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


def read_sweep(name: str, overrides: Mapping[str, Any]) -> tuple[Sweep, Config]:
    """The search, and the options that all its trials share. An overridden option is not tuned."""
    path, content = _find_sweep(name)
    content.pop("also_for", None)
    fields = {key: value for key, value in content.items() if key in Sweep.model_fields}
    fields |= {key: value for key, value in overrides.items() if key in Sweep.model_fields}
    options = (
        nested({key: value for key, value in layer.items() if key not in Sweep.model_fields})
        for layer in (content, overrides)
    )
    sweep = validate_document(Sweep, str(path), fields, FORMAT)
    space = {name: values for name, values in sweep.space.items() if name not in overrides}
    if not space:
        raise InputError(f"every option that {path} tunes is set, so there is nothing to tune")
    return sweep.model_copy(update={"space": space}), merged(*options)


def is_shipped(name: str) -> bool:
    return _find_sweep(name)[0].resolve() in {path.resolve() for path in shipped_sweeps().values()}


def _find_sweep(name: str) -> tuple[Path, Config]:
    """The user's file, or the shipped sweep that METHOD or sweeps/METHOD.yaml stands for."""
    path = Path(name).expanduser()
    if path.is_file():
        return path, read_yaml(path)
    if file := shipped_sweeps().get(path.stem):
        usual_folders = Path(), file.parent.relative_to(ROOT)
        if path.parent in usual_folders or path.parent.resolve() == file.parent.resolve():
            return file, read_yaml(file) | {"method": path.stem}
    methods = ", ".join(sorted(shipped_sweeps()))
    raise InputError(f"there is no file {name}; the methods with a shipped sweep are {methods}")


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
