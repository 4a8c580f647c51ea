"""The files that a run leaves behind."""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from softdhn.config.layers import dump
from softdhn.config.settings import Settings
from softdhn.data.tables.table_files import write_csv
from softdhn.errors import SoftdhnWarning
from softdhn.files import replacing, write_text
from softdhn.training.base_run import BaseRun
from softdhn.training.explaining import hyperedge_predictions


def write_config(folder: Path, settings: Settings) -> Path:
    write_text(path := folder / "config.yaml", dump(settings.as_config()))
    return path


def write_metrics(folder: Path, metrics: Mapping[str, float]) -> Path:
    write_text(path := folder / "metrics.json", json.dumps(metrics, indent=2) + "\n")
    return path


class Tables(NamedTuple):
    """All that a trained run predicts."""

    predictions: pd.DataFrame
    radii: pd.DataFrame | None
    hyperedges: pd.DataFrame | None

    @classmethod
    def of(cls, run: BaseRun) -> "Tables":
        vertices, degrees = run.dataset.vertices, run.dataset.hypergraph.vertex_degrees
        radii = run.radii and pd.DataFrame({"vertex": vertices, "radius": run.radii.of(degrees)})
        return cls(run.predict(), radii, hyperedge_predictions(run))

    def write(self, folder: Path) -> list[Path]:
        """Returns the files that it wrote."""
        with replacing(parquet := folder / "predictions.parquet") as scratch:
            self.predictions.to_parquet(scratch, index=False)
        written = [parquet]
        for name, table in zip(
            ("predictions", "radii", "hyperedge_predictions"), self, strict=True
        ):
            path = folder / f"{name}.csv"
            if table is not None:
                write_csv(table, path)
                written.append(path)
            elif path.exists():
                warnings.warn(f"{path} is from an earlier run", SoftdhnWarning, stacklevel=2)
        return written
