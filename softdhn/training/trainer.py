"""Lightning's Trainer: its options checked, made from the settings, and kept quiet."""

import os
import re
import signal
import threading
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import lightning
import torch
import yaml
from jsonargparse import ArgumentParser, Namespace
from lightning import Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import Checkpoint, ModelSummary, ProgressBar
from lightning.pytorch.cli import LightningArgumentParser
from lightning.pytorch.plugins.environments import SLURMEnvironment

from softdhn.models.options import Config, wrong_type
from softdhn.models.settings import TRAINER_DEFAULTS, Settings
from softdhn.training.monitors import best_mode
from softdhn.training.spawning import is_spawned
from softdhn.utils.errors import InputError
from softdhn.utils.process import environment, silence_loggers

# The constant sparse matrices have no half precision, so the weights must keep 32 bits or more.
PRECISIONS = ("32-true", "64-true", "bf16-mixed", "16-mixed")

# Set in each worker of `benchmark` and `tune`, from 0, so that they take the GPUs in turn.
WORKER_NUMBER = "SOFTDHN_WORKER_NUMBER"

# Lightning refuses a callback of one of these kinds while its switch is off.
_SWITCHES = {
    "enable_checkpointing": Checkpoint,
    "enable_progress_bar": ProgressBar,
    "enable_model_summary": ModelSummary,
}
# With only these options, nothing listens to a module's `log`.
_NEED_NO_LOG = {"max_epochs", "max_steps", "accelerator", "devices", "gradient_clip_val"}
_HAVE_A_MODE = (
    "lightning.pytorch.callbacks.EarlyStopping",
    "lightning.pytorch.callbacks.ModelCheckpoint",
)
_COUNTS = ("check_val_every_n_epoch", "accumulate_grad_batches", "log_every_n_steps", "num_nodes")
_PARSER_NOISE = ("Errors:", "Does not validate", "Subtypes:")


def new_trainer(settings: Settings, objects: Mapping[str, Any], logged: bool) -> Trainer:
    """A Trainer with softdhn's defaults.

    Args:
        settings: Those of the run, with checked `trainer.*` options.
        objects: Further arguments, which a config cannot hold.
        logged: Whether softdhn's own logger will listen. Not calling `log` is faster.
    """
    options = settings.trainer
    is_under_slurm = SLURMEnvironment.detect()
    with quiet_lightning():
        given = _instantiated(_with_best_modes(_with_our_store(options))) | dict(objects)
        given["callbacks"] = as_list(given.get("callbacks"))
        arguments = TRAINER_DEFAULTS | given
        for switch, kind in _SWITCHES.items():
            if switch not in given and any(isinstance(each, kind) for each in given["callbacks"]):
                arguments[switch] = True
        # A scheduler may watch a score.
        if not (logged or objects or settings.model.scheduler) and options.keys() <= _NEED_NO_LOG:
            arguments |= {"barebones": True, "log_every_n_steps": 0}
        trainer = Trainer(**arguments)
        takes_any_gpu = trainer.strategy.root_device.type == "cuda" and arguments["devices"] == 1
        if takes_any_gpu and WORKER_NUMBER in os.environ:
            arguments["devices"] = [int(os.environ[WORKER_NUMBER]) % torch.cuda.device_count()]
            trainer = Trainer(**arguments)
        # SLURM is hidden from Lightning, but several processes need it to find each other.
        if is_under_slurm and trainer.world_size > 1 and not arguments.get("plugins"):
            arguments["plugins"] = SLURMEnvironment(auto_requeue=False)
            trainer = Trainer(**arguments)
    require_supported(trainer)
    if trainer.world_size > 1 and is_spawned(trainer):
        # A child process would keep the curves and the best weights to itself.
        raise InputError("several processes need trainer.strategy ddp, which needs a script")
    return trainer


