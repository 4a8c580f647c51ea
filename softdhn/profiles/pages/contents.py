"""The data of the explorer. scripts/explorer/contents.d.ts describes each field."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.bibliography.identifiers import DOI
from softdhn.bibliography.institutions.keys import country_spellings
from softdhn.data.dataset import Dataset
from softdhn.profiles.pages.map import map_points
from softdhn.profiles.reports.report import LACKING, FieldReport
from softdhn.profiles.reports.result import Snapshot
from softdhn.profiles.reports.trends import Changes, Trends
from softdhn.profiles.topics.estimate import Estimate
from softdhn.profiles.topics.keywords import keyword_uses
from softdhn.profiles.wording import dataset_title, detail_texts, titles

WHOLE = 10_000  # shares are sent as whole numbers, in parts of this
KEYWORDS_SHOWN = 14  # of each topic
# So that the page stays quick. Past these, the least active people and places are left out.
MOST_VERTICES = 100_000
MOST_HYPEREDGES = 200_000
MOST_MEMBERSHIPS = 2_000_000
MOST_SHARES = 7_000_000  # vertices × bins
MOST_PLACE_SHARES = 300_000  # places × topics
MOST_GUESSES = 1_000_000  # hyperedges × the topics that are kept of each


def explorer_contents(snapshot: Snapshot, project_id: str) -> dict[str, Any]:
    """All but its `labelling`. By `project_id`, the browser keeps projects' answers apart."""
    estimate = snapshot.estimate
    dataset = estimate.dataset
    vertices = _vertices_that_fit(estimate)
    memberships = _memberships_of(estimate, vertices)
    hyperedges = memberships["hyperedge"].unique()
    report = report_contents(snapshot.report, vertices, hyperedges, memberships.index.to_numpy())
    return {
        "title": dataset_title(dataset),
        "key": project_id,
        "revision": snapshot.revision,
        "known": estimate.known,
        "nouns": {
            "person": estimate.nouns.vertex._asdict(),
            "paper": estimate.nouns.hyperedge._asdict(),
            "topic": estimate.nouns.bin._asdict(),
        },
        "totals": {"people": len(dataset.vertices), "papers": len(dataset.hyperedges)},
        "trust": trust_contents(estimate),
        "topics": _topics(estimate, snapshot.state.names, hyperedges),
        "positions": estimate.positions,
        "people": _people(estimate, vertices) | {"changes": report.pop("changes")},
        "papers": _papers(estimate, hyperedges, memberships),
        "doubts": _doubts(snapshot.people_to_check, dataset.vertices[vertices]),
        "doubtfulPairs": _pairs_in_page(snapshot.doubtful_pairs(), vertices),
        **report,
    }


def trust_contents(estimate: Estimate) -> dict[str, Any]:
    trust = estimate.trust
    has_guesses = estimate.known == "topics" and not estimate.is_known.all()
    return {
        "headline": trust.headline,
        "caption": trust.caption,
        "details": [*trust.details, trust.basis],
        "needsCaution": bool(trust.is_poor or (has_guesses and trust.accuracies is None)),
        "accuracies": trust.accuracies and _nullable(np.array(trust.accuracies)),
        "accuracyRange": trust.accuracy_range and _nullable(np.array(trust.accuracy_range)),
    }


