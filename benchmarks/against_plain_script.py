"""Ten splits of Soft-DHN on Cora, as whole processes: `softdhn benchmark` and `plain_dhn.py`.

softdhn reads the published files and creates its MLflow store; the script is handed ready tensors.
"""

import argparse
import statistics
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from timing import Usage, usage

from softdhn import load_dataset
from softdhn.data.encoders.features import learn_features
from softdhn.data.splits import draw_split

HERE = Path(__file__).resolve().parent


def save_cora(path: Path) -> None:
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


def benchmarked(cora: Path, source: Path | None, workers: int = 1) -> tuple[Usage, float]:
    """With the softdhn that lies in `source`, or else the script. Returns the test error too."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if source is None:
            used = usage([sys.executable, str(HERE / "plain_dhn.py"), str(cora), "error.txt"])
            return used, float(Path("error.txt").read_text())
        command = f"-m softdhn benchmark --datasets cora --methods soft-dhn --workers {workers}"
        used = usage([sys.executable, *command.split(), "--out", "out"], PYTHONPATH=str(source))
        return used, pd.read_csv("out/results.csv")["mse_x100"].mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="another checkout, to run beside this one")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    sources = [HERE.parent, *filter(None, [options.against])]
    runs = {"PyG and POT": (None, 1)} | {
        f"{source.name}, --workers {workers}": (source.resolve(), workers)
        for source in sources
        for workers in (1, 2)
    }
    with tempfile.TemporaryDirectory() as folder:
        save_cora(cora := Path(folder, "cora.pt"))
        rounds = [
            {name: benchmarked(cora, *run) for name, run in runs.items()}
            for _ in range(options.rounds)
        ]
    seconds = {name: statistics.median(each[name][0].seconds for each in rounds) for name in runs}
    print("| | Seconds | Times as fast as the script | Test 100 × MSE |\n|---|--:|--:|--:|")
    for name, taken in seconds.items():
        ratio, error = seconds["PyG and POT"] / taken, rounds[0][name][1]
        print(f"| {name} | {taken:.1f} | {ratio:.1f} | {error:.3f} |")
