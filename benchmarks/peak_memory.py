"""The peak memory of a whole `softdhn fit`, for every method. Its options go to each fit."""

import sys
import tempfile
from contextlib import chdir

from timing import peak_gibibytes

from softdhn.utils.yaml_files import hypergraph_methods

if __name__ == "__main__":
    print("| Method | Peak, GiB |\n|---|--:|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for method in hypergraph_methods():
            fit = [sys.executable, "-m", "softdhn", "fit", "--method", method, *sys.argv[1:]]
            print(f"| {method} | {peak_gibibytes(fit):.2f} |", flush=True)
