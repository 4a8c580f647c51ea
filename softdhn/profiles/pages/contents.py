"""The data that the page holds. contents.d.ts describes it."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from softdhn.bibliography.identifiers import DOI
from softdhn.data.dataset import Dataset
from softdhn.profiles.explorer.encoding import largest_shares, nullable, trust_of, whole_numbers
from softdhn.profiles.reports.page import page_parts
from softdhn.profiles.reports.result import Fitted
from softdhn.profiles.reports.tables import titles
from softdhn.profiles.telling_words import telling_words
from softdhn.profiles.topics.estimate import Estimate

MOST_VERTICES = 100_000
MOST_HYPEREDGES = 200_000
MOST_MEMBERSHIPS = 2_000_000
MOST_SHARES = 7_000_000  # vertices × bins
MOST_GUESSES = 1_000_000  # hyperedges × the topics that are kept of each
TELLING_WORDS = 14


def page_contents(fitted: Fitted, key: str) -> dict[str, Any]:
    """All but its `labelling`. By `key`, the browser keeps a project's answers apart."""
    estimate, dataset = fitted.estimate, fitted.estimate.dataset
    vertices = _vertices_that_fit(estimate)
    memberships = _listed_memberships(estimate, vertices)
    hyperedges = memberships["hyperedge"].unique()
    parts = page_parts(fitted.landscape, vertices, hyperedges, memberships.index.to_numpy())
    return {
        "title": dataset.name + " (generated)" * dataset.card.generated,
        "key": key,
        "revision": fitted.revision,
        "known": estimate.known,
        "nouns": dict(zip(("person", "paper", "topic"), estimate.nouns, strict=True)),
        "totals": {"people": len(dataset.vertices), "papers": len(dataset.hyperedges)},
        "trust": trust_of(estimate),
        "topics": _topics(estimate, fitted.state.names),
        "positions": estimate.positions,
        "people": _people(estimate, vertices) | {"changes": parts.pop("changes")},
        "papers": _papers(estimate, hyperedges, memberships),
        "doubts": _doubts(fitted.people_to_check, dataset.vertices[vertices]),
        "doubtfulPairs": _among(fitted.doubtful_pairs(), vertices),
        **parts,
    }


