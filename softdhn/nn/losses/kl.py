"""The Kullback–Leibler loss."""

from torch import Tensor

from softdhn.nn.losses.base import HistogramLoss
from softdhn.nn.precision import at_least_float32
from softdhn.nn.transport.base import SMALLEST_MASS


class KLLoss(HistogramLoss):
    """Σ y (log y − log z) with z = softmax(logits). Its gradient is finite at empty bins too."""

    def per_row(self, logits: Tensor, target: Tensor) -> Tensor:
        log_target = at_least_float32(target).clamp(min=SMALLEST_MASS).log()
        log_predicted = at_least_float32(logits).log_softmax(1)
        return (target * (log_target - log_predicted)).sum(1)
