"""A benchmark's results as a table of mean ± deviation, with the winners marked."""

import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd
from scipy.stats import ttest_rel

from softdhn.metrics import HIGHER_IS_BETTER, LABELS

SIGNIFICANCE = 0.05


class Entry(NamedTuple):
    mean: float
    deviation: float  # NaN for one split
    splits: int
    best: bool
    tied: bool  # a paired t-test over the splits cannot tell it from the best


class Comparison(NamedTuple):
    """Entries compete within a column."""

    corner: str
    rows: list[str]
    columns: dict[str, dict[str, Entry]]
    column_metrics: dict[str, str]
    splits: int

    @property
    def caption(self) -> str:
        metrics = dict.fromkeys(self.column_metrics.values())
        names = " or ".join(LABELS[name] for name in metrics)
        ways = dict.fromkeys("higher" if name in HIGHER_IS_BETTER else "lower" for name in metrics)
        better = f"{' or '.join(ways)} is better"
        if self.splits == 1:
            return f"Test {names} on one split; {better}."
        return (
            f"Test {names}, mean ± standard deviation over {self.splits} splits; {better}. "
            f"†: a paired t-test cannot tell it from the best (p ≥ {SIGNIFICANCE})."
        )


def compare(results: pd.DataFrame, axes: Sequence[str], metrics: Mapping[str, str]) -> Comparison:
    """Methods compete at each point of the axes. With only one method, the points do."""
    points = results[list(axes)].apply(_point_name, axis=1) if axes else ""
    mixed = len(set(metrics.values())) > 1
    columns = results["dataset"].map(lambda d: f"{d} ({LABELS[metrics[d]]})" if mixed else d)
    rows, corner = results["method"], "method"
    if axes and rows.nunique() == 1:
        rows, corner = points, results["method"].iloc[0]
    elif axes:
        columns = columns + ", " + points if columns.nunique() > 1 else points

    entries, column_metrics = {}, {}
    for column, part in results.assign(row=rows).groupby(columns, sort=False):
        column_metrics[column] = metric = metrics[part["dataset"].iloc[0]]
        scores = part.pivot(index="split", columns="row", values=metric)
        entries[column] = _entries(scores, metric in HIGHER_IS_BETTER)
    return Comparison(
        corner, list(rows.unique()), entries, column_metrics, results["split"].nunique()
    )


def _point_name(point: pd.Series) -> str:
    return ", ".join(f"{axis.rpartition('.')[2]} {value}" for axis, value in point.items())


def _entries(scores: pd.DataFrame, higher_is_better: bool) -> dict[str, Entry]:
    """`scores` is splits × contestants. One that failed on some splits cannot be the best."""
    counts = scores.count()
    means = scores.loc[:, counts == counts.max()].mean()
    best = means.idxmax() if higher_is_better else means.idxmin()
    return {
        name: Entry(
            own.mean(),
            own.std(),
            counts[name],
            name == best,
            name != best and _tied(own, scores[best]),
        )
        for name, own in scores.items()
    }


def _tied(first: pd.Series, second: pd.Series) -> bool:
    shared = first.notna() & second.notna()
    if shared.sum() < 2:
        return False
    with warnings.catch_warnings(action="ignore"):  # equal scores give no p, and are a tie
        return not ttest_rel(first[shared], second[shared]).pvalue < SIGNIFICANCE
