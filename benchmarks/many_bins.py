"""Whole `softdhn fit` processes of mix-dhn with many bins, and 5% of the labels.

A dataset's topics are cut into that many by each paper's first author. Each fit has an empty cache
and writes every vertex's and every hyperedge's histogram.
"""

import argparse
import json
import math
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path

from timing import usage

CASES = {
    "acm": [("acm-100k", 249)],
    "growth": [(f"demo-arxiv-x{scale}", bins) for scale in (0.005, 0.05) for bins in (25, 250)],
}


def write_dataset(name: str, bins: int, folder: Path) -> int:
    """Returns the number of hyperedges."""
    import pandas as pd  # here, so that the measuring process stays small

    from softdhn import load_dataset

    dataset = load_dataset(name)
    ids, (papers, authors) = dataset.hyperedges, dataset.hypergraph.members.nonzero()
    sources, targets = dataset.hypergraph.links.nonzero()
    topics, names = pd.factorize(dataset.topics)
    cuts = math.ceil(bins / len(names))
    first = pd.Series(authors).groupby(papers).first().reindex(range(len(ids)), fill_value=0)
    tables = {
        "members": {"hyperedge": ids[papers], "vertex": dataset.vertices[authors]},
        "links": {"source": ids[sources], "target": ids[targets]},
        "hyperedges": {"hyperedge": ids, "topic": (topics * cuts + first % cuts) % bins},
    }
    folder.mkdir()
    for table, columns in tables.items():
        pd.DataFrame(columns).astype(str).to_parquet(folder / f"{table}.parquet")
    return len(ids)


def fitted(dataset: Path, source: Path) -> str:
    """With the softdhn that lies in `source`."""
    fit = [sys.executable, "-m", "softdhn", "fit", "--data.dataset", str(dataset), "--out", "out"]
    options = "--method mix-dhn --data.train_size 0.05 --data.val_size 0.025"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        used = usage([*fit, *options.split()], PYTHONPATH=str(source), SOFTDHN_CACHE=folder)
        scores = json.loads(Path("out/metrics.json").read_text())
    return f"{used} | {scores['test/mse_x100']:.4f} | {scores['test/prior/mse_x100']:.4f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", choices=CASES)
    parser.add_argument("--against", type=Path, help="another checkout, to run beside this one")
    options = parser.parse_args()
    sources = [Path(__file__).resolve().parents[1], *filter(None, [options.against])]
    print("| Code | Dataset | Hyperedges | Bins | Seconds | CPU seconds | Peak, GiB ", end="")
    print("| 100 × MSE | Prior's |\n|---|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, bins in CASES[options.cases]:
        with tempfile.TemporaryDirectory() as folder:
            with ProcessPoolExecutor(1) as apart:
                count = apart.submit(write_dataset, name, bins, Path(folder, "data")).result()
            for source in sources:
                figures = fitted(Path(folder, "data"), source.resolve())
                print(f"| {source.name} | {name} | {count:,} | {bins} | {figures} |", flush=True)