def require_supported(trainer: Trainer) -> None:
    if trainer.precision not in PRECISIONS:
        choices = ", ".join(PRECISIONS)
        raise InputError(f"trainer.precision must be one of {choices}; got {trainer.precision}")
    if trainer.strategy.root_device.type == "mps":
        lacking = "a Mac's GPU has neither float64 nor sparse products"
        raise InputError(f"{lacking}; set trainer.accelerator to cpu")


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """No tips, its complaints about options as `InputError`, and Ctrl-C as Python raises it.

    Lightning does not see SLURM either, under which it would load any hpc_ckpt_*.ckpt it finds.
    """
    on_interrupt = signal.getsignal(signal.SIGINT)
    # Lightning documents this job name as the way to hide SLURM from it.
    job = {"SLURM_JOB_NAME": "interactive" if SLURMEnvironment.detect() else None}
    try:
        with (
            warnings.catch_warnings(),
            environment(job, overrides=True),
            silence_loggers("lightning.pytorch", "lightning.fabric"),
        ):
            warnings.filterwarnings("ignore", module=r"lightning\.|torch\.utils")
            yield
    except (MisconfigurationException, ValueError, RuntimeError) as error:
        raised_in = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
        if not raised_in.is_relative_to(Path(lightning.__file__).parent):
            raise
        raise InputError(f"trainer: {error}") from error
    except SystemExit as error:  # Lightning's answer to Ctrl-C, after which it ignores the key
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, on_interrupt)
        raise KeyboardInterrupt from error


class OptionParser(LightningArgumentParser):
    """Lightning's parser, which raises a one-line `InputError` in place of usage and an exit."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        # jsonargparse explains a union by listing the failure of each of its types.
        union = r'(?s)Parser key "((?:model|data)\.\w+)":\s+Does not.*value: ([^\n]*)'
        if failure := re.match(union, message):
            raise wrong_type(failure[1], failure[2]) from ex
        raise InputError(_one_line(message)) from ex


def checked_trainer_options(options: Config) -> Config:
    """The options with every key and type checked by Lightning's parser, and no default added."""
    if all(key == "max_epochs" and type(value) is int for key, value in options.items()):
        return options  # making the parser would take longer than a small fit
    options = as_plain_values(_parser(), _parsed(options)).get("trainer", {})
    for name in _COUNTS:
        count = options.get(name)
        if count is not None and count < 1:
            raise InputError(f"trainer.{name} must be at least 1; got {count}")
    return options


def as_plain_values(parser: ArgumentParser, parsed: Namespace) -> Config:
    return yaml.safe_load(parser.dump(parsed, skip_unset=False, skip_validation=True)) or {}


def _instantiated(options: Config) -> Config:
    """The Trainer's arguments, with objects for any classes that they name."""
    if not any(isinstance(value, dict | list) for value in options.values()):
        return dict(options)
    try:
        return dict(vars(_parser().instantiate(_parsed(options), instantiate_groups=False).trainer))
    except (ValueError, ImportError) as error:
        raise InputError(f"trainer: {_one_line(str(error))}") from error


@cache
def _parser() -> OptionParser:
    parser = OptionParser()
    parser.add_lightning_class_args(Trainer, "trainer")
    return parser


def _parsed(options: Config) -> Namespace:
    # The parser puts objects of its own into the lists that it is given.
    return _parser().parse_object({"trainer": deepcopy(options)}, defaults=False)


def _one_line(message: str) -> str:
    lines = [line.strip(" -") for line in message.splitlines() if line.strip()]
    text = " ".join(line for line in dict.fromkeys(lines) if not line.startswith(_PARSER_NOISE))
    return re.sub(r'Parser key "([^"]+)":', r"\1:", text)[:400]


def _with_our_store(options: Config) -> Config:
    """MLflow refuses the file store that Lightning's `MLFlowLogger` picks by default."""
    options = deepcopy(options)
    for logger in as_list(options.get("logger")):
        if isinstance(logger, dict) and logger["class_path"].endswith(".MLFlowLogger"):
            from softdhn.tracking.store import open_store  # slow to import

            arguments = logger.setdefault("init_args", {})
            arguments["tracking_uri"] = arguments.get("tracking_uri") or open_store().tracking_uri
    return options


def _with_best_modes(options: Config) -> Config:
    """A callback that is given no `mode` seeks the best score, and not Lightning's lowest."""
    options = deepcopy(options)
    for callback in as_list(options.get("callbacks")):
        arguments = callback.get("init_args") or {}
        has_mode = callback["class_path"] in _HAVE_A_MODE
        if has_mode and best_mode(arguments.get("monitor") or "") == "max":
            arguments.setdefault("mode", "max")
    return options


def as_list(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None or value is False else [value]
