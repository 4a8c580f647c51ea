"""Lightning's Trainer: made from the settings, and made to behave as a library should."""

import signal
import threading
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import lightning
from lightning import Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import Checkpoint, ModelSummary, ProgressBar
from lightning.pytorch.plugins.environments import SLURMEnvironment

from softdhn.models.settings import TRAINER_DEFAULTS
from softdhn.models.trainer_options import instantiated
from softdhn.training.network_module import require_supported
from softdhn.utils.errors import InputError
from softdhn.utils.process import environment, silence_loggers

# Lightning refuses a callback of one of these kinds while its switch is off.
_SWITCHES = {
    "enable_checkpointing": Checkpoint,
    "enable_progress_bar": ProgressBar,
    "enable_model_summary": ModelSummary,
}
_LOGGERS = "lightning.pytorch", "lightning.fabric"
_NEED_NO_LOG = {"max_epochs", "max_steps", "accelerator", "devices", "gradient_clip_val"}


def new_trainer(options: dict[str, Any], objects: Mapping[str, Any], logged: bool) -> Trainer:
    under_slurm = SLURMEnvironment.detect()
    with quiet_lightning():
        given = instantiated(_with_our_store(options)) | dict(objects)
        callbacks = given["callbacks"] = _as_list(given.get("callbacks"))
        arguments = TRAINER_DEFAULTS | given
        for switch, kind in _SWITCHES.items():
            if switch not in given and any(isinstance(each, kind) for each in callbacks):
                arguments[switch] = True
        if not (logged or objects) and options.keys() <= _NEED_NO_LOG:
            arguments |= {"barebones": True, "log_every_n_steps": 0}
        trainer = Trainer(**arguments)
    require_supported(trainer)
    # A spawned or forked process would keep the curves and the best weights to itself.
    if trainer.world_size > 1 and getattr(trainer.strategy, "_start_method", None) != "popen":
        raise InputError("several processes need trainer.strategy ddp, which needs a script")
    if under_slurm and trainer.world_size > 1 and not arguments.get("plugins"):
        with quiet_lightning():
            arguments["plugins"] = SLURMEnvironment(auto_requeue=False)
            return Trainer(**arguments)
    return trainer


def lift_limits(trainer: Trainer) -> None:
    """Options that shorten training must not drop anything from the final scores."""
    trainer.limit_val_batches = trainer.limit_test_batches = 1.0


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """No tips, its complaints about options as `InputError`, and Ctrl-C as Python raises it.

    It does not see SLURM either, under which it would load any hpc_ckpt_*.ckpt that it finds.
    """
    on_interrupt = signal.getsignal(signal.SIGINT)
    # Lightning documents this job name as the way to hide SLURM from it.
    job = {"SLURM_JOB_NAME": "interactive" if SLURMEnvironment.detect() else None}
    try:
        with (
            warnings.catch_warnings(),
            environment(job, overrides=True),
            silence_loggers(*_LOGGERS),
        ):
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


def _with_our_store(options: dict[str, Any]) -> dict[str, Any]:
    """MLflow refuses the file store that Lightning's `MLFlowLogger` picks by default."""
    options = deepcopy(options)
    for logger in _as_list(options.get("logger")):
        if isinstance(logger, dict) and logger["class_path"].endswith(".MLFlowLogger"):
            from softdhn.tracking.store import open_store  # slow to import

            arguments = logger.setdefault("init_args", {})
            arguments["tracking_uri"] = arguments.get("tracking_uri") or open_store().tracking_uri
    return options


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] if value else []
