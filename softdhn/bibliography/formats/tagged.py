"""RIS, MEDLINE and their like: a tag on each line. A new one is one more in `TAGGED`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from softdhn.bibliography.formats.dialects import CNKI, WEB_OF_SCIENCE, Dialect
from softdhn.bibliography.formats.exports import Export
from softdhn.bibliography.records import AuthorEntry, Damage, Row

# A web page or a word processor leaves no-break spaces and long dashes.
_PASTED_TAG = re.compile(r"^([A-Z][A-Z0-9][A-Z \xa0]{2})[-–][ \xa0]")
_LOOSE_RIS_TAG = re.compile(r"^\s*([A-Z][A-Z0-9])[ \t\xa0]{1,3}-(?:\s+|$)")
_END = re.compile(r"\s*ER\s*-?\s*")
_RIS_END = re.compile(r"ER  -\s*")
_AUTHOR_OR_TITLE = re.compile(r"(?:AU|A1|TI|T1) ")
_REFERENCES_NOTE = re.compile(r"(?:^|\n|; )References:(.*)", re.DOTALL)  # Scopus's last note
_MESH_QUALIFIERS = re.compile(r"/.*|\*")


@dataclass(frozen=True)
class TaggedFormat:
    """A format in which each field starts a line with its tag.

    Attributes:
        tag: Matches the start of such a line, with the tag as its group.
        start_tag: The tag that a record starts with.
        start: Matches a record's first line.
        has_end: Whether a record ends with the line "ER". Otherwise it runs to the next one.
        line_lists: The tags whose every line is an entry. The lines of others are only wrapped.
    """

    dialect: Dialect
    tag: re.Pattern[str]
    start_tag: str
    start: re.Pattern[str]
    has_end: bool = False
    line_lists: tuple[str, ...] = ()
    form: str = "tagged text"

    @property
    def is_ris(self) -> bool:
        """Whether it is RIS, whose first line some programs put late or leave out."""
        return self.start_tag == "TY"

    def is_shown_by(self, line: str) -> bool:
        """Whether a file with this line is of this format."""
        return bool(self.start.match(line) or (self.is_ris and _RIS_END.fullmatch(line)))

    def rows(self, export: Export) -> Iterator[Row | Damage]:
        complete = set()
        unended = []
        for number, lines, is_ended in self._records(export):
            if not (self.is_ris or self.start.match(lines[0])):
                yield Damage(f"line {number}", f"the record has no {self.start_tag} line")
            elif is_ended or not self.has_end:
                complete.add(hash(tuple(lines)))
                yield self._row(number, lines)
            else:
                unended.append((number, hash(tuple(lines))))
        for number, lines_hash in unended:
            if lines_hash not in complete:  # OpenAlex repeats records, with no end to the copies
                yield Damage(f"line {number}", "the record has no ER line to end it")

    def _records(self, export: Export) -> Iterator[tuple[int, list[str], bool]]:
        """Each record's line number, its lines, and whether it has its end."""
        record: list[str] = []
        first = 0
        opens_record = self.tag if self.is_ris else _AUTHOR_OR_TITLE  # where its start is missing
        for number, line in export.lines():
            line = _PASTED_TAG.sub(lambda tag: tag[1].replace("\xa0", " ") + "- ", line)
            if self.start.match(line):
                if record and self.is_ris and not self.start.match(record[0]):
                    record.insert(0, line)
                    continue
                if record:
                    yield first, record, False
                record = [line]
                first = number
            elif self.has_end and _END.fullmatch(line):
                if record:
                    yield first, record, True
                record = []
            elif record:
                if line.strip():
                    record.append(line)
            elif opens_record.match(line):
                record = [line]
                first = number
        if record:
            yield first, record, False

    def _row(self, number: int, lines: list[str]) -> Row:
        fields = self._fields(lines)
        entries = defaultdict(list)
        for tag, content in fields:
            entries[tag.lower()].append(content)
        cells = {tag: "\n".join(contents) for tag, contents in entries.items()}
        if references := _REFERENCES_NOTE.search(cells.get("n1", "")):
            cells["references"] = references[1]
        if "mh" in cells:
            cells["mh"] = _MESH_QUALIFIERS.sub("", cells["mh"])
        authors = _medline_authors(fields) if self.dialect is MEDLINE else None
        return Row(f"line {number}", cells, authors)

    def _fields(self, lines: list[str]) -> list[tuple[str, str]]:
        """The tag and the content of each field of a record, with its lines joined."""
        if self.is_ris and not self.tag.match(lines[0]):  # its tags are spaced in another way
            lines = [_LOOSE_RIS_TAG.sub(r"\1  - ", line, count=1) for line in lines]
        fields: list[tuple[str, list[str]]] = []
        for line in lines:
            if found := self.tag.match(line):
                fields.append((found[1], [line[found.end() :].strip()]))
            elif fields:
                fields[-1][1].append(line.strip())
        return [
            (tag, ("\n" if tag in self.line_lists else " ").join(parts).strip())
            for tag, parts in fields
        ]


