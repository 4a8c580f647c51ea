"""Who, or which place, has the most work in some topics; and who is most like someone.

The explorer's lookup.js finds the same in the browser.
"""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from softdhn.bibliography.authors.index import PeopleIndex
from softdhn.bibliography.institutions.index import InstitutionIndex
from softdhn.bibliography.institutions.keys import country_code
from softdhn.data.labels import bin_indices
from softdhn.data.tables.cells import spelling_key
from softdhn.profiles.reports.counting import TopicCounter, indicators
from softdhn.profiles.reports.places import Places
from softdhn.profiles.reports.report import FieldReport
from softdhn.profiles.topics.estimate import Estimate
from softdhn.utils.errors import InputError, some_names, unknown_name

ENOUGH_TO_COMPARE = 3  # hyperedges or ratings; with fewer, a histogram says little

YearSpan = int | str | range | tuple[int | None, int | None]


class Scope(NamedTuple):
    """The part of the field that a ranking is over: some years, a country, an institution.

    Attributes:
        papers: For each paper, whether it counts.
        memberships: Likewise. A person's paper counts only if they wrote it from that place.
        country: Its name, or blank.
    """

    papers: np.ndarray
    memberships: np.ndarray
    country: str


def find_scope(
    report: FieldReport, years: YearSpan | None, country: str | None, institution: str | None
) -> Scope | None:
    """None stands for the whole field."""
    if years is None and country is None and institution is None:
        return None
    dataset = report.estimate.dataset
    papers = np.ones(len(dataset.hyperedges), bool)
    if years is not None:
        first, last = _first_and_last(years)
        of_papers = report.trend.years.of_papers
        if not of_papers.any():
            raise InputError(f"{dataset.name} holds no years")
        papers = (of_papers > 0) & (first <= of_papers) & (of_papers <= last)
    memberships = papers[dataset.memberships["hyperedge"]]
    country_name = ""
    for kind, name in (("countries", country), ("institutions", institution)):
        if name is None:
            continue
        places = report.places[kind]
        row = _find_place(places, str(name))
        papers &= places.papers[[row]].toarray()[0] > 0
        memberships &= places.memberships[[row]].toarray()[0] > 0
        if kind == "countries":
            country_name = places.names["country"][row]
    return Scope(papers, memberships, country_name)


def rank_people(
    estimate: Estimate, topics: Sequence[str], left_out: list[int], scope: Scope | None = None
) -> pd.DataFrame:
    """Ranks people by their expected hyperedges in the topics, or items by their ratings."""
    bins = _chosen_bins(estimate, topics)
    is_every_bin = len(bins) == len(estimate.bin_names)
    counts = estimate.activity
    shares = np.ones(len(counts)) if is_every_bin else estimate.shares[:, bins].sum(1)
    if scope:
        memberships = estimate.dataset.memberships[["vertex", "hyperedge"]].to_numpy()
        vertices, papers = memberships[scope.memberships].T
        counts = np.bincount(vertices, minlength=len(counts))
        if estimate.hyperedge_shares is not None and not is_every_bin:
            work = estimate.hyperedge_shares[:, bins].sum(1)[papers]
            shares = np.bincount(vertices, work, len(counts)) / counts.clip(min=1)
    if estimate.positions is None:
        scores = shares * counts
    elif topics:
        scores = shares
    else:
        scores = estimate.shares @ np.array(estimate.positions)

    is_ranked = scores > 0 if topics or not is_every_bin else np.ones(len(scores), bool)
    if scope:
        is_ranked &= counts > 0
    is_ranked[left_out] = False
    order = _best_first(estimate, scores, is_ranked)
    if estimate.positions is not None:
        order = order[np.argsort(estimate.activity[order] < ENOUGH_TO_COMPARE, kind="stable")]
    table = _people_table(estimate, order, counts)
    return _with_ranks(table.assign(expected=scores[order], share=shares[order]))


