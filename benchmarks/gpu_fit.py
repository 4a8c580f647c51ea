"""Whole `softdhn fit` processes on the CPU and on a GPU: python benchmarks/gpu_fit.py [DATASET...]

Each is the second fit on that data, so the cache is filled. The generated datasets have 1% of
their labels. The seconds include the imports, which the first row shows alone.
"""

import os
import sys
import tempfile
from contextlib import chdir

from timing import run_quietly, usage

DATASETS = ["cora", "demo-arxiv-x0.01", "demo-arxiv-x0.1", "demo-arxiv"]
FIT = [sys.executable, "-m", "softdhn", "fit"]

if __name__ == "__main__":
    print("| Dataset | Method | CPU, s | GPU, s |")
    print("|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["SOFTDHN_CACHE"] = folder
        run_quietly([*FIT, "--method", "prior"])  # creates the MLflow store
        print(f"| | `fit --help` | {usage([*FIT, '--help']).seconds:.1f} | |")
        for dataset in sys.argv[1:] or DATASETS:
            for method in ("soft-dhn", "mix-dhn"):
                command = [*FIT, "--data.dataset", dataset, "--method", method, "--out", "out"]
                if dataset.startswith("demo-arxiv"):
                    command += ["--data.train_size", "0.01"]
                cells = []
                for device in ("cpu", "gpu"):
                    on_device = [*command, "--trainer.accelerator", device]
                    usage([*on_device, "--trainer.max_epochs", "1"])
                    cells.append(f"{usage(on_device).seconds:.1f}")
                print(f"| {dataset} | {method} | {' | '.join(cells)} |", flush=True)
