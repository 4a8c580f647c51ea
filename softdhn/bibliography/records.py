"""One paper, as every format is read into."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from softdhn.bibliography.names import Author
from softdhn.bibliography.paper_finder import Citable, main_title
from softdhn.utils.text import letters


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


TITLE_START = 20  # letters. A shorter title, such as "Editorial", does not identify a paper.


class MergedPaper(NamedTuple):
    """The records of one paper, the fullest first."""

    id: str
    records: list[Record]

    def first(self, field: str) -> str:
        return next(filter(None, (getattr(record, field) for record in self.records)), "")

    def text(self) -> str:
        return f"{self.first('title')} {max((each.text for each in self.records), key=len)}".strip()

    def ids(self) -> list[str]:
        if len(self.records) == 1 and not (self.records[0].doi or self.records[0].ids):
            return [self.id, *self.records[0].keys]  # its digest is costly, and is its id
        return [self.id, *(name for r in self.records for name in (*_names(r), *r.keys))]

    def citable(self) -> Citable:
        facts = map(self.first, ("title", "surname", "year", "volume", "page"))
        return Citable(self.id, self.ids(), *facts)

    def best_placed(self) -> Record:
        """The record whose addresses count. Two databases would spell each institution twice."""
        return self.records[0] if len(self.records) == 1 else max(self.records, key=_placing)


def _placing(record: Record) -> tuple[bool, bool]:
    tied = any(author.affiliations or author.institutions for author in record.authors)
    return tied, bool(record.addresses or record.institutions)


def merge_records(records: Sequence[Record]) -> tuple[list[MergedPaper], list[str]]:
    """The papers, and for each record the id of its paper."""
    _drop_false_ids(records)
    same = DisjointSet(range(len(records)))
    firsts: dict[Hashable, int] = {}
    namesakes = defaultdict(list)
    for place, record in enumerate(records):
        title = letters(main_title(record.title))
        for key in _sure_keys(record, title):
            same.merge(place, firsts.setdefault(key, place))
        if len(title) >= TITLE_START and record.year:
            namesakes[title, record.year, letters(record.surname)[-4:]].append(place)
    alike = (
        places
        for places in namesakes.values()
        if len(places) > 1 and _agree([records[k] for k in _with_theirs(same, places)])
    )
    for places in list(alike):
        for place in places:
            same.merge(place, places[0])

    groups = [list(group) for group in same.subsets()]
    fullest_first = [[records[place] for place in group] for group in groups]
    for group in fullest_first:
        if len(group) > 1:
            group.sort(key=_fullness, reverse=True)
    papers = list(map(MergedPaper, _ids(fullest_first), fullest_first))
    owners = [""] * len(records)
    for paper, places in zip(papers, groups, strict=True):
        for place in places:
            owners[place] = paper.id
    return sorted(papers, key=lambda paper: paper.id), owners


def _drop_false_ids(records: Sequence[Record]) -> None:
    """An id that papers with other titles and other first authors share is a placeholder."""
    uses = Counter(id for record in records for id in record.ids.values())
    bearers = defaultdict(list)
    for record in records:
        for database, id in record.ids.items():
            if uses[id] > 1:
                bearers[database, id].append(record)
    for (database, _), sharing in bearers.items():
        titles = {letters(record.title)[:TITLE_START] for record in sharing} - {b""}
        surnames = {letters(record.surname)[-4:] for record in sharing} - {b""}
        for record in sharing if min(len(titles), len(surnames)) > 1 else ():
            del record.ids[database]


def _sure_keys(record: Record, title: bytes) -> Iterator[Hashable]:
    yield from record.ids.values()
    if record.doi:
        # The abstracts of a meeting, or the chapters of a book, may share one DOI.
        if title:
            yield record.doi, title[:TITLE_START]
        yield record.doi, "by", letters(record.surname)[-4:]
    elif not record.ids:
        yield _fingerprint(record)


def _with_theirs(same: DisjointSet, places: list[int]) -> set[int]:
    return {other for root in {same[place] for place in places} for other in same.subset(root)}


def _agree(records: list[Record]) -> bool:
    """A conference paper and its version in a journal share a title, but not a DOI or an id."""
    stated = {
        (field, value.lower().lstrip("0"))
        for r in records
        for field, value in (r.ids | {"doi": r.doi, "volume": r.volume, "page": r.page}).items()
        if value
    }
    return len(stated) == len(dict(stated))


def _fullness(record: Record) -> tuple[object, ...]:
    """Authors with ids count most, then many authors, then full names. The rest breaks ties."""
    authors = record.authors
    identified = max((author.id[:1] for author in authors), default="")
    spelled = sum(len(author.key) for author in authors)
    return identified, len(authors), spelled, len(record.text), repr(record)


def _ids(groups: list[list[Record]]) -> list[str]:
    """A paper's DOI, or else a database's id, or else a digest of what is known of it."""
    dois = [sorted({record.doi for record in group if record.doi}) for group in groups]
    uses = Counter(doi for each in dois for doi in each)
    return [
        next((doi for doi in own if uses[doi] == 1), "")
        or min((name for record in group for name in record.ids.values()), default="")
        or min(map(_fingerprint, group))
        for own, group in zip(dois, groups, strict=True)
    ]


def _names(record: Record) -> list[str]:
    """Every id that the record would get on its own, so that users' files of topics still fit."""
    return list(filter(None, [record.doi, *record.ids.values()])) or [_fingerprint(record)]


def _fingerprint(record: Record) -> str:
    people = (author.key or author.id for author in record.authors)
    facts = (record.doi, record.title, record.year, record.venue, record.volume, record.page)
    digest = hashlib.sha256(b"|".join(map(letters, (*facts, *people))))
    return f"paper-{digest.hexdigest()[:12]}"
