"""Cost matrices between bins: making them, checking them and recognising their form."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from softdhn.nn.precision import float64_device
from softdhn.utils.errors import InputError

WIDEST_RATIO = 1e12  # between the largest cost and the finest difference; float64 has 16 digits
FLOAT32_ROUNDING = 2e-7  # of a cost's largest entry, after the few operations that make one
FLOAT64_ROUNDING = 1e-15


def uniform_cost(bins: int, eta: float) -> Tensor:
    """The paper's cost for topics: 1 to stay in a bin, η to move to any other.

    Args:
        bins: The number F of bins.
        eta: The cost η of a move, above 1.

    Returns:
        An F × F tensor in float64.

    Example:
        >>> import softdhn
        >>> softdhn.uniform_cost(2, eta=19).tolist()
        [[1.0, 19.0], [19.0, 1.0]]
    """
    if not 1 < eta < math.inf:
        raise InputError(f"eta must be above 1, or a wrong bin costs no more; got {eta}")
    return torch.full((bins, bins), float(eta), dtype=torch.float64).fill_diagonal_(1)


def ordinal_cost(positions: Sequence[float] | Tensor) -> Tensor:
    """The distance between bins that lie on a line, such as star ratings.

    Args:
        positions: Where each of the F bins lies.

    Returns:
        An F × F tensor in float64.

    Example:
        >>> import softdhn
        >>> softdhn.ordinal_cost([1, 2, 5]).tolist()
        [[0.0, 1.0, 4.0], [1.0, 0.0, 3.0], [4.0, 3.0, 0.0]]
    """
    if isinstance(positions, Tensor):
        positions = positions.to(float64_device(positions.device))
    line = torch.as_tensor(positions, dtype=torch.float64)
    return (line[:, None] - line).abs()


def as_cost(cost: Tensor | Sequence[Sequence[float]]) -> Tensor:
    """`cost` as a tensor of floats. One that is so already keeps its dtype and its gradient."""
    if isinstance(cost, Tensor) and cost.is_floating_point():
        return cost.to_dense() if cost.layout != torch.strided else cost
    try:
        return torch.as_tensor(cost, dtype=torch.float64, device="cpu")
    except (TypeError, ValueError) as error:
        raise InputError(f"the cost must be a matrix of numbers: {error}") from error


def checked_cost(cost: Tensor | Sequence[Sequence[float]]) -> Tensor:
    """A square `cost` in float64 on the CPU, or an error that names what is wrong with it."""
    matrix = as_cost(cost).detach().cpu().double().clone()
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or len(matrix) < 2:
        raise InputError(f"the cost must be F × F with F ≥ 2; got shape {tuple(matrix.shape)}")
    require_finite(matrix)
    return matrix


def require_finite(cost: Tensor, may_be_negative: bool = False) -> None:
    """Names the first entry that is not finite, or that is negative unless it may be."""
    least, largest = cost.aminmax()
    floor = torch.finfo(cost.dtype).min if may_be_negative else 0
    if not (least >= floor and largest < math.inf):
        place = (~cost.isfinite() | (cost < floor)).nonzero()[0].tolist()
        rule = "finite" if may_be_negative else "finite and not negative"
        raise InputError(f"the cost must be {rule}; got {cost[*place]:g} at {place}")


def require_resolvable(cost: Tensor, epsilon: float) -> None:
    """Refuses a cost so wide that a potential in float64 would lose its smaller entries."""
    least, largest = cost.aminmax()
    if largest - least <= WIDEST_RATIO * epsilon:
        return
    excess = cost - least
    finest = max(epsilon, excess.where(excess > 0, math.inf).min().item())
    if largest - least > WIDEST_RATIO * finest:
        place = (cost == largest).nonzero()[0].tolist()
        raise InputError(
            f"the cost {largest:g} at {place} is too large to be solved beside "
            f"{finest:g}; to forbid a move, {1e6 * finest:g} is enough"
        )


def require_square(cost: Tensor) -> None:
    """The debiased divergence moves each histogram to itself."""
    rows, columns = cost.shape[-2:]
    if rows != columns:
        raise InputError(f"debiasing needs a square cost; got {rows} × {columns}")


def require_positive_kernel(cost: Tensor, epsilon: float) -> None:
    """Otherwise the debiased divergence can be negative, and is not smallest at the label."""
    require_square(cost)
    if not is_symmetric(cost).all():
        asymmetry = (cost - cost.mT).abs().max()
        raise InputError(f"debiasing needs a symmetric cost; C and Cᵀ differ by {asymmetry:g}")
    least = cost.amin((-2, -1), keepdim=True)
    eigenvalues = torch.linalg.eigvalsh((least - cost).div(epsilon).exp())
    if (eigenvalues[..., 0] < -FLOAT32_ROUNDING * eigenvalues[..., -1]).any():
        raise InputError(
            "debiasing needs exp(−cost / epsilon) to be positive semidefinite; "
            f"it has the eigenvalue {eigenvalues.min():.3g}"
        )


def is_symmetric(cost: Tensor) -> Tensor:
    """Whether each matrix of a square `cost` is, to within the rounding of float32."""
    asymmetry = (cost - cost.mT).amax((-2, -1))
    return asymmetry <= 4 * FLOAT32_ROUNDING * cost.abs().amax((-2, -1))


def uniform_levels(cost: Tensor) -> tuple[float, float] | None:
    """The costs of staying and of moving, if each is the same for all bins."""
    stay, move = cost[0, :2].tolist()
    uniform = torch.full_like(cost, move).fill_diagonal_(stay)
    return (stay, move) if torch.equal(cost, uniform) else None


def ordinal_gaps(cost: Tensor, rounding: float = FLOAT32_ROUNDING) -> Tensor | None:
    """The distances between neighbouring bins, if the cost is that of bins in order on a line.

    Args:
        rounding: How far an entry may be off, as a share of the largest.
    """
    gaps = cost[0].diff()
    if not (gaps > 0).all():
        return None
    tolerance = (rounding * cost.max()).minimum(1e-3 * cost)
    distances = (cost[0, :, None] - cost[0]).abs()
    return gaps if ((cost - distances).abs() <= tolerance).all() else None
