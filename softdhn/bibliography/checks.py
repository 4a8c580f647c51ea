"""Columns under unusual names, and signs that a file was misread."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from statistics import median

from softdhn.bibliography.names import PARTICLES
from softdhn.bibliography.record import Record
from softdhn.data.importers.identifiers import YEAR, dois_in

SAMPLE = 500  # records of a file
# Few real names have more words, and in a real export far more than this share of names recur.
MOST_WORDS, FEWEST_REPEATED, ENOUGH_TO_REPEAT = 5, 0.02, 30
ODD_NAMES = 0.2  # the share of the names at which they are no accident
MOSTLY = 0.8  # of a column's cells
SHORTEST_PROSE = 15  # characters

_LIST_MARKS = re.compile(r"[\[\]{}|/&+]| and |,.*,.*,")
_OF_AN_ORGANISATION = re.compile(r"(?i)\b(?:of|for|the|on)\b")
_NOT_WORDS = re.compile(r"(?i)://|\d{4}.*\d{4}")

# Headers that leave no doubt of a field, with all but their letters taken out.
_OF_A_PAPER = "(?:paper|article|document|publication|work|study|full|english)?"
_HEADERS = {
    "title": rf"{_OF_A_PAPER}title(?:text)?|titel|titre|t[ií]tulo|titolo"
    "|название|题名|篇名|标题",
    "abstract": rf"{_OF_A_PAPER}(?:abstracts?|summary)(?:text)?|zusammenfassung|kurzfassung"
    "|r[eé]sum[eé]|resumen|resumo|аннотация|摘要",
    "year": rf"{_OF_A_PAPER}year(?:published|ofpublication)?|datepublished|(?:erscheinungs)?jahr"
    "|ann[eé]e|a[nñ]n?o|jaar|год|年份?",
    "venue": "(?:journal|venue|conference|periodical)(?:name|title)?|journalconference"
    "|zeitschrift|revue|revista|rivista|журнал|期刊|刊名",
    "keywords": "(?:authors?)?keywords?|schlagw[oö]rte?r?|motscl[eé]s|palabrasclave|palavraschave"
    "|ключевыеслова|关键词",
    "addresses": "(?:authors?)?affiliations?|单位|作者单位|机构",
    "references": "(?:cited)?references|referencelist|参考文献",
    "doi": "doi(?:link|url|number)?",
}


def missed_separator(records: Sequence[Record]) -> str | None:
    """An example, if the names seem to be whole lists of names."""
    names = [author.name for record in records for author in record.authors if not author.id]
    odd = list(filter(_is_odd, names))
    if odd and len(odd) >= ODD_NAMES * len(names):
        return odd[0]
    are_alone = len(names) >= ENOUGH_TO_REPEAT and all(len(each.authors) < 2 for each in records)
    if are_alone and median(map(_words, names)) > 3:
        repeated = sum(count for count in Counter(names).values() if count > 1)
        return max(names, key=len) if repeated < FEWEST_REPEATED * len(names) else None
    return None


def _is_odd(name: str) -> bool:
    is_long = _words(name) > MOST_WORDS
    return bool(is_long or _LIST_MARKS.search(name)) and not _OF_AN_ORGANISATION.search(name)


def _words(name: str) -> int:
    """The most on one side of a comma, without "de" and the like."""
    sides = (side.lower().split() for side in name.split(","))
    return max(sum(word not in PARTICLES for word in side) for side in sides)


def named_columns(rows: Sequence[dict[str, str]], lacking: Collection[str]) -> dict[str, str]:
    """For each field in `lacking`, the unread column of `rows` whose header names it."""
    filled = {name: cells for name, cells in _filled(rows).items() if cells[0][0] != "{"}
    found = {}
    for field in (each for each in _HEADERS if each in lacking):
        named = [name for name in filled if re.fullmatch(_HEADERS[field], _letters(name))]
        if named:
            found[field] = max(named, key=lambda name: len(filled[name]))
    return found


def unread_columns(rows: Sequence[dict[str, str]], lacking: Collection[str]) -> Iterator[str]:
    """Advice on each field in `lacking` that one of the unread columns of `rows` seems to hold."""
    filled = _filled(rows)
    for field, (header, looks_so) in _FIELDS.items():
        fitting = [
            name
            for name, cells in filled.items()
            if 2 * len(cells) > len(rows)
            and (re.search(header, name) or sum(map(looks_so, cells)) >= MOSTLY * len(cells))
        ]
        if field in lacking and fitting:
            name = max(fitting, key=lambda name: bool(re.search(header, name)))
            del filled[name]
            yield f"the column {name!r} was not read. If it holds the {field}s, name it {field!r}"


def with_only_prose(rows: Sequence[dict[str, str]]) -> list[dict[str, str]]:
    """Without columns such as "has abstract", whose cells are a word or two."""
    lengths = {name: median(map(len, cells)) for name, cells in _filled(rows).items()}
    names = [name for name, length in lengths.items() if length >= SHORTEST_PROSE]
    return [{name: row.get(name, "") for name in names} for row in rows]


def filled_columns(rows: Sequence[dict[str, str]]) -> list[str]:
    return sorted(_filled(rows))


def _filled(rows: Sequence[dict[str, str]]) -> dict[str, list[str]]:
    """The cells that are not blank, of each column that has any."""
    filled: dict[str, list[str]] = {}
    for row in rows:
        for name, cell in row.items():
            if name and cell.strip():
                filled.setdefault(name, []).append(cell.strip())
    return filled


def _letters(header: str) -> str:
    return "".join(filter(str.isalpha, header))


def _is_title(cell: str) -> bool:
    return 3 < len(cell.split()) <= 40 and not _NOT_WORDS.search(cell)


# For each field, what its column may be called, and what its cells look like.
_FIELDS: dict[str, tuple[str, Callable[[str], bool]]] = {
    "abstract": ("abstract|summary", lambda cell: len(cell.split()) > 40),
    "venue": ("journal|periodical|venue", lambda cell: False),
    "affiliation": ("affiliat|institut|organi[sz]ation", lambda cell: False),
    "title": ("title", _is_title),
    "doi": (r"\bdoi\b", lambda cell: " " not in cell and bool(dois_in(cell))),
    "year": ("year", lambda cell: len(cell) <= 25 and bool(YEAR.search(cell))),
}
