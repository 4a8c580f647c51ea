"""Code that needs a certain precision, whatever the trainer or the device works in."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
from torch import Tensor


def without_autocast(device: torch.device) -> AbstractContextManager[object]:
    """Turns autocast off for that device. It costs next to nothing where it is off already."""
    if torch.is_autocast_enabled(device.type):
        return torch.autocast(device.type, enabled=False)
    return nullcontext()


@contextmanager
def in_float32() -> Iterator[None]:
    """For constants that are computed on the CPU, and must be the same in every precision.

    Lightning's `64-true` changes the default dtype, and `bf16-mixed` turns autocast on.
    """
    default = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with without_autocast(torch.device("cpu")):
            yield
    finally:
        torch.set_default_dtype(default)


def at_least_float32(values: Tensor) -> Tensor:
    return values.to(torch.promote_types(values.dtype, torch.float32))


def float64_device(device: torch.device) -> torch.device:
    """Where to compute in float64: on `device`, unless it is a Mac's GPU, which has none."""
    return torch.device("cpu") if device.type == "mps" else device


def has_exact_float32(device: torch.device) -> bool:
    """Whether matrix products keep all of float32's digits. TF32 and its kin keep three."""
    backend = torch.backends.mkldnn if device.type == "cpu" else torch.backends.cuda
    return backend.matmul.fp32_precision in ("none", "ieee")


@contextmanager
def with_gradients() -> Iterator[None]:
    """Computes them in the block, even if the caller has turned them off."""
    with torch.inference_mode(False), torch.enable_grad():
        yield
