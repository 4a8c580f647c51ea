"""Cutting text into words. A checkpoint names its tokeniser by number, so none may change."""

import re
import unicodedata
from collections.abc import Callable
from itertools import pairwise

import regex

_LETTERS = re.compile(r"\w+")
# The scripts that put no space between words. ー lengthens a vowel in Japanese.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_SPACED_LETTER = rf"[[\p{{L}}\p{{N}}_]--[{UNSPACED}]]"
_UNSPACED_LETTER = rf"[[\p{{L}}\p{{N}}]&&[{UNSPACED}]]\p{{M}}*"
_RUN = regex.compile(
    rf"(?V1)({_SPACED_LETTER}[{_SPACED_LETTER}\p{{M}}]*)|((?:{_UNSPACED_LETTER})+)"
)
_CHARACTER = regex.compile(r".\p{M}*")
_INVISIBLE = re.compile("[\u00ad\u200c\u200d\ufe0f]")  # soft hyphens, and hints for the font


def runs_of_letters(text: str) -> list[str]:
    return _LETTERS.findall(text.lower())


def words_of_any_script(text: str) -> list[str]:
    """Marks stay with their letter. Unspaced text gives its characters and their pairs."""
    if text.isascii():
        return runs_of_letters(text)
    words = []
    normal = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).lower()
    for word, unspaced in _RUN.findall(normal):
        if word:
            words.append(word)
        else:
            characters = _CHARACTER.findall(unspaced)
            words += [*characters, *map("".join, pairwise(characters))]
    return words


TOKENISERS: dict[int, Callable[[str], list[str]]] = {1: runs_of_letters, 2: words_of_any_script}
NEWEST = max(TOKENISERS)
