"""What the labelled vertices that resemble a vertex say about it: kernel ridge regression.

The kernel is taken only with a bounded number of landmarks (Williams and Seeger 2001), so memory
is linear in the vertices. With no more labels than landmarks, the regression is exact.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.linalg import cholesky, solve_triangular
from torch.nn.functional import normalize

from softdhn.nn.hypergraph.batch import Batch
from softdhn.nn.networks.base import Constants
from softdhn.nn.networks.mix_dhn.features import reduce_features
from softdhn.nn.networks.mix_dhn.folds import smoothed_prior

KERNELS = ("own", "blended")

# Chosen on the validation vertices of the three citation sets, and of generated sets with dense
# features or huge hyperedges. With 512 landmarks, the citation sets lose half a point of accuracy.
LANDMARKS = 2048
SHARPNESS = 2.0
RIDGE_PENALTY = 0.5
RESTART = 0.2
STEPS = 10

JITTER = 0.01  # keeps the landmarks' kernel positive definite in float32, even if all are alike
ROWS_AT_ONCE = 2**11


def kernel_evidence(whole: Batch, components: int, constants: Constants) -> Tensor:
    """Vertices × `KERNELS` × bins: how far each regression puts a vertex from the mean label.

    A training vertex is predicted without its own label. Any other is predicted by the regression
    of the training data, which a checkpoint keeps.
    """
    labelled = np.flatnonzero(whole.known_labels.any(1))
    labels = whole.known_labels[labelled]
    residuals = labels - smoothed_prior(labels.sum(0))
    pieces = []
    for name, points in zip(KERNELS, _descriptions(whole, components, constants), strict=True):
        regression = KernelRidge(points[labelled], residuals)
        landmarks = constants.once(f"{name}_landmarks", regression.landmarks.clone)
        weights = constants.once(f"{name}_weights", regression.weights.clone)
        predicted = torch.cat([block @ weights for block in _kernel_blocks(points, landmarks)])
        predicted[labelled] = regression.left_out_predictions()
        pieces.append(predicted)
    return torch.stack(pieces, 1)


def _descriptions(whole: Batch, components: int, constants: Constants) -> Iterator[Tensor]:
    """Rows of length 1: a vertex's own features, and those blended with its neighbours'."""
    reduced = reduce_features(whole.vertex_features, components, constants, "kernel")
    own = normalize(reduced.rows(slice(None)))
    yield own
    spread = own
    for _ in range(STEPS):
        spread = whole.mean_over_hyperedges(whole.mean_over_members(spread)).lerp_(own, RESTART)
    yield normalize(normalize(spread).add_(own))


def _kernel_blocks(points: Tensor, landmarks: Tensor) -> Iterator[Tensor]:
    """The Gaussian kernel between points of length 1 and the landmarks, some rows at a time."""
    for block in points.split(ROWS_AT_ONCE):
        yield (block @ landmarks.T).sub_(1).mul_(SHARPNESS).exp_()


class KernelRidge:
    """A ridge regression from the points' kernel with the `landmarks`, by `weights`, to targets."""

    def __init__(self, points: Tensor, targets: Tensor) -> None:
        self._points = points
        self._targets = targets
        chosen = np.random.RandomState(0).permutation(len(points))[:LANDMARKS]
        self.landmarks = points[chosen]
        identity = torch.eye(len(chosen))
        among_landmarks = torch.cat([*_kernel_blocks(self.landmarks, self.landmarks)])
        self._root = cholesky(among_landmarks.add_(identity, alpha=JITTER))

        gram = RIDGE_PENALTY * identity
        moments = torch.zeros(len(chosen), targets.shape[1])
        for embedded, own_targets in self._embedded_blocks():
            gram.addmm_(embedded, embedded.T)
            moments.addmm_(embedded, own_targets)
        self._gram_root = cholesky(gram)
        self._embedded_weights = torch.cholesky_solve(moments, self._gram_root)
        self.weights = solve_triangular(self._root.T, self._embedded_weights, upper=True)

    def left_out_predictions(self) -> Tensor:
        """Each point's prediction by the regression on all the others, in closed form."""
        pieces = []
        for embedded, targets in self._embedded_blocks():
            fitted = embedded.T @ self._embedded_weights
            whitened = solve_triangular(self._gram_root, embedded, upper=False)
            leverage = whitened.square_().sum(0)[:, None]
            pieces.append((fitted - leverage * targets) / (1 - leverage))
        return torch.cat(pieces)

    def _embedded_blocks(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Some points as columns whose inner products are their kernel, and their targets."""
        kernels = _kernel_blocks(self._points, self.landmarks)
        for kernel, targets in zip(kernels, self._targets.split(ROWS_AT_ONCE), strict=True):
            yield solve_triangular(self._root, kernel.T, upper=False), targets
