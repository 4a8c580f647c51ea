"""One paper, as every format is read into."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from softdhn.bibliography.names import Author


class AuthorEntry(NamedTuple):
    """An author as JSON, XML and MEDLINE have them: with their own ids and addresses."""

    name: str
    id: str = ""
    orcid: str = ""
    affiliations: Sequence[str] = ()
    institutions: Sequence[str] = ()
    countries: Sequence[str] = ()
    is_group: bool = False


class Row(NamedTuple):
    """A record as its file has it. The entries of a repeated tag are on lines of their own."""

    where: str  # "row 7" or "line 120"
    cells: dict[str, str]  # by `column_key`
    authors: list[AuthorEntry] | None = None  # in place of the cells, where each has an entry
    is_cut: bool = False  # the file says that the list of authors is not whole


class Damage(NamedTuple):
    """A record that cannot be read."""

    where: str
    problem: str


@dataclass(slots=True)
class Record:
    """Blank where the export has nothing. References are kept apart, as they are so many."""

    doi: str
    ids: dict[str, str]  # by database
    keys: tuple[str, ...]  # names that hold only within a file, such as BibTeX's keys
    title: str
    text: str  # what a model may read besides the title
    authors: list[Author]
    venue: str
    year: str
    volume: str
    page: str
    topics: tuple[str, ...]
    keywords: str = ""
    citations: str = ""
    addresses: tuple[str, ...] = ()  # those that are tied to no author
    institutions: tuple[str, ...] = ()  # as the database unified them, in its order
    address_order: tuple[str, ...] = ()  # all addresses, if that order is not the authors'
    countries: tuple[str, ...] = ()

    @property
    def surname(self) -> str:
        return self.authors[0].surname if self.authors else ""
