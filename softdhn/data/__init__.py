"""Datasets: the folder format, features, splits and the named sets. No Lightning here."""
