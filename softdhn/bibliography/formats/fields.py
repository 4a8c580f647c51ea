"""From a row of any dialect to a record."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import repeat
from unicodedata import normalize

from softdhn.bibliography.authors.bylines import typed_authors
from softdhn.bibliography.formats.author_cells import (
    DatabaseByline,
    address_order,
    author_lists,
    clean_addresses,
    distinct_addresses,
    named_ids,
    tied_addresses,
)
from softdhn.bibliography.formats.dialects import Dialect, Names
from softdhn.bibliography.identifiers import database_ids_in, dois_in, orcid_in
from softdhn.bibliography.names import Author, expand_list_literal, is_group, parse_author
from softdhn.bibliography.records import AuthorEntry, Record, Row
from softdhn.data.attributes import LIST_MARK
from softdhn.data.tables.cells import column_key
from softdhn.utils.errors import InputError
from softdhn.utils.text import YEAR, clean_text

TOPIC_FIELDS = ("subjects", "venue", "keywords")
GROUPS = "group authors, such as consortia, dropped"
CUT_SHORT = "author lists that the export has cut short, so that authors are missing"

# What databases, R and pandas write where they have nothing.
_BLANK = re.compile(r"NA|N/A|None|nan|NaN|null|(?i:\[no .{1,30} (?:available|found)\])")
# It gives away the publisher and the year.
_COPYRIGHT = re.compile(r"(?:Copyright:? )?(?:©|\([Cc]\) (?=\d{4})).{0,250}$")
_HEADING = re.compile(r"(?i)^\s*<((?:jats:)?title|h\d)>\s*(?:abstract|summary)\W*</\1>")
# What no name holds, and a typed byline does: other separators, brackets, marks and titles.
_TYPED = re.compile(
    r"[/|&+、，•·\t(\[<@*†‡§¹²³⁴-⁹:]|\w [^\W\d]+\d\b| (?:and|AND|und|et|with|[-–—]) |,.*,.*,"
    r"|^\s*(?:Prof|Dr|Mrs?|Ms)\b\.? |\bPh\.?D\b"
)
_RUN_TOGETHER = re.compile(r"(?<=[A-Za-z])(?=\d)|(?<=^\d{4})(?=\d{4}$)")  # Jun2021, 20210630
_COUNT = re.compile(r"^\d{1,9}")
_NUMBER = re.compile(r"[A-Za-z]{0,3}\d\w*")


class Fields:
    """Reads the rows of one file, and counts in `dropped` what it leaves out of them.

    Args:
        topic: One of `TOPIC_FIELDS`, or a column. It is kept out of the text.
    """

    def __init__(self, dialect: Dialect, topic: str | None, dropped: Counter[str]) -> None:
        self._dialect, self._dropped = dialect, dropped
        self._columns = {field: _keys(names) for field, names in dialect.fields.items()}
        topic = column_key(topic or "")
        own = self._columns[topic] if topic in TOPIC_FIELDS else ()
        self.topic_columns = own if topic in own or not topic else (*own, topic)
        if topic in self._columns["title"]:
            raise InputError("a paper's title is a model's input, so it cannot be the topic")
        self._is_one_topic = topic in ("venue", *self._columns["venue"])
        self._is_subjects = topic == "subjects"
        hidden = set(self.topic_columns)
        if topic in ("keywords", *self._columns["keywords"]):
            hidden |= set(self._columns["keywords"])  # an index repeats the authors' keywords
        self._hides_keywords = not hidden.isdisjoint(self._columns["keywords"])
        self._text_columns = [
            [column for column in self._columns[field] if column not in hidden]
            for field in ("abstract", "keywords")
        ]

    def record(self, row: Row) -> Record:
        cells = row.cells
        ids: dict[str, str] = {}
        for cell in _filled(cells, self._columns["ids"]):
            ids = database_ids_in(cell) | ids
        if pmid := self._first(cells, "pmid").removesuffix(".0"):
            ids = database_ids_in(f"PMID:{pmid}" if pmid.isdigit() else pmid) | ids
        dois = (doi for cell in _filled(cells, self._columns["doi"]) for doi in dois_in(cell))
        abstract, keywords = (list(_filled(cells, columns)) for columns in self._text_columns)
        summary = clean_text(_HEADING.sub("", abstract[0])) if abstract else ""
        if notice := _COPYRIGHT.search(summary, max(len(summary) - 270, len(summary) // 2)):
            summary = summary[: notice.start()]
        keywords = [word for cell in keywords for word in self._listed(cell)]
        shown = keywords
        if self._hides_keywords:
            shown = [w for c in _filled(cells, self._columns["keywords"]) for w in self._listed(c)]
        authors, addresses = self._placed(self._authors(row), cells)
        institutions = self._institutions(cells)
        return Record(
            doi=next(dois, ""),
            ids=ids,
            keys=(key,) if (key := self._first(cells, "key")) else (),
            title=clean_text(self._first(cells, "title")),
            text=" ".join([summary.strip(), "; ".join(keywords)]).strip(),
            authors=authors,
            venue=clean_text(self._first(cells, "venue")),
            year=_year(self._first(cells, "year")),
            volume=_found(_NUMBER, self._first(cells, "volume")),
            page=_found(_NUMBER, self._first(cells, "page")),
            topics=self._topics(cells),
            keywords=LIST_MARK.join(dict.fromkeys(word.replace(";", ",") for word in shown)),
            citations=_found(_COUNT, self._first(cells, "citations")),
            addresses=addresses,
            institutions=institutions,
            address_order=address_order(self._first(cells, "addresses")) if institutions else (),
            countries=distinct_addresses(self._entries(cells, "countries")),
        )

    def references(self, cells: dict[str, str]) -> str:
        return expand_list_literal(self._first(cells, "references"))

    def unread(self, cells: dict[str, str]) -> dict[str, str]:
        known = {*self.topic_columns, *(name for own in self._columns.values() for name in own)}
        return {name: cell for name, cell in cells.items() if name not in known}

    def lacking(self, rows: list[dict[str, str]]) -> list[str]:
        """The fields that no row has."""
        return [each for each in self._columns if not any(self._first(row, each) for row in rows)]

    def citing_columns(self) -> set[str]:
        """Those that a reference may repeat."""
        fields = ("ids", "pmid", "doi", "title", "authors", "year", "volume", "page")
        return {column for field in fields for column in self._columns[field]}

    def _first(self, cells: dict[str, str], field: str) -> str:
        return next(_filled(cells, self._columns[field]), "")

    def _listed(self, cell: str) -> list[str]:
        lines = expand_list_literal(cell).replace(" | ", "\n").split("\n")
        entries = (clean_text(line).split(self._dialect.separator) for line in lines)
        return list(filter(None, (entry.strip() for line in entries for entry in line)))

    def _topics(self, cells: dict[str, str]) -> tuple[str, ...]:
        columns = [column for column in self.topic_columns if column in cells]
        # Each column of subjects is a classification of its own, and cannot fill another's gaps.
        cell = next(_filled(cells, columns[:1] if self._is_subjects else columns), "")
        return tuple(filter(None, [clean_text(cell)] if self._is_one_topic else self._listed(cell)))

    def _placed(
        self, authors: list[Author], cells: dict[str, str]
    ) -> tuple[list[Author], tuple[str, ...]]:
        """The authors with their addresses and further ids, and the other addresses."""
        ids: list[list[str]] = [[] for _ in authors]
        for cell in _filled(cells, self._columns["named_ids"]):
            for place, id in named_ids(authors, cell):
                ids[place].append(id)
        of_paper, by_author, unified = (
            self._first(cells, field)
            for field in ("addresses", "author_addresses", "author_institutions")
        )
        if not (of_paper or by_author or any(ids)):
            return authors, ()
        separator = self._dialect.separator
        own, others = tied_addresses(authors, of_paper, by_author, separator)
        institutions = unified and author_lists(authors, unified, separator)
        return [
            Author(
                *each[:4],
                (*each.other_ids, *more),
                distinct_addresses(addresses) or each.affiliations,
                distinct_addresses(names),
            )
            for each, more, addresses, names in zip(
                authors, ids, own, institutions or [[]] * len(own), strict=True
            )
        ], distinct_addresses(others)

    def _institutions(self, cells: dict[str, str]) -> tuple[str, ...]:
        names, ids = (self._entries(cells, field) for field in ("institutions", "institution_ids"))
        if len(names) == len(ids):
            names = [f"{name} [{id}]" for name, id in zip(names, ids, strict=True)]
        return clean_addresses(names)

    def _entries(self, cells: dict[str, str], field: str) -> list[str]:
        return self._listed(cell) if (cell := self._first(cells, field)) else []

    def _authors(self, row: Row) -> list[Author]:
        cells, count = row.cells, self._dropped
        if row.authors is not None:
            count[CUT_SHORT] += row.is_cut
            return list(filter(None, map(self._author, row.authors)))
        # Not `_filled`, for a placeholder in place of the authors is counted.
        written = (cells.get(column, "").strip() for column in self._columns["authors"])
        cell, numbers = next(filter(None, written), ""), self._first(cells, "author_ids")
        names, ids, groups, is_cut = DatabaseByline.of(cell, numbers, self._dialect)
        count[GROUPS] += groups + len(self._entries(cells, "group_authors"))
        count[CUT_SHORT] += is_cut
        if ids and len(ids) != len(names):
            count["author lists that differ in length from their ids, read by id"] += 1
            return [Author("", "", each) for each in ids if each]
        if not ids and any(map(_TYPED.search, names)) and (typed := self._typed(cell, names)):
            return list(filter(None, map(self._author, typed)))
        orcids = self._first(cells, "orcids").split(self._dialect.separator)
        beside = (each if len(each) == len(names) else repeat("") for each in (ids, orcids))
        return list(filter(None, map(self._author, map(AuthorEntry, names, *beside))))

    def _typed(self, cell: str, names: list[str]) -> list[AuthorEntry]:
        """The authors of a byline that was typed, or none if it is as a database writes one."""
        if self._dialect.is_guessed:
            return typed_authors(cell)
        entries = []
        for name in names:
            # The format has one name here, which may be a body's: "Food and Drug Council".
            several = [] if is_group(name) else typed_authors(name)
            is_list = len(several) > 1 and all(map(_is_a_whole_name, several))
            entries += several if is_list else [AuthorEntry(name)]
        return entries if len(entries) > len(names) else []

    def _author(self, entry: AuthorEntry) -> Author | None:
        if entry.is_group or is_group(entry.name.strip()):
            self._dropped[GROUPS] += 1
            return None
        if not (named := parse_author(entry.name) or (Author("", "") if entry.id else None)):
            self._dropped["placeholders such as [Anonymous] or et al., dropped"] += 1
            return None
        if not any(entry[1:]):
            return named
        orcid = orcid_in(entry.orcid)
        places = map(distinct_addresses, (entry.affiliations, entry.institutions, entry.countries))
        return Author(
            *named[:2], entry.id or named.id, named.parts, (orcid,) if orcid else (), *places
        )


def _is_a_whole_name(entry: AuthorEntry) -> bool:
    return " " in entry.name and not re.search(r"\b(?:of|for|the|on)\b", entry.name)


def _keys(names: Names) -> Names:
    return tuple(map(column_key, names))


def _filled(cells: dict[str, str], columns: Names | list[str]) -> Iterator[str]:
    for column in columns:
        if (cell := cells.get(column, "").strip()) and not _BLANK.fullmatch(cell):
            yield cell


def _year(cell: str) -> str:
    cell = re.sub(r"^([12])[,. ](\d{3})$", r"\1\2", normalize("NFKC", cell))  # shown as "2,017"
    if re.fullmatch(r"[2-5]\d{4}", cell):  # a spreadsheet's count of days
        return str((date(1899, 12, 30) + timedelta(int(cell))).year)
    return _found(YEAR, _RUN_TOGETHER.sub(" ", cell))


def _found(pattern: re.Pattern[str], text: str) -> str:
    return match[0] if (match := pattern.search(text)) else ""
