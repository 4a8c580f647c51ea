"""Institutions and countries, from authors' addresses."""

from softdhn.bibliography.places.addresses import institution_keys
from softdhn.bibliography.places.columns import with_places
from softdhn.bibliography.places.index import InstitutionIndex

__all__ = ["InstitutionIndex", "institution_keys", "with_places"]
