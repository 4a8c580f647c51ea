"""RIS, MEDLINE and their like: a tag on each line, parsed by rispy."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import rispy

from softdhn.bibliography.formats.dialects import (
    CNKI,
    COCHRANE,
    ENDNOTE,
    MEDLINE,
    NOTEEXPRESS,
    REFWORKS,
    RIS,
    WEB_OF_SCIENCE,
    Dialect,
)
from softdhn.bibliography.formats.exports import Export
from softdhn.bibliography.records import AuthorEntry, Damage, Row


def _parser_for(start: str, tag: str) -> type[rispy.RisParser]:
    """For a format that is RIS but for the shape of its tags. `tag` matches one, as its group."""

    class Parser(rispy.RisParser):
        START_TAG = start

        def parse_line(self, line: str) -> tuple[str, str]:
            found = _TAGS[Parser].match(line)
            return (found[1], line[found.end() :].strip()) if found else ("ER", "")

    _TAGS[Parser] = re.compile(tag)
    return Parser


@dataclass(frozen=True)
class TaggedFormat:
    """A record runs from the line `start` to the line "ER", or to the next if it has no `end`."""

    dialect: Dialect
    form: str
    parser: type[rispy.RisParser]
    start: re.Pattern[str]
    has_end: bool = True
    line_lists: tuple[str, ...] = ()  # tags whose every line is an entry; others' lines are wrapped

    def is_shown_by(self, line: str) -> bool:
        return bool(self.start.match(line) or (self._is_ris and _RIS_END.fullmatch(line)))

    def rows(self, export: Export) -> Iterator[Row | Damage]:
        """rispy would pass over a damaged record in silence, so it gets one record at a time."""
        whole, unended = set(), []
        for first, lines, is_ended in self._records(export):
            if not (self._is_ris or self.start.match(lines[0])):
                yield Damage(f"line {first}", f"the record has no {self.parser.START_TAG} line")
            elif is_ended or not self.has_end:
                whole.add(hash(tuple(lines)))
                yield self._row(first, lines)
            else:
                unended.append((first, hash(tuple(lines))))
        for first, lines_hash in unended:
            if lines_hash not in whole:  # OpenAlex repeats records, with no end to the copies
                yield Damage(f"line {first}", "the record has no ER line to end it")

    @property
    def _is_ris(self) -> bool:
        """Some programs put its TY line late, or leave it out."""
        return self.parser is rispy.RisParser

    def _records(self, export: Export) -> Iterator[tuple[int, list[str], bool]]:
        """Each one's first line's number, its lines, and whether it has its end."""
        record: list[str] = []
        first, opening = 0, _TAGS[self.parser] if self._is_ris else _AUTHOR_OR_TITLE
        for number, line in export.lines():
            line = _PASTED_TAG.sub(lambda tag: tag[1].replace("\xa0", " ") + "- ", line)
            if self.start.match(line):
                if record and self._is_ris and not self.start.match(record[0]):
                    record.insert(0, line)
                    continue
                if record:
                    yield first, record, False
                record, first = [line], number
            elif self.has_end and _END.fullmatch(line):
                if record:
                    yield first, record, True
                record = []
            elif record:
                record += [line] if line.strip() else []
            elif opening.match(line):
                record, first = [line], number
        if record:
            yield first, record, False

    def _row(self, first: int, lines: list[str]) -> Row:
        lines = list(self._unwrapped(lines if self.start.match(lines[0]) else ["TY  - ", *lines]))
        (fields,) = self._parser.parse_lines(iter([*lines, "ER  - "]))
        cells = {tag.lower(): "\n".join(entries) for tag, entries in fields.get("UK", {}).items()}
        cells[self.parser.START_TAG.lower()] = fields[self.parser.START_TAG]
        if references := _REFERENCES_NOTE.search(cells.get("n1", "")):
            cells["references"] = references[1]
        if "mh" in cells:
            cells["mh"] = _MESH_QUALIFIERS.sub("", cells["mh"])
        if self.dialect is MEDLINE:
            return Row(
                f"line {first}", cells, _medline_authors(map(self._parser.parse_line, lines))
            )
        return Row(f"line {first}", cells)

    @cached_property
    def _parser(self) -> rispy.RisParser:
        """With no name for them, rispy lists the entries of all tags under "UK"."""
        start = self.parser.START_TAG
        return self.parser(mapping={start: start, "UK": "UK"}, list_tags=[])

    def _unwrapped(self, lines: list[str]) -> Iterator[str]:
        parts: list[str] = []
        is_loose = self._is_ris and not lines[0].startswith("TY  -")
        for line in lines:
            if is_loose:
                line = _LOOSE_RIS_TAG.sub(r"\1  - ", line, count=1)
            is_tagged = _TAGS[self.parser].match(line)
            if is_tagged and parts:
                yield self._joined(parts)
                parts = []
            parts.append(line.strip())
        yield self._joined(parts)

    def _joined(self, parts: list[str]) -> str:
        return ("\n" if parts[0][:2] in self.line_lists else " ").join(parts)


def _medline_authors(tags: Iterable[tuple[Any, str]]) -> list[AuthorEntry]:
    """An author's short name, ORCID and addresses follow their full name."""
    authors, last = list[AuthorEntry](), ""
    for tag, content in tags:
        if tag in ("FAU", "CN") or (tag == "AU" and last != "FAU"):
            authors.append(AuthorEntry(content, is_group=tag == "CN"))
        elif tag in ("FIR", "FED"):  # investigators and editors, with addresses of their own
            authors.append(AuthorEntry(""))
        elif authors and tag == "AD":
            authors[-1] = authors[-1]._replace(affiliations=[*authors[-1].affiliations, content])
        elif authors and tag == "AUID":
            authors[-1] = authors[-1]._replace(orcid=content)
        last = tag
    return [each for each in authors if each.name]


