"""A benchmark as a picture: curves along one numeric axis, and otherwise a dot per entry."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from softdhn.experiments.comparison import TASK_AXIS, ResultsTable, contests, described
from softdhn.utils.figures import escape_math, new_figure

LOG_SCALE_ABOVE = 20  # largest / smallest value of the axis


def plot_results(results: pd.DataFrame, axes: Sequence[str], comparison: ResultsTable) -> Figure:
    axes = [axis for axis in axes if axis != TASK_AXIS]
    if len(axes) == 1 and (x := pd.to_numeric(results[axes[0]], errors="coerce")).notna().all():
        return _curves(results.assign(x=x), axes[0])
    return _dots(comparison)


def _curves(results: pd.DataFrame, axis: str) -> Figure:
    everything = list(contests(results))
    figure, panels = new_figure(len(everything))
    for panel, (title, metric, part, _) in zip(panels, everything, strict=True):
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
    rows, count = comparison.rows, len(comparison.columns)
    figure, panels = new_figure(count, 2.6 + 3.4 / count, 1.2 + 0.28 * len(rows))
    for panel, (title, column) in zip(panels, comparison.columns.items(), strict=True):
        for row, entry in column.entries.items():
            colour = "C1" if entry.verdict in ("best", "tied") else "C0"
            panel.errorbar(entry.mean, rows.index(row), xerr=entry.deviation, fmt="o", color=colour)
        names = [escape_math(row) if panel is panels[0] else "" for row in rows]
        panel.set_yticks(range(len(rows)), names)
        panel.set(title=escape_math(title), ylim=(len(rows) - 0.5, -0.5))
        panel.set_xlabel(described(column.metric))
        panel.grid(alpha=0.3)
    figure.supxlabel("Orange: the best, and any tied with it.", fontsize="small")
    return figure
