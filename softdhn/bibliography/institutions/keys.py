"""The form in which names of places are compared."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import pycountry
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


def fold_text(text: str) -> str:
    """Small letters and digits, with single spaces."""
    return " ".join(re.findall(r"[a-z0-9]+", re.sub(r"['`*]", "", anyascii(text).lower())))


@lru_cache(REMEMBERED)
def name_key(name: str) -> str:
    """Equal for "Natl Univ Tarn" and "The National University of Tarn (NUT)"."""
    words = fold_text(_IN_BRACKETS.sub(" ", name)).split()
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
    words = fold_text(_IN_BRACKETS.sub(" ", name)).split()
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


LONGEST_NAME = 6  # words
WITH_STATES = ("AU", "CA", "US")  # whose authors often end an address with the state

_STATE_AND_ZIP = re.compile(r"(?:^|\s)([A-Z]{2})\.?\s+\d{5}(?:-\d{4})?$")


def country_code(text: str) -> str:
    """Of a country's name or code, as an export's own field or a user has it. Blank if unknown."""
    code = text.strip().upper()
    if code in country_names():
        return code
    if len(code) == 3 and (found := pycountry.countries.get(alpha_3=code)):
        return str(found.alpha_2)
    return named_country(text)


def named_country(text: str) -> str:
    """If the text is a country's name, but for a postal code."""
    return _by_name().get(_country_key(text), "")


def country_at_end(text: str) -> str:
    """As in "CA 94720 USA" and "Tarn Institute Japan", and not in "University of Georgia"."""
    words = [word for word in fold_text(text).split() if not word.isdigit()]
    for start in range(max(len(words) - LONGEST_NAME, 0), len(words)):
        key = " ".join(word for word in words[start:] if word not in ("and", "the"))
        if code := _by_name().get(key) or _states().get(key):
            is_of_a_name = words[start - 1 : start] in (["of"], ["de"], ["new"], ["univ"])
            return "" if is_of_a_name or key not in _by_name() else code
    return ""


def country_of_state(text: str) -> str:
    """From "Ohio", "OH" or "Kent OH 44240". A state's code goes before a country's."""
    code = match[1] if (match := _STATE_AND_ZIP.search(text)) else text
    return (
        _states().get(code) or _states().get(_country_key(text)) or (code in country_names()) * code
    )


@cache
def country_names() -> dict[str, str]:
    names = {each.alpha_2: getattr(each, "common_name", each.name) for each in pycountry.countries}
    return names | vocabulary()["shown"]


@cache
def regions() -> frozenset[str]:
    """The folded names of the world's states and provinces."""
    return frozenset(fold_text(each.name) for each in pycountry.subdivisions)


def _country_key(text: str) -> str:
    words = fold_text(text).split()
    return " ".join(word for word in words if not word.isdigit() and word not in ("and", "the"))


@cache
def _by_name() -> dict[str, str]:
    found = {
        _country_key(name): each.alpha_2
        for each in pycountry.countries
        for field in ("name", "official_name", "common_name")
        if (name := getattr(each, field, None))
    }
    habits = vocabulary()["countries"].items()
    return found | {_country_key(name): code for code, names in habits for name in names}


@cache
def _states() -> dict[str, str]:
    """By folded name and by code. Of two with one code, the later country's counts."""
    return {
        key: country
        for country in WITH_STATES
        for each in pycountry.subdivisions.get(country_code=country)
        for key in (_country_key(each.name), each.code.partition("-")[2])
    }
