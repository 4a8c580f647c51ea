"""Entropic transport under any cost: Sinkhorn's iteration, finished by Newton's method.

An iteration is two products with the kernel, or F² work a histogram. It stalls when ε is small
against the cost, so ε is lowered in stages. A Newton step is F³ work, but a few are enough. So a
histogram iterates until it has converged, or until that has cost as much as those steps would.
Where the kernel would underflow, Newton's method takes over the stages too.

Here the potentials f and g are divided by ε.
"""

import math
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from softdhn.nn.transport.base import LARGEST_FLOAT32_EPSILON, Potentials, columns
from softdhn.nn.transport.hardware import Hardware
from softdhn.nn.transport.iteration import Iterating, first_iteration, iterate
from softdhn.nn.transport.kernel import WIDEST_KERNEL, Kernel
from softdhn.nn.transport.newton import Stepping, newton_start, newton_step
from softdhn.nn.transport.schedule import PRECISE, SKETCHY, Schedule
from softdhn.nn.transport.staircase import is_convex, staircase

NEWTON_TOLERANCE = 1e-8  # on the 1-norm of a marginal's error

# These were tuned on the costs of benchmarks/loss_speed.py, and on distances in a plane and a tree.
SHARPEST_UNSTAGED = 60.0  # the largest cost / ε that needs no stages
FIRST_SHARPNESS = 40.0  # and that of the first stage
ITERATION_RATIO = 3.0  # between one stage's ε and the next
NEWTON_RATIO = 2.0
STAGE_ITERATIONS = 20  # before ε is lowered further
ITERATIONS_BEFORE_NEWTON = 100  # in the last stage that has a kernel
FEWEST_ITERATIONS = 5  # few histograms have converged by then
FLOAT32_ITERATIONS = 60  # by then the tolerance is down to that dtype's rounding
STEPS_FROM_STAIRCASE = 20

State = TypeVar("State", Iterating, Stepping)


class _Solution(NamedTuple):
    f: Tensor
    g: Tensor
    left: Tensor  # the numbers of the histograms that have not converged

    def replaced(self, index: Tensor, part: "_Solution") -> "_Solution":
        """With `part` for the histograms at `index`. Only those of `part` count as left."""
        self.f.index_copy_(1, index, part.f.to(self.f))
        self.g.index_copy_(1, index, part.g.to(self.g))
        return self._replace(left=index[part.left])


