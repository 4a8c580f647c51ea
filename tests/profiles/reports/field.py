"""A small field with places and years, and generated ones whose true topics are known."""

from dataclasses import replace

import numpy as np
import pandas as pd

import softdhn
from softdhn.profiles.decisions.state import State
from softdhn.profiles.reports.result import Profiles, Snapshot
from softdhn.profiles.reports.roster import Roster
from softdhn.profiles.topics.labels import Audit
from tests.profiles.samples import averaged

PLACES = {"T": ("Tarn $University$", "PE"), "F": ("=Fell College", "NA"), "O": ("Orlo Inc", "PE")}
# A paper's year, its topic or its chance of moss, and its authors with their places.
PAPERS = [
    (2018, "moss", {"ada": "T", "bo": "T"}),
    (2018, "moss", {"ada": "T", "cy": "F"}),
    (2019, "ferns", {"cy": "F", "di": "FO"}),
    (2019, 0.9, {"ada": "F"}),
    (2019, 0.2, {"di": "O"}),
    (2020, "ferns", {"cy": "F"}),
    (None, "ferns", {"di": ""}),
]


def small():
    members = pd.DataFrame(
        (f"p{k}", who, *("; ".join(PLACES[p][side] for p in places) or None for side in (0, 1)))
        for k, (_, _, authors) in enumerate(PAPERS)
        for who, places in authors.items()
    ).set_axis(["hyperedge", "vertex", "institutions", "countries"], axis=1)
    topics = [topic if isinstance(topic, str) else None for _, topic, _ in PAPERS]
    papers = {"hyperedge": members["hyperedge"].unique(), "topic": topics}
    dataset = softdhn.dataset_from_frames(
        members[["hyperedge", "vertex"]], hyperedges=pd.DataFrame(papers), nouns=("author", "paper")
    )
    details = members.sort_values(["vertex", "hyperedge"], ignore_index=True).iloc[:, 2:]
    dataset = with_years(replace(dataset, member_details=details), [row[0] for row in PAPERS])
    moss = np.array([{"moss": 1, "ferns": 0}.get(topic, topic) for _, topic, _ in PAPERS])
    return averaged(dataset, np.column_stack([1 - moss, moss]))


def with_years(dataset, years):
    years = pd.Series(years, dtype="Int64").astype(str)
    return replace(dataset, hyperedge_details=pd.DataFrame({"year": years}))


def generated(seed, rise=0.0, known=0.15, count=1200):
    """An estimate and the true topics. Its probabilities are right but for the years, of which
    it knows nothing. The first topic's log odds go up by `rise` in each of ten years."""
    random = np.random.default_rng(seed)
    years = random.integers(2000, 2010, count)
    priors = np.ones((count, 4)) * [1, 1, 2, 0.5]
    priors[:, 0] *= np.exp(rise * (years - 2004.5))
    priors /= priors.sum(1, keepdims=True)
    true = np.eye(4)[(random.random((count, 1)) > priors.cumsum(1)[:, :3]).sum(1)]
    probabilities = priors.mean(0) * np.exp(1.5 * (1.5 * true + random.normal(size=true.shape)))
    probabilities /= probabilities.sum(1, keepdims=True)
    is_known, ids = random.random(count) < known, [f"p{k:05}" for k in range(count)]
    topics = np.where(is_known, np.array(list("abcd"))[true.argmax(1)], None)
    dataset = softdhn.dataset_from_frames(
        pd.DataFrame({"hyperedge": ids, "vertex": [f"v{k % 30:02}" for k in range(count)]}),
        hyperedges=pd.DataFrame({"hyperedge": ids, "topic": topics}),
    )
    estimate = averaged(
        with_years(dataset, years), np.where(is_known[:, None], true, probabilities)
    )
    audit = Audit(np.flatnonzero(is_known))
    return replace(estimate, held_out=probabilities[is_known], audit=audit), true, years


def roster_of(estimate, *names):
    return Roster.from_entries(
        [{"name": name, "ids": [], "load": None} for name in names], estimate.dataset
    )


def profiles_of(estimate, *roster):
    roster = roster_of(estimate, *roster) if roster else None
    return Profiles(Snapshot(estimate, State(0, set()), 0, roster), "")
