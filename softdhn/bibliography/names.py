"""Authors' names: parsing one, splitting a list, and the form in which they are compared."""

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
_AND = re.compile(r",? (?:and|&) ")
_AFTER_INITIAL = re.compile(r"(?<=\b[A-Z]\.)(?=[^\W\d_][^\W\dA-Z_])")
PARTICLES = frozenset(
    "al bin da de del della den der di do dos du el la le ten ter van von".split()  # noqa: SIM905
)


class Author(NamedTuple):
    """One author of one record.

    `key` is the name as it is compared: "orlo, tb" for "Orlo T.B." and "T. B. Orlo" alike.
    """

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
    """The author of a written name, or None for a placeholder such as "[Anonymous]".

    >>> parse_author("T. B. van Orlo").key
    'van orlo, tb'
    """
    name = _NULL.sub("", clean_text(written)).strip(" ,;").removeprefix("and ")
    if _PLACEHOLDER.fullmatch(name):
        return None
    if numbered := _with_dblp_number(name):
        return numbered
    # Other scripts stay as they are: many Chinese names have the same Latin spelling.
    surname, given, suffix = _name_parts(_LATIN.sub(lambda accented: anyascii(accented[0]), name))
    suffix = fold_word(suffix)
    # Initials run together, and spelled names stand apart.
    given_key = "".join(
        fold_word(word) if is_initials(word) else f" {fold_word(word)} " for word in given
    )
    keys = (" ".join(map(fold_word, surname)), given_key, suffix)
    key = ", ".join(filter(None, (" ".join(part.split()) for part in keys)))
    return Author(name, key, "", (" ".join(surname), " ".join(given), suffix))


def _with_dblp_number(name: str) -> Author | None:
    """The author of a name such as "Lin Orvik 0002", with that as an id."""
    number = _DBLP_NUMBER.search(name)
    if not number:
        return None
    bare = name.replace(number[0], "").strip(" ,")
    is_a_name = len(bare.split()) > 1 and not re.search(r"\d", bare)
    author = parse_author(bare) if is_a_name else None
    return author and author._replace(id=f"dblp:{author.key} {number[1]}")


def _name_parts(name: str) -> tuple[list[str], list[str], str]:
    """The words of the surname, those of the given names, and a suffix such as "Jr"."""
    sides = [re.sub(r"\.(?=\w{3})", ". ", side).split() for side in name.split(",")]
    suffix = ""
    for side in sides:
        # Alone after a surname, "JR" and "IV" are initials.
        if side and _SUFFIX.fullmatch(side[-1].rstrip(".")) and sum(map(len, sides)) > 2:
            before = [word for each in sides for word in each][-2]
            if not side[-1].isupper() or len(sides) > 2 or is_initials(before):
                suffix = side.pop()
    words, *after_comma = [side for side in sides if side] or [[]]
    if after_comma:  # Orlo, Tamsin
        return words, [word for side in after_comma for word in side], suffix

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
    """Whether a word is up to four initials. With `dotted`, it must have a full stop."""
    bare = re.sub(r"(?<=\w)[a-z](?=\.)|[.-]", "", word)  # "Yu." is an initial, in Russian
    return len(bare) <= 4 and bare.isupper() and ("." in word or not dotted)


@lru_cache(maxsize=2**16)
def fold_word(word: str) -> str:
    """A word's letters, marks and digits, in lower case."""
    kept = (sign for sign in word.casefold() if unicodedata.category(sign)[0] in "LMN")
    return "".join(kept)


def split_names(cell: str) -> list[str]:
    """Names separated by semicolons or, as in older exports, by the commas that they also hold.

    >>> split_names("Orlo, T., Venn, Pia B.")
    ['Orlo, T.', 'Venn, Pia B.']
    """
    if ";" in cell or "\n" in cell:
        return [name for name in re.split(r"[;\n]", cell) if name.strip()]
    pieces = [piece.strip() for piece in cell.split(",") if piece.strip()]
    surnames_stand_alone = any(map(_only_initials, pieces))
    names: list[str] = []
    awaits_given_names = False
    for piece in pieces:
        is_whole = _ends_in_initials(piece) or is_initials(piece.split()[0], dotted=True)
        is_given_names = awaits_given_names and (
            surnames_stand_alone
            or (not is_whole and (" " not in piece or " " not in names[-1]))
            or (len(pieces) == 2 and " " not in names[-1])
        )
        if names and (is_given_names or _SUFFIX.fullmatch(piece)):
            names[-1] += f", {piece}"
            awaits_given_names = awaits_given_names and not is_given_names
        else:
            names.append(piece)
            awaits_given_names = not is_whole or (surnames_stand_alone and "." not in piece)
    return names


def split_pubmed_names(cell: str) -> tuple[list[str], int]:
    """The people of "Orlo T, Venn P; A Study Group.", and the number of groups."""
    people = []
    groups = 0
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
    """Whether a name is that of a consortium or the like."""
    # EndNote keeps a name in one piece by a comma at its end.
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


def expand_list_literal(cell: str) -> str:
    """A cell with an entry on each line, if Python wrote a list into it; otherwise as it is."""
    if cell.startswith(("['", '["', "[{")) or cell == "[]":
        with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            entries = ast.literal_eval(cell)
            names = (each.get("name") if isinstance(each, dict) else each for each in entries)
            return "".join(f"{name}\n" for name in names if isinstance(name, str))
    return cell


def split_mixed(cell: str) -> list[str]:
    """The names in a cell, whichever way a person or a program may have separated them."""
    if "\n" in cell:
        return split_names(cell)
    if ";" in cell:  # "and" may then be within a group's name
        *names, last = split_names(cell) or [""]
        pair = _AND.split(last)
        return names + (pair if all(map(is_person, pair)) else [last])
    parts = [name for part in cell.split("|") for name in _AND.split(part)]
    if len(parts) == 1:
        unglued = _AFTER_INITIAL.split(cell)  # Orlo T.Venn P.
        if is_person(unglued[0]) and "," not in unglued[0]:
            parts = unglued
    return [name for part in parts for name in split_names(part)]
