"""The cells in which a database lists a paper's authors, their ids and their addresses."""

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
from softdhn.data.tables.cells import MISSING_TEXT, NOT_AVAILABLE
from softdhn.utils.text import clean_text, letters

BLANK_CELL = re.compile(f"{MISSING_TEXT}|{NOT_AVAILABLE}")

_NAME_AND_ID = re.compile(r"(.*) \((\d+)\)\s*")
_ELLIPSIS = re.compile(r"^(?:…|\.\.\.),? ?|[,;]? ?(?:…|\.\.\.)$")
_ET_AL = re.compile(r"(?:^|[,;]? |\n)(?:et\.? al\.?|(?:and )?others)$")
# Surnames that hold a second capital of their own.
_PREFIX = re.compile(r"\b(?:Ma?c|Fitz|D[aeiu]|Del|L[aeo]|Van|Von|St|El|Al|Ben|d[aei]|van|al|el)$")
_BRACKETED = re.compile(r"\[([^\[\]]*)\]([^\[]*)")
_CORRESPONDING = re.compile(r" \((?i:corresponding|reprint) (?i:author)\)")
_EMAIL = re.compile(r"[.,;]? ?(?:(?i:electronic address|e-?mail):? ?)?[\w.+-]{1,64}@[\w.-]+")
_RESEARCHER_ID = re.compile(r"[A-Z]{1,3}-\d{4}-(?:19|20)\d\d")

PerAuthor = list[list[str]]  # a list for each author


class AuthorCell(NamedTuple):
    """The names in a cell of authors.

    Attributes:
        ids: One for each name, or none if the export has none.
        groups: How many consortia and the like are left out of the names.
        is_cut: Whether the cell says that there are more authors.
    """

    names: list[str]
    ids: list[str]
    groups: int
    is_cut: bool


def read_author_cell(cell: str, ids: str, dialect: Dialect) -> AuthorCell:
    """Splits a cell of names, and the cell of their ids, in the dialect's style."""
    lines = expand_list_literal(cell).replace("；", ";").split("\n") if cell != "NA" else []
    whole = "\n".join(map(clean_text, lines))
    cell = _ELLIPSIS.sub("", whole)
    is_cut = cell != whole or bool(_ET_AL.search(cell[-20:]))
    style = dialect.author_style
    if style == "scopus":
        return AuthorCell(*_split_scopus(cell, ids), is_cut)

    groups = 0
    if style == "pubmed":
        names, groups = split_pubmed_names(cell)
    elif style == "glued" and ";" not in cell and cell.count(",") < len(_split_glued(cell)):
        names = _split_glued(cell)
    elif style != "plain":
        names = split_mixed(_ET_AL.sub("", cell))
    elif ids:  # a blank name keeps its place beside its id
        names = cell.split(dialect.separator)
    else:
        names = list(filter(None, map(str.strip, re.split(f"[\n{dialect.separator}]", cell))))
    author_ids = [openalex_author(each.strip()) for each in ids.split("|")]
    return AuthorCell(names, author_ids if any(author_ids) else [], groups, is_cut)


def _split_glued(cell: str) -> list[str]:
    """Splits Springer's "Tamsin B. OrloHal McVenn", where a capital in a surname starts a name."""
    names = []
    start = 0
    for index in range(1, len(cell)):
        if cell[index].isupper() and cell[index - 1].islower():
            name = cell[start:index]
            if " " in name and not _PREFIX.search(name):
                names.append(name)
                start = index
    return [*names, cell[start:]] if cell else []


def _split_scopus(cell: str, id_cell: str) -> tuple[list[str], list[str], int]:
    """The names, their ids, and the number of groups, to which Scopus gives no id."""
    names = split_names(cell)
    if pairs := list(filter(None, map(_NAME_AND_ID.fullmatch, cell.split(";")))):
        groups = max(len(names) - len(pairs), 0)
        return [pair[1] for pair in pairs], [f"scopus:{pair[2]}" for pair in pairs], groups
    # A spreadsheet spoils a lone id by writing it as 5.7E+10.
    numbers = [] if "E+" in id_cell else re.split(r"[;,\s]+", id_cell)
    ids = [f"scopus:{number}" for number in numbers if number.isdigit()]
    if 0 < len(ids) < len(names):
        people = list(filter(is_person, names))
        if len(people) == len(ids):
            return people, ids, len(names) - len(people)
    return names, ids, 0


