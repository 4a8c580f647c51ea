"""A benchmark's results as a table of mean ± deviation, with tests and mean ranks."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import scipy  # it imports a subpackage, which is slow, only on first use

from softdhn.nn.metrics import METRICS, metric_class
from softdhn.utils.errors import unknown_name

SIGNIFICANCE = 0.05
FEWEST_SPLITS_FOR_A_TIE = 5  # with fewer, the test misses even a large difference
TASK_AXIS = "data.learn_from"
# How results.csv begins the errors of the vertices' histograms, where the test is of other things.
OF_THE_HISTOGRAMS = ("true_", "expected_")

Correction = Literal["none", "holm"]
Verdict = Literal["best", "reference", "better", "worse", "tied", "undecided", "unranked"]


class Standing(NamedTuple):
    """One contestant's scores over the splits, and a paired t-test against the reference's.

    Unless one is chosen, the reference is the best.
    """

    mean: float
    deviation: float  # NaN for one split
    splits: int
    p_value: float  # NaN for the reference, and for one split
    verdict: Verdict
    p_holm: float  # corrected for all the tests of its column


class Column(NamedTuple):
    """Entries that compete."""

    group: str  # its title, less the metric
    metric: str  # a column of results.csv
    test_size: str
    entries: dict[str, Standing]
    best: str | None  # the row
    expected: set[str]  # the rows that would be here had none of their fits failed
    published: Mapping[str, float]  # by row


class MeanRanks(NamedTuple):
    """Each row's rank among the others, as a mean over the datasets."""

    scope: str  # the task and the point of the axes, where there are several
    metric: str  # blank for each dataset's main one
    means: dict[str, float]  # by row
    datasets: int

    @property
    def group(self) -> str:
        return f"mean rank, {self.scope}" if self.scope else "mean rank"

    @property
    def title(self) -> str:
        return f"{self.group} ({described(self.metric)})" if self.metric else self.group


class Contest(NamedTuple):
    """The fits that can be compared by one metric: those of one dataset and one task."""

    title: str
    place: str  # the title, less the metric
    metric: str
    results: pd.DataFrame
    unmeasured: set[str]  # the methods that ran, but do not give this metric


class ResultsTable(NamedTuple):
    """The whole table."""

    corner: str
    rows: list[str]
    columns: dict[str, Column]
    splits: int
    ranks: list[MeanRanks]
    metrics: Sequence[str]  # those that were chosen
    reference: str | None
    correction: Correction

    @property
    def caption(self) -> str:
        metrics = list(dict.fromkeys(column.metric for column in self.columns.values()))
        *others, last = map(described, metrics)
        word = "and" if self.metrics else "or"
        names = f"{', '.join(others)} {word} {last}" if others else last
        names = names[0].upper() + names[1:]
        if self.splits == 1:
            sentences = [f"{names} on one split; {_direction(metrics)}."]
        else:
            spread = f"mean ± standard deviation over {self.splits} splits"
            sentences = [f"{names}, {spread}; {_direction(metrics)}."]
        if any(column.published for column in self.columns.values()):
            sentences.append("Published figures are in square brackets.")
        if self.ranks:
            sentences.append("A mean rank is over the datasets, and 1 is the best.")
        if self.splits > 1:
            sentences += self._about_tests()
        return " ".join(sentences)

    def _about_tests(self) -> Iterator[str]:
        verdicts = {e.verdict for column in self.columns.values() for e in column.entries.values()}
        if verdicts - {"best", "reference", "unranked"}:
            family = "for each dataset and metric"
            corrected = f", with Holm's correction {family}" if self.correction == "holm" else ""
            yield f"p is from a paired t-test against {self.reference or 'the best'}{corrected}."
        if "tied" in verdicts:
            yield f"†: tied with it (p ≥ {SIGNIFICANCE})."
        if "undecided" in verdicts:
            yield f"?: too few splits to tell; run at least {FEWEST_SPLITS_FOR_A_TIE}."

    def frame(self) -> pd.DataFrame:
        """A row per entry, as summary.csv holds it."""
        return pd.DataFrame(
            {"column": title, "row": row, "metric": column.metric}
            | entry._asdict()
            | ({"published": column.published[row]} if row in column.published else {})
            for title, column in self.columns.items()
            for row, entry in column.entries.items()
        )

    def rank_frame(self) -> pd.DataFrame:
        """A row per mean rank, as ranks.csv holds it."""
        rows = [
            (ranks.title, row, ranks.metric or "main", mean, ranks.datasets)
            for ranks in self.ranks
            for row, mean in ranks.means.items()
        ]
        return pd.DataFrame(rows, columns=["column", "row", "metric", "mean_rank", "datasets"])


