"""The Kullback–Leibler loss."""

from torch import Tensor

from softdhn.nn.losses.base import HistogramLoss
from softdhn.nn.losses.potentials import SMALLEST_MASS


class KLLoss(HistogramLoss):
    """Σ y (log y − log z) with z = softmax(logits). Its gradient is finite at empty bins too."""

    def per_row(self, logits: Tensor, target: Tensor) -> Tensor:
        return (target * (target.clamp(min=SMALLEST_MASS).log() - logits.log_softmax(1))).sum(1)
