"""BibTeX, parsed by bibtexparser, with LaTeX's accents as letters."""

import logging
import re
from collections.abc import Iterator
from functools import lru_cache

import bibtexparser
from bibtexparser.middlewares.names import split_multiple_persons_names
from bibtexparser.model import Entry, ParsingFailedBlock, String
from pylatexenc.latex2text import LatexNodes2Text

from softdhn.importers.bibliography.exports import Export
from softdhn.importers.bibliography.record import Damage, Row

FIRST_ENTRY = re.compile(
    r"(?i)\s*@(?:article|book|conference|dataset|in[bcp]|manual|misc|online|proceedings|report"
    r"|software|string|techreport|unpublished|\w*thesis)\w*\s*[{(]"
)

_ENTRY_START = re.compile(r"\s*@[A-Za-z]+\s*[{(]")
_VERBATIM = ("doi", "url", "references", "cited-references", "file")
# A command with its arguments. Only these go to pylatexenc, which is slow, and which would take
# the bare % and & of an abstract for LaTeX.
_COMMAND = re.compile(r"""(?:\\(?:[a-zA-Z]+ ?|['"`^~=.])(?:\{[^{}%]{0,40}\}|\\[ij]\b ?|\w)?)""")
_ESCAPED = re.compile(r"\\([&%$#_{} ])")

# Both libraries log the faults that we report ourselves.
for library in ("bibtexparser", "pylatexenc"):
    logging.getLogger(library).addHandler(logging.NullHandler())


def bibtex_rows(export: Export) -> Iterator[Row | Damage]:
    """An entry at a time, as Scopus gives different papers the same key."""
    strings: dict[str, str] = {}
    for first, text in _chunks(export):
        for block in bibtexparser.parse_string(text, parse_stack=[]).blocks:
            where = f"line {first + (block.start_line or 0)}"
            if isinstance(block, ParsingFailedBlock):
                if block.ignore_error_block is None:
                    yield Damage(where, "the entry's braces or commas are wrong")
                    continue
                block = block.ignore_error_block  # a repeated field or key does no harm
            if isinstance(block, String):
                strings[block.key.lower()] = _value(block.value, strings)
            elif isinstance(block, Entry):
                values = {f.key.lower(): _value(f.value, strings) for f in reversed(block.fields)}
                cells = {name: _cell(name, value) for name, value in values.items()}
                yield Row(where, cells | {"citation key": block.key})


def _chunks(export: Export) -> Iterator[tuple[int, str]]:
    first, lines = 1, list[str]()
    for number, line in export.lines():
        if _ENTRY_START.match(line):
            yield first, "\n".join(lines)
            first, lines = number, []
        if not line.lstrip().startswith("%") or "}" in line[-2:]:
            lines.append(line)
    yield first, "\n".join(lines)


def _value(written: str, strings: dict[str, str]) -> str:
    """Without what encloses it. A bare word is the name of a @string."""
    written = written.strip()
    if written[:1] + written[-1:] in ("{}", '""'):
        return written[1:-1]
    parts = (part.strip() for part in written.split("#"))
    return "".join(strings.get(part.lower(), part.strip('{}"')) for part in parts)


def _cell(name: str, value: str) -> str:
    if value.startswith("{") and value.endswith("}") and "{" not in value[1:]:
        value = value[1:-1] if name != "author" else value  # Web of Science doubles the braces
    if name in _VERBATIM:
        return _ESCAPED.sub(r"\1", value).replace("{", "").replace("}", "")
    value = _COMMAND.sub(lambda command: _spelled(command[0]), " ".join(value.split()))
    if name == "author":
        return "\n".join(map(_text, split_multiple_persons_names(value)))
    if name in ("keywords", "keyword") and ";" not in value:
        value = value.replace(",", ";")
    return _text(value)


def _text(latex: str) -> str:
    latex = re.sub(r"(?<!\\)[{}$]", "", latex).replace("~", " ")
    return _ESCAPED.sub(r"\1", latex).replace("---", "—").replace("--", "–")


@lru_cache(maxsize=4096)
def _spelled(command: str) -> str:
    try:
        # An accent on a dotless i is how LaTeX spells an accented i.
        return _CONVERTER.latex_to_text(re.sub(r"(?<=.)\\([ij])\b ?", r"\1", command))
    except Exception:  # a command without its arguments fails in many ways
        return ""


_CONVERTER = LatexNodes2Text()
