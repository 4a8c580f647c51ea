"""All that a trained model predicts on one dataset, and the tables that hold it."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from pyarrow.parquet import ParquetWriter, read_metadata

from softdhn.data.tables.writing import write_csv
from softdhn.models.batching import SHARES_AT_ONCE
from softdhn.models.record import TrainingRecord

TABLES = ("predictions.csv", "predictions.parquet", "radii.csv", "hyperedge_predictions.csv")


@dataclass(frozen=True, eq=False)
class Predictions:
    """The rows of predictions.csv, in pieces, so that many bins are never all in memory.

    Attributes:
        compute: From sorted vertex numbers to their histograms, as an array or a tensor.
    """

    vertices: pd.Index
    part_names: np.ndarray
    bin_names: list[str]
    compute: Callable[[np.ndarray], Any]

    def shares(self, vertices: np.ndarray) -> np.ndarray:
        is_whole = self._piece_count == 1
        return self._everyone[vertices] if is_whole else np.asarray(self.compute(vertices))

    def __iter__(self) -> Iterator[pd.DataFrame]:
        for rows in np.array_split(np.arange(len(self.vertices)), self._piece_count):
            leading = {"vertex": self.vertices[rows], "split": pd.array(self.part_names[rows], str)}
            yield beside_bins(leading, self.shares(rows), self.bin_names)

    @property
    def _piece_count(self) -> int:
        return max(1, math.ceil(len(self.vertices) * len(self.bin_names) / SHARES_AT_ONCE))

    @cached_property
    def _everyone(self) -> np.ndarray:
        return np.asarray(self.compute(np.arange(len(self.vertices))))


@dataclass(frozen=True)
class Outcome:
    """The tables that `fit` and `predict` write, and what was measured along the way.

    Attributes:
        predictions: In pieces, which may be read more than once.
        record: The model's record, with what was calibrated after training.
        metrics: Those that belong to no part of the split.
    """

    predictions: Iterable[pd.DataFrame]
    record: TrainingRecord
    radii: pd.DataFrame | None = None
    hyperedges: pd.DataFrame | None = None
    metrics: dict[str, float] = field(default_factory=dict)

    def frame(self) -> pd.DataFrame:
        """The predictions in one piece."""
        return pd.concat(self.predictions, ignore_index=True)


def beside_bins(leading: Mapping[str, Any], shares: np.ndarray, names: list[str]) -> pd.DataFrame:
    """A table of the `leading` columns, then one for each bin.

    A bin with the name of a leading column gets "(bin)" after it, so that no header is doubled.
    """
    columns = [f"{name} (bin)" if name in leading else name for name in names]
    bins = pd.DataFrame(shares, columns=columns, copy=False)
    return pd.concat([pd.DataFrame(dict(leading)), bins], axis=1)


def write_tables(outcome: Outcome, folder: Path) -> int:
    """Writes them all, computing each piece once. Returns the number of predictions."""

    def also_to_parquet(files: ExitStack) -> Iterator[pd.DataFrame]:
        writer = None
        for piece in outcome.predictions:
            table = pyarrow.Table.from_pandas(piece, preserve_index=False)
            writer = writer or files.enter_context(ParquetWriter(parquet, table.schema))
            writer.write_table(table)
            yield piece

    parquet = folder / "predictions.parquet"
    with ExitStack() as files:
        write_csv(also_to_parquet(files), folder / "predictions.csv")
    for name, table in further_tables(outcome).items():
        write_csv(table, folder / name)
    return read_metadata(parquet).num_rows


def further_tables(outcome: Outcome) -> dict[str, pd.DataFrame]:
    """Those beside the predictions that this outcome has, by their files' names."""
    tables = {"radii.csv": outcome.radii, "hyperedge_predictions.csv": outcome.hyperedges}
    return {name: table for name, table in tables.items() if table is not None}
