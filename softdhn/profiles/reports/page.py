"""The landscape's part of the explorer's data. web/explorer/contents.d.ts describes it."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.profiles.reports.changes import Changes, changes
from softdhn.profiles.reports.comparison import LACKING
from softdhn.profiles.reports.landscape import Landscape
from softdhn.profiles.reports.layout import map_of

WHOLE = 10_000
MOST_PLACE_SHARES = 300_000  # places × topics; past it, the smallest places are left out


def page_parts(
    landscape: Landscape, vertices: np.ndarray, hyperedges: np.ndarray, memberships: np.ndarray
) -> dict[str, Any]:
    """The arguments are the dataset's numbers of what the page holds, in the page's order."""
    dataset, years = landscape.estimate.dataset, landscape.trend.years.of_papers
    points = map_of(dataset, vertices, hyperedges)
    of_people = changes(landscape.counter, dataset.hypergraph.incidence[vertices], years)
    return {
        **{kind: _places(landscape, kind, hyperedges, memberships) for kind in landscape.places},
        "trend": _trend(landscape),
        "roster": _roster(landscape, vertices, hyperedges),
        "map": points and {"people": _whole(points[0]), "papers": _whole(points[1])},
        "changes": _changes(landscape, of_people),
    }


def _places(
    landscape: Landscape, kind: str, hyperedges: np.ndarray, memberships: np.ndarray
) -> dict[str, Any] | None:
    if not len(places := landscape.places[kind]):
        return None
    kept = slice(MOST_PLACE_SHARES // max(len(landscape.counter.topics), 1))
    table, counts = getattr(landscape, kind)[kept], landscape.place_counts[kind]
    blank = [""] * len(table)
    is_country = kind == "countries"
    countries = table["country"].fillna("").tolist()
    return {
        "total": len(places),
        "unplaced": places.unplaced,
        "ids": places.ids[kept].tolist(),
        "names": countries if is_country else places.ids[kept].tolist(),
        "countries": blank if is_country else countries,
        "spellings": blank if is_country else table["spellings"].fillna("").tolist(),
        "counts": table["papers"].tolist(),
        "fractional": table["fractional"].round(2).tolist(),
        "people": table["people"].tolist(),
        "changes": _changes(landscape, landscape.place_changes[kind])[kept],
        "shares": _whole(counts.shares(counts.expected)[kept]),
        "lows": _bounds(counts.shares(counts.low)[kept]),
        "highs": _bounds(counts.shares(counts.high)[kept]),
        "ofPapers": _lists(places.papers[kept].T.tocsr()[hyperedges]),
        "ofMemberships": _lists(places.memberships[kept].T.tocsr()[memberships]),
    }


def _trend(landscape: Landscape) -> dict[str, Any] | None:
    trend = landscape.trend
    years, counts = trend.years, trend.counts
    if not len(years.steps):
        return None
    papers = {"values": counts.expected}
    if counts.has_bands:
        papers |= {"lows": counts.low, "highs": counts.high}
    shares = {name: counts.shares(values) for name, values in papers.items()}
    topics = [
        {
            "verdict": trend.verdict(topic),
            "sentence": trend.sentence(topic),
            "papers": {name: own[:, topic].round(2).tolist() for name, own in papers.items()},
            "shares": {name: _whole(own[:, topic]) for name, own in shares.items()},
        }
        for topic in range(len(trend.topics) if len(years.steps) > 1 else 0)
    ]
    return {
        "years": years.steps.tolist(),
        "undated": years.undated,
        "isLastOpen": bool(years.are_unfinished[-1]),
        "topics": topics,
    }


def _roster(
    landscape: Landscape, vertices: np.ndarray, hyperedges: np.ndarray
) -> dict[str, Any] | None:
    if not (landscape.roster and (comparison := landscape.comparison)):
        return None
    people = pd.Index(vertices)
    members = np.sort(people.get_indexer(comparison.vertices))
    papers = pd.Index(hyperedges).get_indexer(comparison.papers)
    outsiders = comparison.outsiders.assign(person=people.get_indexer(comparison.outsiders.vertex))
    outsiders = outsiders[outsiders["person"] >= 0].set_index("topic").drop(columns="vertex")
    return {
        "people": members[members >= 0].tolist(),
        "papers": papers[papers >= 0].tolist(),
        "problems": landscape.roster.problems.fillna("").to_dict("records"),
        "shares": _whole(comparison.shares),
        "lows": _bounds(comparison.low),
        "highs": _bounds(comparison.high),
        "field": _whole(comparison.field),
        "verdicts": comparison.verdicts.tolist(),
        "gaps": [
            {"topic": topic, "outsiders": outsiders[outsiders.index == topic].to_dict("records")}
            for topic in comparison.topics_that_are(LACKING)
        ],
    }


def _changes(landscape: Landscape, found: Changes) -> list[list[Any] | None]:
    listed: list[list[Any] | None] = [None] * len(found.splits)
    if landscape.counter.topics:
        largest = found.largest(landscape.estimate.other)
        for row in np.flatnonzero(found.splits).tolist():
            topic = int(largest[row])
            shares = (round(WHOLE * side[row, topic]) for side in (found.before, found.after))
            listed[row] = [int(found.splits[row]), topic, *shares, found.verdict(row, topic)]
    return listed


def _lists(rows: csr_array) -> list[list[int]]:
    entries, starts = rows.indices.tolist(), rows.indptr.tolist()
    return [entries[start:end] for start, end in pairwise(starts)]


def _bounds(shares: np.ndarray) -> list[int] | None:
    return None if np.isnan(shares).any() else _whole(shares)


def _whole(shares: np.ndarray) -> list[int]:
    return np.rint(shares * WHOLE).astype(int).ravel().tolist()
