"""The bound and the measured gap, for each number of labels."""

import math
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd
import pydantic
from matplotlib.figure import Figure

from softdhn.data.dataset import Dataset
from softdhn.data.splits import require_labels
from softdhn.experiments.bound.filters import Filter, FilterName
from softdhn.experiments.bound.formulas import Stability, hoeffding
from softdhn.experiments.bound.one_layer import Samples, Update
from softdhn.utils.errors import InputError
from softdhn.utils.figures import escape_math, new_figure
from softdhn.utils.process import require_memory

MOST_HELD_OUT = 2000
USUAL_LABELS = (10, 30, 100, 300, 1000)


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


def study(dataset: Dataset, settings: BoundSettings) -> BoundStudy:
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

    chosen = Filter.of(settings.filter, dataset)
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
    test, pool, repeats = np.arange(held_out), np.arange(held_out, len(samples.rows)), []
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
    table, (figure, (gap, bound)) = findings.table, new_figure(2, width=4.8)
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
