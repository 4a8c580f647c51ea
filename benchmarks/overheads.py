"""What tracking and checkpointing add to a fit on Cora."""

import tempfile
from contextlib import chdir
from unittest.mock import patch

from timing import median_seconds

from softdhn import load_dataset
from softdhn.training.fit import Fit
from softdhn.training.recording import fit_and_record


def tracking() -> None:
    """A tracked fit also tests, predicts and writes its files. The store exists already."""
    cora = load_dataset("cora")

    def without_report() -> None:
        with patch(
            "softdhn.training.recording.write_report", lambda folder, _: folder / "best.ckpt"
        ):
            fit_and_record(Fit.from_options({}, cora, logged=True))

    fits = {
        "training loop": lambda: Fit.from_options({}, cora).train(),
        "with tracking and checkpoints": without_report,
        "with the report too": lambda: fit_and_record(Fit.from_options({}, cora, logged=True)),
    }
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        times = median_seconds(fits, rounds=5)
    for name, taken in times.items():
        print(f"{name}: {taken:.2f} s, {taken / times['training loop'] - 1:+.0%}")


if __name__ == "__main__":
    tracking()
