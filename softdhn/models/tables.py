"""Writing what a model predicts."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pyarrow
from pyarrow.parquet import ParquetWriter, read_metadata

from softdhn.data.tables.table_files import write_csv
from softdhn.models.problems.outcome import Outcome

TABLES = ("predictions.csv", "predictions.parquet", "radii.csv", "hyperedge_predictions.csv")


def write_tables(outcome: Outcome, folder: Path) -> int:
    """Returns the number of predictions. Each piece of them is computed once, for both files."""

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
    tables = {"radii.csv": outcome.radii, "hyperedge_predictions.csv": outcome.hyperedges}
    return {name: table for name, table in tables.items() if table is not None}
