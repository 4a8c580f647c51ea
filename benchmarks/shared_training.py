"""The test error on `arxiv-64k` with two DDP processes or mini-batches, beside one full batch.

The split is the same throughout, and the seeds differ.
"""

import json
import statistics
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from timing import run_quietly

SEEDS = range(3)
WAYS = {
    "one process, full batch": "",
    "two processes": "--trainer.devices 2",
    # Five steps an epoch, so as many steps as the others take.
    "mini-batches": "--data.batch_size 512 --trainer.max_epochs 40",
    "with sampling": "--data.batch_size 512 --trainer.max_epochs 40 --data.neighbours 10",
}


def test_error(*arguments: str) -> float:
    run_quietly([sys.executable, "-m", "softdhn", *arguments])
    return json.loads(Path(arguments[-1], "metrics.json").read_text())["test/mse_x100"]


if __name__ == "__main__":
    print("| Soft-DHN | Options | Test 100 × MSE by seed | Mean |\n|---|---|---|--:|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for way, options in WAYS.items():
            fit = ["fit", "--data.dataset", "arxiv-64k", *options.split()]
            errors = [test_error(*fit, f"--seed_everything={k}", "--out", "fit") for k in SEEDS]
            listed = ", ".join(f"{error:.3f}" for error in errors)
            print(f"| {way} | {options} | {listed} | {statistics.mean(errors):.3f} |", flush=True)
        shared = test_error(
            "test", "--ckpt_path=fit/best.ckpt", "--trainer.devices=2", "--out", "two"
        )
        print(f"\nThe last checkpoint: {errors[-1]:.9f} by one process, {shared:.9f} by two")
