"""What the text between two commas of an address is: an organisation, a department, a town."""

import re
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

from softdhn.bibliography.places.countries import (
    country_of_state,
    named_country,
    regions,
)
from softdhn.bibliography.places.keys import (
    ACRONYM,
    REMEMBERED,
    folded,
    is_common,
    name_key,
    vocabulary,
    word_set,
)


class Kind(IntEnum):
    """In rising order of its claim to be the address's institution."""

    STREET = 0
    REGION = 1  # a country or a state
    TOWN = 2  # with a postal code
    DEPARTMENT = 3
    UNKNOWN = 4  # a town, or a firm with no legal form
    INSTITUTE = 5  # a centre or a laboratory, which is often part of something else
    ACRONYM = 6
    AGENCY = 7  # a national institute or a college, which seldom is
    ORGANISATION = 8  # a university, an academy, a firm or a hospital


class Segment(NamedTuple):
    """`names` are the organisations that it spells, and `town` is a key."""

    text: str
    kind: Kind
    names: tuple[str, ...] = ()
    town: str = ""
    country: str = ""


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b")


# These are matched against keys, and so are written in stems.
DEPARTMENT = re.compile(
    r"^(?:grad )?(?:sch|coll)\b|\b(?:dept|div|fac|unit|unite|section|programm?e?|chair|lehrstuhl"
    r"|key lab|team|equipe|service|office|branch|grad sch)\b"
)
_STREET = _any_of(
    r"street|str|road|rd|avenue|ave|av|avda|avenida|blvd|boulevard|drive|dr|lane|way|rue|via|viale"
    r"|ul|nab|prospekt|calle|rua|strada|paseo|piazza|\w*strasse|\w*platz|box|pob|bldg|building|suite|room|floor"
    r"|campus|(?:univ|sci|tech|ind|res) (?:park|town|city)|(?:ciudad|cidade|cite|domaine) univ|st$"
)
_UNIVERSITY = _any_of(
    r"univ|polytech|inst tech|\w*hochschule|eth|epfl|caltech|acad (?:\w+ )?sci|natl lab$"
    r"|max planck|fraunhofer"
)
_HOSPITAL = _any_of(r"hosp|\w+klinikum|med ctr|clin$|infirmary")
_AGENCY = _any_of(
    r"natl (?:\w+ )?(?:inst|ctr)|(?:inst|ctr) natl|agency|council|commission|acad|coll|ecole|fdn"
    r"|museum|survey|administration|authority|med sch|org|assoc|society|clin$"
)
_INSTITUTE = _any_of(r"\w*inst|\w*institut|ctr|\w+zentrum|lab|observator\w+|sch|minist|res|hosp")
_TOWNS_LIKE_COLLEGES = _any_of(r"^coll (?:park|stn|station)|^state coll$")
_DEPARTMENT_AFTER = re.compile(
    r"(?<=\w)[\s-]+(?:(?:Graduate |Medical )?School|Sch|Faculty|Fac|College of|Department|Dept)\b.*"
)

# Chinese and Japanese write the larger unit first, with no comma before its department. The first
# that fits counts: a university may be an academy's, and a college or a hospital a university's.
_IN_HAN = [
    re.compile(rf"(?:\d+[.．]|\w{{2,6}}法人)?\s*(\w+?(?:{endings})(?:[(（]\w{{2,4}}[)）])?)")
    for endings in ("大学|大學", "学院|學院|研究院|医院|醫院|病院|公司|研究所")
]


@lru_cache(REMEMBERED)
def segment(text: str) -> Segment:
    plain, key = folded(text), name_key(text)
    if not key or _placeholders().fullmatch(plain):
        return Segment(text, Kind.STREET)
    town = " ".join(word for word in key.split() if word.isalpha() and len(word) > 2)
    if (country := named_country(text)) or (len(plain) < 30 and country_of_state(text)):
        return Segment(text, Kind.REGION, (), town, country)
    for pattern in () if text.isascii() else _IN_HAN:
        if organisation := pattern.match(text):
            return Segment(text, Kind.ORGANISATION, (organisation[1],))
    if _TOWNS_LIKE_COLLEGES.search(key):
        return Segment(text, Kind.TOWN, (), town)
    is_street = bool(_STREET.search(key))
    if _UNIVERSITY.search(key) and not (is_street and _is_only_an_address(key)):
        partners = _partners().findall(text)
        own = _without_department(_partners().sub("", text))
        return Segment(text, Kind.ORGANISATION, (own, *_within(" ".join(partners))))
    if within := _within(text):
        return Segment(text, Kind.ORGANISATION, within if " " in key else (text,))
    kind = _kind(text, plain, key, is_street)
    is_place = kind in (Kind.UNKNOWN, Kind.TOWN, Kind.REGION)
    return Segment(text, kind, (text,), town if is_place else "")


def _kind(text: str, plain: str, key: str, is_street: bool) -> Kind:
    if " " in plain and plain.rpartition(" ")[2] in word_set("legal_forms"):
        return Kind.ORGANISATION
    if DEPARTMENT.search(key):
        return Kind.DEPARTMENT
    if _HOSPITAL.search(key) and not is_street:
        return Kind.INSTITUTE if is_common(key) else Kind.ORGANISATION
    has_number = bool(re.search(r"\d\d|^\d+\b|\d[A-Z]{2}\b", text))
    if is_street and (has_number or not _INSTITUTE.search(key)):
        return Kind.STREET
    if _AGENCY.search(key):
        return Kind.DEPARTMENT if is_common(key) and key.endswith(" sch") else Kind.AGENCY
    if _INSTITUTE.search(key):
        return Kind.INSTITUTE
    if has_number:
        return Kind.TOWN
    if plain in regions():
        return Kind.REGION
    first = text.split()[0]
    is_acronym = len(first) > 2 and ACRONYM.fullmatch(first)
    return Kind.ACRONYM if is_acronym else Kind.UNKNOWN


def _is_only_an_address(key: str) -> bool:
    """ "12 University Road" is, and "Tarn University Main Campus" is not."""
    street = _STREET.search(key)
    assert street
    return "univ" in street[0] or key[: street.start()].split()[-1:] == ["univ"] or key[0].isdigit()


def _without_department(text: str) -> str:
    """ "Tarn University" from "Tarn University School of Medicine"."""
    start = _DEPARTMENT_AFTER.sub("", text)
    key = name_key(start)
    return start if _UNIVERSITY.search(key) and not is_common(key) else text


def _within(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(_within_names().get, name_key(text).split())))


@cache
def _partners() -> re.Pattern[str]:
    """As in "CNRS and Tarn University" and "Tarn University-CNRS"."""
    names, joint = (
        "|".join(map(re.escape, vocabulary()["within_names"])),
        r"(?: ?[-–/&] ?| and | et )",
    )
    return re.compile(rf"^(?:{names}){joint}|{joint}(?:{names})$", re.IGNORECASE)


@cache
def _within_names() -> dict[str, str]:
    return {name_key(name): name for name in vocabulary()["within_names"]}


@cache
def _placeholders() -> re.Pattern[str]:
    return re.compile(vocabulary()["placeholders"].replace(" |", "|"))
