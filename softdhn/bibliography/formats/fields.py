"""From a row of any dialect to a record."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import repeat
from unicodedata import normalize

from softdhn.bibliography.authors.bylines import typed_authors
from softdhn.bibliography.formats.author_cells import (
    BLANK_CELL,
    address_order,
    clean_addresses,
    distinct_addresses,
    named_ids,
    read_author_cell,
    split_by_author,
    tie_addresses,
)
from softdhn.bibliography.formats.dialects import Dialect
from softdhn.bibliography.identifiers import database_ids_in, dois_in, orcid_in
from softdhn.bibliography.names import Author, expand_list_literal, is_group, parse_author
from softdhn.bibliography.records import AuthorEntry, Record, Row
from softdhn.data.attributes import LIST_MARK
from softdhn.data.tables.cells import column_key
from softdhn.utils.errors import InputError
from softdhn.utils.text import YEAR, clean_text

TOPIC_FIELDS = ("subjects", "venue", "keywords")
# Two of the notes that are counted.
GROUPS = "group authors, such as consortia, dropped"
CUT_SHORT = "author lists that the export has cut short, so that authors are missing"

# At the end of an abstract, it gives away the publisher and the year.
_COPYRIGHT = re.compile(r"(?:Copyright:? )?(?:©|\([Cc]\) (?=\d{4})).{0,250}$")
_LONGEST_COPYRIGHT = 270  # characters
_HEADING = re.compile(r"(?i)^\s*<((?:jats:)?title|h\d)>\s*(?:abstract|summary)\W*</\1>")
# What no name holds, and a typed byline does: other separators, brackets, marks and titles.
_TYPED = re.compile(
    r"[/|&+、，•·\t(\[<@*†‡§¹²³⁴-⁹:]|\w [^\W\d]+\d\b| (?:and|AND|und|et|with|[-–—]) |,.*,.*,"
    r"|^\s*(?:Prof|Dr|Mrs?|Ms)\b\.? |\bPh\.?D\b"
)
_RUN_TOGETHER = re.compile(r"(?<=[A-Za-z])(?=\d)|(?<=^\d{4})(?=\d{4}$)")  # Jun2021, 20210630
_COUNT = re.compile(r"^\d{1,9}")
_NUMBER = re.compile(r"[A-Za-z]{0,3}\d\w*")


class FieldReader:
    """Turns the rows of one file into records.

    Args:
        topic: One of `TOPIC_FIELDS`, or a column. It is kept out of the text.
        dropped: Gains a count of each kind of thing that is left out of the records.
    """

    def __init__(self, dialect: Dialect, topic: str | None, dropped: Counter[str]) -> None:
        self._dialect = dialect
        self._dropped = dropped
        self._columns = {
            field: tuple(map(column_key, headers)) for field, headers in dialect.fields.items()
        }
        topic = column_key(topic or "")
        if topic in self._columns["title"]:
            raise InputError("a paper's title is a model's input, so it cannot be the topic")
        self._topic_columns = self._columns[topic] if topic in TOPIC_FIELDS else ()
        if topic and topic not in self._topic_columns:
            self._topic_columns += (topic,)
        self._topic_is_venue = topic in ("venue", *self._columns["venue"])
        self._topic_is_subjects = topic == "subjects"

        hidden = set(self._topic_columns)
        if topic in ("keywords", *self._columns["keywords"]):
            hidden |= set(self._columns["keywords"])  # an index repeats the authors' keywords
        self._abstract_columns = [name for name in self._columns["abstract"] if name not in hidden]
        self._keyword_columns = [name for name in self._columns["keywords"] if name not in hidden]
        self._hides_keywords = not hidden.isdisjoint(self._columns["keywords"])

    def record(self, row: Row) -> Record:
        cells = row.cells
        dois = (doi for cell in _filled(cells, self._columns["doi"]) for doi in dois_in(cell))
        key = self._first(cells, "key")
        abstract = _clean_abstract(next(_filled(cells, self._abstract_columns), ""))
        keywords = self._keywords(cells, self._keyword_columns)
        shown = keywords
        if self._hides_keywords:
            shown = self._keywords(cells, self._columns["keywords"])
        authors, addresses = self._with_addresses(self._authors(row), cells)
        institutions = self._institutions(cells)
        return Record(
            doi=next(dois, ""),
            ids=self._ids(cells),
            keys=(key,) if key else (),
            title=clean_text(self._first(cells, "title")),
            text=" ".join([abstract, "; ".join(keywords)]).strip(),
            authors=authors,
            venue=clean_text(self._first(cells, "venue")),
            year=_year(self._first(cells, "year")),
            volume=_search(_NUMBER, self._first(cells, "volume")),
            page=_search(_NUMBER, self._first(cells, "page")),
            topics=self._topics(cells),
            keywords=LIST_MARK.join(dict.fromkeys(word.replace(";", ",") for word in shown)),
            citations=_search(_COUNT, self._first(cells, "citations")),
            addresses=addresses,
            institutions=institutions,
            address_order=address_order(self._first(cells, "addresses")) if institutions else (),
            countries=distinct_addresses(self._entries(cells, "countries")),
        )

    def references(self, cells: dict[str, str]) -> str:
        """A row's references, as one text."""
        return expand_list_literal(self._first(cells, "references"))

    def unread(self, cells: dict[str, str]) -> dict[str, str]:
        """A row's cells in the columns that the dialect does not know."""
        known = {name for columns in self._columns.values() for name in columns}
        known.update(self._topic_columns)
        return {name: cell for name, cell in cells.items() if name not in known}

    def lacking(self, rows: list[dict[str, str]]) -> list[str]:
        """The fields that no row has."""
        return [each for each in self._columns if not any(self._first(row, each) for row in rows)]

    def citing_columns(self) -> set[str]:
        """The columns whose content a reference may repeat."""
        fields = ("ids", "pmid", "doi", "title", "authors", "year", "volume", "page")
        return {column for field in fields for column in self._columns[field]}

    def _first(self, cells: dict[str, str], field: str) -> str:
        return next(_filled(cells, self._columns[field]), "")

    def _entries(self, cells: dict[str, str], field: str) -> list[str]:
        cell = self._first(cells, field)
        return self._split(cell) if cell else []

    def _split(self, cell: str) -> list[str]:
        lines = expand_list_literal(cell).replace(" | ", "\n").split("\n")
        entries = (clean_text(line).split(self._dialect.separator) for line in lines)
        return list(filter(None, (entry.strip() for line in entries for entry in line)))

    def _ids(self, cells: dict[str, str]) -> dict[str, str]:
        """By database, the first id that the row has."""
        ids: dict[str, str] = {}
        for cell in _filled(cells, self._columns["ids"]):
            ids = database_ids_in(cell) | ids
        if pmid := self._first(cells, "pmid").removesuffix(".0"):
            ids = database_ids_in(f"PMID:{pmid}" if pmid.isdigit() else pmid) | ids
        return ids

    def _keywords(self, cells: dict[str, str], columns: Sequence[str]) -> list[str]:
        return [word for cell in _filled(cells, columns) for word in self._split(cell)]

    def _topics(self, cells: dict[str, str]) -> tuple[str, ...]:
        columns = [column for column in self._topic_columns if column in cells]
        # Each column of subjects is a classification of its own, and cannot fill another's gaps.
        cell = next(_filled(cells, columns[:1] if self._topic_is_subjects else columns), "")
        topics = [clean_text(cell)] if self._topic_is_venue else self._split(cell)
        return tuple(filter(None, topics))

    def _with_addresses(
        self, authors: list[Author], cells: dict[str, str]
    ) -> tuple[list[Author], tuple[str, ...]]:
        """The authors with their addresses and further ids, and the other addresses."""
        ids: list[list[str]] = [[] for _ in authors]
        for cell in _filled(cells, self._columns["named_ids"]):
            for index, id in named_ids(authors, cell):
                ids[index].append(id)
        of_paper = self._first(cells, "addresses")
        by_author = self._first(cells, "author_addresses")
        if not (of_paper or by_author or any(ids)):
            return authors, ()
        separator = self._dialect.separator
        tied, untied = tie_addresses(authors, of_paper, by_author, separator)
        institutions: list[list[str]] = [[] for _ in authors]
        if unified := self._first(cells, "author_institutions"):
            institutions = split_by_author(authors, unified, separator)
        completed = [
            Author(
                *author[:4],  # quicker than `_replace`
                other_ids=(*author.other_ids, *more_ids),
                affiliations=distinct_addresses(addresses) or author.affiliations,
                institutions=distinct_addresses(names),
            )
            for author, more_ids, addresses, names in zip(
                authors, ids, tied, institutions, strict=True
            )
        ]
        return completed, distinct_addresses(untied)

    def _institutions(self, cells: dict[str, str]) -> tuple[str, ...]:
        names = self._entries(cells, "institutions")
        ids = self._entries(cells, "institution_ids")
        if len(names) == len(ids):
            names = [f"{name} [{id}]" for name, id in zip(names, ids, strict=True)]
        return clean_addresses(names)

    def _authors(self, row: Row) -> list[Author]:
        if row.authors is not None:
            self._dropped[CUT_SHORT] += row.is_cut
            return list(filter(None, map(self._author, row.authors)))
        cells = row.cells
        # Not `_first`, as a placeholder in place of the authors is counted.
        written = (cells.get(column, "").strip() for column in self._columns["authors"])
        cell = next(filter(None, written), "")
        id_cell = self._first(cells, "author_ids")
        names, ids, groups, is_cut = read_author_cell(cell, id_cell, self._dialect)
        self._dropped[GROUPS] += groups + len(self._entries(cells, "group_authors"))
        self._dropped[CUT_SHORT] += is_cut
        if ids and len(ids) != len(names):
            self._dropped["author lists that differ in length from their ids, read by id"] += 1
            return [Author("", "", id) for id in ids if id]

        may_be_typed = not ids and any(map(_TYPED.search, names))
        entries = self._typed_entries(cell, names) if may_be_typed else []
        if not entries:
            orcids = self._first(cells, "orcids").split(self._dialect.separator)
            parallel = (each if len(each) == len(names) else repeat("") for each in (ids, orcids))
            entries = list(map(AuthorEntry, names, *parallel))
        return list(filter(None, map(self._author, entries)))

    def _typed_entries(self, cell: str, names: list[str]) -> list[AuthorEntry]:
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
        """The person of an entry, or None for a group or a placeholder."""
        if entry.is_group or is_group(entry.name.strip()):
            self._dropped[GROUPS] += 1
            return None
        author = parse_author(entry.name) or (Author("", "") if entry.id else None)
        if not author:
            self._dropped["placeholders such as [Anonymous] or et al., dropped"] += 1
            return None
        if not any(entry[1:]):  # it has only a name
            return author
        orcid = orcid_in(entry.orcid)
        return Author(
            author.name,
            author.key,
            entry.id or author.id,
            author.parts,
            other_ids=(orcid,) if orcid else (),
            affiliations=distinct_addresses(entry.affiliations),
            institutions=distinct_addresses(entry.institutions),
            countries=distinct_addresses(entry.countries),
        )


