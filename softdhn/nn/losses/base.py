"""What the losses share: the check of their arguments and the reduction over a batch."""

import math
from collections.abc import Callable
from typing import Any, Literal, get_args

import torch
from torch import Tensor, nn

from softdhn.utils.errors import InputError, unknown_name

Reduction = Literal["mean", "sum", "none"]


def weighted_mean_loss(
    loss: Callable[[Tensor, Tensor], Tensor], logits: Tensor, target: Tensor, weights: Tensor | None
) -> Tensor:
    """The mean of any loss function over the rows, which count equally if `weights` is None."""
    if weights is None:
        return loss(logits, target).mean()
    per_row = (loss.per_row if isinstance(loss, HistogramLoss) else loss)(logits, target)
    if per_row.shape != weights.shape:
        raise InputError("these rows have weights, so the loss must return one value per row")
    return (per_row.to(weights.dtype) * weights).sum() / weights.sum()


class HistogramLoss(nn.Module):
    """A loss between softmax(logits) and a target histogram, both of shape (..., bins)."""

    def __init__(self, reduction: Reduction = "mean") -> None:
        super().__init__()
        self.reduction = reduction

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "reduction" and value not in get_args(Reduction):
            raise unknown_name("reduction", str(value), get_args(Reduction))
        super().__setattr__(name, value)

    def per_row(self, logits: Tensor, target: Tensor) -> Tensor:
        """One loss for each row of two tensors of rows × bins."""
        raise NotImplementedError

    def forward(self, logits: Tensor, target: Tensor, *, weight: Tensor | None = None) -> Tensor:
        if logits.shape != target.shape or logits.ndim == 0:
            raise InputError(
                "logits and target must both have shape (..., bins); "
                f"got {tuple(logits.shape)} and {tuple(target.shape)}"
            )
        return self._reduced(self.per_row, logits, target, weight)

    def _reduced(
        self,
        per_row: Callable[[Tensor, Tensor], Tensor],
        logits: Tensor,
        target: Tensor,
        weight: Tensor | None,
    ) -> Tensor:
        """`per_row` of each row, times its weight. The mean divides by the sum of the weights."""
        dtype = torch.promote_types(logits.dtype, torch.float32)
        if weight is not None:
            weight = _checked_weight(weight, logits, dtype)
            # A row that does not count may lack a label.
            is_blank = (weight == 0) & ~(target.sum(-1) > 0)
            target = target.masked_fill(is_blank[..., None], 1)
        losses = per_row(_as_rows(logits), _as_rows(target)).to(dtype)
        if logits.ndim != 2:
            losses = losses.reshape(logits.shape[:-1])
        if weight is not None:
            losses = losses * weight
        if self.reduction != "mean":
            return losses if self.reduction == "none" else losses.sum()
        if weight is None:
            return losses.mean()
        total = weight.sum()
        return losses.sum() / total.where(total > 0, 1)


def _as_rows(values: Tensor) -> Tensor:
    return values if values.ndim == 2 else values.reshape(-1, values.shape[-1])


def _checked_weight(weight: Tensor, logits: Tensor, dtype: torch.dtype) -> Tensor:
    try:
        weight = torch.as_tensor(weight, dtype=dtype, device=logits.device)
    except (TypeError, ValueError) as error:
        raise InputError(f"weight must be a number for each row: {error}") from error
    if weight.shape != logits.shape[:-1]:
        raise InputError(
            f"weight must have one entry for each row, so shape {tuple(logits.shape[:-1])}; "
            f"got {tuple(weight.shape)}"
        )
    is_valid = (weight >= 0) & (weight < math.inf)
    if not is_valid.all():
        row = int((~is_valid).flatten().nonzero()[0])
        raise InputError(
            f"weight must be finite and not negative; got {weight.flatten()[row]:g} in row {row}"
        )
    return weight
