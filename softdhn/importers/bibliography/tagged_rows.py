"""RIS, Web of Science's tagged text and MEDLINE: a tag on each line, parsed by rispy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import rispy

from softdhn.importers.bibliography.dialects import WEB_OF_SCIENCE, Dialect
from softdhn.importers.bibliography.exports import Export
from softdhn.importers.bibliography.record import Damage, Row
from softdhn.importers.bibliography.tag_dialects import MEDLINE, RIS


class _MedlineParser(rispy.RisParser):
    """MEDLINE is RIS with longer tags."""

    START_TAG = "PMID"

    def parse_line(self, line: str) -> tuple[str, str]:
        tag, _, content = line.partition("-")
        return tag.strip(), content.strip()


@dataclass(frozen=True)
class TaggedFormat:
    """A record runs from the line `start` to the line "ER", or to the next if it has no `end`."""

    dialect: Dialect
    form: str
    parser: type[rispy.RisParser]
    start: re.Pattern[str]
    has_end: bool = True
    line_lists: tuple[str, ...] = ()  # tags whose every line is an entry; others' lines are wrapped

    def rows(self, export: Export) -> Iterator[Row | Damage]:
        """rispy would pass over a damaged record in silence, so it gets one record at a time."""
        record: list[str] = []
        first, is_astray = 0, False
        for number, line in export.lines():
            line = _PASTED_TAG.sub(lambda tag: tag[1].replace("\xa0", " ") + "- ", line)
            if self.start.match(line):
                if record:
                    yield self._unended(first, record)
                record, first, is_astray = [line], number, False
            elif record and self.has_end and _END.fullmatch(line):
                yield self._row(first, record)
                record = []
            elif record:
                record += [line] if line.strip() else []
            elif not is_astray and _AUTHOR_OR_TITLE.match(line):
                is_astray = True
                yield Damage(f"line {number}", f"the record has no {self.parser.START_TAG} line")
        if record:
            yield self._unended(first, record)

    def _unended(self, first: int, lines: list[str]) -> Row | Damage:
        if self.has_end:
            return Damage(f"line {first}", "the record has no ER line to end it")
        return self._row(first, lines)

    def _row(self, first: int, lines: list[str]) -> Row:
        (fields,) = self._parser.parse_lines(iter([*self._unwrapped(lines), "ER  - "]))
        cells = {tag.lower(): "\n".join(entries) for tag, entries in fields.get("UK", {}).items()}
        cells[self.parser.START_TAG.lower()] = fields[self.parser.START_TAG]
        if references := _REFERENCES_NOTE.search(cells.get("n1", "")):
            cells["references"] = references[1]
        if "mh" in cells:
            cells["mh"] = _MESH_QUALIFIERS.sub("", cells["mh"])
        return Row(f"line {first}", cells)

    @cached_property
    def _parser(self) -> rispy.RisParser:
        """With no name for them, rispy lists the entries of all tags under "UK"."""
        start = self.parser.START_TAG
        return self.parser(mapping={start: start, "UK": "UK"}, list_tags=[])

    def _unwrapped(self, lines: list[str]) -> Iterator[str]:
        parts: list[str] = []
        is_loose = self.parser is rispy.RisParser and not lines[0].startswith("TY  -")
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


# A web page or a word processor leaves no-break spaces and long dashes.
_PASTED_TAG = re.compile(r"^([A-Z][A-Z0-9][A-Z \xa0]{2})[-–][ \xa0]")
_END = re.compile(r"\s*ER\s*-?\s*")
_AUTHOR_OR_TITLE = re.compile(r"(?:AU|A1|TI|T1) ")
_LOOSE_RIS_TAG = re.compile(r"^\s*([A-Z][A-Z0-9])[ \t\xa0]{1,3}-(?:\s+|$)")
_TAGS = {
    rispy.RisParser: re.compile(r"[A-Z][A-Z0-9]  -"),
    rispy.WokParser: re.compile(r"[A-Z][A-Z0-9](?: |$)"),
    _MedlineParser: re.compile(r"[A-Z]{2,4} {0,2}-"),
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
        MEDLINE, "MEDLINE", _MedlineParser, re.compile(r"PMID ?- ?\d"), has_end=False
    ),
}
