"""Small layers and helpers that several networks share."""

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
    """Cuts each 64-bit random draw into four, as PyTorch's CPU generator is slow."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p and x.is_cpu):
            return super().forward(x)
        draws = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        levels = draws.view(torch.int16)[: x.numel()].view(x.shape).to(x.dtype)
        return x * levels.ge_((self.p - 0.5) * 2**16).div_(1 - self.p)


class BatchNorm(nn.BatchNorm1d):
    """One row has no variance, so it is normalised as in evaluation."""

    def forward(self, x: Tensor) -> Tensor:
        if len(x) > 1:
            return super().forward(x)
        return batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias)


def glorot(inputs: int, outputs: int) -> Tensor:
    """Twice Glorot's scale: word shares are small, and from that the logits grow too slowly."""
    return nn.init.xavier_uniform_(torch.empty(inputs, outputs), gain=2)


def sum_by(groups: Tensor, values: Tensor, count: int) -> Tensor:
    """For each of `count` groups, the sum of the rows of `values` that belong to it."""
    return values.new_zeros(count, *values.shape[1:]).index_add(0, groups, values)


def layer_widths(inputs: int, hidden: int, outputs: int, layers: int) -> list[tuple[int, int]]:
    """The input and output width of each of `layers` layers."""
    require_positive(layers=layers)
    return list(pairwise([inputs, *[hidden] * (layers - 1), outputs]))


def require_positive(**options: float) -> None:
    for name, value in options.items():
        if not value > 0:
            raise InputError(f"the network's {name} must be above 0; got {value}")
        if name in ("layers", "steps", "rounds", "heads") and value > MOST_REPEATS:
            raise InputError(f"the network's {name} must be at most {MOST_REPEATS:,}; got {value}")


class SharedScorer(nn.Module):
    """From hyperedges × bins × evidence, and the hyperedges' context, to hyperedges × bins."""

    def __init__(self, evidence: int, context: int, hidden: int = 16) -> None:
        super().__init__()
        self.evidence = nn.Linear(evidence, hidden, bias=False)
        self.context = nn.Linear(context, hidden)
        self.score = nn.Linear(hidden, 1, bias=False)

    def forward(self, by_bin: Tensor, context: Tensor) -> Tensor:
        hidden = self.evidence(by_bin).add_(self.context(context)[:, None]).relu_()
        return self.score(hidden)[:, :, 0]