def named_ids(authors: Sequence[Author], cell: str) -> Iterator[tuple[int, str]]:
    """Each author's index and id, from Web of Science's "Orlo, T./0000-…".

    The name is as the person gave it to the registry. One that fits several authors is left out.
    """
    for entry in re.split(r"[;\n]", cell):
        name, _, written = entry.strip().rpartition("/")
        id = f"researcherid:{written}" if _RESEARCHER_ID.fullmatch(written) else orcid_in(written)
        found = _authors_named(name, authors) if id else []
        if len(found) == 1:
            yield found[0], id


def clean_addresses(entries: Iterable[str]) -> tuple[str, ...]:
    """The entries that are not blank, fit to be listed in a cell."""
    return tuple(filter(None, map(_clean_address, entries)))


def distinct_addresses(entries: Iterable[str]) -> tuple[str, ...]:
    """`clean_addresses`, with each once."""
    return tuple(dict.fromkeys(clean_addresses(entries)))


@lru_cache(maxsize=2**16)
def _clean_address(entry: str) -> str:
    if "@" in entry:  # no report needs an e-mail address
        entry = _EMAIL.sub("", entry)
    entry = clean_text(entry).strip(" .,;")
    return "" if BLANK_CELL.fullmatch(entry) else sys.intern(entry.replace(";", ","))


def address_order(of_paper: str) -> tuple[str, ...]:
    """The addresses of a cell that names the authors of each, as that has an order of its own."""
    if not _has_brackets(of_paper):
        return ()
    return distinct_addresses(address for _, address in _bracketed(of_paper))


def tie_addresses(
    authors: Sequence[Author], of_paper: str, by_author: str, separator: str
) -> tuple[PerAuthor, list[str]]:
    """Each author's addresses, and those that are nobody's.

    Args:
        of_paper: The paper's cell of addresses. Each may begin with its authors' names.
        by_author: A cell with an entry for each author.
    """
    if _has_brackets(of_paper):
        tied, untied = _distribute(_bracketed_authors(of_paper, authors), len(authors))
    elif by_author and authors:
        tied = split_by_author(authors, by_author, separator, of_paper)
        seen = {address for addresses in tied for address in addresses}
        if not (of_paper or seen):  # it cannot be told whose they are
            of_paper = by_author
        untied = [address for address in _split(of_paper, separator) if address not in seen]
    else:
        entries = _entries_with_names(of_paper, separator, authors)
        pairs = (_leading_authors(entry, authors) for entry in entries)
        tied, untied = _distribute(pairs, len(authors))
    return ([tied[0] + untied], []) if len(authors) == 1 else (tied, untied)


def split_by_author(
    authors: Sequence[Author], cell: str, separator: str, of_paper: str = ""
) -> PerAuthor:
    """Each author's part of a cell that has an entry for each, where it can be told."""
    if not authors:
        return []
    if re.match(rf"{re.escape(authors[0].name)}(?: \(|;|$)", cell) and "(" in cell:
        return _in_parentheses(authors, cell)
    entries = [entry.strip() for entry in cell.split(separator)]
    if of_paper:
        return _find_known_addresses(authors, entries, _split(of_paper, separator))
    # In IEEE's and OpenAlex's, only the position in the list tells.
    if len(entries) != len(authors):
        return [[] for _ in authors] if len(authors) > 1 else [entries]
    return [
        [_leading_authors(text, [author])[1] for text in _split(expand_list_literal(entry), ";")]
        for entry, author in zip(entries, authors, strict=True)
    ]


def _distribute(
    addresses: Iterable[tuple[list[int], str]], author_count: int
) -> tuple[PerAuthor, list[str]]:
    """Gives each address to the authors whose indices come with it."""
    tied: PerAuthor = [[] for _ in range(author_count)]
    untied = []
    for indices, address in addresses:
        for index in indices:
            tied[index].append(address)
        if not indices:
            untied.append(address)
    return tied, untied


