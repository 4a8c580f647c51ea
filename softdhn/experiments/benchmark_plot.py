"""A benchmark as a picture: curves along one numeric axis, and otherwise a dot per entry."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.figure import Figure

from softdhn.experiments.comparison import Comparison
from softdhn.figures import literal, new_figure
from softdhn.metrics import LABELS

LOG_SCALE_ABOVE = 20  # largest / smallest value of the axis


def plot_results(
    results: pd.DataFrame, axes: Sequence[str], metrics: Mapping[str, str], comparison: Comparison
) -> Figure:
    if len(axes) == 1 and (x := pd.to_numeric(results[axes[0]], errors="coerce")).notna().all():
        return _curves(results.assign(x=x), axes[0], metrics)
    return _dots(comparison)


def _curves(results: pd.DataFrame, axis: str, metrics: Mapping[str, str]) -> Figure:
    datasets = results.groupby("dataset", sort=False)
    figure, panels = new_figure(len(datasets))
    for panel, (dataset, part) in zip(panels, datasets, strict=True):
        metric = metrics[dataset]
        for method, own in part.groupby("method", sort=False):
            scores = own.groupby("x")[metric].agg(["mean", "std"]).fillna(0)
            panel.errorbar(
                scores.index, scores["mean"], scores["std"], marker="o", label=literal(method)
            )
        values = sorted(part["x"].unique())
        if values[0] > 0 and values[-1] / values[0] > LOG_SCALE_ABOVE:
            panel.set_xscale("log")
            panel.minorticks_off()
        panel.set_xticks(values, [f"{value:g}" for value in values])
        panel.set(title=literal(dataset), xlabel=literal(axis), ylabel=f"test {LABELS[metric]}")
        panel.grid(alpha=0.3)
    panels[0].legend()
    return figure


def _dots(comparison: Comparison) -> Figure:
    rows, count = comparison.rows, len(comparison.columns)
    figure, panels = new_figure(count, 2.6 + 3.4 / count, 1.2 + 0.28 * len(rows))
    for panel, (column, entries) in zip(panels, comparison.columns.items(), strict=True):
        for row, entry in entries.items():
            colour = "C1" if entry.best or entry.tied else "C0"
            panel.errorbar(entry.mean, rows.index(row), xerr=entry.deviation, fmt="o", color=colour)
        names = [literal(row) if panel is panels[0] else "" for row in rows]
        panel.set_yticks(range(len(rows)), names)
        panel.set(title=literal(column), ylim=(len(rows) - 0.5, -0.5))
        panel.set_xlabel(f"test {LABELS[comparison.column_metrics[column]]}")
        panel.grid(alpha=0.3)
    figure.supxlabel("Orange: the best, and any tied with it.", fontsize="small")
    return figure
