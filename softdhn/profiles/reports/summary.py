"""What the landscape shows and what it leaves out, in a few plain lines."""

from typing import TYPE_CHECKING

from softdhn.profiles.reports.comparison import LACKING, STRONG
from softdhn.profiles.wording import Noun, percent

if TYPE_CHECKING:
    from softdhn.profiles.reports.landscape import Landscape

NAMED = 3  # topics in a line


def summary(landscape: "Landscape") -> list[str]:
    lines = [_places(landscape), _years(landscape), _trends(landscape), *_roster(landscape)]
    return list(filter(None, lines))


def _places(landscape: "Landscape") -> str:
    paper = landscape.estimate.nouns.hyperedge
    nouns = {"institutions": Noun.of("institution"), "countries": Noun.of("country")}
    held = {nouns[kind]: places for kind, places in landscape.places.items() if len(places)}
    if not held:
        return ""
    counts = " and ".join(noun.counted(len(places)) for noun, places in held.items())
    lacking = [
        f"no {noun.one} for {paper.counted(places.unplaced)}"
        for noun, places in held.items()
        if places.unplaced
    ]
    line = f"The addresses name {counts}."
    return f"{line} There is {', and '.join(lacking)}." if lacking else line


def _years(landscape: "Landscape") -> str:
    years, paper = landscape.trend.years, landscape.estimate.nouns.hyperedge
    if not len(steps := years.steps):
        return ""
    span = f"{steps[0]} to {steps[-1]}" if len(steps) > 1 else steps[0]
    line = f"The {paper.many} are from {span}."
    if unfinished := [str(year) for year in steps[years.are_unfinished]]:
        line += f" {' and '.join(unfinished)} look{'s' * (len(unfinished) == 1)} unfinished."
    if years.undated:
        line += f" There is no year for {paper.counted(years.undated)}."
    return line


def _trends(landscape: "Landscape") -> str:
    trend = landscape.trend
    if not (trend.topics and trend.change.splits[0]):
        return ""
    if not trend.counts.has_bands:
        return "No trend can be told until the accuracy is known."
    before, after, signs = (values[0] for values in trend.change[1:])
    order = [t for t in (-abs(after - before)).argsort() if t != landscape.estimate.other]
    lines = []
    for opening, sign in (("Growing", 1), ("Shrinking", -1)):
        moved = [
            f"{trend.topics[topic]} ({percent(before[topic])} to {percent(after[topic])})"
            for topic in order
            if signs[topic] == sign
        ]
        if moved:
            lines.append(f"{opening} since {trend.change.splits[0]}: {_first(moved)}.")
    return " ".join(lines) or "No topic's share is clearly growing or shrinking."


def _roster(landscape: "Landscape") -> list[str]:
    if not (landscape.roster and (comparison := landscape.comparison)):
        return []
    nouns, names = landscape.estimate.nouns, landscape.estimate.bin_names
    line = (
        f"The roster has {nouns.vertex.counted(len(comparison.vertices))}, "
        f"with {nouns.hyperedge.counted(len(comparison.papers))}."
    )
    for verdict, opening in ((STRONG, "It is strong in"), (LACKING, "Beside the field, it lacks")):
        if topics := [names[topic] for topic in comparison.topics_that_are(verdict)]:
            line += f" {opening} {_first(topics)}."
    return [line, *landscape.roster.notes]


def _first(names: list[str]) -> str:
    """Topics' names often hold commas."""
    return "; ".join(names[:NAMED]) + (f"; and {len(names) - NAMED} more" if names[NAMED:] else "")
