"""Finding a paper by an id, a DOI, a title or a written reference.

`PaperFinder` serves users, who name a paper in a cell of their own table. `ReferenceIndex` serves
the reference lists of an export, in time that grows only with each reference's length.
"""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, product
from typing import NamedTuple

from softdhn.bibliography.identifiers import DOI, database_ids_in, dois_in
from softdhn.data.dataset import Dataset
from softdhn.data.tables.writing import unescape_formula
from softdhn.utils.text import YEAR, letters, strip_markup, to_ascii

MOST_NAMESAKES = 20  # papers of one title and year; more are not told apart
SHORTEST_TITLE = 8  # letters
DISTINCT_TITLE = 30  # a shorter title may be a journal's or a book's, so the author must agree

# The ids that the importers make up for a paper that has none.
_MADE_UP = {"row": re.compile(r"row \d+\.\d+"), "digest": re.compile(r"paper-[0-9a-f]{12}")}

# Older DOIs end in ".0.CO;2-K".
_SEMICOLON = re.compile(r";(?<!\d\.[Cc][Oo];)")
_ONLY_A_NAME = re.compile(r"[^\d,]{1,40}[ ,] ?(?:[^\W\d_a-z][a-z]?\.[ -]?){1,4}(?:,? [JS]r\.)?")
_INITIALS = re.compile(r"(?: +(?:[^\W\d_a-z][.-]*){1,4})+$")
_PAGE = re.compile(r", (?:pp?\. ?|art\. no\. |ARTN |P(?=[A-Za-z]{0,2}\d))(\w+)")
_VOLUME = re.compile(r"(?:^|, )V?(\d+)[A-Z]?(?: \([^()]*\)|, [\w -]{1,12})?$")
_VANCOUVER = re.compile(r"; ?(\d+)(?:\([^()]*\))?: ?(\w+)")  # 2018;4(2):11-9
_MAY_HOLD_AN_ID = re.compile(r"pub\.\d|PMID|s2\.0-|WOS:|openalex")

_BREAKS = b",.:;?!()[]|"
_TO_PHRASES = bytes.maketrans(
    _BREAKS + string.ascii_uppercase.encode(), b"," * len(_BREAKS) + string.ascii_lowercase.encode()
)
_WITHIN_PHRASES = bytes(set((string.punctuation + string.whitespace).encode()) - set(_BREAKS))


class Citable(NamedTuple):
    """What a paper may be found by. Any field but the first may be blank."""

    hyperedge: str
    ids: Iterable[str] = ()
    title: str = ""
    surname: str = ""  # of the first author
    year: str = ""
    volume: str = ""
    page: str = ""


def citable_hyperedges(dataset: Dataset) -> list[Citable]:
    """A dataset's hyperedges, with their names and the other ids that an import kept."""
    details = dataset.hyperedge_details.reindex(columns=["name", "ids"]).astype(str).fillna("")
    rows = zip(dataset.hyperedges, details["ids"], details["name"], strict=True)
    return [Citable(hyperedge, ids.split(), name) for hyperedge, ids, name in rows]


def main_title(title: str) -> str:
    """A title without its original language, which Scopus adds in brackets."""
    return title.split(" [")[0] if title.endswith("]") else title


def surname_end(surname: str) -> bytes:
    """The part of a surname that databases agree on. They differ on "van der" and double names."""
    return letters(surname)[-4:]


class _UniqueKeys(dict[Hashable, str | None]):
    """Hyperedges by key. A key that several of them have gives None."""

    def add(self, key: Hashable, hyperedge: str) -> None:
        if self.setdefault(key, hyperedge) != hyperedge:
            self[key] = None