def _vertices_that_fit(estimate: Estimate) -> np.ndarray:
    """The most active, as far as the page's limits allow."""
    most = min(MOST_VERTICES, MOST_SHARES // max(len(estimate.bin_names), 1))
    order = estimate.most_active_first[:most]
    if estimate.positions:
        return order
    incidence = estimate.dataset.hypergraph.incidence[order]
    memberships_so_far = incidence.indptr[1:]
    _, first_memberships = np.unique(incidence.indices, return_index=True)
    hyperedges_so_far = np.searchsorted(np.sort(first_memberships), memberships_so_far)
    fits = (memberships_so_far <= MOST_MEMBERSHIPS) & (hyperedges_so_far <= MOST_HYPEREDGES)
    return order[: max(fits.sum(), 1)]


def _memberships_of(estimate: Estimate, vertices: np.ndarray) -> pd.DataFrame:
    """Paper after paper, each with its `person`, which is a position in `vertices`."""
    rows = estimate.dataset.memberships.filter(["vertex", "hyperedge", "position"])
    if estimate.positions:  # an item does not list its raters
        rows = rows[:0]
    rows = rows.assign(person=pd.Index(vertices).get_indexer(rows["vertex"]))
    order = [column for column in ("hyperedge", "position", "person") if column in rows]
    return rows[rows["person"] >= 0].sort_values(order)


def _topics(
    estimate: Estimate, descriptions: dict[str, str], hyperedges: np.ndarray
) -> list[dict[str, Any]]:
    dataset = estimate.dataset
    names = estimate.bin_names
    if not names:
        return []
    if estimate.known == "topics" and estimate.hyperedge_shares is not None:
        expected = estimate.hyperedge_shares.sum(0)
        known = dataset.hyperedge_topics.sum(0)
    elif estimate.known == "ratings" and dataset.counts is not None:
        expected = known = dataset.counts.sum(0)
    else:
        expected = estimate.shares.sum(0)
        known = dataset.labels.sum(0)
    keywords = keyword_uses(estimate, KEYWORDS_SHOWN)
    in_page = pd.Index(hyperedges)
    unknown = np.full(len(names), np.nan)
    columns = {
        "name": names,
        "description": [descriptions.get(name, "") for name in names],
        "expected": _nullable(expected),
        "known": _nullable(known),
        "words": [_words(keywords.get(name, {}), in_page) for name in names],
        "precision": _nullable(unknown if estimate.precision is None else estimate.precision),
        "recall": _nullable(unknown if estimate.recall is None else estimate.recall),
    }
    return pd.DataFrame(columns, dtype=object).to_dict("records")


def _words(keywords: dict[str, np.ndarray], in_page: pd.Index) -> list[dict[str, Any]]:
    """The page has no abstracts to search, so each word lists its papers."""
    papers = {word: in_page.get_indexer(hyperedges) for word, hyperedges in keywords.items()}
    return [{"word": word, "papers": own[own >= 0].tolist()} for word, own in papers.items()]


def _people(estimate: Estimate, vertices: np.ndarray) -> dict[str, list[Any]]:
    dataset = estimate.dataset
    details = dataset.vertex_details
    ratings = dataset.counts if estimate.known == "ratings" else None
    return {
        "ids": dataset.vertices[vertices].tolist(),
        "names": dataset.vertex_names[vertices].tolist(),
        "spellings": detail_texts(details, "spellings", vertices),
        "formerIds": detail_texts(details, "former_ids", vertices),
        "orcids": detail_texts(details, "orcid", vertices),
        "counts": estimate.activity[vertices].tolist(),
        "known": estimate.known_counts[vertices].tolist(),
        "radii": _nullable(estimate.radii[vertices]),
        "areVague": estimate.is_vague[vertices].tolist(),
        "mainTopics": estimate.main_topics[vertices].tolist(),
        "shares": _flat_shares(estimate.shares[vertices]),
        "ratings": [] if ratings is None else ratings[vertices].astype(int).ravel().tolist(),
    }


def _papers(
    estimate: Estimate, hyperedges: np.ndarray, memberships: pd.DataFrame
) -> dict[str, list[Any]]:
    dataset = estimate.dataset
    details = dataset.hyperedge_details
    shares = estimate.hyperedge_shares
    shares = np.empty((len(hyperedges), 0)) if shares is None else shares[hyperedges]
    people = memberships["person"].tolist()
    starts = np.searchsorted(memberships["hyperedge"], hyperedges).tolist()
    years = pd.to_numeric(pd.Series(detail_texts(details, "year", hyperedges)), errors="coerce")
    return {
        "ids": dataset.hyperedges[hyperedges].tolist(),
        "titles": titles(dataset).iloc[hyperedges].tolist(),
        "dois": _dois(dataset).iloc[hyperedges].tolist(),
        "years": years.where(years.between(1000, 9999), 0).astype(int).tolist(),
        "venues": detail_texts(details, "venue", hyperedges),
        "known": estimate.is_known[hyperedges].tolist(),
        "topics": largest_shares(shares, MOST_GUESSES // max(len(hyperedges), 1)),
        "people": _split_at(people, [*starts, len(people)]),
    }


def _dois(dataset: Dataset) -> pd.Series:
    """Blank where it is the id, to keep the page small."""
    ids = pd.Series(dataset.hyperedges)
    dois = dataset.hyperedge_details.get("doi", ids)
    return dois.where(dois.str.fullmatch(DOI.pattern) & (dois != ids), "")


def _doubts(cases: pd.DataFrame, ids: pd.Index) -> list[dict[str, Any]]:
    """The doubtful cases of who is who, among the people in the page."""
    doubts = []
    for case in cases.itertuples():
        papers = case.papers.split(" | ") if case.papers else []
        if case.other:
            people = ids.get_indexer([case.person, case.other]).tolist()
            question = f"Are {case.name} and {case.other_name} one person?"
        else:
            people = ids.get_indexer([case.person]).tolist()
            which = "Is this paper" if len(papers) == 1 else f"Are these {len(papers)} papers"
            question = f"{which} by the same {case.other_name} as the others?"
        if min(people) >= 0:
            evidence = f"Now taken for {case.now}. {case.evidence}."
            doubts.append(
                {"people": people, "papers": papers, "question": question, "evidence": evidence}
            )
    return doubts


def _pairs_in_page(pairs: np.ndarray, vertices: np.ndarray) -> list[list[int]]:
    positions = pd.Index(vertices).get_indexer(pairs.ravel()).reshape(-1, 2)
    return positions[(positions >= 0).all(1)].tolist()


def report_contents(
    report: FieldReport, vertices: np.ndarray, hyperedges: np.ndarray, memberships: np.ndarray
) -> dict[str, Any]:
    """The places, trends, roster and map. The arrays say what the page holds, in its order."""
    dataset = report.estimate.dataset
    points = map_points(dataset, vertices, hyperedges)
    return {
        **{kind: _places(report, kind, hyperedges, memberships) for kind in report.places},
        "trend": _trend(report.trend),
        "roster": _roster(report, vertices, hyperedges),
        "map": points and {"people": _flat_shares(points[0]), "papers": _flat_shares(points[1])},
        "changes": _changes(report, report.changes(dataset.hypergraph.incidence[vertices])),
    }


def _places(
    report: FieldReport, kind: str, hyperedges: np.ndarray, memberships: np.ndarray
) -> dict[str, Any] | None:
    places = report.places[kind]
    if not len(places):
        return None
    kept = slice(MOST_PLACE_SHARES // max(len(report.counter.topics), 1))
    table = getattr(report, kind)[kept]
    counts = report.place_counts[kind].of_sets(kept)
    ids = places.ids[kept].tolist()
    countries = table["country"].fillna("").tolist()
    is_country = kind == "countries"
    if is_country:
        spellings = ["; ".join(country_spellings(code)) for code in ids]
    else:
        spellings = table["spellings"].fillna("").tolist()
    return {
        "total": len(places),
        "unplaced": places.unplaced,
        "ids": ids,
        "names": countries if is_country else ids,
        "countries": [""] * len(ids) if is_country else countries,
        "spellings": spellings,
        "counts": table["papers"].tolist(),
        "fractional": table["fractional"].round(2).tolist(),
        "people": table["people"].tolist(),
        "changes": _changes(report, report.place_changes[kind])[kept],
        "shares": _flat_shares(counts.shares(counts.expected)),
        "lows": _flat_bounds(counts.shares(counts.low)),
        "highs": _flat_bounds(counts.shares(counts.high)),
        "ofPapers": _columns_of_rows(places.papers[kept].T.tocsr()[hyperedges]),
        "ofMemberships": _columns_of_rows(places.memberships[kept].T.tocsr()[memberships]),
    }


def _trend(trend: Trends) -> dict[str, Any] | None:
    years = trend.years
    counts = trend.counts
    if not len(years.distinct):
        return None
    papers = {"values": counts.expected}
    if counts.has_bands:
        papers |= {"lows": counts.low, "highs": counts.high}
    shares = {name: counts.shares(values) for name, values in papers.items()}
    topics = [
        {
            "verdict": trend.verdict(topic),
            "sentence": trend.sentence(topic),
            "papers": {name: papers[name][:, topic].round(2).tolist() for name in papers},
            "shares": {name: _flat_shares(shares[name][:, topic]) for name in shares},
        }
        for topic in range(len(trend.topics))
    ]
    return {
        "years": years.distinct.tolist(),
        "undated": years.undated,
        "areDrawn": years.are_drawn.tolist(),
        "isLastOpen": bool(years.are_unfinished[-1]),
        "topics": topics if len(years.distinct) > 1 else [],
    }


def _roster(
    report: FieldReport, vertices: np.ndarray, hyperedges: np.ndarray
) -> dict[str, Any] | None:
    comparison = report.comparison
    if not (report.roster and comparison):
        return None
    people = pd.Index(vertices)
    members = np.sort(people.get_indexer(comparison.vertices))
    papers = pd.Index(hyperedges).get_indexer(comparison.papers)
    outsiders = comparison.outsiders.assign(person=people.get_indexer(comparison.outsiders.vertex))
    outsiders = outsiders[outsiders["person"] >= 0].set_index("topic").drop(columns="vertex")
    return {
        "people": members[members >= 0].tolist(),
        "papers": papers[papers >= 0].tolist(),
        "problems": report.roster.problems.fillna("").to_dict("records"),
        "shares": _flat_shares(comparison.shares),
        "lows": _flat_bounds(comparison.low),
        "highs": _flat_bounds(comparison.high),
        "field": _flat_shares(comparison.field),
        "verdicts": comparison.verdicts.tolist(),
        "gaps": [
            {"topic": topic, "outsiders": outsiders[outsiders.index == topic].to_dict("records")}
            for topic in comparison.topics_that_are(LACKING)
        ],
    }


def _changes(report: FieldReport, changes: Changes) -> list[list[Any] | None]:
    """For each set with enough papers, the change of the topic that moved most."""
    rows: list[list[Any] | None] = [None] * len(changes.splits)
    if not report.counter.topics:
        return rows
    largest = changes.largest(report.estimate.other)
    for row in np.flatnonzero(changes.splits).tolist():
        topic = int(largest[row])
        before = round(WHOLE * changes.before[row, topic])
        after = round(WHOLE * changes.after[row, topic])
        rows[row] = [int(changes.splits[row]), topic, before, after, changes.verdict(row, topic)]
    return rows


def largest_shares(shares: np.ndarray, most: int) -> list[list[list[int]]]:
    """For each row, the bin and the size of its `most` largest shares, largest first."""
    bins = np.argsort(-shares, axis=1, kind="stable")[:, :most]
    sizes = _whole_numbers(np.take_along_axis(shares, bins, 1))
    pairs = np.stack([bins, sizes], 2)[sizes > 0].tolist()
    return _split_at(pairs, [0, *np.cumsum((sizes > 0).sum(1)).tolist()])


def _whole_numbers(shares: np.ndarray) -> np.ndarray:
    return np.rint(shares * WHOLE).astype(np.int32)


def _flat_shares(shares: np.ndarray) -> list[int]:
    return _whole_numbers(shares).ravel().tolist()


def _flat_bounds(shares: np.ndarray) -> list[int] | None:
    return None if np.isnan(shares).any() else _flat_shares(shares)


def _nullable(values: np.ndarray) -> list[float | None]:
    """Rounded, and with None for NaN, which JSON lacks."""
    rounded = values.astype(float).round(4)
    return np.where(np.isnan(rounded), np.array(None), rounded).tolist()


def _columns_of_rows(matrix: csr_array) -> list[list[int]]:
    return _split_at(matrix.indices.tolist(), matrix.indptr.tolist())


def _split_at(values: list, bounds: list[int]) -> list[list]:
    return [values[start:end] for start, end in pairwise(bounds)]