def rank_places(
    report: FieldReport, kind: str, topics: Sequence[str], scope: Scope | None = None
) -> pd.DataFrame:
    """`leading_places`, for the names that a user gave."""
    estimate = report.estimate
    if not len(report.places[kind]):
        raise InputError(f"{estimate.dataset.name} holds no {kind}")
    if topics and not report.counter.topics:
        raise InputError(f"{kind} have no topics, as the {estimate.nouns.hyperedge.many} have none")
    bins = _chosen_bins(estimate, topics) if topics else []
    table = leading_places(report, kind, bins, scope and scope.papers)
    if kind == "institutions" and scope and scope.country:  # and not their partners abroad
        table = _with_ranks(table[table["country"] == scope.country].drop(columns="rank"))
    return table


def leading_places(
    report: FieldReport, kind: str, topics: Sequence[int] = (), papers: np.ndarray | None = None
) -> pd.DataFrame:
    """The places by expected papers in some topics, or with no topic by all their papers.

    Args:
        kind: "institutions" or "countries".
        papers: For each paper whether it counts, if not all do.
    """
    places = report.places[kind]
    sets = places.papers
    if papers is not None:
        sets = indicators(*sets.multiply(papers).nonzero(), *sets.shape)
    if len(topics) > 1 or papers is not None:
        counts = TopicCounter(report.estimate, topics).count(sets)
        column = 0
    else:
        counts = report.place_counts[kind]
        column = topics[0] if topics else 0
    if topics:
        expected, low, high = (values[:, column] for values in counts.band)
    else:
        expected = low = high = counts.sizes.astype(float)
    table = places.names.iloc[:, :2].assign(
        papers=counts.sizes,
        fractional=(sets @ places.paper_fractions).round(3),
        expected=expected.round(2),
        low=low.round(2),
        high=high.round(2),
        share=expected / counts.sizes.clip(min=1),
    )
    order = np.argsort(-expected.round(5), kind="stable")[: np.count_nonzero(expected.round(2))]
    return _with_ranks(table.iloc[order])


def similar_people(estimate: Estimate, vertex: str) -> pd.DataFrame:
    """Likeness is 1 less W₁, as a share of W₁'s largest value.

    It is rounded to a whole percent, so that among near equals the more active come first.
    """
    own = _find_vertex(estimate, vertex)
    gaps = estimate.shares - estimate.shares[own]
    if estimate.positions is None:
        distances = np.abs(gaps).sum(1) / 2
    else:
        distances = np.abs(gaps.cumsum(1)).sum(1) / max(gaps.shape[1] - 1, 1)
    likeness = np.round(1 - distances.astype(float), 2)
    is_ranked = estimate.activity >= min(estimate.activity[own], ENOUGH_TO_COMPARE)
    is_ranked[own] = False
    order = _best_first(estimate, likeness, is_ranked)
    return _people_table(estimate, order, estimate.activity).assign(likeness=likeness[order])


def with_colleagues(
    estimate: Estimate, people: Sequence[str], doubtful_pairs: np.ndarray
) -> list[int]:
    """These people and all who share a hyperedge with one. A doubtful pair counts as one person."""

    def with_doubtful(vertices: np.ndarray) -> np.ndarray:
        return np.union1d(vertices, doubtful_pairs[np.isin(doubtful_pairs, vertices).any(1)])

    named = with_doubtful(np.array([_find_vertex(estimate, person) for person in people], int))
    incidence = estimate.dataset.hypergraph.incidence
    colleagues = np.flatnonzero(incidence @ incidence[named].sum(0))
    return with_doubtful(np.union1d(named, colleagues)).tolist()


def _chosen_bins(estimate: Estimate, topics: Sequence[str]) -> list[int]:
    """The numbers of the topics. With none given, those of all but `Other`."""
    bins = bin_indices(list(topics), estimate.bin_names)
    if (bins < 0).any():
        raise unknown_name(estimate.nouns.bin.one, topics[int(bins.argmin())], estimate.bin_names)
    if len(bins):
        return np.unique(bins).tolist()
    return [bin for bin in range(len(estimate.bin_names)) if bin != estimate.other]