# A web page or a word processor leaves no-break spaces and long dashes.
_PASTED_TAG = re.compile(r"^([A-Z][A-Z0-9][A-Z \xa0]{2})[-–][ \xa0]")
_END = re.compile(r"\s*ER\s*-?\s*")
_RIS_END = re.compile(r"ER  -\s*")
_AUTHOR_OR_TITLE = re.compile(r"(?:AU|A1|TI|T1) ")
_LOOSE_RIS_TAG = re.compile(r"^\s*([A-Z][A-Z0-9])[ \t\xa0]{1,3}-(?:\s+|$)")
_TAGS = {
    rispy.RisParser: re.compile(r"[A-Z][A-Z0-9]  -"),
    rispy.WokParser: re.compile(r"[A-Z][A-Z0-9](?: |$)"),
}
_REFERENCES_NOTE = re.compile(r"(?:^|\n|; )References:(.*)", re.DOTALL)  # Scopus's last note
_MESH_QUALIFIERS = re.compile(r"/.*|\*")

# By the name that --format takes.
TAGGED = {
    "ris": TaggedFormat(
        RIS, "", rispy.RisParser, re.compile(r"\s*TY\s{1,3}-"), True, ("N1", "KW", "CR")
    ),
    "wos": TaggedFormat(
        WEB_OF_SCIENCE,
        "tagged text",
        rispy.WokParser,
        re.compile(r"PT \w[\w ]*$"),
        line_lists=("AU", "AF", "CA", "CR", "C1"),
    ),
    "pubmed": TaggedFormat(
        MEDLINE,
        "MEDLINE",
        _parser_for("PMID", "([A-Z]{2,4}) {0,2}-"),
        re.compile(r"PMID ?- ?\d"),
        False,
    ),
    "endnote": TaggedFormat(
        ENDNOTE,
        "tagged text",
        _parser_for("%0", r"(%\S)\s"),
        re.compile(r"%0\s\w"),
        False,
        ("%K", "%+"),
    ),
    "refworks": TaggedFormat(
        REFWORKS,
        "tagged text",
        _parser_for("RT", r"([A-Z][A-Z\d])\s"),
        re.compile(r"RT\s[A-Z]"),
        False,
    ),
    "noteexpress": TaggedFormat(
        NOTEEXPRESS,
        "tagged text",
        _parser_for("{Reference Type}", r"(\{[\w /]+\}):"),
        re.compile(r"\{Reference Type\}:"),
        False,
    ),
    "cnki": TaggedFormat(
        CNKI,
        "tagged text",
        _parser_for("SrcDatabase-来源库", r"([A-Za-z]+-\w+):"),
        re.compile("SrcDatabase-来源库:"),
        False,
    ),
    "cochrane": TaggedFormat(
        COCHRANE,
        "tagged text",
        _parser_for("ID", r"([A-Z]{2,3}):\s"),
        re.compile(r"ID:\sC[DN]"),
        False,
    ),
}
