"""Tables of submissions, as conference systems and chairs keep them: which column holds what."""

import json
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pandas.api.types import is_list_like

from softdhn.bibliography.authors.bylines import without_titles
from softdhn.bibliography.formats.dialects import (
    ABSTRACT_IN_OTHER_LANGUAGES,
    TITLE_IN_OTHER_LANGUAGES,
)
from softdhn.bibliography.formats.json_exports import author_entry
from softdhn.data.tables.cells import holds_lists
from softdhn.data.tables.reading import Grid, RowTest, is_parquet, read_grids, read_table
from softdhn.data.tables.table import Table
from softdhn.data.tables.workbooks import Worksheet
from softdhn.utils.errors import InputError
from softdhn.utils.text import valid_unicode


class ColumnKind(Enum):
    """What a column holds."""

    PAPER_ID = auto()
    ID = auto()  # of whatever the row is about
    PAPER = auto()  # its id, or else its file
    PAPER_TITLE = auto()
    TITLE = auto()
    ABSTRACT = auto()
    REFERENCES = auto()
    KEYWORDS = auto()
    AUTHORS = auto()
    GIVEN_NAMES = auto()
    SURNAMES = auto()
    NAMES = auto()
    AFFILIATIONS = auto()
    CONTACTS = auto()  # e-mail addresses and authors' ids
    STATUS = auto()
    LEFT_OUT = auto()  # yes or no
    OTHER = auto()


_PAPER = "(?:paper|submission|manuscript|ms|article|abstract|contribution|proposal)"
_NUMBER = "(?:id|no|nr|num|number|#|ref|reference|code)"
_WHICH = (
    "(?:co|corresponding|contact|primary|first|second|third|lead|main|senior|last|other|additional"
    "|further|all|presenting|submitting|paper|listof|namesof|nameof|st|nd|rd|th)*"
)
_AUTHOR = "(?:author|contributor|presenter|speaker|submitter|creator)s?"
_WHOSE = f"(?:{_WHICH}{_AUTHOR}|au?|your)?"  # "A1 Surname" is the first author's
_OF_THE_PAPER = f"(?:of(?:the|your)?(?:{_PAPER}|talk|poster|work))?"
_LEFT_OUT = "withdrawn|deleted|desk.?reject(?:ed|ion)?"
# Each is matched with a header in lower case, less its digits, spaces and marks.
_HEADERS = {
    ColumnKind.PAPER_ID: f"hyperedge|pid|{_PAPER}{_NUMBER}",
    ColumnKind.PAPER: "papers?|submissions?|ref(?:erence)?(?:no|number)?",
    ColumnKind.ID: "id|#|number|no|nr|key",
    ColumnKind.PAPER_TITLE: f"(?:your)?(?:{_PAPER}|document|talk|poster)title",
    ColumnKind.TITLE: f"title{_OF_THE_PAPER}|{TITLE_IN_OTHER_LANGUAGES}",
    ColumnKind.ABSTRACT: f"(?:your)?{_PAPER}?abstract(?:text)?{_OF_THE_PAPER}|text|summary"
    f"|{ABSTRACT_IN_OTHER_LANGUAGES}",
    ColumnKind.REFERENCES: "(?:cited)?references|bibliography",
    ColumnKind.KEYWORDS: ".*keywords",
    ColumnKind.GIVEN_NAMES: f"{_WHOSE}(?:(?:first|given|fore)names?|first|given)",
    ColumnKind.SURNAMES: f"{_WHOSE}(?:(?:last|family|sur)names?|last|family)",
    ColumnKind.AUTHORS: f"{_WHICH}{_AUTHOR}(?:full)?"
    "(?:names?|list|primary|(?:and|with)?affiliations)?"
    "(?<!authoraffiliations)|byline|(?:co)?auteurs?|(?:co|ko|mit|weitere)?autor(?:en|es|i|in|innen)?"
    "|作者|авторы",
    ColumnKind.NAMES: "(?:your)?(?:full)?names?",
    ColumnKind.AFFILIATIONS: ".*(?:affil|institut|organi[sz]ation|universit|compan|employer).*"
    "|(?:authors?)?address(?:es)?",
    ColumnKind.CONTACTS: ".*(?:mail|orcid|authors?ids?|contact).*",
    ColumnKind.LEFT_OUT: f"(?:is)?(?:{_LEFT_OUT}|ddate|timewithdrawn|withdrawnat)",
    ColumnKind.STATUS: ".*(?:status|decision|state|outcome).*|venue(?:id)?",
}
_IS_LEFT_OUT = re.compile(f"(?i)(?<!not )(?:{_LEFT_OUT})|^(?:draft|unsubmitted|not submitted)$")
_IS_ONLY_LEFT_OUT = re.compile(rf"(?i)\W*(?:{_LEFT_OUT})(?: (?:by|on) .{{0,40}}| papers)?\W*")
_UNNAMED = re.compile(r"column \d+")  # as `distinct_names` calls it
_NO = re.compile(r"(?i)no?|false|0(?:\.0)?|none|n/?a|\W*(?<![✓✔☑✅+*])")


