"""From the cell that lists a paper's authors to their names and ids."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from softdhn.bibliography.authors.spellings import namesakes_of
from softdhn.bibliography.formats.dialects import Dialect
from softdhn.bibliography.identifiers import openalex_author, orcid_in
from softdhn.bibliography.names import (
    Author,
    expand_list_literal,
    is_person,
    parse_author,
    split_mixed,
    split_names,
    split_pubmed_names,
)
from softdhn.utils.text import clean_text, letters

_NAME_AND_ID = re.compile(r"(.*) \((\d+)\)\s*")
_ELLIPSIS = re.compile(r"^(?:…|\.\.\.),? ?|[,;]? ?(?:…|\.\.\.)$")
_ET_AL = re.compile(r"(?:^|[,;]? |\n)(?:et\.? al\.?|(?:and )?others)$")
# Surnames that hold a second capital of their own.
_PREFIX = re.compile(r"\b(?:Ma?c|Fitz|D[aeiu]|Del|L[aeo]|Van|Von|St|El|Al|Ben|d[aei]|van|al|el)$")


class DatabaseByline(NamedTuple):
    """`ids` is empty if the export has none. `groups` counts those already left out."""

    names: list[str]
    ids: list[str]
    groups: int
    is_cut: bool

    @classmethod
    def of(cls, cell: str, ids: str, dialect: Dialect) -> "DatabaseByline":
        lines = expand_list_literal(cell).replace("；", ";").split("\n") if cell != "NA" else []
        whole = "\n".join(map(clean_text, lines))
        cell, style, groups = _ELLIPSIS.sub("", whole), dialect.author_style, 0
        is_cut = cell != whole or bool(_ET_AL.search(cell[-20:]))
        if style == "scopus":
            return cls(*_of_scopus(cell, ids), is_cut)
        if style == "pubmed":
            names, groups = split_pubmed_names(cell)
        elif style == "glued" and ";" not in cell and cell.count(",") < len(_unglued(cell)):
            names = _unglued(cell)
        elif style != "plain":
            names = split_mixed(_ET_AL.sub("", cell))
        elif ids:  # a blank name keeps its place beside its id
            names = cell.split(dialect.separator)
        else:
            names = list(filter(None, map(str.strip, re.split(f"[\n{dialect.separator}]", cell))))
        numbers = [openalex_author(each.strip()) for each in ids.split("|") if ids]
        return cls(names, numbers if any(numbers) else [], groups, is_cut)


def _unglued(cell: str) -> list[str]:
    """Springer's "Tamsin B. OrloHal McVenn": a capital within a surname starts the next name."""
    names, start = [], 0
    for place in range(1, len(cell)):
        if cell[place].isupper() and cell[place - 1].islower():
            name = cell[start:place]
            if " " in name and not _PREFIX.search(name):
                names.append(name)
                start = place
    return [*names, cell[start:]] if cell else []


def _of_scopus(cell: str, ids: str) -> tuple[list[str], list[str], int]:
    """It gives a group no id."""
    names = split_names(cell)
    if pairs := list(filter(None, map(_NAME_AND_ID.fullmatch, cell.split(";")))):
        groups = max(len(names) - len(pairs), 0)
        return [pair[1] for pair in pairs], [f"scopus:{pair[2]}" for pair in pairs], groups
    listed = re.split(r"[;,\s]+", ids) if "E+" not in ids else []  # a spreadsheet's work
    numbers = [f"scopus:{number}" for number in listed if number.isdigit()]
    if len(names) > len(numbers) == len(people := list(filter(is_person, names))) > 0:
        return people, numbers, len(names) - len(people)
    return names, numbers, 0


_BRACKETED = re.compile(r"\[([^\[\]]*)\]([^\[]*)")
_CORRESPONDING = re.compile(r" \((?i:corresponding|reprint) (?i:author)\)")
_ELECTRONIC = re.compile(r"[.,;]? ?(?:(?i:electronic address|e-?mail):? ?)?[\w.+-]{1,64}@[\w.-]+")
_RESEARCHER_ID = re.compile(r"[A-Z]{1,3}-\d{4}-(?:19|20)\d\d")
_NOTHING = ("", "NA", "N/A", "None", "nan", "null")

Lists = list[list[str]]  # one for each author


def distinct_addresses(entries: Iterable[str]) -> tuple[str, ...]:
    """Each once, and fit to be listed in a cell."""
    return tuple(dict.fromkeys(clean_addresses(entries)))


def clean_addresses(entries: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(_tidied, entries)))


def address_order(of_paper: str) -> tuple[str, ...]:
    """A cell that names the authors of each address has an order of its own."""
    return (
        distinct_addresses(address for _, address in _bracketed(of_paper))
        if _has_brackets(of_paper)
        else ()
    )


def _has_brackets(cell: str) -> bool:
    return cell.startswith("[") or "; [" in cell or "\n[" in cell


@lru_cache(maxsize=2**16)
def _tidied(entry: str) -> str:
    """Without e-mail addresses, which no report needs."""
    entry = clean_text(_ELECTRONIC.sub("", entry) if "@" in entry else entry).strip(" .,;")
    return "" if entry in _NOTHING else sys.intern(entry.replace(";", ","))


