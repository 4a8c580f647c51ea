"""Who is who among the authors of an export."""

from softdhn.bibliography.people.corrections import Correction, corrected
from softdhn.bibliography.people.doubts import Doubts, doubts_of
from softdhn.bibliography.people.index import Match, PeopleIndex
from softdhn.bibliography.people.people_files import PeopleRow, correction_of, read_people

__all__ = [
    "Correction",
    "Doubts",
    "Match",
    "PeopleIndex",
    "PeopleRow",
    "corrected",
    "correction_of",
    "doubts_of",
    "read_people",
]
