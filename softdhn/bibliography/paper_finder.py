"""The paper that a user means by an id, a DOI or a title."""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, product
from typing import NamedTuple

from softdhn.bibliography.identifiers import DOI, database_ids_in, dois_in
from softdhn.data.tables.writing import unescape_formula
from softdhn.utils.text import YEAR, letters, strip_markup, to_ascii

MOST_NAMESAKES = 20  # papers of one title and year; more are not told apart
SHORTEST_TITLE = 8  # letters
DISTINCT_TITLE = 30  # a shorter title may be a journal's or a book's, so the author must agree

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

_Place = tuple[bytes, str, str, str]


class Citable(NamedTuple):
    """What references may say of a paper. Any field but the first may be blank."""

    hyperedge: str
    ids: Iterable[str] = ()
    title: str = ""
    surname: str = ""  # of the first author
    year: str = ""
    volume: str = ""
    page: str = ""


def split_references(cell: str) -> list[str]:
    """The references of one paper, from any database's way of listing them."""
    if "]|" in cell:  # Dimensions: [authors]|[their ids]|source|year|...;[authors]|...
        pieces = re.split(r";\s*(?=\[)", cell)
    elif len(pieces := _SEMICOLON.split(cell)) - 1 <= cell.count("\n") / 2:
        pieces = re.split(r"[|\n]", cell)
    references, authors = [], ""
    for piece in filter(None, map(str.strip, pieces)):
        # Scopus's newest style also separates the authors of a reference by semicolons.
        if len(piece) < 60 and _ONLY_A_NAME.fullmatch(piece):
            authors += piece + ", "
        else:
            references.append(authors + piece)
            authors = ""
    return [*references, authors[:-2]] if authors else references


def main_title(title: str) -> str:
    """Scopus adds the title in its original language, in brackets."""
    return title.split(" [")[0] if title.endswith("]") else title


class ReferenceIndex:
    """The papers of a dataset, by each thing that a reference may say of them."""

    def __init__(self, papers: Iterable[Citable]) -> None:
        self._by_id: dict[str, str | None] = {}  # None where several papers share it
        self._by_place: dict[_Place, str | None] = {}
        self._pages: set[tuple[str, str]] = set()  # with their volumes; most references stop here
        self._by_title: dict[bytes, dict[str, list[Citable]]] = defaultdict(dict)  # then by year
        self._title_starts: set[bytes] = set()
        self.matched: Counter[str] = Counter()  # by what
        self.unmatched = 0
        for paper in papers:
            self._add(paper)

    def _add(self, paper: Citable) -> None:
        for name in {name.lower() for name in paper.ids}:
            self._by_id[name] = None if name in self._by_id else paper.hyperedge
        if paper.surname and paper.year and paper.volume and paper.page:
            place = _place(paper.surname, paper.year, paper.volume, paper.page)
            self._pages.add(place[2:])
            self._by_place[place] = None if place in self._by_place else paper.hyperedge
        starts = list(accumulate(filter(None, _phrases(main_title(paper.title)))))
        if starts and len(starts[-1]) >= SHORTEST_TITLE:
            self._title_starts.update(starts)
            self._by_title[starts[-1]].setdefault(paper.year, []).append(paper)

    def find(self, reference: str) -> str | None:
        """The hyperedge that the reference means, if it is one of ours and there is no doubt."""
        for way, finder in _FINDERS.items():
            if found := finder(self, reference):
                self.matched[way] += 1
                return found
        self.unmatched += 1
        return None

    def summary(self) -> str:
        ways = ", ".join(f"{self.matched[way]:,} by {way}" for way in _FINDERS if self.matched[way])
        return (
            f"{self.matched.total():,} of {self.matched.total() + self.unmatched:,} references "
            f"are to papers in the set{f' ({ways})' if ways else ''}; the others are dropped"
        )

    def _with_doi(self, reference: str) -> str | None:
        for doi in dois_in(reference):
            if found := self._by_id.get(doi):
                return found
        return None

    def _with_id(self, reference: str) -> str | None:
        if " " not in reference and (found := self._by_id.get(reference.lower())):
            return found
        if _MAY_HOLD_AN_ID.search(reference):
            for name in database_ids_in(reference).values():
                if found := self._by_id.get(name.lower()):
                    return found
        return None

    def _at_place(self, reference: str) -> str | None:
        if not self._by_place:
            return None
        for volume, page in _volumes_and_pages(reference):
            if (volume, _bare(page)) not in self._pages:
                continue
            author = reference[:80].partition(",")[0]
            # In capitals, the end of "VAN LOON B" looks like initials.
            surnames = _INITIALS.sub("", author), author.rpartition(" ")[0]
            for surname, year in product(surnames, YEAR.findall(reference)[:3]):
                if found := self._by_place.get(_place(surname, year, volume, page)):
                    return found
        return None

    def _with_title(self, reference: str) -> str | None:
        phrases = _phrases(reference) if self._by_title else []
        if self._title_starts.isdisjoint(phrases):
            return None
        years = {"", *YEAR.findall(reference)}
        for title in sorted(self._titles_in(phrases), key=len, reverse=True):
            of_years = [self._by_title[title].get(year, []) for year in years]
            if sum(map(len, of_years)) > MOST_NAMESAKES:
                return None
            papers = [paper for each in of_years for paper in each]
            if len(title) < DISTINCT_TITLE or len(papers) > 1:
                papers = [p for p in papers if p.surname and letters(p.surname) in phrases[0]]
            if len(papers) > 1:  # a conference paper, and its version in a journal
                papers = [p for p in papers if p.volume and letters(p.volume) in phrases]
            if len(papers) == 1:
                return papers[0].hyperedge
        return None

    def _titles_in(self, phrases: list[bytes]) -> Iterator[bytes]:
        phrases = list(filter(None, phrases))
        for first, start in enumerate(phrases):
            following = first + 1
            while start in self._title_starts:
                if start in self._by_title:
                    yield start
                if following == len(phrases):
                    break
                start, following = start + phrases[following], following + 1


