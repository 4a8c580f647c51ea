"""How long one answer takes: `Project.label` and `Project.refit`, beside importing the libraries.

    python benchmarks/refit.py [--papers 30000]

It uses IJCAI's papers with 50 labels, or with --papers a generated export. The error is set beside
that of `softdhn.fit` with the same labels, which trains under Lightning from nothing.
"""

import argparse
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import topic_corpora as corpora
from timing import run_quietly, seconds

import softdhn
from softdhn.profiles.example import generate
from softdhn.training.fit import Fit

LABELS, ANSWERS = 50, 9
IMPORT = [sys.executable, "-c", "import torch, pandas, scipy.sparse"]


def papers(count):
    """An export, and each paper's id and topic."""
    if count:
        export, topics = generate(count // 2, count)
        return export, pd.DataFrame({"hyperedge": export["EID"], "topic": topics})
    rows = corpora.table("truths/ijcai.csv.gz").rename_axis("id").reset_index()
    return rows.drop(columns="area"), rows[["id", "area"]].set_axis(["hyperedge", "topic"], axis=1)


def error(estimate, shares, truth):
    true = estimate.dataset.hypergraph.incidence @ truth.to_numpy(float)
    true = true / true.sum(1, keepdims=True)
    shares = pd.DataFrame(shares, columns=estimate.bin_names)
    return 100 * np.square(shares.reindex(columns=truth.columns, fill_value=0) - true).mean(
        axis=None
    )


def measure(folder, topics, names):
    softdhn.profile(folder / "export.csv", topics[: LABELS - ANSWERS], out=folder / "out", **names)
    project, times, imports = softdhn.Project.open(folder / "out"), [], []
    project.refit()

    def answer(paper, topic):
        project.label(str(paper), topic)
        project.refit()

    for row in topics[LABELS - ANSWERS : LABELS].itertuples(index=False):
        times.append(seconds(partial(answer, *row)))
        imports.append(seconds(partial(run_quietly, IMPORT)))
    took, start = statistics.median(times), statistics.median(imports)
    print(f"names: {'names' in names}; {took:.2f} s; import {start:.2f} s; {took / start:.2f}")
    return project.refit().snapshot.estimate


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--papers", type=int)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    export, topics = papers(options.papers)
    topics = topics.sample(frac=1, random_state=options.seed).astype(str)
    named = {"names": sorted(set(topics["topic"])), "encoder": "none" if options.papers else None}
    for names in ({}, named):
        with tempfile.TemporaryDirectory() as scratch:
            export.to_csv(Path(scratch, "export.csv"), index=False)
            estimate = measure(Path(scratch), topics, names | {"track": "none"})
        if not (names or options.papers):
            rows = estimate.dataset.hyperedge_details["ids"]
            truth = pd.get_dummies(topics.set_index("hyperedge")["topic"][rows.str.split().str[0]])
            data = {"learn_from": "hyperedges", "all_labels": True}
            (
                whole := Fit.from_options({"method": "mix-dhn", "data": data}, estimate.dataset)
            ).train()
            shares = whole.outcome().frame().iloc[:, 2:].to_numpy(float)
            errors = (error(estimate, each, truth) for each in (estimate.shares, shares))
            print("100 × MSE: refit {:.3f}, whole fit {:.3f}".format(*errors))
