"""From the cell that lists a paper's authors to their names and ids."""

import ast
import re
from contextlib import suppress
from typing import NamedTuple

from softdhn.bibliography.dialects import Dialect
from softdhn.bibliography.names import is_person, split_names, split_pubmed_names
from softdhn.data.importers.identifiers import openalex_author, plain

_NAME_AND_ID = re.compile(r"(.*) \((\d+)\)\s*")
_ELLIPSIS = re.compile(r"^(?:…|\.\.\.),? ?|[,;]? ?(?:…|\.\.\.)$")
_ET_AL = re.compile(r"(?:^|[,;]? |\n)(?:et\.? al\.?|(?:and )?others)$")
_AND = re.compile(r",? (?:and|&) ")
_AFTER_INITIAL = re.compile(r"(?<=\b[A-Z]\.)(?=[^\W\d_][^\W\dA-Z_])")
# Surnames that hold a second capital of their own.
_PREFIX = re.compile(r"\b(?:Ma?c|Fitz|D[aeiu]|Del|L[aeo]|Van|Von|St|El|Al|Ben|d[aei]|van|al|el)$")


class Byline(NamedTuple):
    """`ids` is empty if the export has none. `groups` counts those already left out."""

    names: list[str]
    ids: list[str]
    groups: int
    is_cut: bool

    @classmethod
    def of(cls, cell: str, ids: str, dialect: Dialect) -> "Byline":
        lines = unlisted(cell).replace("；", ";").split("\n") if cell != "NA" else []
        whole = "\n".join(map(plain, lines))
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


def unlisted(cell: str) -> str:
    """A list that Python wrote into a cell, with an entry on each line."""
    if cell.startswith(("['", '["', "[{")) or cell == "[]":
        with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            entries = ast.literal_eval(cell)
            names = (each.get("name") if isinstance(each, dict) else each for each in entries)
            return "".join(f"{name}\n" for name in names if isinstance(name, str))
    return cell


def split_mixed(cell: str) -> list[str]:
    """Whichever way a person or a program may have separated the names."""
    if "\n" in cell:
        return split_names(cell)
    if ";" in cell:  # "and" may then be within a group's name
        *names, last = split_names(cell) or [""]
        return names + (pair if all(map(is_person, pair := _AND.split(last))) else [last])
    parts = [name for part in cell.split("|") for name in _AND.split(part)]
    if len(parts) == 1 and is_person(glued := _AFTER_INITIAL.split(cell)[0]) and "," not in glued:
        parts = _AFTER_INITIAL.split(cell)  # Orlo T.Venn P.
    return [name for part in parts for name in split_names(part)]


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
