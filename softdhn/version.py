"""Raise it with every release: `benchmark` reuses the results of the same version only."""

__version__ = "0.3.0"
