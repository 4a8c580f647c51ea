"""Countries as ISO 3166 alpha-2 codes, from pycountry's tables and the databases' habits."""

import re
from functools import cache

import pycountry

from softdhn.bibliography.places.keys import folded, vocabulary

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
    return _by_name().get(_key(text), "")


def country_at_end(text: str) -> str:
    """As in "CA 94720 USA" and "Tarn Institute Japan", and not in "University of Georgia"."""
    words = [word for word in folded(text).split() if not word.isdigit()]
    for start in range(max(len(words) - LONGEST_NAME, 0), len(words)):
        key = " ".join(word for word in words[start:] if word not in ("and", "the"))
        if code := _by_name().get(key) or _states().get(key):
            is_of_a_name = words[start - 1 : start] in (["of"], ["de"], ["new"], ["univ"])
            return "" if is_of_a_name or key not in _by_name() else code
    return ""


def country_of_state(text: str) -> str:
    """From "Ohio", "OH" or "Kent OH 44240". A state's code goes before a country's."""
    code = match[1] if (match := _STATE_AND_ZIP.search(text)) else text
    return _states().get(code) or _states().get(_key(text)) or (code in country_names()) * code


@cache
def country_names() -> dict[str, str]:
    names = {each.alpha_2: getattr(each, "common_name", each.name) for each in pycountry.countries}
    return names | vocabulary()["shown"]


@cache
def regions() -> frozenset[str]:
    """The folded names of the world's states and provinces."""
    return frozenset(folded(each.name) for each in pycountry.subdivisions)


def _key(text: str) -> str:
    words = folded(text).split()
    return " ".join(word for word in words if not word.isdigit() and word not in ("and", "the"))


@cache
def _by_name() -> dict[str, str]:
    found = {
        _key(name): each.alpha_2
        for each in pycountry.countries
        for field in ("name", "official_name", "common_name")
        if (name := getattr(each, field, None))
    }
    habits = vocabulary()["countries"].items()
    return found | {_key(name): code for code, names in habits for name in names}


@cache
def _states() -> dict[str, str]:
    """By folded name and by code. Of two with one code, the later country's counts."""
    return {
        key: country
        for country in WITH_STATES
        for each in pycountry.subdivisions.get(country_code=country)
        for key in (_key(each.name), each.code.partition("-")[2])
    }
