"""The main figures of a report, each with the numbers that it shows."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from softdhn.profiles.reports.rankings import leading_places
from softdhn.profiles.reports.report import FieldReport
from softdhn.utils.figures import escape_math, save_figure

# The explorer's colours, so that a report may mix its charts with these.
COLOURS = (
    *("#3a78b8", "#d9822b", "#2f9a80", "#c4587f", "#8069c0", "#a39423"),
    *("#3ba3c4", "#a5683f", "#6fa83c", "#cf4b3f", "#c47fd0", "#4a5f8f"),
)
GREY = "#8792a0"
PALE_BLUE = "#a9c4e0"
MOST_BARS = 30
MOST_PLACES = 15
MOST_PANELS = 16
LEADERS_DRAWN = 6  # for each topic
LEADERS_LISTED = 20
BAR_HEIGHT = 0.24  # inches
NAMES_WIDTH = 3.3  # inches, beside the bars


class Chart(NamedTuple):
    """A figure that is yet to be drawn, and its numbers."""

    name: str
    table: pd.DataFrame
    draw: Callable[[], Figure]

    def save(self, path: Path) -> None:
        save_figure(self.draw(), path)


def report_charts(report: FieldReport) -> list[Chart]:
    """The charts that the data allow."""
    return list(_ChartMaker(report).charts())


class _PanelGrid(NamedTuple):
    """Panels of one size, in inches. Matplotlib's own layouts take several times as long."""

    height: float
    width: float = 4.2
    panels: int = 1
    columns: int = 1
    left: float = NAMES_WIDTH  # the room beside each panel
    above: float = 0.1

    def figure(self, title: str, note: str) -> tuple[Figure, list[Any]]:
        """An empty figure, and its axes."""
        columns = min(self.columns, self.panels)
        rows = math.ceil(self.panels / columns)
        width = columns * (self.left + self.width) + 0.3
        note = fill(note.strip(), int(width * 15))
        top = 0.45 + 0.16 * len(note.splitlines())
        height = top + rows * (self.above + self.height) + 0.4
        figure = Figure((width, height))
        margin = 0.2 / width
        heading = escape_math(title.capitalize())
        figure.text(margin, 1 - 0.15 / height, heading, va="top", size=13, weight="bold")
        figure.text(margin, 1 - 0.42 / height, escape_math(note), va="top", size=8.5, color="0.3")
        panels = []
        for number in range(self.panels):
            row, column = divmod(number, columns)
            x = self.left + column * (self.left + self.width)
            y = height - top - (row + 1) * (self.above + self.height)
            axes = figure.add_axes(
                (x / width, y / height, self.width / width, self.height / height)
            )
            axes.spines[["top", "right"]].set_visible(False)
            axes.tick_params(labelsize=8.5)
            panels.append(axes)
        return figure, panels