def _is_a_whole_name(entry: AuthorEntry) -> bool:
    return " " in entry.name and not re.search(r"\b(?:of|for|the|on)\b", entry.name)


def _filled(cells: dict[str, str], columns: Sequence[str]) -> Iterator[str]:
    """The cells of those columns that are not blank."""
    for column in columns:
        cell = cells.get(column, "").strip()
        if cell and not BLANK_CELL.fullmatch(cell):
            yield cell


def _clean_abstract(cell: str) -> str:
    """An abstract without its heading and its notice of copyright."""
    text = clean_text(_HEADING.sub("", cell))
    notice = _COPYRIGHT.search(text, max(len(text) - _LONGEST_COPYRIGHT, len(text) // 2))
    return text[: notice.start()].strip() if notice else text


def _year(cell: str) -> str:
    """The year in a cell, in any of the forms that dates and spreadsheets give it."""
    cell = re.sub(r"^([12])[,. ](\d{3})$", r"\1\2", normalize("NFKC", cell))  # shown as "2,017"
    cell = re.sub(r"^([12])[.,](\d{3})0*[eE]\+?0?3$", r"\1\2", cell)  # or as "2.017E+03"
    if re.fullmatch(r"[2-5]\d{4}", cell):  # a spreadsheet's count of days
        return str((date(1899, 12, 30) + timedelta(int(cell))).year)
    return _search(YEAR, _RUN_TOGETHER.sub(" ", cell))


def _search(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.search(text)
    return match[0] if match else ""