def _vertices_that_fit(estimate: Estimate) -> np.ndarray:
    """The most active, as far as the page's limits allow."""
    most = min(MOST_VERTICES, MOST_SHARES // max(len(estimate.bin_names), 1))
    order = estimate.most_active_first[:most]
    if estimate.positions:
        return order
    rows = estimate.dataset.hypergraph.incidence[order]
    first_seen = np.sort(np.unique(rows.indices, return_index=True)[1])
    ends = rows.indptr[1:]
    fits = (ends <= MOST_MEMBERSHIPS) & (np.searchsorted(first_seen, ends) <= MOST_HYPEREDGES)
    return order[: max(fits.sum(), 1)]


def _listed_memberships(estimate: Estimate, vertices: np.ndarray) -> pd.DataFrame:
    """Paper after paper, each with its `person` in the page. An item does not list its raters."""
    rows = estimate.dataset.memberships.filter(["vertex", "hyperedge", "position"])
    rows = rows[:0] if estimate.positions else rows
    rows = rows.assign(person=pd.Index(vertices).get_indexer(rows["vertex"]))
    order = [name for name in ("hyperedge", "position", "person") if name in rows]
    return rows[rows["person"] >= 0].sort_values(order)


def _topics(estimate: Estimate, descriptions: dict[str, str]) -> list[dict[str, Any]]:
    dataset, names = estimate.dataset, estimate.bin_names
    if not names:
        return []
    if estimate.known == "topics" and estimate.hyperedge_shares is not None:
        expected, known = estimate.hyperedge_shares.sum(0), dataset.hyperedge_topics.sum(0)
    elif estimate.known == "ratings" and dataset.counts is not None:
        expected = known = dataset.counts.sum(0)
    else:
        expected, known = estimate.shares.sum(0), dataset.labels.sum(0)
    words, unknown = telling_words(estimate, TELLING_WORDS), np.full(len(names), np.nan)
    columns = {
        "name": names,
        "description": [descriptions.get(name, "") for name in names],
        "expected": nullable(expected),
        "known": nullable(known),
        "words": [words.get(name, []) for name in names],
        "precision": nullable(unknown if estimate.precision is None else estimate.precision),
        "recall": nullable(unknown if estimate.recall is None else estimate.recall),
    }
    return pd.DataFrame(columns, dtype=object).to_dict("records")


def _people(estimate: Estimate, vertices: np.ndarray) -> dict[str, list[Any]]:
    dataset = estimate.dataset
    details, shares = dataset.vertex_details, estimate.shares[vertices]
    ratings = dataset.counts if estimate.known == "ratings" else None
    return {
        "ids": dataset.vertices[vertices].tolist(),
        "names": dataset.vertex_names[vertices].tolist(),
        "spellings": _texts(details, "spellings", vertices),
        "formerIds": _texts(details, "former_ids", vertices),
        "orcids": _texts(details, "orcid", vertices),
        "counts": estimate.activity[vertices].tolist(),
        "known": estimate.known_counts[vertices].tolist(),
        "radii": nullable(estimate.radii[vertices]),
        "areVague": estimate.is_vague[vertices].tolist(),
        "mainTopics": estimate.main_topics[vertices].tolist(),
        "shares": whole_numbers(shares).ravel().tolist(),
        "ratings": [] if ratings is None else ratings[vertices].astype(int).ravel().tolist(),
    }


def _papers(
    estimate: Estimate, hyperedges: np.ndarray, memberships: pd.DataFrame
) -> dict[str, list[Any]]:
    dataset, details = estimate.dataset, estimate.dataset.hyperedge_details
    shares = estimate.hyperedge_shares
    shares = np.empty((len(hyperedges), 0)) if shares is None else shares[hyperedges]
    people = memberships["person"].tolist()
    starts = np.searchsorted(memberships["hyperedge"], hyperedges).tolist()
    years = pd.to_numeric(pd.Series(_texts(details, "year", hyperedges)), errors="coerce")
    return {
        "ids": dataset.hyperedges[hyperedges].tolist(),
        "titles": titles(dataset).iloc[hyperedges].tolist(),
        "dois": _dois(dataset).iloc[hyperedges].tolist(),
        "years": years.where(years.between(1000, 9999), 0).astype(int).tolist(),
        "venues": _texts(details, "venue", hyperedges),
        "known": estimate.is_known[hyperedges].tolist(),
        "topics": largest_shares(shares, MOST_GUESSES // max(len(hyperedges), 1)),
        "people": [people[start:end] for start, end in pairwise([*starts, len(people)])],
    }


def _doubts(cases: pd.DataFrame, ids: pd.Index) -> list[dict[str, Any]]:
    found = []
    for case in cases.itertuples():
        people = ids.get_indexer([case.person, *filter(None, [case.other])]).tolist()
        question = f"Are {case.name} and {case.other_name} one person?"
        if not case.other:
            question = f"Is “{case.example}” by the same {case.other_name} as the others?"
        if min(people) >= 0:
            evidence = f"Now taken for {case.now}. {case.evidence}."
            found.append({"people": people, "question": question, "evidence": evidence})
    return found


def _among(pairs: np.ndarray, vertices: np.ndarray) -> list[list[int]]:
    """The pairs that are both in the page, by their places there."""
    places = pd.Index(vertices).get_indexer(pairs.ravel()).reshape(-1, 2)
    return places[(places >= 0).all(1)].tolist()


def _texts(details: pd.DataFrame, column: str, rows: np.ndarray) -> list[str]:
    if column not in details:
        return [""] * len(rows)
    return details[column].iloc[rows].astype(str).fillna("").tolist()


def _dois(dataset: Dataset) -> pd.Series:
    """Blank where it is the id, to keep the page small."""
    ids = pd.Series(dataset.hyperedges)
    dois = dataset.hyperedge_details.get("doi", ids)
    return dois.where(dois.str.fullmatch(DOI.pattern) & (dois != ids), "")
