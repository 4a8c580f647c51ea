"""Institutions and countries, from authors' addresses."""

from softdhn.importers.bibliography.places.addresses import institution_keys
from softdhn.importers.bibliography.places.columns import with_places
from softdhn.importers.bibliography.places.index import InstitutionIndex

__all__ = ["InstitutionIndex", "institution_keys", "with_places"]
