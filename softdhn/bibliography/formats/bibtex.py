"""BibTeX, parsed by bibtexparser, with LaTeX's accents as letters."""

import logging
import re
from collections.abc import Iterator
from functools import lru_cache, partial

import bibtexparser
from bibtexparser.middlewares.names import split_multiple_persons_names
from bibtexparser.model import Entry, ParsingFailedBlock, String
from pylatexenc.latex2text import LatexNodes2Text

from softdhn.bibliography.formats.exports import Export
from softdhn.bibliography.names import split_names
from softdhn.bibliography.records import Damage, Row

FIRST_ENTRY = re.compile(
    r"(?i)\s*@(?:article|book|conference|dataset|in[bcp]|manual|misc|online|proceedings|report"
    r"|software|string|techreport|unpublished|\w*thesis)\w*\s*[{(]"
)

KEY = "citation key"
_AUTHOR = re.compile(r"(?i)\bauthor\s*=\s*\{([^=]*?)\}\s*[,}]")
_CROSSREF = re.compile(r"""(?i)\bcrossref\s*=\s*[{"]([^}"]+)""")
_INHERITED = ("booktitle", "journal", "year", "date", "volume")
_NAME_PART = re.compile(r"\b(family|given|prefix|suffix)\s*=\s*([^,]*[^,\s])")
_WRAPPED_ESCAPE = re.compile(r"(?<!\\)\\\n +(?=[{}])")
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
    wanted, has_and, has_lists = set[str](), False, False
    for _, text in _chunks(export):
        wanted.update(key.lower() for key in _CROSSREF.findall(text))
        for names in _AUTHOR.findall(text):
            has_and |= "and" in names.split()
            has_lists |= _is_a_list(names)
    entries = partial(_entries, export, by_commas=has_lists and not has_and)
    rows = (row for row in (entries() if wanted else ()) if isinstance(row, Row))
    parents = {key: row.cells for row in rows if (key := row.cells[KEY].lower()) in wanted}
    for row in entries():
        if isinstance(row, Damage):
            yield row
        elif parent := parents.get(row.cells.get("crossref", "").lower()):
            inherited = {name: parent[name] for name in _INHERITED if name in parent}
            yield Row(row.where, {"booktitle": parent.get("title", "")} | inherited | row.cells)
        elif "author" in row.cells or row.cells[KEY].lower() not in parents:
            yield row


def _entries(export: Export, by_commas: bool) -> Iterator[Row | Damage]:
    strings: dict[str, str] = {}
    for first, text in _chunks(export):
        # Web of Science wraps a line between a backslash and its brace.
        text = _WRAPPED_ESCAPE.sub(r"\\", text)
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
                names = cells.get("author", "")
                if names and "\n" not in names and (by_commas or _is_a_list(names)):
                    cells["author"] = "\n".join(split_names(names))
                if "subtitle" in cells:
                    cells["title"] = f"{cells.get('title', '')}: {cells['subtitle']}"
                yield Row(where, cells | {KEY: block.key})


def _is_a_list(names: str) -> bool:
    """With commas where BibTeX wants "and". One name has two at most: "van Loon, Jr, Bo"."""
    return names.count(",") > 1 and "=" not in names and len(split_names(names)) > 1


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
    parts, piece = list[str](), ""
    for more in written.split("#"):  # it joins two values, unless it is inside one
        piece += more
        is_quoted = piece.lstrip().startswith('"') and not piece.strip()[1:].endswith('"')
        if is_quoted or piece.count("{") > piece.count("}"):
            piece += "#"
        else:
            parts, piece = [*parts, piece.strip()], ""
    return "".join(
        part[1:-1] if part[:1] + part[-1:] in ("{}", '""') else strings.get(part.lower(), part)
        for part in (*parts, piece.removesuffix("#").strip())
    )


def _name(written: str) -> str:
    """biblatex also takes "family=Loon, given=Bo, prefix=van"."""
    if not (parts := dict(_NAME_PART.findall(written))).get("family"):
        return _text(written)
    surname = f"{parts.get('prefix', '')} {parts['family']}".strip()
    return _text(", ".join(filter(None, [surname, parts.get("given"), parts.get("suffix")])))


def _cell(name: str, value: str) -> str:
    if value.startswith("{") and value.endswith("}") and "{" not in value[1:]:
        value = value[1:-1] if name != "author" else value  # Web of Science doubles the braces
    if name in _VERBATIM:
        return _ESCAPED.sub(r"\1", value).replace("{", "").replace("}", "")
    value = _COMMAND.sub(lambda command: _spelled(command[0]), " ".join(value.split()))
    if name == "author":
        return "\n".join(map(_name, split_multiple_persons_names(value)))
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
