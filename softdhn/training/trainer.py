"""Lightning's Trainer: made from the settings, and made to behave as a library should."""

import logging
import signal
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import lightning
import torch
from lightning import Callback, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException

from softdhn.config.layers import trainer_arguments
from softdhn.config.settings import Settings
from softdhn.data.dataset import Dataset
from softdhn.errors import InputError
from softdhn.training.base_module import BaseModule

SMALL_DATASET = 10_000  # vertices and hyperedges

# Options that shorten training must not drop vertices from the scores or the predictions.
SCORING: dict[str, Any] = {f"limit_{part}_batches": None for part in ("val", "test", "predict")}
SCORING["fast_dev_run"] = False


def new_trainer(
    settings: Settings, module: BaseModule, callbacks: list[Callback], **overrides: Any
) -> Trainer:
    arguments = trainer_arguments(settings) | overrides
    if str(precision := arguments.get("precision") or 32) not in ("32", "32-true"):
        raise InputError(f"trainer.precision must be 32, as sparse products need; got {precision}")
    theirs = arguments.pop("callbacks", None) or []
    theirs = theirs if isinstance(theirs, list) else [theirs]
    module.has_listeners = bool(theirs or arguments["logger"])
    trainer = Trainer(callbacks=[*callbacks, *theirs], **arguments)
    # A spawned or forked process would keep the curves and the best weights to itself.
    if trainer.world_size > 1 and getattr(trainer.strategy, "_start_method", None) != "popen":
        raise InputError("several processes need trainer.strategy ddp, which needs a script")
    return trainer


@contextmanager
def threads_for(dataset: Dataset) -> Iterator[None]:
    """On small data more threads gain nothing, and on a busy machine they wait for each other."""
    threads = torch.get_num_threads()
    if len(dataset.vertices) + len(dataset.hyperedges) < SMALL_DATASET:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """No tips, its complaints about options as `InputError`, and Ctrl-C as Python raises it."""
    loggers = [logging.getLogger(f"lightning.{part}") for part in ("pytorch", "fabric")]
    levels, on_interrupt = [logger.level for logger in loggers], signal.getsignal(signal.SIGINT)
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"lightning\.|torch\.utils")
            yield
    except (MisconfigurationException, ValueError, RuntimeError) as error:
        raised_in = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
        if not raised_in.is_relative_to(Path(lightning.__file__).parent):
            raise
        raise InputError(f"trainer: {error}") from error
    except SystemExit as error:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, on_interrupt)
        raise KeyboardInterrupt from error
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
