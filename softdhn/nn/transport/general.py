"""Entropic transport under any cost: Sinkhorn's iteration, finished by Newton's method.

All histograms share one kernel, so an iteration is two matrix products, or F² work a histogram. It
stalls when ε is small against the cost, so ε is lowered in stages, and each iteration overshoots.
A Newton step is F³ work, but a few are enough. So a histogram iterates until it has converged, or
until that has cost as much as those steps would. Where the kernel would underflow, Newton's method
takes over the stages too.

Here the potentials f and g are divided by ε.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.nn.functional import pad

from softdhn.nn.transport.base import SMALLEST_MASS, Potentials
from softdhn.nn.transport.kernel import WIDEST_KERNEL, Kernel, columns
from softdhn.nn.transport.newton import NewtonState, newton_start, newton_step

TOLERANCE = 1e-8  # on the 1-norm of a marginal's error

# These were tuned on the costs of benchmarks/loss_speed.py.
FIRST_RANGE = 40.0  # cost / ε in the first stage
SINKHORN_RATIO = 3.0  # between one stage's ε and the next
NEWTON_RATIO = 4.0
ITERATIONS_PER_LOOK = 10  # at the errors, which makes the host wait for a GPU
STAGE_LOOKS = 2  # before ε is lowered further
HALF_OVERSHOOT_AT = 1.5  # looks; from 0 the overshoot rises towards 1
USUAL_NEWTON_STEPS = 5
SHARP = 2.0  # curvature / ε, from which the staircase is the better start
STEPS_FROM_STAIRCASE = 20
TIE = 1e-6  # of the mass on the lighter side of a cut


class Hardware(NamedTuple):
    """What the work costs on a kind of device, in microseconds. Only the ratios matter."""

    plan_entries: int  # how many to hold at once
    least_kept: float  # converged histograms are dropped when no more than this share is left
    iteration: tuple[float, float, float]  # per call, per bin, and per pair of bins
    newton_step: tuple[float, float, float]  # per call, per pair of bins, and per triple

    def iterations_per_step(self, bins: int, histograms: int) -> float:
        """How many iterations take as long as one Newton step."""
        call, per_bin, per_pair = self.iteration
        iteration = call + histograms * bins * (per_bin + per_pair * bins)
        call, per_pair, per_triple = self.newton_step
        step = call + histograms * bins**2 * (per_pair + per_triple * bins)
        return step / iteration


CPU = Hardware(2**18, 0.9, (25, 2e-3, 7e-5), (300, 8e-3, 5e-5))
# Estimated, and not measured. They decide only how soon Newton steps begin.
GPU = Hardware(2**26, 0.5, (35, 5e-5, 1e-7), (700, 1e-4, 2e-6))


class _Iterating(NamedTuple):
    """Where each histogram stands in Sinkhorn's iteration, whose plan is diag(r) K diag(c)."""

    r: Tensor
    error: Tensor
    z: Tensor
    y: Tensor
    c: Tensor
    looks: Tensor


State = TypeVar("State", _Iterating, NewtonState)


