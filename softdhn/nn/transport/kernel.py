"""The kernel exp(−cost / ε), and sums over it."""

import math
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import linear

from softdhn.nn.precision import has_exact_float32
from softdhn.nn.transport.base import columns
from softdhn.nn.transport.hardware import Hardware

# The largest cost / ε at which each dtype holds the kernel and its scalings.
WIDEST_KERNEL = {torch.float32: 50.0, torch.float64: 500.0}
SMALLEST_LOG = -350.0  # exp of less would underflow once squared, and underflow is slow
# From this many entries, it pays to convert the vectors for a quicker product: to float32, and to
# oneDNN's, which is twice as fast as MKL's on an AMD processor.
LARGE_KERNEL = 90**2


class Kernel:
    """K = exp(−cost / ε), for a cost whose least entry is 0.

    It is F × G if the histograms share it, and F × G × batch if each has its own. Large ones of
    their own are quicker as a view of batch × F × G.

    Attributes:
        log: −cost / ε.
        sharpness: The largest cost / ε.
        has_values: Whether its dtype can hold K itself. If not, it has only the sums of
            logarithms, which then take an exponential of each term.
    """

    def __init__(self, log: Tensor, sharpness: float) -> None:
        self.log = log
        self.sharpness = sharpness
        self.has_values = sharpness <= WIDEST_KERNEL[log.dtype]
        self.is_shared = log.ndim == 2

    def of(self, index: Tensor) -> "Kernel":
        """The kernel of those histograms."""
        return self if self.is_shared else Kernel(columns(index, self.log)[0], self.sharpness)

    def blunted(self, sharpness: float) -> "Kernel":
        """The kernel at a larger ε."""
        return Kernel(self.log * (sharpness / self.sharpness), sharpness)

    @cached_property
    def in_float32(self) -> "Kernel":
        return Kernel(self.log.float(), self.sharpness)

    @cached_property
    def sketch(self) -> "Sketch | None":
        return Sketch(self.log, self.sharpness) if Sketch.suits(self) else None

    def row_sums(self, c: Tensor) -> Tensor:
        """Σⱼ Kᵢⱼ cⱼ."""
        return _times(self._values[0], c)

    def column_sums(self, r: Tensor) -> Tensor:
        """Σᵢ Kᵢⱼ rᵢ."""
        return _times(self._values[1], r)

    def log_row_sums(self, g: Tensor) -> Tensor:
        """log Σⱼ Kᵢⱼ exp(gⱼ)."""
        if not self.has_values:
            return _log_sums(self.log.transpose(0, 1), g)
        top = g.amax(0)
        return self.row_sums((g - top).exp_()).log_().add_(top)

    def log_column_sums(self, f: Tensor) -> Tensor:
        """log Σᵢ Kᵢⱼ exp(fᵢ)."""
        if not self.has_values:
            return _log_sums(self.log, f)
        top = f.amax(0)
        return self.column_sums((f - top).exp_()).log_().add_(top)

    @cached_property
    def _values(self) -> tuple[Tensor, Tensor]:
        return _with_transpose(self.log.exp())


class Sketch(Kernel):
    """A kernel in float64 whose products are taken in float32, at two to four times the speed.

    Both factors are shifted to the top of that dtype's range, so that the terms which count fit.
    """

    SHIFT = 38.0  # twice that, and the logarithm of the bins, is the most that float32 holds
    SHARPEST = 108.0  # then the 17 e-folds of a sum's digits end where float32 does

    @classmethod
    def suits(cls, kernel: Kernel) -> bool:
        is_large = kernel.is_shared and kernel.log.numel() >= LARGE_KERNEL
        is_held = kernel.sharpness <= cls.SHARPEST
        # A GPU would lose more by launching the conversions than it gains.
        return is_large and is_held and kernel.log.is_cpu and has_exact_float32(kernel.log.device)

    def row_sums(self, c: Tensor) -> Tensor:
        return self._shifted_times(self._values[0], c)

    def column_sums(self, r: Tensor) -> Tensor:
        return self._shifted_times(self._values[1], r)

    def _shifted_times(self, matrix: Tensor, vectors: Tensor) -> Tensor:
        scale = vectors.amax(0).mul_(math.exp(-self.SHIFT))
        shifted = (vectors / scale).float().clamp_(min=torch.finfo(torch.float32).tiny)
        return _times(matrix, shifted).double().mul_(scale.mul_(math.exp(-self.SHIFT)))

    @cached_property
    def _values(self) -> tuple[Tensor, Tensor]:
        return _with_transpose((self.log + self.SHIFT).exp_().float())


def _with_transpose(values: Tensor) -> tuple[Tensor, Tensor]:
    """In the form that `_times` is quickest with."""
    is_large = values.ndim == 2 and values.numel() >= LARGE_KERNEL
    has_onednn = values.is_cpu and torch.backends.mkldnn.is_available()
    if is_large and has_onednn and values.dtype == torch.float32:
        return values.to_mkldnn(), values.T.to_mkldnn()
    return values, values.transpose(0, 1)


def exp_(logs: Tensor) -> Tensor:
    """exp in place, and never 0. On an AMD processor, exp2 takes a third of exp's time."""
    return logs.clamp_(min=SMALLEST_LOG).mul_(1 / math.log(2)).exp2_()


def _times(matrix: Tensor, vectors: Tensor) -> Tensor:
    if matrix.ndim == 3:
        if matrix.stride(2) == 1:
            return (matrix * vectors).sum(1)
        return vectors.T.contiguous()[:, None].bmm(matrix.permute(2, 1, 0))[:, 0].T.contiguous()
    if matrix.is_mkldnn:
        return linear(vectors.T.to_mkldnn(), matrix).to_dense().T
    # The result lies in memory as the vectors do.
    return matrix.mm(vectors) if vectors.is_contiguous() else vectors.T.mm(matrix.T).T


def _log_sums(log_matrix: Tensor, logs: Tensor) -> Tensor:
    """log Σᵢ exp(log_matrixᵢⱼ + logsᵢ)."""
    if log_matrix.ndim == 2:
        size = Hardware.holding(logs).plans_at_once(log_matrix)
        if logs.shape[1] > size:
            pieces = [_log_sums(log_matrix, piece) for piece in logs.split(size, 1)]
            return torch.cat(pieces, 1)
        log_matrix = log_matrix.contiguous()[:, :, None]
    terms = log_matrix + logs.contiguous()[:, None]
    top = terms.amax(0)
    return exp_(terms.sub_(top)).sum(0).log_().add_(top)