class SubmissionCell(NamedTuple):
    """A filled cell, with its column's header and what that column holds."""

    column: str
    kind: ColumnKind
    text: str


class SubmissionRow(NamedTuple):
    """The filled cells of one row. `where` names the row in errors."""

    where: str
    cells: list[SubmissionCell]
    sheet: str = ""

    def all(self, *kinds: ColumnKind) -> list[str]:
        """The text of every cell of those kinds."""
        return [cell.text for kind in kinds for cell in self.cells if cell.kind == kind]

    def first(self, *kinds: ColumnKind) -> str:
        return next(iter(self.all(*kinds)), "")

    @property
    def id(self) -> str:
        return "; ".join(
            dict.fromkeys(self.all(ColumnKind.PAPER_ID, ColumnKind.ID, ColumnKind.PAPER))
        )

    @property
    def title(self) -> str:
        return self.first(ColumnKind.PAPER_TITLE, ColumnKind.TITLE)

    @property
    def is_left_out(self) -> bool:
        """Whether the paper is deleted, withdrawn or desk-rejected."""
        return (
            any(not is_no(flag) for flag in self.all(ColumnKind.LEFT_OUT))
            or any(map(_IS_LEFT_OUT.search, self.all(ColumnKind.STATUS)))
            or any(map(_IS_ONLY_LEFT_OUT.fullmatch, [self.sheet, *self.all(ColumnKind.OTHER)]))
        )


@lru_cache(maxsize=1024)
def bare_header(header: object) -> str:
    """A header in lower case, without digits, spaces or marks: "Co-author 2" is "coauthor"."""
    return re.sub(r"[^\w#]|[\d_]", "", str(header).casefold())


@lru_cache(maxsize=1024)
def column_kind(header: object) -> ColumnKind:
    """What a column with this header holds."""
    # A remark in brackets, as in "Authors (in order)", counts only if the rest says nothing.
    for name in (re.sub(r"\(.*\)", "", str(header)), header):
        bare = bare_header(name)
        for kind, pattern in _HEADERS.items():
            if re.fullmatch(pattern, bare):
                return kind
    return ColumnKind.OTHER


def is_no(flag: str) -> bool:
    """Whether a cell of a yes-or-no column says no."""
    return bool(_NO.fullmatch(flag))


def is_header_of_submissions(row: list[str]) -> bool:
    """Whether a row heads a table of papers, or of their authors by the paper's number."""
    kinds = set(map(column_kind, row))
    has_title = kinds & {ColumnKind.PAPER_TITLE, ColumnKind.TITLE}
    has_paper = kinds & {ColumnKind.PAPER_ID, ColumnKind.PAPER}
    has_people = kinds & {ColumnKind.AUTHORS, ColumnKind.SURNAMES, ColumnKind.NAMES}
    has_bylines = kinds >= {ColumnKind.ID, ColumnKind.AUTHORS}
    return bool(has_title or (has_paper and has_people) or has_bylines)


def read_all_columns(
    path: Path, is_header: RowTest, encoding: str, worksheets: Sequence[Worksheet] = ()
) -> list[tuple[str, Table]]:
    """Each sheet's name and table, with the columns that have no name, or the name of another.

    Args:
        worksheets: Those of the file, if the caller has read them already.
    """
    if is_parquet(path):
        return [("", read_table(path, []))]
    return [
        (grid.sheet, _with_every_column(grid).with_header(str(path), None))
        for grid in read_grids(path, is_header, encoding, worksheets=worksheets)
    ]


def require_authors_read(origin: str, sheets: Sequence[Worksheet], read: Container[str]) -> None:
    """Stops at a sheet of authors that was not read, as it could not be joined to the papers."""
    for sheet in sheets:
        if sheet.name in read:
            continue
        if column_kind(sheet.name) == ColumnKind.AUTHORS or _has_bylines(sheet):
            raise InputError(
                f"{origin}: the sheet {sheet.name!r} seems to list authors. Give it the columns "
                "`Paper ID` and `authors` (or `first name` and `last name`), or remove it"
            )


def _has_bylines(sheet: Worksheet) -> bool:
    """Whether people share an id, as the authors of a paper do and a committee's members do not."""
    kinds = [column_kind(name) for name in sheet.cells.iloc[0]]
    if ColumnKind.ID not in kinds or {ColumnKind.SURNAMES, ColumnKind.NAMES}.isdisjoint(kinds):
        return False
    ids = sheet.cells.iloc[1:, kinds.index(ColumnKind.ID)]
    return bool(ids[ids != ""].duplicated().any())


def table_from_frame(origin: str, frame: pd.DataFrame) -> Table:
    """A data frame as a table, with the columns that have no name, or the name of another."""
    if isinstance(frame, pd.DataFrame):
        frame = frame.set_axis(distinct_names(frame.columns), axis=1)
    return Table.from_frame(origin, frame)


