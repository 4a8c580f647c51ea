"""How autograd gets the Sinkhorn loss's first derivatives, which follow from the optimum alone."""

from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import Tensor

from softdhn.nn.losses.objective import Evaluation
from softdhn.nn.transport.hardware import Hardware


class KnownGradients(torch.autograd.Function):
    """A loss per row that has first derivatives to the logits, target and cost, and no second."""

    @staticmethod
    def forward(
        logits: Tensor,
        target: Tensor,
        cost: Tensor,
        evaluate: Callable[[Tensor, Tensor, Tensor], Evaluation],
        epsilon: float,
    ) -> tuple[Tensor, Tensor, Tensor, bool]:
        losses, to_logits, potential, has_kernel, _ = evaluate(logits, target, cost)
        return losses, to_logits, potential, has_kernel

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
        logits, target, cost, _, ctx.epsilon = inputs
        losses, to_logits, potential, ctx.has_kernel = output
        ctx.dtype = losses.dtype
        ctx.mark_non_differentiable(to_logits, potential)
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(
            logits, target, cost if cost.requires_grad else None, to_logits, potential
        )
        ctx.save_for_forward(logits, target, cost, to_logits, potential)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor | None, *_: None) -> tuple[Tensor | None, ...]:
        gradients: list[Tensor | None] = [None] * 5
        if upstream is None:
            return tuple(gradients)
        logits, target, cost, to_logits, potential = _saved(ctx)
        upstream = upstream[:, None]
        if ctx.needs_input_grad[0]:
            gradients[0] = to_logits * upstream
        if ctx.needs_input_grad[1]:
            gradients[1] = _to_target(target, potential) * upstream
        if ctx.needs_input_grad[2]:
            sent = logits.softmax(1, dtype=torch.float64) * upstream
            plans = _to_cost(sent, potential, cost.to(sent), ctx.epsilon, ctx.has_kernel)
            gradients[2] = plans.to(cost)
        return tuple(gradients)

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor | None) -> tuple[Tensor, None, None, None]:
        logits, target, cost, to_logits, potential = _saved(ctx)
        of_logits, of_target, of_cost = tangents[:3]
        change = torch.zeros_like(to_logits[:, 0])
        if of_logits is not None:
            change = change + (to_logits * of_logits).sum(1)
        if of_target is not None:
            change = change + (_to_target(target, potential) * of_target).sum(1)
        if of_cost is not None:
            z = logits.softmax(1, dtype=torch.float64)
            plans = _plans(z, potential, cost.to(z), ctx.epsilon)
            change = change + (plans * of_cost.to(z)).sum((1, 2))
        return change.to(ctx.dtype), None, None, None

    @staticmethod
    def vmap(info: Any, dims: tuple[int | None, ...], *inputs: Any) -> tuple[tuple[Any, ...], ...]:
        """Rows do not affect each other, so the mapped dimension is only more rows."""
        logits, target, cost = (
            values.expand(info.batch_size, *values.shape) if dim is None else values.movedim(dim, 0)
            for values, dim in zip(inputs[:3], dims, strict=False)
        )
        rows = logits.shape[:2]
        if dims[2] is None and cost.ndim == 3:
            cost = inputs[2]
        else:
            cost = (cost[:, None] if cost.ndim == 3 else cost).expand(*rows, -1, -1).flatten(0, 1)
        flat = logits.flatten(0, 1), target.flatten(0, 1), cost
        *results, has_kernel = KnownGradients.apply(*flat, *inputs[3:])
        return (*(result.unflatten(0, rows) for result in results), has_kernel), (0, 0, 0, None)


def _to_target(target: Tensor, potential: Tensor) -> Tensor:
    """The potential, through the division of each row by its total."""
    counts = target.double()
    totals = counts.sum(1, keepdim=True)
    return (potential - (potential * counts).sum(1, keepdim=True) / totals) / totals


def _to_cost(
    sent: Tensor, potential: Tensor, cost: Tensor, epsilon: float, has_kernel: bool
) -> Tensor:
    """The rows' plans, or their sum if the rows share the cost."""
    if has_kernel:  # each plan is diag(r) K diag(c), so their sum is a matrix product
        kernel = ((cost.amin() - cost) / epsilon).exp()
        c = (potential / epsilon).softmax(1)
        r = sent / (c @ kernel.T)
        return kernel * (r.T @ c)
    if cost.ndim == 3:
        return _plans(sent, potential, cost, epsilon)
    size = Hardware.holding(cost).plans_at_once(cost)
    pieces = zip(sent.split(size), potential.split(size), strict=True)
    return sum((_plans(*piece, cost, epsilon).sum(0) for piece in pieces), torch.zeros_like(cost))


def _plans(sent: Tensor, potential: Tensor, cost: Tensor, epsilon: float) -> Tensor:
    """Rows × F × G: bin i deals what it has `sent` in proportion to exp((gⱼ − Cᵢⱼ) / ε)."""
    logs = (potential.contiguous()[:, None] - cost).div_(epsilon)
    return logs.softmax(2) * sent[:, :, None]


def _saved(ctx: Any) -> tuple[Tensor, ...]:
    """The three inputs, then the gradient to the logits and the potential."""
    saved = ctx.saved_tensors
    return (*saved[:3], *_NoDerivative.apply(*saved)) if torch.is_grad_enabled() else saved


class _NoDerivative(torch.autograd.Function):
    """The optimum, as a function of the inputs that refuses to be differentiated.

    A second derivative that took it for a constant would be wrong, and `once_differentiable` lets
    that through.
    """

    generate_vmap_rule = True

    @staticmethod
    def forward(
        logits: Tensor, target: Tensor, cost: Tensor | None, to_logits: Tensor, potential: Tensor
    ) -> tuple[Tensor, Tensor]:
        return to_logits.clone(), potential.clone()

    @staticmethod
    def setup_context(*_: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *_: Any) -> NoReturn:
        raise NotImplementedError("SinkhornLoss has no second derivative")

    jvp = backward
