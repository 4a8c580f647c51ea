"""The Sinkhorn loss under one cost: which solver serves it, and the way from logits to a value."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from softdhn.nn.losses import costs
from softdhn.nn.precision import without_autocast
from softdhn.nn.transport.base import SMALLEST_MASS, Solver
from softdhn.nn.transport.general import GeneralSolver
from softdhn.nn.transport.kernel import WIDEST_KERNEL
from softdhn.nn.transport.ordinal import BLUNTEST, solve_ordinal
from softdhn.nn.transport.uniform import solve_uniform
from softdhn.utils.errors import InputError

# Rows × bins that are solved together: what stays in a CPU's cache, and a GPU's gigabyte or two.
CPU_ENTRIES = 2**16
GPU_ENTRIES = 2**23
FEWEST_ROWS = 256  # with fewer, a product with the kernel waits for memory
OWN_COST_FACTOR = 8  # times as many entries of rows × F × G, where each row has its own cost


class Settings(NamedTuple):
    """All that decides the solver, but for the cost.

    Attributes:
        is_fixed: Whether the cost is a constant, which must make sense. A learned one may pass
            through any finite values.
    """

    epsilon: float
    max_iterations: int
    debiased: bool
    is_fixed: bool


class Evaluation(NamedTuple):
    """What the solvers found, with a row for each row of the logits."""

    losses: Tensor
    to_logits: Tensor  # each loss's gradient
    potential: Tensor  # g, from which those to the target and to the cost follow
    has_kernel: bool  # whether the rows share an exp(−cost / ε) that float64 can hold
    converged: bool


class Objective:
    """The loss for one F × G cost, or one of rows × F × G. A bad cost is refused here."""

    def __init__(self, cost: Tensor, settings: Settings) -> None:
        self.settings = settings
        self.cost = cost.detach().clone() if cost.ndim == 2 else cost.detach()
        self.has_kernel = False
        self._solvers: dict[torch.device, Solver] = {}
        if not cost.numel():  # there are no rows
            return
        costs.require_finite(self.cost, may_be_negative=not settings.is_fixed)
        if settings.debiased and settings.is_fixed:
            costs.require_positive_kernel(self.cost.double(), settings.epsilon)
        if cost.ndim == 2:
            self._solvers[cost.device] = self._solver_for(self.cost)
            self.has_kernel = bool(cost.max() - cost.min() <= WIDEST_KERNEL * settings.epsilon)

    def is_for(self, cost: Tensor, settings: Settings) -> bool:
        """Goes by the cost's values, since an optimiser changes them in place."""
        is_alike = (cost.device, cost.dtype) == (self.cost.device, self.cost.dtype)
        return settings == self.settings and is_alike and torch.equal(cost, self.cost)

    def evaluate(self, logits: Tensor, target: Tensor, is_precise: bool) -> Evaluation:
        """`is_precise` asks for the accuracy of float64, and otherwise that of float32 will do."""
        if not len(logits):
            return Evaluation(logits.sum(1), logits.clone(), target.double().clone(), False, True)
        size = self._rows_at_once(logits.is_cpu)
        with without_autocast(logits.device):
            if len(logits) <= size:
                return self._evaluate_block(logits, target, slice(0, size), is_precise)
            pieces = [slice(row, row + size) for row in range(0, len(logits), size)]
            blocks = [self._evaluate_block(logits[at], target[at], at, is_precise) for at in pieces]
        losses, to_logits, potential, _, flags = zip(*blocks, strict=True)
        joined = torch.cat(losses), torch.cat(to_logits), torch.cat(potential)
        return Evaluation(*joined, self.has_kernel, all(flags))

    def _rows_at_once(self, is_cpu: bool) -> int:
        entries = CPU_ENTRIES if is_cpu else GPU_ENTRIES
        if self.cost.ndim == 2:
            return max(FEWEST_ROWS, entries // max(self.cost.shape))
        return max(1, OWN_COST_FACTOR * entries // self.cost[0].numel())

    def _evaluate_block(
        self, logits: Tensor, target: Tensor, rows: slice, is_precise: bool
    ) -> Evaluation:
        """⟨f, z⟩ + ⟨g, y⟩ − ε. As f and g are optimal, they are its derivatives to z and y."""
        solver = self._solver_on(logits.device, rows)
        dtype = torch.float64
        z = logits.T.contiguous().softmax(0, dtype=dtype).clamp_(min=SMALLEST_MASS)
        y = _shares(target, rows.start, dtype).clamp_(min=SMALLEST_MASS)
        f, g, converged = solver(z, y)
        torch.threshold_(z, SMALLEST_MASS, 0)  # so that an empty bin gets no gradient
        to_logits = f.mul_(z)
        mean_f = to_logits.sum(0)
        to_logits.addcmul_(z, mean_f, value=-1)  # through the softmax
        losses = y.mul_(g).sum(0).add_(mean_f).sub_(self.settings.epsilon)
        return Evaluation(losses, to_logits.T, g.T, self.has_kernel, converged)

    def _solver_on(self, device: torch.device, rows: slice) -> Solver:
        if self.cost.ndim == 3:
            return self._general_solver(self.cost[rows].to(device).permute(1, 2, 0))
        if device not in self._solvers:
            self._solvers[device] = self._solver_for(self.cost.to(device))
        return self._solvers[device]

    def _solver_for(self, cost: Tensor) -> Solver:
        """The quickest solver that serves this form of cost."""
        if not 1 < len(cost) == cost.shape[1]:
            return self._general_solver(cost)
        epsilon = self.settings.epsilon
        if levels := costs.uniform_levels(cost):
            stay, move = levels
            if move > stay:
                return partial(solve_uniform, stay=stay, move=move, epsilon=epsilon)
            if self.settings.is_fixed:
                raise InputError(
                    f"moving between bins (eta = {move:g}) must cost more than staying ({stay:g})"
                )
        is_double = cost.dtype == torch.float64
        rounding = costs.FLOAT64_ROUNDING if is_double else costs.FLOAT32_ROUNDING
        gaps = costs.ordinal_gaps(cost.double(), rounding)
        if gaps is not None and gaps.min() >= BLUNTEST * epsilon:
            return partial(solve_ordinal, gaps=gaps, epsilon=epsilon)
        return self._general_solver(cost)

    def _general_solver(self, cost: Tensor) -> GeneralSolver:
        cost = cost.to(torch.float64, memory_format=torch.contiguous_format)
        costs.require_resolvable(
            cost.movedim(-1, 0) if cost.ndim == 3 else cost, self.settings.epsilon
        )
        return GeneralSolver(cost, self.settings.epsilon, self.settings.max_iterations)


def _shares(target: Tensor, first_row: int, dtype: torch.dtype) -> Tensor:
    """Each target as a column that sums to 1. NaN passes, and shows in its row's loss."""
    counts = target.new_empty(target.T.shape, dtype=dtype).copy_(target.T)
    totals = counts.sum(0)
    if not (counts.amin() >= 0 and totals.amin() > 0):
        for row in ((counts.amin(0) < 0) | (totals == 0)).nonzero()[:1, 0].tolist():
            values = target[row].tolist()
            raise InputError(f"target row {first_row + row} is not a histogram: {values}")
    return counts.div_(totals)
