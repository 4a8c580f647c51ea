"""What is known of a hyperedge or a vertex before any label, and ridge regression on it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.hypergraph.diffusion import diffuse_
from softdhn.nn.hypergraph.matrix import STREAMED_ENTRIES, Matrix, blank, row_blocks
from softdhn.nn.hypergraph.operators import mean_over_members
from softdhn.nn.networks.base import Constants

SHAPE_WIDTH = 21  # the columns of `shape_features`
POWER_STEPS = 4  # of the subspace iteration
LEAST_SCALE = 1e-2  # added to a column's deviation, which may be 0
RIDGE_ITERATIONS = 10  # of conjugate gradients
MOST_IN_KERNEL = 2000  # known rows for which it may pay to write the kernel out

# For `TopicFeatures`. They were set by hand with the numbers in topic_inputs.py.
TOPIC_RESTART = 0.06
TOPIC_LINK_SHARE = 0.8
COMPONENT_PENALTY = 0.3  # times the mean squared length of a column


class Centred(NamedTuple):
    """Features less their mean. It is taken off a few rows at a time, to spare a copy of them."""

    values: Matrix  # dense
    mean: Tensor

    def rows(self, index: Tensor | slice) -> Tensor:
        return self.values.take(index).sub_(self.mean)


def reduce_features(features: Matrix, components: int, constants: Constants, name: str) -> Centred:
    """The features, in the span of at most `components` leading singular vectors."""
    if features.shape[1] <= components:
        is_dense = len(features.factors) == 1 and not features.is_sparse
        x = features if is_dense else Matrix(features.dense().numpy())
    else:
        basis = constants.once(f"{name}_basis", lambda: _basis(features, components))
        x = Matrix((features @ basis).numpy())
    return Centred(x, constants.once(f"{name}_mean", lambda: _column_means(x)))


def _column_means(x: Matrix) -> Tensor:
    blocks = row_blocks(*x.shape, STREAMED_ENTRIES)
    sums = sum((x.take(rows).sum(0) for rows in blocks), torch.zeros(x.shape[1]))
    return sums / x.shape[0]


def smooth_features(
    whole: Batch, own: Centred, constants: Constants, restart: float = 0.1, link_share: float = 0.9
) -> Matrix:
    """The hyperedges' `own` features, diffused and scaled to length 1. Every split shares them."""

    def compute() -> np.ndarray:
        x = blank(*own.values.shape)
        for rows in row_blocks(*x.shape):
            x[rows] = own.rows(rows)
        diffuse_(whole, x, steps=10, restart=restart, link_share=link_share)
        for rows in row_blocks(*x.shape):
            x[rows] = normalize(x[rows])
        return x.numpy()

    basis = constants.get("hyperedge_basis", torch.empty(0))
    depends_on = *whole.hypergraph.arrays(), own.mean.numpy(), basis.numpy()
    cache = whole.hyperedge_features.cache.under("smoothed", restart, link_share, *depends_on)
    return Matrix(cache.get(compute))


def shape_features(whole: Batch, constants: Constants) -> Tensor:
    """A hyperedge's size, links and members' degrees, and those of its neighbours; standardised.

    Fields differ in the size of their teams and in how much they cite.
    """
    counts = torch.from_numpy(np.stack(whole.hypergraph.hyperedge_degrees[:3], 1)).float()
    seniority = whole.mean_over_members(log_degrees(whole))
    own = torch.cat([counts.log1p(), counts == 0, seniority], 1)
    through_members = whole.mean_over_members(whole.mean_over_hyperedges(own))
    x = torch.cat([own, through_members, whole.along_links(own)], 1)
    mean = constants.once("shape_mean", lambda: x.mean(0))
    scale = constants.once("shape_scale", lambda: x.std(0, correction=0) + LEAST_SCALE)
    # What hardly varied in training is greatly magnified, so new data is held to the range seen.
    bounds = constants.once("shape_bounds", lambda: torch.stack(x.aminmax(dim=0)))
    has_varied = scale > 1.001 * LEAST_SCALE  # format 3 has no bounds, and takes the new data's
    return x.clamp_(*bounds).sub_(mean).div_(scale).mul_(has_varied)


def log_degrees(whole: Batch) -> Tensor:
    """Vertices × 1: log(1 + degree)."""
    return torch.from_numpy(whole.hypergraph.vertex_degrees).float().log1p()[:, None]


def _basis(features: Matrix, components: int) -> Tensor:
    """The leading right singular vectors, by subspace iteration, which suits a factored matrix."""
    basis = torch.randn(features.shape[1], components, generator=torch.Generator().manual_seed(0))
    for _ in range(POWER_STEPS):
        basis = torch.linalg.qr(features.transposed_times(features @ basis)).Q
    return basis.contiguous()


class FeatureBlock(NamedTuple):
    """Features, less their mean, with each row scaled. Neither step fills in a sparse matrix."""

    matrix: Matrix
    mean: Tensor
    scales: Tensor  # rows × 1

    @classmethod
    def from_matrix(cls, matrix: Matrix) -> "FeatureBlock":
        """The matrix as it is, with no centring and no scaling."""
        return cls(matrix, torch.zeros(matrix.shape[1]), torch.ones(matrix.shape[0], 1))

    def times(self, right: Tensor) -> Tensor:
        return (self.matrix @ right).sub_(self.mean @ right).mul_(self.scales)

    def transposed_times(self, right: Tensor) -> Tensor:
        right = right * self.scales
        return self.matrix.transposed_times(right).addr_(self.mean, right.sum(0), alpha=-1)

    def rows(self, index: np.ndarray) -> "FeatureBlock":
        return FeatureBlock(self.matrix.rows(index), self.mean, self.scales[index])