def checked_metric(name: str) -> str:
    """The column of results.csv for a metric that a table can show, also if named as `test/w1`."""
    column = name.lower().removeprefix("test/").replace("/", "_")
    errors = [kind + error for kind in OF_THE_HISTOGRAMS for error in ("mse_x100", "w1")]
    if column not in (*METRICS, *errors):
        raise unknown_name("metric", name, [*METRICS, *errors])
    return column


def described(metric: str) -> str:
    """A column of results.csv in words, such as "test W₁"."""
    kind = metric.partition("_")[0] if metric.startswith(OF_THE_HISTOGRAMS) else "test"
    return f"{kind} {_metric(metric).label}"


def higher_is_better(metric: str) -> bool:
    return _metric(metric).higher_is_better


def row_names(labels: Sequence[str], points: Sequence[Mapping[str, Any]]) -> list[str]:
    """Each fit's row in the table: its method, or with only one method its point of the axes."""
    names = [_point_name(point) for point in points]
    return names if any(names) and len(set(labels)) == 1 else list(labels)


def contests(results: pd.DataFrame, metrics: Sequence[str] = ()) -> Iterator[Contest]:
    """Each contest. Its title names the task or the metric only where there are several."""
    found = [
        (dataset, task, metric, part)
        for (dataset, task), part in results.groupby(["dataset", "learn_from"], sort=False)
        for metric in _shown_metrics(part, metrics)
    ]
    has_metrics = len({metric for _, _, metric, _ in found}) > 1
    for dataset, task, metric, part in found:
        place = f"{dataset} from {task}" if results["learn_from"].nunique() > 1 else dataset
        title = f"{place} ({described(metric)})" if has_metrics else place
        measured = part.dropna(subset=metric)
        unmeasured = set(part["method"]) - set(measured["method"])
        yield Contest(title, place, metric, measured, unmeasured)


def compare(
    results: pd.DataFrame,
    axes: Sequence[str],
    published: Mapping[str, Mapping[str, float]] | None = None,
    metrics: Sequence[str] = (),
    reference: str | None = None,
    correction: Correction = "none",
) -> ResultsTable:
    """Methods compete at each point of the axes. With only one method, the points do.

    Args:
        published: Figures of the main metric to show beside ours, by dataset and method.
        metrics: Columns of `results`. Default: each dataset's main one.
        reference: The row that the others are tested against. Default: each column's best.
        correction: Which p-value the table shows, and gives its verdicts by.
    """
    points = [{axis: fit[axis] for axis in axes} for fit in results.to_dict("records")]
    rows = row_names(list(results["method"]), points)
    if rows == list(results["method"]):
        corner = "method"
        results = results.assign(row=rows, point=list(map(_point_name, points)))
    else:
        corner = results["method"].iloc[0]
        results = results.assign(row=rows, point="")

    columns = {}
    ranked: dict[tuple[str, str], list[pd.Series]] = defaultdict(list)  # by scope and metric
    everything = list(contests(results, metrics))
    has_tasks = results["learn_from"].nunique() > 1
    for title, place, metric, fits, unmeasured in everything:
        task = fits["learn_from"].iloc[0]
        expected = set(results.loc[results["learn_from"] == task, "row"]) - unmeasured
        for point, part in fits.groupby("point", sort=False):
            name = title
            if point:
                name = point if len(everything) == 1 else f"{title}, {point}"
            scores = part.pivot(index="split", columns="row", values=metric)
            ranks = _ranks(scores, metric, expected)
            # Each method's word on itself cannot pick a winner.
            best = None if metric.startswith("expected_") else str(ranks.idxmin())
            is_main = metric == part["main_metric"].iloc[0]
            columns[name] = Column(
                group=f"{place}, {point}" if point else place,
                metric=metric,
                test_size="" if metric.startswith(OF_THE_HISTOGRAMS) else _test_size(part),
                entries=_entries(scores, metric, best, reference, correction),
                best=best,
                expected=expected,
                published=(published or {}).get(part["dataset"].iloc[0], {}) if is_main else {},
            )
            if best is not None and (is_main or metrics):
                scope = ", ".join(filter(None, [has_tasks and f"from {task}", point]))
                ranked[scope, metric if metrics else ""].append(ranks)

    order = list(dict.fromkeys(rows))
    return ResultsTable(
        corner=corner,
        rows=order,
        columns=_side_by_side(columns),
        splits=results["split"].nunique(),
        ranks=_mean_ranks(ranked, order) if len(order) > 1 else [],
        metrics=metrics,
        reference=reference,
        correction=correction,
    )


