"""Whole `softdhn fit` processes on the generated `demo-arxiv`, with 1% of the labels.

Each size starts with an empty cache, so its first fit also generates the data.
"""

import json
import os
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from timing import peak_gibibytes, run_quietly

MINI_BATCHES = "--data.batch_size 4096 --data.neighbours 10 --trainer.max_epochs 5"
FITS = [
    ("demo-arxiv-x0.1", "empty", ""),
    ("demo-arxiv-x0.1", "filled", ""),
    ("demo-arxiv", "empty", ""),
    ("demo-arxiv", "filled", ""),
    ("demo-arxiv", "filled", "--method mix-dhn"),
    ("demo-arxiv-x5", "empty", MINI_BATCHES),
]
PYG_STEP = "from step_speed import *; print(step_seconds('demo-arxiv', 'soft-dhn', 0.01)[1])"

if __name__ == "__main__":
    print("| Dataset | Cache | Options | Seconds | Peak, GiB | Test 100 × MSE | Class prior |")
    print("|---|---|---|--:|--:|--:|--:|")
    scripts = Path(__file__).absolute().parent
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["SOFTDHN_CACHE"] = folder
        fit = [sys.executable, "-m", "softdhn", "fit"]
        run_quietly([*fit, "--method", "prior"])  # creates the MLflow store
        for name, cache, options in FITS:
            start = time.perf_counter()
            data = ["--data.dataset", name, "--data.train_size", "0.01", "--out", "out"]
            peak = peak_gibibytes([*fit, *data, *options.split()])
            taken, scores = (
                time.perf_counter() - start,
                json.loads(Path("out/metrics.json").read_text()),
            )
            errors = f"{scores['test/mse_x100']:.2f} | {scores['test/prior/mse_x100']:.2f}"
            print(
                f"| {name} | {cache} | {options} | {taken:.0f} | {peak:.1f} | {errors} |",
                flush=True,
            )
        with chdir(scripts):
            print(f"\nOne PyG step: {float(run_quietly([sys.executable, '-c', PYG_STEP])):.1f} s")
