"""The loss, forward and backward, beside POT, GeomLoss, OTT-JAX and the textbook loop.

The first table runs each peer for 100 iterations. The second gives each its fastest mode and fewest
iterations with a gradient error under 1e-4. Errors are on the first rows, against POT's stabilised
solver run to convergence in float64. That favours the peers, which need more iterations for the
slowest of many rows. So both tables also give a figure for many rows, against our own float64.

On a CPU, a peer would take minutes on the largest cases. There it is timed on the first rows, and
that time, marked ~, is scaled to them all.
"""

import argparse
import os
import statistics
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # JAX shares the GPU with PyTorch

import geomloss.ot
import jax
import joblib
import numpy as np
import ot
import torch
from ott.geometry.geometry import Geometry
from ott.problems.linear.linear_problem import LinearProblem
from ott.solvers.linear.sinkhorn import Sinkhorn
from scipy.special import logsumexp, softmax
from timing import seconds
from torch import Tensor

from softdhn import SinkhornLoss, ordinal_cost, uniform_cost

ITERATIONS = 100
ACCURATE = 1e-4
LARGE = 2e6  # rows × bins²: on a CPU, the most for a peer that holds a matrix for each row
OWN_ROWS = 5000  # and its most rows
LARGE_SHARED = 2e5  # rows × bins, for one that shares the kernel
MANY_ROWS = 50_000  # over the bins
TRIED_ITERATIONS = [10, 20, 30, 50, 100, 200, 300, 500, 1000, 2000, 3000, 5000, 10_000]
# The largest cost / ε at which each dtype holds the kernel, so that it needs no logarithms.
KERNEL_RANGE = {torch.float32: 70, torch.float64: 650}


class Mode(NamedTuple):
    """One way to run a peer, on the first `rows`."""

    rows: int
    # From the number of iterations to a function that returns the gradient to the logits.
    with_iterations: Callable[[int], Callable[[], object]]


def cosine_cost(bins: int) -> Tensor:
    points = np.random.RandomState(0).randn(bins, 16)
    return torch.from_numpy(ot.dist(points, points, "cosine")).clamp(min=0)


def random_cost(largest: float, bins: int) -> Tensor:
    return largest * torch.from_numpy(np.random.RandomState(0).rand(bins, bins))


COSTS = {
    "uniform": partial(uniform_cost, eta=19),
    "ordinal": lambda bins: ordinal_cost(range(bins)),
    "squared ordinal": lambda bins: ordinal_cost(range(bins)) ** 2,
    "random, 0 to 4": partial(random_cost, 4),
    "random, 0 to 20": partial(random_cost, 20),
    "cosine": cosine_cost,
}


