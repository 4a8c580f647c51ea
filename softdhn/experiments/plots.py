"""The pictures of a benchmark and of a study."""

from collections.abc import Sequence

import numpy as np
import optuna
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from optuna.study import StudyDirection
from optuna.trial import TrialState

from softdhn.experiments.comparison import TASK_AXIS, ResultsTable, contests, described
from softdhn.utils.figures import escape_math, new_figure

LOG_SCALE_ABOVE = 20  # largest / smallest value of the axis


def plot_results(results: pd.DataFrame, axes: Sequence[str], comparison: ResultsTable) -> Figure:
    """Curves along the benchmark's one numeric axis, and otherwise a dot for each entry."""
    axes = [axis for axis in axes if axis != TASK_AXIS]
    if len(axes) == 1:
        x = pd.to_numeric(results[axes[0]], errors="coerce")
        if x.notna().all():
            return _curves(results.assign(x=x), axes[0], comparison.metrics)
    return _dots(comparison)


def _curves(results: pd.DataFrame, axis: str, metrics: Sequence[str]) -> Figure:
    everything = list(contests(results, metrics))
    across = _across(len(everything), metrics)
    figure, panels = new_figure(across, rows=len(everything) // across)
    for panel, (title, _, metric, part, _) in zip(panels, everything, strict=True):
        for method, own in part.groupby("method", sort=False):
            scores = own.groupby("x")[metric].agg(["mean", "std"]).fillna(0).reset_index()
            panel.errorbar("x", "mean", "std", data=scores, marker="o", label=escape_math(method))
        values = sorted(part["x"].unique())
        if values[0] > 0 and values[-1] / values[0] > LOG_SCALE_ABOVE:
            panel.set_xscale("log")
            panel.minorticks_off()
        panel.set_xticks(values, [f"{value:g}" for value in values])
        panel.set(title=escape_math(title), xlabel=escape_math(axis), ylabel=described(metric))
        panel.grid(alpha=0.3)
    panels[0].legend()
    return figure


def _dots(comparison: ResultsTable) -> Figure:
    rows = comparison.rows
    count = len(comparison.columns)
    across = _across(count, comparison.metrics)
    size = 2.6 + 3.4 / across, 1.2 + 0.28 * len(rows)
    figure, panels = new_figure(across, *size, rows=count // across)
    for panel, (title, column) in zip(panels, comparison.columns.items(), strict=True):
        for row, entry in column.entries.items():
            colour = "C1" if entry.verdict in ("best", "reference", "tied") else "C0"
            panel.errorbar(entry.mean, rows.index(row), xerr=entry.deviation, fmt="o", color=colour)
        names = [escape_math(row) if panel in panels[::across] else "" for row in rows]
        panel.set_yticks(range(len(rows)), names)
        shown = column.group if len(comparison.metrics) > 1 else title
        panel.locator_params(axis="x", nbins=5)  # more would overlap
        panel.set(title=escape_math(shown), ylim=(len(rows) - 0.5, -0.5))
        panel.set_xlabel(described(column.metric))
        panel.grid(alpha=0.3)
    against = escape_math(comparison.reference or "the best")
    figure.supxlabel(f"Orange: {against}, and any tied with it.", fontsize="small")
    return figure


def _across(panels: int, metrics: Sequence[str]) -> int:
    """The panels in a row. With several metrics, each dataset has a row."""
    return len(metrics) if len(metrics) > 1 and panels % len(metrics) == 0 else panels


def plot_history(study: optuna.Study, metric: str) -> Figure:
    figure, (axes,) = new_figure()
    complete = study.get_trials(states=[TrialState.COMPLETE])
    numbers = [trial.number for trial in complete]
    values = np.array([trial.value for trial in complete])
    better = np.maximum if study.direction == StudyDirection.MAXIMIZE else np.minimum
    axes.step(numbers, better.accumulate(values), where="post", label="best so far")
    axes.plot(numbers, values, "o", color="C0", label="complete")
    if pruned := study.get_trials(states=[TrialState.PRUNED]):
        points = [trial.number for trial in pruned], [trial.value for trial in pruned]
        axes.plot(*points, "x", color="grey", label="pruned, on fewer redraws")
    axes.set(xlabel="trial", ylabel=f"validation {metric}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return figure


def plot_importances(importances: pd.DataFrame, metric: str) -> Figure:
    figure, (axes,) = new_figure()
    rows = importances[::-1]
    marks = np.where(rows["failed_fits"] > 0, " (a fit failed)", "")
    bars = axes.barh(rows["setting"] + marks, rows["importance"])
    axes.bar_label(bars, fmt="%.3g", padding=3)
    axes.margins(x=0.12)
    estimator, base = rows.iloc[0][["estimator", "base_trial"]]
    axes.set_title(f"{estimator.capitalize()}, around trial {base}")
    axes.set_xlabel(f"range of the validation {metric}")
    return figure
