"""Predictions that a change of design must not move.

A change that is meant to move them rewrites pinned.json with `python -m tests.test_pinned`.
"""

import json
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import softdhn
from softdhn.profiles.example import generate
from tests.encoding import write_encoder
from tests.models.problems.counts.samples import generated_ratings, rated
from tests.samples import small_frames

PINNED = Path(__file__).with_name("pinned.json")
ROWS = 6


def fitted(method, learn_from):
    if learn_from == "counts":
        dataset = rated(generated_ratings()[0])
    else:
        dataset = softdhn.dataset_from_frames(**small_frames())
    trainer = {"max_epochs": 10, "logger": False}
    result = softdhn.fit(dataset, method, data={"learn_from": learn_from}, trainer=trainer)
    return result.predictions.iloc[:, 2:]


def profiled(with_names):
    example = generate(authors=40, papers=120)
    example.export.to_csv("export.csv", index=False)
    labels = pd.DataFrame({"hyperedge": example.export["EID"], "topic": example.topics})[:40]
    topics = sorted(set(labels["topic"]))
    options = {"encoder": "none"}
    if with_names:
        encoder = write_encoder(Path("encoder"), [*example.export["Title"], *topics])
        options = {"encoder": encoder, "names": topics}
    softdhn.profile("export.csv", labels, out="project", track="none", **options)
    return softdhn.Project.open("project").refit().vertices[topics]


CASES = {
    f"{method} from {learn_from}": partial(fitted, method, learn_from)
    for method in ("soft-dhn", "mix-dhn")
    for learn_from in ("vertices", "hyperedges", "counts")
}
CASES["a project from labels"] = partial(profiled, with_names=False)
CASES["a project from labels and names"] = partial(profiled, with_names=True)


def some_rows(predictions):
    """A few vertices, and the mean of them all."""
    shares = predictions.to_numpy(float)
    spread = np.linspace(0, len(shares) - 1, ROWS).astype(int)
    return np.vstack([shares[spread], shares.mean(0)])


@pytest.mark.parametrize("case", CASES)
def test_predictions_are_the_pinned_ones(case):
    pinned = json.loads(PINNED.read_text())[case]
    # Processors differ in the order in which they add.
    np.testing.assert_allclose(some_rows(CASES[case]()), pinned, atol=5e-4)


if __name__ == "__main__":
    lines = []
    for case, predict in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            rows = some_rows(predict()).round(5).tolist()
        lines.append(f"  {json.dumps(case)}: {json.dumps(rows)}")
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
