"""The tables of docs/results.md: python benchmarks/known_topics.py errors cora dblp-52k

Each dataset has every topic. A draw removes all but some, and the rest are the truth.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

import softdhn
from softdhn.data.dataset import Dataset
from softdhn.data.encoders.features import learn_features
from softdhn.data.labels import TopicShares
from softdhn.models.problems.hyperedges import split
from softdhn.models.problems.hyperedges.split import known_hyperedges
from softdhn.nn.hypergraph.operators import scaled
from softdhn.training.fit import Fit
from softdhn.utils.errors import SoftdhnWarning

SHARES, TUNING_DRAW = (0.01, 0.05, 0.15, 0.5), 100
POWERS = (0.25, 0.35, 0.5, 0.7, 1, 1.4, 2, 3)

Method = Callable[[Dataset], np.ndarray]  # gives every hyperedge's shares


def keeping(dataset: Dataset, kept: np.ndarray) -> Dataset:
    assert dataset.topic_shares is not None
    names, shares = dataset.topic_shares
    left = scaled(shares, rows=np.isin(np.arange(shares.shape[0]), kept)).copy()
    left.eliminate_zeros()
    topics = TopicShares(names, left)
    labels = topics.histograms(dataset.hypergraph).to_numpy(np.float32)
    return replace(dataset, topic_shares=topics, labels=labels)


def drawn(dataset: Dataset, share: float, seed: int) -> Dataset:
    known = np.random.RandomState(seed).permutation(known_hyperedges(dataset))
    return keeping(dataset, known[: round(share * len(known))])


def truth(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The vertices that have a true histogram, and those histograms."""
    return dataset.labelled, dataset.labels[dataset.labelled].astype(float)


def error(dataset: Dataset, known: Dataset, shares: np.ndarray) -> float:
    """100 × MSE of the vertices, with the known topics exact."""
    (vertices, true), rows = truth(dataset), known_hyperedges(known)
    shares = shares / shares.sum(1, keepdims=True)
    shares[rows] = known.hyperedge_topics[rows].toarray()
    sums = dataset.hypergraph.incidence[vertices] @ shares
    return 100 * np.square(sums / sums.sum(1, keepdims=True) - true).mean()


def trained(known: Dataset, method: str, all_labels: bool = True, **model: Any) -> Fit:
    data = {"learn_from": "hyperedges", "all_labels": all_labels}
    sizes = {} if all_labels else {"train_size": 0.7, "val_size": 0.15}
    fit = Fit.from_options({"method": method, "data": data | sizes, "model": model}, known)
    fit.train()
    return fit


def network(known: Dataset, method: str, **model: Any) -> np.ndarray:
    fit = trained(known, method, **model)
    return fit.problem.inference(fit.module.predictor).shares  # type: ignore[attr-defined]


def prior(known: Dataset) -> np.ndarray:
    return np.tile(known.hyperedge_topics.sum(0), (len(known.hyperedges), 1))


def regression(known: Dataset, dataset: Dataset, strength: float, roots: bool) -> np.ndarray:
    """On TF-IDF or its square roots; or, with no text, on the features made from the structure."""
    features = learn_features(dataset, "tfidf")[1].hyperedges
    x = csr_array((features.dampened() if roots else features).factors[0])
    topics = known.hyperedge_topics.tocoo()
    x = x[:, np.unique(x[topics.row].indices)]
    model = LogisticRegression(C=strength, max_iter=300).fit(x[topics.row], topics.col, topics.data)
    shares = np.zeros(topics.shape)
    shares[:, model.classes_] = model.predict_proba(x)
    return shares


def tuned(dataset: Dataset, share: float, candidates: list[Method]) -> Method:
    """The candidate, and the power of its shares, that are best by the truth of another draw."""
    known = drawn(dataset, share, TUNING_DRAW)
    errors = [
        [error(dataset, known, shares.astype(float) ** power) for power in POWERS]
        for shares in (candidate(known) for candidate in candidates)
    ]
    best, power = np.unravel_index(np.argmin(errors), np.shape(errors))
    return lambda known: candidates[best](known).astype(float) ** POWERS[power]


def errors(dataset: Dataset, share: float, seeds: range) -> dict[str, float]:
    baselines: dict[str, list[Method]] = {
        "logistic regression": [
            partial(regression, dataset=dataset, strength=strength, roots=roots)
            for strength, roots in product((1, 10, 100), (False, True))
        ],
        "propagation": [
            partial(network, method="propagation", options={"link_share": links, "restart": back})
            for links, back in product((0.5, 0.9), (0.02, 0.1, 0.3))
        ],
        "soft-dhn": [partial(network, method="soft-dhn", epsilon=each) for each in (0.1, 3, 10)],
    }
    methods = {name: tuned(dataset, share, candidates) for name, candidates in baselines.items()}
    methods = {"prior": prior, **methods, "mix-dhn": partial(network, method="mix-dhn")}
    draws = [drawn(dataset, share, seed) for seed in seeds]
    return {"known": len(known_hyperedges(draws[0]))} | {
        name: float(np.mean([error(dataset, known, method(known)) for known in draws]))
        for name, method in methods.items()
    }


def claims(
    dataset: Dataset, known: Dataset, all_labels: bool, method: str = "mix-dhn"
) -> dict[str, float]:
    """What a method says of its error, beside the truth."""
    (metrics, outcome), (vertices, true) = (
        trained(known, method, all_labels).results(),
        truth(dataset),
    )
    assert outcome.radii is not None and outcome.hyperedges is not None
    gaps = outcome.frame().iloc[vertices, 2:].to_numpy() - true
    radii = outcome.radii["radius"].to_numpy()[vertices]
    hidden = np.setdiff1d(known_hyperedges(dataset), known_hyperedges(known))
    is_open = dataset.hypergraph.incidence[vertices][:, hidden].sum(1) > 0
    chosen = outcome.hyperedges.iloc[hidden, 2:].to_numpy().argmax(1)
    return {
        "expected": metrics.get("expected/mse_x100", np.nan),
        "true": 100 * np.square(gaps).mean(),
        "radius": radii[is_open].mean(),
        "coverage": (np.abs(gaps).sum(1) / 2 <= radii + 1e-6)[is_open].mean(),
        "stated accuracy": metrics.get("cross_validated/accuracy", np.nan),
        "true accuracy": (dataset.hyperedge_topics[hidden, chosen] > 0).mean(),
    }


def trust(dataset: Dataset, share: float, seeds: range, method: str) -> dict[str, float]:
    draws = [claims(dataset, drawn(dataset, share, seed), False, method) for seed in seeds]
    stating = pd.DataFrame(draws).dropna(subset="expected")
    return {"draws with a stated error": len(stating), **stating.mean()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["errors", "trust"])
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--shares", nargs="+", type=float, default=SHARES)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--method", default="mix-dhn", help="for trust")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", SoftdhnWarning)
    split.HELD_BACK = 0  # the baselines train on every known topic, as `tuned` calibrates them
    table = errors if arguments.table == "errors" else partial(trust, method=arguments.method)
    measure: Callable[..., dict[str, float]] = partial(table, seeds=range(arguments.draws))
    for dataset in map(softdhn.load_dataset, arguments.datasets):
        for share in arguments.shares:
            cells = (f"{name} {value:.4g}" for name, value in measure(dataset, share).items())
            print(f"{dataset.name}, {share:.0%}:", ", ".join(cells), flush=True)


if __name__ == "__main__":
    main()
