"""The scores that callbacks and schedulers watch: which ones, and which way is better."""

from collections.abc import Collection, Iterator
from typing import Any, Literal

from lightning import Trainer
from lightning.pytorch.callbacks import ModelCheckpoint

from softdhn.models.settings import LOSS
from softdhn.nn.metrics import METRICS
from softdhn.utils.errors import InputError


def best_mode(key: str) -> Literal["min", "max"] | None:
    """Lightning's `mode` for a score such as "val/accuracy", if it is one of ours."""
    part, _, name = key.partition("/")
    if part not in ("train", "val") or name not in (LOSS, *METRICS):
        return None
    return "max" if name != LOSS and METRICS[name].higher_is_better else "min"


def watched(trainer: Trainer, names: Collection[str]) -> list[str]:
    """Those of `names` whose val/NAME is monitored, or is part of a checkpoint's file name."""
    keys = monitored_keys(trainer)
    keeping = [each for each in trainer.checkpoint_callbacks if isinstance(each, ModelCheckpoint)]
    files = " ".join(each.filename or "" for each in keeping)
    return [name for name in names if f"val/{name}" in keys or f"{{val/{name}" in files]


def monitored_keys(trainer: Trainer) -> list[str]:
    return [key for _, key in _watchers(trainer)]


def require_right_modes(trainer: Trainer) -> None:
    """Lightning's default is `min` whatever the score, which would keep the worst accuracy."""
    for watcher, key in _watchers(trainer):
        if best_mode(key) == "max" and getattr(watcher, "mode", None) == "min":
            raise InputError(
                f"{type(watcher).__name__} would seek the lowest {key}, where higher is better. "
                "Give it the mode max"
            )


def _watchers(trainer: Trainer) -> Iterator[tuple[Any, str]]:
    """Each callback and scheduler that monitors a score, with that score's key."""
    for callback in trainer.callbacks:  # type: ignore[attr-defined]
        key = getattr(callback, "monitor", None)
        if isinstance(key, str):
            yield callback, key
    for config in trainer.lr_scheduler_configs:
        if config.monitor:
            yield config.scheduler, config.monitor