class _ChartMaker:
    def __init__(self, report: FieldReport) -> None:
        estimate = report.estimate
        topics = report.counter.topics
        self.report = report
        self.papers = estimate.nouns.hyperedge.many
        self.totals = report.counter.count_together()
        by_size = np.argsort(-self.totals.expected[0], kind="stable").tolist()
        self.order = sorted(by_size, key=lambda topic: topic == estimate.other)
        coloured = self.order if len(topics) > len(COLOURS) else range(len(topics))
        pairs = zip(coloured, COLOURS, strict=False)
        self.colours = {topics[topic]: colour for topic, colour in pairs if topic != estimate.other}

    def charts(self) -> Iterator[Chart]:
        report = self.report
        if self.order and len(report.years) > 1:
            yield Chart("trends", report.trends, self._draw_trends)
        for kind, places in report.places.items():
            if len(places):
                table = leading_places(report, kind).head(MOST_PLACES)
                table = table.drop(columns=["expected", "low", "high", "share"])
                yield Chart(kind, table, partial(self._draw_places, kind, table))
        if self.order and (len(report.years) or len(report.institutions)):
            table = self._topic_table()
            yield Chart("topics", table, partial(self._draw_topics, table))
        if self.order and len(report.institutions):
            table = self._leader_table()
            yield Chart("leading_institutions", table, partial(self._draw_leaders, table))
        if len(report.roster_profile):
            yield Chart("roster", report.roster_profile, self._draw_roster)

    def _topic_table(self) -> pd.DataFrame:
        totals = self.totals
        columns = {
            "topic": self.report.counter.topics,
            "papers": totals.expected[0].round(2),
            "low": totals.low[0].round(2),
            "high": totals.high[0].round(2),
            "known": totals.known[0].round(2),
        }
        return pd.DataFrame(columns).iloc[self.order]

    def _leader_table(self) -> pd.DataFrame:
        names = self.report.counter.topics
        tables = {
            names[topic]: leading_places(self.report, "institutions", [topic]).head(LEADERS_LISTED)
            for topic in self.order
        }
        return pd.concat(tables, names=["topic", None]).reset_index(level=0)

    def _draw_topics(self, table: pd.DataFrame) -> Figure:
        table = table.head(MOST_BARS)
        grid = _PanelGrid(BAR_HEIGHT * len(table))
        figure, (axes,) = grid.figure(f"{self.papers} by topic", self._caution("line"))
        papers = table["papers"]
        _draw_bars(axes, table["topic"], papers, list(map(self._colour, table["topic"])))
        _label_bars(axes, papers, table["low"], table["high"], papers.map("{:,.0f}".format))
        return figure

    def _draw_places(self, kind: str, table: pd.DataFrame) -> Figure:
        title = f"{kind} with the most {self.papers}"
        note = f"Each counts once for each of its {kind}. The dark part is the fractional count."
        figure, (axes,) = _PanelGrid(BAR_HEIGHT * len(table)).figure(title, note)
        names = table["institution" if kind == "institutions" else "country"]
        papers = table["papers"]
        _draw_bars(axes, names, papers, PALE_BLUE)
        axes.barh(range(len(table)), table["fractional"], 0.7, color=COLOURS[0])
        _label_bars(axes, papers, papers, papers, papers.map("{:,.0f}".format))
        return figure

    def _draw_leaders(self, table: pd.DataFrame) -> Figure:
        groups = list(table.groupby("topic", sort=False))[:MOST_PANELS]
        above = 0.45 if len(groups) > 1 else 0.1
        grid = _PanelGrid(BAR_HEIGHT * LEADERS_DRAWN, 1.9, len(groups), columns=2, above=above)
        title = f"institutions with the most {self.papers} in each topic"
        figure, panels = grid.figure(title, self._caution("line"))
        for axes, (topic, leaders) in zip(panels, groups, strict=True):
            leaders = leaders.head(LEADERS_DRAWN)
            papers = leaders["expected"]
            _draw_bars(axes, leaders["institution"], papers, self._colour(topic), LEADERS_DRAWN)
            _label_bars(axes, papers, leaders["low"], leaders["high"], papers.map("{:,.1f}".format))
            _caption(axes, _shorten(topic, 58), x=-(NAMES_WIDTH - 0.2) / grid.width)
        return figure

    def _draw_trends(self) -> Figure:
        topics = self.order[:MOST_PANELS]
        note = self._caution("band")
        years = self.report.trend.years
        if years.are_unfinished[years.are_drawn].any():
            note += " Dashes lead to a year that looks unfinished."
        if not years.are_drawn.all():
            note += f" Years with very few {self.papers} are left out."
        columns = 2 if len(topics) in (2, 4) else 3
        grid = _PanelGrid(1.3, 8.4 / columns, len(topics), columns, left=0.7, above=0.95)
        figure, panels = grid.figure(f"each topic's share of a year's {self.papers}", note)
        for axes, topic in zip(panels, topics, strict=True):
            self._draw_trend(axes, topic)
        return figure

    def _draw_trend(self, axes: Any, topic: int) -> None:
        trend = self.report.trend
        drawn = trend.years.are_drawn
        years = trend.years.distinct[drawn]
        shares, low, high = (trend.counts.shares(each)[drawn, topic] for each in trend.counts.band)
        colour = self._colour(trend.topics[topic])
        finished = int((~trend.years.are_unfinished[drawn]).sum())
        dashed = slice(max(finished - 1, 0), None)
        axes.fill_between(years, low, high, color=colour, alpha=0.22, linewidth=0)
        axes.plot(years[:finished], shares[:finished], color=colour)
        axes.plot(years[dashed], shares[dashed], "--", color=colour)

        top = np.fmax(high, shares).max()
        axes.set_ylim(0, min(max(top * 1.08, 0.01), 1.02))
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter("{x:.0f}")
        axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=int(top < 0.03)))
        _caption(axes, _shorten(trend.topics[topic], 38), pad=17)
        verdict = trend.verdict(topic) + trend.movement(topic).replace("from", ":", 1)
        axes.text(0, 1.05, verdict, transform=axes.transAxes, size=7, color="0.3")

    def _draw_roster(self) -> Figure:
        table = self.report.roster_profile.head(MOST_BARS)
        note = self._caution("line") + " A diamond marks the whole field's share."
        grid = _PanelGrid(BAR_HEIGHT * len(table))
        figure, (axes,) = grid.figure("the roster beside the field", note)
        _draw_bars(axes, table["topic"], table["share"], list(map(self._colour, table["topic"])))
        axes.plot(table["field"], range(len(table)), "D", color="0.1", markersize=4)
        labels = [f"{share:.0%} {verdict}" for share, verdict in table[["share", "verdict"]].values]
        marks = np.maximum(table["share"], table["field"])
        _label_bars(axes, marks, table["low"], table["high"], labels)
        return figure

    def _colour(self, topic: object) -> str:
        return self.colours.get(str(topic), GREY)

    def _caution(self, mark: str) -> str:
        """The verdict on the whole result, as a figure travels without its summary."""
        counter = self.report.counter
        if not counter.topics or counter.is_known.all():
            return ""
        caption = self.report.estimate.trust.caption
        if not counter.is_audited:
            return caption
        return f"{caption} The true value is within the {mark} nine times in ten."


