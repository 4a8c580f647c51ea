"""The form in which names of institutions are compared, and the codes of countries.

Countries are ISO 3166 alpha-2 codes, from pycountry's tables and the habits in words.yaml.
"""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import pycountry
from anyascii import anyascii

from softdhn.utils.yaml_files import read_yaml

REMEMBERED = 2**17  # distinct words or names; an export repeats most of them

LONGEST_COUNTRY = 6  # words
WITH_STATES = ("AU", "CA", "US")  # whose authors often end an address with the state

_STATE_AND_ZIP = re.compile(r"(?:^|\s)([A-Z]{2})\.?\s+\d{5}(?:-\d{4})?$")
ACRONYM = re.compile(r"[A-Z][A-Za-z*&]?[A-Z*&]{1,6}[a-z]?[A-Z]{0,3}")
_IN_BRACKETS = re.compile(rf"\(\s*({ACRONYM.pattern})\s*\)")


@cache
def vocabulary() -> dict[str, Any]:
    """The lists in words.yaml."""
    return read_yaml(Path(__file__).with_name("words.yaml"))


@cache
def word_set(name: str) -> frozenset[str]:
    """One of the vocabulary's lists of words."""
    return frozenset(vocabulary()[name].split())


def fold_text(text: str) -> str:
    """A text's ASCII letters and digits, in lower case and with single spaces."""
    return " ".join(re.findall(r"[a-z0-9]+", re.sub(r"['`*]", "", anyascii(text).lower())))


@lru_cache(REMEMBERED)
def name_key(name: str) -> str:
    """The stems of a name's words, which most of its spellings share.

    >>> name_key("Natl Univ Tarn"), name_key("The National University of Tarn (NUT)")
    ('natl univ tarn', 'natl univ tarn')
    """
    words = fold_text(_IN_BRACKETS.sub(" ", name)).split()
    while len(words) > 1 and words[-1] in word_set("legal_forms"):
        words.pop()
    key = f" {' '.join(filter(None, map(_stem, words)))} "
    if len(words) > 1:
        for phrase, usual in vocabulary()["phrases"].items():
            key = key.replace(f" {phrase} ", f" {usual} ")
    return key.strip()


def stated_acronym(name: str) -> str:
    """The key of the acronym that a name has in brackets, if it has one."""
    match = _IN_BRACKETS.search(name)
    return name_key(match[1]) if match else ""


def initials(name: str) -> str:
    """The acronym that a name's words would give."""
    words = fold_text(_IN_BRACKETS.sub(" ", name)).split()
    return "".join(word[0] for word in words if word not in word_set("fillers"))


def is_common(key: str) -> bool:
    """Whether only the country tells which is meant, as with "Northeastern University"."""
    return word_set("common_words").issuperset(key.split())


@lru_cache(REMEMBERED)
def _stem(word: str) -> str:
    if word in word_set("fillers"):
        return ""
    match = _stems().fullmatch(word)
    return str(match.lastgroup) if match else word


@cache
def _stems() -> re.Pattern[str]:
    stems = vocabulary()["stems"].items()
    return re.compile("|".join(f"(?P<{stem}>{pattern})" for stem, pattern in stems))


def country_code(text: str) -> str:
    """The code of a country's name or code, as an export or a user has it. Blank if unknown."""
    code = text.strip().upper()
    if code in country_names():
        return code
    country = pycountry.countries.get(alpha_3=code) if len(code) == 3 else None
    return str(country.alpha_2) if country else named_country(text)


def named_country(text: str) -> str:
    """The code of the country whose name the text is, but for a postal code. Blank if none."""
    return _countries_by_name().get(_country_key(text), "")


def country_at_end(text: str) -> str:
    """The country of "CA 94720 USA" or "Tarn Institute Japan", but not "University of Georgia"."""
    words = [word for word in fold_text(text).split() if not word.isdigit()]
    for start in range(max(len(words) - LONGEST_COUNTRY, 0), len(words)):
        key = " ".join(word for word in words[start:] if word not in ("and", "the"))
        if key in _countries_by_name():
            is_of_a_name = words[start - 1 : start] in (["of"], ["de"], ["new"], ["univ"])
            return "" if is_of_a_name else _countries_by_name()[key]
        if key in _countries_by_state():  # New Jersey does not end in Jersey
            return ""
    return ""


def country_of_state(text: str) -> str:
    """The country of "Ohio", "OH" or "Kent OH 44240". A state's code goes before a country's."""
    with_zip = _STATE_AND_ZIP.search(text)
    code = with_zip[1] if with_zip else text
    states = _countries_by_state()
    if country := states.get(code) or states.get(_country_key(text)):
        return country
    return code if code in country_names() else ""


@cache
def country_names() -> dict[str, str]:
    """The name to show for each country's code."""
    names = {each.alpha_2: getattr(each, "common_name", each.name) for each in pycountry.countries}
    return names | vocabulary()["shown"]


def country_spellings(code: str) -> list[str]:
    """The other names and codes by which users know a country, such as "USA"."""
    names = [name for name, each in _countries_by_name().items() if each == code]
    country = pycountry.countries.get(alpha_2=code)
    return [code, *([country.alpha_3] if country else []), *names]


@cache
def regions() -> frozenset[str]:
    """The folded names of the world's states and provinces."""
    return frozenset(fold_text(each.name) for each in pycountry.subdivisions)


def _country_key(text: str) -> str:
    words = fold_text(text).split()
    return " ".join(word for word in words if not word.isdigit() and word not in ("and", "the"))


@cache
def _countries_by_name() -> dict[str, str]:
    found = {}
    for country in pycountry.countries:
        for field in ("name", "official_name", "common_name"):
            if name := getattr(country, field, None):
                found[_country_key(name)] = country.alpha_2
    habits = vocabulary()["countries"].items()
    return found | {_country_key(name): code for code, names in habits for name in names}


@cache
def _countries_by_state() -> dict[str, str]:
    """Countries by a state's folded name or code. Of two with one code, the later counts."""
    return {
        key: country
        for country in WITH_STATES
        for each in pycountry.subdivisions.get(country_code=country)
        for key in (_country_key(each.name), each.code.partition("-")[2])
    }
