"""Which settings a checkpoint may restore.

A checkpoint could have come from anyone, so loading one imports nothing that it names, unless the
user names it too.
"""

from typing import Any

from softdhn.models.class_specs import OWN_PARTS, TORCH_CLASSES, class_and_arguments
from softdhn.models.options import Config
from softdhn.models.settings import AN_OBJECT, LOSS_NAMES
from softdhn.nn.networks.registry import is_class_path
from softdhn.utils.errors import InputError

# The Trainer's other options describe hardware, or can name a class.
_RESTORED_TRAINER_OPTIONS = (
    *("max_epochs", "min_epochs", "max_steps", "min_steps", "max_time", "deterministic"),
    *("check_val_every_n_epoch", "val_check_interval", "limit_train_batches", "limit_val_batches"),
    *("accumulate_grad_batches", "gradient_clip_val", "gradient_clip_algorithm"),
)
# These of Lightning's callbacks write no file.
_RESTORED_CALLBACKS = (
    *("EarlyStopping", "WeightAveraging", "EMAWeightAveraging", "StochasticWeightAveraging"),
)
# Any other text among the arguments of those, or of torch.optim's, could name a function to import.
_HARMLESS_TEXT_ARGUMENTS = (
    *("monitor", "mode", "annealing_strategy", "device"),
    *("anneal_strategy", "threshold_mode", "scale_mode", "line_search_fn", "adjust_lr_fn"),
)


def trusted_part(saved: Config, given: Config) -> Config:
    """What may be taken from a checkpoint's config, beside the options that the user gave."""
    network = saved["model"].get("network", "")
    if is_class_path(network) and "network" not in given["model"]:
        raise InputError(
            f"the checkpoint's network is the class {network}. "
            f"If you trust it, name it too: --model.network {network}"
        )
    model = dict(saved["model"])
    for name in OWN_PARTS:  # predicting needs none of them
        is_given_too = given["model"].get(name) == model.get(name)
        if not (is_given_too or _is_harmless_part(name, model.get(name))):
            model[name] = AN_OBJECT
    trainer = {key: value for key, value in saved["trainer"].items() if _is_restored(key, value)}
    return saved | {"model": model, "trainer": trainer}


def not_restored(saved: Config) -> Config:
    """By dotted name, the settings of a checkpoint that must be given again to train it further."""
    model = saved["model"]
    parts = [name for name in OWN_PARTS if not _is_harmless_part(name, model.get(name))]
    if is_class_path(model["network"]):
        parts.append("network")
    lost = {f"model.{name}": model[name] for name in parts}
    for option, value in saved.get("trainer", {}).items():
        if not _is_restored(option, value):
            lost[f"trainer.{option}"] = value
    return lost


def _is_restored(option: str, value: Any) -> bool:
    if option == "callbacks":
        callbacks = value if isinstance(value, list) else [value]
        return all(map(_is_harmless_callback, callbacks))
    return option in _RESTORED_TRAINER_OPTIONS and "class_path" not in str(value)


def _is_harmless_callback(spec: Any) -> bool:
    if not isinstance(spec, dict) or not spec.keys() <= {"class_path", "init_args"}:
        return False
    name = str(spec.get("class_path")).removeprefix("lightning.pytorch.callbacks.")
    arguments = spec.get("init_args") or {}
    if name not in _RESTORED_CALLBACKS or not isinstance(arguments, dict):
        return False
    return all(_is_harmless_argument(key, value) for key, value in arguments.items())


def _is_harmless_argument(name: str, value: Any) -> bool:
    if isinstance(value, list):
        return all(_is_harmless_argument(name, each) for each in value)
    if isinstance(value, str):
        return name in _HARMLESS_TEXT_ARGUMENTS
    return isinstance(value, int | float | None)


def _is_harmless_part(part: str, spec: Any) -> bool:
    """Whether it is one of our losses, or a class of torch.optim with harmless arguments."""
    if spec in (None, *LOSS_NAMES):
        return True
    path, arguments = class_and_arguments(part, spec)
    is_torchs = path in TORCH_CLASSES.get(part, {})
    return is_torchs and all(_is_harmless_argument(*each) for each in arguments.items())
