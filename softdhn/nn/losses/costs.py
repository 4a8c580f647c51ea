"""Cost matrices between bins: making them, checking them and recognising their form."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from softdhn.utils.errors import InputError

WIDEST_RATIO = 1e12  # between the largest cost and the finest difference; float64 has 16 digits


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
    line = torch.as_tensor(positions, dtype=torch.float64)
    return (line[:, None] - line).abs()


def checked_cost(cost: Tensor | Sequence[Sequence[float]]) -> Tensor:
    """`cost` as a float64 matrix on the CPU, or an error that names what is wrong with it."""
    try:
        matrix = torch.as_tensor(cost, dtype=torch.float64, device="cpu").detach().clone()
    except (TypeError, ValueError) as error:
        raise InputError(f"the cost must be an F × F matrix of numbers: {error}") from error
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or len(matrix) < 2:
        raise InputError(f"the cost must be F × F with F ≥ 2; got shape {tuple(matrix.shape)}")
    invalid = (~matrix.isfinite() | (matrix < 0)).nonzero()
    if len(invalid):
        row, column = invalid[0].tolist()
        raise InputError(
            f"the cost must be finite and not negative; got {matrix[row, column]:g} "
            f"at [{row}, {column}]"
        )
    return matrix


def require_resolvable(cost: Tensor, epsilon: float) -> None:
    """Refuses a cost so wide that a potential in float64 would lose its smaller entries."""
    excess = cost - cost.min()
    finest = max(epsilon, excess.where(excess > 0, math.inf).min().item())
    if excess.max() > WIDEST_RATIO * finest:
        row, column = divmod(int(cost.argmax()), len(cost))
        raise InputError(
            f"the cost {cost.max():g} at [{row}, {column}] is too large to be solved beside "
            f"{finest:g}; to forbid a move, {1e6 * finest:g} is enough"
        )


def uniform_levels(cost: Tensor) -> tuple[float, float] | None:
    """The costs of staying and of moving, if each is the same for all bins."""
    stay, move = cost[0, :2].tolist()
    uniform = torch.full_like(cost, move).fill_diagonal_(stay)
    return (stay, move) if torch.equal(cost, uniform) else None


def ordinal_gaps(cost: Tensor) -> Tensor | None:
    """The distances between neighbouring bins, if the cost is that of bins in order on a line."""
    gaps = cost[0].diff()
    # The tolerance admits a matrix that was computed in float32.
    tolerance = (2e-7 * cost.max()).minimum(1e-3 * cost)
    on_a_line = ((cost - ordinal_cost(cost[0])).abs() <= tolerance).all()
    return gaps if on_a_line and (gaps > 0).all() else None
