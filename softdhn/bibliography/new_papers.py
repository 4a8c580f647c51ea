"""Papers to classify or to find reviewers for: an export, or a table of submissions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from softdhn.bibliography.authors.bylines import TypedByline, read_byline
from softdhn.bibliography.authors.mentions import authors_of
from softdhn.bibliography.formats.dialects import PLAIN, Dialect
from softdhn.bibliography.formats.exports import Export, exports_in
from softdhn.bibliography.formats.fields import CUT_SHORT, FieldReader
from softdhn.bibliography.formats.json_exports import submissions_in_json
from softdhn.bibliography.formats.recognition import RecognisedExport, recognise
from softdhn.bibliography.names import Author, parse_author
from softdhn.bibliography.paper_finder import split_references
from softdhn.bibliography.reading import SAMPLE, require_text_read
from softdhn.bibliography.records import Damage, MergedPaper, Record, Row, merge_records
from softdhn.bibliography.submission_tables import (
    ColumnKind,
    SubmissionCell,
    SubmissionRow,
    column_kind,
    is_header_of_submissions,
    json_table,
    read_all_columns,
    require_authors_read,
    submission_rows,
    table_from_frame,
)
from softdhn.data.tables.cells import column_key, is_not_data
from softdhn.data.tables.reading import is_parquet, missing_header_error
from softdhn.utils.errors import InputError, counted, note_count, some_names
from softdhn.utils.text import letters

# Signs that a form cut the bylines off: the longest have a round length, and are many.
_FIELD_WIDTHS = frozenset({*range(40, 1001, 10), 64, 128, 255, 256})
FEWEST_CUT = 3
COMPARED_LENGTHS = 6

# What a paper says and whom it cites. A name there is no sign of a conflict.
_CONTENTS = (ColumnKind.PAPER_TITLE, ColumnKind.TITLE, ColumnKind.ABSTRACT, ColumnKind.REFERENCES)


class NewPaper(NamedTuple):
    """A paper that is not in the dataset.

    Attributes:
        text: The title, abstract and keywords.
        ids: Its DOI and the databases' ids, besides `id`.
        author_ids: A list for each author.
        cells: All of its rows but the title, the abstract and the references.
        is_cut: Whether its list of authors says that it is not whole.
        is_left_out: Whether it is deleted, withdrawn or desk-rejected.
    """

    id: str
    title: str
    text: str
    year: str
    ids: list[str]
    authors: list[str]
    author_ids: list[list[str]]
    references: list[str]
    cells: list[SubmissionCell]
    is_cut: bool
    is_left_out: bool


class _ExportedRecord(NamedTuple):
    """A record of a database, with what a `Record` does not keep."""

    record: Record
    references: str
    row: SubmissionRow
    is_cut: bool


def read_papers(files: Sequence[Path] | pd.DataFrame, encoding: str | None = None) -> pd.DataFrame:
    """A row for each `NewPaper`. A table's papers keep the ids that it gives them.

    `attrs["notes"]` says what was read, and `attrs["left_out"]` has the titles, by id, of the
    papers that are deleted, withdrawn or desk-rejected.
    """
    notes: list[str] = []
    if isinstance(files, pd.DataFrame):
        table = table_from_frame("the table of papers", files)
        if {ColumnKind.PAPER_TITLE, ColumnKind.TITLE, ColumnKind.ABSTRACT}.isdisjoint(
            map(column_kind, table.frame)
        ):
            table.cells("title")  # says what is missing
        found = _from_rows(_paper_rows(table.origin, submission_rows(table), notes))
    else:
        found = _from_files(files, encoding, notes)

    left_out = {paper.id: paper.title for paper in found if paper.is_left_out}
    papers = pd.DataFrame(
        [each for each in found if not each.is_left_out], columns=NewPaper._fields
    )
    if papers.empty:
        kind = "that is not deleted or withdrawn" if left_out else "with a title or an abstract"
        raise InputError(f"there is no paper {kind}")
    repeated = papers["id"][papers["id"].duplicated()]
    if len(repeated):
        raise InputError(f"two different papers have the id {repeated.iloc[0]!r}")
    note_count(notes, len(left_out), "deleted, withdrawn or desk-rejected papers, left out")
    papers.attrs = {"notes": notes, "left_out": left_out}
    return papers


def _from_files(files: Sequence[Path], encoding: str | None, notes: list[str]) -> list[NewPaper]:
    rows: list[SubmissionRow] = []
    exported: list[_ExportedRecord] = []
    ignored = []
    for export in exports_in(map(Path, files), encoding):
        with export.named_in_errors():
            recognised = None if is_parquet(export.path) else recognise(export)
            if records := submissions_in_json(export):
                table = json_table(export.name, records)
                rows += _paper_rows(export.name, submission_rows(table), notes)
            elif recognised and recognised.dialect != PLAIN:
                exported += _exported_records(export, recognised, notes)
            elif recognised or not export.is_optional or _is_a_table(export):
                rows += _rows_of_tables(export, notes)
            else:
                ignored.append(export.name)
    if ignored:
        notes.append(f"files that are not exports, ignored: {some_names(ignored)}")
    return _from_rows(rows) + _from_exports(exported)


def _is_a_table(export: Export) -> bool:
    """Whether a file in a folder is a table of papers or of their authors, among much else."""
    is_text = export.path.suffix.lower() in (".csv", ".tsv")
    return is_text and bool(
        read_all_columns(export.path, is_header_of_submissions, export.encoding)
    )


def _rows_of_tables(export: Export, notes: list[str]) -> Iterator[SubmissionRow]:
    path = export.path
    tables = read_all_columns(path, is_header_of_submissions, export.encoding, export.worksheets)
    if not tables:
        raise missing_header_error(path, ["title"], export.encoding)
    if sheets_read := {sheet for sheet, _ in tables if sheet}:
        require_authors_read(export.name, export.worksheets, sheets_read)
    for sheet, table in tables:
        table.origin = table.origin.replace(str(path), export.name)
        yield from _paper_rows(table.origin, submission_rows(table, sheet), notes)


def _paper_rows(
    origin: str, rows: Iterable[SubmissionRow], notes: list[str]
) -> list[SubmissionRow]:
    """The rows that are about a paper. One with no id and no text goes on from the one above."""
    found: list[SubmissionRow] = []
    for row in rows:
        if _has_text(row) or (row.id and not _is_a_total(row)):
            found.append(row)
        elif found and not _is_a_total(row):  # as under merged cells
            found[-1].cells.extend(row.cells)
    if not any(row.first(ColumnKind.ABSTRACT) for row in found):
        unread = [
            {cell.column: cell.text for cell in row.cells if cell.kind == ColumnKind.OTHER}
            for row in found[:SAMPLE]
        ]
        require_text_read(origin, unread, ["abstract"])
    kind = "papers" if any(map(_has_text, found)) else "authors"
    notes.append(f"{origin} is a table of {kind}: {counted(len(found), 'record')}")
    return found


def _has_text(row: SubmissionRow) -> bool:
    return bool(row.title or row.first(ColumnKind.ABSTRACT))


def _is_a_total(row: SubmissionRow) -> bool:
    return bool(is_not_data(pd.Series([cell.text for cell in row.cells[:1]], dtype=str)).all())


def _from_rows(rows: list[SubmissionRow]) -> list[NewPaper]:
    """Gathers the rows of each paper, such as one for each author, by its id or else its title."""
    by_paper: dict[object, list[SubmissionRow]] = defaultdict(list)
    abstracts: dict[bytes, str] = {}
    for row in rows:
        title = letters(row.title)
        abstracts[title] = row.first(ColumnKind.ABSTRACT) or abstracts.get(title, "")
        by_paper[_whole_number(row.id) or (title, abstracts[title])].append(row)
    fields = FieldReader(replace(PLAIN, authors=(), addresses=()), None, Counter())
    width = _width_of_cut_bylines(rows)
    return [_paper_of_rows(of_paper, fields, width) for of_paper in by_paper.values()]


def _width_of_cut_bylines(rows: list[SubmissionRow]) -> int | None:
    """The length at which a form cut the bylines off, if a heap of them has that length."""
    lengths = Counter(map(len, {text for row in rows for text in row.all(ColumnKind.AUTHORS)}))
    longest = max(lengths, default=0)
    # One that was cut at a space is a letter shorter, so that length is not compared.
    shorter = sum(lengths[length] for length in range(longest - COMPARED_LENGTHS, longest - 1))
    is_heap = lengths[longest] >= max(FEWEST_CUT, shorter)
    return longest if is_heap and longest in _FIELD_WIDTHS else None


def _whole_number(id: str) -> str:
    return re.sub(r"^(\d+)\.0$", r"\1", id)  # as pandas writes a column with gaps


def _paper_of_rows(rows: list[SubmissionRow], fields: FieldReader, width: int | None) -> NewPaper:
    """One paper from its rows. `width` is the length at which bylines were cut off."""
    whole = SubmissionRow(rows[0].where, [cell for row in rows for cell in row.cells])
    id = _whole_number(rows[0].id)
    is_left_out = any(row.is_left_out for row in rows)
    if not (_has_text(whole) or is_left_out):
        raise InputError(f"{whole.where}: the paper {id!r} has no title and no abstract")
    texts = [row.title for row in rows] if whole.title else whole.all(ColumnKind.ABSTRACT)
    if len(set(map(letters, filter(None, texts)))) > 1:
        raise InputError(f"{rows[-1].where}: two different papers have the id {id!r}")

    bylines = [read_byline(byline) for row in rows for byline in _bylines(row)]
    cells = {column_key(cell.column): cell.text for cell in reversed(whole.cells)}
    cells |= {"title": whole.title, "abstract": whole.first(ColumnKind.ABSTRACT), "id": id}
    record = fields.record(Row(whole.where, cells))
    record.authors = _distinct_authors(bylines)
    (paper,), _ = merge_records([record])

    asides = dict.fromkeys(aside for byline in bylines for aside in byline.asides)
    affiliations = [SubmissionCell("authors", ColumnKind.AFFILIATIONS, aside) for aside in asides]
    longest = max(map(len, whole.all(ColumnKind.AUTHORS)), default=0)
    fills_field = width is not None and longest >= width - 1
    return _new_paper(
        paper._replace(id=id or paper.id),
        fields.references(cells),
        whole.cells + affiliations,
        is_cut=fills_field or any(byline.is_cut for byline in bylines),
        is_left_out=is_left_out,
    )


def _distinct_authors(bylines: list[TypedByline]) -> list[Author]:
    authors: dict[str, Author] = {}
    for byline in bylines:
        for name, orcid in zip(byline.names, byline.orcids, strict=True):
            if author := parse_author(name):
                authors.setdefault(author.key, author._replace(other_ids=(orcid,) if orcid else ()))
    return list(authors.values())


def _bylines(row: SubmissionRow) -> list[str]:
    """The row's lists of authors, and the names that stand in two columns."""
    bylines = row.all(ColumnKind.AUTHORS)
    surname_cells = row.all(ColumnKind.SURNAMES)
    if not surname_cells:
        return bylines or row.all(ColumnKind.NAMES)
    # Beside a surname, "Name" is the given one.
    given_cells = row.all(ColumnKind.GIVEN_NAMES) or row.all(ColumnKind.NAMES)
    surnames = re.split("[;\n]", ";".join(surname_cells))
    given_names = re.split("[;\n]", ";".join(given_cells))
    if len(surnames) != len(given_names):
        return bylines + surname_cells
    pairs = zip(surnames, given_names, strict=True)
    return bylines + [f"{surname}, {given};" for surname, given in pairs]


