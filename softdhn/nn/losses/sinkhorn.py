"""The entropic transport loss that every soft method shares."""

import math
from functools import partial
from numbers import Real
from typing import Any

import torch
from torch import Tensor, nn

from softdhn.nn.losses.base import HistogramLoss, Reduction
from softdhn.nn.losses.costs import as_cost, is_symmetric, require_finite, require_square
from softdhn.nn.losses.derivatives import KnownGradients
from softdhn.nn.losses.objective import Evaluation, Objective, SolverSettings
from softdhn.nn.precision import float64_device
from softdhn.nn.transport.base import SMALLEST_MASS
from softdhn.utils.errors import InputError, warn

# Histograms this close in the 1-norm differ only by the rounding of float32 logits.
SAME_WITHIN = 4e-6


class SinkhornLoss(HistogramLoss):
    """min over plans π of ⟨π, Cᵖ⟩ + ε Σ π (log π − 1), between softmax(logits) and the target.

    The value can be negative. The gradients to the two histograms are the dual potentials, and
    that to the cost is the plan: no iteration is stored, and asking for a second derivative raises
    `NotImplementedError`.

    Each argument is also an attribute that may be set, as in `loss.epsilon = 0.05` to anneal ε.

    Args:
        cost: F × G matrix; `cost[i, j]` moves predicted mass in bin i to the target's bin j. An
            `nn.Parameter` becomes one of the loss's, and is learned. A constant is copied, and is
            left alone by `.to()` and `state_dict()`. With None, each call must give a cost.
        epsilon: The weight ε of the entropy term.
        reduction: "mean", "sum" or "none" over the batch.
        power: The power p that the cost is raised to.
        debiased: Return L(z, y) − ½ L(z, z) − ½ L(y, y). It and its gradient are 0 where z = y.
        max_iterations: The most Newton steps per stage of ε, for costs with no direct solver.

    Example:
        >>> import torch
        >>> import softdhn
        >>> loss = softdhn.SinkhornLoss(softdhn.uniform_cost(3, eta=19), epsilon=0.1)
        >>> logits = torch.tensor([[0.2, 0.35, 0.45]]).log().requires_grad_()
        >>> value = loss(logits, torch.tensor([[0.6, 0.3, 0.1]]))
        >>> value.backward()
        >>> round(value.item(), 3), logits.grad.round(decimals=2)
        (7.957, tensor([[-2.8800,  1.2200,  1.6600]]))

        From three bins to two, under a cost that is learned:

        >>> cost = torch.tensor([[0.0, 2], [1, 1], [2, 0]], requires_grad=True)
        >>> loss(logits, torch.tensor([[0.5, 0.5]]), cost=cost).backward()
        >>> cost.grad.round(decimals=2)
        tensor([[0.2000, 0.0000],
                [0.3000, 0.0500],
                [0.0000, 0.4500]])
    """

    def __init__(
        self,
        cost: Tensor | None = None,
        epsilon: float = 0.1,
        reduction: Reduction = "mean",
        *,
        power: float = 1.0,
        debiased: bool = False,
        max_iterations: int = 100,
    ) -> None:
        super().__init__(reduction)
        self.cost = cost
        self.epsilon = epsilon
        self.power = power
        self.debiased = debiased
        self.max_iterations = max_iterations
        self._objective: Objective | None = None
        self._has_warned = False
        if self.cost is not None and not _is_learned(self.cost):  # a bad one is refused at once
            self._objective = Objective(self._powered(self.cost), self._settings(is_fixed=True))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("epsilon", "power", "max_iterations"):
            value = _positive_number(name, value)
        elif name == "cost" and value is not None:
            value = _kept_cost(value)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its own solvers, as these may hold tensors on a GPU."""
        return super().__getstate__() | {"_objective": None}

    def forward(
        self,
        logits: Tensor,
        target: Tensor,
        cost: Tensor | None = None,
        weight: Tensor | None = None,
    ) -> Tensor:
        """The loss: a scalar, or of shape (...) with `reduction="none"`.

        Args:
            logits: (..., F).
            target: (..., G). Each row is divided by its sum, so counts will do.
            cost: F × G, or (..., F, G) with one for each row. It stands in for the loss's own.
            weight: (...). Multiplies each row's loss; the mean divides by the weights' sum. A row
                of weight 0 may have a target of zeros.
        """
        if logits.shape[:-1] != target.shape[:-1] or 0 in (logits.ndim, target.ndim):
            raise InputError(
                "logits and target must have shapes (..., F) and (..., G); "
                f"got {tuple(logits.shape)} and {tuple(target.shape)}"
            )
        if cost is not None:
            cost = _flat_cost(as_cost(cost), logits.shape[:-1])
        return self._reduced(partial(self.per_row, cost=cost), logits, target, weight)

    def per_row(self, logits: Tensor, target: Tensor, cost: Tensor | None = None) -> Tensor:
        if torch.compiler.is_compiling():
            # The solvers branch on values, so a trace would break, and be redone for each ε.
            return torch.compiler.disable(self.per_row)(logits, target, cost)
        if cost is None:
            cost = self.cost
            if cost is None:
                raise InputError("there is no cost: give one to SinkhornLoss, or cost= to the call")
            is_fixed = not _is_learned(cost)
        else:
            # Under no_grad, a learned cost cannot be told from a constant.
            is_fixed = not _is_learned(cost) and torch.is_grad_enabled()
        if cost.shape[-2:] != (logits.shape[1], target.shape[1]):
            raise InputError(
                f"the cost is {cost.shape[-2]} × {cost.shape[-1]}, but the logits have "
                f"{logits.shape[1]} bins and the target has {target.shape[1]}"
            )
        device = float64_device(logits.device)
        compute = self._divergences if self.debiased else self._losses
        losses = compute(logits.to(device), target.to(device), self._powered(cost), is_fixed)
        return losses.to(torch.promote_types(logits.dtype, torch.float32)).to(logits.device)

    def _powered(self, cost: Tensor) -> Tensor:
        cost = cost.to(float64_device(cost.device))
        if self.power != 1:
            return cost.double() ** self.power
        # In float64, only an exact match takes the solver of a line, whose plan is then this one's.
        return cost.double() if cost.requires_grad else cost

    def _losses(self, logits: Tensor, target: Tensor, cost: Tensor, is_fixed: bool) -> Tensor:
        evaluate = partial(
            self._evaluate,
            settings=self._settings(is_fixed),
            # The logits' gradient gives light bins little weight; the other two do not.
            is_precise=logits.dtype == torch.float64 or target.requires_grad or cost.requires_grad,
        )
        return KnownGradients.apply(logits, target, cost, evaluate, self.epsilon)[0]

    def _divergences(self, logits: Tensor, target: Tensor, cost: Tensor, is_fixed: bool) -> Tensor:
        """The three transports are solved as one batch, in float64, as their losses cancel."""
        require_square(cost)
        logits = logits.double()
        totals = target.sum(1, keepdim=True, dtype=torch.float64)
        counts = target + 2 * SMALLEST_MASS * totals  # so that the gradient passes a logarithm
        z = logits.softmax(1)
        y = counts / totals
        costs = cost if cost.ndim == 2 else cost.repeat(3, 1, 1)
        sources = torch.cat([logits, logits, y.log()])
        losses = self._losses(sources, torch.cat([counts, z, y]), costs, is_fixed)
        between, within_z, within_y = losses.view(3, len(z))
        divergences = between - (within_z + within_y) / 2
        # At a small ε the minimum is a kink, whose steep sides rounding alone would reach.
        is_minimum = (z - y).detach().abs().sum(1) <= SAME_WITHIN
        if not is_fixed:
            is_minimum = is_minimum & is_symmetric(cost.detach()).to(z.device)
        return torch.where(is_minimum, divergences.detach(), divergences)

    def _settings(self, is_fixed: bool) -> SolverSettings:
        return SolverSettings(self.epsilon, self.max_iterations, self.debiased, is_fixed)

    def _evaluate(
        self,
        logits: Tensor,
        target: Tensor,
        cost: Tensor,
        *,
        settings: SolverSettings,
        is_precise: bool,
    ) -> Evaluation:
        objective = self._objective
        if objective is None or not objective.is_for(cost, settings):
            objective = Objective(cost, settings)
            self._objective = objective if cost.ndim == 2 else None
        evaluation = objective.evaluate(logits, target, is_precise)
        if not evaluation.converged and not self._has_warned:
            self._has_warned = True
            warn(
                f"the transport solver reached its iteration limit at epsilon={self.epsilon:g}, "
                "so some gradients are approximate; raise max_iterations or epsilon"
            )
        return evaluation


def _is_learned(cost: Tensor) -> bool:
    return cost.requires_grad or isinstance(cost, nn.Parameter)


def _kept_cost(cost: Tensor) -> Tensor:
    """What the loss holds: a learned cost itself, or its own copy of a constant one."""
    cost = as_cost(cost)
    if cost.ndim != 2 or not cost.numel():
        raise InputError(
            f"the cost must be an F × G matrix; got shape {tuple(cost.shape)}. "
            "A cost for each row goes to the call: loss(logits, target, cost=cost)"
        )
    if _is_learned(cost) or isinstance(cost, nn.Buffer):
        return cost
    require_finite(cost)
    # Not a buffer: `model.half()` must not round it, and it has no place in a state dict.
    return cost.to("cpu", copy=True)


def _flat_cost(cost: Tensor, rows: torch.Size) -> Tensor:
    """A call's cost as F × G or rows × F × G."""
    if cost.ndim >= 2 and all(cost.shape[-2:]):
        if cost.ndim == 2:
            return cost
        trailing = zip(reversed(cost.shape[:-2]), reversed(rows), strict=False)
        if cost.ndim - 2 <= len(rows) and all(size in (1, wanted) for size, wanted in trailing):
            return cost.expand(*rows, -1, -1).flatten(0, -3)
    raise InputError(
        f"the cost must be F × G, or one such matrix for each of {tuple(rows)} rows; "
        f"got shape {tuple(cost.shape)}"
    )


def _positive_number(name: str, value: Any) -> float:
    if isinstance(value, Tensor):
        if value.requires_grad:
            raise InputError(f"{name} gets no gradient, so it cannot be learned; pass a number")
        value = value.tolist()
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a finite number above 0; got {value!r}")
    return value if isinstance(value, int) else float(value)
