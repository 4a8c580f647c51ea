"""Authors' names: splitting a list of them, and the form in which they are compared."""

import ast
import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from anyascii import anyascii

from softdhn.utils.text import clean_text

_PLACEHOLDER = re.compile(
    r"\[?(?:no .{1,30} (?:available|found|listed)|anon(?:ymous)?|unknown(?: author)?|et\.? al"
    r"|(?:and )?others|n/a|none|null|nan|\W*)\.?\]?",
    re.IGNORECASE,
)
_GROUP = re.compile(
    r"(?i)\b(?:consortium|collaborat(?:ion|ive|ors)|committee|group|network|investigators|team"
    r"|task force|initiative|organi[sz]ation|association|society|university|institute|inc|ltd)\b"
)
_NULL = re.compile(r"\bnull\b ?")  # Lens writes it for a missing part of a name
_DBLP_NUMBER = re.compile(r"\s*\b(0\d{3})\b")  # it tells namesakes apart: "Lin Orvik 0002"
_SUFFIX = re.compile(r"(?:Jr|Sr|JR)\.?|II|III|IV|2nd|3rd|[4-9]th")
_LATIN = re.compile(r"[\u00a0-\u036f\u1e00-\u1eff\u2010-\u201f\uff01-\uff5e]+")
PARTICLES = frozenset(
    ("al", "bin", "da", "de", "del", "della", "den", "der", "di", "do", "dos", "du", "el", "la")
) | {"le", "ten", "ter", "van", "von"}


class Author(NamedTuple):
    """`key` is the name as it is compared: "orlo, tb" for "Orlo T.B." and "T. B. Orlo" alike."""

    name: str
    key: str
    id: str = ""  # the database's, as "scopus:123"
    parts: tuple[str, str, str] = ("", "", "")  # surname, given names and suffix, without accents
    other_ids: tuple[str, ...] = ()  # as "orcid:0000-…", and from other records of the paper
    affiliations: tuple[str, ...] = ()
    institutions: tuple[str, ...] = ()  # as the database unified them
    countries: tuple[str, ...] = ()

    @property
    def surname(self) -> str:
        return self.key.partition(",")[0]

    @property
    def ids(self) -> list[str]:
        return [self.id, *self.other_ids] if self.id else list(self.other_ids)


@lru_cache(maxsize=2**16)
def parse_author(written: str) -> Author | None:
    """None for what stands in for a name, such as "[Anonymous]"."""
    name = _NULL.sub("", clean_text(written)).strip(" ,;").removeprefix("and ")
    if _PLACEHOLDER.fullmatch(name):
        return None
    number = _DBLP_NUMBER.search(name)
    if number and len((bare := name.replace(number[0], "").strip(" ,")).split()) > 1:
        named = None if re.search(r"\d", bare) else parse_author(bare)
        if named:
            return named._replace(id=f"dblp:{named.key} {number[1]}")
    # Other scripts stay as they are: many Chinese names have the same Latin spelling.
    surname, given, suffix = _parts(_LATIN.sub(lambda accented: anyascii(accented[0]), name))
    spelled = "".join(
        fold_word(word) if is_initials(word) else f" {fold_word(word)} " for word in given
    )
    parts = (" ".join(map(fold_word, surname)), spelled, fold_word(suffix))
    key = ", ".join(filter(None, (" ".join(part.split()) for part in parts)))
    return Author(name, key, "", (" ".join(surname), " ".join(given), parts[2]))


