"""Small layers and helpers that several networks share."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import batch_norm

from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.utils.errors import InputError

MOST_REPEATS = 10_000  # of layers, steps and the like


class Linear(nn.Module):
    """x Θ + b, where x may be a constant sparse matrix."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__()
        self.weight = nn.Parameter(glorot(inputs, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs)) if bias else None

    def forward(self, x: Tensor | Matrix) -> Tensor:
        product = x @ self.weight
        return product if self.bias is None else product + self.bias


class Dropout(nn.Dropout):
    """`nn.Dropout`, but quicker on a CPU, where each 64-bit random draw serves four entries."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p and x.is_cpu):
            return super().forward(x)
        draws = torch.empty(math.ceil(x.numel() / 4), dtype=torch.int64).random_(-(2**63), None)
        levels = draws.view(torch.int16)[: x.numel()].view(x.shape).to(x.dtype)
        kept = levels.ge_((self.p - 0.5) * 2**16)
        return x * kept.div_(1 - self.p)


class InputDropout(Dropout):
    """Dropout of constant features. It draws only for their stored entries, so they stay sparse."""

    def __init__(self, share: float) -> None:
        if not 0 <= share < 1:
            raise InputError(f"input_dropout must be at least 0 and below 1; got {share}")
        super().__init__(share)

    def times(self, x: Tensor | Matrix, weight: Tensor) -> Tensor:
        """x Θ. A learned x is left whole, as it has a dropout of its own."""
        if isinstance(x, Matrix) and self.training and self.p:
            return x.times_with_dropout(weight, self)
        return x @ weight


class BatchNorm(nn.BatchNorm1d):
    """`nn.BatchNorm1d`, which also takes a single row, and normalises it as in evaluation."""

    def forward(self, x: Tensor) -> Tensor:
        if len(x) > 1:
            return super().forward(x)
        return batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias)


def glorot(inputs: int, outputs: int) -> Tensor:
    """Random weights at twice Glorot's scale, from which logits grow too slowly on word shares."""
    return nn.init.xavier_uniform_(torch.empty(inputs, outputs), gain=2)


def sum_by(groups: Tensor, values: Tensor, count: int) -> Tensor:
    """For each of `count` groups, the sum of the rows of `values` that belong to it."""
    return values.new_zeros(count, *values.shape[1:]).index_add(0, groups, values)


def layer_widths(inputs: int, hidden: int, outputs: int, layers: int) -> list[tuple[int, int]]:
    """The input and output width of each of `layers` layers."""
    require_positive(layers=layers)
    return list(pairwise([inputs, *[hidden] * (layers - 1), outputs]))


def require_positive(**options: float) -> None:
    """Refuses a network's option that is not above 0, or a count of repeats that is absurd."""
    for name, value in options.items():
        if not value > 0:
            raise InputError(f"the network's {name} must be above 0; got {value}")
        if name in ("layers", "steps", "rounds", "heads") and value > MOST_REPEATS:
            raise InputError(f"the network's {name} must be at most {MOST_REPEATS:,}; got {value}")


class SharedScorer(nn.Module):
    """A small MLP that scores every bin with the same weights, and so needs few labels.

    It takes hyperedges × bins × evidence and hyperedges × context, and gives hyperedges × bins.
    """

    def __init__(self, evidence: int, context: int, hidden: int = 16) -> None:
        super().__init__()
        self.evidence = nn.Linear(evidence, hidden, bias=False)
        self.context = nn.Linear(context, hidden)
        self.score = nn.Linear(hidden, 1, bias=False)

    def forward(self, by_bin: Tensor, context: Tensor) -> Tensor:
        hidden = self.evidence(by_bin).add_(self.context(context)[:, None]).relu_()
        return self.score(hidden)[:, :, 0]