class PaperFinder:
    """Finds the hyperedges that a user names by an id, a DOI or a title.

    >>> finder = PaperFinder([Citable("p1", ["10.5555/12"], "Sea ice")])
    >>> finder.find("https://doi.org/10.5555/12"), finder.find("SEA ICE."), finder.find("Wind")
    (['p1'], ['p1'], [])
    """

    def __init__(self, papers: Iterable[Citable]) -> None:
        self._papers = {paper.hyperedge: paper._replace(ids=list(paper.ids)) for paper in papers}
        self._by_id: dict[str, set[str]] = defaultdict(set)
        self._by_title: dict[bytes, set[str]] = defaultdict(set)
        for paper in self._papers.values():
            for name in (paper.hyperedge, *paper.ids, *dois_in(paper.hyperedge)):
                self._by_id[name.casefold()].add(paper.hyperedge)
            for title in filter(None, {letters(paper.title), letters(main_title(paper.title))}):
                self._by_title[title].add(paper.hyperedge)

    def with_id(self, name: str) -> list[str]:
        """All the hyperedges that have an id, in any letter case."""
        return sorted(self._by_id.get(name.casefold(), ()))

    def with_title(self, title: str) -> list[str]:
        """All the hyperedges whose whole title has the same letters."""
        key = letters(title)
        found = self._by_title.get(key, ())
        return sorted(each for each in found if letters(self._papers[each].title) == key)

    def find(self, cell: str) -> list[str]:
        """The hyperedges that a cell names. Only a long title may name several."""
        if exact := [name for name in (cell, unescape_formula(cell)) if name in self._papers]:
            return exact[:1]
        cell = unescape_formula(cell)
        number = cell.removesuffix(".0")  # as pandas writes a whole number
        for name in (*_ids_in(cell), number, f"PMID:{number}"):
            sharing = self.with_id(name)
            if len(sharing) == 1:
                return sharing
        title = letters(cell)
        found = self._by_title.get(title, set())
        # Two versions of a paper have one topic, but two editorials need not.
        return sorted(found) if len(found) == 1 or len(title) >= DISTINCT_TITLE else []

    def find_titled(self, names: Sequence[str], title: str) -> list[str]:
        """The hyperedges of a row that has ids and a title, which may be an older export's.

        The first of `names` that fits counts, unless the title shows that it was renumbered.
        """
        by_id = next(filter(None, map(self.find, names)), [])
        if not title or (by_id and by_id[0] in self._by_title.get(letters(title), ())):
            return by_id
        by_title = self.find(title)
        if by_id:
            # Rows are numbered anew in each export, and other ids than a database's may be.
            kind = id_kind(names[0])
            is_anothers_title = by_title or letters(title) in self._by_title
            is_own_id = kind == "own" and by_id == names[:1]
            is_renumbered = kind == "row" or (is_own_id and is_anothers_title)
            return by_title if is_renumbered and self._papers[by_id[0]].title else by_id

        # A title does not count against an id that lasts.
        ids = [each for name in names for each in _ids_in(name) if is_lasting(each)]
        if ids and len(letters(title)) < DISTINCT_TITLE:
            by_title = [each for each in by_title if not _kinds(ids) & _kinds(self._ids(each))]
        return [each for each in by_title if not ids_differ(ids, self._ids(each))]

    def _ids(self, hyperedge: str) -> list[str]:
        return [hyperedge, *self._papers[hyperedge].ids]


@lru_cache(maxsize=2**16)
def id_kind(name: str) -> str:
    """The kind of a paper's id: "doi", a database, "digest", "row", or "own" for any other."""
    if DOI.fullmatch(name):
        return "doi"
    made_up = (kind for kind, pattern in _MADE_UP.items() if pattern.fullmatch(name))
    databases = (kind for kind, found in database_ids_in(name).items() if found == name)
    return next(made_up, None) or next(databases, "own")


def is_lasting(name: str) -> bool:
    """Whether an id means the same paper in every export."""
    return id_kind(name) not in ("own", "row")


def ids_differ(ones: Iterable[str], others: Iterable[str]) -> bool:
    """Whether both have a DOI, or an id of the same database, and not the same one."""
    kinds = {name.casefold(): id_kind(name) for name in ones}
    other_kinds = {name.casefold(): id_kind(name) for name in others}
    agreed = {kinds[name] for name in kinds.keys() & other_kinds.keys()}
    shared = set(kinds.values()) & set(other_kinds.values())
    return bool(shared - agreed - {"own", "row", "digest"})


def _ids_in(cell: str) -> list[str]:
    return [cell, *dois_in(cell), *database_ids_in(cell).values()]


def _kinds(names: Iterable[str]) -> set[str]:
    return set(map(id_kind, names))


def split_references(cell: str) -> list[str]:
    """The references of one paper, from any database's way of listing them."""
    if "]|" in cell:  # Dimensions: [authors]|[their ids]|source|year|...;[authors]|...
        pieces = re.split(r";\s*(?=\[)", cell)
    else:
        pieces = _SEMICOLON.split(cell)
        if len(pieces) - 1 <= cell.count("\n") / 2:  # too few semicolons to be the separator
            pieces = re.split(r"[|\n]", cell)
    references = []
    authors = ""
    for piece in filter(None, map(str.strip, pieces)):
        # Scopus's newest style also separates the authors of a reference by semicolons.
        if len(piece) < 60 and _ONLY_A_NAME.fullmatch(piece):
            authors += piece + ", "
        else:
            references.append(authors + piece)
            authors = ""
    return [*references, authors.removesuffix(", ")] if authors else references