def _parts(name: str) -> tuple[list[str], list[str], str]:
    """The words of the surname, those of the given names, and a suffix such as "Jr"."""
    sides = [re.sub(r"\.(?=\w{3})", ". ", side).split() for side in name.split(",")]
    suffix = ""
    for side in sides:
        # Alone after a surname, "JR" and "IV" are initials.
        if side and _SUFFIX.fullmatch(side[-1].rstrip(".")) and sum(map(len, sides)) > 2:
            before = [word for each in sides for word in each][-2]
            if not side[-1].isupper() or len(sides) > 2 or is_initials(before):
                suffix = side.pop()
    words, *others = [side for side in sides if side] or [[]]
    if others:
        return words, [word for side in others for word in side], suffix
    end = len(words)
    while end > 1 and is_initials(words[end - 1]) and not is_initials(words[0], dotted=True):
        end -= 1
        if not ("." in words[end - 1] or len(words[end - 1]) == 1):
            break
    if end < len(words):  # Orlo TB
        return words[:end], words[end:], suffix
    start = next((k for k, word in enumerate(words) if k and word.lower() in PARTICLES), end - 1)
    return words[start:], words[:start], suffix  # Tamsin van Orlo


@lru_cache(maxsize=2**16)
def is_initials(word: str, dotted: bool = False) -> bool:
    bare = re.sub(r"(?<=\w)[a-z](?=\.)|[.-]", "", word)  # "Yu." is an initial, in Russian
    return len(bare) <= 4 and bare.isupper() and ("." in word or not dotted)


@lru_cache(maxsize=2**16)
def fold_word(word: str) -> str:
    kept = (sign for sign in word.casefold() if unicodedata.category(sign)[0] in "LMN")
    return "".join(kept)


def split_names(cell: str) -> list[str]:
    """Names separated by semicolons or, as in older exports, by the commas that they also hold."""
    if ";" in cell or "\n" in cell:
        return [name for name in re.split(r"[;\n]", cell) if name.strip()]
    pieces = [piece.strip() for piece in cell.split(",") if piece.strip()]
    surnames_stand_alone = any(map(_only_initials, pieces))  # Orlo, T., Venn, Pia B.
    names: list[str] = []
    awaited = False  # the given names of a bare surname
    for piece in pieces:
        whole = _ends_in_initials(piece) or is_initials(piece.split()[0], dotted=True)
        given = awaited and (
            surnames_stand_alone
            or (not whole and (" " not in piece or " " not in names[-1]))
            or (len(pieces) == 2 and " " not in names[-1])
        )
        if names and (given or _SUFFIX.fullmatch(piece)):
            names[-1] += f", {piece}"
            awaited = awaited and not given
        else:
            names.append(piece)
            awaited = not whole or (surnames_stand_alone and "." not in piece)
    return names


def split_pubmed_names(cell: str) -> tuple[list[str], int]:
    """The people of "Orlo T, Venn P; A Study Group.", and the number of groups."""
    people, groups = [], 0
    for part in filter(str.strip, cell.strip().removesuffix(".").split(";")):
        names = [name.strip() for name in part.split(",") if name.strip()]
        if any(map(_ends_in_initials, names)) or all(" " not in name for name in names):
            people += names
        else:
            groups += parse_author(part) is not None
    return people, groups


def is_person(name: str) -> bool:
    """Whether a name from a list of surnames and initials has that form, as a group's has not."""
    return "," in name or _ends_in_initials(name)


@lru_cache(maxsize=2**16)
def is_group(name: str) -> bool:
    """By its words, or by the comma at its end with which EndNote keeps a name in one piece."""
    if name.endswith(",") and " " in name and not is_person(name[:-1]):
        return True
    # "Group, Ada" and "Team A" are people.
    found = _GROUP.search(name) if " " in name else None
    return bool(found and (found.start() or not is_person(name)))


def _only_initials(piece: str) -> bool:
    return (
        all(map(is_initials, piece.split()))
        and not _SUFFIX.fullmatch(piece)
        and ("." in piece or " " not in piece)
    )


def _ends_in_initials(piece: str) -> bool:
    words = [word for k, word in enumerate(piece.split()) if k < 2 or not _SUFFIX.fullmatch(word)]
    return len(words) > 1 and is_initials(words[-1]) and not _SUFFIX.fullmatch(words[-1].title())


_AND = re.compile(r",? (?:and|&) ")

_AFTER_INITIAL = re.compile(r"(?<=\b[A-Z]\.)(?=[^\W\d_][^\W\dA-Z_])")


def expand_list_literal(cell: str) -> str:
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
