"""The generalisation bound of the paper's appendix (section 4), beside the measured gap.

It is about the one-layer model softmax(K X Θ), trained as its proof assumes: one sample at a time,
on W₁. The bound grows exponentially with the steps, so it is computed in logs.
"""

import math
from functools import reduce
from operator import matmul
from typing import Annotated, Literal, NamedTuple

import numpy as np
import pandas as pd
import pydantic
import torch
from matplotlib.figure import Figure
from scipy.sparse import csr_array
from scipy.sparse.linalg import aslinearoperator, svds
from scipy.special import softmax

from softdhn.data.dataset import Dataset
from softdhn.data.encoders.features import learn_features
from softdhn.data.splits import require_labels
from softdhn.nn.hypergraph import operators
from softdhn.nn.hypergraph.matrix import Matrix
from softdhn.nn.networks.hgnn import smoothing
from softdhn.utils.errors import InputError
from softdhn.utils.figures import escape_math, new_figure
from softdhn.utils.process import require_memory

FilterName = Literal["gcn", "hgnn", "dhn"]

COLUMNS_AT_ONCE = 64
SOFTMAX_LIPSCHITZ = 0.5  # L_σ, in the 1-norm
Update = Literal["gradient", "modified"]
MOST_HELD_OUT = 2000
USUAL_LABELS = (10, 30, 100, 300, 1000)


class Filter(NamedTuple):
    """K as the product of `factors`, and the features that it has filtered."""

    factors: list[csr_array]
    filtered: Matrix  # K X

    @classmethod
    def from_dataset(cls, name: FilterName, dataset: Dataset) -> "Filter":
        """For GCN, R Â, which on an ordinary graph is Â. For DHN, the appendix's I Â²."""
        hypergraph = dataset.hypergraph
        _, features = learn_features(dataset, dataset.card.text_weighting)
        if name == "hgnn":
            factors = smoothing(hypergraph)
        elif name == "gcn":
            means = operators.mean_over_hyperedges(hypergraph)
            factors = [means, operators.along_links(hypergraph)]
        else:
            factors = [
                operators.sum_over_hyperedges(hypergraph),
                *[operators.along_links(hypergraph)] * 2,
            ]
        x = features.vertices if name == "hgnn" else features.hyperedges
        return cls(factors, x.premultiplied(*factors))

    def norm(self) -> float:
        """The largest singular value of K."""
        product = reduce(matmul, (aslinearoperator(each.astype(float)) for each in self.factors))
        if min(product.shape) == 1:  # too small for ARPACK
            thin = product if product.shape[1] == 1 else product.T
            return float(np.linalg.norm(thin @ np.ones(1)))
        return float(svds(product, 1, tol=1e-6, return_singular_vectors=False, rng=0)[0])

    def rows(self, vertices: np.ndarray) -> tuple[np.ndarray, float]:
        """Those rows of K X, and g_λ: the largest length of any row."""
        count, width = self.filtered.shape
        kept = []
        squares = torch.zeros(count, dtype=torch.float64)
        for columns in torch.arange(width).split(COLUMNS_AT_ONCE):
            block = self.filtered @ (torch.arange(width)[:, None] == columns).float()
            kept.append(block[vertices])
            squares += block.square().sum(1)
        return torch.cat(kept, 1).numpy(), float(squares.max().sqrt())


