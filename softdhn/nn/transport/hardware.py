"""What the solvers' work costs on a CPU and on a GPU, and how much to take at once."""

import math
from typing import NamedTuple

from torch import Tensor

USUAL_NEWTON_STEPS = 4  # from where the iterations leave a histogram
LOOK_SPACING = 1.5  # tuned on the costs of benchmarks/loss_speed.py


class Hardware(NamedTuple):
    """A kind of device. Times are in microseconds, and only their ratios matter."""

    direct_entries: int  # rows × bins that a direct solver takes together
    iterated_entries: int  # and the general one, which pays for each block's slowest histogram
    plan_entries: int  # of the plans that are held at once
    least_kept: float  # converged histograms are dropped when no more than this share is left
    iteration: tuple[float, float, float]  # per call, per bin, and per entry of a shared kernel
    own_kernel: float  # an iteration, per entry of a histogram's own kernel
    look: tuple[float, float]  # at the errors, with dropping: per call and per bin
    newton_step: tuple[float, float, float]  # per call, per entry, and per entry and bin

    @staticmethod
    def holding(values: Tensor) -> "Hardware":
        return CPU if values.is_cpu else GPU

    def plans_at_once(self, cost: Tensor) -> int:
        """For a cost of F × G or F × G × batch, as in the methods below."""
        return max(1, self.plan_entries // cost.shape[:2].numel())

    def iterations_for_newton(self, cost: Tensor, histograms: int, most_steps: int) -> float:
        """How many iterations take as long as Newton's method would."""
        bins, target_bins = cost.shape[:2]
        call, per_entry, per_triple = self.newton_step
        step = call + histograms * bins * target_bins * (per_entry + per_triple * bins)
        return min(USUAL_NEWTON_STEPS, most_steps) * step / self._iteration(cost, histograms)

    def iterations_to_next_look(self, cost: Tensor, histograms: int, done: int) -> int:
        """It balances the cost of looking at the errors against that of going on too long."""
        call, per_bin = self.look
        look = call + histograms * per_bin * cost.shape[1]
        return math.ceil(math.sqrt(LOOK_SPACING * done * look / self._iteration(cost, histograms)))

    def _iteration(self, cost: Tensor, histograms: int) -> float:
        bins, target_bins = cost.shape[:2]
        call, per_bin, per_entry = self.iteration
        if cost.ndim == 3:
            per_entry = self.own_kernel
        return call + histograms * target_bins * (per_bin + per_entry * bins)


# Measured on an EPYC. The blocks fit its caches.
CPU = Hardware(
    direct_entries=2**16,
    iterated_entries=2**18,
    plan_entries=2**17,
    least_kept=0.6,
    iteration=(15, 1.2e-3, 9e-5),
    own_kernel=1e-3,
    look=(40, 2e-3),
    newton_step=(250, 5e-3, 6e-5),
)
# The times are estimated, and not measured. The blocks take a gigabyte or two.
GPU = Hardware(
    direct_entries=2**23,
    iterated_entries=2**23,
    plan_entries=2**26,
    least_kept=0.5,
    iteration=(50, 5e-5, 1e-7),
    own_kernel=2e-5,
    look=(150, 1e-4),
    newton_step=(700, 1e-4, 2e-6),
)