_FINDERS = {
    "DOI": ReferenceIndex._with_doi,
    "id": ReferenceIndex._with_id,
    "first author, year, volume and page": ReferenceIndex._at_place,
    "title and year": ReferenceIndex._with_title,
}


def _phrases(text: str) -> list[bytes]:
    """The letters between one punctuation mark and the next. A title is a run of whole phrases."""
    return to_ascii(strip_markup(text)).translate(_TO_PHRASES, _WITHIN_PHRASES).split(b",")


def _volumes_and_pages(reference: str) -> Iterator[tuple[str, str]]:
    for page in _PAGE.finditer(reference):
        if volume := _VOLUME.search(reference, max(page.start() - 24, 0), page.start()):
            yield volume[1], page[1]
    yield from _VANCOUVER.findall(reference)


def _place(surname: str, year: str, volume: str, page: str) -> _Place:
    # Only the surname's end, as databases differ on "van der" and on double names.
    return letters(surname)[-4:], year, volume, _bare(page)


def _bare(page: str) -> str:
    return page.lower().lstrip("0")


# The ids that the importers make up for a paper that has none.
_MADE_UP = {"row": re.compile(r"row \d+\.\d+"), "digest": re.compile(r"paper-[0-9a-f]{12}")}


class PaperFinder:
    """The hyperedges that a cell names."""

    def __init__(self, papers: Iterable[Citable]) -> None:
        self._papers = {paper.hyperedge: paper._replace(ids=list(paper.ids)) for paper in papers}
        self._by_id: dict[str, set[str]] = defaultdict(set)
        self._by_title: dict[bytes, set[str]] = defaultdict(set)
        for paper in self._papers.values():
            for name in (paper.hyperedge, *paper.ids, *dois_in(paper.hyperedge)):
                self._by_id[name.casefold()].add(paper.hyperedge)
            for title in filter(None, {letters(paper.title), letters(main_title(paper.title))}):
                self._by_title[title].add(paper.hyperedge)

    def find(self, cell: str) -> list[str]:
        if exact := [name for name in (cell, unescape_formula(cell)) if name in self._papers]:
            return exact[:1]
        cell = unescape_formula(cell)
        number = cell.removesuffix(".0")  # as pandas writes a whole number
        for name in (*_ids_in(cell), number, f"PMID:{number}"):
            if len(found := self._by_id.get(name.casefold(), set())) == 1:
                return list(found)
        # Two versions of a paper have one topic, but two editorials need not.
        found = self._by_title.get(title := letters(cell), set())
        return sorted(found) if len(found) == 1 or len(title) >= DISTINCT_TITLE else []

    def find_titled(self, names: Sequence[str], title: str) -> list[str]:
        """By the first of `names` that fits, or else the title. All may be an older export's."""
        found = next(filter(None, map(self.find, names)), [])
        if not title or (found and found[0] in self._by_title.get(letters(title), ())):
            return found
        titled = self.find(title)
        if found:
            # Rows are numbered anew in each export, and other ids than a database's may be.
            kind, is_anothers = id_kind(names[0]), titled or letters(title) in self._by_title
            is_renumbered = kind == "row" or (kind == "own" and is_anothers and found == names[:1])
            return titled if is_renumbered and self._papers[found[0]].title else found
        ids = [each for name in names for each in _ids_in(name) if is_lasting(each)]
        if ids and len(letters(title)) < DISTINCT_TITLE:
            titled = [each for each in titled if not _kinds(ids) & _kinds(self._ids(each))]
        return [each for each in titled if not ids_differ(ids, self._ids(each))]

    def _ids(self, hyperedge: str) -> list[str]:
        return [hyperedge, *self._papers[hyperedge].ids]


@lru_cache(maxsize=2**16)
def id_kind(name: str) -> str:
    """It is "doi", a database, "digest", "row", or "own" for any other."""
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
    ones, others = ({name.casefold(): id_kind(name) for name in each} for each in (ones, others))
    agreed = {ones[name] for name in ones.keys() & others.keys()}
    return bool(set(ones.values()) & set(others.values()) - agreed - {"own", "row", "digest"})


def _ids_in(cell: str) -> list[str]:
    return [cell, *dois_in(cell), *database_ids_in(cell).values()]


def _kinds(names: Iterable[str]) -> set[str]:
    return set(map(id_kind, names))
