"""Who is who among the authors of an export."""

from softdhn.importers.bibliography.people.corrections import Correction, corrected
from softdhn.importers.bibliography.people.doubts import doubtful_cases
from softdhn.importers.bibliography.people.index import Match, PeopleIndex
from softdhn.importers.bibliography.people.people_files import PeopleRow, correction_of, read_people

__all__ = [
    "Correction",
    "Match",
    "PeopleIndex",
    "PeopleRow",
    "corrected",
    "correction_of",
    "doubtful_cases",
    "read_people",
]
