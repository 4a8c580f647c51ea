"""The entropic transport loss that every soft method shares."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, NoReturn

import torch
from torch import Tensor
from torch.nn.functional import threshold

from softdhn.nn.losses.base import HistogramLoss, Reduction
from softdhn.nn.losses.costs import checked_cost, ordinal_gaps, require_resolvable, uniform_levels
from softdhn.nn.precision import float64_device
from softdhn.nn.transport.base import SMALLEST_MASS, Potentials, Solver
from softdhn.nn.transport.general import GeneralSolver
from softdhn.nn.transport.ordinal import BLUNTEST, solve_ordinal
from softdhn.nn.transport.uniform import solve_uniform
from softdhn.utils.errors import InputError, warn

# Rows × bins that are solved together: what stays in a CPU's cache, and a GPU's gigabyte or two.
CPU_ENTRIES = 2**16
GPU_ENTRIES = 2**23
FEWEST_ROWS = 256  # with fewer, a product with the kernel waits for memory
# Histograms this close in the 1-norm differ only by the rounding of float32 logits.
SAME_WITHIN = 4e-6

# Each row's loss, and its gradients to the logits and to the target.
Evaluation = tuple[Tensor, Tensor, Tensor]


class _Settings(NamedTuple):
    cost: Tensor
    epsilon: float
    power: float
    debiased: bool
    max_iterations: int


class _Setting:
    """An attribute of the loss that picks the solver anew when it is set."""

    def __set_name__(self, _: type, name: str) -> None:
        self.name = name

    def __get__(self, loss: "SinkhornLoss | None", _: type) -> Any:
        return self if loss is None else getattr(loss.settings, self.name)

    def __set__(self, loss: "SinkhornLoss", value: Any) -> None:
        loss.settings = loss.settings._replace(**{self.name: value})


class SinkhornLoss(HistogramLoss):
    """min over plans π of ⟨π, Cᵖ⟩ + ε Σ π (log π − 1), between softmax(logits) and the target.

    The value can be negative. Gradients, to either argument, are the dual potentials: no iteration
    is stored, and asking for a second derivative raises `NotImplementedError`.

    Each argument is also an attribute that may be set, as in `loss.epsilon = 0.05` to anneal ε.

    Args:
        cost: F × F matrix; `cost[i, j]` moves predicted mass in bin i to the target's bin j.
        epsilon: The weight ε of the entropy term.
        reduction: "mean", "sum" or "none" over the batch.
        power: The power p that the cost is raised to.
        debiased: Return L(z, y) − ½ L(z, z) − ½ L(y, y). It and its gradient are 0 where z = y.
        max_iterations: The most Newton steps per stage of ε, for costs with no direct solver.

    Shapes:
        logits and target are (..., F). Each target row is divided by its sum, so counts will do.
        The result is a scalar, or (...) with `reduction="none"`.

    Example:
        >>> import torch
        >>> import softdhn
        >>> loss = softdhn.SinkhornLoss(softdhn.uniform_cost(3, eta=19), epsilon=0.1)
        >>> logits = torch.tensor([[0.2, 0.35, 0.45]]).log().requires_grad_()
        >>> value = loss(logits, torch.tensor([[0.6, 0.3, 0.1]]))
        >>> value.backward()
        >>> round(value.item(), 3), logits.grad.round(decimals=2)
        (7.957, tensor([[-2.8800,  1.2200,  1.6600]]))
    """

    cost = _Setting()
    epsilon = _Setting()
    power = _Setting()
    debiased = _Setting()
    max_iterations = _Setting()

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
        self.settings = _Settings(cost, epsilon, power, debiased, max_iterations)

    @property
    def settings(self) -> _Settings:
        """The attributes that decide the solver. If new ones are refused, the old ones stay."""
        return self._settings

    @settings.setter
    def settings(self, settings: _Settings) -> None:
        for name in ("epsilon", "power", "max_iterations"):
            value = getattr(settings, name)
            if not 0 < value < math.inf:
                raise InputError(f"{name} must be a finite number above 0; got {value}")
        # Not a buffer: `model.half()` must not round it, and it has no place in a state dict.
        settings = settings._replace(cost=checked_cost(settings.cost))
        if settings.debiased:
            _require_positive_kernel(checked_cost(settings.cost**settings.power), settings.epsilon)
        cpu = torch.device("cpu")
        self._solvers = {cpu: _choose_solver(settings, cpu)}
        self._settings = settings
        self._has_warned = False

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its own solvers, as these may hold tensors on a GPU."""
        return super().__getstate__() | {"_solvers": {}}

    def per_row(self, logits: Tensor, target: Tensor) -> Tensor:
        bins = len(self.cost)
        if logits.shape[1] != bins:
            raise InputError(
                f"the cost is {bins} × {bins}, but the histograms have {logits.shape[1]} bins"
            )
        device = float64_device(logits.device)
        losses, _, _ = _KnownGradients.apply(logits.to(device), target.to(device), self._evaluate)
        return losses.to(logits.device)

    def _evaluate(self, logits: Tensor, target: Tensor) -> Evaluation:
        size = max(FEWEST_ROWS, (CPU_ENTRIES if logits.is_cpu else GPU_ENTRIES) // logits.shape[1])
        if len(logits) <= size:
            return self._evaluate_block(logits, target, first_row=0)
        blocks = [
            self._evaluate_block(logits[row : row + size], target[row : row + size], row)
            for row in range(0, len(logits), size)
        ]
        losses, to_logits, to_target = map(torch.cat, zip(*blocks, strict=True))
        return losses, to_logits, to_target

    def _evaluate_block(self, logits: Tensor, target: Tensor, first_row: int) -> Evaluation:
        z, y, totals = _histograms(logits.T, target.T)
        if not totals.all():
            row = int((totals == 0).nonzero()[0])
            values = target[row].tolist()
            raise InputError(f"target row {first_row + row} is not a histogram: {values}")
        f, g, _ = self._solve(z, y)
        if self.debiased:
            f = f - self._self_potential(z)
            g = g - self._self_potential(y)
        losses, to_logits, to_target = _dual_objective(
            *(z, y, totals, f, g),
            offset=0.0 if self.debiased else -self.epsilon,
            is_debiased=self.debiased,
            dtype=torch.promote_types(logits.dtype, torch.float32),
        )
        return losses, to_logits.T, to_target.T

    def _self_potential(self, histograms: Tensor) -> Tensor:
        """The derivative of ½ L(x, x) to x."""
        source, target, _ = self._solve(histograms, histograms)
        return (source + target) / 2

    def _solve(self, z: Tensor, y: Tensor) -> Potentials:
        if z.device not in self._solvers:
            self._solvers[z.device] = _choose_solver(self.settings, z.device)
        potentials = self._solvers[z.device](z, y)
        if not potentials.converged and not self._has_warned:
            self._has_warned = True
            warn(
                f"the transport solver reached its iteration limit at epsilon={self.epsilon:g}, "
                "so some gradients are approximate; raise max_iterations or epsilon"
            )
        return potentials


def _choose_solver(settings: _Settings, device: torch.device) -> Solver:
    """The quickest solver that serves this form of cost."""
    cost = checked_cost(settings.cost**settings.power)
    epsilon = settings.epsilon
    if levels := uniform_levels(cost):
        stay, move = levels
        if move <= stay:
            raise InputError(
                f"moving between bins (eta = {move:g}) must cost more than staying ({stay:g})"
            )
        return partial(solve_uniform, stay=stay, move=move, epsilon=epsilon)
    gaps = ordinal_gaps(cost)
    if gaps is not None and gaps.min() >= BLUNTEST * epsilon:
        return partial(solve_ordinal, gaps=gaps.to(device), epsilon=epsilon)
    require_resolvable(cost, epsilon)
    return GeneralSolver(cost.to(device), epsilon, settings.max_iterations)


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


def _histograms(logits: Tensor, target: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """z and y as the solvers take them, and each target's total, which is 0 if any is negative."""
    z = logits.contiguous().softmax(0, dtype=torch.float64)
    counts = target.contiguous().double()
    totals = counts.sum(0).masked_fill_(counts.amin(0) < 0, 0)
    return z.clamp_(min=SMALLEST_MASS), (counts / totals).clamp_(min=SMALLEST_MASS), totals


def _dual_objective(
    z: Tensor,
    y: Tensor,
    totals: Tensor,
    f: Tensor,
    g: Tensor,
    *,
    offset: float,
    is_debiased: bool,
    dtype: torch.dtype,
) -> Evaluation:
    """⟨f, z⟩ + ⟨g, y⟩ + offset. As f and g are optimal, they are its derivatives to z and y."""
    z = threshold(z, SMALLEST_MASS, 0)  # so that an empty bin gets no gradient
    mean_f = (f * z).sum(0)
    mean_g = (g * y).sum(0)
    to_logits = (f - mean_f).mul_(z)  # through the softmax
    to_target = (g - mean_g).div_(totals)  # through the division by the total
    if is_debiased:
        # At a small ε the minimum is a kink, whose steep sides rounding alone would reach.
        is_minimum = (z - y).abs_().sum(0) <= SAME_WITHIN
        to_logits.masked_fill_(is_minimum, 0)
        to_target.masked_fill_(is_minimum, 0)
    return (mean_f + mean_g + offset).to(dtype), to_logits, to_target


class _KnownGradients(torch.autograd.Function):
    """A loss per row that comes with its first derivatives, and has no second."""

    @staticmethod
    def forward(logits: Tensor, target: Tensor, evaluate: Callable[..., Evaluation]) -> Evaluation:
        return evaluate(logits, target)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Evaluation) -> None:
        logits, target, _ = inputs
        _, to_logits, to_target = output
        ctx.dtype = output[0].dtype
        ctx.mark_non_differentiable(to_logits, to_target)
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(logits, target, to_logits, to_target)
        ctx.save_for_forward(logits, target, to_logits, to_target)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor | None, *_: None) -> tuple[Tensor | None, ...]:
        if upstream is None:
            return None, None, None
        to_logits, to_target = _first_derivatives(*ctx.saved_tensors)
        upstream = upstream[:, None]
        return to_logits * upstream, to_target * upstream if ctx.needs_input_grad[1] else None, None

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor | None) -> tuple[Tensor, None, None]:
        pairs = zip(_first_derivatives(*ctx.saved_tensors), tangents[:2], strict=True)
        changes = [(slope * tangent).sum(1) for slope, tangent in pairs if tangent is not None]
        return torch.stack(changes).sum(0).to(ctx.dtype), None, None

    @staticmethod
    def vmap(
        info: Any, dims: tuple[int | None, ...], logits: Tensor, target: Tensor, evaluate: Any
    ) -> tuple[tuple[Tensor, ...], int]:
        """Rows do not affect each other, so the mapped dimension is only more rows."""
        logits, target = (
            values.expand(info.batch_size, -1, -1) if dim is None else values.movedim(dim, 0)
            for values, dim in zip((logits, target), dims[:2], strict=True)
        )
        results = _KnownGradients.apply(logits.flatten(0, 1), target.flatten(0, 1), evaluate)
        return tuple(result.unflatten(0, logits.shape[:2]) for result in results), 0


def _first_derivatives(
    logits: Tensor, target: Tensor, to_logits: Tensor, to_target: Tensor
) -> tuple[Tensor, Tensor]:
    if torch.is_grad_enabled():
        return _NoDerivative.apply(logits, target, to_logits, to_target)
    return to_logits, to_target


class _NoDerivative(torch.autograd.Function):
    """The first derivatives, as functions of the inputs that refuse to be differentiated.

    A second derivative that took them for constants would be wrong, and `once_differentiable` lets
    that through.
    """

    generate_vmap_rule = True

    @staticmethod
    def forward(
        logits: Tensor, target: Tensor, to_logits: Tensor, to_target: Tensor
    ) -> tuple[Tensor, Tensor]:
        return to_logits.clone(), to_target.clone()

    @staticmethod
    def setup_context(*_: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *_: Any) -> NoReturn:
        raise NotImplementedError("SinkhornLoss has no second derivative")

    jvp = backward
