"""What the tagged formats call the fields of a record. Web of Science's are as in its tables."""

from dataclasses import replace

from softdhn.bibliography.dialects import Dialect

MEDLINE = Dialect(
    "PubMed",
    authors=(),  # each has an entry, with an address and an ORCID
    doi=("DOI", "AID", "LID"),
    title=("TI", "BTI"),
    abstract=("AB",),
    keywords=("OT", "MH"),
    subjects=("MH",),
    venue=("JT", "TA"),
    year=("DP",),
    volume=("VI",),
    page=("PG",),
)
RIS = Dialect(
    "RIS",
    authors=("AU", "A1"),
    ids=("AN", "UR", "C2"),
    key=("ID",),
    doi=("DO", "DI", "M3", "L3", "UR"),
    title=("TI", "T1", "CT"),
    abstract=("AB", "N2"),
    keywords=("KW",),
    venue=("T2", "JF", "JO", "C3", "BT", "JA", "J2"),
    year=("PY", "Y1", "DA"),
    volume=("VL",),
    page=("SP", "C7"),
    references=("References", "CR"),
    citations=("Cited by",),
    addresses=("AD",),
)
ENDNOTE = Dialect(
    "EndNote",
    authors=("%A",),
    ids=("%M", "%U"),
    doi=("%R", "%U"),
    title=("%T",),
    abstract=("%X",),
    keywords=("%K",),
    venue=("%J", "%B"),
    year=("%D", "%8"),
    volume=("%V",),
    page=("%P",),
    addresses=("%+",),
)

REFWORKS = replace(RIS, name="RefWorks", keywords=("K1",), year=("YR", "FD"), volume=("VO",))

COCHRANE = replace(
    RIS, name="Cochrane", pmid=("PM",), doi=("DOI",), keywords=("KY",), venue=("SO",), year=("YR",)
)

NOTEEXPRESS = Dialect(
    "NoteExpress",
    authors=("{Author}",),
    doi=("{DOI}",),
    title=("{Title}",),
    abstract=("{Abstract}",),
    keywords=("{Keywords}",),
    venue=("{Journal}", "{Secondary Title}", "{Tertiary Title}"),
    year=("{Year}", "{Date}"),
    volume=("{Volume}",),
    page=("{Pages}",),
    addresses=("{Author Address}",),
)

BIBTEX = Dialect(
    "BibTeX",
    authors=("author",),
    ids=("unique-id", "url", "note"),
    pmid=("pmid", "pubmed_id"),
    key=("citation key",),
    doi=("doi", "url"),
    keywords=("author_keywords", "keywords", "keyword", "keywords-plus"),
    subjects=("web-of-science-categories", "research-areas", "primaryclass"),
    venue=("journal", "journaltitle", "booktitle"),
    year=("year", "date", "earlyaccessdate"),
    page=("pages", "art_number", "article-number"),
    references=("references", "cited-references"),
    citations=("times-cited",),
    named_ids=("orcid-numbers", "researcherid-numbers"),
    addresses=("affiliation", "affiliations"),
)
