"""The Sinkhorn loss under one cost: which solver serves it, and the way from logits to a value."""

from typing import NamedTuple

import torch
from torch import Tensor

from softdhn.nn.losses import costs
from softdhn.nn.precision import has_exact_float32, without_autocast
from softdhn.nn.transport.base import Solver, smallest_mass
from softdhn.nn.transport.general import GeneralSolver
from softdhn.nn.transport.hardware import Hardware
from softdhn.nn.transport.kernel import WIDEST_KERNEL
from softdhn.nn.transport.ordinal import BLUNTEST, OrdinalSolver
from softdhn.nn.transport.uniform import UniformSolver
from softdhn.utils.errors import InputError

FEWEST_ROWS = 256  # in a block; with fewer, a product with the kernel waits for memory
OWN_COST_FACTOR = 2  # times as many entries of rows × F × G, where each row has its own cost
LARGE_OWN_COST = 400  # entries; from here, a batched product is quicker than a sum across the rows
MANY_BINS = 64  # from here, sums over the bins are quick without transposing the histograms


class SolverSettings(NamedTuple):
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

    def __init__(self, cost: Tensor, settings: SolverSettings) -> None:
        self.settings = settings
        self.cost = cost.detach().clone() if cost.ndim == 2 else cost.detach()
        self.has_kernel = False
        self._is_direct = False
        self._solvers: dict[torch.device, Solver] = {}
        if not cost.numel():  # there are no rows
            return
        costs.require_finite(self.cost, may_be_negative=not settings.is_fixed)
        if settings.debiased and settings.is_fixed:
            costs.require_positive_kernel(self.cost.double(), settings.epsilon)
        if cost.ndim == 2:
            solver = self._solver_for(self.cost)
            self._solvers[cost.device] = solver
            self._is_direct = not isinstance(solver, GeneralSolver)
            self.has_kernel = bool(
                cost.max() - cost.min() <= WIDEST_KERNEL[torch.float64] * settings.epsilon
            )

    def is_for(self, cost: Tensor, settings: SolverSettings) -> bool:
        """Goes by the cost's values, since an optimiser changes them in place."""
        is_alike = (cost.device, cost.dtype) == (self.cost.device, self.cost.dtype)
        return settings == self.settings and is_alike and torch.equal(cost, self.cost)

    def evaluate(self, logits: Tensor, target: Tensor, is_precise: bool) -> Evaluation:
        """`is_precise` asks for the accuracy of float64, and otherwise that of float32 will do."""
        dtype = torch.promote_types(logits.dtype, torch.float32)
        losses = logits.new_empty(len(logits), dtype=dtype)
        to_logits = logits.new_empty(logits.shape, dtype=dtype)
        potential = target.new_empty(target.shape[::-1], dtype=torch.float64).T
        converged = True
        size = self._rows_at_once(logits)
        with without_autocast(logits.device):
            for start in range(0, len(logits), size):
                rows = slice(start, start + size)
                block = self._evaluate_block(logits[rows], target[rows], rows, is_precise)
                losses[rows], to_logits[rows], potential[rows] = block[:3]
                converged &= block.converged
        return Evaluation(losses, to_logits, potential, self.has_kernel, converged)

    def _rows_at_once(self, logits: Tensor) -> int:
        hardware = Hardware.holding(logits)
        if self.cost.ndim == 3:
            return max(
                1, OWN_COST_FACTOR * hardware.iterated_entries // self.cost.shape[1:].numel()
            )
        entries = hardware.direct_entries if self._is_direct else hardware.iterated_entries
        return max(FEWEST_ROWS, entries // max(self.cost.shape))

    def _evaluate_block(
        self, logits: Tensor, target: Tensor, rows: slice, is_precise: bool
    ) -> Evaluation:
        """⟨f, z⟩ + ⟨g, y⟩ − ε. As f and g are optimal, they are its derivatives to z and y."""
        solver = self._solver_on(logits.device, rows)
        is_rough = not is_precise and solver.takes_float32 and has_exact_float32(logits.device)
        dtype = torch.float32 if is_rough else torch.float64
        floor = smallest_mass(dtype)
        if self.cost.ndim == 2 and min(self.cost.shape) >= MANY_BINS and not self._is_direct:
            z = logits.softmax(1, dtype=dtype).T
            counts = target.new_empty(target.shape, dtype=dtype).T
        else:
            z = logits.T.contiguous().softmax(0, dtype=dtype)
            counts = target.new_empty(target.T.shape, dtype=dtype)
        z.clamp_(min=floor)
        y = _shares(counts.copy_(target.T), rows.start).clamp_(min=floor)
        f, g, converged = solver(z, y, is_precise)
        torch.threshold_(z, floor, 0)  # so that an empty bin gets no gradient
        to_logits = f.mul_(z)
        mean_f = to_logits.sum(0)
        to_logits.addcmul_(z, mean_f, value=-1)  # through the softmax
        losses = y.mul_(g).sum(0).add_(mean_f).sub_(self.settings.epsilon)
        return Evaluation(losses, to_logits.T, g.T, self.has_kernel, converged)

    def _solver_on(self, device: torch.device, rows: slice) -> Solver:
        if self.cost.ndim == 3:
            return self._general_solver(self.cost[rows].to(device))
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
                return UniformSolver(stay, move, epsilon)
            if self.settings.is_fixed:
                raise InputError(
                    f"moving between bins (eta = {move:g}) must cost more than staying ({stay:g})"
                )
        is_double = cost.dtype == torch.float64
        rounding = costs.FLOAT64_ROUNDING if is_double else costs.FLOAT32_ROUNDING
        gaps = costs.ordinal_gaps(cost.double(), rounding)
        if gaps is not None and gaps.min() >= BLUNTEST * epsilon:
            return OrdinalSolver(gaps, epsilon)
        return self._general_solver(cost)

    def _general_solver(self, cost: Tensor) -> GeneralSolver:
        cost = cost.double()
        costs.require_resolvable(cost, self.settings.epsilon)
        if cost.ndim == 3:
            is_small = cost[0].numel() < LARGE_OWN_COST
            cost = cost.permute(1, 2, 0).contiguous() if is_small else cost.permute(1, 2, 0)
        return GeneralSolver(cost, self.settings.epsilon, self.settings.max_iterations)


def _shares(counts: Tensor, first_row: int) -> Tensor:
    """Divides each column by its sum. NaN passes, and shows in its row's loss."""
    totals = counts.sum(0)
    if not (counts.amin() >= 0) & (totals.amin() > 0):  # one wait for a GPU
        for row in ((counts.amin(0) < 0) | (totals == 0)).nonzero()[:1, 0].tolist():
            values = counts[:, row].tolist()
            raise InputError(f"target row {first_row + row} is not a histogram: {values}")
    return counts.div_(totals)
