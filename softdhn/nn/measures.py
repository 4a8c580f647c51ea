"""How far predicted histograms are from the true ones.

Each measure is a function from two (vertices × bins) tensors to one value per vertex.
metrics.py has them as torchmetrics classes.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from softdhn.nn.losses.costs import ordinal_gaps, uniform_levels

Measure = Callable[[Tensor, Tensor], Tensor]

KL_FLOOR = 1e-12  # keeps one predicted zero from making the mean infinite


def mse_x100(predicted: Tensor, true: Tensor) -> Tensor:
    return 100 * (predicted - true).square().mean(1)


def total_variation(predicted: Tensor, true: Tensor) -> Tensor:
    return (predicted - true).abs().sum(1) / 2


def kl(predicted: Tensor, true: Tensor) -> Tensor:
    return (true.xlogy(true) - true * predicted.clamp(min=KL_FLOOR).log()).sum(1)


def log_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """The mean of −log predicted[bin] over observations whose shares are `true`."""
    return -(true * predicted.clamp(min=KL_FLOOR).log()).sum(1)


def rps(gaps: Tensor, predicted: Tensor, true: Tensor) -> Tensor:
    """The mean ranked probability score of those observations, on a scale of length 1."""
    below = predicted.cumsum(1)[:, :-1]
    truly_below = true.cumsum(1)[:, :-1]
    per_gap = below.square() - 2 * below * truly_below + truly_below
    return per_gap @ (gaps / gaps.sum()).to(true)


def chebyshev(predicted: Tensor, true: Tensor) -> Tensor:
    return (predicted - true).abs().amax(1)


def clark(predicted: Tensor, true: Tensor) -> Tensor:
    return _relative_gaps(predicted, true).norm(dim=1)


def canberra(predicted: Tensor, true: Tensor) -> Tensor:
    return _relative_gaps(predicted, true).sum(1)


def cosine(predicted: Tensor, true: Tensor) -> Tensor:
    return torch.cosine_similarity(predicted, true)


def intersection(predicted: Tensor, true: Tensor) -> Tensor:
    return predicted.minimum(true).sum(1)


def top_bin_accuracy(predicted: Tensor, true: Tensor) -> Tensor:
    """1 where the largest predicted bin is one of the label's largest."""
    return (observation_accuracy(predicted, true) == true.amax(1)).to(true.dtype)


def observation_accuracy(predicted: Tensor, true: Tensor) -> Tensor:
    """The share of the observations that fell in the largest predicted bin."""
    return true.gather(1, predicted.argmax(1, keepdim=True))[:, 0]


def wasserstein(cost: Tensor) -> Measure:
    """Exact W₁ under `cost`, in closed form where there is one."""
    levels = uniform_levels(cost)
    if levels and levels[0] <= levels[1]:
        return partial(_uniform_w1, *levels)
    gaps = ordinal_gaps(cost)
    if gaps is not None:
        return partial(_ordinal_w1, gaps)
    return partial(_linear_program_w1, cost)


def measures(cost: Tensor) -> dict[str, Measure]:
    """The measures of whole histograms, by name. `cost` is the dataset's, not the training cost."""
    return {
        "mse_x100": mse_x100,
        "w1": wasserstein(cost),
        "total_variation": total_variation,
        "kl": kl,
        "chebyshev": chebyshev,
        "clark": clark,
        "canberra": canberra,
        "cosine": cosine,
        "intersection": intersection,
        "top_bin_accuracy": top_bin_accuracy,
        "accuracy": top_bin_accuracy,  # its name where labels are classes
    }


def _relative_gaps(predicted: Tensor, true: Tensor) -> Tensor:
    total = predicted + true
    return (predicted - true).abs() / total.where(total > 0, 1)


def _uniform_w1(stay: float, move: float, predicted: Tensor, true: Tensor) -> Tensor:
    return stay + (move - stay) * total_variation(predicted, true)


def _ordinal_w1(gaps: Tensor, predicted: Tensor, true: Tensor) -> Tensor:
    return (predicted - true).cumsum(1)[:, :-1].abs() @ gaps.to(true)


def _linear_program_w1(cost: Tensor, predicted: Tensor, true: Tensor) -> Tensor:
    import ot  # slow to import, and only a user's own cost matrix needs it

    pairs = zip(predicted.cpu().numpy(), true.cpu().numpy(), strict=True)
    matrix = cost.cpu().numpy()
    return true.new_tensor([ot.emd2(z, y, matrix, check_marginals=False) for z, y in pairs])
