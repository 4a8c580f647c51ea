"""Tables of submissions, as conference systems and chairs keep them: which column holds what."""

import json
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pandas.api.types import is_list_like

from softdhn.bibliography.authors.bylines import without_titles
from softdhn.bibliography.formats.json_exports import author_entry
from softdhn.data.tables.cells import holds_lists
from softdhn.data.tables.reading import Grid, RowTest, is_parquet, read_grids, read_table
from softdhn.data.tables.table import Table
from softdhn.data.tables.workbooks import Worksheet, read_worksheets
from softdhn.utils.errors import InputError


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
    ColumnKind.TITLE: f"title{_OF_THE_PAPER}|titel|titre|t[ií]tulo|titolo",
    ColumnKind.ABSTRACT: f"(?:your)?{_PAPER}?abstract(?:text)?{_OF_THE_PAPER}|text|summary"
    "|zusammenfassung|résumé|resumen|resumo",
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
_UNNAMED = re.compile(r"column \d+")  # as `_distinct` calls it
_NO = re.compile(r"(?i)no?|false|0(?:\.0)?|none|n/?a|\W*(?<![✓✔☑✅+*])")


class SubmissionCell(NamedTuple):
    column: str
    kind: ColumnKind
    text: str


class SubmissionRow(NamedTuple):
    """`cells` are those that are filled."""

    where: str
    cells: list[SubmissionCell]
    sheet: str = ""

    def all(self, *kinds: ColumnKind) -> list[str]:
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
    """ "Co-author 2" is "coauthor"."""
    return re.sub(r"[^\w#]|[\d_]", "", str(header).casefold())


@lru_cache(maxsize=1024)
def column_kind(header: object) -> ColumnKind:
    """A remark in brackets, as in "Authors (in order)", counts only if the rest says nothing."""
    for name in (re.sub(r"\(.*\)", "", str(header)), header):
        bare = bare_header(name)
        for kind, pattern in _HEADERS.items():
            if re.fullmatch(pattern, bare):
                return kind
    return ColumnKind.OTHER


def is_no(flag: str) -> bool:
    return bool(_NO.fullmatch(flag))


def is_header_of_submissions(row: list[str]) -> bool:
    """Of papers, or of their authors by the paper's number."""
    kinds = set(map(column_kind, row))
    people = {ColumnKind.AUTHORS, ColumnKind.SURNAMES, ColumnKind.NAMES}
    return (
        not kinds.isdisjoint({ColumnKind.PAPER_TITLE, ColumnKind.TITLE})
        or (
            not kinds.isdisjoint({ColumnKind.PAPER_ID, ColumnKind.PAPER})
            and not kinds.isdisjoint(people)
        )
        or kinds >= {ColumnKind.ID, ColumnKind.AUTHORS}
    )


def read_all_columns(path: Path, is_header: RowTest, encoding: str) -> list[tuple[str, Table]]:
    """Each sheet's name and table, with the columns that have no name, or the name of another."""
    if is_parquet(path):
        return [("", read_table(path, []))]
    return [
        (grid.sheet, _with_every_column(grid).with_header(str(path), None))
        for grid in read_grids(path, is_header, encoding)
    ]


