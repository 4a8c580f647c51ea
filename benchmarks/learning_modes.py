"""Whole `softdhn fit` processes of mix-dhn: from whole histograms, and from topics or counts."""

import argparse
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from timing import usage

THIS = Path(__file__).resolve().parents[1]


def fitted(dataset: str, learn_from: str, source: Path) -> str:
    """With the softdhn that lies in `source`. The first run fills the cache and makes the store."""
    fit = [sys.executable, "-m", "softdhn", "fit", "--method", "mix-dhn", "--data.dataset", dataset]
    fit += [] if learn_from == "vertices" else ["--data.learn_from", learn_from]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        _, later = (usage(fit, PYTHONPATH=str(source), SOFTDHN_CACHE=folder) for _ in range(2))
    return f"| {source.name} | {Path(dataset).name} | {learn_from} | {later} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learn_from", choices=["hyperedges", "counts"])
    parser.add_argument("datasets", nargs="+", help="names, or absolute paths")
    parser.add_argument("--against", type=Path, help="another checkout, to run beside this one")
    options = parser.parse_args()
    runs = [("vertices", THIS), (options.learn_from, THIS)]
    runs += [("vertices", options.against.resolve())] if options.against else []
    print("| Code | Dataset | Learns from | Seconds | CPU seconds | Peak, GiB |")
    print("|---|---|---|--:|--:|--:|")
    for dataset in options.datasets:
        for run in runs:
            print(fitted(dataset, *run), flush=True)