def _best_first(estimate: Estimate, scores: np.ndarray, is_ranked: np.ndarray) -> np.ndarray:
    """Among equals, the more active come first."""
    order = estimate.most_active_first[is_ranked[estimate.most_active_first]]
    return order[np.argsort(-scores[order].round(5), kind="stable")]


def _people_table(estimate: Estimate, vertices: np.ndarray, counts: np.ndarray) -> pd.DataFrame:
    columns = {
        "vertex": estimate.dataset.vertices[vertices],
        "name": estimate.dataset.vertex_names[vertices],
        "hyperedges": counts[vertices],
    }
    return pd.DataFrame(columns)


def _with_ranks(table: pd.DataFrame) -> pd.DataFrame:
    table = table.reset_index(drop=True)
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    return table


def _is_spelled_like(names: pd.Index, name: str) -> np.ndarray:
    return spelling_key(names) == spelling_key(pd.Index([name]))[0]


def _find_vertex(estimate: Estimate, wanted: str) -> int:
    """By its id, or else by its name in any letter case, or else as an author is found."""
    dataset = estimate.dataset
    noun = estimate.nouns.vertex
    if wanted in dataset.vertices:
        return dataset.vertices.get_loc(wanted)
    named = np.flatnonzero(_is_spelled_like(dataset.vertex_names, wanted)).tolist()
    if not named and "spelling" in dataset.member_details:
        match = PeopleIndex(dataset).find(wanted)
        if match.sure is not None:
            named = [match.sure]
        elif len(match.possible) > 1:
            named = list(match.possible)
    if len(named) > 1:
        ids = some_names(dataset.vertices[named].tolist())
        raise InputError(f"{noun.counted(len(named))} are named {wanted!r}; give an id: {ids}")
    if not named:
        closest = get_close_matches(wanted, dataset.vertex_names, n=1)
        hint = f". Did you mean {closest[0]!r}?" if closest else ""
        raise InputError(f"no {noun.one} has the id or name {wanted!r}{hint}")
    return int(named[0])


def _find_place(places: Places, name: str) -> int:
    """A country by its name or code, or an institution by any of its spellings."""
    ids = places.ids
    if not len(ids):
        raise InputError(f"{places.dataset.name} holds no {places.kind}")
    if places.kind == "countries":
        code = country_code(name) or name
        if code not in ids:
            raise unknown_name("country", name, places.names["country"])
        return ids.get_loc(code)
    if name in ids:
        return ids.get_loc(name)
    fitting = ids[_is_spelled_like(ids, name)].tolist()
    fitting = fitting or sorted(InstitutionIndex(places.dataset).find(name))
    if len(fitting) == 1:
        return ids.get_loc(fitting[0])
    problem = f"no institution is named {name!r}"
    if fitting:
        problem = f"{name!r} fits several institutions"
    hints = " or ".join(map(repr, fitting or get_close_matches(name, ids, n=2)))
    raise InputError(f"{problem}. Did you mean {hints}?" if hints else problem)


def _first_and_last(years: YearSpan) -> tuple[int, int]:
    ends: list[Any] = [years, years]
    text = years.replace(" ", "") if isinstance(years, str) else ""
    if re.fullmatch(r"\d{4}|(\d{4})?[-–](\d{4})?", text):
        parts = re.split("[-–]", text)
        ends = [int(part) if part else None for part in (parts[0], parts[-1])]
    elif isinstance(years, range) and years and years.step == 1:
        ends = [years[0], years[-1]]
    elif isinstance(years, tuple | list):
        ends = list(years)
    if len(ends) == 2 and all(end is None or isinstance(end, Integral) for end in ends):
        first = int(ends[0] or 1)
        last = int(ends[1] or 9999)
        if first <= last:
            return first, last
    raise InputError(f"years must be a year, or the first and last as (2018, 2022); got {years!r}")