def tied_addresses(
    authors: Sequence[Author], of_paper: str, by_author: str, separator: str
) -> tuple[Lists, list[str]]:
    """Each author's addresses, and those that are nobody's."""
    own: Lists = [[] for _ in authors]
    others = []
    if _has_brackets(of_paper):
        places = {each.name: [place] for place, each in enumerate(authors)}
        is_plain = len(places) == len(authors)
        for names, address in _bracketed(of_paper):
            found = [
                place
                for name in names
                for place in (is_plain and places.get(name)) or _places(name, authors)
            ]
            for place in found:
                own[place].append(address)
            others += [address] * (not found)
    elif by_author and (entries := author_lists(authors, by_author, separator, of_paper)):
        tied = {address for addresses in entries for address in addresses}
        if not (of_paper or tied):  # it cannot be told whose they are
            of_paper = by_author
        own, others = entries, [each for each in _split(of_paper, separator) if each not in tied]
    else:
        for entry in _entries(of_paper, separator, authors):
            found, address = _after_names(entry, authors)
            for place in found:
                own[place].append(address)
            others += [address] * (not found)
    return ([own[0] + others], []) if len(authors) == 1 else (own, others)


def author_lists(
    authors: Sequence[Author], cell: str, separator: str, of_paper: str = ""
) -> Lists | None:
    """From a cell with an entry for each author, if it can be told which is whose."""
    if authors and re.match(rf"{re.escape(authors[0].name)}(?: \(|;|$)", cell) and "(" in cell:
        return _in_parentheses(authors, cell)
    entries = [entry.strip() for entry in cell.split(separator)]
    if not of_paper:  # IEEE's and OpenAlex's, where only the place in the list tells
        if len(entries) != len(authors):
            return [[] for _ in authors] if len(authors) > 1 else [entries]
        return [
            [
                _after_names(address, [each])[1]
                for address in _split(expand_list_literal(entry), ";")
            ]
            for entry, each in zip(entries, authors, strict=True)
        ]
    # Scopus runs an author's addresses together, so they are looked for among the paper's.
    known = sorted(_split(of_paper, separator), key=len, reverse=True)
    own: Lists = [[] for _ in authors]
    for place, entry in enumerate(entries):
        found = [place] if len(entries) == len(authors) else _after_names(entry, authors)[0]
        starts = {}
        for address in known:
            if (start := entry.find(address)) >= 0:
                starts[address], entry = start, entry.replace(address, "\0" * len(address))
        for each in found:
            own[each] += sorted(starts, key=starts.__getitem__)
    return own


def named_ids(authors: Sequence[Author], cell: str) -> Iterator[tuple[int, str]]:
    """From Web of Science's "Orlo, T./0000-…": the author's place and the id.

    The name is as the person gave it to the registry. One that fits several authors is left out.
    """
    for entry in re.split(r"[;\n]", cell):
        name, _, written = entry.strip().rpartition("/")
        id = f"researcherid:{written}" if _RESEARCHER_ID.fullmatch(written) else orcid_in(written)
        if id and len(found := _places(name, authors)) == 1:
            yield found[0], id


def _places(name: str, authors: Sequence[Author]) -> list[int]:
    named = parse_author(name)
    return namesakes_of(named, authors) if named else []


def _bracketed(cell: str) -> Iterator[tuple[list[str], str]]:
    """Web of Science's "[Orlo, T.; Venn, P.] Univ X; [Li, W.] Univ Y; Univ Z"."""
    cell = cell.replace(".\n", "; ") if cell.count("[") < cell.count(".\n") + 1 else cell
    cell = cell.replace("\n", " ")
    yield from (([], address) for address in _split(cell.partition("[")[0], ";"))
    for names, text in _BRACKETED.findall(cell):
        first, *others = text.split("; ")
        yield [name.strip() for name in names.split(";")], first
        yield from (([], address) for address in others if address.strip())


def _in_parentheses(authors: Sequence[Author], cell: str) -> Lists:
    """Dimensions' "Orlo, T. (Univ X; Univ Y); Venn, P. (Univ X)"."""
    starts, start = [], 0
    for each in authors:
        found = f"; {cell}".find(f"; {each.name}", start)
        starts.append(found)
        start = max(start, found + 2)
    own: Lists = []
    for place, (each, start) in enumerate(zip(authors, starts, strict=True)):
        end = next((later for later in starts[place + 1 :] if later >= 0), len(cell))
        entry = cell[start + len(each.name) : end].strip("; ") if start >= 0 else ""
        own.append(entry[1:-1].split(";") if entry[:1] + entry[-1:] == "()" else [])
    return own


def _split(cell: str, separator: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split(f"[\n；{separator}]", cell))))


def _entries(cell: str, separator: str, authors: Sequence[Author]) -> Iterator[str]:
    """The addresses, each with the names that stand before it."""
    if ".\n" in cell and cell.endswith("."):  # other line breaks only wrap a line
        cell = cell.replace(".\n", separator).replace("\n", " ")
    waiting = ""
    for entry in _split(_CORRESPONDING.sub("", cell), separator):
        if entry.count(",") <= 1 and len(entry) < 60 and _places(entry, authors):
            waiting += f"{entry}; "
        else:
            yield waiting + entry
            waiting = ""


def _after_names(entry: str, authors: Sequence[Author]) -> tuple[list[int], str]:
    """The authors whose names begin the entry, and the rest of it."""
    *names, rest = entry.split("; ")
    found = [place for name in names for place in _places(name, authors)]
    pieces = rest.split(",", 2)
    start = letters(pieces[0])
    if len(start) < 40 and any(letters(each.surname) in start for each in authors):
        for count in (2, 1):  # "Orlo, T., Univ X" and "Orlo T., Univ X"
            name = ",".join(pieces[:count])
            if len(name.split()) <= 5 and (places := _places(name, authors)):
                return found + places, ",".join(pieces[count:])
    return found, rest
