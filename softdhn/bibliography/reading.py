"""Reading the records of all the files of an import, with checks that none was misread."""

import pickle
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from statistics import median
from typing import IO, Any

import pandas as pd

from softdhn.bibliography.formats.dialects import (
    ABSTRACT_IN_OTHER_LANGUAGES,
    TITLE_IN_OTHER_LANGUAGES,
    Dialect,
)
from softdhn.bibliography.formats.exports import Export, exports_in
from softdhn.bibliography.formats.fields import FieldReader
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
from softdhn.utils.errors import InputError, counted, note_count, some_names, warn
from softdhn.utils.text import YEAR

DAMAGE_SHOWN = 5  # records of a file
SAMPLE = 500  # records of a file, which the checks look at
# These are by convention, and not fitted.
MOST_WORDS = 5  # few real names have more
FEWEST_REPEATED = 0.02  # in a real export, far more than this share of the names recur
ENOUGH_TO_REPEAT = 30  # names
ODD_NAMES = 0.2  # the share of the names at which odd ones are no accident
MOSTLY = 0.8  # of a column's cells
SHORTEST_PROSE = 15  # characters

_LIST_MARKS = re.compile(r"[\[\]{}|/&+]| and |,.*,.*,")
_OF_AN_ORGANISATION = re.compile(r"(?i)\b(?:of|for|the|on)\b")
_NOT_WORDS = re.compile(r"(?i)://|\d{4}.*\d{4}")

# Headers that leave no doubt of a field, with all but their letters taken out.
_OF_A_PAPER = "(?:paper|article|document|publication|work|study|full|english)?"
_HEADERS = {
    "title": f"{_OF_A_PAPER}title(?:text)?|{TITLE_IN_OTHER_LANGUAGES}",
    "abstract": f"{_OF_A_PAPER}(?:abstracts?|summary)(?:text)?|r[eé]sum[eé]"
    f"|{ABSTRACT_IN_OTHER_LANGUAGES}",
    "year": f"{_OF_A_PAPER}year(?:published|ofpublication)?|datepublished|(?:erscheinungs)?jahr"
    "|ann[eé]e|a[nñ]n?o|jaar|год|年份?",
    "venue": "(?:journal|venue|conference|periodical)(?:name|title)?|journalconference"
    "|zeitschrift|revue|revista|rivista|журнал|期刊|刊名",
    "keywords": "(?:authors?)?keywords?|schlagw[oö]rte?r?|motscl[eé]s|palabrasclave|palavraschave"
    "|ключевыеслова|关键词",
    "addresses": "(?:authors?)?affiliations?|单位|作者单位|机构",
    "references": "(?:cited)?references|referencelist|参考文献",
    "doi": "doi(?:link|url|number)?",
}


