"""The Trainers that softdhn's sparse products and solvers can run under."""

from lightning import Trainer

from softdhn.errors import InputError


def require_supported(trainer: Trainer) -> None:
    if trainer.precision != "32-true":
        raise InputError(
            f"trainer.precision must be 32, as sparse products need; got {trainer.precision}"
        )
    if trainer.strategy.root_device.type == "mps":
        raise InputError(
            "a Mac's GPU has neither float64 nor sparse products; set trainer.accelerator to cpu"
        )