def json_table(origin: str, records: Iterable[dict[str, Any]]) -> Table:
    """JSON records as a table with a column for each key, also those in OpenReview's `content`."""
    rows = []
    for record in records:
        content = record.get("content")
        fields = {**record, "content": None, **content} if isinstance(content, dict) else record
        rows.append({key: _as_text(value) for key, value in fields.items()})
    return table_from_frame(origin, pd.DataFrame(rows, dtype=str))


def submission_rows(
    table: Table, sheet: str = "", is_of_pairs: bool = False
) -> Iterator[SubmissionRow]:
    """The rows of a table, with what each cell holds.

    Args:
        is_of_pairs: Whether a row is about a paper and a reviewer, as a bid or a conflict is.
    """
    columns = {name: _text_of(table, name) for name in table.frame}
    columns = {name: cells for name, cells in columns.items() if (cells != "").any()}
    all_kinds = _column_kinds(table.frame.columns)
    kinds = {name: all_kinds[name] for name in columns}
    for name, cells in columns.items():
        if kinds[name] == ColumnKind.TITLE and (cells.map(without_titles) == "").all():
            kinds[name] = ColumnKind.OTHER  # "Dr" and "Prof."
    _keep_best_rivals(kinds, is_of_pairs)
    for number, *texts in pd.DataFrame(columns).itertuples():
        named = zip(columns, texts, strict=True)
        cells = [SubmissionCell(name, kinds[name], text) for name, text in named if text]
        yield SubmissionRow(f"{table.origin}, row {number}", cells, sheet)


def _keep_best_rivals(kinds: dict[str, ColumnKind], is_of_pairs: bool) -> None:
    """Leaves one column each for the id, the title and the abstract. The others become `OTHER`."""
    titles = (ColumnKind.PAPER_TITLE, ColumnKind.TITLE)
    if not is_of_pairs and any(kind in titles for kind in kinds.values()):
        ids = (ColumnKind.PAPER_ID, ColumnKind.ID, ColumnKind.PAPER)
    else:
        ids = (ColumnKind.PAPER_ID, ColumnKind.PAPER, ColumnKind.ID)
    for rivals in (ids, titles, (ColumnKind.ABSTRACT,)):
        names = [name for kind in rivals for name in kinds if kinds[name] == kind]
        names.sort(key=lambda name: bare_header(name) in ("text", "summary"))
        for name in names[1:]:
            # A reviewer's row of pairs may have "paper 1" and "paper 2".
            if not (is_of_pairs and bare_header(name) == bare_header(names[0])):
                kinds[name] = ColumnKind.OTHER


def _column_kinds(header: Iterable[str]) -> dict[str, ColumnKind]:
    """What each column holds. Authors may spill from theirs into the unnamed ones after it."""
    kinds = {}
    previous = ColumnKind.OTHER
    for name in header:
        is_spilled = previous == ColumnKind.AUTHORS and _UNNAMED.fullmatch(name)
        kinds[name] = ColumnKind.AUTHORS if is_spilled else column_kind(name)
        previous = kinds[name]
    return kinds


def _with_every_column(grid: Grid) -> Grid:
    cells = grid.cells.copy()
    header = cells.iloc[0].fillna("")
    is_header = (cells.fillna("") == header).all(axis=1)  # joined files repeat it
    cells.loc[is_header] = distinct_names(header)
    return grid._replace(cells=cells)


def distinct_names(header: Iterable[object]) -> list[str]:
    """A header in which a blank is "column 3", and a repeat is "Author (2)"."""
    names = []
    seen: Counter[str] = Counter()
    for number, written in enumerate(header, 1):
        name = str(written).strip()
        if not name or name.startswith("Unnamed: "):
            name = f"column {number}"
        seen[name.casefold()] += 1
        count = seen[name.casefold()]
        names.append(name if count == 1 else f"{name} ({count})")
    return names


def _text_of(table: Table, name: str) -> pd.Series:
    cells = table.cells(name)
    if holds_lists(cells):
        return cells.map(_as_text)
    texts = table.text(name).fillna("")
    is_json = texts.str.startswith(('[{"', '["', '{"'))
    return texts.mask(is_json, texts[is_json].map(_json_as_text)) if is_json.any() else texts


def _json_as_text(cell: str) -> str:
    """`_as_text` of a cell of JSON, as a database's dump has for a list of authors."""
    with suppress(ValueError, RecursionError):
        return _as_text(json.loads(cell))
    return cell


def _as_text(value: Any) -> str:
    """Any value as text. A list has an entry on each line, and a person's details are bracketed."""
    if isinstance(value, dict):
        if "value" in value:
            return _as_text(value["value"])
        # HotCRP lists conflicts with the addresses as keys.
        entries = [key if "@" in str(key) else each for key, each in value.items()]
        details = "; ".join(filter(None, map(_as_text, entries)))
        name = author_entry(value).name
        return f"{name} ({details})" if name else details
    if is_list_like(value):
        return "\n".join(filter(None, map(_as_text, value)))
    return "" if pd.isna(value) else valid_unicode(str(value)).strip()
