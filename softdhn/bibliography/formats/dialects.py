"""What each database calls the columns of its tables. A new format is one more in `TABLES`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from softdhn.data.tables.cells import column_key

Headers = tuple[str, ...]


@dataclass(frozen=True)
class Dialect:
    """What one database calls the fields of a record.

    Each field lists the columns or tags that may hold it. The first that is filled counts.
    """

    name: str
    authors: Headers
    # A header with authors and one of these is of this dialect. "A + B" asks for both.
    marks: Headers = ()
    author_ids: Headers = ()
    group_authors: Headers = ()
    # How the names in a cell are separated; see `read_author_cell`.
    author_style: Literal["plain", "mixed", "glued", "scopus", "pubmed"] = "plain"
    ids: Headers = ()  # all are searched for the ids of any database
    pmid: Headers = ("PMID", "PubMed ID")
    key: Headers = ()  # an id that holds only within one file
    doi: Headers = ("DOI",)
    title: Headers = ("Title",)
    abstract: Headers = ("Abstract",)
    keywords: Headers = ()  # all are text for a model
    subjects: Headers = ()
    venue: Headers = ()
    year: Headers = ("Year", "Publication Year")
    volume: Headers = ("Volume",)
    page: Headers = ()
    references: Headers = ()
    citations: Headers = ()
    named_ids: Headers = ()  # all are lists of "Orlo, T./0000-0002-1825-0097"
    orcids: Headers = ()  # one for each author
    addresses: Headers = ()  # the paper's. Each may begin with its authors' names.
    author_addresses: Headers = ()  # an entry for each author
    author_institutions: Headers = ()  # the same, as the database unified them
    institutions: Headers = ()  # the paper's, unified
    institution_ids: Headers = ()
    countries: Headers = ()
    separator: str = ";"  # of lists
    quoted: bool = True  # if not, a quotation mark in a tab-separated file is text
    overflow: str = ""  # a row's surplus cells follow the last column whose name starts so

    @property
    def fields(self) -> dict[str, Headers]:
        """The headers of each field, by its name."""
        return {field: names for field, names in vars(self).items() if type(names) is tuple}

    @property
    def is_guessed(self) -> bool:
        """Whether its columns are only the usual ones, so that a file may have others."""
        return self.author_style in ("mixed", "glued")


SCOPUS = Dialect(
    "Scopus",
    authors=("Author full names", "Authors"),
    marks=("EID", "Author(s) ID", "Author Ids", "Author full names", "Page start", "Source title"),
    author_ids=("Author(s) ID", "Author Ids"),
    author_style="scopus",
    ids=("EID", "Link"),
    keywords=("Author Keywords", "Index Keywords"),
    venue=("Source title", "Abbreviated Source Title"),
    page=("Page start", "Art. No."),
    references=("References",),
    citations=("Cited by",),
    addresses=("Affiliations",),
    author_addresses=("Authors with affiliations",),
    overflow="funding",
)
# Text files have the two-letter tags, and workbooks the words.
WEB_OF_SCIENCE = Dialect(
    "Web of Science",
    authors=("AF", "AU", "Author Full Names", "Authors"),
    marks=(
        *("UT", "PT", "AU", "UT (Unique WOS ID)", "UT (Unique ID)"),
        *("Article Title + Source Title", "Article Title + Author Full Names"),
    ),
    group_authors=("CA", "Group Authors"),
    ids=("UT", "UT (Unique WOS ID)", "UT (Unique ID)"),
    pmid=("PM", "Pubmed Id"),
    doi=("DI", "DOI"),
    title=("TI", "Article Title", "Document Title"),
    abstract=("AB", "Abstract"),
    keywords=("DE", "Author Keywords", "ID", "Keywords Plus"),
    subjects=("WC", "WoS Categories", "SC", "Research Areas"),
    venue=("SO", "Source Title", "Publication Name"),
    year=("PY", "Publication Year", "EA", "Early Access Date"),
    volume=("VL", "Volume"),
    page=("BP", "Start Page", "AR", "Article Number"),
    references=("CR", "Cited References"),
    citations=("TC", "Times Cited, WoS Core", "Z9", "Times Cited, All Databases"),
    named_ids=("OI", "ORCIDs", "RI", "Researcher Ids"),
    addresses=("C1", "Addresses", "RP", "Reprint Addresses"),
    institutions=("C3", "Affiliations"),
    quoted=False,
)
# The API's dotted names, those of 2023 with underscores, and the website's plain words.
OPENALEX = Dialect(
    "OpenAlex",
    authors=("authorships.author.display_name", "author_names", "Author"),
    marks=(
        *("authorships.author.display_name", "author_names + author_ids", "Work ID", "Author IDs"),
        "Citation count + Open access",
    ),
    author_ids=("authorships.author.id", "author_ids", "Author IDs"),
    ids=("id", "Work ID", "ids.pmid", "PubMed"),
    title=("title", "display_name"),
    keywords=("keywords.display_name", "keywords_keyword", "Keyword"),
    subjects=(
        *("primary_topic.display_name", "primary_topic_display_name", "Topic"),
        *("topics.display_name", "concepts.display_name"),
    ),
    venue=(
        *("primary_location.source.display_name", "primary_location_display_name", "Source"),
        *("host_venue.display_name", "host_venue_display_name"),
    ),
    year=("publication_year", "Year", "publication_date", "Date"),
    volume=("biblio.volume", "biblio_volume", "Volume"),
    page=("biblio.first_page", "biblio_first_page", "First page"),
    references=("referenced_works", "Cites"),
    citations=("cited_by_count", "Citation count"),
    orcids=("authorships.author.orcid", "author_orcids", "ORCID"),
    author_addresses=("authorships.raw_affiliation_strings", "authorships.raw_affiliation_string"),
    institutions=(
        *("authorships.institutions.display_name", "author_institution_names", "Institution"),
    ),
    countries=("authorships.institutions.country_code", "authorships.countries", "Country"),
    separator="|",
)
PUBMED = Dialect(
    "PubMed",
    authors=("Authors",),
    marks=("Journal/Book", "NIHMS ID"),
    author_style="pubmed",
    venue=("Journal/Book",),
)
DIMENSIONS = Dialect(
    "Dimensions",
    authors=("Authors",),
    marks=("Publication ID", "Dimensions URL"),
    ids=("Publication ID", "Dimensions URL"),
    keywords=("MeSH terms",),
    subjects=("Fields of Research (ANZSRC 2020)", "FOR (ANZSRC) Categories"),
    venue=("Source title", "Source title/Anthology title", "Anthology title"),
    year=("PubYear", "Publication date"),
    page=("Pagination",),
    references=("Cited references",),
    citations=("Times cited",),
    author_addresses=("Authors (Raw Affiliation)", "Authors Affiliations"),
    author_institutions=("Authors Affiliations",),
    institutions=(
        "Research Organizations - standardized",
        "Authors Affiliations - Name of Research organization",
    ),
    institution_ids=("GRID IDs",),
    countries=(
        *("Country of standardized research organization", "Country of Research organization"),
        "Authors Affiliations - Country of Research organization",
    ),
)
LENS = Dialect(
    "Lens",
    authors=("Author/s",),
    marks=("Lens ID", "Author/s"),
    ids=("Lens ID",),
    keywords=("Keywords", "MeSH Terms"),
    subjects=("Fields of Study",),
    venue=("Source Title",),
    page=("Start Page",),
    references=("References",),
    citations=("Citing Works Count",),
)
IEEE = Dialect(
    "IEEE Xplore",
    authors=("Authors",),
    marks=("IEEE Terms", "Date Added To Xplore", "Document Identifier", "Document Title"),
    ids=("PDF Link",),
    title=("Document Title",),
    keywords=("Author Keywords", "IEEE Terms"),
    subjects=("IEEE Terms",),
    venue=("Publication Title",),
    year=("Publication Year", "Publication_Year", "Year"),
    page=("Start Page",),
    citations=("Article Citation Count",),
    author_addresses=("Author Affiliations",),
)
ZOTERO = Dialect(
    "Zotero",
    authors=("Author",),
    marks=("Item Type", "Abstract Note", "Manual Tags"),
    ids=("Extra", "Url"),
    key=("Key",),
    abstract=("Abstract Note",),
    keywords=("Manual Tags", "Automatic Tags"),
    venue=("Publication Title", "Conference Name"),
    page=("Pages",),
)
# Its own text has these names as tags.
CNKI = Dialect(
    "CNKI",
    authors=("Author-作者",),
    marks=("Title-题名",),
    doi=("DOI-DOI", "DOI"),
    title=("Title-题名",),
    abstract=("Summary-摘要",),
    keywords=("Keyword-关键词",),
    venue=("Source-文献来源",),
    year=("Year-年", "PubTime-发表时间"),
    volume=("Volume-卷",),
    page=("PageCount-页码",),
    addresses=("Organ-单位",),
)
PYBLIOMETRICS = replace(
    SCOPUS,
    authors=("author_names", "creator"),
    marks=("eid + coverDate", "eid + author_names"),
    author_ids=("author_ids",),
    pmid=("pubmed_id",),
    abstract=("description",),
    keywords=("authkeywords",),
    venue=("publicationName",),
    year=("coverDate",),
    page=("pageRange", "article_number"),
    citations=("citedby_count",),
    institutions=("affilname",),
    institution_ids=("afid",),
    countries=("affiliation_country",),
)


def _usual(names: str) -> Headers:
    """The names in a list, each also with underscores and in one word, as a script has it."""
    spelled = (each.replace(" ", gap) for each in names.split("; ") for gap in (" ", "_", ""))
    return tuple(dict.fromkeys(spelled))


_TITLES = _usual("Title; Article Title; Title Primary; Primary Title")

# As Covidence, Rayyan, EBSCO, Cochrane, Embase, ProQuest, RefWorks, JabRef, Publish or Perish and
# people's own tables name their columns.
PLAIN = Dialect(
    "a table of papers",
    authors=_usual("Authors; Author; Author Names; Author(s); Authors, Primary; Contributors"),
    marks=(*_TITLES, "DOI"),
    author_style="mixed",
    pmid=_usual("PMID; PubMed ID; Medline PMID"),
    key=_usual("ID; Key; Identifier; CENTRAL ID; Covidence #; Ref ID"),
    doi=_usual("DOI; Item DOI; Digital Object Identifier"),
    title=(*_TITLES, *_usual("Item Title; Paper Title; Document Title")),
    abstract=_usual("Abstract; Abstract Note; Notes Abstract"),
    keywords=_usual("Keywords; Author Keywords; Index Keywords; Identifier Keywords"),
    subjects=_usual("Subjects; Subject Terms"),
    venue=_usual(
        "Journal; Venue; Publication; Source; Journal Title; Journal Name; Periodical Full; "
        "Publication Title; Source Title; Secondary Title; Pub Title; Booktitle"
    ),
    year=_usual(
        "Year; Publication Year; Published Year; Pub Year; Publication Date; Pub Date; Published; "
        "Cover Date; Date"
    ),
    volume=_usual("Volume; Journal Volume"),
    page=_usual("Pages; Start Page; First Page; Page Start"),
    references=("References",),
    citations=_usual("Cites; Citation Count; Cited By Count; Cited By; Times Cited"),
    addresses=_usual(
        "Affiliations; Affiliation; Author Affiliations; Author Address; Author Addresses"
    ),
)

SPRINGER = replace(PLAIN, name="Springer", marks=("Item Title",), author_style="glued")

# By the name that --format takes, in the order in which a header is tried.
TABLES = {
    "pybliometrics": PYBLIOMETRICS,
    "springer": SPRINGER,
    "wos": WEB_OF_SCIENCE,
    "openalex": OPENALEX,
    "pubmed": PUBMED,
    "dimensions": DIMENSIONS,
    "lens": LENS,
    "ieee": IEEE,
    "zotero": ZOTERO,
    "cnki": CNKI,
    "scopus": SCOPUS,
    "plain": PLAIN,
}


# Patterns for what a table in another language calls its titles and its abstracts.
TITLE_IN_OTHER_LANGUAGES = "titel|titre|t[ií]tulo|titolo|название|题名|篇名|标题"
ABSTRACT_IN_OTHER_LANGUAGES = "zusammenfassung|kurzfassung|résumé|resumen|resumo|аннотация|摘要"


def dialect_of(header: Iterable[str], format: str | None = None) -> Dialect | None:
    """The first dialect whose authors and one of whose marks are in a header.

    A stated `format` needs no mark.
    """
    columns = set(map(column_key, header))
    for name, dialect in TABLES.items():
        is_meant = name == format if format else _has(columns, dialect.marks)
        if is_meant and _has(columns, dialect.authors):
            return dialect
    return None


def dialect_but_for_authors(header: Iterable[str]) -> Dialect | None:
    """The first dialect whose titles and one of whose marks are in a header."""
    columns = set(map(column_key, header))
    fitting = (each for each in TABLES.values() if _has(columns, each.marks))
    return next((each for each in fitting if _has(columns, each.title)), None)


def _has(columns: set[str], names: Headers) -> bool:
    return any(columns.issuperset(map(column_key, name.split(" + "))) for name in names)