class Stability(NamedTuple):
    """What the paper's bound depends on, besides the number of labels m."""

    lr: float  # η
    steps: int  # T
    bins: int  # F
    diameter: float  # D, which is also B, the range of the loss
    largest_row: float  # g_λ

    def log_beta(self, labels: int) -> float:
        """Equation 24: β_m = η F L_σ g_λ² D² / 2m · Σₜ (1 + 3/2 η D L_σ g_λ²)ᵗ⁻¹."""
        growth = 1.5 * self.lr * self.diameter * SOFTMAX_LIPSCHITZ * self.largest_row**2
        if not growth:
            return -math.inf
        # The sum is ((1 + growth)ᵀ − 1) / growth, and most of the factor before it cancels.
        exponent = self.steps * math.log1p(growth)
        log_rise = exponent + math.log(-math.expm1(-exponent))
        return math.log(self.bins * self.diameter / (3 * labels)) + log_rise

    def log_bound(self, labels: int, delta: float) -> float:
        """Equation 26: 2 β_m + (4 m β_m + B) √(log(1/δ) / 2m)."""
        deviation = hoeffding(labels, delta)
        of_beta = self.log_beta(labels) + math.log(2 + 4 * labels * deviation)
        return float(np.logaddexp(of_beta, math.log(self.diameter * deviation)))


def hoeffding(samples: int, delta: float) -> float:
    """With probability 1 − δ, a mean of values in [0, 1] is at most this below its expectation."""
    return math.sqrt(math.log(1 / delta) / (2 * samples))