def ridge_predictions(
    blocks: Sequence[tuple[float, FeatureBlock]],
    rows: np.ndarray,
    targets: Tensor,
    weights: Tensor,
    penalty: float,
) -> Tensor:
    """Fits `targets` at `rows`, and predicts for every row.

    Each column of `targets` is a regression of its own, with its own column of `weights`. The
    kernel is the weighted sum of the blocks' inner products. This is conjugate gradients on the
    features' weights, written with one coefficient per known row so that no step holds those.
    """
    known = [(share, block.rows(rows)) for share, block in blocks]
    columns = targets.shape[1]

    def predict(at: Sequence[tuple[float, FeatureBlock]], coefficients: Tensor) -> Tensor:
        """The kernel between the rows of `at` and the known rows, times `coefficients`."""
        total = blank(len(at[0][1].scales), coefficients.shape[1]).zero_()
        for (share, known_block), (_, block) in zip(known, at, strict=True):
            total += block.times(share * known_block.transposed_times(coefficients))
        return total

    times_kernel: Callable[[Tensor], Tensor] = partial(predict, known)
    if 0 < len(rows) <= min(MOST_IN_KERNEL, RIDGE_ITERATIONS * columns):  # as with many bins
        units = torch.eye(len(rows)).split(columns, 1)
        times_kernel = torch.cat([predict(known, some.contiguous()) for some in units], 1).mm
    return predict(blocks, _ridge_coefficients(times_kernel, targets, weights, penalty))


def _ridge_coefficients(
    times_kernel: Callable[[Tensor], Tensor], targets: Tensor, weights: Tensor, penalty: float
) -> Tensor:
    """Conjugate gradients, in the inner product that the weighted kernel defines."""
    roots = weights.sqrt()
    residual = roots * targets
    solution = torch.zeros_like(residual)
    direction = torch.zeros_like(residual)
    kernel_direction = torch.zeros_like(residual)  # the weighted kernel times `direction`
    last_size = torch.ones(targets.shape[1])
    for _ in range(RIDGE_ITERATIONS):
        kernel_residual = roots * times_kernel(roots * residual)
        size = (residual * kernel_residual).sum(0).clamp(min=0)
        momentum = size / (last_size + 1e-12)
        direction = residual + momentum * direction
        kernel_direction = kernel_residual + momentum * kernel_direction
        change = kernel_direction + penalty * direction
        step = size / ((kernel_direction * change).sum(0).clamp(min=0) + 1e-12)
        solution += step * direction
        residual = residual - step * change
        last_size = size
    return roots * solution


class TopicFeatures:
    """Four descriptions of each hyperedge, with rows of about length 1.

    Attributes:
        own: Its features as they are, such as the whole vocabulary.
        components: Their leading components, in which few topics go further.
        smoothed: Those, diffused over links and shared members.
        members: Which vertices it has.
    """

    def __init__(self, whole: Batch, components: int, constants: Constants) -> None:
        features = whole.hyperedge_features
        count, width = features.shape
        are_words = constants.once("are_words", lambda: torch.tensor(features.is_sparse))
        if are_words:
            features = features.dampened()
        leading = reduce_features(features, components, constants, "hyperedge")
        lengths = torch.empty(count, 1)
        gram = torch.zeros(len(leading.mean), len(leading.mean))
        for rows in row_blocks(*leading.values.shape):
            centred = leading.rows(rows)
            lengths[rows] = centred.norm(dim=1, keepdim=True).clamp(min=1e-6)
            centred /= lengths[rows]
            gram += centred.T @ centred
        gram += (COMPONENT_PENALTY * gram.diag().mean() + 1e-6) * torch.eye(len(gram))
        self._inverse_gram = torch.linalg.inv(gram)

        ones = torch.ones(count, 1)
        mean = constants.once("own_mean", lambda: features.transposed_times(ones)[:, 0] / count)
        self.own = FeatureBlock(features, mean, ones if are_words else ones / lengths.mean())
        self.components = FeatureBlock(leading.values, leading.mean, 1 / lengths)
        whole = whole.replace(hyperedge_features=features)
        spread = smooth_features(whole, leading, constants, TOPIC_RESTART, TOPIC_LINK_SHARE)
        self.smoothed = FeatureBlock.from_matrix(spread)
        members = mean_over_members(whole.hypergraph).sqrt()
        self.members = FeatureBlock.from_matrix(Matrix(members))
        self._uses = count * mean.abs()[:, None] + 1 if are_words else torch.ones(width, 1)

    def component_weights(self, values: Tensor) -> Tensor:
        """The weights of a ridge regression from `components` to a row for every hyperedge."""
        return self._inverse_gram @ self.components.transposed_times(values)

    def through_words(self, values: Tensor) -> Tensor:
        """Each word gets the mean of `values` where it occurs, and each hyperedge its words'."""
        return self.own.times(self.own.transposed_times(values) / self._uses)