class GeneralSolver:
    """For any cost in float64, which must be on the device of the histograms.

    Args:
        cost: F × G, or F × G × batch with one for each histogram.
        max_iterations: The most Newton steps in one stage of ε.
    """

    def __init__(self, cost: Tensor, epsilon: float, max_iterations: int) -> None:
        self.epsilon = epsilon
        self.max_iterations = max_iterations
        self.hardware = Hardware.holding(cost)
        # Newton's system has a row for each bin of z, so z is the side with fewer.
        self.is_transposed = len(cost) > cost.shape[1]
        if self.is_transposed:
            cost = cost.transpose(0, 1)
        self.is_convex = is_convex(cost, epsilon)
        self.least_cost = cost.amin((0, 1))
        log_kernel = (self.least_cost - cost).div_(epsilon)
        self.kernel = Kernel(log_kernel, sharpness=-log_kernel.amin().item())
        self.stages = [*map(self.kernel.blunted, _stages(self.kernel.sharpness))]

    @cached_property
    def takes_float32(self) -> bool:
        is_held = self.kernel.sharpness <= WIDEST_KERNEL[torch.float32]
        return is_held and self.epsilon <= LARGEST_FLOAT32_EPSILON and self._rough.suits_float32

    def __call__(self, z: Tensor, y: Tensor, is_precise: bool = True) -> Potentials:
        if self.is_transposed:
            z, y = y, z
        has_staircase = self.is_convex and z.dtype == torch.float64
        solve = self._from_staircase if has_staircase else self._in_stages
        f, g, left = solve(z, y, PRECISE if is_precise else self._rough)
        f.mul_(self.epsilon)
        torch.add(self.least_cost, g, alpha=self.epsilon, out=g)
        source, target = (g, f) if self.is_transposed else (f, g)
        return Potentials(source, target, converged=not len(left))

    @cached_property
    def _rough(self) -> Schedule:
        return Schedule.rough(self.kernel, self.epsilon)

    def _from_staircase(self, z: Tensor, y: Tensor, schedule: Schedule) -> _Solution:
        """Like `_in_stages`, which takes the histograms that this start does not suit."""
        f, is_tied = staircase(z, y, self.kernel.log)
        steps = min(self.max_iterations, STEPS_FROM_STAIRCASE)
        if is_tied.any():
            tied = is_tied.nonzero()[:, 0]
            untied = (~is_tied).nonzero()[:, 0]
            start, untied_z, untied_y = columns(untied, f, z, y)
            part = self._step(start, untied_z, untied_y, self.kernel, steps)
            solution = _Solution(f, torch.empty_like(y), tied).replaced(untied, part)
            left = torch.cat([tied, solution.left])
        else:
            solution = self._step(f, z, y, self.kernel, steps)
            left = solution.left
        if not len(left):
            return solution
        z, y = columns(left, z, y)
        return solution.replaced(left, self._in_stages(z, y, schedule))

    def _in_stages(self, z: Tensor, y: Tensor, schedule: Schedule) -> _Solution:
        # r is √z where z = y and no mass moves, whatever ε is. Only the rest grows as ε falls.
        if not self.stages:
            return self._finish(z.sqrt(), z, y, schedule)
        at_rest = z.log().div_(2)
        f = at_rest
        for kernel, following in pairwise([*self.stages, self.kernel]):
            if kernel.has_values:
                count = STAGE_ITERATIONS if following.has_values else ITERATIONS_BEFORE_NEWTON
                quickest = kernel.sketch or kernel
                state = first_iteration(_scaling(f), z, y, quickest)
                f = iterate(state, quickest, PRECISE.relaxations(1, count)).best_r.log_()
            else:
                f = self._step(f, z, y, kernel, self.max_iterations).f
            f = at_rest.lerp(f, following.sharpness / kernel.sharpness)
        if self.kernel.has_values:
            return self._finish(_scaling(f), z, y, schedule)
        return self._step(f, z, y, self.kernel, self.max_iterations)

    def _finish(self, r: Tensor, z: Tensor, y: Tensor, schedule: Schedule) -> _Solution:
        """At the last ε, from r: iterations in z's dtype, then in float64, then Newton steps."""
        kernel = self.kernel if z.dtype == torch.float64 else self.kernel.in_float32
        done = 1
        if z.dtype == torch.float64 and kernel.sketch:
            solution, done = self._iterate(r, z, y, kernel.sketch, SKETCHY, done)
            r = _scaling(solution.f)
        solution, done = self._iterate(r, z, y, kernel, schedule, done)
        if schedule is PRECISE:  # the errors say nothing of the light bins' potentials
            solution = solution._replace(g=y.log() - kernel.log_column_sums(solution.f))

        left = solution.left
        if len(left) and z.dtype == torch.float32 and done < self._affordable(len(left)):
            f, left_z, left_y = _in_float64(*columns(left, solution.f, z, y))
            part, _ = self._iterate(_scaling(f), left_z, left_y, self.kernel, schedule, done)
            solution = solution.replaced(left, part)

        left = solution.left
        if not len(left):
            return solution
        start = _in_float64(*columns(left, solution.f, z, y))
        part = self._step(*start, self.kernel.of(left), self.max_iterations)
        return solution.replaced(left, part)

    def _iterate(
        self, r: Tensor, z: Tensor, y: Tensor, kernel: Kernel, schedule: Schedule, done: int
    ) -> tuple[_Solution, int]:
        """Iterates while that pays. Also returns the number of iterations that are then `done`."""
        most = FLOAT32_ITERATIONS if z.dtype == torch.float32 else math.inf

        def advance(state: Iterating, kernel: Kernel) -> Iterating:
            nonlocal done
            since = max(done, FEWEST_ITERATIONS)
            count = since - done
            count += self.hardware.iterations_to_next_look(kernel.log, len(state.error), since)
            relaxations = schedule.relaxations(done, count)
            done += count
            return iterate(state, kernel, relaxations)

        r, c, left = self._converge(
            advance(first_iteration(r, z, y, kernel), kernel),
            kernel,
            advance,
            tolerance=lambda: schedule.tolerance(done),
            is_spent=lambda histograms: done >= min(most, self._affordable(histograms)),
        )
        # An overshoot can land on 0 itself.
        return _Solution(r.log_(), c.clamp_(min=torch.finfo(c.dtype).tiny).log_(), left), done

    def _affordable(self, histograms: int) -> float:
        return self.hardware.iterations_for_newton(self.kernel.log, histograms, self.max_iterations)

    def _step(self, f: Tensor, z: Tensor, y: Tensor, kernel: Kernel, most: int) -> _Solution:
        """At most that many Newton steps from f."""
        done = 0

        def advance(state: Stepping, kernel: Kernel) -> Stepping:
            nonlocal done
            done += 1
            return newton_step(state, kernel)

        start = newton_start(f, z, y, kernel)
        return self._converge(
            start, kernel, advance, lambda: NEWTON_TOLERANCE, lambda _: done >= most
        )

    def _converge(
        self,
        state: State,
        kernel: Kernel,
        advance: Callable[[State, Kernel], State],
        tolerance: Callable[[], float],
        is_spent: Callable[[int], bool],
    ) -> _Solution:
        """Advances the histograms whose error is above the tolerance, and drops the others.

        Args:
            is_spent: Whether to give up, given how many histograms are left.

        Returns:
            The state's first two fields for all histograms, and the numbers of those that are left.
        """
        solution = None  # until some are dropped; its `left` are those that `state` holds
        while True:
            left = (state.error > tolerance()).nonzero()[:, 0]
            is_over = not len(left) or is_spent(len(left))
            if is_over or len(left) <= self.hardware.least_kept * len(state.error):
                part = _Solution(state[0], state[1], left)
                solution = part if solution is None else solution.replaced(solution.left, part)
                if is_over:
                    return solution
                state = type(state)(*columns(left, *state))
                kernel = kernel.of(left)
            state = advance(state, kernel)


def _scaling(f: Tensor) -> Tensor:
    return (f - f.amax(0)).exp_()


def _in_float64(f: Tensor, z: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Histograms from float32 are made to sum to 1 again, or no plan would fit both."""
    z = z.double()
    y = y.double()
    return f.double(), z / z.sum(0), y / y.sum(0)


def _stages(sharpness: float) -> list[float]:
    """The largest cost / ε of each stage that comes before the last, which has `sharpness`."""
    if sharpness <= SHARPEST_UNSTAGED:
        return []
    widest = min(sharpness, WIDEST_KERNEL[torch.float64])
    iterated = _rising(FIRST_SHARPNESS, widest, ITERATION_RATIO)
    return iterated + _rising(widest, sharpness, NEWTON_RATIO)


def _rising(first: float, end: float, ratio: float) -> list[float]:
    """Values that rise evenly from `first` to just before `end`, by at most `ratio` at a time."""
    count = math.ceil(math.log(end / first, ratio))
    return [first * (end / first) ** (step / count) for step in range(count)]
