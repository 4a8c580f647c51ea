"""The swaps and the declines that the chair made on match.html, from the file that it saves."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from softdhn.data.tables.reading import read_table
from softdhn.data.tables.writing import unescape_formula
from softdhn.profiles.matching.conflicts import DECLINED
from softdhn.profiles.matching.rounds import Continuation, MatchRecord, Pair, StandingPairs

FORMAT = "1"
_COLUMNS = ["format", "match", "key", "hyperedge", "vertex", "decision", "replacement"]


class ChairDecision(NamedTuple):
    """One row, by ids. With no `replacement`, the reviewer has declined."""

    key: str
    paper: str
    vertex: str
    replacement: str


def read_decisions(path: Path | None, earlier: MatchRecord) -> list[ChairDecision]:
    """Those that no round has taken in, so that one file can be given again and again."""
    if path is None:
        return []
    table = read_table(path, _COLUMNS)
    cells = pd.DataFrame({name: table.text(name).fillna("") for name in _COLUMNS})
    decisions = {}
    for row, version, match, key, paper, vertex, kind, other in cells.itertuples():
        if version != FORMAT:
            raise table.error(row, f"its format is {version!r}, and this softdhn reads {FORMAT}")
        if key in earlier.decisions:
            continue
        if match != earlier.match:
            raise table.error(row, "it is from the page of another match than the one in --out")
        if not key or (kind, bool(other)) not in (("decline", False), ("swap", True)):
            raise table.error(row, "it is neither a decline nor a swap with a replacement")
        decisions[key] = ChairDecision(key, *map(unescape_formula, (paper, vertex, other)))
    return list(decisions.values())


def declined_pairs(
    decisions: list[ChairDecision], past: Continuation
) -> tuple[list[Pair], list[str]]:
    """Those that are still there. Each of the rest gets a caution, and is barred for later."""
    earlier = past.earlier
    pairs = []
    cautions = []
    for _, paper, vertex, _ in (each for each in decisions if not each.replacement):
        if pair := past.pair(paper, vertex):
            pairs.append(pair)
            continue
        cautions.append(f"{vertex} declined {paper}, but one of them is no longer in the match.")
        if paper in earlier.papers and vertex in earlier.people:
            earlier.barred.append([paper, vertex, DECLINED])
    return pairs, cautions


def make_swaps(
    decisions: list[ChairDecision],
    past: Continuation,
    standing: StandingPairs,
    is_allowed: Callable[[Pair], bool],
    ids: pd.Index,
) -> tuple[list[Pair], list[str]]:
    """Makes those that still can be made. Gives the pairs swapped out, and a caution for the rest.

    Args:
        is_allowed: Whether a pair has a reviewer, and no conflict.
        ids: Those of today's vertices.
    """
    swapped_out = []
    cautions = []
    for _, paper, vertex, replacement in (each for each in decisions if each.replacement):
        old = past.pair(paper, vertex)
        other = past.people.get(replacement, int(ids.get_indexer([replacement])[0]))
        if old is None or old not in standing.kept:
            why = "that pair no longer stands"
        elif (old[0], other) in standing.kept or (old[0], other) in standing.put:
            why = "they review it already"
        elif not is_allowed((old[0], other)):
            why = "they now have a conflict with it, or are no longer a reviewer"
        else:
            standing.drop(old, "swapped on the page")
            standing.add((old[0], other), "swapped on the page")
            swapped_out.append(old)
            continue
        cautions.append(f"On {paper}, {vertex} was not swapped for {replacement}: {why}.")
    return swapped_out, cautions
