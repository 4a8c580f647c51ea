"""The main figures of a report, each with the numbers that it shows."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.sparse import csr_array

from softdhn.data.tables.writing import write_csv
from softdhn.profiles.reports.landscape import Landscape
from softdhn.profiles.reports.leaders import leading_places
from softdhn.utils.figures import escape_math, save_figure

# The explorer's, so that a report may mix its charts with these.
COLOURS = "3a78b8 d9822b 2f9a80 c4587f 8069c0 a39423 3ba3c4 a5683f 6fa83c cf4b3f c47fd0 4a5f8f"
GREY = "#8792a0"
MOST_BARS, MOST_PLACES, MOST_PANELS, LEADERS = 30, 15, 16, 6
BAND = "The true value is within the {} nine times in ten."
LINE, NAMES = 0.24, 3.3  # inches, for a bar and for the names beside the bars


class _Chart(NamedTuple):
    name: str
    table: pd.DataFrame
    draw: Callable[[], Figure]


def writers(landscape: Landscape) -> dict[str, Callable[[Path], object]]:
    found: dict[str, Callable[[Path], object]] = {}
    for name, table, draw in _Charts(landscape).all():
        found[f"figures/{name}.svg"] = partial(_save, draw)
        found[f"figures/{name}.csv"] = partial(write_csv, table, encoding="utf-8-sig")
    return found


def _save(draw: Callable[[], Figure], path: Path) -> None:
    save_figure(draw(), path)


class _Charts:
    """Margins are set in inches, as Matplotlib's own layouts take several times as long."""

    def __init__(self, landscape: Landscape) -> None:
        self.landscape, estimate = landscape, landscape.estimate
        self.papers, topics = estimate.nouns.hyperedge.many, landscape.counter.topics
        everything = np.ones((1, len(estimate.is_known)), np.float32)
        self.whole = landscape.counter.count(csr_array(everything))
        order = np.argsort(-self.whole.expected[0], kind="stable").tolist()
        self.order = sorted(order, key=lambda topic: topic == estimate.other)
        colours = [f"#{each}" for each in COLOURS.split()]
        turns = self.order if len(topics) > len(colours) else range(len(topics))
        pairs = zip(turns, colours, strict=False)
        self.colours = {topics[t]: colour for t, colour in pairs if t != estimate.other}
        self.is_exact = not topics or bool(estimate.is_known.all())

    def all(self) -> Iterator[_Chart]:
        landscape = self.landscape
        if len(landscape.years) > 1 and self.order:
            yield _Chart("trends", landscape.trends, self._trends)
        for kind, places in landscape.places.items():
            if len(places):
                table = leading_places(landscape, kind).head(MOST_PLACES)
                table = table.drop(columns=["expected", "low", "high", "share"])
                yield _Chart(kind, table, partial(self._places, kind, table))
        if self.order and (len(landscape.years) or len(landscape.institutions)):
            yield _Chart("topics", table := self._topic_table(), partial(self._topics, table))
        if self.order and len(landscape.institutions):
            table = self._leader_table()
            yield _Chart("leading_institutions", table, partial(self._leaders, table))
        if len(landscape.roster_profile):
            yield _Chart("roster", landscape.roster_profile, self._roster)

    def _topic_table(self) -> pd.DataFrame:
        whole = self.whole
        counts = {"papers": whole.expected, "low": whole.low, "high": whole.high}
        table = pd.DataFrame({name: own[0].round(2) for name, own in counts.items()})
        table.insert(0, "topic", self.landscape.counter.topics)
        return table.assign(known=whole.known[0].round(2)).iloc[self.order]

    def _leader_table(self) -> pd.DataFrame:
        names = self.landscape.counter.topics
        tables = {
            names[topic]: leading_places(self.landscape, "institutions", [topic]).head(20)
            for topic in self.order
        }
        return pd.concat(tables, names=["topic", None]).reset_index(level=0)

    def _topics(self, table: pd.DataFrame) -> Figure:
        table = table.head(MOST_BARS)
        figure, (axes,) = self._figure(f"{self.papers} by topic", "line", 1, 1, LINE * len(table))
        _bars(axes, table["topic"], table["papers"], [self._colour(t) for t in table["topic"]])
        self._ranges(axes, table["papers"], table["low"], table["high"], "{:,.0f}")
        return figure

    def _places(self, kind: str, table: pd.DataFrame) -> Figure:
        note = f"Each counts once for each of its {kind}. The dark part is the fractional count."
        title = f"{kind} with the most {self.papers}"
        figure, (axes,) = _panels(title, note, 1, 1, LINE * len(table))
        names = table["institution" if kind == "institutions" else "country"]
        _bars(axes, names, table["papers"], "#a9c4e0")
        axes.barh(range(len(table)), table["fractional"], 0.7, color=f"#{COLOURS[:6]}")
        self._ranges(axes, table["papers"], table["papers"], table["papers"], "{:,.0f}")
        return figure

    def _leaders(self, table: pd.DataFrame) -> Figure:
        groups = list(table.groupby("topic", sort=False))[:MOST_PANELS]
        title = f"institutions with the most {self.papers} in each topic"
        figure, panels = self._figure(title, "line", len(groups), 2, LINE * LEADERS, width=1.9)
        for axes, (topic, leaders) in zip(panels, groups, strict=True):
            leaders = leaders.head(LEADERS)
            _bars(axes, leaders["institution"], leaders["expected"], self._colour(topic), LEADERS)
            self._ranges(axes, leaders["expected"], leaders["low"], leaders["high"], "{:,.1f}")
            _caption(axes, _short(topic, 58), x=-(NAMES - 0.2) / 1.9)
        return figure

    def _trends(self) -> Figure:
        trend, topics = self.landscape.trend, self.order[:MOST_PANELS]
        years, counts = trend.years.steps, trend.counts
        title = f"each topic's share of a year's {self.papers}"
        more = " Dashes lead to a year that looks unfinished." * bool(
            trend.years.are_unfinished[-1]
        )
        columns = 2 if len(topics) in (2, 4) else 3
        sizes: dict[str, Any] = {"width": 8.4 / columns, "names": 0.7, "above": 0.95, "more": more}
        figure, panels = self._figure(title, "band", len(topics), columns, 1.3, **sizes)
        finished = int((~trend.years.are_unfinished).sum())
        for axes, topic in zip(panels, topics, strict=True):
            shares, low, high = (counts.shares(each)[:, topic] for each in counts.band)
            colour = self._colour(trend.topics[topic])
            axes.fill_between(years, low, high, color=colour, alpha=0.22, linewidth=0)
            axes.plot(years[:finished], shares[:finished], color=colour)
            axes.plot(*(v[max(finished - 1, 0) :] for v in (years, shares)), "--", color=colour)
            top = np.fmax(high, shares).max()
            axes.set_ylim(0, min(max(top * 1.08, 0.01), 1.02))
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
            axes.xaxis.set_major_formatter("{x:.0f}")
            axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=int(top < 0.03)))
            _caption(axes, _short(trend.topics[topic], 38), pad=17)
            said = f"{trend.verdict(topic)}{trend.movement(topic).replace('from', ':', 1)}"
            axes.text(0, 1.05, said, transform=axes.transAxes, size=7, color="0.3")
        return figure

    def _roster(self) -> Figure:
        table = self.landscape.roster_profile.head(MOST_BARS)
        title, more = "the roster beside the field", " A diamond marks the whole field's share."
        figure, (axes,) = self._figure(title, "line", 1, 1, LINE * len(table), more=more)
        _bars(axes, table["topic"], table["share"], [self._colour(t) for t in table["topic"]])
        axes.plot(table["field"], range(len(table)), "D", color="0.1", markersize=4)
        labels = [f"{share:.0%} {verdict}" for share, verdict in table[["share", "verdict"]].values]
        self._ranges(axes, table["share"], table["low"], table["high"], labels, table["field"])
        return figure

    def _colour(self, topic: object) -> str:
        return self.colours.get(str(topic), GREY)

    def _figure(self, title: str, mark: str, *sizes: Any, more: str = "", **named: Any) -> Any:
        """With the caution of the whole result, as a figure travels without its summary."""
        trust = self.landscape.estimate.trust
        band = BAND.format(mark) if self.landscape.counter.is_audited else ""
        note = "" if self.is_exact else f"{trust.headline} {band}".strip()
        return _panels(title, note + more, *sizes, **named)

    def _ranges(
        self, axes: Any, values: Any, low: Any, high: Any, labels: Any, past: Any = 0
    ) -> None:
        """Each bar's band if it has one, then its label: its own, or a format of its value."""
        ends, rows = np.fmax(high, np.maximum(values, past)), range(len(values))
        axes.hlines(rows, low, high, color="0.15", linewidth=1)
        labels = map(labels.format, values) if isinstance(labels, str) else labels
        for row, end, label in zip(rows, ends, labels, strict=True):
            axes.annotate(
                label, (end, row), (6, 0), textcoords="offset points", va="center", size=8.5
            )
        axes.set_xlim(0, 1.22 * ends.max() or 1)


