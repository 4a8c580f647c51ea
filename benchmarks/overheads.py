"""What tracking and checkpointing add to a fit on Cora, and how fast `--help` answers."""

import sys
import tempfile
from contextlib import chdir
from functools import partial

from timing import median_seconds, run_quietly

from softdhn import load_dataset
from softdhn.training.fitting import fit_and_record
from softdhn.training.run import Run


def tracking() -> None:
    """The tracked fit also tests, predicts and writes every artefact. The store exists already."""
    cora = load_dataset("cora")
    fits = {
        "bare": lambda: Run.build({}, cora).train(),
        "tracked": lambda: fit_and_record(Run.build({}, cora)),
    }
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        bare, tracked = median_seconds(fits, rounds=7).values()
    print(
        f"training loop {bare:.2f} s, whole tracked fit {tracked:.2f} s: +{tracked / bare - 1:.0%}"
    )


def start_up() -> None:
    commands = {"help": ["-m", "softdhn", "--help"], "lightning": ["-c", "import lightning"]}
    runs = {name: partial(run_quietly, [sys.executable, *rest]) for name, rest in commands.items()}
    ours, theirs = median_seconds(runs, rounds=3).values()
    print(f"softdhn --help {ours:.2f} s, import lightning {theirs:.2f} s: {ours / theirs:.1%}")


if __name__ == "__main__":
    tracking()
    start_up()
