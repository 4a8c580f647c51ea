"""What the losses share: the check of their arguments and the reduction over a batch."""

from typing import Literal, get_args

import torch
from torch import Tensor, nn

from softdhn.utils.errors import InputError, unknown_name

Reduction = Literal["mean", "sum", "none"]


class HistogramLoss(nn.Module):
    """A loss between softmax(logits) and a target histogram, both of shape (..., bins)."""

    def __init__(self, reduction: Reduction = "mean") -> None:
        super().__init__()
        if reduction not in get_args(Reduction):
            raise unknown_name("reduction", reduction, get_args(Reduction))
        self.reduction = reduction

    def per_row(self, logits: Tensor, target: Tensor) -> Tensor:
        """One loss for each row of two tensors of rows × bins."""
        raise NotImplementedError

    def forward(self, logits: Tensor, target: Tensor) -> Tensor:
        if logits.shape != target.shape or logits.ndim == 0:
            raise InputError(
                "logits and target must both have shape (..., bins); "
                f"got {tuple(logits.shape)} and {tuple(target.shape)}"
            )
        bins = logits.shape[-1]
        losses = self.per_row(logits.reshape(-1, bins), target.reshape(-1, bins))
        losses = losses.to(torch.promote_types(logits.dtype, torch.float32))
        if self.reduction == "none":
            return losses.reshape(logits.shape[:-1])
        return losses.mean() if self.reduction == "mean" else losses.sum()