def require_authors_read(workbook: Path, read: Container[str]) -> None:
    """A sheet of authors that cannot be joined to the papers must not be passed over."""
    for sheet in read_worksheets(workbook):
        if sheet.name not in read and (
            column_kind(sheet.name) == ColumnKind.AUTHORS or _has_bylines(sheet)
        ):
            raise InputError(
                f"{workbook}: the sheet {sheet.name!r} seems to list authors. Give it the columns "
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
    if isinstance(frame, pd.DataFrame):
        frame = frame.set_axis(_distinct(frame.columns), axis=1)
    return Table.from_frame(origin, frame)


def json_table(origin: str, records: Iterable[dict[str, Any]]) -> Table:
    """A column for each key. OpenReview keeps a paper's own under `content`."""
    rows = []
    for record in records:
        content = record.get("content")
        fields = {**record, "content": None, **content} if isinstance(content, dict) else record
        rows.append({key: _as_text(value) for key, value in fields.items()})
    return table_from_frame(origin, pd.DataFrame(rows, dtype=str))


def submission_rows(
    table: Table, sheet: str = "", is_of_pairs: bool = False
) -> Iterator[SubmissionRow]:
    """One column at most is taken for each of the id, the title and the abstract."""
    columns = {name: _text_of(table, name) for name in table.frame}
    columns = {name: cells for name, cells in columns.items() if (cells != "").any()}
    kinds = _kinds_of(table.frame.columns)
    kinds = {name: kinds[name] for name in columns}
    for name, cells in columns.items():
        if kinds[name] == ColumnKind.TITLE and (cells.map(without_titles) == "").all():
            kinds[name] = ColumnKind.OTHER  # "Dr" and "Prof."
    titles = (ColumnKind.PAPER_TITLE, ColumnKind.TITLE)
    is_of_papers = not is_of_pairs and any(kind in titles for kind in kinds.values())
    ids = (ColumnKind.ID, ColumnKind.PAPER) if is_of_papers else (ColumnKind.PAPER, ColumnKind.ID)
    for rivals in ((ColumnKind.PAPER_ID, *ids), titles, (ColumnKind.ABSTRACT,)):
        names = [name for kind in rivals for name in columns if kinds[name] == kind]
        names.sort(key=lambda name: bare_header(name) in ("text", "summary"))
        for name in names[1:]:
            # A reviewer's row of pairs may have "paper 1" and "paper 2".
            if not (is_of_pairs and bare_header(name) == bare_header(names[0])):
                kinds[name] = ColumnKind.OTHER
    for number, *texts in pd.DataFrame(columns).itertuples():
        filled = zip(columns, texts, strict=True)
        cells = [SubmissionCell(name, kinds[name], text) for name, text in filled if text]
        yield SubmissionRow(f"{table.origin}, row {number}", cells, sheet)


def _kinds_of(header: Iterable[str]) -> dict[str, ColumnKind]:
    """Authors who have a cell each spill from their column into the unnamed ones after it."""
    kinds, before = {}, ColumnKind.OTHER
    for name in header:
        is_spilled = before == ColumnKind.AUTHORS and _UNNAMED.fullmatch(name)
        kinds[name] = before = ColumnKind.AUTHORS if is_spilled else column_kind(name)
    return kinds


def _with_every_column(grid: Grid) -> Grid:
    cells = grid.cells.copy()
    header = cells.iloc[0].fillna("")
    is_header = (cells.fillna("") == header).all(axis=1)  # joined files repeat it
    cells.loc[is_header] = _distinct(header)
    return grid._replace(cells=cells)


def _distinct(header: Iterable[object]) -> list[str]:
    names, seen = [], Counter[str]()
    for place, written in enumerate(header, 1):
        name = str(written).strip()
        name = f"column {place}" if not name or name.startswith("Unnamed: ") else name
        seen[name.casefold()] += 1
        names.append(name if seen[name.casefold()] == 1 else f"{name} ({seen[name.casefold()]})")
    return names


def _text_of(table: Table, name: str) -> pd.Series:
    cells = table.cells(name)
    if holds_lists(cells):
        return cells.map(_as_text)
    texts = table.text(name).fillna("")
    is_json = texts.str.startswith(('[{"', '["', '{"'))
    return texts.mask(is_json, texts[is_json].map(_json_as_text)) if is_json.any() else texts


def _json_as_text(cell: str) -> str:
    """A database's dump keeps a list of authors as JSON in one cell."""
    with suppress(ValueError, RecursionError):
        return _as_text(json.loads(cell))
    return cell


def _as_text(value: Any) -> str:
    """A list has an entry on each line, and a person's details stand in brackets."""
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
    return "" if pd.isna(value) else str(value).encode(errors="replace").decode().strip()
