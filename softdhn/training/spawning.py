"""Getting a model back from the processes that `ddp_spawn`, `ddp_fork` and `ddp_notebook` start.

Lightning hands only a `state_dict` back to the parent, whose module has not met the data and so
has no network to load it into. That one `state_dict` therefore takes the model's metadata along.
"""

from typing import Any

from lightning import LightningModule, Trainer

from softdhn.models.checkpoint import KEY, Checkpoint


def is_spawned(trainer: Trainer) -> bool:
    """Whether the training runs in child processes, which hand their results to this one."""
    return hasattr(trainer.strategy.launcher, "update_main_process_results")


def hand_back_model(module: LightningModule) -> None:
    """In a spawned child whose fit has ended, makes its `state_dict` carry the model."""
    if is_spawned(module.trainer):
        module.register_state_dict_post_hook(_add_metadata)


def accept_handed_back_model(module: LightningModule) -> None:
    module.register_load_state_dict_pre_hook(_take_metadata)


def _add_metadata(module: LightningModule, state: dict[str, Any], *_: Any) -> None:
    checkpoint = {"state_dict": state}
    module.on_save_checkpoint(checkpoint)
    state[KEY] = checkpoint[KEY]


def _take_metadata(module: Any, state: dict[str, Any], *_: Any) -> None:
    if KEY in state:
        content = {KEY: state.pop(KEY), "state_dict": state}
        module.restore(Checkpoint.from_content(content, "the model"))