def _panels(
    title: str,
    note: str,
    count: int,
    columns: int,
    height: float,
    width: float = 4.2,
    names: float = NAMES,
    above: float = 0.45,
) -> tuple[Figure, list[Any]]:
    """Each panel is `width` by `height`, with room on its left for `names` and some `above` it."""
    columns = min(columns, count)
    rows, above = -(-count // columns), above if count > 1 or names < NAMES else 0.1
    wide = columns * (names + width) + 0.3
    note = fill(note.strip(), int(wide * 15))
    top = 0.45 + 0.16 * len(note.splitlines())
    tall = top + rows * (above + height) + 0.4
    figure = Figure((wide, tall))
    heading = escape_math(title.capitalize())
    figure.text(0.2 / wide, 1 - 0.15 / tall, heading, va="top", size=13, weight="bold")
    figure.text(0.2 / wide, 1 - 0.42 / tall, escape_math(note), va="top", size=8.5, color="0.3")
    panels = []
    for row, column in (divmod(place, columns) for place in range(count)):
        left, bottom = names + column * (names + width), tall - top - (row + 1) * (above + height)
        axes = figure.add_axes((left / wide, bottom / tall, width / wide, height / tall))
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=8.5)
        panels.append(axes)
    return figure, panels


def _bars(axes: Any, names: pd.Series, values: pd.Series, colours: Any, rows: int = 0) -> None:
    axes.barh(range(len(values)), values, 0.7, color=colours)
    axes.set_axis_off()
    axes.set_ylim(max(rows, len(values)) - 0.5, -0.5)
    for row, name in enumerate(names):
        beside = {"transform": axes.get_yaxis_transform(), "ha": "right", "va": "center"}
        axes.text(-0.02, row, _short(name, 48), size=8.5, **beside)


def _caption(axes: Any, text: str, x: float = 0, pad: float = 4) -> None:
    axes.set_title(text, loc="left", x=x, y=1, pad=pad, size=9.5, weight="bold")


def _short(name: object, length: int) -> str:
    name = str(name)
    return escape_math(name if len(name) <= length else f"{name[: length - 1].rstrip()}…")
