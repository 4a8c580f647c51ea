"""Predict a probability histogram for every vertex of a directed hypergraph.

The names in __init__.pyi are the public interface; every submodule is private. They load on first
use, so that `softdhn.SinkhornLoss` imports neither Lightning nor MLflow.
"""

import os

import lazy_loader

from softdhn.version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# MLflow reads this when it is imported.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
