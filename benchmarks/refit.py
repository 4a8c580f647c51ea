"""How long one answer takes: `Project.label` and `Project.refit`, beside importing the libraries.

    python benchmarks/refit.py [--papers 30000]

It uses IJCAI's papers with 50 labels, or with --papers a generated export. The shares are set
beside those of `softdhn.fit` on the same project, which trains under a Trainer.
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

LABELS, ANSWERS = 50, 9
IMPORT = [sys.executable, "-c", "import torch, pandas, scipy.sparse"]


def papers(count):
    """An export, and each paper's id and topic."""
    if count:
        export, topics = generate(count // 2, count)
        return export, pd.DataFrame({"hyperedge": export["EID"], "topic": topics})
    rows = corpora.table("truths/ijcai.csv.gz").rename_axis("id").reset_index()
    return rows.drop(columns="area"), rows[["id", "area"]].set_axis(["hyperedge", "topic"], axis=1)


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
    fitted = softdhn.fit(folder / "out", data={"all_labels": True}, trainer={"logger": False})
    gaps = np.abs(fitted.predictions.iloc[:, 2:] - project.refit().snapshot.estimate.shares)
    print(f"  the largest difference from a whole fit's shares is {gaps.max(axis=None):.1e}")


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
            measure(Path(scratch), topics, names | {"track": "none"})