def _exported_records(
    export: Export, recognised: RecognisedExport, notes: list[str]
) -> list[_ExportedRecord]:
    dropped = Counter[str]()
    fields = FieldReader(recognised.dialect, None, dropped)
    found = []
    for row in recognised.rows:
        if isinstance(row, Damage):
            raise InputError(f"{export.name}, {row.where}: {row.problem}; mend or remove it")
        cut_before = dropped[CUT_SHORT]
        record = fields.record(row)
        if record.title or record.text:
            whole = SubmissionRow(row.where, list(_cells_of(row, record, recognised.dialect)))
            is_cut = dropped[CUT_SHORT] > cut_before
            found.append(_ExportedRecord(record, fields.references(row.cells), whole, is_cut))
        elif record.doi or record.ids:
            raise InputError(f"{export.name}, {row.where}: it has no title and no abstract")
    notes.append(f"{export.name} is {recognised.kind}: {counted(len(found), 'record')}")
    return found


def _cells_of(row: Row, record: Record, dialect: Dialect) -> Iterator[SubmissionCell]:
    """A database's row as the cells of a submission."""
    kinds = {
        ColumnKind.TITLE: dialect.title,
        ColumnKind.ABSTRACT: dialect.abstract,
        ColumnKind.REFERENCES: dialect.references,
        ColumnKind.KEYWORDS: (*dialect.keywords, *dialect.subjects, *dialect.venue),
        ColumnKind.AUTHORS: dialect.authors,
    }
    known = {column_key(name): kind for kind, names in kinds.items() for name in names}
    references = row.cells.get("references", "")
    for column, text in row.cells.items():
        text = text.removesuffix(references)  # Scopus's RIS has them at the end of a note
        if text.strip():
            yield SubmissionCell(column, known.get(column) or column_kind(column), text)
    addresses = [*record.addresses, *record.institutions]
    for author in record.authors:
        addresses += [*author.affiliations, *author.institutions]
    for address in dict.fromkeys(addresses):
        yield SubmissionCell("affiliations", ColumnKind.AFFILIATIONS, address)
    if row.authors:
        yield SubmissionCell(
            "authors", ColumnKind.AUTHORS, "; ".join(each.name for each in row.authors)
        )


def _from_exports(exported: list[_ExportedRecord]) -> list[NewPaper]:
    papers, paper_ids = merge_records([each.record for each in exported])
    by_id = {paper.id: paper for paper in papers}
    records = defaultdict(list)
    for id, each in zip(paper_ids, exported, strict=True):
        records[id].append(each)
    return [
        _new_paper(
            by_id[id],
            max((each.references for each in of_paper), key=len),
            [cell for each in of_paper for cell in each.row.cells],
            all(each.is_cut for each in of_paper),
            any(each.row.is_left_out for each in of_paper),
        )
        for id, of_paper in records.items()
    ]


def _new_paper(
    paper: MergedPaper,
    references: str,
    cells: list[SubmissionCell],
    is_cut: bool,
    is_left_out: bool,
) -> NewPaper:
    authors = authors_of(paper)
    return NewPaper(
        id=paper.id,
        title=paper.first("title"),
        text=paper.text(),
        year=paper.first("year"),
        ids=paper.other_ids(),
        authors=[each.name for each in authors],
        author_ids=[each.ids for each in authors],
        references=split_references(references),
        cells=[cell for cell in cells if cell.kind not in _CONTENTS],
        is_cut=is_cut,
        is_left_out=is_left_out,
    )
