"""A benchmark's results as a table of mean ± deviation, with each entry tested against the best."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import pandas as pd
import scipy  # it imports a subpackage, which is slow, only on first use

from softdhn.nn.metrics import metric_class

SIGNIFICANCE = 0.05
FEWEST_SPLITS_FOR_A_TIE = 5  # with fewer, the test misses even a large difference
TASK_AXIS = "data.learn_from"
# How results.csv begins the errors of the vertices' histograms, where the test is of other things.
_OF_THE_HISTOGRAMS = ("true_", "expected_")

Verdict = Literal["best", "worse", "tied", "undecided", "unranked"]


class Standing(NamedTuple):
    """One contestant's scores over the splits, and a paired t-test of them against the best's."""

    mean: float
    deviation: float  # NaN for one split
    splits: int
    p_value: float  # NaN for the best, and for one split
    verdict: Verdict


class Column(NamedTuple):
    """Entries that compete."""

    metric: str  # a column of results.csv
    test_size: str
    entries: dict[str, Standing]
    expected: set[str]  # the rows that would be here had none of their fits failed
    published: Mapping[str, float]  # by row


class Contest(NamedTuple):
    """The fits that can be compared by one metric: those of one dataset and one task."""

    title: str
    metric: str
    results: pd.DataFrame
    unmeasured: set[str]  # the methods that ran, but do not give this metric


class ResultsTable(NamedTuple):
    """The whole table."""

    corner: str
    rows: list[str]
    columns: dict[str, Column]
    splits: int

    @property
    def caption(self) -> str:
        metrics = dict.fromkeys(column.metric for column in self.columns.values())
        names = " or ".join(map(described, metrics))
        names = names[0].upper() + names[1:]
        ways = dict.fromkeys(
            "higher" if _metric(name).higher_is_better else "lower" for name in metrics
        )
        better = f"{' or '.join(ways)} is better"
        has_published = any(column.published for column in self.columns.values())
        brackets = " Published figures are in square brackets." if has_published else ""
        if self.splits == 1:
            return f"{names} on one split; {better}.{brackets}"
        verdicts = {e.verdict for column in self.columns.values() for e in column.entries.values()}
        notes = {
            "tied": f" †: tied with it (p ≥ {SIGNIFICANCE}).",
            "undecided": f" ?: too few splits to tell; run at least {FEWEST_SPLITS_FOR_A_TIE}.",
        }
        caption = f"{names}, mean ± standard deviation over {self.splits} splits; {better}."
        caption += brackets
        if verdicts - {"best", "unranked"}:
            caption += " p is from a paired t-test against the best."
        return caption + "".join(note for verdict, note in notes.items() if verdict in verdicts)

    def frame(self) -> pd.DataFrame:
        """A row per entry, as summary.csv holds it."""
        return pd.DataFrame(
            {"column": title, "row": row, "metric": column.metric}
            | entry._asdict()
            | ({"published": column.published[row]} if row in column.published else {})
            for title, column in self.columns.items()
            for row, entry in column.entries.items()
        )


def described(metric: str) -> str:
    """A column of results.csv in words, such as "test W₁"."""
    kind = metric.partition("_")[0] if metric.startswith(_OF_THE_HISTOGRAMS) else "test"
    return f"{kind} {_metric(metric).label}"


def _metric(column: str) -> type[Any]:
    is_prefixed = column.startswith(_OF_THE_HISTOGRAMS)
    return metric_class(column.partition("_")[2] if is_prefixed else column)


def contests(results: pd.DataFrame) -> Iterator[Contest]:
    """Each contest. Its title names the task or the metric only where there are several."""
    found = [
        (dataset, task, metric, part)
        for (dataset, task), part in results.groupby(["dataset", "learn_from"], sort=False)
        for metric in _shown_metrics(part)
    ]
    has_metrics = len({metric for _, _, metric, _ in found}) > 1
    for dataset, task, metric, part in found:
        title = dataset
        if results["learn_from"].nunique() > 1:
            title += f" from {task}"
        if has_metrics:
            title += f" ({described(metric)})"
        measured = part.dropna(subset=metric)
        yield Contest(title, metric, measured, set(part["method"]) - set(measured["method"]))


def compare(
    results: pd.DataFrame,
    axes: Sequence[str],
    published: Mapping[str, Mapping[str, float]] | None = None,
) -> ResultsTable:
    """Methods compete at each point of the axes. With only one method, the points do.

    Args:
        published: Figures of the main metric to show beside ours, by dataset and method.
    """
    axes = [axis for axis in axes if axis != TASK_AXIS]
    points = results[axes].apply(_point_name, axis=1) if axes else ""
    if axes and results["method"].nunique() == 1:
        corner = results["method"].iloc[0]
        results = results.assign(row=points, point="")
    else:
        corner = "method"
        results = results.assign(row=results["method"], point=points)

    columns = {}
    everything = list(contests(results))
    for title, metric, fits, unmeasured in everything:
        expected = set(results.loc[results["learn_from"] == fits["learn_from"].iloc[0], "row"])
        for point, part in fits.groupby("point", sort=False):
            name = title
            if point:
                name = point if len(everything) == 1 else f"{title}, {point}"
            scores = part.pivot(index="split", columns="row", values=metric)
            size = "" if metric.startswith(_OF_THE_HISTOGRAMS) else _test_size(part)
            entries = _entries(scores, metric)
            is_main = metric == part["main_metric"].iloc[0]
            beside = (published or {}).get(part["dataset"].iloc[0], {}) if is_main else {}
            columns[name] = Column(metric, size, entries, expected - unmeasured, beside)
    return ResultsTable(corner, list(results["row"].unique()), columns, results["split"].nunique())


def _shown_metrics(fits: pd.DataFrame) -> list[str]:
    measured = fits.dropna(axis=1, how="all").columns
    error = "w1" if "expected_w1" in measured else "mse_x100"
    wanted = [fits["main_metric"].iloc[0], *(kind + error for kind in _OF_THE_HISTOGRAMS)]
    return [metric for metric in wanted if metric in measured]


def _point_name(point: pd.Series) -> str:
    return ", ".join(f"{axis.rpartition('.')[2]} {value}" for axis, value in point.items())


def _test_size(fits: pd.DataFrame) -> str:
    ends = dict.fromkeys(f"{size:,}" for size in fits["test_size"].agg(["min", "max"]))
    return f"{' to '.join(ends)} {fits['test_unit'].iloc[0]}"


def _entries(scores: pd.DataFrame, metric: str) -> dict[str, Standing]:
    """Ranks the columns of splits × contestants. One that failed on a split cannot be the best."""
    counts = scores.count()
    means = scores.loc[:, counts == counts.max()].mean()
    best = means.idxmax() if _metric(metric).higher_is_better else means.idxmin()
    tests = {name: _tested(own, scores[best]) for name, own in scores.items()}
    tests[best] = math.nan, "best"
    if metric.startswith("expected_"):  # each method's word on itself cannot pick a winner
        tests = dict.fromkeys(tests, (math.nan, "unranked"))
    return {
        name: Standing(own.mean(), own.std(), int(counts[name]), *tests[name])
        for name, own in scores.items()
    }


def _tested(own: pd.Series, best: pd.Series) -> tuple[float, Verdict]:
    shared = own.notna() & best.notna()
    if shared.sum() < 2:
        return math.nan, "undecided"
    own = own[shared]
    best = best[shared]
    with warnings.catch_warnings(action="ignore"):  # a constant difference divides by zero
        p_value = 1.0 if own.equals(best) else float(scipy.stats.ttest_rel(own, best).pvalue)
    if p_value < SIGNIFICANCE:
        return p_value, "worse"
    return p_value, "tied" if len(own) >= FEWEST_SPLITS_FOR_A_TIE else "undecided"