def _draw_bars(axes: Any, names: pd.Series, values: pd.Series, colours: Any, rows: int = 0) -> None:
    """Named horizontal bars, with room for at least `rows` of them."""
    axes.barh(range(len(values)), values, 0.7, color=colours)
    axes.set_axis_off()
    axes.set_ylim(max(rows, len(values)) - 0.5, -0.5)
    beside = {"transform": axes.get_yaxis_transform(), "ha": "right", "va": "center"}
    for row, name in enumerate(names):
        axes.text(-0.02, row, _shorten(name, 48), size=8.5, **beside)


def _label_bars(
    axes: Any, values: pd.Series, low: pd.Series, high: pd.Series, labels: Iterable[str]
) -> None:
    """Draws each bar's band if it has one, and its label beyond both."""
    ends = np.fmax(high, values)
    axes.hlines(range(len(values)), low, high, color="0.15", linewidth=1)
    for row, (end, label) in enumerate(zip(ends, labels, strict=True)):
        axes.annotate(label, (end, row), (6, 0), textcoords="offset points", va="center", size=8.5)
    axes.set_xlim(0, 1.22 * ends.max() or 1)


def _caption(axes: Any, text: str, x: float = 0, pad: float = 4) -> None:
    axes.set_title(text, loc="left", x=x, y=1, pad=pad, size=9.5, weight="bold")


def _shorten(name: object, length: int) -> str:
    name = str(name)
    return escape_math(name if len(name) <= length else f"{name[: length - 1].rstrip()}…")
