"""The records of all the files of an import, with an account of what was left out."""

import pickle
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from statistics import median
from typing import IO, Any

import pandas as pd

from softdhn.bibliography.formats.dialects import Dialect
from softdhn.bibliography.formats.exports import Export
from softdhn.bibliography.formats.fields import Fields
from softdhn.bibliography.formats.recognition import (
    WHAT_IS_READ,
    RecognisedExport,
    missing_authors,
    recognise,
)
from softdhn.bibliography.identifiers import dois_in
from softdhn.bibliography.names import PARTICLES
from softdhn.bibliography.records import Damage, Record, Row
from softdhn.data.tables.cells import is_not_data
from softdhn.utils.errors import InputError, note_count, some_names, warn
from softdhn.utils.text import YEAR

DAMAGE_SHOWN = 5  # records of a file


class Records:
    """Gathers records. Their references wait in `scratch`, as they outweigh all the rest."""

    def __init__(
        self, scratch: IO[bytes], format: str | None, topic: str | None, skip_damaged: bool
    ) -> None:
        self.all: list[Record] = []
        self.columns: dict[str, None] = {}
        self.notes: list[str] = []
        self._scratch, self._format, self._topic = scratch, format, topic
        self._skip_damaged = skip_damaged
        self._citing = self._found = 0
        self._dropped: Counter[str] = Counter()
        self._unread: list[str] = []

    def read(self, export: Export) -> None:
        with export.named_in_errors():
            if reading := recognise(export, self._format, self._topic):
                self._add(export, reading)
            elif export.is_optional:
                self._unread.append(export.name)
            elif problem := missing_authors(export):
                raise InputError(f"{export.name} {problem}")
            else:
                raise self.unknown(export.name)

    def unknown(self, name: str) -> InputError:
        kind = f"of the format {self._format}" if self._format else "of a known kind"
        return InputError(
            f"{name} is not an export {kind}. These are read: {WHAT_IS_READ}. "
            "For any other table, name its columns with `softdhn data import table`"
        )

    def finish(self) -> None:
        for what, count in sorted(self._dropped.items()):
            note_count(self.notes, count, what)
        if self._found > len(self.all):
            self.notes.append(
                f"the search found {self._found:,} works, and these pages of it hold "
                f"{len(self.all):,}; give the other pages too"
            )
        if self._unread:
            self.notes.append(f"files that are not exports, ignored: {some_names(self._unread)}")

    def references(self) -> Iterator[tuple[str, int, str]]:
        """For each record that has any: its file, its place in `all`, and the references."""
        self._scratch.seek(0)
        for _ in range(self._citing):
            yield pickle.load(self._scratch)

    def _add(self, export: Export, reading: RecognisedExport) -> None:
        first_rows = list(islice(reading.rows, SAMPLE))
        sample = [row.cells for row in first_rows if isinstance(row, Row)]
        fields, column_notes = self._fields(export, reading.dialect, sample)
        start, citing, damaged = len(self.all), self._citing, []
        self._found = max(self._found, reading.found)
        for row in chain(first_rows, reading.rows):
            if isinstance(row, Damage):
                damaged.append(row)
                continue
            record = fields.record(row)
            if not (record.authors or record.title or record.doi):
                self._dropped["records with no author, title or DOI, dropped"] += 1
                continue
            if _is_a_total(record):
                self._dropped["rows of totals, dropped"] += 1
                continue
            if references := fields.references(row.cells):
                pickle.dump((export.name, len(self.all), references), self._scratch)
                self._citing += 1
            if self._topic:
                self.columns |= dict.fromkeys(filter(None, row.cells))
            self.all.append(record)

        added = self.all[start:]
        counted = f"{len(added):,} record{'s' * (len(added) != 1)}"
        lacking = ", with no references" if self._citing == citing else ""
        self.notes += [f"{export.name} is {reading.kind}: {counted}{lacking}", *column_notes]
        if damaged:
            self._leave_out(export, damaged, is_all=not added)
        if example := missed_separator(added[:SAMPLE]):
            raise InputError(
                f"{export.name}: the authors' names seem to be whole lists, such as "
                f"{example[:120]!r}. Separate the names with semicolons. If that is one person, "
                "write such names as 'Surname, Given names'"
            )

    def _fields(
        self, export: Export, dialect: Dialect, sample: list[dict[str, str]]
    ) -> tuple[Fields, list[str]]:
        """With the columns that the dialect knows by another name, and notes on the columns."""
        fields = Fields(dialect, self._topic, self._dropped)
        named = named_columns(list(map(fields.unread, sample)), fields.lacking(sample))
        notes = [f"{export.name}: the column {name!r} is read as {k}" for k, name in named.items()]
        columns: dict[str, Any] = {k: (*dialect.fields[k], name) for k, name in named.items()}
        fields = Fields(replace(dialect, **columns), self._topic, self._dropped)
        if not dialect.is_guessed:
            return fields, notes

        unread, lacking = list(map(fields.unread, sample)), set(fields.lacking(sample))
        if "addresses" in lacking:
            lacking.add("affiliation")
        # Every profile rests on the text. The other fields only add reports.
        for advice in unread_columns(with_only_prose(unread), lacking & {"title", "abstract"}):
            raise InputError(f"{export.name}: {advice}. If not, remove it")
        for advice in unread_columns(unread, lacking):
            warn(f"{export.name}: {advice}")
        if names := filled_columns(unread):
            notes.append(f"{export.name}: columns that were not read: {', '.join(names)[:400]}")
        return fields, notes

    def _leave_out(self, export: Export, damaged: list[Damage], is_all: bool) -> None:
        shown = "; ".join(f"{where}: {problem}" for where, problem in damaged[:DAMAGE_SHOWN])
        shown += f"; and {len(damaged) - DAMAGE_SHOWN:,} more" * (len(damaged) > DAMAGE_SHOWN)
        if is_all:
            raise InputError(f"{export.name} has only damaged records: {shown}")
        if not self._skip_damaged:
            raise InputError(
                f"{export.name}, {shown}. Export it again, or mend or remove what is damaged. "
                "`softdhn data import bibliography --skip-damaged` reads only the rest"
            )
        note_count(self.notes, len(damaged), f"damaged records of {export.name}, dropped")
        warn(f"damaged records are dropped: {export.name}, {shown}")


def _is_a_total(record: Record) -> bool:
    """The word stands in the first column, which may be that of the authors or of the titles."""
    words = [*filter(None, [record.title]), *(author.name for author in record.authors)]
    return (
        len(words) == 1 and not (record.doi or record.ids) and is_not_data(pd.Series(words)).all()
    )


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