class GeneralSolver:
    """For any cost, which must be on the device of the histograms.

    Args:
        max_iterations: The most Newton steps in one stage of ε.
    """

    def __init__(self, cost: Tensor, epsilon: float, max_iterations: int) -> None:
        self.epsilon = epsilon
        self.max_iterations = max_iterations
        self.hardware = CPU if cost.is_cpu else GPU
        self.least_cost = cost.amin((0, 1))
        self.cost = cost - self.least_cost
        self.plans_at_once = max(1, self.hardware.plan_entries // cost.shape[:2].numel())
        self.is_convex = False
        if cost.ndim == 2 and min(cost.shape) > 1:
            # The least that it costs for two neighbouring moves to cross.
            curvature = -cost.diff(dim=0).diff(dim=1).max().item()
            self.is_convex = curvature >= SHARP * epsilon

        largest = self.cost.max().item()
        last_shared = max(epsilon, largest / WIDEST_KERNEL)
        self.sinkhorn_stages = _stages(largest / FIRST_RANGE, last_shared, SINKHORN_RATIO)
        self.newton_stages = _stages(last_shared, epsilon, NEWTON_RATIO)
        self.kernels = {}
        for stage in {*self.sinkhorn_stages, *self.newton_stages}:
            log = -self.cost / stage
            self.kernels[stage] = Kernel(log, log.exp() if stage >= last_shared else None)

    def __call__(self, z: Tensor, y: Tensor) -> Potentials:
        kernel = self.kernels[self.epsilon]
        # With no shared kernel, even a sum over it holds each histogram's whole plan.
        if kernel.is_shared and kernel.values is None and z.shape[1] > self.plans_at_once:
            pieces = map(self, z.split(self.plans_at_once, 1), y.split(self.plans_at_once, 1))
            sources, targets, flags = zip(*pieces, strict=True)
            return Potentials(torch.cat(sources, 1), torch.cat(targets, 1), all(flags))
        solve = self._from_staircase if self.is_convex else self._in_stages
        f, error = solve(z.contiguous(), y.contiguous())
        g = y.log() - kernel.log_column_sums(f)
        converged = not (error > TOLERANCE).any()
        return Potentials(self.epsilon * f, self.epsilon * g + self.least_cost, converged)

    def _from_staircase(self, z: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """Like `_in_stages`, which takes the histograms that this start does not suit."""
        f, is_tied = _staircase(z, y, rises=self.cost.diff(dim=0) / self.epsilon)
        error = is_tied.to(f.dtype)
        steps = min(self.max_iterations, STEPS_FROM_STAIRCASE)
        untied = (~is_tied).nonzero()[:, 0]
        if len(untied):
            newton = partial(self._newton, kernel=self.kernels[self.epsilon], most_steps=steps)
            f[:, untied], error[untied] = newton(*columns(untied, f, z, y))
        left = (error > TOLERANCE).nonzero()[:, 0]
        if len(left):
            f[:, left], error[left] = self._in_stages(*columns(left, z, y))
        return f, error

    def _in_stages(self, z: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """f, and each histogram's marginal error."""
        # This is f where z = y and no mass moves, whatever ε is. Only the rest grows as ε falls.
        at_rest = z.log() / 2
        f = at_rest
        last = self.sinkhorn_stages[0]
        for stage in self.sinkhorn_stages:
            f, error = self._sinkhorn(at_rest.lerp(f, last / stage), z, y, stage)
            last = stage
        if last > self.epsilon:
            for stage in self.newton_stages:
                start = at_rest.lerp(f, last / stage)
                f, error = self._newton(start, z, y, self.kernels[stage], self.max_iterations)
                last = stage
            return f, error
        left = (error > TOLERANCE).nonzero()[:, 0]
        if len(left):
            kernel = self.kernels[self.epsilon].of(left)
            newton = partial(self._newton, kernel=kernel, most_steps=self.max_iterations)
            f[:, left], error[left] = newton(*columns(left, f, z, y))
        return f, error

    def _sinkhorn(self, f: Tensor, z: Tensor, y: Tensor, stage: float) -> tuple[Tensor, Tensor]:
        """Iterates from f at that ε. Returns the new f and the marginal errors."""
        kernel = self.kernels[stage]

        def advance(state: _Iterating, kernel: Kernel) -> _Iterating:
            r, _, z, y, c, looks = state
            r, error, c, looks = _relaxed_iterations(r, c, z, y, looks, kernel=kernel)
            return _Iterating(r, error, z, y, c, looks)

        def most_looks(histograms: int) -> float:
            if stage > self.epsilon:
                return STAGE_LOOKS
            steps = min(USUAL_NEWTON_STEPS, self.max_iterations)
            iterations = steps * self.hardware.iterations_per_step(len(z), histograms)
            return iterations / ITERATIONS_PER_LOOK

        r, error, c, looks = _plain_iterations(f, z, y, kernel=kernel)
        r, error = self._converge(_Iterating(r, error, z, y, c, looks), kernel, advance, most_looks)
        return r.log(), error

    def _newton(
        self, f: Tensor, z: Tensor, y: Tensor, kernel: Kernel, most_steps: int
    ) -> tuple[Tensor, Tensor]:
        """Steps from f at that ε. Returns the new f and the marginal errors."""
        advance = partial(newton_step, plans_at_once=self.plans_at_once)
        return self._converge(newton_start(f, z, y, kernel), kernel, advance, lambda _: most_steps)

    def _converge(
        self,
        state: State,
        kernel: Kernel,
        advance: Callable[[State, Kernel], State],
        most_rounds: Callable[[int], float],
    ) -> tuple[Tensor, Tensor]:
        """Advances the histograms that have not converged. Returns the state's first two fields.

        Args:
            most_rounds: When to give up, given how many histograms are left.
        """
        solution, errors = state[:2]
        active = None  # the columns that `state` holds, once it lacks some
        rounds = 0
        while True:
            left = (state.error > TOLERANCE).nonzero()[:, 0]
            is_over = not len(left) or rounds >= most_rounds(len(left))
            if is_over or len(left) <= self.hardware.least_kept * len(state.error):
                if active is None:
                    solution, errors = state[:2]
                else:
                    solution.index_copy_(1, active, state[0])
                    errors.index_copy_(0, active, state.error)
                if is_over:
                    return solution, errors
                active = left if active is None else active[left]
                state = type(state)(*columns(left, *state))
                kernel = kernel.of(left)
            state = advance(state, kernel)
            rounds += 1


def _plain_iterations(f: Tensor, z: Tensor, y: Tensor, *, kernel: Kernel) -> tuple[Tensor, ...]:
    """The first `ITERATIONS_PER_LOOK`. Returns r, the marginal error, c and the count of looks."""
    r = (f - f.amax(0)).exp_()
    for _ in range(ITERATIONS_PER_LOOK):
        c = y / kernel.column_sums(r)
        r = z / kernel.row_sums(c)
    return r, _marginal_error(r, z, y, kernel), c, torch.ones_like(z[0])


def _relaxed_iterations(
    r: Tensor, c: Tensor, z: Tensor, y: Tensor, looks: Tensor, *, kernel: Kernel
) -> tuple[Tensor, ...]:
    """Another `ITERATIONS_PER_LOOK`, in which each update goes past its optimum.

    This is successive over-relaxation, which needs about the square root of the plain number of
    iterations. The histograms that are left after many looks are the slow ones, so the overshoot
    rises with their count.
    """
    overshoot = looks / (looks + HALF_OVERSHOOT_AT)

    def relaxed(old: Tensor, best: Tensor) -> Tensor:
        """best + overshoot · (best − old), bounded so that the dual objective always rises."""
        return best.addcmul(overshoot, old, value=-1).relu_().addcmul_(overshoot, best)

    for _ in range(ITERATIONS_PER_LOOK):
        c = relaxed(c, y / kernel.column_sums(r))
        r = relaxed(r, z / kernel.row_sums(c))
    return r, _marginal_error(r, z, y, kernel), c, looks + 1


def _marginal_error(r: Tensor, z: Tensor, y: Tensor, kernel: Kernel) -> Tensor:
    c = y / kernel.column_sums(r)
    return kernel.row_sums(c).mul_(r).sub_(z).abs_().sum(0)


def _staircase(z: Tensor, y: Tensor, *, rises: Tensor) -> tuple[Tensor, Tensor]:
    """A start for costs that are strictly convex in the distance along a line, such as its square.

    Exact transport then matches the two histograms in order. Its plan is a staircase, and with ε
    small against the cost's curvature the entropic plan is all but the same. Along the staircase,
    fᵢ + gⱼ = Cᵢⱼ / ε + log πᵢⱼ gives f. It breaks where z and y have the same mass on one side of
    a cut between bins, which leaves f open there.

    Args:
        rises: (Cᵢ₊₁ⱼ − Cᵢⱼ) / ε.

    Returns:
        f, and whether each histogram has such a tie.
    """
    cuts = z.cumsum(0)[:-1]
    y_ends = y.cumsum(0)
    # The bins on either side of each cut both send mass to this one.
    inner_cuts = cuts.minimum(y_ends[-1] * (1 - 1e-15))
    shared = torch.searchsorted(y_ends.T.contiguous(), inner_cuts.T.contiguous(), right=True).T
    shared = shared.clamp(max=len(y) - 1)  # for a column of NaN
    below = cuts - (y_ends - y).gather(0, shared)
    above = y_ends.gather(0, shared) - cuts
    from_lower = below.minimum(z[:-1]).clamp_(min=SMALLEST_MASS)
    from_upper = above.minimum(z[1:]).clamp_(min=SMALLEST_MASS)
    steps = rises.gather(1, shared) + (from_upper / from_lower).log_()
    is_tied = below.minimum(above) < TIE * (cuts.minimum(1 - cuts) - 1e-9)
    return pad(steps.cumsum(0), (0, 0, 1, 0)), is_tied.any(0)


def _stages(first: float, last: float, ratio: float) -> list[float]:
    """Values of ε that fall from `first` to `last` by at most `ratio` at a time."""
    stages = [max(first, last)]
    while stages[-1] > last:
        stages.append(max(last, stages[-1] / ratio))
    return stages