def _medline_authors(fields: Iterable[tuple[str, str]]) -> list[AuthorEntry]:
    """The authors of a record. A short name, an ORCID and addresses follow each full name."""
    authors: list[AuthorEntry] = []
    previous = ""
    for tag, content in fields:
        if tag in ("FAU", "CN") or (tag == "AU" and previous != "FAU"):
            authors.append(AuthorEntry(content, is_group=tag == "CN"))
        elif tag in ("FIR", "FED"):  # investigators and editors, with addresses of their own
            authors.append(AuthorEntry(""))
        elif authors and tag == "AD":
            authors[-1] = authors[-1]._replace(affiliations=[*authors[-1].affiliations, content])
        elif authors and tag == "AUID":
            authors[-1] = authors[-1]._replace(orcid=content)
        previous = tag
    return [author for author in authors if author.name]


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


# By the name that --format takes. Web of Science and CNKI have the tags of their tables.
TAGGED = {
    "ris": TaggedFormat(
        RIS,
        tag=re.compile(r"([A-Z][A-Z0-9])  -"),
        start_tag="TY",
        start=re.compile(r"\s*TY\s{1,3}-"),
        has_end=True,
        line_lists=("N1", "KW", "CR"),
        form="",
    ),
    "wos": TaggedFormat(
        WEB_OF_SCIENCE,
        tag=re.compile(r"([A-Z][A-Z0-9])(?: |$)"),
        start_tag="PT",
        start=re.compile(r"PT \w[\w ]*$"),
        has_end=True,
        line_lists=("AU", "AF", "CA", "CR", "C1"),
    ),
    "pubmed": TaggedFormat(
        MEDLINE,
        tag=re.compile(r"([A-Z]{2,4}) {0,2}-"),
        start_tag="PMID",
        start=re.compile(r"PMID ?- ?\d"),
        form="MEDLINE",
    ),
    "endnote": TaggedFormat(
        ENDNOTE,
        tag=re.compile(r"(%\S)\s"),
        start_tag="%0",
        start=re.compile(r"%0\s\w"),
        line_lists=("%K", "%+"),
    ),
    "refworks": TaggedFormat(
        REFWORKS,
        tag=re.compile(r"([A-Z][A-Z\d])\s"),
        start_tag="RT",
        start=re.compile(r"RT\s[A-Z]"),
    ),
    "noteexpress": TaggedFormat(
        NOTEEXPRESS,
        tag=re.compile(r"(\{[\w /]+\}):"),
        start_tag="{Reference Type}",
        start=re.compile(r"\{Reference Type\}:"),
    ),
    "cnki": TaggedFormat(
        CNKI,
        tag=re.compile(r"([A-Za-z]+-\w+):"),
        start_tag="SrcDatabase-来源库",
        start=re.compile("SrcDatabase-来源库:"),
    ),
    "cochrane": TaggedFormat(
        COCHRANE,
        tag=re.compile(r"([A-Z]{2,3}):\s"),
        start_tag="ID",
        start=re.compile(r"ID:\sC[DN]"),
    ),
}
