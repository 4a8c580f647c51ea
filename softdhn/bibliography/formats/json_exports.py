"""Papers as JSON. A dialect's fields are dotted paths into each record."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from softdhn.bibliography.formats.dialects import OPENALEX, PLAIN, Dialect
from softdhn.bibliography.formats.exports import Export
from softdhn.bibliography.identifiers import openalex_author
from softdhn.bibliography.records import AuthorEntry, Damage, Row
from softdhn.data.tables.json_files import abstract_from_index, json_records, starts_as_json
from softdhn.utils.errors import InputError
from softdhn.utils.text import valid_unicode

START = 2**18  # characters that tell the kind of file
# Where APIs and scripts put the list of records, and how many the whole search found.
_LIST = re.compile(r'"(results|items|data|papers|works|records|articles)"\s*:\s*\[\s*[{\]]')
_FOUND = re.compile(
    r'(?:"meta"\s*:\s*\{\s*"count"|"total-results"|^\s*\{\s*"total")\s*:\s*(\d{1,12})'
)
_AUTHORS = re.compile(r'(?i)"(?:authors?|author_names)"\s*:')
_TITLE = re.compile(r'(?i)"(?:title|display_name)"\s*:')
_OF_A_DATABASE = re.compile(r'"(?:authorships|externalIds|paperId|issued|DOI)"\s*:|openalex\.org/W')
_LIST_OF_SUBMISSIONS = re.compile(
    r'"(notes|submissions|results|items|data|papers|works|records|articles)"\s*:\s*\[\s*\{'
)
_DOI_PATHS = ("DOI", "doi", "externalIds.DOI")
_ID_PATHS = ("paperId", "id")

# CSL, which Crossref follows, Semantic Scholar, and scripts' dumps. None of their keys clash.
PAPERS = replace(
    PLAIN,
    name="a list of papers",
    ids=("openalex_id", "id", "eid", "url"),
    pmid=(*PLAIN.pmid, "externalIds.PubMed"),
    key=("id", "paperId", "key"),
    doi=("doi", "externalIds.DOI"),
    title=(*PLAIN.title, "display_name"),
    keywords=(*PLAIN.keywords, "keyword"),
    subjects=("subject", "subjects", "fieldsOfStudy", "categories"),
    venue=("container-title", "journal.name", *PLAIN.venue),
    year=("issued.date-parts", "published.date-parts", "issued.raw", *PLAIN.year),
    page=("page", "pages"),
    references=("reference", "referenced_works", "references"),
    citations=("is-referenced-by-count", *PLAIN.citations),
)


class JsonLayout(NamedTuple):
    """Where a JSON export has its records.

    Attributes:
        list_key: The dotted path of the list of records, in each page of an API's answer.
        found: The size of the whole search, if the file is a page of it.
    """

    dialect: Dialect
    list_key: str
    found: int

    def rows(self, export: Export, also: str | None) -> Iterator[Row | Damage]:
        """`also` is a further path to read, such as primary_topic.field.display_name."""
        names = {name for headers in self.dialect.fields.values() for name in headers}
        paths = {name.lower(): name.split(".") for name in names if "authorships." not in name}
        if also:
            paths[also] = also.split(".")
        for where, work in json_records(export.path, export.encoding, self.list_key):
            if isinstance(work, InputError):
                yield Damage(where, "it is not valid JSON")
            elif not isinstance(work, dict):
                yield Damage(where, "it is not a JSON object")
            else:
                yield _row(where, work, paths)


def find_json_layout(export: Export, format: str | None) -> JsonLayout | None:
    """The layout that the start of a file shows, if it is JSON with papers."""
    if format not in (None, "openalex") or not starts_as_json(export.path, export.encoding):
        return None
    start = export.start(START)
    authors = _AUTHORS.search(start)
    is_openalex = format or '"authorships"' in start or (not authors and "openalex.org/W" in start)
    if not (is_openalex or (authors and _TITLE.search(start))):
        return None
    records = _LIST.search(start, 0, authors.start() if authors else START)
    key = records[1] if records else "results"
    if records and '"message"' in start[: records.start()]:  # Crossref
        key = f"message.{key}"
    found = _FOUND.search(start)
    return JsonLayout(OPENALEX if is_openalex else PAPERS, key, int(found[1]) if found else 0)


def _row(where: str, work: dict[str, Any], paths: dict[str, list[str]]) -> Row:
    if isinstance(work.get("message"), dict):  # Crossref's answer about one DOI
        work = work["message"]
    work = {key.lower(): value for key, value in work.items()}
    found = {key: [value] for key, value in work.items() if isinstance(value, str | int)}
    for name, (first, *rest) in paths.items():
        if first.lower() in work:
            found[name] = _values(work[first.lower()], rest)
    cells = {name: "\n".join(map(_text, values)) for name, values in found.items()}
    if abstract := abstract_from_index(work.get("abstract_inverted_index")):
        cells["abstract"] = abstract

    # A reference may have both, where the papers were asked for without their DOIs.
    has_dois = "doi" in work or "externalids" in work
    id_paths = (*_DOI_PATHS, *_ID_PATHS) if has_dois else (*_ID_PATHS, *_DOI_PATHS)
    for key in ("reference", "references"):
        if cited := _objects(work.get(key)):
            cells[key] = "\n".join(_reference(entry, id_paths) for entry in cited)
    subtitles = _values(work.get("subtitle"), [])
    if subtitles and cells.get("title"):
        cells.pop("subtitle", None)
        cells["title"] = _with_subtitle(cells["title"], _text(subtitles[0]))
    authors = work.get("authorships") or work.get("authors") or work.get("author")
    if isinstance(authors, list) and all(isinstance(entry, dict) for entry in authors):
        return Row(where, cells, _authors(authors), bool(work.get("is_authors_truncated")))
    return Row(where, cells)


def _with_subtitle(title: str, subtitle: str) -> str:
    return title if subtitle.casefold() in title.casefold() else f"{title.rstrip(': ')}: {subtitle}"


def _authors(entries: list[dict[str, Any]]) -> list[AuthorEntry]:
    # Crossref gives a person a `family` name, and a group only a `name`.
    is_crossref = any("family" in entry or "sequence" in entry for entry in entries)
    authors = []
    for entry in entries:
        is_group = is_crossref and "name" in entry and "family" not in entry
        authors.append(author_entry(entry)._replace(is_group=is_group))
    return authors


def _reference(entry: dict[str, Any], id_paths: tuple[str, ...]) -> str:
    """The surest thing that it says of the paper: an id, or else its author, title and year."""

    def first(*paths: str) -> str:
        values = (value for path in paths for value in _values(entry, path.split(".")))
        return _text(next(values, ""))

    facts = first("author", "authors.name"), first("article-title", "title"), first("year")
    written = first("unstructured") or ", ".join(filter(None, facts))
    return first(*id_paths) or re.sub("[;|]", ",", written)


def submissions_in_json(export: Export) -> list[dict[str, Any]]:
    """The records of a conference system or a script. A database's export gives none."""
    if export.path.suffix.lower() in (".xlsx", ".xls", ".parquet"):
        return []
    start = export.start(START)
    is_json = start.lstrip().startswith(("{", "["))
    if not is_json or not _TITLE.search(start) or _OF_A_DATABASE.search(start):
        return []
    key = _LIST_OF_SUBMISSIONS.search(start)
    records = []
    for where, record in json_records(export.path, export.encoding, key[1] if key else ""):
        if not isinstance(record, dict):
            raise InputError(f"{export.name}, {where}: it is not a valid JSON object")
        records.append(record)
    return records


