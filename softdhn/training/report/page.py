"""Writing report.html with its charts. It needs no other file and no network."""

import base64
import io
import math
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from softdhn.data.dataset import statistics
from softdhn.nn.metrics import metric_class
from softdhn.training.report.findings import Findings
from softdhn.training.report.terms import glossary, guessing_meaning, metric_meaning
from softdhn.utils.files import write_text
from softdhn.utils.yaml_files import dump_yaml

MODEL_COLOUR = "#2563a8"
BASELINE_COLOUR = "#9aa3ad"
LEAST_GAP = 0.0005  # between two errors, as a share; a smaller one would be shown as 0.0%
_PART_NAMES = {"test": "test", "val": "validation", "train": "training"}
_LOADER = jinja2.FileSystemLoader(Path(__file__).parent)
_PAGES = jinja2.Environment(loader=_LOADER, autoescape=True, undefined=jinja2.StrictUndefined)


class Score(NamedTuple):
    """The model's and guessing's values of the metric `name`."""

    name: str
    own: float
    guessing: float

    @property
    def label(self) -> str:
        return metric_class(self.name).label

    @property
    def meaning(self) -> str:
        return metric_meaning(self.name)

    @property
    def is_worse(self) -> bool:
        is_higher = self.own > self.guessing
        is_tied = math.isclose(self.own, self.guessing, rel_tol=LEAST_GAP)
        return not is_tied and is_higher != metric_class(self.name).higher_is_better


def write_report(folder: Path, findings: Findings) -> None:
    scored = "cross_validated" if findings.part == "train" else findings.part
    prefix = f"{scored}/prior/"
    names = [key.removeprefix(prefix) for key in findings.metrics if key.startswith(prefix)]
    scores = [
        Score(name, findings.metrics[f"{scored}/{name}"], findings.metrics[prefix + name])
        for name in names
        if name != "top_bin_accuracy"  # it is also there as `accuracy`
    ]
    error = findings.metrics.get(f"{scored}/{findings.error}", np.nan)
    prior_error = findings.metrics.get(prefix + findings.error, np.nan)
    page = _PAGES.get_template("page.html").render(
        findings=findings,
        problem=findings.problem,
        config=dump_yaml(findings.problem.settings.as_config()),
        part=findings.part and _PART_NAMES[findings.part],
        metric=metric_class(findings.error).label,
        error=error,
        prior_error=prior_error,
        verdict=findings.part and verdict(error, prior_error, findings.is_gap_clear()),
        guessing=guessing_meaning(findings.problem),
        glossary=glossary(findings.problem),
        scores=scores,
        charts=charts(findings),
        statistics=statistics(findings.problem.dataset),
    )
    write_text(folder / "report.html", page)


def verdict(error: float, guessing_error: float, is_clear: bool) -> str:
    """How a model compares with guessing. `is_clear` says that the gap is more than chance."""
    if math.isclose(error, guessing_error, rel_tol=LEAST_GAP, abs_tol=1e-9):
        return "This model does no better than guessing: their errors are the same."
    is_better = error < guessing_error
    gap = abs(error / guessing_error - 1) if guessing_error else math.inf
    size = f"{gap:.0%}" if 0.1 <= gap < 0.99 else f"{gap:.1%}"
    if is_better:
        comparison = f"its error is {size} lower"
    elif gap < 1:
        comparison = f"its error is {size} higher"
    else:
        comparison = "its error is at least twice as large"
    if not is_clear:
        return f"This model is not clearly better than guessing: {comparison}, which may be chance."
    return f"This model {'beats' if is_better else 'does worse than'} guessing: {comparison}."


def charts(findings: Findings) -> dict[str, str]:
    """Data URIs by name. A method that is not trained has no curves."""
    drawn = {}
    if findings.part:
        drawn = {"degree": _by_degree(findings), "calibration": _calibration(findings)}
    curves = pd.DataFrame(findings.curves, index=range(1, len(findings.curves) + 1))
    if "train/loss" in curves:
        drawn["loss"] = _curve(curves["train/loss"], "training loss").figure
    validation = f"val/{findings.problem.monitor}"
    if validation in curves:
        axes = _curve(curves[validation].dropna(), f"validation {metric_class(validation).label}")
        prior = findings.metrics[f"val/prior/{findings.problem.monitor}"]
        axes.axhline(prior, color=BASELINE_COLOUR, label="guessing")
        kept = findings.metrics["best_epoch"], findings.metrics[validation]
        axes.plot(*kept, "o", color=MODEL_COLOUR, label="epoch kept")
        axes.legend(frameon=False)
        drawn["validation"] = axes.figure
    return {name: _data_uri(figure) for name, figure in drawn.items()}


def _axes(x: str, y: str) -> Any:
    # Fixed margins: finding them would take longer than all the drawing.
    axes = Figure(figsize=(4.8, 3.2)).add_axes((0.18, 0.2, 0.79, 0.76), xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.locator_params(nbins=5)
    return axes


def _curve(values: pd.Series, name: str) -> Any:
    axes = _axes("epoch", name)
    axes.plot(values.index, values, color=MODEL_COLOUR)
    return axes


def _by_degree(findings: Findings) -> Figure:
    table = findings.by_degree()
    row, counted = findings.problem.compared
    axes = _axes(f"{counted} of the {row} (size of the group)", metric_class(findings.error).label)
    places = np.arange(len(table))
    axes.bar(
        places - 0.2, table["error"], 0.4, color=MODEL_COLOUR, label=findings.problem.method_name
    )
    axes.bar(
        places + 0.2,
        table["prior"],
        0.4,
        color=BASELINE_COLOUR,
        label="guessing",
    )
    names = [f"{degrees}\n({count:,})" for degrees, count in table["vertices"].items()]
    axes.set_xticks(places, names, fontsize=min(9, 60 / len(table)))
    axes.margins(y=0.2)
    axes.legend(frameon=False, ncols=2, loc="upper center")
    return axes.figure


def _calibration(findings: Findings) -> Figure:
    table = findings.calibration()
    axes = _axes("predicted share", "mean true share")
    axes.plot([0, 1], [0, 1], color=BASELINE_COLOUR, linestyle=":")
    axes.plot(table["predicted"], table["true"], color=MODEL_COLOUR, linewidth=1)
    sizes = 8 + 120 * np.sqrt(table["count"] / table["count"].max())
    axes.scatter(table["predicted"], table["true"], sizes, color=MODEL_COLOUR)
    return axes.figure


def _data_uri(figure: Figure) -> str:
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "softdhn"}):  # the same run gives the same file
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
