"""Ten splits of Soft-DHN on Cora, as whole processes: `softdhn benchmark` and `plain_dhn.py`.

softdhn reads the published files and creates its MLflow store; the script is handed ready tensors.
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from timing import usage

from softdhn import load_dataset
from softdhn.data.encoders.features import learn_features
from softdhn.data.splits import draw_split


def save_cora(path: str) -> None:
    cora = load_dataset("cora")
    _, features = learn_features(cora, "shares")
    splits = [draw_split(cora, seed) for seed in range(10)]
    tensors = {
        "vertex_features": features.vertices.dense(),
        "hyperedge_features": features.hyperedges.dense(),
        "memberships": torch.tensor(np.stack(cora.hypergraph.incidence.nonzero())).long(),
        "links": torch.tensor(np.stack(cora.hypergraph.undirected_links.nonzero())).long(),
        "labels": torch.tensor(cora.labels),
        "splits": [[torch.tensor(part) for part in (s.train, s.val, s.test)] for s in splits],
    }
    torch.save(tensors, path)


if __name__ == "__main__":
    script = Path(__file__).resolve().with_name("plain_dhn.py")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        save_cora("cora.pt")
        benchmark = ["benchmark", "--datasets", "cora", "--methods", "soft-dhn", "--out", "out"]
        ours = usage([sys.executable, "-m", "softdhn", *benchmark])
        our_error = pd.read_csv("out/results.csv")["mse_x100"].mean()
        theirs = usage([sys.executable, str(script), "cora.pt", "error.txt"])
        their_error = float(Path("error.txt").read_text())
    print("| | Seconds | CPU seconds | Test 100 × MSE |\n|---|--:|--:|--:|")
    for name, used, error in [("softdhn", ours, our_error), ("PyG and POT", theirs, their_error)]:
        print(f"| {name} | {used.seconds:.0f} | {used.cpu_seconds:.0f} | {error:.2f} |")
    print(f"\nThe script takes {theirs.seconds / ours.seconds:.1f} times as long.")