class ReferenceIndex:
    """Finds the paper that a written reference means, and counts how it was found.

    Attributes:
        matched: The references that were found, by what they were found by.
        unmatched: The number of the others.
    """

    def __init__(self, papers: Iterable[Citable]) -> None:
        self._by_id = _UniqueKeys()
        self._by_page = _UniqueKeys()  # see `_page_key`
        self._pages: set[tuple[str, str]] = set()  # with their volumes; most references stop here
        self._by_title: dict[bytes, dict[str, list[Citable]]] = defaultdict(dict)  # then by year
        self._title_starts: set[bytes] = set()
        self.matched: Counter[str] = Counter()
        self.unmatched = 0
        for paper in papers:
            self._add(paper)

    def find(self, reference: str) -> str | None:
        """The hyperedge that the reference means, if it is one of ours and there is no doubt."""
        for way, find in self._WAYS.items():
            if found := find(self, reference):
                self.matched[way] += 1
                return found
        self.unmatched += 1
        return None

    def summary(self) -> str:
        """A note on how many references were found."""
        ways = [f"{self.matched[way]:,} by {way}" for way in self._WAYS if self.matched[way]]
        detail = f" ({', '.join(ways)})" if ways else ""
        return (
            f"{self.matched.total():,} of {self.matched.total() + self.unmatched:,} references "
            f"are to papers in the set{detail}; the others are dropped"
        )

    def _add(self, paper: Citable) -> None:
        for name in paper.ids:
            self._by_id.add(name.lower(), paper.hyperedge)
        if paper.surname and paper.year and paper.volume and paper.page:
            key = _page_key(paper.surname, paper.year, paper.volume, paper.page)
            self._pages.add((paper.volume, _bare_page(paper.page)))
            self._by_page.add(key, paper.hyperedge)
        starts = list(accumulate(filter(None, _phrases(main_title(paper.title)))))
        if starts and len(starts[-1]) >= SHORTEST_TITLE:
            self._title_starts.update(starts)
            self._by_title[starts[-1]].setdefault(paper.year, []).append(paper)

    def _find_by_doi(self, reference: str) -> str | None:
        for doi in dois_in(reference):
            if found := self._by_id.get(doi):
                return found
        return None

    def _find_by_id(self, reference: str) -> str | None:
        names = [] if " " in reference else [reference]
        if _MAY_HOLD_AN_ID.search(reference):
            names += database_ids_in(reference).values()
        for name in names:
            if found := self._by_id.get(name.lower()):
                return found
        return None

    def _find_by_page(self, reference: str) -> str | None:
        if not self._by_page:
            return None
        for volume, page in _volumes_and_pages(reference):
            if (volume, _bare_page(page)) not in self._pages:
                continue
            author = reference[:80].partition(",")[0]
            # In capitals, the end of "VAN LOON B" looks like initials.
            surnames = (_INITIALS.sub("", author), author.rpartition(" ")[0])
            for surname, year in product(surnames, YEAR.findall(reference)[:3]):
                if found := self._by_page.get(_page_key(surname, year, volume, page)):
                    return found
        return None

    def _find_by_title(self, reference: str) -> str | None:
        phrases = _phrases(reference) if self._by_title else []
        if self._title_starts.isdisjoint(phrases):
            return None
        years = {"", *YEAR.findall(reference)}
        for title in sorted(self._titles_in(phrases), key=len, reverse=True):
            by_year = [self._by_title[title].get(year, []) for year in years]
            if sum(map(len, by_year)) > MOST_NAMESAKES:
                return None
            papers = [paper for of_year in by_year for paper in of_year]
            if len(title) < DISTINCT_TITLE or len(papers) > 1:
                papers = [p for p in papers if p.surname and letters(p.surname) in phrases[0]]
            if len(papers) > 1:  # a conference paper, and its version in a journal
                papers = [p for p in papers if p.volume and letters(p.volume) in phrases]
            if len(papers) == 1:
                return papers[0].hyperedge
        return None

    def _titles_in(self, phrases: list[bytes]) -> Iterator[bytes]:
        """The known titles that are a run of these phrases."""
        phrases = list(filter(None, phrases))
        for first, run in enumerate(phrases):
            following = first + 1
            while run in self._title_starts:
                if run in self._by_title:
                    yield run
                if following == len(phrases):
                    break
                run += phrases[following]
                following += 1

    # The surest first.
    _WAYS = {  # noqa: RUF012
        "DOI": _find_by_doi,
        "id": _find_by_id,
        "first author, year, volume and page": _find_by_page,
        "title and year": _find_by_title,
    }


def _phrases(text: str) -> list[bytes]:
    """The letters between one punctuation mark and the next. A title is a run of whole phrases."""
    return to_ascii(strip_markup(text)).translate(_TO_PHRASES, _WITHIN_PHRASES).split(b",")


def _volumes_and_pages(reference: str) -> Iterator[tuple[str, str]]:
    for page in _PAGE.finditer(reference):
        if volume := _VOLUME.search(reference, max(page.start() - 24, 0), page.start()):
            yield volume[1], page[1]
    yield from _VANCOUVER.findall(reference)


def _page_key(surname: str, year: str, volume: str, page: str) -> Hashable:
    """What tells a paper in a reference that has no title, as those of Web of Science have none."""
    return surname_end(surname), year, volume, _bare_page(page)


def _bare_page(page: str) -> str:
    return page.lower().lstrip("0")