class RecordReader:
    """Gathers the records of an import's files.

    Args:
        scratch: A file for the references to wait in, as they outweigh all the rest.

    Attributes:
        columns: Those that any record has, if a `topic` is asked for.
        notes: What each file is, and what was left out of it.
    """

    def __init__(
        self, scratch: IO[bytes], format: str | None, topic: str | None, skip_damaged: bool
    ) -> None:
        self.records: list[Record] = []
        self.columns: set[str] = set()
        self.notes: list[str] = []
        self._scratch = scratch
        self._format = format
        self._topic = topic
        self._skip_damaged = skip_damaged
        self._citing_count = 0
        self._search_size = 0
        self._dropped: Counter[str] = Counter()
        self._ignored_files: list[str] = []

    def read(self, sources: Sequence[Path], encoding: str | None) -> None:
        """Reads every export at, under or packed in `sources`."""
        for export in exports_in(sources, encoding):
            with export.named_in_errors():
                if recognised := recognise(export, self._format, self._topic):
                    self._add(export, recognised)
                elif export.is_optional:
                    self._ignored_files.append(export.name)
                else:
                    raise self._explain_unknown(export)
        if not self.notes:
            raise self._unknown(f"what is in {sources[0]}")
        self._note_totals()

    def references(self) -> Iterator[tuple[str, int, str]]:
        """For each record that has any: its file, its index in `records`, and the references."""
        self._scratch.seek(0)
        for _ in range(self._citing_count):
            yield pickle.load(self._scratch)

    def _explain_unknown(self, export: Export) -> InputError:
        if problem := missing_authors(export):
            return InputError(f"{export.name} {problem}")
        error = self._unknown(export.name)
        # A header in Chinese or Russian is not found in the wrong encoding.
        if not export.worksheets and "\ufffd" in export.start(1000):
            return InputError(f"{error}. It is not {export.encoding} text either; see --encoding")
        return error

    def _unknown(self, name: str) -> InputError:
        kind = f"of the format {self._format}" if self._format else "of a known kind"
        return InputError(
            f"{name} is not an export {kind}. These are read: {WHAT_IS_READ}. "
            "For any other table, name its columns with `softdhn data import table`"
        )

    def _note_totals(self) -> None:
        for what, count in sorted(self._dropped.items()):
            note_count(self.notes, count, what)
        if self._search_size > len(self.records):
            self.notes.append(
                f"the search found {self._search_size:,} works, and these pages of it hold "
                f"{len(self.records):,}; give the other pages too"
            )
        if self._ignored_files:
            names = some_names(self._ignored_files)
            self.notes.append(f"files that are not exports, ignored: {names}")

    def _add(self, export: Export, recognised: RecognisedExport) -> None:
        first_rows = list(islice(recognised.rows, SAMPLE))
        sample = [row.cells for row in first_rows if isinstance(row, Row)]
        fields, column_notes = self._field_reader(export, recognised.dialect, sample)
        self._search_size = max(self._search_size, recognised.found)
        records_before = len(self.records)
        citing_before = self._citing_count
        damaged = []
        for row in chain(first_rows, recognised.rows):
            if isinstance(row, Damage):
                damaged.append(row)
            else:
                self._add_row(export, fields, row)

        added = self.records[records_before:]
        note = f"{export.name} is {recognised.kind}: {counted(len(added), 'record')}"
        if self._citing_count == citing_before:
            note += ", with no references"
        self.notes += [note, *column_notes]
        if damaged:
            self._report_damage(export, damaged, is_all=not added)
        if example := _unsplit_list(added[:SAMPLE]):
            raise InputError(
                f"{export.name}: the authors' names seem to be whole lists, such as "
                f"{example[:120]!r}. Separate the names with semicolons. If that is one person, "
                "write such names as 'Surname, Given names'"
            )

    def _add_row(self, export: Export, fields: FieldReader, row: Row) -> None:
        record = fields.record(row)
        if not (record.authors or record.title or record.doi):
            self._dropped["records with no author, title or DOI, dropped"] += 1
            return
        if _is_a_total(record):
            self._dropped["rows of totals, dropped"] += 1
            return
        if references := fields.references(row.cells):
            pickle.dump((export.name, len(self.records), references), self._scratch)
            self._citing_count += 1
        if self._topic:
            self.columns.update(filter(None, row.cells))
        self.records.append(record)

    def _field_reader(
        self, export: Export, dialect: Dialect, sample: list[dict[str, str]]
    ) -> tuple[FieldReader, list[str]]:
        """A reader that also knows the file's own names for fields, and notes on its columns."""
        fields = FieldReader(dialect, self._topic, self._dropped)
        named = _named_columns(list(map(fields.unread, sample)), fields.lacking(sample))
        notes = [
            f"{export.name}: the column {column!r} is read as {field}"
            for field, column in named.items()
        ]
        headers: dict[str, Any] = {
            field: (*dialect.fields[field], column) for field, column in named.items()
        }
        fields = FieldReader(replace(dialect, **headers), self._topic, self._dropped)
        if not dialect.is_guessed:
            return fields, notes

        unread = list(map(fields.unread, sample))
        lacking = set(fields.lacking(sample))
        if "addresses" in lacking:
            lacking.add("affiliation")
        # Every profile rests on the text. The other fields only add reports.
        require_text_read(export.name, unread, lacking & {"title", "abstract"})
        for advice in _advice_on_unread(unread, lacking):
            warn(f"{export.name}: {advice}")
        if names := sorted(_filled(unread)):
            notes.append(f"{export.name}: columns that were not read: {', '.join(names)[:400]}")
        return fields, notes

    def _report_damage(self, export: Export, damaged: list[Damage], is_all: bool) -> None:
        shown = "; ".join(f"{where}: {problem}" for where, problem in damaged[:DAMAGE_SHOWN])
        if len(damaged) > DAMAGE_SHOWN:
            shown += f"; and {len(damaged) - DAMAGE_SHOWN:,} more"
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
    """Whether all that a record has is a word such as "Total", as its author or its title."""
    words = [*filter(None, [record.title]), *(author.name for author in record.authors)]
    return (
        len(words) == 1 and not (record.doi or record.ids) and is_not_data(pd.Series(words)).all()
    )