def author_entry(entry: dict[str, Any]) -> AuthorEntry:
    """An author, from an object as any of the databases and conference systems writes one."""

    def every(*paths: str) -> list[str]:
        """The values at the first of the paths that has any."""
        found = (_values(entry, path.split(".")) for path in paths)
        return [_text(value) for value in next(filter(None, found), [])]

    def first(*paths: str) -> str:
        return next(iter(every(*paths)), "")

    surnames = every("family", "last", "lastName", "family_name", "last_name")
    given_names = every("given", "first", "firstName", "given_name", "first_name")
    family = " ".join(every("non-dropping-particle") + surnames)
    given = " ".join(given_names + every("dropping-particle"))
    name = ", ".join(filter(None, [family, given, first("suffix")])) if family else ""

    written_id = first("author.id", "id")
    author_id = openalex_author(written_id)
    if author_id or not written_id:  # OpenAlex gives its stand-in for nobody a name, too
        name = name or first("author.display_name")
    name = name or first("raw_author_name", "name", "display_name", "literal")
    if not author_id and first("authorId"):
        author_id = f"s2:{first('authorId')}"

    affiliations = every("raw_affiliation_strings", "raw_affiliation_string", "affiliation.name")
    institutions = [
        f"{each['display_name']} [{each.get('id') or ''}]".removesuffix(" []")
        for each in _objects(entry.get("institutions"))
        if each.get("display_name")
    ]
    return AuthorEntry(
        name,
        author_id,
        orcid=first("author.orcid", "ORCID", "orcid"),
        affiliations=affiliations or every("affiliations", "affiliation"),
        institutions=institutions,
        countries=every("countries", "institutions.country_code"),
    )


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _values(value: Any, path: list[str]) -> list[Any]:
    """The plain values at a path, through any lists on the way."""
    if isinstance(value, list):
        return [found for item in value for found in _values(item, path)]
    if isinstance(value, dict):
        return _values(value.get(path[0]), path[1:]) if path else []
    return [] if value in (None, "") or path else [value]


def _text(value: Any) -> str:
    return " ".join(valid_unicode(str(value)).split())