class Case(NamedTuple):
    name: str
    rows: int
    bins: int
    epsilon: float = 0.1

    def cost(self) -> Tensor:
        return COSTS[self.name](self.bins)

    @property
    def checked_rows(self) -> int:
        return 32 if self.bins <= 100 else 4

    def has_kernel(self, dtype: torch.dtype) -> bool:
        return bool(self.cost().max() / self.epsilon < KERNEL_RANGE[dtype])

    def logits_and_targets(self, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """In float32. The first rows are the same, however many there are."""
        draws = np.random.RandomState(0).randn(rows, 2, self.bins).astype(np.float32)
        return draws[:, 0].copy(), softmax(2 * draws[:, 1], axis=1)


CASES = [
    *(Case(name, rows, 7) for name in ("uniform", "ordinal") for rows in (140, 5000, 10**6)),
    Case("uniform", 5000, 7, epsilon=1),
    Case("ordinal", 5000, 7, epsilon=1),
    Case("squared ordinal", 140, 7),
    Case("squared ordinal", 5000, 7),
    *(Case("random, 0 to 4", 2000, 25, epsilon) for epsilon in (0.02, 0.1, 1)),
    Case("random, 0 to 4", 50_000, 25),
    Case("random, 0 to 20", 2000, 25, epsilon=0.02),
    *(Case("cosine", 1000, 100, epsilon) for epsilon in (0.02, 0.1)),
    Case("cosine", 300, 300),
    *(Case("cosine", 100, 1000, epsilon) for epsilon in (0.02, 0.1)),
]


class Truth(NamedTuple):
    gradients: np.ndarray  # of the first rows
    iterations: int | None  # that plain Sinkhorn needs to be accurate on them
    many_gradients: np.ndarray
    iterations_for_many: str


def find_truth(case: Case) -> Truth:
    cost = case.cost()
    logits, y = case.logits_and_targets(min(case.rows, MANY_ROWS // case.bins))
    inputs = torch.from_numpy(logits).double(), torch.from_numpy(y).double()
    many = torch_step(SinkhornLoss(cost, case.epsilon, "none"), *inputs).numpy()

    z = softmax(logits.astype(float), axis=1)
    y = y / y.sum(1, keepdims=True, dtype=float)
    first = z[: case.checked_rows], y[: case.checked_rows]
    converged = map(partial(converged_potential, cost.numpy(), case.epsilon), *first)
    gradients = to_logits(first[0], np.array([*converged]))
    iterations = plain_iterations(case, *first, gradients)
    if not case.has_kernel(torch.float64):  # counting would take half an hour
        return Truth(gradients, iterations, many, "")
    return Truth(gradients, iterations, many, in_words(plain_iterations(case, z, y, many)))


def in_words(iterations: int | None) -> str:
    return f"{iterations:,}" if iterations else f"over {TRIED_ITERATIONS[-1]:,}"


def to_logits(z: np.ndarray, f: np.ndarray) -> np.ndarray:
    return z * (f - (z * f).sum(1, keepdims=True))


def plain_iterations(case: Case, z: np.ndarray, y: np.ndarray, gradients: np.ndarray) -> int | None:
    """The fewest of `TRIED_ITERATIONS` after which every row's gradient is accurate."""
    log_kernel = -case.cost().numpy() / case.epsilon
    kernel = np.exp(log_kernel)
    has_kernel = case.has_kernel(torch.float64)

    def log_sums(logs: np.ndarray, transposed: bool) -> np.ndarray:
        if has_kernel:
            return np.log(np.exp(logs) @ (kernel.T if transposed else kernel))
        return logsumexp(logs[:, :, None] + (log_kernel.T if transposed else log_kernel), axis=1)

    f = np.zeros_like(z)
    for iteration in range(1, TRIED_ITERATIONS[-1] + 1):
        f = np.log(z) - log_sums(np.log(y) - log_sums(f, False), True)
        if iteration in TRIED_ITERATIONS:
            is_left = ~(np.abs(to_logits(z, case.epsilon * f) - gradients).max(1) < ACCURATE)
            if not is_left.any():
                return iteration
            f, z, y, gradients = (each[is_left] for each in (f, z, y, gradients))
    return None


def converged_potential(cost: np.ndarray, last: float, z: np.ndarray, y: np.ndarray) -> np.ndarray:
    potentials = np.zeros(len(z)), np.zeros(len(y))
    for epsilon in last * 2.0 ** np.arange(7, -1, -1):
        error = 1e-10 if epsilon == last else 1e-7
        _, log = ot.bregman.sinkhorn_stabilized(
            z, y, cost, epsilon, 200_000, tau=1e30, stopThr=error, warmstart=potentials, log=True
        )
        potentials = log["warmstart"]
    return potentials[0]


def pot_loss(
    method: str, cost: Tensor, epsilon: float, iterations: int, logits: Tensor, y: Tensor
) -> Tensor:
    """POT's cheap mode passes no gradient to z, so it is taken from POT's own potential."""
    z = logits.softmax(1, dtype=cost.dtype)
    costs = cost.expand(len(y), -1, -1)
    result = ot.solve_batch(costs, epsilon, z.detach(), y.to(z), iterations, tol=0, method=method)
    potential = result.potentials[0] if method == "log_sinkhorn" else result.potentials[0].log()
    return result.value + epsilon * (potential * (z - z.detach())).sum(1)


def geomloss_loss(
    cost: Tensor, epsilon: float, iterations: int, logits: Tensor, y: Tensor
) -> Tensor:
    """GeomLoss measures the plan's entropy against z ⊗ y; the last term undoes that."""
    z = logits.softmax(1)
    costs = cost.expand(len(y), -1, -1)
    result = geomloss.ot.solve_batch(costs, reg=epsilon, a=z, b=y, max_iter=iterations)
    return result.value + epsilon * ((z.xlogy(z) + y.xlogy(y)).sum(1) - 1)


def textbook_loss(
    cost: Tensor, epsilon: float, iterations: int, logits: Tensor, y: Tensor
) -> Tensor:
    """One kernel for the whole batch, with the gradient taken from the potential."""
    z = logits.softmax(1, dtype=cost.dtype)
    y = y.to(z)
    kernel = (-cost / epsilon).exp()
    with torch.no_grad():
        r = torch.ones_like(z)
        for _ in range(iterations):
            c = y / (r @ kernel)
            r = z / (c @ kernel.T)
    return epsilon * ((r.log() * z + c.log() * y).sum(1) - 1)


def torch_step(loss: Callable[[Tensor, Tensor], Tensor], logits: Tensor, y: Tensor) -> Tensor:
    logits = logits.detach().requires_grad_()
    loss(logits, y).sum().backward()
    if logits.is_cuda:
        torch.cuda.synchronize()
    return logits.grad


def ott_mode(case: Case, rows: int, device: str, dtype: torch.dtype, in_logs: bool) -> Mode:
    """Compiled with `jit` and `vmap`, outside the timing. The gradient is from the potential."""
    arrays = case.cost().numpy(), *case.logits_and_targets(rows)
    kind = np.float32 if dtype == torch.float32 else np.float64
    cost, logits, y = jax.device_put([each.astype(kind) for each in arrays], jax.devices(device)[0])

    def with_iterations(count: int) -> Callable[[], object]:
        solver = Sinkhorn(lse_mode=in_logs, min_iterations=count, max_iterations=count)

        def one_row(cost: jax.Array, logits: jax.Array, y: jax.Array) -> tuple[jax.Array, ...]:
            z = jax.nn.softmax(logits)
            result = solver(LinearProblem(Geometry(cost, epsilon=case.epsilon), z, y))
            return z @ result.f + y @ result.g, z * (result.f - z @ result.f)

        compiled = jax.jit(jax.vmap(one_row, (None, 0, 0))).lower(cost, logits, y).compile()
        return lambda: jax.block_until_ready(compiled(cost, logits, y))[1]

    return Mode(rows, with_iterations)


class Result(NamedTuple):
    milliseconds: float
    error: float
    scale: float = 1  # all rows, over those that were timed

    def __str__(self) -> str:
        time = self.milliseconds * self.scale
        return f"{'~' * (self.scale > 1)}{time:,.{2 if time < 1 else int(time < 20)}f}"


def measure(
    step: Callable[[], object], truth: np.ndarray, only_if_accurate: bool = False
) -> Result:
    """The median of up to 200 calls in a quarter of a second. One of over a second is enough."""
    gradients = []
    first = seconds(lambda: gradients.append(step()))
    error = np.abs(gradients[0][: len(truth)].tolist() - truth).max()
    if only_if_accurate and not error < ACCURATE:
        return Result(np.inf, error)
    times = [first if first > 1 else seconds(step)]
    if times[0] < 0.25:
        times = [seconds(step) for _ in range(min(200, max(3, int(0.25 / times[0]))))]
    return Result(1000 * statistics.median(times), error)


def compare(case: Case, truth: Truth, device: str, longest: float) -> tuple[str, str]:
    """That case's row of each table."""
    inputs = [torch.from_numpy(each).to(device) for each in case.logits_and_targets(case.rows)]
    own_rows = shared_rows = case.rows
    if device == "cpu":
        own_rows = min(case.rows, max(case.checked_rows, int(LARGE / case.bins**2)), OWN_ROWS)
        shared_rows = min(case.rows, int(LARGE_SHARED / case.bins))

    def torch_mode(loss: Callable[..., Tensor], dtype: torch.dtype, rows: int) -> Mode:
        loss = partial(loss, case.cost().to(device, dtype), case.epsilon)
        timed = [each[:rows] for each in inputs]
        return Mode(rows, lambda count: partial(torch_step, partial(loss, count), *timed))

    def run(mode: Mode, count: int, only_if_accurate: bool = False) -> Result:
        result = measure(mode.with_iterations(count), truth.gradients, only_if_accurate)
        return result._replace(scale=case.rows / mode.rows)

    usual = {
        "POT": torch_mode(partial(pot_loss, "log_sinkhorn"), torch.float32, own_rows),
        "GeomLoss": torch_mode(geomloss_loss, torch.float32, own_rows),
        "OTT-JAX": ott_mode(case, own_rows, device, torch.float32, in_logs=True),
    }
    # Modes with no logarithms, in the narrowest dtype that holds the kernel.
    quicker = {}
    for dtype in reversed(KERNEL_RANGE):
        if case.has_kernel(dtype):
            quicker["POT"] = torch_mode(partial(pot_loss, "sinkhorn"), dtype, own_rows)
            quicker["OTT-JAX"] = ott_mode(case, shared_rows, device, dtype, in_logs=False)
            quicker["Textbook"] = torch_mode(textbook_loss, dtype, shared_rows)

    step = partial(torch_step, SinkhornLoss(case.cost(), case.epsilon, "none"), *inputs)
    many = truth.many_gradients
    error_on_many = np.abs(step()[: len(many)].cpu().numpy() - many).max()
    ours = measure(step, truth.gradients)
    at_100 = {peer: run(mode, ITERATIONS) for peer, mode in usual.items()}

    def at_equal_accuracy(peer: str) -> str:
        if peer == "GeomLoss":  # it lowers ε as it goes; the others are plain Sinkhorn
            counts = TRIED_ITERATIONS[::2]
        else:  # one that updates the other side first may need a few more
            counts = [n for n in TRIED_ITERATIONS if n >= (truth.iterations or np.inf)][:2]
        results = []
        verdict = "not reached"
        for mode in filter(None, [quicker.get(peer), usual.get(peer)]):
            for count in counts:
                is_usual = mode is usual.get(peer)
                if is_usual and at_100[peer].milliseconds * count / ITERATIONS > 1000 * longest:
                    verdict = f"not in {longest:g} s"
                    break
                results.append(run(mode, count, only_if_accurate=True))
                if results[-1].error < ACCURATE:
                    break
        accurate = [result for result in results if result.error < ACCURATE]
        best = min(accurate, key=lambda result: result.milliseconds * result.scale, default=None)
        return str(best or verdict)

    start = [case.name, f"{case.rows:,} × {case.bins:,}", f"{case.epsilon:g}", ours]
    errors = ", ".join(f"{result.error:.0e}" for result in [ours, *at_100.values()])
    first = row(*start, *at_100.values(), errors, f"{error_on_many:.0e}")
    iterations = in_words(truth.iterations), truth.iterations_for_many
    return first, row(*start, *map(at_equal_accuracy, [*usual, "Textbook"]), *iterations)


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |".replace("e-0", "e-").replace("e+00", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--largest", action="store_true", help="add them; a GPU always has them")
    parser.add_argument(
        "--longest", type=float, default=0.5, help="seconds for a call in logarithms"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")

    has_all = arguments.largest or arguments.device == "cuda"
    cases = [case for case in CASES if has_all or case.rows * case.bins**2 <= LARGE]
    truths = joblib.Parallel(-1)(map(joblib.delayed(find_truth), cases))
    if arguments.device == "cuda":
        print(torch.cuda.get_device_name())
    print(f"torch {torch.__version__}, JAX {jax.__version__}. Times are in ms.\n")
    columns = ["Cost", "Size", "ε", "softdhn", "POT", "GeomLoss", "OTT-JAX"]
    print(row(*columns, "Gradient errors", "Ours on many rows"))
    print("|---|---" + "|--:" * 5 + "|---|--:|")
    second_table = [
        row(*columns, "Textbook", "Iterations", "For many rows"),
        "|---|---" + "|--:" * 8 + "|",
    ]
    for case, truth in zip(cases, truths, strict=True):
        first, second = compare(case, truth, arguments.device, arguments.longest)
        print(first, flush=True)
        second_table.append(second)
    print("", *second_table, sep="\n")


if __name__ == "__main__":
    main()
