"""Two checks beside the standard benchmark: python benchmarks/classification.py WHAT

speed     Ten splits of mix-dhn and of `plain_hgnn.py`, as whole processes.
isolated  Each network's accuracy on the test vertices that are in no hyperedge.
"""

import argparse
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from timing import usage

from softdhn import load_dataset
from softdhn.data.dataset import Dataset
from softdhn.data.encoders.features import learn_features
from softdhn.data.splits import draw_split
from softdhn.models.problems.self_loops import add_self_loops
from softdhn.training.fit import Fit
from softdhn.utils.yaml_files import hypergraph_methods, shipped

SCRIPT = Path(__file__).resolve().with_name("plain_hgnn.py")
ISOLATED_SPLITS = 3


def save_tensors(dataset: Dataset, path: Path) -> None:
    """The script gets the same features, self-loops and splits."""
    _, features = learn_features(dataset, dataset.card.text_weighting)
    hypergraph, _ = add_self_loops(dataset.hypergraph, features)
    splits = [draw_split(dataset, seed) for seed in range(10)]
    tensors = {
        "features": features.vertices.dense(),
        "memberships": torch.tensor(np.stack(hypergraph.incidence.nonzero())).long(),
        "classes": torch.tensor(dataset.labels.argmax(1)),
        "splits": [[torch.tensor(part) for part in (s.train, s.val, s.test)] for s in splits],
    }
    torch.save(tensors, path)


def speed(dataset: Dataset) -> None:
    print("| | Seconds | Test accuracy |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        save_tensors(dataset, Path("data.pt"))
        used = usage([sys.executable, str(SCRIPT), "data.pt", "accuracy.txt"])
        accuracy = float(Path("accuracy.txt").read_text())
        print(f"| HGNN on PyG | {used.seconds:.1f} | {accuracy:.3f} |", flush=True)
        options = f"--datasets {dataset.name} --methods mix-dhn --model.monitor accuracy --out out"
        used = usage([sys.executable, "-m", "softdhn", "benchmark", *options.split()])
        accuracy = pd.read_csv("out/results.csv")["accuracy"].mean()
        print(f"| mix-dhn | {used.seconds:.1f} | {accuracy:.3f} |")


def isolated_accuracy(dataset: Dataset, method: str, split: int, self_loops: bool) -> float:
    data = {"split": split, "self_loops": self_loops}
    trainer = {"check_val_every_n_epoch": 5}
    fit = Fit.from_options({"method": method, "data": data, "trainer": trainer}, dataset)
    fit.train()
    test = fit.data.problem.targets("test").rows
    vertices = test[dataset.hypergraph.vertex_degrees[test] == 0]
    predicted = fit.module.predictor.predict(vertices).argmax(1).numpy()
    return float(np.mean(predicted == dataset.labels[vertices].argmax(1)))


def isolated(dataset: Dataset) -> None:
    print("| Method | With self-loops | Without |\n|---|--:|--:|")
    trained = [name for name in hypergraph_methods() if name not in ("prior", "propagation")]
    # The smoothness penalty only adds time here.
    methods = [*shipped("configs/methods/classes"), *(m for m in trained if "r-mlp" not in m)]
    for method in methods:
        means = [
            np.mean([isolated_accuracy(dataset, method, s, loops) for s in range(ISOLATED_SPLITS)])
            for loops in (True, False)
        ]
        print(f"| {method} | {means[0]:.3f} | {means[1]:.3f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "isolated"])
    parser.add_argument("--dataset", default="cocitation-citeseer")
    options = parser.parse_args()
    {"speed": speed, "isolated": isolated}[options.what](load_dataset(options.dataset))
