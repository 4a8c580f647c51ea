"""The form in which names of places are compared."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import yaml
from anyascii import anyascii

REMEMBERED = 2**17  # distinct words or names; an export repeats most of them

ACRONYM = re.compile(r"[A-Z][A-Za-z*&]?[A-Z*&]{1,6}[a-z]?[A-Z]{0,3}")
_IN_BRACKETS = re.compile(rf"\(\s*({ACRONYM.pattern})\s*\)")


@cache
def vocabulary() -> dict[str, Any]:
    text = Path(__file__).with_name("words.yaml").read_text(encoding="utf-8")
    return yaml.safe_load(text)


@cache
def word_set(name: str) -> frozenset[str]:
    return frozenset(vocabulary()[name].split())


def folded(text: str) -> str:
    """Small letters and digits, with single spaces."""
    return " ".join(re.findall(r"[a-z0-9]+", re.sub(r"['`*]", "", anyascii(text).lower())))


@lru_cache(REMEMBERED)
def name_key(name: str) -> str:
    """Equal for "Natl Univ Tarn" and "The National University of Tarn (NUT)"."""
    words = folded(_IN_BRACKETS.sub(" ", name)).split()
    while len(words) > 1 and words[-1] in word_set("legal_forms"):
        words.pop()
    key = f" {' '.join(filter(None, map(_stem, words)))} "
    for phrase, usual in vocabulary()["phrases"].items() if len(words) > 1 else ():
        key = key.replace(f" {phrase} ", f" {usual} ")
    return key.strip()


def stated_acronym(name: str) -> str:
    """The key of the one in brackets, if there is one."""
    return name_key(match[1]) if (match := _IN_BRACKETS.search(name)) else ""


def initials(name: str) -> str:
    words = folded(_IN_BRACKETS.sub(" ", name)).split()
    return "".join(word[0] for word in words if word not in word_set("fillers"))


def is_common(key: str) -> bool:
    """As "Northeastern University" is: its country is needed to tell which one is meant."""
    return word_set("common_words").issuperset(key.split())


@lru_cache(REMEMBERED)
def _stem(word: str) -> str:
    if word in word_set("fillers"):
        return ""
    return str(match.lastgroup) if (match := _stems().fullmatch(word)) else word


@cache
def _stems() -> re.Pattern[str]:
    stems = vocabulary()["stems"].items()
    return re.compile("|".join(f"(?P<{stem}>{pattern})" for stem, pattern in stems))
