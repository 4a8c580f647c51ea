"""What kind of export a file is, by its header or its tags."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from softdhn.bibliography.formats.bibtex import BIBTEX, FIRST_ENTRY, bibtex_rows
from softdhn.bibliography.formats.dialects import TABLES, Dialect, dialect_but_for_authors
from softdhn.bibliography.formats.exports import Export, exports_in
from softdhn.bibliography.formats.json_exports import find_json_layout
from softdhn.bibliography.formats.tables import find_text_table, find_workbook, first_rows
from softdhn.bibliography.formats.tagged import TAGGED
from softdhn.bibliography.formats.xml_exports import xml_dialect, xml_rows
from softdhn.bibliography.records import Damage, Row
from softdhn.data.tables.workbooks import is_workbook
from softdhn.utils.errors import InputError, unknown_name

FORMATS = tuple(dict.fromkeys([*TABLES, *TAGGED, "bibtex"]))
FIRST_RECORD_WITHIN = 500  # lines

_WITH_TABLES = sorted({dialect.name for dialect in TABLES.values() if not dialect.is_guessed})
_WITH_TAGS = sorted(tagged.dialect.name for tagged in TAGGED.values() if not tagged.is_ris)
WHAT_IS_READ = (
    f"the tables of {', '.join(_WITH_TABLES)}, and any with authors and titles; RIS; BibTeX; "
    f"the tagged text of {', '.join(_WITH_TAGS)}; PubMed's and EndNote's XML; OpenAlex's, "
    "Crossref's, Semantic Scholar's and CSL's JSON"
)


class RecognisedExport(NamedTuple):
    """An export of a known kind, whose rows are read as they are asked for."""

    dialect: Dialect
    form: str  # such as "CSV" or "JSON"
    rows: Iterator[Row | Damage]
    found: int = 0  # by the whole search, of which this may be one page

    @property
    def kind(self) -> str:
        return f"{self.dialect.name}, {self.form}" if self.form else self.dialect.name


def recognise(
    export: Export, format: str | None = None, topic: str | None = None
) -> RecognisedExport | None:
    """The export as its kind, or None if it is of no known one.

    Args:
        format: Only its forms are tried, and a table's header then needs only its authors.
        topic: A further field to read from JSON.
    """
    format = format and format.lower()
    if format not in (None, *FORMATS):
        raise unknown_name("format", str(format), FORMATS)
    if is_workbook(export.path):
        book = find_workbook(export, format)
        return RecognisedExport(book.dialect, book.form, book.rows()) if book else None
    if layout := find_json_layout(export, format):
        rows = layout.rows(export, topic and topic.strip().lower())
        return RecognisedExport(layout.dialect, "JSON", rows, layout.found)
    dialect = xml_dialect(export) if format in (None, "pubmed", "endnote") else None
    if dialect:
        return RecognisedExport(dialect, "XML", xml_rows(export, dialect))
    if table := find_text_table(export, format):
        return RecognisedExport(table.dialect, table.form, table.rows())
    for _, line in export.first_lines(FIRST_RECORD_WITHIN):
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
    names = (dialect.name for dialect in _dialects(path, encoding) if not dialect.is_guessed)
    return next(names, None)


def is_bibliography(path: Path, encoding: str | None = None) -> bool:
    """Whether the file, or any file in the folder or archive, is one that we can import."""
    return any(_dialects(path, encoding))


def _dialects(path: Path, encoding: str | None) -> Iterator[Dialect]:
    with suppress(InputError), closing(exports_in([path], encoding)) as exports:
        for export in exports:
            if recognised := recognise(export):
                yield recognised.dialect
