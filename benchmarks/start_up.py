"""`predict`, `explain` and `--help` as whole processes, beside importing what any model needs."""

import csv
import statistics
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from timing import run_quietly, usage

ROUNDS = 5
REFERENCE = "import torch, pandas, scipy.sparse"

if __name__ == "__main__":
    softdhn, model = [sys.executable, "-m", "softdhn"], ["--ckpt_path", "fit/best.ckpt"]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        fit = "fit --method mix-dhn --data.dataset cora --trainer.logger false --out fit"
        run_quietly([*softdhn, *fit.split()])
        vertex = next(csv.DictReader(Path("fit/predictions.csv").read_text().splitlines()))[
            "vertex"
        ]
        commands = {
            REFERENCE: [sys.executable, "-c", REFERENCE],
            "softdhn predict": [*softdhn, "predict", *model, "--out", "predicted"],
            "softdhn explain": [*softdhn, "explain", vertex, *model],
            "softdhn --help": [*softdhn, "--help"],
        }
        rounds = [{name: usage(each) for name, each in commands.items()} for _ in range(ROUNDS)]
    seconds = {name: statistics.median(each[name].seconds for each in rounds) for name in commands}
    print("| Command | Seconds | CPU seconds | Times the imports |\n|---|--:|--:|--:|")
    for name, taken in seconds.items():
        cpu = statistics.median(each[name].cpu_seconds for each in rounds)
        print(f"| `{name}` | {taken:.2f} | {cpu:.2f} | {taken / seconds[REFERENCE]:.2f} |")