def holm(p_values: pd.Series) -> pd.Series:
    """The p-values, adjusted by Holm's step-down procedure (1979). A NaN counts as no test."""
    ascending = p_values.dropna().sort_values()
    remaining = np.arange(len(ascending), 0, -1)
    return (ascending * remaining).cummax().clip(upper=1).reindex(p_values.index)


def _metric(column: str) -> type[Any]:
    is_prefixed = column.startswith(OF_THE_HISTOGRAMS)
    return metric_class(column.partition("_")[2] if is_prefixed else column)


def _direction(metrics: list[str]) -> str:
    higher = [described(metric) for metric in metrics if higher_is_better(metric)]
    if not higher:
        return "lower is better"
    if len(higher) == len(metrics):
        return "higher is better"
    return f"higher is better for {' and '.join(higher)}, and otherwise lower"


def _shown_metrics(fits: pd.DataFrame, chosen: Sequence[str]) -> list[str]:
    """Those that were chosen, or the usual ones where these fits give none of them."""
    measured = fits.dropna(axis=1, how="all").columns
    error = "w1" if "expected_w1" in measured else "mse_x100"
    usual = [fits["main_metric"].iloc[0], *(kind + error for kind in OF_THE_HISTOGRAMS)]
    wanted = chosen if measured.isin(chosen).any() else usual
    return [metric for metric in wanted if metric in measured]


def _point_name(point: Mapping[str, Any]) -> str:
    named = (f"{axis.rpartition('.')[2]} {point[axis]}" for axis in point if axis != TASK_AXIS)
    return ", ".join(named)


def _test_size(fits: pd.DataFrame) -> str:
    ends = dict.fromkeys(f"{size:,}" for size in fits["test_size"].agg(["min", "max"]))
    return f"{' to '.join(ends)} {fits['test_unit'].iloc[0]}"


def _side_by_side(columns: dict[str, Column]) -> dict[str, Column]:
    """The columns, with the metrics of each dataset and point next to each other."""
    groups = [column.group for column in columns.values()]
    return dict(sorted(columns.items(), key=lambda item: groups.index(item[1].group)))


def _ranks(scores: pd.DataFrame, metric: str, contestants: set[str]) -> pd.Series:
    """From splits × contestants. Ties share a rank, and one that failed on a split comes last."""
    counts = scores.count()
    means = scores.loc[:, counts == counts.max()].mean().reindex(sorted(contestants))
    return means.rank(ascending=not higher_is_better(metric), na_option="bottom")


def _mean_ranks(
    ranked: Mapping[tuple[str, str], list[pd.Series]], rows: list[str]
) -> list[MeanRanks]:
    found = []
    for (scope, metric), ranks in ranked.items():
        if len(ranks) > 1:
            # The rows that every dataset measures are ranked among themselves.
            shared = pd.concat(ranks, axis=1).reindex(rows).dropna()
            means = shared.rank().mean(axis=1)
            found.append(MeanRanks(scope, metric, means.to_dict(), len(ranks)))
    return found


def _entries(
    scores: pd.DataFrame,
    metric: str,
    best: str | None,
    reference: str | None,
    correction: Correction,
) -> dict[str, Standing]:
    """The standing of each column of splits × contestants. With no `best`, none is tested."""
    against = reference or best
    # A reference that failed shares no split with the others.
    theirs = scores.reindex(columns=[against])[against]
    tested = [name for name in scores if best is not None and name != against]
    p_values = pd.Series({name: _p_value(scores[name], theirs) for name in tested}, dtype=float)
    p_values = p_values.reindex(scores.columns)
    corrected = holm(p_values)
    deciding = corrected if correction == "holm" else p_values
    entries = {}
    for name, own in scores.items():
        verdict: Verdict
        if best is None:
            verdict = "unranked"
        elif name == against:
            verdict = "reference" if reference else "best"
        else:
            gains = own - theirs if higher_is_better(metric) else theirs - own
            verdict = _verdict(deciding[name], gains.dropna())
        spread = own.mean(), own.std(), int(own.count())
        entries[name] = Standing(*spread, p_values[name], verdict, corrected[name])
    return entries


def _p_value(own: pd.Series, theirs: pd.Series) -> float:
    shared = own.notna() & theirs.notna()
    if shared.sum() < 2:
        return math.nan
    own = own[shared]
    theirs = theirs[shared]
    with warnings.catch_warnings(action="ignore"):  # a constant difference divides by zero
        return 1.0 if own.equals(theirs) else float(scipy.stats.ttest_rel(own, theirs).pvalue)


def _verdict(p_value: float, gains: pd.Series) -> Verdict:
    if p_value < SIGNIFICANCE:
        return "better" if gains.mean() > 0 else "worse"
    return "tied" if len(gains) >= FEWEST_SPLITS_FOR_A_TIE else "undecided"
