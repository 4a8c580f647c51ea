"""The data that the page holds. contents.d.ts describes it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from softdhn.data.dataset import Dataset
from softdhn.data.digest import digest
from softdhn.importers.identifiers import DOI
from softdhn.profiles.estimate import Estimate
from softdhn.profiles.questions import Questions
from softdhn.profiles.tables import abstracts, known_topics, member_names, titles

WHOLE = 10_000
MOST_VERTICES = 100_000
MOST_HYPEREDGES = 200_000
MOST_MEMBERSHIPS = 2_000_000
MOST_SHARES = 7_000_000  # vertices × bins
LONGEST_TEXT = 2000  # characters shown of a hyperedge that is to be labelled
GUESSES = 9
SECOND_GUESS = 0.25  # from which it is shown beside the first


def contents(estimate: Estimate, questions: Questions, folder: str = "") -> dict[str, Any]:
    """The browser keeps labels apart by dataset and result `folder`."""
    dataset, trust = estimate.dataset, estimate.trust
    memberships = _listed_memberships(estimate)
    vertices = _vertices_that_fit(estimate, memberships)
    memberships = memberships[vertices]
    hyperedges, places = np.unique(memberships.indices, return_inverse=True)
    radii = estimate.radii[vertices].astype(float).round(4)
    return {
        "title": dataset.name + " (generated)" * dataset.card.generated,
        "key": digest([dataset.structure_fingerprint, folder]),
        "known": estimate.known,
        "nouns": dict(zip(("person", "paper", "topic"), estimate.nouns, strict=True)),
        "totals": {"people": len(dataset.vertices), "papers": len(dataset.hyperedges)},
        "trust": {
            "headline": trust.headline,
            "details": [*trust.details, trust.basis],
            "isPoor": trust.is_poor,
            "accuracies": trust.accuracies,
        },
        "topics": _topic_totals(estimate),
        "positions": estimate.positions,
        "people": {
            "ids": dataset.vertices[vertices].tolist(),
            "names": dataset.vertex_names[vertices].tolist(),
            "counts": estimate.activity[vertices].tolist(),
            "known": estimate.known_counts[vertices].tolist(),
            "radii": np.where(np.isnan(radii), np.array(None), radii).tolist(),
            "papers": [row.tolist() for row in np.split(places, memberships.indptr[1:-1])],
            "shares": _whole_numbers(estimate.shares[vertices]).ravel().tolist(),
        },
        "papers": _papers(estimate, hyperedges),
        "questions": _questions(estimate, questions),
        "topicNames": dataset.bins.names if dataset.bins else [],
        "answersFile": f"topics-after-{estimate.is_known.sum()}.csv",
    }


def _listed_memberships(estimate: Estimate) -> csr_array:
    """An item's page does not list who rated it."""
    incidence = estimate.dataset.hypergraph.incidence
    return csr_array(incidence.shape) if estimate.positions else incidence


def _vertices_that_fit(estimate: Estimate, memberships: csr_array) -> np.ndarray:
    """The most active, as far as the page's limits allow."""
    most = min(MOST_VERTICES, MOST_SHARES // max(len(estimate.bin_names), 1))
    rows = memberships[order := estimate.most_active_first[:most]]
    first_seen = np.sort(np.unique(rows.indices, return_index=True)[1])
    ends = rows.indptr[1:]
    fits = (ends <= MOST_MEMBERSHIPS) & (np.searchsorted(first_seen, ends) <= MOST_HYPEREDGES)
    return order[: max(fits.sum(), 1)]


def _topic_totals(estimate: Estimate) -> list[dict[str, Any]]:
    dataset = estimate.dataset
    if estimate.known == "nothing":
        return []
    if estimate.known == "topics" and estimate.hyperedge_shares is not None:
        expected, known = estimate.hyperedge_shares.sum(0), dataset.hyperedge_topics.sum(0)
    elif estimate.known == "ratings" and dataset.counts is not None:
        expected = known = dataset.counts.sum(0)
    else:
        expected, known = estimate.shares.sum(0), dataset.labels.sum(0)
    return [
        {"name": name, "expected": round(float(total), 2), "known": round(float(given), 2)}
        for name, total, given in zip(estimate.bin_names, expected, known, strict=True)
    ]


def _papers(estimate: Estimate, hyperedges: np.ndarray) -> dict[str, list[Any]]:
    is_known = estimate.is_known[hyperedges]
    topics: list[list[list[int]]] = [[] for _ in hyperedges]
    if estimate.hyperedge_shares is not None:
        shares = estimate.hyperedge_shares[hyperedges]
        least = np.where(is_known, 1e-6, np.minimum(shares.max(1), SECOND_GUESS))
        topics = _largest(shares, shares >= least[:, None])
    return {
        "titles": titles(estimate.dataset).iloc[hyperedges].tolist(),
        "dois": _dois(estimate.dataset).iloc[hyperedges].tolist(),
        "known": is_known.tolist(),
        "topics": topics,
    }


def _dois(dataset: Dataset) -> pd.Series:
    dois = dataset.hyperedge_details.get("doi", pd.Series(dataset.hyperedges))
    return dois.where(dois.str.fullmatch(DOI.pattern), "")


def _questions(estimate: Estimate, questions: Questions) -> list[dict[str, Any]]:
    dataset, chances = estimate.dataset, questions.chances
    asked = np.concatenate([questions.suggested, questions.doubted])
    columns = {
        "id": dataset.hyperedges[asked],
        "title": titles(dataset).iloc[asked],
        "people": member_names(dataset, asked),
        "text": abstracts(dataset, asked, LONGEST_TEXT),
        "guesses": [guesses[:GUESSES] for guesses in _largest(chances, chances > 0)],
        "given": known_topics(dataset).iloc[asked].fillna(""),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _largest(shares: np.ndarray, shown: np.ndarray) -> list[list[list[int]]]:
    """For each row, the place and size of each share that is `shown`, largest first."""
    rows, places = np.nonzero(shown)
    sizes = _whole_numbers(shares[rows, places])
    pairs = np.stack([places, sizes], 1)[np.lexsort((-sizes, rows))].tolist()
    ends = np.cumsum(counts := shown.sum(1))
    return [pairs[start:end] for start, end in zip(ends - counts, ends, strict=True)]


def _whole_numbers(shares: np.ndarray) -> np.ndarray:
    return np.rint(shares * WHOLE).astype(np.int32)
