"""EndNote's and PubMed's XML, a record at a time. A dialect's fields are ElementTree's paths."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from softdhn.bibliography.formats.dialects import Dialect
from softdhn.bibliography.formats.exports import Export
from softdhn.bibliography.records import AuthorEntry, Damage, Row
from softdhn.data.tables.json_files import DEEPEST
from softdhn.utils.errors import InputError
from softdhn.utils.files import open_text

START = 2**16  # characters that tell the kind of file

PUBMED_XML = Dialect(
    "PubMed",
    authors=(),
    marks=("PubmedArticle", "PubmedBookArticle"),
    pmid=("*/PMID",),
    doi=("*/ArticleIdList/ArticleId[@IdType='doi']", ".//ELocationID[@EIdType='doi']"),
    title=(".//ArticleTitle", ".//BookTitle", ".//VernacularTitle"),
    abstract=(".//Abstract/AbstractText",),
    keywords=(".//Keyword", ".//DescriptorName"),
    subjects=(".//DescriptorName",),
    venue=(".//Journal/Title", ".//Journal/ISOAbbreviation"),
    year=(".//PubDate/Year", ".//PubDate/MedlineDate", ".//ArticleDate/Year"),
    volume=(".//JournalIssue/Volume",),
    page=(".//MedlinePgn", ".//StartPage"),
    references=(".//Reference",),
)

ENDNOTE_XML = Dialect(
    "EndNote",
    authors=("contributors/authors/author",),
    marks=("record",),
    ids=("accession-num", "urls/related-urls/url"),
    pmid=(),
    key=("rec-number",),
    doi=("electronic-resource-num", "urls/related-urls/url"),
    title=("titles/title",),
    abstract=("abstract",),
    keywords=("keywords/keyword",),
    venue=("titles/secondary-title", "periodical/full-title"),
    year=("dates/year", "dates/pub-dates/date"),
    page=("pages",),
    volume=("volume",),
    addresses=("auth-address",),
)

_ROOTS = {"PubmedArticle": PUBMED_XML, "PubmedBookArticle": PUBMED_XML, "records": ENDNOTE_XML}
_ROOT = re.compile(rf"<({'|'.join(_ROOTS)})(?:Set)?[\s>]")


def xml_dialect(export: Export) -> Dialect | None:
    """The dialect that the start of the file shows, if it is one of these."""
    start = export.start(START).lstrip()
    root = start.startswith("<") and _ROOT.search(start)
    return _ROOTS[root[1]] if root else None


def xml_rows(export: Export, dialect: Dialect) -> Iterator[Row | Damage]:
    """The records of the file, each of which is forgotten once it is read."""
    paths = {path for names in dialect.fields.values() for path in names}
    count = 0
    open_elements: list[Element] = []
    with open_text(export.path, export.encoding) as text:
        try:
            for event, element in iterparse(text, ("start", "end")):
                if event == "start":
                    open_elements.append(element)
                    if len(open_elements) > DEEPEST:
                        raise InputError(f"{export.path} is nested more than {DEEPEST} levels deep")
                elif open_elements.pop().tag in dialect.marks:
                    count += 1
                    yield _row(f"record {count}", element, paths)
                    element.clear()
        except DefusedXmlException as error:
            raise InputError(f"{export.path} defines XML entities, which are not read") from error
        except ParseError as error:
            yield Damage(f"record {count + 1} and on", f"it is not valid XML ({error})")


def _row(where: str, record: Element, paths: set[str]) -> Row:
    cells = {path.casefold(): "\n".join(_texts(record, path)) for path in paths}
    if references := record.findall(".//Reference"):
        cells[".//reference"] = "\n".join(map(_reference, references))
    lists = [each for each in record.iter("AuthorList") if each.get("Type") != "editors"]
    if not lists:
        return Row(where, cells)
    authors = [_author(each) for each in lists[0].iter("Author") if each.get("ValidYN") != "N"]
    return Row(where, cells, authors, is_cut=lists[0].get("CompleteYN") == "N")


def _author(author: Element) -> AuthorEntry:
    given = _texts(author, "ForeName") or _texts(author, "Initials")
    return AuthorEntry(
        ", ".join(_texts(author, "LastName") + given + _texts(author, "Suffix")),
        orcid=" ".join(_texts(author, "Identifier[@Source='ORCID']")),
        affiliations=_texts(author, ".//Affiliation"),
        is_group=author.find("CollectiveName") is not None,
    )


def _reference(reference: Element) -> str:
    ids = [f"PMID:{each}" for each in _texts(reference, ".//ArticleId[@IdType='pubmed']")]
    ids = ids or _texts(reference, ".//ArticleId[@IdType='doi']") or _texts(reference, "Citation")
    return " ".join(ids).replace(";", ",")


def _texts(parent: Element, path: str) -> list[str]:
    """The text of each element at a path, with that of the elements inside, such as italics."""
    # EndNote ends a line with a carriage return.
    texts = ("".join(each.itertext()).replace("\r", "; ") for each in parent.iterfind(path))
    return [" ".join(text.split()) for text in texts if text.strip()]
