"""The entropic transport loss that every soft method shares."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from softdhn.nn.losses.base import HistogramLoss, Reduction
from softdhn.nn.losses.costs import checked_cost, ordinal_gaps, require_resolvable, uniform_levels
from softdhn.nn.losses.dual import dual_objective
from softdhn.nn.losses.general import solve_general
from softdhn.nn.losses.ordinal import BLUNTEST, solve_ordinal
from softdhn.nn.losses.potentials import SMALLEST_MASS, Potentials, may_look_at
from softdhn.nn.losses.uniform import solve_uniform
from softdhn.utils.errors import InputError, warn


class _Settings(NamedTuple):
    cost: Tensor
    epsilon: float
    power: float
    debiased: bool
    max_iterations: int


def _setting(name: str) -> Any:
    """An attribute of the loss that picks the solver anew when it is set."""

    def read(loss: "SinkhornLoss") -> Any:
        return getattr(loss._settings, name)

    def write(loss: "SinkhornLoss", value: Any) -> None:
        loss._configure(loss._settings._replace(**{name: value}))

    return property(read, write)


class SinkhornLoss(HistogramLoss):
    """min over plans π of ⟨π, Cᵖ⟩ + ε Σ π (log π − 1), between softmax(logits) and the target.

    The value can be negative. Gradients, to either argument, are the dual potentials: no iteration
    is stored, and asking for a second derivative raises `NotImplementedError`.

    Args:
        cost: F × F matrix; `cost[i, j]` moves predicted mass in bin i to the target's bin j.
        epsilon: The weight ε of the entropy term.
        reduction: "mean", "sum" or "none" over the batch.
        power: The power p that the cost is raised to.
        debiased: Return L(z, y) − ½ L(z, z) − ½ L(y, y), which is 0 where z = y.
        max_iterations: The limit per stage of ε, for costs that have no direct solver.

    Shapes:
        logits and target are (..., F). Each target row is divided by its sum, so counts will do.

    Each argument is also an attribute that may be set, as in `loss.epsilon = 0.05` to anneal ε.
    """

    cost = _setting("cost")
    epsilon = _setting("epsilon")
    power = _setting("power")
    debiased = _setting("debiased")
    max_iterations = _setting("max_iterations")

    def __init__(
        self,
        cost: Tensor,
        epsilon: float = 0.1,
        reduction: Reduction = "mean",
        *,
        power: float = 1.0,
        debiased: bool = False,
        max_iterations: int = 100,
    ) -> None:
        super().__init__(reduction)
        self._configure(_Settings(cost, epsilon, power, debiased, max_iterations))

    def _configure(self, settings: _Settings) -> None:
        """Picks the solver. If the settings are refused, the loss stays as it was."""
        for name in ("epsilon", "power", "max_iterations"):
            if not 0 < (value := getattr(settings, name)) < math.inf:
                raise InputError(f"{name} must be a finite number above 0; got {value}")
        # Not a buffer: `model.half()` must not round it, and it has no place in a state dict.
        cost = checked_cost(settings.cost).cpu()
        raised = checked_cost(cost**settings.power)
        if settings.debiased:
            _require_positive_kernel(raised, settings.epsilon)
        self._solve = _choose_solver(raised, settings.epsilon, settings.max_iterations)
        self._settings = settings._replace(cost=cost)
        self._warned = False

    def per_row(self, logits: Tensor, target: Tensor) -> Tensor:
        if logits.shape[1] != len(self.cost):
            cost = f"{len(self.cost)} × {len(self.cost)}"
            raise InputError(f"the cost is {cost}, but the histograms have {logits.shape[1]} bins")
        z = logits.T.contiguous().softmax(0, dtype=torch.float64)
        y = target.T.contiguous().double()
        total = y.sum(0)
        if may_look_at(y) and y.numel() and (y.min() < 0 or total.min() == 0):
            row = int(((y < 0).any(0) | (total == 0)).nonzero()[0])
            raise InputError(f"target row {row} is not a histogram: {target[row].tolist()}")
        y = y / total
        if self.debiased:
            return self._transport(z, y) - (self._transport(z, z) + self._transport(y, y)) / 2
        return self._transport(z, y)

    def _transport(self, z: Tensor, y: Tensor) -> Tensor:
        """The dual objective at its optimum, whose gradients are the constant potentials."""
        potentials = self._solve(*(mass.detach().clamp(min=SMALLEST_MASS) for mass in (z, y)))
        if not potentials.converged and not self._warned:
            self._warned = True
            warn(
                f"the transport solver reached its iteration limit at epsilon={self.epsilon:g}, "
                "so some gradients are approximate; raise max_iterations or epsilon"
            )
        return dual_objective(z, y, potentials) - self.epsilon


def _choose_solver(
    cost: Tensor, epsilon: float, max_iterations: int
) -> Callable[[Tensor, Tensor], Potentials]:
    if levels := uniform_levels(cost):
        stay, move = levels
        if move <= stay:
            raise InputError(
                f"moving between bins (eta = {move:g}) must cost more than staying ({stay:g})"
            )
        return partial(solve_uniform, stay=stay, move=move, epsilon=epsilon)
    gaps = ordinal_gaps(cost)
    if gaps is not None and gaps.min() >= BLUNTEST * epsilon:
        return partial(solve_ordinal, gaps=gaps.tolist(), epsilon=epsilon)
    require_resolvable(cost, epsilon)
    return partial(solve_general, cost=cost, epsilon=epsilon, max_iterations=max_iterations)


def _require_positive_kernel(cost: Tensor, epsilon: float) -> None:
    """Otherwise the debiased divergence can be negative, and is not smallest at the label."""
    asymmetry = (cost - cost.T).abs().max()
    if asymmetry > 1e-9 * cost.max():
        raise InputError(f"debiasing needs a symmetric cost; C and Cᵀ differ by {asymmetry:g}")
    eigenvalues = torch.linalg.eigvalsh(((cost.min() - cost) / epsilon).exp())
    if eigenvalues[0] < -1e-9 * eigenvalues[-1]:
        raise InputError(
            "debiasing needs exp(−cost / epsilon) to be positive semidefinite; "
            f"it has the eigenvalue {eigenvalues[0]:.3g}"
        )
