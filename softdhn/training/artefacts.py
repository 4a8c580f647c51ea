"""The files that a run leaves behind."""

import json
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from softdhn.data.table_files import write_csv
from softdhn.files import replacing, write_text
from softdhn.training.config import dump
from softdhn.training.settings import Settings


def write_config(folder: Path, settings: Settings) -> Path:
    write_text(path := folder / "config.yaml", dump(settings.as_config()))
    return path


def write_metrics(folder: Path, metrics: Mapping[str, float]) -> Path:
    write_text(path := folder / "metrics.json", json.dumps(metrics, indent=2) + "\n")
    return path


def write_predictions(folder: Path, predictions: pd.DataFrame) -> list[Path]:
    write_csv(predictions, csv := folder / "predictions.csv")
    with replacing(parquet := folder / "predictions.parquet") as scratch:
        predictions.to_parquet(scratch, index=False)
    return [csv, parquet]
