"""Estimates that are written out by hand, so that the tests of what shows them need no fit."""

import numpy as np
import pandas as pd

import softdhn
from softdhn.profiles.decisions.state import State
from softdhn.profiles.reports.result import Profiles, Snapshot
from softdhn.profiles.topics.estimate import Estimate, Trust

HOSTILE = '=1+1</script><img src=x onerror="document.title=0">'
NAMES = {
    "007": "Müller, Zoë",
    "7": "Łęcka, Søren",
    "a&b?c#d": HOSTILE,
    "NA": "O'Dask, Rune",
    "twin-1": "Lau, Y.",
    "twin-2": "Lau, Y.",
}
TOPICS = ["ferns", "moss", "name"]
# A paper's authors, its title, and its topic or the chance of each.
PAPERS = {
    "10.5555/p1": (["007", "7"], "Moss on slate roofs", "moss"),
    "p2": (["007"], "Moss in gutters", "moss"),
    "p3": (["007", "a&b?c#d"], "<b>Ferns</b> of chimneys", [0.7, 0.2, 0.1]),
    "p4": (["007"], "Green walls", [0.1, 0.8, 0.1]),
    "p5": (["NA"], "Cushions upon turf", [0.0, 1.0, 0.0]),
    "p6": (["NA", "twin-1"], "A census of fronds", "ferns"),
    "=p7": (["twin-2"], '=SUM(A1) and "spores", counted', [0.3, 0.3, 0.4]),
    "p8": (["7"], "What we call lichen", "name"),
}
TRUST = Trust(
    "Basis.", "About 8 in 10 papers get the right topic.", ("A detail.",), False, (0.8, 0.4)
)


def papers_dataset(with_topics=True):
    members = [(paper, author) for paper, row in PAPERS.items() for author in row[0]]
    papers = pd.DataFrame(
        [
            (paper, title, title, topic if with_topics and isinstance(topic, str) else None)
            for paper, (_, title, topic) in PAPERS.items()
        ],
        columns=["hyperedge", "name", "text", "topic"],
    )
    return softdhn.dataset_from_frames(
        pd.DataFrame(members, columns=["hyperedge", "vertex"]),
        hyperedges=papers,
        vertices=pd.DataFrame({"vertex": list(NAMES), "name": list(NAMES.values())}),
        name="Roofs <i>",
        nouns=("author", "paper"),
    )


def from_topics():
    dataset = papers_dataset()
    given = [PAPERS[paper][2] for paper in dataset.hyperedges]
    shares = [np.eye(3)[TOPICS.index(each)] if isinstance(each, str) else each for each in given]
    return averaged(dataset, np.array(shares))


def averaged(dataset, shares):
    incidence, degrees = dataset.hypergraph.incidence, dataset.hypergraph.vertex_degrees
    unknown = incidence @ (dataset.hyperedge_topics.sum(1) == 0).astype(float)
    histograms = incidence @ shares / degrees[:, None]
    return Estimate(dataset, "topics", histograms, 0.4 * unknown / degrees, TRUST, {}, shares)


def with_many_topics(count=130):
    papers = [f"p{number}" for number in range(2 * count)]
    topics = [f"Field {number} of a long classification" for number in range(count)]
    dataset = softdhn.dataset_from_frames(
        pd.DataFrame({"hyperedge": papers, "vertex": [f"v{n % 40}" for n in range(2 * count)]}),
        hyperedges=pd.DataFrame({"hyperedge": papers, "topic": topics + [None] * count}),
    )
    known = dataset.hyperedge_topics.toarray()
    guessed = np.random.default_rng(0).dirichlet([0.05] * count, len(papers))
    return averaged(dataset, np.where(known.any(1, keepdims=True), known, guessed))


def from_nothing():
    dataset = papers_dataset(with_topics=False)
    trust = Trust("Basis.", "No topic is known yet.")
    return Estimate(dataset, "nothing", np.empty((6, 0)), np.full(6, np.nan), trust)


def from_ratings(fives_of_good=2):
    counts = {"vertex": ["good", "mixed", "poor"], "1": [0, 2, 3], "3": [1, 0, 1], "5": [2, 3, 0]}
    counts["5"][0] = fives_of_good
    dataset = softdhn.dataset_from_frames(
        pd.DataFrame({"hyperedge": "u", "vertex": counts["vertex"]}),
        labels=pd.DataFrame(counts),
        bin_positions=[1, 3, 5],
        nouns=("item", "rater"),
    )
    shares = np.array([[0.1, 0.4, 0.5], [0.4, 0.0, 0.6], [0.7, 0.2, 0.1]])
    return Estimate(dataset, "ratings", shares, np.full(3, 0.5), TRUST)


def from_histograms():
    dataset = softdhn.dataset_from_frames(
        pd.DataFrame({"hyperedge": ["g1", "g1", "g2"], "vertex": ["a", "b", "b"]}),
        labels=pd.DataFrame({"vertex": ["a"], "red": [3], "blue": [1]}),
    )
    shares = np.array([[0.75, 0.25], [0.5, 0.5]])
    return Estimate(dataset, "histograms", shares, np.array([0, 0.2]), TRUST)


def profiles_of(estimate, suggest=50):
    return Profiles(Snapshot(estimate, State(0, set()), suggest))
