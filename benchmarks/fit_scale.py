"""Whole `softdhn fit` processes on the generated `demo-arxiv`, with 1% of the labels.

Name datasets to run only their rows. Each size starts with an empty cache, so its first fit also
generates the data, and mix-dhn's first fit also diffuses the features.
"""

import json
import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from timing import run_quietly, usage

MINI_BATCHES = "--data.batch_size 4096 --data.neighbours 10 --trainer.max_epochs 5"
FITS = [
    ("demo-arxiv-x0.1", "first", ""),
    ("demo-arxiv-x0.1", "later", ""),
    ("demo-arxiv-x0.1", "first", "--method mix-dhn"),
    ("demo-arxiv", "first", ""),
    ("demo-arxiv", "later", ""),
    ("demo-arxiv", "first", "--method mix-dhn"),
    ("demo-arxiv", "later", "--method mix-dhn"),
    ("demo-arxiv", "later", "--data.learn_from hyperedges"),
    ("demo-arxiv", "later", "--method mix-dhn --data.learn_from hyperedges"),
    ("demo-arxiv-x5", "first", MINI_BATCHES),
]

if __name__ == "__main__":
    print("| Dataset | Fit | Options | Seconds | CPU seconds | Peak, GiB | 100 × MSE | Prior's |")
    print("|---|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["SOFTDHN_CACHE"] = folder
        fit = [sys.executable, "-m", "softdhn", "fit"]
        run_quietly([*fit, "--method", "prior"])  # creates the MLflow store
        for name, which, options in FITS:
            if sys.argv[1:] and name not in sys.argv[1:]:
                continue
            data = ["--data.dataset", name, "--data.train_size", "0.01", "--out", "out"]
            used = usage([*fit, *data, *options.split()])
            scores = json.loads(Path("out/metrics.json").read_text())
            errors = f"{scores['test/mse_x100']:.2f} | {scores['test/prior/mse_x100']:.2f}"
            print(f"| {name} | {which} | {options} | {used} | {errors} |", flush=True)