def _unsplit_list(records: Sequence[Record]) -> str | None:
    """An example, if the authors' names seem to be whole lists of names."""
    names = [author.name for record in records for author in record.authors if not author.id]
    odd = list(filter(_is_odd, names))
    if odd and len(odd) >= ODD_NAMES * len(names):
        return odd[0]
    are_alone = len(names) >= ENOUGH_TO_REPEAT and all(len(each.authors) < 2 for each in records)
    if are_alone and median(map(_word_count, names)) > 3:
        repeated = sum(count for count in Counter(names).values() if count > 1)
        return max(names, key=len) if repeated < FEWEST_REPEATED * len(names) else None
    return None


def _is_odd(name: str) -> bool:
    is_long = _word_count(name) > MOST_WORDS
    return bool(is_long or _LIST_MARKS.search(name)) and not _OF_AN_ORGANISATION.search(name)


def _word_count(name: str) -> int:
    """The most words on one side of a comma, without "de" and the like."""
    sides = (side.lower().split() for side in name.split(","))
    return max(sum(word not in PARTICLES for word in side) for side in sides)


def _named_columns(rows: Sequence[dict[str, str]], lacking: Collection[str]) -> dict[str, str]:
    """For each field in `lacking`, the unread column of `rows` whose header names it."""
    filled = {name: cells for name, cells in _filled(rows).items() if cells[0][0] != "{"}
    found = {}
    for field in (each for each in _HEADERS if each in lacking):
        named = [name for name in filled if re.fullmatch(_HEADERS[field], _letters(name))]
        if named:
            found[field] = max(named, key=lambda name: len(filled[name]))
    return found


def _advice_on_unread(rows: Sequence[dict[str, str]], lacking: Collection[str]) -> Iterator[str]:
    """Advice on each field in `lacking` that one of the unread columns of `rows` seems to hold."""
    filled = _filled(rows)
    for field, (header, looks_like_it) in _FIELDS.items():
        fitting = [
            name
            for name, cells in filled.items()
            if 2 * len(cells) > len(rows)
            and (re.search(header, name) or sum(map(looks_like_it, cells)) >= MOSTLY * len(cells))
        ]
        if field in lacking and fitting:
            name = max(fitting, key=lambda name: bool(re.search(header, name)))
            del filled[name]
            yield f"the column {name!r} was not read. If it holds the {field}s, name it {field!r}"


def require_text_read(
    origin: str, unread: Sequence[dict[str, str]], lacking: Collection[str]
) -> None:
    """Stops if an unread column of prose seems to hold one of the `lacking` fields."""
    # A column such as "has abstract" holds only a word or two.
    lengths = {name: median(map(len, cells)) for name, cells in _filled(unread).items()}
    names = [name for name, length in lengths.items() if length >= SHORTEST_PROSE]
    prose = [{name: row.get(name, "") for name in names} for row in unread]
    for advice in _advice_on_unread(prose, lacking):
        raise InputError(f"{origin}: {advice}. If not, remove it")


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
