"""The report's charts, as SVG."""

import base64
import io
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from softdhn.nn.metrics import metric_class
from softdhn.training.report.findings import Findings

MODEL, PRIOR = "#2563a8", "#9aa3ad"


def charts(findings: Findings) -> dict[str, str]:
    """Data URIs by name. A method that is not trained has no curves."""
    drawn = {}
    if findings.part:
        drawn = {"degree": _by_degree(findings), "calibration": _calibration(findings)}
    curves = pd.DataFrame(findings.curves, index=range(1, len(findings.curves) + 1))
    if "train/loss" in curves:
        drawn["loss"] = _curve(curves["train/loss"], "training loss").figure
    if (validation := f"val/{findings.problem.monitor}") in curves:
        axes = _curve(curves[validation].dropna(), f"validation {metric_class(validation).label}")
        prior = findings.metrics[f"val/prior/{findings.problem.monitor}"]
        axes.axhline(prior, color=PRIOR, label=findings.problem.baseline_name)
        kept = findings.metrics["best_epoch"], findings.metrics[validation]
        axes.plot(*kept, "o", color=MODEL, label="epoch kept")
        axes.legend(frameon=False)
        drawn["validation"] = axes.figure
    return {name: _data_uri(figure) for name, figure in drawn.items()}


def _axes(x: str, y: str) -> Any:
    # Fixed margins: finding them would take longer than all the drawing.
    axes = Figure(figsize=(4.8, 3.2)).add_axes((0.15, 0.2, 0.82, 0.76), xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.locator_params(nbins=5)
    return axes


def _curve(values: pd.Series, name: str) -> Any:
    axes = _axes("epoch", name)
    axes.plot(values.index, values, color=MODEL)
    return axes


def _by_degree(findings: Findings) -> Figure:
    table = findings.by_degree()
    row, counted = findings.problem.compared
    axes = _axes(f"{counted} of the {row} (size of the group)", metric_class(findings.error).label)
    places = np.arange(len(table))
    axes.bar(places - 0.2, table["error"], 0.4, color=MODEL, label=findings.problem.method_name)
    axes.bar(places + 0.2, table["prior"], 0.4, color=PRIOR, label=findings.problem.baseline_name)
    names = [f"{degrees}\n({count:,})" for degrees, count in table["vertices"].items()]
    axes.set_xticks(places, names, fontsize=min(9, 60 / len(table)))
    axes.margins(y=0.2)
    axes.legend(frameon=False, ncols=2, loc="upper center")
    return axes.figure


def _calibration(findings: Findings) -> Figure:
    table = findings.calibration()
    axes = _axes("predicted share", "mean true share")
    axes.plot([0, 1], [0, 1], color=PRIOR, linestyle=":")
    axes.plot(table["predicted"], table["true"], color=MODEL, linewidth=1)
    sizes = 8 + 120 * np.sqrt(table["count"] / table["count"].max())
    axes.scatter(table["predicted"], table["true"], sizes, color=MODEL)
    return axes.figure


def _data_uri(figure: Figure) -> str:
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "softdhn"}):  # the same run gives the same file
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
