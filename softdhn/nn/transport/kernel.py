"""The kernel exp(−cost / ε), and sums over it."""

from typing import NamedTuple

from torch import Tensor

WIDEST_KERNEL = 300.0  # the largest cost / ε at which float64 holds the kernel and its scalings
SMALLEST_LOG = -350.0  # exp of less would underflow once squared, and underflow is slow


class Kernel(NamedTuple):
    """K = exp(−cost / ε), for a cost whose least entry is 0.

    It is F × G if the histograms share it, and F × G × batch if each has its own. It has `values`
    only where float64 can hold them; without, a sum over it takes an exponential of each term.
    """

    log: Tensor
    values: Tensor | None

    @property
    def is_shared(self) -> bool:
        return self.log.ndim == 2

    def of(self, index: Tensor) -> "Kernel":
        """The kernel of those histograms."""
        if self.is_shared:
            return self
        (log,) = columns(index, self.log)
        return Kernel(log, None if self.values is None else columns(index, self.values)[0])

    def row_sums(self, c: Tensor) -> Tensor:
        """Σⱼ Kᵢⱼ cⱼ."""
        assert self.values is not None
        return _times(self.values, c)

    def column_sums(self, r: Tensor) -> Tensor:
        """Σᵢ Kᵢⱼ rᵢ."""
        assert self.values is not None
        return _times(self.values.transpose(0, 1), r)

    def log_row_sums(self, g: Tensor) -> Tensor:
        """log Σⱼ Kᵢⱼ exp(gⱼ)."""
        if self.values is None:
            return _log_sums(self.log.transpose(0, 1), g)
        top = g.amax(0)
        return self.row_sums((g - top).exp_()).log_().add_(top)

    def log_column_sums(self, f: Tensor) -> Tensor:
        """log Σᵢ Kᵢⱼ exp(fᵢ)."""
        if self.values is None:
            return _log_sums(self.log, f)
        top = f.amax(0)
        return self.column_sums((f - top).exp_()).log_().add_(top)


def columns(index: Tensor, *batches: Tensor) -> list[Tensor]:
    """Those histograms of each batch, whose last dimension runs over the histograms."""
    return [batch.gather(-1, index.expand(*batch.shape[:-1], -1)) for batch in batches]


def _times(matrix: Tensor, vectors: Tensor) -> Tensor:
    if matrix.ndim == 3:
        return (matrix * vectors).sum(1)
    bins, count = vectors.shape
    if bins > 8 * count and bins > 64:  # MKL is then three times as fast on the transpose
        return (vectors.T @ matrix.T).T
    return matrix @ vectors


def _log_sums(log_matrix: Tensor, logs: Tensor) -> Tensor:
    """log Σᵢ exp(log_matrixᵢⱼ + logsᵢ)."""
    if log_matrix.ndim == 2:
        log_matrix = log_matrix.contiguous()[:, :, None]
    terms = log_matrix + logs[:, None]
    top = terms.amax(0)
    return terms.sub_(top).clamp_(min=SMALLEST_LOG).exp_().sum(0).log_().add_(top)
