"""The record of a paper, which every format is read into, and merging the records of one paper."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from softdhn.bibliography.names import Author
from softdhn.bibliography.paper_finder import Citable, main_title, surname_end
from softdhn.utils.text import letters

TITLE_START = 20  # letters. A shorter title, such as "Editorial", does not identify a paper.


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
    """One paper as one export has it. A field is blank where the export has nothing.

    References are kept apart, as they are so many.
    """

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


class MergedPaper(NamedTuple):
    """The records of one paper, the fullest first."""

    id: str
    records: list[Record]

    def first(self, field: str) -> str:
        """A field of the fullest record that has it."""
        return next(filter(None, (getattr(record, field) for record in self.records)), "")

    def text(self) -> str:
        """The title, with the longest abstract and keywords."""
        longest = max((record.text for record in self.records), key=len)
        return f"{self.first('title')} {longest}".strip()

    def ids(self) -> list[str]:
        """Its id, and every other that one of its records has."""
        if len(self.records) == 1 and not (self.records[0].doi or self.records[0].ids):
            return [self.id, *self.records[0].keys]  # its digest is costly, and is its id
        return [self.id, *(name for r in self.records for name in (*_own_ids(r), *r.keys))]

    def other_ids(self) -> list[str]:
        return sorted(set(self.ids()) - {self.id})

    def citable(self) -> Citable:
        facts = map(self.first, ("title", "surname", "year", "volume", "page"))
        return Citable(self.id, self.ids(), *facts)

    def with_best_addresses(self) -> Record:
        """The record whose addresses count. Two databases would spell each institution twice."""
        return self.records[0] if len(self.records) == 1 else max(self.records, key=_address_rank)


def _address_rank(record: Record) -> tuple[bool, bool]:
    tied = any(author.affiliations or author.institutions for author in record.authors)
    return tied, bool(record.addresses or record.institutions)


def merge_records(records: Sequence[Record]) -> tuple[list[MergedPaper], list[str]]:
    """The papers, and for each record the id of its paper. The records' order changes nothing."""
    _drop_false_ids(records)
    subsets = [list(subset) for subset in _group_records(records).subsets()]
    groups = [[records[index] for index in subset] for subset in subsets]
    for group in groups:
        if len(group) > 1:
            group.sort(key=_fullness, reverse=True)
    papers = list(map(MergedPaper, _choose_ids(groups), groups))
    paper_ids = [""] * len(records)
    for paper, subset in zip(papers, subsets, strict=True):
        for index in subset:
            paper_ids[index] = paper.id
    return sorted(papers, key=lambda paper: paper.id), paper_ids


def _group_records(records: Sequence[Record]) -> DisjointSet:
    """Joins records by an id, and then by title, year and first author if nothing conflicts."""
    same = DisjointSet(range(len(records)))
    first_with_key: dict[Hashable, int] = {}
    namesakes = defaultdict(list)
    for index, record in enumerate(records):
        title = letters(main_title(record.title))
        for key in _sure_keys(record, title):
            same.merge(index, first_with_key.setdefault(key, index))
        if len(title) >= TITLE_START and record.year:
            namesakes[title, record.year, surname_end(record.surname)].append(index)
    agreeing = [
        indices
        for indices in namesakes.values()
        if len(indices) > 1 and _agree([records[k] for k in _with_merged(same, indices)])
    ]
    for indices in agreeing:
        for index in indices:
            same.merge(index, indices[0])
    return same


def _drop_false_ids(records: Sequence[Record]) -> None:
    """Deletes each id that papers with other titles and first authors share: a placeholder."""
    uses = Counter(id for record in records for id in record.ids.values())
    holders = defaultdict(list)
    for record in records:
        for database, id in record.ids.items():
            if uses[id] > 1:
                holders[database, id].append(record)
    for (database, _), sharing in holders.items():
        titles = {letters(record.title)[:TITLE_START] for record in sharing} - {b""}
        surnames = {surname_end(record.surname) for record in sharing} - {b""}
        if len(titles) > 1 and len(surnames) > 1:
            for record in sharing:
                del record.ids[database]


def _sure_keys(record: Record, title: bytes) -> Iterator[Hashable]:
    """Keys that only the records of one paper share."""
    yield from record.ids.values()
    if record.doi:
        # The abstracts of a meeting, or the chapters of a book, may share one DOI.
        if title:
            yield record.doi, title[:TITLE_START]
        yield record.doi, "by", surname_end(record.surname)
    elif not record.ids:
        yield _fingerprint(record)


def _with_merged(same: DisjointSet, indices: list[int]) -> set[int]:
    """The records at `indices`, and all that are merged with them."""
    return {other for root in {same[index] for index in indices} for other in same.subset(root)}


def _agree(records: list[Record]) -> bool:
    """Whether no two differ in an id, volume or page, as a paper and its journal version do."""
    stated = {
        (field, value.lower().lstrip("0"))
        for r in records
        for field, value in (r.ids | {"doi": r.doi, "volume": r.volume, "page": r.page}).items()
        if value
    }
    return len(stated) == len(dict(stated))


def _fullness(record: Record) -> tuple[object, ...]:
    """A sort key: authors with ids count most, then many authors, then full names."""
    authors = record.authors
    identified = max((author.id[:1] for author in authors), default="")
    spelled = sum(len(author.key) for author in authors)
    return identified, len(authors), spelled, len(record.text), repr(record)


def _choose_ids(groups: list[list[Record]]) -> list[str]:
    """Each paper's DOI, or else a database's id, or else a digest of what is known of it."""
    dois = [sorted({record.doi for record in group if record.doi}) for group in groups]
    uses = Counter(doi for each in dois for doi in each)
    return [
        next((doi for doi in own if uses[doi] == 1), "")
        or min((name for record in group for name in record.ids.values()), default="")
        or min(map(_fingerprint, group))
        for own, group in zip(dois, groups, strict=True)
    ]


def _own_ids(record: Record) -> list[str]:
    """Every id that the record would get on its own, so that users' files of topics still fit."""
    return list(filter(None, [record.doi, *record.ids.values()])) or [_fingerprint(record)]


def _fingerprint(record: Record) -> str:
    people = (author.key or author.id for author in record.authors)
    facts = (record.doi, record.title, record.year, record.venue, record.volume, record.page)
    digest = hashlib.sha256(b"|".join(map(letters, (*facts, *people))))
    return f"paper-{digest.hexdigest()[:12]}"
