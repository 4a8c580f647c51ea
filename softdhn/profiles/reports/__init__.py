"""The field by institution, country and year, and a roster beside it."""

from softdhn.profiles.reports.landscape import FILES, Landscape

__all__ = ["FILES", "Landscape"]