class Samples(NamedTuple):
    """Labelled vertices as the one-layer model sees them."""

    rows: np.ndarray  # of K X
    labels: np.ndarray
    gaps: np.ndarray  # between neighbouring bins

    def start(self) -> np.ndarray:
        """Features × bins. Not zero, from where the modified update would never move."""
        shape = self.rows.shape[1], self.labels.shape[1]
        return np.random.RandomState(0).normal(0, 0.1, shape).astype(np.float32)

    def losses(self, theta: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return self._w1(softmax(self.rows[chosen] @ theta, axis=-1), chosen)

    def trained(self, draws: np.ndarray, lr: float, update: Update) -> np.ndarray:
        """Models × features × bins. Each model takes a step per sample in its row of `draws`."""
        theta = np.stack([self.start()] * len(draws))
        for chosen in draws.T:
            rows = self.rows[chosen]
            shares = softmax((rows[:, None] @ theta)[:, 0], axis=1)
            step = lr * self.direction(shares, chosen, update)
            theta -= rows[:, :, None] * step[:, None].astype(np.float32)
        return theta

    def direction(self, shares: np.ndarray, chosen: np.ndarray, update: Update) -> np.ndarray:
        """The gradient of W₁ to the logits, or what equation 13 puts in its place."""
        if update == "modified":
            return -shares * self._w1(shares, chosen)[:, None]
        signs = np.sign((shares - self.labels[chosen]).cumsum(1)[:, :-1]) * self.gaps
        to_shares = np.pad(signs[:, ::-1].cumsum(1)[:, ::-1], [(0, 0), (0, 1)])
        return shares * (to_shares - (shares * to_shares).sum(1, keepdims=True))

    def _w1(self, shares: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return np.abs((shares - self.labels[chosen]).cumsum(-1)[..., :-1]) @ self.gaps


class BoundSettings(pydantic.BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    """The options of `softdhn bound`."""

    filter: FilterName = "dhn"
    labels: list[pydantic.PositiveInt] = []
    steps: Annotated[int, pydantic.Field(gt=0, le=10**6)] = 1000
    lr: Annotated[float, pydantic.Field(gt=0, le=10**6)] = 1.0
    delta: Annotated[float, pydantic.Field(gt=0, lt=1)] = 0.05
    repeats: Annotated[int, pydantic.Field(gt=1, le=1000)] = 10
    update: Update = "gradient"
    split: Annotated[int, pydantic.Field(ge=0, lt=2**32)] = 0


class BoundStudy(NamedTuple):
    """What was measured, and what the bound was computed from."""

    norm: float
    stability: Stability
    held_out: int
    untrained: float  # W₁ on the held-out vertices, before the first step
    table: pd.DataFrame  # a row per number of labels


def study_bound(dataset: Dataset, settings: BoundSettings) -> BoundStudy:
    """A third of the labelled vertices is held out, and the training sets come from the rest."""
    order = np.random.RandomState([settings.split]).permutation(require_labels(dataset))
    assert dataset.bins is not None
    held_out = min(MOST_HELD_OUT, len(order) // 3)
    most = len(order) - held_out - 1  # one more is the replacement
    counts = sorted(set(settings.labels)) or [count for count in USUAL_LABELS if count <= most]
    if not (held_out and counts and counts[-1] <= most):
        raise InputError(
            f"{dataset.name} has {len(order):,} labelled vertices, which after holding out "
            f"{held_out:,} allows --labels up to {max(most, 0):,}"
        )
    used = order[: held_out + settings.repeats * (counts[-1] + 1)]

    chosen = Filter.from_dataset(settings.filter, dataset)
    needed = 8 * len(used) * chosen.filtered.shape[1]
    require_memory(needed, "the bound", "Lower --labels or --repeats")
    rows, largest_row = chosen.rows(used)
    # The proof needs bins on a line, so topics are put at 0, 1, 2 and so on.
    gaps = np.diff(dataset.bins.positions or range(len(dataset.bins.names))).astype(float)
    samples = Samples(rows, dataset.labels[used], gaps)
    stability = Stability(settings.lr, settings.steps, len(gaps) + 1, gaps.sum(), largest_row)

    table = pd.DataFrame([_measured(samples, held_out, count, settings) for count in counts])
    table["holdout_bound"] = table["test_w1"] + gaps.sum() * hoeffding(held_out, settings.delta)
    table["log10_beta"] = [stability.log_beta(m) / math.log(10) for m in counts]
    table["log10_bound"] = [stability.log_bound(m, settings.delta) / math.log(10) for m in counts]
    table["vacuous"] = table["log10_bound"] >= math.log10(stability.diameter)
    untrained = samples.losses(samples.start(), np.arange(held_out))
    return BoundStudy(chosen.norm(), stability, held_out, untrained.mean(), table)


def _measured(
    samples: Samples, held_out: int, labels: int, settings: BoundSettings
) -> dict[str, float]:
    """Each repeat trains two models, on sets that differ in one sample and in the same order."""
    random = np.random.RandomState([settings.split, labels])
    test = np.arange(held_out)
    pool = np.arange(held_out, len(samples.rows))
    repeats = []
    for _ in range(settings.repeats):
        drawn = random.choice(pool, labels + 1, replace=False)
        sets = np.stack([drawn[:-1], np.r_[drawn[-1], drawn[1:-1]]])
        draws = sets[:, random.randint(labels, size=settings.steps)]
        thetas = samples.trained(draws, settings.lr, settings.update)
        losses, other_losses = samples.losses(thetas, test)
        train = samples.losses(thetas[0], sets[0]).mean()
        repeats.append([train, losses.mean(), np.abs(losses - other_losses).max() / 2])
    train, tested, changes = np.transpose(repeats)
    return {
        "labels": labels,
        "train_w1": train.mean(),
        "test_w1": tested.mean(),
        "gap": (tested - train).mean(),
        "gap_deviation": (tested - train).std(ddof=1),
        "measured_beta": changes.mean(),
    }


def plot_gap(findings: BoundStudy, title: str) -> Figure:
    table = findings.table
    figure, (gap, bound) = new_figure(2, width=4.8)
    gap.errorbar(table["labels"], table["gap"], table["gap_deviation"], marker="o", label="gap")
    gap.plot(table["labels"], table["measured_beta"], marker="s", label="β: one sample replaced")
    gap.set(title=escape_math(title), ylabel="measured W₁")
    bound.plot(table["labels"], table["log10_bound"], marker="o", label="equation 26")
    bound.axhline(math.log10(findings.stability.diameter), color="grey", label="vacuous above")
    bound.set(title="The paper's bound on the gap", ylabel="log₁₀ W₁")
    for panel in (gap, bound):
        panel.set(xscale="log", xlabel="training labels")
        panel.legend()
    return figure
