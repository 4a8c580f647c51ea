"""Predict a probability histogram for every vertex of a directed hypergraph.

The names here are the public interface; every submodule is private. They load on first use, so
that `softdhn.SinkhornLoss` imports neither Lightning nor MLflow.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from softdhn.version import __version__ as __version__

if TYPE_CHECKING:
    from softdhn.api import fit as fit
    from softdhn.datasets.catalogue import dataset_from_frames as dataset_from_frames
    from softdhn.datasets.catalogue import load_dataset as load_dataset
    from softdhn.errors import InputError as InputError
    from softdhn.importers.bibliography.importer import (
        import_bibliography as import_bibliography,
    )
    from softdhn.loading import explain as explain
    from softdhn.loading import load_model as load_model
    from softdhn.loading import predict as predict
    from softdhn.losses.costs import ordinal_cost as ordinal_cost
    from softdhn.losses.costs import uniform_cost as uniform_cost
    from softdhn.losses.sinkhorn import SinkhornLoss as SinkhornLoss
    from softdhn.metrics import histogram_metrics as histogram_metrics
    from softdhn.networks.base import Network as Network
    from softdhn.profiles.job import profile as profile
    from softdhn.profiles.matching.job import match as match
    from softdhn.profiles.project import Project as Project
    from softdhn.tasks.histograms.datamodule import HypergraphDataModule as HypergraphDataModule
    from softdhn.tasks.histograms.module import HistogramModule as HistogramModule

_HOMES = {
    "fit": "api",
    "profile": "profiles.job",
    "Project": "profiles.project",
    "match": "profiles.matching.job",
    "predict": "loading",
    "explain": "loading",
    "load_model": "loading",
    "HistogramModule": "tasks.histograms.module",
    "HypergraphDataModule": "tasks.histograms.datamodule",
    "dataset_from_frames": "datasets.catalogue",
    "import_bibliography": "importers.bibliography.importer",
    "load_dataset": "datasets.catalogue",
    "InputError": "errors",
    "ordinal_cost": "losses.costs",
    "uniform_cost": "losses.costs",
    "SinkhornLoss": "losses.sinkhorn",
    "histogram_metrics": "metrics",
    "Network": "networks.base",
}
__all__ = list(_HOMES)

# MLflow reads this when it is imported.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'softdhn' has no attribute {name!r}")
    return getattr(import_module(f"softdhn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
