"""How the time and memory of an import grow, on generated files of two sizes."""

import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
from timing import peak_gibibytes

SIZES = (100_000, 1_000_000)


def popular(random: np.random.Generator, choices: int, size: int | tuple[int, int]) -> np.ndarray:
    """Numbers below `choices`, with a heavy tail: a few are drawn very often."""
    return (choices * random.random(size) ** 3).astype(int)


def write_ratings(path: Path, records: int) -> None:
    random = np.random.default_rng(0)
    users, items = popular(random, records // 10, records), popular(random, records // 50, records)
    rows = np.column_stack([users, items, random.integers(1, 6, records), np.arange(records)])
    np.savetxt(path, rows, "A%013d,B%09d,%d.0,%d")


def write_aminer(path: Path, records: int) -> None:
    """Three authors, five references and sixty words a paper."""
    random = np.random.default_rng(0)
    words = np.array([f"word{number}" for number in range(30_000)], dtype=object)
    with path.open("w") as file:
        for paper in range(records):
            text = words[popular(random, len(words), 60)]
            authors = ",".join(f"Author {number}" for number in popular(random, records // 2, 3))
            file.write(f"#*{' '.join(text[:8])}\n#@{authors}\n#t2001\n#cVenue {paper % 10}\n")
            cited = "".join(f"#%{number}\n" for number in popular(random, records, 5))
            file.write(f"#index{paper}\n{cited}#!{' '.join(text[8:])}\n\n")


if __name__ == "__main__":
    print("| Format | Records | File, MB | Seconds | Peak, GiB |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for kind, write in {"ratings": write_ratings, "aminer": write_aminer}.items():
            for records in SIZES:
                write(source := Path("source.txt"), records)
                command = ["data", "import", kind, source.name, "--out", "out", "--overwrite"]
                start = time.perf_counter()
                peak = peak_gibibytes([sys.executable, "-m", "softdhn", *command])
                print(
                    f"| {kind} | {records:,} | {source.stat().st_size / 1e6:.0f} "
                    f"| {time.perf_counter() - start:.1f} | {peak:.2f} |",
                    flush=True,
                )