def _find_known_addresses(
    authors: Sequence[Author], entries: list[str], known: list[str]
) -> PerAuthor:
    """Looks for the paper's addresses in each entry, as Scopus runs an author's together."""
    longest_first = sorted(known, key=len, reverse=True)
    tied: PerAuthor = [[] for _ in authors]
    for index, entry in enumerate(entries):
        owners = [index] if len(entries) == len(authors) else _leading_authors(entry, authors)[0]
        starts = {}
        for address in longest_first:
            start = entry.find(address)
            if start >= 0:
                starts[address] = start
                entry = entry.replace(address, "\0" * len(address))
        for owner in owners:
            tied[owner] += sorted(starts, key=starts.__getitem__)
    return tied


def _authors_named(name: str, authors: Sequence[Author]) -> list[int]:
    author = parse_author(name)
    return namesakes_of(author, authors) if author else []


def _has_brackets(cell: str) -> bool:
    return cell.startswith("[") or "; [" in cell or "\n[" in cell


def _bracketed(cell: str) -> Iterator[tuple[list[str], str]]:
    """Names and addresses, from Web of Science's "[Orlo, T.; Venn, P.] Univ X; Univ Z"."""
    if cell.count("[") < cell.count(".\n") + 1:
        cell = cell.replace(".\n", "; ")
    cell = cell.replace("\n", " ")
    yield from (([], address) for address in _split(cell.partition("[")[0], ";"))
    for names, text in _BRACKETED.findall(cell):
        first, *others = text.split("; ")
        yield [name.strip() for name in names.split(";")], first
        yield from (([], address) for address in others if address.strip())


def _bracketed_authors(cell: str, authors: Sequence[Author]) -> Iterator[tuple[list[int], str]]:
    """`_bracketed`, with the authors' indices for their names."""
    exact = {author.name: [index] for index, author in enumerate(authors)}
    if len(exact) < len(authors):  # two are spelled alike
        exact = {}
    for names, address in _bracketed(cell):
        found = (exact.get(name) or _authors_named(name, authors) for name in names)
        yield [index for indices in found for index in indices], address


def _in_parentheses(authors: Sequence[Author], cell: str) -> PerAuthor:
    """Reads Dimensions' "Orlo, T. (Univ X; Univ Y); Venn, P. (Univ X)"."""
    starts = []
    searched = 0
    for author in authors:
        start = f"; {cell}".find(f"; {author.name}", searched)
        starts.append(start)
        searched = max(searched, start + 2)
    tied: PerAuthor = []
    for index, (author, start) in enumerate(zip(authors, starts, strict=True)):
        end = next((later for later in starts[index + 1 :] if later >= 0), len(cell))
        entry = cell[start + len(author.name) : end].strip("; ") if start >= 0 else ""
        tied.append(entry[1:-1].split(";") if entry[:1] + entry[-1:] == "()" else [])
    return tied


def _split(cell: str, separator: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split(f"[\n；{separator}]", cell))))


def _entries_with_names(cell: str, separator: str, authors: Sequence[Author]) -> Iterator[str]:
    """The addresses, each with the names that stand before it."""
    if ".\n" in cell and cell.endswith("."):  # other line breaks only wrap a line
        cell = cell.replace(".\n", separator).replace("\n", " ")
    names = ""
    for entry in _split(_CORRESPONDING.sub("", cell), separator):
        if entry.count(",") <= 1 and len(entry) < 60 and _authors_named(entry, authors):
            names += f"{entry}; "
        else:
            yield names + entry
            names = ""


def _leading_authors(entry: str, authors: Sequence[Author]) -> tuple[list[int], str]:
    """The authors whose names begin the entry, and the rest of it."""
    *names, rest = entry.split("; ")
    found = [index for name in names for index in _authors_named(name, authors)]
    pieces = rest.split(",", 2)
    start = letters(pieces[0])
    if len(start) < 40 and any(letters(author.surname) in start for author in authors):
        for count in (2, 1):  # "Orlo, T., Univ X" and "Orlo T., Univ X"
            name = ",".join(pieces[:count])
            indices = _authors_named(name, authors) if len(name.split()) <= 5 else []
            if indices:
                return found + indices, ",".join(pieces[count:])
    return found, rest
