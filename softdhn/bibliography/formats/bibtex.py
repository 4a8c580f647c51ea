"""BibTeX, parsed by bibtexparser, with LaTeX's accents as letters."""

import logging
import re
from collections.abc import Iterator
from functools import lru_cache

import bibtexparser
from bibtexparser.middlewares.names import split_multiple_persons_names
from bibtexparser.model import Entry, ParsingFailedBlock, String
from pylatexenc.latex2text import LatexNodes2Text

from softdhn.bibliography.formats.dialects import Dialect
from softdhn.bibliography.formats.exports import Export
from softdhn.bibliography.names import split_names
from softdhn.bibliography.records import Damage, Row

KEY = "citation key"  # the cell that an entry's key is put in

BIBTEX = Dialect(
    "BibTeX",
    authors=("author",),
    ids=("unique-id", "url", "note"),
    pmid=("pmid", "pubmed_id"),
    key=(KEY,),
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

FIRST_ENTRY = re.compile(
    r"(?i)\s*@(?:article|book|conference|dataset|in[bcp]|manual|misc|online|proceedings|report"
    r"|software|string|techreport|unpublished|\w*thesis)\w*\s*[{(]"
)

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

_CONVERTER = LatexNodes2Text()

# Both libraries log the faults that we report ourselves.
for library in ("bibtexparser", "pylatexenc"):
    logging.getLogger(library).addHandler(logging.NullHandler())


def bibtex_rows(export: Export) -> Iterator[Row | Damage]:
    """The entries, with the fields that each inherits from the one that it cross-references."""
    parent_keys, by_commas = _survey(export)
    parents = {}
    if parent_keys:
        for row in _entries(export, by_commas):
            if isinstance(row, Row) and row.cells[KEY].lower() in parent_keys:
                parents[row.cells[KEY].lower()] = row.cells
    for row in _entries(export, by_commas):
        if isinstance(row, Damage):
            yield row
        elif parent := parents.get(row.cells.get("crossref", "").lower()):
            inherited = {name: parent[name] for name in _INHERITED if name in parent}
            yield Row(row.where, {"booktitle": parent.get("title", "")} | inherited | row.cells)
        elif "author" in row.cells or row.cells[KEY].lower() not in parents:
            yield row


def _survey(export: Export) -> tuple[set[str], bool]:
    """The keys that entries cross-reference, and whether the file separates authors by commas."""
    parent_keys: set[str] = set()
    has_and = False
    has_lists = False
    for _, text in _chunks(export):
        parent_keys.update(key.lower() for key in _CROSSREF.findall(text))
        for names in _AUTHOR.findall(text):
            has_and |= "and" in names.split()
            has_lists |= _is_a_list(names)
    return parent_keys, has_lists and not has_and


def _entries(export: Export, by_commas: bool) -> Iterator[Row | Damage]:
    """Parses an entry at a time, as Scopus gives different papers the same key."""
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
                yield Row(where, _entry_cells(block, strings, by_commas))


def _entry_cells(entry: Entry, strings: dict[str, str], by_commas: bool) -> dict[str, str]:
    values = {field.key.lower(): _value(field.value, strings) for field in reversed(entry.fields)}
    cells = {name: _plain_cell(name, value) for name, value in values.items()}
    names = cells.get("author", "")
    if names and "\n" not in names and (by_commas or _is_a_list(names)):
        cells["author"] = "\n".join(split_names(names))
    if "subtitle" in cells:
        cells["title"] = f"{cells.get('title', '')}: {cells['subtitle']}"
    return cells | {KEY: entry.key}


def _is_a_list(names: str) -> bool:
    """Whether commas stand where BibTeX wants "and". One name may have two: "Loon, Jr, Bo"."""
    return names.count(",") > 1 and "=" not in names and len(split_names(names)) > 1


def _chunks(export: Export) -> Iterator[tuple[int, str]]:
    """The line number and the text of each entry, without comments."""
    first = 1
    lines: list[str] = []
    for number, line in export.lines():
        if _ENTRY_START.match(line):
            yield first, "\n".join(lines)
            first = number
            lines = []
        if not line.lstrip().startswith("%") or "}" in line[-2:]:
            lines.append(line)
    yield first, "\n".join(lines)


def _value(written: str, strings: dict[str, str]) -> str:
    """A field's value without what encloses it. A bare word is the name of a @string."""
    parts = []
    piece = ""
    for more in written.split("#"):  # it joins two values, unless it is inside one
        piece += more
        is_in_quotes = piece.lstrip().startswith('"') and not piece.strip()[1:].endswith('"')
        if is_in_quotes or piece.count("{") > piece.count("}"):
            piece += "#"
        else:
            parts.append(piece.strip())
            piece = ""
    parts.append(piece.removesuffix("#").strip())
    return "".join(
        part[1:-1] if part[:1] + part[-1:] in ("{}", '""') else strings.get(part.lower(), part)
        for part in parts
    )


def _plain_name(written: str) -> str:
    """One author's name. biblatex also takes "family=Loon, given=Bo, prefix=van"."""
    parts = dict(_NAME_PART.findall(written))
    if not parts.get("family"):
        return _plain_text(written)
    surname = f"{parts.get('prefix', '')} {parts['family']}".strip()
    return _plain_text(", ".join(filter(None, [surname, parts.get("given"), parts.get("suffix")])))


def _plain_cell(name: str, value: str) -> str:
    if value.startswith("{") and value.endswith("}") and "{" not in value[1:]:
        value = value[1:-1] if name != "author" else value  # Web of Science doubles the braces
    if name in _VERBATIM:
        return _ESCAPED.sub(r"\1", value).replace("{", "").replace("}", "")
    value = _COMMAND.sub(lambda command: _command_text(command[0]), " ".join(value.split()))
    if name == "author":
        return "\n".join(map(_plain_name, split_multiple_persons_names(value)))
    if name in ("keywords", "keyword") and ";" not in value:
        value = value.replace(",", ";")
    return _plain_text(value)


def _plain_text(latex: str) -> str:
    latex = re.sub(r"(?<!\\)[{}$]", "", latex).replace("~", " ")
    return _ESCAPED.sub(r"\1", latex).replace("---", "—").replace("--", "–")


@lru_cache(maxsize=4096)
def _command_text(command: str) -> str:
    try:
        # An accent on a dotless i is how LaTeX spells an accented i.
        return _CONVERTER.latex_to_text(re.sub(r"(?<=.)\\([ij])\b ?", r"\1", command))
    except Exception:  # a command without its arguments fails in many ways
        return ""
