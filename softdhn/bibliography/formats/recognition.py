"""What kind of export a file is, by its header or its tags."""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from softdhn.bibliography.formats.bibtex import FIRST_ENTRY, bibtex_rows
from softdhn.bibliography.formats.dialects import BIBTEX, TABLES, Dialect, dialect_but_for_authors
from softdhn.bibliography.formats.exports import Export, exports_in
from softdhn.bibliography.formats.json_exports import JsonFile
from softdhn.bibliography.formats.tables import (
    find_sheet,
    find_sheets,
    first_rows,
    is_workbook,
)
from softdhn.bibliography.formats.tagged import TAGGED
from softdhn.bibliography.formats.xml_exports import xml_dialect, xml_rows
from softdhn.bibliography.records import Damage, Row
from softdhn.utils.errors import InputError, unknown_name

FORMATS = tuple(dict.fromkeys([*TABLES, *TAGGED, "bibtex"]))
FIRST_RECORD_WITHIN = 500  # lines
WHAT_IS_READ = (
    "the tables of Scopus, Web of Science, OpenAlex, PubMed, Dimensions, Lens, IEEE Xplore, "
    "CNKI and Zotero, and any with authors and titles; RIS; BibTeX; the tagged text of Web of "
    "Science, PubMed, EndNote, RefWorks, NoteExpress, CNKI and Cochrane; PubMed's and EndNote's "
    "XML; OpenAlex's, Crossref's, Semantic Scholar's and CSL's JSON"
)


class RecognisedExport(NamedTuple):
    """A recognised export, whose rows are read as they are asked for."""

    dialect: Dialect
    form: str
    rows: Iterator[Row | Damage]
    found: int = 0  # by the whole search, of which this may be one page

    @property
    def kind(self) -> str:
        return f"{self.dialect.name}, {self.form}" if self.form else self.dialect.name


def recognise(
    export: Export, format: str | None = None, topic: str | None = None
) -> RecognisedExport | None:
    """With a `format`, only its forms are tried, and a table's header needs only its authors."""
    if (format := format and format.lower()) not in (None, *FORMATS):
        raise unknown_name("format", str(format), FORMATS)
    try:
        return _recognised(export, format, topic)
    except InputError as error:
        # Headers and tags are ASCII. Only of an export is it worth asking for the encoding.
        if isinstance(error.__cause__, UnicodeError) and not _by_ascii(export, format):
            return None
        raise


def _by_ascii(export: Export, format: str | None) -> RecognisedExport | None:
    return _recognised(export._replace(stated_encoding="latin-1"), format, None)


def _recognised(export: Export, format: str | None, topic: str | None) -> RecognisedExport | None:
    if is_workbook(export):
        book = find_sheets(export, format)
        return RecognisedExport(book.dialect, book.form, book.rows()) if book else None
    if json := JsonFile.of(export, format):
        rows = json.rows(export, topic and topic.strip().lower())
        return RecognisedExport(json.dialect, "JSON", rows, json.found)
    if format in (None, "pubmed", "endnote") and (dialect := xml_dialect(export)):
        return RecognisedExport(dialect, "XML", xml_rows(export, dialect))
    if sheet := find_sheet(export, format):
        return RecognisedExport(sheet.dialect, sheet.form, sheet.rows())
    for _, line in islice(export.lines(), FIRST_RECORD_WITHIN):
        for name, tagged in TAGGED.items():
            if format in (None, name) and tagged.is_shown_by(line):
                return RecognisedExport(tagged.dialect, tagged.form, tagged.rows(export))
        if format in (None, "bibtex") and FIRST_ENTRY.match(line):
            return RecognisedExport(BIBTEX, "", bibtex_rows(export))
    return None


def missing_authors(export: Export) -> str | None:
    """What to do, if an export was not recognised because it has no column of authors."""
    with suppress(InputError):
        for dialect in filter(None, map(dialect_but_for_authors, first_rows(export))):
            column = dialect.authors[0]
            if dialect.is_guessed:
                return f"has titles, but no column of authors. If it has one, name it {column!r}"
            return (
                f"is from {dialect.name}, but has no column of authors ({column!r}). "
                "Export it again with the authors"
            )
    return None


def database_of(path: Path, encoding: str | None = None) -> str | None:
    """The name of the database or format that a file is an export of. Only its start is read."""
    return next(
        (dialect.name for dialect in _dialects(path, encoding) if not dialect.is_guessed), None
    )


def is_bibliography(path: Path, encoding: str | None = None) -> bool:
    """Whether the file, or any file in the folder or archive, is one that we can import."""
    return any(_dialects(path, encoding))


def _dialects(path: Path, encoding: str | None) -> Iterator[Dialect]:
    with suppress(InputError), closing(exports_in([path], encoding)) as exports:
        for export in exports:
            try:
                reading = _recognised(export, None, None)
            except InputError:
                reading = _by_ascii(export, None)
            if reading:
                yield reading.dialect
