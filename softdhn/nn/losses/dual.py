"""The transport loss from its potentials, with a first derivative and an error for the second.

The potentials move with z and y. The first derivative does not feel that, as they are optimal, but
a second one that took them for constants would be wrong. `once_differentiable` lets that through.
"""

from typing import Any, NoReturn

import torch
from torch import Tensor

from softdhn.nn.losses.potentials import Potentials


def dual_objective(z: Tensor, y: Tensor, potentials: Potentials) -> Tensor:
    """⟨f, z⟩ + ⟨g, y⟩ for each column."""
    return _DualObjective.apply(z, y, potentials.source, potentials.target)


class _DualObjective(torch.autograd.Function):
    """Its derivatives to z and y are f and g."""

    generate_vmap_rule = True

    @staticmethod
    def forward(z: Tensor, y: Tensor, f: Tensor, g: Tensor) -> Tensor:
        return (f * z + g * y).sum(0)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs)
        ctx.save_for_forward(*inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        f, g = _potentials(*ctx.saved_tensors)
        return f * gradient, g * gradient if ctx.needs_input_grad[1] else None, None, None

    @staticmethod
    def jvp(ctx: Any, dz: Tensor, dy: Tensor, *_: Tensor) -> Tensor:
        f, g = _potentials(*ctx.saved_tensors)
        return (f * dz + g * dy).sum(0)


def _potentials(z: Tensor, y: Tensor, f: Tensor, g: Tensor) -> tuple[Tensor, Tensor]:
    return _NoDerivative.apply(z, y, f, g) if torch.is_grad_enabled() else (f, g)


class _NoDerivative(torch.autograd.Function):
    """f and g, as functions of z and y that refuse to be differentiated."""

    generate_vmap_rule = True

    @staticmethod
    def forward(z: Tensor, y: Tensor, f: Tensor, g: Tensor) -> tuple[Tensor, Tensor]:
        return f.clone(), g.clone()

    @staticmethod
    def setup_context(*_: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *_: Any) -> NoReturn:
        raise NotImplementedError("SinkhornLoss has no second derivative")

    jvp = backward
