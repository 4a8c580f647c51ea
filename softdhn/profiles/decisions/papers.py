"""What identifies a paper, and whether two descriptions from different exports are of one."""

import re
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from softdhn.bibliography.paper_finder import id_kind, ids_differ, is_lasting
from softdhn.bibliography.records import TITLE_START
from softdhn.utils.text import letters, to_ascii

MOST_AUTHORS = 30  # kept in the log
CORRECTED_TITLE = 0.9  # difflib's ratio: about one wrong letter in ten


class Paper(NamedTuple):
    """Every identifier that a hyperedge had in one export. All but `id` may be blank.

    Attributes:
        has_twin: Another in the export had its title, its year and one of its authors.
        export: The version of the dataset in which `id` is surely this one.
    """

    id: str
    title: str = ""
    ids: tuple[str, ...] = ()
    year: str = ""
    authors: tuple[str, ...] = ()
    has_twin: bool = False
    export: str = ""

    @classmethod
    def loaded(cls, fields: dict[str, Any]) -> "Paper":
        return cls(**fields)._replace(ids=tuple(fields["ids"]), authors=tuple(fields["authors"]))

    def dumped(self) -> dict[str, Any]:
        return self._asdict() | {"authors": self.authors[:MOST_AUTHORS]}

    @property
    def lasting_ids(self) -> set[str]:
        """Those that mean the same in every export, as a row's number does not."""
        return {name for name in (self.id, *self.ids) if is_lasting(name)}

    def seen_again_as(self, later: "Paper") -> "Paper":
        """All that is known of it from both exports."""
        return later._replace(
            title=later.title or self.title,
            ids=tuple(sorted((self.lasting_ids | set(later.ids)) - {later.id})),
            year=later.year or self.year,
            has_twin=self.has_twin or later.has_twin,
        )

    def is_by_id(self, other: "Paper") -> bool:
        """An id needs a second witness: chapters share a DOI, and two tables their numbers."""
        kinds = set(map(id_kind, self.lasting_ids & other.lasting_ids))
        if kinds - {"doi"}:
            return self._has_title_of(other) or self.shares_an_author(other)
        if kinds:
            is_contradicted = ids_differ(self.lasting_ids, other.lasting_ids)
            return self._has_title_of(other) or (
                self._has_authors_of(other) and not is_contradicted
            )
        if self.id != other.id or id_kind(self.id) == "row":
            return False
        if self.title and letters(self.title) == letters(other.title):
            return self._has_year_of(other) and self.shares_an_author(other, if_unknown=True)
        return self._has_title_of(other) and self.shares_an_author(other, not self.title)

    def is_by_title(self, other: "Paper") -> bool:
        """For two with the same title. One as short as "Editorial" needs all else to agree."""
        if self.has_twin or ids_differ(self.lasting_ids, other.lasting_ids):
            return False
        if len(letters(self.title)) >= TITLE_START:
            return self._has_year_of(other) and self.shares_an_author(other, if_unknown=True)
        if not self.authors:
            return self.id == other.id
        is_renamed = id_kind(self.id) == "row" or id_kind(self.id) != id_kind(other.id)
        return is_renamed and self._has_year_of(other) and self._has_authors_of(other)

    def is_twin_of(self, other: "Paper") -> bool:
        """For two with the same title."""
        return self._has_year_of(other) and self.shares_an_author(other, if_unknown=True)

    def shares_an_author(self, other: "Paper", if_unknown: bool = False) -> bool:
        if not (self.authors and other.authors):
            return if_unknown
        return not name_words(*self.authors).isdisjoint(name_words(*other.authors))

    def _has_authors_of(self, other: "Paper") -> bool:
        counts = {min(len(paper.authors), MOST_AUTHORS) for paper in (self, other)}
        theirs = name_words(*other.authors)
        return len(counts - {0}) == len(counts) == 1 and all(
            name_words(name) & theirs for name in self.authors
        )

    def _has_year_of(self, other: "Paper") -> bool:
        return self.year == other.year or not (self.year and other.year)

    def _has_title_of(self, other: "Paper") -> bool:
        """Also if it was corrected or lost its subtitle, or if one of them has none."""
        short, long = sorted((letters(self.title), letters(other.title)), key=len)
        if not short or short == long:
            return True
        is_cut = len(short) >= TITLE_START and long.startswith(short)
        is_close = is_cut or SequenceMatcher(None, short, long).ratio() >= CORRECTED_TITLE
        return is_close and _numbering(self.title) == _numbering(other.title)


def name_words(*names: str) -> set[bytes]:
    """Without initials, so that "Marsh, Cy" and "C. Marsh" have one in common."""
    return set(re.findall(rb"[a-z]{2,}|\w*\d\w*", to_ascii(" ".join(names)).lower())) or {
        name.encode() for name in names
    }


def _numbering(title: str) -> list[str]:
    """It is all that tells "Part I" from "Part II"."""
    return re.findall(r"\d+|\b[ivx]+\b", title.lower())
